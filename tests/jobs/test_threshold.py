from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

import sensspec
from sensspec import InputError, choose_threshold

AIMS = [
    {},
    {"min_sensitivity": "0.7"},
    {"min_specificity": "0.8"},
    {"min_npv": "0.7"},
    {"min_ppv": "0.6"},
    {"max_flagged": "7"},
    {"max_flagged_share": "0.35"},
    {"min_sensitivity": "0.5", "min_specificity": "0.5"},
    {"min_ppv": "0.2", "prevalence": "0.1"},
    {"cost_fn": "3", "cost_fp": "1"},
    {"cost_fn": "1", "cost_fp": "0"},
    {"cost_fn": "9", "cost_fp": "1", "prevalence": "0.1", "min_specificity": "0.3"},
    {"optimize": "f1"},
    {"optimize": "accuracy", "min_sensitivity": "0.6"},
]


def try_every_threshold(truth, score, lower, aims):
    """The best thresholds, most sensitive first, in exact arithmetic."""
    aim = {k: v if k == "optimize" else Fraction(v) for k, v in aims.items()}
    m, n = int(truth.sum()), int((~truth).sum())
    p, rows = aim.get("prevalence", Fraction(m, m + n)), []
    for t in ["nobody", *set(score.tolist())]:
        flags = [t != "nobody" and (s <= t if lower else s >= t) for s in score.tolist()]
        tp, fp = int((truth & flags).sum()), int((~truth & flags).sum())
        se, sp = Fraction(tp, m), Fraction(n - fp, n)
        share = p * se + (1 - p) * (1 - sp)
        values = {
            "sensitivity": se,
            "specificity": sp,
            "ppv": p * se / share if share else -1,
            "npv": (1 - p) * sp / (1 - share) if share < 1 else -1,
            "youden": se + sp,
            "f1": Fraction(2 * tp, tp + fp + m),
            "accuracy": tp - fp,
            "cost": -aim.get("cost_fn", 0) * p * (1 - se)
            - aim.get("cost_fp", 0) * (1 - p) * (1 - sp),
        }
        floors = all(values[k[4:]] >= v for k, v in aim.items() if k.startswith("min_"))
        if (
            floors
            and tp + fp <= aim.get("max_flagged", m + n)
            and share <= aim.get("max_flagged_share", 1)
        ):
            rows.append((t, tp, fp, values))
    rows = [a for a in rows if not any(b[1] >= a[1] and b[2] <= a[2] and b is not a for b in rows)]
    kinds = {k in ("min_sensitivity", "min_npv") for k in aim if k[:4] in ("min_", "max_")}
    usual = "specificity" if kinds == {True} else "sensitivity" if kinds == {False} else "youden"
    goal = "cost" if "cost_fn" in aim else aim.get("optimize", usual)
    top = max((row[3][goal] for row in rows), default=None)
    return [row[0] for row in sorted(rows, key=lambda row: -row[1]) if row[3][goal] == top]


@pytest.mark.parametrize("aims", AIMS, ids=str)
@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.slow
def test_equals_a_search_of_all_thresholds_and_can_be_typed_back(aims, direction):
    rng = np.random.default_rng(1)
    keywords = {k: v if k == "optimize" else float(v) for k, v in aims.items()}
    for dtype in [np.float32, np.float64, np.int64] * 7:
        truth = np.arange(20) < rng.choice([5, 10])
        score = rng.normal(truth * (1 if direction == "higher" else -1))
        score = (score * 3 if dtype is np.int64 else score.round(1)).astype(dtype)
        choice = choose_threshold(truth, score, direction=direction, **keywords)
        points = [choice.in_sample, *choice.ties] if choice.in_sample else []
        expected = try_every_threshold(truth, score, direction == "lower", aims)
        assert [point.threshold for point in points] == expected
        for point in points:
            again = sensspec.report(
                truth, score=score, direction=direction, threshold=point.threshold
            )
            assert again.counts == point.counts


def test_a_printed_float32_threshold_gives_the_same_table(run, tmp_path):
    import polars as pl

    scores = pl.Series([0.1, 0.7, 0.3, 0.9], dtype=pl.Float32)
    pl.DataFrame({"y": [0, 1, 0, 1], "s": scores}).write_parquet(tmp_path / "a.parquet")
    printed = run("threshold a.parquet --truth y --score s").out.split(">= ")[1].split()[0]
    again = run(f"report a.parquet --truth y --score s --threshold {printed[:-1]} --json")
    assert again.json["counts"] == {"tp": 2, "fp": 0, "fn": 0, "tn": 2}


def test_seven_of_a_hundred_meets_seven_percent():
    truth, score, count = [1, 1, 0], [3, 1, 2], [7, 93, 10]
    choice = choose_threshold(truth, score, frequency=count, min_sensitivity=0.07)
    assert choice.in_sample.counts.tp == 7


@pytest.mark.slow
@pytest.mark.parametrize("step", [None, 0.5], ids=["continuous", "tied"])
@pytest.mark.parametrize("floors", [(0.9, None), (None, 0.9), (0.7, 0.7)], ids=str)
def test_the_guarantee_holds_in_95_percent_of_samples(step, floors):
    rng, truth, samples, failures, given = np.random.default_rng(2), np.arange(200) < 100, 400, 0, 0
    for _ in range(samples):
        score = rng.normal(2.0 * truth)
        score = score if step is None else np.floor(score / step) * step
        choice = choose_threshold(
            truth, score, min_sensitivity=floors[0], min_specificity=floors[1]
        )
        if choice.guaranteed is not None:
            t, given = choice.guaranteed.threshold, given + 1
            rates = stats.norm.sf(t - 2), stats.norm.cdf(t)
            failures += any(f is not None and r < f for r, f in zip(rates, floors, strict=True))
    assert given > 0.8 * samples
    assert failures <= stats.binom.ppf(0.99, samples, 0.05)


