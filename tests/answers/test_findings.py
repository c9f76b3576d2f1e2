"""What a hurried reader concludes from the first lines."""

import re

import numpy as np
import pytest
from scipy import stats

from sensspec import TwoByTwo, check, choose_threshold, compare, confusion_matrix, report
from tests.answers.screens import DATA, codes, finding, screen, third_party


def sites(**counts):
    """Rows for groups given as (found, missed, cleared, false alarms)."""
    return {
        "truth": [1, 1, 0, 0] * len(counts),
        "prediction": [1, 0, 0, 1] * len(counts),
        "frequency": np.ravel(list(counts.values())),
        "by": {"site": np.repeat([name.strip("_") for name in counts], 4)},
    }


def released(truth, old, new, counts, **more):
    y, before, now = (np.repeat(each, counts) for each in (truth, old, new))
    rows = {"y": y, "id": np.arange(len(y))}
    return check("y", "p", data=rows | {"p": now}, baseline=rows | {"p": before}, id="id", **more)


def test_a_pass_says_that_false_alarms_multiplied():
    counts = [300, 730, 2239, 200_000]
    result = released([1, 0, 0, 0], [1, 1, 0, 0], [1, 1, 1, 0], counts, margin=0.02)
    assert result.verdict == "pass"
    assert "alarms_rose" in codes(result)
    assert "false positives rose from 730 to 2,969" in finding(result)


@pytest.mark.parametrize(
    ("before", "more", "said"), [(100, 50, True), (100, 49, False), (2, 3, False), (0, 6, True)]
)
def test_a_rise_must_be_by_half_and_beyond_chance(before, more, said):
    result = released(
        [0, 1, 1, 1], [0, 0, 1, 1], [0, 0, 0, 1], [500, before, more, 900], margin=0.5
    )
    assert (f"false negatives rose from {before} to {before + more}" in finding(result)) == said


def test_a_gain_over_the_baseline_reads_as_a_gain():
    result = released([1, 0, 0, 0], [1, 1, 1, 0], [1, 1, 0, 0], [300, 28, 22, 950], margin=0.02)
    assert re.search(r"95\.0% 97\.2% \+2\.2 \+1\.\d to \+3\.\d PASS", screen(result))
    assert (result.requirements[1].old, result.requirements[1].new) == (0.95, 0.972)


def test_a_bound_is_not_rounded_onto_its_limit():
    hits, cases = next(
        (n - 10, n) for n in range(100, 300) if 0.8995 < stats.beta.ppf(0.05, n - 10, 11) < 0.9
    )
    result = check(TwoByTwo(tp=hits, fn=cases - hits), min_sensitivity=0.9)
    assert result.verdict == "inconclusive"
    assert re.search(r"89\.9\d+ to", screen(result))
    almost = TwoByTwo(tp=8999, fn=1001, fp=1, tn=9)
    assert "89.99%" in screen(
        compare([almost, TwoByTwo(tp=9, fn=0, fp=1, tn=9)], min_sensitivity=0.9)
    )


def test_a_pass_on_the_estimate_says_so_first():
    lucky = finding(check(TwoByTwo(tp=10, fn=0), min_sensitivity=0.9, on_estimate=True))
    assert lucky.startswith("PASS on the estimates alone") and "would be inconclusive" in lucky
    sound = finding(check(TwoByTwo(tp=99, fn=0), min_sensitivity=0.9, on_estimate=True))
    assert sound.startswith("PASS on the estimates alone") and "would be inconclusive" not in sound


FINE = dict.fromkeys("ABCD", (135, 15, 180, 20))


def test_the_worst_site_is_named_and_a_tiny_one_does_not_hide_it():
    result = report(**sites(**FINE, South=(90, 60, 180, 20), Tiny=(1, 1, 2, 0), _=(0, 30, 0, 0)))
    assert 'Sensitivity is significantly worse in site "South" (60.0% against 89.9%)' in finding(
        result
    )  # 541/602
    assert "Tiny" not in finding(result)
    assert "Too few cases to judge, and left out of the gap: Tiny." in screen(result)
    found = result.group_differences["sensitivity"]
    assert (found.gap.value, found.lowest) == (pytest.approx(0.3), {"site": "South"})
    assert found.gap.lower > 0
    assert found.too_small == ({"site": "Tiny"},)
    (worse,) = found.worse
    exact = stats.fisher_exact([[90, 60], [541, 61]], alternative="less").pvalue
    assert worse.p_adjusted == pytest.approx(12 * exact, rel=1e-9, abs=0)  # six sites, two measures


def test_a_tiny_group_that_is_shown_to_be_worse_is_named():
    assert 'site "Tiny" (0.0%' in finding(report(**sites(**FINE, Tiny=(0, 6, 2, 0))))


