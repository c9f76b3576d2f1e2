"""The limits that a gate judges by. Each end must hold alone, so they are wider than a report's."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

from sensspec.counts.models import ManyLabels, Model, Readers, WithMatrix, WithTable
from sensspec.counts.pairs import CurvePair, MatrixPair, Pair, TablePair
from sensspec.counts.scarce_truth import PartlyVerified
from sensspec.counts.table import Table
from sensspec.inference.terms import Limit, range_of
from sensspec.measures.average_differences import (
    ClassCurvesPair,
    average_auc_difference,
    average_difference,
    share_of_a_case,
)
from sensspec.measures.averages import Average, average
from sensspec.measures.case_costs import CaseCost
from sensspec.measures.catalogue import AUC
from sensspec.measures.curve_intervals import unseen_in_gate
from sensspec.measures.curve_shapes import standardized
from sensspec.measures.label_averages import label_average
from sensspec.measures.measure import CurveMeasure, Measure, RiskMeasure, TableMeasure
from sensspec.measures.over_readers import reader_estimate
from sensspec.measures.resolution_error import auc_error_bound, widened
from sensspec.measures.settings import Settings
from sensspec.measures.table_intervals import cautious_estimate
from sensspec.measures.unseen_case import (
    cell_limits,
    is_drawn,
    matrix_with_unseen,
    pair_with_unseen,
)
from sensspec.stats.differences import recovered_sum
from sensspec.stats.distributions import Limits, critical_value, stretched
from sensspec.stats.estimate import Estimate
from sensspec.stats.proportions import clopper_pearson
from sensspec.stats.unseen import Unseen, with_limits

AnyPair: TypeAlias = Pair | ClassCurvesPair

FEW_CASES = 30
_UNSEEN_CASE = 0.75
_LEAST_DRAWN_TAIL = 0.005


def averaged(measure: Measure, kind: Average, model: Any, settings: Settings) -> Estimate:
    """A measure's average over the classes or labels of a model."""
    if isinstance(model, ManyLabels):
        own = Limit(measure, math.nan)
        return label_average(measure, model, kind, settings, lambda x, at: bounds(own, x, None, at))
    if isinstance(measure, TableMeasure):
        estimate = partial(average, measure, kind=kind, settings=settings)
        return matrix_with_unseen(estimate, model.matrix)
    assert isinstance(measure, CurveMeasure) and measure.of_classes
    found = measure.of_classes(model.class_curves, settings)[kind]
    if math.isnan(found.lower):
        return found
    error = min(found.value - found.lower, found.upper - found.value) / critical_value(found.level)
    share = share_of_a_case(model.class_curves, kind)
    lower = Unseen(below=share).limits(found.value, error**2, found.level)[0]
    return with_limits(found, lower, min(found.upper + share / 2, 1.0))


def value_of(limit: Limit, model: Model, prevalence: float | None, settings: Settings) -> float:
    if limit.average:
        return averaged(limit.measure, limit.average, model, settings).value
    return limit.measure.value(model, settings, prevalence)


def bounds(limit: Limit, model: Model, prevalence: float | None, settings: Settings) -> Estimate:
    """Of the figure that a limit is on."""
    measure = limit.measure

    def estimate(at: Settings) -> Estimate:
        if limit.average:
            return averaged(measure, limit.average, model, at)
        if isinstance(model, Readers) and isinstance(measure, TableMeasure):
            return measure.over_readers(model, at, prevalence, for_gate=True)
        if isinstance(model, Readers):
            return reader_estimate(None, model, at, for_gate=True)
        if isinstance(model, WithMatrix):
            return matrix_with_unseen(partial(measure.estimate, settings=at), model.matrix)
        if isinstance(measure, TableMeasure) and isinstance(model, WithTable):
            return _of_table(measure, model.table, at, prevalence)
        if isinstance(measure, RiskMeasure):
            return measure.estimate(model, at, prevalence)
        return _of_curve(measure, model, at)

    is_ratio = isinstance(measure, TableMeasure) and bool(measure.powers)
    return _beyond_the_draws(estimate, settings, range_of(measure), is_ratio=is_ratio)


