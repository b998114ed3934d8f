"""The review of a game, in Python and in the terminal."""

import pytest

import drop7
from drop7 import Game, Rules
from drop7.analysis.review import MARK_THRESHOLDS, measure_shares, review
from drop7.errors import OperationCancelledError
from drop7.formats.games import SavedGame, Script, write_game
from drop7.parallel.cancellation import CancellationToken

REVIEW_POLICY = "champion:depth=2,even=true"


def play_saved_game(spec, seed=7, cap=2000):
    game = Game(seed, Rules(cap=cap))
    while not game.over:
        game.play(drop7.policy(spec).decide(game.position).column)
    return SavedGame(game.rules, seed, game.columns)


def test_review_cost_and_luck_match_champion_values():
    saved_game = play_saved_game("random")
    game, review_policy = saved_game.start(), drop7.policy(REVIEW_POLICY)
    for move in review(saved_game).moves:
        values = review_policy.decide(game.position).values
        assert (move.position, move.score, move.values) == (game.position, game.score, values)
        assert values[move.best] == max(filter(None, values))
        assert move.cost == values[move.best] - values[move.column]
        game.play(move.column)
        next_value = (
            0 if game.over else max(filter(None, review_policy.decide(game.position).values))
        )
        assert move.luck == pytest.approx(1 + next_value - values[move.column])
    assert game.columns == saved_game.columns


@pytest.mark.parametrize(
    "saved",
    [
        SavedGame(Rules(), 7, ""),
        SavedGame(Rules(), 7, "3324"),
        SavedGame(Rules(cap=4), 7, "3324"),
        SavedGame(Rules(), Script.from_iterables([5, 6, 7], [[1] * 7]), "012"),
    ],
    ids=["unplayed", "unfinished", "capped", "out of discs"],
)
def test_review_of_unfinished_game_balances_with_remaining_value(saved):
    result = review(saved)
    assert result.left > 20
    assert result.expected - result.cost + result.luck - result.left == pytest.approx(
        len(saved.columns)
    )


def test_review_of_review_policy_game_has_zero_cost():
    moves = review(play_saved_game(REVIEW_POLICY, cap=20)).moves
    assert {(move.cost, move.mark, move.best - move.column) for move in moves} == {(0, None, 0)}


def test_move_mark_is_highest_threshold_reached():
    result = review(play_saved_game("leftmost"))
    thresholds = [result.thresholds[mark] for mark in ("inaccuracy", "mistake", "blunder")]
    assert thresholds == sorted(thresholds)
    marks = [None, "inaccuracy", "mistake", "blunder"]
    for move in result.moves:
        assert move.mark == marks[sum(move.cost >= threshold for threshold in thresholds)]
    assert "blunder" in {move.mark for move in result.moves}


def test_mark_thresholds_match_default_weights():
    # Six games measure each fraction only roughly. If this fails, run `measure_shares` in full.
    for mark, fraction in measure_shares(range(1, 7)).items():
        assert 1 / 2 < fraction / MARK_THRESHOLDS[mark] < 2, mark


def test_review_supports_threads_progress_and_cancellation():
    saved_game, reports = SavedGame(Rules(), 7, "3324"), []
    assert review(saved_game, threads=2, progress=lambda *counts: reports.append(counts)) == review(
        saved_game
    )
    assert set(reports) == {(1, 4), (2, 4), (3, 4), (4, 4)}

    cancellation = CancellationToken()
    with pytest.raises(OperationCancelledError):
        review(saved_game, progress=lambda *_: cancellation.cancel(), cancellation=cancellation)


def test_review_command_prints_marked_moves_and_rejects_invalid_game(cli, tmp_path):
    saved_game, path = play_saved_game("leftmost"), tmp_path / "game.json"
    path.write_text("\ufeff" + write_game(saved_game), "utf-8", newline="\r\n")
    expected = review(saved_game)

    report = cli("review", path, "--json").json
    assert [move["cost"] for move in report["moves"]] == [move.cost for move in expected.moves]
    assert report["expected"] - report["cost"] + report["luck"] == pytest.approx(
        len(saved_game.columns)
    )

    rows = [line.split() for line in cli("review", path).out.splitlines()]
    assert [(row[0], row[2], row[3], row[7]) for row in rows if row and row[0].isdigit()] == [
        (str(number), str(move.column + 1), str(move.best + 1), move.mark)
        for number, move in enumerate(expected.moves, 1)
        if move.mark
    ]

    path.write_text(write_game(saved_game).replace(saved_game.columns, "0" * 40))
    result = cli("review", path)
    assert result.status == 2
    assert "game.json: move " in result.err


def test_review_values_are_never_pruned():
    game_review = review(SavedGame(Rules(), 7, "3324"))
    assert [move["pruned"] for move in game_review.to_dict()["moves"]] == [()] * 4
