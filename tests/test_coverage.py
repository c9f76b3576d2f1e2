"""A small run of the coverage simulation. It catches only an interval that is broken."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import sensspec
from benchmarks.coverage import printing, untuned
from benchmarks.coverage.hard import SETTINGS
from benchmarks.coverage.scoring import OURS, WALD, summaries
from benchmarks.coverage.studies import FOR_TUNING, READERS, RISKS, SCARCE, STUDIES

PAGE = Path(__file__).parents[1] / "docs" / "coverage.md"
EVERY = STUDIES | SCARCE | RISKS | READERS | FOR_TUNING


@pytest.mark.slow
@pytest.mark.parametrize("study", EVERY)
def test_the_intervals_hold_and_the_docs_list_them(study):
    published = re.findall(r"^\| ([^|]+) \| [\d,]+ \|", PAGE.read_text("utf-8"), re.M)
    for row, methods in summaries(EVERY[study](0.01)).items():
        held = methods[OURS].unwarned.held
        assert row in published or study in FOR_TUNING
        assert held.min(initial=1) >= 0.85, row  # 100 samples at 94%, less four standard errors


def test_proportions_meet_the_target_and_walds_do_not():
    methods = summaries(STUDIES["proportions"](0.3))["Proportion"]
    ours, wald = methods[OURS].held, methods[WALD].held
    assert np.mean(ours >= 0.92) >= 0.99 and ours.min() >= 0.89 > wald.min()
    assert 0.945 <= ours.mean() <= 0.975


@pytest.mark.slow
@pytest.mark.parametrize(
    "setting", [SETTINGS[i] for i in (0, 2, 3, 7, 9, 11, 14, 15)], ids=lambda each: each.name
)
def test_a_hard_setting_meets_its_target_but_for_chance(setting):
    samples = 200
    share = setting.share(samples)
    assert stats.binom.cdf(share * samples, samples, setting.least) > 0.02
    assert stats.binom.sf(share * samples - 1, samples, setting.most) > 0.02


@pytest.mark.slow
@pytest.mark.parametrize(
    ("number", "barred"), [(0, False), (-1, True)], ids=["two classes", "barred, many classes"]
)
def test_the_docs_list_the_figures_of_an_untuned_population(number, barred):
    found = untuned.tallies(untuned.populations(untuned.TUNING_SEED, 1)[number], 20)
    held = [each.shares[0] for each in found if each.kind == untuned.INTERVAL]
    assert np.mean(held) > 0.85
    page = PAGE.read_text("utf-8")
    assert not [each.row for each in found if f"\n| {each.row} |" not in page]
    _, _, *lines = printing.untuned(found)
    printed = {line.split("|")[1].strip() for line in lines if not line.startswith("| **")}
    assert printed == ({"All estimates"} if barred else {each.row for each in found})


def codes(result):
    return {warning.code for warning in result.warnings}


def test_uneven_weights_are_warned_of_but_not_one_weight_for_each_class():
    truth = np.arange(200) % 2
    assert "uneven_weights" in codes(sensspec.report(truth, truth, weight=1 + np.arange(200) % 7))
    assert "uneven_weights" not in codes(sensspec.report(truth, truth, weight=1 + 50 * truth))


def test_a_class_in_few_clusters_is_warned_of_however_many_there_are():
    cluster = np.arange(1000) // 5
    assert "few_clusters" in codes(sensspec.report(cluster < 9, cluster < 12, cluster=cluster))
    assert "few_clusters" not in codes(sensspec.report(cluster < 90, cluster < 99, cluster=cluster))


@pytest.mark.parametrize(("cases", "warned"), [(40, True), (4000, False)])
def test_a_difference_of_high_aucs_is_warned_of_in_a_small_sample(cases, warned):
    truth = np.arange(cases) % 2
    a, b = np.random.default_rng(0).normal(size=(2, cases)) + 2.5 * truth
    assert (
        "auc_difference_unsure" in codes(sensspec.compare(truth, score={"a": a, "b": b}))
    ) is warned
