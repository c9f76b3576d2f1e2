"""Read .xlsx, .xls and .ods files with calamine: choose the sheet, and fill in merged cells."""

import csv
import datetime
import decimal
import io
import math
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from threading import Thread
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar
from xml.etree import ElementTree

from sensspec.data.columns import Column
from sensspec.data.readers.column_names import (
    HEADER_SEARCH_ROWS,
    has_names,
    header_positions,
    missing_column_error,
    normalized_name,
)
from sensspec.data.readers.copies import explaining_write_errors
from sensspec.data.readers.engines.database import Database
from sensspec.data.readers.files.opening import CORRUPTION_ERRORS, ZIP_SIGNATURE, OpenedFile
from sensspec.data.readers.memory.values import check_id_is_exact
from sensspec.data.readers.text.cells import Cell, as_text, is_blank
from sensspec.data.readers.text.sheet import ColumnSubset, Sheet, read_csv_sql
from sensspec.data.request import Request
from sensspec.errors import InputError, Notice, Stop, listed, option, quoted, suggestion

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook


_MAX_WORKBOOK_BYTES = 1_000_000_000

_DAY_ZERO = datetime.date(1899, 12, 30)
_XLS_1904 = b"\x22\x00\x02\x00\x01\x00"  # the record DATEMODE, with the value 1
_ODS_EMPTY_VALUE = b' office:string-value=""'
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"

Result = TypeVar("Result")


class MergedRange(NamedTuple):
    """Cells that are shown as one, of which only the first holds the value. Indices start at 0."""

    rows: range
    columns: range


def only_zeros_stop(subject: str) -> Notice:
    """Build the stop for cells that may be formulas whose values were never calculated."""
    return Stop(
        "only_zeros",
        f"{subject} holds only zeros or empty cells. If these are formulas, the program that wrote "
        "the workbook did not work them out: XlsxWriter saves 0 for each, and openpyxl nothing. "
        "Open it in a spreadsheet, recalculate it, and save it again.",
        "The workbook may hold formulas that were never worked out.",
    )


class Workbook:
    """An .xlsx, .xls or .ods file, read by calamine within a size limit.

    `sheets` lists the worksheets by name, and `hidden` those that are not shown.
    """

    def __init__(self, file: OpenedFile) -> None:
        from python_calamine import SheetTypeEnum, SheetVisibleEnum

        self.name = file.name
        self._data = file.stream.read(_MAX_WORKBOOK_BYTES + 1)
        self._refuse_size(len(self._data))
        self._is_ods = False
        self._loaded: dict[str, CalamineSheet] = {}
        self._book = self._run_interruptibly(self._open)
        sheets = [x for x in self._book.sheets_metadata if x.typ == SheetTypeEnum.WorkSheet]
        self.sheets = [each.name for each in sheets]
        self.hidden = {each.name for each in sheets if each.visible != SheetVisibleEnum.Visible}

    @cached_property
    def day_zero(self) -> datetime.date | None:
        """The day from which serial numbers count, or None if that is in doubt."""
        if not self._data.startswith(ZIP_SIGNATURE):
            return None if _XLS_1904 in self._data else _DAY_ZERO
        with _open_archive(self._data) as archive:
            if self._is_ods:
                own = re.search(rb'null-date[^>]*value="([^"]*)', archive.read("content.xml"))
                return None if own and own[1] != b"1899-12-30" else _DAY_ZERO
            if "xl/workbook.xml" not in archive.namelist():
                return None
            is_1904 = re.search(rb"""date1904=["'](1|true)""", archive.read("xl/workbook.xml"))
        return datetime.date(1904, 1, 1) if is_1904 else _DAY_ZERO

    def as_date(self, cell: Cell) -> Cell:
        """Return a serial number as its date. A number under 10,000 may be a year, so it stays."""
        if isinstance(cell, int | float) and 10_000 <= cell < 100_000 and self.day_zero:
            return (self.day_zero + datetime.timedelta(days=cell)).isoformat()
        return cell

    def _sheet(self, name: str) -> "CalamineSheet":
        if name not in self._loaded:
            self._loaded[name] = self._run_interruptibly(
                lambda: self._book.get_sheet_by_name(name, load_merged_cells=not self._is_ods)
            )
        return self._loaded[name]

    def merged_ranges(self, name: str) -> list[MergedRange]:
        if self._is_ods:
            return self._run_interruptibly(lambda: list(_ods_merged_ranges(self._data, name)))
        found = self._sheet(name).merged_cell_ranges
        return [MergedRange(range(a[0], b[0] + 1), range(a[1], b[1] + 1)) for a, b in found]

    def rows(self, name: str) -> Iterator[list[Cell]]:
        """Yield every row from the first, with dates, times and errors such as #DIV/0! as text."""
        sheet = self._sheet(name)
        if sheet.start is None:
            return
        margin: list[Any] = [""] * sheet.start[1]
        for row in sheet.iter_rows(preserve_errors=True):
            yield [x if isinstance(x, (str, float, int)) else str(x) for x in margin + row]

    def _open(self) -> "CalamineWorkbook":
        from python_calamine import CalamineWorkbook

        repacked = None
        if self._data.startswith(ZIP_SIGNATURE):
            with _open_archive(self._data) as archive:
                self._refuse_size(sum(member.file_size for member in archive.infolist()))
                self._is_ods = "content.xml" in archive.namelist()
                repacked = _ods_with_error_texts(archive) if self._is_ods else None
        return CalamineWorkbook.from_filelike(repacked or io.BytesIO(self._data))

    def _refuse_size(self, size: int) -> None:
        if size > _MAX_WORKBOOK_BYTES:
            raise InputError(
                f"{self.name} unpacks to more than {_MAX_WORKBOOK_BYTES:,} bytes, the most that is "
                "read from a workbook. Save the sheet as CSV."
            )

    def _run_interruptibly(self, work: Callable[[], Result]) -> Result:
        """Do `work` on another thread, as Ctrl-C cannot reach the main one inside calamine.

        Only a complaint about the file is blamed on the file. Any other error is passed on.
        """
        from python_calamine import PasswordError

        outcome: Future[Result] = Future()

        def run() -> None:
            try:
                outcome.set_result(work())
            except BaseException as error:  # a Rust panic is no `Exception`
                outcome.set_exception(error)

        Thread(target=run, daemon=True).start()
        error = outcome.exception()
        if isinstance(error, PasswordError):
            raise InputError(f"{self.name} is protected by a password. Save a copy without one.")
        if "Cell limit" in str(error):
            raise InputError(
                f"{self.name} has a sheet that spans too many cells ({error}). Delete any stray "
                "cells far from the data, or save the sheet as CSV."
            )
        if error and _is_file_error(error):
            raise InputError(
                f"{self.name} is truncated, corrupt or not a workbook ({error}). "
                "Save it again as .xlsx or CSV."
            )
        return outcome.result()


