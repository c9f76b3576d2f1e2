"""An average over classes or labels, as a measure in its own right.

Over several labels of the same rows, each interval is first made as if the labels were independent.
It is then widened by a design effect: the linearised variance with the labels' influences added up
in each row, over that with them kept apart. This is a method of our own.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, TypeAlias

import numpy as np

from sensspec.counts.curve import Curve
from sensspec.counts.matrix import Matrix
from sensspec.counts.models import (
    ClassCurvesPair,
    LabelRows,
    LabelsPair,
    ManyClasses,
    ManyLabels,
    MatrixPair,
    Model,
    ReadersOfClasses,
    TwoClasses,
    WithClassCurves,
    WithCurve,
    WithMatrix,
    WithTable,
)
from sensspec.counts.scores import by_entry
from sensspec.counts.table import Table
from sensspec.kernels.ordering import SEARCH_EFFORT
from sensspec.kernels.threads import in_threads
from sensspec.measures.class_aucs import average_auc_difference
from sensspec.measures.differences import matrix_difference
from sensspec.measures.formula import Formula
from sensspec.measures.matrix_intervals import (
    Average,
    average,
    average_form,
    counted_as_worst,
    overall_value,
)
from sensspec.measures.measure import CurveMeasure, Measure, TableMeasure, gate_bounds
from sensspec.measures.settings import Settings
from sensspec.measures.unseen import (
    average_auc_bounds,
    matrix_bounds,
    matrix_change_bounds,
    share_of_a_case,
    with_lost_case,
)
from sensspec.stats.differences import mover_limits, with_implied_p
from sensspec.stats.distributions import Floats, Limits
from sensspec.stats.estimate import Estimate, negated
from sensspec.stats.methods import WITH_SHARED_ROWS
from sensspec.stats.proportions import ONE_CLUSTER

Estimator: TypeAlias = Callable[[Any, Settings], Estimate]

_LABELS_AT_ONCE = 8


def has_average(measure: Measure, model: ManyLabels) -> bool:
    if not measure.suits(model.against_rest(model.labels[0])):
        return False
    if isinstance(measure, TableMeasure):
        return bool(measure.better and not measure.powers)
    return isinstance(measure, CurveMeasure) and measure.influence is not None


def label_average(
    measure: Measure,
    model: ManyLabels,
    kind: Average,
    settings: Settings,
    estimate: Estimator | None = None,
) -> Estimate:
    """Estimate a measure's average over labels. `estimate` overrides each label's interval."""
    estimate = estimate or measure.estimate
    labels = list(model.with_positives.rows.values())
    if kind == "micro" and labels:
        return _micro(measure, estimate, model.with_positives, settings)
    found = in_threads(
        lambda x: (x, _worst_if_undefined(measure, x, estimate(x.model, settings))),
        labels,
        len(labels) * len(model.sample.count),
    )
    sizes = [_positive_mass(x) if kind == "weighted" else 1.0 for x, _ in found]
    kept = [
        (x, e, n) for (x, e), n in zip(found, sizes, strict=True) if n and not math.isnan(e.value)
    ]
    if not kept:
        return Estimate(math.nan, level=settings.level, note="no label defines it")
    labels, parts, sizes = map(list, zip(*kept, strict=True))
    total = float(sum(sizes))
    weights = [size / total for size in sizes]
    value = float(np.dot(weights, [part.value for part in parts]))
    note = _note(parts, len(model.labels))
    if lacking := next((part for part in parts if math.isnan(part.lower)), None):
        return Estimate(value, level=settings.level, note=f"has no interval, as {lacking.note}")

    influences = _influences(measure, model.with_positives, labels)
    lower, upper = _mean_limits(model, labels, parts, influences, weights, kind, total)
    if any(x.score is not None and x.score.step for x in labels) and isinstance(
        measure, CurveMeasure
    ):
        # Errors from grouping the scores do not cancel, as those of chance do.
        lower = min(lower, float(np.dot(weights, [part.lower for part in parts])))
        upper = max(upper, float(np.dot(weights, [part.upper for part in parts])))
    lower, upper = max(lower, min(x.lower for x in parts)), min(upper, max(x.upper for x in parts))
    return Estimate(value, lower, upper, settings.level, WITH_SHARED_ROWS["mover"], note)


def _mean_limits(
    model: ManyLabels,
    labels: Sequence[LabelRows],
    parts: Sequence[Estimate],
    influences: Iterable[Floats],
    weights: Sequence[float],
    kind: Average,
    total: float,
) -> Limits:
    """Return the limits of a mean of each label's estimate. `total` is the sum of their sizes."""
    value = float(np.dot(weights, [part.value for part in parts]))
    shared, apart = np.zeros(len(model.sample.count)), 0.0
    for rows, part, weight, influence in zip(labels, parts, weights, influences, strict=True):
        influence *= weight
        apart += 0.0 if math.isnan(own := rows.sample.variance(influence)) else own
        if kind == "weighted":  # the weights are themselves estimated
            influence += rows.truth * ((part.value - value) / total)
        _add_influence(shared, rows, influence)
    stretch = math.sqrt(_design_effect(model.sample.variance(shared), apart, len(parts)))
    lower, upper = (value + stretch * (x - value) for x in mover_limits(parts, weights))
    return lower, upper


