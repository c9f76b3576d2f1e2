"""CSV, TSV and the like. We find the header, and DuckDB reads the rows below it.

DuckDB takes only regular files. One with rows of other lengths, or mixed line ends, is written out
again by the `csv` module, and our rules accept or refuse each odd row on the way.
"""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from sensspec.data.columns import Column
from sensspec.data.readers.engines.database import Database, writing
from sensspec.data.readers.files.opening import Opened
from sensspec.data.readers.files.text_file import TextFile
from sensspec.data.readers.text.header import HEADER_WITHIN, absent, holds, named_width, positions
from sensspec.data.readers.text.records import first_row, records, separators
from sensspec.data.readers.text.sheet import Sheet, read_csv
from sensspec.data.request import Request
from sensspec.errors import InputError, counted, quoted

_TALLEST_HEADER, _LINES_AT_ONCE = 50, 2_000
_INDENTED_QUOTE = b'  "'  # after two spaces, DuckDB would take the quote for text


class DelimitedSheet(Sheet):
    def __init__(self, database: Database, file: Opened, request: Request) -> None:
        self._text = text = TextFile(database, file, request.encoding, [_INDENTED_QUOTE, b"\r"])
        top = list(islice(text.lines(), HEADER_WITHIN + _TALLEST_HEADER))
        start, self._separator = _find_header(text.name, top, request.columns)
        found = records(islice(text.lines(), start, None), self._separator, text.name, start + 1)
        _, header, lines = next(found)
        places = positions(header, request.columns, lambda: f"{text.name}, line {start + 1}")
        self._above, self._header_width = start + len(lines), len(header)
        self._named = max(named_width(header), max(places.values()) + 1)
        self._ends_wanted = len(header) - 1 in places.values()
        # The first row shows how many cells a row of this file has.
        self._first_width = next((len(row) for _, row, _ in found if "".join(row).strip()), 0)
        width = max(self._first_width, self._named)
        super().__init__(database, text.name, (header + [""] * width)[:width], places)
        self._path, self.size = text.path, text.path.stat().st_size
        titled = self._above > 1 and (b"\r" in text.marks or '"' in "".join(top[: self._above]))
        if titled or _INDENTED_QUOTE in text.marks or not self._first_width:
            self.mend()

    def scan(self, *, numbered: bool) -> str:
        mended = self._path != self._text.path
        skip = 0 if mended else self._above
        width = len(self.cells)
        scan = read_csv(self._path, self._separator, width, skip, numbered=numbered, roomy=mended)
        if unnamed := self.cells[self._header_width :]:
            empty = f"concat({', '.join(unnamed)}) = ''"
            return f"(FROM {scan} WHERE {empty} OR error('too many cells'))"
        return scan

    def line(self, row: int) -> int:
        lines = chain.from_iterable(lines for _, lines in self._blocks())
        return next(islice(lines, row - 1, None))

    def ending(self) -> str:
        return self._text.ending()

    def mend(self) -> bool:
        if self._path != self._text.path:
            return False
        self._path = self.database.new_file()
        with writing(), self._path.open("w", encoding="utf-8", newline="") as copy:
            try:
                copy.writelines(text for text, _ in self._blocks())
            except InputError as error:
                self.fault = error
        return True

    def _blocks(self) -> Iterator[tuple[str, Sequence[int]]]:
        """The rows in regular form, some at a time, with the line on which each starts."""
        lines, number = islice(self._text.lines(), self._above, None), self._above + 1
        separator, width = self._separator, len(self.cells)
        others = bytes(set(range(256)) - set(f'{separator}"\n'.encode()))
        regular, self._seen_short = (separator * (width - 1) + "\n").encode(), False
        while chunk := list(islice(lines, _LINES_AT_ONCE)):
            text, end = "".join(chunk), number + len(chunk)
            marks = text.encode().translate(None, others)
            if 1 < width <= self._header_width and marks == regular * len(chunk):
                yield text, range(number, number := end)
                continue
            copy, starts = io.StringIO(), []
            writer = csv.writer(copy, delimiter=separator, lineterminator="\n")
            try:
                for line, row, taken in records(chain(chunk, lines), separator, self.name, number):
                    if len(row) == width or "".join(row).strip():
                        writer.writerow(self._fitted(row, line, ended=taken[-1].endswith("\n")))
                        starts.append(line)
                    if (number := line + len(taken)) >= end:
                        break
            except InputError:
                yield copy.getvalue(), starts
                raise
            yield copy.getvalue(), starts

    def _fitted(self, row: list[str], line: int, *, ended: bool) -> list[str]:
        """A row of another length is padded or cut, unless its cells may have shifted."""
        width, advice = self._header_width, None
        if len(row) > width:
            harmless = self._ends_wanted or len(row) == self._first_width
            if not harmless or "".join(row[width:]).strip():
                mark = quoted(self._separator)
                advice = f"Put quotes around a cell that holds {mark}, or give every column a name."
        elif len(row) < self._named:
            # Some programs leave out empty cells at the end, but not in the last row alone.
            if not ended and not self._seen_short:
                advice = "The file ends here, and looks truncated."
            self._seen_short = True
        if advice:
            raise InputError(
                f"{self.name}, line {line} has {counted(len(row), 'cell')} where the header has "
                f"{width}: {quoted(self._separator.join(row))}. {advice}"
            )
        return (row[:width] + [""] * len(self.cells))[: len(self.cells)]


def _find_header(name: str, lines: list[str], columns: Iterable[Column]) -> tuple[int, str]:
    """The index of the first line that holds the wanted names, and under which separator."""
    wanted, tried = [column.name for column in columns], []
    for start in range(min(HEADER_WITHIN, len(lines))):
        # Each line is tried afresh, so that a stray quote in a title hides nothing.
        top = lines[start : start + _TALLEST_HEADER]
        rows = {mark: first_row(top, mark) for mark in separators(lines[0])}
        if fitting := [mark for mark, row in rows.items() if holds(row, wanted)]:
            return start, max(fitting, key=lambda mark: len(rows[mark]))
        tried += list(rows.values())
    raise absent(name, tried, wanted)
