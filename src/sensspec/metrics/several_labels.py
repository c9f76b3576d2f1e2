"""Arrays with a column for each of several labels, as scikit-learn takes them.

Each label is judged on the rows that have it: where `y_true` is missing, that label alone loses the
row.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sensspec.counts.table import cell_of
from sensspec.data.clean import Cleaned
from sensspec.data.columns import Column, Role
from sensspec.errors import InputError, counted, listed, quoted
from sensspec.kernels.counting import Mask, codes_in_use
from sensspec.metrics.columns import columns_of, is_sparse
from sensspec.metrics.reading import classes_asked, has_label, read_inputs, read_known
from sensspec.stats.distributions import Floats
from sensspec.stats.sample import Sample
from sensspec.values.labels import Label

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
