"""Prepare a document's text for any output, before that output applies its own escaping."""

import re

from sensspec.output.model import Grid

# Control characters, line separators, lone surrogates, non-characters that XML refuses, and the
# marks that reorder the text around them. Joiners are left alone: some scripts spell with them.
_INVISIBLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]",
)

_RTL_LETTER = (
    "\\u05d0-\\u05ff\\u0600-\\u065f\\u066e-\\u06ef\\u06fa-\\u08ff\\ufb1d-\\ufdff\\ufe70-\\ufefc"
)
# Words of a script that runs from right to left, up to the punctuation that parts two names.
RIGHT_TO_LEFT = re.compile(
    rf"[{_RTL_LETTER}](?:[\u0591-\u05c7\u200c\u200d\d '._-]*[{_RTL_LETTER}])*[\u0591-\u05c7]*"
)


def isolate_rtl(text: str) -> str:
    """Add direction marks, so that Arabic or Hebrew words do not reorder the numbers near them.

    Do not use it for a terminal, from which a name may be copied into the next command.
    """
    return RIGHT_TO_LEFT.sub("\u200e\\g<0>\u200e", text.replace("\u200e", ""))


def escape_controls(text: str) -> str:
    r"""Spell out the characters that would act on a terminal instead of showing in it.

    >>> print(escape_controls("\x1b[2Jtwo\nlines"))
    \x1b[2Jtwo\nlines
    """
    return _INVISIBLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def text_columns(grid: Grid) -> list[tuple[str, list[str]]]:
    """Return each column's alignment and cells, header first, without columns of pictures."""
    return [
        (align, [escape_controls(cell) if isinstance(cell, str) else "" for cell in cells])
        for align, *cells in zip(grid.align, grid.header, *grid.rows, strict=True)
        if any(cell and isinstance(cell, str) for cell in cells[1:])
        or all(isinstance(cell, str) for cell in cells)
    ]
