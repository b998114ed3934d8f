"""Which stored games a run reuses."""

import copy
import csv
import os
import shlex
import sys
import tarfile
from functools import partial
from pathlib import Path

import pytest

import drop7
from drop7.arena import luck_key, runner
from drop7.arena.history import stored_runs
from drop7.jit import source_digest
from drop7.policies.baselines import Centre
from drop7.studies import Experiment, Gate, Stage, conduct

ONE_MOVE = drop7.Rules(cap=1)
READS_ENVIRONMENT = "import os\ndef decide(position): return int(os.environ['COLUMN'])\n"


@pytest.fixture(autouse=True)
def _use_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMN", "2")
    Path("mine.py").write_text(READS_ENVIRONMENT)


def run_policy(policy, games=2, **options):
    """Return the number of games played, and the concatenated columns of the one-move games."""
    run = drop7.run(policy, games=games, rules=ONE_MOVE, luck=False, threads=1, **options)
    return run.played, "".join(game.columns for game in run.games)


class FixedColumnPolicy:
    def __init__(self, column):
        self.column = column

    def decide(self, position):
        return self.column


class VersionedFixedColumnPolicy(FixedColumnPolicy):
    version = "1"


def test_unversioned_user_code_replays_games_and_gets_new_entry(monkeypatch):
    assert run_policy("mine.py") == run_policy("mine.py") == (2, "22")
    monkeypatch.setenv("COLUMN", "5")
    assert run_policy("mine.py", 3) == (3, "555")
    entries = [entry.load_sections()[0].result for entry in stored_runs()]
    assert [[game.columns for game in run.games] for run in entries] == [
        ["2"] * 2,
        ["2"] * 2,
        ["5"] * 3,
    ]


def test_resume_extends_the_latest_run_only(monkeypatch):
    assert run_policy("mine.py", 4, resume=True) == (4, "2222")
    monkeypatch.setenv("COLUMN", "5")
    run_policy("mine.py", 1)
    assert run_policy("./mine.py", 3, resume=True) == (2, "555")


@pytest.mark.parametrize(
    "prelude", ["import helper", "lazy import helper", "from lib import helper"]
)
def test_edited_helper_module_is_reloaded(prelude):
    Path("lib").mkdir()
    Path("mine.py").write_text(f"{prelude}\ndef decide(position): return helper.COLUMN")
    for column in "16":
        for directory in ".", "lib":
            Path(directory, "helper.py").write_text(f"COLUMN = {column}")
        assert run_policy("mine.py") == (2, column * 2)


@pytest.mark.parametrize(
    ("declaration", "spec"),
    [
        ("version = '{}'", "mine.py"),
        ("decide.version = {}", "mine@decide"),
        ("", "mine.py:version={}"),
    ],
)
def test_declared_version_enables_reuse(declaration, spec):
    def count_new_games(version):
        Path("mine.py").write_text(READS_ENVIRONMENT + declaration.format(version))
        return run_policy(spec.format(version))[0]

    assert [count_new_games(version) for version in (1, 1, 2, 1)] == [2, 0, 2, 0]


def test_imported_function_named_version_does_not_enable_reuse():
    Path("mine.py").write_text(f"from importlib.metadata import version\n{READS_ENVIRONMENT}")
    assert run_policy("mine.py") == run_policy("mine.py") == (2, "22")


def test_different_files_with_equal_version_do_not_share_games():
    for column in "16":
        Path(column).mkdir()
        Path(column, "mine.py").write_text(f"version = 1\ndef decide(position): return {column}")
        os.chdir(column)
        assert run_policy("mine.py") == (2, column * 2)
        os.chdir("..")


@pytest.mark.parametrize(
    "create",
    [
        FixedColumnPolicy,
        lambda c: lambda _: c,
        lambda c: partial(lambda _, column: column, column=c),
    ],
    ids=["object", "closure", "partial"],
)
def test_resume_distinguishes_policy_arguments(create):
    results = [run_policy(create(column), resume=True) for column in (1, 6, 1)]
    assert results == [(2, "11"), (2, "66"), (0, "11")]


def test_objects_with_equal_version_and_different_state_do_not_share_games():
    first_policy, second_policy = VersionedFixedColumnPolicy([0]), VersionedFixedColumnPolicy([6])
    for policy in first_policy, second_policy:
        policy.decide = lambda _, columns=policy.column: columns[0]
    runs = drop7.compare(first_policy, second_policy, games=1, rules=ONE_MOVE, luck=False).runs
    assert [run.games[0].columns for run in runs] == ["0", "6"]


def test_subclass_is_reused_only_with_version():
    class UserSubclass(Centre):
        pass

    policy = UserSubclass(ONE_MOVE)
    assert [run_policy(policy)[0] for _ in range(2)] == [2, 2]
    policy.version = "1"
    assert [run_policy(policy)[0] for _ in range(2)] == [2, 0]


def test_nested_evaluator_is_reusable_only_with_version():
    Path("low.py").write_text("def evaluate(board): return 0.0")
    search = "fair:depth=1,evaluator=low.py"
    assert [run_policy(search, resume=resume)[0] for resume in (False, False, True)] == [2, 2, 0]
    vetoes = [
        drop7.policy(f"veto:default=({search}{suffix})")
        for suffix in ("", ",version=1", ",version=2")
    ]
    assert [veto.is_reusable for veto in vetoes] == [False, True, True]
    assert len({veto.digest for veto in vetoes}) == 3