def label_average_difference(
    measure: Measure, pair: LabelsPair, kind: Average, settings: Settings
) -> Estimate:
    """Estimate the difference between two models in an average over their labels.

    It is the mean of the labels' paired differences. Where the average is no such mean, or some
    label lacks a difference, the two averages' intervals are combined as if unpaired.
    """
    names, level = pair.a.with_positives.labels, settings.level
    pairs = [] if kind == "micro" else [pair.of_label(name) for name in names]
    parts = [measure.difference(x, settings, None) for x in pairs if x.a.has_both_classes]
    if not parts or len(parts) < len(names) or any(math.isnan(part.lower) for part in parts):
        a, b = (label_average(measure, model, kind, settings) for model in (pair.a, pair.b))
        if math.isnan(a.lower + b.lower):
            return Estimate(a.value - b.value, level=level, note=a.note or b.note, p=math.nan)
        limits, note = mover_limits([a, negated(b)], (1, 1)), "compared as if unpaired"
        return with_implied_p(Estimate(a.value - b.value, *limits, level, "mover", note))
    first, second = ([model.rows[name] for name in names] for model in (pair.a, pair.b))
    sizes = np.array([_positive_mass(x) if kind == "weighted" else 1.0 for x in first])
    apart = map(
        np.subtract,
        _influences(measure, pair.a.with_positives, first),
        _influences(measure, pair.b.with_positives, second),
    )
    weights = (sizes / sizes.sum()).tolist()
    lower, upper = _mean_limits(pair.a, first, parts, apart, weights, kind, sizes.sum())
    value, most = float(np.dot(weights, [part.value for part in parts])), measure.widest_gap
    limits = max(lower, -most), min(upper, most)
    return with_implied_p(Estimate(value, *limits, level, WITH_SHARED_ROWS["mover"]))


def _positive_mass(rows: LabelRows) -> float:
    """Return the mass of a label's positives."""
    sample = rows.sample
    return sample.units(rows.truth) if sample.plain else float(sample.mass @ rows.truth)


def _worst_if_undefined(measure: Measure, rows: LabelRows, found: Estimate) -> Estimate:
    """Return the worst value, with limits 0 and 1, if only the predictions leave it undefined."""
    if not (isinstance(measure, TableMeasure) and isinstance(rows.model, WithTable)):
        return found
    worst = Estimate(measure.worst, 0.0, 1.0, note=f"as {measure.worst:g}, where {found.note}")
    return worst if counted_as_worst(measure, rows.model.table.masses) else found


