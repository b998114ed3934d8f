"""The sampled expectimax search of drop7-bench, at any depth and over any evaluator.

The search is level-synchronous, a few thousand nodes at a time. That gives the evaluator long
batches of similar boards, and merges transpositions without a cache that could go stale. A *level*
here is a level of the tree.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from drop7.evaluators.base import Evaluator, ValueArray
from drop7.game.board import (
    SIZE,
    Board,
    board_hash,
    canonical,
    legal_columns,
    read_board,
    same_board,
    write_board,
)
from drop7.game.chance import DISC_TAG, REVEAL_TAG, StratifiedSampler
from drop7.game.modes import KernelRules, RiseClock, advance_clock, get_disc_quantile
from drop7.game.move import ALIVE, NullObserver, State, apply_move, create_state, get_clock
from drop7.game.random import (
    HASH_MULTIPLIER_B,
    hash_position,
    hash_uint32,
    sample_stratified_uniform,
)
from drop7.jit import Struct, jit, kernel
from drop7.jit.bits import logical_shift_right
from drop7.jit.memory import allocate_structs, make_aligned_dtype
from drop7.parallel.cancellation import CancellationToken, is_cancelled
from drop7.parallel.threads import map_parallel
from drop7.search.action_values import (
    NO_VALUE,
    convert_to_display_values,
    find_best_column,
    unmirror_decision,
)

MAX_SAMPLES = 1000
TERMINAL_NODE = -1

_LEVEL_CAPACITY = 1 << 15  # the most nodes of a level, and edges from it, held at one time
_TABLE_INDEX_BITS = 16

_LEVEL_DTYPE = make_aligned_dtype(
    node_count=np.int64,
    generation=np.int64,
    boards=(np.int64, (_LEVEL_CAPACITY, 4)),
    discs=(np.int64, (_LEVEL_CAPACITY,)),
    values=(np.float64, (_LEVEL_CAPACITY,)),
    column_masks=(np.int8, (_LEVEL_CAPACITY,)),  # the columns that are searched
    # Each entry has 16 bits of hash, then 16 bits of node index.
    transposition_table=(np.uint32, (1 << _TABLE_INDEX_BITS,)),
    # Edges, by node, column and sample: the move's points, and its node in the next level.
    points=(np.float64, (_LEVEL_CAPACITY,)),
    children=(np.int32, (_LEVEL_CAPACITY,)),
    next_discs=(np.int8, (_LEVEL_CAPACITY,)),  # by node and sample
)


class ActionFilter(Protocol):
    """Selects the columns that the search expands."""

    def select_columns(self, state: State, ply: int) -> int:
        """Return a mask of legal columns for the canonical `state`, `ply` moves from the root."""


class AllLegalActions(NamedTuple):
    @jit
    def select_columns(self, state: State, ply: int) -> int:
        return legal_columns(state.board)


class ExpectimaxSearch(NamedTuple):
    """One thread's search. `levels[d]` holds the nodes with d moves left to search."""

    evaluator: Evaluator
    rules: KernelRules
    levels: NDArray[np.void]
    depth: int
    sample_count: int
    action_filter: ActionFilter

    @jit
    def search_root(self, state: State, values: ValueArray, cancellation: Struct) -> int:
        search_level(self, self.depth - 1, expand_root(self, state), cancellation)
        return backup_root(self, state, values)


def create_expectimax_search(
    evaluator: Evaluator,
    rules: KernelRules,
    depth: int,
    sample_count: int,
    action_filter: ActionFilter | None = None,
) -> ExpectimaxSearch:
    levels = allocate_structs(_LEVEL_DTYPE, depth + 1)
    action_filter = action_filter or AllLegalActions()
    return ExpectimaxSearch(evaluator, rules, levels, depth, sample_count, action_filter)


@kernel
def expand_root(search: ExpectimaxSearch, state: State) -> RiseClock:
    """Fill the level below the root `state`, and return that level's clock."""
    root = search.levels[search.depth]
    clear_level(root)
    add_node(root, state.board, state.disc)
    _expand_nodes(search, search.depth, 0, 1, get_clock(state))
    return advance_clock(search.rules, get_clock(state))


@kernel
def backup_root(search: ExpectimaxSearch, state: State, values: ValueArray) -> int:
    """After `search_level`, write the root's displayed `values` and return the best column."""
    for column in range(SIZE):
        values[column] = _compute_q_value(search, search.depth, 0, 0, column)
    column = unmirror_decision(values, find_best_column(values), canonical(state.board)[1])
    convert_to_display_values(search.evaluator, values)
    return column


@kernel
def search_level(
    search: ExpectimaxSearch, depth: int, clock: RiseClock, cancellation: Struct
) -> None:
    """Compute the values of the nodes in `search.levels[depth]`, unless `cancellation` is set."""
    level = search.levels[depth]
    if depth == 0:
        search.evaluator.evaluate_boards(level.boards[: level.node_count], clock, level.values)
        return
    batch_size = _LEVEL_CAPACITY // (SIZE * search.sample_count)
    for start in range(0, level.node_count, batch_size):
        if is_cancelled(cancellation):
            return
        end = min(start + batch_size, level.node_count)
        _expand_nodes(search, depth, start, end, clock)
        search_level(search, depth - 1, advance_clock(search.rules, clock), cancellation)
        for node in range(start, end):
            max_q = NO_VALUE
            for column in range(SIZE):
                max_q = max(max_q, _compute_q_value(search, depth, start, node, column))
            level.values[node] = max_q


