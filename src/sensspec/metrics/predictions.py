"""The metrics of predicted labels."""

import math
from numbers import Real
from typing import Any, Literal, Protocol, TypeAlias, cast, overload

import numpy as np

from sensspec.counts.matrix import class_cells
from sensspec.counts.table import FN, TP, cell_of
from sensspec.data.clean import Cleaned
from sensspec.data.columns import Column
from sensspec.errors import InputError, listed, quoted
from sensspec.kernels.counting import Mask
from sensspec.measures.catalogue import OF_TABLE
from sensspec.measures.matrix_intervals import AVERAGES, counted_as_worst
from sensspec.measures.measure import TableMeasure
from sensspec.metrics.averaging import (
    averaged,
    check_among,
    undefined_for,
    warn,
    warn_of_unused_pos_label,
)
from sensspec.metrics.reading import (
    TRUTH,
    MultilabelInput,
    check_named_alike,
    class_indices,
    classes_asked,
    columns_of,
    has_label,
    labels_found,
    positive_label,
    read_inputs,
)
from sensspec.stats.distributions import Floats
from sensspec.values.labels import Label
from sensspec.values.tensors import scalar

ZeroDivision: TypeAlias = float | Literal["warn"]

_PREDICTION = Column("y_pred", "prediction")
_AVERAGES = ("binary", *AVERAGES, None)
_MULTICLASS_ADVICE = 'Give average="macro", "micro", "weighted" or None.'
_ZERO_DIVISION_ADVICE = "Give zero_division=0 where a search must rank it last."
_DOCSTRING = """{m.doc}

    It is undefined when {m.undefined}.

    `y_true` and `y_pred` hold a label for each case, and `sample_weight` its sampling weight.

    `average="binary"` is for two classes, and needs `pos_label` unless they are 0/1, -1/1 or
    false/true. Any other `average` takes each class of `labels` (by default those found, sorted)
    against the rest: `"macro"` is their mean, `"weighted"` their mean by true size, `"micro"` the
    metric of their summed counts, and `None` an array of them.

    For several labels in each case, both have a column of 0 and 1 for each label, and `labels`
    lists columns by position. A NaN in `y_true` leaves that row out for that label alone.

    An undefined metric is NaN with a warning, or else `zero_division`: 0, 1 or NaN. Averages
    leave NaN out. But by default a class that has cases and is never predicted counts in them with
    a PPV of 0, and one that is always predicted with an NPV of 0. A class that no row has is NaN.

    >>> {m.name}_score(["a", "a", "b", "b"], ["a", "b", "b", "b"], pos_label="a")
    {example}
    """


class _Metric(Protocol):
    """The signature of a metric of predictions, for type checkers."""

    @overload
    def __call__(
        self,
        y_true: Any,
        y_pred: Any,
        *,
        labels: Any = None,
        pos_label: Label | None = None,
        average: str = "binary",
        sample_weight: Any = None,
        zero_division: ZeroDivision = "warn",
    ) -> float: ...

    @overload
    def __call__(
        self,
        y_true: Any,
        y_pred: Any,
        *,
        labels: Any = None,
        average: None,
        sample_weight: Any = None,
        zero_division: ZeroDivision = "warn",
    ) -> Floats: ...


def _metric(name: str, example: float) -> _Metric:
    """Build the public function for a measure. `example` is the result of its doctest."""
    measure = OF_TABLE[name]

    def metric(
        y_true: Any,
        y_pred: Any,
        *,
        labels: Any = None,
        pos_label: Label | None = None,
        average: str | None = "binary",
        sample_weight: Any = None,
        zero_division: ZeroDivision = "warn",
    ) -> Any:
        check_among("average", average, _AVERAGES)
        fill_value = _checked_zero_division(zero_division)
        if truths := columns_of(y_true):
            if average == "binary":
                raise InputError(
                    f"y_true has a column for each of {len(truths)} labels. {_MULTICLASS_ADVICE}"
                )
            warn_of_unused_pos_label(pos_label, "With a column for each label, 1 is positive.")
            several = MultilabelInput(y_true, truths, y_pred, "prediction", labels, sample_weight)
            cells = several.cells()
            return _averaged_value(
                measure, cells, cells.sum(axis=0) == 0, several.asked, average, fill_value
            )
        cleaned = read_inputs(y_true, {_PREDICTION: y_pred}, sample_weight)
        found = labels_found(cleaned)
        if average == "binary":
            cells = _two_by_two(cleaned, positive_label(found, pos_label, _MULTICLASS_ADVICE))
            return _table_value(measure, cells, fill_value)
        if labels is None:
            check_named_alike(cleaned)
        warn_of_unused_pos_label(
            pos_label, 'It applies to average="binary"; for one class, give labels.'
        )
        return _multiclass_value(
            measure, cleaned, found, classes_asked(found, labels), average, fill_value
        )

    # Pickle finds a function by this name, and scorers are pickled to run in other processes.
    metric.__name__ = metric.__qualname__ = f"{name}_score"
    metric.__doc__ = _DOCSTRING.format(m=measure, example=example)
    return cast(_Metric, metric)


