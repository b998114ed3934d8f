"""Render stored runs as one self-contained HTML report without scripts."""

from collections.abc import Sequence
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from drop7.arena.comparison import Comparison
from drop7.arena.history import StoredRun
from drop7.arena.results import Run
from drop7.display.plots import render_strength_plot
from drop7.display.tables import render_html
from drop7.display.text import escape_text

REPORT_PREFIX = '<!doctype html>\n<html lang="en" data-generator="drop7 report">'
"""Identifies an existing file as a report that may be overwritten."""


def page(stored: Sequence[StoredRun]) -> str:
    """Return the HTML report of the entries in `stored`."""
    entries = [(entry, entry.load_sections()) for entry in stored]
    runs = [run for _, sections in entries for section in sections for run in section.runs]
    # The overview plots each policy's longest run, and requires equal rules in all runs.
    longest_runs = {run.policy_id: run for run in sorted(runs, key=lambda run: len(run.seeds))}
    has_overview = len(stored) > 1 and len({run.rules for run in runs}) == 1
    environment = Environment(autoescape=True, undefined=StrictUndefined)
    environment.filters |= {"html": render_html, "verdicts": _list_verdicts}
    template = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
    overview = render_strength_plot(list(longest_runs.values())) if has_overview else ""
    return REPORT_PREFIX + escape_text(template.render(entries=entries, overview=overview))


def _list_verdicts(result: Run | Comparison) -> list[tuple[str, str]]:
    differences = result.differences if isinstance(result, Comparison) else ()
    return [
        ((difference.adjusted or difference).outcome, repr(difference))
        for difference in differences
    ]
