"""What was read, as the public functions show it."""

import tracemalloc
from collections import Counter
from unittest import mock

import numpy as np
import pytest

import sensspec


def judged_against_itself():
    """Lift the refusal of one column in two roles: only so can a column be seen on its own."""
    return mock.patch("sensspec.data.columns._TRUTH_ROLES", ())


def fault(job, *arguments, **keywords):
    """The message with which a job refuses its input."""
    with pytest.raises(sensspec.InputError) as caught:
        job(*arguments, **keywords)
    return str(caught.value)


def cells(matrix):
    """The cases of each (truth, prediction) that occurs."""
    counts, labels = matrix.to_numpy(rows="truth"), matrix.labels
    return Counter({(labels[y], labels[p]): int(counts[y, p]) for y, p in np.argwhere(counts)})


def positives(curve):
    """The score of each positive case, from the strictest threshold to the loosest."""
    points = curve.points()
    return np.repeat(points.threshold[1:], np.diff(points.tp)).tolist()


def labelled(data, truth="y", prediction="p", **how):
    """The cases of each (truth, prediction) in a file or frame."""
    return cells(sensspec.confusion_matrix(truth, prediction, data=data, **how))


def complete(data, truth, score, classes, **how):
    """The rows of each (label, score), for these classes."""
    how |= {"data": data, "one_vs_rest": True, "missing": "drop"}
    found = Counter()
    for label in classes:
        try:
            curve = sensspec.roc(truth, score, positive=label, **how)
        except sensspec.InputError as error:
            if "which no row has" not in str(error):  # its rows may all lack a score
                raise
        else:
            found.update((label, s) for s in positives(curve))
    return found


def scored(data, truth="y", score="s", *, classes=None, beside=None, **how):
    """The rows of each (label, score) in a file or frame, with None for a missing value.

    The labels come from reading the truth alone, unless the caller lists the `classes`. A row
    without a label shows its score when another column is the truth: the score itself, or the
    column that `beside` gives with its classes.
    """

    def labels_in(column):
        found = labelled(data, column, column, missing="drop", **how)
        return Counter({label: rows for (label, _), rows in found.items()})

    labels = classes or labels_in(truth)
    found = complete(data, truth, score, labels, **how)
    first = next(iter(found))[0]
    sides = {"positive": first, "one_vs_rest": True, "missing": "drop"}
    account = sensspec.report(truth, score=score, data=data, threshold=0, **sides, **how).input
    assert {*account.positive, *account.negative} == {label for label, _ in found}
    assert account.used == found.total()
    if account.dropped:
        unscored = (labels_in(truth) if classes else labels) - Counter(
            label for label, _ in found.elements()
        )
        unlabelled = Counter()
        if account.dropped > unscored.total():
            other, its_classes = beside or (score, labels_in(score))
            every = complete(data, other, score, its_classes, **how)
            unlabelled = Counter(s for _, s in every.elements())
            unlabelled -= Counter(s for _, s in found.elements())
        found.update((label, None) for label in unscored.elements())
        found.update((None, s) for s in unlabelled.elements())
        found.update([(None, None)] * (account.rows - found.total()))
    return found


def grouped(data, by, truth="y", **how):
    """The cases in each group, where the truth is always 1."""
    result = sensspec.check(
        truth, truth, data=data, by=by, min_sensitivity=0.5, on_estimate=True, **how
    )
    return {each.by[by]: each.estimate.denominator for each in result.requirements}


def ids(data, column, truth="y"):
    """The IDs in the order of their rows, where the truth is always 1, and how many are missing."""
    every_case_is_lost = {"score": truth, "threshold": 2, "baseline_threshold": 0, "margin": 0.1}
    result = sensspec.check(
        truth, data=data, baseline=data, id=column, missing="drop", **every_case_is_lost
    )
    return list(result.baseline.newly_missed), result.input.dropped


def peak_bytes(job, *arguments, **keywords):
    """The most that Python and NumPy hold at once for a job, once its imports are done."""
    job(*arguments, **keywords)
    tracemalloc.start()
    try:
        job(*arguments, **keywords)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
