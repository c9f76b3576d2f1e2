"""Every text lies inside its figure, whatever its length and its script."""

import numpy as np
import pytest
from matplotlib.text import Text

import sensspec
from sensspec.output import figures
from sensspec.output.figures.kinds import _PAINTERS
from sensspec.output.model import AgreementChart

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
STEMS = {
    "long": "WIDE MODEL WITH A VERY LONG NAME, tuned on all of the data in the warehouse, no. ",
    "Hindi": "उत्तर प्रदेश राज्य अस्पताल ",
    "Thai": "โรงพยาบาลกรุงเทพมหานคร",
}


def charts_with(stem):
    """Yield every kind of chart, with names that start with this stem."""
    rng = np.random.default_rng(0)
    truth = rng.random(240) < 0.4
    rows = {f"s{n}": 1 / (1 + np.exp(-rng.normal(size=240) - n * truth)) for n in range(1, 4)}
    rows |= {"y": truth, "group": [f"{stem}{n % 3}" for n in range(240)]}
    rows["day"] = np.datetime64("2026-01-01") + np.arange(240)
    scores = ["s1", "s2", "s3"]
    given = {"truth": "y", "data": rows, "name": {x: stem + x for x in (*scores, "group")}}
    costs = {"cost_fn": 1234.5, "cost_fp": 1, "prevalence": 0.0123}
    studies = {"tp": [40, 15, 27, 9], "fp": [5, 5, 9, 20], "fn": [7, 5, 3, 9], "tn": [58] * 4}
    studies["arm"] = rows["group"][:2] * 2
    results = [
        sensspec.report(score="s1", threshold=0.123456789, **given, **costs),
        sensspec.report(score="s1", threshold=0.5, by=["day:month", "group"], **given),
        sensspec.compare(score=scores, threshold=0.5, **given, **costs),
        sensspec.calibration(score=scores, **given),
        sensspec.accuracy_table(test=[f"{x}>=0.5" for x in scores], **given),
        sensspec.report(rows["group"], np.roll(rows["group"], 1)),
        sensspec.sample_size(sensitivity=0.9, half_width=0.05),
        sensspec.pool(studies | {"study": [f"{stem}{n}" for n in range(4)]}, by="arm"),
    ]
    for result in results:
        yield from result._document().charts.values()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stem", "format", "inches"),
    [
        ("long", "svg", None),
        ("long", "png", (4.4, 3.5)),
        ("Hindi", "svg", None),
        ("Thai", "png", None),
    ],
)
def test_every_text_lies_inside_its_figure(stem, format, inches):
    kinds = set()
    for chart in charts_with(STEMS[stem]):
        kinds.add(type(chart))
        with figures._fitted_figure(chart, format, STEMS[stem], inches) as figure:
            drawn, renderer = [], figure.canvas.get_renderer()
            draw_text = renderer.draw_text
            renderer.draw_text = lambda *given, mtext=None, into=drawn, **_: into.append(mtext)
            figure.draw(renderer)
            renderer.draw_text = draw_text
            texts = [x for x in figure.findobj(Text) if x in drawn or "\n" in x.get_text()]
            boxes = {x.get_text(): x.get_window_extent(renderer) for x in texts}
            outside = [
                x for x, box in boxes.items() if figure.bbox.count_contains(box.corners()) < 4
            ]
            assert boxes and outside == []
            assert figure.axes[0].get_window_extent().width > 1.5 * figure.dpi
            assert stem == "Thai" or figure.get_figwidth() < 11
    assert kinds == set(_PAINTERS) - {AgreementChart}


def test_a_script_with_no_font_here_is_left_to_the_readers_fonts():
    def chart(name):
        return sensspec.report([1, 0] * 4, [1, 0] * 4, by=[name] * 4 + ["b"] * 4)._chart("forest")

    hindi, latin = (figures.picture(chart(x), "svg") for x in ("उत्तर प्रदेश", "Uttar Pradesh"))
    assert "उत्तर प्रदेश" in hindi.content.decode()
    assert hindi[1:] == pytest.approx(latin[1:], abs=0.5)