def test_two_lambdas_get_distinct_names():
    result = drop7.compare(lambda _: 0, lambda _: 6, games=1, rules=ONE_MOVE, luck=False)
    assert [run.policy for run in result.runs] == ["<lambda> #1", "<lambda> #2"]


def test_printed_command_resumes_interrupted_run(cli, monkeypatch):
    def interrupt_after_last_game(*arguments, **keywords):
        run_jobs(*arguments, **keywords)
        raise KeyboardInterrupt

    run_jobs, command = runner.run_jobs, ("run", "mine.py", "--cap", 1, "--no-luck", "--json")
    with monkeypatch.context() as patch:
        patch.setattr(runner, "run_jobs", interrupt_after_last_game)
        patch.setattr("drop7.cli.app._exit_without_joining", lambda: None)
        assert cli(*command, "--store", ":memory:").err.strip() == ""
        status, _, err = cli(*command, "--store", "my store")
    program, *arguments = shlex.split(err.strip().splitlines()[-1])
    assert (status, program) == (130, "drop7")
    assert cli(*arguments).json["played"] == 0


def test_help_text_and_error_messages_do_not_change_a_digest(monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    template = (
        "from drop7.policies.parameters import Drop7Error, Parameter\n"
        "class Depth(Parameter[int]):\n def check(self): raise Drop7Error('{1}')\n"
        "a, b = Parameter({0}, '{1}', 0, 9), Depth(1, help='{1}')"
    )
    digests = []
    for index, values in enumerate([(1, "old"), (1, "reworded"), (2, "old")]):
        Path(f"source{index}.py").write_text(template.format(*values))
        __import__(f"source{index}")
        digests.append(source_digest._read_source(f"source{index}").digest)
        del sys.modules[f"source{index}"]
    assert digests[0] == digests[1] != digests[2]


def run_experiment(candidate, **options):
    """Return, for each stage, whether its seeds are fresh and the candidate's played game count."""
    stages = [Stage(name, seed, 2, Gate()) for name, seed in (("screen", 1), ("confirmation", 9))]
    result = conduct(Experiment({"a": candidate, "b": "centre"}, stages, ONE_MOVE), **options)
    return [
        (stage.fresh, stage.results[0].statistics.candidate.played)
        for stage in result.played_stages
    ]


def test_experiment_seeds_stay_fresh_while_games_are_identical(monkeypatch):
    assert run_experiment("mine.py") == run_experiment("mine.py") == [(True, 2)] * 2
    assert run_experiment("mine.py", resume=True) == [(True, 0)] * 2
    monkeypatch.setenv("COLUMN", "5")
    assert run_experiment("mine.py") == run_experiment("mine.py") == [(False, 2)] * 2


def test_experiment_seeds_stay_fresh_after_source_digest_changes(monkeypatch):
    assert run_experiment("leftmost") == [(True, 2)] * 2
    monkeypatch.setattr("drop7.policies.identity.compute_source_digest", lambda *_: "renamed")
    assert run_experiment("leftmost") == [(True, 2)] * 2


def test_experiment_from_release_0_1_keeps_fresh_seeds_and_luck_network(cli):
    fixtures = Path(__file__).parents[1] / "compatibility" / "0.1.0"
    with tarfile.open(fixtures / "store.tar.xz") as archive:
        archive.extractall()
    store = "--store", "games.sqlite", "--json"
    assert cli("runs", 5, *store).json["luck_network"] == "7d234be3"
    assert cli("experiment", fixtures / "experiment.toml", *store).json["stages"][0]["fresh"]


def test_stored_run_reports_its_luck_network(cli, monkeypatch):
    default_network_id = luck_key.load_network().checksum[:8]
    drop7.run("centre", games=2, rules=ONE_MOVE)
    other_network = copy.copy(luck_key.load_network())
    other_network.checksum = "0123456789"
    monkeypatch.setattr(luck_key, "load_network", lambda: other_network)
    drop7.run("centre", games=2, rules=ONE_MOVE)
    assert [run["luck_network"] for run in cli("runs", "--json").json["runs"]] == [
        default_network_id,
        "01234567",
    ]
    rows = csv.DictReader(cli("runs", 1, "--csv").out.splitlines())
    assert {row["luck_network"] for row in rows} == {default_network_id}


@pytest.mark.skipif(sys.platform != "linux", reason="other file systems require UTF-8 names")
def test_run_accepts_latin_1_policy_file_name(cli):
    name = Path("mine.py").rename(os.fsdecode(b"caf\xe9.py"))
    assert cli("run", name, "--cap", 1, "--no-luck", "--json").json["policy"] == r"caf\xe9.py"
    assert r"caf\xe9.py" in cli("runs", 1, "--csv").out


@pytest.mark.skipif(sys.platform != "linux", reason="uses the passwd database")
def test_run_without_home_directory_requires_store_path(cli, monkeypatch):
    for name in "HOME", "XDG_DATA_HOME", "DROP7_STORE":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("pwd.getpwuid", {}.__getitem__)
    command = "run", "mine.py", "--cap", 1, "--no-luck"
    assert "pass --store" in cli(*command).err
    assert cli(*command, "--store", "games.sqlite").status == 0
