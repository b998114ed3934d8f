import copy
import random

import numpy as np
import pytest
import reference

from drop7 import Drop7Error, Game, Position, Rules, policy
from drop7.game import check_seeds
from drop7.game.position import to_state


def create_game_at(board, disc, moves_to_rise, *, seed=1, move=0, rise_bonus=17_000):
    game = Game(seed, Rules(rise_bonus))
    game._state = to_state(Position(board, disc, moves_to_rise))
    game._stats = game._stats._replace(moves=move)
    return game


def count_wave_discs(move):
    return [(len(wave.cleared), len(wave.opened)) for wave in move.waves]


@pytest.mark.parametrize("case", reference.load_cases("moves"), ids=lambda case: case["seed"])
def test_play_matches_recorded_moves(case):
    game = create_game_at(
        **case["start"], seed=int(case["seed"], 16), rise_bonus=case["rise_bonus"]
    )
    for expected in case["moves"]:
        move = game.play(expected["column"])
        assert expected == {
            "column": move.column,
            "board": game.board,
            "disc": game.next_disc,
            "moves_to_rise": game.moves_to_rise,
            "points": move.points,
            "waves": [list(wave) for wave in count_wave_discs(move)],
        }
    assert (game.score, game.end or "cap") == (case["score"], case["end"])


def test_play_matches_the_reference_rules():
    for seed, (board, disc, moves_to_rise) in enumerate(reference.generate_positions(300, seed=1)):
        for column in Position(board, disc, moves_to_rise).legal_columns:
            game = create_game_at(board, disc, moves_to_rise, seed=seed, move=seed, rise_bonus=123)
            move = game.play(column)
            reveals = reference.make_seeded_reveals(seed, seed)
            expected = reference.apply_move(
                reference.to_grid(board), disc, moves_to_rise, column, 123, reveals
            )
            actual = (
                reference.to_grid(game.board),
                game.moves_to_rise,
                move.points,
                count_wave_discs(move),
                game.over,
            )
            assert actual == expected
            assert game.over or game.next_disc == reference.get_seeded_disc(seed, seed + 1)


def test_mirrored_script_and_columns_give_the_mirrored_game():
    rng = random.Random(2)
    for _ in range(20):
        discs = [rng.randint(1, 7) for _ in range(200)]
        hidden = [[rng.randint(1, 7) for _ in range(7)] for _ in range(41)]
        game, reference_game = (
            Game.scripted(discs, hidden),
            Game.scripted(discs, reference.mirror_board(hidden)),
        )
        while not game.over:
            column = policy("fair:depth=1").decide(game.position).column
            assert game.play(column).points == reference_game.play(6 - column).points
            assert reference.to_grid(reference_game.board) == reference.mirror_board(
                reference.to_grid(game.board)
            )
        assert reference_game.end == game.end


def test_scripted_hidden_number_moves_with_its_gray():
    # Each 1 clears by itself: the first cracks the gray under it, and the second reveals it.
    game = Game.scripted([1, 1], [[2, 3, 4, 5, 6, 2, 3]])
    game.play(4)
    previous_game = copy.copy(game)
    assert game.play(4).board[-7:] == previous_game.play(4).board[-7:] == "8888688"


def test_play_rejects_a_rise_without_a_scripted_row():
    game = Game.scripted([7] * 5, [[1] * 7])
    for column in (0, 2, 4, 6):
        game.play(column)
    with pytest.raises(Drop7Error, match="rise 1"):
        game.play(0)
    assert game.moves == 4


def test_waves_chain_from_landed_board_to_final_board():
    [result] = policy("fair:depth=1").play([5])
    game = Game(5)
    for column in result.columns:
        move = game.play(int(column))
        board, has_risen = move.landed_board, False
        for wave in move.waves:
            if wave.after_rise and not has_risen:
                board, has_risen = move.risen_board, True
            assert wave.before == board
            assert [divmod(cell, 7) for cell in wave.cleared] == reference.find_matches(
                reference.to_grid(board)
            )
            board = wave.after
        assert game.board == (move.risen_board if move.rose and not has_risen else board)
        assert move.points == sum(wave.points for wave in move.waves) + 17_000 * move.rose
    assert game.get_result() == result


def test_centre_policy_scores_the_published_total():
    games = policy("centre").play(range(0xA5277000, 0xA5277100))
    assert sum(game.score for game in games) == 14_101_220


def test_game_at_the_cap_is_censored():
    [game] = policy("centre", Rules(cap=7)).play([1])
    assert (game.moves, game.end, game.censored, game.rises) == (7, "cap", True, 1)


@pytest.mark.parametrize("column", [-1, 7, 2.0, "3", None, True, np.array([3])])
def test_play_rejects_a_column_out_of_range(column):
    with pytest.raises(Drop7Error, match="from 0 to 6"):
        Game(1).play(column)


def test_play_rejects_a_full_column_and_a_finished_game():
    game = create_game_at("8000000" * 7, 3, 1)
    with pytest.raises(Drop7Error, match="is full"):
        game.play(0)
    game.play(3)
    with pytest.raises(Drop7Error, match=r"over \(blocked rise\)"):
        game.play(3)


@pytest.mark.parametrize(
    ("position", "cause"),
    [
        (("0" * 40 + "8888888", 1, 1), "has 47"),
        (("0" * 30 + "5" + "0" * 11 + "8888888", 1, 1), "5 in row 5, column 3 .* floating"),
        (("0" * 38 + "2000" + "8888888", 1, 1), "2 in row 6, column 4 .* cleared"),
        (("8" * 49, 1, 1), "game is over"),
        (("0" * 49, 8, 1), "next disc"),
        (("0" * 49, 1, 0), "moves to the rise"),
        (("x" * 49, 1, 1), "49 digits"),
    ],
)
def test_invalid_position_error_names_the_cause(position, cause):
    with pytest.raises(Drop7Error, match=cause):
        Position(*position)


def test_printed_position_round_trips():
    for fields in reference.generate_positions(50, seed=3):
        position = Position(*fields)
        assert Position.parse(str(position)) == Position.parse(position.notation) == position
        assert list(position.heights) == reference.get_heights(reference.to_grid(position.board))


@pytest.mark.parametrize(
    "seeds", [[-1], [2**32], [0x7D00FFFF], range(0x7CFFFFFF, 0x7D000001), range(2**32)]
)
def test_check_seeds_rejects_out_of_range_and_reserved_seeds(seeds):
    with pytest.raises(Drop7Error, match="seed"):
        check_seeds(seeds)
