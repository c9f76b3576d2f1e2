"""The measures of probabilities, against peers and plain arithmetic."""

import math
import pickle

import duckdb
import numpy as np
import polars as pl
import pytest
from scipy import optimize, stats
from scipy.special import expit, logit
from sklearn import metrics

import sensspec
from tests.calibration.drawing import drawn

EVENTS, RISKS = drawn(600, shift=0.3, slope=0.8)


def judged(*arguments, **options):
    (model,) = sensspec.calibration(*arguments, **options).models.values()
    return model


def values(model):
    return {name: each.value for name, each in model.measures.items()}


def fitted(events, risks, weights):
    """The intercept and the slope, by maximising the likelihood directly."""
    x, weights = logit(risks), weights / weights.sum()

    def score(line):
        residual = weights * (events - expit(line[0] + line[1] * x))
        return residual.sum(), residual @ x

    intercept = optimize.brentq(lambda at: score((at, 1))[0], -9, 9, xtol=1e-12)
    return intercept, optimize.root(score, (0, 1), tol=1e-12).x[1]


@pytest.mark.parametrize("cases", [600, 90_000], ids=["exact", "in points"])
@pytest.mark.parametrize("weighted", [False, True])
def test_against_scikit_learn_and_scipy(cases, weighted):
    events, risks = drawn(cases, shift=0.3, slope=0.8)
    weights = 1.0 + np.arange(cases) % 3 * weighted
    found = values(judged(events, risks, weight=weights if weighted else None))
    brier = metrics.brier_score_loss(events, risks, sample_weight=weights)
    share = np.average(events, weights=weights)
    assert found["brier"] == pytest.approx(brier, rel=1e-12)
    assert found["scaled_brier"] == pytest.approx(1 - brier / share / (1 - share), rel=1e-10)
    loss = metrics.log_loss(events, risks, sample_weight=weights)
    assert found["log_loss"] == pytest.approx(loss, rel=1e-12)
    assert found["observed_expected"] == pytest.approx(weights @ events / (weights @ risks))
    line = found["calibration_intercept"], found["calibration_slope"]
    assert line == pytest.approx(fitted(events, risks, weights), abs=1e-6)


def test_many_risks_in_a_narrow_range_keep_their_slope():
    events, risks = drawn(90_000, spread=0.001)
    risks[:2] = 1e-9, 0.999
    _, slope = fitted(events, risks, np.ones(len(risks)))
    assert values(judged(events, risks))["calibration_slope"] == pytest.approx(slope, abs=1e-5)


def test_the_bins_and_their_mean_error():
    order = RISKS.argsort()
    shares, means = (each[order].reshape(10, -1).mean(axis=1) for each in (EVENTS, RISKS))
    model = judged(EVENTS, RISKS)
    assert [each.predicted for each in model.bins] == pytest.approx(means)
    assert [each.observed.value for each in model.bins] == pytest.approx(shares)
    assert model.measures.ece.value == pytest.approx(np.abs(shares - means).mean())
    limits = stats.binomtest(round(60 * shares[4]), 60).proportion_ci(method="wilson")
    assert model.bins[4].observed.upper == pytest.approx(limits.high)


def test_the_curve_follows_a_bend_that_the_slope_misses():
    logits = stats.norm.ppf((np.arange(500) + 0.5) / 500)
    true = expit(logits + 0.3 * (logits**2 - 1))
    counts = np.round(10_000 * np.r_[true, 1 - true])
    model = judged(np.arange(1000) < 500, np.tile(expit(logits), 2), frequency=counts)
    assert model.measures.ici.value == pytest.approx(np.abs(true - expit(logits)).mean(), abs=0.003)
    for point in model.curve:
        if abs(x := logit(point.predicted)) < 2:
            assert point.observed.value == pytest.approx(expit(x + 0.3 * (x * x - 1)), abs=0.02)


def test_the_errors_of_true_risks_are_not_shown_to_be_above_zero():
    found = [judged(*drawn(400, seed=seed)).measures for seed in range(40)]
    assert all(each.ici.value > 0 for each in found)
    assert sum((each.ici.lower > 0) + (each.ece.lower > 0) for each in found) <= 4


def test_a_count_is_a_repeated_row_and_order_does_not_matter():
    counts = 1 + np.arange(600) % 3
    once = sensspec.calibration(EVENTS, RISKS, frequency=counts, threshold=0.3)
    again = sensspec.calibration(
        *(np.repeat(x, counts)[::-1] for x in (EVENTS, RISKS)), threshold=0.3
    )
    columns = ["value", "lower", "upper"]
    np.testing.assert_allclose(once.to_frame()[columns], again.to_frame()[columns], rtol=1e-7)


