"""Multi-class AUCs: the one-vs-rest averages, and Hand and Till's."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensspec.counts.bins import QuantileBins
from sensspec.counts.curve import Curve
from sensspec.counts.models import ClassCurves, ClassCurvesPair
from sensspec.counts.scores import oriented
from sensspec.kernels.counting import Mask
from sensspec.measures.curve_intervals import widened
from sensspec.measures.settings import Settings
from sensspec.measures.unseen import unseen_in_class_aucs
from sensspec.stats.auc import AucStatistics, auc_statistic, auc_statistics, logit_newcombe_auc
from sensspec.stats.distributions import Floats, critical_value
from sensspec.stats.estimate import Estimate, Statistic
from sensspec.stats.proportions import ONE_CLUSTER


def average_aucs(model: ClassCurves) -> tuple[dict[str, Statistic], dict[str, float]]:
    """Return the `macro` and `weighted` one-vs-rest AUC, and Hand and Till's (2001) `overall`.

    With them comes the most that a resolution can have moved each.
    """
    truth, mass = model.truth, model.sample.mass
    sizes = np.bincount(truth, mass, len(model.scores))
    present, curves = np.flatnonzero(sizes).tolist(), list(model.curves.values())
    values = dict.fromkeys(("macro", "weighted", "overall"), 0.0)
    influences, errors = {kind: np.zeros(len(truth)) for kind in values}, values.copy()
    # With classes of equal mass, the AUC against the rest is the mean of those against each.
    of_own_class = sizes[truth]
    equal = mass / of_own_class
    for index in present:
        score, own = model.scores[index], truth == index
        rest, even = auc_statistics(score, own, [mass, equal])
        for kind, placed, masses, share in (
            ("macro", rest, mass, 1 / len(present)),
            ("weighted", rest, mass, sizes[index] / sizes.sum()),
            ("overall", even, equal, 1 / len(present)),
        ):
            values[kind] += share * placed.value
            influences[kind] += share * placed.influence
            if curves[index].step:
                in_doubt = ~curves[index].are_true_ties(score)
                errors[kind] += share * _share_overlapping(score, score, own, masses, in_doubt) / 2
    influences["overall"] /= of_own_class
    influences["overall"] -= np.bincount(truth, mass * influences["overall"])[truth] / of_own_class
    return {kind: Statistic(values[kind], influences[kind]) for kind in values}, errors


def _pooled_rows(model: ClassCurves) -> tuple[Mask, NDArray[Any]]:
    """Return the truth and mass of each entry against each class, one class after another."""
    own = np.arange(len(model.scores))[:, None] == model.truth
    return own.ravel(), np.tile(model.sample.mass, len(model.scores))


def pooled_auc(model: ClassCurves) -> Statistic:
    """Return the micro average: the AUC of every entry's score for every class."""
    pooled = auc_statistic(np.concatenate(model.scores), *_pooled_rows(model))
    return Statistic(pooled.value, pooled.influence.reshape(len(model.scores), -1).sum(axis=0))


def average_auc_difference(pair: ClassCurvesPair, kind: str, settings: Settings) -> Estimate:
    """Estimate a difference in an average of AUCs, with a paired variance as DeLong's is."""

    def with_error(model: ClassCurves) -> tuple[Statistic, float]:
        if kind == "micro":
            return pooled_auc(model), _pooled_error(model)
        statistics, errors = average_aucs(model)
        return statistics[kind], errors[kind]

    (a, error), (b, other_error) = with_error(pair.a), with_error(pair.b)
    apart, sample, level = a.minus(b), pair.a.sample, settings.level
    if (df := sample.degrees_of_freedom) < 1:
        return Estimate(apart.value, level=level, note=ONE_CLUSTER)
    margin = critical_value(level, df) * math.sqrt(sample.variance(apart.influence))
    margin += error + other_error
    lower, upper = max(apart.value - margin, -1), min(apart.value + margin, 1)
    return Estimate(apart.value, lower, upper, level, "delong")


