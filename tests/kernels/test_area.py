"""The AUC, its variance and the placements, against comparing every pair."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from sensspec.counts import scores
from sensspec.counts.curve import Curve
from sensspec.counts.scores import by_class, ranked_by_class
from sensspec.design.sample import Sample
from sensspec.kernels import ordering
from sensspec.measures import curve_intervals
from sensspec.stats.auc import auc_statistic
from sensspec.tables.roc import Roc

ROWS = 400


@pytest.fixture(autouse=True, params=[7, 1 << 16])
def blocks(request, monkeypatch):
    for module in (scores, curve_intervals, ordering):
        monkeypatch.setattr(module, "BLOCK", request.param)
    monkeypatch.setattr(ordering, "_WINDOW", request.param // 2)


def by_pairs(positive, score, count, weight):
    """The AUC, DeLong's variance and each case's influence."""
    mass = count * weight
    wins = (np.sign(score[positive, None] - score[~positive]) + 1) / 2
    shares = [mass[side] / mass[side].sum() for side in (positive, ~positive)]
    auc = shares[0] @ wins @ shares[1]
    influence, variance = np.zeros(len(score)), 0.0
    for side, placements in ((positive, wins @ shares[1]), (~positive, shares[0] @ wins)):
        influence[side] = (placements - auc) / mass[side].sum()
        cases = count[side].sum()
        variance += (count * (weight * influence) ** 2)[side].sum() * cases / (cases - 1)
    return auc, variance, influence


@pytest.mark.parametrize("prevalence", [0.1, 0.8])
@pytest.mark.parametrize("decimals", [1, 12])
@pytest.mark.parametrize("counted", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.slow
def test_sorted_classes_give_what_all_pairs_give(prevalence, decimals, counted, weighted, cores):
    rng = np.random.default_rng(0)
    positive = rng.random(ROWS) < prevalence
    score = rng.normal(positive).round(decimals)
    count = rng.integers(1, 5, ROWS) if counted else Sample.ones(ROWS)
    weight = rng.lognormal(size=ROWS) if weighted else np.ones(ROWS)
    sample = Sample(count, count * weight, count * weight**2) if weighted else Sample(count)
    auc, variance, influence = by_pairs(positive, score, count, weight)

    classes = by_class(positive, score, sample, lower=False)
    assert scores.area_between(*classes)[:2] == pytest.approx((auc, variance), rel=1e-11)
    assert scores.area_alone(*classes) == pytest.approx(auc, rel=1e-13)
    precision = Roc(Curve([classes], "higher", None)).average_precision().value
    assert precision == pytest.approx(
        average_precision_score(positive, score, sample_weight=sample.mass)
    )
    ranked, order = ranked_by_class(positive, score, sample, lower=False)
    from_order = scores.by_entry(order, *scores.influence_on_area(*ranked, auc))
    assert from_order == pytest.approx(influence, abs=1e-14)
    beaten = (np.sign(classes[0].values[:, None] - score[~positive]) + 1) / 2
    shares = sample.mass[~positive] / sample.mass[~positive].sum()
    assert scores.placements_among(classes[0].values, classes[1]) == pytest.approx(beaten @ shares)
    placed = auc_statistic(score, positive, sample.mass)
    assert placed.value == pytest.approx(auc, rel=1e-13)
    assert placed.influence == pytest.approx(influence, abs=1e-14)
