"""The AUC and its DeLong variance from two sorted classes.

Only the smaller class is searched for in the larger. The cases of the larger class that lie
between two of its scores all have one placement, so they are handled as a run and never visited.
Working in blocks keeps the temporary arrays in the processor's cache.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensspec.stats.auc import Area
from sensspec.stats.distributions import Floats
from sensspec.tables.scores import Scores

_BLOCK = 1 << 15


def area_between(positives: Scores, negatives: Scores) -> Area:
    """Both classes have cases."""
    swapped = len(negatives.values) < len(positives.values)
    probe, other = (negatives.distinct, positives) if swapped else (positives.distinct, negatives)
    wins = losses = 0.0
    probe_moments, other_moments, passed = np.zeros(3), np.zeros(3), 0.0
    for start in range(0, len(probe.values), _BLOCK):
        block = slice(start, start + _BLOCK)
        values, mass = probe.values[block], probe.sample.mass[block].astype(np.float64)
        low = np.searchsorted(other.values, values)
        tied = np.flatnonzero(other.values.take(low, mode="clip") == values)
        high = low.copy()
        high[tied] = np.searchsorted(other.values, values[tied], "right")

        beaten = (other.mass_below(low) + other.mass_below(high)) / (2 * other.mass)
        wins += float((mass * beaten).sum())
        losses += float((mass * (1 - beaten)).sum())
        probe_moments += _moments(beaten, probe.sample.squares[block])

        above = 1 - probe.mass_below(np.arange(start, start + len(values))) / probe.mass
        before, through = other.square_below(low), other.square_below(high)
        other_moments += _moments(above, before - np.concatenate([[passed], through[:-1]]))
        other_moments += _moments((above - mass / (2 * probe.mass))[tied], (through - before)[tied])
        passed = through[-1]
    other_moments[0] += other.square_below(len(other.values)) - passed

    mean, variance = wins / (wins + losses), 0.0
    for side, (total, first, second) in ((probe, probe_moments), (other, other_moments)):
        spread = second - 2 * mean * first + mean * mean * total
        spread = spread if spread > 1e-14 * second else 0.0
        correction = side.cases / (side.cases - 1) if side.cases > 1 else math.nan
        variance += spread / side.mass / side.mass * correction
    value = (losses if swapped else wins) / (wins + losses)
    return Area(float(value), float(variance), positives.effective_cases, negatives.effective_cases)


def _moments(placements: Floats, squares: NDArray[Any]) -> list[float]:
    weighted = placements * squares
    return [float(np.sum(squares)), float(weighted.sum()), float((weighted * placements).sum())]
