"""Any measure as a requirement, named margins, and gaps between groups."""

import math
from itertools import permutations

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from benchmarks.coverage import gates
from sensspec import InputError, TwoByTwo, check, compare
from tests.answers.screens import codes, finding, screen
from tests.jobs.formulas import clopper_pearson, limits_of

TABLE = TwoByTwo(tp=90, fn=10, fp=30, tn=270)
GAP = "check FILE --truth y --prediction p --frequency n --by g --max-gap fpr=5%"
GROUPS = "y,p,g,n\n0,1,A,200\n0,0,A,1800\n0,1,B,{}\n0,0,B,{}\n1,1,A,50\n1,1,B,50\n"


def only(result):
    (requirement,) = result.requirements
    return requirement


def releases(size=600, classes=2, seed=0):
    """The rows of a new model and of a slightly better old one, with a score for each class."""
    rng = np.random.default_rng(seed)
    truth = rng.choice(classes, size, p=np.arange(1, classes + 1) / sum(range(classes + 1)))
    old = rng.normal(size=(classes, size)) + 2 * (np.arange(classes)[:, None] == truth)
    shared = {"id": np.arange(size), "y": truth, "g": np.arange(size) % 2}
    shared |= {"w": rng.uniform(1, 2, size), "site": np.arange(size) // 10}
    return [
        shared | {f"s_{k}": x for k, x in enumerate(scores)} | {"p": scores.argmax(axis=0)}
        for scores in (old + rng.normal(0, 0.4, old.shape), old)
    ]


def alarms(counts, **keywords):
    """A check on groups of negatives, each given as its false alarms and its cases."""
    said, by = [1, 0] * len(counts), [group for group in counts for _ in range(2)]
    cases = [x for flagged, size in counts.values() for x in (flagged, size - flagged)]
    return check([0] * len(said), said, frequency=cases, by={"g": by}, **keywords)


def test_any_measure_as_a_requirement(run):
    ran = run('check --counts tp=500,fp=500,fn=20,tn=9000 --require "f1>=0.8" --json')
    assert (ran.status, ran.json["verdict"]) == (1, "fail")
    assert ran.json["requirements"][0]["measure"] == "f1"


def test_a_gap_too_wide(run):
    ran = run(f"{GAP} --json", GROUPS.format(500, 1500))
    found = ran.json["requirements"][0]
    assert (ran.status, ran.json["verdict"], found["against"]) == (1, "fail", "groups")
    assert found["between"] == [{"g": "B"}, {"g": "A"}]
    assert found["estimate"]["value"] == pytest.approx(0.15)


def test_a_gap_shown_to_be_narrow(run):
    ran = run(f"{GAP} --json", GROUPS.format(210, 1790))
    assert (ran.status, ran.json["verdict"]) == (0, "pass")


@pytest.mark.parametrize(
    ("rule", "value", "verdict"),
    [
        ("F1>=70%", 180 / 220, "pass"),
        ("recall >= 0.99", 0.9, "fail"),
        ("fpr<=15%", 0.1, "pass"),
        ("fpr<=10.5%", 0.1, "inconclusive"),
        ("lr_positive>=5", 9, "pass"),
        ("lr-negative<=0.05", 1 / 9, "fail"),
        ("mcc>=-0.5", 24000 / math.sqrt(120 * 280 * 100 * 300), "pass"),
        ("flagged_share>=0.2", 0.3, "pass"),
    ],
)
def test_both_directions_on_any_scale(rule, value, verdict):
    found = only(check(TABLE, require=rule))
    assert (found.estimate.value, found.verdict) == (pytest.approx(value), verdict)


def test_a_perfect_sample_has_the_exact_bound_where_errors_are_of_one_kind():
    """With endless negatives, Youden's index is the sensitivity."""
    found = only(check(TwoByTwo(tp=20, fn=0, fp=0, tn=10**7), require="youden>=0.9"))
    assert found.estimate.lower == pytest.approx(0.05 ** (1 / 20), abs=0.005)
    assert found.cases_needed / (10**7 + 20) * 20 == pytest.approx(29, abs=1.5)


def test_drawn_bounds_keep_widening_past_the_last_draw():
    """The 10,000 draws end near a tail of 0.0001."""
    counts = TwoByTwo(tp=50, fn=50, fp=0, tn=10**7)
    found = only(check(counts, require="youden>=0.9", level=1 - 1e-7)).estimate
    assert stats.beta.isf(1e-7, 51, 50) < found.upper < 1


def test_a_ceiling_on_errors_takes_inconclusive_results_as_wrong():
    found = only(check([0, 0, 1, 1], [0, 9, 1, 1], inconclusive=9, require="fpr<=0.1"))
    assert found.estimate.value == 0.5
    with pytest.raises(InputError, match="followed up"):
        check([0, 1], [0, 9], inconclusive=9, by=["a", "b"], max_gap={"flagged_share": 0.1})


def test_measures_of_a_curve():
    rows = releases()[0]
    rules = ["average_precision>=0.9", "partial_auc_standardized>=0.95"]
    result = check("y", score="s_1", data=rows, require=rules, partial_specificity=(0.9, 1))
    assert [(r.estimate.value, r.verdict) for r in result.requirements] == [
        (pytest.approx(metrics.average_precision_score(rows["y"], rows["s_1"])), "pass"),
        (pytest.approx(metrics.roc_auc_score(rows["y"], rows["s_1"], max_fpr=0.1)), "fail"),
    ]
    assert "covers specificity from 90% to 100%" in screen(result)


def of_classes(rows, weight=None):
    truth, said, how = rows["y"], rows["p"], {"sample_weight": weight}
    ranked = np.eye(3)[truth], np.column_stack([rows[f"s_{k}"] for k in range(3)])
    return {
        "macro_f1": metrics.f1_score(truth, said, average="macro", **how),
        "micro_f1": metrics.f1_score(truth, said, average="micro", **how),
        "weighted_ppv": metrics.precision_score(truth, said, average="weighted", **how),
        "accuracy": metrics.accuracy_score(truth, said, **how),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, said, **how),
        "mcc": metrics.matthews_corrcoef(truth, said, **how),
        "kappa": metrics.cohen_kappa_score(truth, said, **how),
        "kappa_linear": metrics.cohen_kappa_score(truth, said, weights="linear", **how),
        **{
            f"{kind}_auc": metrics.roc_auc_score(*ranked, average=kind, **how)
            for kind in ("macro", "micro", "weighted")
        },
    }


