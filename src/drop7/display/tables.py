"""Tables and results that render as text in a terminal and as HTML in a notebook."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape

lazy from rich.cells import cell_len

from drop7.display.text import escape_line, escape_text

MISSING = "-"


@dataclass(frozen=True)
class Table:
    """Rows of text under a heading row. The first `left` columns align left, the others right."""

    rows: Sequence[Sequence[str]]
    left: int = 1

    def __str__(self) -> str:
        rows = [list(map(escape_line, row)) for row in self.rows]
        widths = [max(map(_get_display_width, column)) for column in zip(*rows, strict=True)]
        lines = [rows[0], ["-" * width for width in widths], *rows[1:]]
        return "\n".join(
            "  ".join(
                _pad_cell(cell, width, align_left=i < self.left)
                for i, (cell, width) in enumerate(zip(line, widths, strict=True))
            ).rstrip()
            for line in lines
        )

    def _repr_html_(self) -> str:
        def render_row(cells: Sequence[str], tag: str) -> str:
            return "".join(
                f'<{tag} style="text-align:{"left" if i < self.left else "right"}">'
                f"{escape(escape_line(cell))}</{tag}>"
                for i, cell in enumerate(cells)
            )

        body = "".join(f"<tr>{render_row(row, 'td')}</tr>" for row in self.rows[1:])
        head = f"<tr>{render_row(self.rows[0], 'th')}</tr>"
        return f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"


class Renderable(ABC):
    """A result made of tables and paragraphs."""

    @abstractmethod
    def render_blocks(self) -> Sequence[Table | str]:
        """Return the tables and paragraphs in display order."""

    def render_plots(self) -> Iterable[str]:
        """Return the HTML images to display after the blocks."""
        return ()

    def __repr__(self) -> str:
        return escape_text("\n\n".join(map(str, self.render_blocks())))

    def _repr_html_(self) -> str:
        return "\n".join([render_html(self.render_blocks()), *self.render_plots()])


def format_number(value: float | None, format_spec: str = ",.0f") -> str:
    return MISSING if value is None else format(value, format_spec)


def format_with_error(value: float | None, error: float | None, format_spec: str = ",.0f") -> str:
    return format_number(value, format_spec) + (
        "" if error is None else f" ± {format_number(error)}"
    )


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def render_html(blocks: Iterable[Table | str]) -> str:
    return "\n".join(map(_render_block_html, blocks))


def _get_display_width(text: str) -> int:
    """The number of terminal cells: two for a CJK character or an emoji, none for an accent."""
    if text.isascii():
        return len(text)
    return cell_len(text)


def _pad_cell(text: str, width: int, *, align_left: bool) -> str:
    padding = " " * (width - _get_display_width(text))
    return text + padding if align_left else padding + text


def _render_block_html(block: Table | str) -> str:
    if isinstance(block, Table):
        return block._repr_html_()
    tag = "pre" if "\n" in block else "p"
    return f"<{tag}>{escape(escape_text(block))}</{tag}>"


def format_duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.1f} {unit}"
    return f"{seconds * 1e9:.0f} ns"
