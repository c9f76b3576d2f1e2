"""The metrics of scores.

`pos_label` is None by default, and must stay a parameter of each function: `make_scorer` reads it
from the signature to pick the column of `predict_proba`. With None it picks the last class, which
is the positive one in all the codings that need no `pos_label`.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensspec.counts.curve import Curve, Score
from sensspec.counts.scores import area_alone
from sensspec.data.columns import Column
from sensspec.design.sample import Sample
from sensspec.errors import InputError, listed, quoted
from sensspec.kernels.counting import Mask
from sensspec.measures.catalogue import OF_TABLE
from sensspec.measures.curve_intervals import (
    masses_at,
    partial_area,
    roc_vertices,
    threshold_at_floor,
)
from sensspec.measures.matrix_intervals import AVERAGES
from sensspec.measures.table_intervals import ONE_CLASS
from sensspec.metrics.averaging import (
    averaged,
    check_among,
    undefined_for,
    warn,
    warn_of_unused_pos_label,
)
from sensspec.metrics.reading import (
    TRUTH,
    MultilabelInput,
    class_indices,
    classes_asked,
    columns_of,
    has_label,
    labels_found,
    positive_label,
    read_inputs,
)
from sensspec.stats.auc import standardized
from sensspec.values.checks import checked_share
from sensspec.values.labels import Label

_SCORE = Column("y_score", "score")
_MULTICLASS_ADVICE = (
    "Give y_true == label for one class, or roc_auc_score a column of scores for each."
)


def roc_auc_score(
    y_true: Any,
    y_score: Any,
    *,
    pos_label: Label | None = None,
    average: str | None = "macro",
    sample_weight: Any = None,
    max_fpr: float | None = None,
    multi_class: str = "raise",
    labels: Any = None,
) -> Any:
    """Compute the AUC: the chance that a positive outscores a negative, with ties as one half.

    `y_true` holds a label for each case, and `sample_weight` its sampling weight.

    For two classes, `y_score` is the score of `pos_label`, which is needed unless the labels are
    0/1, -1/1 or false/true. `max_fpr` gives the standardized partial AUC up to that false
    positive rate. Without both classes the AUC is NaN, with a warning.

    For more classes, `y_score` has a column for each of `labels`, in sorted order.
    `multi_class="ovr"` takes each class against the rest, with `average` `"macro"`, `"weighted"`,
    `"micro"` or `None`; `"ovo"` takes each pair, and with `"macro"` is Hand and Till's (2001).

    For several labels in each case, both have a column for each label, and `labels` lists columns
    by position. `y_true` holds 0 and 1; a NaN there leaves that row out for that label alone.

    >>> roc_auc_score(["well", "well", "ill", "ill"], [0.1, 0.4, 0.35, 0.8], pos_label="ill")
    0.75
    """
    check_among("average", average, (*AVERAGES, None))
    check_among("multi_class", multi_class, ("raise", "ovr", "ovo"))
    truths = columns_of(y_true)
    if not truths and (columns := columns_of(y_score)):
        if multi_class == "raise" or max_fpr is not None:
            raise InputError(
                f"y_score has {len(columns)} columns. Give the positive class's column alone, or "
                'multi_class="ovr" or "ovo" without max_fpr.'
            )
        warn_of_unused_pos_label(pos_label, "It applies to one column of scores.")
        return _multiclass_auc(y_true, columns, sample_weight, labels, multi_class, average)
    span = None
    if max_fpr is not None and checked_share("max_fpr", max_fpr, ends=True) < 1:
        if not max_fpr:
            raise InputError("max_fpr is 0, which leaves no area. Give a share such as 0.1.")
        span = 1 - float(max_fpr), 1.0
    if not truths:
        return _area(_binary_curve("AUC", y_true, y_score, pos_label, sample_weight), span)
    if multi_class == "ovo":
        raise InputError(
            'multi_class="ovo" needs one class in each row, and y_true has a column for each '
            "label. Drop it, or give y_true.argmax(axis=1)."
        )
    several = MultilabelInput(y_true, truths, y_score, "score", labels, sample_weight)
    return _multilabel_value("AUC", partial(_area, span=span), several, pos_label, average)


def sensitivity_at_specificity_score(
    y_true: Any,
    y_score: Any,
    *,
    min_specificity: float,
    pos_label: Label | None = None,
    sample_weight: Any = None,
    average: str | None = "macro",
    labels: Any = None,
) -> Any:
    """Find the highest sensitivity of any threshold with at least `min_specificity`.

    Nothing is interpolated. `y_true`, `y_score`, `pos_label` and `sample_weight` are as in
    `roc_auc_score`, and so are `average` and `labels` for several labels. Each label has its own
    threshold, except that `"micro"` has one for all.

    >>> sensitivity_at_specificity_score([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8], min_specificity=0.9)
    0.5
    """
    given = y_true, y_score, pos_label, sample_weight, average, labels
    return _best_rate("sensitivity", "specificity", min_specificity, *given)


def specificity_at_sensitivity_score(
    y_true: Any,
    y_score: Any,
    *,
    min_sensitivity: float,
    pos_label: Label | None = None,
    sample_weight: Any = None,
    average: str | None = "macro",
    labels: Any = None,
) -> Any:
    """Find the highest specificity of any threshold with at least `min_sensitivity`.

    Nothing is interpolated. `y_true`, `y_score`, `pos_label` and `sample_weight` are as in
    `roc_auc_score`, and so are `average` and `labels` for several labels. Each label has its own
    threshold, except that `"micro"` has one for all.

    >>> specificity_at_sensitivity_score([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8], min_sensitivity=0.9)
    0.5
    """
    given = y_true, y_score, pos_label, sample_weight, average, labels
    return _best_rate("specificity", "sensitivity", min_sensitivity, *given)


def _best_rate(
    free: str,
    fixed: str,
    floor: float,
    y_true: Any,
    y_score: Any,
    pos_label: object,
    weight: Any,
    average: str | None,
    labels: Any,
) -> Any:
    """Maximise the rate named `free` over thresholds where the rate `fixed` is at least `floor`."""
    check_among("average", average, (*AVERAGES, None))
    title, floor = f"{free.title()} at a {fixed}", checked_share(f"min_{fixed}", floor, ends=True)

    def best(curve: Curve | None) -> float:
        if curve is None:
            return math.nan
        return float(OF_TABLE[free].of(masses_at(curve, threshold_at_floor(curve, fixed, floor))))

    if truths := columns_of(y_true):
        several = MultilabelInput(y_true, truths, y_score, "score", labels, weight)
        return _multilabel_value(title, best, several, pos_label, average)
    if labels is not None:
        raise InputError("labels picks columns, and y_true has one. Drop it, or give pos_label.")
    return best(_binary_curve(title, y_true, y_score, pos_label, weight))


def _area(curve: Curve | None, span: tuple[float, float] | None = None) -> float:
    """Return the AUC, or the standardized partial AUC over a `span` of specificity."""
    if curve is None:
        return math.nan
    if span is None:
        return area_alone(*curve.classes)
    return standardized(
        float(partial_area(*roc_vertices(curve.corners), "specificity", span)), span
    )


def _multilabel_value(
    title: str,
    statistic: Callable[[Curve | None], float],
    several: MultilabelInput,
    pos_label: object,
    average: str | None,
) -> Any:
    """Compute a `statistic` of each label's curve, and average it."""
    warn_of_unused_pos_label(pos_label, "With a column for each label, 1 is positive.")
    if average == "micro":
        value = math.nan
        if known := [each for each in several if len(each.truth)]:
            truths, scores, samples = zip(*known, strict=True)
            pooled = np.concatenate(truths), np.concatenate(scores), Sample.joined(samples)
            value = statistic(_curve(*pooled))
        if math.isnan(value):
            warn(f"{title} is undefined, so NaN: {ONE_CLASS}.")
        return value
    found = [(statistic(_curve(*each)), each.sample.mass @ each.truth) for each in several]
    values, sizes = np.array(found).T
    if (undefined := np.isnan(values)).any():
        warn(f"{title} {undefined_for(undefined, several.asked, average)}: {ONE_CLASS}.")
    return averaged(values, sizes, average)


