"""The record of a finished game."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from drop7.game.loop import GameStats

type EndReason = Literal["cap", "blocked_rise", "full_board"]
END_REASONS: tuple[EndReason, ...] = ("cap", "blocked_rise", "full_board")  # by `GameStats.end`


@dataclass(frozen=True, slots=True)
class GameResult:
    """The result of a seeded game.

    `columns` has a digit for each move, counting from 0. `clears` counts the numbered discs
    removed and `reveals` the grays opened. `counters` holds the policy's own counters.
    """

    seed: int
    score: int
    columns: str
    clears: int
    reveals: int
    rises: int
    board_clears: int
    longest_chain: int
    end: EndReason
    counters: Mapping[str, int] = field(default_factory=dict)

    @property
    def moves(self) -> int:
        return len(self.columns)

    @property
    def censored(self) -> bool:
        """Whether the move cap stopped the game."""
        return self.end == "cap"


def create_game_result(
    seed: int, stats: GameStats, columns: str, counters: Mapping[str, int]
) -> GameResult:
    score, _moves, clears, reveals, rises, board_clears, chain, end = stats
    return GameResult(
        seed,
        score,
        columns,
        clears,
        reveals,
        rises,
        board_clears,
        chain,
        END_REASONS[end],
        counters,
    )
