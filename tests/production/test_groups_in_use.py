"""`--show`, `--reference-group`, and the figures of groups."""

import csv
import datetime
import math
import pickle
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import optimize, stats
from sklearn import metrics

from sensspec import InputError, report
from tests.answers.screens import finding, screen
from tests.jobs import formulas
from tests.jobs.formulas import limits_of

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")

Z = stats.norm.ppf(0.975)
SITES = {"a": (90, 10, 180, 20), "b": (60, 40, 176, 24), "c": (88, 12, 120, 80)}


def by_site(sites, **options):
    """Each site has TP, FN, TN and FP."""
    site, counts = np.repeat(np.array(list(sites), object), 4), np.ravel(list(sites.values()))
    truth, said = [1, 1, 0, 0] * len(sites), [1, 0, 0, 1] * len(sites)
    return report(truth, said, by={"site": list(site)}, frequency=counts, **options)


def scored(groups, size=60):
    rng, by = np.random.default_rng(3), np.repeat(np.arange(groups), size)
    truth = np.tile([True, False], groups * size // 2)
    return truth, rng.normal(size=len(by)) + truth * 0.25 * (groups - by), by


def axes_of(result, kind=None):
    return result.plot(kind, ax=Figure().add_subplot())


def key_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("show", ["FPR, precision,ppv", ["fpr", "ppv"]])
def test_shown_measures_take_the_place_of_the_usual_ones_in_order(show):
    found = by_site(SITES, show=show).group_differences
    assert list(found) == ["fpr", "ppv"]
    calls = [(tp, fp) for tp, _, _, fp in SITES.values()]
    assert found["ppv"].p == pytest.approx(stats.chi2_contingency(calls).pvalue)


def test_the_worst_false_positive_rate_is_the_highest():
    result = by_site(SITES, show="fpr")
    (worse,) = result.group_differences["fpr"].worse
    assert (worse.by, worse.value, worse.rest) == ({"site": "c"}, 0.4, pytest.approx(44 / 400))
    many = {f"s{i:02}": (5, 5, 100 - i, i) for i in range(40)}
    text = screen(by_site(many, show="fpr"))
    assert "the highest false positive rate" in text
    assert "s39 39.0%" in text and "s09 9.0%" not in text


def test_a_flagged_share_differs_and_is_never_worse():
    result = by_site(SITES, show="flagged_share")
    found = result.group_differences["flagged_share"]
    assert found.p < 0.001 and not found.worse
    assert 'differ in flagged share, from 28.0% in "b" to 56.0% in "c"' in finding(result)
    assert "worse" not in screen(result).lower()
    text = screen(by_site({f"s{i:02}": (5, 5, 90 - i, i) for i in range(40)}, show="flagged_share"))
    assert "s00 5.0%" in text and "s39 44.0%" in text and "s20 25.0%" not in text


def test_prevalence_alone_is_said_to_move_ppv():
    sites = {"ward": (450, 50, 450, 50), "clinic": (45, 5, 855, 95)}
    result = by_site(sites, show="ppv,fpr", prevalence=0.2)
    assert "(5.0% to 50.0%), and that alone can change PPV." in finding(result)
    assert "Prevalence ranges from 5.0% in clinic to 50.0% in ward" in screen(result)
    assert "not at the 20% that was given" in screen(result)
    assert result.group_differences["ppv"].gap.value == pytest.approx(0.9 - 45 / 140)
    assert "alone changes" not in screen(by_site(sites, show="fpr,lr_positive"))
    assert "alone changes" not in screen(by_site(SITES, show="ppv"))


def test_a_gap_in_a_likelihood_ratio_is_not_cut_off_at_1():
    result = by_site({"a": (90, 10, 190, 10), "b": (90, 10, 140, 60)}, show="lr_positive")
    a, b = (group.measures.lr_positive for group in result.groups)
    gap = result.group_differences["lr_positive"].gap
    lower = 15 - math.hypot(a.value - a.lower, b.upper - b.value)
    upper = 15 + math.hypot(a.upper - a.value, b.value - b.lower)
    assert (gap.value, *limits_of(gap)) == pytest.approx((15, lower, upper))
    assert "o-" not in screen(result).split("By site")[1]


def test_likelihood_ratios_are_tested_on_the_log_scale():
    sites = {"a": (90, 10, 180, 20), "b": (80, 20, 170, 30), "c": (85, 15, 160, 40)}
    tp, _, _, fp = np.array(list(sites.values())).T
    logs, weights = np.log(tp / 100 / (fp / 200)), 1 / (1 / tp - 1 / 100 + 1 / fp - 1 / 200)
    q = weights @ (logs - np.average(logs, weights=weights)) ** 2
    found = by_site(sites, show="lr_positive").group_differences["lr_positive"]
    assert found.p == pytest.approx(stats.chi2.sf(q, 2))


def test_ratios_of_0_and_infinity_are_tested():
    sites = {"clean": (90, 10, 900, 0), "dead": (0, 100, 800, 100), "usual": (90, 10, 800, 100)}
    result = by_site(sites, show="lr_positive,dor", reference_group="usual")
    clean, dead = (group.against_reference["lr_positive"] for group in result.groups[:2])
    assert result.group_differences["lr_positive"].worse[0].by == {"site": "dead"}
    assert clean.ratio.value == clean.difference.upper == math.inf and clean.ratio.lower > 1
    assert dead.ratio.value == dead.ratio.lower == 0 and dead.ratio.upper < 1
    assert "nan" not in screen(result).lower().split()


def test_a_cost_is_judged_in_a_group_with_no_positives():
    sites = {"a": (45, 5, 95, 5), "b": (45, 5, 95, 5), "none": (0, 0, 20, 80)}
    found = by_site(sites, show="expected-cost", cost_fn=2, cost_fp=1).group_differences
    (worse,) = found["expected_cost"].worse
    assert (worse.value, worse.rest) == pytest.approx((0.8, 30 / 300))


def test_several_classes_take_averages():
    rng, by = np.random.default_rng(2), np.repeat([0, 1], 300)
    truth = rng.integers(3, size=600)
    said = np.where(rng.random(600) < 0.9 - 0.4 * by, truth, rng.integers(3, size=600))
    result = report(truth, said, by=by, show="macro_f1,kappa", reference_group=0)
    a, b = (metrics.f1_score(truth[by == i], said[by == i], average="macro") for i in (0, 1))
    assert result.group_differences["macro_f1"].gap.value == pytest.approx(a - b)
    assert result.groups[1].against_reference["macro_f1"].ratio.value == pytest.approx(b / a)
    assert "macro F1 is significantly lower" in finding(result)
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()
    with pytest.raises(InputError, match='show="macro_f1"'):
        report(truth, said, by=by, show="f1")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"show": "ppv"}, "needs a threshold"),
        ({"show": "partial_auc"}, "needs a range"),
        ({"show": "expected_cost", "threshold": 0}, "cost_fn="),
        ({"show": "macro_f1", "threshold": 0}, 'show="f1"'),
        ({"show": "pvv"}, "no measure"),
        ({"show": []}, "names no measure"),
        ({"reference_group": 7}, 'The groups are "0" and "1"'),
        ({"reference_group": {"other": 0}}, "each of the columns"),
    ],
)
def test_what_cannot_be_shown_is_refused_with_a_fix(options, words):
    truth, score, by = scored(2)
    with pytest.raises(InputError, match=words):
        report(truth, score=score, by=by, **options)


