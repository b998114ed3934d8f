"""AdamW over mirror-tied weights, which skips the blocks whose gradient is zero."""

import numpy as np
from numpy.typing import NDArray

from drop7.evaluators.network.line_nnue.model import (
    MIRROR_BLOCK_SIZE,
    WEIGHT_LIMIT,
    Architecture,
    mirror_layers,
)
from drop7.jit import Struct, kernel
from drop7.jit.memory import allocate_structs, make_aligned_dtype
from drop7.jit.simd import (
    broadcast_like,
    load_row,
    mask_to_bits,
    max_lanes,
    min_lanes,
    square_root,
    store_row,
)
from drop7.training.value.config import FloatLayers

_BETA1, _BETA2 = 0.9, 0.995
_WEIGHT_DECAY = 0.02
# Multipliers of the learning rate. The head's inputs are large and all positive, so large steps
# would leave its ReLUs permanently inactive.
_RATE_MULTIPLIERS = {"tables": 1.0, "head_lines": 0.05, "head_mixes": 0.1}
_DEFAULT_RATE_MULTIPLIER = 0.2
# Indices of the buffers, which all have the layout of the weights. One gradient per thread follows.
_WEIGHTS, _EMA_WEIGHTS, _FIRST_MOMENTS, _SECOND_MOMENTS, _GRADIENTS = range(5)


class SparseAdam:
    """The float32 weights, their EMA, Adam's moments, and one gradient buffer per thread."""

    def __init__(self, architecture: Architecture, layers: FloatLayers, thread_count: int) -> None:
        shapes = architecture.shapes
        dtype = make_aligned_dtype(**{name: (np.float32, shape) for name, shape in shapes.items()})
        self._buffers: NDArray[np.void] = allocate_structs(dtype, _GRADIENTS + thread_count)
        self.weights: Struct = self._buffers[_WEIGHTS]
        self.ema_weights: Struct = self._buffers[_EMA_WEIGHTS]
        self.gradients = self._buffers[_GRADIENTS:]
        self._block_buffers = self._buffers.view(
            make_aligned_dtype(
                blocks=(np.float32, (dtype.itemsize // (4 * MIRROR_BLOCK_SIZE), MIRROR_BLOCK_SIZE))
            )
        )

        # Fill each block with its index and mirror the layers, to find the tied pairs of blocks.
        flat_weights = self.state[_WEIGHTS]
        flat_weights[:] = np.arange(len(flat_weights)) // MIRROR_BLOCK_SIZE
        for name, layer in mirror_layers({name: self.weights[name] for name in shapes}).items():
            self.weights[name] = layer
        mirror_indices = flat_weights[::MIRROR_BLOCK_SIZE].astype(np.int32)
        indices = np.flatnonzero(np.arange(len(mirror_indices)) <= mirror_indices).astype(np.int32)
        self._tied_pairs = np.column_stack([indices, mirror_indices[indices]])
        for name in shapes:
            self.weights[name] = _RATE_MULTIPLIERS.get(name, _DEFAULT_RATE_MULTIPLIER)
        self._rate_multipliers = flat_weights[::MIRROR_BLOCK_SIZE][indices]

        flat_weights[:] = 0
        for name in shapes:
            self.weights[name] = layers[name]
        blocks = flat_weights.reshape(-1, MIRROR_BLOCK_SIZE)
        blocks[self._tied_pairs[:, 1]] = blocks[self._tied_pairs[:, 0]]
        self.update_ema(1.0)

    @property
    def state(self) -> NDArray[np.float32]:
        """A writable `[4, parameter_count]` view: the weights, their EMA and the two moments."""
        return self._buffers[:_GRADIENTS].view(np.float32).reshape(_GRADIENTS, -1)

    def update_ema(self, fraction: float) -> None:
        state = self.state
        state[_EMA_WEIGHTS] += fraction * (state[_WEIGHTS] - state[_EMA_WEIGHTS])

    def apply_gradients(self, learning_rate: float, step: int, thread_index: int) -> None:
        """Update one thread's shard of the weights and zero its gradients. `step` starts at 1."""
        learning_rate *= (1 - _BETA2**step) ** 0.5 / (1 - _BETA1**step)
        pair_count, thread_count = len(self._tied_pairs), len(self.gradients)
        shard = slice(*(pair_count * i // thread_count for i in (thread_index, thread_index + 1)))
        _update_blocks(
            self._block_buffers,
            self._tied_pairs[shard],
            self._rate_multipliers[shard],
            learning_rate,
        )


@kernel
def _update_blocks(
    buffers: NDArray[np.void],
    tied_pairs: NDArray[np.int32],
    rate_multipliers: NDArray[np.float32],
    learning_rate: float,
) -> None:
    weights = buffers[_WEIGHTS].blocks
    first_moments, second_moments = buffers[_FIRST_MOMENTS].blocks, buffers[_SECOND_MOMENTS].blocks
    for i in range(len(tied_pairs)):
        block, mirror_block = tied_pairs[i]
        gradient = broadcast_like(weights, 0.0)
        for buffer_index in range(_GRADIENTS, len(buffers)):
            gradient += load_row(buffers[buffer_index].blocks, block) + load_row(
                buffers[buffer_index].blocks, mirror_block
            )
        if not mask_to_bits(gradient != 0.0, 0):
            continue
        for buffer_index in range(_GRADIENTS, len(buffers)):
            store_row(buffers[buffer_index].blocks, block, 0.0)
            store_row(buffers[buffer_index].blocks, mirror_block, 0.0)

        # The 1e-30 terms keep the moments of inactive units out of slow subnormal floats.
        first_moment = _BETA1 * load_row(first_moments, block) + (1 - _BETA1) * gradient + 1e-30
        second_moment = (
            _BETA2 * load_row(second_moments, block) + (1 - _BETA2) * gradient * gradient + 1e-30
        )
        store_row(first_moments, block, first_moment)
        store_row(second_moments, block, second_moment)
        step_size = learning_rate * rate_multipliers[i]
        update = step_size * first_moment / (square_root(second_moment) + 1e-6)
        weight = load_row(weights, block) * (1 - step_size * _WEIGHT_DECAY) - update
        weight = min_lanes(max_lanes(weight, -WEIGHT_LIMIT), WEIGHT_LIMIT)
        store_row(weights, block, weight)
        store_row(weights, mirror_block, weight)
