"""The rules of a game as one value."""

from collections.abc import Collection
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any

from drop7 import defaults
from drop7.errors import Drop7Error, check_int_range, make_unknown_name_error, truncate_repr
from drop7.game.board import SOLID
from drop7.game.modes import (
    CLASSIC,
    HARDCORE,
    MODES,
    SEQUENCE,
    KernelRules,
    compute_level_length,
    resolve_mode,
)
from drop7.game.position import Position, to_state
from drop7.game.sequence import SEQUENCE_DISCS

RULES_VERSION = 1
"""Incremented whenever the same seed and columns would give a different game."""

MAX_MOVES_LIMIT = 100_000
MAX_GRAY_SHARE = 0.9
ROW_OPENING, SCATTER_OPENING = OPENINGS = "row", "scatter"


@dataclass(frozen=True, slots=True, init=False)
class Rules:
    """The rules of a game. An argument that is None takes the value of `mode`.

    Args:
        rise_bonus: The points for surviving a rise.
        cap: The number of moves at which a game is truncated. In Sequence it is at most 680.
        mode: "hardcore" (or "blitz"), "classic" (or "normal"), or "sequence".
        gray_share: In Classic, the probability that a dealt disc is gray.
        min_level_length: In Classic, the number of moves in the shortest level.
        opening: "row" for one row of grays, or "scatter" for random discs. Sequence has "row".
        paid_last_rise: Whether the blocked rise that ends a game pays `rise_bonus`.
    """

    rise_bonus: int
    cap: int
    mode: str = field(kw_only=True)
    gray_share: float = field(kw_only=True)
    min_level_length: int = field(kw_only=True)
    opening: str = field(kw_only=True)
    paid_last_rise: bool = field(kw_only=True)

    def __init__(
        self,
        rise_bonus: int | None = None,
        cap: int = defaults.MAX_MOVES,
        *,
        mode: str = HARDCORE,
        gray_share: float | None = None,
        min_level_length: int | None = None,
        opening: str = ROW_OPENING,
        paid_last_rise: bool = False,
    ) -> None:
        mode = resolve_mode(mode)
        base = MODES[mode]
        rise_bonus = base.rise_bonus if rise_bonus is None else rise_bonus
        rise_bonus = check_int_range("the rise bonus", rise_bonus, 0, 10**9)
        cap = check_int_range("the move cap", cap, 1, MAX_MOVES_LIMIT)
        cap = min(cap, len(SEQUENCE_DISCS)) if mode == SEQUENCE else cap

        gray_probability = _check_gray_share(
            base.gray_probability if gray_share is None else gray_share
        )
        length = base.min_level_length if min_level_length is None else min_level_length
        length = check_int_range("min_level_length", length, 1, MODES[CLASSIC].first_level_length)
        if mode != CLASSIC and (gray_probability, length) != (
            base.gray_probability,
            base.min_level_length,
        ):
            name = "gray_share" if gray_probability != base.gray_probability else "min_level_length"
            raise Drop7Error(f"{name} is an option of mode {CLASSIC!r}, not of {mode!r}")

        if opening not in OPENINGS:
            raise make_unknown_name_error("opening", str(opening), OPENINGS)
        if mode == SEQUENCE and opening != ROW_OPENING:
            raise Drop7Error(f"the opening of mode {mode!r} is {ROW_OPENING!r}, not {opening!r}")
        if not isinstance(paid_last_rise, bool):
            raise Drop7Error(
                f"paid_last_rise must be true or false, not {truncate_repr(paid_last_rise)}"
            )

        values = rise_bonus, cap, mode, gray_probability, length, opening, paid_last_rise
        for rule, value in zip(fields(self), values, strict=True):
            object.__setattr__(self, rule.name, value)

    def to_kernel_rules(self) -> KernelRules:
        base = MODES[self.mode]
        return KernelRules(
            self.rise_bonus,
            base.first_level_length,
            self.min_level_length,
            self.gray_share,
            base.initial_board,
            self.rise_bonus if self.paid_last_rise else 0,
            self.opening == SCATTER_OPENING,
        )

    def check_mode(self, subject: str, supported_modes: Collection[str] | None) -> None:
        """Raise an error that names `subject` unless `supported_modes` is None or has `mode`."""
        if supported_modes is not None and self.mode not in supported_modes:
            names = ", ".join(sorted(supported_modes))
            raise Drop7Error(
                f"{subject} does not support mode {self.mode!r}; it supports: {names}. "
                "The policy 'fair' supports every mode"
            )

    def check_position(self, position: Position) -> None:
        """Raise an error unless a game under these rules can have the disc and clock given."""
        disc, level = to_state(position).disc, position.level
        if self.mode == HARDCORE:
            if level is not None:
                feature = "a gray to drop" if disc == SOLID else f"a level ({level})"
                raise Drop7Error(
                    f"the position has {feature}, which mode {HARDCORE!r} does not: "
                    f"use mode {CLASSIC!r} or {SEQUENCE!r}"
                )
            return
        if level is None:
            raise Drop7Error(
                f"a position in mode {self.mode!r} needs its level, as in 'next 4 rise 5 level 2'"
            )
        if disc == SOLID and not self.gray_share:
            raise Drop7Error("the position has a gray to drop, but gray_share is 0")
        length = compute_level_length(self.to_kernel_rules(), level)
        check_int_range(
            f"in level {level}, the moves to the rise", position.moves_to_rise, 1, length
        )

    @property
    def options(self) -> dict[str, Any]:
        """The options that differ from those of `mode`; and in Classic always `gray_share`."""
        is_included = {
            "gray_share": self.mode == CLASSIC,  # its default is an assumption
            "min_level_length": self.min_level_length != MODES[self.mode].min_level_length,
            "opening": self.opening != ROW_OPENING,
            "paid_last_rise": self.paid_last_rise,
        }
        return {name: getattr(self, name) for name, is_shown in is_included.items() if is_shown}

    @property
    def variant(self) -> str:
        """The mode and its options as text, or "" for Hardcore without options.

        >>> Rules(mode="normal").variant
        'classic, gray_share=0.125'
        """
        options = [f"{name}={value}" for name, value in self.options.items()]
        return ", ".join([self.mode, *options]) if options or self.mode != HARDCORE else ""

    def to_dict(self) -> dict[str, Any]:
        """Serialize for files and JSON output. `Rules(**rules.to_dict())` is the inverse.

        The default mode is omitted, so Hardcore has the form that stored files already hold.
        """
        mode = {} if self.mode == HARDCORE else {"mode": self.mode}
        return {"rise_bonus": self.rise_bonus, "cap": self.cap, **mode, **self.options}

    @property
    def key(self) -> str:
        """`RULES_VERSION` and the rules as a cache key that is also a valid file name.

        >>> Rules().key
        '1-17000-2000'
        """
        key = f"{RULES_VERSION}-{self.rise_bonus}-{self.cap}"
        return f"{key}-{variant.replace(', ', '-')}" if (variant := self.variant) else key

    def __repr__(self) -> str:
        return f"Rules({', '.join(f'{key}={value!r}' for key, value in self.to_dict().items())})"


def _check_gray_share(fraction: Any) -> float:
    if not isinstance(fraction, Real) or not 0 <= float(fraction) <= MAX_GRAY_SHARE:
        raise Drop7Error(
            f"gray_share must be a number from 0 to {MAX_GRAY_SHARE}, not {truncate_repr(fraction)}"
        )
    return abs(float(fraction))  # -0.0 would have a key of its own


STANDARD_RULES = Rules()
