"""Play, study and beat Drop7 (Hardcore mode).

import drop7

game = drop7.Game(seed=7)
print(drop7.analyze(game.position))
print(drop7.compare("fair:depth=3", "fair:depth=2", games=50))
"""

from drop7.errors import Drop7Error

# Numba takes a third of a second to import, which `drop7 --help` should not wait for.
lazy from drop7.analysis.positions import Analysis, analyze
lazy from drop7.arena import Comparison, Run, compare, run
lazy from drop7.game import Game, GameResult, Position, Rules
lazy from drop7.policies import Decision, Policy, policy

__all__ = [
    "Analysis",
    "Comparison",
    "Decision",
    "Drop7Error",
    "Game",
    "GameResult",
    "Policy",
    "Position",
    "Rules",
    "Run",
    "analyze",
    "compare",
    "policy",
    "run",
]