def overall_aucs(model: ClassCurves, settings: Settings) -> dict[str, Estimate]:
    """Estimate the `macro`, `micro` and `weighted` AUC, and Hand and Till's (2001) `overall`.

    Variances come from the cases' placements, as DeLong's does.
    """
    truth, scores, sample, level = model.truth, model.scores, model.sample, settings.level
    sizes = np.bincount(truth, sample.mass, len(scores))
    present = np.flatnonzero(sizes).tolist()
    if len(present) < 2:
        none = Estimate(math.nan, level=level, note="fewer than two classes have cases")
        return dict.fromkeys(("macro", "micro", "weighted", "overall"), none)
    statistics, errors = average_aucs(model)

    # A mean over classes rests on more cases than any one class's AUC, but on fewer than all.
    cases = np.array([sample.kish_size(truth == index) for index in present])
    pooled_cases = sample.kish_size(np.ones(len(truth), bool))
    effective = dict.fromkeys(statistics, min(len(present) ** 2 / (1 / cases).sum(), pooled_cases))
    effective["weighted"] = pooled_cases
    share = 1 - 1 / len(present)

    def estimate(kind: str, statistic: Statistic) -> Estimate:
        value = 1.0 if statistic.value > 1 - 1e-15 else statistic.value
        df = sample.degrees_of_freedom
        if df < 1:
            return Estimate(value, level=level, note=ONE_CLUSTER)
        size = share * effective[kind]
        area = AucStatistics(value, sample.variance(statistic.influence), size, size, df)
        found = logit_newcombe_auc(area, level, "placement")
        unseen = unseen_in_class_aucs(model, area, settings, is_pooled=kind == "weighted")
        return unseen.widen(found, area.variance)

    found = {kind: estimate(kind, each) for kind, each in statistics.items()}
    found = {kind: widened(found[kind], errors[kind], errors[kind]) for kind in found}
    if len(present) < len(scores):
        note = f"leaves out {len(scores) - len(present)} of {len(scores)} classes with no cases"
        found = {kind: replace(estimate, note=note) for kind, estimate in found.items()}
    micro = estimate("weighted", pooled_auc(model))
    error = _pooled_error(model)
    return found | {"micro": widened(micro, error, error)}


def _pooled_error(model: ClassCurves) -> float:
    """Return the most that a resolution can have moved the micro average.

    Each column has bins of its own, so any pair whose bins overlap may be out of order.
    """
    curves = list(model.curves.values())
    if not any(curve.step for curve in curves):
        return 0.0
    low, high = np.concatenate(list(map(_ends_of_bins, curves, model.scores)), axis=1)
    own, masses = _pooled_rows(model)
    return _share_overlapping(low, high, own, masses, np.ones(len(own), bool))


def _ends_of_bins(curve: Curve, cuts: NDArray[Any]) -> Floats:
    """Return each score's span (two rows). Scores can be misranked only if their spans overlap."""
    if isinstance(curve.step, QuantileBins):
        ends = curve.step.ends_of(oriented(cuts, curve.lower))
        return np.sort([oriented(end, curve.lower).astype(np.float64) for end in ends], axis=0)
    values, step = cuts.astype(np.float64), curve.step or 0.0
    return np.array([values, values + step])


def _share_overlapping(
    low: NDArray[Any], high: NDArray[Any], positive: Mask, mass: NDArray[Any], counts: Mask
) -> float:
    """Return the share of positive-negative pairs that overlap and whose positive `counts`."""

    def negatives_below(ends: NDArray[Any], values: NDArray[Any], side: Any) -> Floats:
        order = np.argsort(ends[~positive])
        below = np.concatenate([[0], np.cumsum(mass[~positive][order])]) / mass[~positive].sum()
        return np.asarray(below[ends[~positive][order].searchsorted(values[positive], side)])

    met = negatives_below(low, high, "right") - negatives_below(high, low, "left")
    return float((mass * counts)[positive] @ met / mass[positive].sum())
