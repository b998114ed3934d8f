"""Stratified beam search over a schedule, one move per step.

Each node plans one chain for a future rise, its target. Nodes compete only within a bucket: the
same target and the same projected disc count. docs/solver.md describes the method.
"""

from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from drop7.game import Game
from drop7.game.board import SIZE
from drop7.game.modes import encode_rules
from drop7.solver.kernels import (
    BUCKET_SHIFT,
    BUCKETS_PER_HORIZON,
    GAME_OVER,
    INDEX_MASK,
    POTENTIAL,
    SCORE,
    TARGET,
    IntArray,
    deduplicate_children,
    evaluate_children,
    expand_nodes,
)
from drop7.solver.schedule import (
    ROW_SIZE,
    HiddenStacks,
    Schedule,
    create_hidden_stacks,
    list_targets,
)

_HORIZON_COUNT = 4
_BUCKETS = np.arange(_HORIZON_COUNT * BUCKETS_PER_HORIZON)

# Buckets whose target chain would have this many discs get the full quota weight.
_MIN_CHAIN_DISCS, _MAX_CHAIN_DISCS = 34, 56
_SMALL_CHAIN_WEIGHT, _OVERFULL_WEIGHT = 0.4, 0.15
_NEARLY_CLEAR_DISCS = 16  # smaller boards may lead to a board clear, and get the full weight too

_COLUMN_BITS = 3
_MOVES_PER_PATH = 63 // _COLUMN_BITS
_MIN_CHUNK_SIZE = 2_048
_CHUNKS_PER_THREAD = 8

# Upper bounds, per unit of width. Retargeting at most doubles the beam, to 14 children per unit.
_STEP_BYTES = 2_800
_SEGMENT_BYTES = 12


