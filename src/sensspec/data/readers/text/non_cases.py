"""Rows that are not cases: a header repeated, a row of units, rows of totals.

Each would pass for a class of its own or a missing value. Each is also judged with care, because
"Total" can be a real label: a label that the user names, or that other rows share, is left alone.
The sheet is searched only where its labels or its last lines give cause.
"""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from sensspec.data.columns import Column
from sensspec.data.readers.text.cells import is_number
from sensspec.data.readers.text.header import fold_name
from sensspec.data.readers.text.labels import TextColumn
from sensspec.data.readers.text.margins import refuse_margins
from sensspec.data.readers.text.sheet import Line, Sheet, among_texts
from sensspec.data.readers.text.spellings import Spellings
from sensspec.data.readers.text.subtotals import AVERAGE, TOTAL, not_a_case, refuse_subtotals
from sensspec.errors import InputError, Stop, quoted
from sensspec.values.labels import Label, fold, marks_missing

NEIGHBOURS = 200
_FOOT = 5
_BRACKETED = re.compile(r"\(.*\)|\[.*\]")


def refuse_repeated_header(
    sheet: Sheet, labels: Mapping[Column, TextColumn], spellings: Spellings
) -> None:
    names, (column, found) = _names(sheet.header), next(iter(labels.items()))
    texts = [t for t in found.texts if t and fold_name(t) in names and not spellings.is_named(t)]
    for line in sheet.select(among_texts(sheet.cell(column), texts), most=10_000) if texts else ():
        refuse_if_header(sheet, line)


def refuse_if_header(sheet: Sheet, line: Line) -> None:
    if _names(line[1]) == _names(sheet.header):
        raise InputError(
            f"{sheet.place(line[0])} repeats the header: {quoted(', '.join(line[1]))}. "
            "Delete it, or give the files that were joined here one by one."
        )


def refuse_non_cases(
    sheet: Sheet,
    head: Sequence[Line],
    labels: Mapping[Column, TextColumn],
    spellings: Spellings,
    frequency: str | None,
) -> None:
    """`head` holds the first rows, and `frequency` is the SQL for a row's number of cases."""
    if len(head) < 2:
        return
    if frequency is not None:
        refuse_margins(sheet, [sheet.positions[column] for column in labels], frequency, spellings)
    judge = _Judge(sheet, labels, spellings)
    sums = {sheet.positions[c]: n for c, x in labels.items() if (n := judge.sum_of_ones(c, x))}
    tail = head
    if len(head) == NEIGHBOURS:
        last_lines = [line for line in sheet.ending().splitlines() if re.search(r"\w", line)]
        foot = fold_name(" ".join(last_lines[-2 * _FOOT :]))
        suspect = sums or TOTAL.search(foot) or AVERAGE.search(foot)
        tail = sheet.select(order="ORDER BY row DESC", most=NEIGHBOURS)[::-1] if suspect else []
    for rows, suspects in (head, head[:1]), (tail, tail[-_FOOT:]):
        for line in suspects:
            others = [row[1] for row in rows if row is not line]
            if not (text := judge.total(line[1], others, sums)):
                continue
            is_sum = frequency is not None and TOTAL.fullmatch(fold_name(text))
            if is_sum or not judge.has_ordinary_labels(line[1], others):
                raise judge.error(line, text, "totals")
            judge.doubt(line, text)
    for below in (1, 2):  # a survey's export has up to two more rows of headings
        if text := judge.units(head[0][1], [row for _, row in head[below:]]):
            raise judge.error(head[0], text, "units or headings")
    refuse_subtotals(sheet, head, labels, spellings)


class _Judge:
    def __init__(self, sheet: Sheet, labels: Collection[Column], spellings: Spellings) -> None:
        self._sheet, self._spellings = sheet, spellings
        self._labels = sorted({sheet.positions[column] for column in labels if not column.free})
        self._columns = list(labels)

    def sum_of_ones(self, column: Column, found: TextColumn) -> Label | None:
        """The one label beside 0 and 1, if it occurs once and equals the number of ones."""
        # A lone 2 is as likely a third class.
        if not any(isinstance(key, int) and key > 2 for key in found.keys):
            return None
        if len(set(found.keys) - {0, 1, None}) > self._sheet.siblings:  # each may have its sum
            return None
        counts: Counter[Label | None] = Counter()
        cell, rows = self._sheet.cell(column), self._sheet.rows(numbered=False)
        query = f"SELECT {cell}, count(*) FROM {rows} GROUP BY 1"
        for text, count in self._sheet.database.fetch(query):
            counts[self._spellings.key(text or "")] += count
        ones = counts[1]
        is_sum = counts.keys() - {0, 1, None} == {ones} and counts[ones] == 1 and ones > 2
        return ones if is_sum and not self._spellings.is_named(str(ones)) else None

    def units(self, row: list[str], others: list[list[str]]) -> str | None:
        labels = [row[index] for index in self._labels if not marks_missing(row[index])]
        labels = [text for text in labels if not any(c.is_na(text) for c in self._columns)]
        if not labels or any(self._familiar(text, others) for text in labels):
            return None
        if all(map(_BRACKETED.fullmatch, labels)):
            shaped_alike = any(_BRACKETED.fullmatch(other[self._labels[0]]) for other in others)
            return None if shaped_alike else labels[0]
        is_question = all(len(text.split()) > 3 or text.endswith("?") for text in labels)
        said = [other[index] for other in others for index in self._labels]
        if is_question and len(labels) == len(self._labels) and len(set(said)) < len(said) / 2:
            return labels[0] if all(len(text.split()) <= 3 for text in said) else None
        above_numbers = [
            text
            for text, *column in zip(row, *others, strict=False)
            if not marks_missing(text) and _all_numbers(column)
        ]
        return labels[0] if above_numbers and not any(map(is_number, above_numbers)) else None

    def total(
        self, row: list[str], others: list[list[str]], sums: Mapping[int, Label]
    ) -> str | None:
        lead = next((index for index, text in enumerate(row) if text), 0)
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

    def has_ordinary_labels(self, row: list[str], others: list[list[str]]) -> bool:
        return bool(self._labels) and all(self._familiar(row[at], others) for at in self._labels)

    def doubt(self, line: Line, text: str) -> None:
        """The median of a column of 0 and 1 is an ordinary label too."""
        message = (
            f"{self._sheet.place(line[0])} says {quoted(text)}, and has ordinary labels. If the "
            "row summarises the others and is not a case, delete it."
        )
        notice = Stop("maybe_a_total", message)
        numeric = all(is_number(line[1][at]) for at in self._labels)
        if numeric and notice not in self._sheet.warnings:
            self._sheet.warnings.append(notice)

    def _familiar(self, text: str, others: list[list[str]]) -> bool:
        seen = (fold(other[index]) for other in others for index in self._labels)
        return self._spellings.is_named(text) or (not marks_missing(text) and fold(text) in seen)

    def error(self, line: Line, text: str, kind: str) -> InputError:
        index = line[1].index(text)
        return not_a_case(self._sheet, line, index, kind, is_label=index in self._labels)


def _names(row: Sequence[str]) -> list[str]:
    return sorted(fold_name(cell).strip('"') for cell in row if cell.strip())


def _all_numbers(column: list[str]) -> bool:
    present = [text for text in column if not marks_missing(text)]
    return len(present) > 1 and all(map(is_number, present))
