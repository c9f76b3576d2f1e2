"""Escape text for HTML, so that it keeps its direction and breaks in the right places."""

import html
import re

from markupsafe import Markup

from sensspec.output.text import RIGHT_TO_LEFT, escape_controls

_UNBREAKABLE_IN_PROSE = re.compile(r"\([-\d.,]{1,9} to [-\d.,]{1,9}\)|[≥≤] [-\d.e]{1,24}(?![\d.])")
# What a cell never breaks: an interval, or a number. Any other word breaks at its joints.
_INTERVAL = r"\([^\s()]{1,14} to [^\s()]{1,14}\)$|^\S{1,14} to \S{1,14}$"
_NUMBER = r"(?<!\S)[-+\d.,e%]{1,24}(?!\S)"
_PIECE = re.compile(rf"{_INTERVAL}|{_NUMBER}|[^\s_/]{{0,14}}[_/]|[^\s_/]{{1,14}}")


def prose_html(text: str) -> Markup:
    """Escape prose, isolating right-to-left words so that they do not reorder nearby numbers."""
    marked = _UNBREAKABLE_IN_PROSE.sub(
        r'<span class="whole">\g<0></span>', html.escape(_typeset(text), False)
    )
    return Markup(RIGHT_TO_LEFT.sub(r"<bdi>\g<0></bdi>", marked))


def unbreakable_pieces(cell: str) -> list[str]:
    """Split a cell into the parts that must each stay on one line."""
    return _PIECE.findall(_typeset(cell))


def cell_html(cell: str) -> Markup:
    """Escape a table cell, and mark where it may and may not break."""
    text, end, parts = _typeset(cell), 0, []
    if RIGHT_TO_LEFT.search(text):  # such letters join up, so only spaces part them
        return prose_html(cell)
    for found in _PIECE.finditer(text):
        piece = html.escape(found[0], False)
        if " " in piece or re.match(r"-?\d\S*-", piece):
            piece = f'<span class="{"range" if piece[0] == "(" else "whole"}">{piece}</span>'
        parts += [text[end : found.start()] or "<wbr>" * bool(end), piece]
        end = found.end()
    return Markup("".join(parts))


def _typeset(text: str) -> str:
    """Escape control characters, and write the sign of a threshold's rule as ≥ or ≤."""
    return escape_controls(text).replace("score >= ", "score ≥ ").replace("score <= ", "score ≤ ")
