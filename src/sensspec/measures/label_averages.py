"""Averages over several labels of the same rows.

Each interval is first made as if the labels were independent. It is then widened by a design
effect: the linearised variance with the labels' influences added up in each row, over that with
them kept apart. This is a method of our own.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from sensspec.counts.curve import Score
from sensspec.counts.models import LabelRows, ManyLabels, WithCurve, WithTable
from sensspec.counts.table import POSITIVES, Table
from sensspec.measures.averages import Average, counted_as_worst
from sensspec.measures.catalogue import AUC, OF_CURVE
from sensspec.measures.curve_shapes import average_precision_influence
from sensspec.measures.measure import Measure, TableMeasure
from sensspec.measures.settings import Settings
from sensspec.stats.differences import recovered_sum
from sensspec.stats.distributions import Floats
from sensspec.stats.estimate import Estimate
from sensspec.stats.placements import place
from sensspec.stats.proportions import ONE_CLUSTER
from sensspec.stats.sample import Sample, shrinkage

Estimator: TypeAlias = Callable[[Any, Settings], Estimate]

SHARED = "-shared"  # ends the name of a method that allows for labels sharing rows
_OF_CURVES = AUC, OF_CURVE["average_precision"]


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
    labels = [each for each in model.rows.values() if len(each.truth)]
    if kind == "micro" and labels:
        return _micro(measure, estimate, labels, model.sample, settings)
    found = [(x, _own(measure, x, estimate(x.model, settings))) for x in labels]
    sizes = [x.sample.mass @ x.truth if kind == "weighted" else 1.0 for x, _ in found]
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
    for rows, part, weight in zip(labels, parts, weights, strict=True):
        influence = weight * _influence(measure, rows)
        apart += np.nan_to_num(rows.sample.variance(influence))
        if kind == "weighted":  # the weights are themselves estimated
            influence = influence + rows.truth * (part.value - value) / total
        shared[rows.known] += influence
    stretch = math.sqrt(_design_effect(model.sample.variance(shared), apart, len(parts)))
    lower, upper = (value + stretch * (x - value) for x in recovered_sum(parts, weights))
    if any(x.score is not None and x.score.step for x in labels) and measure in _OF_CURVES:
        # Errors from grouping the scores do not cancel, as those of chance do.
        lower = min(lower, float(np.dot(weights, [part.lower for part in parts])))
        upper = max(upper, float(np.dot(weights, [part.upper for part in parts])))
    lower, upper = max(lower, min(x.lower for x in parts)), min(upper, max(x.upper for x in parts))
    return Estimate(value, lower, upper, settings.level, f"mover{SHARED}", note)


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


def _influence(measure: Measure, rows: LabelRows) -> Floats:
    model, truth = rows.model, rows.truth
    if isinstance(measure, TableMeasure):
        assert isinstance(model, WithTable) and rows.cell is not None
        return np.asarray(_gradient(measure, model.table.masses)[rows.cell])
    assert isinstance(model, WithCurve) and rows.score is not None
    if measure is AUC:
        return place(rows.score.oriented, truth, rows.sample.mass).influence
    sweep = model.curve.binned
    position = len(sweep.cuts) - sweep.cuts[::-1].searchsorted(rows.score.oriented, "right")
    return np.asarray(average_precision_influence(sweep)[0][(~truth).view(np.uint8), position])


def _gradient(measure: TableMeasure, masses: Floats) -> Floats:
    step = 1e-7 * np.where(masses > 0, masses, masses[list(POSITIVES)].sum() or masses.sum())
    moved = measure.of(masses[:, None] + np.diag(step)) - measure.of(masses)
    return np.nan_to_num(moved / step, posinf=0, neginf=0)


def _micro(
    measure: Measure,
    estimate: Estimator,
    labels: Sequence[LabelRows],
    sample: Sample,
    settings: Settings,
) -> Estimate:
    """The measure of all the labels' rows pooled, which count as fewer by the design effect."""
    level, is_of_table = settings.level, isinstance(measure, TableMeasure)
    if not is_of_table and any(x.score is not None and x.score.step for x in labels):
        return Estimate(math.nan, level=level, note="grouped scores cannot be pooled")
    pooled = _pooled(labels, of_table=is_of_table)
    found = measure.estimate(pooled.model, settings)
    if math.isnan(found.lower):
        return found
    if sample.cluster is not None and sample.units() < 2:
        return Estimate(found.value, level=level, note=ONE_CLUSTER)
    influence, shared = _influence(measure, pooled), np.zeros(len(sample.count))
    ends = np.cumsum([len(rows.truth) for rows in labels])
    for rows, part in zip(labels, np.split(influence, ends[:-1]), strict=True):
        shared[rows.known] += part
    effect = _design_effect(sample.variance(shared), pooled.sample.variance(influence), len(labels))
    if sample.cluster is not None:
        effect /= shrinkage(sample.cases, sample.units(), level)
    if sample.plain:  # nothing is unseen, though the rows are now given weights
        settings = replace(settings, interval="korn-graubard")
    found = estimate(_pooled(labels, of_table=is_of_table, effect=effect).model, settings)
    return replace(found, method=f"{found.method}{SHARED}")


def _pooled(labels: Sequence[LabelRows], *, of_table: bool, effect: float = 1.0) -> LabelRows:
    sample = Sample.joined([replace(x.sample, cluster=None, clusters=0) for x in labels])
    if effect > 1:
        masses, heaviest = sample.mass.astype(np.float64), sample.heaviest * effect
        sample = Sample(np.array(sample.count), masses, sample.squares * effect, largest=heaviest)
    truth = np.concatenate([each.truth for each in labels])
    everyone = np.ones(len(truth), bool)
    if of_table:
        cell = np.concatenate([each.cell for each in labels if each.cell is not None])
        return LabelRows(Table(cell, sample), everyone, truth, sample, cell)
    score = Score(np.concatenate([each.score.oriented for each in labels if each.score]))
    return LabelRows(score.curve(truth, sample), everyone, truth, sample, score=score)
