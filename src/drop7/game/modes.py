"""The rules as the one tuple that kernels take: rise schedule, disc distribution, initial board."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from drop7 import defaults
from drop7.errors import make_unknown_name_error
from drop7.game.board import FLOOR, SIZE, SOLID, Board
from drop7.game.sequence import SEQUENCE_DISCS
from drop7.jit import jit

HARDCORE, CLASSIC, SEQUENCE = "hardcore", "classic", "sequence"
_MODE_ALIASES = {"blitz": HARDCORE, "normal": CLASSIC}  # the app's other names

MOVES_PER_RISE = 5
"""The length of every level in Hardcore."""

FIRST_LEVEL = 1
MAX_LEVEL_LENGTH = 31
"""The largest `moves_to_rise` that state keys and encoded clocks have bits for."""

DISC_TYPE_COUNT = SOLID
"""A dealt disc is a number from 1 to 7, or `SOLID`."""


class KernelRules(NamedTuple):
    """The rules of a game, without its move cap. `Rules.to_kernel_rules` creates it.

    Each level is one move shorter than the one before, from `first_level_length` down to
    `min_level_length`. A dealt disc is a solid gray with `gray_probability`, which is below 1,
    and otherwise uniform on 1 to 7. `blocked_rise_bonus` is paid for the rise that ends a game.
    With `has_scatter_opening`, a seeded game starts from random discs, not from `initial_board`.
    """

    rise_bonus: int
    first_level_length: int
    min_level_length: int
    gray_probability: float
    initial_board: Board
    blocked_rise_bonus: int = 0
    has_scatter_opening: bool = False


_GRAY_ROW = Board(0, 0, 0, FLOOR)

MODES = {
    HARDCORE: KernelRules(defaults.RISE_BONUS, MOVES_PER_RISE, MOVES_PER_RISE, 0.0, _GRAY_ROW),
    CLASSIC: KernelRules(7_000, 30, 5, 1 / 8, _GRAY_ROW),
    # The sequence is hidden from policies, so search assumes the transcript's fraction of grays.
    SEQUENCE: KernelRules(
        7_000, 30, 5, SEQUENCE_DISCS.count(SOLID) / len(SEQUENCE_DISCS), _GRAY_ROW
    ),
}
"""The default rules of each `Rules.mode`."""


def resolve_mode(name: object) -> str:
    """Return the key of `MODES` for `name`, which may be an alias, in any letter case."""
    mode = str(name).strip().lower()
    mode = _MODE_ALIASES.get(mode, mode)
    if mode not in MODES:
        raise make_unknown_name_error("mode", str(name), [*MODES, *_MODE_ALIASES])
    return mode


def compute_level_length(rules: KernelRules, level: int) -> int:
    """Return the number of moves in `level`. Kernels call `start_level` instead."""
    return max(rules.min_level_length, rules.first_level_length - (level - FIRST_LEVEL))


def encode_rules(rules: KernelRules) -> NDArray[np.int64]:
    """Pack `rules` for a kernel that Python calls once a move: an array saves 2.5 µs a call."""
    probability_bits = np.float64(rules.gray_probability).view(np.int64)
    return np.array([*rules[:3], probability_bits, *rules.initial_board, *rules[5:]], np.int64)


@jit
def decode_rules(encoded_rules: NDArray[np.int64]) -> KernelRules:
    probability = float(np.int64(encoded_rules[3]).view(np.float64))
    initial_board = Board(encoded_rules[4], encoded_rules[5], encoded_rules[6], encoded_rules[7])
    return KernelRules(
        encoded_rules[0],
        encoded_rules[1],
        encoded_rules[2],
        probability,
        initial_board,
        encoded_rules[8],
        encoded_rules[9] != 0,
    )


class RiseClock(NamedTuple):
    """The position in the rise schedule. `moves_to_rise` includes the next move."""

    moves_to_rise: int
    level: int


@jit
def get_schedule_index(rules: KernelRules, level: int) -> int:
    """Return 0 for the first level, and one index for all levels of `min_level_length`.

    Levels with equal indices have the same future. In Hardcore the index is always 0.
    """
    return min(level - FIRST_LEVEL, rules.first_level_length - rules.min_level_length)


@jit
def start_level(rules: KernelRules, level: int) -> RiseClock:
    """Return the clock before the first move of `level`."""
    return RiseClock(rules.first_level_length - get_schedule_index(rules, level), level)


@jit
def advance_clock(rules: KernelRules, clock: RiseClock) -> RiseClock:
    """Return the clock after one move that does not end the game."""
    if clock.moves_to_rise > 1:
        return RiseClock(clock.moves_to_rise - 1, clock.level)
    return start_level(rules, clock.level + 1)


@jit
def encode_clock(rules: KernelRules, clock: RiseClock) -> int:
    """Pack `clock` into 10 bits, up to its schedule index. In Hardcore it is `moves_to_rise`."""
    return get_schedule_index(rules, clock.level) << 5 | clock.moves_to_rise


@jit
def decode_clock(encoded_clock: int) -> RiseClock:
    """Return a clock that is equivalent to the one that `encode_clock` packed."""
    return RiseClock(encoded_clock & MAX_LEVEL_LENGTH, FIRST_LEVEL + (encoded_clock >> 5))


@jit
def count_disc_types(rules: KernelRules) -> int:
    """Return n such that the discs that may be dealt are 1 to n."""
    return DISC_TYPE_COUNT if rules.gray_probability else SIZE


@jit
def get_disc_weight(rules: KernelRules, disc: int) -> float:
    """Return the probability of `disc` relative to that of any one number."""
    if disc <= SIZE:
        return 1.0
    return SIZE * rules.gray_probability / (1 - rules.gray_probability)


@jit
def get_disc_quantile(rules: KernelRules, uniform: float) -> int:
    """Map `uniform` in [0, 1) to a disc by the inverse CDF of the disc distribution."""
    if not rules.gray_probability:
        return 1 + int(SIZE * uniform)
    return min(1 + int(SIZE * uniform / (1 - rules.gray_probability)), SOLID)
