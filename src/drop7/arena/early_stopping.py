"""Apply a stopping rule to a comparison as its games finish."""

import time
from collections.abc import Sequence

import numpy as np

from drop7.arena.results import RunAccumulator
from drop7.stats.control_variates import adjust_pair_sequentially
from drop7.stats.sequential import ConfidenceSequence, StoppingRule


class EarlyStop(Exception):  # noqa: N818 - control flow, not an error
    """Every candidate has met the stopping rule."""


class StoppingMonitor:
    """Tests the prefix of seeds up to the first unfinished game, since short games finish first.

    The last of `accumulators` is the baseline's. The timing of the checks affects how many games
    are played, but not the result.
    """

    def __init__(
        self, stopping: StoppingRule, accumulators: Sequence[RunAccumulator], luck: bool
    ) -> None:
        self.stopping, self.accumulators, self.luck = stopping, accumulators, luck
        self._next_check_time = 0.0

    def check_stopping_rule(self) -> None:
        """Raise `EarlyStop` at a stopping point. Rate-limited to 5% of the elapsed time."""
        start_time = time.monotonic()
        if start_time < self._next_check_time:
            return
        if self.find_stopping_point():
            raise EarlyStop
        self._next_check_time = start_time + 20 * (time.monotonic() - start_time)

    def find_stopping_point(self) -> int | None:
        """Return the game count at which every candidate has met the rule, or None."""
        *candidates, baseline = self.accumulators
        stopping_points = []
        for candidate in candidates:
            game_count = min(
                self._count_finished_prefix(candidate), self._count_finished_prefix(baseline)
            )
            scores = (
                candidate.scores[:game_count].astype(float),
                baseline.scores[:game_count].astype(float),
            )
            if self.luck:
                luck = candidate.luck[:game_count], baseline.luck[:game_count]
                scores = adjust_pair_sequentially(scores, luck)
            if not (result := ConfidenceSequence(*scores).find_stopping_result(self.stopping)):
                return None
            stopping_points.append(result.game_count)
        # One pair's games may come from the store while other policies have yet to play them.
        return (
            max(stopping_points)
            if max(stopping_points) <= min(map(self._count_finished_prefix, self.accumulators))
            else None
        )

    def _count_finished_prefix(self, accumulator: RunAccumulator) -> int:
        missing_mask = np.isnan(accumulator.luck) if self.luck else accumulator.moves == 0
        return int(missing_mask.argmax()) if missing_mask.any() else len(missing_mask)
