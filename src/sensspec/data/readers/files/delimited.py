"""CSV, TSV and the like. We find the header, and DuckDB reads the rows below it.

DuckDB takes only regular files. One with rows of other lengths, mixed line ends or a very long line
is written out again by the `csv` module, and our rules accept or refuse each odd row on the way.
"""

import csv
from collections.abc import Iterator
from itertools import islice

from sensspec.data.readers.copies import explaining_write_errors
from sensspec.data.readers.engines.database import Database
from sensspec.data.readers.files.delimited_header import find_header
from sensspec.data.readers.files.folders import partition_columns
from sensspec.data.readers.files.opening import OpenedFile
from sensspec.data.readers.files.text_file import TextFile
from sensspec.data.readers.text.header import (
    fold_name,
    has_names,
    header_positions,
    named_width,
)
from sensspec.data.readers.text.records import parse_rows
from sensspec.data.readers.text.sheet import ColumnSubset, Sheet, read_csv_sql
from sensspec.data.request import Request
from sensspec.errors import InputError, counted, quoted

_INDENTED_QUOTE = b'  "'  # after two spaces, DuckDB would take the quote for text


class DelimitedSheet(Sheet):
    """The rows of a CSV, TSV or similar file, read in place or from a rewritten copy."""

    has_number_format = True

    def __init__(self, database: Database, file: OpenedFile, request: Request) -> None:
        patterns = [_INDENTED_QUOTE, b"\r", b'"', b"%"]
        self._text = text = TextFile(database, file, request.encoding, patterns)
        partition = partition_columns(file.name)
        folders = set(map(fold_name, partition))
        wanted = [c.name for c in request.columns if fold_name(c.name) not in folders]
        found = find_header(text, wanted)
        header, self.separator, self._lines_above = found.names, found.separator, found.above
        constants = {key: value for key, value in partition.items() if not has_names(header, [key])}
        present = set(map(fold_name, header))
        own = [column for column in request.columns if fold_name(column.name) in present]
        places = header_positions(header, own, lambda: f"{text.name}, line {found.line}")
        self._header_width = len(header)
        self._named_width = max(named_width(header), max(places.values(), default=0) + 1)
        self._last_column_wanted = len(header) - 1 in places.values()
        # The first row shows how many cells a row of this file has.
        self._first_width = len(found.first_rows[0]) if found.first_rows else 0
        self._width = width = max(self._first_width, self._named_width)
        names = [*(header + [""] * width)[:width], *constants]
        places = header_positions(names, request.columns, lambda: text.name)
        self._subset = subset = ColumnSubset(width, places.values())
        names = [*subset.cells(names[:width]), *constants]
        super().__init__(
            database, text.name, names, subset.positions(places), list(constants.values())
        )
        self.warnings = list(found.warnings)
        self.has_quotes = b'"' in text.patterns_found and not subset.is_needed
        self.has_percents = b"%" in text.patterns_found
        self._path, self.size = text.path, text.path.stat().st_size
        top = "".join(islice(text.lines(), self._lines_above))
        titled = self._lines_above > 1 and (b"\r" in text.patterns_found or '"' in top)
        is_spaced = self.separator == " "
        is_irregular = (
            titled or is_spaced or _INDENTED_QUOTE in text.patterns_found or text.has_long_line
        )
        if is_irregular or subset.is_needed or not self._first_width:
            self.rewrite()

    def scan(self, *, numbered: bool) -> str:
        is_copy = self._path != self._text.path
        skip, separator = (
            (0, self._copy_separator) if is_copy else (self._lines_above, self.separator)
        )
        width = len(self.cells) - len(self.constants)
        scan = read_csv_sql(
            self._path, separator, width, skip, numbered=numbered, long_lines=is_copy
        )
        if unnamed := self.cells[self._header_width : width]:
            empty = f"concat({', '.join(unnamed)}) = ''"
            return f"(FROM {scan} WHERE {empty} OR error('too many cells'))"
        return scan

    @property
    def _copy_separator(self) -> str:
        """The separator of the rewritten copy. DuckDB takes a space for padding."""
        return "\x1f" if self.separator == " " else self.separator

    def line(self, row: int) -> int:
        line, _ = next(islice(self._regular_rows(), row - 1, None))
        return line

    def tail_text(self) -> str:
        return self._text.tail_text()

    def rewrite(self) -> bool:
        if self._path != self._text.path:
            return False
        self._path = self.database.new_file()
        with explaining_write_errors(), self._path.open("w", encoding="utf-8", newline="") as copy:
            writer = csv.writer(copy, delimiter=self._copy_separator, lineterminator="\n")
            try:
                writer.writerows(cells for _, cells in self._regular_rows())
            except InputError as error:
                self.fault = error
        return True

    def _regular_rows(self) -> Iterator[tuple[int, list[str]]]:
        """Yield the line on which each row starts, and its cells, fitted to the sheet's width."""
        lines, self._seen_short = islice(self._text.lines(), self._lines_above, None), False
        for line, row, raw_lines in parse_rows(
            lines, self.separator, self.name, self._lines_above + 1
        ):
            if len(row) == self._width or "".join(row).strip():
                cells = self._fit_to_width(row, line, ended=raw_lines[-1].endswith("\n"))
                yield line, self._subset.cells(cells)

    def _fit_to_width(self, row: list[str], line: int, *, ended: bool) -> list[str]:
        """Pad or cut a row of another length, or refuse it if its cells may have shifted."""
        width, advice = self._header_width, None
        if len(row) > width:
            harmless = self._last_column_wanted or len(row) == self._first_width
            if not harmless or "".join(row[width:]).strip():
                mark = quoted(self.separator)
                advice = f"Put quotes around a cell that holds {mark}, or give every column a name."
                if len(row) == width + 1 == self._first_width:
                    advice += " Row names, as R writes them, need a name in the header too."
        elif len(row) < self._named_width and self.separator == " ":
            advice = "Between spaces, a missing value must be written, such as NA."
        elif len(row) < self._named_width:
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
