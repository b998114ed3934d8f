import copy
import pickle
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import drop7
from drop7 import Drop7Error, Game, Position
from drop7.policies.file_references import map_spec_files
from drop7.policies.own.board_view import view

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(autouse=True)
def _chdir_to_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_source(text, name="mine.py"):
    Path(name).write_text(text)
    return name


def run_games(policy):
    return drop7.run(policy, games=3, luck=False, threads=1)


def play_columns(policy):
    return [game.columns for game in run_games(policy).games]


def test_example_policy_beats_random(cli):
    result = cli("compare", EXAMPLES / "own_policy.py", "random", "--no-luck", "--json").json
    assert result["differences"][0]["outcome"] == "better"


@pytest.mark.parametrize("search", ["fair", "champion"])
def test_example_evaluator_beats_random_in_both_searches(search):
    spec = f"{search}:depth=2,evaluator={EXAMPLES / 'own_evaluator.py'}"
    assert drop7.compare(spec, "random", games=20, luck=False).differences[0].outcome == "better"


def test_search_adds_points_to_user_evaluation():
    def evaluate(board):
        return 10.0 * board.height(3) + board.moves_to_rise

    policy = drop7.policy("fair:depth=1", evaluator=evaluate)
    assert policy.decide(Position.parse("8888888 6 3")).values == (12, 12, 12, 22, 12, 12, 12)
    assert policy.decide(Position.parse("8888888 2 3")).values == (7 + 12,) * 7


def test_file_module_object_and_function_play_same_games():
    write_source(
        "class Side:\n"
        "    def __init__(self, index=-1): self.index = index\n"
        "    def decide(self, position): return position.legal_columns[self.index]\n"
    )

    class First:
        def decide(self, position):
            return np.int64(position.legal_columns[0])

    specs = ["mine.py:index=0", "mine@Side:index=0", First(), lambda state: state.legal_columns[0]]
    assert [play_columns(spec) for spec in specs] == [play_columns("leftmost")] * 4
    assert play_columns("mine.py") != play_columns("leftmost")


def test_edited_evaluator_is_recompiled():
    for value in (1, 2):
        write_source(f"def constant(): return {value}\ndef evaluate(board): return constant()")
        policy = drop7.policy("fair:depth=1,evaluator=mine.py")
        assert policy.decide(Position.parse("8888888 6 3")).values == (value,) * 7
        assert run_games(policy).played == 3


@pytest.mark.process
def test_policy_has_same_digest_and_unpickles_in_another_process():
    write_source(
        "import math\nNAMES = {'a', 'b', 'c'}\ndef decide(p): return len(NAMES) + math.floor(1)"
    )
    policy = drop7.policy("mine.py")
    Path("sent").write_bytes(pickle.dumps(policy))
    script = (
        "import drop7, os, pickle; print(drop7.policy('mine.py').digest); os.remove('mine.py');"
        "print(pickle.load(open('sent', 'rb')).decide(drop7.Game(1).position).column)"
    )
    out = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert out.split() == [policy.digest, "4"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("return 1 // 0", "ZeroDivisionError"),
        ("return 7", "returned 7, but a column is"),
        ("return 2.0", "returned 2.0, but a column is"),
        ("return True", "returned True"),
        ("raise SystemExit", "SystemExit"),
    ],
)
def test_policy_error_reports_seed_position_and_line(cli, line, message):
    write_source(
        f"def decide(position):\n    if position.moves_to_rise == 4:\n        {line}\n    return 3"
    )
    game = Game(5)
    game.play(3)
    status, out, err = cli("run", "mine.py", "--seed", 5, "--games", 1, "--no-luck")
    assert (status, out) == (2, "")
    for part in ("seed 5, move 2", game.position.notation, 'mine.py", line 3', message):
        assert part in err


def test_policy_file_suffix_is_case_insensitive():
    file = write_source("def decide(position): return 5", "MINE.PY")
    assert drop7.policy(file).decide(Game(1).position).column == 5


