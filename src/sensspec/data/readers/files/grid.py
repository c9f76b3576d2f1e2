"""Find a matrix among the rows of a file: labels across, labels down and cells between."""

import os
import re
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import islice

from sensspec.data.readers.engines.database import Database
from sensspec.data.readers.files.opening import opened
from sensspec.data.readers.files.sheets import candidates, filled_rows, only, title
from sensspec.data.readers.files.text_file import TextFile
from sensspec.data.readers.files.workbook import Workbook
from sensspec.data.readers.text.cells import Cell, as_text, is_blank, is_number
from sensspec.data.readers.text.header import HEADER_WITHIN
from sensspec.data.readers.text.records import first_row, records, separators
from sensspec.data.request import Request
from sensspec.errors import InputError, option, quoted
from sensspec.values.labels import MOST_CLASSES, Label, fold

_Row = tuple[int, Sequence[Cell]]

_MOST_ROWS = MOST_CLASSES + HEADER_WITHIN


@dataclass(frozen=True)
class Grid:
    """`left` and `above` hold any titles that stand beside the row and the column labels."""

    name: str
    unit: str
    header_line: int
    across: Sequence[str]
    lines: Sequence[int]
    down: Sequence[str]
    cells: Sequence[Sequence[Cell]]
    left: Sequence[str]
    above: Sequence[str]

    def place(self, line: int) -> str:
        return f"{self.name}, {self.unit} {line}"


def read_grid(path: str | os.PathLike[str], request: Request) -> Grid:
    with opened(path) as file:
        if file.format == "delimited":
            with ExitStack() as stack:
                text = TextFile(Database(stack), file, request.encoding)
                return _grid(file.name, "line", _with_labels(_delimited_rows(text), request))
        if file.format != "workbook":
            raise InputError(f"{file.name}: a matrix is read from CSV, TSV or a workbook.")
        book = Workbook(file)
    sheets = {
        name: list(islice(filled_rows(book, name), _MOST_ROWS))
        for name in candidates(book, request.sheet)
    }
    fitting = [name for name, rows in sheets.items() if _first_numbers(rows) is not None]
    name = only(book, fitting or list(sheets)[:1], "a table of numbers")
    return _grid(title(book, name), "row", _with_labels(sheets[name], request))


def _delimited_rows(text: TextFile) -> list[_Row]:
    """The rows under the separator that gives the most numbers."""
    lines = list(islice(text.lines(), HEADER_WITHIN))

    def numbers(separator: str) -> int:
        return sum(sum(map(is_number, first_row([line], separator)[1:50])) for line in lines)

    # The comma goes last, since it also splits `12,0;3,0` into numbers.
    separator = max(separators("".join(lines[:1]))[::-1], key=numbers)
    separator = separator if numbers(separator) else " "
    found = records(text.lines(), separator, text.name)
    rows = ((line, row) for line, row, _ in found if not all(map(is_blank, row)))
    return list(islice(rows, _MOST_ROWS))


def _with_labels(given: Sequence[_Row], request: Request) -> Sequence[_Row]:
    """A square of bare counts gets the labels that the user lists, one for each of its rows."""
    rows, labels = given, [str(label) for label in request.naming.labels]
    cells = [[cell for cell in row if not is_blank(cell)] for _, row in rows]
    numbering = [str(number) for number in range(len(labels))]
    if len(cells) == len(labels) + 1 and [*map(as_text, cells[0])] in (labels, numbering):
        rows, cells = rows[1:], cells[1:]  # pandas writes the columns' labels even with no index
    is_square = labels and all(len(row) == len(labels) == len(cells) for row in cells)
    if not (is_square and all(is_number(cell) for row in cells for cell in row)):
        return given
    body = zip(rows, labels, cells, strict=True)
    return [(rows[0][0], ["", *labels]), *((line, [x, *row]) for (line, _), x, row in body)]


