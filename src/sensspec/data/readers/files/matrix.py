"""A confusion matrix in a file, with its labels in the first row and the first column."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sensspec.counts.matrix import Matrix
from sensspec.data.columns import Column
from sensspec.data.readers.files.grid import Grid, read_grid
from sensspec.data.readers.files.workbook import only_zeros
from sensspec.data.readers.memory.values import EXACT_IN_FLOAT
from sensspec.data.readers.text.cells import Cell, as_text, is_blank
from sensspec.data.readers.text.header import fold_name
from sensspec.data.readers.text.margins import names_a_margin
from sensspec.data.readers.text.numbers import Marks
from sensspec.data.readers.text.spellings import Spellings
from sensspec.data.request import Request, Wanted
from sensspec.data.rows import Coded, Locate, Rows
from sensspec.errors import InputError, Notice, Stop, listed, option, quoted
from sensspec.stats.sample import Sample
from sensspec.tables.matrix_input import RowsAre, rows_reversed, stated_rows, without_side
from sensspec.values.checks import FilePath
from sensspec.values.labels import MOST_CLASSES, Label, read_numeral

_TRUTH, _PREDICTION = Column("truth", "truth"), Column("prediction", "prediction")
CELLS = [Wanted(column.name, column) for column in (_TRUTH, _PREDICTION)]


def rows_of_matrix(matrix: Matrix) -> Rows:
    """An entry for each cell with cases, after an empty one for each class."""
    every, sample = np.arange(len(matrix.labels)), matrix.sample
    if sample.cluster is not None:
        raise InputError("A matrix of clustered cases cannot be judged alone. Give its rows.")
    sides = {_TRUTH: matrix.truth, _PREDICTION: matrix.prediction}
    coded = {c: Coded(np.concatenate([every, side]), matrix.labels) for c, side in sides.items()}
    empty = Sample(0 * every, None if sample.weight is None else np.zeros(len(every)))
    sums = Sample.joined([empty, sample])
    return Rows(coded, {}, repeats=sums.count, sums=sums)


def read_matrix(path: FilePath, rows: RowsAre, request: Request) -> tuple[Rows, Locate]:
    """An entry for each cell. `rows` says whether the rows are the truth or the prediction."""
    grid = read_grid(path, request)
    spellings = Spellings(request.naming)
    down, across = list(grid.down), list(grid.across)
    counts = _counts(grid)
    doubts = _doubts(grid, counts, spellings)
    if _is_margin(down, counts, spellings):
        down, counts = down[:-1], counts[:-1]
    if _is_margin(across, counts.T, spellings):
        across, counts = across[:-1], counts[:, :-1]
    stated = stated_rows(down, across, grid.left, grid.above)
    if not any(map(spellings.is_named, [*down, *across])):
        down, across = without_side(down), without_side(across)
    _check_labels(down, [grid.place(line) for line in grid.lines], spellings)
    _check_labels(across, [grid.place(grid.header_line)] * len(across), spellings)

    labels, warnings = spellings.settle([Counter(down), Counter(across)])
    doubts += _unmatched(grid.name, down, across, spellings)
    if stated not in (None, rows):
        doubts += (rows_reversed(grid.name, stated, rows),)
    if grid.unit == "row" and not counts.any():
        doubts += (only_zeros("The matrix"),)
    row_codes, column_codes = np.indices(counts.shape, dtype=np.int16).reshape(2, -1)
    coded = {}
    for column in request.columns:
        codes, texts = (row_codes, down) if column.role == rows else (column_codes, across)
        coded[column] = Coded(codes, [labels[spellings.key(text)] for text in texts])

    def locate(column: Column, value: Label | None) -> str | None:
        if column not in coded or value not in coded[column].values:
            return None
        index = coded[column].values.index(value)
        return grid.place(grid.lines[index] if column.role == rows else grid.header_line)

    numbers = {Column("count", "frequency"): counts.ravel()}
    return Rows(coded, numbers, loose=True, warnings=warnings + doubts), locate


def _counts(grid: Grid) -> NDArray[np.int64]:
    marks = Marks(counts=True)
    known: dict[Cell, int | float] = {}
    cells = [list(row) for row in grid.cells]
    no_grand_total = is_blank(cells[-1][-1]) and _says_total(grid.down[-1], grid.across[-1])
    if no_grand_total:
        cells[-1][-1] = 0
    for line, row in zip(grid.lines, cells, strict=True):
        for label, cell in zip(grid.across, row, strict=True):
            if cell in known:
                continue
            text = as_text(cell).strip()
            numeral = None if "%" in text else read_numeral(text)
            if numeral and isinstance(cell, str):
                marks.note(numeral, text, line)
            if not (numeral and 0 <= numeral.value <= EXACT_IN_FLOAT):
                raise _not_a_count(grid, line, label, text)
            known[cell] = numeral.value
    marks.settle(grid.place, "in the matrix")
    counts = np.array([[known[cell] for cell in row] for row in cells])
    if no_grand_total:
        counts[-1, -1] = counts[-1].sum()
    for row_index, index in np.argwhere(counts % 1 != 0)[:1]:
        text = as_text(grid.cells[row_index][index]).strip()
        raise _not_a_count(grid, grid.lines[row_index], grid.across[index], text)
    return counts.astype(np.int64)


def _not_a_count(grid: Grid, line: int, label: str, text: str) -> InputError:
    return InputError(
        f"{grid.place(line)}: {quoted(text) if text else 'the empty cell'} in column "
        f"{quoted(label)} is not a count. A matrix holds whole numbers of cases, 0 or more."
    )


def _says_total(*labels: str) -> bool:
    return all(not word or names_a_margin(word) for word in map(fold_name, labels))


def _adds_up(counts: NDArray[np.int64]) -> bool:
    return len(counts) > 1 and np.array_equal(counts[:-1].sum(axis=0), counts[-1])


def _is_margin(labels: Sequence[str], counts: NDArray[np.int64], spellings: Spellings) -> bool:
    """Whether the last row is called a total and is one. By chance, a class can also add up."""
    return _says_total(labels[-1]) and _adds_up(counts) and not spellings.is_named(labels[-1])


def _doubts(grid: Grid, counts: NDArray[np.int64], spellings: Spellings) -> tuple[Notice, ...]:
    """Speak up where the name of the last row or column and its numbers disagree."""
    sides = [
        (grid.place(line), labels[-1], _adds_up(side))
        for line, labels, side in [
            (grid.lines[-1], grid.down, counts),
            (grid.header_line, grid.across, counts.T),
        ]
        if len(labels) > 2 and not spellings.is_named(labels[-1])
    ]
    for place, label, adds_up in sides:
        if _says_total(label) and not adds_up:
            message = (
                f"{place}: {quoted(label)} is not the sum of the others. If it holds totals, a "
                "count is wrong: correct it, or delete the row and the column of totals."
            )
            return (Stop("total_is_a_class", message),)
    if len(sides) == 2 and all(adds_up and not _says_total(label) for _, label, adds_up in sides):
        raise InputError(
            f"{sides[0][0]}: the row and column {quoted(sides[0][1])} are the sums of the others. "
            f'If they hold totals, call them "Total"; if a class, list it in {option("labels")}.'
        )
    return ()


def _check_labels(labels: Sequence[str], places: Sequence[str], spellings: Spellings) -> None:
    if len(labels) > MOST_CLASSES:
        raise InputError(f"{places[0]}: the matrix has more than {MOST_CLASSES:,} labels.")
    seen = set()
    for text, place in zip(labels, places, strict=False):
        key = spellings.key(text)
        if not text:
            raise InputError(f"{place}: a row or column of the matrix has no label.")
        if key is not None and key in seen:
            raise InputError(f"{place}: the label {quoted(text)} appears twice.")
        seen.add(key)


def _unmatched(
    name: str, down: Sequence[str], across: Sequence[str], spellings: Spellings
) -> tuple[Notice, ...]:
    """A side may lack a class that never occurs. If both do, a label may be mistyped."""
    shared = set(map(spellings.key, down)) & set(map(spellings.key, across))
    odd = {x for x in (*down, *across) if not (spellings.key(x) in shared or spellings.is_named(x))}
    rows, columns = (listed(quoted(x) for x in side if x in odd) for side in (down, across))
    fault = f"{name} has rows for {rows} but columns for {columns}."
    if not shared and not any(map(spellings.is_named, [*down, *across])):
        raise InputError(
            f"{fault} Use the same labels in its first row and first column, or name the "
            f"positive one of each with {option('positive')}."
        )
    if shared and rows and columns:
        return (Stop("labels_unmatched", f"{fault} If they are one class, spell them alike."),)
    return ()
