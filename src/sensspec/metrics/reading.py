"""Read the arrays of a metric, and interpret their labels by scikit-learn's conventions.

Containers, missing values and weights follow the rules of the rest of the package. The labels
differ in one way: a fold of a cross-validation may lack a class, and that is no error.
"""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from sensspec.data.clean import Cleaned, clean
from sensspec.data.columns import Column
from sensspec.data.label_sets import holds_sets
from sensspec.data.readers.memory.arrays import read_arrays
from sensspec.data.rows import CellError, Coded, Rows
from sensspec.errors import InputError, listed, quoted
from sensspec.kernels.counting import Codes, Mask, codes_in_use, has_code
from sensspec.values.labels import (
    Label,
    are_conventional,
    as_labels,
    distinct_labels,
    label_order,
    named_differently,
)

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
