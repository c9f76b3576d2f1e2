"""Estimates, tables and results beside NumPy, pandas, Matplotlib and pytest."""

import math

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import sensspec
from sensspec import ConfusionMatrix, Estimate, InputError

TRUTH, SCORE = [0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]
HIGH, LOW = Estimate(0.9, 0.8, 0.95), Estimate(0.5, 0.4, 0.6)


def test_an_estimate_acts_as_its_value():
    assert HIGH == 0.9 == HIGH != 0.8
    assert 0.4 < LOW <= 0.5 <= LOW < HIGH
    assert (round(HIGH), round(Estimate(0.876), 2), f"{HIGH:.0%}") == (1, 0.88, "90%")
    assert (1 - LOW, LOW * 100, HIGH / LOW, sum([LOW, LOW])) == (0.5, 50, 1.8, 1)
    assert np.mean([HIGH, LOW]) == pytest.approx(0.7)
    assert np.array([HIGH, LOW]).dtype == np.float64
    assert np.isclose(HIGH, 0.9 + 1e-12)
    assert (HIGH != np.array([0.9, 0.5])).tolist() == [False, True]  # noqa: SIM300


@pytest.mark.parametrize("wrap", [lambda x: x, lambda x: [x], lambda x: {"a": x}])
@pytest.mark.parametrize(("other", "is_near"), [(0.9 + 1e-9, True), (0.91, False)])
def test_an_estimate_works_on_each_side_of_approx(wrap, other, is_near):
    assert (wrap(HIGH) == pytest.approx(wrap(other))) == is_near
    assert (pytest.approx(wrap(other)) == wrap(HIGH)) == is_near
    assert (wrap(other) == pytest.approx(wrap(HIGH))) == is_near


def test_two_estimates_are_equal_only_as_wholes():
    assert Estimate(0.9, 0.7, 0.95) != HIGH == Estimate(0.9, 0.8, 0.95)
    assert 0.9 in {HIGH}
    assert len({Estimate(math.nan), Estimate(float("nan"))}) == 1
    assert Estimate(math.nan) != math.nan


def test_the_usual_name_for_an_exact_interval(run):
    ran = run("report --counts tp=45,fn=5,fp=15,tn=135 --interval exact --json")
    assert ran.json["measures"]["sensitivity"]["lower"] == pytest.approx(0.781865, abs=1e-6)
    table = sensspec.TwoByTwo(tp=45, fn=5)
    assert table.sensitivity(interval="exact") == table.sensitivity(interval="clopper-pearson")


def test_a_curve_is_a_table():
    curve = sensspec.roc(TRUTH, SCORE)
    points, frame = pd.DataFrame(curve.points()), curve.to_frame()
    assert points.threshold.tolist() == ["nobody", 0.8, 0.4, 0.35, 0.1]
    assert frame.threshold.tolist() == [math.inf, 0.8, 0.4, 0.35, 0.1]
    assert points.tp.tolist() == curve.to_frame("polars")["tp"].to_list() == [0, 1, 1, 2, 2]


def test_a_matrix_is_a_table():
    matrix = ConfusionMatrix([[5, 2], [0, 3]], rows="truth", labels=[7, 9])
    assert matrix.to_frame().to_numpy().tolist() == [[7, 7, 5], [7, 9, 2], [9, 9, 3]]
    assert matrix.to_frame(rows="truth").loc[7, 9] == 2
    assert ConfusionMatrix(matrix.to_frame(rows="prediction"), rows="prediction") == matrix
    assert matrix.to_frame("polars", rows="prediction").rows() == [(7, 5, 0), (9, 2, 3)]
    assert matrix.plot(ax=Figure().subplots(), label="Mine").get_title("left") == "Mine"


def test_a_frame_has_a_column_for_each_grouping(tmp_path):
    by = {"site": list("NNSS"), "model": list("abab")}
    result = sensspec.report(TRUTH, TRUTH, by=by)
    frame = result.to_frame()
    assert list(frame)[-3:] == ["denominator", "site", "model_column"]
    found = frame[["group", "site", "model_column"]].dropna().drop_duplicates()
    assert found.to_numpy().tolist() == [[f"{a} / {b}", a, b] for a in "NS" for b in "ab"]
    result.save(tmp_path / "r.csv")
    assert list(pd.read_csv(tmp_path / "r.csv")) == list(frame)


def test_a_result_gives_the_text_of_its_files(tmp_path, no_figures):
    result = sensspec.report(counts="tp=45,fn=5,fp=15,tn=135")
    for name, text in ("r.md", result.to_markdown()), ("r.html", result.to_html()):
        result.save(tmp_path / name)
        assert (tmp_path / name).read_text("utf-8") == text


@pytest.mark.parametrize(
    ("make", "kind"),
    [
        (sensspec.roc, "roc"),
        *(
            pytest.param(make, kind, marks=pytest.mark.slow)
            for make, kind in [
                (sensspec.roc, "precision-recall"),
                (sensspec.roc, "threshold"),
                (sensspec.choose_threshold, "roc"),
                (sensspec.calibration, "calibration"),
                (sensspec.calibration, "decision"),
            ]
        ),
    ],
)
def test_two_results_share_axes(make, kind):
    ax = Figure().subplots()
    for label in ("old", "_new"):
        make(TRUTH, SCORE).plot(kind, ax=ax, label=label)
    key = ax.get_legend()
    entries = [(text.get_text(), x) for text, x in zip(key.texts, key.legend_handles, strict=True)]
    old, new = (next(x for text, x in entries if text.startswith(y)) for y in ("old", "_new"))
    assert old.get_color() != new.get_color()
    assert len(dict(entries)) == len(entries)
    ax.clear()
    make(TRUTH, SCORE).plot(kind, ax=ax)
    assert ax.get_legend().legend_handles[0].get_color() == old.get_color()


@pytest.mark.parametrize("labels", [np.arange(-1, 2), np.arange(10), np.array(list("abcdefg"))])
def test_small_batches_add_up(labels):
    truth, prediction = np.random.default_rng(0).choice(labels, (2, 60, 3))
    total = sum(map(sensspec.confusion_matrix, truth, prediction))
    counted = pd.crosstab(truth.ravel(), prediction.ravel())
    assert total == ConfusionMatrix(counted, rows="truth")
    assert total.accuracy() == pytest.approx((truth == prediction).mean())


def test_batches_that_name_the_classes_differently_give_no_number():
    total = sum(sensspec.confusion_matrix(["yes", "no"], ["Y", "N"]) for _ in range(3))
    for read in (total.accuracy, total.to_frame, total.__str__, lambda: sensspec.report(total)):
        with pytest.raises(InputError, match="name the classes differently"):
            read()
    with pytest.raises(InputError, match="name the classes differently"):
        sensspec.confusion_matrix([1, 0], ["a", "b"])


def test_a_code_for_missing_in_the_sum_gives_no_number():
    batch = [0, 1, 2, 99], [0, 1, 2, 2]
    with pytest.raises(InputError, match='give na=99, missing="drop"'):
        sum(sensspec.confusion_matrix(*batch) for _ in range(2)).accuracy()
    assert sensspec.confusion_matrix(*batch, na=99, missing="drop").accuracy() == 1
    assert sensspec.confusion_matrix(*batch, accept="maybe_missing").accuracy() == 0.75


def test_a_hundred_classes_may_be_numbered_from_0_to_99():
    labels = list(range(100))
    assert sensspec.confusion_matrix(labels, labels).accuracy().value == 1
    with pytest.raises(sensspec.InputError, match="looks like a code"):
        sensspec.report([*labels[:50], 98, 99], [*labels[:50], 98, 99])
