"""The rules for cells in a column of labels, groups or IDs."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensspec.errors import InputError, quoted
from sensspec.sources.files.blocks import Cell, Distinct, Sheet, as_text, marks_missing
from sensspec.sources.files.vocabulary import Vocabulary
from sensspec.sources.request import Column
from sensspec.sources.values import most_values, plain, plain_labels, too_many_values
from sensspec.tables.labels import Label

_FORMULA_ERRORS = frozenset({"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!"})


class CodedColumn:
    """Gathers one column from block after block, as codes into its distinct `cells`.

    For each of these, `keys` holds its meaning (`None` if missing) and `counts` its rows.
    """

    def __init__(self, column: Column, vocabulary: Vocabulary | None) -> None:
        """Without a `vocabulary`, cells are typed data and mean just what they are."""
        self.column = column
        self.cells: dict[Cell, int] = {}
        self.keys: list[Label | None] = []
        self.counts = np.zeros(0, dtype=np.int64)
        self._vocabulary = vocabulary
        self._codes: list[NDArray[Any]] = []
        self._places: dict[Label | None, str] = {}

    def add(self, sheet: Sheet, lines: Sequence[int], found: Distinct) -> None:
        codes, cells = found
        if any(cell not in self.cells for cell in cells):
            firsts = np.unique(codes, return_index=True)[1].tolist()
            for cell, row in zip(cells, firsts, strict=True):
                if cell not in self.cells:
                    self._learn(cell, sheet, lines[row])
        kind = np.min_scalar_type(len(self.cells))
        known = np.array([self.cells[cell] for cell in cells], dtype=kind)
        self._codes.append(known.take(codes))
        if self.column.is_label:
            self.counts.resize(len(self.cells), refcheck=False)
            np.add.at(self.counts, known, np.bincount(codes))

    def take(self) -> NDArray[Any]:
        codes, self._codes = self._codes, []
        return np.concatenate(codes)

    def put_back(self, codes: NDArray[Any]) -> None:
        self._codes = [codes]

    def place_of(self, key: Label | None) -> str | None:
        return self._places.get(key)

    def _learn(self, cell: Cell, sheet: Sheet, line: int) -> None:
        key = self._key(cell)
        self.cells[cell] = len(self.keys)
        self.keys.append(key)
        bounded = self.column.is_label or self.column.role == "by"
        if key in self._places or not (bounded or key is None):
            return
        place = sheet.place(line)
        self._places[key] = place
        try:
            if self.column.is_label:
                self._check_label(cell, key)
            if len(self._places) - (None in self._places) > most_values(self.column):
                raise too_many_values(self.column, self.keys)
        except InputError as error:
            raise InputError(f"{place}: {error}") from None

    def _check_label(self, cell: Cell, key: Label | None) -> None:
        if self._vocabulary is None:
            plain_labels(self.column, [*islice(self._places, 2), key])
        elif key in _FORMULA_ERRORS and not self._vocabulary.is_named(as_text(cell)):
            raise InputError(
                f"{quoted(cell)} in column {quoted(self.column.name)} is a formula's error, "
                "not a label. Correct it, or empty the cell."
            )

    def _key(self, cell: Cell) -> Label | None:
        if self._vocabulary is None:
            return plain(self.column, cell)
        text = as_text(cell)
        if self.column.is_label:
            return self._vocabulary.key(text)
        return None if self.column.role != "by" and marks_missing(text) else text.strip()