def search_level_parallel(
    search: ExpectimaxSearch,
    depth: int,
    clock: RiseClock,
    get_thread_search: Callable[[], ExpectimaxSearch],
    thread_count: int,
    cancellation: CancellationToken,
) -> None:
    """Run `search_level` on chunks of the nodes, in the search of `get_thread_search()`."""
    level = search.levels[depth]

    def search_chunk(nodes: NDArray[np.intp]) -> None:
        thread_search = get_thread_search()
        chunk = thread_search.levels[depth]
        chunk["node_count"] = len(nodes)
        for field in ("boards", "discs"):
            chunk[field][: len(nodes)] = level[field][nodes]
        search_level(thread_search, depth, clock, cancellation.flag)
        level["values"][nodes] = chunk["values"][: len(nodes)]

    chunk_count = 1 if thread_count == 1 else 4 * thread_count
    chunks = np.array_split(np.arange(level["node_count"]), chunk_count)
    map_parallel(search_chunk, chunks, thread_count, cancellation)


@jit
def compute_node_seed(state: State, depth: int) -> int:
    """Return the seed of the samples of a canonical `state` with `depth` moves left to search."""
    state_hash = hash_position(state.board, state.disc, state.moves_to_rise)
    return hash_uint32(state_hash ^ 0xD7075EED ^ (depth + 1) * HASH_MULTIPLIER_B)


@jit
def clear_level(level: Struct) -> None:
    level.node_count = 0
    level.generation += 1  # salts the hash, so that stale table entries seldom match


@jit
def add_node(level: Struct, board: Board, disc: int) -> int:
    """Return the index in `level` of the canonical position, added if new. Leaves have disc 0."""
    board, _ = canonical(board)
    key = board_hash(board, level.generation << 4 | disc)
    entry, tag = logical_shift_right(key, 64 - _TABLE_INDEX_BITS), key >> 32 & 0xFFFF
    node: int = level.transposition_table[entry] ^ tag << 16
    if (
        node < level.node_count
        and level.discs[node] == disc
        and same_board(read_board(level.boards, node), board)
    ):
        return node
    new_node: int = level.node_count
    level.node_count += 1
    level.transposition_table[entry] = tag << 16 | new_node
    level.discs[new_node] = disc
    write_board(level.boards, new_node, board)
    return new_node


@kernel
def _expand_nodes(
    search: ExpectimaxSearch, depth: int, start: int, end: int, clock: RiseClock
) -> None:
    """Refill the next level with each sample of each column of the nodes `start` to `end − 1`."""
    level, next_level = search.levels[depth], search.levels[depth - 1]
    rules, sample_count = search.rules, search.sample_count
    clear_level(next_level)
    for node in range(start, end):
        state = create_state(read_board(level.boards, node), level.discs[node], clock)
        seed = compute_node_seed(state, depth)
        discs = level.next_discs[(node - start) * sample_count :]
        for sample_index in range(sample_count):
            uniform = sample_stratified_uniform(seed ^ DISC_TAG, 0, sample_index, sample_count)
            discs[sample_index] = get_disc_quantile(rules, uniform)

        column_mask = search.action_filter.select_columns(state, search.depth - depth)
        level.column_masks[node] = column_mask
        for column in range(SIZE):
            if not column_mask >> column & 1:
                continue
            first_edge = ((node - start) * SIZE + column) * sample_count
            sample_index = 0
            while sample_index < sample_count:
                sampler = StratifiedSampler(seed ^ REVEAL_TAG, sample_index, sample_count, 0)
                transition = apply_move(rules, state, column, sampler, NullObserver())
                # Without reveals, the samples of a move differ only in the next disc.
                repeat_count = 1 if transition.reveals else sample_count
                child = TERMINAL_NODE
                for sample in range(sample_index, sample_index + repeat_count):
                    if transition.end == ALIVE and (depth > 1 or sample == sample_index):
                        child = add_node(next_level, transition.board, discs[sample] * (depth > 1))
                    level.points[first_edge + sample] = transition.points
                    level.children[first_edge + sample] = child
                sample_index += repeat_count


@jit
def _compute_q_value(
    search: ExpectimaxSearch, depth: int, start: int, node: int, column: int
) -> float:
    """Return the mean over the samples, summed in order, since rounding can break a tie."""
    level, next_level = search.levels[depth], search.levels[depth - 1]
    evaluator, sample_count = search.evaluator, search.sample_count
    if not level.column_masks[node] >> column & 1:
        return NO_VALUE
    first_edge = ((node - start) * SIZE + column) * sample_count
    total = 0.0
    for sample_index in range(sample_count):
        child = level.children[first_edge + sample_index]
        is_terminal = child == TERMINAL_NODE
        value = evaluator.get_terminal_value() if is_terminal else next_level.values[child]
        if depth == 1 and not is_terminal:
            disc = level.next_discs[(node - start) * sample_count + sample_index]
            value = evaluator.condition_on_disc(value, read_board(next_level.boards, child), disc)
        total += evaluator.backup_value(level.points[first_edge + sample_index], value)
    return total / sample_count
