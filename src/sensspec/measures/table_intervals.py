"""Which interval each form of measure of a 2x2 table gets."""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np

from sensspec.counts.scarce_truth import KnownRates, PartlyVerified
from sensspec.counts.table import NEGATIVES, NOT_COUNTED, POSITIVES, Cells, Table, among
from sensspec.design.proportions import SampledProportion
from sensspec.design.sample import Sample, drawn_method, drawn_shares
from sensspec.kernels.counting import Mask
from sensspec.measures.formula import Formula, likelihood_ratio_powers, share_of_class
from sensspec.measures.settings import Settings
from sensspec.measures.unseen import (
    Unseen,
    needs_unseen,
    unseen_in_cells,
    unseen_in_table,
    widened_by_draws,
)
from sensspec.measures.verification import corrected_estimate, known_estimate
from sensspec.stats.distributions import (
    Floats,
    bias_corrected_range,
    interval_hull,
    percentile_interval,
)
from sensspec.stats.estimate import Estimate
from sensspec.stats.proportions import (
    ONE_CLUSTER,
    koopman,
    log_interval,
    mover_ratio_limits,
    plain_proportion,
)

ONE_CLASS = "one class has no cases"
CLASS_IN_ONE_CLUSTER = "a class lies in one cluster only"


def table_estimate(
    formula: Formula, table: Table, settings: Settings, prevalence: float | None = None
) -> Estimate:
    level, adjusted = settings.level, formula.at(prevalence)
    if isinstance(table, KnownRates):
        return known_estimate(formula, table, prevalence)
    if isinstance(table, PartlyVerified):
        return _partly_verified(formula, table, settings, prevalence)
    if adjusted.needs(table.uncounted):
        return Estimate(math.nan, level=level, note=NOT_COUNTED[table.uncounted])
    if adjusted.within and table.sample.plain:
        x, n = table.cases_in(adjusted.hits), table.cases_in(adjusted.within)
        return plain_proportion(x, n, level, settings.interval, adjusted.undefined)
    if adjusted.within:
        hit, within = among(table.cell, adjusted.hits), among(table.cell, adjusted.within)
        unseen = unseen_in_table(adjusted, table, settings)
        return proportion(table.sample, hit, within, settings, unseen, adjusted.undefined)
    value = adjusted.of_table(table)
    if math.isnan(value):
        lacking = prevalence is not None and not table.has_both_classes
        return Estimate(value, level=level, note=ONE_CLASS if lacking else adjusted.undefined)
    if prevalence is not None and formula.hits == POSITIVES:
        return Estimate(prevalence, level=level, note="it was given")
    if table.degrees_of_freedom < 1:
        return Estimate(value, level=level, note=ONE_CLUSTER)
    if prevalence is not None and formula.is_predictive:
        top, bottom = (share_of_class(cell).of(table.masses) for cell in formula.within)
        ratio = float(top / bottom) if bottom else math.inf
        found = _ratio_estimate(table, likelihood_ratio_powers(formula.within), ratio, settings)
        assert found is not None
        return _through_bayes(found, formula, value, prevalence)
    if adjusted.powers and (found := _ratio_estimate(table, adjusted.powers, value, settings)):
        return found
    usual, *others = map(adjusted.of, _draws(table, settings))
    limits = (
        percentile_interval(usual, level)
        if table.sample.plain
        else bias_corrected_range(usual, value, level)
    )
    found = Estimate(value, *interval_hull(limits, value), level, drawn_method(table.sample))
    return widened_by_draws(found, others) if needs_unseen(table.sample, settings) else found


def proportion(
    sample: Sample, hit: Mask, within: Mask, settings: Settings, unseen: Unseen, undefined: str = ""
) -> Estimate:
    """Estimate the share of the cases `within` that are a `hit`, under any design."""
    x, n = int(sample.count[hit & within].sum()), int(sample.count[within].sum())
    if sample.plain or n == 0:
        return plain_proportion(x, n, settings.level, settings.interval, undefined)
    share, level = SampledProportion.of(sample, hit, within), settings.level
    if math.isnan(size := share.precision.size):
        return Estimate(share.value, level=level, note=ONE_CLUSTER, numerator=x, denominator=n)
    found = share.estimate(level)
    if settings.interval != "korn-graubard":
        found = unseen.widen(found, share.variance(level))
    return replace(found, numerator=x, denominator=n, effective_size=size)


