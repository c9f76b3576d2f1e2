import subprocess
import sys

import numpy as np
import pytest

import sensspec
from sensspec.measures.settings import Settings
from sensspec.output import html, model
from sensspec.output.controls import explorer_data
from sensspec.output.model import Document, Explorer, Grid
from sensspec.stats.estimate import Estimate
from sensspec.tables.roc import unwrap_curve
from sensspec.tables.two_by_two import TwoByTwo, unwrap_table


@pytest.mark.slow
def test_a_page_on_many_rows_is_small_and_its_counts_are_exact():
    rng = np.random.default_rng(0)
    truth = rng.random(300_000) < 0.1
    score = rng.normal(size=len(truth)) + truth
    curve = unwrap_curve(sensspec.roc(truth, score))
    curves = {"score": curve}, [model.Mark("Given", "score", 0.5)], Settings()
    kinds = model.RocChart, model.PrecisionRecallChart, model.ThresholdChart
    charts = {kind.__name__: kind(*curves) for kind in (*kinds, model.DistributionChart)}
    explorer = Explorer(curve, 0.5, None, Settings())
    assert len(html.page(Document("Report", "", [], charts=charts, explorer=explorer))) < 600_000

    for position in explorer_data(explorer)["positions"][:-1:20]:
        threshold = float(position["rule"].split()[-1])
        assert threshold == round(threshold, 6) or threshold in score
        assert position["counts"]["tp"] == np.sum(score[truth] >= threshold)
        assert position["counts"]["fp"] == np.sum(score[~truth] >= threshold)


def test_infinite_scores_and_nobody_are_positions():
    curve = unwrap_curve(sensspec.roc([0, 1, 1], [-np.inf, 0.5, np.inf], frequency=[5] * 3))
    data = explorer_data(Explorer(curve, "nobody", None, Settings()))
    rules = [position["rule"] for position in data["positions"]]
    assert rules == ["score ≥ -inf", "score ≥ 0.5", "score ≥ inf", "nobody"]
    assert data["start"] == 3


def test_one_class_has_no_controls():
    explorer = Explorer(unwrap_table(TwoByTwo(tn=63, fp=7)), None, 0.1, Settings())
    assert "<input" not in html.page(Document("Report", "", [], explorer=explorer))


def test_an_interval_is_drawn_to_scale_and_an_undefined_one_is_not():
    rows = [["a", Estimate(0.5, 0.25, 0.75)], ["b", Estimate(np.nan)]]
    fragment = html.fragment(Document("Report", "", [Grid(["", ""], rows, "ll")]))
    assert 'x1="25.0%" x2="75.0%"' in fragment
    assert fragment.count("<svg") == 1


def test_a_fragment_needs_neither_a_script_nor_matplotlib():
    script = (
        "import sys; from sensspec.output import html, model;"
        "assert '<script' not in html.fragment(model.Document('Report', 'It works.', []));"
        "assert 'matplotlib' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
