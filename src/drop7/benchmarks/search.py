"""The fair search: CPU time of a decision on one thread."""

from collections.abc import Iterator, Sequence
from functools import partial

from drop7 import Policy, Position, policy
from drop7.benchmarks.harness import BenchmarkHarness, Measurement, load_timing_positions

_TARGET_SPEEDUP = 4  # over the peer

# Depth, sample count, position count, and the reference time per decision in calibration units.
_SETTINGS = [
    (2, 5, 60, 0.00144),
    (3, 5, 60, 0.0385),
    (3, 7, 60, 0.110),
    (4, 5, 20, 0.993),
    (4, 7, 20, 3.73),
]


def run_benchmark(bench: BenchmarkHarness) -> Iterator[Measurement]:
    for depth, sample_count, position_count, peer_units in _SETTINGS:
        fair = policy(f"fair:depth={depth},samples={sample_count}")
        fair.warm_up()
        positions = load_timing_positions()[: 1 if bench.quick else position_count]
        seconds = bench.measure_cpu_time(partial(_compute_values, fair, positions)) / len(positions)
        reference_milliseconds = 1e3 * bench.units_to_seconds(peer_units)
        name = f"Fair search, depth {depth}, {sample_count} samples"
        yield Measurement(
            name,
            1e3 * seconds,
            "ms",
            at_most=reference_milliseconds / _TARGET_SPEEDUP,
            peer=reference_milliseconds,
        )


def compute_signature() -> object:
    settings = ("fair:depth=1", "fair:depth=2,samples=7", "fair:depth=3")
    return [_compute_values(policy(spec), load_timing_positions()) for spec in settings]


def _compute_values(fair_policy: Policy, positions: Sequence[Position]) -> list[list[float | None]]:
    return [list(fair_policy.decide(position, threads=1).values) for position in positions]
