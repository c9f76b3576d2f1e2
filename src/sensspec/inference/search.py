"""The search for the threshold that best meets the aims, and how it will do on new data.

The latter is an out-of-bag estimate: the choice is repeated on resampled counts, and measured on
the cases that each resample left out. Clusters are drawn and left out whole. Scores are binned
first, closely around the choice, so the time does not grow with the rows.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sensspec.counts.curve import Curve
from sensspec.counts.scores import Sweep
from sensspec.errors import InputError, option
from sensspec.inference.analysis import AnalysisSettings, Limit, goal_named
from sensspec.kernels.counting import Mask
from sensspec.measures.catalogue import NPV, OF_TABLE, PPV, RATES, SENSITIVITY, SPECIFICITY
from sensspec.measures.measure import Measure, TableMeasure
from sensspec.stats.distributions import Floats, percentile_interval
from sensspec.stats.estimate import Estimate
from sensspec.values.checks import NOBODY, Threshold

FLAGGED_SHARE = OF_TABLE["flagged_share"]
_COMPLEMENTS: dict[Measure, Measure] = {
    OF_TABLE["fnr"]: SENSITIVITY,
    OF_TABLE["fpr"]: SPECIFICITY,
    OF_TABLE["fdr"]: PPV,
    OF_TABLE["false_omission_rate"]: NPV,
}
_AGAINST_MISSES = SENSITIVITY, NPV, OF_TABLE["lr_negative"]
_AGAINST_ALARMS = SPECIFICITY, PPV, OF_TABLE["lr_positive"], FLAGGED_SHARE
RESAMPLES = 1_000
_BINS, _BINS_NEAR_CHOICE = 1_000, 50
_OUT_OF_BAG_CHANCE = math.exp(-1)
_RESAMPLED_MEASURES = (*RATES, PPV, NPV, OF_TABLE["youden"], OF_TABLE["flagged_share"])


def as_floor(limit: Limit) -> Limit:
    """Turn a ceiling on an error rate into the equivalent floor; leave any other limit as is."""
    if limit.is_floor or limit.measure not in _COMPLEMENTS:
        return limit
    floor = round(1 - limit.limit, 15)
    return replace(limit, measure=_COMPLEMENTS[limit.measure], limit=floor, is_floor=True)


def check_searchable(analysis: AnalysisSettings) -> None:
    """Refuse limits that no threshold moves, or that ask for a worse one."""
    for limit in analysis.limits:
        measure, sign, other = limit.measure, *((">=", "<=") if limit.is_floor else ("<=", ">="))
        given = option("require", f"{limit.name}{sign}{limit.limit:g}")
        if limit.average:
            plain = option("require", f"{measure.name}{sign}{limit.limit:g}")
            fix = f"Give {plain}." if isinstance(measure, TableMeasure) else "Drop it."
            raise InputError(f"{given} is an average, and a threshold is for one class. {fix}")
        if not isinstance(measure, TableMeasure) or measure is OF_TABLE["prevalence"]:
            raise InputError(
                f"{given} does not depend on the threshold. Drop it here, and give it to check."
            )
        if measure is analysis.cost:
            raise InputError(
                f"The threshold is chosen for the least cost, so {given} cannot move it. Drop it "
                "here, and give it to check."
            )
        if limit.is_floor != (measure.better == "higher"):
            turned = option("require", f"{limit.name}{other}{limit.limit:g}")
            raise InputError(
                f"{given} could be met by making more errors. Drop it, or give {turned}."
            )


def objective_of(analysis: AnalysisSettings, optimize: str | None) -> TableMeasure:
    """Return the measure to optimise among the thresholds that qualify."""
    named = None if optimize is None else goal_named("optimize", optimize, OF_TABLE)
    if chosen := analysis.cost or named:
        return chosen
    limited = {as_floor(limit).measure for limit in analysis.limits}
    misses, alarms = (bool(limited & {*kind}) for kind in (_AGAINST_MISSES, _AGAINST_ALARMS))
    if misses != alarms:
        return SPECIFICITY if misses else SENSITIVITY
    return OF_TABLE["youden"]


@dataclass(frozen=True)
class Search:
    """A search for the threshold that optimises `objective` within the requirements.

    `cells` always holds TP, FP, FN and TN at thresholds from the strictest to the loosest. `slack`
    is the tolerance for rounding.
    """

    analysis: AnalysisSettings
    objective: TableMeasure
    slack: float

    def qualifying(self, cells: Any) -> Mask:
        met = [
            limit.met_by(self._values(limit, cells), self.slack) for limit in self.analysis.limits
        ]
        return np.asarray(np.logical_and.reduce([np.ones(len(cells[0]), bool), *met]))

    def best(self, cells: Any, allowed: Mask | bool = True) -> NDArray[np.intp]:
        """Return the indices of the best thresholds that qualify, the most sensitive last."""
        found = _undominated(cells, np.flatnonzero(self.qualifying(cells) & allowed))
        merit = self.merit([cell[found] for cell in cells])
        top = merit.max(initial=-np.inf)
        scale = sum(self.objective.costs) if self.objective.costs else 1.0
        tie = self.slack * max(abs(top), scale) if np.isfinite(top) else 0.0
        return found.compress(merit >= top - tie)

    def merit(self, cells: Any) -> Floats:
        """Return the objective, signed so that higher is better, and -inf where undefined."""
        values = self.objective.at(self.analysis.prevalence).of(cells)
        values = values if self.objective.better == "higher" else -values
        return np.where(np.isnan(values), -np.inf, values)

    def nearest(self, cells: Any) -> int:
        """Return the index of the threshold whose worst shortfall is least."""
        found, total = _undominated(cells, np.arange(len(cells[0]))), sum(cell[0] for cell in cells)
        shortfalls = [
            limit.shortfall(self._values(limit, cells)) / (total if limit.in_cases else 1)
            for limit in self.analysis.limits
        ]
        largest = np.nan_to_num(np.max(shortfalls, axis=0)[found], nan=np.inf)
        return int(found[largest <= largest.min() + self.slack][-1])

    def cheapest_at_some_costs(self, cells: Any) -> NDArray[np.intp]:
        """Return the indices of the qualifying thresholds on their own convex hull in ROC space."""
        from scipy.optimize import isotonic_regression

        found = _undominated(cells, np.flatnonzero(self.qualifying(cells)))
        if len(found) < 3:
            return found
        # Along the hull, each further true positive costs ever more false positives.
        gained, lost = np.diff(cells[0][found]), np.diff(cells[1][found])
        return np.asarray(found[isotonic_regression(lost / gained, weights=gained).blocks])

    def _values(self, limit: Limit, cells: Any) -> Floats:
        assert isinstance(limit.measure, TableMeasure)
        if limit.in_cases:
            return np.asarray(sum(cells[cell] for cell in limit.measure.hits))
        return limit.measure.at(self.analysis.prevalence).of(cells)


def _undominated(cells: Any, positions: NDArray[np.intp]) -> NDArray[np.intp]:
    """Leave out thresholds that another beats on one count and equals on the other."""
    positions = positions.compress(np.diff(cells[0][positions], prepend=-1) > 0)
    return positions.compress(np.diff(cells[1][positions], append=np.inf) > 0)


class Resampled(NamedTuple):
    """Out-of-bag estimates, and the median, low and high `thresholds`, which may be "nobody"."""

    estimates: dict[str, Estimate]
    thresholds: tuple[Threshold, Threshold, Threshold]


def resampled(curve: Curve, search: Search, chosen: Threshold) -> Resampled | None:
    analysis = search.analysis
    sweep = curve.thinned(_BINS, [chosen], _BINS_NEAR_CHOICE)
    totals = sweep.bins()[:, 1].sum(axis=1, keepdims=True)
    positions, tested = [], []
    for drawn, left in _splits(curve, sweep, np.random.default_rng(analysis.settings.seed)):
        if drawn.any(axis=1).all() and left.any(axis=1).all():
            best = search.best(_cells(drawn, totals))
            if len(best):
                positions.append(best[-1])
                tested.append(_cells(left, totals)[:, best[-1]])
    if not tested:
        return None

    level, failed = analysis.settings.level, RESAMPLES - len(tested)
    note = "each resample chose its own threshold; the range is their spread, not an interval"
    if failed:
        note += f"; {failed:,} of {RESAMPLES:,} resamples gave no threshold"
    cells, found = np.array(tested).T, {}
    limited = (
        limit.measure for limit in analysis.limits if isinstance(limit.measure, TableMeasure)
    )
    for each in dict.fromkeys([*_RESAMPLED_MEASURES, *limited, search.objective]):
        measure = each.at(analysis.prevalence)
        value = float(measure.of(cells.mean(axis=1)))
        limits = percentile_interval(measure.of(cells), level)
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
    """Yield each resample's in-bag and out-of-bag mass, by class and bin."""

    def split(units: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        # As in a bootstrap, a unit is left out with chance 1/e, and the others make up the number.
        left = rng.binomial(units, _OUT_OF_BAG_CHANCE)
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
    """Return the cells at each threshold, with each class scaled to its size in the sample."""
    flagged = np.zeros((2, masses.shape[1] + 1))
    np.cumsum(masses, axis=1, out=flagged[:, 1:])
    flagged = flagged / flagged[:, -1:] * totals
    return np.concatenate([flagged, totals - flagged])
