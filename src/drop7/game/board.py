"""The board as four bit planes, with its queries and transformations.

Bit 8·row + column represents a cell, so the bits are in reading order. The eighth bit of each row
stays clear, which keeps horizontal shifts from wrapping into the next row.

     0  1  2  3  4  5  6  .    top row
     8  9 10 11 12 13 14  .
    ...
    48 49 50 51 52 53 54  .    floor

A cell's code is 0 if empty, 1 to 7 if numbered, 8 if solid gray and 9 if cracked gray.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from drop7.jit import jit
from drop7.jit.bits import count_trailing_zeros, logical_shift_right, popcount, wrapping_mul

SIZE = 7
DOWN = 8  # from a cell's bit to that of the cell below
SOLID, CRACKED = 8, 9
CENTRE_OUT = (3, 2, 4, 1, 5, 0, 6)

TOP_ROW = (1 << SIZE) - 1
LEFT_COLUMN = sum(1 << DOWN * row for row in range(SIZE))
FLOOR = TOP_ROW << DOWN * (SIZE - 1)
ALL_CELLS = TOP_ROW * LEFT_COLUMN

# The rows whose elevation (1 on the floor) has bit 0, 1 or 2 set.
_ELEVATION_PLANES = tuple(
    sum(TOP_ROW << DOWN * row for row in range(SIZE) if (SIZE - row) >> bit & 1) for bit in range(3)
)


class Board(NamedTuple):
    """Each field holds one binary digit of every cell's code."""

    ones: int
    twos: int
    fours: int
    grays: int


type BoardArray = NDArray[np.int64]
"""`[board_count, 4 or more]`: the first four integers of each row are a `Board`."""

_PLANE_DIGITS = [
    str.maketrans({str(code): str(code >> bit & 1) for code in range(10)}) for bit in range(4)
]


def pack(digits: str) -> Board:
    """Encode 49 digits in reading order as bit planes."""
    cells = "0".join([digits[i : i + SIZE] for i in range(0, SIZE * SIZE, SIZE)])[::-1]
    return Board(*[int(cells.translate(plane), 2) for plane in _PLANE_DIGITS])


def unpack(board: Board) -> str:
    """Decode `board` to 49 digits in reading order."""
    # Reading binary digits as hexadecimal ones gives each cell four bits.
    codes = sum([int(f"{plane:b}", 16) << bit for bit, plane in enumerate(board)])
    cells = f"{codes:056x}"[::-1]
    return "".join([cells[i : i + SIZE] for i in range(0, SIZE * DOWN, DOWN)])


@jit
def read_board(boards: BoardArray, index: int) -> Board:
    return Board(boards[index, 0], boards[index, 1], boards[index, 2], boards[index, 3])


@jit
def write_board(boards: BoardArray, index: int, board: Board) -> None:
    boards[index, 0], boards[index, 1], boards[index, 2], boards[index, 3] = board


@jit
def same_board(a: Board, b: Board) -> bool:
    return differences(a, b) == 0


@jit
def differences(a: Board, b: Board) -> int:
    """Return the mask of the cells whose codes differ."""
    return (a.ones ^ b.ones) | (a.twos ^ b.twos) | (a.fours ^ b.fours) | (a.grays ^ b.grays)


@jit
def board_hash(board: Board, salt: int) -> int:
    """Return a 64-bit hash of `board` and `salt`. Its high bits are the best mixed."""
    low = wrapping_mul(board.ones ^ salt, 0x2545F4914F6CDD1D) ^ wrapping_mul(
        board.twos, 0x5851F42D4C957F2D
    )
    high = wrapping_mul(board.fours, 0x27BB2EE687B0B0FD) ^ wrapping_mul(
        board.grays, 0x369DEA0F31A53F85
    )
    return int(wrapping_mul(low ^ high ^ logical_shift_right(low ^ high, 32), 0x61C8864680B583EB))


@jit
def occupied(board: Board) -> int:
    return board.ones | board.twos | board.fours | board.grays


@jit
def numbered(board: Board) -> int:
    return occupied(board) & ~board.grays


@jit
def code_at(board: Board, cell: int) -> int:
    low = (board.ones >> cell & 1) | (board.twos >> cell & 1) << 1
    return low | (board.fours >> cell & 1) << 2 | (board.grays >> cell & 1) << 3


@jit
def height(board: Board, column: int) -> int:
    return int(popcount(occupied(board) & LEFT_COLUMN << column))


@jit
def legal_columns(board: Board) -> int:
    """Return a mask in which bit c is set if column c is not full."""
    return ~occupied(board) & TOP_ROW