def koopman_statistic(ratio, x1, n1, x2, n2):
    """Pearson's statistic at the likeliest two rates that have this ratio."""

    def loss(p):
        return -stats.binom.logpmf([x1, x2], [n1, n2], [ratio * p, p]).sum()

    ends = 1e-9, min(1, 1 / ratio) - 1e-9
    p = optimize.minimize_scalar(loss, bounds=ends, options={"xatol": 1e-12}).x
    return sum(
        (x - n * q) ** 2 / (n * q * (1 - q)) for x, n, q in ((x1, n1, ratio * p), (x2, n2, p))
    )


def test_proportions_get_score_intervals_and_holms_adjustment():
    result = by_site(SITES | {None: (1, 30, 3, 3)}, reference_group="A ")
    a, b, c, unnamed = (group.against_reference for group in result.groups)
    assert (result.reference_group, a, unnamed) == ({"site": "a"}, None, None)
    difference, ratio = b["sensitivity"].difference, b["sensitivity"].ratio
    assert (difference.value, ratio.value) == pytest.approx((-0.3, 2 / 3))
    expected = formulas.miettinen_nurminen(60, 100, 90, 100, 0.95)
    assert limits_of(difference) == pytest.approx(expected, abs=1e-6)
    for limit in limits_of(ratio):
        assert koopman_statistic(limit, 60, 100, 90, 100) == pytest.approx(Z**2, rel=1e-5)
    pearson = stats.chi2_contingency([(60, 40), (90, 10)], correction=False).statistic
    assert difference.p == ratio.p == pytest.approx(stats.chi2.sf(pearson * 199 / 200, 1))
    tests = sorted((x.difference for each in (b, c) for x in each.values()), key=lambda x: x.p)
    holm = np.minimum(np.maximum.accumulate([x.p * (4 - i) for i, x in enumerate(tests)]), 1)
    assert [x.p_adjusted for x in tests] == pytest.approx(holm)
    assert (
        'Compared with site "a" (90.0%), sensitivity is significantly lower in "b" (60.0%)'
        in finding(result)
    )


