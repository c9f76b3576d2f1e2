"""Warnings about results that are right but easy to misread."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import TypeAlias, cast

import numpy as np

from sensspec.counts.bins import AUTO
from sensspec.counts.curve import Curve
from sensspec.counts.matrix import Matrix
from sensspec.counts.models import (
    CallsAlone,
    ManyClasses,
    ManyLabels,
    Model,
    Readers,
    Replicated,
    Replicates,
    ReplicatesOfClasses,
    TableWithInconclusive,
    WithClassCurves,
    WithCurve,
    WithMatrix,
    WithTable,
    against_rest,
    class_sizes,
)
from sensspec.counts.scarce_truth import FLAGGED_CELLS, KnownRates
from sensspec.counts.table import POSITIVES, Table, among
from sensspec.data.cases import TwoClassCases
from sensspec.data.evidence import Evidence
from sensspec.design.diagnostics import FEW_CLUSTERS, FEWEST_TO_PASS, DesignDiagnostics, are_uneven
from sensspec.design.sample import Sample
from sensspec.errors import Bias, Notice, counted, listed, option, quoted, warnings_by_subject
from sensspec.kernels.counting import Codes
from sensspec.measures.calibration import certain_and_wrong
from sensspec.measures.catalogue import AGREEMENTS, OF_TABLE
from sensspec.measures.curve_intervals import FEW_CASES, auc_as_grouped, auc_error_bound
from sensspec.measures.measure import Measure
from sensspec.measures.settings import Settings
from sensspec.stats.rounding import number, percent

_Names: TypeAlias = Mapping[str, Measure]

_FINE_ENOUGH = 0.25  # the error from grouping scores, over the width of the AUC's interval
_NEGLIGIBLE_AUC_ERROR = 1e-4
_LARGE_SHARE, _LARGE_COST = 0.05, 5  # of a class's total cost, and in times its mean
_TOO_NARROW = "The intervals can be too narrow, so no model can pass a check of that class's rate."


def cautions(
    evidence: Evidence, *, agreement: bool = False, are_many: bool = False
) -> tuple[Notice, ...]:
    """Return the warnings from reading the data, then those about the design and each model.

    If the models `are_many`, a warning that several of them have is given once.
    """
    found = list(evidence.warnings)
    first = next(iter(evidence.models.values()))
    if isinstance(first, ManyLabels):
        models = cast(Mapping[str, ManyLabels], evidence.models)
        each = ((name, x) for name, model in models.items() for x in _about_labels(model))
        return (*found, *(warnings_by_subject(each) if len(models) > 1 else (x for _, x in each)))
    if isinstance(first, KnownRates | CallsAlone):
        return evidence.warnings
    if isinstance(first, Replicates):
        found += about_design(among(first.cases.cell, POSITIVES).view(np.uint8), first.cases.sample)
    elif isinstance(first, ReplicatesOfClasses):
        found += about_design(first.cases.truth, first.cases.sample)
    elif design := evidence.cases or (first if isinstance(first, Matrix) else None):
        found += about_design(design.truth, design.sample)
    if isinstance(evidence.cases, TwoClassCases):
        found += _about_costs(evidence.cases)
    names, shared = AGREEMENTS if agreement else OF_TABLE, []
    for name, model in evidence.models.items():
        for own in _about_model(model, names):
            if are_many:
                shared.append((name, own))
            else:
                found.append(own.about(name) if len(evidence.models) > 1 else own)
        found += few_cases({"": model})
    found += warnings_by_subject(shared)
    return tuple(dict.fromkeys(found))


def _about_labels(model: ManyLabels) -> Iterator[Notice]:
    yield from warnings_by_subject(
        (str(label), warning)
        for label, rows in model.rows.items()
        for warning in (
            *about_design(rows.truth.view(np.uint8), rows.sample),
            *_about_model(rows.model),
        )
    )
    for label, rows in model.rows.items():
        table = rows.model.table if isinstance(rows.model, WithTable) else None
        if table and not rows.truth.any() and (alarms := table.cases_in(FLAGGED_CELLS)):
            said = (
                f"Label {quoted(label)}, which no case has, is predicted in "
                f"{counted(alarms, 'case')}. No average counts those false positives."
            )
            yield Notice("label_absent", said, said)
    yield from few_cases({f" for {quoted(x)}": rows.model for x, rows in model.rows.items()})


def _about_costs(cases: TwoClassCases) -> Iterator[Notice]:
    for kind, side in (("false negative", cases.truth), ("false positive", ~cases.truth)):
        if cases.costs is None or not side.any():
            continue
        costs, sample = cases.costs[side], cases.sample.take(side)
        total, top = sample.mass @ costs, (sample.heaviest * costs).argmax()
        share = sample.heaviest[top] * costs[top] / total if total else 0.0
        if share > _LARGE_SHARE and costs[top] > _LARGE_COST * total / sample.mass.sum():
            yield Bias(
                "few_large_costs",
                f"One {kind} alone would cost {costs[top]:,.6g}, which is {percent(share)} of the "
                "cost of all such errors. The intervals of the cost allow for one more such "
                "error, but not for larger amounts than any in the sample, so they can be too "
                "narrow.",
                "The cost depends on a few large amounts.",
            )


def unused(name: str, why: str) -> Notice:
    return Notice("option_unused", f"{option(name)} has no effect here: {why}.")


def few_cases(models: Mapping[str, Model]) -> Iterator[Notice]:
    """Warn of classes with few cases. Each key of `models` is a phrase such as " in group A"."""
    sizes = []
    for where, model in models.items():
        for label, size in class_sizes(model).items():
            what = f"in class {quoted(label)}" if isinstance(model, ManyClasses) else label
            if 0 < size < FEW_CASES and not isinstance(model, CallsAlone):
                sizes.append((size, f"{what}{where}"))
    if few := [f"{size} {what}" for size, what in sorted(sizes, key=lambda each: each[0])]:
        yield Notice(
            "few_cases",
            f"Few cases: {listed(few, most=5)}. Rely on the intervals, and not on the point "
            "estimates alone.",
        )


def about_design(truth: Codes, sample: Sample) -> Iterator[Notice]:
    """Warn where simulation shows that weights or clusters can make the intervals too narrow."""
    if sample.plain or not len(truth):
        return
    diagnostics = DesignDiagnostics.of_classes(sample, truth)
    if uneven := [each for each in diagnostics if are_uneven(each.cases, each.effective)]:
        yield _about_weights(min(uneven, key=lambda x: (not x.has_extreme_weights, x.effective)))
    if sample.clusters == 1:
        yield Notice("few_clusters", "All cases lie in one cluster, so there are no intervals.")
    elif few := [each for each in diagnostics if each.has_few_clusters]:
        worst = min(few, key=lambda x: (x.growth_to_pass <= 1, x.effective_clusters))
        yield _about_clusters(worst, sample.clusters)


def _about_weights(diagnostics: DesignDiagnostics) -> Notice:
    text = (
        f"The weights are uneven: the {diagnostics.cases:,} cases of one class count as "
        f"{diagnostics.effective:,.0f} cases of equal weight"
    )
    if diagnostics.has_extreme_weights:
        text += (
            f", and one of them has {percent(diagnostics.heaviest)} of its weight. {_TOO_NARROW}"
        )
    else:
        text += ". If cases heavier than any in the sample exist, the intervals can be too narrow."
    return Notice("uneven_weights", text)


def _about_clusters(diagnostics: DesignDiagnostics, in_all: int) -> Notice:
    """Warn of few clusters. A class's estimates rest only on the clusters that hold it."""
    clusters, effective = int(diagnostics.clusters), diagnostics.effective_clusters
    text = "There are" if clusters == in_all else "One class lies in"
    if clusters < FEW_CLUSTERS and not (
        diagnostics.growth_to_pass > 1 and clusters >= FEWEST_TO_PASS
    ):
        text += f" only {counted(clusters, 'cluster')}."
    else:
        text += (
            f" {clusters:,} clusters, so uneven in size that their effective number is "
            f"{math.floor(effective)}."
        )
    if diagnostics.growth_to_pass > 1:
        return Notice("few_clusters", f"{text} {_TOO_NARROW}")
    return Notice(
        "few_clusters",
        f"{text} Adding clusters would help more than enlarging them. If the errors lie in a few "
        "clusters, the intervals can be too narrow.",
    )


