"""Lines of delimited text as rows, by the `csv` module, with its silent errors caught."""

import csv
import re
from collections.abc import Iterable, Iterator

from sensspec.errors import InputError, quoted

LONGEST_LINE = 10_000_000
SEPARATORS = (",", ";", "\t", "|")

_SEPARATOR_LINE = re.compile(r'"?sep=([^\w"\n])[\s",;]*', re.IGNORECASE | re.ASCII)


def separators(first_line: str) -> tuple[str, ...]:
    """The separators to try: the one of Excel's `sep=` line, or the usual ones."""
    stated = _SEPARATOR_LINE.fullmatch(first_line)
    return (stated[1],) if stated and stated[1].isascii() else SEPARATORS


def first_row(lines: list[str], separator: str) -> list[str]:
    try:
        return next(_split(lines, separator))
    except csv.Error:
        return []


def _split(lines: Iterable[str], separator: str, *, strict: bool = False) -> Iterator[list[str]]:
    # The module's limit is shared by the whole process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    if separator == " ":  # columns are aligned with spaces, which may trail too
        lines = (re.sub(r" +(?=\n|$)", "", line) for line in lines)
    # Not strict by default, which would refuse a space after a closing quote.
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def records(
    lines: Iterable[str], separator: str, name: str, line: int = 1
) -> Iterator[tuple[int, list[str], list[str]]]:
    """Each row with the `line` on which it starts, and its lines."""
    taken: list[str] = []

    def noted() -> Iterator[str]:
        for each in lines:
            taken.append(each)
            yield each
        if taken:
            raise csv.Error("the file ends inside a quote")

    try:
        for row in _split(noted(), separator):
            if len(taken) > 1:
                _check_quotes(taken, separator)
            if len(taken) > 1 and sum(map(len, taken)) > LONGEST_LINE:
                raise InputError(
                    f"{name}, line {line} starts a row of over {LONGEST_LINE:,} characters, the "
                    "most that is read. Shorten its longest cell."
                )
            yield line, row, taken
            line, taken = line + len(taken), []
    except csv.Error:
        fault = f"{name}, line {line} has an unclosed quote: {quoted(taken[0].strip())}."
        raise InputError(f"{fault} Close it, or remove it.") from None


def _check_quotes(lines: Iterable[str], separator: str) -> None:
    """Raise `csv.Error` if an unclosed quote ran on into the next quoted cell, over other rows."""
    padded_quote = re.compile(rf'" +(?={re.escape(separator)}|$)')
    next(_split((padded_quote.sub('"', line) for line in lines), separator, strict=True))
