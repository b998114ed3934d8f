"""The fallback for an illegal column from an external policy or agent."""

from dataclasses import replace

from drop7.game import Position
from drop7.game.board import SIZE
from drop7.policies.base import Decision, Policy, make_one_hot_decision

ILLEGAL_MOVES = "illegal_moves"


class IllegalMoveFallbackPolicy(Policy):
    """Replaces an illegal column with the lowest legal one and counts it, as drop7-bench does."""

    is_mutable = True

    def get_counters(self) -> dict[str, int]:
        return {ILLEGAL_MOVES: getattr(self._local, "illegal_moves", 0)}

    def _decide_with_fallback(self, position: Position, column: int | None) -> Decision:
        legal_columns = position.legal_columns
        if column is not None and column in legal_columns:
            return make_one_hot_decision(position, column)
        self._local.illegal_moves = self.get_counters()[ILLEGAL_MOVES] + 1
        details = {"illegal": [column_index == column for column_index in range(SIZE)]}
        return replace(make_one_hot_decision(position, legal_columns[0]), details=details)
