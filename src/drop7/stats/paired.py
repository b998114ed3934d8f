"""Paired differences between two policies, and the sign test."""

from functools import cached_property
from typing import cast

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.special import betainc

from drop7.stats.bootstrap import DEFAULT_BOOTSTRAP_SEED, compute_bootstrap_bounds
from drop7.stats.bounds import MIN_GAMES, Bounds, ComparisonOutcome, classify_bounds, compute_bounds
from drop7.stats.moments import FloatArray, compute_quantile, compute_standard_error
from drop7.stats.sequential import MIN_SEQUENTIAL_GAMES, ConfidenceSequence, StoppingRule


class PairedDifferences:
    """The differences between two policies on the same seeds: candidate minus baseline.

    `bootstrap_seed` seeds the bootstrap's PRNG. Pairs marked in `tied` count as ties regardless of
    their difference. With `stopping`, the bounds are those of the confidence sequence at the last
    game, and statistics that assume a fixed sample size are None. Any statistic is None if the
    sample is too small for it.

    >>> paired = PairedDifferences([5, 7, 2, 9], [1, 7, 3, 4])
    >>> paired.mean, (paired.wins, paired.ties, paired.losses), paired.outcome, paired.games_needed
    (2.0, (2, 1, 1), 'unmeasured', 10)
    """

    def __init__(
        self,
        candidate: ArrayLike,
        baseline: ArrayLike,
        *,
        bootstrap_seed: int = DEFAULT_BOOTSTRAP_SEED,
        tied: ArrayLike = 0,
        stopping: StoppingRule | None = None,
    ) -> None:
        self.deltas: FloatArray = np.asarray(candidate, np.float64) - np.asarray(
            baseline, np.float64
        )
        self.mean = float(self.deltas.mean())
        self.error = compute_standard_error(self.deltas)
        untied_deltas = np.where(tied, 0, self.deltas)
        self.wins, self.losses = int((untied_deltas > 0).sum()), int((untied_deltas < 0).sum())
        self.ties = len(self.deltas) - self.wins - self.losses
        self.stopping, self._bootstrap_seed = stopping, bootstrap_seed

        if stopping:
            (lower, upper), is_equivalent = ConfidenceSequence(candidate, baseline).evaluate_rule(
                stopping
            )
            bounds, is_equivalent = Bounds(lower[-1], upper[-1]), is_equivalent[-1]
        else:
            bounds, is_equivalent = compute_bounds(candidate, baseline), np.asarray(False)
        interval = bounds.to_interval()
        self.lower_bound = interval[0] if interval else None
        self.upper_bound = interval[1] if interval else None
        """The one-sided 95% bounds on the mean; with `stopping`, at its `alpha`."""
        self.outcome = cast(ComparisonOutcome, classify_bounds(bounds, is_equivalent).item())
        min_games = MIN_SEQUENTIAL_GAMES if stopping else MIN_GAMES
        self.games_needed = min_games if len(self.deltas) < min_games else None
        """The number of games that a bound needs, if there are fewer."""

    @property
    def median(self) -> float:
        return compute_quantile(self.deltas, 0.5)

    @property
    def sd(self) -> float | None:
        return None if self.error is None else float(self.deltas.std(ddof=1))

    @property
    def floor(self) -> float | None:
        """The minimum detectable difference: from the mean to the bound on the side of zero."""
        bound = self.lower_bound if self.mean >= 0 else self.upper_bound
        return None if self.stopping or bound is None else abs(self.mean - bound)

    @property
    def sign_test(self) -> float | None:
        """The smaller of the two one-sided p-values of the sign test."""
        return None if self.stopping else min(self.sign_test_better, self.sign_test_worse)

    @property
    def sign_test_better(self) -> float:
        """The one-sided p-value of the sign test for the candidate being better."""
        return _compute_binomial_tail(self.wins, self.losses)

    @property
    def sign_test_worse(self) -> float:
        return _compute_binomial_tail(self.losses, self.wins)

    @property
    def bootstrap_lower_bound(self) -> float | None:
        """The published experiments' percentile bootstrap bound; its coverage is below 95%."""
        return self._bootstrap_bounds[0]

    @property
    def bootstrap_upper_bound(self) -> float | None:
        return self._bootstrap_bounds[1]

    @cached_property
    def _bootstrap_bounds(self) -> tuple[float, float] | tuple[None, None]:
        return (
            (None, None)
            if self.error is None
            else compute_bootstrap_bounds(self.deltas, self._bootstrap_seed)
        )


def _compute_binomial_tail(successes: int, failures: int) -> float:
    return float(betainc(successes, failures + 1, 0.5)) if successes else 1.0