def estimate_bytes_per_node(move_count: int) -> int:
    """Return an upper bound on the search's memory divided by its width."""
    return _STEP_BYTES + _SEGMENT_BYTES * (move_count // _MOVES_PER_PATH)


class PathSegment(NamedTuple):
    """For each node, up to `_MOVES_PER_PATH` columns and its ancestor's index in `previous`.

    Each element of `paths` has `length` octal digits, one per column.
    """

    paths: IntArray
    ancestors: NDArray[np.int32]
    length: int
    previous: PathSegment | None

    def extend(self, parents: IntArray, columns: IntArray) -> PathSegment:
        """Return the segment of the children that `columns` lead to from `parents`."""
        if self.length == _MOVES_PER_PATH:
            return PathSegment(columns, parents.astype(np.int32), 1, self)
        paths = self.paths[parents] << _COLUMN_BITS | columns
        return PathSegment(paths, self.ancestors[parents], self.length + 1, self.previous)

    def trace_columns(self, index: int) -> str:
        """Return all columns from the root to the node at `index`."""
        parts = []
        segment: PathSegment | None = self
        while segment and segment.length:
            parts.append(f"{segment.paths[index]:0{segment.length}o}")
            index, segment = int(segment.ancestors[index]), segment.previous
        return "".join(reversed(parts))


class Beam(NamedTuple):
    """The search before move `move_index` of the schedule. It is done when `nodes` is empty.

    `best_columns` is the highest-scoring finished line so far, and `best_score` its total.
    """

    move_index: int
    nodes: IntArray
    stacks: HiddenStacks
    segment: PathSegment
    best_score: int
    best_columns: str


def create_root_beam(game: Game, schedule: Schedule) -> Beam:
    nodes = np.zeros((1 if len(schedule) else 0, ROW_SIZE), np.int64)
    nodes[:, : TARGET + 1] = *game.state.board, game.score, list_targets(schedule)[0]
    segment = PathSegment(np.zeros(1, np.int64), np.zeros(1, np.int32), 0, None)
    return Beam(0, nodes, create_hidden_stacks(game), segment, -1, "")


class BeamSearch:
    """The buffers and threads of a search. A step never modifies the `Beam` that it is given."""

    def __init__(
        self, game: Game, schedule: Schedule, width: int, executor: Executor, thread_count: int
    ) -> None:
        self._rules = encode_rules(game.rules.to_kernel_rules())
        self._schedule, self._targets = schedule, list_targets(schedule)
        self._width, self._executor, self._thread_count = width, executor, thread_count
        capacity = 2 * SIZE * width
        self._children = np.empty((capacity, ROW_SIZE), np.int64)
        self._child_stacks = np.empty((capacity, ROW_SIZE), np.uint32)
        self._hashes = np.empty(capacity, np.int64)
        self._table = np.empty(2 * capacity, np.int32)

    def advance_beam(self, beam: Beam, next_width: int) -> Beam:
        """Play one move from every node, and keep at most `next_width` of the children."""
        parents, nodes, stacks = self._retarget_nodes(beam)
        context = self._rules, self._schedule, beam.move_index
        children, child_stacks = self._children, self._child_stacks
        hashes = self._hashes[: SIZE * len(nodes)]
        expand = partial(expand_nodes, *context, nodes, stacks, children, child_stacks, hashes)
        self._run_chunks(expand, len(nodes))

        best_score, best_columns = beam.best_score, beam.best_columns
        if len(terminal_indices := np.flatnonzero(hashes == GAME_OVER)):
            child = int(terminal_indices[children[terminal_indices, SCORE].argmax()])
            if children[child, SCORE] > best_score:
                best_score = int(children[child, SCORE])
                best_columns = f"{beam.segment.trace_columns(parents[child // SIZE])}{child % SIZE}"

        deduplicate_children(children, hashes, self._table[: 2 * len(hashes)])
        keys = np.flatnonzero(hashes & 1)
        base_score = int(nodes[:, SCORE].max())
        evaluate = partial(evaluate_children, *context, children, child_stacks, base_score, keys)
        self._run_chunks(
            lambda *span: evaluate(np.empty((2, ROW_SIZE), np.uint32), *span), len(keys)
        )

        selected_indices = self._select_children(keys, beam.move_index, next_width)
        return Beam(
            beam.move_index + 1,
            children.take(selected_indices, 0),
            child_stacks.take(selected_indices, 0),
            beam.segment.extend(parents[selected_indices // SIZE], selected_indices % SIZE),
            best_score,
            best_columns,
        )

    def _get_future_targets(self, move_index: int) -> IntArray:
        """Return the target of each horizon for the children of move `move_index`."""
        first_target_index = np.searchsorted(self._targets, move_index, "right")
        return self._targets[first_target_index : first_target_index + _HORIZON_COUNT]

    def _retarget_nodes(self, beam: Beam) -> tuple[IntArray, IntArray, HiddenStacks]:
        """Copy each node whose target is the next move once for each feasible new target.

        Returns the index in `beam` of each resulting node, the nodes, and their stacks.
        """
        parents = np.arange(len(beam.nodes))
        targets = self._get_future_targets(beam.move_index)
        expired_indices = np.flatnonzero(beam.nodes[:, TARGET] == beam.move_index)
        if not len(expired_indices) or not len(targets):
            return parents, beam.nodes, beam.stacks

        arriving_discs = targets - beam.move_index + SIZE * np.arange(1, len(targets) + 1)
        far_targets = targets[1:][arriving_discs[1:] <= _MAX_CHAIN_DISCS]
        copy_count = len(expired_indices) * len(far_targets)
        kept_count = min(copy_count, 2 * self._width - len(parents))
        copy_indices = np.arange(kept_count) * copy_count // max(kept_count, 1)
        parents = np.concatenate([parents, expired_indices[copy_indices % len(expired_indices)]])

        nodes = beam.nodes.take(parents, 0)
        nodes[expired_indices, TARGET] = targets[0]
        nodes[len(beam.nodes) :, TARGET] = far_targets[copy_indices // len(expired_indices)]
        nodes[expired_indices, POTENTIAL] = nodes[len(beam.nodes) :, POTENTIAL] = 0
        return parents, nodes, beam.stacks.take(parents, 0)

    def _select_children(self, keys: IntArray, move_index: int, width: int) -> IntArray:
        """Sort `keys`, and return the indices of the children within their buckets' quotas."""
        if not len(keys):
            return keys
        keys.sort()
        starts = np.searchsorted(keys, _BUCKETS << BUCKET_SHIFT)
        horizons, disc_counts = np.divmod(_BUCKETS, BUCKETS_PER_HORIZON)
        targets = self._get_future_targets(move_index).take(horizons, mode="clip")
        chain_discs = disc_counts + targets - move_index
        weights = np.where(chain_discs < _MIN_CHAIN_DISCS, _SMALL_CHAIN_WEIGHT, 1.0)
        weights[chain_discs > _MAX_CHAIN_DISCS] = _OVERFULL_WEIGHT
        weights[:_NEARLY_CLEAR_DISCS] = 1.0
        quotas = allocate_quotas(np.diff(starts, append=len(keys)), weights, width)
        offsets = np.repeat(starts - (np.cumsum(quotas) - quotas), quotas)
        selected_indices: IntArray = keys[offsets + np.arange(len(offsets))] & INDEX_MASK
        return selected_indices

    def _run_chunks(self, process_chunk: Callable[[int, int], None], item_count: int) -> None:
        """Call `work(start, stop)` on ranges that partition `range(item_count)`."""
        chunk_count = min(item_count // _MIN_CHUNK_SIZE, _CHUNKS_PER_THREAD * self._thread_count)
        if chunk_count < 2 or self._thread_count == 1:
            process_chunk(0, item_count)
            return
        bounds = [item_count * chunk // chunk_count for chunk in range(chunk_count + 1)]
        for future in [self._executor.submit(process_chunk, *span) for span in pairwise(bounds)]:
            future.result()


def allocate_quotas(sizes: IntArray, weights: NDArray[np.float64], total: int) -> IntArray:
    """Divide `total` among buckets in proportion to `weights`, giving none more than its size.

    This is weighted max-min fairness. The quotas sum to the smaller of `total` and `sum(sizes)`.
    """
    if sizes.sum() <= total:
        return sizes
    order = np.argsort(sizes / weights, kind="stable")
    remaining_total = total - (np.cumsum(sizes[order]) - sizes[order])
    proportional_quotas = weights * (remaining_total / np.cumsum(weights[order][::-1])[::-1]).max()
    quotas: IntArray = np.minimum(sizes, proportional_quotas.astype(np.int64))
    # Rounding down leaves a remainder, which goes to the first buckets that have more nodes.
    quotas[np.flatnonzero(quotas < sizes)[: total - quotas.sum()]] += 1
    return quotas
