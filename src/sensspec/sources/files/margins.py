"""The margins of counted rows, which would count every case twice.

R's `addmargins` and pandas' `margins=True` add rows whose site, truth or prediction is `Sum` or
`All`. A word is no proof, since ALL is also a leukaemia. What gives a margin away is that its rows
are fewer than the others, and count exactly as many cases for each combination of labels.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from sensspec.errors import InputError, quoted
from sensspec.sources.files.blocks import Block, Cell, Distinct, Sheet, as_text
from sensspec.sources.files.header import fold_name, named_width
from sensspec.sources.files.strays import advice_for_a_label, names_a_margin
from sensspec.sources.files.vocabulary import Vocabulary
from sensspec.sources.spelling import fold
from sensspec.tables.labels import MOST_CLASSES


@dataclass
class _Counted:
    """Some rows, and their cases by the cells of the label columns."""

    rows: int = 0
    cases: Counter[tuple[Cell, ...]] = field(default_factory=Counter)

    def add(
        self, labels: list[Distinct], frequency: NDArray[np.float64], rows: NDArray[np.intp]
    ) -> None:
        self.rows += len(rows)
        key = np.zeros(len(rows), np.intp)
        for codes, cells in labels:
            keys = key * len(cells) + codes[rows]
            _, firsts, key = np.unique(keys, return_index=True, return_inverse=True)
        for row, cases in zip(
            rows[firsts], np.bincount(key, frequency[rows]).tolist(), strict=True
        ):
            self.cases[tuple(cells[codes[row]] for codes, cells in labels)] += cases

    def by_labels(self, columns: list[int]) -> Counter[tuple[Cell, ...]]:
        found: Counter[tuple[Cell, ...]] = Counter()
        for cells, cases in self.cases.items():
            found[tuple(fold(as_text(cells[column])) for column in columns)] += cases
        return +found


class Margins:
    """Watches every column of one sheet, since the one that says `Total` may not be asked for."""

    def __init__(self, sheet: Sheet, vocabulary: Vocabulary) -> None:
        self._sheet = sheet
        self._vocabulary = vocabulary
        self._labels: list[int] = []
        self._all = _Counted()
        self._seen: dict[int, set[Cell]] = {at: set() for at in range(named_width(sheet.header))}
        self._suspects: dict[tuple[int, Cell], tuple[int, _Counted]] = {}

    def watch(
        self, block: Block, labels: Mapping[int, Distinct], frequency: NDArray[np.float64]
    ) -> None:
        """`labels` holds the label columns of the block, by position."""
        self._labels, coded = list(labels), list(labels.values())
        frequency = np.where(np.isfinite(frequency), frequency, 0)
        self._all.add(coded, frequency, np.arange(len(frequency)))
        for index, seen in list(self._seen.items()):
            codes, cells = labels.get(index) or block.distinct(index)
            new = set(cells) - seen
            seen |= new
            if len(seen) > MOST_CLASSES + 1:  # IDs or scores, which nobody adds up by
                del self._seen[index]
                continue
            for code, cell in enumerate(cells):
                if (index, cell) in self._suspects or (cell in new and self._is_suspect(cell)):
                    rows = np.flatnonzero(codes == code)
                    first = block.lines[rows[0]], _Counted()
                    self._suspects.setdefault((index, cell), first)[1].add(coded, frequency, rows)

    def finish(self) -> None:
        for (index, cell), (line, some) in sorted(self._suspects.items(), key=lambda s: s[1][0]):
            others = [column for column, at in enumerate(self._labels) if at != index]
            cases = some.by_labels(others)
            fewer = index in self._seen and 2 * some.rows < self._all.rows
            if fewer and len(cases) > 1 and cases + cases == self._all.by_labels(others):
                raise InputError(
                    f"{self._sheet.place(line)} is the first of {some.rows:,} rows of totals, with "
                    f"{quoted(cell)} in column {quoted(self._sheet.column(index))}. They add up "
                    "the other rows, so every case would count twice. Delete them."
                    + advice_for_a_label()
                    * (index in self._labels)
                )

    def _is_suspect(self, cell: Cell) -> bool:
        text = as_text(cell)
        return names_a_margin(fold_name(text)) and not self._vocabulary.is_named(text)
