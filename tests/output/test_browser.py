"""The page and the notebook fragment, in a real browser."""

import numpy as np
import pytest

import sensspec
from sensspec.errors import Notice
from sensspec.measures.settings import Settings
from sensspec.output import html
from sensspec.output.model import (
    Document,
    Explorer,
    ForestChart,
    Grid,
    Heading,
    MatrixChart,
    Sentence,
)
from sensspec.stats.rounding import percent
from sensspec.tables.roc import curve_inside
from sensspec.tables.two_by_two import TwoByTwo, table_inside

TABLE = TwoByTwo(tp=90, fn=10, tn=160, fp=40)
OUTCOMES = ("found", "missed", "alarmed", "cleared")
LABEL = "</script><img src=x onerror=alert(1)> $x$ &amp; {{ 1 }}"
SETTINGS = Settings(level=0.9, interval="clopper-pearson")


def exploring(table, threshold=None, prevalence=None):
    inside = table_inside(table) if isinstance(table, TwoByTwo) else curve_inside(table)
    explorer = Explorer(inside, threshold, prevalence, SETTINGS)
    return html.page(Document("Report", "It works.", [], explorer=explorer))


def shown(tab):
    script = "all => all.map(each => [each.dataset.show, each.textContent])"
    return dict(tab.eval_on_selector_all("[data-show]", script))


def assert_shows(figures, name, estimate):
    limits = f"{percent(estimate.lower, sign='')} to {percent(estimate.upper)}"
    assert figures[name] == percent(estimate.value)
    assert figures[f"{name}-interval"] == ("" if np.isnan(estimate.lower) else limits)


@pytest.fixture(scope="module")
def document(study):
    estimate = TABLE.sensitivity()
    wide = Grid([LABEL, *"abcdefghijkl"], [[LABEL, estimate, *["1,234,567"] * 11]], "ll" + "r" * 11)
    return Document(
        LABEL,
        LABEL,
        [Heading(LABEL), Sentence("unbroken" * 30), wide],
        warnings=[Notice("code", LABEL)],
        flow=[(LABEL, 1234)],
        methods=LABEL,
        charts={
            "matrix": MatrixChart(table_inside(TABLE)),
            "forest": ForestChart([LABEL] * 3, [(LABEL, [estimate] * 3)]),
        },
        explorer=Explorer(curve_inside(sensspec.roc(*study)), 0.505, None, SETTINGS),
    )


@pytest.fixture(scope="module")
def whole_page(document):
    return html.page(document)


@pytest.mark.parametrize(("direction", "weighted"), [("higher", False), ("lower", True)])
def test_the_slider_shows_the_library_figures(visit, study, direction, weighted):
    truth, score = study
    weight = np.linspace(1, 5, len(truth)) if weighted else None
    curve = sensspec.roc(truth, score, direction=direction, weight=weight)
    tab = visit(exploring(curve, 0.505, prevalence=0.02))
    assert shown(tab)["rule"].endswith(" 0.505")
    last = int(tab.get_attribute("#threshold", "max"))
    assert last == len(set(score)) + 1  # every score, the given threshold and "nobody"

    for position in (0, 1, 40, 90, last - 1, last):
        tab.fill("#threshold", str(position))
        figures = shown(tab)
        threshold = figures["rule"] if figures["rule"] == "nobody" else float(figures["rule"][8:])
        flagged = np.zeros_like(truth)
        if threshold != "nobody":
            flagged = score >= threshold if direction == "higher" else score <= threshold
        cells = [flagged & truth, flagged & ~truth, ~flagged & truth, ~flagged & ~truth]
        assert [int(figures[name]) for name in ("tp", "fp", "fn", "tn")] == list(map(sum, cells))

        table = curve.at(threshold)
        for name in ("sensitivity", "specificity", "ppv", "npv"):
            assert_shows(
                figures,
                name,
                getattr(table, name)(level=SETTINGS.level, interval=SETTINGS.interval),
            )
        for name in ("ppv", "npv"):
            estimate = getattr(table, name)(
                prevalence=0.02, level=SETTINGS.level, interval=SETTINGS.interval
            )
            assert_shows(figures, f"population-{name}", estimate)
        place = [1 - float(tab.get_attribute("#roc-point", axis)) / 100 for axis in ("cx", "cy")]
        assert place == pytest.approx([table.specificity().value, table.sensitivity().value])