@pytest.mark.parametrize("design", [{}, {"weight": "w", "cluster": "site"}], ids=str)
def test_averages_and_whole_matrices_are_held_once(design):
    new, old = releases(classes=3)
    now, before = (of_classes(rows, rows["w"] if design else None) for rows in (new, old))
    aims = {"require": [f"{name}>=0.5" for name in now], "margin": dict.fromkeys(now, 0.15)}
    how = {
        "class_score": "s_*",
        "accept": "not_probabilities",
        "order": [0, 1, 2],
        "id": "id",
        **design,
    }
    result = check("y", data=new, baseline=old, **aims, **how)
    assert [(r.measure, r.label) for r in result.requirements] == [(x, None) for x in now] * 2
    for each in result.requirements:
        less = before[each.measure] if each.against == "baseline" else 0
        assert each.estimate.value == pytest.approx(now[each.measure] - less)
        assert each.estimate.lower < each.estimate.value < each.estimate.upper
        assert each.verdict == "pass"
    assert "macro F1 down by at most" in result._repr_html_()


def test_other_measures_hold_for_each_class():
    new, old = releases(classes=3)
    how = {
        "class_score": "s_*",
        "accept": "not_probabilities",
        "id": "id",
        "require": "f1>=0.5",
        "margin": {"auc": 0.1},
    }
    found = check("y", data=new, baseline=old, **how).requirements
    assert [r.label for r in found] == [0, 0, 1, 1, 2, 2]
    f1 = metrics.f1_score(new["y"], new["p"], average=None)
    assert [r.estimate.value for r in found[::2]] == pytest.approx(f1)
    aucs = [metrics.roc_auc_score(old["y"] == k, old[f"s_{k}"]) for k in range(3)]
    assert [r.old for r in found[1::2]] == pytest.approx(aucs)


