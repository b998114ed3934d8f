"""One policy's games, and their summary."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drop7.arena.luck_key import get_luck_network
from drop7.arena.store import GameRecord, Store
from drop7.display.tables import (
    MISSING,
    Renderable,
    Table,
    format_count,
    format_duration,
    format_number,
)
from drop7.game import GameResult, Rules
from drop7.game.modes import SEQUENCE
from drop7.stats.bounds import MIN_GAMES, compute_interval
from drop7.stats.control_variates import apply_control_variate
from drop7.stats.moments import FloatArray, compute_quantile, compute_standard_error
lazy from drop7.display.plots import render_plots


class RunAccumulator:
    """Per-game scores, move counts and luck (20 bytes a game), and totals of other fields."""

    def __init__(self, seeds: range, luck_digest: str | None = None) -> None:
        self.seeds, self.luck_digest = seeds, luck_digest
        self.scores = np.zeros(len(seeds), np.int64)
        self.moves = np.zeros(len(seeds), np.int32)  # zero until the game is played
        self.luck = np.full(len(seeds), np.nan)
        self.counters: Counter[str] = Counter()
        self.clears = self.reveals = self.longest_chains = self.censored = self.nanoseconds = 0

    @classmethod
    def from_store(
        cls, store: Store, policy_id: int, seeds: range, luck_digest: str | None
    ) -> RunAccumulator:
        """Load the stored games of `policy_id` on `seeds`, with the luck of `luck_digest`."""
        accumulator = cls(seeds, luck_digest)
        for record in store.iter_games(policy_id, seeds, luck_digest):
            accumulator.add_record(record)
        return accumulator

    def add_record(self, record: GameRecord) -> None:
        """Add `record`; if its game was added earlier, update only its luck."""
        game, nanoseconds, luck = record
        index = game.seed - self.seeds.start
        if luck is not None:
            self.luck[index] = luck
        if self.moves[index]:
            return
        self.scores[index], self.moves[index] = game.score, game.moves
        self.clears += game.clears
        self.reveals += game.reveals
        self.longest_chains += game.longest_chain
        self.censored += game.censored
        self.nanoseconds += nanoseconds
        if game.counters:
            self.counters.update(game.counters)


class Run(Renderable):
    """One policy's games on consecutive seeds. It prints as a table.

    Arrays are in seed order. Each `error` is a standard error. Rates are ratios of totals. Only the
    `adjusted_*` attributes are luck-adjusted; they are None if luck was not measured or there are
    too few games.
    """

    def __init__(
        self,
        policy: str,
        rules: Rules,
        accumulator: RunAccumulator,
        played: int,
        store: Store,
        policy_id: int,
    ) -> None:
        self.policy, self.rules, self.seeds = policy, rules, accumulator.seeds
        self.played = played
        """The number of games played by this call, as opposed to loaded from the store."""
        self.scores: NDArray[np.int64] = accumulator.scores
        self.moves: NDArray[np.int32] = accumulator.moves
        self.luck: FloatArray | None = (
            None if np.isnan(accumulator.luck).any() else accumulator.luck
        )
        self.luck_network = None if self.luck is None else get_luck_network(accumulator.luck_digest)
        """The checksum prefix of the network that measured the luck."""
        self.mean_score = float(self.scores.mean())
        self.error = compute_standard_error(self.scores)
        self.median_score = compute_quantile(self.scores, 0.5)
        self.lower_quartile = compute_quantile(self.scores, 0.25)
        self.mean_moves = float(self.moves.mean())
        move_count = int(self.moves.sum(dtype=np.int64))
        self.clears_per_move = accumulator.clears / move_count
        self.reveals_per_move = accumulator.reveals / move_count
        self.seconds_per_move = accumulator.nanoseconds / move_count / 1e9
        """As measured when each game was played: CPU time if compiled, else elapsed time."""
        self.mean_longest_chain = accumulator.longest_chains / len(self.seeds)
        self.censored = accumulator.censored
        """The number of games that reached the move cap."""
        self.counters = dict(accumulator.counters)
        """The policy's counters, summed over the games."""
        adjusted_scores = (
            None if self.luck is None else apply_control_variate(self.scores, self.luck)
        )
        self.adjusted_scores: FloatArray | None = adjusted_scores
        self.adjusted_mean = None if adjusted_scores is None else float(adjusted_scores.mean())
        self.adjusted_error = (
            None if adjusted_scores is None else compute_standard_error(adjusted_scores)
        )
        self.store, self.policy_id, self.luck_digest = store, policy_id, accumulator.luck_digest
        """The store and the keys that locate its games and their luck."""

    @cached_property
    def interval(self) -> tuple[float, float] | None:
        """The two-sided 95% interval of the mean score, or None with too few games."""
        return compute_interval(self.scores)

    @cached_property
    def adjusted_interval(self) -> tuple[float, float] | None:
        return None if self.adjusted_scores is None else compute_interval(self.adjusted_scores)

    @cached_property
    def games(self) -> list[GameResult]:
        """All game results. Use `iter_games` to avoid holding them in memory."""
        return list(self.iter_games())

    def iter_games(self) -> Iterator[GameResult]:
        return (record.game for record in self.store.iter_games(self.policy_id, self.seeds))

    def to_dict(self, *, lazy: bool = False) -> dict[str, Any]:
        """Return the `--json` document. With `lazy`, "games" is an iterator instead of a list."""
        games = map(_game_to_dict, self.iter_games())
        return {
            "policy": self.policy,
            "rules": self.rules.to_dict(),
            **{name: getattr(self, name) for name in _METRICS},
            "interval": self.interval and list(self.interval),
            "adjusted_interval": self.adjusted_interval and list(self.adjusted_interval),
            "games": games if lazy else list(games),
        }

    def render_blocks(self) -> Sequence[Table | str]:
        return self.render_tables()

    def render_tables(self) -> Sequence[Table | str]:
        return [format_heading([self]), make_summary_table([self])]

    def render_plots(self) -> Iterator[str]:
        return render_plots([self])


