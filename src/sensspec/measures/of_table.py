"""Every measure of a 2x2 table or of ordered classes, each declared once."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Literal, Protocol, overload

import numpy as np

from sensspec.counts.table import EVERYONE, FN, FP, NEGATIVES, POSITIVES, TN, TP, Cells, Table
from sensspec.measures.formula import likelihood_ratio_powers
from sensspec.measures.matrix_intervals import accuracy_of_classes, kappa_of_classes, mcc_of_classes
from sensspec.measures.measure import Declared, DeclaredEstimate, OrderedMeasure, TableMeasure
from sensspec.measures.settings import Interval, Settings
from sensspec.measures.table_intervals import ONE_CLASS
from sensspec.stats.estimate import Estimate
from sensspec.values.checks import checked_share

_NO_CASES_IN = {
    POSITIVES: "there are no positives",
    NEGATIVES: "there are no negatives",
    EVERYONE: "there are no cases",
    (TP, FP): "no case is called positive",
    (FN, TN): "no case is called negative",
}
_NO_POSITIVES = "no case is positive or called so"
_CONSTANT = "the truth or the prediction never varies"


class _Cells(Protocol):
    @property
    def tp(self) -> Any: ...
    @property
    def fp(self) -> Any: ...
    @property
    def fn(self) -> Any: ...
    @property
    def tn(self) -> Any: ...


class _Method(Protocol):
    def __call__(
        self,
        *,
        level: float = 0.95,
        interval: Interval = "wilson",
        prevalence: float | None = None,
        seed: int = 0,
    ) -> Estimate:
        """Return an `Estimate`, whose value is NaN, with a note, if it is undefined.

        Raises `InputError` if an argument is out of range or not known.

        level: The confidence level.
        interval: The method, if the measure is a proportion.
        prevalence: Gives the value to expect where this share of the cases is positive.
        seed: The seed of any draws.
        """


class _DeclaredForTables(Declared):
    """A method of a table, and an estimate of a result's `measures`."""

    def __init__(self, measure: TableMeasure) -> None:
        super().__init__(measure)

        def method(
            self: Any,
            *,
            level: float = 0.95,
            interval: Interval = "wilson",
            prevalence: float | None = None,
            seed: int = 0,
        ) -> Estimate:
            settings = Settings(level, interval, seed=seed)
            prevalence = None if prevalence is None else checked_share("prevalence", prevalence)
            return measure.estimate(self._table, settings, prevalence)

        method.__name__, method.__qualname__ = measure.name, f"TwoByTwo.{measure.name}"
        method.__doc__ = f"{measure.doc}\n\n{inspect.getdoc(_Method.__call__)}"
        self._method = method

    @overload
    def __get__(self, instance: Mapping[str, Estimate], owner: type) -> Estimate: ...
    @overload
    def __get__(self, instance: object, owner: type) -> _Method: ...
    def __get__(self, instance: object, owner: type) -> Any:
        if isinstance(instance, Mapping):
            return self.look_up(instance)
        return self._method.__get__(instance, owner)


def _measure(
    title: str,
    better: Literal["higher", "lower"] | None,
    meaning: str,
    undefined: str,
    **traits: Any,
) -> Callable[[Callable[[_Cells], Any]], _DeclaredForTables]:
    """Declare the function below as a measure. `Formula` and `Measure` list the `traits`."""

    def declare(function: Callable[[_Cells], Any]) -> _DeclaredForTables:
        traits.update(name=function.__name__, doc=inspect.getdoc(function), undefined=undefined)
        traits.update(title=title, meaning=meaning, better=better)
        measure = TableMeasure(function=function, **traits)
        if not measure.is_share:  # its ends are where every call is right, and where none is
            ends = sorted(measure.of([[1, 0], [0, 1], [0, 1], [1, 0]]).tolist())
            measure = replace(measure, possible=tuple(ends))
        return _DeclaredForTables(measure)

    return declare


def _share(
    title: str,
    better: Literal["higher", "lower"] | None,
    meaning: str,
    hits: Cells,
    within: Cells,
    **traits: Any,
) -> Callable[[Callable[[_Cells], Any]], _DeclaredForTables]:
    traits |= {"hits": hits, "within": within, "is_share": True}
    return _measure(title, better, meaning, _NO_CASES_IN[within], **traits)