def _is_file_error(error: BaseException) -> bool:
    """Return whether an error says that the file is damaged, and not that our call is wrong."""
    from python_calamine import CalamineError, WorksheetNotFound, XmlError, ZipError

    # The other subclasses of CalamineError say that calamine was called in the wrong way.
    return (
        type(error) in (CalamineError, WorksheetNotFound, XmlError, ZipError)
        or type(error).__name__ == "PanicException"  # it cannot be imported
        or isinstance(error, (*CORRUPTION_ERRORS, ElementTree.ParseError, OSError))
    )


@contextmanager
def _open_archive(data: bytes) -> Iterator[zipfile.ZipFile]:
    """Open an archive, and raise `BadZipFile` for each way in which `zipfile` reports damage."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            yield archive
    except InputError:
        raise
    except (RuntimeError, ValueError) as error:
        raise zipfile.BadZipFile(error) from None


def _ods_with_error_texts(archive: zipfile.ZipFile) -> io.BytesIO:
    """Copy an .ods file so that its error cells are read as the text that they show.

    LibreOffice gives such a cell an empty value, which calamine reads as a missing one.
    """
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as copy:
        for member in archive.infolist():
            with archive.open(member) as stream:
                part = stream.read(member.file_size)
            copy.writestr(member.filename, part.replace(_ODS_EMPTY_VALUE, b""))
    packed.seek(0)
    return packed


def _ods_merged_ranges(data: bytes, sheet: str) -> Iterator[MergedRange]:
    """Yield the merged ranges of an .ods sheet, which calamine lists for Excel's formats only."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        content = archive.read("content.xml")
    if b"-spanned=" not in content:
        return

    def number(element: ElementTree.Element, name: str) -> int:
        return max(int(element.get(f"{_ODS_TABLE}number-{name}", 1)), 1)  # pandas can write 0

    inside, top = False, 0
    for event, element in ElementTree.iterparse(io.BytesIO(content), ("start", "end")):
        if (event, element.tag) == ("start", f"{_ODS_TABLE}table"):
            inside, top = element.get(f"{_ODS_TABLE}name") == sheet, 0
        elif (event, element.tag) == ("end", f"{_ODS_TABLE}table-row"):
            left = 0
            for cell in element if inside else ():
                height, width = number(cell, "rows-spanned"), number(cell, "columns-spanned")
                if height * width > 1:
                    yield MergedRange(range(top, top + height), range(left, left + width))
                left += number(cell, "columns-repeated")
            top += number(element, "rows-repeated")
            element.clear()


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
        bounded = {x.column for x in request.conditions if x.is_on_dates}
        dates = {at for column, at in found.items() if column.period or column in bounded}
        self._path = database.new_file()
        self._lines: list[int] = []
        with explaining_write_errors(), self._path.open("w", encoding="utf-8", newline="") as copy:
            writer = csv.writer(copy, lineterminator="\n", quoting=csv.QUOTE_ALL)
            for number, row in _fill_merged_cells(rows, merged, spanning):
                for at in dates:
                    row[at] = book.as_date(row[at])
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
    if alike := [name for name in book.sheets if normalized_name(name) == normalized_name(chosen)]:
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