@pytest.mark.slow
def test_out_of_sample_removes_most_of_the_overstatement(few_resamples):
    rng, truth, errors = np.random.default_rng(3), np.arange(100) < 50, []
    for _ in range(250):
        choice = choose_threshold(truth, rng.normal(1.0 * truth))
        t = choice.in_sample.threshold
        real = stats.norm.sf(t - 1) - stats.norm.sf(t)
        found = choice.in_sample.measures["youden"], choice.out_of_sample["youden"]
        errors.append([estimate.value - real for estimate in found])
    overstatement, bias = np.mean(errors, axis=0)
    assert overstatement > 0.06
    assert abs(bias) < overstatement / 3


def test_out_of_sample_follows_a_threshold_far_in_the_tail():
    rng = np.random.default_rng(4)
    truth = rng.random(300_000) < 0.1
    choice = choose_threshold(truth, rng.normal(1.0 * truth), max_flagged=200)
    assert choice.out_of_sample["flagged_share"].value == pytest.approx(200 / 300_000, rel=0.1)


def test_specificity_is_guaranteed_just_past_the_order_statistic():
    # 96 of 100 negatives must be cleared: the 96th scores 95, and the next score is 95.5.
    truth, score = [0] * 100 + [1, 1], [*range(100), 95.5, 200]
    assert choose_threshold(truth, score, min_specificity=0.9).guaranteed.threshold == 95.5


def test_too_few_cases_says_how_many_are_needed():
    choice = choose_threshold([1] * 28 + [0], [*range(1, 29), 0], min_sensitivity=0.9)
    assert (choice.guaranteed, choice.cases_needed) == (None, {"positives": 29})
    assert "29 positives" in " ".join(str(choice).split())


def test_no_guarantee_where_it_breaks_a_requirement():
    truth, score = [1] * 100 + [0], [*range(100), -1]
    choice = choose_threshold(truth, score, min_sensitivity=0.9, max_flagged=92)
    assert choice.guaranteed is None
    assert "92 cases" in choice.guaranteed_note


@pytest.mark.parametrize("design", ["weight", "cluster"])
def test_no_guarantee_without_independent_equal_cases(design):
    truth = np.arange(400) % 2
    choice = choose_threshold(
        truth,
        np.arange(400) + 300 * truth,
        min_sensitivity=0.9,
        **{design: 1 + np.arange(400) % 41},
    )
    assert choice.guaranteed is None
    assert design in choice.guaranteed_note
    assert choice.out_of_sample["sensitivity"].value == pytest.approx(0.9, abs=0.02)


def test_weights_move_the_choice():
    truth, score = [0, 1, 0, 1], [1, 2, 3, 4]
    assert choose_threshold(truth, score, weight=[1, 5, 1, 1]).in_sample.threshold == 2
    assert choose_threshold(truth, score, weight=[1, 1, 5, 1]).in_sample.threshold == 4


def test_nearest_when_nothing_qualifies():
    choice = choose_threshold(
        [0, 1, 0, 1, 1], [1, 2, 3, 4, 5], min_sensitivity=0.9, min_specificity=0.9
    )
    assert (choice.in_sample, choice.out_of_sample, choice.nearest.threshold) == (None, None, 4)


@pytest.mark.parametrize(
    ("truth", "keywords", "message"),
    [
        ([1, 1], {}, "no cases"),
        ([0, 1], {"cost_fn": 1}, "cost_fp"),
        ([0, 1], {"cost_fn": -1, "cost_fp": 1}, "cost_fn=-1"),
        ([0, 1], {"max_flagged": 1, "prevalence": 0.1}, "max_flagged_share"),
        ([0, 1], {"max_flagged": 1, "weight": [1, 2]}, "max_flagged_share"),
        ([0, 1], {"min_sensitivity": 95}, "min_sensitivity=0.95"),
        ([0, 1], {"optimize": "prevalence"}, "no better direction"),
        ([0, 1], {"optimize": "yoden"}, "youden"),
    ],
)
def test_bad_input(truth, keywords, message):
    with pytest.raises(InputError, match=message):
        choose_threshold(truth, [1, 2], **keywords)


@pytest.mark.parametrize(("top", "expected"), [(np.inf, "Infinity"), (-1, "nobody")])
def test_the_spread_tells_nobody_from_an_infinite_score(top, expected):
    choice = choose_threshold([0] * 20 + [1] * 20, [*range(20), *[top] * 20], cost_fn=1, cost_fp=2)
    spread = choice.to_dict()["out_of_sample"]["threshold"]
    assert [spread[key] for key in ("value", "lower", "upper")] == [expected] * 3


def test_the_screen_shows_each_required_measure_on_new_data():
    choice = choose_threshold([0] * 20 + [1] * 20, range(40), min_ppv=0.9, optimize="lr_positive")
    on_new_data = str(choice).split("on new data")[-1]
    assert "PPV" in on_new_data
    assert "-infinite" not in on_new_data
    truth = np.arange(100) % 2
    barely = choose_threshold(
        truth, np.random.default_rng(5).normal(1.0 * truth), min_sensitivity=1
    )
    assert "fail the requirement of sensitivity at least 100%" in " ".join(str(barely).split())
