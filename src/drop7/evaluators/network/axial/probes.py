"""Probes: the part of a drop's or a rise's chain that does not depend on any unknown number.

A probe drops a disc without a number, and a gray that opens gets none either. Such an *inert* disc
(a gray with its twos bit set) takes up a cell, but never matches and is never revealed.
"""

from typing import NamedTuple

from drop7.game.board import (
    DOWN,
    SIZE,
    TOP_ROW,
    Board,
    matches,
    occupied,
    risen,
    settled,
    without,
)
from drop7.game.move import find_gray_hits
from drop7.jit import jit

_ROW_LABELS = tuple(
    sum(TOP_ROW << DOWN * row for row in range(SIZE) if (row + 1) >> bit & 1) for bit in range(3)
)


class Probe(NamedTuple):
    """`origins` falls with `board`. Its codes are each disc's first row plus 1, or 0 if new."""

    board: Board
    origins: Board
    changed: bool  # whether the last step triggered a wave


@jit
def create_probe(board: Board) -> Probe:
    discs = occupied(board)
    origins = Board(discs & _ROW_LABELS[0], discs & _ROW_LABELS[1], discs & _ROW_LABELS[2], 0)
    return Probe(board, origins, False)


@jit
def probe_drop(probe: Probe, cell_bit: int, clears: bool) -> Probe:
    """Drop an inert disc on the landing cell `cell_bit`. With `clears`, it matches on landing."""
    ones, twos, fours, grays = probe.board
    board = Board(ones, twos | cell_bit, fours, grays | cell_bit)
    return _run_cascade(board, probe.origins, cell_bit * clears)


@jit
def probe_rise(probe: Probe) -> Probe:
    """Raise the board, unless the top row blocks the rise."""
    if occupied(probe.board) & TOP_ROW:
        return Probe(probe.board, probe.origins, False)
    ones, twos, fours, _ = probe.origins
    return _run_cascade(risen(probe.board), Board(ones >> DOWN, twos >> DOWN, fours >> DOWN, 0), 0)


@jit
def _run_cascade(board: Board, origins: Board, forced_cells: int) -> Probe:
    cleared_mask = matches(board) | forced_cells
    has_changed = cleared_mask != 0
    while cleared_mask:
        hit, revealed_mask = find_gray_hits(board, cleared_mask)
        board = Board(board.ones | hit, board.twos | revealed_mask, board.fours, board.grays)
        board = settled(without(board, cleared_mask), cleared_mask)
        origins = settled(without(origins, cleared_mask), cleared_mask)
        cleared_mask = matches(board)
    return Probe(board, origins, has_changed)


@jit
def find_intact_cells(probe: Probe) -> int:
    """The first cells of the discs that have neither cleared nor opened."""
    return _trace_to_origins(probe.origins, ~(probe.board.grays & probe.board.twos))


@jit
def find_cracked_cells(probe: Probe) -> int:
    """The first cells of the discs that are now cracked grays."""
    return _trace_to_origins(
        probe.origins, probe.board.grays & probe.board.ones & ~probe.board.twos
    )


@jit
def _trace_to_origins(origins: Board, cells: int) -> int:
    trace_count = 0
    for row in range(SIZE):
        label = row + 1
        from_row = cells & ~(
            (origins.ones ^ -(label & 1))
            | (origins.twos ^ -(label >> 1 & 1))
            | (origins.fours ^ -(label >> 2))
        )
        from_row |= from_row >> 4 * DOWN
        from_row |= from_row >> 2 * DOWN
        trace_count |= ((from_row | from_row >> DOWN) & TOP_ROW) << DOWN * row
    return trace_count
