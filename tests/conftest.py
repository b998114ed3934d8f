"""Shared fixtures: an isolated store for each test, and runners for the command line."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

import drop7
from drop7.cli import main

# The first example of a property may wait for a kernel to compile.
settings.register_profile("drop7", deadline=None, derandomize=True, database=None)
settings.load_profile("drop7")


def pytest_configure(config):
    config.addinivalue_line("markers", "process: starts drop7 as a subprocess")
    # A background job ignores Ctrl-C, and so would the processes that the tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    for item in items:
        if "start_process" in item.fixturenames:
            item.add_marker("process")


@pytest.fixture(scope="session", autouse=True)
def _isolate_data_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("data")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(directory))
        patch.setenv("DROP7_STORE", str(directory / "games.sqlite"))
        patch.setenv("PYTHONPATH", str(Path(drop7.__file__).parents[1]), prepend=os.pathsep)
        yield


@pytest.fixture(autouse=True)
def store_path(tmp_path_factory, monkeypatch):
    """The default store, which is new in each test."""
    path = tmp_path_factory.mktemp("store") / "games.sqlite"
    monkeypatch.setenv("DROP7_STORE", str(path))
    return path


class CommandResult(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Run `drop7 ARGUMENTS` inside this process: `cli("run", "centre", "--json").json`."""

    def run_command(*arguments):
        with pytest.raises(SystemExit) as exit_info:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        lines = [line for line in err.splitlines(True) if not line.startswith("Compiling ")]
        return CommandResult(exit_info.value.code, out, "".join(lines))

    return run_command


@pytest.fixture
def start_process():
    """Start `drop7 ARGUMENTS` as a process with pipes.  It is killed after the test."""
    processes = []

    def spawn_process(*arguments, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [sys.executable, "-m", "drop7", *map(str, arguments)]
        processes.append(subprocess.Popen(command, **pipes | {"encoding": "utf-8"} | options))
        return processes[-1]

    yield spawn_process
    for process in processes:
        with process:
            process.kill()
