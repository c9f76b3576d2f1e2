"""A measure of model `a` minus that of `b`, paired if they share their cases."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from sensspec.counts.curve import Curve
from sensspec.counts.matrix import class_cells
from sensspec.counts.pairs import A_CELLS, B_CELLS, CurvePair, MatrixPair, TablePair
from sensspec.counts.table import EVERYONE, FN, FP, NOT_COUNTED, among
from sensspec.kernels.counting import Mask
from sensspec.kernels.threads import in_threads
from sensspec.measures.averages import (
    case_mass,
    draw_matrix,
    draws_for,
    overall,
    overall_value,
    with_prior,
)
from sensspec.measures.curve_intervals import auc_as_grouped
from sensspec.measures.formula import Formula, share_of_class
from sensspec.measures.resolution_error import auc_error_bound, note_on_widening
from sensspec.measures.settings import Settings
from sensspec.measures.table_intervals import draw_cells, draw_table, drawn_by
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
from sensspec.stats.proportions import ONE_CLUSTER
from sensspec.stats.sample import Sample


def table_difference(
    formula: Formula, pair: TablePair, settings: Settings, prevalence: float | None
) -> Estimate:
    a, b, level, there = pair.a, pair.b, settings.level, formula.at(prevalence)
    value = formula.of_table(a, prevalence) - formula.of_table(b, prevalence)
    if math.isnan(value):
        why = there.undefined if there.of_one_class else "a model's value is undefined or infinite"
        why = NOT_COUNTED[a.uncounted] if there.needs(a.uncounted) else why
        return Estimate(value, level=level, note=why, p=math.nan)
    if there.within and pair.joint is None:
        counts = [x for table in (a, b) for x in table.effective(there.hits, there.within, level)]
        found = miettinen_nurminen(counts[0], counts[1], counts[2], counts[3], level)
        whole = a.sample.plain and b.sample.plain
        return replace(found, p_exact=fisher_p(*map(int, counts))) if whole else found
    if pair.joint is not None and (there.of_one_class or there.within == EVERYONE):
        return paired_difference(*paired_hits(there, pair), level)
    if a.degrees_of_freedom < 1:
        return Estimate(value, level=level, note=ONE_CLUSTER, p=math.nan)
    rng = np.random.default_rng(settings.seed)
    if pair.joint is None:
        first, second = draw_table(a, rng, level), draw_table(b, rng, level)
    else:
        drawn = draw_cells(*pair.joint, np.full(8, 0.5), a.case_masses(level)[A_CELLS], rng, level)
        first, second = np.eye(4)[:, A_CELLS] @ drawn, np.eye(4)[:, B_CELLS] @ drawn
    with np.errstate(invalid="ignore"):
        draws = there.of(first) - there.of(second)
        return drawn_difference(value, draws, level, drawn_by(a.sample))


def paired_hits(formula: Formula, pair: TablePair) -> tuple[Sample, Mask, Mask, Mask]:
    """For a proportion: the entries that each model hits, and those that count."""
    assert pair.joint is not None
    kind, sample = pair.joint
    a, b = A_CELLS[kind], B_CELLS[kind]
    return sample, among(a, formula.hits), among(b, formula.hits), among(a, formula.within)


def cost_difference(
    costs: tuple[float, float], pair: TablePair, settings: Settings, prevalence: float
) -> Estimate:
    """The weighted sum of the differences in the two error rates, which are independent."""

    def parts(level: float) -> list[Estimate]:
        at = replace(settings, level=level)
        return [table_difference(share_of_class(cell), pair, at, None) for cell in (FN, FP)]

    return weighted_sum(parts, (costs[0] * prevalence, costs[1] * (1 - prevalence)), settings.level)


def matrix_difference(formula: Formula, pair: MatrixPair, settings: Settings) -> Estimate:
    """For the measure's form over a whole matrix."""
    level, matrices = settings.level, (pair.a, pair.b)
    if (
        formula.of_matrix and formula.within and not pair.a.classes.background
    ):  # accuracy, which is a proportion
        if pair.joint is None:
            tables = TablePair(pair.a.right_and_wrong(), pair.b.right_and_wrong())
            return table_difference(formula, tables, settings, None)
        truth, a, b, sample = pair.joint
        return paired_difference(sample, a == truth, b == truth, np.ones(len(truth), bool), level)
    value = overall_value(formula, pair.a) - overall_value(formula, pair.b)
    if math.isnan(value) or pair.a.sample.clusters == 1:
        note = "a model's value is undefined" if math.isnan(value) else ONE_CLUSTER
        return Estimate(value, level=level, note=note, p=math.nan)
    rng, figures = np.random.default_rng(settings.seed), [overall(formula, m) for m in matrices]
    blocks: list[list[Floats]] = [[], []]
    with np.errstate(all="ignore"):
        for side, cells in _draw_matrices(pair, rng, level):
            blocks[side].append(figures[side](cells))
    first, second = map(np.concatenate, blocks)
    shared = min(len(first), len(second))
    return drawn_difference(value, first[:shared] - second[:shared], level, drawn_by(pair.a.sample))


