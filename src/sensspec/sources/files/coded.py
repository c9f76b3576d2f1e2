"""The rules for cells in a column of labels, groups or IDs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensspec.errors import InputError, option, quoted
from sensspec.sources.files.blocks import Cell, Distinct, Sheet, as_text, marks_missing
from sensspec.sources.files.vocabulary import Vocabulary
from sensspec.sources.request import Column
from sensspec.sources.tally import MOST_GROUPS
from sensspec.tables.labels import MOST_CLASSES, Label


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
        if self._vocabulary is None and self.column.is_label and key is not None:
            self._refuse_mixture(key, place)
        self._places[key] = place
        most = MOST_CLASSES if self.column.is_label else MOST_GROUPS
        if len(self._places) - (None in self._places) > most:
            raise self._too_many(most, place)

    def _key(self, cell: Cell) -> Label | None:
        if self._vocabulary is None:
            return cell if cell == cell else None
        text = as_text(cell)
        if self.column.is_label:
            return self._vocabulary.key(text)
        return None if self.column.role != "by" and marks_missing(text) else text.strip()

    def _refuse_mixture(self, key: Label, place: str) -> None:
        other = next((known for known in self._places if known is not None), key)
        if isinstance(other, str) != isinstance(key, str):
            raise InputError(
                f"{place}: column {quoted(self.column.name)} mixes text and numbers, such as "
                f"{quoted(other)} and {quoted(key)}. Write every label the same way."
            )

    def _too_many(self, most: int, place: str) -> InputError:
        things = "labels" if self.column.is_label else "groups"
        advice = "Is it a column of IDs?"
        if self.column.role == "prediction" and any(
            isinstance(key, float) and not key.is_integer() for key in self.keys
        ):
            advice = f"It holds fractions: give it as {option('score', self.column.name)}."
        return InputError(
            f"{place}: column {quoted(self.column.name)} has more than {most:,} different "
            f"{things}, the most that is read. {advice}"
        )
