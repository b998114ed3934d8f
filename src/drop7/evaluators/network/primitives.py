"""Compiled helpers that the architectures share."""

from drop7.game.board import Board, board_hash
from drop7.jit import jit
from drop7.jit.bits import logical_shift_right

CLOCK_SHIFT = 56
"""A cache key holds `moves_to_rise` in bits that no cell uses, so that no key is all zeros."""


@jit
def locate_board(board: Board, moves_to_rise: int, index_bits: int) -> tuple[Board, int]:
    """Return the key of `board`, and its index in a cache of `2**index_bits` entries."""
    key = Board(board.ones | moves_to_rise << CLOCK_SHIFT, board.twos, board.fours, board.grays)
    return key, logical_shift_right(board_hash(key, 0), 64 - index_bits)


@jit
def compute_sigmoid(logit: float) -> float:
    """Approximate to about 10⁻⁶ by arithmetic alone, since `exp` differs between libraries."""
    x = -min(max(logit, -30.0), 30.0) / 64
    power = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24))))
    for _ in range(6):
        power *= power
    return 1 / (1 + power)