def test_the_finding_rests_on_the_adjusted_p():
    sites = {"a": (90, 10, 90, 10), "b": (79, 21, 90, 10), "c": (90, 10, 90, 10)}
    result = by_site(sites, reference_group="a")
    assert result.groups[1].against_reference["sensitivity"].difference.upper < 0
    assert 'No group differs significantly from site "a"' in finding(result)


def test_one_miss_in_a_tiny_group_is_no_finding():
    sites = {"a": (940, 60, 0, 0), "b": (0, 1, 0, 0)}
    result = by_site(sites, show="sensitivity", reference_group="a")
    found = result.groups[1].against_reference["sensitivity"].difference
    assert found.p < 0.001
    assert found.p_adjusted == pytest.approx(stats.fisher_exact([(940, 60), (0, 1)]).pvalue)


@pytest.mark.parametrize("name", ["auc", "f1", "average_precision", "sensitivity"])
def test_other_measures_get_mover_from_their_own_intervals(name):
    truth, score, by = scored(2, 200)
    weight = np.random.default_rng(1).uniform(1, 3, 400)
    options = {"weight": weight, "show": name, "reference_group": "1.0"}
    result = report(truth, score=score, threshold=0.2, by=by, **options)
    a, b = (group.measures[name] for group in result.groups)
    found = result.groups[0].against_reference[name]

    def lower(times):
        return (
            a.value - times * b.value - math.hypot(a.value - a.lower, times * (b.upper - b.value))
        )

    def upper(times):
        return (
            a.value - times * b.value + math.hypot(a.upper - a.value, times * (b.value - b.lower))
        )

    assert limits_of(found.difference) == pytest.approx((lower(1), upper(1)))
    expected = [optimize.brentq(each, 0, 10) for each in (lower, upper)]
    assert limits_of(found.ratio) == pytest.approx(expected)


def test_p_and_both_intervals_agree():
    verdicts = set()
    for found in range(72, 86):
        sites = {"a": (90, 10, 90, 10), "b": (found, 100 - found, 86, 14)}
        result = by_site(sites, show="sensitivity,f1,lr_negative", reference_group="a")
        for each in result.groups[1].against_reference.values():
            verdicts.add(differs := each.difference.p < 0.05)
            assert differs != (each.difference.lower <= 0 <= each.difference.upper)
            assert differs != (each.ratio.lower <= 1 <= each.ratio.upper)
    assert verdicts == {True, False}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sensitivity", "f1", "lr_positive"])
