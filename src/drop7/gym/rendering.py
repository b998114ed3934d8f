"""An observation as text, or as an image."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drop7.game.board import CRACKED, SIZE, SOLID
from drop7.game.position import format_board
from drop7.gym.batch import CELL_COUNT, DISC, LEVEL, MOVES_TO_RISE, Observation

_TILE_SIZE = 48
_DOTS_PER_ROW = 8
_SUPERSAMPLING = 4  # tiles are drawn this many times larger, then averaged to anti-alias
_BACKGROUND, _CELL, _TEXT_COLOUR, _GRAY = (
    (18, 20, 26),
    (34, 38, 48),
    (255, 255, 255),
    (150, 155, 165),
)
_COLOURS = (
    *((46, 150, 72), (176, 140, 10), (220, 110, 30), (205, 50, 55)),
    *((150, 70, 180), (20, 145, 175), (55, 85, 205)),
)
# The digits 0 to 9, five rows of three dots each. A row is an octal digit.
_GLYPHS = ("75557", "26227", "71747", "71717", "55711", "74717", "74757", "71111", "75757", "75717")


def render_text(observation: Observation, score: int, moves: int) -> str:
    board = format_board("".join(map(str, observation[:CELL_COUNT].tolist())))
    disc, moves_to_rise = observation[DISC], observation[MOVES_TO_RISE]
    level = f" level {observation[LEVEL]}" if len(observation) > LEVEL else ""
    state = f"next {disc} rise {moves_to_rise}{level}" if disc else "game over"
    return f"{board}\n{state}\nscore {score:,} after {moves} moves\n"


def render_image(observation: Observation, score: int, moves: int) -> NDArray[np.uint8]:
    """Render the board, under the score, the next disc and a dot for each move to the rise."""
    cells = _render_tiles(_CELL)[observation[:CELL_COUNT].reshape(SIZE, SIZE)]
    board = cells.swapaxes(1, 2).reshape(SIZE * _TILE_SIZE, SIZE * _TILE_SIZE, 3)
    header = np.full((_TILE_SIZE, SIZE * _TILE_SIZE, 3), _BACKGROUND, np.uint8)
    header[:, 3 * _TILE_SIZE : 4 * _TILE_SIZE] = _render_tiles(_BACKGROUND)[observation[DISC]]
    digits = _rasterize_digits(str(score), 3)[:, : 3 * _TILE_SIZE - 8]
    header[16 : 16 + len(digits), 8 : 8 + digits.shape[1]][digits] = _TEXT_COLOUR
    for index in range(observation[MOVES_TO_RISE]):
        row, column = divmod(index, _DOTS_PER_ROW)
        top = 20 if len(observation) == LEVEL else 2 + 12 * row
        header[top : top + 8, -16 * (column + 1) : -16 * column - 8] = _GRAY
    return np.concatenate([header, board])


@cache
def _render_tiles(background: tuple[int, int, int]) -> NDArray[np.uint8]:
    """Render the image of each cell code."""
    side = _TILE_SIZE * _SUPERSAMPLING
    y, x = (np.mgrid[:side, :side] + 0.5) / side - 0.5
    radius = np.hypot(x, y)
    tiles = np.full((CRACKED + 1, side, side, 3), _BACKGROUND, np.uint8)
    tiles[:, np.maximum(abs(x), abs(y)) < 0.48] = background
    for code, colour in enumerate([*_COLOURS, _GRAY, _GRAY], 1):
        tiles[code, radius < 0.43] = colour
    for number in range(1, SOLID):
        dots = _rasterize_digits(str(number), 4 * _SUPERSAMPLING)
        top, left = (side - len(dots)) // 2, (side - dots.shape[1]) // 2 + 2 * _SUPERSAMPLING
        tiles[number, top : top + len(dots), left : left + dots.shape[1]][dots] = _TEXT_COLOUR
    tiles[SOLID:, abs(radius - 0.29) < 0.025] = background
    tiles[CRACKED, (radius > 0.29) & (radius < 0.45) & (np.cos(8 * np.arctan2(y, x)) > 0.5)] = (
        background
    )
    antialiased: NDArray[np.float64] = tiles.reshape(
        -1, _TILE_SIZE, _SUPERSAMPLING, _TILE_SIZE, _SUPERSAMPLING, 3
    ).mean((2, 4))
    return antialiased.astype(np.uint8)


def _rasterize_digits(digits: str, scale: int) -> NDArray[np.bool_]:
    """Rasterize `digits`, each with a gap after it."""
    rows = np.array([[int(row) for row in _GLYPHS[int(digit)]] for digit in digits]).T
    dots = (rows[..., None] & [4, 2, 1, 0]).reshape(len(rows), -1)
    return np.asarray(dots.repeat(scale, 0).repeat(scale, 1), np.bool_)


RENDERERS: dict[str, Callable[[Observation, int, int], Any]] = {
    "ansi": render_text,
    "rgb_array": render_image,
}
