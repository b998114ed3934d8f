"""A real scheduler and two workers, in processes of their own, all on 127.0.0.1."""

import asyncio
import importlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import drop7
from drop7.arena import serialization
from drop7.arena.cluster import Cluster
from drop7.policies.clone.policy import DEFAULT_WEIGHTS_PATH
from drop7.training.clone.labels import make_labels

pytestmark = pytest.mark.process

LOOPBACK_OPTIONS = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class LocalCluster(NamedTuple):
    address: str
    workers: list
    directory: Path


@pytest.fixture(scope="module")
def dask_cluster(tmp_path_factory):
    directory, processes = tmp_path_factory.mktemp("cluster"), []

    def start_dask_process(program, *arguments):
        command = [
            sys.executable,
            "-m",
            f"distributed.cli.dask_{program}",
            *arguments,
            *LOOPBACK_OPTIONS,
        ]
        env = os.environ | {"TMPDIR": str(directory)}
        processes.append(
            subprocess.Popen(command, cwd=directory, env=env, stderr=subprocess.DEVNULL)
        )

    try:
        start_dask_process("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        scheduler_file = directory / "scheduler.json"
        while not (scheduler_file.exists() and scheduler_file.read_text().endswith("}")):
            assert processes[0].poll() is None
            time.sleep(0.05)
        address = json.loads(scheduler_file.read_text())["address"]
        assert address.startswith("tcp://127.0.0.1:")
        for _ in range(2):
            start_dask_process("worker", address, "--nthreads", "1", "--no-nanny")
        with Cluster(address, timeout=120) as cluster:
            while cluster.threads < 2:
                assert all(process.poll() is None for process in processes)
                time.sleep(0.05)
        yield LocalCluster(address, processes[1:], directory)
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture(autouse=True)
def _use_client_only_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_user_files_and_weights_are_sent_to_workers(dask_cluster, cli):
    Path("helper.py").write_text("def pick(columns, i): return columns[i % len(columns)]")
    Path("step.txt").write_text("3")
    Path("mine.py").write_text(
        "import helper\nSTEP = int(open('step.txt').read())\n"
        "def decide(p): return helper.pick(p.legal_columns, STEP * p.disc)"
    )
    Path("low.py").write_text("def evaluate(board): return -100.0 * board.discs()")
    Path("mine.safetensors").write_bytes(DEFAULT_WEIGHTS_PATH.read_bytes())
    command = [
        "compare",
        "mine.py",
        "fair:depth=1,evaluator=low.py",
        "clone:weights=mine.safetensors",
    ]
    command += ["--games", 12, "--store", ":memory:", "--json"]
    local_result, remote_result = (
        cli(*command).json,
        cli(*command, "--scheduler", dask_cluster.address).json,
    )
    assert [run["games"] for run in remote_result["runs"]] == [
        run["games"] for run in local_result["runs"]
    ]
    assert remote_result["differences"] == local_result["differences"]


def play_remotely(dask_cluster, policy):
    """Play two one-move games on the cluster, and return their columns."""
    with Cluster(dask_cluster.address) as cluster:
        run = drop7.run(policy, games=2, rules=drop7.Rules(cap=1), luck=False, executor=cluster)
    return [game.columns for game in run.games]


@pytest.mark.parametrize(
    "source",
    [
        "import helper\ndef decide(p): return helper.get()",
        "from helper import get_cached\ndef decide(p): return get_cached()",
        "lazy from helper import get\ndef decide(p): return get()",
        "def decide(p):\n import helper\n return helper.get()",
        "def decide(p):\n from package.first import get\n return get()",
        "import importlib\ndef decide(p): return importlib.import_module('helper').get()",
    ],
)
def test_worker_ignores_its_own_module_of_the_same_name(dask_cluster, source):
    for directory, column in (dask_cluster.directory, 0), (Path(), 5):
        get = f"def get(): return {column}\n"
        cached_source = f"import functools\n@functools.cache\ndef get_cached(): return {column}"
        (directory / "helper.py").write_text(get + cached_source)
        (directory / "package").mkdir(exist_ok=True)
        (directory / "package/first.py").write_text(
            "def get():\n from . import second\n return second.get()"
        )
        (directory / "package/second.py").write_text(get)
    Path("mine.py").write_text(source)
    assert play_remotely(dask_cluster, "mine.py") == ["5", "5"]


def test_imported_function_and_subclass_are_pickled_by_value(dask_cluster, monkeypatch):
    for directory, column in (dask_cluster.directory, 0), (Path(), 5):
        (directory / "imported.py").write_text(
            f"import drop7\ndef decide(p): return {column}\n"
            "class Mine(drop7.Policy):\n name = 'mine'\n"
            " def _compute_decision(self, p, threads, cancellation):\n"
            "  return drop7.Decision(decide(p), (0,) * 7)"
        )
    monkeypatch.syspath_prepend(Path.cwd())
    module = importlib.import_module("imported")
    for policy in module.decide, module.Mine(), "imported@decide":
        assert play_remotely(dask_cluster, policy) == ["5", "5"]
    del sys.modules["imported"]


def test_worker_resets_user_state_between_runs(dask_cluster, tmp_path):
    data = tmp_path / "column.txt"
    Path("mine.py").write_text(
        "import functools, pathlib\n@functools.cache\n"
        f"def load(): return int(pathlib.Path({str(data)!r}).read_text())\n"
        "def decide(p): return load()"
    )
    for column in "25":
        data.write_text(column)
        assert play_remotely(dask_cluster, "mine.py") == [column] * 2


def test_data_file_mismatch_on_worker_raises(dask_cluster):
    Path("mine.py").write_text("def decide(p): return int(open('column.txt').read())")
    Path("column.txt").write_text("5")
    (dask_cluster.directory / "column.txt").write_text("0")
    with pytest.raises(drop7.Drop7Error, match=r"read column\.txt during play"):
        play_remotely(dask_cluster, "mine.py")
    assert (
        drop7.run("mine.py", games=2, rules=drop7.Rules(cap=1), luck=False, resume=True).played == 2
    )
    (dask_cluster.directory / "column.txt").write_text("5")
    assert play_remotely(dask_cluster, "mine.py") == ["5", "5"]


def test_external_program_mismatch_on_worker_raises(dask_cluster):
    Path("player.py").write_text("# client")
    (dask_cluster.directory / "player.py").write_text("# worker")
    with pytest.raises(drop7.Drop7Error, match=r"player\.py is missing or differs"):
        play_remotely(dask_cluster, f"outside:command={sys.executable} player.py")


def test_nested_evaluator_deserializes_without_its_source_file():
    Path("low.py").write_text("def evaluate(board): return -100.0 * board.discs()")
    veto = drop7.policy("veto:default=(fair:depth=1,evaluator=low.py),continuation=centre")
    payload = serialization.serialize_task(veto)
    Path("low.py").unlink()
    position = drop7.Game(1).position
    restored_task = serialization.deserialize_task(payload).task
    assert restored_task.default_policy.decide(position) == veto.default_policy.decide(position)


def test_results_are_fetched_concurrently(dask_cluster, monkeypatch):
    barrier = asyncio.Barrier(3)
    with Cluster(dask_cluster.address) as cluster:
        gather = cluster._client._gather

        async def gather_together(futures):
            await barrier.wait()
            return await gather(futures)

        monkeypatch.setattr(cluster._client, "_gather", gather_together)
        futures = [cluster.submit(abs, -number) for number in range(3)]
        assert [future.result(60) for future in futures] == [0, 1, 2]


def test_error_on_worker_reports_seed_and_line(dask_cluster, cli):
    Path("mine.py").write_text("def decide(position):\n    return 1 // 0")
    status, _, err = cli(
        "run", "mine.py", "--games", 1, "--no-luck", "--scheduler", dask_cluster.address
    )
    assert status == 2
    assert "seed 1, move 1" in err
    assert 'mine.py", line 2' in err


def test_labels_from_cluster_equal_local_labels(dask_cluster):
    teacher = drop7.policy("fair:depth=1")
    with Cluster(dask_cluster.address) as cluster:
        remote_labels = make_labels(teacher, 1, 6, executor=cluster)
    for name, array in vars(make_labels(teacher, 1, 6)).items():
        np.testing.assert_array_equal(getattr(remote_labels, name), array)


def test_run_completes_all_games_after_worker_is_killed(dask_cluster):
    killed_at = []

    def kill_first_worker(progress):
        if progress.done and not killed_at:
            dask_cluster.workers[0].kill()
            killed_at.append(progress.done)

    options = {"games": 6_000, "luck": False, "store": ":memory:"}
    with Cluster(dask_cluster.address) as cluster:
        remote_result = drop7.run(
            "fair:depth=1", executor=cluster, progress=kill_first_worker, **options
        )
        assert cluster.threads == 1
    assert 0 < killed_at[0] < 6_000
    assert remote_result.games == drop7.run("fair:depth=1", **options).games


def test_deserialize_task_rejects_different_package_version(monkeypatch):
    payload = serialization.serialize_task("work")
    monkeypatch.setattr(serialization, "compute_package_digest", lambda: "another")
    with pytest.raises(drop7.Drop7Error, match="another version"):
        serialization.deserialize_task(payload)


def test_cluster_rejects_address_without_port(cli):
    assert "address is like" in cli("run", "centre", "--scheduler", "").err
