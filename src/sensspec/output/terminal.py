"""Render a document as plain text that fits 80 columns."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from itertools import zip_longest
from typing import Any

from rich.cells import cell_len, chop_cells

from sensspec.errors import Notice
from sensspec.output.model import Block, Document, Grid, Heading
from sensspec.output.text import escape_controls, text_columns
from sensspec.stats.estimate import Estimate

WIDTH = 80
_GAP, _TIGHT_GAP = 3, 2
# Text wraps no narrower than this, which holds an interval or any 64-bit number whole.
_NARROWEST_TEXT = 26
_WIDEST_NUMBERS = WIDTH - _NARROWEST_TEXT - _TIGHT_GAP
_SCALE = "0".ljust(20) + "1"
_WARNING = "Warning: "
_BOLD, _YELLOW = "1", "1;33"


def render(document: Document, *, styled: bool = False, encoding: str = "utf-8") -> str:
    """Render the finding, blocks and warnings. `styled` adds a terminal's bold and colour.

    Characters that the `encoding` lacks are spelled out first, so that columns still line up.
    """
    if not encoding.lower().startswith("utf"):
        parts = "title", "finding", "blocks", "warnings"
        document = replace(document, **{x: _spelled(getattr(document, x), encoding) for x in parts})
    paragraphs = [[_style(line, _BOLD, styled) for line in wrap(escape_controls(document.finding))]]
    if document.is_titled:
        paragraphs.insert(0, _block(Heading(document.title), styled))
    paragraphs += [_block(block, styled) for block in document.blocks]
    for notice in document.warnings:
        first, *rest = wrap(escape_controls(notice.message), WIDTH - len(_WARNING)) or [""]
        indented = [" " * len(_WARNING) + line for line in rest]
        paragraphs.append([_style(_WARNING, _YELLOW, styled) + first, *indented])
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def _spelled(part: Any, encoding: str) -> Any:
    """Return any part of a document with only characters of this encoding in its text."""
    if isinstance(part, str):
        text = part.replace("≥", ">=").replace("≤", "<=")
        text = text.encode(encoding, "backslashreplace").decode(encoding)
        return part if text == part else text
    if type(part) in (list, tuple):
        return type(part)(_spelled(each, encoding) for each in part)
    if isinstance(part, Notice | Block):
        return replace(
            part, **{x.name: _spelled(getattr(part, x.name), encoding) for x in fields(part)}
        )
    return part


def wrap(text: str, width: int = WIDTH) -> list[str]:
    """Break text at spaces, counting wide characters twice. Only an overlong word is divided."""
    if cell_len(text) <= width:
        return [text] if text else []
    lines: list[str] = []
    for word in filter(None, text.split(" ")):
        if lines and cell_len(lines[-1]) + 1 + cell_len(word) <= width:
            lines[-1] += " " + word
        else:
            lines += chop_cells(word, width)
    return lines


def _style(text: str, code: str, styled: bool) -> str:
    return f"\x1b[{code}m{text}\x1b[0m" if styled else text


def _block(block: Block, styled: bool) -> list[str]:
    if isinstance(block, Grid):
        return _grid(block)
    lines = wrap(escape_controls(block.text))
    if isinstance(block, Heading) and lines:
        rule = "-" * max(map(cell_len, lines))
        return [*(_style(line, _BOLD, styled) for line in lines), rule]
    return lines


@dataclass(frozen=True)
class _Column:
    align: str
    cells: Sequence[str]

    @property
    def widths(self) -> tuple[int, int, int]:
        """Its width as it stands, with the header wrapped, and with its text wrapped too."""
        header, *body = self.cells
        widest = max(map(cell_len, body), default=0)
        word = min(max(map(cell_len, header.split(" "))), _NARROWEST_TEXT)
        # A header of many short words would otherwise stand a word to a line.
        folded = max(word, min(cell_len(header) // 3, _NARROWEST_TEXT), 1)
        limit = _NARROWEST_TEXT if self.align == "l" else _WIDEST_NUMBERS
        return max(widest, cell_len(header)), max(widest, folded), max(min(widest, limit), folded)

    @property
    def explains_previous(self) -> bool:
        """Whether it is a note or an interval, which should stay beside the column before it."""
        return not self.cells[0] or self.cells[0].lower().endswith(("interval", "bound", "bounds"))

    def padded(self, text: str, width: int) -> str:
        space = " " * (width - cell_len(text))
        return text + space if self.align == "l" else space + text


def _grid(grid: Grid) -> list[str]:
    rows = [
        [cell if isinstance(cell, str) else _interval_picture(cell) for cell in row]
        for row in grid.rows
    ]
    pictured = {i for row in grid.rows for i, cell in enumerate(row) if not isinstance(cell, str)}
    header = [_SCALE if i in pictured else text for i, text in enumerate(grid.header)]
    columns = [_Column(*column) for column in text_columns(Grid(header, rows, grid.align))]
    lines: list[str] = []
    for panel in _split_to_fit(columns):
        lines += ["", *_table_lines(panel)]
    return lines[1:]


def _interval_picture(estimate: Estimate) -> str:
    """Draw a value and its interval in characters, on a scale from 0 to 1."""
    if math.isnan(estimate.value):
        return ""
    limits = (
        (estimate.value,) * 2 if math.isnan(estimate.lower) else (estimate.lower, estimate.upper)
    )
    value, lower, upper = (round(share * (len(_SCALE) - 1)) for share in (estimate.value, *limits))
    drawn = "-" * (value - lower) + "o" + "-" * (upper - value)
    return ("." * lower + drawn).ljust(len(_SCALE), ".")


def _split_to_fit(columns: Sequence[_Column]) -> Iterator[list[_Column]]:
    """Split a grid that is too wide into several, each with the rows' names."""
    panel = list(columns[:2])
    for column in columns[2:]:
        if not _fits([*panel, column]):
            together = [columns[0], panel[-1], column]
            carry = column.explains_previous and len(panel) > 2 and _fits(together)
            yield panel[:-1] if carry else panel
            panel = together[:-1] if carry else [columns[0]]
        panel.append(column)
    yield panel