def _curve(positive: Mask, score: NDArray[Any], sample: Sample) -> Curve | None:
    """Build the ROC curve, or return None unless both classes have some weight."""
    if sample.weight is not None and not sample.weight.all():
        kept = sample.weight > 0
        positive, score, sample = positive[kept], score[kept], sample.take(kept)
    curve = Score(score).curve(positive, sample)
    return curve if curve.has_both_classes else None


def _binary_curve(
    title: str, y_true: Any, y_score: Any, pos_label: object, sample_weight: Any
) -> Curve | None:
    """Read a binary problem as a curve; warn if it lacks a class or its scores look reversed."""
    cleaned = read_inputs(y_true, {_SCORE: y_score}, sample_weight)
    found = labels_found(cleaned)
    positive = positive_label(found, pos_label, _MULTICLASS_ADVICE)
    truth = has_label(cleaned.coded[TRUTH], positive)
    curve = _curve(truth, cleaned.scores[_SCORE], cleaned.sample)
    if curve is None:
        warn(f"{title} is undefined, so NaN: {ONE_CLASS}.")
    elif positive != found[-1] and area_alone(*curve.classes) < 0.5:
        warn(
            f"The AUC is below one half: is y_score the score of {quoted(found[-1])}, and not of "
            f"pos_label={quoted(positive)}? predict_proba(X)[:, 1] is. Scorers in one `scoring` "
            "share the first one's column, so give them all the same pos_label.",
            UserWarning,
        )
    return curve


