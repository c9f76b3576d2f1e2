"""CSV, TSV and the like. We find the header, and DuckDB reads the rows below it.

DuckDB takes only regular files. One with rows of other lengths, mixed line ends or a very long line
is written out again by the `csv` module, and our rules accept or refuse each odd row on the way.
"""

import csv
from collections.abc import Iterator
from itertools import islice

from sensspec.data.readers.copies import writing
from sensspec.data.readers.engines.database import Database
from sensspec.data.readers.files.delimited_header import find_header
from sensspec.data.readers.files.folders import partition_of
from sensspec.data.readers.files.opening import Opened
from sensspec.data.readers.files.text_file import TextFile
from sensspec.data.readers.text.header import (
    fold_name,
    holds,
    named_width,
    positions,
)
from sensspec.data.readers.text.records import records
from sensspec.data.readers.text.sheet import Narrowing, Sheet, read_csv
from sensspec.data.request import Request
from sensspec.errors import InputError, counted, quoted

_INDENTED_QUOTE = b'  "'  # after two spaces, DuckDB would take the quote for text


class DelimitedSheet(Sheet):
    has_number_format = True

    def __init__(self, database: Database, file: Opened, request: Request) -> None:
        marks = [_INDENTED_QUOTE, b"\r", b'"', b"%"]
        self._text = text = TextFile(database, file, request.encoding, marks)
        partition = partition_of(file.name)
        folders = set(map(fold_name, partition))
        wanted = [c.name for c in request.columns if fold_name(c.name) not in folders]
        found = find_header(text, wanted)
        header, self.separator, self._above = found.names, found.separator, found.above
        constants = {key: value for key, value in partition.items() if not holds(header, [key])}
        present = set(map(fold_name, header))
        own = [column for column in request.columns if fold_name(column.name) in present]
        places = positions(header, own, lambda: f"{text.name}, line {found.line}")
        self._header_width = len(header)
        self._named = max(named_width(header), max(places.values(), default=0) + 1)
        self._ends_wanted = len(header) - 1 in places.values()
        # The first row shows how many cells a row of this file has.
        self._first_width = len(found.first_rows[0]) if found.first_rows else 0
        self._width = width = max(self._first_width, self._named)
        names = [*(header + [""] * width)[:width], *constants]
        places = positions(names, request.columns, lambda: text.name)
        self._narrowing = narrowing = Narrowing(width, places.values())
        names = [*narrowing.cells(names[:width]), *constants]
        super().__init__(
            database, text.name, names, narrowing.positions(places), list(constants.values())
        )
        self.warnings = list(found.warnings)
        self.has_quotes = b'"' in text.marks and not narrowing.is_needed
        self.has_percents = b"%" in text.marks
        self._path, self.size = text.path, text.path.stat().st_size
        top = "".join(islice(text.lines(), self._above))
        titled = self._above > 1 and (b"\r" in text.marks or '"' in top)
        is_spaced = self.separator == " "
        is_odd = titled or is_spaced or _INDENTED_QUOTE in text.marks or text.has_long_line
        if is_odd or narrowing.is_needed or not self._first_width:
            self.mend()

    def scan(self, *, numbered: bool) -> str:
        mended = self._path != self._text.path
        skip, separator = (0, self._written) if mended else (self._above, self.separator)
        width = len(self.cells) - len(self.constants)
        scan = read_csv(self._path, separator, width, skip, numbered=numbered, roomy=mended)
        if unnamed := self.cells[self._header_width : width]:
            empty = f"concat({', '.join(unnamed)}) = ''"
            return f"(FROM {scan} WHERE {empty} OR error('too many cells'))"
        return scan

    @property
    def _written(self) -> str:
        """The separator of the mended copy. DuckDB takes a space for padding."""
        return "\x1f" if self.separator == " " else self.separator

    def line(self, row: int) -> int:
        line, _ = next(islice(self._regular_rows(), row - 1, None))
        return line

    def ending(self) -> str:
        return self._text.ending()

    def mend(self) -> bool:
        if self._path != self._text.path:
            return False
        self._path = self.database.new_file()
        with writing(), self._path.open("w", encoding="utf-8", newline="") as copy:
            writer = csv.writer(copy, delimiter=self._written, lineterminator="\n")
            try:
                writer.writerows(cells for _, cells in self._regular_rows())
            except InputError as error:
                self.fault = error
        return True

    def _regular_rows(self) -> Iterator[tuple[int, list[str]]]:
        """Yield the line on which each row starts, and its cells, fitted to the sheet's width."""
        lines, self._seen_short = islice(self._text.lines(), self._above, None), False
        for line, row, taken in records(lines, self.separator, self.name, self._above + 1):
            if len(row) == self._width or "".join(row).strip():
                cells = self._fitted(row, line, ended=taken[-1].endswith("\n"))
                yield line, self._narrowing.cells(cells)

    def _fitted(self, row: list[str], line: int, *, ended: bool) -> list[str]:
        """A row of another length is padded or cut, unless its cells may have shifted."""
        width, advice = self._header_width, None
        if len(row) > width:
            harmless = self._ends_wanted or len(row) == self._first_width
            if not harmless or "".join(row[width:]).strip():
                mark = quoted(self.separator)
                advice = f"Put quotes around a cell that holds {mark}, or give every column a name."
                if len(row) == width + 1 == self._first_width:
                    advice += " Row names, as R writes them, need a name in the header too."
        elif len(row) < self._named and self.separator == " ":
            advice = "Between spaces, a missing value must be written, such as NA."
        elif len(row) < self._named:
            # Some programs leave out empty cells at the end, but not in the last row alone.
            if not ended and not self._seen_short:
                advice = "The file ends here, and looks truncated."
            self._seen_short = True
        if advice:
            raise InputError(
                f"{self.name}, line {line} has {counted(len(row), 'cell')} where the header has "
                f"{width}: {quoted(self.separator.join(row))}. {advice}"
            )
        return (row[:width] + [""] * self._width)[: self._width]
