"""Fit a grid to a page: split for print, as cards on a phone, and folded when it is long."""

import math
from collections.abc import Iterator
from dataclasses import replace

from rich.cells import cell_len

from sensspec.output.html_text import unbreakable_pieces
from sensspec.output.model import Flagged, Grid, Subject, Total

# Widths in ems.
_LETTER, _THIN_LETTER, _PADDING, _SORT_ARROW, _LEAST_FOR_WORDS, _PAPER = 0.61, 0.34, 1.0, 1.0, 8, 53
_BOLD = 1.12  # how much wider the text of a header is
_FEWEST_TO_SORT, _MOST_UNFOLDED, _SHOWN_FOLDED = 4, 15, 10


def _column_width(grid: Grid, column: int) -> float:
    """Estimate a column's width in ems, with its cells wrapped as far as stays readable.

    A column of interval pictures has no width, as it can be hidden.
    """
    cells = [
        x for x in (grid.header[column], *(row[column] for row in grid.rows)) if isinstance(x, str)
    ]
    longest = max(
        (_text_width(piece) for cell in cells for piece in unbreakable_pieces(cell)), default=0
    )
    words = min(max(map(_text_width, cells[1:]), default=0) / 3, _LEAST_FOR_WORDS)
    return longest and max(longest, words) + _PADDING


def _text_width(text: str) -> float:
    """Estimate the width of text in ems."""
    thin = sum(map(text.count, " .,:()-fijlrt"))
    return _LETTER * (cell_len(text) - thin) + _THIN_LETTER * thin


def min_table_width(grid: Grid) -> int:
    """Return the width, in ems, below which a grid's rows are shown as cards."""
    arrow = _SORT_ARROW if is_sortable(grid) else 0
    heads = (
        _BOLD * max(map(_text_width, unbreakable_pieces(head)), default=0) for head in grid.header
    )
    widths = (
        max(_column_width(grid, column), head and head + arrow + _PADDING)
        for column, head in enumerate(heads)
    )
    return math.ceil(sum(widths))


def split_for_print(grid: Grid) -> Iterator[Grid]:
    """Split a grid that is too wide for paper into several, each with the rows' names."""
    first, *widths = (_column_width(grid, column) for column in range(len(grid.header)))
    share = sum(widths) / max(math.ceil(sum(widths) / max(_PAPER - first, 1)), 1)
    columns, used = [0], 0.0
    for column, width in enumerate(widths, 1):
        if used and width and (used >= share or first + used + width > _PAPER):
            yield _with_columns(grid, columns)
            grid, columns, used = replace(grid, scope="Continued"), [0], 0.0
        columns.append(column)
        used += width
    yield _with_columns(grid, columns)


def _with_columns(grid: Grid, columns: list[int]) -> Grid:
    rows = [[row[column] for column in columns] for row in grid.rows]
    align = "".join(grid.align[column] for column in columns)
    return replace(grid, header=[grid.header[x] for x in columns], rows=rows, align=align)


def is_sortable(grid: Grid) -> bool:
    """Return whether a grid has enough rows to sort, of one kind that its first header names."""
    rows = sum(not isinstance(row[0], Total) for row in grid.rows)
    return (
        bool(grid.header[0]) and rows >= _FEWEST_TO_SORT and not isinstance(grid.header[0], Subject)
    )


def starts_folded(grid: Grid) -> bool:
    """Return whether later rows are hidden at first. Totals and highlighted rows never are."""
    rest = [row for row in grid.rows[_SHOWN_FOLDED:] if not isinstance(row[0], Total | Flagged)]
    return len(rest) > _MOST_UNFOLDED - _SHOWN_FOLDED and is_sortable(grid)
