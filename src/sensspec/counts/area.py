"""The AUC and its DeLong variance from two sorted classes.

Only the smaller class is searched for in the larger. The cases of the larger class that lie
between two of its scores all have one placement, so they are handled as a run and never visited.
Working in blocks keeps the temporary arrays in the processor's cache.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensspec.counts.scores import Scores
from sensspec.kernels.counting import Codes
from sensspec.kernels.ordering import BLOCK, SEARCH_EFFORT, ranks_among
from sensspec.kernels.threads import in_blocks
from sensspec.stats.auc import Area
from sensspec.stats.distributions import Floats

_FEW_CASES = 300
_Positions = NDArray[np.intp]


def area_alone(positives: Scores, negatives: Scores) -> float:
    """The AUC without its variance. Both classes have cases."""
    single = positives.sample.single and negatives.sample.single
    if len(positives.values) > BLOCK or not single or positives.sample.weight is not None:
        return area_between(positives, negatives).value
    values, others = positives.values, negatives.values
    beaten = others.searchsorted(values) + others.searchsorted(values, "right")
    return int(beaten.sum()) / (2 * len(values) * len(others))


def area_between(
    positives: Scores, negatives: Scores, cleared: Callable[[], _Positions] | None = None
) -> Area:
    """Both classes have cases.

    `cleared` gives the negatives below each distinct positive, for a caller that keeps them.
    """
    small = len(positives.values) + len(negatives.values) <= _FEW_CASES
    if small and positives.sample.single and negatives.sample.single and positives.sample.plain:
        return _area_of_few(positives.values, negatives.values)
    swapped = len(negatives.values) < len(positives.values)
    probe, other = (negatives.distinct, positives) if swapped else (positives.distinct, negatives)
    sizes = positives.effective_cases, negatives.effective_cases
    below = cleared() if cleared and not swapped else None
    sums = sum(
        in_blocks(partial(_sums, probe, other, below), len(probe.values), BLOCK, SEARCH_EFFORT)
    )
    wins, losses, *moments = np.asarray(sums).tolist()
    beyond = int(other.values.searchsorted(probe.values[-1], "right"))
    moments[3] += other.square_below(len(other.values)) - other.square_below(beyond)

    mean, variance = wins / (wins + losses), 0.0
    for side, (total, first, second) in ((probe, moments[:3]), (other, moments[3:])):
        spread = second - 2 * mean * first + mean * mean * total
        spread = spread if spread > 1e-14 * second else 0.0
        correction = side.cases / (side.cases - 1) if side.cases > 1 else math.nan
        variance += spread / side.mass / side.mass * correction
    value = (losses if swapped else wins) / (wins + losses)
    return Area(float(value), float(variance), *sizes)


def influence_on_area(positives: Scores, negatives: Scores, auc: float) -> tuple[Floats, Floats]:
    """The influence on their AUC of a unit of mass at each score of the two classes."""
    swapped = len(negatives.values) < len(positives.values)
    probe, other = (negatives, positives) if swapped else (positives, negatives)
    # Seen from the negatives, the AUC is its complement and each influence has the other sign.
    mean, sign = (1 - auc, -1) if swapped else (auc, 1)
    low, high, tied = _bounds(other.values, probe.values)
    beaten = (other.mass_below(low) + other.mass_below(high)) / (2 * other.mass)
    above = 1 - probe.mass_below(np.arange(len(probe.values) + 1)) / probe.mass
    of_probe, of_run = (beaten - mean) * (sign / probe.mass), (above - mean) * (sign / other.mass)

    def between(edges: _Positions) -> Floats:
        return np.repeat(of_run, np.diff(edges, prepend=0, append=len(other.values)))

    of_other = (between(low) + between(high)) / 2 if len(tied) else between(low)
    return (of_other, of_probe) if swapped else (of_probe, of_other)


def by_entry(order: Codes, of_positives: Floats, of_negatives: Floats) -> Floats:
    """From the order of the scores back to that of the entries, as `ranked_by_class` gave it."""
    found, cut = np.empty(len(order)), len(of_negatives)
    found[order[:cut]], found[order[cut:]] = of_negatives, of_positives
    return found


def share_beaten(values: NDArray[Any], others: Scores) -> Floats:
    """For ascending values, the share of the `others` below each, with ties counting half."""
    low, high, _ = _bounds(others.values, values)
    return np.asarray((others.mass_below(low) + others.mass_below(high)) / (2 * others.mass))


def _area_of_few(positives: NDArray[Any], negatives: NDArray[Any]) -> Area:
    """DeLong's formulas as they stand, which take fewer calls of NumPy than the runs do."""
    m, n, variance = len(positives), len(negatives), 0.0
    for own, others in (negatives, positives), (positives, negatives):
        twice_beaten = others.searchsorted(own) + others.searchsorted(own, "right")
        size, total = len(own), int(twice_beaten.sum())
        spread = (size * int(twice_beaten @ twice_beaten) - total**2) / (2 * m * n) ** 2
        variance += spread / (size - 1) if size > 1 else math.nan
    return Area(total / (2 * m * n), variance, m, n)


def _sums(probe: Scores, other: Scores, below: _Positions | None, block: slice) -> Floats:
    """A block's wins and losses, and the moments of the placements of each class."""
    values, mass = probe.values[block], probe.sample.mass[block].astype(np.float64)
    low, high, tied = _bounds(other.values, values, None if below is None else below[block])
    beaten = (other.mass_below(low) + other.mass_below(high)) / (2 * other.mass)
    pairs = [(mass * beaten).sum(), (mass * (1 - beaten)).sum()]

    above = 1 - probe.mass_below(np.arange(block.start, block.stop)) / probe.mass
    start = other.values.searchsorted(probe.values[block.start - 1], "right") if block.start else 0
    before, through = other.square_below(low), other.square_below(high)
    between = _moments(above, before - np.concatenate([[other.square_below(start)], through[:-1]]))
    level = _moments(above[tied] - mass[tied] / (2 * probe.mass), through[tied] - before[tied])
    return np.concatenate([pairs, _moments(beaten, probe.sample.squares[block]), between + level])


def _bounds(
    others: NDArray[Any], values: NDArray[Any], low: _Positions | None = None
) -> tuple[_Positions, ...]:
    """How many others lie below each value and up to it, and which values tie with some."""
    low = ranks_among(others, values) if low is None else low
    tied = np.flatnonzero(others.take(low, mode="clip") == values)
    high = low.copy()
    high[tied] = others.searchsorted(values[tied], "right")
    return low, high, tied


def _moments(placements: Floats, squares: NDArray[Any]) -> Floats:
    weighted = placements * squares
    return np.array([squares.sum(), weighted.sum(), (weighted * placements).sum()], np.float64)