def _about_model(model: Model, names: _Names = OF_TABLE) -> Iterator[Notice]:
    if isinstance(model, Replicated):  # the mean hides one that is the wrong way round
        for name, own in model.each.items():
            whose = f"{model.noun.capitalize()} {name}"
            yield from (x.about(whose) for x in _about_model(own) if x.headline)
    if isinstance(model, Readers):
        yield from _about_readers(model)
    if isinstance(model, WithTable) and not model.table.uncounted:
        # Inconclusive results that count as wrong are no sign of swapped labels.
        conclusive = (
            model.by_policy["excluded"] if isinstance(model, TableWithInconclusive) else model.table
        )
        yield from _about_table(model.table, names)
        yield from _about_chance(conclusive, names)
    if isinstance(model, WithMatrix) and not model.matrix.classes.background:
        yield from _about_matrix(model.matrix, names)
    if isinstance(model, WithCurve):
        yield from _about_curve(model.curve)
    if isinstance(model, WithClassCurves):
        for label, curve in model.class_curves.curves.items():
            yield from (each.about(str(label)) for each in _about_curve(curve))


def _about_readers(model: Readers) -> Iterator[Notice]:
    for side, rate in ("positive", "sensitivity"), ("negative", "specificity"):
        if lacking := [quoted(x) for x, own in model.each.items() if not class_sizes(own)[side]]:
            left = f"{len(model.each) - len(lacking)} of the {len(model.each)} readers"
            yield Notice(
                "not_fully_crossed",
                f"Reader {listed(lacking, most=5)} read no {side} case, and so has no {rate} and "
                "no AUC.",
                f"Only {left} read a {side} case, so a mean {rate} or AUC is theirs alone.",
            )


