"""Seed ranges, and the seeds that are reserved for held-out tests."""

import operator
from collections.abc import Sequence

from drop7.errors import Drop7Error, check_int_range

MAX_SEED = 2**32 - 1
RESERVED_SEEDS = (range(0x7D000000, 0x7D010000), range(0xD7000000, 0xD7000100))


def check_seeds(seeds: Sequence[int]) -> None:
    """Reject seeds that exceed 32 bits, or that drop7-bench reserves for its final tests."""
    is_range = isinstance(seeds, range)
    for seed in (seeds[0], seeds[-1]) if is_range and seeds else seeds:
        check_int_range("a seed", seed, 0, MAX_SEED)
    for seed_range in RESERVED_SEEDS:
        is_larger = is_range and len(seeds) > len(seed_range)
        smaller_range, larger_range = (seed_range, seeds) if is_larger else (seeds, seed_range)
        if any(operator.index(seed) in larger_range for seed in smaller_range):
            raise Drop7Error(
                f"seeds {seed_range[0]:#x} to {seed_range[-1]:#x} are sealed for drop7-bench's "
                "final tests"
            )


def make_seed_range(seed: int, games: int, max_games: int) -> range:
    """Return `games` consecutive seeds from `seed`, after checking them."""
    games = check_int_range("games", games, 1, max_games)
    seed = check_int_range("a seed", seed, 0, MAX_SEED)
    seeds = range(seed, seed + games)
    check_seeds(seeds)
    return seeds


def ranges_overlap(a: range, b: range) -> bool:
    return a.start < b.stop and b.start < a.stop
