import json

import numpy as np
import pytest
from scipy import stats

from sensspec import InputError, TwoByTwo, check


def table(hits, cases):
    return TwoByTwo(tp=hits, fn=cases - hits, fp=10, tn=90)


def test_bounds_are_one_sided_and_exact():
    found = check(table(188, 200), min_sensitivity=0.9).requirements[0].estimate
    assert found.lower == pytest.approx(stats.beta.ppf(0.05, 188, 13))
    assert found.upper == pytest.approx(stats.beta.ppf(0.95, 189, 12))
    assert (found.sides, found.level) == (1, 0.95)


@pytest.mark.parametrize("cases", [30, 100, 500])
@pytest.mark.parametrize("limit", [0.8, 0.95])
def test_a_model_at_the_limit_passes_at_most_5_percent_of_the_time(cases, limit):
    hits, times = np.unique(
        np.random.default_rng(0).binomial(cases, limit, 20_000), return_counts=True
    )
    verdicts = np.array([check(table(x, cases), min_sensitivity=limit).verdict for x in hits])
    for wrong in ("pass", "fail"):
        assert times[verdicts == wrong].sum() <= stats.binom.ppf(0.99, 20_000, 0.05)


@pytest.mark.slow
def test_a_release_at_the_margin_passes_at_most_5_percent_of_the_time():
    rng, samples, passes = np.random.default_rng(1), 300, 0
    old = {"id": np.arange(600), "y": np.arange(600) < 400}
    for _ in range(samples):
        luck = rng.random(600)
        new = old | {"p": old["y"] & (luck > 0.07)}
        before = old | {"p": old["y"] & ((luck < 0.06) | (luck > 0.08))}
        result = check("y", "p", data=new, baseline=before, id="id", margin=0.05)
        passes += result.requirements[0].verdict == "pass"
    assert passes <= stats.binom.ppf(0.99, samples, 0.05)


def test_many_groups_at_the_limit_do_not_fail_by_chance():
    rng, samples, failures = np.random.default_rng(2), 60, 0
    for _ in range(samples):
        said = rng.random(2000) < 0.9
        result = check(np.ones(2000, int), said, by=np.arange(2000) % 20, min_sensitivity=0.9)
        failures += result.verdict == "fail"
    assert failures <= stats.binom.ppf(0.99, samples, 0.05)


