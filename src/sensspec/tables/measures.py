"""Every measure of a 2x2 table, each declared once."""

from typing import Any, Literal, Protocol, cast

import numpy as np

from sensspec.errors import InputError, listed, quoted, suggestion
from sensspec.stats.estimate import Estimate
from sensspec.tables.measure import (
    CELL_NAMES,
    FN,
    FP,
    NEGATIVES,
    POSITIVES,
    TN,
    TP,
    Cells,
    Measure,
)
from sensspec.tables.settings import Settings

MEASURES: dict[str, Measure] = {}

_ALL = (TP, FP, FN, TN)
_NO_POSITIVES, _NO_NEGATIVES = "there are no positives", "there are no negatives"
_NONE_FLAGGED, _NONE_CLEARED = "no case is called positive", "no case is called negative"
_NO_CASES, _ONE_CLASS = "there are no cases", "one class has no cases"
_DOCSTRING = """{m.title}: {m.meaning}.

    It is {m.written}, and undefined when {m.undefined}. {m.source}
    With `prevalence`, it is the value to expect in a population with that share of positives.

    >>> from sensspec import TwoByTwo
    >>> print(f"{{TwoByTwo(tp=45, fp=15, fn=5, tn=135).{m.name}():.3f}}")
    {example:.3f}
    """


class _BoundMeasure(Protocol):
    def __call__(
        self,
        *,
        level: float = 0.95,
        interval: str = "wilson",
        prevalence: float | None = None,
        seed: int = 0,
    ) -> Estimate: ...


class _Method(Protocol):
    def __get__(self, table: object, owner: type, /) -> _BoundMeasure: ...


def _declare(measure: Measure, example: float) -> _Method:
    def method(
        self: "Measures",
        *,
        level: float = 0.95,
        interval: str = "wilson",
        prevalence: float | None = None,
        seed: int = 0,
    ) -> Estimate:
        return self._estimate(measure, Settings(level, interval, seed=seed), prevalence)

    MEASURES[measure.name] = measure
    method.__name__, method.__qualname__ = measure.name, f"Measures.{measure.name}"
    method.__doc__ = _DOCSTRING.format(m=measure, example=example)
    return cast(_Method, method)


def _share(
    name: str,
    title: str,
    hits: Cells,
    within: Cells,
    phrase: str,
    undefined: str,
    better: Literal["higher", "lower"] | None,
    aliases: tuple[str, ...] = (),
) -> Measure:
    def formula(*cells: Any) -> Any:
        return sum(cells[i] for i in hits) / sum(cells[i] for i in within)

    def written(cells: Cells) -> str:
        terms = " + ".join(CELL_NAMES[i].upper() for i in cells)
        return "N" if cells == _ALL else f"({terms})" if len(cells) > 1 else terms

    meaning = "the share of " + phrase.replace(" are ", " that are ")
    text = f"{written(hits)} / {written(within)}"
    parts = name, title, meaning, text, formula, undefined, better, aliases
    return Measure(*parts, hits=hits, within=within, phrase=phrase)


def _mcc(tp: Any, fp: Any, fn: Any, tn: Any) -> Any:
    margins = np.sqrt((tp + fp) * (fn + tn)) * np.sqrt((tp + fn) * (fp + tn))
    perfect = (fp + fn == 0) | (tp + tn == 0)
    value = (tp * tn - fp * fn) / margins
    return np.where(perfect, np.sign(value), value)


