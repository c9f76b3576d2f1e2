"""The rules for cells in a column of scores, frequencies or weights.

DuckDB casts the cells that are plain numbers, and calls `NumberCells.read` for any other.
"""

import json
import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, cast

from sensspec.data.columns import Column
from sensspec.data.readers.engines.database import Database
from sensspec.data.readers.memory.values import EXACT_IN_FLOAT, other_readings
from sensspec.data.readers.text.sheet import Line, Sheet, among_texts
from sensspec.errors import InputError, Stop, quoted
from sensspec.values.labels import MISSING_TEXTS, Numeral, marks_missing, read_numeral

_PLAINEST = r"-?\d{1,15}(\.\d*)?([eE](-\d\d?|\+00))?"
_UNSURE = r"\s*[+-]?[1-9]\d{0,2}[.,]\d{3}\s*%?\s*"


class Marks:
    """Whether a point or a comma is the decimal mark of a column, and the cells that hang on it.

    `1,234` is read as a decimal only beside a cell such as `0,75`; `1.234` unless beside one. That
    cell is in the same column, or else in another column of the file. In a column of `counts`,
    where `1.000` may well be a thousand, the point needs proof from the column itself.
    """

    def __init__(self, *, counts: bool) -> None:
        self._counts = counts
        self.proven: dict[str, str] = {}  # a cell that shows each mark
        self._unsure: dict[str, tuple[Any, str]] = {}

    def note(self, numeral: Numeral, text: str, where: Any) -> None:
        if numeral.unsure:
            here = where, text.strip()
            self._unsure[numeral.mark] = min(self._unsure.get(numeral.mark, here), here)
        elif numeral.mark:
            self.proven.setdefault(numeral.mark, text.strip())

    @property
    def seen(self) -> set[str]:
        return {*self.proven, *self._unsure}

    def settle(
        self, place: Callable[[Any], str], subject: str, elsewhere: Collection[str] = ()
    ) -> None:
        proven = set(self.proven) or (set() if self._counts else set(elsewhere) or {"."})
        for mark, (where, text) in sorted(self._unsure.items(), key=lambda item: item[1]):
            if proven != {mark}:
                raise InputError(
                    f"{place(where)}: the {'comma' if mark == ',' else 'point'} in "
                    f"{quoted(text)}, {subject}, could mean thousands or decimals. Save the "
                    "numbers with decimal points and no thousands separators."
                )