def test_one_weak_group_or_class_fails_the_gate():
    said = np.arange(600) >= 100
    result = check(np.ones(600, int), said, by={"site": np.arange(600) // 200}, min_sensitivity=0.8)
    assert [(r.by["site"], r.verdict) for r in result.requirements] == [
        (0, "fail"),
        (1, "pass"),
        (2, "pass"),
    ]
    truth = np.arange(600) // 200
    result = check(truth, np.where(said, truth, 1), min_sensitivity=0.8)
    assert [(r.label, r.verdict) for r in result.requirements] == [
        (0, "fail"),
        (1, "pass"),
        (2, "pass"),
    ]


@pytest.mark.parametrize(("hits", "verdict"), [(19, "pass"), (17, "fail")])
def test_the_cases_needed_do_settle_it(hits, verdict):
    needed = check(table(hits, 20), min_sensitivity=0.9).requirements[0].cases_needed
    enough, short = needed // 20 + 1, needed // 20 - 1
    assert check(table(hits * enough, 20 * enough), min_sensitivity=0.9).verdict == verdict
    assert check(table(hits * short, 20 * short), min_sensitivity=0.9).verdict == "inconclusive"


def test_ceilings_prevalence_auc_and_on_estimate():
    counts = TwoByTwo(tp=900, fn=100, fp=100, tn=900)
    assert check(counts, max_flagged_share=0.55, max_flagged=1100, min_ppv=0.85).verdict == "pass"
    assert check(counts, max_flagged=1010).verdict == "inconclusive"
    assert check(counts, max_flagged=900).verdict == "fail"
    rare = check(counts, min_ppv=0.85, min_npv=0.99, prevalence=0.01).requirements
    assert [(r.estimate.value, r.verdict) for r in rare] == [
        (pytest.approx(0.009 / 0.108), "fail"),
        (pytest.approx(0.891 / 0.892), "pass"),
    ]
    assert check(counts, min_sensitivity=0.9, on_estimate=True).verdict == "pass"
    assert check([0, 0, 1, 1], score=[1, 2, 3, 4], min_auc=0.9).verdict == "inconclusive"
    assert check([0, 1] * 200, score=[1, 2] * 200, min_auc=0.9).verdict == "pass"


def test_a_result_has_no_truth_value_and_raises_readably():
    result = check(table(10, 10), min_sensitivity=0.9)
    with pytest.raises(TypeError, match="raise_if_not_passed"):
        bool(result)
    with pytest.raises(AssertionError, match=r"(?s)INCONCLUSIVE.*sensitivity at least"):
        result.raise_if_not_passed()
    assert check(table(100, 100), min_sensitivity=0.9).raise_if_not_passed() is None


@pytest.mark.parametrize(("cases", "verdict"), [(179, "inconclusive"), (180, "pass")])
def test_an_unchanged_model_needs_enough_cases(cases, verdict):
    """It takes the least n with 0.02 n - 0.5 over 1.645 times the root of 0.02 x 0.98 x n."""
    rows = {"id": np.arange(2 * cases), "y": np.arange(2 * cases) % 2}
    rows["p"] = rows["y"]
    result = check("y", "p", data=rows, baseline=rows, id="id", margin=0.02)
    assert result.verdict == verdict
    assert ("unchanged model" in " ".join(str(result).split())) == (verdict != "pass")


NEW = "id,y,s\nzq1,1,0.9\nzq2,1,0.2\nzq3,0,0.8\nzq4,0,0.1\n"
GATE = "check FILE --truth y --score s --threshold 0.5 --baseline old.csv --id id --margin 0.02"


def test_changed_cases_are_named_only_in_json_and_csv(run, tmp_path):
    (tmp_path / "old.csv").write_text("id,y,s\nzq4,0,10\nzq3,0,20\nzq2,1,70\nzq1,1,90\n")
    outs = " ".join(f"--out r.{kind}" for kind in ("json", "csv", "md", "html"))
    ran = run(f"{GATE} --baseline-threshold 50 {outs}", NEW)
    saved = {kind: (tmp_path / f"r.{kind}").read_text() for kind in ("json", "csv", "md", "html")}
    assert json.loads(saved["json"])["baseline"] == {
        "newly_missed": ["zq2"],
        "newly_flagged": ["zq3"],
    }
    assert "zq2" in saved["csv"]
    assert not any("zq2" in text for text in (ran.out, saved["md"], saved["html"]))


@pytest.mark.parametrize(
    ("old", "words"),
    [
        (NEW + "zq1,1,0.9\n", ["baseline repeats 1 ID", "zq1"]),
        (NEW.replace("zq4", "zq5"), ["do not match", "zq4", "zq5"]),
        (NEW.replace("zq2,1", "zq2,0"), ["truth differs", "1 ID", "zq2"]),
        (NEW.replace("id,", "key,"), ["In the baseline", '"id"']),
    ],
)
def test_ids_must_pair_up(run, tmp_path, old, words):
    (tmp_path / "old.csv").write_text(old)
    ran = run(GATE, NEW)
    assert ran.status == 2
    assert [word for word in words if word not in ran.err] == []


def test_a_baseline_with_several_classes():
    new = {"id": [1, 2, 3], "y": list("abc"), "p": list("abb")}
    old = {"id": [3, 2, 1], "y": list("cba"), "p": list("cba")}
    result = check("y", "p", data=new, baseline=old, id="id", margin=0.1)
    assert result.baseline.newly_missed == (3,)
    assert [r.estimate.value for r in result.requirements] == [0, 0, 0, -0.5, -1, 0]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [({}, "nothing to check"), ({"min_auc": 0.9}, "needs scores"), ({"margin": 0.1}, "baseline")],
)
def test_bad_input(keywords, message):
    with pytest.raises(InputError, match=message):
        check(table(1, 2), **keywords)


def test_flagged_cases_are_not_judged_where_they_are_unknown():
    assert check(counts="tn=63,fp=7", max_flagged=30, on_estimate=True).verdict == "fail"
    with pytest.raises(InputError, match="followed up"):
        check([0, 1, 1], [0, 1, 9], inconclusive=9, max_flagged_share=0.5)
