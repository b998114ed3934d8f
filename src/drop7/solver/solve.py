"""`solve_game`: the solver's entry point, with its limits and its handling of Ctrl-C."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import dataclass

from drop7.errors import Drop7Error, check_int_range, truncate_repr
from drop7.game import Game
from drop7.game.sequence import SEQUENCE_DISCS
from drop7.parallel.threads import resolve_thread_count
from drop7.solver.beam import BeamSearch, create_root_beam, estimate_bytes_per_node
from drop7.solver.kernels import MAX_WIDTH, SCORE
from drop7.solver.schedule import create_schedule

DEFAULT_WIDTH = 200_000
DEFAULT_MEMORY_MIB = 2_048
_DEFAULT_NODE_COUNT = DEFAULT_WIDTH * len(SEQUENCE_DISCS)

_MEBIBYTE = 2**20
_MAX_MEMORY_MIB = 2**24
_INTERRUPTED_WIDTH = 500


@dataclass(frozen=True, slots=True)
class Solution:
    """The best line found.

    Attributes:
        game: A copy of the solved game after the line's last move.
        width: The beam width of the search.
        interrupted: Whether Ctrl-C narrowed the beam for the rest of the game.
    """

    game: Game
    width: int
    interrupted: bool

    @property
    def score(self) -> int:
        return self.game.score

    @property
    def columns(self) -> str:
        """One digit per move from the start of the game, counting columns from 0."""
        return self.game.columns


def solve_game(
    game: Game,
    *,
    width: int | None = None,
    memory_mib: int | None = None,
    threads: int | None = None,
    progress: Callable[[int, int, int], None] | None = None,
) -> Solution:
    """Search for the highest-scoring continuation of `game`, with all discs and reveals known.

    `game` is not modified. After Ctrl-C, a narrow beam completes the best lines so far and the
    result has `interrupted` set; a second Ctrl-C raises `KeyboardInterrupt`.

    Args:
        game: A new or partly played game, seeded or scripted, in any mode.
        width: The number of nodes kept after each move. Time and memory are proportional to it.
            The default is `DEFAULT_WIDTH`, or less for a game longer than Sequence or a
            lower `memory_mib`.
        memory_mib: The limit on the search's arrays, in MiB. The default is `DEFAULT_MEMORY_MIB`.
        threads: The thread count, which never changes the result. The default is one per core.
        progress: Called after each move with the number of moves searched, the number to search,
            and the highest score so far.
    """
    if not isinstance(game, Game):
        raise Drop7Error(f"game must be a Game, not {truncate_repr(game)}")
    thread_count = resolve_thread_count(threads)
    schedule = create_schedule(game)
    memory_mib = DEFAULT_MEMORY_MIB if memory_mib is None else memory_mib
    width = _resolve_width(width, memory_mib, len(schedule))

    beam, next_width, is_interrupted = create_root_beam(game, schedule), width, False
    while len(beam.nodes):
        try:
            # Leaving the block waits for running chunks, so a step can be repeated after Ctrl-C.
            with ThreadPoolExecutor(thread_count) as executor:
                search = BeamSearch(game, schedule, width, executor, thread_count)
                while len(beam.nodes):
                    beam = search.advance_beam(beam, next_width)
                    if progress:
                        score = beam.nodes[:, SCORE].max(initial=beam.best_score)
                        progress(beam.move_index, len(schedule), int(score))
        except KeyboardInterrupt:
            if is_interrupted:
                raise
            next_width, is_interrupted = min(width, _INTERRUPTED_WIDTH), True

    solved_game = copy(game)
    for column in beam.best_columns:
        solved_game.play(int(column))
    if beam.best_columns and solved_game.score != beam.best_score:
        raise RuntimeError(f"the line replays to {solved_game.score}, expected {beam.best_score}")
    return Solution(solved_game, width, is_interrupted)


def _resolve_width(width: int | None, memory_mib: int, move_count: int) -> int:
    memory_mib = check_int_range("the memory limit in MiB", memory_mib, 1, _MAX_MEMORY_MIB)
    node_bytes = estimate_bytes_per_node(move_count)
    max_width = memory_mib * _MEBIBYTE // node_bytes
    if width is None:
        return min(DEFAULT_WIDTH, _DEFAULT_NODE_COUNT // max(move_count, 1), max_width)
    width = check_int_range("the beam width", width, 1, MAX_WIDTH)
    if width > max_width:
        required_mib = -(-width * node_bytes // _MEBIBYTE)
        raise Drop7Error(
            f"a beam width of {width:,} needs {required_mib:,} MiB, and the memory limit is "
            f"{memory_mib:,} MiB: raise the limit, or use a width of at most {max_width:,}"
        )
    return width
