"""Run and compare policies on the same seeds, and store their games."""

from drop7.arena.comparison import Comparison, Difference
from drop7.arena.results import Run
from drop7.arena.runner import Progress, compare, run
from drop7.arena.store import Store

__all__ = [
    "Comparison",
    "Difference",
    "Progress",
    "Run",
    "Store",
    "compare",
    "run",
]
