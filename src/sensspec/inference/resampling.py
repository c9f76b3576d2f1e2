"""How a chosen threshold will do on new data.

The choice is repeated on resampled counts, and measured on the cases that each resample left out.
Clusters are drawn and left out whole. Scores are binned first, closely around the choice, so the
time does not grow with the rows.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sensspec.counts.curve import Curve
from sensspec.counts.sweep import Sweep
from sensspec.inference.search import Search
from sensspec.measures.catalogue import NPV, OF_TABLE, PPV, RATES
from sensspec.measures.measure import TableMeasure
from sensspec.stats.distributions import Floats, central_range
from sensspec.stats.estimate import Estimate
from sensspec.values.checks import NOBODY, Threshold

RESAMPLES = 1_000
_BINS, _AROUND = 1_000, 50
_LEFT_OUT = math.exp(-1)
_USUAL = (*RATES, PPV, NPV, OF_TABLE["youden"], OF_TABLE["flagged_share"])


class Resampled(NamedTuple):
    """The middle, lowest and highest `thresholds` can be "nobody", which an estimate cannot."""

    estimates: dict[str, Estimate]
    thresholds: tuple[Threshold, Threshold, Threshold]


def resampled(curve: Curve, search: Search, chosen: Threshold) -> Resampled | None:
    terms = search.terms
    sweep = curve.thinned(_BINS, [chosen], _AROUND)
    totals = sweep.bins()[:, 1].sum(axis=1, keepdims=True)
    positions, tested = [], []
    for drawn, left in _splits(curve, sweep, np.random.default_rng(terms.settings.seed)):
        if drawn.any(axis=1).all() and left.any(axis=1).all():
            best = search.best(_cells(drawn, totals))
            if len(best):
                positions.append(best[-1])
                tested.append(_cells(left, totals)[:, best[-1]])
    if not tested:
        return None

    level, failed = terms.settings.level, RESAMPLES - len(tested)
    note = "each resample chose its own threshold; the range is their spread, not an interval"
    if failed:
        note += f"; {failed:,} of {RESAMPLES:,} resamples gave no threshold"
    cells, found = np.array(tested).T, {}
    limited = (limit.measure for limit in terms.limits if isinstance(limit.measure, TableMeasure))
    for each in dict.fromkeys([*_USUAL, *limited, search.objective]):
        measure = each.at(terms.prevalence)
        value = float(measure.of(cells.mean(axis=1)))
        limits = central_range(measure.of(cells), level)
        found[measure.name] = Estimate(value, *limits, level, "out-of-bag", note)
    ends = np.percentile(positions, [50, 50 - 50 * level, 50 + 50 * level], method="nearest")
    options: list[Threshold] = [NOBODY, *sweep.threshold.tolist()]
    middle, strict, loose = (curve.named(options[end]) for end in ends.astype(int))
    thresholds = (middle, strict, loose) if sweep.lower else (middle, loose, strict)
    beyond = -math.inf if sweep.lower else math.inf
    value, lower, upper = (beyond if t == NOBODY else float(t) for t in thresholds)
    found["threshold"] = Estimate(value, lower, upper, level, "out-of-bag", note)
    return Resampled(found, thresholds)


def _splits(
    curve: Curve, sweep: Sweep, rng: np.random.Generator
) -> Iterator[tuple[Floats, Floats]]:
    """For each resample, each class's mass in each bin: that drawn, and that left out."""

    def split(units: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        # As in a bootstrap, a unit is left out with chance 1/e, and the others make up the number.
        left = rng.binomial(units, _LEFT_OUT)
        return units - left + rng.poisson((units - left) / (math.e - 1)), left

    if (masses := curve.by_cluster(sweep, rng)) is not None:
        times = split(np.ones((RESAMPLES, len(masses)), np.int64))
        drawn, left = (np.tensordot(each.astype(np.float64), masses, 1) for each in times)
        yield from zip(drawn, left, strict=True)
        return
    count, mass, _ = sweep.bins().transpose(1, 0, 2)
    cases, each = count.astype(np.int64), mass / np.maximum(count, 1)
    for _ in range(RESAMPLES):
        counts = split(cases)
        yield counts[0] * each, counts[1] * each


def _cells(masses: Floats, totals: Floats) -> Floats:
    """The cells at each threshold, with each class scaled to its size in the whole sample."""
    flagged = np.zeros((2, masses.shape[1] + 1))
    np.cumsum(masses, axis=1, out=flagged[:, 1:])
    flagged = flagged / flagged[:, -1:] * totals
    return np.concatenate([flagged, totals - flagged])
