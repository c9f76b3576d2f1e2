"""Averages over several labels of the same rows.

Each interval is first made as if the labels were independent. It is then widened by a design
effect: the linearised variance with the labels' influences added up in each row, over that with
them kept apart. This is a method of our own.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sensspec.counts.area import by_entry, influence_on_area, share_beaten
from sensspec.counts.curve import Curve
from sensspec.counts.models import LabelRows, ManyLabels, TwoClasses, WithCurve, WithTable
from sensspec.counts.table import Table
from sensspec.kernels.threads import in_threads
from sensspec.measures.averages import Average, counted_as_worst
from sensspec.measures.catalogue import AUC, OF_CURVE
from sensspec.measures.curve_shapes import average_precision_influence
from sensspec.measures.measure import Measure, TableMeasure
from sensspec.measures.settings import Settings
from sensspec.stats.differences import recovered_sum
from sensspec.stats.distributions import Floats
from sensspec.stats.estimate import Estimate
from sensspec.stats.methods import WITH_SHARED_ROWS
from sensspec.stats.proportions import ONE_CLUSTER

Estimator: TypeAlias = Callable[[Any, Settings], Estimate]

_OF_CURVES = AUC, OF_CURVE["average_precision"]
_LABELS_AT_ONCE = 8


def has_average(measure: Measure, model: ManyLabels) -> bool:
    if not measure.suits(model.against_rest(model.labels[0])):
        return False
    if isinstance(measure, TableMeasure):
        return bool(measure.better and not measure.powers)
    return measure in _OF_CURVES


def label_average(
    measure: Measure,
    model: ManyLabels,
    kind: Average,
    settings: Settings,
    estimate: Estimator | None = None,
) -> Estimate:
    """`estimate` gives one label's interval, if that is not the measure's usual one."""
    estimate = estimate or measure.estimate
    labels = list(model.with_positives.rows.values())
    if kind == "micro" and labels:
        return _micro(measure, estimate, model.with_positives, settings)
    found = [(x, _own(measure, x, estimate(x.model, settings))) for x in labels]
    sizes = [_positives(x) if kind == "weighted" else 1.0 for x, _ in found]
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

    shared, apart = np.zeros(len(model.sample.count)), 0.0
    influences = _influences(measure, model, labels)
    for rows, part, weight, influence in zip(labels, parts, weights, influences, strict=True):
        influence *= weight
        apart += np.nan_to_num(rows.sample.variance(influence))
        if kind == "weighted":  # the weights are themselves estimated
            influence += rows.truth * ((part.value - value) / total)
        _add(shared, rows, influence)
    stretch = math.sqrt(_design_effect(model.sample.variance(shared), apart, len(parts)))
    lower, upper = (value + stretch * (x - value) for x in recovered_sum(parts, weights))
    if any(x.score is not None and x.score.step for x in labels) and measure in _OF_CURVES:
        # Errors from grouping the scores do not cancel, as those of chance do.
        lower = min(lower, float(np.dot(weights, [part.lower for part in parts])))
        upper = max(upper, float(np.dot(weights, [part.upper for part in parts])))
    lower, upper = max(lower, min(x.lower for x in parts)), min(upper, max(x.upper for x in parts))
    return Estimate(value, lower, upper, settings.level, WITH_SHARED_ROWS["mover"], note)


def _positives(rows: LabelRows) -> float:
    """Their mass."""
    sample = rows.sample
    return sample.units(rows.truth) if sample.plain else float(sample.mass @ rows.truth)


def _own(measure: Measure, rows: LabelRows, found: Estimate) -> Estimate:
    """A label that only its predictions leave undefined counts as the worst, and could be any."""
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
    """With no variance to tell it by, the labels count as one."""
    return max(shared / apart, 1.0) if apart > 1e-28 and shared >= 0 else labels


def _influences(
    measure: Measure,
    model: ManyLabels,
    labels: Sequence[LabelRows],
    pooled: TwoClasses | None = None,
) -> Iterator[Floats]:
    """For each label, that of its entries on its own measure, or on that of the `pooled` rows."""
    orders = {} if isinstance(measure, TableMeasure) else model.orders

    def of_entries(rows: LabelRows) -> Floats:
        judged = rows.model if pooled is None else pooled
        if isinstance(measure, TableMeasure):
            assert isinstance(judged, WithTable) and rows.cell is not None
            return measure.gradient(judged.table.masses).take(rows.cell)
        assert isinstance(judged, WithCurve) and isinstance(rows.model, WithCurve)
        return by_entry(orders[rows], *_of_scores(measure, rows.model.curve, judged.curve))

    for start in range(0, len(labels), _LABELS_AT_ONCE):
        some = labels[start : start + _LABELS_AT_ONCE]
        yield from in_threads(of_entries, some, len(some) * len(model.sample.count))


def _of_scores(measure: Measure, own: Curve, judged: Curve) -> Iterable[Floats]:
    """The influence of each score of the positives, and then of the negatives."""
    if measure is AUC and judged is own:
        return influence_on_area(*own.classes, own.area.value)
    kind = judged.classes[0].values.dtype
    scores = [side.values.astype(kind, copy=False) for side in own.classes]
    return (_on_auc if measure is AUC else _on_average_precision)(judged, scores)


def _on_auc(curve: Curve, scores: Sequence[NDArray[Any]]) -> Iterator[Floats]:
    (positives, negatives), auc = curve.classes, curve.area.value
    yield (share_beaten(scores[0], negatives) - auc) / positives.mass
    yield (1 - auc - share_beaten(scores[1], positives)) / negatives.mass


def _on_average_precision(curve: Curve, scores: Sequence[NDArray[Any]]) -> Iterator[Floats]:
    cuts, by_bin = curve.binned.cuts[::-1], average_precision_influence(curve.binned)[0]
    for own, influence in zip(scores, by_bin, strict=True):
        yield np.repeat(influence[::-1], np.diff(own.searchsorted(cuts), append=len(own)))


def _add(shared: Floats, rows: LabelRows, influence: Floats) -> None:
    shared[slice(None) if len(influence) == len(shared) else rows.known] += influence


def _micro(
    measure: Measure, estimate: Estimator, model: ManyLabels, settings: Settings
) -> Estimate:
    """The measure of all the labels' rows pooled, which count as fewer by the design effect."""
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
        _add(shared, rows, influence)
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
