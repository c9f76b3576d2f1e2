"""Read the arrays of a metric, and interpret their labels by scikit-learn's conventions.

Containers, missing values and weights follow the rules of the rest of the package. The labels
differ in one way: a fold of a cross-validation may lack a class, and that is no error.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sensspec.counts.table import cell_of
from sensspec.data.clean import Cleaned, clean
from sensspec.data.columns import Column, Role
from sensspec.data.label_sets import holds_sets
from sensspec.data.readers.memory.arrays import read_arrays
from sensspec.data.readers.memory.containers import is_a
from sensspec.data.rows import CellError, Coded, Rows
from sensspec.design.sample import Sample
from sensspec.errors import InputError, counted, listed, quoted
from sensspec.kernels.counting import Codes, Mask, codes_in_use, has_code
from sensspec.stats.distributions import Floats
from sensspec.values.labels import (
    Label,
    are_conventional,
    as_labels,
    distinct_labels,
    label_order,
    named_differently,
)
from sensspec.values.tensors import as_array

TRUTH = Column("y_true", "truth")
_WEIGHT = Column("sample_weight", "weight")
_FEW_ROWS = 2_000  # up to this many, merging equal rows costs more than it saves


def read_inputs(y_true: Any, outputs: dict[Column, Any], sample_weight: Any) -> Cleaned:
    """Read and validate the truth, the model's `outputs` and the weights.

    Rows of zero weight are kept, as their labels still say which classes there are.
    """
    return _cleaned(_rows({TRUTH: y_true, **outputs}, sample_weight))


def read_known(columns: dict[Column, Any], sample_weight: Any) -> Cleaned | None:
    """Read the rows that have a value in the first column, or return None if no row has."""
    rows = _rows(columns, sample_weight)
    if len(rows.counts) and (unknown := rows.missing(next(iter(columns)))) is not None:
        return None if unknown.all() else _cleaned(rows.take(np.flatnonzero(~unknown)))
    return _cleaned(rows)


def _rows(columns: dict[Column, Any], sample_weight: Any) -> Rows:
    rows = read_arrays(columns if sample_weight is None else {**columns, _WEIGHT: sample_weight})
    if holds_sets(rows):
        raise InputError(
            "A row holds a list of labels, where one value belongs. Give a column of 0 and 1 for "
            "each label, or give the lists to sensspec.report."
        )
    return rows


def _cleaned(rows: Rows) -> Cleaned:
    try:
        return clean(rows, None, keep_empty=True, collapse=len(rows.counts) > _FEW_ROWS)
    except CellError as error:
        raise error.located(rows.locate) from None


def labels_found(cleaned: Cleaned) -> list[Label]:
    """Return the sorted labels that occur in the truth or the predictions."""
    found: dict[Any, None] = {}
    for column, (codes, values) in cleaned.coded.items():
        for code in codes_in_use(codes, len(values)):
            if isinstance(label := values[code], float) and not label.is_integer():
                raise InputError(
                    f"{column.name} holds fractions such as {label}, which look like scores and "
                    "not labels. Give labels, or give scores as y_score to roc_auc_score."
                )
            found[label] = None
    _check_one_kind(found, "y_true and y_pred")
    return sorted(found, key=label_order)


def check_named_alike(cleaned: Cleaned) -> None:
    """Refuse a truth and predictions that seem to name the same classes differently.

    `confusion_matrix` does the same, but here a fold or a model with only one class is allowed.
    """
    truth, called = (
        sorted({values[code] for code in codes_in_use(codes, len(values))}, key=label_order)
        for codes, values in cleaned.coded.values()
    )
    if min(len(truth), len(called)) > 1 and named_differently(truth, called):
        raise InputError(
            f"The columns name the classes differently. y_true has {listed(map(quoted, truth))}, "
            f"and y_pred has {listed(map(quoted, called))}. Name them in one way, or list all the "
            "classes in labels."
        )


def positive_label(found: list[Label], pos_label: object, fix_for_many: str) -> Label:
    """Choose the positive one of at most two labels. `fix_for_many` is the advice for more."""
    if len(found) > 2:
        raise InputError(f"{_labels_sentence(found)} That is more than two classes. {fix_for_many}")
    if pos_label is None:
        if are_conventional(found):
            return 1
        raise InputError(
            f"{_labels_sentence(found)} Say which is positive, such as "
            f"pos_label={quoted(found[-1])}; for a scorer, give it to make_scorer."
        )
    named = as_labels("pos_label", pos_label)
    if len(named) != 1 or (len(found) == 2 and named[0] not in found):
        raise InputError(
            f"pos_label is {quoted(pos_label)}. {_labels_sentence(found)} Give one of them."
        )
    _check_one_kind([*named, *found], "pos_label and the data")
    return named[0]


def classes_asked(found: list[Label], labels: object) -> list[Label]:
    """Return the classes that `labels` lists, in its order, or else those that were found."""
    if labels is None:
        return found
    asked = list(distinct_labels(as_labels("labels", labels)))
    if not asked:
        raise InputError("labels is empty. List at least one class, or leave it out.")
    _check_one_kind([*asked, *found], "labels and the data")
    return asked


def has_label(coded: Coded, label: Label) -> Mask:
    """Return a mask of the entries that have this label."""
    return has_code(coded.codes, [value == label for value in coded.values])


def class_indices(coded: Coded, classes: Iterable[Label]) -> Codes:
    """Return the index of each entry's label in `classes`, which hold every label found."""
    position: dict[Label | None, int] = {label: index for index, label in enumerate(classes)}
    return np.array([position.get(value, 0) for value in coded.values]).take(coded.codes)


