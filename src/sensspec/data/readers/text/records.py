"""Lines of delimited text as rows, by the `csv` module, with its silent errors caught."""

import csv
import re
from collections.abc import Iterable, Iterator

from sensspec.errors import InputError, quoted

MAX_LINE_LENGTH = 10_000_000
SEPARATORS = (",", ";", "\t", "|")

_SEPARATOR_LINE = re.compile(r'"?sep=([^\w"\n])[\s",;]*', re.IGNORECASE | re.ASCII)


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
