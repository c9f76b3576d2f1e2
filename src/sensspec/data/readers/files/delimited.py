"""Read CSV, TSV and the like. We find the header, and DuckDB reads the rows below it.

DuckDB takes only regular files. One with rows of other lengths, mixed line ends or a very long line
is written out again by the `csv` module, and our rules accept or refuse each odd row on the way.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any, NamedTuple

from sensspec.data.readers.column_names import (
    HEADER_SEARCH_ROWS,
    PREVIEW_ROWS,
    has_names,
    header_positions,
    likeliest_header,
    missing_column_error,
    named_width,
    normalized_name,
)
from sensspec.data.readers.copies import explaining_write_errors
from sensspec.data.readers.engines.database import Database
from sensspec.data.readers.files.opening import OpenedFile, TextFile, partition_columns
from sensspec.data.readers.text.cells import is_number
from sensspec.data.readers.text.sheet import (
    CSV_BLOCK_BYTES,
    MAX_LINE_LENGTH,
    ColumnSubset,
    Sheet,
    read_csv_sql,
)
from sensspec.data.request import Request
from sensspec.errors import InputError, Notice, Stop, counted, quoted
from sensspec.values.labels import normalized

SEPARATORS = (",", ";", "\t", "|")

_SEPARATOR_LINE = re.compile(r'"?sep=([^\w"\n])[\s",;]*', re.IGNORECASE | re.ASCII)

_MAX_HEADER_LINES, _MAX_PREVIEW_CELLS = 50, 50_000
_ID_COLUMN_NAME = re.compile(
    r"(?i)(id|no|nr|number|name|index|row|case|patient|subject|#)\W*$|^\W*$"
)

_INDENTED_QUOTE = b'  "'  # after two spaces, DuckDB would take the quote for text


def candidate_separators(first_line: str) -> tuple[str, ...]:
    """Return the separators to try: the one in Excel's `sep=` line, or else the usual ones."""
    stated = _SEPARATOR_LINE.fullmatch(first_line)
    return (stated[1],) if stated and stated[1].isascii() else SEPARATORS


def first_row(lines: list[str], separator: str) -> list[str]:
    """Return the cells of the first row in these lines, or none if they cannot be parsed."""
    try:
        return next(_csv_reader(lines, separator))
    except csv.Error:
        return []


def _csv_reader(
    lines: Iterable[str], separator: str, *, strict: bool = False
) -> Iterator[list[str]]:
    # The module's limit is shared by the whole process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    if separator == " ":  # columns are aligned with spaces, which may trail too
        lines = (re.sub(r" +(?=\n|$)", "", line) for line in lines)
    # Not strict by default, which would refuse a space after a closing quote.
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def parse_rows(
    lines: Iterable[str], separator: str, name: str, line: int = 1
) -> Iterator[tuple[int, list[str], list[str]]]:
    """Yield the starting line number, the cells and the raw lines of each row.

    The `csv` module accepts an unclosed quote silently, so that is refused here.
    """
    raw_lines: list[str] = []

    def recorded() -> Iterator[str]:
        for each in lines:
            raw_lines.append(each)
            yield each
        if raw_lines:
            raise csv.Error("the file ends inside a quote")

    try:
        for row in _csv_reader(recorded(), separator):
            if len(raw_lines) > 1:
                _check_quotes(raw_lines, separator)
            if len(raw_lines) > 1 and sum(map(len, raw_lines)) > MAX_LINE_LENGTH:
                raise InputError(
                    f"{name}, line {line} starts a row of over {MAX_LINE_LENGTH:,} characters, the "
                    "most that is read. Shorten its longest cell."
                )
            yield line, row, raw_lines
            line, raw_lines = line + len(raw_lines), []
    except csv.Error:
        fault = f"{name}, line {line} has an unclosed quote: {quoted(raw_lines[0].strip())}."
        raise InputError(f"{fault} Close it, or remove it.") from None


def _check_quotes(lines: Iterable[str], separator: str) -> None:
    """Raise `csv.Error` if an unclosed quote ran on into the next quoted cell, over other rows."""
    padded_quote = re.compile(rf'" +(?={re.escape(separator)}|$)')
    next(_csv_reader((padded_quote.sub('"', line) for line in lines), separator, strict=True))


