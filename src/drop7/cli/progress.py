"""Progress bars, on standard error and only on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Protocol

lazy from rich.console import Console
lazy from rich.progress import BarColumn, TextColumn
lazy from rich.progress import Progress as RichProgress

from drop7.cli.resume import print_resume_hint_on_interrupt
from drop7.display.text import escape_line
lazy from drop7.arena import Progress
lazy from drop7.display.tables import format_with_error


class ProgressBar(Protocol):
    def __call__(
        self,
        completed_count: float,
        total: float,
        note: str = "",
        seconds_left: float | None = None,
    ) -> None:
        """Update the bar. `seconds_left` defaults to an estimate from the rate so far."""


@contextmanager
def show_progress_bar(unit: str) -> Iterator[ProgressBar]:
    """Yield a transient bar that counts `unit`, such as "games", shown on its first update."""
    if not sys.stderr.isatty():
        yield lambda completed_count, total, note="", seconds_left=None: None
        return

    display = RichProgress(
        BarColumn(bar_width=20),
        TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=4,
        redirect_stdout=sys.stdout.isatty(),  # results that go to a file must not pass through Rich
    )
    task = display.add_task("")

    def update_bar(
        completed_count: float, total: float, note: str = "", seconds_left: float | None = None
    ) -> None:
        remaining_seconds = (
            display.tasks[0].time_remaining if seconds_left is None else seconds_left
        )
        parts = (
            f"{completed_count:,.0f}/{total:,.0f} {unit}",
            note,
            f"{format_remaining_time(remaining_seconds)} left" if remaining_seconds else "",
        )
        display.update(
            task,
            completed=completed_count,
            total=total,
            description=escape_line("   ".join(filter(None, parts))),
        )
        display.start()

    try:
        yield update_bar
    finally:
        display.stop()


@contextmanager
def show_game_progress(
    store: Path | None, *, has_resume_option: bool = False
) -> Iterator[Callable[[Progress], None]]:
    """Yield a `progress` callback for `run` and `compare`. Ctrl-C prints the resume command."""

    with print_resume_hint_on_interrupt(store) as hint, show_progress_bar("games") as bar:

        def on_progress(progress: Progress) -> None:
            hint.needs_resume_option = has_resume_option
            name, format_spec = ("lead", "+,.0f") if progress.paired else ("mean", ",.0f")
            note = (
                ""
                if progress.mean is None
                else f"{name} {format_with_error(progress.mean, progress.error, format_spec)}"
            )
            bar(progress.done, progress.total, note, progress.seconds_left)

        yield on_progress


def format_remaining_time(seconds: float) -> str:
    minutes, second = divmod(round(seconds), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours}:{minute:02}:{second:02}" if hours else f"{minute}:{second:02}"


@contextmanager
def show_task_progress(note: str = "") -> Iterator[Callable[[str, int, int], None]]:
    """Yield a `progress` callback for a `Lab`. A new unit or total replaces the bar."""
    bars: dict[tuple[str, int], ProgressBar] = {}
    with ExitStack() as exit_stack:

        def on_progress(unit: str, completed_count: int, total: int) -> None:
            if (unit, total) not in bars:
                exit_stack.close()
                bars.clear()
                bars[unit, total] = exit_stack.enter_context(show_progress_bar(unit))
            bars[unit, total](completed_count, total, note)

        yield on_progress
