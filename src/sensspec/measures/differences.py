"""A measure of model `a` minus that of `b`, paired if they share their cases."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from sensspec.counts.matrix import class_cells
from sensspec.counts.models import A_CELLS, B_CELLS, CurvePair, MatrixPair, RiskPair, TablePair
from sensspec.counts.table import EVERYONE, FN, FP, NOT_COUNTED, among
from sensspec.design.proportions import PairedProportions
from sensspec.design.sample import Sample, drawn_method, drawn_shares
from sensspec.kernels.counting import Mask
from sensspec.kernels.threads import in_threads
from sensspec.measures.curve_intervals import (
    auc_as_grouped,
    auc_error_bound,
    note_on_widening,
    widened,
)
from sensspec.measures.formula import Formula, share_of_class
from sensspec.measures.matrix_intervals import (
    draw_matrix,
    draws_for,
    overall,
    overall_value,
    prior_masses,
    with_prior,
)
from sensspec.measures.settings import Settings
from sensspec.measures.table_intervals import draw_table, table_estimate
from sensspec.measures.unseen import (
    IN_RATE_DIFFERENCES,
    needs_unseen,
    unseen_in_pair,
    unseen_in_paired_cells,
    widened_auc_difference,
    widened_paired,
    with_limits,
    with_lost_case,
)
from sensspec.stats.differences import (
    drawn_difference,
    fisher_p,
    miettinen_nurminen,
    tango,
    wald_difference,
    weighted_sum,
)
from sensspec.stats.distributions import Floats, binomial_tail
from sensspec.stats.estimate import Estimate, negated
from sensspec.stats.proportions import ONE_CLUSTER


def table_difference(
    formula: Formula, pair: TablePair, settings: Settings, prevalence: float | None
) -> Estimate:
    a, b, level, adjusted = pair.a, pair.b, settings.level, formula.at(prevalence)
    value = formula.of_table(a, prevalence) - formula.of_table(b, prevalence)
    if math.isnan(value):
        why = (
            adjusted.undefined
            if adjusted.of_one_class
            else "a model's value is undefined or infinite"
        )
        why = NOT_COUNTED[a.uncounted] if adjusted.needs(a.uncounted) else why
        return Estimate(value, level=level, note=why, p=math.nan)
    cautious = needs_unseen(a.sample, settings) or needs_unseen(b.sample, settings)
    if adjusted.within and pair.joint is None and cautious:
        return difference_of_intervals(partial(table_estimate, adjusted), pair, settings)
    if adjusted.within and pair.joint is None:
        counts = [
            x for table in (a, b) for x in table.effective(adjusted.hits, adjusted.within, level)
        ]
        found = miettinen_nurminen(counts[0], counts[1], counts[2], counts[3], level)
        whole = a.sample.plain and b.sample.plain
        return replace(found, p_exact=fisher_p(*map(int, counts))) if whole else found
    if pair.joint is not None and (adjusted.of_one_class or adjusted.within == EVERYONE):
        return paired_proportions(adjusted, pair, settings)
    if a.degrees_of_freedom < 1:
        return Estimate(value, level=level, note=ONE_CLUSTER, p=math.nan)
    with np.errstate(invalid="ignore"):
        sets = [adjusted.of(x) - adjusted.of(y) for x, y in _draw_tables(pair, settings)]
        return drawn_difference(value, sets, level, drawn_method(a.sample, with_unseen=cautious))


def _draw_tables(pair: TablePair, settings: Settings) -> list[tuple[Floats, Floats]]:
    """Return sets of draws of the two models' cells. Each but the first has one unseen unit."""
    rng, level, a = np.random.default_rng(settings.seed), settings.level, pair.a
    if pair.joint is None:
        (first, *firsts), (second, *seconds) = (draw_table(t, rng, settings) for t in (a, pair.b))
        return [(first, second), *((x, second) for x in firsts), *((first, x) for x in seconds)]
    unseen = unseen_in_paired_cells(pair, settings)
    prior, unit = np.full(8, 0.5), a.case_masses(level)[A_CELLS]
    sets = drawn_shares(*pair.joint, prior, unit, unseen, rng, level)
    return [(np.eye(4)[:, A_CELLS] @ each, np.eye(4)[:, B_CELLS] @ each) for each in sets]