def _grid(name: str, unit: str, rows: Sequence[_Row]) -> Grid:
    start = _first_numbers(rows)
    if start is None or len(rows) < 2:
        raise InputError(
            f"{name} holds no matrix. It needs labels in its first row and first column, "
            "and counts between them."
        )
    left = min(_filled(row)[0] for _, row in rows[start:])
    if start and _heads(rows[start - 1][1], rows[start:], left):
        start -= 1
    (header_line, header), *body = rows[start:]
    across = [as_text(cell).strip() for cell in header[left + 1 : _filled(header)[-1] + 1]]
    while body and _is_note(body[-1][1], set(map(fold, across))):
        body.pop()
    if not body:
        raise InputError(f"{name} has no counts below the labels on {unit} {header_line}.")
    corner = as_text(header[left]).strip() if left < len(header) else ""
    if all(_filled(row)[-1] > left + len(across) for _, row in body):
        # R's write.table leaves out the corner cell, and a column of totals may have no label.
        across.insert(0 if corner else len(across), corner)
    elif is_number(corner):
        raise InputError(
            f"{name}, {unit} {header_line} starts with the number {corner}. A matrix needs labels "
            "in its first row and first column, with an empty cell or a title in the corner; "
            f"or list them in order in {option('labels')}."
        )
    right = left + 1 + len(across)
    for line, row in body:
        if _filled(row)[-1] >= right:
            raise InputError(
                f"{name}, {unit} {line} has more cells than there are labels on {unit} "
                f"{header_line}: {quoted(as_text(row[_filled(row)[-1]]))} has no column."
            )
    cells = [[*row, *[""] * (right - len(row))][left:right] for _, row in body]
    down = [as_text(row[0]).strip() for row in cells]
    lines = [line for line, _ in body]
    titles = _titles(corner, rows[start - 1][1][left + 1 :] if start else [])
    return Grid(name, unit, header_line, across, lines, down, [row[1:] for row in cells], *titles)


def _titles(corner: str, row_above: Sequence[Cell]) -> tuple[list[str], list[str]]:
    """The titles of the rows and columns. A corner names the rows, or is `rows \\ columns`."""
    above = [as_text(cell) for cell in row_above]
    if "→" in corner or "->" in corner:  # which title the arrow goes with is a matter of style
        return [], above
    first, *second = re.split(r"[\\/|]", corner, maxsplit=1)
    return [first], [*second, *above]


def _first_numbers(rows: Sequence[_Row]) -> int | None:
    """The first row with numbers. Export details, such as `Cases,200`, are too narrow to count."""
    widths = {}
    for index, (_, row) in enumerate(rows[:HEADER_WITHIN]):
        filled = _filled(row)
        if any(is_number(row[at]) for at in filled[1:]):
            widths[index] = filled[-1] + 1
    enough = min(3, max(widths.values(), default=0))
    return next((index for index, width in widths.items() if width >= enough), None)


def _heads(above: Sequence[Cell], rows: Sequence[_Row], left: int) -> bool:
    """Whether the labels are in the row `above`, or are the numbers in the first of `rows`."""
    first = rows[0][1]
    numbers = [as_text(cell) for cell in first[left + 1 :] if is_number(cell)]
    if is_blank(first[left]) or len(_filled(above)) < min(len(numbers), 2):
        return False
    down = {fold(as_text(row[left])) for _, row in rows[1:] if len(row) > left}
    repeated_down = len({*map(fold, numbers)} & down) == len(numbers)
    known = down | {fold(as_text(first[left]))}
    named_above = any(fold(as_text(above[at])) in known for at in _filled(above))
    return is_number(first[left]) or named_above or not repeated_down


def _is_note(row: Sequence[Cell], labels: set[Label]) -> bool:
    first, *others = _filled(row)
    return not others and fold(as_text(row[first])) not in labels


def _filled(row: Sequence[Cell]) -> list[int]:
    return [index for index, cell in enumerate(row) if not is_blank(cell)]
