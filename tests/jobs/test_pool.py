"""Reviews whose answers follow from arithmetic, and sheets as reviewers keep them."""

import math
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logit

import sensspec
from sensspec import InputError

REVIEW = Path(__file__).parents[2] / "examples" / "review.csv"
ALIKE = {"tp": [80, 40, 120, 60], "fn": [20, 10, 30, 15], "fp": [10] * 4, "tn": [90] * 4}


def large_studies(count):
    """Return studies so large that their logits are known, and those logits."""
    logits = np.random.default_rng(count).normal([1.5, 2], [0.6, 0.4], (count, 2))
    hits = np.round(10**6 * expit(logits)).astype(int)
    columns = (*hits.T, *(10**6 - hits).T)
    return pd.DataFrame(dict(zip(("tp", "tn", "fn", "fp"), columns, strict=True))), logits


def test_large_studies_get_the_t_interval_of_their_logits():
    sheet, logits = large_studies(8)
    result = sensspec.pool(sheet)
    for rate, own in zip(("sensitivity", "specificity"), logits.T, strict=True):
        limits = stats.ttest_1samp(own, 0).confidence_interval()
        found = result.measures[rate]
        expected = [own.mean(), *limits]
        assert logit([found.value, found.lower, found.upper]) == pytest.approx(expected, abs=2e-3)
        assert result.new_study[rate].lower < expit(own.mean() - 2 * own.std(ddof=1))
    correlation = np.corrcoef(logits.T)[0, 1]
    assert result.between_studies.correlation == pytest.approx(correlation, abs=2e-3)


@pytest.mark.parametrize("count", [6, 60])
def test_leaving_out_a_large_study_gives_the_mean_of_the_others(count):
    sheet, logits = large_studies(count)
    expected = (logits[:, 0].sum() - logits[:, 0]) / (count - 1)
    found = sensspec.pool(sheet).without_each["sensitivity"]
    assert logit(found) == pytest.approx(expected, abs=0.01)


def test_subgroups_of_large_studies_get_welchs_test():
    sheet, logits = large_studies(12)
    result = sensspec.pool(sheet.assign(arm=["b"] * 5 + ["a"] * 7), by="arm")
    low, high = sorted(stats.ttest_ind(logits[:5], logits[5:], equal_var=False).pvalue)
    holm = np.minimum([2 * low, max(2 * low, high)], 1)
    assert sorted(result.group_differences.values()) == pytest.approx(holm, abs=5e-3)
    assert [(x.by["arm"], len(x.studies)) for x in result.groups] == [("b", 5), ("a", 7)]


def test_studies_that_do_not_differ_are_on_the_boundary():
    result = sensspec.pool(ALIKE, conventional=True, prevalence=0.2)
    error = (375 * 0.8 * 0.2) ** -0.5
    lower = expit(logit(0.8) - stats.norm.ppf(0.975) * error)
    assert result.measures.sensitivity.lower == pytest.approx(lower, abs=1e-4)
    assert result.measures.lr_positive.value == pytest.approx(8, rel=1e-3)
    assert result.at_prevalence.ppv.value == pytest.approx(160 / 240, rel=1e-3)
    assert math.isnan(result.between_studies.correlation)
    assert "cannot be estimated" in " ".join(str(result).split())


def test_no_error_in_any_study_gives_the_exact_interval_of_the_sum():
    found = sensspec.pool(ALIKE | {"fn": [0] * 4}).measures.sensitivity
    assert (found.value, found.lower) == (1, pytest.approx(0.025 ** (1 / 300)))


def test_a_fit_that_runs_away_is_not_printed():
    sheet = {"tp": [500, 0, 500, 0], "fn": [0, 500, 0, 500], "fp": [5] * 4, "tn": [50] * 4}
    with pytest.raises(InputError, match="does not converge"):
        sensspec.pool(sheet)


def test_several_counts_may_fit_a_rounded_rate():
    rates = {"sensitivity": [85, 75], "specificity": [92, 90], "negatives": [63, 50]}
    result = sensspec.pool({"author": ["Ash", "Elm"], "positives": [400, 20], **rates})
    assert [x.counts.tp for x in result.studies] == [340, 15]
    assert "in Ash, TP may be 338 to 342" in result.warnings[0].message


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"study": ["Ash", "Elm", "ash", "Oak"]}, '"Ash" has several rows'),
        ({"tp": [80, 40, 120.5, 60]}, "120.5 for tp"),
        ({"tp": [80, 40, None, 60]}, '"Row 3" has neither TP and FN'),
        ({x: [*y, sum(y)] for x, y in ALIKE.items()}, '"Row 5" is the sum'),
        ({x: y[:1] for x, y in ALIKE.items()}, "two or more studies"),
    ],
)
def test_a_doubtful_sheet_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        sensspec.pool(ALIKE | change)


def test_studies_keep_the_order_of_the_file_and_can_be_saved(tmp_path):
    sheet = pd.read_csv(REVIEW, dtype=str)[::-1]
    sheet.to_csv(tmp_path / "review.csv", index=False)
    result = sensspec.pool(tmp_path / "review.csv", by="setting", prevalence=0.1)
    assert [x.name for x in result.studies] == sheet.study.tolist()
    assert [name for name, _ in result._chart("forest").rows[:12]] == sheet.study.tolist()
    result.save(tmp_path / "review.json")
    for copy in sensspec.load(tmp_path / "review.json"), pickle.loads(pickle.dumps(result)):
        assert copy.to_dict() == result.to_dict()
        assert copy.new_study["specificity"].lower == result.new_study["specificity"].lower


def test_the_summary_curve_stays_among_the_studies():
    result = sensspec.pool(REVIEW)
    seen = np.array([[x.measures.specificity, x.measures.sensitivity] for x in result.studies])
    curve = np.array(result._pool.summary_curve())
    assert len(curve) > 100 and (curve >= seen.min(0)).all() and (curve <= seen.max(0)).all()


@pytest.mark.parametrize("title", ["", "Review of 2026\n\n"])
def test_cells_named_in_words_are_read_as_in_a_file_of_counts(title, tmp_path):
    header = "Study,True positives,False positives,False negatives,True negatives\n"
    (path := tmp_path / "a.csv").write_text(f"{title}{header}A,9,2,1,8\nB,7,1,3,19\nC,15,4,2,9\n")
    expected = sensspec.TwoByTwo(tp=7, fp=1, fn=3, tn=19)
    assert sensspec.pool(path).studies[1].counts == expected
    assert sensspec.report(counts=path, where="Study=B").counts == expected
