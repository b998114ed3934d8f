import hashlib
import math
import pkgutil
from dataclasses import asdict
from importlib import import_module
from typing import Annotated

from typer import Argument, Option

from drop7.cli import options
from drop7.cli.output import print_json, print_result
from drop7.cli.progress import show_progress_bar
from drop7.errors import Drop7Error, make_unknown_name_error
lazy from drop7 import benchmarks
lazy from drop7.benchmarks import harness
lazy from drop7.benchmarks.harness import Measurement
lazy from drop7.display.tables import Table

_YARDSTICK_HELP = (
    "This machine's yardstick reading, to scale the peer's figures and the targets "
    "[default: as fast as the peer's machine]"
)


def run_command(
    names: Annotated[
        list[str] | None, Argument(metavar="[NAME]...", help="Which benchmarks. [default: all]")
    ] = None,
    yardstick: Annotated[
        float | None, Option("--yardstick", metavar="SECONDS", help=_YARDSTICK_HELP)
    ] = None,
    quick: Annotated[bool, Option("--quick", help="Do little work, for rough figures.")] = False,
    signature: Annotated[bool, Option("--signature", help="Only the signature.")] = False,
    json: options.Json = False,
) -> None:
    """Time the features, and print a behaviour signature.

    The signature is a digest of values and games. A refactoring or a speed-up must not change it.
    """

    known_names = sorted(
        {entry.name for entry in pkgutil.iter_modules(benchmarks.__path__)} - {"harness"}
    )
    if unknown_names := [name for name in names or [] if name not in known_names]:
        raise make_unknown_name_error("benchmark", unknown_names[0], known_names)
    if yardstick is not None and not 0 < yardstick < math.inf:
        raise Drop7Error(f"the yardstick reading must be above 0 seconds, not {yardstick}")
    bench = harness.BenchmarkHarness(yardstick or harness.REFERENCE_YARDSTICK, quick)

    selected_names = [name for name in known_names if not names or name in names]
    measurements: list[Measurement] = []
    signatures = {}
    with show_progress_bar("benchmarks") as bar:
        for index, name in enumerate(selected_names):
            bar(index, len(selected_names), name, 0)
            module = import_module(f"{benchmarks.__name__}.{name}")
            if hasattr(module, "compute_signature"):  # first, since it also loads the kernels
                signatures[name] = _hash_results(module.compute_signature())
            if not signature:
                measurements += module.run_benchmark(bench)

    combined_signature = _hash_results(signatures)
    if json:
        rows = [asdict(f) | {"met": f.met, "times_peer": f.times_peer} for f in measurements]
        report = {
            "signature": combined_signature,
            "signatures": signatures,
            "yardstick": bench.yardstick,
        }
        print_json(report | {"figures": rows})
        return
    if measurements:
        print_result(
            Table(
                [
                    ["", "Unit", "Measured", "Target", "", "Peer", "Gain"],
                    *map(_format_row, measurements),
                ],
                2,
            )
        )
    if any(measurement.peer for measurement in measurements):
        scale = f"scaled to a yardstick of {yardstick} s" if yardstick else "on its own machine"
        print_result(f"\nThe peer is drop7-bench's Rust engine, {scale}.")
    if signatures:
        components = ", ".join(f"{name} {digest}" for name, digest in signatures.items())
        print_result(f"Signature {combined_signature} ({components})")


def _hash_results(results: object) -> str:
    return hashlib.sha256(repr(results).encode()).hexdigest()[:8]


def _format_row(measurement: Measurement) -> list[str]:
    def format_value(value: float | None, prefix: str = "", suffix: str = "") -> str:
        if value is None:
            return ""
        return f"{prefix}{format(value, ',.0f' if value >= 100 else '.3g')}{suffix}"

    return [
        measurement.name,
        measurement.unit,
        format_value(measurement.value),
        format_value(measurement.at_least, ">= ") or format_value(measurement.at_most, "<= "),
        {True: "met", False: "MISSED", None: ""}[measurement.met],
        format_value(measurement.peer),
        format_value(measurement.times_peer, suffix="x"),
    ]
