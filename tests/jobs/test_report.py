import math

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_curve

import sensspec
from sensspec import ConfusionMatrix, InputError, TwoByTwo, report


def words(result):
    return " ".join(str(result).split())


def test_default_screen_and_all():
    table = TwoByTwo(tp=139, fp=20, fn=32, tn=112)
    screen = words(report(table))
    assert "Sensitivity (recall) 81.3% 74.8 to 86.4% 139 of 171 positives test positive" in screen
    assert "PPV (precision) 87.4% 81.4 to 91.7% 139 of 159 positive tests are right" in screen
    assert "MCC" not in screen
    assert "MCC" in str(report(table, all=True))


def test_rounding_never_shows_a_false_hundred_or_zero():
    screen = words(report(TwoByTwo(tp=99_999, fn=1, fp=1, tn=99_999), all=True))
    assert "100.0%" not in screen
    assert " 0.0%" not in screen


def test_a_narrow_interval_gets_the_digits_that_it_needs():
    # The standard error is sqrt(0.8 * 0.2 / 5e7) = 0.0057 points.
    screen = words(report(counts="tp=40000000,fn=10000000"))
    assert "80.00% 79.99 to 80.01%" in screen


@pytest.mark.parametrize(
    ("prevalence", "crowd"), [(0.05, "1,000 people, 50"), (0.001, "10,000 people, 10")]
)
def test_the_crowd_grows_for_a_rare_condition(prevalence, crowd):
    assert f"Of {crowd} have the condition" in words(
        report(counts="tp=9,fn=1,fp=1,tn=9", prevalence=prevalence)
    )


def test_costs_add_the_expected_cost():
    result = report(counts="tp=45,fn=5,fp=15,tn=135", cost_fn=10, cost_fp=1, prevalence=0.01)
    assert result.measures["expected_cost"].value == pytest.approx(65 / 200)
    assert result.at_prevalence.expected_cost.value == pytest.approx(10 * 0.01 * 0.1 + 0.99 * 0.1)


@pytest.mark.parametrize("weighted", [False, True])
def test_operating_points_are_the_best_on_scikit_learns_curve(weighted):
    rng = np.random.default_rng(0)
    for _ in range(10):
        truth = np.arange(60) < 20
        score, weight = (
            rng.normal(1.5 * truth).round(1),
            rng.uniform(1, 3, 60) if weighted else None,
        )
        fpr, tpr, _ = roc_curve(truth, score, sample_weight=weight, drop_intermediate=False)
        rates = {"sensitivity": tpr, "specificity": 1 - fpr}
        points = report(truth, score=score, weight=weight).operating_points
        assert len(points) == 6
        for point in points:
            (free,) = rates.keys() - {point.fixed}
            best = rates[free][rates[point.fixed] >= point.floor - 1e-12].max()
            assert point.measures[free].value == pytest.approx(best)


def test_groups_add_up_are_sorted_and_are_tested():
    rng = np.random.default_rng(1)
    truth, site = rng.random(900) < 0.5, rng.choice(["10", "2", "1"], 900)
    said = truth ^ (rng.random(900) < np.where(truth & (site == "2"), 0.4, 0.15))
    result = report(truth, said, by={"site": site})
    assert [group.by for group in result.groups] == [{"site": name} for name in ("1", "2", "10")]
    assert sum(group.counts for group in result.groups) == result.counts
    found = [[group.counts.tp, group.counts.fn] for group in result.groups]
    rates, difference = (
        [tp / (tp + fn) for tp, fn in found],
        result.group_differences["sensitivity"],
    )
    assert difference.p == pytest.approx(stats.chi2_contingency(found).pvalue)
    assert difference.gap.value == pytest.approx(max(rates) - min(rates))
    assert difference.lowest == {"site": "2"}
    assert "Sensitivity differs" in words(result)
    assert "Specificity does not differ significantly" in words(result)


def test_groups_of_two_columns_with_an_empty_cell(run):
    ran = run(
        "report FILE --truth y --prediction p --by a --by b --json",
        "y,p,a,b\n1,1,x,\n0,0,x,k\n1,0,x,\n",
    )
    assert [(g["by"], g["counts"]["fn"]) for g in ran.json["groups"]] == [
        ({"a": "x", "b": ""}, 1),
        ({"a": "x", "b": "k"}, 0),
    ]


def test_many_groups_show_the_worst_and_count_the_rest():
    group = np.arange(4000) // 40
    result = report(np.arange(4000) % 2, (np.arange(4000) % 2) * (group != 77), by=group)
    assert "77 0.0%" in words(result)
    assert "70 more" in words(result)


def test_too_many_groups_times_classes_are_refused():
    with pytest.raises(InputError, match="90,000 tables"):
        report(np.arange(300), np.arange(300), by=np.arange(300))


def test_very_many_clusters_of_copies_add_no_certainty():
    rng = np.random.default_rng(3)
    truth, said = rng.integers(0, 2, (2, 5000))
    once = report(truth, said).measures["mcc"]
    copied = report(*np.tile([truth, said], 4), cluster=np.tile(np.arange(5000), 4)).measures["mcc"]
    assert copied.upper - copied.lower == pytest.approx(once.upper - once.lower, rel=0.1)


def test_grouped_classes_and_scores():
    truth = np.arange(300) % 3
    result = report(truth, np.where(np.arange(300) < 30, 0, truth), by=np.arange(300) // 150)
    assert result.group_differences["accuracy"].gap.value == pytest.approx(20 / 150)
    assert "Accuracy differs" in words(result)
    scores = {label: (truth == label) + np.sin(np.arange(300)) for label in range(3)}
    result = report(truth, softmax=True, class_score=scores, by={"half": np.arange(300) // 150})
    alone = report(
        truth[:150], softmax=True, class_score={label: s[:150] for label, s in scores.items()}
    )
    assert result.groups[0].measures["auc"] == alone.measures["auc"]
    assert "By half" in str(result)


def test_inconclusive_headline_names_its_policy():
    truth, said = ["pos", "pos", "neg", "neg"], ["pos", "?", "neg", "neg"]
    result = report(truth, said, positive="pos", inconclusive="?")
    assert str(result).startswith("With inconclusive results excluded")
    assert (
        result.counts == result.inconclusive["excluded"].counts == TwoByTwo(tp=1, fp=0, fn=0, tn=2)
    )
    assert [share.value for share in result.inconclusive_shares.values()] == [0.5, 0]


def test_one_cluster_gives_values_without_intervals():
    result = report([0, 1, 1, 0], score=[1, 4, 2, 3], threshold=2, cluster=[7] * 4, prevalence=0.1)
    for estimate in [*result.measures.values(), result.at_prevalence.ppv]:
        assert math.isnan(estimate.lower)
        assert "cluster" in estimate.note
    assert result.measures["sensitivity"].value == 1
    assert "few_clusters" in [warning.code for warning in result.warnings]


def test_resolution_bounds_the_error_of_the_auc():
    rng = np.random.default_rng(2)
    truth = rng.random(2000) < 0.3
    score = rng.normal(truth * 1.0)
    exact, grouped = (
        report(truth, score=score, threshold=0.123, resolution=r) for r in (None, 0.5)
    )
    assert (
        0
        < abs(grouped.measures["auc"].value - exact.measures["auc"].value)
        <= grouped.auc_error_bound
    )
    assert grouped.counts == exact.counts


def test_tables_stand_in_for_rows():
    matrix = ConfusionMatrix([[5, 1], [2, 7]], rows="truth")
    assert report(matrix).counts == TwoByTwo(tn=5, fp=1, fn=2, tp=7)
    matrix = ConfusionMatrix([[5, 1, 0], [2, 7, 0], [0, 0, 0]], rows="truth", labels=list("zyx"))
    assert list(report(matrix).classes) == list("zyx")
    assert report(matrix, positive="y", one_vs_rest=True).counts == matrix["y"]
    assert report(sensspec.roc([0, 1], [1, 2]), threshold="nobody").counts == TwoByTwo(
        tp=0, fp=0, fn=1, tn=1
    )


@pytest.mark.slow
def test_thousands_of_classes_need_no_dense_matrix():
    truth = np.arange(1100)
    result = report(truth, truth)
    assert "1,070 more" in words(result)
    assert result.to_dict()["matrix"]["cells"][:2] == [[0, 0, 1], [1, 1, 1]]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"prediction": [0, 1], "score": [0, 1]}, "do not go together"),
        ({"prediction": [0, 1], "threshold": 1}, "only to score="),
        ({"prediction": [0, 1], "direction": "lower"}, "only to score="),
        ({"prediction": [0, 1], "partial_specificity": (0.9, 1)}, "needs scores"),
        ({"prediction": [0, 1], "counts": "tp=1,fn=1"}, "does not apply"),
        ({"prediction": [0, 1], "level": 95}, "level=0.95"),
        ({"prediction": [0, 1], "prevalence": 0}, "out of range"),
        ({"prediction": [0, 1], "sheet": "a"}, "only to files"),
        ({"prediction": [2, 1], "prevalence": 0.1}, "one positive class"),
        ({"prediction": {"a": [0, 1], "b": [0, 1]}}, "use compare"),
        ({"score": [0, 1], "threshold": math.nan}, "not a number"),
        ({"score": [0, 1], "direction": "up"}, '"higher" or "lower"'),
        ({"class_score": {0: [0, 1]}}, "Name every class"),
        ({}, "what to evaluate"),
    ],
)
def test_bad_input(keywords, message):
    with pytest.raises(InputError, match=message):
        report([0, 1], **keywords)


def test_a_group_with_a_perfect_auc_stays_in_the_test():
    truth, group = np.arange(900) % 2, np.arange(900) // 300
    score = np.random.default_rng(4).normal(truth * np.where(group == 0, 100, 0.5))
    difference = report(truth, score=score, by=group).group_differences["auc"]
    assert (difference.highest, difference.note) == ({"group": 0}, None)
    assert difference.p < 1e-6


def test_groups_within_the_same_clusters_are_compared_as_pairs():
    rng = np.random.default_rng(5)
    patient, eye = np.arange(1200) // 20, np.arange(1200) // 10 % 2
    found = (patient < 38) ^ (rng.random(1200) < 0.05) & ~((eye == 1) & (patient % 2 == 0))
    found &= ~((eye == 1) & (np.arange(1200) % 10 == 0))
    paired = stats.ttest_rel(*found.reshape(60, 2, 10).mean(axis=2).T).confidence_interval()
    result = report(np.ones(1200, int), found, cluster=patient, by=eye)
    gap = result.group_differences["sensitivity"].gap
    assert (gap.lower, gap.upper) == pytest.approx(paired, abs=0.005)


@pytest.mark.parametrize(
    "inputs", [{"counts": "tp=1,fn=1"}, {"truth": [0, 2], "prediction": [1, 2]}]
)
def test_an_option_without_effect_gets_a_warning(inputs):
    result = report(**inputs, auc_interval="delong")
    assert "option_unused" in [warning.code for warning in result.warnings]


def test_a_mistyped_inconclusive_label_is_a_warning_unless_it_makes_a_negative():
    given = {"positive": "ill", "inconclusive": "unclaer"}
    assert report(["ill", "well"], ["ill", "well"], **given).warnings[0].code == "label_absent"
    for more in {}, {"one_vs_rest": True}:
        with pytest.raises(InputError, match='"unclear"'):
            report(["ill", "well"], ["ill", "unclear"], **given, **more)