def paired_hits(rate: Formula, pair: TablePair) -> tuple[Sample, Mask, Mask, Mask]:
    """Return the sample, the entries that each model hits, and those that the proportion counts."""
    assert pair.joint is not None
    kind, sample = pair.joint
    a, b = A_CELLS[kind], B_CELLS[kind]
    return sample, among(a, rate.hits), among(b, rate.hits), among(a, rate.within)


def paired_proportions(
    rate: Formula, pair: TablePair, settings: Settings, *, corrected: bool = False
) -> Estimate:
    """Estimate the difference in a proportion of the same cases, by Tango's method."""
    (sample, a, b, within), level = paired_hits(rate, pair), settings.level
    if sample.plain:
        gains, losses, n = (int(sample.count[m & within].sum()) for m in (a & ~b, b & ~a, within))
        exact = min(1.0, 2 * float(binomial_tail(max(gains, losses), gains + losses, 0.5)))
        return replace(tango(gains, losses, n, level, corrected=corrected), p_exact=exact)
    paired = PairedProportions.of(sample, a, b, within)
    if math.isnan(paired.precision.size):
        return Estimate(paired.gained - paired.lost, level=level, note=ONE_CLUSTER, p=math.nan)
    found = paired.estimate(level, corrected=corrected)
    return widened_paired(found, paired, unseen_in_pair(rate, pair, settings))


def cost_difference(
    costs: tuple[float, float], pair: TablePair, settings: Settings, prevalence: float
) -> Estimate:
    """Estimate a cost difference as a weighted sum of independent differences in error rates."""

    def parts(level: float) -> list[Estimate]:
        at = replace(settings, level=level)
        return [table_difference(share_of_class(cell), pair, at, None) for cell in (FN, FP)]

    return weighted_sum(parts, (costs[0] * prevalence, costs[1] * (1 - prevalence)), settings.level)


def matrix_difference(formula: Formula, pair: MatrixPair, settings: Settings) -> Estimate:
    """Estimate the difference in a measure over all the classes of two matrices."""
    level, matrices = settings.level, (pair.a, pair.b)
    # Accuracy is a proportion, so it is compared as one.
    if formula.of_matrix and formula.within and not pair.a.classes.background:
        if pair.joint is None:
            tables = TablePair(pair.a.right_and_wrong(), pair.b.right_and_wrong())
            return table_difference(formula, tables, settings, None)
        truth, a, b, sample = pair.joint
        tables = TablePair.of(np.ones(len(truth), bool), a == truth, b == truth, sample)
        return table_difference(formula, tables, settings, None)
    value = overall_value(formula, pair.a) - overall_value(formula, pair.b)
    if math.isnan(value) or pair.a.sample.degrees_of_freedom < 1:
        note = "a model's value is undefined" if math.isnan(value) else ONE_CLUSTER
        return Estimate(value, level=level, note=note, p=math.nan)
    rng, statistics = np.random.default_rng(settings.seed), [overall(formula, m) for m in matrices]
    blocks: list[list[Floats]] = [[], []]
    with np.errstate(all="ignore"):
        for side, cells in _draw_matrices(pair, rng, settings):
            blocks[side].append(statistics[side](cells))
    first, second = (np.concatenate(each, axis=-1) for each in blocks)
    shared = min(first.shape[-1], second.shape[-1])
    sets = first[:, :shared] - second[:, :shared]
    return drawn_difference(
        value, sets, level, drawn_method(pair.a.sample, with_unseen=len(sets) > 1)
    )


