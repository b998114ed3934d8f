"""Timers and the `Measurement` record that every benchmark uses."""

import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from drop7.game import Position
from drop7.game.notation import parse_positions

REFERENCE_YARDSTICK = 0.4948
"""The calibration time in seconds on the machine that timed drop7-bench's Rust engine."""


@dataclass(frozen=True)
class Measurement:
    """One measurement, with its target and the peer's figure where there are any."""

    name: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None
    peer: float | None = None

    @property
    def met(self) -> bool | None:
        if self.at_least is not None:
            return self.value >= self.at_least
        return None if self.at_most is None else self.value <= self.at_most

    @property
    def times_peer(self) -> float | None:
        """The speedup over the peer."""
        if self.peer is None:
            return None
        return self.peer / self.value if self.at_least is None else self.value / self.peer


@dataclass(frozen=True)
class BenchmarkHarness:
    """Timers, scaled by `yardstick`. `quick` reduces each benchmark to a smoke test."""

    yardstick: float = REFERENCE_YARDSTICK
    quick: bool = False

    def units_to_seconds(self, yardstick_units: float) -> float:
        """Convert a time in calibration units to seconds on this machine."""
        return yardstick_units * self.yardstick

    def measure_cpu_time(self, function: Callable[[], object], repeats: int = 3) -> float:
        """Return the minimum CPU time, over all threads, of `repeats` calls. Warm up first."""
        return self._measure_best_time(function, repeats, time.process_time)

    def measure_wall_time(self, function: Callable[[], object], repeats: int = 3) -> float:
        """Return the minimum wall time of `repeats` calls of `function`."""
        return self._measure_best_time(function, repeats, time.perf_counter)

    def measure_command_time(self, *arguments: str) -> float:
        """Return the minimum wall time of `drop7 ARGUMENTS` as a process, with cached kernels."""
        command = [sys.executable, "-m", "drop7", *arguments]

        def run_process() -> None:
            subprocess.run(command, check=True, capture_output=True)

        run_process()
        return self.measure_wall_time(run_process, 5)

    def _measure_best_time(
        self, function: Callable[[], object], repeats: int, timer: Callable[[], float]
    ) -> float:
        times = []
        for _ in range(1 if self.quick else repeats):
            start_time = timer()
            function()
            times.append(timer() - start_time)
        return max(min(times), 1e-9)


@cache
def load_timing_positions() -> tuple[Position, ...]:
    """The 60 mid-game positions on which the peer was timed."""
    text = files(__package__).joinpath("timing-positions.txt").read_text()
    return tuple(Position(*fields) for _, fields in parse_positions(text.splitlines()))