# fmt: off
class TableMeasures:
    """The base of `TwoByTwo` and of a result's `measures`. Each function takes the four cells."""

    _table: Table

    @_share("Sensitivity", "higher", "positives test positive", (TP,), POSITIVES,
            headline=True, also_called="recall")
    def sensitivity(t: _Cells) -> Any:
        """The share of positives that test positive: TP / (TP + FN)."""
        return t.tp / (t.tp + t.fn)

    @_share("Specificity", "higher", "negatives test negative", (TN,), NEGATIVES, headline=True)
    def specificity(t: _Cells) -> Any:
        """The share of negatives that test negative: TN / (FP + TN)."""
        return t.tn / (t.fp + t.tn)

    @_share("PPV", "higher", "positive tests are right", (TP,), (TP, FP), also_called="precision")
    def ppv(t: _Cells) -> Any:
        """The share of positive results that are right: TP / (TP + FP)."""
        return t.tp / (t.tp + t.fp)

    @_share("NPV", "higher", "negative tests are right", (TN,), (FN, TN))
    def npv(t: _Cells) -> Any:
        """The share of negative results that are right: TN / (FN + TN)."""
        return t.tn / (t.fn + t.tn)

    @_share("False positive rate", "lower", "negatives test positive", (FP,), NEGATIVES)
    def fpr(t: _Cells) -> Any:
        """The share of negatives that test positive: FP / (FP + TN)."""
        return t.fp / (t.fp + t.tn)

    @_share("False negative rate", "lower", "positives test negative", (FN,), POSITIVES)
    def fnr(t: _Cells) -> Any:
        """The share of positives that test negative: FN / (TP + FN)."""
        return t.fn / (t.tp + t.fn)

    @_share("False discovery rate", "lower", "positive tests are wrong", (FP,), (TP, FP))
    def fdr(t: _Cells) -> Any:
        """The share of positive results that are wrong: FP / (TP + FP)."""
        return t.fp / (t.tp + t.fp)

    @_share("False omission rate", "lower", "negative tests are wrong", (FN,), (FN, TN))
    def false_omission_rate(t: _Cells) -> Any:
        """The share of negative results that are wrong: FN / (FN + TN)."""
        return t.fn / (t.fn + t.tn)

    @_share("Accuracy", "higher", "results are right", (TP, TN), EVERYONE,
            of_matrix=accuracy_of_classes)
    def accuracy(t: _Cells) -> Any:
        """The share of results that are right: (TP + TN) / N."""
        return (t.tp + t.tn) / (t.tp + t.fp + t.fn + t.tn)

    @_measure("Balanced accuracy", "higher", "accuracy with classes of equal size", ONE_CLASS,
              is_share=True, of_rates=True, of_matrix=sensitivity.measure)
    def balanced_accuracy(t: _Cells) -> Any:
        """Accuracy with classes of equal size: (sensitivity + specificity) / 2."""
        return (t.tp / (t.tp + t.fn) + t.tn / (t.tn + t.fp)) / 2

    @_share("Prevalence", None, "cases are positive", POSITIVES, EVERYONE)
    def prevalence(t: _Cells) -> Any:
        """The share of cases that are positive: (TP + FN) / N."""
        return (t.tp + t.fn) / (t.tp + t.fp + t.fn + t.tn)

    @_share("Flagged share", None, "cases test positive", (TP, FP), EVERYONE)
    def flagged_share(t: _Cells) -> Any:
        """The share of cases that test positive: (TP + FP) / N."""
        return (t.tp + t.fp) / (t.tp + t.fp + t.fn + t.tn)

    @_measure("F1", "higher", "combines sensitivity and PPV", _NO_POSITIVES)
    def f1(t: _Cells) -> Any:
        """The harmonic mean of sensitivity and PPV: 2 TP / (2 TP + FP + FN)."""
        return 2 * t.tp / (2 * t.tp + t.fp + t.fn)

    @_measure("F2", "higher", "F1 with more weight on sensitivity", _NO_POSITIVES)
    def f2(t: _Cells) -> Any:
        """The F measure in which sensitivity counts twice as much: 5 TP / (5 TP + FP + 4 FN)."""
        return 5 * t.tp / (5 * t.tp + t.fp + 4 * t.fn)

    @_measure("IoU", "higher", "overlap of truth and prediction", _NO_POSITIVES,
              also_called="Jaccard")
    def iou(t: _Cells) -> Any:
        """The intersection of the positives and the calls over their union: TP / (TP + FP + FN)."""
        return t.tp / (t.tp + t.fp + t.fn)

    @_measure("MCC", "higher", "correlation of truth and prediction", _CONSTANT,
              of_matrix=mcc_of_classes)
    def mcc(t: _Cells) -> Any:
        """The correlation of truth and prediction (Matthews 1975)."""
        calls, truths = (t.tp + t.fp) * (t.fn + t.tn), (t.tp + t.fn) * (t.fp + t.tn)
        value = (t.tp * t.tn - t.fp * t.fn) / (np.sqrt(calls) * np.sqrt(truths))
        return np.where((t.fp + t.fn == 0) | (t.tp + t.tn == 0), np.sign(value), value)

    @_measure("Kappa", "higher", "agreement beyond chance",
              "truth and prediction are all one class", of_matrix=kappa_of_classes)
    def kappa(t: _Cells) -> Any:
        """Agreement beyond chance (Cohen 1960): (accuracy - chance) / (1 - chance)."""
        spread = (t.tp + t.fp) * (t.fp + t.tn) + (t.tp + t.fn) * (t.fn + t.tn)
        return 2 * (t.tp * t.tn - t.fp * t.fn) / spread

    @_measure("Youden's index", "higher", "0 is chance, 1 is perfect", ONE_CLASS, of_rates=True)
    def youden(t: _Cells) -> Any:
        """Sensitivity + specificity - 1, so 0 is chance and 1 is perfect (Youden 1950)."""
        return t.tp / (t.tp + t.fn) - t.fp / (t.fp + t.tn)

    @_measure("Corner distance", "lower", "how far from the ROC's best corner", ONE_CLASS,
              of_rates=True)
    def corner_distance(t: _Cells) -> Any:
        """The distance from a perfect test: sqrt((1 - sensitivity)^2 + (1 - specificity)^2)."""
        return np.hypot(t.fn / (t.tp + t.fn), t.fp / (t.fp + t.tn))

    @_measure("LR+", "higher", "a positive test multiplies the odds",
              f"no case is called positive, or {ONE_CLASS}",
              powers=likelihood_ratio_powers((TP, FP)))
    def lr_positive(t: _Cells) -> Any:
        """What a positive test multiplies the odds by: sensitivity / (1 - specificity)."""
        return t.tp / (t.tp + t.fn) / (t.fp / (t.fp + t.tn))

    @_measure("LR-", "lower", "a negative test multiplies the odds",
              f"no case is called negative, or {ONE_CLASS}",
              powers=likelihood_ratio_powers((FN, TN)))
    def lr_negative(t: _Cells) -> Any:
        """What a negative test multiplies the odds by: (1 - sensitivity) / specificity."""
        return t.fn / (t.tp + t.fn) / (t.tn / (t.fp + t.tn))

    @_measure("Diagnostic odds ratio", "higher", "LR+ divided by LR-", _CONSTANT,
              powers=(((TP,), 1), ((FN,), -1), ((FP,), -1), ((TN,), 1)))
    def dor(t: _Cells) -> Any:
        """LR+ divided by LR- (Glas et al. 2003): TP TN / (FP FN)."""
        return t.tp * t.tn / (t.fp * t.fn)

    recall = tpr = sensitivity
    tnr = specificity
    precision = ppv
    dice = f1
# fmt: on


def _of_order(title: str, meaning: str) -> Callable[[Callable[[Any], int]], DeclaredEstimate]:
    def declare(power: Callable[[Any], int]) -> DeclaredEstimate:
        words: dict[str, Any] = {"name": power.__name__, "doc": inspect.getdoc(power)}
        words |= {"title": title, "meaning": meaning, "better": "higher", "possible": (-1.0, 1.0)}
        return DeclaredEstimate(OrderedMeasure(power=power(None), **words))

    return declare


class OrderedMeasures:
    """A base of a result's `measures`. Each function gives the power of the distance."""

    @_of_order("Kappa, linear", "smaller errors count less")
    def kappa_linear(self) -> int:
        """Weighted kappa (Cohen 1968), in which an error counts by the classes between."""
        return 1

    @_of_order("Kappa, quadratic", "large errors count most")
    def kappa_quadratic(self) -> int:
        """Weighted kappa, in which an error counts by the square of that distance."""
        return 2