class Header(NamedTuple):
    """The header of delimited text. It starts on `line`, and the data has so many lines `above`."""

    names: list[str]
    separator: str
    line: int
    above: int
    first_rows: list[list[str]]
    warnings: tuple[Notice, ...]


def find_header(text: TextFile, wanted: Sequence[str]) -> Header:
    """Find the header and separator, allowing for survey tools' extra headers and R's row names."""
    top = list(islice(text.lines(), HEADER_SEARCH_ROWS + _MAX_HEADER_LINES))
    start, separator, first = (
        _find_header_by_names(text.name, top, wanted) if wanted else _guess_header(text, top)
    )
    lines = chain([first], islice(text.lines(), start + 1, None))
    found = parse_rows(lines, separator, text.name, start + 1)
    _, names, own = next(found)
    below: list[tuple[int, list[str], list[str]]] = []
    most = min(PREVIEW_ROWS, max(_MAX_PREVIEW_CELLS // max(len(names), 1), 10))
    with suppress(InputError):  # the reader will meet it again, after any fault above it
        below.extend(islice((each for each in found if "".join(each[1]).strip()), most))
    above, warnings = start + len(own), []
    for count, (line, row, raw_lines) in enumerate(below[:2], 1):
        if all(cell.startswith('{"ImportId"') for cell in row):
            above, below = line + len(raw_lines) - 1, below[count:]
            message = f"{text.name}: {counted(count, 'more header row')} of a survey tool left out."
            warnings.append(Notice("rows_dropped", message))
    if _may_have_row_names(names, below):
        quoted_first = all(raw_lines[0].lstrip().startswith('"') for _, _, raw_lines in below)
        ends = (
            row[-1].strip() or raw_lines[-1].rstrip().endswith('""') for _, row, raw_lines in below
        )
        is_filled = any(ends)
        firsts = [row[0] for _, row, _ in below]
        numbered = separator == " " and firsts == [str(n + 1) for n in range(max(len(below), 2))]
        if (quoted_first or numbered) and is_filled:
            names = ["", *names]
        elif not is_filled and not _ID_COLUMN_NAME.search(names[0]) and len(below) > 1:
            warnings.append(_shifted_columns_stop(text.name, names[0], below[0][1][0]))
    return Header(names, separator, start + 1, above, [row for _, row, _ in below], tuple(warnings))


def _strip_comment_mark(line: str) -> str:
    """Remove the `# ` that NumPy puts before the header."""
    return re.sub(r"^# +", "", line)


def _find_header_by_names(
    name: str, lines: list[str], wanted: Sequence[str]
) -> tuple[int, str, str]:
    """Return the index, separator and text of the first line that holds the wanted names.

    Spaces are tried last, as a title may mention the names too.
    """
    tried, usual = [], candidate_separators("".join(lines[:1]))
    for marks in usual, (" ",):
        for start, line in enumerate(lines[:HEADER_SEARCH_ROWS]):
            # Each line is tried afresh, so that a stray quote in a title hides nothing.
            rest = lines[start + 1 : start + _MAX_HEADER_LINES]
            readings = (
                [_strip_comment_mark(line)] if " " in marks else [line, _strip_comment_mark(line)]
            )
            for first in dict.fromkeys(readings):
                rows = {mark: first_row([first, *rest], mark) for mark in marks}
                if fitting := [mark for mark, row in rows.items() if has_names(row, wanted)]:
                    mark = max(fitting, key=lambda each: len(rows[each]))
                    if mark != " " or _is_space_separated(rows[mark], rest):
                        return start, mark, first
                elif " " not in marks or _is_space_separated(rows[" "], rest):
                    tried += list(rows.values())
    raise missing_column_error(name, tried, wanted)


def _is_space_separated(header: Sequence[str], below: Sequence[str]) -> bool:
    """Return whether spaces split the next row as they do the header, give or take a row name."""
    row = first_row([line for line in below if line.strip()][:1] or [""], " ")
    return len(header) > 1 and len(row) - len(header) in (0, 1)


def _guess_header(text: TextFile, lines: list[str]) -> tuple[int, str, str]:
    """Return the index, separator and text of the likeliest header, when no name is known."""

    def usual_width(mark: str) -> int:
        widths = sorted(len(first_row([line], mark)) for line in lines if line.strip())
        return widths[(len(widths) - 1) // 2]

    if not "".join(lines).strip():
        raise InputError(f"{text.name} is empty.")
    mark = max(candidate_separators(lines[0])[::-1], key=usual_width)
    mark = mark if usual_width(mark) > 1 else " "
    start = likeliest_header([first_row([line], mark) for line in lines])
    names = first_row([_strip_comment_mark(lines[start])], mark)
    if all(map(is_number, names)) and names != [str(n) for n in range(len(names))]:
        raise InputError(
            f"{text.name} starts with numbers, and has no header. Put a line of names above them, "
            f"such as truth{mark}score."
        )
    return start, mark, _strip_comment_mark(lines[start])


def _may_have_row_names(names: Sequence[str], below: Sequence[tuple[int, list[str], Any]]) -> bool:
    """Return whether each row has a cell more than the header, and starts as R's row names do."""
    firsts = [row[0].strip() for _, row, _ in below if len(row) == len(names) + 1]
    are_names = not any(isinstance(normalized(first), float) for first in firsts)
    return 0 < len(below) == len(set(firsts)) and are_names


def _shifted_columns_stop(name: str, column: str, first: str) -> Notice:
    return Stop(
        "columns_may_be_shifted",
        f"{name} has a cell more in each row than in the header, and {quoted(first)} was read as "
        f"column {quoted(column)}. If it is a row name, as R writes them, every name is on the "
        "wrong column: start the header with a separator.",
        "The columns may be shifted by one, which would make these estimates wrong.",
    )


class DelimitedSheet(Sheet):
    """The rows of a CSV, TSV or similar file, read in place or from a rewritten copy."""

    has_number_format = True

    def __init__(self, database: Database, file: OpenedFile, request: Request) -> None:
        patterns = [_INDENTED_QUOTE, b"\r", b'"', b"%"]
        self._text = text = TextFile(database, file, request.encoding, patterns)
        partition = partition_columns(file.name)
        folders = set(map(normalized_name, partition))
        wanted = [c.name for c in request.columns if normalized_name(c.name) not in folders]
        found = find_header(text, wanted)
        header, self.separator, self._lines_above = found.names, found.separator, found.above
        constants = {key: value for key, value in partition.items() if not has_names(header, [key])}
        present = set(map(normalized_name, header))
        own = [column for column in request.columns if normalized_name(column.name) in present]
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
        # DuckDB may misread these files without an error, so they are rewritten at once.
        top = "".join(islice(text.lines(), self._lines_above))
        titled = self._lines_above > 1 and (b"\r" in text.patterns_found or '"' in top)
        is_spaced = self.separator == " "
        is_irregular = (
            titled or is_spaced or _INDENTED_QUOTE in text.patterns_found or text.has_long_line
        )
        if is_irregular or subset.is_needed or not self._first_width or self._has_irregular_end():
            self.rewrite()

    def _has_irregular_end(self) -> bool:
        """Return whether the last of several blocks may hold a row that DuckDB cannot read.

        If such a row starts that block, DuckDB drops the whole block and raises no error.
        """
        if self.size <= CSV_BLOCK_BYTES:
            return False
        tail = self._text.tail_text(CSV_BLOCK_BYTES + 1)
        stream = io.StringIO(re.sub(r"^[^\r\n]*[\r\n]*", "", tail), newline=None)  # whole lines
        lines = stream.readlines()
        if isinstance(stream.newlines, tuple):  # mixed line ends
            return True
        try:
            rows = _csv_reader(lines, self.separator, strict=True)
            return not set(map(len, rows)) <= {0, self._width}
        except csv.Error:
            return True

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
        rows = parse_rows(lines, self.separator, self.name, self._lines_above + 1)
        for line, row, raw_lines in rows:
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
