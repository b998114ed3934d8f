"""Escape the characters of users' names that a terminal would execute or that XML forbids."""

import re

# C0 and C1 controls except tab and newline, Unicode's line separators, the bidirectional overrides
# and isolates, surrogates (from undecodable file names) and the two noncharacters that XML forbids.
_CONTROLS = r"\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff"
_CONTROL_IN_TEXT = re.compile(f"[{_CONTROLS}]")
_CONTROL_IN_LINE = re.compile(rf"[\t\n{_CONTROLS}]")


def escape_text(text: str) -> str:
    r"""Replace control characters, except tabs and newlines, by their Python escape sequences.

    >>> escape_text("a\x1b[31m\nb").splitlines()
    ['a\\x1b[31m', 'b']
    """
    return _CONTROL_IN_TEXT.sub(_format_escape_sequence, text)


def escape_line(text: str) -> str:
    r"""Like `escape_text`, but also replace tabs and newlines, so that `text` stays on one line.

    >>> print(escape_line("a\x1b[31m\nb"))
    a\x1b[31m\nb
    """
    return _CONTROL_IN_LINE.sub(_format_escape_sequence, text)


def _format_escape_sequence(match: re.Match[str]) -> str:
    return match[0].encode("unicode_escape").decode()