@pytest.mark.slow
def test_equal_groups_are_seldom_called_worse():
    rng, named = np.random.default_rng(0), 0
    site = np.repeat(range(5), [30, 40, 100, 300, 600])
    for _ in range(150):
        truth = rng.random(len(site)) < 0.4
        result = report(truth, score=rng.normal(2.0 * truth), threshold=1, by=site)
        named += any(each.worse for each in result.group_differences.values())
    assert named <= 10  # 5%, and chance


def test_a_group_with_a_worse_auc_is_named():
    rng, site = np.random.default_rng(1), np.repeat(list("abcd"), 300)
    truth = rng.random(1200) < 0.5
    result = report(truth, score=rng.normal(np.where(site == "c", 0.7, 2) * truth), by=site)
    assert [each.by for each in result.group_differences["auc"].worse] == [{"group": "c"}]


def test_a_cut_list_keeps_the_worst_of_each_measure():
    groups = {f"g{n:02}": (50, 50, 990, 10) for n in range(40)} | {"zz": (65, 35, 700, 300)}
    result = report(**sites(**groups))
    assert "zz 70.0%" in screen(result)
    assert "11 more are in the JSON" in screen(result)
    assert "zz" in [label.get_text() for label in result.plot("forest").get_yticklabels()]


def test_a_check_shows_its_worst_failure_first():
    groups = {f"g{n:02}": (60, 40, 9, 1) for n in range(39)} | {"zz": (5, 95, 9, 1)}
    result = check(**sites(**groups), min_sensitivity=0.9)
    assert finding(result).startswith(
        "FAIL: the model does not meet the requirement of sensitivity at least 90% (zz),"
    )
    assert "(zz) 5.0%" in screen(result)


def test_the_roc_figure_draws_the_worst_classes_and_says_so():
    rng = np.random.default_rng(2)
    truth = rng.integers(12, size=2400)
    scores = {k: rng.normal((0.2 if k == 11 else 3) * (truth == k)) for k in range(12)}
    legend = report(truth, class_score=scores, softmax=True).plot("roc").get_legend()
    assert legend.get_texts()[0].get_text().startswith("11:")
    assert legend.get_title().get_text() == "The 8 of lowest AUC; 4 more left out"


def classes(**found_and_missed):
    names = list(found_and_missed)
    said = [each for name in names for each in (name, names[names.index(name) - 1])]
    return np.repeat(names, 2), said, np.ravel(list(found_and_missed.values()))


def class_finding(**found_and_missed):
    truth, said, counts = classes(**found_and_missed)
    return finding(report(truth, said, frequency=counts))


def test_the_lowest_class():
    tied = class_finding(a=(45, 5), b=(40, 10), c=(40, 10))
    assert 'lowest sensitivity is in classes "b" and "c", but this may be due to chance' in tied
    masked = class_finding(a=(135, 15), b=(135, 15), c=(90, 60), d=(1, 1))
    assert 'worse in class "c" (60.0% against 89.7%)' in masked
    assert 'too few cases to judge: "d"' in masked


def test_a_printed_matrix_keeps_its_worst_classes():
    truth, said, counts = classes(**{f"c{n:02}": (9, 1) for n in range(24)}, zz=(1, 9))
    printed = str(confusion_matrix(truth, said, frequency=counts))
    assert '"zz": TwoByTwo' in printed and "5 more" in printed


def test_an_average_says_how_many_classes_it_is_over():
    said = finding(report(list("aabbcc"), list("axbyca")))
    assert "the 3 true classes, sensitivity is 50.0%" in said
    assert "2 labels found only among the predictions" in said


def test_the_top_confusion_follows_the_weights():
    result = report(list("aaabc"), list("bbbcc"), weight=[1, 1, 1, 6, 1])
    assert [(c.truth, c.count, c.share) for c in result.confusions] == [
        ("b", 1, 0.6),
        ("a", 3, 0.3),
    ]
    assert '"b" predicted as "c", in 60.0% of all cases by weight' in screen(result)
    in_full = report(list("aaabc"), list("bbbcc"), weight=[1, 1, 1, 6, 1], all=True)
    assert "b c 1 60.0%" in screen(in_full)


def test_a_guarantee_that_flags_everyone_is_no_advice():
    given = {"truth": [1, 1, 0, 0], "score": [1, 3, 1, 2], "frequency": [2, 38, 10, 60]}
    result = choose_threshold(**given, min_sensitivity=0.9)
    assert "Use the guaranteed" not in screen(result)
    assert finding(result).startswith("Call a case positive when its score >= 3.")
    assert "no useful guarantee" in finding(result)
    needed = result.cases_needed["positives"]
    assert f"about {needed} positives" in finding(result)

    def is_shown(cases):
        return stats.binom.sf(int(0.95 * cases) - 1, cases, 0.9) <= 0.05

    assert is_shown(needed) and not is_shown(needed - 1)


