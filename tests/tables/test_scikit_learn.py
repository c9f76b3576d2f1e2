"""Agreement with scikit-learn wherever it has the measure."""

import numpy as np
import pytest
from sklearn import metrics

import sensspec
from sensspec.counts.curve import Score
from sensspec.counts.models import ClassCurves
from sensspec.design.sample import Sample
from sensspec.measures.class_aucs import overall_aucs
from sensspec.measures.settings import Settings

BINARY = {
    "sensitivity": metrics.recall_score,
    "specificity": lambda *rows, **more: metrics.recall_score(*rows, pos_label=0, **more),
    "ppv": metrics.precision_score,
    "npv": lambda *rows, **more: metrics.precision_score(*rows, pos_label=0, **more),
    "f1": metrics.f1_score,
    "youden": lambda *rows, **more: metrics.balanced_accuracy_score(*rows, adjusted=True, **more),
    "lr_positive": lambda *rows, **more: metrics.class_likelihood_ratios(*rows, **more)[0],
    "lr_negative": lambda *rows, **more: metrics.class_likelihood_ratios(*rows, **more)[1],
}
OVERALL = {
    "accuracy": metrics.accuracy_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "kappa": metrics.cohen_kappa_score,
    "mcc": metrics.matthews_corrcoef,
}

pytestmark = [
    pytest.mark.parametrize("seed", range(3)),
    pytest.mark.parametrize("weighted", [0, 1]),
]


def study(seed, weighted, classes, size=150):
    """Truth, a probability for each class (tied, for odd seeds) and weights."""
    rng = np.random.default_rng(seed)
    truth = rng.choice(classes, size, p=rng.dirichlet(np.full(classes, 8)))
    odds = np.exp(rng.normal(size=(size, classes)) + 1.2 * np.eye(classes)[truth])
    odds = np.ceil(odds) if seed % 2 else odds
    weight = rng.lognormal(size=size) if weighted else None
    return truth, odds / odds.sum(axis=1, keepdims=True), weight


def same(expected):
    return pytest.approx(expected, rel=1e-11)


def test_two_classes(seed, weighted):
    truth, chances, weight = study(seed, weighted, 2)
    prediction = chances.argmax(axis=1)
    table = sensspec.two_by_two(truth, prediction, weight=weight)
    for name, theirs in (BINARY | OVERALL).items():
        assert getattr(table, name)().value == same(theirs(truth, prediction, sample_weight=weight))


def test_many_classes(seed, weighted):
    truth, chances, weight = study(seed, weighted, 4)
    prediction = chances.argmax(axis=1)
    matrix = sensspec.confusion_matrix(truth, prediction, weight=weight)
    assert (matrix.to_numpy(rows="truth") == metrics.confusion_matrix(truth, prediction)).all()
    for name, theirs in OVERALL.items():
        assert getattr(matrix, name)().value == same(
            theirs(truth, prediction, sample_weight=weight)
        )
    for kind in ("macro", "micro", "weighted", None):
        expected = metrics.precision_recall_fscore_support(
            truth, prediction, average=kind, sample_weight=weight
        )
        for name, value in zip(("precision", "recall", "f1"), expected, strict=False):
            if kind:
                assert matrix.average(name, kind).value == same(value)
            else:
                assert [getattr(matrix[label], name)().value for label in range(4)] == same(value)


def test_curve(seed, weighted):
    truth, chances, weight = study(seed, weighted, 2)
    score = chances[:, 1]
    curve = sensspec.roc(truth, score, weight=weight)
    assert curve.auc().value == same(metrics.roc_auc_score(truth, score, sample_weight=weight))
    assert curve.average_precision().value == same(
        metrics.average_precision_score(truth, score, sample_weight=weight)
    )
    assert curve.partial_auc(specificity=(0.8, 1), standardized=True).value == same(
        metrics.roc_auc_score(truth, score, sample_weight=weight, max_fpr=0.2)
    )
    fpr, tpr, cuts = metrics.roc_curve(truth, score, sample_weight=weight, drop_intermediate=False)
    points = curve.points()
    assert points.threshold.tolist() == ["nobody", *cuts[1:]]
    assert points.sensitivity == same(tpr)
    assert points.specificity == same(1 - fpr)


def test_class_scores(seed, weighted):
    truth, chances, weight = study(seed, weighted, 4)
    sample = Sample(Sample.ones(len(truth)), weight, weight**2 if weighted else None)
    found = overall_aucs(
        ClassCurves(truth, dict(enumerate(map(Score, chances.T))), sample), Settings()
    )
    for kind in ("macro", "micro", "weighted"):
        assert found[kind].value == same(
            metrics.roc_auc_score(
                truth, chances, multi_class="ovr", average=kind, sample_weight=weight
            )
        )
    if not weighted:
        assert found["overall"].value == same(
            metrics.roc_auc_score(truth, chances, multi_class="ovo")
        )
