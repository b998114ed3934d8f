from pathlib import Path

import pytest

from drop7 import Drop7Error, Position, policy, run
from drop7.studies import load_experiment

EXPERIMENT_TOML = """\
question = "Which is best?"
baseline = "random"
luck = false

[arms]
bad = "leftmost"

[sweep]
policy = "fair:depth=1"
samples = [1, 5]

[[stages]]
name = "screen"
seed = 1
games = 40
gate = ["score.mean > 0"]
keep = 1

[[stages]]
name = "confirmation"
seed = 0x100
games = 20
gate = ["score.lower_bound > 0"]
"""


@pytest.fixture
def write_experiment(tmp_path):
    def write_file(old="", new="", name="trial.toml"):
        assert old in EXPERIMENT_TOML
        (tmp_path / name).write_text(EXPERIMENT_TOML.replace(old, new, 1))
        return tmp_path / name

    return write_file


def test_keep_advances_only_best_arm_of_sweep(cli, write_experiment):
    result = cli("experiment", write_experiment(), "--json").json
    screen, confirmation = result["stages"]
    means = {difference["candidate"]: difference["mean"] for difference in screen["differences"]}
    assert [gate["passed"] for gate in screen["gates"]] == [False, True, True]
    assert list(means) == ["bad", "samples=1", "samples=5"]
    assert result["passed"] == screen["going_on"] == [max(means, key=means.get)]
    assert len(confirmation["differences"]) == 1
    assert run("leftmost", seed=0x100, games=20, luck=False).played == 20


def test_seeds_are_not_fresh_after_use_by_another_run(cli, write_experiment):
    def get_fresh_flags(file):
        return [stage["fresh"] for stage in cli("experiment", file, "--json").json["stages"]]

    run("centre", seed=38, games=10, luck=False)
    assert (
        get_fresh_flags(write_experiment())
        == get_fresh_flags(write_experiment("luck", "minutes = 9\nluck"))
        == [False, True]
    )
    out = cli("experiment", write_experiment("[1, 5]", "[2, 5]", "second.toml")).out
    assert "confirmation are NOT FRESH" in out
    assert "games on 20 of them, and they had been read by trial (confirmation)" in out
    assert get_fresh_flags(write_experiment()) == [False, True]


def test_time_limit_ends_stage_without_verdict(cli, write_experiment):
    file = write_experiment("luck", "minutes = 0.005\nluck")
    file.write_text(file.read_text().replace("1\ngames = 40", "999\ngames = 900_000"))
    status, out, _ = cli("experiment", file)
    assert status == 3
    assert "no verdict" in out
    assert "Left unplayed: screen" in out


def test_paths_are_relative_to_experiment_file_and_clone_is_trained_first(cli, write_experiment):
    file = write_experiment(
        'bad = "leftmost"',
        'own = "mine.py"\nnew = "clone:weights=new.safetensors"\n[clone]\nout = "new.safetensors"\n'
        'teacher = "fair:depth=1"\nseed = 1000\ngames = 2\ntest_seed = 2000\ntest_games = 2\n'
        "epochs = 1",
    )
    file.with_name("mine.py").write_text("def decide(p): return p.legal_columns[-1]")
    assert cli("experiment", file, "--check").status == 0
    assert not file.with_name("new.safetensors").exists()
    result = cli("experiment", file, "--json").json
    assert result["clone"]["gate"]["passed"] is False
    assert [difference["candidate"] for difference in result["stages"][0]["differences"]][:2] == [
        "own",
        "new",
    ]


@pytest.mark.parametrize("directory", ["tall, late", "runs (2)", "rate=0.1"])
def test_experiment_directory_may_contain_spec_delimiters(write_experiment, tmp_path, directory):
    (tmp_path / directory).mkdir()
    (tmp_path / directory / "mine.py").write_text(
        "def decide(p): return 5\ndef f(b, n=0): return n"
    )
    nested_spec = "veto:height=8,default=(fair:depth=1,evaluator=mine.py@f:n=8)"
    file = write_experiment(
        'bad = "leftmost"', f'own = "mine.py"\nveto = "{nested_spec}"', f"{directory}/trial.toml"
    )
    arms, position = load_experiment(file).arms, Position.parse("8888888 6 3")
    assert policy(arms["own"]).decide(position).column == 5
    assert policy(arms["veto"]).decide(position).values == (8,) * 7


def test_load_experiment_accepts_bom_crlf_and_capitalized_keys(write_experiment):
    file = write_experiment("games = 40", "Games = 40")
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert load_experiment(file).stages[0].games == 40


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("games = 20", "gmaes = 20", r"'stages\[2\].gmaes'; did you mean stages\[2\].games"),
        ("games = 20", 'games = "20"', r"stages\[2\].games: should be a valid integer"),
        ("games = 20", "games = 0", r"stages\[2\]: the games"),
        ("seed = 1\n", "", r"stages\[1\].seed: it is missing"),
        ("0x100", "30", "stages: .* share seeds"),
        ("0x100", "0x7d000000", r"stages\[2\]: .*sealed"),
        ("lower_bound", "lower", r"stages\[2\].gate: unknown statistic"),
        ("leftmost", "leftmots", "arms.bad: unknown policy"),
        pytest.param("leftmost", "veto:default=" * 2000, "arms.bad: .*at most", id="nested"),
        ("leftmost", "outside", "arms.bad: say which program"),
        ('"random"', '"fair:depth=0"', "baseline: depth must be"),
        ("samples =", "sample =", "sweep: unknown parameter of fair: 'sample'"),
        ("[1, 5]", "5", "sweep.samples: should be a list"),
        ("[1, 5]", "[5, 5]", "sweep: two arms"),
        ("[arms]", "[rules]\ncap = 0\n[arms]", "rules.cap: "),
        ("luck = false", "minutes = -1", "minutes: should be greater than 0"),
        ("luck = false", "luck = no", "not TOML.*line 3"),
        ("luck = false", "luck =\xa0false", r"line 3, column 7 .*NO-BREAK SPACE.*luck =\\xa0false"),
        ("games = 20", "\xa0games = 20", "column 1 .*NO-BREAK SPACE"),
        ("games = 20", "games = 20\u200b", "column 11 .*ZERO WIDTH SPACE"),
        ('"random"', "“random”", "line 2, column 12 .*LEFT DOUBLE QUOTATION MARK"),
        ("question", "```toml\nquestion", "line 1 is a Markdown code fence"),
        ('bound > 0"]', 'bound > 0"]\n```', "line 24 is a Markdown code fence"),
        ('bound > 0"]\n', 'bound > 0"', "not TOML: Unclosed array"),
    ],
)
def test_load_experiment_error_names_invalid_key(write_experiment, old, new, message):
    with pytest.raises(Drop7Error, match=rf"trial\.toml: .*{message}"):
        load_experiment(write_experiment(old, new))


def test_repository_experiments_load_and_have_disjoint_seeds():
    experiments = list(
        map(load_experiment, (Path(__file__).parents[2] / "experiments").glob("*.toml"))
    )
    seeds = [
        seed for experiment in experiments for stage in experiment.stages for seed in stage.seeds
    ]
    assert len(experiments) >= 5
    assert len(seeds) == len(set(seeds))
