"""Choose the sheet of a workbook that has the wanted columns, and read the rows below them."""

import csv
import decimal
import math
from collections.abc import Iterator, Sequence
from itertools import islice

from sensspec.data.columns import Column
from sensspec.data.readers.copies import explaining_write_errors
from sensspec.data.readers.engines.database import Database
from sensspec.data.readers.files.opening import OpenedFile
from sensspec.data.readers.files.workbook import MergedRange, Workbook
from sensspec.data.readers.memory.values import check_id_is_exact
from sensspec.data.readers.text.cells import Cell, as_text, is_blank
from sensspec.data.readers.text.header import (
    HEADER_SEARCH_ROWS,
    fold_name,
    has_names,
    header_positions,
    missing_column_error,
)
from sensspec.data.readers.text.sheet import ColumnSubset, Sheet, read_csv_sql
from sensspec.data.request import Request
from sensspec.errors import InputError, listed, option, quoted, suggestion


class Worksheet(Sheet):
    """The rows of the sheet of a workbook that has the wanted columns.

    They are written out as regular CSV. Each column of numbers gets a second cell, in which a
    numeric value has no decimal mark that could be mistaken.
    """

    unit = "row"

    def __init__(self, database: Database, file: OpenedFile, request: Request) -> None:
        book = Workbook(file)
        name, line, header, rows = _find_header(book, request)
        found = header_positions(
            header, request.columns, lambda: f"{sheet_title(book, name)}, row {line}"
        )
        # A count that spans rows may be that of each or of all, so it stays missing in the others.
        spanning = {at for column, at in found.items() if column.role != "frequency"}
        merged = [area for area in book.merged_ranges(name) if area.rows.start >= line]
        subset = ColumnSubset(len(header), found.values())
        header = subset.cells(header)
        super().__init__(database, sheet_title(book, name), header, subset.positions(found))
        numbers = [column for column in found if column.is_number]
        self._numbers = {column: f"c{len(header) + n}" for n, column in enumerate(numbers)}
        self._path = database.new_file()
        self._lines: list[int] = []
        with explaining_write_errors(), self._path.open("w", encoding="utf-8", newline="") as copy:
            writer = csv.writer(copy, lineterminator="\n", quoting=csv.QUOTE_ALL)
            for number, row in _fill_merged_cells(rows, merged, spanning):
                cells = subset.cells(list(map(as_text, row)))
                writer.writerow([*cells, *(_without_decimal_mark(row[found[c]]) for c in numbers)])
                self._lines.append(number)
                for column, at in found.items():
                    if column.role == "id" and isinstance(cell := row[at], int | float):
                        check_id_is_exact(column, cell, 10**15)  # a spreadsheet keeps 15 digits

    def scan(self, *, numbered: bool) -> str:
        width = len(self.cells) + len(self._numbers)
        return read_csv_sql(self._path, ",", width, 0, numbered=numbered, long_lines=True)

    def cell(self, column: Column) -> str:
        return self._numbers.get(column) or super().cell(column)

    def line(self, row: int) -> int:
        return self._lines[row - 1]

    def tail_text(self) -> str:
        last = self.select(order="ORDER BY row DESC", most=5)
        return "\n".join(",".join(cells) for _, cells in last)


def _without_decimal_mark(cell: Cell) -> str:
    """Write a number with an exponent in place of a decimal mark, such as 1234e-3."""
    if isinstance(cell, float) and math.isfinite(cell):
        sign, digits, exponent = decimal.Decimal(repr(cell)).as_tuple()
        return f"{'-' if sign else ''}{''.join(map(str, digits))}e{exponent}"
    return as_text(int(cell) if isinstance(cell, bool) else cell)


def _find_header(
    book: Workbook, request: Request
) -> tuple[str, int, list[str], Iterator[tuple[int, list[Cell]]]]:
    """Return the sheet with the wanted columns, its header's row and cells, and the rows below."""
    wanted, names = (
        [column.name for column in request.columns],
        candidate_sheets(book, request.sheet),
    )
    tried: list[list[str]] = []
    fitting = {}
    for name in names:
        rows = nonblank_rows(book, name)
        for line, row in islice(rows, HEADER_SEARCH_ROWS):
            tried.append([as_text(cell) for cell in row])
            if has_names(tried[-1], wanted):
                fitting[name] = name, line, tried[-1], rows
                break
    if not fitting:
        raise missing_column_error(
            sheet_title(book, names[0]) if len(names) == 1 else book.name, tried, wanted
        )
    return fitting[single_sheet(book, list(fitting), "these columns")]


def _fill_merged_cells(
    rows: Iterator[tuple[int, list[Cell]]], merged: Sequence[MergedRange], columns: set[int]
) -> Iterator[tuple[int, list[Cell]]]:
    """Yield the rows with the value of each merged cell in all the `columns` that it covers."""
    starting: dict[int, list[MergedRange]] = {}
    for area in merged:
        starting.setdefault(area.rows.start + 1, []).append(area)
    covering: dict[int, tuple[Cell, int]] = {}  # by column: a value, and the last line it covers
    for line, row in rows:
        for area in starting.get(line, ()):
            first = area.columns.start
            is_banner = len(area.columns) > 1 and sum(not is_blank(cell) for cell in row) == 1
            if first < len(row) and not is_banner:
                covering |= dict.fromkeys(columns & {*area.columns}, (row[first], area.rows.stop))
        for at, (value, last) in list(covering.items()):
            # In an .ods file pandas makes a span too long, so another value ends it too.
            if line > last or not (is_blank(row[at]) or row[at] == value):
                del covering[at]
            else:
                row[at] = value
        yield line, row


def candidate_sheets(book: Workbook, chosen: str | None) -> list[str]:
    """Return the sheets that match the `chosen` name, or all of them if none was chosen."""
    if chosen is None:
        return book.sheets
    if chosen in book.sheets:
        return [chosen]
    if alike := [name for name in book.sheets if fold_name(name) == fold_name(chosen)]:
        return alike
    raise InputError(
        f"{book.name} has no sheet {quoted(chosen)}.{suggestion(chosen, book.sheets)} "
        f"Its sheets are {listed(map(quoted, book.sheets), most=20)}."
    )


def single_sheet(book: Workbook, names: list[str], content: str) -> str:
    """Return the one sheet among `names`, or refuse. Hidden sheets count only if all are."""
    first, *others = shown = [name for name in names if name not in book.hidden] or names
    if others:
        raise InputError(
            f"{book.name} has {content} on the sheets {listed(map(quoted, shown))}. "
            f"Say which to read: {option('sheet', first)}"
        )
    return first


def nonblank_rows(book: Workbook, name: str) -> Iterator[tuple[int, list[Cell]]]:
    """Yield the number and cells of each row that is not blank."""
    numbered = enumerate(book.rows(name), start=1)
    return ((line, row) for line, row in numbered if not all(map(is_blank, row)))


def sheet_title(book: Workbook, name: str) -> str:
    """Name a sheet for a message: by its file alone, if that has no other sheet."""
    return f"{book.name}, sheet {quoted(name)}" if len(book.sheets) > 1 else book.name