def _auc(positive: Mask, score: NDArray[Any], sample: Sample) -> float:
    return _area(_curve(positive, score, sample))


def _multiclass_auc(
    y_true: Any, columns: Sequence[Any], weight: Any, labels: Any, scheme: str, average: str | None
) -> Any:
    """Compute the one-vs-rest or one-vs-one AUC from a column of scores for each class."""
    named = {Column(f"y_score[:, {index}]", "score"): each for index, each in enumerate(columns)}
    cleaned = read_inputs(y_true, named, weight)
    classes = _classes_of_columns(labels_found(cleaned), labels, len(columns))
    truth, sample = class_indices(cleaned.coded[TRUTH], classes), cleaned.sample
    scores, sizes = list(cleaned.scores.values()), np.bincount(truth, sample.mass, len(classes))
    if scheme == "ovo":
        check_among('With multi_class="ovo", average', average, ("macro", "weighted"))
    if average == "micro":
        own = (np.arange(len(classes))[:, None] == truth).ravel()
        rows = np.tile(np.arange(len(truth)), len(classes))
        if math.isnan(value := _auc(own, np.concatenate(scores), sample.take(rows))):
            warn(f"AUC is undefined, so NaN: {ONE_CLASS}.")
        return value
    if not (defined := (sizes > 0) & (np.count_nonzero(sizes) > 1)).all():
        missing = undefined_for(~defined, classes, average)
        warn(f"AUC {missing}: {ONE_CLASS}.")
    if scheme == "ovr":
        values = [_auc(truth == index, score, sample) for index, score in enumerate(scores)]
        return averaged(np.array(values), sizes, average)
    members = [np.flatnonzero(truth == index) for index in range(len(classes))]
    values, pair_sizes = [], []
    for a, b in permutations(range(len(classes)), 2):
        rows = np.concatenate([members[a], members[b]])
        values.append(_auc(truth[rows] == a, scores[a][rows], sample.take(rows)))
        pair_sizes.append(sizes[a] + sizes[b])
    return averaged(np.array(values), np.array(pair_sizes), average)


def _classes_of_columns(found: list[Label], labels: Any, columns: int) -> list[Label]:
    """Return the class of each column of scores, checking `labels` against those found."""
    classes = classes_asked(found, labels)
    names = listed(map(quoted, classes))
    if classes != sorted(classes):  # else a scorer would pair classes with the wrong columns
        raise InputError(f"labels lists {names}. Sort them, as the columns of predict_proba are.")
    if extra := [label for label in found if label not in classes]:
        raise InputError(f"y_true holds {quoted(extra[0])}, and labels lists {names}. List all.")
    if len(classes) != columns:
        raise InputError(
            f"y_score has {columns} columns, and the classes are {names}. Give a column for each "
            "class, and list them in labels if y_true lacks some."
        )
    return classes
