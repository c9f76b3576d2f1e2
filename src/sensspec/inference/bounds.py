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
)
from sensspec.measures.averages import Average, average
from sensspec.measures.case_costs import CaseCost
from sensspec.measures.catalogue import AUC
from sensspec.measures.curve_shapes import standardized
from sensspec.measures.label_averages import label_average
from sensspec.measures.measure import CurveMeasure, Measure, RiskMeasure, TableMeasure
from sensspec.measures.over_readers import reader_estimate
from sensspec.measures.resolution_error import auc_error_bound, widened
from sensspec.measures.settings import Settings
from sensspec.measures.table_intervals import cautious_estimate
from sensspec.measures.unseen import (
    auc_bounds,
    auc_change_bounds,
    average_auc_bounds,
    average_precision_bounds,
    matrix_bounds,
    matrix_change_bounds,
    partial_auc_bounds,
    share_of_a_case,
    table_bounds,
    with_limits,
)
from sensspec.stats.differences import recovered_sum
from sensspec.stats.distributions import Limits, stretched
from sensspec.stats.estimate import Estimate, negated
from sensspec.stats.methods import method_of

AnyPair: TypeAlias = Pair | ClassCurvesPair

FEW_CASES = 30
_LEAST_DRAWN_TAIL = 0.005


def averaged(measure: Measure, kind: Average, model: Any, settings: Settings) -> Estimate:
    """A measure's average over the classes or labels of a model."""
    if isinstance(model, ManyLabels):
        own = Limit(measure, math.nan)
        return label_average(measure, model, kind, settings, lambda x, at: bounds(own, x, None, at))
    if isinstance(measure, TableMeasure):
        estimate = partial(average, measure, kind=kind, settings=settings)
        return matrix_bounds(estimate, model.matrix, settings)
    assert isinstance(measure, CurveMeasure) and measure.of_classes
    found = measure.of_classes(model.class_curves, settings)[kind]
    return average_auc_bounds(found, share_of_a_case(model.class_curves, kind), settings)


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
            return matrix_bounds(partial(measure.estimate, settings=at), model.matrix, at)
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
            return matrix_change_bounds(partial(of_matrices, at), pair, at)
        if isinstance(pair, ClassCurvesPair):
            assert limit.average
            found = average_auc_difference(pair, limit.average, at)
            return auc_change_bounds(found, share_of_a_case(pair.a, limit.average), at)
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
    if tail >= _LEAST_DRAWN_TAIL or not method_of(found).is_drawn:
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
    return table_bounds(measure, table, usual, settings, prevalence)


def _between_tables(
    measure: TableMeasure, pair: TablePair, settings: Settings, prevalence: float | None
) -> Estimate:
    usual = partial(measure.difference, pair, settings, prevalence)
    if isinstance(measure, CaseCost):  # it is no function of the cells
        return usual()
    return table_bounds(measure, pair, usual, settings, prevalence)


def _of_curve(measure: Measure, model: Any, settings: Settings) -> Estimate:
    found = measure.estimate(model, settings)
    if math.isnan(found.lower):
        return found
    if measure is AUC:
        return _of_auc(found, model, settings)
    if not (isinstance(measure, CurveMeasure) and measure.needs_range and settings.partial):
        return average_precision_bounds(found, model.curve, settings)
    span = settings.partial[1]
    scaled: Any = float if measure.name == "partial_auc" else partial(standardized, limits=span)
    return partial_auc_bounds(found, model.curve, settings, scaled)


def _of_auc(found: Estimate, model: Any, settings: Settings) -> Estimate:
    """The default method allows for an unseen case, and the others are far too narrow on few."""
    area = model.curve.area
    if settings.auc_interval == "auto":
        return auc_bounds(found, model.curve, settings)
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
        parts = [new, negated(old)]
        if math.isnan(new.lower + old.lower):
            return Estimate(new.value - old.value, level=level, note=new.note or old.note)
        return Estimate(new.value - old.value, *recovered_sum(parts, (1, 1)), level, "mover")
    found = AUC.difference(pair, replace(settings, auc_interval="delong"), None)
    if math.isnan(found.lower):
        return found
    if found.method != pair.a.variance_method:  # that variance is 0, as for an unchanged model
        found = Estimate(found.value, found.value, found.value, level, pair.a.variance_method)
        error = auc_error_bound(pair.a) + auc_error_bound(pair.b)  # within bins it may differ
        found = widened(found, error, error, (-1, 1))
    share = 1 / min(side.effective_cases for side in pair.a.classes)
    found = auc_change_bounds(found, share, settings)
    if settings.conventional or not (pair.a.clustered or pair.a.has_uneven_weights):
        return found
    return with_limits(AUC.difference(pair, settings, None), found.lower, found.upper)
