"""The attributes that the plots read, as protocols, since results import the plots."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from drop7.game import Rules
from drop7.stats.moments import FloatArray
from drop7.stats.paired import PairedDifferences
from drop7.stats.sequential import ConfidenceSequence


class RunData(Protocol):
    """The games of one policy."""

    @property
    def policy(self) -> str: ...

    @property
    def rules(self) -> Rules: ...

    @property
    def seeds(self) -> range: ...

    @property
    def scores(self) -> NDArray[np.int64]: ...

    @property
    def moves(self) -> NDArray[np.int32]: ...

    @property
    def censored(self) -> int: ...

    @property
    def seconds_per_move(self) -> float: ...

    @property
    def mean_score(self) -> float: ...

    @property
    def interval(self) -> tuple[float, float] | None: ...

    @property
    def adjusted_mean(self) -> float | None: ...

    @property
    def adjusted_interval(self) -> tuple[float, float] | None: ...


class DifferenceData(Protocol):
    """A candidate's scores less the baseline's, seed by seed."""

    @property
    def candidate(self) -> RunData: ...

    @property
    def deltas(self) -> FloatArray: ...

    @property
    def adjusted(self) -> PairedDifferences | None: ...

    @property
    def confidence_sequence(self) -> ConfidenceSequence: ...
