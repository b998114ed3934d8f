import json

import pytest

import drop7
from drop7 import Position, Rules, defaults
from drop7.policies import Decision, catalogue

BOARD = "0000000000000000000000000000000000000009003588488"
FULL_LEFT_COLUMN = "8000000" * 6 + "8888888"
FAST_POLICY_OPTIONS = ("--policy", "fair:depth=1")


def test_defaults_equal_standard_rules():
    assert Rules(defaults.RISE_BONUS, defaults.MAX_MOVES) == Rules()


def test_all_exports_resolve():
    assert all(getattr(drop7, name) for name in drop7.__all__)
    assert not hasattr(drop7, "nothing")


def test_run_gives_the_published_mean(cli):
    command = ("run", "fair:depth=3", "--games", 8, "--seed", "0x3e9c0000", "--rise-bonus", 7_000)
    result = cli(*command, "--no-luck", "--json").json
    assert (result["policy"], result["played"]) == ("fair:depth=3", 8)
    assert (result["mean_score"], result["mean_moves"]) == (102_571.25, 71)
    assert (result["adjusted_mean"], result["adjusted_error"]) == (None, None)
    assert [game["seed"] for game in result["games"]] == list(range(0x3E9C0000, 0x3E9C0008))
    assert all(len(game["columns"]) == game["moves"] for game in result["games"])

    status, out, err = cli(*command, "--no-luck")
    assert (status, err) == (0, "")
    assert "8 games from seed 0x3e9c0000, rise bonus 7,000" in out
    assert "102,571" in out


def test_compare_prints_what_python_returns(cli, tmp_path):
    store = tmp_path / "new directory" / "mine.sqlite"
    expected = drop7.compare("centre", "leftmost", "random", games=12, store=store)
    command = ("compare", "centre", "leftmost", "random", "--games", 12, "--store", store)
    actual = cli(*command, "--json").json
    assert actual["differences"] == expected.to_dict()["differences"]
    assert actual["runs"] == [run.to_dict() | {"played": 0} for run in expected.runs]
    assert actual["differences"][0].keys() >= {"mean", "lower_bound", "wins", "ties", "losses"}
    assert cli(*command).out.splitlines()[-1] == repr(expected.differences[1])


def test_analyze_gives_the_published_value(cli):
    result = cli("analyze", BOARD, 6, 3, "--policy", "fair:depth=3", "--json").json
    assert result["column"] == 1
    assert result["values"][1] == pytest.approx(16_008.32340984, abs=1e-8)
    assert result["seconds"] > 0


def test_analyze_prints_board_and_one_based_columns(cli):
    out = cli(
        "analyze", "----*--/35OO4OO", "--next", 6, "--rise", 3, "--policy", "fair:depth=3"
    ).out
    assert out.startswith(str(Position(BOARD, 6, 3)))
    assert "2 best 16,008.32" in " ".join(out.split())
    assert "plays column 2" in out


def test_analyze_gives_no_value_for_full_column(cli):
    assert (
        cli("analyze", f"{FULL_LEFT_COLUMN} 4 5", *FAST_POLICY_OPTIONS, "--json").json["values"][0]
        is None
    )
    assert "1 full -" in " ".join(
        cli("analyze", f"{FULL_LEFT_COLUMN} 4 5", *FAST_POLICY_OPTIONS).out.split()
    )


def test_analysis_table_shows_details_as_columns():
    decision = Decision(3, (1.0,) * 7, {"survivals": range(7), "passed": [True] * 7})
    analysis = drop7.Analysis(Position(BOARD, 6, 3), "mine", decision, 0.1)
    text = " ".join(str(analysis).split())
    assert "Column Value Survivals Passed" in text
    assert "4 best 1.00 3 yes" in text
    assert analysis.to_dict()["details"]["survivals"] == list(range(7))


