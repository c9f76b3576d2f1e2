"""How much grouping scores to a resolution can have moved an AUC."""

import math
from dataclasses import replace

import numpy as np

from sensspec.stats.estimate import Estimate
from sensspec.tables.roc import Roc


def auc_error_bound(curve: Roc) -> float:
    """A tied pair of a positive and a negative counts one half, and was really 0, a half or 1."""
    if not curve._has_both_classes:
        return math.nan
    positives, negatives = (side.distinct for side in curve._classes)
    _, here, there = np.intersect1d(positives.values, negatives.values, True, return_indices=True)
    shares = positives.sample.mass[here] / positives.mass
    return float(shares @ (negatives.sample.mass[there] / negatives.mass)) / 2


def blurred(estimate: Estimate, *curves: Roc) -> Estimate:
    """The AUC of one curve, or the difference of two, with limits that allow for the grouping."""
    reach, least = sum(map(auc_error_bound, curves)), 1.0 - len(curves)
    if not reach > 0 or math.isnan(estimate.lower):
        return estimate
    lower, upper = max(estimate.lower - reach, least), min(estimate.upper + reach, 1.0)
    note = f"the limits are widened by {reach:.2g}, the most that the resolution can move it"
    return replace(estimate, lower=lower, upper=upper, note=note)
