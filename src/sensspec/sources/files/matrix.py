"""A confusion matrix in a file, with its labels in the first row and the first column."""

import os
from collections import Counter
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from sensspec.errors import InputError, quoted
from sensspec.sources.files.blocks import EXACT_INTEGERS, Cell, as_text
from sensspec.sources.files.grid import Grid, read_grid
from sensspec.sources.files.header import fold_name
from sensspec.sources.files.numbers import Marks
from sensspec.sources.files.strays import TOTAL
from sensspec.sources.files.vocabulary import Vocabulary
from sensspec.sources.request import Column, Request
from sensspec.sources.spelling import read_numeral
from sensspec.sources.tally import Coded, Tally
from sensspec.tables.labels import MOST_CLASSES, Label

_MARGINS = ("", "all", "overall")


def read_matrix(
    path: str | os.PathLike[str], *, rows: Literal["prediction", "truth"], request: Request
) -> Tally:
    """An entry for each cell. `rows` says whether the rows are the truth or the prediction."""
    grid = read_grid(path, request)
    vocabulary = Vocabulary(request)
    down, across = list(grid.down), list(grid.across)
    counts = _counts(grid)
    if _is_margin(down, counts, vocabulary):
        down, counts = down[:-1], counts[:-1]
    if _is_margin(across, counts.T, vocabulary):
        across, counts = across[:-1], counts[:, :-1]
    _check_labels(down, [grid.place(line) for line in grid.lines], vocabulary)
    _check_labels(across, [grid.place(grid.header_line)] * len(across), vocabulary)

    labels, warnings = vocabulary.settle([Counter(down), Counter(across)])
    row_codes, column_codes = np.indices(counts.shape, dtype=np.int16).reshape(2, -1)
    coded = {}
    for column in request.columns:
        if column.is_label:
            codes, texts = (row_codes, down) if column.role == rows else (column_codes, across)
            coded[column] = Coded(codes, [labels[vocabulary.key(text)] for text in texts])

    def locate(column: Column, value: Label | None) -> str | None:
        if column not in coded or value not in coded[column].values:
            return None
        index = coded[column].values.index(value)
        return grid.place(grid.lines[index] if column.role == rows else grid.header_line)

    numbers = {column: counts.ravel() for column in request.columns if column.is_number}
    return Tally(coded, numbers, loose=True, warnings=warnings, locate=locate)


def _counts(grid: Grid) -> NDArray[np.int64]:
    marks = Marks(counts=True)
    known: dict[Cell, int | float] = {}
    for line, row in zip(grid.lines, grid.cells, strict=True):
        for label, cell in zip(grid.across, row, strict=True):
            if cell in known:
                continue
            text = as_text(cell).strip()
            numeral = None if "%" in text else read_numeral(text)
            if numeral and isinstance(cell, str):
                marks.note(numeral, text, line)
            if not (numeral and 0 <= numeral.value <= EXACT_INTEGERS):
                raise _not_a_count(grid, line, label, text)
            known[cell] = numeral.value
    marks.settle(grid.place, "in the matrix")
    counts = np.array([[known[cell] for cell in row] for row in grid.cells])
    for row_index, index in np.argwhere(counts % 1 != 0)[:1]:
        text = as_text(grid.cells[row_index][index]).strip()
        raise _not_a_count(grid, grid.lines[row_index], grid.across[index], text)
    return counts.astype(np.int64)


def _not_a_count(grid: Grid, line: int, label: str, text: str) -> InputError:
    return InputError(
        f"{grid.place(line)}: {quoted(text) if text else 'the empty cell'} in column "
        f"{quoted(label)} is not a count. A matrix holds whole numbers of cases, 0 or more."
    )


def _is_margin(labels: Sequence[str], counts: NDArray[np.int64], vocabulary: Vocabulary) -> bool:
    """Whether the last row is called a total and is one. By chance, a class can also add up."""
    word = fold_name(labels[-1])
    called_total = word in _MARGINS or TOTAL.fullmatch(word)
    adds_up = len(labels) > 1 and np.array_equal(counts[:-1].sum(axis=0), counts[-1])
    return bool(called_total and adds_up and not vocabulary.is_named(labels[-1]))


def _check_labels(labels: Sequence[str], places: Sequence[str], vocabulary: Vocabulary) -> None:
    if len(labels) > MOST_CLASSES:
        raise InputError(f"{places[0]}: the matrix has more than {MOST_CLASSES:,} labels.")
    seen = set()
    for text, place in zip(labels, places, strict=False):
        key = vocabulary.key(text)
        if not text:
            raise InputError(f"{place}: a row or column of the matrix has no label.")
        if key is not None and key in seen:
            raise InputError(f"{place}: the label {quoted(text)} appears twice.")
        seen.add(key)