def test_copies_of_a_case_in_one_cluster_add_nothing():
    plain = judged(EVENTS, RISKS).measures
    copies = judged(*(np.repeat(x, 4) for x in (EVENTS, RISKS)), cluster=np.arange(2400) // 4)
    for name in ("observed_expected", "calibration_slope", "brier", "scaled_brier", "log_loss"):
        own, other = copies.measures[name], plain[name]
        assert own.value == pytest.approx(other.value)
        assert own.upper - own.lower == pytest.approx(other.upper - other.lower, rel=0.07), name


def test_a_prevalence_undoes_the_down_sampling_of_negatives():
    whole = np.where(EVENTS, 1, 20)
    prevalence = EVENTS.sum() / whole.sum()
    found = judged(EVENTS, RISKS, prevalence=prevalence, threshold=0.1)
    repeated = judged(EVENTS, RISKS, frequency=whole, threshold=0.1)
    for name, value in values(repeated).items():
        assert values(found)[name] == pytest.approx(value, rel=1e-7 if name != "ici" else 0.01)
    assert found.decision[0].net_benefit.value == pytest.approx(
        repeated.decision[0].net_benefit.value
    )
    assert found.measures.brier.upper > repeated.measures.brier.upper  # the copies are no new cases


def test_under_a_prevalence_each_group_keeps_its_own():
    events, risks = [1, 1, 1, 0, 1, 0, 0, 0], [0.1] * 8
    result = sensspec.calibration(events, risks, by=[*"aaaabbbb"], prevalence=0.1)
    found = [values(group.models["score"])["observed_expected"] for group in result.groups]
    assert found == pytest.approx([3 / (3 + 9) / 0.1, 1 / (1 + 27) / 0.1])


def test_a_robust_variance_replaces_walds_where_the_risks_are_far_too_extreme():
    events, risks = drawn(2000, spread=6, slope=0.2)
    assert judged(events, risks).measures.calibration_intercept.method == "sandwich"
    assert judged(EVENTS, RISKS).measures.calibration_intercept.method == "wald"


def test_paired_differences():
    other = expit(1.5 * logit(RISKS))
    result = sensspec.calibration(EVENTS, {"a": RISKS, "b": other}, threshold=0.3)
    (pair,), (a, b) = result.differences, result.models.values()
    for name, found in pair.measures.items():
        assert found.value == pytest.approx(values(a)[name] - values(b)[name], abs=1e-12)
        assert (found.p < 0.05) == (found.lower > 0 or found.upper < 0), name
    test = stats.ttest_rel((EVENTS - RISKS) ** 2, (EVENTS - other) ** 2).confidence_interval()
    assert [pair.measures.brier.lower, pair.measures.brier.upper] == pytest.approx(test, abs=1e-4)
    gains = [((x >= 0.3) * (EVENTS - 0.3) / 0.7).mean() for x in (RISKS, other)]
    assert pair.decision[0].net_benefit.value == pytest.approx(gains[0] - gains[1])
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()


def test_each_class_is_judged_against_the_rest_and_the_top_label_too():
    scores = {"a": [0.7, 0.6, 0.2, 0.1], "b": [0.2, 0.3, 0.5, 0.1], "c": [0.1, 0.1, 0.3, 0.8]}
    models = sensspec.calibration([*"abbc"], class_score=scores).models
    assert list(models) == ["a", "b", "c", "top label"]
    assert values(models["b"])["observed_expected"] == pytest.approx(2 / 1.1)
    assert values(models["top label"])["observed_expected"] == pytest.approx(3 / 2.6)


@pytest.mark.parametrize("source", ["polars", "duckdb", "parquet", "float32"])
def test_every_source_gives_the_same(source, tmp_path):
    frame = pl.DataFrame({"y": EVENTS, "p": RISKS})
    frame.write_parquet(path := tmp_path / "rows.parquet")
    data = {
        "polars": frame.lazy(),
        "duckdb": duckdb.read_parquet(str(path)),
        "parquet": path,
        "float32": frame.cast({"p": pl.Float32}),
    }[source]
    assert values(judged("y", "p", data=data)) == pytest.approx(values(judged(EVENTS, RISKS)), 1e-5)


@pytest.mark.parametrize(
    ("events", "risks", "name", "note"),
    [
        ([1, 0, 1, 0], [0.3] * 4, "calibration_slope", "all the same"),
        ([1, 1, 0, 0], [0.9, 0.6, 0.4, 0.1], "calibration_slope", "separate the classes"),
        ([1, 1, 0, 0], [0.9, 0.5, 0.5, 0.1], "ici", "separate the classes"),
        ([1, 0, 1, 0], [1, 0, 0, 1], "calibration_intercept", "every risk is 0 or 1"),
        ([1, 0, 0, 0], [0, 0, 0, 0], "observed_expected", "every risk is 0"),
        ([0, 0, 0], [0.1, 0.2, 0.3], "scaled_brier", "class"),
        ([1], [0.5], "calibration_intercept", "class"),
    ],
)
@pytest.mark.slow
def test_what_cannot_be_fitted_has_a_note(events, risks, name, note, tmp_path):
    result = sensspec.calibration(events, risks, threshold=0.4)
    found = result.models["score"].measures
    assert math.isnan(found[name].value) and note in found[name].note
    assert found.brier.value == pytest.approx(np.mean(np.subtract(events, risks) ** 2))
    assert "nan" not in str(result).split()
    for ending in ("json", "html"):
        result.save(tmp_path / f"result.{ending}")


def test_risks_of_0_and_1_are_left_out_of_the_line_and_of_nothing_else():
    found = judged([*EVENTS, False, False, True], [*RISKS, 0, 0, 1]).measures
    assert found.calibration_slope.value == pytest.approx(
        values(judged(EVENTS, RISKS))["calibration_slope"]
    )
    assert found.calibration_slope.note == "leaves out 3 risks of 0 or 1"
    assert found.log_loss.value == pytest.approx(metrics.log_loss(EVENTS, RISKS) * 600 / 603)


def test_risks_far_below_any_that_a_float_can_add_to_one():
    events, risks = drawn(300)
    risks[np.flatnonzero(~events)[:5]] = 1e-300
    line = [values(judged(events, risks))[f"calibration_{x}"] for x in ("intercept", "slope")]
    assert line == pytest.approx(fitted(events, risks, np.ones(300)), abs=1e-6)
