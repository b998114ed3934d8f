import os
import shlex
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

import drop7
from drop7 import Drop7Error, Game, policy
from drop7.policies.external.policy import ExternalPolicy

pytestmark = pytest.mark.skipif(os.name != "posix", reason="outside players need POSIX")

# Plays the leftmost legal column, but executes `fault` in a position that contains `when`.
ENGINE_TEMPLATE = """
import os, subprocess, sys, time
def record_pid(pid):
    with open(__file__ + ".pids", "a") as file:
        print(pid, file=file)
def spawn_child():
    record_pid(subprocess.Popen(["sleep", "60"]).pid)
def send_line(*words):
    print(*words, flush=True)
record_pid(os.getpid())
for line in sys.stdin:
    words = line.split()
    if words == ["d7p"]:
        send_line("hello\\n\\nid public-information {public}\\nd7pok\\r")
    elif words == ["isready"]:
        send_line("readyok")
    elif words[0] == "position":
        position = " ".join(words[2::2])
    elif words == ["go"] and {when!r} in position:
        {fault}
    elif words == ["go"]:
        send_line("info thinking\\nbestmove", position.index("0"))
"""


class MockEngine:
    def __init__(self, directory):
        self.file = directory / "my player.py"
        self.command = shlex.join([sys.executable, "-IS", str(self.file)])

    def write_script(self, fault="pass", when="never", public="true"):
        self.file.write_text(ENGINE_TEMPLATE.format(fault=fault, when=when, public=public))
        return self.command

    @property
    def pids(self):
        pid_file = Path(f"{self.file}.pids")
        return pid_file.read_text().split() if pid_file.exists() else []

    def list_live_processes(self):
        for _ in range(100):  # signal delivery is asynchronous
            command = ["ps", "-o", "stat=", "-p", ",".join(self.pids)]
            states = subprocess.run(command, capture_output=True, text=True).stdout.split()
            if not (live_states := [state for state in states if not state.startswith("Z")]):
                break
            time.sleep(0.02)
        return live_states


@pytest.fixture
def engine(tmp_path):
    return MockEngine(tmp_path)


def get_position_at(seed, move):
    game = Game(seed)
    for column in policy("leftmost").play([seed])[0].columns[: move - 1]:
        game.play(int(column))
    return game.position.notation


@pytest.mark.process
def test_d7p_command_as_engine_plays_same_games_as_its_policy():
    command = shlex.join([sys.executable, "-m", "drop7", "d7p", "--policy", "fair:depth=1"])
    with closing(ExternalPolicy(command=command)) as external:
        games = external.play(range(1, 7))
    assert all(game.counters == {"illegal_moves": 0} for game in games)
    expected = policy("fair:depth=1").play(range(1, 7))
    assert [replace(game, counters={}) for game in games] == expected


def test_example_engine_selects_lowest_column():
    file = Path(__file__).parents[2] / "examples" / "outside_player.py"
    with closing(ExternalPolicy(command=shlex.join([sys.executable, str(file)]))) as external:
        assert external.decide(drop7.Position.parse("66...../8888888 4 3")).column == 2


def test_compare_accepts_external_spec_and_terminates_engines(cli, engine):
    spec = f"outside:command={engine.write_script()},seconds=20"
    result = cli("compare", spec, "leftmost", "--games", 12, "--threads", 2, "--json").json
    assert result["differences"][0]["ties"] == 12
    assert len(engine.pids) <= 2
    assert not engine.list_live_processes()


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("1 / 0", "exited with status 1(.|\n)*ZeroDivisionError"),
        ("spawn_child(); sys.exit(3)", "exited with status 3"),
        ("os.kill(os.getpid(), 9)", "terminated by signal 9"),
        ("os.close(1); time.sleep(60)", "closed its output"),
        ("spawn_child(); time.sleep(60)", "no answer within 1 s"),
        ("while True: send_line('info', 'x' * 999)", "bytes without an answer"),
        ("while True: os.write(1, b'\\xff' * 999)", "bytes without an answer"),
        ("while True: os.write(2, b'\\x1b[2J'); time.sleep(0.01)", "no answer within 1 s"),
        ("send_line('bestmove banana')", "'bestmove banana', but a column is"),
        ("send_line('bestmove 7')", "'bestmove 7', but a column is"),
        ("send_line('bestmove')", "'bestmove', but a column is"),
        ("send_line('info error no idea')", "'info error no idea'"),
    ],
)
def test_engine_failure_is_reported_kills_processes_and_keeps_games(
    engine, store_path, fault, message
):
    position = get_position_at(9, 8)
    external = ExternalPolicy(command=engine.write_script(fault, position), seconds=1)
    with pytest.raises(Drop7Error, match=message) as error:
        drop7.run(external, games=9, threads=1, luck=False)
    assert str(error.value).startswith("seed 9, move 8: ")
    assert position in str(error.value)
    assert "\x1b" not in str(error.value)
    assert not engine.list_live_processes()
    with closing(sqlite3.connect(store_path)) as store:
        assert store.execute("SELECT count(*) FROM games").fetchone() == (8,)


