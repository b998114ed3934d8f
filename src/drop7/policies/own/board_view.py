"""The board type that a user's evaluator receives."""

from typing import NamedTuple

from drop7.game import Position
from drop7.game.board import ALL_CELLS, CRACKED, DOWN, SIZE, Board, code_at, height, occupied
from drop7.game.position import to_state
from drop7.jit import jit, kernel
from drop7.jit.bits import popcount


class BoardView(NamedTuple):
    """A settled board whose next disc is not yet known. Rows count from 0 at the top.

    Its methods work in compiled code and in plain Python alike.

    >>> board = view(Position.parse("..5..../8898888 4 3"))
    >>> board.height(2), board.cell(5, 2), board.run(6, 0), board.how_many(8), board.discs()
    (2, 5, 7, 6, 8)
    """

    planes: Board
    moves_to_rise: int

    @kernel
    def cell(self, row: int, column: int) -> int:
        """Return 0 if empty, 1 to 7 if numbered, 8 if solid gray and 9 if cracked gray."""
        return code_at(self.planes, DOWN * _check_index(row) + _check_index(column))

    @kernel
    def height(self, column: int) -> int:
        return height(self.planes, _check_index(column))

    @kernel
    def run(self, row: int, column: int) -> int:
        """Return the length of the horizontal run of discs through a cell, or 0 if it is empty."""
        discs = occupied(self.planes) >> DOWN * _check_index(row)
        left = right = _check_index(column)
        if not discs >> column & 1:
            return 0
        while left > 0 and discs >> left - 1 & 1:
            left -= 1
        while discs >> right + 1 & 1:
            right += 1
        return right - left + 1

    @kernel
    def how_many(self, code: int) -> int:
        """Count the cells for which `cell` returns `code`."""
        if not 0 <= code <= CRACKED:
            raise ValueError("code must be from 0 to 9")
        cells = ALL_CELLS
        for bit, plane in enumerate(self.planes):
            cells &= plane if code >> bit & 1 else ~plane
        return int(popcount(cells))

    @kernel
    def discs(self) -> int:
        return int(popcount(occupied(self.planes)))


def view(position: Position) -> BoardView:
    """Return the `BoardView` of `position`, for calling an evaluator from Python."""
    return BoardView(to_state(position).board, position.moves_to_rise)


@jit
def create_view_from_planes(
    ones: int, twos: int, fours: int, grays: int, moves_to_rise: int
) -> BoardView:
    return BoardView(Board(ones, twos, fours, grays), moves_to_rise)


@jit
def _check_index(index: int) -> int:
    if not 0 <= index < SIZE:
        raise IndexError("row and column must be from 0 to 6")
    return index