def about_constant_calls(table: Table, names: _Names = OF_TABLE) -> Iterator[Notice]:
    if side := table.only_call:
        rate = "sensitivity" if side == "positive" else "specificity"
        yield Notice(
            "constant_prediction",
            f"Every case is called {side}. {names[rate].title} is then 100%, but says nothing "
            "about the test.",
        )


def _about_table(table: Table, names: _Names) -> Iterator[Notice]:
    yield from about_constant_calls(table, names)
    tp, fp, fn, tn = table.masses
    if tp + fn and fp + tn:
        yield from _about_accuracy(tp + tn, max(tp + fn, fp + tn), tp + fp + fn + tn, names)


def _about_chance(table: Table, names: _Names) -> Iterator[Notice]:
    youden = OF_TABLE["youden"]
    if youden.of_table(table) < 0 and youden.estimate(table, Settings()).upper < 0:
        rates = f"{names['sensitivity'].in_prose} and {names['specificity'].in_prose}"
        yield _worse_than_chance(
            f"Guessing makes {rates} add up to 100%, and here they add up to "
            f"{percent(1 + youden.of_table(table))}. Check which label is positive, whether "
            "higher or lower scores mean positive, and that no cells are swapped."
        )


def _worse_than_chance(message: str) -> Notice:
    return Notice("worse_than_chance", message, "The predictions are worse than guessing.")


