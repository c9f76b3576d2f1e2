"""Figures of a curve other than its AUC, and the resampling that gives their intervals."""

from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sensspec.counts.curve import Curve
from sensspec.counts.sweep import Sweep
from sensspec.design.sample import cluster_shape, gamma_shapes
from sensspec.kernels.ordering import BLOCK
from sensspec.kernels.threads import in_blocks
from sensspec.stats.distributions import Floats, Limits, central_range

Rates: TypeAlias = tuple[Floats, Floats]

RESAMPLES = 2_000


def mean_precision(corners: Sweep, unseen: float = 0.0) -> float:
    """The mean PPV at the positives' own scores: a step sum, with no interpolation.

    `unseen` is a mass of negatives that is added above all the scores.
    """
    positives, negatives, cleared = corners.positives, corners.negatives, corners.cleared[::-1]

    def sums(block: slice) -> Floats:
        edges = positives.mass - positives.mass_below(np.arange(block.start, block.stop + 1))
        tp, fp = edges[:-1], negatives.mass - negatives.mass_below(cleared[block])
        found = tp - edges[1:]
        return np.array([(found * (tp / (tp + fp + unseen))).sum(), found.sum()])

    precise, found = np.sum(in_blocks(sums, len(positives.values), BLOCK), axis=0)
    return float(precise / found)


def average_precision_influence(sweep: Sweep) -> tuple[Floats, float]:
    """The influence of a case of each class in each bin, and the variance of independent cases.

    A negative lowers the PPV at its own score and at each looser threshold. A positive raises
    those, and also adds its own PPV to the mean.
    """
    (_, found, found_squares), (_, alarms, alarm_squares) = sweep.bins()
    tp, flagged = np.cumsum(found), np.cumsum(found + alarms)
    ppv, found_share = tp / flagged, found / flagged
    by_negative = -np.cumsum((found_share * ppv)[::-1])[::-1]
    by_positive = ppv - found @ ppv / tp[-1] + np.cumsum((found_share * (1 - ppv))[::-1])[::-1]
    spread = found_squares @ by_positive**2 + alarm_squares @ by_negative**2
    return np.array([by_positive, by_negative]) / tp[-1], float(spread / tp[-1] ** 2)


def outline(corners: Sweep) -> tuple[Floats, Floats]:
    """The false and true positive rates at which the curve bends."""
    negatives = corners.negatives
    beyond = np.searchsorted(negatives.values, corners.cuts[::-1], "right")[::-1]
    fp = np.column_stack([negatives.mass - negatives.mass_below(beyond), corners.fp_weight])
    tp = np.concatenate([[0.0], corners.tp_weight])
    fpr = np.concatenate([[0.0], fp.ravel() / negatives.mass, [1.0]])
    return fpr, np.repeat(tp / corners.positives.mass, 2)


def partial_area(fpr: Floats, tpr: Floats, focus: str, limits: Limits) -> Floats:
    """The area over a range of specificity or of sensitivity, for each row of rates."""
    x, y = (fpr, tpr) if focus == "specificity" else (tpr, 1 - fpr)
    low, high = (1 - limits[1], 1 - limits[0]) if focus == "specificity" else limits
    rows = np.atleast_2d(x)  # segments that lie outside the range in every row add nothing
    first, last = np.searchsorted(rows.max(axis=0), low), np.searchsorted(rows.min(axis=0), high)
    x, y = (rate[..., max(first - 1, 0) : last + 1] for rate in (x, y))
    inside, run = np.clip(x, low, high), np.diff(x)
    middle = (inside[..., 1:] + inside[..., :-1]) / 2
    along = np.divide(middle - x[..., :-1], run, out=np.zeros_like(run), where=run > 0)
    return np.asarray((np.diff(inside) * (y[..., :-1] + along * np.diff(y))).sum(axis=-1))


@lru_cache(maxsize=1)
def drawn_rates(curve: Curve, seed: int, level: float | None) -> Rates:
    """False and true positive rates along curves that might be the true one, a row for each.

    This is the Bayesian bootstrap with half a case of each class added beyond each end, so that
    the rates at any one threshold have Jeffreys' posterior, and a perfect curve has some doubt.
    Clusters are drawn whole, and only they need the `level`.
    """
    rng, rates, sweep = np.random.default_rng(seed), [], curve.binned
    by_cluster, inflation = None, np.ones(2)
    if level is not None and (masses := curve.by_cluster(sweep, rng)) is not None:
        shape = cluster_shape(len(masses), level)
        times = rng.standard_gamma(shape, (RESAMPLES, len(masses))) / shape
        by_cluster = np.tensordot(times, masses, 1)
        inflation *= [side.effective_cases for side in curve.classes]
        inflation /= curve.area.positives, curve.area.negatives
    for side, (_, mass, square) in enumerate(_runs(sweep) if by_cluster is None else sweep.bins()):
        drawn = np.zeros((RESAMPLES, len(mass) + 3))
        if by_cluster is None:
            used = np.flatnonzero(mass > 0)
            shapes = gamma_shapes(mass[used], square[used])
            scale = mass[used] / shapes
            drawn[:, used + 2] = rng.standard_gamma(shapes, (RESAMPLES, len(used))) * scale
        else:
            drawn[:, 2:-1] = by_cluster[:, side]
        unit = square.sum() / mass.sum() * inflation[side]
        drawn[:, [1, -1]] = rng.standard_gamma(0.5, (RESAMPLES, 2)) * unit
        np.cumsum(drawn, axis=1, out=drawn)
        rates.append(drawn / drawn[:, -1:])
    return rates[1], rates[0]


def bootstrap_auc(sweep: Sweep, value: float, level: float, seed: int) -> Limits:
    """The percentile interval from resampling the counts of each class."""
    positives, negatives = _runs(sweep)[:, 0]

    def auc(found: NDArray[Any], alarms: NDArray[Any]) -> Floats:
        pairs = ((np.cumsum(found, axis=-1) - found / 2) * alarms).sum(axis=-1)
        return np.asarray(pairs / (positives.sum() * negatives.sum()))

    rng = np.random.default_rng(seed)
    drawn = (rng.multinomial(int(n.sum()), n / n.sum(), RESAMPLES) for n in (positives, negatives))
    # Binning moves the AUC a little; it moves the resamples by as much.
    lower, upper = central_range(auc(*drawn) + value - auc(positives, negatives), level)
    return max(lower, 0.0), min(upper, 1.0)


def _runs(sweep: Sweep) -> Floats:
    """The bins, with neighbours that hold one class only joined, which changes no area."""
    bins = sweep.bins()
    kind = np.sign(bins[0, 0]) - np.sign(bins[1, 0])
    starts = np.flatnonzero(np.concatenate([[True], (kind[1:] != kind[:-1]) | (kind[1:] == 0)]))
    return np.add.reduceat(bins, starts, axis=-1)
