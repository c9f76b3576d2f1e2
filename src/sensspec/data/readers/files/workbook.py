"""Open .xlsx, .xls and .ods files with calamine, within limits and with their error cells."""

import io
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from threading import Thread
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar
from xml.etree import ElementTree

from sensspec.data.readers.files.opening import OpenedFile
from sensspec.data.readers.files.unpacking import CORRUPTION_ERRORS, ZIP_SIGNATURE
from sensspec.data.readers.text.cells import Cell
from sensspec.errors import InputError, Notice, Stop

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

_MAX_WORKBOOK_BYTES = 1_000_000_000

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
