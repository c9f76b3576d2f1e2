import io
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import sensspec
from sensspec.measures.measure import expected_cost
from sensspec.measures.settings import Settings
from sensspec.output import model
from sensspec.output.captions import caption
from sensspec.output.figures import draw, image
from sensspec.stats.estimate import Estimate
from sensspec.tables.confusion_matrix import ConfusionMatrix, unwrap_matrix
from sensspec.tables.roc import unwrap_curve
from sensspec.tables.two_by_two import TwoByTwo, unwrap_table

# Matplotlib reports a missing letter, or a layout that does not fit, only as a warning.
pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")

TABLE = TwoByTwo(tp=90, fn=10, tn=160, fp=40)
TRUTH, SCORE = [0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]
CURVE_KINDS = ["roc", "precision-recall", "threshold", "distribution", "cost"]
KINDS = [*CURVE_KINDS, "matrix", "classes", "prevalence", "forest", "plan"]
PANELS = [model.Panel("A", "share", 0.8), model.Panel("B", "number"), model.Panel("C", "count")]
LONG = "a long label " * 20


def charts(curve, threshold=0.35, name="score", table=TABLE):
    curves = {name: unwrap_curve(curve)}, [model.Mark(name, name, threshold)], Settings()
    estimates = [table.sensitivity(), table.lr_positive(), None]
    return {
        "roc": model.RocChart(*curves),
        "precision-recall": model.PrecisionRecallChart(*curves),
        "threshold": model.ThresholdChart(*curves),
        "distribution": model.DistributionChart(*curves),
        "cost": model.CostChart(
            *curves, expected_cost(5, 1), "a false negative costs 5 and a false positive 1", 0.1
        ),
        "matrix": model.MatrixChart(unwrap_table(table)),
        "classes": model.MatrixChart(
            unwrap_matrix(ConfusionMatrix([[5, 1], [0, 0]], rows="truth", labels=[name, "other"]))
        ),
        "prevalence": model.PrevalenceChart(unwrap_table(table), 0.001, Settings()),
        "forest": model.ForestChart(PANELS, [(name, estimates)], 997),
        "plan": model.PlanChart("Power", [10, 20, 30], {name: [0.5, 0.8, 0.9]}, 20, 0.8),
    }


def texts(chart):
    root = ElementTree.fromstring(image(chart, "svg"))
    return [element.text for element in root.iter("{http://www.w3.org/2000/svg}text")]


def drawn(chart):
    return draw(chart, Figure().add_subplot())


@pytest.fixture(scope="module")
def ordinary():
    return charts(sensspec.roc(TRUTH, SCORE))


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_draws_on_given_axes_only(ordinary, kind):
    figure = Figure(figsize=(12, 4))
    left, right = figure.subplots(1, 2)
    assert draw(ordinary[kind], left) is left
    figure.savefig(io.BytesIO(), dpi=30)
    assert figure.axes == [left, right]
    assert not right.has_data()
    assert all(caption(ordinary[kind])[:2])


@pytest.mark.parametrize("kind", KINDS)
def test_nothing_is_clipped_even_with_long_labels(kind):
    chart = charts(sensspec.roc(TRUTH, SCORE), 0.1 + 0.2, name=LONG + "陽性 Ж \U0001d49c \x1b")[
        kind
    ]
    figure = draw(chart).figure
    pyplot.close(figure)
    figure.draw_without_rendering()
    used, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
    assert 0 <= used.x0 < used.x1 <= width
    assert 0 <= used.y0 < used.y1 <= height


@pytest.mark.parametrize("kind", ["roc", "classes", "forest", "plan"])
def test_labels_stay_text(kind):
    label = r"_$x^$ <b>&\$ 陽性"
    assert any(
        label in text for text in texts(charts(sensspec.roc(TRUTH, SCORE), name=label)[kind])
    )


@pytest.mark.parametrize(
    ("truth", "score", "threshold"),
    [
        (TRUTH, [-np.inf, 0.4, 0.35, np.inf], np.inf),
        (TRUTH, [-np.inf, np.inf, np.inf, np.inf], "nobody"),
        (TRUTH, [2**62 + step for step in range(4)], 2**62 + 2),
        (TRUTH, [-1.7e308, 0, 1, 1.7e308], 1),
        (TRUTH, [3, 3, 3, 3], 3),
        ([0, 1] * 5, 10.0 ** np.arange(10), 500),
        ([1, 1, 1, 1], SCORE, 0.35),
        ([0, 0, 0, 0], SCORE, 7),
    ],
    ids=["infinite", "all infinite", "huge", "extreme", "tied", "skewed", "positive", "negative"],
)
@pytest.mark.slow
def test_awkward_scores_draw(truth, score, threshold):
    curve = sensspec.roc(truth, score)
    for kind, chart in charts(curve, threshold, table=curve.at(threshold)).items():
        if kind not in ("classes", "plan"):
            drawn(chart).figure.draw_without_rendering()


def test_the_roc_curve_and_its_point(ordinary):
    lines = [line.get_xydata().tolist() for line in drawn(ordinary["roc"]).lines]
    assert [[1, 0], [1, 0.5], [0.5, 0.5], [0.5, 1], [0, 1]] in lines
    assert [[0.5, 1]] in lines