@pytest.mark.parametrize("threads", [1, 3, 20])
def test_analyze_file_preserves_order(cli, tmp_path, threads):
    positions = [Position(BOARD, disc, rise) for disc in range(1, 8) for rise in range(1, 6)]
    text = "My boards\n\n" + "\n".join(map(str, positions)) + f"\n{BOARD}\n"
    (tmp_path / "boards.txt").write_text(text, encoding="utf-8-sig", newline="\r\n")
    command = ("--file", tmp_path / "boards.txt", "--next", 2, "--rise", 1, "--threads", threads)
    out = cli("analyze", *command, *FAST_POLICY_OPTIONS, "--json").out
    fair = drop7.policy("fair:depth=1")
    expected = [
        list(fair.decide(position).values) for position in (*positions, Position(BOARD, 2, 1))
    ]
    assert [json.loads(line)["values"] for line in out.splitlines()] == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"{BOARD} 6 3\n\n{BOARD[2:]} 6 3".encode(), "line 3: the board has 47 cells"),
        (f"{BOARD} 6 3\n{BOARD} 9 3".encode(), "line 2: the next disc must be"),
        (f"{BOARD} 6 3".encode("utf-16"), "not UTF-8"),
        (b"// nothing\n", "no position"),
    ],
)
def test_analyze_rejects_invalid_file_before_any_output(cli, tmp_path, content, message):
    (tmp_path / "boards.txt").write_bytes(content)
    status, out, err = cli("analyze", "--file", tmp_path / "boards.txt", *FAST_POLICY_OPTIONS)
    assert (status, out) == (2, "")
    assert message in err
    assert "boards.txt" in err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"analyze {BOARD[2:]} 6 3", "47 cells"),
        ("analyze ..5..../......./####### 6 3", "floating"),
        ("analyze ..2..../####### 6 3", "should already have cleared"),
        (f"analyze {'8' * 49} 6 3", "game is over"),
        (f"analyze {BOARD} 6 3 --polcy fair", "no option --polcy"),
        (f"analyze {BOARD} 6 3 --file boards.txt", "either a position"),
        ("analyze", "either a position"),
        ("analyze --file missing.txt", "cannot read missing.txt"),
        ("run fiar", "unknown policy 'fiar'"),
        ("run fair:dept=3", "'dept'"),
        ("run fair:depth=9", "hours"),
        ("run centre --games 0", "games must be"),
        ("run centre --cap 0", "cap must be"),
        ("run centre --seed 0x7d000000", "sealed"),
        ("compare centre", "two policies"),
        ("policies fiar", "unknown policy"),
        ("bench nothing", "unknown benchmark"),
        ("bench --yardstick 0", "above 0"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(cli, command, message):
    status, out, err = cli(*command.split())
    assert (status, out) == (2, "")
    assert message in err
    assert len(err.splitlines()) == 1


@pytest.mark.parametrize(
    ("command", "message"), [("run centre --seed seven", "'seven'"), ("comprae", "compare")]
)
def test_invalid_arguments_print_usage_and_exit_2(cli, command, message):
    status, out, err = cli(*command.split())
    assert (status, out) == (2, "")
    assert message in err


def test_policies_lists_every_policy_and_parameter(cli):
    out = cli("policies").out
    for policy_class in catalogue():
        assert f"{policy_class.name}: " in out
        assert all(f"{key}=" in out for key in policy_class.get_parameters())
    assert "command=" in cli("policies", "Outside").out
    [fair] = cli("policies", "fair", "--json").json["policies"]
    assert fair["parameters"][0] == {"name": "depth", "default": 4, "help": "moves to look ahead"}


def test_bench_scales_reference_engine_by_calibration_time(cli):
    report = cli("bench", "search", "games", "--quick", "--yardstick", 1, "--json").json
    figures = {figure["name"]: figure for figure in report["figures"]}
    depth_4 = figures["Fair search, depth 4, 5 samples"]
    assert depth_4["peer"] == pytest.approx(993)
    assert depth_4["times_peer"] == pytest.approx(993 / depth_4["value"])
    assert figures["Centre-first games in a kernel"]["peer"] == pytest.approx(1 / 0.259)
    assert report["signature"] in cli("bench", "games", "search", "--signature").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("run", "clone:weights=~mine.safetensors"), "no file"),
        (("run", "~mine.py"), "no file"),
        (("experiment", "~trials/death.toml"), "cannot read"),
        (("run", f"clone:weights={'w' * 300}"), "www"),
        (("run", "centre", "--seed", "0x" + "f" * 4000), "a seed must be"),
        (("run", "veto:default=" * 400 + "centre"), "at most 4"),
        (("analyze", "--file", "/dev/zero"), "over 10,000 characters"),
        (("experiment", "/dev/zero"), "over the limit"),
    ],
    ids=range(8),
)
def test_invalid_name_or_size_prints_error(cli, arguments, message):
    result = cli(*arguments)
    assert (result.status, message in result.err) == (2, True)