def test_policy_returning_full_column_raises_error():
    with pytest.raises(Drop7Error, match="that column is full"):
        run_games(lambda position: 0)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("return 1 / (board.moves_to_rise - 3)", "ZeroDivisionError"),
        ("return TABLE[board.discs()]", "IndexError"),
        ("return board.height(7)", "must be from 0 to 6"),
        ("return np.nan", "no number within"),
    ],
)
def test_evaluator_error_reports_seed_position_and_line(line, message):
    write_source(
        "import numpy as np\nTABLE = np.zeros(2)\ndef evaluate(board):\n"
        f"    if board.moves_to_rise == 3:\n        {line}\n    return 0.0"
    )
    with pytest.raises(Drop7Error, match=r"seed 1, move 2.*\nThe position: \d{49} ") as error_info:
        run_games("fair:depth=1,evaluator=mine.py")
    assert 'mine.py", line 5' in str(error_info.value)
    assert message in str(error_info.value)


def test_evaluator_nested_in_veto_reports_errors_and_reloads():
    write_source("def evaluate(board):\n    return 1 / (board.moves_to_rise - 3)")
    veto = drop7.policy(
        "veto:default=centre,height=0,continuation=(fair:depth=1,evaluator=mine.py)"
    )
    with pytest.raises(Drop7Error, match=r'(?s)seed 1, move 1.*The position.*mine.py", line 2'):
        run_games(veto)
    with pytest.raises(Drop7Error, match=r'mine.py", line 2'):
        veto.decide(Game(1).position, threads=2)
    with pytest.raises(Drop7Error, match=r'mine.py", line 2'):
        veto.trial(Game(1).position)
    write_source("def evaluate(board): return 0")
    assert drop7.policy(veto).decide(Game(1).position).column in range(7)


def test_spec_accepts_directory_with_equals_sign():
    Path("rate=0.1").mkdir()
    file = write_source(
        "def decide(p): return 5\ndef evaluate(board): return 8", "rate=0.1/mine.py"
    )
    position = Position.parse("8888888 6 3")
    assert drop7.policy(file).decide(position).column == 5
    spec = f"fair:depth=1,evaluator={file}"
    assert drop7.policy(spec).decide(position).values == (8,) * 7
    assert map_spec_files(spec, str.upper) == "fair:depth=1,evaluator=RATE=0.1/MINE.PY"


@pytest.mark.parametrize(
    ("text", "spec", "message"),
    [
        ("", "absent.py", "there is no file absent.py"),
        ("\ndef decide(:", "mine.py", r'mine.py", line 2(.|\n)*SyntaxError'),
        ("x = 1", "mine.py", "no function decide"),
        ("def decide(p, greed=1): pass", "mine.py:gred=2", "did you mean greed"),
        ("def evaluate(b):\n return b.tall", "fair:evaluator=mine.py", "line 2: .*tall"),
        ("def evaluate(b): pass", "fair:evaluator=mine.py", "line 1: .*one number"),
        ("def evaluate(b): pass", "centre:evaluator=mine.py", "unknown parameter of centre"),
    ],
)
def test_invalid_user_code_is_rejected_on_load(text, spec, message):
    write_source(text)
    with pytest.raises(Drop7Error, match=message):
        drop7.policy(spec)


def test_board_view_matches_board_digits():
    game = Game(3)
    for column in (0, 1, 1, 3, 6, 6, 5, 2, 0, 3, 3, 6):
        game.play(column)
        board, digits = view(game.position), game.board
        cells = [(row, column) for row in range(7) for column in range(7)]
        assert "".join(str(board.cell(*cell)) for cell in cells) == digits
        assert tuple(map(board.height, range(7))) == game.position.heights
        assert [board.how_many(count) for count in range(10)] == [
            digits.count(str(count)) for count in range(10)
        ]
        rows = [digits[i : i + 7].split("0") for i in range(0, 49, 7)]
        runs = [
            count
            for row in rows
            for count in [length for run in row for length in [len(run)] * len(run) + [0]][:7]
        ]
        assert [board.run(*cell) for cell in cells] == runs
        assert board.discs() == 49 - digits.count("0")


class IndexedColumnPolicy(drop7.Policy):
    name = "sided"

    def __init__(self, index):
        super().__init__()
        self.index = index

    def _compute_decision(self, position, threads, cancellation):
        return drop7.Decision(position.legal_columns[self.index], (0.0,) * 7)


