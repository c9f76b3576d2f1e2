"""The public functions that turn columns into tables."""

from typing import Any, Literal

from sensspec.errors import InputError
from sensspec.sources.cases import Cases
from sensspec.sources.grouped_roc import GroupedRoc
from sensspec.sources.inputs import Inputs, Labels, Merge
from sensspec.sources.loading import Classes, load
from sensspec.tables.confusion_matrix import ConfusionMatrix
from sensspec.tables.roc import Direction, Roc
from sensspec.tables.two_by_two import TwoByTwo

Missing = Literal["error", "drop"]


def two_by_two(
    truth: Any,
    prediction: Any,
    *,
    data: Any = None,
    positive: Labels = None,
    negative: Labels = None,
    one_vs_rest: bool = False,
    merge: Merge = None,
    frequency: Any = None,
    weight: Any = None,
    missing: Missing = "error",
    sheet: str | None = None,
    encoding: str | None = None,
) -> TwoByTwo:
    """Count predictions against the truth, for two classes.

    The columns are arrays, or with `data` (a path, a frame or a mapping) their names. `positive`
    is needed unless the labels are 0/1, -1/1 or false/true. `frequency` repeats a row, and
    `weight` is a sampling weight.

    >>> two_by_two(["spam", "spam", "ham"], ["spam", "ham", "ham"], positive="spam")
    TwoByTwo(tp=1, fp=0, fn=1, tn=1)
    """
    cases, name = _cases(Inputs.among(locals()), "two")
    return cases.two_by_two(name)


def confusion_matrix(
    truth: Any,
    prediction: Any,
    *,
    data: Any = None,
    labels: Labels = None,
    merge: Merge = None,
    frequency: Any = None,
    weight: Any = None,
    missing: Missing = "error",
    sheet: str | None = None,
    encoding: str | None = None,
) -> ConfusionMatrix:
    """Count predictions against the truth, for any number of classes.

    `labels` lists the classes in order; without it they are those found, sorted. The other
    keywords are as in `two_by_two`.

    >>> confusion_matrix(["a", "b", "c"], ["a", "b", "b"]).to_numpy(rows="truth")
    array([[1, 0, 0],
           [0, 1, 0],
           [0, 1, 0]])
    """
    cases, name = _cases(Inputs.among(locals()), "many")
    return cases.matrix(name)


def roc(
    truth: Any,
    score: Any,
    *,
    data: Any = None,
    direction: Direction = "higher",
    positive: Labels = None,
    negative: Labels = None,
    one_vs_rest: bool = False,
    merge: Merge = None,
    frequency: Any = None,
    weight: Any = None,
    missing: Missing = "error",
    sheet: str | None = None,
    encoding: str | None = None,
    resolution: float | None = None,
) -> Roc:
    """Count a score against the truth, at every threshold.

    Higher scores mean positive unless `direction="lower"`. `resolution` groups the scores to that
    step, which bounds the memory. The other keywords are as in `two_by_two`.

    >>> roc([1, 1, 0, 0], [2, 5, 4, 9], direction="lower").at(5)
    TwoByTwo(tp=2, fp=1, fn=0, tn=1)
    """
    cases, name = _cases(Inputs.among(locals()), "two")
    curve = cases.curve(cases.scores[name])
    return curve if resolution is None else GroupedRoc(curve, resolution)


def _cases(inputs: Inputs, classes: Classes) -> tuple[Cases, str]:
    cases = load(inputs, classes).cases
    if len(cases.names) > 1:
        raise InputError(f"A table is of one model, and {len(cases.names)} are given. Give one.")
    return cases, cases.names[0]