def _note(parts: Sequence[Estimate], labels: int) -> str | None:
    notes = []
    if worst := [part.note for part in parts if part.method is None and part.lower == 0]:
        notes.append(f"counts {len(worst)} of {labels} labels {worst[0]}")
    if left_out := labels - len(parts):
        notes.append(f"leaves out {left_out} of {labels} labels, which lack the cases for it")
    return "; and ".join(notes) or None


def _design_effect(shared: float, apart: float, labels: int) -> float:
    """Return the ratio of the variances, at least 1; with no variance, the number of labels."""
    return max(shared / apart, 1.0) if apart > 1e-28 and shared >= 0 else labels


def _influences(
    measure: Measure,
    model: ManyLabels,
    labels: Sequence[LabelRows],
    pooled: TwoClasses | None = None,
) -> Iterator[Floats]:
    """Yield, for each label, its entries' influence on its own measure or the `pooled` one."""
    orders, effort = ({}, 1) if isinstance(measure, TableMeasure) else (model.orders, SEARCH_EFFORT)

    def of_entries(rows: LabelRows) -> Floats:
        judged = rows.model if pooled is None else pooled
        if isinstance(measure, TableMeasure):
            assert isinstance(judged, WithTable) and rows.cell is not None
            return measure.gradient(judged.table.masses).take(rows.cell)
        assert isinstance(judged, WithCurve) and isinstance(rows.model, WithCurve)
        assert isinstance(measure, CurveMeasure) and measure.influence is not None
        return by_entry(orders[rows], *measure.influence(rows.model.curve, judged.curve))

    for start in range(0, len(labels), _LABELS_AT_ONCE):
        some = labels[start : start + _LABELS_AT_ONCE]
        yield from in_threads(of_entries, some, effort * len(some) * len(model.sample.count))


def _add_influence(shared: Floats, rows: LabelRows, influence: Floats) -> None:
    shared[slice(None) if len(influence) == len(shared) else rows.known] += influence


def _micro(
    measure: Measure, estimate: Estimator, model: ManyLabels, settings: Settings
) -> Estimate:
    """Estimate the measure on all labels' rows pooled, with the design effect in its variance."""
    level, sample, is_of_table = settings.level, model.sample, isinstance(measure, TableMeasure)
    labels = list(model.rows.values())
    if not is_of_table and any(x.score is not None and x.score.step for x in labels):
        return Estimate(math.nan, level=level, note="grouped scores cannot be pooled")
    pooled = model.pooled_table if is_of_table else model.pooled_curve
    found = measure.estimate(pooled, settings)
    if math.isnan(found.lower):
        return found
    if sample.degrees_of_freedom < 1:
        return Estimate(found.value, level=level, note=ONE_CLUSTER)
    shared, spread = np.zeros(len(sample.count)), 0.0
    for rows, influence in zip(labels, _influences(measure, model, labels, pooled), strict=True):
        _add_influence(shared, rows, influence)
        spread += rows.sample.spread(influence)
    apart = spread * pooled.cases / (pooled.cases - 1) if pooled.cases > 1 else math.nan
    effect = _design_effect(sample.variance(shared), apart, len(labels))
    effect /= sample.shrinkage(level)
    settings = replace(settings, is_unweighted=sample.plain)
    found = estimate(_inflated(pooled, effect) if effect > 1 else pooled, settings)
    return replace(found, method=found.method and WITH_SHARED_ROWS[found.method])


def _inflated(pooled: Table | Curve, effect: float) -> Table | Curve:
    if isinstance(pooled, Table):
        return Table(pooled.cell, pooled.sample.inflated(effect))
    positives, negatives = (replace(x, sample=x.sample.inflated(effect)) for x in pooled.classes)
    return Curve([(positives, negatives)], pooled.direction, None)


