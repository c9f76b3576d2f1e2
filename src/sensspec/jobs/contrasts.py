"""The difference in a measure between two models, paired if they share their cases."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sensspec.jobs.aims import Terms
from sensspec.sources.cases import Cases
from sensspec.stats.differences import (
    drawn_difference,
    fisher_p,
    miettinen_nurminen,
    paired_difference,
    wald_difference,
    weighted_sum,
)
from sensspec.stats.distributions import Floats
from sensspec.stats.estimate import Estimate
from sensspec.stats.placements import auc_variance, place
from sensspec.stats.proportions import ONE_CLUSTER, share_of
from sensspec.stats.sample import Codes, Sample
from sensspec.stats.threads import in_threads
from sensspec.tables.estimation import among, cell_of, draw_cells, draw_table, drawn_by
from sensspec.tables.labels import Label
from sensspec.tables.measure import FN, FP, TN, TP, Measure
from sensspec.tables.measures import MEASURES
from sensspec.tables.resolution_error import note_on_widening
from sensspec.tables.roc import Roc
from sensspec.tables.settings import Settings
from sensspec.tables.two_by_two import TwoByTwo

# The cells of the two models for each of the eight kinds of paired case.
_A_CELLS = np.array([TP, FP, FN, TN, TP, FP, FN, TN])
_B_CELLS = np.array([TP, FP, TP, FP, FN, TN, FN, TN])


@dataclass(frozen=True)
class TablePair:
    """Two tables, and if they are paired, the kind of each entry of their joint `sample`."""

    a: TwoByTwo
    b: TwoByTwo
    joint: tuple[Codes, Sample] | None = None

    def difference(
        self, measure: Measure, settings: Settings, prevalence: float | None
    ) -> Estimate:
        """The measure of `a` minus that of `b`."""
        level, there = settings.level, measure.at(prevalence)
        value = self.a._value(measure, prevalence) - self.b._value(measure, prevalence)
        if math.isnan(value):
            note = (
                measure.undefined
                if there.of_one_class
                else "a model's value is undefined or infinite"
            )
            return Estimate(value, level=level, note=note, p=math.nan)
        if there.within and self.joint is None:
            return unpaired_difference(self.a, self.b, there, level)
        if self.joint is not None and (there.of_one_class or len(there.within) == 4):
            kind, sample = self.joint
            a, b = _A_CELLS[kind], _B_CELLS[kind]
            hits = among(a, there.hits), among(b, there.hits)
            return paired_difference(sample, *hits, among(a, there.within), level)
        if self.a._entries.degrees_of_freedom < 1:
            return Estimate(value, level=level, note=ONE_CLUSTER, p=math.nan)
        first, second = self._draws(settings)
        with np.errstate(invalid="ignore"):
            draws = there.of(first) - there.of(second)
        return drawn_difference(value, draws, level, drawn_by(self.a._entries.sample))

    def cost_difference(self, terms: Terms, prevalence: float) -> Estimate:
        assert terms.costs is not None and terms.cost is not None
        if self.a._entries.sample.cluster is not None:  # clusters link the two error rates
            return self.difference(terms.cost, terms.settings, prevalence)

        def parts(level: float) -> list[Estimate]:
            settings = replace(terms.settings, level=level)
            return [self.difference(MEASURES[name], settings, None) for name in ("fnr", "fpr")]

        weights = terms.costs[0] * prevalence, terms.costs[1] * (1 - prevalence)
        return weighted_sum(parts, weights, terms.settings.level)

    def discordant_shares(self, measure: Measure) -> tuple[float, float]:
        """Of the cases that a paired rate counts, the shares hit by `a` alone and by `b` alone."""
        assert self.joint is not None
        kind, sample = self.joint
        a, b = (among(cells[kind], measure.hits) for cells in (_A_CELLS, _B_CELLS))
        within = among(_A_CELLS[kind], measure.within)
        return share_of(sample, a & ~b, within), share_of(sample, b & ~a, within)

    def _draws(self, settings: Settings) -> tuple[Floats, Floats]:
        rng, level = np.random.default_rng(settings.seed), settings.level
        if self.joint is None:
            return draw_table(self.a._entries, rng, level), draw_table(self.b._entries, rng, level)
        unit = self.a._entries.case_masses(level)[_A_CELLS]
        drawn = draw_cells(*self.joint, np.full(8, 0.5), unit, rng, level)
        return np.eye(4)[:, _A_CELLS] @ drawn, np.eye(4)[:, _B_CELLS] @ drawn


def paired_tables(cases: Cases, a: str, b: str, label: Label | None = None) -> TablePair:
    first = cell_of(cases.positive(label), cases.flagged(a, label))
    kind, sample = cases.sample.pooled(first + np.uint8(4) * ~cases.flagged(b, label), 8)
    tables = (TwoByTwo._of(cells[kind], sample) for cells in (_A_CELLS, _B_CELLS))
    return TablePair(next(tables), next(tables), (kind, sample))


def effective_counts(table: TwoByTwo, measure: Measure, level: float) -> tuple[float, float]:
    """The hits and the cases of a proportion, as so many independent cases."""
    cell, sample = table._entries.cell, table._entries.sample
    hit, within = among(cell, measure.hits), among(cell, measure.within)
    size = sample.effective_size(hit, within, level)
    return (int(sample.count[hit].sum()) if sample.plain else table._value(measure) * size), size


def unpaired_difference(a: TwoByTwo, b: TwoByTwo, measure: Measure, level: float) -> Estimate:
    counts = *effective_counts(a, measure, level), *effective_counts(b, measure, level)
    difference = miettinen_nurminen(*counts, level)
    if a._entries.sample.plain and b._entries.sample.plain:
        return replace(difference, p_exact=fisher_p(*map(int, counts)))
    return difference


def auc_difference(
    curves: tuple[Roc, Roc], names: tuple[str, str], cases: Cases | None, level: float
) -> Estimate:
    """DeLong's test, or Obuchowski's under clusters."""
    a, b = curves
    value = a._area.value - b._area.value
    if a._area.df < 1:
        return Estimate(value, level=level, note=ONE_CLUSTER, p=math.nan)
    if cases is None:
        variance = a._area.variance + b._area.variance
    else:
        scores = [cases.scores[name].oriented for name in names]
        placing = partial(place, positive=cases.truth, mass=cases.sample.mass)
        placed = in_threads(placing, scores, 2 * len(cases.truth))
        variance = auc_variance(
            placed[0].influence - placed[1].influence, cases.truth, cases.sample
        )

    def parts(at: float) -> list[Estimate]:
        first, second = (curve._auc_as_grouped(Settings(at)) for curve in curves)
        return [first, Estimate(-second.value, -second.upper, -second.lower)]

    bias = a._auc_error_bound + b._auc_error_bound
    if variance > 0:
        found = wald_difference(value, variance, level, a._variance_name, bias)
    else:  # with no variance to go by, the curves' own intervals give a cautious one
        found = weighted_sum(parts, (1, 1), level, bias)
    lower, upper = max(found.lower, -1.0), min(found.upper, 1.0)
    return replace(found, lower=lower, upper=upper, note=note_on_widening(bias) if bias else None)
