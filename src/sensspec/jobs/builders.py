"""The public functions that turn columns into tables."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from sensspec.counts.curve import Curve
from sensspec.counts.matrix import Matrix
from sensspec.counts.table import Table
from sensspec.data.label import ClassCount
from sensspec.data.load import load
from sensspec.data.vocabulary import fault_of_batches
from sensspec.errors import InputError, option
from sensspec.options import Conditions, Labels, Missing, Options, Recodings, Resolution
from sensspec.tables.confusion_matrix import ConfusionMatrix, public_matrix
from sensspec.tables.roc import Roc
from sensspec.tables.two_by_two import TwoByTwo, public_table
from sensspec.values.checks import Direction
from sensspec.values.labels import Label
from sensspec.values.tensors import as_array

_Counts = TypeVar("_Counts")


def two_by_two(
    truth: Any,
    prediction: Any,
    *,
    data: Any = None,
    truth_data: Any = None,
    id: str | Sequence[str] | None = None,
    where: Conditions = None,
    positive: Labels = None,
    negative: Labels = None,
    one_vs_rest: bool = False,
    merge: Mapping[Any, Iterable[Label]] | None = None,
    frequency: Any = None,
    weight: Any = None,
    missing: Missing = "error",
    na: Labels = None,
    recode: Recodings = None,
    sheet: str | None = None,
    encoding: str | None = None,
    accept: str | Sequence[str] | None = None,
) -> TwoByTwo:
    """Count predictions against the truth, for two classes.

    Args:
        truth: The true labels: an array, or with `data` a column name or a rule such as "ct<30".
        prediction: The predicted labels: an array, or with `data` a column name.
        data: Paths, an open file, a frame, records or a mapping; else columns are arrays.
        truth_data: Another source that holds the truth, joined by ID.
        id: The column, or columns, by which the rows of one case are paired.
        where: Keep the rows that meet a rule such as "age>=18" or "site=N,S", or a list of rules.
        positive: The label that means positive. It is not needed for 0 and 1.
        negative: A label that counts as negative.
        one_vs_rest: Count every other label as negative.
        merge: A mapping of each new label to the labels that it joins: {"ill": ["mild", "severe"]}.
        frequency: The column that says how many cases each row stands for.
        weight: The column of sampling weights.
        missing: What a missing value leads to: an "error", a row to "drop", or an "inconclusive"
            result.
        na: A code for a missing value, such as "?" or -99, or a list of them. "age:-99" is for the
            column age alone.
        recode: Values to read as others, by column: {"ct": {"Undetermined": 45}}.
        sheet: The sheet of a workbook.
        encoding: The encoding of text that is not UTF-8, such as cp1252.
        accept: The code of a stop to go on past and keep as a warning, or a list of codes.

    Returns:
        A `TwoByTwo`.

    Raises:
        InputError: The input cannot be used. The message gives the fault and the fix.

    >>> two_by_two(["spam", "spam", "ham"], ["spam", "ham", "ham"], positive="spam")
    TwoByTwo(tp=1, fp=0, fn=1, tn=1)
    """
    return public_table(_counted(Options(**locals()), "two", Table))


def confusion_matrix(
    truth: Any,
    prediction: Any = None,
    *,
    class_score: Any = None,
    data: Any = None,
    truth_data: Any = None,
    id: str | Sequence[str] | None = None,
    where: Conditions = None,
    labels: Labels = None,
    merge: Mapping[Any, Iterable[Label]] | None = None,
    frequency: Any = None,
    weight: Any = None,
    missing: Missing = "error",
    na: Labels = None,
    recode: Recodings = None,
    sheet: str | None = None,
    encoding: str | None = None,
    accept: str | Sequence[str] | None = None,
) -> ConfusionMatrix:
    """Count predictions against the truth, for any number of classes.

    In place of predictions it takes class scores, as an array or tensor with a column for each of
    the `labels`, or for the classes 0, 1, 2 and so on. The first highest is the prediction.

    The matrices of batches add up with `sum`. If in the whole sum the columns seem to name the
    classes differently, or a number such as 99 looks like a code for a missing value,
    reading its counts or measures raises `InputError`.

    Args:
        truth: The true labels: an array, or with `data` a column name or a rule such as "ct<30".
        prediction: The predicted labels: an array, or with `data` a column name.
        class_score: An array with a column for each class, or a mapping of labels to scores; or
            with `data` a pattern of column names such as "p_*", where * is the label.
        data: Paths, an open file, a frame, records or a mapping; else columns are arrays.
        truth_data: Another source that holds the truth, joined by ID.
        id: The column, or columns, by which the rows of one case are paired.
        where: Keep the rows that meet a rule such as "age>=18" or "site=N,S", or a list of rules.
        labels: The names of all the classes, in order.
        merge: A mapping of each new label to the labels that it joins: {"ill": ["mild", "severe"]}.
        frequency: The column that says how many cases each row stands for.
        weight: The column of sampling weights.
        missing: What a missing value leads to: an "error", a row to "drop", or an "inconclusive"
            result.
        na: A code for a missing value, such as "?" or -99, or a list of them. "age:-99" is for the
            column age alone.
        recode: Values to read as others, by column: {"ct": {"Undetermined": 45}}.
        sheet: The sheet of a workbook.
        encoding: The encoding of text that is not UTF-8, such as cp1252.
        accept: The code of a stop to go on past and keep as a warning, or a list of codes.

    Returns:
        A `ConfusionMatrix`.

    Raises:
        InputError: The input cannot be used. The message gives the fault and the fix.

    >>> confusion_matrix(["a", "b", "c"], ["a", "b", "b"]).to_numpy(rows="truth")
    array([[1, 0, 0],
           [0, 1, 0],
           [0, 1, 0]])
    """
    if class_score is None and getattr(prediction, "ndim", 1) == 2 and prediction.shape[1] > 1:
        prediction, class_score = None, prediction
    options = Options(**locals())
    if class_score is not None:
        options = _with_highest_class(options)
    if options.labels is not None or merge is not None:
        return public_matrix(_counted(options, "many", Matrix))
    fault_of = partial(fault_of_batches, accepted=options.accepted)
    return public_matrix(_counted(options, "batch", Matrix), fault_of)


def _with_highest_class(options: Options) -> Options:
    """Return the options with the class of each case's highest score as its prediction."""
    options.keep_apart("class_score", "prediction", "each gives the predictions")
    options.keep_apart(
        "class_score", "data", "here the scores are an array, and report reads files"
    )
    if isinstance(options.class_score, str):
        raise InputError(f"Here {option('class_score')} is an array with a column for each class.")
    labels = list(options.class_score)
    columns = list(map(as_array, options.class_score.values()))
    if len({x.shape for x in columns}) > 1 or any(
        x.dtype.kind not in "biuf" or np.isnan(x).any() for x in columns
    ):
        raise InputError(f"{option('class_score')} needs a number for every case and class.")
    highest = [labels[at] for at in np.argmax(columns, axis=0).tolist()]
    return replace(options, class_score=None, prediction=highest, labels=labels)


