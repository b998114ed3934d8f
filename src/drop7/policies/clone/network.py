"""The clone's network: one hidden layer that scores the columns of a position, in doubles.

Its inputs are ten for each cell (one for each code), seven for the disc and five for the moves to
the rise. A column's score is the mean of its outputs on the board and on the mirror image.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from drop7.errors import Drop7Error, check_int_range
from drop7.formats.weights import load_weights, save_weights
from drop7.game import Position
from drop7.game.board import (
    ALL_CELLS,
    CRACKED,
    DOWN,
    SIZE,
    SOLID,
    Board,
    canonical,
    code_at,
    differences,
    mirrored,
    read_board,
    same_board,
)
from drop7.game.modes import FIRST_LEVEL, MOVES_PER_RISE
from drop7.game.move import State
from drop7.game.position import to_state
from drop7.jit import Struct, allocate_struct, jit, kernel
from drop7.jit.bits import count_trailing_zeros, popcount
from drop7.jit.memory import allocate_structs, make_aligned_dtype
from drop7.jit.simd import load_row, max_lanes, store_row

CODE_COUNT = CRACKED + 1
DISC_INPUT_OFFSET = CODE_COUNT * SIZE * SIZE
RISE_INPUT_OFFSET = DISC_INPUT_OFFSET + SIZE
INPUT_COUNT = RISE_INPUT_OFFSET + MOVES_PER_RISE
MAX_WIDTH = 512

FILE_KIND, _FORMAT_VERSION = "clone network", 1
_LANE_COUNT = 8  # LLVM keeps a vector in registers only if its length is a power of two
_DISC, _MOVES_TO_RISE = 4, 5  # the fields of a state row, after the four planes of its board


def stack(positions: Iterable[Position]) -> NDArray[np.int64]:
    """Encode `positions` as state rows, the input of `CloneModel.scores`."""
    states = map(to_state, positions)
    rows = [(*state.board, state.disc, state.moves_to_rise) for state in states]
    return np.array(rows, np.int64).reshape(-1, _MOVES_TO_RISE + 1)


@jit
def read_state(states: NDArray[np.int64], i: int) -> State:
    return State(read_board(states, i), states[i, _DISC], states[i, _MOVES_TO_RISE], FIRST_LEVEL)


class CloneNetwork(NamedTuple):
    """One thread's view of the weights. Call `refresh_tables` after any change to them.

    Most cells are empty, or solid gray near the floor. So the first layer starts from a base board
    of full gray rows, and adds a delta for each cell that differs from it.
    """

    weights: Struct
    scratch: Struct

    @jit
    def score_columns(self, state: State, scores: NDArray[np.float64]) -> None:
        weights, scratch = self
        self._compute_first_layer(state)
        direct_outputs = mirror_outputs = load_row(weights.b2, 0)
        for block in range(len(weights.w2) // _LANE_COUNT):
            for lane in range(_LANE_COUNT):
                row = load_row(weights.w2, _LANE_COUNT * block + lane)
                direct_outputs += scratch.hidden[0, block, lane] * row
                mirror_outputs += scratch.hidden[1, block, lane] * row
        store_row(scratch.outputs, 0, direct_outputs)
        store_row(scratch.outputs, 1, mirror_outputs)
        for column in range(SIZE):
            scores[column] = 0.5 * (
                scratch.outputs[0, column] + scratch.outputs[1, SIZE - 1 - column]
            )

    @jit
    def get_hidden_activation(self, side: int, unit: int) -> float:
        """Return the output of `unit` for the last board (`side` 0) or its mirror (`side` 1)."""
        return float(self.scratch.hidden[side, unit // _LANE_COUNT, unit % _LANE_COUNT])

    @jit
    def _compute_first_layer(self, state: State) -> None:
        scratch = self.scratch
        # A board and its mirror image take the same steps, so the results are bit-identical.
        board, is_mirrored = canonical(state.board)
        is_symmetric = same_board(board, mirrored(board))
        gray_row_count = min((popcount(board.grays & ~board.ones) + 2) // SIZE, SIZE)
        base_board = Board(0, 0, 0, ALL_CELLS & -1 << DOWN * (SIZE - gray_row_count))
        cells, delta_count = differences(board, base_board), 0
        while cells:
            cell = count_trailing_zeros(cells)
            cells &= cells - 1
            scratch.delta_indices[delta_count] = _get_delta_index(
                base_board.grays >> cell & 1, code_at(board, cell), cell
            )
            delta_count += 1

        disc_clock_index = DOWN * (state.disc & 7) + (state.moves_to_rise & 7)
        for block in range(len(scratch.deltas)):
            direct_sum = load_row(scratch.base_activations, (block, gray_row_count))
            direct_sum += load_row(scratch.disc_clock_weights, (block, disc_clock_index))
            mirror_sum = direct_sum
            for delta_index in scratch.delta_indices[:delta_count]:
                direct_sum += load_row(scratch.deltas, (block, delta_index))
                mirrored_index = (delta_index ^ 7) - 1
                mirror_sum += load_row(scratch.deltas, (block, mirrored_index))
            store_row(scratch.hidden, (int(is_mirrored), block), max_lanes(direct_sum, 0.0))
            store_row(
                scratch.hidden,
                (1 - is_mirrored, block),
                max_lanes(direct_sum if is_symmetric else mirror_sum, 0.0),
            )


@jit
def _get_delta_index(was_gray: int, code: int, cell: int) -> int:
    return (was_gray << 4 | code) << 6 | cell


@kernel
def refresh_tables(network: CloneNetwork) -> None:
    """Recompute the first layer's lookup tables from `network.weights`."""
    weights, scratch = network
    for unit in range(len(weights.w2)):
        block, lane, w1 = unit // _LANE_COUNT, unit % _LANE_COUNT, weights.w1[:, unit]
        base_activation = weights.b1[0, unit]
        for index in range(SIZE * SIZE):
            cell, inputs = index + index // SIZE, w1[CODE_COUNT * index :]
            base_activation += inputs[0]
            for code in range(CODE_COUNT):
                scratch.deltas[block, _get_delta_index(0, code, cell), lane] = (
                    inputs[code] - inputs[0]
                )
                scratch.deltas[block, _get_delta_index(1, code, cell), lane] = (
                    inputs[code] - inputs[SOLID]
                )
        scratch.base_activations[block, 0, lane] = base_activation
        for gray_row_count in range(1, SIZE + 1):
            for column in range(SIZE):
                base_activation += scratch.deltas[
                    block, _get_delta_index(0, SOLID, DOWN * (SIZE - gray_row_count) + column), lane
                ]
            scratch.base_activations[block, gray_row_count, lane] = base_activation
        for disc in range(SIZE):
            for clock_index in range(MOVES_PER_RISE):
                weight_sum = w1[DISC_INPUT_OFFSET + disc] + w1[RISE_INPUT_OFFSET + clock_index]
                scratch.disc_clock_weights[block, DOWN * (disc + 1) + clock_index + 1, lane] = (
                    weight_sum
                )


