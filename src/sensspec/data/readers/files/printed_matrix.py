"""Confusion matrices as they are typed, or as NumPy, Markdown, caret and Weka print them."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import takewhile

from sensspec.errors import InputError

NumberedCells = tuple[int, list[str]]

_TYPED = re.compile(r"[\d\s,.]+(?:[;\n][\d\s,.]*)+|(?:\w+\()?\s*\[\s*\[.*\]\s*\].*", re.DOTALL)
_NESTED = re.compile(r"^\W*(?:[\w .:]*[(:=])?\s*\[\s*\[", re.MULTILINE)
_INNER_LIST = re.compile(r"\[([^\[\]]*)\]")
_WEKA_HEADER = re.compile(r"^.*<-- classified as\s*$", re.MULTILINE)
_WEKA_ROW = re.compile(r"([\d\s.]+)\|\s*\w+ = (.+)")
_CARET_TITLE = re.compile(r"^\W*Confusion Matrix and Statistics", re.MULTILINE)
_CARET_STATISTICS = re.compile(r"\W*(Overall Statistics|Accuracy :)")
_TABLE_RULE = re.compile(r"[\s|+:=]*(?:--|-:?\s*\|)[-\s|+:=]*")


def is_typed_matrix(given: object) -> bool:
    """Return whether this is the text of a matrix, and not the path of one."""
    return isinstance(given, str) and bool(_TYPED.fullmatch(given)) and not os.path.exists(given)


def typed_rows(text: str) -> list[NumberedCells]:
    """Split a matrix such as `45,15;5,135` or `[[45, 15], [5, 135]]` into its rows."""
    rows = _INNER_LIST.findall(text) or filter(str.strip, re.split("[;\n]", text))
    return [(number, _numbers(row)) for number, row in enumerate(rows, 1)]


def _numbers(row: str) -> list[str]:
    return re.split(r"\s*,\s*|\s+", row.strip())


def is_printed(start: str) -> bool:
    """Return whether text starts like a matrix from NumPy or Weka, which is no delimited table."""
    return bool(_NESTED.search(start) or _WEKA_HEADER.search(start))


def printed_rows(text: str, name: str) -> list[NumberedCells]:
    """Return the rows of a matrix from NumPy, which has no labels, or from Weka."""
    _check_only_one(len(_WEKA_HEADER.findall(text) or _NESTED.findall(text)), name)

    def line_at(position: int) -> int:
        return text.count("\n", 0, position) + 1

    if not (header := _WEKA_HEADER.search(text)):
        first = line_at(text.index("["))
        return [(first + at, _numbers(x)) for at, x in enumerate(_INNER_LIST.findall(text))]
    lines = (_WEKA_ROW.fullmatch(x.strip()) for x in text[header.end() :].strip().splitlines())
    rows = [[found[2], *found[1].split()] for found in takewhile(bool, lines) if found]
    labels = ["actual / predicted", *(row[0] for row in rows)]
    return list(enumerate([labels, *rows], line_at(header.start())))


def table_lines(lines: Iterable[str], start: str, name: str) -> Iterator[str]:
    """Yield the lines of a table without Markdown's rules and bold, or caret's statistics.

    `start` is the text of the first lines. A line that is left out is yielded empty.
    """
    _check_only_one(carets := len(_CARET_TITLE.findall(start)), name)
    is_caret = carets or re.search(r"^\W*Reference\s+\W*Prediction\s", start, re.MULTILINE)
    for line in lines:
        if is_caret and _CARET_STATISTICS.match(line):
            return
        line = re.sub("^##", "", line) if is_caret else line  # as R Markdown prints it
        yield (
            "\n" if _TABLE_RULE.fullmatch(line) else line.replace("**", "") if "|" in line else line
        )


def _check_only_one(matrices: int, name: str) -> None:
    if matrices > 1:
        raise InputError(f"{name} holds {matrices} matrices. Keep one in each file.")