def change_bounds(
    limit: Limit, pair: AnyPair, prevalence: float | None, settings: Settings
) -> Estimate:
    """Of the first model's figure minus the second's, on the same cases. Both are defined."""
    measure = limit.measure

    def of_matrices(at: Settings, matrices: MatrixPair) -> Estimate:
        if limit.average and isinstance(measure, TableMeasure):
            return average_difference(measure, matrices, limit.average, at)
        return measure.difference(matrices, at, None)

    def estimate(at: Settings) -> Estimate:
        if isinstance(pair, MatrixPair):
            return pair_with_unseen(partial(of_matrices, at), pair)
        if isinstance(pair, ClassCurvesPair):
            assert limit.average
            found = average_auc_difference(pair, limit.average, at)
            return _with_lost_case(found, share_of_a_case(pair.a, limit.average))
        if isinstance(measure, RiskMeasure):
            return measure.difference(pair, at, prevalence)
        if isinstance(pair, CurvePair):
            return _between_curves(measure, pair, at)
        assert isinstance(measure, TableMeasure)
        return _between_tables(measure, pair, at, prevalence)

    least, most = range_of(measure)
    found = _beyond_the_draws(estimate, settings, (least - most, most - least))
    return replace(found, p=None, p_exact=None)


def _beyond_the_draws(
    estimate: Callable[[Settings], Estimate],
    settings: Settings,
    possible: Limits,
    *,
    is_ratio: bool = False,
) -> Estimate:
    """Draws cannot place a limit that few of them pass, so their tails are taken as exponential."""
    found, tail = estimate(settings), (1 - settings.level) / 2
    if tail >= _LEAST_DRAWN_TAIL or not is_drawn(found):
        return found
    near = estimate(replace(settings, level=1 - 2 * _LEAST_DRAWN_TAIL))
    factor, value = math.log(tail) / math.log(_LEAST_DRAWN_TAIL), found.value

    def farther(end: float) -> float:
        if is_ratio and not 0 < value < math.inf:
            return end * factor if end > value else end / factor
        far = value * (end / value) ** factor if is_ratio else value + (end - value) * factor
        return end if math.isnan(far) else min(max(far, possible[0]), possible[1])

    lower, upper = stretched((found.lower, found.upper), farther(near.lower), farther(near.upper))
    return replace(found, lower=lower, upper=upper)


def has_drawn_bounds(measure: TableMeasure, prevalence: float | None) -> bool:
    """All but the proportions do, and PPV and NPV at a prevalence."""
    return not (measure.at(prevalence).within or measure.is_predictive)


def _of_table(
    measure: TableMeasure, table: Table, settings: Settings, prevalence: float | None
) -> Estimate:
    if isinstance(table, PartlyVerified) or isinstance(measure, CaseCost):
        return measure.estimate(table, settings, prevalence)
    usual = partial(cautious_estimate, measure, table, settings, prevalence)
    if not has_drawn_bounds(measure, prevalence) or measure.name == "prevalence":
        return usual()
    value = measure.of_table(table, prevalence)
    return _of_cells(measure, table, value, usual, settings, prevalence)


def _between_tables(
    measure: TableMeasure, pair: TablePair, settings: Settings, prevalence: float | None
) -> Estimate:
    value = measure.of_table(pair.a, prevalence) - measure.of_table(pair.b, prevalence)
    usual = partial(measure.difference, pair, settings, prevalence)
    if isinstance(measure, CaseCost):  # it is no function of the cells
        return usual()
    return _of_cells(measure, pair, value, usual, settings, prevalence)


def _of_cells(
    measure: TableMeasure,
    counts: Table | TablePair,
    value: float,
    usual: Callable[[], Estimate],
    settings: Settings,
    prevalence: float | None,
) -> Estimate:
    """Under weights or clusters the `usual` limits count too, as they have their own allowance."""
    found = Estimate(value, value, value, settings.level, "dirichlet")
    plain = (counts.a if isinstance(counts, TablePair) else counts).sample.plain
    if math.isnan(value) or not plain:
        found = usual()
        if math.isnan(found.lower) or not settings.allows_for_unseen:
            return found
    return with_limits(found, *cell_limits(measure, counts, settings, prevalence))


