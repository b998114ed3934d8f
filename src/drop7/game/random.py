"""The hashes and generators behind every random number, on unsigned 32-bit integers."""

from drop7.game.board import DOWN, SIZE, Board, code_at
from drop7.jit import jit
from drop7.jit.bits import logical_shift_right, wrapping_mul

UINT32_MASK = 0xFFFFFFFF
HASH_MULTIPLIER_A = 0x9E3779B9
HASH_MULTIPLIER_B = 0x85EBCA6B


@jit
def hash_uint32(x: int) -> int:
    """Return the "lowbias32" hash of the low 32 bits of `x`."""
    x &= UINT32_MASK
    x = (x ^ x >> 16) * 0x7FEB352D & UINT32_MASK
    x = wrapping_mul(x ^ x >> 15, 0x846CA68B) & UINT32_MASK
    return int(x ^ x >> 16)


@jit
def to_disc_number(x: int) -> int:
    """Map 32 uniform random bits to a number from 1 to 7."""
    return 1 + (SIZE * x >> 32)


@jit
def generate_mulberry32(state: int, index: int) -> int:
    """Return output `index`, counting from 1, of the Mulberry32 generator."""
    counter = (state + (wrapping_mul(index, 0x6D2B79F5) & UINT32_MASK)) & UINT32_MASK
    first_hash = wrapping_mul(counter ^ counter >> 15, counter | 1) & UINT32_MASK
    second_hash = (
        first_hash
        ^ (first_hash + (wrapping_mul(first_hash ^ first_hash >> 7, first_hash | 61) & UINT32_MASK))
        & UINT32_MASK
    )
    return int(second_hash ^ second_hash >> 14)


@jit
def sample_stratified_uniform(seed: int, event: int, sample_index: int, sample_count: int) -> float:
    """Return a uniform variate in [0, 1). For one `event`, each sample has its own stratum."""
    event_hash = hash_uint32(seed ^ (event + 1) * HASH_MULTIPLIER_B)
    stratum = sample_index + event_hash % sample_count
    if stratum >= sample_count:
        stratum -= sample_count
    offset = hash_uint32(event_hash ^ (sample_index + 1) * HASH_MULTIPLIER_A) / 2**32
    return (stratum + offset) / sample_count


@jit
def sample_stratified(seed: int, event: int, sample_index: int, sample_count: int) -> int:
    """Map `sample_stratified_uniform` to a number from 1 to 7."""
    return 1 + int(SIZE * sample_stratified_uniform(seed, event, sample_index, sample_count))


@jit
def hash_fnv1a(offset_basis: int, prime: int, board: Board, disc: int) -> int:
    """Return the FNV-1a hash, modulo 2⁶⁴, of each cell's code plus one and then `disc`."""
    x = offset_basis
    for row in range(SIZE):
        for column in range(SIZE):
            x = wrapping_mul(x ^ (code_at(board, DOWN * row + column) + 1), prime)
    return int(wrapping_mul(x ^ disc, prime))


@jit
def hash_position(board: Board, disc: int, moves_to_rise: int) -> int:
    """Return the 32-bit hash that seeds the samples of the published searches."""
    return hash_fnv1a(0x811C9DC5, 0x01000193, board, disc) & UINT32_MASK ^ moves_to_rise


@jit
def hash_splitmix64(x: int) -> int:
    """Return the SplitMix64 hash of 64 bits."""
    x = wrapping_mul(x ^ logical_shift_right(x, 30), 0xBF58476D1CE4E5B9 - 2**64)
    x = wrapping_mul(x ^ logical_shift_right(x, 27), 0x94D049BB133111EB - 2**64)
    return int(x ^ logical_shift_right(x, 31))
