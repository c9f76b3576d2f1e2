"""The AUC of a score for each of several classes, over all of them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensspec.stats.auc import Area, cautious_auc
from sensspec.stats.distributions import Floats
from sensspec.stats.estimate import Estimate
from sensspec.stats.placements import Placed, place
from sensspec.stats.proportions import ONE_CLUSTER
from sensspec.stats.sample import Codes, Sample


def overall_aucs(
    truth: Codes, scores: Sequence[NDArray[Any]], sample: Sample, level: float
) -> dict[str, Estimate]:
    """The `macro`, `micro` and `weighted` one-vs-rest AUC, and Hand and Till's (2001).

    Higher scores mean the class. Variances come from the cases' placements, as DeLong's does.
    """
    sizes = np.bincount(truth, sample.mass, len(scores))
    present = np.flatnonzero(sizes).tolist()
    if len(present) < 2:
        none = Estimate(math.nan, level=level, note="fewer than two classes have cases")
        return dict.fromkeys(("macro", "micro", "weighted", "hand_till"), none)
    values = dict.fromkeys(("macro", "weighted", "hand_till"), 0.0)
    influences = {kind: np.zeros(len(truth)) for kind in values}
    for index in present:
        rest = place(scores[index], truth == index, sample.mass)
        # With classes of equal mass, the AUC against the rest is the mean of those against each.
        even = place(scores[index], truth == index, sample.mass / sizes[truth])
        for kind, placed, share in (
            ("macro", rest, 1 / len(present)),
            ("weighted", rest, sizes[index] / sizes.sum()),
            ("hand_till", Placed(even.auc, even.influence / sizes[truth]), 1 / len(present)),
        ):
            values[kind] += share * placed.auc
            influences[kind] += share * placed.influence
    moved = np.bincount(truth, sample.mass * influences["hand_till"])
    influences["hand_till"] -= moved[truth] / sizes[truth]

    # A mean over classes rests on more cases than any one class's AUC, but on fewer than all.
    cases = np.array([sample.kish_size(truth == index) for index in present])
    pooled_cases = sample.kish_size(np.ones(len(truth), bool))
    effective = dict.fromkeys(values, min(len(present) ** 2 / (1 / cases).sum(), pooled_cases))
    effective["weighted"] = pooled_cases
    share = 1 - 1 / len(present)
    found = {
        kind: _estimate(values[kind], influences[kind], sample, share * effective[kind], level)
        for kind in values
    }
    if len(present) < len(scores):
        note = f"leaves out {len(scores) - len(present)} of {len(scores)} classes with no cases"
        found = {kind: replace(estimate, note=note) for kind, estimate in found.items()}
    own = (np.arange(len(scores))[:, None] == truth).ravel()
    pooled = place(np.concatenate(scores), own, np.tile(sample.mass, len(scores)))
    by_case = pooled.influence.reshape(len(scores), -1).sum(axis=0)
    return found | {"micro": _estimate(pooled.auc, by_case, sample, share * pooled_cases, level)}


def _estimate(
    value: float, influence: Floats, sample: Sample, size: float, level: float
) -> Estimate:
    value = 1.0 if value > 1 - 1e-15 else value
    df = math.inf if sample.cluster is None else sample.units() - 1
    if df < 1:
        return Estimate(value, level=level, note=ONE_CLUSTER)
    return cautious_auc(Area(value, sample.variance(influence), size, size, df), level, "placement")