@pytest.mark.parametrize(
    ("typed", "people", "counts", "marks"),
    [
        ("10", "1,000", ["90", "10", "180", "720"], [90, 10, 180, 720]),
        ("0.1", "10,000", ["9", "1", "1,998", "7,992"], [1, 0, 200, 799]),
    ],
)
def test_prevalence_redraws_the_people(visit, typed, people, counts, marks):
    tab = visit(exploring(TABLE))
    assert tab.locator("#threshold").count() == 0
    assert tab.input_value("#prevalence") == "33.33"
    tab.fill("#prevalence", typed)
    figures = shown(tab)
    assert (figures["people"], [figures[name] for name in OUTCOMES]) == (people, counts)
    paths = [tab.get_attribute(f"[data-people={name}]", "d") for name in OUTCOMES]
    assert [path.count("M") for path in paths] == marks
    for name in ("ppv", "npv"):
        estimate = getattr(TABLE, name)(
            prevalence=float(typed) / 100, level=SETTINGS.level, interval=SETTINGS.interval
        )
        assert_shows(figures, f"population-{name}", estimate)


@pytest.mark.parametrize("typed", ["", "0", "100", "-3"])
def test_an_impossible_prevalence_is_refused(visit, typed):
    tab = visit(exploring(TABLE))
    before = shown(tab)
    tab.fill("#prevalence", typed)
    tab.keyboard.press("Tab")
    assert tab.is_visible("#prevalence-fault")
    assert shown(tab) == before


def test_the_keyboard_works_every_control(visit):
    curve = sensspec.roc([0, 1, 0, 1], [2**60 + step for step in range(4)])
    tab = visit(exploring(curve, 2**60 + 1))
    start = shown(tab)
    for key in ("Tab", "Tab", "ArrowRight"):
        tab.keyboard.press(key)
    assert shown(tab)["rule"] == f"score ≥ {2**60 + 2}"
    assert "sensitivity 50.0%" in tab.get_attribute("#threshold", "aria-valuetext")
    for key in ("Tab", "Tab", "Tab", "ArrowLeft"):
        tab.keyboard.press(key)
    assert tab.input_value("#prevalence") == "45"
    for key in ("Shift+Tab", "Enter", "Shift+Tab", "Shift+Tab", "Shift+Tab", "Enter"):
        tab.keyboard.press(key)
    assert shown(tab) == start


def test_labels_stay_text_and_figures_load(visit, whole_page):
    tab = visit(whole_page)
    assert tab.title() == LABEL
    assert tab.inner_text("main").count(LABEL) == 8
    assert tab.eval_on_selector_all("img", "all => all.map(i => i.naturalWidth > 0)") == [True] * 2


def test_the_page_fits_a_phone(visit, whole_page):
    tab = visit(whole_page, viewport={"width": 320, "height": 640})
    assert tab.evaluate("document.documentElement.scrollWidth") == 320
    assert tab.locator("#threshold").bounding_box()["width"] > 240


def test_print_keeps_the_figures_and_drops_the_controls(visit, whole_page):
    tab = visit(whole_page)
    tab.emulate_media(media="print")
    assert tab.locator("input:visible, button:visible").count() == 0
    for part in ("[data-show=rule]", "[data-show=prevalence]", ".people", "img", "#methods"):
        assert tab.is_visible(part)


def test_the_page_reads_whole_without_scripts(visit, whole_page):
    tab = visit(whole_page, java_script_enabled=False)
    assert tab.is_hidden("#explorer")
    for part in (".finding", ".warning", "#results table", "img", "#flow", "#methods"):
        assert tab.is_visible(part)


@pytest.mark.parametrize("ink", ["rgb(0, 0, 0)", "rgb(238, 238, 238)"])
def test_a_fragment_takes_the_theme_and_leaves_the_notebook_alone(visit, document, ink):
    def styles(selector):
        script = "e => [...getComputedStyle(e)].map(n => getComputedStyle(e).getPropertyValue(n))"
        return tab.eval_on_selector(selector, script)

    notebook = f'<!doctype html><body style="color: {ink}"><table><td id="other">1</table>'
    tab = visit(notebook)
    before = styles("#other")
    tab = visit(notebook + html.fragment(document))
    assert styles("#other") == before
    colours = "all => all.map(each => getComputedStyle(each).color)"
    assert set(tab.eval_on_selector_all(".sensspec :is(p, h4, th, td)", colours)) == {ink}