def roc(
    truth: Any,
    score: Any,
    *,
    data: Any = None,
    truth_data: Any = None,
    id: str | Sequence[str] | None = None,
    where: Conditions = None,
    direction: Direction = "higher",
    positive: Labels = None,
    negative: Labels = None,
    one_vs_rest: bool = False,
    merge: Mapping[Any, Iterable[Label]] | None = None,
    frequency: Any = None,
    weight: Any = None,
    missing: Missing = "error",
    na: Labels = None,
    recode: Recodings = None,
    sheet: str | None = None,
    encoding: str | None = None,
    accept: str | Sequence[str] | None = None,
    resolution: Resolution = None,
) -> Roc:
    """Count a score against the truth, at every threshold.

    Args:
        truth: The true labels: an array, or with `data` a column name or a rule such as "ct<30".
        score: The scores: an array, or with `data` a column name.
        data: Paths, an open file, a frame, records or a mapping; else columns are arrays.
        truth_data: Another source that holds the truth, joined by ID.
        id: The column, or columns, by which the rows of one case are paired.
        where: Keep the rows that meet a rule such as "age>=18" or "site=N,S", or a list of rules.
        direction: Whether "higher" (the default) or "lower" scores mean positive.
        positive: The label that means positive. It is not needed for 0 and 1.
        negative: A label that counts as negative.
        one_vs_rest: Count every other label as negative.
        merge: A mapping of each new label to the labels that it joins: {"ill": ["mild", "severe"]}.
        frequency: The column that says how many cases each row stands for.
        weight: The column of sampling weights.
        missing: What a missing value leads to: an "error", a row to "drop", or an "inconclusive"
            result.
        na: A code for a missing value, such as "?" or -99, or a list of them. "age:-99" is for the
            column age alone.
        recode: Values to read as others, by column: {"ct": {"Undetermined": 45}}.
        sheet: The sheet of a workbook.
        encoding: The encoding of text that is not UTF-8, such as cp1252.
        accept: The code of a stop to go on past and keep as a warning, or a list of codes.
        resolution: Group the scores to this step, or with "auto" at their quantiles, to bound
            memory.

    Returns:
        A `Roc`.

    Raises:
        InputError: The input cannot be used. The message gives the fault and the fix.

    >>> roc([1, 1, 0, 0], [2, 5, 4, 9], direction="lower").at(5)
    TwoByTwo(tp=2, fp=1, fn=0, tn=1)
    """
    return Roc(_counted(Options(**locals()), "two", Curve))


def _counted(options: Options, classes: ClassCount, kind: type[_Counts]) -> _Counts:
    if options.has_inconclusive:
        raise InputError("A table has no place for inconclusive results. Use report for those.")
    model, *others = load(options, classes).models.values()
    if others or not isinstance(model, kind):
        raise InputError(f"A table is of one model, and {1 + len(others)} are given. Give one.")
    return model