def test_a_guarantee_that_flags_nobody_is_none_either():
    given = {"truth": [0, 0, 1, 1], "score": [3, 1, 3, 2], "frequency": [2, 38, 1, 60]}
    result = choose_threshold(**given, min_specificity=0.9)
    assert "positive result for nobody" in result.guaranteed_note
    assert list(result.cases_needed) == ["negatives"]


@third_party
def test_the_published_markers():
    asah = {"truth": "outcome", "score": "s100b", "positive": "Poor", "data": DATA / "asah.csv"}
    assert "no useful guarantee" in finding(choose_threshold(**asah, min_sensitivity=0.9))
    dsi = {"truth": "suicide", "score": "dsi", "positive": "yes", "data": DATA / "suicide.csv"}
    result = choose_threshold(**dsi, min_sensitivity=0.95)
    assert "the best one gives a positive result for everyone" in finding(result)
    assert "constant_prediction" in codes(result)
    assert "35.6%" not in screen(result)


def test_a_choice_at_given_thresholds_says_what_another_would_do():
    scores = {"old": [0.6, 0.4, 0.6, 0.1], "new": [0.4, 0.4, 0.1, 0.1]}
    given = {"score": scores, "frequency": [80, 20, 50, 850], "threshold": 0.5}
    said = finding(compare([1, 1, 0, 0], **given, cost_fn=5, cost_fp=1))
    assert said.startswith('At these thresholds, choose "old"')
    assert '"new" does better at another threshold, score >= 0.4' in said
    assert "expected cost 0.000 against 0.150" in said  # (5 * 20 + 50) / 1000
    said = finding(compare([1, 1, 0, 0], **given, priority="sensitivity"))
    assert "sensitivity 100.0% against 80.0% and specificity 100.0% against 94.4%" in said


@pytest.mark.parametrize(("cost_fn", "whom"), [(5, "no"), (20, None), (5000, "every")])
def test_a_winner_that_loses_to_no_model_at_all(cost_fn, whom):
    tables = [TwoByTwo(tp=9, fn=1, fp=fp, tn=990 - fp) for fp in (90, 200)]
    said = finding(compare(tables, cost_fn=cost_fn, cost_fp=1))
    assert re.findall(r"calling (\w+) case positive does better", said) == ([whom] if whom else [])


def test_a_crowd_never_rounds_a_loss_to_none():
    said = screen(report(TwoByTwo(tp=203, fn=9, fp=4, tn=353), prevalence=0.01))
    assert (
        "Of 10,000 people, 100 have the condition: about 96 test positive (true positives) and 4 "
        "test negative" in said
    )
    said = screen(report(TwoByTwo(tp=10, fn=0, fp=4, tn=353), prevalence=0.01))
    assert "intervals are consistent with 0 to 3 false negatives" in said  # Wilson: 72.2% of 10


def test_a_model_that_flags_everyone_is_not_recommended_without_a_word():
    models = {
        "all": TwoByTwo(tp=40, fp=70, fn=0, tn=0),
        "some": TwoByTwo(tp=26, fp=14, fn=14, tn=56),
    }
    assert '"all" calls every case positive' in finding(compare(models))
    assert "every case" not in finding(
        compare(models | {"all": TwoByTwo(tp=39, fp=69, fn=1, tn=1)})
    )


@pytest.mark.parametrize(("positives", "is_guaranteed"), [(28, False), (29, True)])
def test_a_threshold_without_a_guarantee_says_so_first(positives, is_guaranteed):
    truth = [0] * 50 + [1] * positives  # 0.9 ** 29 is the first power under 0.05
    said = finding(choose_threshold(truth, np.arange(len(truth)), min_sensitivity=0.9))
    assert ("not guaranteed" not in said) == is_guaranteed


def test_the_predictive_value_at_a_given_prevalence_is_in_the_finding():
    said = finding(report(TwoByTwo(tp=45, fp=15, fn=5, tn=135), prevalence=0.01))
    assert f"At a prevalence of 1%, PPV is {0.009 / (0.009 + 0.099):.1%}" in said


def test_a_check_gives_one_two_sided_interval_for_a_rate():
    result = check(TwoByTwo(tp=188, fn=12, fp=20, tn=380), min_sensitivity=0.9)
    low, high = stats.binomtest(188, 200).proportion_ci(method="wilson")
    assert screen(result).count(f"{100 * low:.1f} to {100 * high:.1f}") == 2
