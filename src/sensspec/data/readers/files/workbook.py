"""Open .xlsx, .xls and .ods files with calamine, within limits and with their error cells.

Calamine gives `#DIV/0!` as an empty cell, which would pass for a missing value. So the XML formats
are rewritten to hold such cells as text, and .xls files are searched for them.
"""

import io
import re
import struct
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from threading import Thread
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar
from xml.etree import ElementTree

from sensspec.data.readers.files.opening import Opened
from sensspec.data.readers.files.unpacking import ZIP_START
from sensspec.data.readers.text.cells import Cell
from sensspec.errors import InputError, Notice

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

LARGEST_UNPACKED = 1_000_000_000

_XLSX_ERROR = re.compile(rb"""(<(?:\w+:)?c\s[^<>]*?\bt=["'])e(?=["'])""")
_ODS_EMPTY_VALUE = b' office:string-value=""'
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_XLS_SHEET_START = re.compile(rb"\x09\x08[\x08\x10]\x00\x00[\x05\x06]\x10\x00")
# A BOOLERR record, or a FORMULA record whose result is an error: row, column and code.
_XLS_ERRORS = (
    re.compile(rb"\x05\x02\x08\x00(....)..(.)\x01", re.DOTALL),
    re.compile(rb"\x06\x00..(....)..\x02\x00(.)\x00\x00\x00\xff\xff", re.DOTALL),
)
_XLS_CODES = {
    0x00: "#NULL!",
    0x07: "#DIV/0!",
    0x0F: "#VALUE!",
    0x17: "#REF!",
    0x1D: "#NAME?",
    0x24: "#NUM!",
}

Result = TypeVar("Result")


class Merged(NamedTuple):
    """Cells that are shown as one, of which only the first holds the value. Both count from 0."""

    rows: range
    columns: range


def only_zeros(subject: str) -> Notice:
    return Notice(
        "only_zeros",
        f"{subject} holds only zeros or empty cells. If these are formulas, the program that wrote "
        "the workbook did not work them out: XlsxWriter saves 0 for each, and openpyxl nothing. "
        "Open it in a spreadsheet, recalculate it, and save it again.",
        "The workbook may hold formulas that were never worked out.",
    )


class Workbook:
    """`sheets` lists the worksheets by name, and `hidden` those that are not shown."""

    def __init__(self, file: Opened) -> None:
        from python_calamine import SheetTypeEnum, SheetVisibleEnum

        self.name = file.name
        self._data = file.stream.read(LARGEST_UNPACKED + 1)
        self._refuse_size(len(self._data))
        self._zipped = self._data.startswith(ZIP_START)
        self._loaded: dict[str, CalamineSheet] = {}
        self._book = self._guarded(self._open)
        sheets = [x for x in self._book.sheets_metadata if x.typ == SheetTypeEnum.WorkSheet]
        self.sheets = [each.name for each in sheets]
        self.hidden = {each.name for each in sheets if each.visible != SheetVisibleEnum.Visible}

    def _sheet(self, name: str) -> "CalamineSheet":
        if name not in self._loaded:
            self._loaded[name] = self._guarded(lambda: self._book.get_sheet_by_name(name))
        return self._loaded[name]

    def merged(self, name: str) -> list[Merged]:
        found = self._sheet(name).merged_cell_ranges
        if found is None:
            return self._guarded(lambda: list(_merged_in_ods(self._data, name)))
        return [Merged(range(a[0], b[0] + 1), range(a[1], b[1] + 1)) for a, b in found]

    def rows(self, name: str) -> Iterator[list[Cell]]:
        """Every row from the first, with dates and times as text."""
        sheet = self._sheet(name)
        if sheet.start is None:
            return
        margin: list[Any] = [""] * sheet.start[1]
        errors = {} if self._zipped else self._xls_errors(name)
        for number, found in enumerate(sheet.iter_rows()):
            row = margin + found
            for index, error in errors.get(number, ()):
                if index < len(row) and row[index] == "":
                    row[index] = error
            yield [cell if isinstance(cell, (str, float, int)) else str(cell) for cell in row]

    def _open(self) -> "CalamineWorkbook":
        from python_calamine import CalamineWorkbook

        return CalamineWorkbook.from_filelike(self._repacked() or io.BytesIO(self._data))

    def _repacked(self) -> io.BytesIO | None:
        if not self._zipped:
            return None
        packed = io.BytesIO()
        with zipfile.ZipFile(io.BytesIO(self._data)) as old, zipfile.ZipFile(packed, "w") as new:
            self._refuse_size(sum(member.file_size for member in old.infolist()))
            for member in old.infolist():
                with old.open(member) as stream:
                    part = stream.read(member.file_size)
                if member.filename.endswith(".xml"):
                    part = part.replace(_ODS_EMPTY_VALUE, b"")
                    if b't="e"' in part or b"t='e'" in part:
                        part = _XLSX_ERROR.sub(rb"\1str", part)
                new.writestr(member.filename, part)
        packed.seek(0)
        return packed

    def _xls_errors(self, name: str) -> dict[int, list[tuple[int, str]]]:
        parts = _XLS_SHEET_START.split(self._data)[1:]
        data = parts[self.sheets.index(name)] if len(parts) == len(self.sheets) else self._data
        errors: dict[int, list[tuple[int, str]]] = {}
        for pattern in _XLS_ERRORS:
            for position, code in pattern.findall(data):
                if error := _XLS_CODES.get(code[0]):
                    row, index = struct.unpack("<HH", position)
                    errors.setdefault(row, []).append((index, error))
        return errors

    def _refuse_size(self, size: int) -> None:
        if size > LARGEST_UNPACKED:
            raise InputError(
                f"{self.name} unpacks to more than {LARGEST_UNPACKED:,} bytes, the most that is "
                "read from a workbook. Save the sheet as CSV."
            )

    def _guarded(self, work: Callable[[], Result]) -> Result:
        """Do `work` on another thread, as Ctrl-C cannot reach the main one inside calamine."""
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
        if error and not isinstance(error, (InputError, MemoryError)):
            raise InputError(
                f"{self.name} is truncated, corrupt or not a workbook ({error}). "
                "Save it again as .xlsx or CSV."
            )
        return outcome.result()


def _merged_in_ods(data: bytes, sheet: str) -> Iterator[Merged]:
    """Calamine lists merged cells for Excel's formats only."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        content = archive.read("content.xml") if "content.xml" in archive.namelist() else b""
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
                    yield Merged(range(top, top + height), range(left, left + width))
                left += number(cell, "columns-repeated")
            top += number(element, "rows-repeated")
            element.clear()