def _check_one_kind(labels: Collection[Label], where: str) -> None:
    """Refuse a mix of text and numbers: they are never equal, so each case would be an error."""
    kinds = {isinstance(label, str): label for label in labels}
    if len(kinds) > 1:
        raise InputError(
            f"{where} mix text, such as {quoted(kinds[True])}, with numbers, such as "
            f"{kinds[False]}. Name the classes in one way."
        )


def _labels_sentence(found: list[Label]) -> str:
    return f"The labels are {listed(map(quoted, found))}."


# Split a 2-D input into columns.


def columns_of(data: Any) -> Sequence[Any] | None:
    """Split a 2-D array, frame or list of rows into columns, or return None if it has only one."""
    if isinstance(data, list | tuple):
        if not _is_list_of_rows(data):
            return None
    elif len(getattr(data, "shape", ())) != 2 or data.shape[1] < 2:
        return None
    if is_a(data, "pandas", "DataFrame"):  # its index is still to be checked
        return [column for _, column in data.items()]
    if is_sparse(data):
        return _SparseColumns(data.tocsc())
    matrix = data if isinstance(data, np.ma.MaskedArray) else as_array(data)
    return list(matrix.T) if matrix.ndim == 2 else None


def is_sparse(data: object) -> bool:
    return hasattr(data, "tocsc")


class _SparseColumns(Sequence[Any]):
    """The columns of a sparse matrix, of which only one at a time is made dense."""

    def __init__(self, matrix: Any) -> None:
        self._matrix = matrix

    def __len__(self) -> int:
        return int(self._matrix.shape[1])

    def __getitem__(self, index: Any) -> Any:
        return self._matrix[:, [index]].toarray().ravel()


def _is_list_of_rows(given: Sequence[Any]) -> bool:
    if not given or isinstance(given[0], str | int | float) or as_array(given[0]).size < 2:
        return False
    return len({np.shape(row) for row in given}) == 1


# Arrays with a column for each of several labels, as scikit-learn takes them.
#
# Each label is judged on the rows that have it: where `y_true` is missing, that label alone loses
# the row.

_NAMES: dict[Role, str] = {"prediction": "y_pred", "score": "y_score"}


class LabelRows(NamedTuple):
    """The rows where one label is known. `output` is their scores or binary predictions."""

    truth: Mask
    output: NDArray[Any]
    sample: Sample