def _draw_matrices(
    pair: MatrixPair, rng: np.random.Generator, level: float
) -> Iterator[tuple[int, Floats]]:
    """Blocks of drawn cells, each with its side. Paired sides share each draw of the cases."""
    if pair.joint is None:
        for side, matrix in enumerate((pair.a, pair.b)):
            yield from ((side, cells) for cells in draw_matrix(matrix, rng, level))
        return
    classes, units = pair.a.size, [case_mass(each, level) for each in (pair.a, pair.b)]
    joint = np.asarray(np.ravel_multi_index(pair.joint[:3], (classes,) * 3))
    cell, sample = pair.joint[3].fewer_entries(joint, classes**3, rng)
    truth, *said = np.unravel_index(cell, (classes,) * 3)
    for masses in sample.draws(rng, draws_for(max(len(cell), classes)), level):
        for side in (0, 1):
            cells = class_cells(masses, truth, said[side], classes)
            yield side, with_prior(cells, units[side], rng)


def auc_difference(pair: CurvePair, settings: Settings) -> Estimate:
    """DeLong's test, or Obuchowski's under clusters."""
    a, b, level = pair.a, pair.b, settings.level
    value = a.area.value - b.area.value
    if a.area.df < 1:
        return Estimate(value, level=level, note=ONE_CLUSTER, p=math.nan)
    if pair.joint is None:
        variance = a.area.variance + b.area.variance
    else:
        truth, first, second, sample = pair.joint
        placing = partial(place, positive=truth, mass=sample.mass)
        placed = in_threads(placing, [first.oriented, second.oriented], 2 * len(truth))
        variance = auc_variance(placed[0].influence - placed[1].influence, truth, sample)
    bias = auc_error_bound(a) + auc_error_bound(b)
    if variance > 0:
        found = wald_difference(value, variance, level, a.variance_method, bias)
    else:
        found = difference_of_intervals(auc_as_grouped, pair, Settings(level), bias)
    lower, upper = max(found.lower, -1.0), min(found.upper, 1.0)
    return replace(found, lower=lower, upper=upper, note=note_on_widening(bias) if bias else None)


def difference_of_intervals(
    estimate: Callable[[Curve, Settings], Estimate],
    pair: CurvePair,
    settings: Settings,
    bias: float = 0,
) -> Estimate:
    """From the curves' own intervals, as if they were independent: cautious for a pair."""

    def parts(level: float) -> list[Estimate]:
        first, second = (estimate(c, replace(settings, level=level)) for c in (pair.a, pair.b))
        return [first, Estimate(-second.value, -second.upper, -second.lower, note=second.note)]

    first, second = parts(settings.level)
    if math.isnan(first.lower + second.lower):
        note = first.note or second.note
        return Estimate(first.value + second.value, level=settings.level, note=note, p=math.nan)
    return weighted_sum(parts, (1, 1), settings.level, bias)
