"""Each case's influence on an AUC: the basis of paired, clustered and multi-class variances.

A positive's *placement* is the share of negatives that it outscores, and a negative's the share of
positives that outscore it, with ties counting half. The AUC is the mean placement of either class,
and a case's influence is its placement minus the AUC, over its class's mass (DeLong et al. 1988).
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensspec.kernels.counting import Mask
from sensspec.kernels.ordering import sort_order, take_in_threads
from sensspec.stats.distributions import Floats
from sensspec.stats.sample import Sample
from sensspec.stats.statistic import Statistic


def place(score: NDArray[Any], positive: Mask, mass: NDArray[Any]) -> Statistic:
    """Place each case among the other class (DeLong et al. 1988). Both classes have cases."""
    order, ordered = sort_order(score)
    side = positive.take(order)
    starts = _run_starts(ordered, side)
    lengths = np.diff(starts, append=len(side))
    hits = np.add.reduceat(side, starts, dtype=np.intp)
    if mass.strides == (0,):  # all alike, so there is nothing to put in order
        positives, negatives = hits * float(mass[0]), (lengths - hits) * float(mass[0])
    else:
        masses = take_in_threads(mass, order).astype(np.float64, copy=False)
        positives, negatives = (np.add.reduceat(masses * each, starts) for each in (side, ~side))
    below, under = np.cumsum(negatives), np.cumsum(positives)
    beaten = (below - negatives / 2) / below[-1]
    beating = 1 - (under - positives / 2) / under[-1]
    wins, losses = float((positives * beaten).sum()), float((positives * (1 - beaten)).sum())
    auc = wins / (wins + losses)
    in_order = np.repeat((beating - auc) / below[-1], lengths)
    in_order[np.flatnonzero(side)] = np.repeat((beaten - auc) / under[-1], hits)
    influence = np.empty(len(side))
    influence[order] = in_order
    return Statistic(auc, influence)


def _run_starts(ordered: NDArray[Any], side: Mask) -> NDArray[np.intp]:
    """Where the runs start whose cases are placed alike: ties, or neighbours of one class."""
    tied = ordered[1:] == ordered[:-1]
    cut = side[1:] != side[:-1]
    cut[1:] |= tied[:-1]
    cut[:-1] |= tied[1:]
    return np.flatnonzero(np.concatenate([[True], cut & ~tied]))


def auc_variance(influence: Floats, positive: Mask, sample: Sample) -> float:
    """DeLong's variance of an AUC or of a paired difference; Obuchowski's (1997) under clusters."""
    sides = positive, ~positive
    units = [sample.units(side) for side in sides]
    if min(units) < 2:
        return math.nan
    if sample.cluster is None:
        spread = np.square(influence)
        if not sample.single or sample.weight is not None:
            spread *= sample.squares
        spreads, shared = [float(np.einsum("i,i", spread, side)) for side in sides], 0.0
    else:
        effect = sample.mass * influence
        totals = [np.bincount(sample.cluster, effect * side) for side in sides]
        spreads = [float(total @ total) for total in totals]
        shared = 2 * float(totals[0] @ totals[1]) * sample.clusters / (sample.clusters - 1)
    variance = shared + sum(s * n / (n - 1) for s, n in zip(spreads, units, strict=True))
    return variance if variance > 1e-28 else 0.0
