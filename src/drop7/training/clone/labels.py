"""Labels: a teacher policy's value of every column at each position of its own games."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from drop7.arena.store import IN_MEMORY_PATH, Store
from drop7.atomic_file import remove_orphaned_files
from drop7.errors import Drop7Error
from drop7.formats.weights import load_weights, save_weights
from drop7.game import Game, Position, Rules
from drop7.game.board import SIZE, Board
from drop7.game.modes import CLASSIC, FIRST_LEVEL, HARDCORE
from drop7.game.move import State
from drop7.game.position import from_state
from drop7.game.seeds import make_seed_range, ranges_overlap
from drop7.parallel.cancellation import CancellationToken
from drop7.parallel.scheduler import Job, run_jobs
from drop7.parallel.threads import run_interruptibly
from drop7.policies import Decision, Policy
from drop7.policies.clone.network import stack

MAX_GAMES = 100_000

_KIND, _VERSION = "file of labels", 2
_STATES_TENSOR = "turns"  # the name of `Labels.states` in the file format


@dataclass(frozen=True, eq=False, repr=False)
class Labels:
    """One row per canonical position, ordered by seed and then by move index.

    `values` is `[row_count, 7]`, with NaN for a full column. `pruned` has the same shape, and marks
    the values from a pruned search. `columns` holds the teacher's choices. Indexing with a mask or
    a slice selects rows. A row of `states` is a board, the disc, the moves to the rise and, outside
    Hardcore, the level.
    """

    seeds: NDArray[np.int64]
    moves: NDArray[np.int64]
    states: NDArray[np.int64]
    values: NDArray[np.float64]
    columns: NDArray[np.int64]
    pruned: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.seeds)

    def __getitem__(self, rows: slice | NDArray[np.bool_]) -> Self:
        return type(self)(**{name: array[rows] for name, array in vars(self).items()})

    def __repr__(self) -> str:
        return f"<{len(self):,} labels from {len(np.unique(self.seeds)):,} games>"

    @property
    def pruned_fraction(self) -> float:
        """The fraction of the legal columns' values that came from a pruned search."""
        return float(self.pruned[~np.isnan(self.values)].mean())

    def iter_positions(self) -> Iterator[Position]:
        for row in self.states:
            ones, twos, fours, grays, disc, moves_to_rise, *level = row.tolist()
            state = State(
                Board(ones, twos, fours, grays), disc, moves_to_rise, *level or [FIRST_LEVEL]
            )
            yield from_state(state, CLASSIC if level else HARDCORE)

    @classmethod
    def load_file(cls, path: Path) -> Self:
        """Read a file of the label cache. Format 1 did not record pruning, so it has no marks."""
        tensors = load_weights(path, _KIND, _VERSION, min_version=1).tensors
        tensors["states"] = tensors.pop(_STATES_TENSOR)
        tensors.setdefault("pruned", np.zeros(tensors["values"].shape, np.bool_))
        return cls(**tensors)


def format_provenance(teacher_spec: str, rules: Rules, pruned_fraction: float) -> str:
    """Describe the teacher, the rules and any pruning behind a set of labels."""
    text = (
        f"The labels are from {teacher_spec}, with a rise bonus of {rules.rise_bonus:,} and a cap "
        f"of {rules.cap:,} moves{f' ({rules.variant})' if rules.variant else ''}."
    )
    if pruned_fraction:
        text += (
            f" {pruned_fraction:.1%} of the values are from a pruned search; the champion prunes "
            "nothing with even=true."
        )
    return text


def make_label_seeds(first_seed: int, game_count: int) -> range:
    return make_seed_range(first_seed, game_count, MAX_GAMES)


def get_label_directory(store: Store) -> Path | None:
    """Return the root of the label cache, beside `store`, or None for an in-memory store."""
    if str(store.path) == IN_MEMORY_PATH:
        return None
    return store.path.with_name(f"{store.path.name}-labels")


def get_teacher_directory(teacher: Policy, cache_directory: Path | None) -> Path | None:
    """Return where the labels of `teacher` are cached, or None if they must not be.

    The digest of a policy that is not reusable stays the same when its code or data changes.
    """
    if cache_directory is None or not teacher.is_reusable:
        return None
    return cache_directory / f"{teacher.digest}-{teacher.rules.key}"


