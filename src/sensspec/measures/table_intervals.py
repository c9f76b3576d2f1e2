"""Which interval each form of measure of a 2x2 table gets."""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np

from sensspec.counts.scarce_truth import KnownRates, PartlyVerified
from sensspec.counts.table import NEGATIVES, NOT_COUNTED, POSITIVES, Cells, Table, among
from sensspec.kernels.counting import Codes
from sensspec.measures.corrected import corrected_estimate, known_estimate
from sensspec.measures.formula import Formula, likelihood_ratio_powers, share_of_class
from sensspec.measures.settings import Settings
from sensspec.stats.distributions import Floats, central_range, stretched, wide_range
from sensspec.stats.estimate import Estimate
from sensspec.stats.proportions import ONE_CLUSTER, plain_proportion, proportion
from sensspec.stats.ratios import koopman, log_interval, recovered_ratio
from sensspec.stats.sample import Sample, totals_by
from sensspec.stats.unseen import IN_RATES, widened_by_draws

DRAWS = 10_000
ONE_CLASS = "one class has no cases"


def table_estimate(
    formula: Formula, table: Table, settings: Settings, prevalence: float | None = None
) -> Estimate:
    level, there = settings.level, formula.at(prevalence)
    if isinstance(table, KnownRates):
        return known_estimate(formula, table, prevalence)
    if isinstance(table, PartlyVerified):
        return _partly_verified(formula, table, settings, prevalence)
    if there.needs(table.uncounted):
        return Estimate(math.nan, level=level, note=NOT_COUNTED[table.uncounted])
    if there.within and table.sample.plain:
        x, n = table.cases_in(there.hits), table.cases_in(there.within)
        return plain_proportion(x, n, level, settings.interval, there.undefined)
    if there.within:
        hit, within = among(table.cell, there.hits), among(table.cell, there.within)
        how, why = settings.interval_for(table.sample), there.undefined
        unseen = table.unseen(IN_RATES, there.hits, there.within) if within.any() else None
        return proportion(
            table.sample, hit, within, level=level, interval=how, undefined=why, unseen=unseen
        )
    value = there.of_table(table)
    if math.isnan(value):
        lacking = prevalence is not None and not table.has_both_classes
        return Estimate(value, level=level, note=ONE_CLASS if lacking else there.undefined)
    if prevalence is not None and formula.hits == POSITIVES:
        return Estimate(prevalence, level=level, note="it was given")
    if table.degrees_of_freedom < 1:
        return Estimate(value, level=level, note=ONE_CLUSTER)
    if prevalence is not None and formula.is_predictive:
        top, bottom = (share_of_class(cell).of(table.masses) for cell in formula.within)
        ratio = float(top / bottom) if bottom else math.inf
        found = _ratio(table, likelihood_ratio_powers(formula.within), ratio, settings)
        assert found is not None
        return _through_bayes(found, formula, value, prevalence)
    if there.powers and (found := _ratio(table, there.powers, value, settings)):
        return found
    usual, *others = map(there.of, _draws(table, settings))
    limits = central_range(usual, level) if table.sample.plain else wide_range(usual, value, level)
    found = Estimate(value, *stretched(limits, value), level, drawn_by(table.sample))
    return widened_by_draws(found, others) if needs_unseen(table.sample, settings) else found


def _partly_verified(
    formula: Formula, table: PartlyVerified, settings: Settings, prevalence: float | None
) -> Estimate:
    there = formula.at(prevalence)
    if plain := table.plain_for(there.hits, there.within):
        found = table_estimate(there, plain, settings)
        if not (math.isnan(found.value) and table.unchecked_calls):
            return found
    if prevalence is not None and formula.hits == POSITIVES:
        return Estimate(prevalence, level=settings.level, note="it was given")
    return corrected_estimate(formula, table, settings, prevalence)


def needs_unseen(sample: Sample, settings: Settings) -> bool:
    return settings.allows_for_unseen and not sample.plain


def cautious_estimate(
    formula: Formula, table: Table, settings: Settings, prevalence: float | None
) -> Estimate:
    """For a gate: a predictive value's bounds are then as cautious as those on the two rates."""
    found = table_estimate(formula, table, settings, prevalence)
    if prevalence is None or not formula.is_predictive or math.isnan(found.lower):
        return found
    top, bottom = (table_estimate(share_of_class(c), table, settings) for c in formula.within)
    return predictive_value(formula, top, bottom, found.value, prevalence)


