"""Rows that are not cases: a header repeated, a row of units, a row of totals.

Each would pass for a class of its own or a missing value. Each is also judged with care, because
"Total" can be a real label: a label that the user names, or that other rows share, is left alone.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from sensspec.errors import InputError, option, quoted
from sensspec.sources.files.blocks import Block, Distinct, Sheet, as_text, is_number, marks_missing
from sensspec.sources.files.header import fold_name
from sensspec.sources.files.vocabulary import Vocabulary
from sensspec.sources.request import Column
from sensspec.sources.spelling import fold
from sensspec.tables.labels import Label

TOTAL = re.compile(
    r"((grand|sub|row|col|column)[ -]?)?"
    r"(totals?|totale|totaal|totalt|sum|summe|summa|somme|suma|gesamt|итого|合計|合计|总计)"
    r" ?(\(.*\))?:?"
)
AVERAGE = re.compile(r"(mean|average|median|mittelwert|moyenne):?")
_BRACKETED = re.compile(r"\(.*\)|\[.*\]")
_NEIGHBOURS = 200
_FOOT = 5

Row = tuple[int, list[str]]


class Strays:
    """Watches the blocks of one sheet, and keeps the rows at either end."""

    def __init__(self, sheet: Sheet, columns: Sequence[Column], vocabulary: Vocabulary) -> None:
        self._sheet = sheet
        self._vocabulary = vocabulary
        self._labels = sorted({sheet.positions[each.name] for each in columns if each.is_label})
        self._names = _names(sheet.header)
        self._head: list[Row] = []
        self._tail: list[Block] = []

    def watch(self, block: Block, labels: Distinct | None) -> None:
        """`labels` is one label column of the block: it shows where a header could be."""
        self._head += islice(rows_of(block, range(len(block.lines))), _NEIGHBOURS - len(self._head))
        self._tail.append(block)
        while sum(len(kept.lines) for kept in self._tail[1:]) >= _NEIGHBOURS:
            del self._tail[0]
        codes, cells = labels or (np.zeros(0), [])
        for code, text in enumerate(map(as_text, cells)):
            if text and fold_name(text) in self._names and not self._vocabulary.is_named(text):
                self._refuse_header(block, np.flatnonzero(codes == code).tolist())

    def finish(self, sums: dict[int, Label]) -> None:
        """`sums` gives, for a column of zeros and ones, one other label that is their sum."""
        if len(self._head) < 2:
            return
        first, *below = self._head
        tail = [
            row
            for block in self._tail
            for row in rows_of(block, range(len(block.lines))[-_NEIGHBOURS:])
        ][-_NEIGHBOURS:]
        for rows, suspects in (self._head, [first]), (tail, tail[-_FOOT:]):
            for suspect in suspects:
                others = [row[1] for row in rows if row is not suspect]
                if text := self._total(suspect[1], others, sums):
                    raise self._stray(suspect, text, "totals")
        if text := self._units(first[1], [row for _, row in below]):
            raise self._stray(first, text, "units")

    def _refuse_header(self, block: Block, rows: list[int]) -> None:
        for line, row in rows_of(block, rows):
            if _names(row) == self._names:
                raise InputError(
                    f"{self._sheet.place(line)} repeats the header: {quoted(', '.join(row))}. "
                    "Delete it, or give the files that were joined here one by one."
                )

    def _units(self, row: list[str], others: list[list[str]]) -> str | None:
        labels = [row[index] for index in self._labels if not marks_missing(row[index])]
        if not labels or any(self._familiar(text, others) for text in labels):
            return None
        if all(map(_BRACKETED.fullmatch, labels)):
            shaped_alike = any(_BRACKETED.fullmatch(other[self._labels[0]]) for other in others)
            return None if shaped_alike else labels[0]
        above_numbers = [
            text
            for text, *column in zip(row, *others, strict=False)
            if not marks_missing(text) and _all_numbers(column)
        ]
        return labels[0] if above_numbers and not any(map(is_number, above_numbers)) else None

    def _total(self, row: list[str], others: list[list[str]], sums: dict[int, Label]) -> str | None:
        lead = next(index for index, text in enumerate(row) if text)
        for index in (lead, *self._labels):
            word = fold_name(row[index])
            is_label = index in self._labels
            if not (TOTAL.fullmatch(word) or (AVERAGE.fullmatch(word) and not is_label)):
                continue
            if any(fold_name(other[index]) == word for other in others):
                continue
            if not is_label or not any(self._familiar(row[at], others) for at in self._labels):
                return row[index]
        return next((row[at] for at, total in sums.items() if fold(row[at]) == total), None)

    def _familiar(self, text: str, others: list[list[str]]) -> bool:
        seen = (fold(other[index]) for other in others for index in self._labels)
        return self._vocabulary.is_named(text) or (not marks_missing(text) and fold(text) in seen)

    def _stray(self, row: Row, text: str, kind: str) -> InputError:
        index = row[1].index(text)
        return stray(self._sheet, row, index, kind, is_label=index in self._labels)


def stray(sheet: Sheet, row: Row, index: int, kind: str, *, is_label: bool) -> InputError:
    line, cells = row
    return InputError(
        f"{sheet.place(line)} looks like a row of {kind}, with {quoted(cells[index])} in column "
        f"{quoted(sheet.column(index))}. Delete the row." + advice_for_a_label() * is_label
    )


def advice_for_a_label() -> str:
    return f" If it is a label, name it in {option('labels')}."


def names_a_margin(word: str) -> bool:
    return word in ("all", "overall") or bool(TOTAL.fullmatch(word))


def sum_of_ones(counts: Counter[Label | None]) -> Label | None:
    """The one label beside 0 and 1, if it occurs once and equals the number of ones."""
    others = counts.keys() - {0, 1, None}
    # A lone 2 is as likely a third class.
    return counts[1] if others == {counts[1]} and counts[counts[1]] == 1 and counts[1] > 2 else None


def rows_of(block: Block, rows: Sequence[int]) -> Iterator[Row]:
    return ((block.lines[row], [as_text(cell).strip() for cell in block.row(row)]) for row in rows)


def _names(row: Sequence[str]) -> list[str]:
    return sorted(fold_name(cell).strip('"') for cell in row if cell.strip())


def _all_numbers(column: list[str]) -> bool:
    present = [text for text in column if not marks_missing(text)]
    return len(present) > 1 and all(map(is_number, present))