@jit
def landing_cells(board: Board) -> int:
    """Return the mask of the lowest empty cell of each column."""
    discs = occupied(board)
    return (discs >> DOWN | FLOOR) & ~discs


@jit
def neighbours(cells: int) -> int:
    return (cells << 1 | cells >> 1 | cells << DOWN | cells >> DOWN) & ALL_CELLS


@jit
def without(board: Board, cells: int) -> Board:
    keep_mask = ~cells
    return Board(
        board.ones & keep_mask,
        board.twos & keep_mask,
        board.fours & keep_mask,
        board.grays & keep_mask,
    )


@jit
def with_number(board: Board, cell_bit: int, number: int) -> Board:
    """Place `number`, from 1 to 7, in the empty cell whose mask is `cell_bit`."""
    return Board(
        board.ones | cell_bit * (number & 1),
        board.twos | cell_bit * (number >> 1 & 1),
        board.fours | cell_bit * (number >> 2),
        board.grays,
    )


@jit
def matches(board: Board) -> int:
    """Return the mask of the discs whose number equals their run length or column height."""
    discs = occupied(board)

    # Lengths are built as bit planes too, so that all cells are compared at once.
    ones = twos = fours = 0
    starts = discs & ~(discs << 1)
    for length in range(1, SIZE + 1):
        longer_starts = starts & discs >> length
        runs = (starts ^ longer_starts) * ((1 << length) - 1)
        ones |= runs * (length & 1)
        twos |= runs * (length >> 1 & 1)
        fours |= runs * (length >> 2)
        starts = longer_starts
    run_mismatch = (board.ones ^ ones) | (board.twos ^ twos) | (board.fours ^ fours)

    ones, twos, fours = height_planes(discs)
    height_mismatch = (board.ones ^ ones) | (board.twos ^ twos) | (board.fours ^ fours)
    return numbered(board) & ~(run_mismatch & height_mismatch)


@jit
def height_planes(discs: int) -> tuple[int, int, int]:
    """Return the bit planes of each disc's column height. Bits below the floor are undefined."""
    tops = discs & ~(discs << DOWN)  # multiplying by LEFT_COLUMN copies each down its column
    return (
        wrapping_mul(tops & _ELEVATION_PLANES[0], LEFT_COLUMN),
        wrapping_mul(tops & _ELEVATION_PLANES[1], LEFT_COLUMN),
        wrapping_mul(tops & _ELEVATION_PLANES[2], LEFT_COLUMN),
    )


@jit
def settled(board: Board, holes: int) -> Board:
    """Apply gravity after the cells in the mask `holes` were emptied."""
    while True:
        # Every column closes its lowest hole at once.
        falling_mask = holes | holes >> DOWN
        falling_mask |= falling_mask >> 2 * DOWN
        falling_mask |= falling_mask >> 4 * DOWN
        board = Board(
            _shift_down(board.ones, falling_mask),
            _shift_down(board.twos, falling_mask),
            _shift_down(board.fours, falling_mask),
            _shift_down(board.grays, falling_mask),
        )
        holes = holes << DOWN & falling_mask
        if not holes:
            return board


@jit
def _shift_down(plane: int, falling_mask: int) -> int:
    return plane & ~falling_mask | plane << DOWN & falling_mask


@jit
def risen(board: Board) -> Board:
    """Shift `board` up by one row, and fill the floor with solid grays."""
    return Board(
        board.ones >> DOWN, board.twos >> DOWN, board.fours >> DOWN, board.grays >> DOWN | FLOOR
    )


@jit
def mirrored(board: Board) -> Board:
    return Board(
        _mirror_plane(board.ones),
        _mirror_plane(board.twos),
        _mirror_plane(board.fours),
        _mirror_plane(board.grays),
    )


@jit
def _mirror_plane(plane: int) -> int:
    swap = (plane ^ plane >> 4) & LEFT_COLUMN * 0b0000111  # swap the outer triples
    plane ^= swap | swap << 4
    swap = (plane ^ plane >> 2) & LEFT_COLUMN * 0b0010001  # reverse each triple
    return plane ^ (swap | swap << 2)


@jit
def canonical(board: Board) -> tuple[Board, bool]:
    """Return the lexicographically smaller of `board` and its mirror, and if it is the mirror."""
    mirror = mirrored(board)
    first_difference = count_trailing_zeros(differences(board, mirror) | 1 << 62)
    should_mirror = code_at(mirror, first_difference) < code_at(board, first_difference)
    return mirror if should_mirror else board, should_mirror
