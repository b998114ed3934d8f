import pickle
import threading

import pytest
import reference

from drop7 import Drop7Error, Game, Position, Rules, policy
from drop7.errors import OperationCancelledError
from drop7.parallel.cancellation import CancellationToken

MIDGAME = Position("0000000000000000000006107166886898888888888888888", 3, 5)


def test_fair_matches_recorded_decisions_exactly():
    for case in reference.load_cases("search"):
        spec = f"fair:depth={case['depth']},samples={case['samples']}"
        position = Position(case["board"], case["disc"], case["moves_to_rise"])
        decision = policy(spec, Rules(case["rise_bonus"])).decide(position)
        assert (decision.column, list(decision.values)) == (case["column"], case["q"])


def test_fair_matches_recorded_games():
    fields = "score moves clears reveals rises board_clears longest_chain end columns"
    for case in reference.load_cases("games"):
        depth, _, samples = case["policy"].removeprefix("fair").partition("s")
        rules = Rules(case["rise_bonus"], case["cap"])
        fair = policy(f"fair:depth={depth},samples={samples or 5}", rules)
        [game] = fair.play([int(case["seed"], 16)])
        assert [getattr(game, field) for field in fields.split()] == [
            case[field] for field in fields.split()
        ]


@pytest.mark.parametrize(("depth", "samples"), [(1, 13), (2, 2), (3, 1)])
def test_fair_matches_reference_for_any_depth_and_sample_count(depth, samples):
    fair = policy(f"fair:depth={depth},samples={samples},death=-12345.5")
    for board, disc, moves_to_rise in reference.generate_positions(8, seed=depth):
        expected = reference.compute_fair_values(
            reference.to_grid(board), disc, moves_to_rise, depth, samples, -12345.5
        )
        assert list(fair.decide(Position(board, disc, moves_to_rise)).values) == expected


def test_decision_is_independent_of_thread_count_and_earlier_calls():
    fair = policy("fair")
    first_decision = fair.decide(MIDGAME)
    fair.decide(Game(1).position)
    assert [fair.decide(MIDGAME, threads=thread_count) for thread_count in (1, 2, 5, 64)] == [
        first_decision
    ] * 4


def test_deep_search_raises_when_cancelled():
    cancellation = CancellationToken()
    threading.Timer(0.05, cancellation.cancel).start()
    with pytest.raises(OperationCancelledError):
        policy("fair:depth=6,samples=7").decide(MIDGAME, cancellation=cancellation)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("fiar", "did you mean fair"),
        ("fair:deep=3", "parameter"),
        ("fair:depth", "key=value"),
        ("fair:depth=2,depth=3", "twice"),
        ("fair:depth=0", "from 1 to 12"),
        ("fair:depth=2.5", "an integer"),
        ("fair:death=nan", "a number"),
        ("fair:depth=8", "hours"),
        ("centre:depth=2", "there are none"),
    ],
)
def test_invalid_spec_raises_error_naming_the_cause(spec, message):
    with pytest.raises(Drop7Error, match=message):
        policy(spec)


def test_equivalent_specs_have_equal_spec_and_digest():
    parsed_policy = policy(" Fair: Samples = 5, depth=3, growth=1600.0,")
    assert (parsed_policy.spec, parsed_policy.digest) == (
        "fair:depth=3",
        policy("fair:depth=3").digest,
    )
    assert parsed_policy.digest != policy("fair:depth=3,growth=1601").digest
    assert pickle.loads(pickle.dumps(parsed_policy)).digest == parsed_policy.digest


@pytest.mark.parametrize("spec", ["random", "centre", "leftmost", "fair:depth=2"])
def test_play_matches_repeated_decide(spec):
    compiled_policy = policy(spec)
    for result in compiled_policy.play([3, 4]):
        game = Game(result.seed)
        while not game.over:
            game.play(compiled_policy.decide(game.position).column)
        assert game.get_result() == result


def test_random_is_uniform_over_legal_columns():
    position = Position("0800080" * 7, 1, 3)
    columns = [policy(f"random:seed={seed}").decide(position).column for seed in range(1000)]
    assert set(columns) == {0, 2, 3, 4, 6}
    assert all(150 < columns.count(column) < 250 for column in set(columns))