def _draw_matrices(
    pair: MatrixPair, rng: np.random.Generator, settings: Settings
) -> Iterator[tuple[int, Floats]]:
    """Yield blocks of drawn cells, each with its model's index. Paired models share the draws."""
    if pair.joint is None:
        for side, matrix in enumerate((pair.a, pair.b)):
            yield from ((side, cells) for cells in draw_matrix(matrix, rng, settings))
        return
    classes = pair.a.size
    units = [prior_masses(each, settings, IN_RATE_DIFFERENCES) for each in (pair.a, pair.b)]
    joint = np.asarray(np.ravel_multi_index(pair.joint[:3], (classes,) * 3))
    cell, sample = pair.joint[3].pooled_for_draws(joint, classes**3, rng)
    truth, *predictions = np.unravel_index(cell, (classes,) * 3)
    for masses in sample.draws(rng, draws_for(max(len(cell), classes)), settings.level):
        for side in (0, 1):
            cells = class_cells(masses, truth, predictions[side], classes)
            yield side, with_prior(cells, units[side], rng)


def auc_difference(pair: CurvePair, settings: Settings) -> Estimate:
    """Compare AUCs by DeLong's test or Obuchowski's, or by MOVER if the variance is unreliable."""
    a, b, level = pair.a, pair.b, settings.level
    value, df = a.area.value - b.area.value, min(a.area.df, b.area.df)
    if df < 1:
        return Estimate(value, level=level, note=ONE_CLUSTER, p=math.nan)
    variance, correlation = a.area.variance + b.area.variance, 0.0
    if pair.joint is not None:
        truth, first, second, sample = pair.joint
        models = [(a, first), (b, second)]
        placed = in_threads(lambda x: x[0].placed(truth, x[1], sample), models, 2 * len(truth))
        apart = sample.two_sample_variance(placed[0] - placed[1], truth)
        if apart > 0 and (product := a.area.variance * b.area.variance) > 0:
            correlation = min(max((variance - apart) / (2 * math.sqrt(product)), -1), 1)
        variance = apart
    bias, by_name = auc_error_bound(a) + auc_error_bound(b), settings.auc_interval == "delong"
    if variance > 0 and (by_name or not (a.variance_is_unreliable or b.variance_is_unreliable)):
        df = math.inf if by_name else df
        found = wald_difference(value, variance, level, a.variance_method, bias, df)
    else:
        usual = Settings(level, conventional=True)  # an unseen unit is allowed for once, below
        found = difference_of_intervals(auc_as_grouped, pair, usual, bias, correlation)
    if not by_name:
        found = widened_auc_difference(found, pair, variance, bias, settings)
    lower, upper = max(found.lower, -1.0), min(found.upper, 1.0)
    return replace(found, lower=lower, upper=upper, note=note_on_widening(bias) if bias else None)


def auc_change_bounds(pair: CurvePair, settings: Settings) -> Estimate:
    """Estimate a paired difference in AUC for a gate."""
    found = auc_difference(pair, replace(settings, auc_interval="delong"))
    if math.isnan(found.lower):
        return found
    if found.method != (method := pair.a.variance_method):  # it is 0, as for an unchanged model
        found = Estimate(found.value, found.value, found.value, settings.level, method)
        error = auc_error_bound(pair.a) + auc_error_bound(pair.b)  # within bins it may differ
        found = widened(found, error, error, (-1, 1))
    found = with_lost_case(found, 1 / min(x.effective_cases for x in pair.a.classes), settings)
    if settings.conventional or not (pair.a.clustered or pair.a.has_uneven_weights):
        return found
    return with_limits(auc_difference(pair, settings), found.lower, found.upper)


def difference_of_intervals(
    estimate: Callable[[Any, Settings], Estimate],
    pair: CurvePair | TablePair | RiskPair,
    settings: Settings,
    bias: float = 0,
    correlation: float = 0,
) -> Estimate:
    """Combine two models' intervals by MOVER. With no `correlation` it is cautious for a pair."""

    def parts(level: float) -> list[Estimate]:
        first, second = (estimate(x, replace(settings, level=level)) for x in (pair.a, pair.b))
        return [first, negated(second)]

    first, second = parts(settings.level)
    if not math.isfinite(first.lower + second.lower):
        note = first.note or second.note
        return Estimate(first.value + second.value, level=settings.level, note=note, p=math.nan)
    return weighted_sum(parts, (1, 1), settings.level, bias, -correlation)
