"""Policies that do not look ahead."""

from typing import NamedTuple

import numpy as np

from drop7.game.board import CENTRE_OUT, SIZE, board_hash, legal_columns
from drop7.game.modes import KernelRules
from drop7.game.move import State, get_state_key
from drop7.game.random import UINT32_MASK, hash_uint32
from drop7.jit import Struct, jit
from drop7.jit.bits import count_trailing_zeros, logical_shift_right, popcount
from drop7.policies.compiled import CompiledPolicy
from drop7.policies.parameters import Parameter

# For each set of legal columns, the one nearest the centre.
_CENTREMOST = np.array(
    [next((c for c in CENTRE_OUT if legal_mask >> c & 1), 0) for legal_mask in range(1 << SIZE)]
)


class CentreKernel(NamedTuple):
    @jit
    def select_action(self, state: State, cancellation: Struct) -> int:
        return int(_CENTREMOST[legal_columns(state.board)])


class LeftmostKernel(NamedTuple):
    @jit
    def select_action(self, state: State, cancellation: Struct) -> int:
        return int(count_trailing_zeros(legal_columns(state.board)))


class RandomKernel(NamedTuple):
    rules: KernelRules
    seed: int

    @jit
    def select_action(self, state: State, cancellation: Struct) -> int:
        salt = self.seed << 6 | get_state_key(self.rules, state)
        legal_mask = legal_columns(state.board)
        skip_count = (
            hash_uint32(logical_shift_right(board_hash(state.board, salt), 32))
            * popcount(legal_mask)
            >> 32
        )
        for _ in range(skip_count):
            legal_mask &= legal_mask - 1
        return int(count_trailing_zeros(legal_mask))


class Centre(CompiledPolicy):
    """The first legal column, from the centre out."""

    name = "centre"

    def create_kernel(self) -> CentreKernel:
        return CentreKernel()


class Leftmost(CompiledPolicy):
    """The first legal column from the left."""

    name = "leftmost"

    def create_kernel(self) -> LeftmostKernel:
        return LeftmostKernel()


class Random(CompiledPolicy):
    """A legal column at random. The same position always gets the same one."""

    name = "random"
    seed = Parameter(0, "the seed of the hash that selects the column", 0, UINT32_MASK)

    def create_kernel(self) -> RandomKernel:
        return RandomKernel(self.rules.to_kernel_rules(), self.seed)
