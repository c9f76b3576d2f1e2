"""The AUC of a score for each of several classes, over all of them."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensspec.counts.curve import Curve
from sensspec.counts.models import ClassCurves
from sensspec.counts.quantile_bins import QuantileBins
from sensspec.counts.scores import oriented
from sensspec.kernels.counting import Mask
from sensspec.measures.resolution_error import widened
from sensspec.measures.settings import Settings
from sensspec.measures.unseen import unseen_in_class_aucs
from sensspec.stats.auc import Area, cautious_auc, place
from sensspec.stats.distributions import Floats
from sensspec.stats.estimate import Estimate, Statistic
from sensspec.stats.proportions import ONE_CLUSTER


def overall_aucs(model: ClassCurves, settings: Settings) -> dict[str, Estimate]:
    """The `macro`, `micro` and `weighted` one-vs-rest AUC, and Hand and Till's (2001) `overall`.

    Variances come from the cases' placements, as DeLong's does.
    """
    truth, scores, sample, level = model.truth, model.scores, model.sample, settings.level
    curves = list(model.curves.values())
    sizes = np.bincount(truth, sample.mass, len(scores))
    present = np.flatnonzero(sizes).tolist()
    if len(present) < 2:
        none = Estimate(math.nan, level=level, note="fewer than two classes have cases")
        return dict.fromkeys(("macro", "micro", "weighted", "overall"), none)
    values = dict.fromkeys(("macro", "weighted", "overall"), 0.0)
    influences = {kind: np.zeros(len(truth)) for kind in values}
    errors = dict.fromkeys(values, 0.0)
    # With classes of equal mass, the AUC against the rest is the mean of those against each.
    equal = sample.mass / sizes[truth]
    for index in present:
        score, own = scores[index], truth == index
        rest, even = place(score, own, sample.mass), place(score, own, equal)
        for kind, placed, mass, share in (
            ("macro", rest, sample.mass, 1 / len(present)),
            ("weighted", rest, sample.mass, sizes[index] / sizes.sum()),
            (
                "overall",
                Statistic(even.value, even.influence / sizes[truth]),
                equal,
                1 / len(present),
            ),
        ):
            values[kind] += share * placed.value
            influences[kind] += share * placed.influence
            if curves[index].step:
                in_doubt = ~curves[index].are_true_ties(score)
                errors[kind] += share * _share_overlapping(score, score, own, mass, in_doubt) / 2
    by_class = np.bincount(truth, sample.mass * influences["overall"])
    influences["overall"] -= by_class[truth] / sizes[truth]

    # A mean over classes rests on more cases than any one class's AUC, but on fewer than all.
    cases = np.array([sample.kish_size(truth == index) for index in present])
    pooled_cases = sample.kish_size(np.ones(len(truth), bool))
    effective = dict.fromkeys(values, min(len(present) ** 2 / (1 / cases).sum(), pooled_cases))
    effective["weighted"] = pooled_cases
    share = 1 - 1 / len(present)

    def estimate(kind: str, value: float, influence: Floats) -> Estimate:
        value = 1.0 if value > 1 - 1e-15 else value
        df = sample.degrees_of_freedom
        if df < 1:
            return Estimate(value, level=level, note=ONE_CLUSTER)
        size = share * effective[kind]
        area = Area(value, sample.variance(influence), size, size, df)
        found = cautious_auc(area, level, "placement")
        unseen = unseen_in_class_aucs(model, area, settings, is_pooled=kind == "weighted")
        return unseen.widen(found, area.variance)

    found = {kind: estimate(kind, values[kind], influences[kind]) for kind in values}
    found = {kind: widened(found[kind], errors[kind], errors[kind]) for kind in found}
    if len(present) < len(scores):
        note = f"leaves out {len(scores) - len(present)} of {len(scores)} classes with no cases"
        found = {kind: replace(estimate, note=note) for kind, estimate in found.items()}
    own = (np.arange(len(scores))[:, None] == truth).ravel()
    every, masses = np.concatenate(scores), np.tile(sample.mass, len(scores))
    pooled = place(every, own, masses)
    by_case = pooled.influence.reshape(len(scores), -1).sum(axis=0)
    micro = estimate("weighted", pooled.value, by_case)
    # Each column has bins of its own, so any pair whose bins overlap may be out of order.
    error = 0.0
    if any(curve.step for curve in curves):
        low, high = np.concatenate(list(map(_ends_of_bins, curves, scores)), axis=1)
        error = _share_overlapping(low, high, own, masses, np.ones(len(own), bool))
    return found | {"micro": widened(micro, error, error)}


def _ends_of_bins(curve: Curve, cuts: NDArray[Any]) -> Floats:
    """Two rows, such that scores may be out of order only if their spans overlap."""
    if isinstance(curve.step, QuantileBins):
        ends = curve.step.ends_of(oriented(cuts, curve.lower))
        return np.sort([oriented(end, curve.lower).astype(np.float64) for end in ends], axis=0)
    values, step = cuts.astype(np.float64), curve.step or 0.0
    return np.array([values, values + step])


def _share_overlapping(
    low: NDArray[Any], high: NDArray[Any], positive: Mask, mass: NDArray[Any], counts: Mask
) -> float:
    """The share of the pairs of a positive that `counts` and a negative whose spans overlap."""

    def negatives_below(ends: NDArray[Any], values: NDArray[Any], side: Any) -> Floats:
        order = np.argsort(ends[~positive])
        below = np.concatenate([[0], np.cumsum(mass[~positive][order])]) / mass[~positive].sum()
        return np.asarray(below[ends[~positive][order].searchsorted(values[positive], side)])

    met = negatives_below(low, high, "right") - negatives_below(high, low, "left")
    return float((mass * counts)[positive] @ met / mass[positive].sum())