def test_a_margin_on_the_auc_needs_no_threshold_and_lists_no_cases():
    new, old = releases()
    result = check("y", score="s_1", data=new, baseline=old, id="id", margin={"auc": 0.05})
    found = only(result)
    aucs = [metrics.roc_auc_score(rows["y"], rows["s_1"]) for rows in (new, old)]
    assert [found.new, found.old, found.limit] == pytest.approx([*aucs, -0.05])
    assert (result.verdict, result.baseline) == ("pass", None)
    assert "AUC down by at most 0.05" in screen(result) and "points" not in screen(result)

    scores = {"new": new["s_1"], "old": old["s_1"]}
    delong = compare(new["y"], score=scores, level=0.9, auc_interval="delong").differences[0]
    seen, case = delong.measures.auc.upper - aucs[0] + aucs[1], 1 / np.bincount(new["y"]).min()
    reach = case + math.hypot(seen, stats.norm.ppf(0.95) * case)
    assert found.estimate.lower == pytest.approx(aucs[0] - aucs[1] - reach)


@pytest.mark.parametrize(("cases", "verdict"), [(264, "inconclusive"), (265, "pass")])
def test_an_unchanged_auc_needs_enough_cases(cases, verdict):
    """The bound is (1 + 1.645) / cases."""
    rows = {"id": np.arange(2 * cases), "y": np.arange(2 * cases) % 2, "s": np.arange(2 * cases)}
    result = check("y", score="s", data=rows, baseline=rows, id="id", margin={"auc": 0.01})
    assert result.verdict == verdict


def test_where_lower_is_better_a_margin_limits_the_rise():
    new, old = releases()
    how = {"data": new, "baseline": old, "id": "id"}
    rise, fall = check("y", "p", margin={"fpr": 0.03, "specificity": 0.03}, **how).requirements
    assert (rise.limit, fall.limit, rise.estimate.method) == (0.03, -0.03, "tango-corrected")
    assert limits_of(rise.estimate) == pytest.approx((-fall.estimate.upper, -fall.estimate.lower))
    assert (rise.verdict, rise.cases_needed) == (fall.verdict, fall.cases_needed)
    assert "rate up by at most 3 points" in finding(check("y", "p", margin={"fpr": 0.03}, **how))


def test_a_fall_in_ppv_fails_and_the_false_alarms_are_named():
    old = {"id": np.arange(2000), "y": np.arange(2000) < 200, "p": np.arange(2000) < 220}
    new = old | {"p": np.arange(2000) < 300}
    result = check("y", "p", data=new, baseline=old, id="id", margin={"precision": 0.05})
    assert (only(result).estimate.value, result.verdict) == (pytest.approx(2 / 3 - 10 / 11), "fail")
    assert len(result.baseline.newly_flagged) == 80 and "alarms_rose" in codes(result)


def test_a_baseline_without_a_value_is_no_failure_of_the_new_model():
    new = {"id": [1, 2, 3], "y": [1, 0, 0], "p": [1, 0, 0]}
    old, how = new | {"p": [0, 0, 0]}, {"id": "id", "margin": {"ppv": 0.1}}
    result = check("y", "p", data=new, baseline=old, **how)
    assert result.verdict == "inconclusive" and "baseline's value is undefined" in screen(result)
    assert check("y", "p", data=old, baseline=new, **how).verdict == "fail"


def test_a_gap_is_bounded_over_every_pair():
    """The bound to pass by is not adjusted, and the one to fail by is, for the 6 pairs."""
    counts = {"a": (50, 1000), "b": (300, 2000), "c": (4, 30), "d": (90, 900)}
    lowers, uppers = {}, {}
    for pair in permutations(counts, 2):
        high, low = (counts[group] for group in pair)
        p, q = high[0] / high[1], low[0] / low[1]
        reach = clopper_pearson(*high, 0.05)[1] - p, q - clopper_pearson(*low, 0.05)[0]
        uppers[pair] = p - q + math.hypot(*reach)
        reach = p - clopper_pearson(*high, 0.05 / 6)[0], clopper_pearson(*low, 0.05 / 6)[1] - q
        lowers[pair] = p - q - math.hypot(*reach)
    lower, upper = max(lowers.values()), max(uppers.values())
    limits = lower - 1e-6, lower + 1e-6, upper - 1e-6, upper + 1e-6
    results = [alarms(counts, max_gap={"fpr": limit}) for limit in limits]
    assert [each.verdict for each in results] == ["fail", "inconclusive", "inconclusive", "pass"]
    assert limits_of(only(results[0]).estimate) == pytest.approx((lower, upper))
    assert "(15.0% in b against 5.0% in a, a gap of 10.0 points)" in finding(results[0])
    assert "(13.3% in c against 5.0% in a, a gap of 8.3 points)" in finding(results[2])
    assert alarms(counts, max_gap={"fpr": 0.11}, on_estimate=True).verdict == "pass"


