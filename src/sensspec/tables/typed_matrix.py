"""Validate the grid of counts from which a confusion matrix is made."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensspec.errors import InputError, listed, option, quoted
from sensspec.kernels.counting import Codes
from sensspec.tables.orientation import RowsAre, without_side
from sensspec.values.checks import MOST_CASES, checked_choice, checked_count
from sensspec.values.labels import Label, distinct_labels
from sensspec.values.tensors import as_array


def checked_rows(rows: object) -> RowsAre:
    if rows is None:
        raise InputError(
            f"Say which way round the matrix lies: {option('rows', 'prediction')} as in most "
            f"textbooks and caret, or {option('rows', 'truth')} as in scikit-learn."
        )
    chosen = checked_choice("rows", rows, ("prediction", "truth"))
    return "truth" if chosen == "truth" else "prediction"


def nonzero_cells(
    counts: Any, labels: Iterable[Label] | None
) -> tuple[list[Label], Codes, Codes, NDArray[np.int64]]:
    """Return the labels, and the row, column and count of each cell that holds cases."""
    grid = _checked_grid(counts)
    names = None if labels is None else distinct_labels(labels)
    if _is_labelled_frame(counts):
        down, across = distinct_labels(counts.index), distinct_labels(counts.columns)
        if not set(down) & set(across):
            down, across = (distinct_labels(without_side([*map(str, x)])) for x in (down, across))
        found = list(dict.fromkeys(down + across))
        names = names or found
        if not set(down) & set(across) or not set(found) <= set(names):
            raise InputError(
                f"The matrix has the rows {listed(map(quoted, down))} and the columns "
                f"{listed(map(quoted, across))}. Use the same labels for both, and in "
                f"{option('labels')} if you give it."
            )
    else:
        down = across = names = list(range(len(grid))) if names is None else names
        if grid.shape != (len(names),) * 2:
            raise InputError(
                f"The matrix has {grid.shape[0]} rows and {grid.shape[1]} columns, for "
                f"{len(names)} classes. Give a row and a column for each class, and no totals."
            )
    position = {label: index for index, label in enumerate(names)}
    rows, columns = (np.array([position[label] for label in side]) for side in (down, across))
    row, column = np.nonzero(grid)
    return names, rows[row], columns[column], grid[row, column].astype(np.int64)


def _is_labelled_frame(counts: Any) -> bool:
    """Return whether this is a pandas frame with more than the default row and column numbers."""
    sides = [getattr(counts, side, None) for side in ("index", "columns")]
    return sides[1] is not None and sides[0] is not None and not all(map(_is_range, sides))


def _is_range(index: Any) -> bool:
    return type(index).__name__ == "RangeIndex" and index.start == 0 and index.step == 1


def _checked_grid(counts: Any) -> NDArray[Any]:
    try:
        grid = as_array(counts)
    except ValueError:
        grid = np.empty(0)
    if grid.ndim != 2 or not grid.size or np.ma.is_masked(counts):
        raise InputError("The counts are not a full grid. Give rows of equal length.")
    numeric = grid.dtype.kind in "iuf"
    suspect = (
        grid[~((grid >= 0) & (grid < MOST_CASES) & (grid == grid.round()))] if numeric else grid
    )
    for cell in suspect.ravel().tolist():
        checked_count("A cell of the matrix", cell)
    return grid
