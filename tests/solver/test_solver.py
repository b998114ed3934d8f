"""The solver, checked by replaying its lines under the plain Python rules."""

import json
import random
import tracemalloc
from copy import copy
from pathlib import Path

import numpy as np
import pytest
import reference

from drop7 import Drop7Error, Game, Rules
from drop7.formats.rounds import gauntlet
from drop7.game.chance import SEQUENCE_SCRIPT_DISCS
from drop7.game.sequence import SEQUENCE_ROWS
from drop7.solver import beam, solve_game


def create_sequence_game(cap):
    return Game(rules=Rules(mode="sequence", cap=cap))


def replay_script(discs, rows, columns, level_length, rise_bonus):
    remaining_columns = map(int, columns)
    steps = list(
        reference.play_scripted_game(
            discs[: len(columns)], rows, lambda _: next(remaining_columns), level_length, rise_bonus
        )
    )
    assert len(steps) == len(columns)
    return steps[-1][4]


def replay_sequence(columns):
    def get_level_length(level):
        return max(5, 31 - level) + (level == 71)  # the last move causes no rise

    return replay_script(SEQUENCE_SCRIPT_DISCS, SEQUENCE_ROWS, columns, get_level_length, 7_000)


def search_exhaustively(game):
    if game.over:
        return game.score
    scores = []
    for column in range(7):
        if game.board[column] == "0":
            child = copy(game)
            child.play(column)
            scores.append(search_exhaustively(child))
    return max(scores)


def test_first_nine_sequence_moves_reach_the_known_optimum():
    solution = solve_game(create_sequence_game(9), width=20_000)
    assert solution.score == replay_sequence(solution.columns) == 2_971


def test_whole_sequence_line_replays_to_its_score():
    solution = solve_game(create_sequence_game(680), width=60)
    assert (solution.game.moves, solution.game.end) == (680, "cap")
    assert solution.score == replay_sequence(solution.columns) > 1_500_000


def test_bundled_best_game_replays_to_its_documented_score():
    path = Path(__file__).parents[2] / "examples" / "sequence-best.json"
    assert replay_sequence(json.loads(path.read_text())["columns"]) == 6_519_162


def test_round_line_replays_to_its_score():
    round = gauntlet("gauntlet-01")
    game = Game.scripted(*round.script, Rules(cap=100))
    solution = solve_game(game, width=100)
    assert solution.game.moves == 100
    assert solution.score == replay_script(*round.script, solution.columns, lambda _: 5, 17_000)


@pytest.mark.parametrize(
    "options",
    [{}, {"mode": "sequence"}, {"mode": "classic", "opening": "scatter", "paid_last_rise": True}],
)
@pytest.mark.parametrize("played_count", [3, 28, 29])
def test_wide_beam_from_a_played_game_equals_exhaustive_search(options, played_count):
    game = Game(5, Rules(cap=played_count + 3, **options))
    for column in solve_game(Game(5, Rules(cap=played_count + 20, **options)), width=3).columns[
        :played_count
    ]:
        game.play(int(column))
    solution = solve_game(game, width=1_000)
    assert game.moves == played_count
    assert solution.columns.startswith(game.columns)
    assert solution.score == search_exhaustively(game)


def test_game_that_must_be_lost_returns_the_best_losing_line():
    game = Game.scripted([-1] * 40, [[1] * 7] * 3, Rules(mode="classic", min_level_length=30))
    solution = solve_game(game, width=200)
    assert solution.game.over
    assert solution.score == 7_000


def test_script_without_enough_rows_stops_before_the_missing_row():
    solution = solve_game(Game.scripted([7] * 20, [[1] * 7] * 2), width=20)
    assert (solution.game.moves, solution.game.end) == (9, None)


def test_finished_game_is_returned_unchanged():
    game = Game(1, Rules(cap=1))
    game.play(2)
    assert solve_game(game).columns == "2"


def test_result_is_independent_of_the_thread_count(monkeypatch):
    monkeypatch.setattr(beam, "_MIN_CHUNK_SIZE", 16)
    games = [
        solve_game(create_sequence_game(70), width=300, threads=thread_count)
        for thread_count in (1, 3)
    ]
    assert games[0].columns == games[1].columns


def test_search_stays_within_the_memory_limit():
    game = Game(3, Rules(cap=45))
    solve_game(game, width=1)  # loading the kernels allocates
    tracemalloc.start()
    try:
        solution = solve_game(game, memory_mib=4, threads=1)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert solution.width > 1_000
    assert peak_bytes <= 4 * 2**20


def test_interrupt_completes_the_line_and_second_interrupt_raises():
    def interrupt_at(*move_counts):
        def on_progress(done, total, score):
            if done in move_counts:
                raise KeyboardInterrupt

        return on_progress

    solution = solve_game(create_sequence_game(40), width=1_000, progress=interrupt_at(10))
    assert (solution.interrupted, solution.game.moves) == (True, 40)
    assert solution.score == replay_sequence(solution.columns)
    with pytest.raises(KeyboardInterrupt):
        solve_game(create_sequence_game(40), width=100, progress=interrupt_at(10, 12))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"width": 0}, "beam width"),
        ({"memory_mib": 0}, "memory limit"),
        ({"width": 10**6, "memory_mib": 100}, "the memory limit is 100 MiB"),
    ],
)
def test_invalid_limits_raise(options, message):
    with pytest.raises(Drop7Error, match=message):
        solve_game(Game(1), **options)


def test_quotas_fill_the_beam_in_proportion_to_the_weights():
    quotas = beam.allocate_quotas(np.array([2, 100, 100, 0]), np.array([1, 1, 0.5, 1]), 32)
    assert quotas.tolist() == [2, 20, 10, 0]
    generator = random.Random(1)
    for _ in range(200):
        sizes = np.array([generator.randrange(30) for _ in range(12)])
        weights = np.array([generator.choice([0.15, 0.4, 1]) for _ in sizes])
        total = generator.randrange(1, 250)
        quotas = beam.allocate_quotas(sizes, weights, total)
        assert quotas.sum() == min(total, sizes.sum())
        assert ((quotas >= 0) & (quotas <= sizes)).all()


def test_command_saves_a_game_that_verify_reads_and_solve_continues(cli, tmp_path):
    path = tmp_path / "game.json"
    first_output = cli(
        "solve", "--mode", "sequence", "--cap", 12, "--width", 50, "--save", path, "--json"
    )
    assert cli("verify", path, "--json").json["score"] == first_output.json["score"]
    second_output = cli("solve", "--from", path, "--cap", 35, "--width", 50, "--json").json
    assert second_output["columns"].startswith(first_output.json["columns"])
    assert (second_output["first_move"], second_output["moves"]) == (12, 35)
    assert second_output["score"] == replay_sequence(second_output["columns"])
    assert "already over" in cli("solve", "--from", path).err
    assert "--force" in cli("solve", "--seed", 1, "--save", path).err


def test_command_prints_columns_from_one(cli):
    arguments = "solve", "--round", "gauntlet-02", "--cap", 8, "--width", 20
    expected = "".join(str(int(digit) + 1) for digit in cli(*arguments, "--json").json["columns"])
    assert cli(*arguments).out.splitlines()[-1] == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "select a game"),
        (["--seed", 1, "--round", "gauntlet-01"], "give only one"),
        (["--mode", "classic", "--round", "gauntlet-01"], "--round has 'hardcore'"),
    ],
)
def test_command_rejects_an_ambiguous_game(cli, arguments, message):
    result = cli("solve", *arguments)
    assert result.status == 2
    assert message in result.err