@pytest.mark.parametrize(("limit", "verdict"), [(0.05, "pass"), (0.01, "fail")])
def test_the_cases_needed_settle_a_gap_to_within_a_tenth(limit, verdict):
    def grown(times):
        counts = {"a": (100, 500), "b": (115, 500), "c": (21, 100)}
        counts = {group: (x * times, n * times) for group, (x, n) in counts.items()}
        return alarms(counts, max_gap={"fpr": limit})

    times = only(grown(1)).cases_needed / 1100
    assert [grown(x).verdict for x in (int(times * 0.9), math.ceil(times * 1.1))] == [
        "inconclusive",
        verdict,
    ]


def test_rows_with_no_group_are_left_out_of_a_gap():
    result = alarms({"a": (10, 1000), "b": (12, 1000), None: (90, 100)}, max_gap={"fpr": 0.05})
    assert result.verdict == "pass" and "no group value are left out" in screen(result)
    alone = alarms({"a": (10, 1000), None: (10, 1000)}, max_gap={"fpr": 0.05})
    assert alone.verdict == "inconclusive" and "fewer than two groups" in screen(alone)


@pytest.mark.parametrize(("right", "verdict"), [(900, "inconclusive"), (500, "fail")])
def test_a_group_without_a_value_keeps_a_gap_from_passing(right, verdict):
    counts = {"a": (900, 100), "b": (right, 1000 - right)}
    cases = [*counts["a"], *counts["b"], 50]
    how = {"frequency": cases, "by": {"g": list("aabbc")}, "max_gap": {"sensitivity": 0.1}}
    found = only(check([1, 1, 1, 1, 0], [1, 0, 1, 0, 0], **how))
    assert (found.verdict, found.unmeasured, found.cases_needed) == (verdict, ({"g": "c"},), None)


def test_clusters_that_span_groups_narrow_a_gap_but_never_to_nothing():
    found, eye = np.tile(np.arange(200) % 2, 2), np.arange(400) // 200
    how = {"by": eye, "max_gap": {"sensitivity": 0.05}}
    same, apart = (
        only(check([1] * 400, found, cluster=patient, **how))
        for patient in (np.arange(400) % 200, np.arange(400))
    )
    assert (same.verdict, apart.verdict) == ("pass", "inconclusive")
    assert same.estimate.upper == pytest.approx(1 - 0.05 ** (1 / 200), rel=0.05)


def test_groups_of_one_cluster_each_need_more_clusters_and_not_more_cases():
    site = np.arange(400) // 200
    found = np.arange(400) % (2 + site) == 0
    result = check([1] * 400, found, by=site, cluster=site, max_gap={"sensitivity": 0.05})
    assert (result.verdict, only(result).limited_by) == ("inconclusive", "few_clusters")
    assert "more clusters are needed" in screen(result)


def test_a_resolution_hides_no_gap():
    """In one bin both groups have an AUC of one half, though their scores lie opposite ways."""
    truth, group = np.arange(4000) % 2, np.arange(4000) // 2000
    how = {"score": 0.2 + 0.1 * (truth == group), "by": group, "max_gap": {"auc": 0.9}}
    assert [check(truth, resolution=x, **how).verdict for x in (None, 1)] == [
        "fail",
        "inconclusive",
    ]


