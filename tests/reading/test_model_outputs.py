"""What models and studies put out: codes, free text, ratings, confidences and detections."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics

import sensspec
from sensspec import InputError, TwoByTwo

LEVELS = ["low", "medium", "high"]
RATED = {"y": [0, 0, 0, 1, 0, 1, 1, 1], "s": [LEVELS[n] for n in (0, 0, 1, 0, 2, 1, 2, 2)]}


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def codes(result):
    return [each.code for each in result.warnings]


def every_source(columns):
    frame = pd.DataFrame(columns)
    frame.to_csv("a.csv", index=False)
    frame.to_parquet("a.parquet")
    return ["a.csv", "a.parquet", frame, pl.DataFrame(columns).lazy()]


def test_codes_for_missing_in_labels_scores_and_weights():
    columns = {
        "y": [1, 1, 0, 0, -99, 1, 0],
        "s": ["0.9", "0.2", "0.4", "?", "0.5", "-99.0", "0.1"],
        "w": [1, 1, 1, 1, 1, 1, -99],
    }
    for data in every_source(columns):
        found = sensspec.report(
            "y", score="s", weight="w", data=data, na=["?", -99], missing="drop"
        )
        assert (found.input.dropped, found.measures.auc.value) == (4, 0.5)


def test_a_code_that_lies_among_real_values_is_warned_of():
    found = sensspec.report(
        [1, 0, 9, 1, 0], score=[12, 9, 3, 8, 2], na=9, missing="drop", accept="na_among_values"
    )
    assert "na_among_values" in codes(found)


@pytest.mark.parametrize(
    ("labels", "warns"),
    [([0, 1, -100], True), (["a", "b", "Unknown"], True), (range(10), False), ([1, 5, 9], False)],
)
def test_only_a_code_that_stands_apart_may_be_missing(labels, warns):
    truth = [*labels, *labels]
    assert (
        "maybe_missing" in codes(sensspec.report(truth, truth[::-1], accept="maybe_missing"))
    ) == warns


def test_a_score_far_from_the_rest_may_be_missing():
    assert "maybe_missing" in codes(
        sensspec.report([1, 0, 1, 0], score=[0.9, 0.2, -99, 0.4], accept="maybe_missing")
    )
    assert "maybe_missing" not in codes(sensspec.report([1, 0, 1, 0], score=[99, 20, 70, 40]))


def test_free_text_is_not_limited_to_ten_thousand_labels():
    said = ["bad", "good"] * 10 + [f"Sorry {n}" for n in range(11_000)]
    given = {"positive": "bad", "other_labels": "missing", "missing": "drop"}
    for data in every_source({"y": ["bad", "good"] * 5_510, "p": said}):
        found = sensspec.report("y", "p", data=data, **given)
        assert found.counts == TwoByTwo(tp=10, fn=0, fp=0, tn=10)


def test_a_negative_that_no_one_named_is_not_set_aside():
    with pytest.raises(InputError, match="no negative label"):
        given = {"positive": ["ill", "pos"], "other_labels": "inconclusive"}
        sensspec.report(["ill", "well"], ["pos", "neg"], **given)


def test_among_many_classes_free_text_is_a_miss_and_no_class():
    found = sensspec.report(
        list("aabbcc"), ["a", "eh", "b", "b", "c", "a"], other_labels="inconclusive"
    )
    assert list(found.classes) == ["a", "b", "c"]
    assert found.measures.accuracy.value == pytest.approx(4 / 6)
    assert found.averages["macro"].specificity.value == pytest.approx((0.75 + 1 + 1) / 3)
    assert found.averages["micro"].ppv.value == pytest.approx(4 / 5)
    assert "counts as a false negative" in str(found)


def test_no_reading_counts_against_a_check_and_needs_a_threshold():
    given = {"score": [8, None, 4, None], "missing": "inconclusive"}
    found = sensspec.check([1, 1, 0, 0], threshold=6, min_sensitivity=0.9, **given)
    assert found.requirements[0].estimate.value == 0.5
    assert sensspec.report([1, 1, 0, 0], threshold=6, **given).threshold == 6
    with pytest.raises(InputError, match="only at a threshold"):
        sensspec.report([1, 1, 0, 0], **given)


def test_the_highest_score_is_the_prediction_and_ties_go_first():
    columns = {"y": [0, 1, 2, 1], "p_0": [5, 1, 1, 4], "p_1": [1, 5, 1, 4], "p_2": [1, 1, 5, 1]}
    for data in every_source(columns):
        found = sensspec.report("y", class_score="p_*", data=data, softmax=True)
        assert found.matrix.confusions() == [(1, 0, 1)]
        assert "tied_scores" in codes(found)


def test_a_confidence_gives_the_curve_of_the_positive_class():
    truth, said, sure = [1, 1, 0, 0], [1, 0, 0, 1], [0.9, 0.6, 0.99, 0.7]
    choice = sensspec.choose_threshold(
        truth, prediction=said, label_confidence=sure, min_sensitivity=1
    )
    assert choice.in_sample.threshold == 0.4
    assert "Threshold" not in str(sensspec.check(truth, said, label_confidence=sure, min_auc=0.5))
    with pytest.raises(InputError, match="from 0 to 1"):
        sensspec.report(truth, said, label_confidence=[90, 60, 99, 70])
    with pytest.raises(InputError, match="one of two classes"):
        sensspec.report([0, 1, 2, 0], said, label_confidence=sure)


@pytest.mark.slow
def test_thresholds_on_ratings_are_their_words_everywhere():
    for data in every_source(RATED):
        choice = sensspec.choose_threshold("y", "s", data=data, order=LEVELS, min_sensitivity=0.7)
        assert choice.in_sample.threshold == choice.to_dict()["in_sample"]["threshold"] == "medium"
    assert "score >= medium" in str(choice) and "medium" in set(choice.to_frame().threshold)
    choice.save("page.html")
    assert "medium" in Path("page.html").read_text("utf-8")
    with pytest.raises(InputError, match='holds "high"'):
        sensspec.report("y", score="s", data=RATED, order=LEVELS[:2])


@pytest.mark.slow
@pytest.mark.parametrize("weights", ["linear", "quadratic"])
def test_weighted_kappa_agrees_with_scikit_learn_and_covers(weights):
    rng = np.random.default_rng(0)

    def grades(size):
        truth = rng.integers(0, 4, size)
        return truth, np.clip(
            truth + rng.choice([-2, -1, 0, 1], size, p=[0.03, 0.1, 0.7, 0.17]), 0, 3
        )

    true = metrics.cohen_kappa_score(*grades(200_000), weights=weights)
    held = 0
    for _ in range(100):
        truth, said = grades(80)
        found = sensspec.report(truth, said, order=range(4)).measures[f"kappa_{weights}"]
        held += found.lower <= true <= found.upper
    assert found.value == pytest.approx(metrics.cohen_kappa_score(truth, said, weights=weights))
    assert held >= 90 and found.upper - found.lower < 0.3


def test_graders_are_compared_by_weighted_kappa():
    truth = np.arange(200) % 4
    said = {"near": np.minimum(truth + 1, 3), "far": np.where(truth == 0, 3, truth)}
    found = sensspec.compare(truth, said, order=range(4), priority="kappa_quadratic")
    assert (found.preferred, found.conclusive) == ("near", True)
    assert "Kappa, quadratic" in str(found)


def test_without_true_negatives_all_that_needs_them_is_undefined():
    table = TwoByTwo(tp=80, fp=12, fn=20, tn="none")
    found = sensspec.report(table + TwoByTwo(tp=0, fp=0, fn=0, tn=5), prevalence=0.1)
    defined = {name for name, each in found.measures.items() if not math.isnan(each.value)}
    assert defined == {"sensitivity", "fnr", "ppv", "fdr", "f1", "f2", "iou"}
    assert "true negatives" in found.measures.accuracy.note
    assert found.to_dict()["counts"]["tn"] is None and math.isnan(found.at_prevalence.ppv.value)
    others = {"a": table, "b": TwoByTwo(tp=81, fp=90, fn=19, tn="none")}
    assert sensspec.compare(others, priority="f1").preferred == "a"
    with pytest.raises(InputError, match="true negatives"):
        sensspec.compare(others)
    with pytest.raises(InputError, match="true negatives"):
        sensspec.check(table, min_specificity=0.5)


def test_the_background_is_no_class():
    truth, said = ["a", "a", "b", "b", "bg", "bg"], ["a", "bg", "b", "b", "a", "b"]
    found = sensspec.report(truth, said, background="bg", by={"site": [1, 2] * 3})
    assert list(found.classes) == ["a", "b"]
    assert found.averages["micro"].ppv.value == pytest.approx(3 / 5)
    undefined = found.measures.accuracy, found.averages["macro"].specificity
    assert all(math.isnan(each.value) and "true negatives" in each.note for each in undefined)
    assert "PPV is" in str(found).partition("\n\n")[0]
    alone = sensspec.report(["a", "a", "bg"], ["a", "bg", "a"], background="bg")
    assert alone.counts == TwoByTwo(tp=1, fn=1, fp=1, tn="none")


def test_rows_of_counts_are_sites_or_models():
    columns = {"name": ["a", "b"], "tp": [18, 30], "fp": [5, 4], "fn": [2, 10], "tn": [25, 56]}
    for counts in every_source(columns):
        models = sensspec.compare(counts=counts).models
        assert models["b"].counts == TwoByTwo(tp=30, fp=4, fn=10, tn=56)
        assert "rows_added" in codes(sensspec.report(counts=counts, accept="rows_added"))
        assert sensspec.report(counts=counts, where="name=a").counts == models["a"].counts


@pytest.mark.parametrize(
    ("last", "words"),
    [("Pooled,4,4,4,4", "line 4 is the sum"), ("c,1,,1,1", "line 4"), ("c,1,1.5,1,1", "whole")],
)
def test_a_faulty_row_of_counts_is_named(last, words):
    Path("a.csv").write_text(f"site,tp,fp,fn,tn\na,1,2,3,1\nb,3,2,1,3\n{last}\n")
    with pytest.raises(InputError, match=words):
        sensspec.report(counts="a.csv", by="site")


def test_a_missing_column_lists_the_header_and_never_a_case(tmp_path):
    (path := tmp_path / "rows.csv").write_text("age,crp\n12,4\n100,13\n")
    with pytest.raises(InputError, match='Its columns are "age" and "crp"'):
        sensspec.report("outcome", score="s100b", data=path)
