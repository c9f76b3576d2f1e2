"""Warnings about results that are right but easy to misread."""

import math
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from sensspec.errors import Notice, listed, option, quoted
from sensspec.sources.models import Evidence, Model
from sensspec.stats.rounding import number, percent
from sensspec.stats.sample import Codes, Sample
from sensspec.tables.confusion_matrix import ConfusionMatrix
from sensspec.tables.roc import Roc
from sensspec.tables.settings import Settings
from sensspec.tables.two_by_two import TwoByTwo

FEW_CASES = 30
FEW_CLUSTERS = 30
_FEW_EFFECTIVE_CASES = 400
_FINE_ENOUGH = 0.25  # the error from grouping scores, over the width of the AUC's interval
_UNSEEN_IN_AUC = 1e-4
_EVEN_WEIGHTS = 0.9  # of the cases of a class, as its effective size


def cautions(evidence: Evidence) -> tuple[Notice, ...]:
    """What reading the data turned up, then what each model's tables show."""
    found = list(evidence.warnings)
    if evidence.cases is not None:
        found += about_design(evidence.cases.truth, evidence.cases.sample)
    for name, model in evidence.models.items():
        several = len(evidence.models) > 1
        found += [each.about(name) if several else each for each in _about_model(model)]
        found += few_cases(class_sizes(model))
    return tuple(dict.fromkeys(found))


def unused(name: str, why: str) -> Notice:
    return Notice("option_unused", f"{option(name)} has no effect here: {why}.")


def class_sizes(model: Model) -> dict[str, int]:
    if model.matrix is not None:
        matrix = model.matrix
        sizes = np.bincount(matrix._truth, matrix._sample.count, len(matrix.labels))
        return {f"in class {quoted(x)}": int(n) for x, n in zip(matrix.labels, sizes, strict=True)}
    if model.curve is not None:
        positives, negatives = (side.cases for side in model.curve._classes)
    elif model.table is not None:
        positives, negatives = model.table.tp + model.table.fn, model.table.fp + model.table.tn
    else:
        return {}
    return {"positive": positives, "negative": negatives}


def few_cases(sizes: Mapping[str, int]) -> Iterator[Notice]:
    fewest_first = sorted(sizes.items(), key=lambda item: item[1])
    if few := [f"{n} {name}" for name, n in fewest_first if 0 < n < FEW_CASES]:
        yield Notice(
            "few_cases",
            f"Few cases: {listed(few, most=5)}. Go by the intervals, and not by the values alone.",
        )


def about_design(truth: Codes, sample: Sample) -> Iterator[Notice]:
    """Warnings for where simulation shows that weights or clusters can defeat the intervals."""
    if sample.weight is not None:
        yield from _about_weights(truth, sample)
    if sample.cluster is not None:
        yield from _about_clusters(truth, sample.cluster, sample.clusters)


def _about_weights(truth: Codes, sample: Sample) -> Iterator[Notice]:
    cases, mass, squares = (
        np.bincount(truth, x) for x in (sample.count, sample.mass, sample.squares)
    )
    effective = mass / np.where(cases > 0, squares, 1) * mass
    unsure = np.flatnonzero(effective < np.minimum(_EVEN_WEIGHTS * cases, _FEW_EFFECTIVE_CASES))
    if len(unsure):
        worst = unsure[effective[unsure].argmin()]
        yield Notice(
            "uneven_weights",
            f"The weights are uneven: the {cases[worst]:,.0f} cases of one class count as "
            f"{effective[worst]:,.0f}. Where its errors are few, the intervals can be too narrow.",
        )


