"""The game in all its modes: positions, the rules of a move, and seeded games."""

from drop7.game.game import Game, Move, Wave
from drop7.game.position import Position
from drop7.game.result import GameResult
from drop7.game.rules import RULES_VERSION, STANDARD_RULES, Rules
from drop7.game.seeds import check_seeds

__all__ = [
    "RULES_VERSION",
    "STANDARD_RULES",
    "Game",
    "GameResult",
    "Move",
    "Position",
    "Rules",
    "Wave",
    "check_seeds",
]