def test_gaps_are_held_for_each_class_or_once_beside_other_requirements():
    rows = releases(classes=3)[0]
    how = {"by": "g", "max_gap": {"macro_f1": 0.2, "ppv": 0.3}, "require": "accuracy>=0.5"}
    result = check("y", "p", data=rows, **how)
    assert [(r.measure, r.by, r.label) for r in result.requirements] == [
        *(("accuracy", {"g": group}, None) for group in (0, 1)),
        ("macro_f1", None, None),
        *(("ppv", None, label) for label in range(3)),
    ]
    f1 = [metrics.f1_score(rows["y"][g::2], rows["p"][g::2], average="macro") for g in (0, 1)]
    assert result.requirements[2].estimate.value == pytest.approx(abs(f1[0] - f1[1]))
    assert list(result.to_frame()["measure"])[2:4] == ["macro_f1_gap", "ppv_gap"]


def test_a_gap_among_thousands_of_groups():
    counts = dict.fromkeys(range(2000), (10, 100)) | {77: (90, 100), 1234: (1, 100)}
    found = only(alarms(counts, max_gap={"fpr": 0.1}))
    assert (found.verdict, found.between) == ("fail", ({"g": 77}, {"g": 1234}))


@pytest.mark.parametrize(
    "aim",
    [
        {"require": "f1>=0.01"},
        {"margin": {"ppv": 0.9}},
        {"max_gap": {"sensitivity": 0.99}, "by": "g"},
        {"require": "macro_f1>=0.01", "labels": [0, 1]},
    ],
    ids=str,
)
@pytest.mark.parametrize("obstacle", ["few_clusters", "extreme_weights"])
def test_few_clusters_and_extreme_weights_stop_every_kind_of_pass(aim, obstacle):
    new, old = (x | {"site": x["id"] // 120, "w": 1 + 70 * (x["id"] < 4)} for x in releases())
    design = {"cluster": "site"} if obstacle == "few_clusters" else {"weight": "w"}
    design |= {"baseline": old, "id": "id"} if "margin" in aim else {}
    found = only(check("y", "p", data=new, **aim, **design))
    assert (found.verdict, found.limited_by) == ("inconclusive", obstacle)


@pytest.mark.slow
def test_every_output_takes_all_the_kinds(run, tmp_path):
    rows = "id,y,s,g\n" + "".join(
        f"{i},{i % 2},{i % 2 + i % 7 / 4},<b>{i % 3}\n" for i in range(90)
    )
    aims = "--require 'f1>=0.5' --require 'f1<=0.99' --margin 0.1 --margin dor=2 --max-gap auc=0.1"
    outs = " ".join(f"--out r.{kind}" for kind in ("json", "csv", "md", "html", "svg"))
    gate = "check FILE --truth y --score s --threshold 1 --by g --baseline FILE --id id"
    ran = run(f"{gate} {aims} {outs}", rows)
    assert ran.status == 3 and max(map(len, ran.out.splitlines())) <= 80
    assert "nan" not in ran.out.lower().split()
    assert "<b>" not in (tmp_path / "r.html").read_text()
    assert "auc_gap" in (tmp_path / "r.csv").read_text()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"require": "f1>0.8"}, ">= or <="),
        ({"require": "f1>=80"}, "runs from 0 to 1"),
        ({"require": "macro_f1>=0.8"}, "Name f1 instead"),
        ({"require": "macro_dor>=2", "labels": [0, 1]}, "no average macro_dor"),
        ({"require": "kappa_linear>=0.5"}, "order="),
        ({"require": "average_precision>=0.5"}, "needs scores"),
        ({"require": "partial_auc>=0.05"}, "needs its range"),
        ({"require": "f1>=0.5", "partial_specificity": (0.9, 1)}, "none is checked"),
        ({"max_gap": {"fpr": 5}, "by": "g"}, "over 1"),
        ({"max_gap": {"fpr": 0.05}}, "needs by="),
        ({"margin": {"flagged_share": 0.1}}, "no better direction"),
        ({"margin": {"recall": 0.1, "sensitivity": 0.2}}, "twice"),
    ],
)
def test_bad_aims_are_refused(keywords, message):
    with pytest.raises(InputError, match=message):
        check("y", "p", data=releases(20)[0], **keywords)


@pytest.mark.slow
@pytest.mark.parametrize("index", [0, 8, 18, 24])
def test_a_model_at_the_limit_seldom_passes_and_a_good_one_does(index):
    passes, failures, power = gates.shares(index, samples := 100)
    assert max(passes, failures) * samples <= stats.binom.ppf(0.99, samples, 0.05)
    assert power >= 0.3