class MultilabelInput:
    """A multilabel truth and a model's output. Iterating reads each column that is `asked`."""

    def __init__(
        self, y_true: Any, truths: Sequence[Any], output: Any, role: Role, labels: Any, weight: Any
    ) -> None:
        name, outputs = _NAMES[role], columns_of(output) or ()
        if len(outputs) != len(truths):
            raise InputError(
                f"y_true has {len(truths)} columns, and {name} has "
                f"{counted(len(outputs) or 1, 'column')}. Give both a row for each case and a "
                "column for each label; or for one class in each row, y_true.argmax(axis=1)."
            )
        _check_order(y_true, output, name)
        self._arrays, self._columns = (y_true, output), (truths, outputs)
        self._role, self._weight, self.asked = role, weight, _column_indices(labels, len(truths))

    def __iter__(self) -> Iterator[LabelRows]:
        for index in self.asked:
            truth = Column(f"y_true[:, {index}]", "truth")
            output = Column(f"{_NAMES[self._role]}[:, {index}]", self._role)
            first, second = (columns[int(index)] for columns in self._columns)
            found = read_known({truth: first, output: second}, self._weight)
            if found is None:
                yield LabelRows(np.zeros(0, bool), np.zeros(0, bool), Sample(Sample.ones(0)))
            else:
                values = found.scores[output] if output.is_number else _binary_column(found, output)
                yield LabelRows(_binary_column(found, truth), values, found.sample)

    def cells(self) -> Floats:
        """Count TP, FP, FN and TN (rows) for each label (columns), from predictions."""
        if (found := self._sparse_cells()) is not None:
            return found[:, np.array(self.asked)]
        tables = (np.bincount(cell_of(x.truth, x.output), x.sample.mass, 4) for x in self)
        return np.array(list(tables), np.float64).T

    def _sparse_cells(self) -> Floats | None:
        """Count without densifying, or return None unless both are sparse matrices of 0 and 1."""
        if not all(map(is_sparse, self._arrays)):
            return None
        truth, called = (each.tocsr().astype(np.float64) for each in self._arrays)
        if truth.shape != called.shape or not np.isin(np.r_[truth.data, called.data], (0, 1)).all():
            return None
        weight = np.ones(truth.shape[0])
        if self._weight is not None:
            weight = read_inputs(weight, {}, self._weight).sample.mass
        both = truth.multiply(called)
        tp, fp, fn = (each.T @ weight for each in (both, called - both, truth - both))
        # Counting says exactly where no true negative is left, which rounding would blur.
        others = (truth + called - both).T @ (weight > 0) < np.count_nonzero(weight)
        return np.array([tp, fp, fn, np.maximum(weight.sum() - tp - fp - fn, 0) * others])


def _binary_column(cleaned: Cleaned, column: Column) -> Mask:
    """Return a column of 0 and 1 as a mask, refusing any other value."""
    codes, values = cleaned.coded[column]
    for code in codes_in_use(codes, len(values)):
        if values[code] not in (0, 1):
            fix = "NaN where it is not known" if column.role == "truth" else "scores as y_score"
            raise InputError(
                f"{column.name} holds {quoted(values[code])}. With a column for each label, give "
                f"0 or 1, and {fix}."
            )
    return has_label(cleaned.coded[column], 1)


def _column_indices(labels: Any, columns: int) -> list[Label]:
    """Validate `labels` as column indices. By default they are all the columns."""
    every: list[Label] = list(range(columns))
    asked = every if labels is None else classes_asked([], labels)
    for label in asked:
        if type(label) is not int or not 0 <= label < columns:
            raise InputError(
                f"labels holds {quoted(label)}. With a column for each label, list their "
                f"positions, from 0 to {columns - 1}."
            )
    return asked


def _check_order(y_true: Any, output: Any, name: str) -> None:
    """Refuse two frames with the same column names in another order: columns pair by position."""
    first, second = (
        list(map(str, getattr(each, "column_names", getattr(each, "columns", ()))))
        for each in (y_true, output)
    )
    if first != second and set(first) == set(second):
        raise InputError(
            f"y_true has the columns {listed(map(quoted, first))}, and {name} has them in another "
            f"order. Give {name}[y_true.columns]."
        )