def test_a_very_good_test_has_its_corner_enlarged():
    curve = sensspec.roc([0, 0, 1, 1], [0, 1, 0, 1], frequency=[980, 20, 30, 970])
    chart = model.RocChart(
        {"a": unwrap_curve(curve)}, [model.Mark(n, "a", 1) for n in "bc"], Settings()
    )
    (inset,) = draw(chart, Figure(layout="constrained").add_subplot()).child_axes
    assert 0.9 < inset.get_ylim()[0] < 0.96
    assert "b, c: score ≥ 1" in texts(chart)


def test_cost_is_weighed_by_the_given_prevalence():
    scores = {"score": [4, 3, 2, 1], "frequency": [5] * 4}
    result = sensspec.report([1, 0, 1, 0], **scores, cost_fn=5, cost_fp=1, prevalence=0.1)
    misses, alarms = np.array([1, 0.5, 0.5, 0, 0]), np.array([0, 0, 0.5, 0.5, 1])
    expected = 5 * 0.1 * misses + 1 * 0.9 * alarms
    assert drawn(result._chart("cost")).lines[0].get_ydata() == pytest.approx(expected)


def test_the_costs_of_several_models_go_by_the_share_flagged():
    curves = {
        "a": unwrap_curve(sensspec.roc(TRUTH, SCORE)),
        "b": unwrap_curve(sensspec.roc(TRUTH, [100, 200, 300, 400])),
    }
    ax = drawn(model.CostChart(curves, [], Settings(), expected_cost(4, 8), "costs", None))
    assert ax.lines[1].get_xydata().tolist() == [[0, 2], [0.25, 1], [0.5, 0], [0.75, 2], [1, 4]]


def test_each_class_of_a_distribution_adds_up_to_all_of_it(study):
    positives, negatives = drawn(charts(sensspec.roc(*study))["distribution"]).containers
    assert (sum(positives.datavalues), sum(negatives.datavalues)) == pytest.approx((1, -1))


def test_huge_scores_keep_their_own_places():
    curve = sensspec.roc(TRUTH, [2**62 + step for step in range(4)], frequency=[5] * 4)
    ax = drawn(charts(curve, 2**62)["threshold"])
    assert list(ax.lines[0].get_xdata()) == [3, 2, 1, 0]
    assert str(2**62) in ax.get_xlabel()


def test_predictions_are_the_rows_of_a_matrix(ordinary):
    ax = drawn(ordinary["matrix"])
    places = {text.get_text(): text.xy for text in ax.texts}
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Truth", "Prediction")
    assert [places[count] for count in ("90", "40", "10", "160")] == [
        (0, 0),
        (1, 0),
        (0, 1),
        (1, 1),
    ]


def test_a_large_matrix_shows_its_worst_classes():
    counts = 9 * np.eye(1000, dtype=int)
    counts[700, 3], counts[20, 3] = 50, 5
    ax = drawn(model.MatrixChart(unwrap_matrix(ConfusionMatrix(counts, rows="truth"))))
    assert [label.get_text() for label in ax.get_xticklabels()[:3]] == ["700", "3", "20"]
    assert "985 more" in ax.get_title("right")


def test_a_forest_says_what_it_cannot_draw():
    rows = [
        (LONG + name + LONG, [Estimate(value)]) for name, value in [("a", np.nan), ("b", np.inf)]
    ]
    found = texts(model.ForestChart(PANELS[1:2], rows, left_out=1200))
    assert {"undefined", "infinite", "1,200 more left out."} <= set(found)
    assert len({text for text in found if "label" in text}) == 2


def test_many_curves_are_cut_short():
    curves = {f"model {number}": unwrap_curve(sensspec.roc(TRUTH, SCORE)) for number in range(30)}
    assert "22 more left out" in texts(model.RocChart(curves, [], Settings()))


@pytest.mark.parametrize(
    ("format", "start"), [("png", b"\x89PNG"), ("svg", b"<?"), ("pdf", b"%PDF")]
)
@pytest.mark.slow
def test_a_file_is_the_same_whatever_the_settings(ordinary, monkeypatch, format, start):
    first = image(ordinary["roc"], format)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1")
    with matplotlib.rc_context({"font.size": 30, "text.usetex": True, "savefig.bbox": "tight"}):
        assert image(ordinary["roc"], format) == first
    assert first.startswith(start)


def test_settings_are_left_alone_and_only_a_new_figure_needs_pyplot():
    script = """
import sys, matplotlib, sensspec.output.figures as figures
from sensspec.output.model import PlanChart
chart = PlanChart("Power", [10, 20], {"Sensitivity": [0.5, 0.9]}, 20, 0.8)
matplotlib.use("svg")
matplotlib.rcParams["font.size"] = 7
before = dict(matplotlib.rcParams)
figures.image(chart, "png")
assert "matplotlib.pyplot" not in sys.modules
ax = figures.draw(chart)
assert sys.modules["matplotlib.pyplot"].gcf() is ax.figure
assert dict(matplotlib.rcParams) == before
"""
    subprocess.run([sys.executable, "-c", script], check=True)
