"""The report of a long run, through the command."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from drop7 import run
from drop7.arena import Store
from drop7.benchmarks.harness import BenchmarkHarness, Measurement


def run_benchmark(bench: BenchmarkHarness) -> Iterator[Measurement]:
    game_count = 200 if bench.quick else 100_000
    with TemporaryDirectory() as directory:
        store, report_path = Store(Path(directory, "games.sqlite")), Path(directory, "report.html")
        run("fair:depth=1", games=game_count, luck=False, store=store)
        store.close()
        seconds = bench.measure_command_time(
            "report", "--store", str(store.path), "--out", str(report_path)
        )
    yield Measurement(f"The report of {game_count:,} games", seconds, "s", at_most=10)
