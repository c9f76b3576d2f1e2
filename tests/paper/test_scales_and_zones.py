"""The levels of a rating, and the two thresholds around a grey zone."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import sensspec
from sensspec import InputError, TwoByTwo, choose_threshold
from tests.answers.screens import DATA, finding, screen, third_party


def scale(positives, negatives):
    levels = np.arange(1, len(positives) + 1)
    return {
        "truth": np.repeat([1, 0], [sum(positives), sum(negatives)]),
        "score": np.r_[np.repeat(levels, positives), np.repeat(levels, negatives)],
    }


RATINGS = scale([3, 2, 2, 11, 33], [33, 6, 6, 11, 2])  # Hanley and McNeil (1982)


def test_each_level_has_its_own_ratio_and_probability():
    levels = sensspec.report(**RATINGS, prevalence=0.2).levels
    assert [x.score for x in levels] == [1, 2, 3, 4, 5]
    ratios = np.array([3, 2, 2, 11, 33]) / 51 / (np.array([33, 6, 6, 11, 2]) / 58)
    assert [x.lr.value for x in levels] == pytest.approx(ratios)
    assert [x.probability.value for x in levels] == pytest.approx(ratios / (ratios + 4))
    reach = np.exp(1.959964 * np.sqrt(1 / 11 - 1 / 51 + 1 / 11 - 1 / 58))
    assert (levels[3].lr.lower, levels[3].lr.upper) == pytest.approx(
        (ratios[3] / reach, ratios[3] * reach)
    )


def test_with_no_prevalence_the_probability_is_the_samples():
    result = sensspec.report(**RATINGS)
    assert result.levels[4].probability.value == pytest.approx(33 / 35)
    assert "Probability in the sample" in screen(result)


def test_levels_run_from_the_least_positive_whichever_way_the_score_does():
    result = sensspec.report(RATINGS["truth"], score=6 - RATINGS["score"], direction="lower")
    assert [x.score for x in result.levels] == [5, 4, 3, 2, 1]
    assert result.levels[3].counts == TwoByTwo(tp=44, fp=13, fn=7, tn=45)


def test_a_score_with_many_values_has_no_levels():
    assert not sensspec.report(np.arange(60) % 2, score=np.arange(60)).levels


@third_party
def test_bi_rads_in_one_command(run):
    path = DATA / "mammographic_masses.csv"
    rating, *_, truth = np.genfromtxt(path, delimiter=",", skip_header=1).T
    found = run(
        f"report {path} --truth Severity --score 'BI-RADS assessment' --na ? --missing drop "
        "--where 'BI-RADS assessment=2,3,4,5' --json"
    ).json["levels"]
    assert [(x["score"], x["positives"], x["negatives"]) for x in found] == [
        (x, *(np.sum((rating == x) & (truth == y)) for y in (1, 0))) for x in (2, 3, 4, 5)
    ]


GREY = scale([1, 4, 15, 30, 50], [50, 30, 12, 6, 2])


def test_the_share_between_is_at_the_prevalence():
    zones = choose_threshold(**GREY, rule_out=0.95, rule_in=0.9, prevalence=0.1).zones
    assert zones.between.share == pytest.approx(0.1 * 0.15 + 0.9 * 0.12)


def test_zones_mirror_when_lower_is_positive():
    zones = choose_threshold(
        GREY["truth"], -GREY["score"], direction="lower", rule_out=0.95, rule_in=0.9
    ).zones
    assert (zones.rule_out.threshold, zones.rule_in.threshold) == (-3, -4)
    assert (zones.between.positives, zones.between.negatives) == (15, 12)


def test_cut_offs_that_cross_need_only_one():
    result = choose_threshold(
        **scale([0, 0, 500, 500], [500, 500, 0, 0]), rule_out=0.9, rule_in=0.9
    )
    assert result.guaranteed_zones.between.share == 0
    assert "is enough" in finding(result)


def test_both_guarantees_hold_together():
    rng, truth, held = np.random.default_rng(0), np.repeat([1, 0], 150), []
    for _ in range(200):
        scores = rng.normal(size=300) + 1.5 * truth
        zones = choose_threshold(truth, scores, rule_out=0.9, rule_in=0.9).guaranteed_zones
        rates = (
            stats.norm.sf(zones.rule_out.threshold - 1.5),
            stats.norm.cdf(zones.rule_in.threshold),
        )
        held.append(min(rates) >= 0.9)
    assert 0.93 <= np.mean(held) < 1


def test_too_few_cases_guarantee_nothing_and_it_says_so():
    result = choose_threshold(**scale([1, 2, 7], [7, 2, 1]), rule_out=0.9, rule_in=0.9)
    assert result.guaranteed_zones is None
    assert "not guaranteed" in finding(result)


@pytest.mark.parametrize(
    "other", [{"rule_in": 0.9, "min_ppv": 0.5}, {"rule_in": 0.9, "cost_fn": 2, "cost_fp": 1}]
)
def test_a_grey_zone_takes_no_other_aim(other):
    with pytest.raises(InputError, match="rule_"):
        choose_threshold(**GREY, rule_out=0.95, **other)


def test_the_figure_says_which_side_is_ruled_out():
    ax = choose_threshold(**GREY, rule_out=0.9, rule_in=0.9).plot("roc", ax=Figure().subplots())
    keys = [x.get_text() for x in ax.get_legend().get_texts()]
    assert [x[:-2] for x in keys[1:]] == ["Rule out: score <", "Rule in: score ≥"]
