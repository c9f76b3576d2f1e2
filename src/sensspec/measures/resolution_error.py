"""How far grouping scores to a resolution can have moved the figures of a curve.

The positives and negatives that share a bin count as tied, but really lay in some order. Each
figure is lowest if all the bin's negatives outscored its positives, and highest in the reverse
case. An interval is widened at each end by the distance from the figure to that extreme.
"""

import math
from dataclasses import replace

import numpy as np

from sensspec.counts.curve import Curve
from sensspec.counts.scores import Scores
from sensspec.counts.sweep import Sweep
from sensspec.stats.distributions import Limits
from sensspec.stats.estimate import Estimate


def widened(estimate: Estimate, below: float, above: float, span: Limits = (0, 1)) -> Estimate:
    """The estimate with each limit moved outwards by so much, as far as `span` allows."""
    if not max(below, above) > 1e-15 or math.isnan(estimate.lower):
        return estimate
    lower, upper = max(estimate.lower - below, span[0]), min(estimate.upper + above, span[1])
    return replace(estimate, lower=lower, upper=upper, note=note_on_widening(max(below, above)))


def note_on_widening(amount: float) -> str:
    return f"has limits widened by up to {amount:.2g} for the resolution"


def auc_error_bound(curve: Curve) -> float:
    """A tied pair of a positive and a negative counts one half, and was really 0, a half or 1."""
    if not (curve.step and curve.has_both_classes):
        return 0.0 if curve.has_both_classes else math.nan
    positives, negatives = (side.distinct for side in curve.classes)
    cuts, here, there = np.intersect1d(
        positives.values, negatives.values, True, return_indices=True
    )
    shares = positives.sample.mass[here] / positives.mass * ~curve.are_true_ties(cuts)
    return float(shares @ (negatives.sample.mass[there] / negatives.mass)) / 2


def untied(curve: Curve, *, best: bool) -> Sweep:
    """The corners of the curve on which every tie goes to the positives, or else against them."""
    positives, negatives = (side.distinct for side in curve.classes)
    bins = np.union1d(positives.values, negatives.values)

    def ranked(side: Scores, *, wins: bool) -> Scores:
        lead = wins & ~curve.are_true_ties(side.values)
        return replace(side, values=2 * bins.searchsorted(side.values) + lead)

    positives, negatives = ranked(positives, wins=best), ranked(negatives, wins=not best)
    return Sweep(positives, negatives, positives.values[::-1], lower=False)


def least_average_precision(curve: Curve) -> float:
    """A floor under the average precision: in each bin, the negatives come first.

    The bin's positives then come one by one. With t found before them, f false alarms and k of
    them, their PPVs add up to at least the integral of (t + x) / (t + x + f) for x from 0 to k.
    """
    tp, fp, _, _ = curve.corners.cells()
    found, before, alarms = np.diff(tp), tp[:-1], fp[1:]
    growth = np.divide(found, before + alarms, out=np.zeros_like(found), where=alarms > 0)
    floors, as_tied = found - alarms * np.log1p(growth), found * tp[1:] / (tp[1:] + alarms)
    return float(np.where(curve.are_true_ties(curve.corners.cuts), as_tied, floors).sum() / tp[-1])