class NumberCells:
    """One column of one sheet. `key` is what `read_number`, in SQL, knows it by."""

    def __init__(self, sheet: Sheet, column: Column, key: int, head: Sequence[Line]) -> None:
        self._sheet, self._column, self._cell = sheet, column, sheet.cell(column)
        self._marks = Marks(counts=column.role in ("frequency", "count"))
        self.refused = False
        self.huge: list[int | float] = []  # of the numbers too large for a float to hold exactly
        first = (cells[sheet.positions[column]] for _, cells in head)
        numerals = (read_numeral(text) for text in first if "," in text)
        commas = any(each and each.mark == "," and not each.unsure for each in numerals)
        self._mark = "," if commas and sheet.loose else "."
        cell = self._cell
        text = cell if self._mark == "." else f"replace(replace({cell}, '.', 'x'), ',', '.')"
        shifted = f"TRY_CAST(replace({text}, '%', 'e-2') AS DOUBLE)"
        percent = f"CASE WHEN suffix({cell}, '%') THEN {shifted} END"
        self._cast = f"coalesce(TRY_CAST({text} AS DOUBLE), {percent})"
        # DuckDB also takes 1_0 and +-1, and reads a code such as 10E-22425514 as 0.
        unmarked = f"NOT contains({cell}, '_') AND NOT contains({cell}, '+-')"
        self._is_plain = (
            f"abs({self._cast}) < {EXACT_IN_FLOAT} AND {unmarked} AND "
            f"({self._cast} <> 0 OR NOT contains(lower({cell}), 'e'))"
        )
        # Nearly every plain cell passes this test, which is quicker.
        self._is_usual = f"abs({self._cast}) BETWEEN 1e-300 AND 1e15 AND {unmarked}"
        self._is_missing = among_texts(f"lower({cell})", MISSING_TEXTS)
        self._call = f"read_number({key}, {cell})"

    @property
    def has_commas(self) -> bool:
        return self._mark == "," or "," in self._marks.proven

    def sql(self, kind: str = "DOUBLE", *, brief: bool = False) -> str:
        """The `brief` form is slower for each cell, but far quicker to plan for many columns."""
        if brief and self._mark == ".":
            is_plain = f"regexp_full_match({self._cell}, '{_PLAINEST}')"
            return f"(CASE WHEN {is_plain} THEN {self._cell} ELSE {self._call} END::{kind} + 0)"
        return (
            f"CASE WHEN {self._is_usual} THEN {self._cast}::{kind} "
            f"WHEN {self._is_plain} THEN ({self._cast} + 0)::{kind} "
            f"WHEN NOT {self._is_missing} THEN {self._call}::{kind} END"
        )

    def read(self, text: str) -> str | None:
        """The number as DuckDB reads it. Raises for a cell that is none, which ends the query."""
        try:
            value = self._value(text)
        except ValueError:
            self.refused = True
            raise
        if value is None or value != value:
            return None
        if abs(value) > EXACT_IN_FLOAT:
            self.huge.append(value)
        return str(value + 0)

    def _value(self, text: str) -> int | float | None:
        if not self._sheet.loose:
            value = text if text.startswith(("[", "{")) else json.loads(text)
            if not isinstance(value, str):
                return cast(int | float | None, value)
            if self._column.is_na(value):
                return None
        elif numeral := read_numeral(text):
            self._marks.note(numeral, text, math.inf)
            return numeral.value
        elif marks_missing(text) or self._column.is_na(text):
            return None
        raise ValueError(text)

    def first_fault(self) -> tuple[Line, InputError]:
        odd = f"NOT coalesce({self._is_plain}, false) AND NOT {self._is_missing}"
        rows = self._sheet.rows(numbered=False)
        texts = self._sheet.database.sql(f"SELECT {self._cell} FROM {rows} WHERE {odd}")
        text = next(text for (text,) in texts.iter_rows() if self._refuses(text))
        (line,) = self._sheet.select(among_texts(self._cell, [text]))
        advice = "Correct it or empty the cell; if the row holds units or totals, delete it."
        if not self._sheet.loose:
            text = json.loads(text) if text.startswith('"') else text
            advice = "Write numbers without quotes, and null for a missing one."
        advice += other_readings(self._column, text.strip())
        if re.match(r"\s*[<>≤≥]=?\s*[\d.]", text):
            advice = (
                "If it lies past a limit of detection, write a number on that side of the limit in "
                "each such cell. To leave them out would bias the result."
            )
        subject = f"{quoted(text.strip())} in column {quoted(self._column.name)}"
        place = self._sheet.place(line[0])
        return line, InputError(f"{place}: {subject} is not a number. {advice}")

    def _refuses(self, text: str) -> bool:
        try:
            self._value(text)
        except ValueError:
            return True
        return False

    def settle_marks(self, elsewhere: Mapping[str, str], in_other_files: Collection[str]) -> None:
        """Hold the column to the file's number format, of which `elsewhere` has examples.

        A file that shows no mark may share those of the files that it is read with.

        The cells that DuckDB cast matter only beside another mark, or among counts.
        """
        sheet, cell = self._sheet, self._cell
        marks = self._marks.seen | set(elsewhere or in_other_files) | {self._mark}
        in_doubt = self._column.role in ("frequency", "count") or len(marks) > 1
        if not (sheet.loose and in_doubt):
            return
        unsure = f"regexp_full_match({cell}, '{_UNSURE}')"
        sure = f"{self._is_plain} AND contains({cell}, '{self._mark}') AND NOT {unsure}"
        for where in (sure, *(f"{unsure} AND contains({cell}, '{mark}')" for mark in ".,")):
            query = f"SELECT row, {cell} FROM {sheet.rows()} WHERE {where} LIMIT 1"
            for row, text in sheet.database.fetch(query):
                if numeral := read_numeral(text):
                    self._marks.note(numeral, text, row)

        def place(row: float) -> str:
            return sheet.name if math.isinf(row) else sheet.place(int(row))

        subject, own = f"in column {quoted(self._column.name)}", self._marks.proven
        self._marks.settle(place, subject, elsewhere or {".", *in_other_files})
        point = own.get(".") or (None if "," in elsewhere else elsewhere.get("."))
        if "," in own and point:
            message = (
                f"{sheet.name} has a comma in {quoted(own[','])}, {subject}, and a decimal point "
                f"in {quoted(point)}. If the comma parts two values, keep one value in each cell."
            )
            headline = f"The comma in {quoted(own[','])} is read as a decimal mark."
            sheet.warnings.append(Stop("mixed_decimal_marks", message, headline))

    def with_percent_sign(self) -> str | None:
        """Return the first cell that has one."""
        sheet, cell = self._sheet, self._cell
        query = (
            f"SELECT {cell} FROM {sheet.rows(numbered=False)} WHERE contains({cell}, '%') LIMIT 1"
        )
        found = sheet.database.fetch(query) if sheet.loose and sheet.has_percents else []
        return found[0][0] if found else None

    def refuse_beside(self, percent: str) -> None:
        """90% is 0.9, so a bare 80 beside it may be 0.8 with its sign left off."""
        sheet = self._sheet
        for row, cells in sheet.select(
            f"NOT contains({self._cell}, '%') AND abs({self.sql()}) > 1"
        ):
            raise InputError(
                f"{sheet.place(row)}: {quoted(cells[sheet.positions[self._column]])} in column "
                f"{quoted(self._column.name)} has no percent sign, and {quoted(percent)} has "
                "one. Write the sign in every cell of the column, or in none."
            )


def decimal_marks(head: Sequence[Line]) -> dict[int, dict[str, str]]:
    """For each column of numbers, by its position: a cell that shows each decimal mark."""
    found = {}
    for at, cells in enumerate(zip(*(cells for _, cells in head), strict=True)):
        marks, texts = Marks(counts=False), [x for x in set(cells) if not marks_missing(x)]
        if any("." in x or "," in x for x in texts) and all(map(read_numeral, texts)):
            for text in sorted(texts):
                marks.note(cast(Numeral, read_numeral(text)), text, 0)
            found[at] = marks.proven
    return found


def exact_type(database: Database, rows: str, name: str, huge: Sequence[int | float]) -> str:
    """The type for a column with these numbers past 2**53: an integer, if one holds them all."""
    if not huge or any(isinstance(value, float) for value in huge):
        return "DOUBLE"
    query = f"SELECT bool_and({name} = trunc({name})), min({name}) FROM ({rows})"
    ((whole, least),) = database.fetch(query)
    if whole and max(huge) < 2**63 and min(huge) >= -(2**63):
        return "BIGINT"
    return "UBIGINT" if whole and least >= 0 and max(huge) < 2**64 else "DOUBLE"
