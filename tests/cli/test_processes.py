"""Tests that need a real process: signals, pipes, terminals and a shared store."""

import json
import os
import random
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

import drop7
from drop7.arena import Store

pytestmark = [pytest.mark.process, pytest.mark.skipif(os.name != "posix", reason="uses signals")]

BOARD = "0000000000000000000000000000000000000009003588488"
POLICY = "fair:depth=2"
# Generous, for a loaded machine: the work that is interrupted would take far longer still.
TIMEOUT_SECONDS = 10


def count_stored_games(path):
    store, policy = Store(path), drop7.policy(POLICY)
    policy_id = store.get_policy_id(policy.spec, policy.digest, policy.rules)
    return sum(1 for _ in store.iter_games(policy_id, range(10**6)))


def wait_for_games(process, path, count):
    while count_stored_games(path) < count:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.05)


def read_columns(process):
    out, err = process.communicate()
    assert process.returncode == 0, err
    result = json.loads(out)
    return result["played"], [game["columns"] for game in result["games"]]


def play_uninterrupted(game_count):
    return [game.columns for game in drop7.policy(POLICY).play(range(1, game_count + 1))]


def test_sigint_preserves_finished_games(start_process, store_path):
    process = start_process("run", POLICY, "--games", 100_000, "--no-luck")
    wait_for_games(process, store_path, 10)
    process.send_signal(signal.SIGINT)
    out, err = process.communicate(timeout=TIMEOUT_SECONDS)
    assert (process.returncode, out) == (130, "")
    assert f"drop7 run {POLICY} --games 100000 --no-luck --resume\n" in err
    assert "Traceback" not in err
    stored_count = count_stored_games(store_path)
    assert drop7.run(POLICY, games=stored_count + 100, luck=False).played == 100


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_termination_signal_ends_external_process(start_process, tmp_path, name):
    hanging_script, fifo_path = tmp_path / "hung.py", tmp_path / "held"
    hanging_script.write_text(f"import time\nheld = open({str(fifo_path)!r}, 'w')\ntime.sleep(60)")
    os.mkfifo(fifo_path)
    signal_number = getattr(signal, name)
    command = (
        "run",
        f"outside:command={sys.executable} {hanging_script}",
        "--games",
        1,
        "--no-luck",
    )
    process = start_process(
        *command, preexec_fn=lambda: signal.signal(signal_number, signal.SIG_DFL)
    )
    with fifo_path.open() as pipe:  # opens when the child starts, and reaches EOF when it exits
        process.send_signal(signal_number)
        assert select.select([pipe], [], [], TIMEOUT_SECONDS)[0]
    assert process.wait(TIMEOUT_SECONDS) == 130


def test_sigint_cancels_deep_search(start_process):
    # The first answer, which has one legal column at each turn, shows that searching has begun.
    process = start_process(
        "analyze", "--file", "-", "--policy", "fair:depth=6,samples=7", "--json"
    )
    process.stdin.write(f"{'8888880' + '8' * 42} 1 1\n" + f"{BOARD} 6 3\n" * 3)
    process.stdin.close()
    assert json.loads(process.stdout.readline())["column"] == 6
    process.send_signal(signal.SIGINT)
    assert process.wait(TIMEOUT_SECONDS) == 130
    assert "Traceback" not in process.stderr.read()


def test_first_compilation_prints_notice_and_is_interruptible(start_process, tmp_path):
    process = start_process("run", POLICY, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)})
    assert process.stderr.readline().startswith("Compiling")
    process.send_signal(signal.SIGINT)
    assert process.wait(TIMEOUT_SECONDS) == 130
    assert "Traceback" not in process.stderr.read()


def test_killed_run_resumes_with_same_games(start_process, store_path):
    command = ("run", POLICY, "--no-luck", "--json", "--threads", 2, "--games")
    generator = random.Random(1)
    for _ in range(3):
        process = start_process(*command, 100_000)
        wait_for_games(process, store_path, count_stored_games(store_path) + 1)
        time.sleep(generator.uniform(0, 0.05))
        process.kill()
        process.wait()
    game_count = count_stored_games(store_path) + 100
    assert read_columns(start_process(*command, game_count)) == (
        100,
        play_uninterrupted(game_count),
    )


def test_full_disk_ends_run_and_keeps_stored_games(start_process, store_path):
    import resource

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    drop7.run(POLICY, games=5, luck=False).store.close()
    process = start_process(
        "run", POLICY, "--games", 100_000, "--no-luck", preexec_fn=limit_file_size
    )
    out, err = process.communicate(timeout=10 * TIMEOUT_SECONDS)
    assert (process.returncode, out) == (2, "")
    assert "The games in it are kept" in err
    assert count_stored_games(store_path) > 5
    assert [
        game.columns for game in drop7.run(POLICY, games=40, luck=False).games
    ] == play_uninterrupted(40)


@pytest.mark.skipif(sys.platform != "linux", reason="writes to /dev/full")
def test_write_error_on_stdout_exits_2(start_process):
    with Path("/dev/full").open("w") as full_device:
        process = start_process("runs", "--csv", stdout=full_device)
    assert process.communicate()[1] == "drop7: cannot write the results: No space left on device\n"
    assert process.returncode == 2


def test_concurrent_commands_share_new_store(start_process, store_path):
    expected = play_uninterrupted(200)
    processes = [
        start_process("run", POLICY, "--games", 200, "--no-luck", "--json") for _ in range(3)
    ]
    assert [read_columns(process)[1] for process in processes] == [expected] * 3
    assert count_stored_games(store_path) == 200


def test_progress_goes_to_terminal_and_not_to_stdout(start_process):
    terminal, child_terminal = os.openpty()
    command = ("compare", "centre", "random", "--no-luck", "--json", "--games", 10)
    process = start_process(
        *command, stderr=child_terminal, env=os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    )
    os.close(child_terminal)
    output = b""
    with suppress(OSError):  # a pseudo-terminal raises EIO once the process has exited
        while chunk := os.read(terminal, 4096):
            output += chunk
    os.close(terminal)
    mean = json.load(process.stdout)["differences"][0]["mean"]
    assert f"20/20 games   lead {mean:+,.0f}" in output.decode()


def test_broken_pipe_prints_no_traceback(start_process):
    process = start_process("run", "centre", "--games", 5_000, "--no-luck", "--json")
    process.stdout.read(10)
    process.stdout.close()
    assert "Error" not in process.stderr.read()


def test_help_does_not_import_large_libraries():
    command = [sys.executable, "-X", "importtime", "-m", "drop7", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported_modules = {line.split()[-1] for line in result.stderr.splitlines()}
    assert "typer" in imported_modules
    assert not imported_modules & {"numpy", "numba", "scipy", "fastapi", "gymnasium"}
    assert "compare" in result.stdout
