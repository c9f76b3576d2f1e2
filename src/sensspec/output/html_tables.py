"""How a grid fits a page: in parts for paper, as cards on a phone, and folded when it is long."""

import math
from collections.abc import Iterator
from dataclasses import replace

from rich.cells import cell_len

from sensspec.output.html_text import pieces
from sensspec.output.model import Flagged, Grid, Subject, Total

_LETTER, _THIN_LETTER, _PADDING, _LEAST_FOR_WORDS, _ON_PAPER = 0.61, 0.34, 1.0, 8, 53  # ems
_BOLD, _ARROW = 1.12, 1.0  # how much wider a head is, and the ems of the mark that sorts by it
_FEWEST_TO_SORT, _MOST_UNFOLDED, _SHOWN_FOLDED = 4, 15, 10


def _width(grid: Grid, column: int) -> float:
    """With each cell wrapped as far as it stays readable. A column of pictures can go."""
    cells = [
        x for x in (grid.header[column], *(row[column] for row in grid.rows)) if isinstance(x, str)
    ]
    longest = max((_ems(piece) for cell in cells for piece in pieces(cell)), default=0)
    words = min(max(map(_ems, cells[1:]), default=0) / 3, _LEAST_FOR_WORDS)
    return longest and max(longest, words) + _PADDING


def _ems(text: str) -> float:
    thin = sum(map(text.count, " .,:()-fijlrt"))
    return _LETTER * (cell_len(text) - thin) + _THIN_LETTER * thin


def narrowest(grid: Grid) -> int:
    """The width, in ems, under which its rows become cards."""
    arrow = _ARROW if is_sortable(grid) else 0
    heads = (_BOLD * max(map(_ems, pieces(head)), default=0) for head in grid.header)
    widths = (
        max(_width(grid, column), head and head + arrow + _PADDING)
        for column, head in enumerate(heads)
    )
    return math.ceil(sum(widths))


def parts(grid: Grid) -> Iterator[Grid]:
    """One that is too wide for paper is continued, led again by the names of its rows."""
    first, *widths = (_width(grid, column) for column in range(len(grid.header)))
    share = sum(widths) / max(math.ceil(sum(widths) / max(_ON_PAPER - first, 1)), 1)
    columns, used = [0], 0.0
    for column, width in enumerate(widths, 1):
        if used and width and (used >= share or first + used + width > _ON_PAPER):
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
    """Its rows are of one kind, which the head of the first column names."""
    parts = sum(not isinstance(row[0], Total) for row in grid.rows)
    return (
        bool(grid.header[0])
        and parts >= _FEWEST_TO_SORT
        and not isinstance(grid.header[0], Subject)
    )


def folded(grid: Grid) -> bool:
    """Whether rows are hidden at first. Totals and those that must stand out never are."""
    rest = [row for row in grid.rows[_SHOWN_FOLDED:] if not isinstance(row[0], Total | Flagged)]
    return len(rest) > _MOST_UNFOLDED - _SHOWN_FOLDED and is_sortable(grid)