# fmt: off
class Measures:
    """The measures as methods. Each `example` is worked out by hand from its docstring's table."""

    def _estimate(self, measure: Measure, settings: Settings, prevalence: float | None) -> Estimate:
        raise NotImplementedError

    sensitivity = _declare(_share(
        "sensitivity", "Sensitivity", (TP,), POSITIVES, "positives are found",
        _NO_POSITIVES, "higher", aliases=("recall", "tpr"),
    ), example=45 / 50)
    specificity = _declare(_share(
        "specificity", "Specificity", (TN,), NEGATIVES, "negatives are cleared",
        _NO_NEGATIVES, "higher", aliases=("tnr",),
    ), example=135 / 150)
    ppv = _declare(_share(
        "ppv", "PPV", (TP,), (TP, FP), "positive calls are right",
        _NONE_FLAGGED, "higher", aliases=("precision",),
    ), example=45 / 60)
    npv = _declare(_share(
        "npv", "NPV", (TN,), (FN, TN), "negative calls are right", _NONE_CLEARED, "higher",
    ), example=135 / 140)
    fpr = _declare(_share(
        "fpr", "False positive rate", (FP,), NEGATIVES, "negatives are flagged",
        _NO_NEGATIVES, "lower",
    ), example=15 / 150)
    fnr = _declare(_share(
        "fnr", "False negative rate", (FN,), POSITIVES, "positives are missed",
        _NO_POSITIVES, "lower",
    ), example=5 / 50)
    fdr = _declare(_share(
        "fdr", "False discovery rate", (FP,), (TP, FP), "positive calls are wrong",
        _NONE_FLAGGED, "lower",
    ), example=15 / 60)
    false_omission_rate = _declare(_share(
        "false_omission_rate", "False omission rate", (FN,), (FN, TN), "negative calls are wrong",
        _NONE_CLEARED, "lower",
    ), example=5 / 140)
    accuracy = _declare(_share(
        "accuracy", "Accuracy", (TP, TN), _ALL, "calls are right", _NO_CASES, "higher",
    ), example=180 / 200)
    balanced_accuracy = _declare(Measure(
        "balanced_accuracy", "Balanced accuracy", "accuracy with classes of equal size",
        "(sensitivity + specificity) / 2",
        lambda tp, fp, fn, tn: (tp / (tp + fn) + tn / (tn + fp)) / 2, _ONE_CLASS, "higher",
    ), example=0.9)
    prevalence = _declare(_share(
        "prevalence", "Prevalence", POSITIVES, _ALL, "cases are positive", _NO_CASES, None,
    ), example=50 / 200)
    flagged_share = _declare(_share(
        "flagged_share", "Flagged share", (TP, FP), _ALL, "cases are flagged", _NO_CASES, None,
    ), example=60 / 200)
    f1 = _declare(Measure(
        "f1", "F1", "sensitivity and PPV in one", "2 TP / (2 TP + FP + FN)",
        lambda tp, fp, fn, tn: 2 * tp / (2 * tp + fp + fn),
        "no case is positive or called so", "higher",
    ), example=90 / 110)
    mcc = _declare(Measure(
        "mcc", "MCC", "correlation of truth and prediction",
        "(TP TN - FP FN) / sqrt((TP + FP) (TP + FN) (TN + FP) (TN + FN))", _mcc,
        "the truth or the prediction never varies", "higher", source="Matthews (1975).",
    ), example=6000 / (60 * 50 * 150 * 140) ** 0.5)
    kappa = _declare(Measure(
        "kappa", "Kappa", "agreement beyond chance",
        "2 (TP TN - FP FN) / ((TP + FP) (FP + TN) + (TP + FN) (FN + TN))",
        lambda tp, fp, fn, tn: (
            2 * (tp * tn - fp * fn) / ((tp + fp) * (fp + tn) + (tp + fn) * (fn + tn))
        ),
        "truth and prediction are all one class", "higher", source="Cohen (1960).",
    ), example=(0.9 - 0.6) / (1 - 0.6))
    youden = _declare(Measure(
        "youden", "Youden's index", "0 is chance, 1 is perfect", "sensitivity + specificity - 1",
        lambda tp, fp, fn, tn: tp / (tp + fn) - fp / (fp + tn),
        _ONE_CLASS, "higher", source="Youden (1950).",
    ), example=0.8)
    corner_distance = _declare(Measure(
        "corner_distance", "Corner distance", "how far from the ROC's best corner",
        "sqrt((1 - sensitivity)^2 + (1 - specificity)^2)",
        lambda tp, fp, fn, tn: np.hypot(fn / (tp + fn), fp / (fp + tn)), _ONE_CLASS, "lower",
    ), example=0.02**0.5)
    lr_positive = _declare(Measure(
        "lr_positive", "LR+", "a positive call multiplies the odds",
        "sensitivity / (1 - specificity)",
        lambda tp, fp, fn, tn: tp / (tp + fn) / (fp / (fp + tn)),
        f"{_NONE_FLAGGED}, or {_ONE_CLASS}", "higher", source="Simel et al. (1991).",
        powers=(((TP,), 1), (POSITIVES, -1), ((FP,), -1), (NEGATIVES, 1)),
    ), example=0.9 / 0.1)
    lr_negative = _declare(Measure(
        "lr_negative", "LR-", "a negative call multiplies the odds",
        "(1 - sensitivity) / specificity",
        lambda tp, fp, fn, tn: fn / (tp + fn) / (tn / (fp + tn)),
        f"{_NONE_CLEARED}, or {_ONE_CLASS}", "lower", source="Simel et al. (1991).",
        powers=(((FN,), 1), (POSITIVES, -1), ((TN,), -1), (NEGATIVES, 1)),
    ), example=0.1 / 0.9)
    dor = _declare(Measure(
        "dor", "Diagnostic odds ratio", "LR+ divided by LR-", "TP TN / (FP FN)",
        lambda tp, fp, fn, tn: tp * tn / (fp * fn),
        "the truth or the prediction never varies", "higher", source="Glas et al. (2003).",
        powers=(((TP,), 1), ((FN,), -1), ((FP,), -1), ((TN,), 1)),
    ), example=81)

    recall = tpr = sensitivity
    tnr = specificity
    precision = ppv
# fmt: on


def measure_named(name: object) -> Measure:
    """The measure with this name or alias, in any letter case and with `-` or `_`."""
    known = {alias: m for m in MEASURES.values() for alias in (m.name, *m.aliases)}
    if found := known.get(str(name).lower().replace("-", "_")):
        return found
    raise InputError(
        f"There is no measure {quoted(name)}.{suggestion(str(name), known)} "
        f"The measures are {listed(MEASURES, most=len(MEASURES))}."
    )