_METRICS = (
    *("played", "mean_score", "error", "adjusted_mean", "adjusted_error", "median_score"),
    "luck_network",
    *("lower_quartile", "mean_moves", "clears_per_move", "reveals_per_move"),
    *("mean_longest_chain", "censored", "seconds_per_move", "counters"),
)
_GAME_FIELDS = (
    *("seed", "score", "moves", "columns", "clears", "reveals", "rises", "board_clears"),
    *("longest_chain", "end", "counters"),
)
_ADJUSTED_MEAN_LABEL = "Luck-adjusted mean"
_ADJUSTED_INTERVAL_LABEL = "  adjusted 95% interval"
_LUCK_NETWORK_LABEL = "  luck network"
_ROWS: dict[str, Callable[[Run], str]] = {
    "Mean score": lambda run: format_number(run.mean_score),
    "  95% interval": lambda run: _format_interval(run, run.interval),
    _ADJUSTED_MEAN_LABEL: lambda run: format_number(run.adjusted_mean),
    _ADJUSTED_INTERVAL_LABEL: lambda run: _format_interval(run, run.adjusted_interval),
    _LUCK_NETWORK_LABEL: lambda run: run.luck_network or MISSING,
    "Median": lambda run: format_number(run.median_score),
    "Lower quartile": lambda run: format_number(run.lower_quartile),
    "Mean moves": lambda run: format_number(run.mean_moves, ",.2f"),
    "Clears a move": lambda run: format_number(run.clears_per_move, ".3f"),
    "Reveals a move": lambda run: format_number(run.reveals_per_move, ".3f"),
    "Censored games": lambda run: format_number(run.censored),
    "Time a move": lambda run: format_duration(run.seconds_per_move),
    "Games from the store": lambda run: format_number(len(run.seeds) - run.played),
}


def format_heading(runs: Sequence[Run]) -> str:
    seeds, rules = runs[0].seeds, runs[0].rules
    first_seed = f"{seeds.start:#x}" if seeds.start >= 1 << 24 else seeds.start
    return (
        f"{format_count(len(seeds), 'game')}{' each' if len(runs) > 1 else ''} "
        f"from seed {first_seed}, rise bonus {rules.rise_bonus:,}, "
        f"cap {format_count(rules.cap, 'move')}{f', mode {rules.variant}' if rules.variant else ''}"
    )


def make_summary_table(runs: Sequence[Run]) -> Table:
    """Return a table of statistics with one column for each of `runs`."""
    has_adjusted = any(run.adjusted_mean is not None for run in runs)
    omitted_labels = (
        ()
        if has_adjusted
        else (_ADJUSTED_MEAN_LABEL, _ADJUSTED_INTERVAL_LABEL, _LUCK_NETWORK_LABEL)
    )
    rows = [
        [label, *map(formatter, runs)]
        for label, formatter in _ROWS.items()
        if label not in omitted_labels
    ]
    for name in dict.fromkeys(name for run in runs for name in run.counters):
        label = f"{name.replace('_', ' ').capitalize()}, in all"
        rows.append([label, *(format_number(run.counters.get(name)) for run in runs)])
    return Table([["", *(run.policy for run in runs)], *rows])


def _format_interval(run: Run, interval: tuple[float, float] | None) -> str:
    if run.rules.mode == SEQUENCE:
        return MISSING
    if interval is None:
        return f"needs {MIN_GAMES} games" if len(run.seeds) < MIN_GAMES else MISSING
    return " to ".join(map(format_number, interval))


def _game_to_dict(game: GameResult) -> dict[str, Any]:
    return {name: getattr(game, name) for name in _GAME_FIELDS}
