"""Choose the sheet of a workbook that has the wanted columns, and read the rows below them."""

import csv
import decimal
import math
from collections.abc import Iterator, Sequence
from itertools import islice

from sensspec.data.columns import Column
from sensspec.data.readers.copies import writing
from sensspec.data.readers.engines.database import Database
from sensspec.data.readers.files.opening import Opened
from sensspec.data.readers.files.workbook import Merged, Workbook
from sensspec.data.readers.memory.values import check_id_is_exact
from sensspec.data.readers.text.cells import Cell, as_text, is_blank
from sensspec.data.readers.text.header import HEADER_WITHIN, absent, fold_name, holds, positions
from sensspec.data.readers.text.sheet import Narrowing, Sheet, read_csv
from sensspec.data.request import Request
from sensspec.errors import InputError, listed, option, quoted, suggestion


class Worksheet(Sheet):
    """Its rows are written out as regular CSV. Each column of numbers gets a second cell, in which
    a true number has no decimal mark that could be mistaken."""

    unit = "row"

    def __init__(self, database: Database, file: Opened, request: Request) -> None:
        book = Workbook(file)
        name, line, header, rows = _find_header(book, request)
        found = positions(header, request.columns, lambda: f"{title(book, name)}, row {line}")
        # A count that spans rows may be that of each or of all, so it stays missing in the others.
        spanning = {at for column, at in found.items() if column.role != "frequency"}
        merged = [area for area in book.merged(name) if area.rows.start >= line]
        narrowing = Narrowing(len(header), found.values())
        header = narrowing.cells(header)
        super().__init__(database, title(book, name), header, narrowing.positions(found))
        numbers = [column for column in found if column.is_number]
        self._numbers = {column: f"c{len(header) + n}" for n, column in enumerate(numbers)}
        self._path = database.new_file()
        self._lines: list[int] = []
        with writing(), self._path.open("w", encoding="utf-8", newline="") as copy:
            writer = csv.writer(copy, lineterminator="\n", quoting=csv.QUOTE_ALL)
            for number, row in _unmerged(rows, merged, spanning):
                cells = narrowing.cells(list(map(as_text, row)))
                writer.writerow([*cells, *(_unmarked(row[found[c]]) for c in numbers)])
                self._lines.append(number)
                for column, at in found.items():
                    if column.role == "id" and isinstance(cell := row[at], int | float):
                        check_id_is_exact(column, cell, 10**15)  # a spreadsheet keeps 15 digits

    def scan(self, *, numbered: bool) -> str:
        width = len(self.cells) + len(self._numbers)
        return read_csv(self._path, ",", width, 0, numbered=numbered, roomy=True)

    def cell(self, column: Column) -> str:
        return self._numbers.get(column) or super().cell(column)

    def line(self, row: int) -> int:
        return self._lines[row - 1]

    def ending(self) -> str:
        last = self.select(order="ORDER BY row DESC", most=5)
        return "\n".join(",".join(cells) for _, cells in last)


def _unmarked(cell: Cell) -> str:
    if isinstance(cell, float) and math.isfinite(cell):
        sign, digits, exponent = decimal.Decimal(repr(cell)).as_tuple()
        return f"{'-' if sign else ''}{''.join(map(str, digits))}e{exponent}"
    return as_text(int(cell) if isinstance(cell, bool) else cell)


def _find_header(
    book: Workbook, request: Request
) -> tuple[str, int, list[str], Iterator[tuple[int, list[Cell]]]]:
    """The sheet that has the wanted columns, the header's row and cells, and the rows below."""
    wanted, names = [column.name for column in request.columns], candidates(book, request.sheet)
    tried: list[list[str]] = []
    fitting = {}
    for name in names:
        rows = filled_rows(book, name)
        for line, row in islice(rows, HEADER_WITHIN):
            tried.append([as_text(cell) for cell in row])
            if holds(tried[-1], wanted):
                fitting[name] = name, line, tried[-1], rows
                break
    if not fitting:
        raise absent(title(book, names[0]) if len(names) == 1 else book.name, tried, wanted)
    return fitting[only(book, list(fitting), "these columns")]


def _unmerged(
    rows: Iterator[tuple[int, list[Cell]]], merged: Sequence[Merged], columns: set[int]
) -> Iterator[tuple[int, list[Cell]]]:
    """The rows with the value of each merged cell in all the `columns` that it covers."""
    starting: dict[int, list[Merged]] = {}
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


def candidates(book: Workbook, chosen: str | None) -> list[str]:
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


def only(book: Workbook, names: list[str], content: str) -> str:
    """The one sheet among `names`. A hidden sheet counts only if all are hidden."""
    first, *others = shown = [name for name in names if name not in book.hidden] or names
    if others:
        raise InputError(
            f"{book.name} has {content} on the sheets {listed(map(quoted, shown))}. "
            f"Say which to read: {option('sheet', first)}"
        )
    return first


def filled_rows(book: Workbook, name: str) -> Iterator[tuple[int, list[Cell]]]:
    numbered = enumerate(book.rows(name), start=1)
    return ((line, row) for line, row in numbered if not all(map(is_blank, row)))


def title(book: Workbook, name: str) -> str:
    return f"{book.name}, sheet {quoted(name)}" if len(book.sheets) > 1 else book.name
