"""How much each case moves an AUC: the basis of paired, clustered and multi-class variances."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sensspec.stats.distributions import Floats
from sensspec.stats.ordering import sort_order
from sensspec.stats.sample import Mask, Sample


class Placed(NamedTuple):
    """An AUC, and how far a unit of mass in each entry moves it."""

    auc: float
    influence: Floats


def place(score: NDArray[Any], positive: Mask, mass: NDArray[Any]) -> Placed:
    """Place each case among the other class (DeLong et al. 1988). Both classes have cases."""
    order, ordered = sort_order(score)
    rank = np.empty(len(score), np.intp)
    rank[order] = np.cumsum(np.concatenate([[False], ordered[1:] != ordered[:-1]]))
    slot = 2 * rank + positive
    masses = np.bincount(slot, mass, 2 * int(rank[order[-1]]) + 2)
    negatives, positives = masses[0::2], masses[1::2]
    below, under = np.cumsum(negatives), np.cumsum(positives)
    beaten = (below - negatives / 2) / below[-1]
    beating = 1 - (under - positives / 2) / under[-1]
    wins, losses = float(positives @ beaten), float(positives @ (1 - beaten))
    auc = wins / (wins + losses)
    influence = np.empty(len(masses))
    influence[0::2], influence[1::2] = (beating - auc) / below[-1], (beaten - auc) / under[-1]
    return Placed(auc, influence[slot])


def auc_variance(influence: Floats, positive: Mask, sample: Sample) -> float:
    """DeLong's variance of an AUC or of a paired difference; Obuchowski's (1997) under clusters."""
    sides = positive, ~positive
    units = [sample.units(side) for side in sides]
    if min(units) < 2:
        return math.nan
    if sample.cluster is None:
        spread = sample.squares * influence**2
        spreads, shared = [float(spread @ side) for side in sides], 0.0
    else:
        moved = sample.mass * influence
        totals = [np.bincount(sample.cluster, moved * side) for side in sides]
        spreads = [float(total @ total) for total in totals]
        shared = 2 * float(totals[0] @ totals[1]) * sample.clusters / (sample.clusters - 1)
    variance = shared + sum(s * n / (n - 1) for s, n in zip(spreads, units, strict=True))
    return variance if variance > 1e-28 else 0.0
