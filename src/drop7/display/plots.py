"""SVG plots of runs and comparisons."""

import base64
import io
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from html import escape
from itertools import cycle
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import (
    EngFormatter,
    Formatter,
    FuncFormatter,
    LogLocator,
    NullFormatter,
    PercentFormatter,
)

from drop7 import defaults
from drop7.display.plot_data import DifferenceData, RunData
from drop7.display.tables import format_duration
from drop7.display.text import escape_line
from drop7.stats.sequential import MIN_SEQUENTIAL_GAMES, StoppingRule

# Okabe and Ito's colours, which the colour-blind can tell apart. The baseline is gray.
_COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_GRAY = "#555555"
_MAX_POINTS = 600
_STYLE: Any = {
    "font.size": 9.5,
    "text.parse_math": False,  # a policy's name is text
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "grid.color": "#ececec",
    "legend.frameon": False,
    "svg.fonttype": "none",  # the browser draws the text, and has fonts for every script
    "svg.hashsalt": "drop7",
}


class _Arm(NamedTuple):
    run: RunData
    style: dict[str, Any]
    difference: DifferenceData | None


type _DrawFunction = Callable[[Axes, list[_Arm]], Sequence[Any]]


def render_plots(
    runs: Sequence[RunData],
    differences: Sequence[DifferenceData] = (),
    stopping: StoppingRule | None = None,
) -> Iterator[str]:
    """Yield an HTML image for each applicable plot. The last of `runs` is the baseline."""
    styles = cycle(
        [{"color": color, "linestyle": dash} for dash in ("-", "--", ":") for color in _COLORS]
    )
    arms = [_Arm(difference.candidate, next(styles), difference) for difference in differences]
    baseline = _Arm(runs[-1], {"color": _GRAY} if arms else next(styles), None)
    yield _render_plot("Survival", _draw_survival, [*arms, baseline])
    yield _render_plot("Scores", _draw_scores, [*arms, baseline])
    if arms:
        yield _render_plot("Paired differences", _draw_differences, arms)
        yield _render_plot(
            "Running estimate", partial(_draw_running_estimate, stopping=stopping), arms
        )
        yield _render_plot("Strength against time", _draw_strength, [*arms, baseline])


def render_strength_plot(runs: Sequence[RunData]) -> str:
    """Return an HTML image of mean score against time per move; `runs` may differ in seeds."""
    styles = cycle([{"color": color, "marker": shape} for shape in "osD^" for color in _COLORS])
    return _render_plot(
        "Strength against time", _draw_strength, [_Arm(run, next(styles), None) for run in runs]
    )


def _render_plot(title: str, draw: _DrawFunction, arms: list[_Arm]) -> str:
    """Return the plot as an HTML image. `draw` returns one legend handle per arm."""
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        # Matplotlib's fonts only measure the text, so a glyph that they lack is still drawn.
        warnings.filterwarnings("ignore", "Glyph .* missing from font", UserWarning)
        figure = Figure((5.4, 3.3 + 0.19 * len(arms)), layout="constrained")
        axes = figure.add_subplot(title=title)
        names = [escape_line(arm.run.policy) for arm in arms]
        names = [name if len(name) <= 64 else f"{name[:30]}…{name[-30:]}" for name in names]
        figure.legend(draw(axes, arms), names, loc="outside lower left")
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", metadata={"Date": None})
    data = base64.b64encode(svg.getvalue()).decode()
    return f'<img alt="{escape(title)}" src="data:image/svg+xml;base64,{data}">'


