"""The rules for cells in a column of scores, frequencies or weights."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensspec.errors import InputError, quoted
from sensspec.sources.files.blocks import Block, Cell, Floats, Sheet, marks_missing
from sensspec.sources.request import Column
from sensspec.sources.spelling import Numeral, read_numeral
from sensspec.sources.values import EXACT_IN_FLOAT
from sensspec.tables.labels import Label

_MOST_PLACES = 10_000


class Marks:
    """Whether a point or a comma is the decimal mark of a column, and the cells that hang on it.

    `1,234` is read as a decimal only beside a cell such as `0,75`; `1.234` unless beside one. In a
    column of `counts`, where `1.000` may well be a thousand, the point needs such proof too.
    """

    def __init__(self, *, counts: bool) -> None:
        self._counts = counts
        self._proven: set[str] = set()
        self._unsure: dict[str, tuple[int, str]] = {}

    def note(self, numeral: Numeral, text: str, line: int) -> None:
        if numeral.unsure:
            here = line, text.strip()
            self._unsure[numeral.mark] = min(self._unsure.get(numeral.mark, here), here)
        elif numeral.mark:
            self._proven.add(numeral.mark)

    def settle(self, place: Callable[[int], str], subject: str) -> None:
        proven = self._proven or (set() if self._counts else {"."})
        for mark, (line, text) in sorted(self._unsure.items(), key=lambda item: item[1]):
            if proven != {mark}:
                raise InputError(
                    f"{place(line)}: the {'comma' if mark == ',' else 'point'} in "
                    f"{quoted(text)}, {subject}, could mean thousands or decimals. Save the "
                    "numbers with decimal points and no thousands separators."
                )


class NumberColumn:
    """Gathers one column from block after block."""

    def __init__(self, column: Column, *, loose: bool) -> None:
        self.column = column
        self._loose = loose
        self._marks = Marks(counts=column.role == "frequency")
        self._floats = bytearray()  # it grows in place, where joining blocks would need a copy
        self._huge: list[tuple[NDArray[np.intp], list[int]]] = []
        self._places: dict[Label | None, str] = {}

    def add(self, sheet: Sheet, block: Block, floats: Floats) -> None:
        index = sheet.positions[self.column.name]
        values, unread, samples = floats
        for row in samples:
            self._read(block.row(row)[index], sheet, block.lines[row])
        if len(unread):
            codes, cells = block.distinct(index, unread)
            firsts = unread[np.unique(codes, return_index=True)[1]].tolist()
            pairs = zip(cells, firsts, strict=True)
            numbers = [self._read(cell, sheet, block.lines[row]) for cell, row in pairs]
            values[unread] = np.array([_as_float(number) for number in numbers])[codes]
            self._keep_huge(numbers, codes, unread)
        values += 0  # or -0 would differ by which reader met it
        self._note_places(values, sheet, block)
        self._floats += values.data

    def end_sheet(self, sheet: Sheet) -> None:
        self._marks.settle(sheet.place, f"in column {quoted(self.column.name)}")
        self._marks = Marks(counts=self.column.role == "frequency")

    def take(self) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
        """The numbers so far, and where they are blank if they had to stay integers."""
        values, huge = np.frombuffer(self._floats, np.float64), self._huge
        self._floats, self._huge = bytearray(), []
        if not huge:
            return values, None
        blanks = np.isnan(values)
        small = np.where(blanks, 0, values)
        for rows, _ in huge:
            small[rows] = 0
        low = min(small.min(), *(min(numbers) for _, numbers in huge))
        high = max(max(numbers) for _, numbers in huge)
        limits = np.iinfo(np.int64 if high < 2**63 else np.uint64)
        whole = (small == np.rint(small)) & (np.abs(small) <= EXACT_IN_FLOAT)
        if not whole.all() or low < limits.min or high > limits.max:
            return values, None
        integers = small.astype(limits.dtype)
        for rows, numbers in huge:
            integers[rows] = np.array(numbers, dtype=limits.dtype)
        return integers, blanks if blanks.any() else None

    def put_back(self, values: NDArray[np.float64]) -> None:
        self._floats = bytearray(values.data)

    @property
    def all_floats(self) -> bool:
        return not self._huge

    def place_of(self, value: Label | None) -> str | None:
        return self._places.get(value if value == value else None)

    def _read(self, cell: Cell, sheet: Sheet, line: int) -> int | float:
        if not isinstance(cell, str):
            return math.nan if cell is None else cell
        if self._loose:
            if numeral := read_numeral(cell):
                self._marks.note(numeral, cell, line)
                return numeral.value
            if marks_missing(cell):
                return math.nan
        advice = (
            "Correct it or empty the cell; if the row holds units or totals, delete it."
            if self._loose
            else "Write numbers without quotes, and null for a missing one."
        )
        raise InputError(
            f"{sheet.place(line)}: {quoted(cell.strip())} in column {quoted(self.column.name)} "
            f"is not a number. {advice}"
        )

    def _keep_huge(
        self, numbers: Sequence[int | float], codes: NDArray[Any], rows: NDArray[np.intp]
    ) -> None:
        huge = [isinstance(number, int) and abs(number) > EXACT_IN_FLOAT for number in numbers]
        if any(huge):
            chosen = np.array(huge)[codes]
            exact = [int(numbers[code]) for code in codes[chosen].tolist()]
            self._huge.append((rows[chosen] + len(self._floats) // 8, exact))

    def _note_places(self, values: NDArray[np.float64], sheet: Sheet, block: Block) -> None:
        """Remember where each value is that may be refused later, when the file is long gone."""
        missing = np.isnan(values)
        if None not in self._places and missing.any():
            self._places[None] = sheet.place(block.lines[int(missing.argmax())])
        if self.column.role == "score" or len(self._places) > _MOST_PLACES:
            return
        odd = ((values < 1 / EXACT_IN_FLOAT) & (values != 0)) | (values >= EXACT_IN_FLOAT)
        if self.column.role == "frequency":
            odd |= (values != np.rint(values)) & ~missing
        for row in np.flatnonzero(odd).tolist():
            self._places.setdefault(float(values[row]), sheet.place(block.lines[row]))


def _as_float(number: int | float) -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf
