import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import balanced_accuracy_score, cohen_kappa_score, matthews_corrcoef

import sensspec
from sensspec import ConfusionMatrix, InputError, TwoByTwo, compare

LR, RF = TwoByTwo(tp=139, fp=20, fn=32, tn=112), TwoByTwo(tp=142, fp=22, fn=29, tn=110)
STRONG = TwoByTwo(tp=168, fp=5, fn=3, tn=127)


def words(result):
    return " ".join(str(result).split())


def test_no_aim_and_no_winner_says_who_wins_each_priority():
    result = compare({"lr": LR, "rf": RF})
    assert (result.preferred, result.conclusive, result.paired) == (None, False, False)
    assert (
        'negatives matter most, choose "rf". If false positives matter most, choose "lr"'
        in words(result)
    )
    assert "row-level data" in words(result)


def test_better_on_both_has_no_break_even():
    result = compare({"lr": LR, "strong": STRONG})
    assert (result.preferred, result.conclusive) == ("strong", True)
    assert result.break_even_cost_ratio is None


def test_conclusive_needs_every_rival_beaten_after_adjustment():
    close = TwoByTwo(tp=166, fp=5, fn=5, tn=127)
    result = compare({"lr": LR, "strong": STRONG, "close": close}, priority="recall")
    assert (result.preferred, result.conclusive) == ("strong", False)
    found = sorted((d.measures["sensitivity"] for d in result.differences), key=lambda e: e.p)
    assert [e.p_adjusted for e in found] == [3 * found[0].p, 2 * found[1].p, found[2].p]


def test_the_choice_flips_at_the_break_even_ratio():
    ratio = compare({"lr": LR, "rf": RF}, prevalence=0.1).break_even_cost_ratio
    assert ratio == pytest.approx(0.9 * (2 / 132) / (0.1 * 3 / 171))
    for cost, preferred in ((ratio * 1.01, "rf"), (ratio * 0.99, "lr")):
        assert (
            compare({"lr": LR, "rf": RF}, prevalence=0.1, cost_fn=cost, cost_fp=1).preferred
            == preferred
        )


def test_cost_difference_is_the_weighted_sum_of_the_error_rates():
    result = compare({"lr": LR, "strong": STRONG}, cost_fn=5, cost_fp=1)
    cost = result.differences[0].measures["expected_cost"]
    assert cost.value == pytest.approx((5 * 29 + 15) / 303)
    assert cost.lower > 0
    assert (result.preferred, result.conclusive) == ("strong", True)


def test_requirements_rule_models_out(run):
    result = compare({"lr": LR, "rf": RF}, min_sensitivity=0.82, priority="specificity")
    assert (result.preferred, result.ruled_out, result.conclusive) == ("rf", ("lr",), False)
    ran = run(
        "compare --counts tp=1,fp=1,fn=1,tn=1 --counts tp=2,fp=1,fn=1,tn=1 --min-ppv .9 --json"
    )
    assert (ran.status, ran.json["preferred"]) == (1, None)


@pytest.mark.parametrize("priority", ["sensitivity", "fpr", "ppv", "accuracy", "f1", "mcc", "dor"])
def test_p_agrees_with_the_interval_and_identical_models_do_not_differ(priority):
    rng = np.random.default_rng(0)
    for _ in range(10):
        truth = rng.random(150) < 0.4
        a, b = (truth ^ (rng.random(150) < rate) for rate in (0.12, 0.22))
        found = (
            compare(truth, {"a": a, "b": b}, priority=priority).differences[0].measures[priority]
        )
        assert (found.p < 0.05) == (found.lower > 0 or found.upper < 0)
    same = compare(truth, {"a": a, "b": a}, priority=priority)
    found = same.differences[0].measures[priority]
    assert (found.value, found.p, same.preferred, same.conclusive) == (0, 1, None, False)


def test_scores_go_by_auc_and_take_a_threshold_and_direction_each():
    truth, a = [0, 0, 1, 1], np.array([1, 2, 3, 4])
    scores = {"a": a, "b": [4, 2, 3, 1]}
    assert compare(truth, score=scores, direction=["higher", "lower"]).preferred == "a"
    result = compare(truth, score=scores, direction=["higher", "lower"], threshold=[4, 3])
    assert result.models["a"].counts == TwoByTwo(tp=1, fp=0, fn=1, tn=2)
    assert result.models["b"].counts == TwoByTwo(tp=2, fp=1, fn=0, tn=1)
    curves = {"a": sensspec.roc(truth, a), "b": sensspec.roc(truth, -a)}
    assert compare(curves).differences[0].measures["auc"].value == 1


def test_several_classes_compare_class_by_class():
    truth = np.repeat(list("abc"), 40)
    worse = truth.copy()
    worse[:12] = "b"
    result = compare(truth, {"good": truth, "worse": worse}, priority="sensitivity")
    by_label = {d.label: d.measures for d in result.differences}
    assert by_label["a"]["sensitivity"].value == 12 / 40
    assert by_label["a"]["sensitivity"].p_exact == pytest.approx(stats.binomtest(0, 12).pvalue)
    assert by_label["b"]["specificity"].value == 12 / 80
    assert by_label[None]["sensitivity"].value == pytest.approx(12 / 40 / 3)
    assert (result.preferred, result.conclusive) == ("good", True)
    assert "Macro average" in str(result)
    matrices = {
        "good": sensspec.confusion_matrix(truth, truth),
        "worse": sensspec.confusion_matrix(truth, worse),
    }
    assert compare(matrices, priority="f1").preferred == compare(matrices).preferred == "good"


def test_copies_within_a_cluster_add_no_certainty():
    rng = np.random.default_rng(1)
    truth = np.arange(200) % 2 == 0
    a, b = (truth ^ (rng.random(200) < rate) for rate in (0.1, 0.2))
    once = compare(truth, {"a": a, "b": b}).differences[0].measures["sensitivity"]
    truth, a, b, cluster = (np.tile(column, 5) for column in (truth, a, b, np.arange(200)))
    copied = (
        compare(truth, {"a": a, "b": b}, cluster=cluster).differences[0].measures["sensitivity"]
    )
    assert copied.upper - copied.lower == pytest.approx(once.upper - once.lower, rel=0.05)
    assert copied.p_exact is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--counts tp=1,fp=1,fn=1,tn=1", "two or more"),
        ("--counts a:tp=1,fp=1,fn=1,tn=1 --counts a:tp=2,fp=1,fn=1,tn=1", "twice"),
        ("--counts a:tp=0,fp=1,fn=0,tn=1 --counts b:tp=2,fp=1,fn=1,tn=1", "no positive"),
        ("--counts a:tp=1,fp=1,fn=1,tn=1 --counts b:tp=2,fp=1,fn=1,tn=1 --combine", "same rows"),
        ("FILE --truth y --score a --score a", "twice"),
        (
            "FILE --truth y --score a --score b --threshold 1 --threshold 2 --threshold 3",
            "3 values",
        ),
        ("FILE --truth y --score a --score b --priority sensitivity", "--threshold"),
        ("FILE --truth y --score a --score b --threshold 1 --cost-fp 1", "--cost-fn"),
    ],
)
def test_bad_input(run, arguments, message):
    ran = run(f"compare {arguments}", "y,a,b\n0,1,2\n1,2,1\n")
    assert ran.status == 2
    assert message in ran.err


def test_weighted_scores_show_their_effective_size():
    # Kish's size of the weights 1 and 3 is 16 / 10 for each pair of cases.
    truth, weight = np.arange(400) % 2, np.tile([1, 1, 3, 3], 100)
    result = compare(truth, score={"a": np.arange(400), "b": np.arange(400) % 7}, weight=weight)
    assert "Effective sample size for a: 160 positives and 160 negatives" in words(result)


def test_tables_of_two_kinds_are_refused():
    with pytest.raises(InputError, match="one kind"):
        compare({"a": LR, "b": sensspec.roc([0, 1], [1, 2])})


@pytest.mark.parametrize(
    ("priority", "peer"),
    [
        ("mcc", matthews_corrcoef),
        ("kappa", cohen_kappa_score),
        ("balanced_accuracy", balanced_accuracy_score),
    ],
)
def test_a_measure_of_the_whole_matrix_decides_as_such(priority, peer):
    grids = {
        "a": [[76, 0, 56], [12, 16, 8], [11, 2, 15]],
        "b": [[148, 32, 56], [2, 16, 14], [0, 9, 6]],
    }
    cells = np.divmod(np.arange(9), 3)
    a, b = (peer(*cells, sample_weight=np.ravel(grid)) for grid in grids.values())
    result = compare(
        {n: ConfusionMatrix(g, rows="truth") for n, g in grids.items()}, priority=priority
    )
    assert result.preferred == ("a" if a > b else "b")
    assert result.differences[-1].measures[priority].value == pytest.approx(a - b)


def test_a_third_poor_model_establishes_nothing_between_the_others():
    assert "Neither lead is" in words(compare([LR, RF, TwoByTwo(tp=9, fn=90, fp=90, tn=9)]))


def test_a_requirement_is_decided_in_the_class_that_missed_it():
    grids = {
        "a": [[990, 5, 5], [5, 990, 5], [1, 1, 18]],
        "b": [[930, 35, 35], [5, 990, 5], [2, 1, 17]],
    }
    result = compare(
        {n: ConfusionMatrix(g, rows="truth") for n, g in grids.items()}, min_sensitivity=0.9
    )
    assert (result.preferred, result.conclusive) == ("a", False)
    assert "in class 2" in words(result)


def test_a_richer_sample_does_not_win_on_ppv():
    rich, better = TwoByTwo(tp=900, fn=100, fp=20, tn=80), TwoByTwo(tp=95, fn=5, fp=50, tn=950)
    result = compare({"rich": rich, "better": better}, priority="ppv")
    assert result.preferred == "better"
    assert "prevalence_pooled" in [warning.code for warning in result.warnings]


def test_a_tie_is_called_one():
    result = compare([LR, TwoByTwo(tp=139, fp=60, fn=32, tn=72)], priority="sensitivity")
    assert (result.preferred, result.conclusive) == ("model 1", False)
    assert "ties for the highest sensitivity" in words(result)