def _checked_zero_division(given: object) -> float | None:
    """Return the value that replaces an undefined metric, or None to warn and give NaN."""
    given = scalar(given)
    if isinstance(given, str) and given == "warn":
        return None
    if isinstance(given, Real) and (given in (0, 1) or given != given):
        return float(given)
    raise InputError(f'zero_division is {quoted(given)}. Give "warn", 0, 1 or NaN.')


def _two_by_two(cleaned: Cleaned, positive: Label) -> Floats:
    truth, flagged = (has_label(coded, positive) for coded in cleaned.coded.values())
    return np.bincount(cell_of(truth, flagged), cleaned.sample.mass, 4).astype(np.float64)


def _table_value(measure: TableMeasure, cells: Floats, fill_value: float | None) -> float:
    """Compute a measure from the four cells of one 2x2 table."""
    value = float(measure.of(cells))
    if not math.isnan(value):
        return value
    if fill_value is None:
        warn(f"{measure.title} is undefined, so NaN: {measure.undefined}. {_ZERO_DIVISION_ADVICE}")
    return value if fill_value is None else fill_value


def _multiclass_value(
    measure: TableMeasure,
    cleaned: Cleaned,
    found: list[Label],
    asked: list[Label],
    average: str | None,
    fill_value: float | None,
) -> Any:
    """Compute a measure for each `asked` class against the rest, and average it."""
    every = list(dict.fromkeys([*asked, *found]))  # rows of other classes are still negatives
    truth, called = (class_indices(cleaned.coded[column], every) for column in (TRUTH, _PREDICTION))
    masses = cleaned.sample.mass.astype(np.float64)[None]
    cells = class_cells(masses, truth, called, len(every))[:, 0, : len(asked)]
    known = set(found)
    absent = np.array([label not in known for label in asked])
    return _averaged_value(measure, cells, absent, asked, average, fill_value)


def _averaged_value(
    measure: TableMeasure,
    cells: Floats,
    absent: Mask,
    asked: list[Label],
    average: str | None,
    fill_value: float | None,
) -> Any:
    """Compute and average a measure over several 2x2 tables.

    `cells` has a column for each class or label that is `asked`. `absent` marks those that no row
    has.
    """
    if fill_value is None and absent.any():
        warn(f"{measure.title} {undefined_for(absent, asked, average)}: no row has such a label.")
    if average == "micro":
        if absent.all():
            return math.nan if fill_value is None else fill_value
        return _table_value(measure, cells[:, ~absent].sum(axis=1), fill_value)
    values = measure.of(cells)
    if fill_value is not None:
        values = np.nan_to_num(values, nan=fill_value)
        # An absent class has no false alarms, which is no merit of the model's.
        values[absent & ~np.isnan(measure.of(cells))] = fill_value if absent.all() else math.nan
        return averaged(values, cells[TP] + cells[FN], average)
    values[absent] = math.nan
    if average is not None and (worst := counted_as_worst(measure, cells)).any():
        values[worst] = measure.worst
        names = listed(quoted(asked[index]) for index in np.flatnonzero(worst).tolist())
        warn(f"{measure.title} is undefined for {names}, and counts as 0: {measure.undefined}.")
    if (undefined := np.isnan(values) & ~absent).any():
        warn(f"{measure.title} {undefined_for(undefined, asked, average)}: {measure.undefined}.")
    return averaged(values, cells[TP] + cells[FN], average)


sensitivity_score = _metric("sensitivity", 0.5)
specificity_score = _metric("specificity", 1.0)
ppv_score = _metric("ppv", 1.0)
npv_score = _metric("npv", 2 / 3)
youden_score = _metric("youden", 0.5)