def _of_curve(measure: Measure, model: Any, settings: Settings) -> Estimate:
    found = measure.estimate(model, settings)
    if math.isnan(found.lower):
        return found
    if measure is AUC:
        return _of_auc(found, model, settings)
    positives, negatives = (side.effective_cases for side in model.curve.classes)
    if not (isinstance(measure, CurveMeasure) and measure.needs_range and settings.partial):
        exact = clopper_pearson(found.value * positives, positives, found.level)
        return with_limits(found, *exact)
    # Each limit of a partial AUC moves out by the most that one case can change it.
    focus, span = settings.partial
    across, along = (positives, negatives) if focus == "specificity" else (negatives, positives)
    width = span[1] - span[0]
    scaled: Any = float if measure.name == "partial_auc" else partial(standardized, limits=span)
    step = scaled(min(max(width / across, 1 / along), width)) - scaled(0)
    limits = max(found.lower - step, scaled(0)), min(found.upper + step, scaled(width))
    return with_limits(found, *limits)


def _of_auc(found: Estimate, model: Any, settings: Settings) -> Estimate:
    """The default method allows for an unseen case, and the others are far too narrow on few."""
    area = model.curve.area
    if settings.auc_interval == "auto":
        if not settings.allows_for_unseen:
            return found
        if not any(unseen := unseen_in_gate(model.curve, settings)):
            unseen = Unseen(below=_UNSEEN_CASE / min(area.positives, area.negatives))
        return with_limits(found, unseen.limits(found.value, area.variance, found.level)[0])
    if min(area.positives, area.negatives) >= FEW_CASES:
        return found
    usual = AUC.estimate(model, replace(settings, auc_interval="auto"))
    lower, upper = stretched((found.lower, found.upper), usual.lower, usual.upper)
    note = f"under {FEW_CASES} cases in a class, so no narrower than the default bounds"
    return replace(found, lower=lower, upper=upper, note=note)


def _between_curves(measure: Measure, pair: CurvePair, settings: Settings) -> Estimate:
    """Only the AUC has a paired variance. For the others the two models' bounds are combined."""
    level = settings.level
    if measure is not AUC:
        new, old = (_of_curve(measure, curve, settings) for curve in (pair.a, pair.b))
        parts = [new, Estimate(-old.value, -old.upper, -old.lower)]
        if math.isnan(new.lower + old.lower):
            return Estimate(new.value - old.value, level=level, note=new.note or old.note)
        return Estimate(new.value - old.value, *recovered_sum(parts, (1, 1)), level, "mover")
    found = AUC.difference(pair, replace(settings, auc_interval="delong"), None)
    if math.isnan(found.lower):
        return found
    if found.method == "mover":  # DeLong's variance is 0, as it is for an unchanged model
        found = Estimate(found.value, found.value, found.value, level, pair.a.variance_method)
        error = auc_error_bound(pair.a) + auc_error_bound(pair.b)  # within bins it may differ
        found = widened(found, error, error, (-1, 1))
    found = _with_lost_case(found, 1 / min(side.effective_cases for side in pair.a.classes))
    if not (pair.a.clustered or pair.a.has_uneven_weights):
        return found
    return with_limits(AUC.difference(pair, settings, None), found.lower, found.upper)


def _with_lost_case(found: Estimate, share: float) -> Estimate:
    """A difference in AUC, with a case of this `share` that only one model has wholly wrong.

    A release that breaks on a few cases shows no variance until the sample holds one of them.
    """
    if math.isnan(found.lower):
        return found
    value, z = found.value, critical_value(found.level)
    reach = share + math.hypot(max(found.upper - value, value - found.lower), z * share)
    return with_limits(found, max(value - reach, -1.0), min(value + reach, 1.0))
