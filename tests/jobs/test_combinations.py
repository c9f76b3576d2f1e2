"""Options that go together, each held to what the same question gives when it is asked alone."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit, logit
from sklearn.metrics import cohen_kappa_score, f1_score, recall_score, roc_auc_score

import sensspec
from sensspec import InputError
from sensspec.options import OPTIONS, Options
from tests.answers.screens import screen


def cases(size=600):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"id": range(size), "y": (rng.random(size) < 0.4).astype(int)})
    rows["a"], rows["b"] = (rng.normal(size=size) + shift * rows.y for shift in (2, 1))
    rows["n"], rows["w"] = rng.integers(0, 4, size), rng.choice([1.0, 2.5], size)
    return rows.assign(site=np.where(rows.id % 2, "N", "S"), amount=rng.integers(5, 15, size))


ROWS = cases()
AT_ONE = {"score": "a", "threshold": 1, "data": ROWS}
MISSED, ALARMED = (ROWS.y == 1) & (ROWS.a < 1), (ROWS.y == 0) & (ROWS.a >= 1)


def test_options_cannot_be_changed():
    with pytest.raises(AttributeError):
        Options(truth="y").truth = "x"


@pytest.mark.parametrize("lazy", [(), (0,), (1,), (0, 1)], ids=str)
@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("weight", [None, "w"])
def test_frequencies_in_a_join_give_what_one_source_gives(lazy, side, weight):
    columns = [["id", "a"], ["id", "y"]]
    columns[side] += ["n", "w"]
    frames = [pl.DataFrame(ROWS[names].to_dict("list")) for names in columns]
    data, truths = (x.lazy() if index in lazy else x for index, x in enumerate(frames))
    given = {"score": "a", "threshold": 1, "frequency": "n", "weight": weight}
    found = sensspec.report("y", data=data, truth_data=truths, id="id", **given)
    whole = sensspec.report("y", data=ROWS, **given)
    assert found.counts.tp == ROWS.n[(ROWS.y == 1) & (ROWS.a >= 1)].sum()
    for name in ("sensitivity", "auc"):
        own, other = found.measures[name], whole.measures[name]
        assert (own.value, own.lower) == pytest.approx((other.value, other.lower))


def test_rows_of_counts_as_clusters_give_what_their_cases_give():
    rows = ROWS.assign(study=ROWS.id % 12, call=ROWS.a >= 1)
    cells = {"tp": (1, True), "fp": (0, True), "fn": (1, False), "tn": (0, False)}
    sizes = rows.groupby(["y", "call", "study"]).size()
    counts = pd.DataFrame({name: sizes[key] for name, key in cells.items()}).reset_index()
    found = sensspec.report(counts=counts, cluster="study").measures.sensitivity
    assert found == sensspec.report("y", "call", data=rows, cluster="study").measures.sensitivity


def test_a_comparison_shows_and_tests_the_measures_asked_for():
    result = sensspec.compare("y", score=["a", "b"], threshold=1, data=ROWS, show="f1")
    a, b = (f1_score(ROWS.y, ROWS[x] >= 1) for x in "ab")
    assert result.differences[0].measures.f1.value == pytest.approx(a - b)
    assert "F1" in screen(result) and "MCC" not in screen(result)
    assert "MCC" in screen(
        sensspec.compare("y", score=["a", "b"], threshold=1, data=ROWS, all=True)
    )
    with pytest.raises(InputError, match="F1 needs predictions"):
        sensspec.compare("y", score=["a", "b"], data=ROWS, show="f1")


def test_a_range_makes_the_partial_auc_decide():
    truth = np.repeat([1, 0], 10)
    early, late = [9] * 5 + [0] * 5 + [5] * 10, [6] * 10 + [7] * 2 + [1] * 8
    scores = {"early": early, "late": late}
    result = sensspec.compare(truth, score=scores, partial_specificity=(0.8, 1))
    a, b = (roc_auc_score(truth, x, max_fpr=0.2) for x in scores.values())
    assert result.differences[0].measures.partial_auc_standardized.value == pytest.approx(a - b)
    assert (result.preferred, sensspec.compare(truth, score=scores).preferred) == ("early", "late")


@pytest.mark.parametrize("miss", [10, "amount"])
def test_a_check_holds_the_expected_cost(miss):
    cost = ((ROWS.amount if miss == "amount" else miss) * MISSED + ALARMED).mean()

    def held(times):
        rule = f"expected_cost<={cost * times}"
        return sensspec.check("y", cost_fn=miss, cost_fp=1, require=rule, **AT_ONE).requirements[0]

    assert [held(x).verdict for x in (0.5, 1.01, 2)] == ["fail", "inconclusive", "pass"]
    assert held(2).estimate.value == pytest.approx(cost)


def test_costs_and_their_requirement_need_each_other():
    with pytest.raises(InputError, match="none is checked"):
        sensspec.check("y", cost_fn=5, cost_fp=1, min_sensitivity=0.5, **AT_ONE)
    with pytest.raises(InputError, match="needs costs"):
        sensspec.check("y", require="expected_cost<=1", **AT_ONE)
    with pytest.raises(InputError, match="give it to check"):
        sensspec.choose_threshold(
            "y", "a", data=ROWS, cost_fn=5, cost_fp=1, require="expected_cost<=1"
        )


@pytest.mark.parametrize(
    ("aim", "floor"), [("rule_out", "min_sensitivity"), ("rule_in", "min_specificity")]
)
def test_one_side_of_a_grey_zone_is_a_floor_on_its_rate(aim, floor):
    found, same = (
        sensspec.choose_threshold("y", "a", data=ROWS, **{name: 0.9}) for name in (aim, floor)
    )
    assert found.guaranteed == same.guaranteed and found.zones is None


def test_each_group_has_the_grey_zone_of_its_own_cases():
    given = {"data": ROWS, "rule_out": 0.9, "rule_in": 0.9}
    north = sensspec.choose_threshold("y", "a", by="site", **given).groups[0]
    alone = sensspec.choose_threshold("y", "a", where="site=N", **given)
    assert (north.zones, north.guaranteed_zones) == (alone.zones, alone.guaranteed_zones)


def test_no_guarantee_is_claimed_for_groups_that_have_none():
    given = {"data": ROWS, "rule_out": 0.9, "rule_in": 0.9, "by": "site"}
    assert "Each guarantee" in screen(sensspec.choose_threshold("y", "a", **given))
    assert "Each guarantee" not in screen(sensspec.choose_threshold("y", "a", weight="w", **given))


def readings():
    rng, case = np.random.default_rng(1), np.tile(np.arange(60), 3)
    rows = pd.DataFrame({"case": case, "reader": np.arange(180) // 60, "y": case % 3})
    for name, skill in ("a", 0.8), ("b", 0.5):
        rows[name] = np.where(rng.random(180) < skill, rows.y, rng.integers(0, 3, 180))
    return rows.assign(site=case // 30)


READINGS = {"data": readings(), "reader": "reader", "id": "case"}


def test_readers_of_several_classes_give_what_each_class_gives_alone():
    rows, found = READINGS["data"], sensspec.report("y", "a", by="site", **READINGS)
    assert found.measures.accuracy.value == pytest.approx((rows.y == rows.a).mean())
    macro = recall_score(rows.y, rows.a, average="macro")
    assert found.averages["macro"].sensitivity.value == pytest.approx(macro)
    assert (
        found.readers[2].measures.accuracy.numerator == (rows.y == rows.a)[rows.reader == 2].sum()
    )
    alone = sensspec.report("y", "a", positive=1, one_vs_rest=True, **READINGS)
    assert found.classes[1].measures.specificity == alone.measures.specificity
    assert [group.measures.accuracy.value for group in found.groups] == pytest.approx(
        (rows.y == rows.a).groupby(rows.site).mean().tolist()
    )
    assert "Over the 3 readers" in screen(found)


def test_readers_of_several_classes_are_compared_and_checked():
    rows, found = READINGS["data"], sensspec.compare("y", ["a", "b"], **READINGS)
    lead = (rows.y == rows.a).mean() - (rows.y == rows.b).mean()
    assert found.differences[-1].measures.accuracy.value == pytest.approx(lead)
    assert found.preferred == "a" and "Macro average" in screen(found)
    for floor, verdict in (0.5, "pass"), (0.99, "fail"):
        gate = sensspec.check("y", "a", require=f"macro_sensitivity>={floor}", **READINGS)
        assert gate.verdict == verdict and "3 readers" in screen(gate)
    with pytest.raises(InputError, match="F1 has no mean over readers"):
        sensspec.check("y", "a", require="f1>=0.5", **READINGS)


def test_readers_who_agree_by_chance_are_no_surer_than_independent_readings():
    case, reader = np.tile(np.arange(40), 3), np.arange(120) // 40
    missed = (case < 20) & (case // 5 == reader) | (case == 19) & (reader == 0)
    rows = {"y": case < 20, "x": (case < 20) & ~missed, "case": case, "reader": reader}
    given = {"data": rows, "reader": "reader", "id": "case"}
    found = sensspec.report("y", "x", **given).measures.sensitivity
    published = sensspec.report("y", "x", conventional=True, **given).measures.sensitivity
    rates = np.array([14, 15, 15]) / 20
    error = np.sqrt((rates * (1 - rates) * 20 / 19**2).sum()) / 3 / (44 / 60 * 16 / 60)
    assert found.lower == pytest.approx(expit(logit(44 / 60) - 1.959964 * error))
    assert found.lower < published.lower and found.method == "independent-readings"


def labelled():
    rng, rows = np.random.default_rng(2), pd.DataFrame({"id": range(300)})
    for label, share in ("toxic", 0.3), ("spam", 0.2):
        rows[label] = (rng.random(300) < share) * 1
        for model, shift in ("bert", 2.5), ("lr", 1):
            rows[f"{model}_{label}"] = rng.normal(size=300) + shift * rows[label]
    return rows.assign(site=np.where(rows.id % 2, "N", "S"))


LABELLED, LABELS = labelled(), ["toxic", "spam"]
OUTPUTS = {model: [f"{model}_{label}" for label in LABELS] for model in ("bert", "lr")}
IN_ONE_FILE = {"truth": LABELS, "data": LABELLED}
FILES = {x: LABELLED[["id", *own]].set_axis(["id", "p", "q"], axis=1) for x, own in OUTPUTS.items()}


@pytest.mark.parametrize(
    "given",
    [
        IN_ONE_FILE | {"score": OUTPUTS},
        IN_ONE_FILE | {"score": [*OUTPUTS["bert"], *OUTPUTS["lr"]]},
        {"truth": LABELS, "data": FILES, "truth_data": LABELLED, "id": "id", "score": ["p", "q"]},
        {
            "truth": LABELLED[LABELS],
            "score": {x: LABELLED[y].to_numpy() for x, y in OUTPUTS.items()},
        },
    ],
    ids=["named", "in a row", "a file each", "arrays"],
)
def test_models_of_several_labels_are_compared_in_each_and_on_average(given):
    found, truth = sensspec.compare(**given), LABELLED[LABELS]
    a, b = (roc_auc_score(truth, LABELLED[own]) for own in OUTPUTS.values())
    assert (found.preferred, found.conclusive) == ("bert", True)
    assert found.differences[-1].measures.auc.value == pytest.approx(a - b)
    alone = sensspec.compare("spam", score=["bert_spam", "lr_spam"], data=LABELLED)
    own, other = found.differences[1].measures.auc, alone.differences[0].measures.auc
    assert (own.lower, own.upper, own.p) == pytest.approx((other.lower, other.upper, other.p))
    calls = sensspec.compare(**given, threshold=1, priority="f1", require="micro_ppv>=0.1")
    a, b = (f1_score(truth, LABELLED[own] >= 1, average="macro") for own in OUTPUTS.values())
    assert calls.differences[-1].measures.f1.value == pytest.approx(a - b)
    assert "highest macro-average F1" in screen(calls)


def test_models_of_several_labels_are_compared_in_groups():
    found = sensspec.compare(score=OUTPUTS, by="site", **IN_ONE_FILE)
    assert [group.preferred for group in found.groups] == ["bert", "bert"]
    assert "By site" in screen(found)


def test_columns_in_the_wrong_order_for_several_models_are_refused():
    with pytest.raises(InputError, match="their names do not fit"):
        sensspec.compare(score=["bert_toxic", "lr_toxic", "bert_spam", "lr_spam"], **IN_ONE_FILE)
    with pytest.raises(InputError, match="only at a threshold"):
        sensspec.compare(score=OUTPUTS, min_sensitivity=0.5, **IN_ONE_FILE)


@pytest.mark.parametrize("lazy", [False, True])
def test_the_errors_of_several_labels_are_those_of_each(lazy):
    data = pl.DataFrame(LABELLED.to_dict("list")).lazy() if lazy else LABELLED
    given = {"threshold": 1, "data": data, "column": "id", "slice": "site"}
    found = sensspec.list_errors(LABELS, score=OUTPUTS["bert"], **given)
    for label in LABELS:
        alone = sensspec.list_errors(label, score=f"bert_{label}", **given)
        own = [(x.kind, x.score, x.columns) for x in found.errors if x.label == label]
        assert own == [(x.kind, x.score, x.columns) for x in alone.errors]
        assert found.labels[label] == alone.totals
    missed = (LABELLED[LABELS].to_numpy() == 1) & (LABELLED[OUTPUTS["bert"]].to_numpy() < 1)
    assert found.totals["miss"].cases == missed.sum() and found.slices_tried == {"site": 2}
    top = sensspec.list_errors(LABELS, score=OUTPUTS["bert"], top=3, **given)
    assert top.to_frame().label.tolist() == ["toxic", "spam", "toxic"] * 2


def test_a_slice_names_the_label_in_which_it_is_worse():
    rows = LABELLED.assign(bert_spam=LABELLED.bert_spam.where(LABELLED.site == "N", 0))
    given = {"score": OUTPUTS["bert"], "threshold": 1, "slice": "site"}
    found = sensspec.list_errors(LABELS, data=rows, **given)
    assert (found.slices[0].label, found.slices[0].value) == ("spam", "S")
    assert 'Sensitivity for "spam" is worse' in screen(found)


GRADES = ["neg", "trace", "plus"]
GRADED = {
    "lab": GRADES * 20,
    "a": (GRADES * 20)[:50] + ["plus"] * 10,
    "b": ["trace", "plus", "neg"] * 20,
}
WORDS_OF_ACCURACY = "ensitivity", "pecificity", "Truly", "False negatives", "PPV", "Choose"


def test_grades_agree_by_weighted_kappa():
    found = sensspec.report("lab", "a", data=GRADED, order=GRADES, agreement=True)
    kappa = cohen_kappa_score(GRADED["lab"], GRADED["a"], labels=GRADES, weights="quadratic")
    assert f"quadratic weighted kappa is {kappa:.3f}" in screen(found)
    assert not [word for word in WORDS_OF_ACCURACY if word in screen(found)]
    given = {"data": GRADED, "order": GRADES, "agreement": True}
    assert sensspec.check("lab", "a", require="kappa_linear>=0.5", **given).verdict == "pass"


@pytest.mark.parametrize(
    "given",
    [
        {"truth": "y", "score": ["a", "b"], "threshold": 1, "data": ROWS, "by": "site"},
        {"truth": "lab", "prediction": ["a", "b"], "data": GRADED, "order": GRADES},
    ],
    ids=["two classes", "grades"],
)
def test_tests_are_compared_in_their_agreement(given):
    found, plain = sensspec.compare(agreement=True, **given), sensspec.compare(**given)
    own, other = (x.differences[0].measures.sensitivity for x in (found, plain))
    assert (own.value, own.lower, own.p) == (other.value, other.lower, other.p)
    assert found.preferred == "a" and "so this is not accuracy" in screen(found)
    assert not [word for word in WORDS_OF_ACCURACY if word in screen(found)]


def test_a_table_takes_counts():
    counts = ["A:tp=40,fp=5,fn=10,tn=90", "B:tp=30,fp=2,fn=20,tn=93"]
    found = sensspec.accuracy_table(counts=counts, prevalence=0.1)
    assert [(x.name, x.measures.sensitivity.value) for x in found.tests] == [("A", 0.8), ("B", 0.6)]
    assert "rows may not be comparable" in screen(found)
    agreement = screen(sensspec.accuracy_table(counts=counts, agreement=True))
    assert "Comparator" in agreement and not [x for x in WORDS_OF_ACCURACY if x in agreement]


def test_each_rating_has_its_own_scale():
    rows = {"y": [1, 1, 0, 0], "a": ["high", "mid", "mid", "low"], "b": ["mid", "no", "low", "no"]}
    scales = {"a": ["low", "mid", "high"], "b": ["no", "mid", "low"]}
    found = sensspec.accuracy_table("y", test=["a>=mid", "b>mid"], order=scales, data=rows)
    assert [(x.counts.tp, x.counts.fp) for x in found.tests] == [(2, 1), (0, 1)]
    both = sensspec.compare("y", score=["a", "b"], threshold="mid", order=scales, data=rows)
    assert [x.measures.auc.value for x in both.models.values()] == [3.5 / 4, 1.5 / 4]
    with pytest.raises(InputError, match='names the column "b"'):
        sensspec.report("y", score="a", order=scales, data=rows)


@pytest.mark.parametrize(
    ("typed", "order"),
    [
        (["a,b"], ["a", "b"]),
        (["<=5,>=6"], ["<=5", ">=6"]),
        (["1=low,2=high"], ["1=low", "2=high"]),
        (["x=a,b", "y=<=5,>5"], {"x": ["a", "b"], "y": ["<=5", ">5"]}),
    ],
)
def test_an_order_is_typed_alone_or_for_each_column(typed, order):
    assert OPTIONS["order"].value("order", typed) == order


def test_a_table_counts_missing_results_as_inconclusive():
    rows = ROWS.assign(a=ROWS.a.where(ROWS.id % 10 > 0))
    rows["scan"] = pd.Series(np.where(ROWS.b > 0.5, "yes", "no")).where(ROWS.id % 7 > 0)
    given = {"data": rows, "missing": "inconclusive", "by": "site"}
    score, scan = sensspec.accuracy_table("y", test=["a>=1", "scan=yes"], **given).tests
    alone = sensspec.report("y", score="a", threshold=1, **given)
    assert (
        score.inconclusive == alone.inconclusive
        and score.groups[0].counts == alone.groups[0].counts
    )
    assert scan.inconclusive["as_positive"].counts.tp == (rows.y[rows.scan != "no"] == 1).sum()
    with pytest.raises(InputError, match="only at a cut-off"):
        sensspec.accuracy_table("y", score="a", **given)


def test_calibration_groups_probabilities_at_their_quantiles():
    rng = np.random.default_rng(0)
    risk = rng.beta(1, 9, 120_000)
    truth = rng.random(len(risk)) < risk
    found = sensspec.calibration(truth, risk, resolution="auto")
    assert found.input.resolution == "auto"
    brier = found.models["score"].measures.brier.value
    assert brier == pytest.approx(np.mean((truth - risk) ** 2), rel=1e-4)
    with pytest.raises(InputError, match="move every probability down"):
        sensspec.calibration(truth, risk, resolution=0.01)


def test_a_label_that_no_case_has_rules_out_no_model_and_is_named():
    rows = LABELLED.assign(spam=0, lr_spam=-9.0)
    found = sensspec.compare(LABELS, score=OUTPUTS, threshold=1, data=rows, min_sensitivity=0.3)
    assert found.ruled_out == ()
    assert 'Label "spam", which no case has, is predicted in' in screen(found).split("300 cases")[0]


def test_a_stray_class_of_one_test_rules_out_no_other_over_readers():
    rows = READINGS["data"].assign(a=lambda x: x.a.where(x.index > 0, 7), b=lambda x: x.y)
    found = sensspec.compare("y", ["a", "b"], min_sensitivity=0.5, **READINGS | {"data": rows})
    assert found.ruled_out == ()


def test_several_classes_are_compared_on_one_rate_in_groups():
    given = {"data": READINGS["data"], "priority": "sensitivity", "by": "site"}
    assert "By site" in screen(sensspec.compare("y", ["a", "b"], **given))


def test_every_average_over_labels_is_shown_on_request():
    given = {"score": OUTPUTS, "threshold": 1, **IN_ONE_FILE}
    assert "MCC, macro average" in screen(sensspec.compare(all=True, **given))
    assert "MCC" not in screen(sensspec.compare(**given))


def test_each_cut_off_has_its_own_rates_with_inconclusive_results_as_wrong():
    rows = ROWS.assign(a=ROWS.a.where(ROWS.id % 10 > 0), grade=np.where(ROWS.b > 0, "hi", "lo"))
    given = {"data": rows, "missing": "inconclusive", "order": {"grade": ["lo", "hi"]}}
    found = sensspec.accuracy_table("y", test=["a>=0,2", "grade>=hi"], **given)
    for cut in 0, 2:
        assert f"sensitivity is {(rows.a[rows.y == 1] >= cut).mean():.1%}" in screen(found)
    assert found.tests[2].measures.auc.value > 0.5