def test_subclass_attributes_affect_games_and_survive_copy():
    right = IndexedColumnPolicy(-1)
    result = drop7.compare(IndexedColumnPolicy(0), right, games=3, luck=False)
    assert [run.games[0].columns[0] for run in result.runs] == ["0", "6"]
    right.index = 0
    assert play_columns(right)[0][0] == "0"
    assert copy.copy(IndexedColumnPolicy(-1)).play([1])[0].columns[0] == "6"
    with pytest.raises(Drop7Error, match="overrides __init__"):
        drop7.run(right, rules=drop7.Rules(cap=5))


def test_analyze_json_is_valid_with_numpy_values_and_prints(cli):
    write_source(
        "import drop7, numpy as np\nprint('loading')\ndef decide(p):\n    print('thinking')\n"
        "    return drop7.Decision(np.int64(2), np.ones(7, 'f4'), {'n': np.arange(7)})"
    )
    result = cli("analyze", "8888888 4 3", "--policy", "mine.py", "--json")
    assert (result.json["values"], result.json["details"]) == ([1] * 7, {"n": list(range(7))})
    assert result.err.split()[-2:] == ["loading", "thinking"]


@pytest.mark.parametrize(
    "fields", [((1.0,) * 6,), ((1.0,) * 7, {"n": [1]}), (("a",) * 7,)], ids=str
)
def test_malformed_decision_raises_error(fields):
    with pytest.raises(Drop7Error, match="without seven"):
        run_games(lambda position: drop7.Decision(position.legal_columns[0], *fields))


def test_user_policy_is_timed_by_wall_clock():
    def decide(position):
        time.sleep(0.001)
        return position.legal_columns[0]

    assert run_games(decide).seconds_per_move >= 0.001


def test_policy_accepts_seed_iterables_and_rejects_invalid_types():
    centre_policy = drop7.policy("centre")
    assert (
        centre_policy.play(seed for seed in (1, 2))
        == centre_policy.play({1, 2})
        == centre_policy.play([1, 2])
    )
    for call in (
        lambda: centre_policy.play(5),
        lambda: drop7.run("centre", rules={"cap": 5}),
        lambda: drop7.policy("fair", 7000),
    ):
        with pytest.raises(Drop7Error, match="expected"):
            call()


HELPERS = """
import numba, numpy as np
TABLE = np.arange(4.0)
@numba.njit
def look(i): return TABLE[i]
def plain(board): return board.discs()
"""


@pytest.mark.parametrize(
    ("prelude", "value", "message"),
    [
        ("import helpers", "helpers.look(board.planes.grays >> 8)", "IndexError"),
        ("from helpers import look", "look(board.planes.grays >> 8)", "IndexError"),
        ("", "-1e308", "no number within"),
        ("def deep(n): return deep(n + 1) if n else 0", "deep(1)", "deep calls itself"),
    ],
)
def test_unsafe_evaluator_raises_error(prelude, value, message):
    write_source(HELPERS, "helpers.py")
    write_source(f"{prelude}\ndef evaluate(board): return {value}")
    with pytest.raises(Drop7Error, match=message):
        run_games("fair:depth=1,evaluator=mine.py")


def test_evaluator_supports_imports_and_keyword_arguments():
    write_source(HELPERS, "helpers.py")
    write_source(
        "import helpers\ndef evaluate(board, *, each=1.0): return each * helpers.plain(board)"
    )
    policy = drop7.policy("fair:depth=1,evaluator=(mine.py:each=3)")
    assert policy.decide(Position.parse("8888888 4 5")).values == (24.0,) * 7


def test_subclass_keeps_attributes_under_other_rules():
    class Fixed(drop7.Policy):
        name, column = "fixed", 0

        def _compute_decision(self, position, threads, cancellation):
            return drop7.Decision(self.column, (0.0,) * 7)

    policy = Fixed()
    policy.column = 5
    assert drop7.run(policy, games=1, rules=drop7.Rules(cap=2)).games[0].columns == "55"


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("mine.py:weights=1.5", "in/mine.py:weights=1.5"),
        ("mine.py:weights=uniform", "in/mine.py:weights=uniform"),
        ("mine.py:weights=w.npy", "in/mine.py:weights=in/w.npy"),
        ("clone:weights=plain", "clone:weights=in/plain"),
    ],
)
def test_map_spec_files_maps_user_weights_only_if_path_like(spec, expected):
    assert map_spec_files(spec, lambda name: f"in/{name}") == expected
