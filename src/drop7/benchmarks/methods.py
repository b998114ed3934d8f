"""The three published methods: the veto, root CVaR and the clone, on one thread."""

from collections import namedtuple
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from drop7 import Decision, Policy, Position, Rules, policy
from drop7.benchmarks.harness import BenchmarkHarness, Measurement, load_timing_positions
from drop7.policies.clone.policy import Clone
from drop7.studies.published.clone import LABEL_RULES
from drop7.studies.published.veto import EARLY_RULES, PILOT_SEED
from drop7.training.clone.labels import make_labels
from drop7.training.clone.trainer import CloneTrainer, Recipe

_PILOT_UNITS, _PEER_PILOT_UNITS = 125, 470  # the peer's figure is for the searches alone
_PUBLISHED_LABEL_COUNT = 1_508
# The signature hashes a repr, so this name and these fields are fixed, whatever Decision gains.
_SignedDecision = namedtuple("Decision", ["column", "values", "details"])  # type: ignore[name-match]


def run_benchmark(bench: BenchmarkHarness) -> Iterator[Measurement]:
    yield from _measure_veto(bench)
    yield _measure_cvar(bench)
    yield from _measure_clone(bench)


def compute_signature() -> object:
    specs = ("cvar", "veto:default=fair:depth=2,futures=3,horizon=6")
    positions = load_timing_positions()[:20]
    games = policy("clone").play(range(1, 21))
    decisions = [
        [
            _SignedDecision(decision.column, decision.values, decision.details)
            for decision in _decide_all(policy(spec), positions)
        ]
        for spec in specs
    ]
    return [decisions, [game.columns for game in games]]


def _measure_veto(bench: BenchmarkHarness) -> Iterator[Measurement]:
    veto = policy("veto", Rules(EARLY_RULES.rise_bonus, 2 if bench.quick else EARLY_RULES.cap))
    veto.warm_up()
    seconds = bench.measure_cpu_time(partial(veto.play, [PILOT_SEED]), repeats=1)
    limit, reference_seconds = (
        bench.units_to_seconds(_PILOT_UNITS),
        bench.units_to_seconds(_PEER_PILOT_UNITS),
    )
    yield Measurement("The veto's pilot game", seconds, "s", at_most=limit, peer=reference_seconds)

    routed_positions = [
        position for position in load_timing_positions() if max(position.heights) >= 4
    ][: 1 if bench.quick else 5]
    serial, parallel = (
        bench.measure_wall_time(partial(_decide_all, veto, routed_positions, thread_count))
        for thread_count in (1, 2)
    )
    yield Measurement("A routed veto decision", 1e3 * serial / len(routed_positions), "ms")
    yield Measurement(
        "A routed veto decision, two threads against one", serial / parallel, "times", 1.5
    )


def _measure_cvar(bench: BenchmarkHarness) -> Measurement:
    positions = load_timing_positions()[: 2 if bench.quick else None]
    seconds = []
    for selected_policy in (policy("cvar"), policy("fair:depth=3")):
        selected_policy.warm_up(games=False)
        seconds.append(bench.measure_cpu_time(partial(_decide_all, selected_policy, positions)))
    ratio = seconds[0] / seconds[1]
    return Measurement("A cvar decision against one at depth 3", ratio, "times", at_most=1.5)


def _measure_clone(bench: BenchmarkHarness) -> Iterator[Measurement]:
    # A cheaper teacher's positions cost the network the same.
    labels = make_labels(policy("fair:depth=2", LABEL_RULES), 1, 2 if bench.quick else 200)
    states, model = np.tile(labels.states, (10, 1)), Clone().model
    model.scores(states)
    rate = len(states) / bench.measure_cpu_time(partial(model.scores, states)) / 1e6
    yield Measurement("The clone's scores in a batch", rate, "M positions/s", at_least=5)

    def train_epochs(epoch_count: int) -> None:
        list(CloneTrainer(labels[:_PUBLISHED_LABEL_COUNT], Recipe(epochs=epoch_count)).run_epochs())

    train_epochs(1)
    epoch_count = 2 if bench.quick else Recipe().epochs
    seconds = bench.measure_cpu_time(partial(train_epochs, epoch_count), repeats=1)
    yield Measurement("The clone's 260 epochs", seconds, "s", at_most=10)


def _decide_all(
    selected_policy: Policy, positions: Sequence[Position], thread_count: int = 1
) -> list[Decision]:
    return [selected_policy.decide(position, threads=thread_count) for position in positions]