def test_clusters_that_span_groups_narrow_the_difference(name):
    rng = np.random.default_rng(4)
    truth, eye = np.tile(rng.random(300) < 0.5, 2), np.repeat([0, 1], 300)
    said = truth ^ np.tile(rng.random(300) < 0.2, 2) ^ (rng.random(600) < 0.03)
    widths = []
    for cluster in (np.arange(600), np.tile(np.arange(300), 2)):
        result = report(truth, said, by=eye, cluster=cluster, show=name, reference_group=0)
        widths.append(np.ptp(limits_of(result.groups[1].against_reference[name].difference)))
    assert 0.3 < widths[1] / widths[0] < 0.7


def test_a_measure_that_may_be_negative_has_no_ratio():
    sites = {"a": (90, 10, 90, 10), "b": (5, 95, 5, 95)}
    found = by_site(sites, show="mcc", reference_group="a").groups[1].against_reference["mcc"]
    assert found.difference.lower < found.difference.value == pytest.approx(-1.7)
    assert math.isnan(found.ratio.value) and "negative" in found.ratio.note


@pytest.mark.parametrize("name", ["N / 2", "n/2.0", {"ward": 2, "site": "N"}, ("N", 2)])
def test_a_reference_in_several_columns(name):
    by = {"site": ["N", "N", "S", "S"], "ward": [1, 2, 1, 2]}
    result = report([1, 1, 1, 1], [1, 0, 1, 1], by=by, reference_group=name)
    assert result.reference_group == {"site": "N", "ward": 2}


def test_groups_that_are_spelled_alike_need_the_exact_name():
    sites = {"1.1": SITES["a"], "1.10": SITES["b"]}
    assert by_site(sites, reference_group="1.10").reference_group == {"site": "1.10"}
    with pytest.raises(InputError, match=r'fits "1\.1" and "1\.10"'):
        by_site(sites, reference_group="1.100")


def test_the_command_gives_json_and_csv(run):
    rows = "y,p,age,n\n0,1,30,10\n0,0,30,90\n0,1,70,25\n0,0,70,75\n"
    command = "report FILE --truth y --prediction p --frequency n --by age:40 --json --out r.csv"
    found = run(f"{command} --show fpr,npv --show prevalence --reference-group '<40'", rows).json
    assert list(found["group_differences"]) == ["fpr", "npv", "prevalence"]
    assert found["reference_group"] == {"age": "<40"}
    assert found["groups"][0]["against_reference"] is None
    assert found["groups"][1]["against_reference"]["fpr"]["ratio"]["value"] == 2.5
    saved = {
        (x["group"], x["measure"]): x
        for x in csv.DictReader(Path("r.csv").read_text().splitlines())
    }
    assert float(saved[">=40", "fpr_difference_to_reference"]["value"]) == pytest.approx(0.15)
    plain = run(command).json
    assert plain["reference_group"] is plain["groups"][1]["against_reference"] is None


def test_each_group_has_a_roc_curve_with_the_threshold():
    truth, score, by = scored(3)
    ax = axes_of(report(truth, score=score, threshold=0.5, by=by), "roc")
    *curves, mark = key_of(ax)
    points = [line.get_xydata()[0] for line in ax.lines if line.get_marker() == "o"]
    assert mark == "Threshold: score ≥ 0.5" and len(curves) == len(points) == 3
    for group, (text, point) in enumerate(zip(curves, points, strict=True)):
        y, s = truth[by == group], score[by == group]
        assert text.startswith(f"{group}: AUC {metrics.roc_auc_score(y, s):.3f}")
        assert tuple(point) == pytest.approx((np.mean(s[~y] < 0.5), np.mean(s[y] >= 0.5)))


def test_of_many_groups_the_curves_of_lowest_auc_are_drawn():
    truth, score, by = scored(12)
    aucs = [metrics.roc_auc_score(truth[by == i], score[by == i]) for i in range(12)]
    ax = axes_of(report(truth, score=score, by=by), "roc")
    assert [int(text.split(":")[0]) for text in key_of(ax)] == np.argsort(aucs)[:8].tolist()
    assert "4 more left out" in ax.get_legend().get_title().get_text()