def test_duplicate_bestmove_raises_error(engine):
    command = engine.write_script(
        "send_line('bestmove 0'); time.sleep(0.05); send_line('bestmove 1')", get_position_at(1, 2)
    )
    with pytest.raises(Drop7Error, match="'bestmove 1' when readyok was expected"):
        ExternalPolicy(command=command).play([1])


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "say which program"),
        ("./no-such-player", "could not start: No such file"),
        ("sleep 60", r"d7pok.* no answer within 0.2 s"),
        ("true", "exited with status 0"),
        ("python 'player.py", "No closing quotation"),
    ],
)
def test_invalid_command_raises_error(command, message):
    with pytest.raises(Drop7Error, match=message):
        ExternalPolicy(command=command, startup=0.2).play([1])


def test_command_runs_without_shell(engine, tmp_path):
    with closing(ExternalPolicy(command=f"{engine.write_script()} > {tmp_path}/made")) as external:
        assert external.play([1])[0].moves
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("answer", ["0", "none"])
def test_illegal_move_is_counted_and_replaced_by_lowest_legal_column(engine, answer):
    with closing(
        ExternalPolicy(command=engine.write_script(f"send_line('bestmove {answer}')", ""))
    ) as external:
        (game,) = external.play([5])
    assert game.columns == policy("leftmost").play([5])[0].columns
    assert game.counters["illegal_moves"] == game.moves - game.columns.count(answer) > 0


def test_stateful_engine_restarts_for_each_game(engine):
    ExternalPolicy(command=engine.write_script(public="false")).play([1, 2, 3])
    assert len(engine.pids) == 3
    assert not engine.list_live_processes()


def test_stateful_engine_restarts_for_rounds_and_switch_rate(cli, engine):
    spec = f"outside:command={engine.write_script(public='false')}"
    assert cli("round", "gauntlet-01", "gauntlet-02", "--policy", spec).status == 0
    assert len(engine.pids) == 2
    assert cli("run", "centre", "--games", 3, "--against", spec, "--threads", 1).status == 0
    assert len(engine.pids) == 5


def test_experiment_resolves_engine_path_and_gates_on_illegal_moves(cli, engine):
    engine.write_script("send_line('bestmove none')", get_position_at(1, 1))
    file = engine.file.with_name("trial.toml")
    file.write_text(f"""
        baseline = "random"
        luck = false
        arms.mine = "outside:command={shlex.quote(sys.executable)} -IS 'my player.py'"
        stages = [{{name = "a", seed = 1, games = 1, gate = ["candidate.illegal_moves >= 1"]}}]
    """)
    assert cli("experiment", file, "--json").json["passed"] == ["mine"]


def test_garbage_collection_terminates_engine_processes(engine):
    external = ExternalPolicy(
        command=engine.write_script("spawn_child(); send_line('bestmove 0')", get_position_at(1, 1))
    )
    external.play([1])
    del external
    assert len(engine.pids) == 2
    assert not engine.list_live_processes()


def test_stored_games_are_reused_only_for_same_version_and_files(engine):
    def count_played_games(external):
        return drop7.run(external, games=2, threads=1, luck=False).played

    unversioned_policy, versioned_policy = (
        ExternalPolicy(command=engine.write_script()),
        ExternalPolicy(command=engine.command, version="1"),
    )
    assert [
        count_played_games(external)
        for external in (unversioned_policy, unversioned_policy, versioned_policy, versioned_policy)
    ] == [2, 2, 2, 0]
    assert count_played_games(ExternalPolicy(command=engine.command, version="2")) == 2
    engine.write_script(fault="pass  # edited")
    assert count_played_games(versioned_policy) == 2


def test_sigint_terminates_busy_engine(start_process, engine):
    command = engine.write_script("spawn_child(); time.sleep(60)", "")
    process = start_process(
        "run", f"outside:command={command},seconds=60", "--threads", 1, "--no-luck"
    )
    while len(engine.pids) < 2:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    assert process.wait(20) == 130
    assert not engine.list_live_processes()
