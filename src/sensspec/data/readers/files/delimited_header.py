"""Where the header of delimited text is, what separates its cells, and what lies just below it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any, NamedTuple

from sensspec.data.readers.files.text_file import TextFile
from sensspec.data.readers.names import PREVIEWED
from sensspec.data.readers.text.cells import is_number
from sensspec.data.readers.text.header import HEADER_WITHIN, absent, holds, likeliest_header
from sensspec.data.readers.text.records import first_row, records, separators
from sensspec.errors import InputError, Notice, Stop, counted, quoted
from sensspec.values.labels import fold

_TALLEST_HEADER, _MOST_CELLS = 50, 50_000
_NAME_OF_IDS = re.compile(r"(?i)(id|no|nr|number|name|index|row|case|patient|subject|#)\W*$|^\W*$")


class Header(NamedTuple):
    """It starts on the `line`, and the rows of data after so many lines `above`."""

    names: list[str]
    separator: str
    line: int
    above: int
    first_rows: list[list[str]]
    warnings: tuple[Notice, ...]


def find_header(text: TextFile, wanted: Sequence[str]) -> Header:
    top = list(islice(text.lines(), HEADER_WITHIN + _TALLEST_HEADER))
    start, separator, first = _holding(text.name, top, wanted) if wanted else _likeliest(text, top)
    lines = chain([first], islice(text.lines(), start + 1, None))
    found = records(lines, separator, text.name, start + 1)
    _, names, own = next(found)
    below: list[tuple[int, list[str], list[str]]] = []
    most = min(PREVIEWED, max(_MOST_CELLS // max(len(names), 1), 10))
    with suppress(InputError):  # the reader will meet it again, after any fault above it
        below.extend(islice((each for each in found if "".join(each[1]).strip()), most))
    above, warnings = start + len(own), []
    for count, (line, row, taken) in enumerate(below[:2], 1):
        if all(cell.startswith('{"ImportId"') for cell in row):
            above, below = line + len(taken) - 1, below[count:]
            message = f"{text.name}: {counted(count, 'more header row')} of a survey tool left out."
            warnings.append(Notice("rows_dropped", message))
    if _has_first_cell_more(names, below):
        quoted_first = all(taken[0].lstrip().startswith('"') for _, _, taken in below)
        ends = (row[-1].strip() or taken[-1].rstrip().endswith('""') for _, row, taken in below)
        is_filled = any(ends)
        firsts = [row[0] for _, row, _ in below]
        numbered = separator == " " and firsts == [str(n + 1) for n in range(max(len(below), 2))]
        if (quoted_first or numbered) and is_filled:
            names = ["", *names]
        elif not is_filled and not _NAME_OF_IDS.search(names[0]) and len(below) > 1:
            warnings.append(_may_be_shifted(text.name, names[0], below[0][1][0]))
    return Header(names, separator, start + 1, above, [row for _, row, _ in below], tuple(warnings))


def _uncommented(line: str) -> str:
    """NumPy puts `# ` before the header."""
    return re.sub(r"^# +", "", line)


def _holding(name: str, lines: list[str], wanted: Sequence[str]) -> tuple[int, str, str]:
    """The first line that holds the wanted names: its index, its separator and its text.

    Spaces are tried last, as a title may mention the names too.
    """
    tried, usual = [], separators("".join(lines[:1]))
    for marks in usual, (" ",):
        for start, line in enumerate(lines[:HEADER_WITHIN]):
            # Each line is tried afresh, so that a stray quote in a title hides nothing.
            rest = lines[start + 1 : start + _TALLEST_HEADER]
            readings = [_uncommented(line)] if " " in marks else [line, _uncommented(line)]
            for first in dict.fromkeys(readings):
                rows = {mark: first_row([first, *rest], mark) for mark in marks}
                if fitting := [mark for mark, row in rows.items() if holds(row, wanted)]:
                    mark = max(fitting, key=lambda each: len(rows[each]))
                    if mark != " " or _is_spaced(rows[mark], rest):
                        return start, mark, first
                elif " " not in marks or _is_spaced(rows[" "], rest):
                    tried += list(rows.values())
    raise absent(name, tried, wanted)


def _is_spaced(header: Sequence[str], below: Sequence[str]) -> bool:
    row = first_row([line for line in below if line.strip()][:1] or [""], " ")
    return len(header) > 1 and len(row) - len(header) in (0, 1)


def _likeliest(text: TextFile, lines: list[str]) -> tuple[int, str, str]:
    def usual_width(mark: str) -> int:
        widths = sorted(len(first_row([line], mark)) for line in lines if line.strip())
        return widths[(len(widths) - 1) // 2]

    if not "".join(lines).strip():
        raise InputError(f"{text.name} is empty.")
    mark = max(separators(lines[0])[::-1], key=usual_width)
    mark = mark if usual_width(mark) > 1 else " "
    start = likeliest_header([first_row([line], mark) for line in lines])
    names = first_row([_uncommented(lines[start])], mark)
    if all(map(is_number, names)) and names != [str(n) for n in range(len(names))]:
        raise InputError(
            f"{text.name} starts with numbers, and has no header. Put a line of names above them, "
            f"such as truth{mark}score."
        )
    return start, mark, _uncommented(lines[start])


def _has_first_cell_more(names: Sequence[str], below: Sequence[tuple[int, list[str], Any]]) -> bool:
    """Whether each row has a cell more than the header, and starts as R's row names do."""
    firsts = [row[0].strip() for _, row, _ in below if len(row) == len(names) + 1]
    are_names = not any(isinstance(fold(first), float) for first in firsts)
    return 0 < len(below) == len(set(firsts)) and are_names


def _may_be_shifted(name: str, column: str, first: str) -> Notice:
    return Stop(
        "columns_may_be_shifted",
        f"{name} has a cell more in each row than in the header, and {quoted(first)} was read as "
        f"column {quoted(column)}. If it is a row name, as R writes them, every name is on the "
        "wrong column: start the header with a separator.",
        "The columns may be shifted by one, which would make these figures wrong.",
    )
