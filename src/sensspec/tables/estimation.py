"""Which interval each kind of measure gets."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from sensspec.stats.distributions import Floats, central_range, stretched, wide_range
from sensspec.stats.estimate import Estimate
from sensspec.stats.proportions import ONE_CLUSTER, proportion, share_of
from sensspec.stats.ratios import koopman, log_interval
from sensspec.stats.sample import Codes, Mask, Sample, totals_by
from sensspec.tables.measure import FN, FP, NEGATIVES, POSITIVES, TN, TP, Cells, Measure
from sensspec.tables.measures import MEASURES
from sensspec.tables.settings import Settings

DRAWS = 10_000

# The likelihood ratio behind each predictive value, and whether it is the chance of a positive.
PREDICTIVE = {
    "ppv": ("lr_positive", True),
    "fdr": ("lr_positive", False),
    "false_omission_rate": ("lr_negative", True),
    "npv": ("lr_negative", False),
}


def cell_of(positive: Mask, flagged: Mask) -> Codes:
    """TP, FP, FN or TN for each entry."""
    return np.asarray((~flagged).view(np.uint8) * np.uint8(2) + (~positive).view(np.uint8))


def among(cell: Codes, cells: Cells) -> Mask:
    return np.array([each in cells for each in range(4)])[cell]


@dataclass(frozen=True, eq=False)
class Entries:
    """A sample whose entries each lie in one `cell` of a 2x2 table."""

    cell: Codes
    sample: Sample

    @cached_property
    def masses(self) -> Floats:
        return np.bincount(self.cell, self.sample.mass, 4).astype(np.float64)

    def value(self, measure: Measure) -> float:
        # Scaling by a power of two is exact, and keeps products of huge weights finite.
        return float(measure.of(np.ldexp(self.masses, -math.frexp(self.masses.sum())[1])))

    def estimate(self, measure: Measure, settings: Settings, prevalence: float | None) -> Estimate:
        level, name, measure = settings.level, measure.name, measure.at(prevalence)
        if measure.within:
            hit, within = among(self.cell, measure.hits), among(self.cell, measure.within)
            how, why = settings.interval, measure.undefined
            return proportion(self.sample, hit, within, level=level, interval=how, undefined=why)
        value = self.value(measure)
        if math.isnan(value):
            lacking = prevalence is not None and math.isnan(self.value(MEASURES["youden"]))
            note = MEASURES["youden"].undefined if lacking else measure.undefined
            return Estimate(value, level=level, note=note)
        if prevalence is not None and name == "prevalence":
            return Estimate(prevalence, level=level, note="it was given")
        if self.degrees_of_freedom < 1:
            return Estimate(value, level=level, note=ONE_CLUSTER)
        if prevalence is not None and name in PREDICTIVE:
            ratio = self.estimate(MEASURES[PREDICTIVE[name][0]], settings, None)
            return through_bayes(ratio, name, value, prevalence)
        if measure.powers and (found := self._ratio(measure, value, level)):
            return found
        draws = measure.of(_draws(self, settings.seed, level))
        limits = (
            central_range(draws, level) if self.sample.plain else wide_range(draws, value, level)
        )
        return Estimate(value, *stretched(limits, value), level, drawn_by(self.sample))

    @cached_property
    def degrees_of_freedom(self) -> float:
        """One less than the clusters of the class that has fewer; infinite without clusters."""
        if self.sample.cluster is None:
            return math.inf
        units = (self.sample.units(among(self.cell, side)) for side in (POSITIVES, NEGATIVES))
        return min(count for count in units if count) - 1

    def effective(self, cell: int, level: float) -> tuple[float, float]:
        """The effective cases in a cell, and in its true class."""
        hit = self.cell == cell
        within = among(self.cell, POSITIVES if cell in POSITIVES else NEGATIVES)
        size = self.sample.effective_size(hit, within, level)
        return (share_of(self.sample, hit, within) * size if size else 0.0), size

    def case_masses(self, level: float) -> Floats:
        """For each cell, the mass that one effective case of its true class stands for."""
        if self.sample.plain:
            return np.ones(4)
        masses, sizes = self.masses, [self.effective(cell, level)[1] for cell in (TP, FP)]
        if self.sample.cluster is None:  # a few light errors must not pass for many cases
            sides = (among(self.cell, side) for side in (POSITIVES, NEGATIVES))
            sizes = [
                n and min(n, self.sample.kish_size(s)) for n, s in zip(sizes, sides, strict=True)
            ]
        totals = masses[TP] + masses[FN], masses[FP] + masses[TN]
        each = [
            t / s if s else sum(totals) / sum(sizes) for t, s in zip(totals, sizes, strict=True)
        ]
        return np.array(each * 2)

    def _ratio(self, measure: Measure, value: float, level: float) -> Estimate | None:
        if 0 < value < math.inf:
            influence = np.zeros(len(self.cell))
            for cells, power in measure.powers:
                influence += power * among(self.cell, cells) / self.masses[list(cells)].sum()
            plain = float(self.sample.count @ influence**2)
            variance = plain if self.sample.plain else self.sample.variance(influence)
            if variance > 1e-28:
                limits = log_interval(value, variance, level, self.degrees_of_freedom)
                return Estimate(value, *limits, level, "log")
        (top, _), (within, _), (bottom, _), _ = measure.powers
        if within != POSITIVES:
            return None
        counts = *self.effective(top[0], level), *self.effective(bottom[0], level)
        return Estimate(value, *stretched(koopman(*counts, level), value), level, "koopman")


def through_bayes(ratio: Estimate, name: str, value: float, prevalence: float) -> Estimate:
    """A predictive value's limits from its likelihood ratio's (Mercaldo et al. 2007)."""

    def chance(limit: float) -> float:
        odds = limit * prevalence / (1 - prevalence)
        negative = 1 / (1 + odds)
        return (1.0 if math.isinf(odds) else odds * negative) if PREDICTIVE[name][1] else negative

    lower, upper = stretched((value, value), chance(ratio.lower), chance(ratio.upper))
    return replace(ratio, value=value, lower=lower, upper=upper, method=f"bayes-{ratio.method}")


def drawn_by(sample: Sample) -> str:
    return "dirichlet" if sample.plain else "bayesian-bootstrap"


def draw_cells(
    cell: Codes, sample: Sample, prior: Floats, unit: Floats, rng: np.random.Generator, level: float
) -> Floats:
    """Shares that the cells might have, a row each, after adding `prior` cases of `unit` mass."""
    if sample.plain:  # the same distribution from one draw a cell
        shape = np.bincount(cell, sample.count, len(prior)) + prior
        drawn = rng.standard_gamma(shape, (DRAWS, len(prior)))
    else:
        cell, sample = sample.fewer_entries(cell, len(prior), rng)
        blocks = [totals_by(block, cell, len(prior)) for block in sample.draws(rng, DRAWS, level)]
        drawn = np.concatenate(blocks) + rng.standard_gamma(prior, (DRAWS, len(prior))) * unit
    return np.ascontiguousarray((drawn / drawn.sum(axis=1, keepdims=True)).T)


def draw_table(entries: Entries, rng: np.random.Generator, level: float) -> Floats:
    # An effective size is itself unsure, so it gets a whole case a cell, as in Korn-Graubard.
    prior = np.full(4, 0.5 if entries.sample.plain else 1.0)
    return draw_cells(entries.cell, entries.sample, prior, entries.case_masses(level), rng, level)


@lru_cache(maxsize=2)
def _draws(entries: Entries, seed: int, level: float) -> Floats:
    """One set of draws serves all the measures of a table."""
    return draw_table(entries, np.random.default_rng(seed), level)
