"""The difference between two models in an average over their classes."""

import math
from dataclasses import dataclass, replace

import numpy as np

from sensspec.counts.models import ClassCurves
from sensspec.counts.pairs import MatrixPair
from sensspec.measures.averages import Average, OfClasses, _mean
from sensspec.measures.differences import matrix_difference
from sensspec.measures.formula import Formula
from sensspec.measures.settings import Settings
from sensspec.stats.auc import place
from sensspec.stats.distributions import critical_value
from sensspec.stats.estimate import Estimate, Statistic
from sensspec.stats.proportions import ONE_CLUSTER


@dataclass(frozen=True)
class ClassCurvesPair:
    """Two models' scores for the classes of the same cases."""

    a: ClassCurves
    b: ClassCurves


def average_difference(
    formula: Formula, pair: MatrixPair, kind: Average, settings: Settings
) -> Estimate:
    """The two matrices have the same truth."""
    pooled = np.flatnonzero(pair.a.has_cases)
    forms: dict[Average, OfClasses | None] = {
        "macro": None,
        "micro": lambda cells: formula.of(cells[..., pooled].sum(axis=-1)),
        "weighted": _mean(formula, pair.a, "weighted"),
    }
    return matrix_difference(replace(formula, within=(), of_matrix=forms[kind]), pair, settings)


def average_auc_difference(pair: ClassCurvesPair, kind: Average, settings: Settings) -> Estimate:
    """Its variance is that of the differences in the cases' placements, as DeLong's is."""
    sample, level = pair.a.sample, settings.level
    first, second = _placed(pair.a, kind), _placed(pair.b, kind)
    value, df = first.value - second.value, sample.degrees_of_freedom
    if df < 1:
        return Estimate(value, level=level, note=ONE_CLUSTER)
    error = math.sqrt(sample.variance(first.influence - second.influence))
    reach = critical_value(level, df) * error
    return Estimate(value, max(value - reach, -1), min(value + reach, 1), level, "delong")


def _placed(model: ClassCurves, kind: Average) -> Statistic:
    truth, scores, mass = model.truth, model.scores, model.sample.mass
    if kind == "micro":
        own = (np.arange(len(scores))[:, None] == truth).ravel()
        pooled = place(np.concatenate(scores), own, np.tile(mass, len(scores)))
        return Statistic(pooled.value, pooled.influence.reshape(len(scores), -1).sum(axis=0))
    sizes = np.bincount(truth, mass)
    shares = sizes / sizes.sum() if kind == "weighted" else (sizes > 0) / np.count_nonzero(sizes)
    auc, influence = 0.0, np.zeros(len(truth))
    for index in np.flatnonzero(sizes).tolist():
        placed = place(scores[index], truth == index, mass)
        auc += shares[index] * placed.value
        influence += shares[index] * placed.influence
    return Statistic(auc, influence)