def _about_matrix(matrix: Matrix, names: _Names = OF_TABLE) -> Iterator[Notice]:
    tp, fp, fn, _ = matrix.masses
    if len(called := np.flatnonzero(tp + fp)) == 1:
        label = quoted(matrix.labels[called[0]])
        yield Notice("constant_prediction", f"Every case is called {label}.")
    if np.count_nonzero(tp + fn) > 1:
        kappa = OF_TABLE["kappa"]
        is_below = not matrix.classes.outside and kappa.value(matrix, Settings(), None) < 0
        if is_below and kappa.estimate(matrix, Settings()).upper < 0:
            yield _worse_than_chance(
                "Fewer predictions are right than if they were shuffled among the cases. Check "
                "that both columns use the same codes for the classes, and that their rows are "
                "in the same order."
            )
        yield from _about_accuracy(tp.sum(), (tp + fn).max(), (tp + fn).sum(), names)


def _about_accuracy(
    right: float, largest: float, total: float, names: _Names = OF_TABLE
) -> Iterator[Notice]:
    if right <= largest * (1 + 1e-12):
        yield Notice(
            "accuracy_misleads",
            f"{names['accuracy'].title} is {percent(right / total)}, but always predicting the "
            f"largest class would give {percent(largest / total)}. Rely on "
            f"{names['sensitivity'].in_prose} and {names['specificity'].in_prose}.",
        )


def _about_curve(curve: Curve) -> Iterator[Notice]:
    if curve.step and curve.has_both_classes:
        yield from _about_resolution(curve)
    if curve.has_both_classes and curve.area.value + auc_error_bound(curve) < 0.5:
        other = "lower" if curve.direction == "higher" else "higher"
        is_sure = auc_as_grouped(curve, Settings()).upper + auc_error_bound(curve) < 0.5
        how = "worse than guessing" if is_sure else "under 0.5, though that may be due to chance"
        yield Notice(
            "auc_below_half",
            f"The AUC is {number(curve.area.value)}, which is {how}. If {other} "
            f"scores mean positive, give {option('direction', other)}; else check the positive "
            "label.",
            "The score is worse than guessing." if is_sure else "",
        )


def _about_resolution(curve: Curve) -> Iterator[Notice]:
    bound, auc = auc_error_bound(curve), auc_as_grouped(curve, Settings())
    tolerable = float(np.fmax(_FINE_ENOUGH * (auc.upper - auc.lower), _NEGLIGIBLE_AUC_ERROR))
    if bound > tolerable:
        advice = "For finer bins, judge fewer scores or groups at a time, or a sample of the rows."
        if isinstance(curve.step, int | float):
            finer = 10.0 ** math.floor(math.log10(curve.step * tolerable / bound / 2))
            advice = (
                f"Give a finer step, such as {option('resolution', finer)}, or "
                f"{option('resolution', AUTO)}."
            )
        yield Bias(
            "coarse_resolution",
            f"Grouping the scores can have moved the AUC by up to {bound:.2g}, which is large "
            f"compared with its interval, and the best threshold may lie inside a bin. {advice}",
            "The resolution is too coarse for these scores, and may hide how good they are.",
        )


def about_certainties(models: Mapping[str, Model], *, in_finding: bool = True) -> Iterator[Notice]:
    """Warn of predicted probabilities of exactly 0 or 1 that are wrong."""
    wrong = {
        name if label is None else f"class {label}": cases
        for name, model in models.items()
        for label, part in against_rest(model).items()
        if isinstance(part, WithCurve) and (cases := certain_and_wrong(part.curve.risks))
    }
    if wrong:
        where = listed(
            (f"{counted(cases, 'case')} of {quoted(x)}" for x, cases in wrong.items()), most=3
        )
        said = f"A risk of exactly 0 or 1 is wrong in {where}."
        yield Notice(
            "certain_and_wrong",
            f"{said} That makes the log loss infinite, and the intercept and slope leave those "
            "cases out. If the risks were rounded, give them in full.",
            said if in_finding else "",
        )


def about_auc_difference(curves: Iterable[Curve]) -> Iterator[Notice]:
    if any(curve.has_both_classes and curve.area.few_out_of_order for curve in curves):
        yield Notice(
            "auc_difference_unsure",
            "With an AUC this near its limit, the difference in AUC depends on the few cases "
            "that are ranked wrongly. Rely on its interval, and not on its point estimate.",
        )