def _partly_verified(
    formula: Formula, table: PartlyVerified, settings: Settings, prevalence: float | None
) -> Estimate:
    adjusted = formula.at(prevalence)
    if plain := table.plain_for(adjusted.hits, adjusted.within):
        found = table_estimate(adjusted, plain, settings)
        if not (math.isnan(found.value) and table.unchecked_calls):
            return found
    if prevalence is not None and formula.hits == POSITIVES:
        return Estimate(prevalence, level=settings.level, note="it was given")
    return corrected_estimate(formula, table, settings, prevalence)


def cautious_estimate(
    formula: Formula, table: Table, settings: Settings, prevalence: float | None
) -> Estimate:
    """Estimate a measure for a gate; PPV and NPV at a prevalence use the two rates' bounds."""
    found = table_estimate(formula, table, settings, prevalence)
    if prevalence is None or not formula.is_predictive or math.isnan(found.lower):
        return found
    top, bottom = (table_estimate(share_of_class(c), table, settings) for c in formula.within)
    return predictive_value(formula, top, bottom, found.value, prevalence)


def predictive_value(
    formula: Formula, top: Estimate, bottom: Estimate, value: float, prevalence: float
) -> Estimate:
    """Estimate PPV or NPV from a call's rate in the positives (`top`) and in the negatives."""
    ratio = Estimate(math.nan, *mover_ratio_limits(top, bottom), top.level, "mover")
    return _through_bayes(ratio, formula, value, prevalence)


def _ratio_estimate(
    table: Table, powers: tuple[tuple[Cells, int], ...], value: float, settings: Settings
) -> Estimate | None:
    """Estimate a likelihood ratio or odds ratio, allowing for an unseen unit where needed."""
    found = _conventional_ratio(table, powers, value, settings.level)
    if found is None or not needs_unseen(table.sample, settings):
        return found

    def ratio(cells: Floats) -> Floats:
        return np.asarray(np.prod([cells[list(c)].sum(axis=0) ** x for c, x in powers], axis=0))

    return widened_by_draws(found, map(ratio, _draws(table, settings)[1:]))


def _conventional_ratio(
    table: Table, powers: tuple[tuple[Cells, int], ...], value: float, level: float
) -> Estimate | None:
    """Return a ratio's log-scale Wald interval, or else Koopman's if it is a likelihood ratio."""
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
    return Estimate(value, *interval_hull(koopman(*counts, level), value), level, "koopman")


def _through_bayes(ratio: Estimate, formula: Formula, value: float, prevalence: float) -> Estimate:
    """Turn a likelihood ratio's limits into a predictive value's (Mercaldo et al. 2007)."""

    def chance(limit: float) -> float:
        odds = limit * prevalence / (1 - prevalence)
        negative = 1 / (1 + odds)
        if formula.hits[0] in NEGATIVES:
            return negative
        return 1.0 if math.isinf(odds) else odds * negative

    lower, upper = interval_hull((value, value), chance(ratio.lower), chance(ratio.upper))
    return replace(ratio, value=value, lower=lower, upper=upper, method=f"bayes-{ratio.method}")


def draw_table(table: Table, rng: np.random.Generator, settings: Settings) -> list[Floats]:
    # An effective size is itself unsure, so it gets a whole case a cell, as in Korn-Graubard.
    prior, level = np.full(4, 0.5 if table.sample.plain else 1.0), settings.level
    unseen = unseen_in_cells(table, settings)
    return drawn_shares(
        table.cell, table.sample, prior, table.case_masses(level), unseen, rng, level
    )


@lru_cache(maxsize=2)
def _draws(table: Table, settings: Settings) -> list[Floats]:
    """Return the posterior draws of a table, cached because all its measures share them."""
    return draw_table(table, np.random.default_rng(settings.seed), settings)