def predictive_value(
    formula: Formula, top: Estimate, bottom: Estimate, value: float, prevalence: float
) -> Estimate:
    """Return its interval from those of a call's share of the positives and of the negatives."""
    ratio = Estimate(math.nan, *recovered_ratio(top, bottom), top.level, "mover")
    return _through_bayes(ratio, formula, value, prevalence)


def _ratio(
    table: Table, powers: tuple[tuple[Cells, int], ...], value: float, settings: Settings
) -> Estimate | None:
    """A likelihood ratio or an odds ratio, with a unit added to any one cell if that is needed."""
    found = _seen_ratio(table, powers, value, settings.level)
    if found is None or not needs_unseen(table.sample, settings):
        return found

    def ratio(cells: Floats) -> Floats:
        return np.asarray(np.prod([cells[list(c)].sum(axis=0) ** x for c, x in powers], axis=0))

    return widened_by_draws(found, map(ratio, _draws(table, settings)[1:]))


def _seen_ratio(
    table: Table, powers: tuple[tuple[Cells, int], ...], value: float, level: float
) -> Estimate | None:
    """Normal on the log scale; else Koopman's interval, which only a likelihood ratio has."""
    sample = table.sample
    if 0 < value < math.inf:
        influence = np.zeros(len(table.cell))  # on the logarithm
        for cells, power in powers:
            influence += power * among(table.cell, cells) / table.masses[list(cells)].sum()
        spread = float(sample.count @ influence**2)
        variance = spread if sample.plain else sample.variance(influence)
        if variance > 1e-28:
            limits = log_interval(value, variance, level, table.degrees_of_freedom)
            return Estimate(value, *limits, level, "log")
    (top, _), (within, _), (bottom, _), _ = powers
    if within != POSITIVES:
        return None
    counts = *table.effective(top, POSITIVES, level), *table.effective(bottom, NEGATIVES, level)
    return Estimate(value, *stretched(koopman(*counts, level), value), level, "koopman")


def _through_bayes(ratio: Estimate, formula: Formula, value: float, prevalence: float) -> Estimate:
    """A predictive value's limits from its likelihood ratio's (Mercaldo et al. 2007)."""

    def chance(limit: float) -> float:
        odds = limit * prevalence / (1 - prevalence)
        negative = 1 / (1 + odds)
        if formula.hits[0] in NEGATIVES:
            return negative
        return 1.0 if math.isinf(odds) else odds * negative

    lower, upper = stretched((value, value), chance(ratio.lower), chance(ratio.upper))
    return replace(ratio, value=value, lower=lower, upper=upper, method=f"bayes-{ratio.method}")


def drawn_by(sample: Sample) -> str:
    return "dirichlet" if sample.plain else "bayesian-bootstrap"


def draw_cells(
    cell: Codes,
    sample: Sample,
    prior: Floats,
    unit: Floats,
    unseen: Floats | None,
    rng: np.random.Generator,
    level: float,
) -> list[Floats]:
    """Shares that the cells might have, a row each, after adding `prior` cases of `unit` mass.

    More sets of draws follow the first: one for each cell whose `unseen` unit outweighs its prior,
    in which that unit takes the prior's place.
    """
    if sample.plain:  # the same distribution from one draw a cell
        shape = np.bincount(cell, sample.count, len(prior)) + prior
        found = [rng.standard_gamma(shape, (DRAWS, len(prior)))]
    else:
        cell, sample = sample.fewer_entries(cell, len(prior), rng)
        blocks = [totals_by(block, cell, len(prior)) for block in sample.draws(rng, DRAWS, level)]
        seen = np.concatenate(blocks)
        found = [seen + rng.standard_gamma(prior, (DRAWS, len(prior))) * unit]
        for index, mass in enumerate(() if unseen is None else unseen):
            if mass > prior[index] * unit[index]:
                found.append(found[0].copy())
                found[-1][:, index] = seen[:, index] + rng.standard_exponential(DRAWS) * mass
    return [np.ascontiguousarray((x / x.sum(axis=1, keepdims=True)).T) for x in found]


def draw_table(table: Table, rng: np.random.Generator, settings: Settings) -> list[Floats]:
    # An effective size is itself unsure, so it gets a whole case a cell, as in Korn-Graubard.
    prior, level = np.full(4, 0.5 if table.sample.plain else 1.0), settings.level
    unseen = table.unseen_masses(IN_RATES) if needs_unseen(table.sample, settings) else None
    return draw_cells(table.cell, table.sample, prior, table.case_masses(level), unseen, rng, level)


@lru_cache(maxsize=2)
def _draws(table: Table, settings: Settings) -> list[Floats]:
    """The same draws serve all the measures of a table."""
    return draw_table(table, np.random.default_rng(settings.seed), settings)
