import hashlib
import json
import runpy
from pathlib import Path

import pytest

from drop7 import Decision, Position
from drop7.analysis.positions import Analysis

BOARD = "0000000000000000000000000000000000000009003588488"
LEFTMOST_SUMMARY = "68,632 points in 25 moves, checksum 53e6318038563653"


def test_move_prints_only_the_column_index(cli):
    command = ("move", "--policy", "fair:depth=3", "--board", BOARD, "--next", 6, "--rise", 3)
    assert cli(*command) == (0, "1\n", "")
    status, out, err = cli("move", "--board", BOARD[2:], "--next", 6, "--rise", 3)
    assert (status, out) == (2, "")
    assert "47" in err


def test_analysis_marks_pruned_values():
    position, values = Position(BOARD, 6, 3), tuple(map(float, range(10, 17)))
    analysis = Analysis(position, "mine", Decision(3, values, pruned=(0, 6)), 0.0)
    assert analysis.to_dict()["pruned"] == [0, 6]
    assert [word for word in str(analysis).split() if "~" in word] == ["~10.00", "~16.00", "~"]
    assert "~" not in str(Analysis(position, "mine", Decision(3, values), 0.0))


def test_d7p_flushes_each_response(start_process):
    process = start_process("d7p", "--policy", "centre")
    for request, response in [
        ("\ufeffisready\r", "readyok"),
        ("position startpos next 1 rise 5\ngo", "bestmove 3"),
        ("quit", ""),
    ]:
        print(request, file=process.stdin, flush=True)
        assert process.stdout.readline().strip() == response
    assert process.wait(20) == 0


def test_rounds_are_made_played_verified_and_converted(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert len(cli("round", "--make", "rounds").out.split()) == 8
    digest = hashlib.sha256(Path("rounds/gauntlet-01.json").read_bytes()).hexdigest()
    assert digest.startswith("edb288f628f4191d")

    command = ("round", "rounds/gauntlet-01.json", "--policy", "leftmost")
    result = cli(*command, "--json").json
    assert (result["score"], result["moves"], result["checksum"]) == (
        68_632,
        25,
        "53e6318038563653",
    )
    assert cli(*command, "--replays", "out").out == f"gauntlet-01: {LEFTMOST_SUMMARY}\n"

    replay = "out/leftmost--gauntlet-01.json"
    Path("record.json").write_text(cli("convert", replay, "--to", "record").out)
    assert cli("convert", "record.json", "--to", "game", "--out", "game.json") == (0, "", "")
    assert json.loads(Path("game.json").read_text())["columns"] == result["columns"]
    assert cli("verify", replay, "record.json", "game.json").out.count(LEFTMOST_SUMMARY) == 3
    assert cli("verify", replay, "--round", "gauntlet-01", "--json").json["end"] == "blocked_rise"


def test_round_plays_the_whole_gauntlet_by_default(cli):
    lines = cli("round", "--policy", "leftmost").out.splitlines()
    assert [line[:11] for line in lines] == [f"gauntlet-0{number}" for number in range(1, 9)]


def test_round_overwrites_files_only_with_force(cli, tmp_path):
    for name, options in [
        ("gauntlet-01.json", ("--make", tmp_path)),
        ("me--gauntlet-01.json", ("--policy", "centre", "--id", "Me", "--replays", tmp_path)),
    ]:
        (tmp_path / name).write_text("mine")
        assert "--force" in cli("round", "gauntlet-01", *options).err
        assert (tmp_path / name).read_text() == "mine"
        assert cli("round", "gauntlet-01", *options, "--force").status == 0
        assert json.loads((tmp_path / name).read_text())
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    ("data", "message"),
    [(None, "cannot read"), ("{}".encode("utf-16"), "not UTF-8"), (b"{}", "'format' is missing")],
)
@pytest.mark.parametrize("command", ["round", "verify"])
def test_invalid_file_error_includes_path(cli, tmp_path, command, data, message):
    if data:
        (tmp_path / "bad.json").write_bytes(data)
    status, out, err = cli(command, tmp_path / "bad.json")
    assert (status, out) == (2, "")
    assert "bad.json" in err
    assert message in err


def test_example_agent_beats_random_policy(capsys):
    file = Path(__file__).parents[2] / "examples" / "agent_as_policy.py"
    runpy.run_path(str(file), run_name="__main__")
    assert "agent is better than random" in capsys.readouterr().out


def test_unexpanded_tilde_resolves_to_home_directory(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert cli("round", "gauntlet-01", "--make=~/rounds").status == 0
    result = cli("round", "~/rounds/gauntlet-01.json", "--policy=centre", "--replays=~/replays")
    assert result.status == 0
    [replay] = Path("home/replays").iterdir()
    assert cli("convert", replay, "--to=game", "--out=~/game.json").status == 0
    assert Path("home/game.json").is_file()
    assert not Path("~").exists()


def test_round_rejects_duplicate_ids_with_replays(cli, tmp_path):
    result = cli("round", "gauntlet-01", "gauntlet-01", "--replays", tmp_path, "--force")
    assert (result.status, result.out) == (2, "")
    assert "two rounds have the id gauntlet-01" in result.err
