"""Several true labels for each case."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse, stats
from sklearn import metrics

import sensspec
from tests.jobs.formulas import limits_of
from tests.reference.loading import ELSEWHERE

KINDS = "macro", "micro", "weighted"


def labelled(cases=400, labels=3):
    rng = np.random.default_rng(0)
    truth = (rng.random((cases, labels)) < np.linspace(0.15, 0.5, labels)).astype(int)
    return truth, rng.normal(1.5 * truth), rng.lognormal(0, 0.5, cases)


def as_frame(truth, score, **more):
    columns = {f"y{j}": truth[:, j] for j in range(truth.shape[1])}
    return pd.DataFrame(columns | {f"s{j}": score[:, j] for j in range(truth.shape[1])} | more)


NAMES = {"truth": ["y0", "y1", "y2"], "score": ["s0", "s1", "s2"]}


@pytest.mark.skipif(not ELSEWHERE.is_dir(), reason="needs third-party data: set SENSSPEC_REFERENCE")
def test_each_label_of_the_moderation_data_is_judged_on_its_own_rows(run):
    pairs = " ".join(f"--truth {label} --score p_{label}" for label in ("S", "V", "HR"))
    found = run(f"report {ELSEWHERE}/data/moderation.csv {pairs} --missing drop --json").json
    aucs = {label: each["measures"]["auc"]["value"] for label, each in found["classes"].items()}
    assert aucs == pytest.approx({"S": 0.966793, "V": 0.793652, "HR": 0.845515}, abs=1e-5)
    assert found["averages"]["macro"]["auc"]["value"] == pytest.approx(0.868653, abs=1e-5)
    assert found["matrix"] is None


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_averages_are_scikit_learns(kind, weighted):
    truth, score, weight = labelled()
    weight = weight if weighted else None
    found = sensspec.report(truth, score=score, threshold=0.8, weight=weight).averages[kind]
    for name, function, output in [
        ("sensitivity", metrics.recall_score, score >= 0.8),
        ("ppv", metrics.precision_score, score >= 0.8),
        ("f1", metrics.f1_score, score >= 0.8),
        ("auc", metrics.roc_auc_score, score),
        ("average_precision", metrics.average_precision_score, score),
    ]:
        expected = function(truth, output, average=kind, sample_weight=weight)
        assert found[name].value == pytest.approx(expected)
        assert found[name].lower < expected < found[name].upper


@pytest.mark.parametrize("kind", KINDS)
def test_copies_of_a_label_tell_no_more_than_one(kind):
    truth, score, _ = labelled(2000, 1)
    found = sensspec.report(truth.repeat(5, 1), score=score.repeat(5, 1), threshold=0.8).averages
    hits = score[truth == 1] >= 0.8
    wilson = stats.binomtest(int(hits.sum()), len(hits)).proportion_ci(method="wilson")
    assert limits_of(found[kind].sensitivity) == pytest.approx(tuple(wilson), abs=0.003)
    alone = sensspec.report(truth[:, 0], score=score[:, 0]).measures.auc
    assert limits_of(found[kind].auc) == pytest.approx(limits_of(alone), abs=0.003)


def test_labels_of_different_rows_are_independent():
    truth, score, _ = labelled(4000, 1)
    apart = np.where(np.arange(4000)[:, None] % 4 == np.arange(4), truth, np.nan)
    found = sensspec.report(apart, score=score.repeat(4, 1), threshold=0.8, missing="drop")
    hits = score[truth == 1] >= 0.8
    wilson = stats.binomtest(int(hits.sum()), len(hits)).proportion_ci(method="wilson")
    for kind in KINDS:
        assert limits_of(found.averages[kind].sensitivity) == pytest.approx(
            tuple(wilson), abs=0.006
        )


def test_a_missing_value_leaves_its_row_out_for_one_label_alone():
    truth, score, _ = labelled()
    frame = as_frame(truth, score).astype(float)
    frame.loc[:99, "y0"] = frame.loc[90:119, "s1"] = frame.loc[95:109, "y2"] = np.nan
    found = sensspec.report(data=frame, **NAMES, missing="drop")
    for j in range(3):
        own = frame[[f"y{j}", f"s{j}"]].dropna().to_numpy().T
        assert found.classes[f"y{j}"].measures.auc.value == pytest.approx(
            metrics.roc_auc_score(*own)
        )
    assert (found.input.used, found.input.dropped) == (395, 5)
    assert '100 for "y0", 30 for "y1" and 15 for "y2"' in found.warnings[0].message
    with pytest.raises(sensspec.InputError, match="y0"):
        sensspec.report(data=frame, **NAMES)


def test_every_source_gives_the_same(tmp_path):
    truth, score, _ = labelled()
    said = (score >= 0.8).astype(int)
    frame = as_frame(truth, said)
    frame.to_csv(tmp_path / "x.csv", index=False)
    counted = frame.value_counts().rename("n").reset_index()
    results = [sensspec.report(truth.tolist(), said.tolist())]
    results += [sensspec.report(sparse.csr_array(truth), said == 1)]
    results += [sensspec.report(frame[NAMES["truth"]], frame[NAMES["score"]])]
    results += [sensspec.report(*NAMES.values(), data=counted, frequency="n")]
    sources = frame, pl.from_pandas(frame).lazy(), tmp_path / "x.csv"
    results += [sensspec.report(*NAMES.values(), data=data) for data in sources]
    expected = sensspec.report(truth, said).averages
    for each in results:
        for kind in KINDS:
            found = each.averages[kind].f1
            assert (found.value, *limits_of(found)) == pytest.approx(
                (expected[kind].f1.value, *limits_of(expected[kind].f1))
            )


def test_each_label_may_have_its_own_threshold_and_each_group_has_every_label():
    truth, score, _ = labelled()
    frame = as_frame(truth, score, site=np.arange(400) % 2).astype(float)
    frame.loc[::3, "y1"] = np.nan
    found = sensspec.report(data=frame, **NAMES, threshold=[0, 1, 2], by="site", missing="drop")
    for site, group in enumerate(found.groups):
        for j in range(3):
            own = frame[frame.site == site]
            assert group.classes[f"y{j}"].counts.tp == (own[f"y{j}"] * (own[f"s{j}"] >= j)).sum()
    assert "site" in str(found)


def test_the_labels_may_be_in_a_file_of_their_own():
    truth, score, _ = labelled()
    frame = as_frame(truth, score, id=np.arange(400))
    scores, truths = frame[["id", *NAMES["score"]]][::-1], frame[["id", *NAMES["truth"]]]
    found = sensspec.report(data=scores, truth_data=truths, id="id", **NAMES).averages["macro"]
    assert found.auc.value == pytest.approx(metrics.roc_auc_score(truth, score))


def test_a_label_that_is_never_predicted_lowers_the_ppv_and_one_with_no_positive_is_left_out():
    truth, said = [[1, 1, 0], [1, 0, 0], [0, 0, 0]], [[1, 0, 0], [1, 0, 0], [0, 0, 0]]
    found = sensspec.report(truth, said).averages["macro"]
    assert (found.ppv.value, found.sensitivity.value) == (0.5, 0.5)
    assert "counts 1 of 3 labels as 0" in found.ppv.note and "leaves out 1" in found.ppv.note


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("report FILE --truth a --truth b --score p", "its own --prediction or --score"),
        ("report FILE --truth a --truth b --score p --score q --prevalence 1%", "--prevalence"),
        ("report FILE --truth a --truth b --prediction b --prediction a", "against itself"),
        ("report FILE --truth a --truth none --score p --score q --missing drop", "Leave it out"),
        ("compare FILE --truth a --truth b --score p --score q", "two or more models"),
        ("calibration FILE --truth a --truth b --score p --score q", "give one --truth"),
    ],
)
def test_what_has_no_meaning_is_refused(run, arguments, words):
    ran = run(arguments, "a,b,p,q,none\n1,0,0.9,0.2,\n0,1,0.1,0.7,\n")
    assert ran.status == 2 and words in ran.err


def test_frames_with_their_labels_in_different_orders_are_refused():
    frame = pd.DataFrame({"a": [1, 0], "b": [0, 1]})
    with pytest.raises(sensspec.InputError, match="different orders"):
        sensspec.report(frame, frame[["b", "a"]])


def test_each_label_gets_the_threshold_that_it_would_get_alone():
    truth, score, _ = labelled(2000)
    found = sensspec.choose_threshold(truth, score, min_ppv=0.6)
    for label in range(3):
        ppv, recall, cuts = metrics.precision_recall_curve(truth[:, label], score[:, label])
        best = recall[:-1][ppv[:-1] >= 0.6].max()
        assert found.classes[label].in_sample.threshold == cuts[recall[:-1] == best].max()
    assert found.in_sample is None and "3 of 3 labels" in str(found)
    assert found.to_dict()["classes"]["0"]["out_of_sample"]["ppv"]["value"] > 0.5


def test_a_label_with_no_threshold_ends_with_status_1(run):
    command = "threshold FILE --truth a --score p --truth b --score q --min-ppv 0.9"
    ran = run(command, "a,b,p,q\n1,0,9,9\n0,1,1,1\n")
    assert ran.status == 1 and '"b"' in ran.out


def test_a_check_holds_each_label_or_their_average():
    truth, score, _ = labelled(2000)
    score[:, 1] -= 0.7
    given = {"score": score, "threshold": 0.5}
    each = sensspec.check(truth, **given, min_sensitivity=0.7)
    assert [(x.label, x.verdict) for x in each.requirements] == [
        (0, "pass"),
        (1, "fail"),
        (2, "pass"),
    ]
    rules = ["macro_sensitivity>=0.7", "micro_f1>=0.5", "macro_auc>=0.8"]
    mean = sensspec.check(truth, **given, require=rules)
    expected = metrics.recall_score(truth, score >= 0.5, average="macro")
    assert (mean.verdict, mean.requirements[0].estimate.value) == ("pass", pytest.approx(expected))
    assert "macro" in str(mean)


def test_each_label_is_paired_with_the_baseline_on_its_own_rows():
    truth, score, _ = labelled(1000)
    old = as_frame(truth, score, id=np.arange(1000)).astype({"y0": float})
    old.loc[:499, "y0"] = np.nan
    new = old.assign(s1=old.s1 - 1)
    given = {"threshold": 0.5, "id": "id", "missing": "drop", "margin": {"tpr": 0.1, "auc": 0.1}}
    found = sensspec.check(data=new, baseline=old[::-1], **NAMES, **given)
    lost = (truth[:, 1] == 1) & (score[:, 1] >= 0.5) & (score[:, 1] < 1.5)
    changes = {(x.label, x.measure): x.estimate.value for x in found.requirements}
    assert changes.pop(("y1", "sensitivity")) == pytest.approx(-lost.sum() / truth[:, 1].sum())
    assert list(changes.values()) == pytest.approx([0] * 5)
    assert (found.verdict, found.baseline.newly_missed) == ("fail", tuple(np.flatnonzero(lost)))
