import itertools
import weakref

import numpy as np
import pytest
import reference
from toy_evaluator import RISE_BONUS, EmptyCellFactory, TooManyRevealsError, compute_exact_values

from drop7 import Drop7Error, Game, Position, Rules, policy
from drop7.game.position import to_state
from drop7.jit import kernel
from drop7.search.lookahead import LatinSquareSampler

UNPRUNED = {"paths": 5000, "samples": 343, "narrowing": 1, "inner_margin": 1000, "trust": 1}


def compute_decision(position, depth, **overrides):
    settings = UNPRUNED | {"depth": depth, "even": True} | overrides
    champion = policy("champion", Rules(RISE_BONUS), evaluator=EmptyCellFactory(), **settings)
    return champion.decide(position)


def search_values(position, depth, **overrides):
    decision = compute_decision(position, depth, **overrides)
    values = np.array([-np.inf if value is None else value for value in decision.values])
    assert values[decision.column] == max(values)
    return values


@pytest.mark.parametrize(("depth", "count"), [(1, 60), (2, 25)])
def test_unpruned_search_equals_expectimax(depth, count):
    checked_count = 0
    for board, disc, moves_to_rise in reference.generate_positions(count, seed=7):
        try:
            expected = compute_exact_values(reference.to_grid(board), disc, moves_to_rise, depth)
        except TooManyRevealsError:
            continue
        assert search_values(Position(board, disc, moves_to_rise), depth) == pytest.approx(
            expected, abs=1e-6
        )
        checked_count += 1
    assert checked_count >= 3


def test_td_errors_sum_to_exact_value_at_depth_3():
    position = Position("8800088" * 6 + "8800588", 6, 5)
    expected = compute_exact_values(reference.to_grid(position.board), 6, 5, 3)
    assert search_values(position, 3) == pytest.approx(expected, abs=1e-6)
    # Without re-searching the reply, the greedy reply is used, which cannot be better.
    value_deficit = np.ma.masked_invalid(expected) - search_values(position, 3, inner_margin=0.0)
    assert value_deficit.min() > 0.01


def test_pruned_column_keeps_its_gap_to_the_best():
    position = Position("0000000000000000000007575060883515088884898888888", 2, 2)
    one_ply_values = search_values(position, 1)
    margin = one_ply_values.max() - np.sort(one_ply_values)[-2] + 1e-9
    two_ply_values = search_values(position, 2, even=False, margin=margin)
    assert two_ply_values.max() != one_ply_values.max()
    pruned_mask = one_ply_values < one_ply_values.max() - margin
    assert 0 < pruned_mask.sum() < 6
    assert (two_ply_values.max() - two_ply_values)[pruned_mask] == pytest.approx(
        (one_ply_values.max() - one_ply_values)[pruned_mask]
    )


def test_pruned_lists_the_legal_columns_that_miss_the_last_iteration():
    position = Position("0000000000000000000007575060883515088884898888888", 2, 2)
    one_ply_values = search_values(position, 1)
    margin = one_ply_values.max() - np.sort(one_ply_values)[-2] + 1e-9
    expected = tuple(np.flatnonzero(one_ply_values < one_ply_values.max() - margin))
    assert compute_decision(position, 2, even=False, margin=margin).pruned == expected
    assert (
        compute_decision(position, 2).pruned
        == compute_decision(position, 1, even=False, margin=0).pruned
        == ()
    )

    # With one candidate left the search ends early, so even the best column has a shallow value.
    position = Position("8800088" * 6 + "8800588", 6, 5)
    assert policy("champion:depth=2,margin=0").decide(position).pruned == (2, 3, 4)


def test_policies_that_hold_a_pruning_search_report_its_pruned_columns():
    position = Position("0000000000000000000007575060883515088884898888888", 2, 2)
    default_decision = policy("champion:depth=2,margin=1").decide(position)
    assert (
        policy("veto:height=8").trial(position, default_decision).to_decision().pruned
        == default_decision.pruned
        != ()
    )
    guided_decision = policy("guided:depth=1,keep=2").decide(position)
    assert [value is None for value in guided_decision.values] == [
        column in guided_decision.pruned for column in range(7)
    ]
    assert len(guided_decision.pruned) == 5


@kernel
def sample_reveal(seed, sample, event, board):
    return LatinSquareSampler(seed, sample).reveal_number(event, board, 0)


def test_samples_cover_each_number_and_each_pair_once():
    board = to_state(Game(1).position).board
    draws = np.array(
        [
            [sample_reveal(9, sample_index, j, board) for sample_index in range(49, 98)]
            for j in range(7)
        ]
    )
    assert (np.sort(draws.reshape(-1, 7)) == np.arange(1, 8)).all()
    assert all(
        len(set(zip(first_row, second_row, strict=True))) == 49
        for first_row, second_row in itertools.combinations(draws, 2)
    )


def test_champion_kernel_games_equal_games_by_decide():
    champion = policy("champion:depth=2")
    [result] = champion.play([2])
    game = Game(2)
    while not game.over:
        decision = champion.decide(game.position)
        assert decision.values[decision.column] == max(filter(None, decision.values))
        game.play(decision.column)
    assert game.get_result() == result
    assert decision.values[decision.column] < 100


def test_value_error_decreases_with_path_count():
    # In the mirror a position draws other samples, so the reference shares no noise with the rest.
    spec = "champion:depth=5,even=true,inner_margin=0,paths={}"
    one_path, few_paths, many_paths = (policy(spec.format(paths)) for paths in (1, 21, 147))
    errors = []
    for case in reference.load_cases("leaf")[:8]:
        position = Position(case["board"], case["disc"], case["moves_to_rise"])
        expected_values = np.array(many_paths.decide(position.mirrored()).values[::-1], float)
        errors.append(
            [
                np.array(candidate.decide(position).values, float) - expected_values
                for candidate in (one_path, few_paths)
            ]
        )
    with_one, with_21 = np.nanmean(np.square(errors), axis=(0, 2))
    assert with_21 < with_one / 7


def test_champion_depth_1_survives_longer_than_fair_depth_2():
    champion, fair = (
        policy(spec).play(range(100)) for spec in ("champion:depth=1", "fair:depth=2")
    )
    assert sum(game.moves for game in champion) > 1.3 * sum(game.moves for game in fair)


@pytest.mark.parametrize("width_setting", ["even=true", "margin=1000"])
def test_champion_rejects_search_over_node_limit(width_setting):
    with pytest.raises(Drop7Error, match="minutes a move"):
        policy(f"champion:depth=64,paths=20000,{width_setting}")


def test_sweep_retains_at_most_16_kernels_per_thread():
    sweep = [policy(f"champion:depth=1,samples={samples}") for samples in range(1, 41)]
    references = [weakref.ref(champion.thread_kernel.values) for champion in sweep]
    assert sum(kernel_reference() is not None for kernel_reference in references) == 16
    assert sweep[0].decide(Game(1).position) == policy(sweep[0].spec).decide(Game(1).position)
