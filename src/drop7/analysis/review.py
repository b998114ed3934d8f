"""Review a game: the regret (`cost`) of each choice, and the `luck` of each chance event.

Every figure is in moves. The value of a position is the champion's expected moves left, with its
best column. From one position to the next it falls by 1 and by the regret, and rises by the luck,
so for a whole game::

    moves played = expected - cost + luck - left
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from itertools import count
from statistics import quantiles
from typing import Any, Literal

from drop7.errors import Drop7Error
from drop7.formats.games import SavedGame
from drop7.formats.saved_game import play_columns
from drop7.game import STANDARD_RULES, Game, Position
from drop7.game.modes import HARDCORE
from drop7.parallel.cancellation import CancellationToken
from drop7.parallel.threads import check_thread_count, map_parallel
from drop7.policies import Decision, policy
from drop7.policies.champion import Champion

type Mark = Literal["inaccuracy", "mistake", "blunder"]

DEFAULT_DEPTH = 2

MARK_THRESHOLDS: dict[Mark, float] = {"inaccuracy": 0.015, "mistake": 0.035, "blunder": 0.06}
"""The minimum regret of each mark, as a fraction of a new game's value, so that it does not depend
on the champion's strength. They are the result of `measure_shares()`, rounded."""

_PERCENTILES: dict[Mark, int] = {"inaccuracy": 80, "mistake": 93, "blunder": 98}
_REFERENCE_POLICY = "fair:depth=2"


@dataclass(frozen=True, slots=True)
class ReviewedMove:
    """One move, with the position and the score before it. Columns count from 0.

    `values` has the expected moves left after choosing each column, this move included. `luck`
    covers the grays that the move opened and the disc dealt after it. `pruned` is as in `Decision`.
    """

    position: Position
    score: int
    column: int
    best: int
    values: tuple[float | None, ...]
    cost: float
    luck: float
    mark: Mark | None
    pruned: tuple[int, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in self.__slots__} | {
            "position": self.position.notation
        }


@dataclass(frozen=True, slots=True)
class Review:
    """A reviewed game. `expected` and `left` are the values of its first and last positions."""

    policy: str
    score: int
    expected: float
    left: float
    thresholds: dict[Mark, float]
    moves: tuple[ReviewedMove, ...]

    @property
    def cost(self) -> float:
        return sum(move.cost for move in self.moves)

    @property
    def luck(self) -> float:
        return sum(move.luck for move in self.moves)

    def to_dict(self) -> dict[str, Any]:
        keys = ("policy", "score", "expected", "cost", "luck", "left", "thresholds")
        moves = [move.to_dict() for move in self.moves]
        return {key: getattr(self, key) for key in keys} | {"moves": moves}

    def __repr__(self) -> str:
        return f"<Review of {len(self.moves)} moves: cost {self.cost:.1f}, luck {self.luck:+.1f}>"


@cache
def get_review_policy(depth: int = DEFAULT_DEPTH) -> Champion:
    """Return the champion with a full-width search to `depth`."""
    return Champion(depth=depth, even=True)


def review(
    saved: SavedGame,
    *,
    depth: int = DEFAULT_DEPTH,
    threads: int = 1,
    progress: Callable[[int, int], None] | None = None,
    cancellation: CancellationToken | None = None,
) -> Review:
    """Review a game, finished or not. `progress` receives the moves done and the move count."""
    if saved.rules.mode != HARDCORE:
        raise Drop7Error(
            f"a review needs a game in mode {HARDCORE!r}, got {saved.rules.mode!r}; "
            "'drop7 verify' replays it"
        )
    review_policy, cancellation = get_review_policy(depth), cancellation or CancellationToken()
    game = saved.start()
    positions, scores = [game.position], [0]
    for _ in play_columns(game, saved.columns):
        positions += _list_live_position(game)
        scores.append(game.score)

    completion_counter = count(1)

    def decide_position(position: Position) -> Decision:
        decision = review_policy.decide(position, cancellation=cancellation)
        if progress:
            progress(min(next(completion_counter), game.moves), game.moves)
        return decision

    decisions = map_parallel(decide_position, positions, check_thread_count(threads), cancellation)
    columns = list(map(int, saved.columns))
    position_values = [_get_column_value(decision, decision.column) for decision in decisions]
    if len(position_values) == game.moves:
        # A script that has run out deals no disc, so nothing is known of the last move's luck.
        position_values.append(
            _get_column_value(decisions[-1], columns[-1]) - 1 if game.end == "cap" else 0.0
        )

    thresholds = {
        mark: fraction * _get_initial_value(depth) for mark, fraction in MARK_THRESHOLDS.items()
    }
    moves = []
    for i, (column, decision) in enumerate(zip(columns, decisions, strict=False)):
        value = _get_column_value(decision, column)
        cost, luck = position_values[i] - value, 1 + position_values[i + 1] - value
        mark = next((mark for mark in reversed(thresholds) if cost >= thresholds[mark]), None)
        best_column = decision.column if cost else column
        values, pruned_columns = decision.values, decision.pruned
        moves.append(
            ReviewedMove(
                positions[i],
                scores[i],
                column,
                best_column,
                values,
                cost,
                luck,
                mark,
                pruned_columns,
            )
        )
    return Review(
        review_policy.spec,
        game.score,
        position_values[0],
        position_values[-1],
        thresholds,
        tuple(moves),
    )


def measure_shares(seeds: Iterable[int] = range(1, 51), threads: int = 1) -> dict[Mark, float]:
    """Return the regrets that 20%, 7% and 2% of the reference policy's moves reach."""
    costs = [
        move.cost / _get_initial_value(DEFAULT_DEPTH)
        for game in policy(_REFERENCE_POLICY).play(list(seeds))
        for move in review(
            SavedGame(STANDARD_RULES, game.seed, game.columns), threads=threads
        ).moves
    ]
    percentiles = quantiles(costs, n=100)
    return {mark: percentiles[percentile - 1] for mark, percentile in _PERCENTILES.items()}


def _list_live_position(game: Game) -> list[Position]:
    """Return the position of `game`, or none if it is lost. A truncated game has one."""
    disc = game.next_disc
    return [] if disc is None else [Position(game.board, disc, game.moves_to_rise)]


def _get_column_value(decision: Decision, column: int) -> float:
    value = decision.values[column]
    assert value is not None, "a full column was played"
    return value


@cache
def _get_initial_value(depth: int) -> float:
    return get_review_policy(depth).estimate_initial_value()
