"""Read a confusion matrix that the user gives as a grid: its orientation, labels and counts."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sensspec.errors import InputError, Notice, Stop, listed, option, quoted
from sensspec.kernels.counting import Codes
from sensspec.values.checks import MOST_CASES, checked_choice, checked_count
from sensspec.values.labels import Label, distinct_labels
from sensspec.values.tensors import as_array

# Infer from a matrix's own labels whether its rows are the truth or the predictions.
#
# The user always states the orientation. This serves only to stop when the labels disagree.

RowsAre: TypeAlias = Literal["prediction", "truth"]

_AXIS_WORDS: dict[RowsAre, frozenset[str]] = {
    "truth": frozenset(
        {"actual", "actually", "true", "truly", "truth", "observed", "obs", "reference", "gold"}
    ),
    "prediction": frozenset({"predicted", "prediction", "predictions", "pred", "called"}),
}
_OTHER_AXIS: dict[RowsAre, RowsAre] = {"truth": "prediction", "prediction": "truth"}


def stated_rows(
    down: Sequence[str], across: Sequence[str], left: Iterable[str], above: Iterable[str]
) -> RowsAre | None:
    """Infer whether the rows are the truth or the predictions, from labels and titles.

    `down` and `across` are the row and column labels, `left` the titles beside the rows, and
    `above` those over the columns. Return None if none of them tells, or if they disagree.
    """
    rows = {_axis_named_by_all(down), *map(_axis_named, left)}
    columns = {_axis_named_by_all(across), *map(_axis_named, above)}
    stated = {side for side in rows if side} | {_OTHER_AXIS[side] for side in columns if side}
    return stated.pop() if len(stated) == 1 else None


def without_side(labels: Sequence[str]) -> list[str]:
    """Strip an affix such as `Pred` from `Pred A`, if every label has one for the same axis."""
    if (side := _axis_named_by_all(labels)) is None:
        return list(labels)
    word = f"(?:{'|'.join(_AXIS_WORDS[side])})"
    affix = re.compile(rf"^{word}[\s_:=.]+|^{word}-|[\s_:-]+\(?{word}\)?$", re.IGNORECASE)
    return [affix.sub("", label, count=1) for label in labels]


def rows_of_frame(counts: Any) -> RowsAre | None:
    """Infer what the rows of a pandas frame are, from its labels and the names of its axes."""
    if not (hasattr(counts, "index") and hasattr(counts, "columns")):
        return None
    down, across = ([str(label) for label in axis] for axis in (counts.index, counts.columns))
    return stated_rows(down, across, [str(counts.index.name)], [str(counts.columns.name)])


def rows_reversed(name: str, stated: RowsAre | None, given: RowsAre) -> Notice:
    """Return the warning that a matrix's labels contradict the orientation that was given."""
    return Stop(
        "rows_reversed",
        f"{name} labels its rows as the {stated}, but is given with {option('rows', given)}. If "
        "its labels are right, false negatives and false positives are swapped: give "
        f"{option('rows', stated)}.",
        "The matrix's own labels say that it lies the other way round, so these estimates are "
        "probably wrong.",
    )


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def _axis_named(text: str) -> RowsAre | None:
    """Return "truth" or "prediction" if the text has words for just one of them."""
    sides = [side for side, words in _AXIS_WORDS.items() if words.intersection(_words(text))]
    return sides[0] if len(sides) == 1 else None


def _axis_named_by_all(labels: Sequence[str]) -> RowsAre | None:
    """Return the axis that every label names beside its class. `True` alone is only a class."""
    sides = {_axis_named(label) if len(_words(label)) > 1 else None for label in labels}
    return sides.pop() if len(sides) == 1 else None


# Validate the grid of counts from which a confusion matrix is made.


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
