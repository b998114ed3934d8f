"""The solver on Sequence: the score and speed of a narrow beam."""

import time
from collections.abc import Iterator

from drop7.benchmarks.harness import BenchmarkHarness, Measurement
from drop7.game import Game, Rules
from drop7.game.modes import SEQUENCE
from drop7.solver import solve_game


def run_benchmark(bench: BenchmarkHarness) -> Iterator[Measurement]:
    width = 10 if bench.quick else 4_000
    game = Game(rules=Rules(mode=SEQUENCE))
    solve_game(game, width=1)  # load the kernels
    start_time = time.process_time()
    solution = solve_game(game, width=width, threads=1)
    seconds = time.process_time() - start_time
    yield Measurement(f"Sequence score, beam width {width:,}", solution.score, "points")
    yield Measurement("Solver speed, one thread", width * solution.game.moves / seconds, "nodes/s")