def _draw_survival(axes: Axes, arms: list[_Arm]) -> Sequence[Any]:
    lines = []
    for run, style, _ in arms:
        lengths, ended_counts = np.unique(run.moves, return_counts=True)
        ended_counts[-1] -= run.censored  # censored games did not end
        survival = 1 - ended_counts.cumsum() / len(run.moves)
        lines += axes.step([0, *lengths], [1, *survival], where="post", **style)
    axes.set(xlabel="Moves", ylabel="Games still going", xlim=(0, None), ylim=(0, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return lines


def _draw_scores(axes: Axes, arms: list[_Arm]) -> Sequence[Any]:
    runs = [arm.run for arm in arms]
    score_limit = max(int(run.scores.max()) for run in runs) + 1
    # Scores cluster above multiples of the rise bonus, so other bin widths cause aliasing.
    bonus = runs[0].rules.rise_bonus or 1
    width = bonus * math.ceil(score_limit / _get_bin_count(len(runs[0].seeds)) / bonus)
    edges = np.arange(0, score_limit + width, width)
    patches = [
        axes.stairs(np.histogram(run.scores, edges)[0] / len(run.seeds), edges, lw=1.5, **style)
        for run, style, _ in arms
    ]
    axes.set(xlabel="Points", ylabel="Share of games", xlim=(0, None))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return patches


def _draw_differences(axes: Axes, arms: list[_Arm]) -> Sequence[Any]:
    differences = [arm.difference for arm in arms if arm.difference]
    deltas = [(difference.adjusted or difference).deltas for difference in differences]
    max_delta = max(1.0, *(float(np.abs(values).max()) for values in deltas))
    edges, patches = np.linspace(-max_delta, max_delta, _get_bin_count(len(deltas[0])) + 1), []
    for arm, values in zip(arms, deltas, strict=True):
        fractions = np.histogram(values, edges)[0] / len(values)
        patches.append(axes.stairs(fractions, edges, linewidth=1.5, **arm.style))
        axes.axvline(values.mean(), linewidth=0.8, **arm.style)
    axes.axvline(0, color=_GRAY, linewidth=0.8)
    suffix = _format_adjusted_label(differences[0].adjusted)
    label = f"Lead over the baseline, seed by seed{suffix}, and its mean"
    axes.set(xlabel=label, ylabel="Share of seeds")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return patches


def _draw_running_estimate(
    axes: Axes, arms: list[_Arm], stopping: StoppingRule | None
) -> Sequence[Any]:
    error_rate, lines = stopping.alpha if stopping else defaults.ERROR_RATE, []
    differences = [arm.difference for arm in arms if arm.difference]
    for arm, difference in zip(arms, differences, strict=True):
        sequence, game_count = difference.confidence_sequence, len(difference.deltas)
        # The first means have so much variance that they would dominate the y-axis range.
        first_game_count = MIN_SEQUENTIAL_GAMES // 3 if game_count >= MIN_SEQUENTIAL_GAMES else 1
        indices = (
            np.unique(np.geomspace(first_game_count, game_count, _MAX_POINTS).round().astype(int))
            - 1
        )
        lower, upper = (bound[indices] for bound in sequence.compute_bounds(error_rate))
        color = arm.style["color"]
        axes.fill_between(indices + 1, lower, upper, color=color, alpha=0.15, linewidth=0)
        axes.vlines(game_count, lower[-1], upper[-1], color=color)
        lines += axes.plot(
            indices + 1, sequence.mean[indices], marker="o", markevery=[-1], ms=4, **arm.style
        )
    axes.axhline(0, color=_GRAY, linewidth=0.8)
    for edge in (-stopping.margin, stopping.margin) if stopping else ():
        axes.axhline(edge, color=_GRAY, linewidth=0.8, linestyle=":")
    bounds = f"{100 * (1 - error_rate):g}% one-sided bounds that hold at every look"
    axes.set(
        xlabel=f"Games, with {bounds}",
        ylabel=f"Mean lead{_format_adjusted_label(differences[0].adjusted)}",
    )
    if len(differences[0].candidate.seeds) > 1_000:
        _set_log_scale(axes, EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(EngFormatter(sep=""))
    return lines


def _draw_strength(axes: Axes, arms: list[_Arm]) -> Sequence[Any]:
    is_adjusted, markers = all(arm.run.adjusted_mean is not None for arm in arms), []
    for run, style, _ in arms:
        mean = (
            run.adjusted_mean if is_adjusted and run.adjusted_mean is not None else run.mean_score
        )
        interval = run.adjusted_interval if is_adjusted else run.interval
        error_bars = interval and np.abs(np.array(interval) - mean)[:, None]
        marker_style: dict[str, Any] = {"marker": "o"} | style | {"linestyle": "none"}
        markers.append(
            axes.errorbar(run.seconds_per_move, mean, error_bars, capsize=3, **marker_style)
        )
    times = [arm.run.seconds_per_move for arm in arms]
    _set_log_scale(
        axes, FuncFormatter(lambda seconds, _: format_duration(seconds).replace(".0 ", " "))
    )
    axes.set(xlabel="Time a move (log scale)", xlim=(min(times) / 2.5, max(times) * 2.5))
    axes.set(ylabel=f"Mean score{_format_adjusted_label(is_adjusted)}\nwith its 95% interval")
    axes.yaxis.set_major_formatter(EngFormatter(sep=""))
    return markers


def _set_log_scale(axes: Axes, formatter: Formatter) -> None:
    low, high = axes.dataLim.intervalx
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,)))
    axes.xaxis.set_major_formatter(formatter)
    axes.xaxis.set_minor_formatter(NullFormatter())


def _get_bin_count(game_count: int) -> int:
    """Return an odd bin count, so that a difference of zero is at the center of a bin."""
    return 2 * min(40, max(4, round(game_count**0.5))) + 1


def _format_adjusted_label(is_adjusted: object) -> str:
    return ", luck-adjusted" if is_adjusted else ""
