"""The command as a new process: its start-up, its memory and its first compilation."""

import os
import subprocess
import sys
from collections.abc import Iterator
from tempfile import TemporaryDirectory

from drop7.benchmarks.harness import BenchmarkHarness, Measurement, load_timing_positions

# A child inherits its parent's peak RSS, so a small intermediate process measures the command.
_PEAK_MEMORY_SCRIPT = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak if sys.platform == "darwin" else peak * 1024)
"""


def run_benchmark(bench: BenchmarkHarness) -> Iterator[Measurement]:
    yield Measurement("drop7 --help", bench.measure_command_time("--help"), "s", at_most=0.3)

    analyze = ("analyze", load_timing_positions()[0].notation, "--policy", "fair:depth=2")
    yield Measurement(
        "drop7 analyze at depth 2", bench.measure_command_time(*analyze), "s", at_most=1
    )

    if sys.platform != "win32":
        cap = "2" if bench.quick else "20"
        run_command = [sys.executable, "-m", "drop7", "run", "fair", "--games", "4", "--cap", cap]
        command = [sys.executable, "-c", _PEAK_MEMORY_SCRIPT, *run_command, "--store", ":memory:"]
        subprocess.run(command, check=True, capture_output=True)  # compiling has a higher peak
        peak_bytes = int(subprocess.run(command, check=True, capture_output=True).stdout)
        yield Measurement("Peak memory of a run at depth 4", peak_bytes / 1e6, "MB", at_most=400)

    if not bench.quick:
        yield Measurement(
            "First drop7 compare, compiling", _measure_cold_start(bench), "s", at_most=30
        )


def _measure_cold_start(bench: BenchmarkHarness) -> float:
    command = [sys.executable, "-m", "drop7", "compare", "fair:depth=2", "fair:depth=1"]
    command += ["--games", "10", "--store", ":memory:"]
    with TemporaryDirectory() as cache_directory:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache_directory}
        return bench.measure_wall_time(
            lambda: subprocess.run(command, check=True, capture_output=True, env=environment),
            repeats=1,
        )