@dataclass(frozen=True, kw_only=True)
class Averaged(Measure):
    """One `kind` of average of the `base` measure. A model of several classes or labels has it."""

    base: Measure
    kind: Average

    @classmethod
    def of(cls, base: Measure, kind: Average) -> Self:
        name, title = f"{kind}_{base.name}", f"{kind.capitalize()} {base.in_prose}"
        shared = "meaning", "better", "is_share", "possible"
        traits: dict[str, Any] = {each: getattr(base, each) for each in shared}
        return cls(name=name, title=title, base=base, kind=kind, **traits)

    @property
    def in_prose(self) -> str:
        return f"{self.kind} {self.base.in_prose}"

    def _suits(self, model: Model) -> bool:
        base = self.base
        if isinstance(model, ManyLabels):
            return has_average(base, model)
        if isinstance(base, CurveMeasure):
            return bool(base.of_classes) and isinstance(model, WithClassCurves)
        if not (isinstance(base, TableMeasure) and base.better and not base.powers):
            return False
        if isinstance(model, ReadersOfClasses):
            return self.kind == "macro" and base.of_one_class
        return isinstance(model, WithMatrix)

    def _value(self, model: Any, settings: Settings, prevalence: float | None) -> float:
        if isinstance(model, WithMatrix) and isinstance(self.base, TableMeasure):
            return overall_value(self._formula(model.matrix), model.matrix)
        return self.estimate(model, settings).value

    def _estimate(self, model: Any, settings: Settings, prevalence: float | None) -> Estimate:
        base = self.base
        if isinstance(model, ManyLabels):
            return label_average(base, model, self.kind, settings)
        if isinstance(model, ReadersOfClasses):
            return base.estimate(model, settings)
        if isinstance(base, TableMeasure):
            return average(base, model.matrix, self.kind, settings)
        assert isinstance(base, CurveMeasure) and base.of_classes
        return base.of_classes(model.class_curves, settings)[self.kind]

    def _bounds(self, model: Any, settings: Settings, prevalence: float | None) -> Estimate:
        if isinstance(model, ManyLabels):
            own = partial(gate_bounds, self.base, prevalence=None)
            return label_average(self.base, model, self.kind, settings, own)
        if isinstance(model, ReadersOfClasses):
            return self.base.bounds(model, settings, None)
        estimate = partial(self.estimate, settings=settings)
        if isinstance(self.base, TableMeasure):
            return matrix_bounds(estimate, model.matrix, settings)
        share = share_of_a_case(model.class_curves, self.kind)
        return average_auc_bounds(estimate(model), share, settings)

    def _difference(self, pair: Any, settings: Settings, prevalence: float | None) -> Estimate:
        if isinstance(pair, LabelsPair):
            return label_average_difference(self.base, pair, self.kind, settings)
        if isinstance(pair, ClassCurvesPair):
            return average_auc_difference(pair, self.kind, settings)
        if isinstance(pair, MatrixPair):
            return matrix_difference(self._formula(pair.a), pair, settings)
        return self.base.difference(pair, settings, None)

    def _change_bounds(self, pair: Any, settings: Settings, prevalence: float | None) -> Estimate:
        difference = partial(self.difference, settings=settings, prevalence=None)
        if isinstance(pair, MatrixPair):
            return matrix_change_bounds(difference, pair, settings)
        return with_lost_case(difference(pair), share_of_a_case(pair.a, self.kind), settings)

    def _formula(self, matrix: Matrix) -> Formula:
        """Return the base formula, with this average as its form for a whole matrix."""
        assert isinstance(self.base, TableMeasure)
        form = None if self.kind == "macro" else average_form(self.base, matrix, self.kind)
        return replace(self.base, within=(), of_matrix=form)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.of, (self.base, self.kind)


def over_all_classes(measure: Measure, model: Model) -> Measure:
    """Return the measure that stands for this one over all the classes or labels of a model.

    That is its macro average, under the measure's own name, unless the model has it as a whole.
    """
    if isinstance(measure, Averaged) or not isinstance(model, ManyClasses) or measure.suits(model):
        return measure
    return replace(Averaged.of(measure, "macro"), name=measure.name)