def _fits(columns: Sequence[_Column]) -> bool:
    return _total_width([column.widths[-1] for column in columns], _TIGHT_GAP) <= WIDTH


def _total_width(widths: Sequence[int], gap: int) -> int:
    return sum(widths) + gap * (len(widths) - 1)


def _layout(columns: Sequence[_Column]) -> tuple[list[int], int]:
    """Choose column widths and a gap that fit: shrink the gap, then wrap headers, then text."""
    widths, *narrower = map(list, zip(*(column.widths for column in columns), strict=True))
    if _total_width(widths, _GAP) <= WIDTH:
        return widths, _GAP
    for floors in narrower:
        # A column is never wider than the page, so a huge label costs no more steps than any other.
        widths = [min(width, WIDTH) for width in widths]
        while _total_width(widths, _TIGHT_GAP) > WIDTH:
            spare = [width - floor for width, floor in zip(widths, floors, strict=True)]
            if max(spare) <= 0:
                break
            widths[spare.index(max(spare))] -= 1
    return widths, _TIGHT_GAP


def _table_lines(columns: Sequence[_Column]) -> Iterator[str]:
    if not columns:
        return
    widths, gap = _layout(columns)
    for number, row in enumerate(zip(*(column.cells for column in columns), strict=True)):
        cells = [wrap(cell, width) for cell, width in zip(row, widths, strict=True)]
        if number == 0:  # A wrapped header sits on its column.
            height = max(map(len, cells))
            cells = [[""] * (height - len(lines)) + lines for lines in cells]
        for line in zip_longest(*cells, fillvalue=""):
            yield (" " * gap).join(map(_Column.padded, columns, line, widths)).rstrip()