@kernel
def _score_states(
    network: CloneNetwork, states: NDArray[np.int64], scores: NDArray[np.float64]
) -> None:
    for i in range(len(states)):
        network.score_columns(read_state(states, i), scores[i])


class CloneModel:
    """A clone's weights, initialized to zero.

    `tensors` and `flat` are views of the same memory. `flat` includes the SIMD padding, which
    stays zero.
    """

    def __init__(self, width: int) -> None:
        self.width = width = check_int_range("the width", width, 1, MAX_WIDTH)
        self._block_count = -(-width // _LANE_COUNT)
        self.units = units = _LANE_COUNT * self._block_count
        fields = make_aligned_dtype(
            w1=(np.float64, (INPUT_COUNT, units)),
            b1=(np.float64, (1, units)),
            w2=(np.float64, (units, _LANE_COUNT)),
            b2=(np.float64, (1, _LANE_COUNT)),
        )
        memory = allocate_structs(fields, 1)
        self.weights = weights = memory[0]
        self.flat: NDArray[np.float64] = memory.view(np.uint8).view(np.float64)
        self.tensors: dict[str, NDArray[np.float64]] = {
            "w1": weights["w1"][:, :width],
            "b1": weights["b1"][0, :width],
            "w2": weights["w2"][:width, :SIZE],
            "b2": weights["b2"][0, :SIZE],
        }

    @classmethod
    def load_file(cls, path: Path) -> CloneModel:
        tensors = load_weights(path, FILE_KIND, _FORMAT_VERSION).tensors
        model = cls(np.size(tensors.get("b1", 0)))
        for name, tensor in model.tensors.items():
            if name not in tensors or tensors[name].shape != tensor.shape:
                raise Drop7Error(f"{path} has no tensor {name} of shape {tensor.shape}")
            tensor[...] = tensors[name]
        if not (abs(model.flat) <= 1e15).all():
            raise Drop7Error(f"{path} holds weights that are not finite numbers within ±1e15")
        return model

    @staticmethod
    def read_metadata(path: Path) -> dict[str, Any]:
        """Return the `metadata` that `save_file` wrote to `path`."""
        return load_weights(path, FILE_KIND, _FORMAT_VERSION).metadata

    def save_file(self, path: Path, metadata: Mapping[str, Any]) -> None:
        save_weights(path, FILE_KIND, _FORMAT_VERSION, self.tensors, metadata)

    def create_network(self) -> CloneNetwork:
        # The tables cover every bit pattern, so no state row can index out of bounds.
        scratch = allocate_struct(
            base_activations=(np.float64, (self._block_count, SIZE + 1, _LANE_COUNT)),
            disc_clock_weights=(np.float64, (self._block_count, DOWN * DOWN, _LANE_COUNT)),
            deltas=(np.float64, (self._block_count, 2 * 16 * 64, _LANE_COUNT)),
            delta_indices=(np.int64, (64,)),
            hidden=(np.float64, (2, self._block_count, _LANE_COUNT)),
            outputs=(np.float64, (2, _LANE_COUNT)),
        )
        network = CloneNetwork(self.weights, scratch)
        refresh_tables(network)
        return network

    def scores(self, states: NDArray[np.int64]) -> NDArray[np.float64]:
        """Return seven scores for each row of `states`. Those of full columns are meaningless."""
        if not isinstance(states, np.ndarray) or states.shape[1:] != (_MOVES_TO_RISE + 1,):
            raise Drop7Error(f"states must come from stack(positions), got {states!r:.60}")
        scores = np.empty((len(states), SIZE))
        _score_states(self.create_network(), np.ascontiguousarray(states, np.int64), scores)
        return scores