def make_labels(
    teacher: Policy,
    first_seed: int,
    game_count: int,
    *,
    cache_directory: Path | None = None,
    thread_count: int | None = None,
    executor: Executor | None = None,
    on_progress: Callable[[int, int], None] | None = None,
) -> Labels:
    """Play `game_count` games under `teacher.rules`, and label each position.

    The finished games of a reusable teacher are cached under `cache_directory`, several per file,
    so an interrupted call resumes. `on_progress` receives the finished and the total count of the
    games that were not cached.
    """
    seeds = make_label_seeds(first_seed, game_count)
    directory = get_teacher_directory(teacher, cache_directory)
    labels_by_seed = _load_cached_games(directory, seeds) if directory else {}
    cached_count = len(labels_by_seed)
    missing_seeds = [seed for seed in seeds if seed not in labels_by_seed]

    def on_results(_index: int, games: list[Labels]) -> None:
        if directory:
            labels = _concatenate_labels(games)
            path = directory / f"{labels.seeds[0]:08x}-{labels.seeds[-1]:08x}.safetensors"
            metadata = {"teacher": teacher.spec, "rules": teacher.rules.to_dict()}
            tensors = dict(vars(labels))
            tensors[_STATES_TENSOR] = tensors.pop("states")
            save_weights(path, _KIND, _VERSION, tensors, metadata)
        labels_by_seed.update({int(game.seeds[0]): game for game in games})

    def on_update() -> None:
        if on_progress:
            on_progress(len(labels_by_seed) - cached_count, len(missing_seeds))

    if missing_seeds:
        run_interruptibly(lambda _: teacher.warm_up(games=False))
        job = Job(partial(_label_games, teacher), missing_seeds, len(missing_seeds), on_results)
        run_jobs([job], thread_count, executor, on_update=on_update)
    return _concatenate_labels([labels_by_seed[seed] for seed in seeds])


def _load_cached_games(directory: Path, seeds: range) -> dict[int, Labels]:
    remove_orphaned_files(directory)
    labels_by_seed = {}
    for path in directory.glob(f"{'[0-9a-f]' * 8}-{'[0-9a-f]' * 8}.safetensors"):
        first_seed, last_seed = (int(text, 16) for text in path.stem.split("-"))
        if ranges_overlap(range(first_seed, last_seed + 1), seeds):
            labels = Labels.load_file(path)
            starts = np.flatnonzero(labels.moves == 0).tolist()
            for start, end in zip(starts, [*starts[1:], len(labels)], strict=True):
                labels_by_seed[int(labels.seeds[start])] = labels[start:end]
    return {seed: game for seed, game in labels_by_seed.items() if seed in seeds}


def _concatenate_labels(parts: Sequence[Labels]) -> Labels:
    names = [field.name for field in fields(Labels)]
    return Labels(
        **{name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
    )


def _label_games(
    teacher: Policy, seeds: list[int], cancellation: CancellationToken | None
) -> list[Labels]:
    return [_label_game(teacher, seed, cancellation) for seed in seeds]


def _label_game(teacher: Policy, seed: int, cancellation: CancellationToken | None) -> Labels:
    game, positions, values, columns, pruned_masks = Game(seed, teacher.rules), [], [], [], []

    def on_move(position: Position, decision: Decision) -> None:
        if any(decision.values[column] is None for column in position.legal_columns):
            raise Drop7Error(
                f"{teacher.spec} cannot be a teacher: it gives no value for some legal columns"
            )
        mirror = position.mirrored()
        is_flipped = mirror.board < position.board
        column_order = range(SIZE)[:: -1 if is_flipped else 1]
        positions.append(mirror if is_flipped else position)
        values.append([decision.values[column] for column in column_order])
        pruned_masks.append([column in decision.pruned for column in column_order])
        columns.append(column_order[decision.column])

    teacher.play_game(game, cancellation=cancellation, on_move=on_move)
    states = stack(positions)
    if teacher.rules.mode != HARDCORE:
        states = np.column_stack([states, np.array([position.level for position in positions])])
    return Labels(
        np.full(game.moves, seed, np.int64),
        np.arange(game.moves, dtype=np.int64),
        states,
        np.array(values, np.float64),
        np.array(columns, np.int64),
        np.array(pruned_masks, np.bool_),
    )