def _about_clusters(truth: Codes, cluster: Codes, clusters: int) -> Iterator[Notice]:
    """A class's figures rest on the clusters that hold it, which can be fewer than all."""
    if clusters == 1:
        yield Notice("few_clusters", "All cases lie in one cluster, so there are no intervals.")
        return
    pairs = np.unique(truth.astype(np.int64) * clusters + cluster)
    fewest = int(np.unique(pairs // clusters, return_counts=True)[1].min())
    if fewest < FEW_CLUSTERS:
        where = "There are" if fewest == clusters else "One class lies in"
        yield Notice(
            "few_clusters",
            f"{where} only {fewest} cluster{'s' * (fewest > 1)}. If the cases within each are much "
            "alike, the intervals can be too narrow.",
        )


def _about_model(model: Model) -> Iterator[Notice]:
    if model.table is not None and not model.table._uncounted:
        yield from _about_table(model.table)
    if model.matrix is not None:
        yield from _about_matrix(model.matrix)
    if model.curve is not None:
        yield from about_curve(model.curve)


def about_constant_calls(table: TwoByTwo) -> Iterator[Notice]:
    tp, fp, fn, tn = table._cells
    if (tp + fp == 0) != (fn + tn == 0):
        side, rate = ("positive", "Sensitivity") if fn + tn == 0 else ("negative", "Specificity")
        yield Notice(
            "constant_prediction",
            f"Every case is called {side}. {rate} is then perfect, and tells nothing.",
        )


def _about_table(table: TwoByTwo) -> Iterator[Notice]:
    yield from about_constant_calls(table)
    tp, fp, fn, tn = table._cells
    if tp + fn and fp + tn:
        yield from _about_accuracy(tp + tn, max(tp + fn, fp + tn), tp + fp + fn + tn)


def _about_matrix(matrix: ConfusionMatrix) -> Iterator[Notice]:
    tp, fp, fn, _ = matrix._margins.cells
    if len(called := np.flatnonzero(tp + fp)) == 1:
        label = quoted(matrix.labels[called[0]])
        yield Notice("constant_prediction", f"Every case is called {label}.")
    if np.count_nonzero(tp + fn) > 1:
        yield from _about_accuracy(tp.sum(), (tp + fn).max(), (tp + fn).sum())


def _about_accuracy(right: float, largest: float, total: float) -> Iterator[Notice]:
    if right <= largest * (1 + 1e-12):
        yield Notice(
            "accuracy_misleads",
            f"Accuracy is {percent(right / total)}, but always naming the largest class would "
            f"give {percent(largest / total)}. Go by sensitivity and specificity.",
        )


def about_curve(curve: Roc) -> Iterator[Notice]:
    if curve._step and curve._has_both_classes:
        yield from _about_resolution(curve, curve._step)
    if curve._has_both_classes and curve._area.value + curve._auc_error_bound < 0.5:
        other = "lower" if curve.direction == "higher" else "higher"
        yield Notice(
            "auc_below_half",
            f"The AUC is {number(curve._area.value)}, which is worse than chance. If {other} "
            f"scores mean positive, give {option('direction', other)}; else check the positive "
            "label.",
        )


def _about_resolution(curve: Roc, step: float) -> Iterator[Notice]:
    bound, auc = curve._auc_error_bound, curve._auc_as_grouped(Settings())
    tolerable = float(np.fmax(_FINE_ENOUGH * (auc.upper - auc.lower), _UNSEEN_IN_AUC))
    if bound > tolerable:
        finer = 10.0 ** math.floor(math.log10(step * tolerable / bound / 2))
        yield Notice(
            "coarse_resolution",
            f"Grouping the scores can have moved the AUC by up to {bound:.2g}, which is large "
            "beside its interval, and the best threshold may lie inside a bin. Give a finer step, "
            f"such as {option('resolution', finer)}, or none.",
            "The resolution is too coarse for these scores, and may hide how good they are.",
        )


def about_auc_difference(curves: Iterable[Roc]) -> Iterator[Notice]:
    if any(curve._has_both_classes and curve._area.few_out_of_order for curve in curves):
        yield Notice(
            "auc_difference_unsure",
            "With so few cases for an AUC this near its limit, the interval of the difference in "
            "AUC can be too narrow.",
        )