def test_the_figure_over_time_has_gaps_intervals_and_counts():
    when = ["2025-11-03"] * 4 + ["2025-12-09"] * 2 + ["2026-01-31"] * 2 + ["2026-04-01", None]
    data = {"y": [1, 1, 1, 0, 0, 0, 1, 1, 1, 1], "p": [1, 1, 0, 0, 0, 1, 1, 0, 1, 1], "when": when}
    ax = axes_of(report("y", "p", data=data, by="when:month"))
    titles = [panel.get_title("left") for panel in ax.child_axes]
    assert titles == ["Sensitivity", "Specificity", "Positives", "Negatives"]
    x, y = ax.child_axes[0].lines[0].get_data()
    np.testing.assert_allclose(
        [x - x[0], y], [[0, 1, 2, np.nan, 5], [2 / 3, np.nan, 0.5, np.nan, 1]]
    )
    bar = ax.child_axes[0].collections[0].get_segments()[0][:, 1]
    assert tuple(bar) == pytest.approx(stats.binomtest(2, 3).proportion_ci(method="wilson"))
    for panel, cases in zip(ax.child_axes[2:], ([3, 0, 2, 1], [1, 2, 0, 0]), strict=True):
        assert [path.vertices[:, 1].max() for path in panel.collections[0].get_paths()] == cases
    assert "1 case with no date" in ax.get_legend().get_title().get_text()


def daily(days, **more):
    day = np.repeat(np.arange(days), 20)
    truth = np.tile([1, 0], 10 * days)
    when = [str(datetime.date(2024, 1, 1) + datetime.timedelta(int(each))) for each in day]
    return {"y": truth, "p": np.where(day == 3, 0, truth), "when": when, **more}


def test_a_second_column_gives_a_few_lines_whose_names_stay_text(tmp_path):
    site = (["$a$"] * 6 + ["_b"] * 4 + ["c"] * 4 + ["d"] * 4 + ["e"] * 2) * 5
    report("y", "p", data=daily(5, site=site), by=["site", "when:day"]).save(tmp_path / "t.svg")
    texts = [each.text for each in ElementTree.parse(tmp_path / "t.svg").findall(".//{*}text")]
    names = [text.split(",")[0] for text in texts if text.startswith("site ")]
    assert names == ["site $a$", "site _b", "site c", "site d"]
    assert "The 4 lines with the most cases; 1 more left out." in texts


@pytest.mark.parametrize("days", [1, 2, 7, 1000])
@pytest.mark.slow
def test_the_names_of_periods_do_not_overlap(days):
    figure = Figure(figsize=(7.6, 6), layout="constrained")
    ax = report("y", "p", data=daily(days), by="when:day").plot(ax=figure.add_subplot())
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in ax.child_axes[-1].get_xticklabels()]
    assert len(boxes) >= min(days, 4)
    assert all(a.x1 < b.x0 for a, b in pairwise(boxes))


def test_periods_that_are_cut_keep_their_order_the_worst_and_the_latest():
    result = report("y", "p", data=daily(100), by="when:day", show="sensitivity")
    shown = [
        line[:10]
        for line in str(result).splitlines()
        if line.startswith("2024") and "of 10" in line
    ]
    assert shown == sorted(shown) and len(shown) == 30
    assert "2024-01-04" in shown and shown[-2:] == ["2024-04-08", "2024-04-09"]
    assert 'worse in day "2024-01-04"' in finding(result)


def test_bands_that_are_cut_keep_their_order():
    age = np.repeat(np.arange(40), 40)
    data = {"y": np.ones(1600, int), "p": np.tile(np.arange(40), 40) >= age, "age": age}
    cuts = ",".join(map(str, range(1, 40)))
    lines = str(report("y", "p", data=data, by=f"age:{cuts}", show="sensitivity")).splitlines()
    assert [int(line.split()[0]) for line in lines if " to <" in line and " of 40" in line] == [
        *range(10, 39)
    ]
