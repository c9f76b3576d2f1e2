"""The controls of a page against the command's own figures, in real browsers."""

import re

import numpy as np
import pytest

import sensspec
from sensspec import TwoByTwo
from sensspec.stats.rounding import number as number_text
from sensspec.stats.rounding import percent
from tests.answers.screens import screen
from tests.output.pages import (
    CANCER,
    RESULTS,
    each,
    page,
    page_of,
    shown,
    slide,
    text_page_of,
    visible,
)

TABLE = TwoByTwo(tp=90, fn=10, tn=160, fp=40)
OUTCOMES = ("found", "missed", "alarmed", "cleared")
TITLES = {
    "sensitivity": "(recall)",
    "specificity": "Specificity",
    "ppv": "(precision)",
    "npv": "NPV",
}


def assert_agrees(figures, report):
    """With the screen's last table of each measure, which is at any given prevalence."""
    text = screen(report).partition("Warning:")[0]
    for name, title in TITLES.items():
        row = f"{title} {figures[name]} {figures[f'{name}-interval']}".strip()
        assert text[text.rindex(f"{title} ") :].startswith(row), (row, text)
    if "tp" in figures:
        for cell in ("tp", "fp", "fn", "tn"):
            assert figures[cell] == f"{getattr(report.counts, cell):,}"


def threshold_of(figures):
    return figures["rule"] if figures["rule"] == "nobody" else float(figures["rule"][8:])


@pytest.mark.parametrize(("direction", "weighted"), [("higher", False), ("lower", True)])
def test_the_slider_shows_what_the_command_prints(visit, study, direction, weighted):
    truth, score = study
    weight = np.linspace(1, 5, len(truth)) if weighted else None
    given = {"score": score, "direction": direction, "weight": weight, "level": 0.9}
    tab = visit(page_of(sensspec.report(truth, threshold=0.505, prevalence=0.02, **given)))
    assert shown(tab)["rule"].endswith(" 0.505")
    last = int(each(tab, "#threshold", "each.max")[0])
    assert 200 / 10 <= last <= 200 / 5  # from 5 to 10 cases lie between two stops
    for button, prevalence in ("0.02", 0.02), ("", None):
        tab.click(f"[data-prevalence='{button}']")
        for position in (0, 1, 8, 18, last - 1, last):
            slide(tab, "#threshold", position)
            at = threshold_of(shown(tab))
            assert_agrees(
                shown(tab), sensspec.report(truth, threshold=at, prevalence=prevalence, **given)
            )
    tab.type("#threshold-box", "0,733")
    nearest = threshold_of(shown(tab))
    assert nearest == pytest.approx(0.733, abs=0.1) and visible(tab, "#threshold-fault")
    assert_agrees(shown(tab), sensspec.report(truth, threshold=nearest, **given))


def test_on_many_scores_a_round_threshold_is_exact_and_another_is_owned_up_to(visit):
    rng = np.random.default_rng(0)
    truth = rng.random(20_000) < 0.1
    score = 1 / (1 + np.exp(2 - rng.normal(size=len(truth)) - truth))
    tab = visit(page_of(sensspec.report(truth, score=score)))
    tab.type("#threshold-box", "0.35")
    assert_agrees(shown(tab), sensspec.report(truth, score=score, threshold=0.35))
    tab.type("#threshold-box", "0.12345")
    assert "nearest" in visible(tab, "#threshold-fault")[0]
    assert_agrees(
        shown(tab), sensspec.report(truth, score=score, threshold=threshold_of(shown(tab)))
    )
    before = shown(tab)
    for unclear in "1,200", "99%":
        tab.type("#threshold-box", unclear)
        assert visible(tab, "#threshold-fault") and shown(tab) == before


def test_every_threshold_that_the_page_names_is_a_stop(visit):
    choice, tab = RESULTS["threshold"](), visit(page("threshold"))
    names, found = each(tab, "[data-stop]"), {}
    for number, name in enumerate(names, 1):
        tab.click(f"[data-stop]:nth-of-type({number})")
        found[name] = threshold_of(shown(tab))
    assert (found["Best in sample"], choice.in_sample.threshold) == (0.52, 0.523219)
    assert (found["Guaranteed"], choice.guaranteed.threshold) == (0.3, 0.319797)
    assert set(found.values()) == set(map(float, re.findall(r"\b0\.\d+", str(choice))))
    assert len(each(tab, "#threshold-track .stop")) == len(names)
    tab.click("[data-stop]:nth-of-type(2)")
    assert shown(tab)["demands"].startswith("✓ Kept")
    tab.type("#threshold-box", "0.9")
    assert shown(tab)["demands"] == "✕ Not kept in this sample: sensitivity at least 95%."
    assert len(each(tab, "#threshold-track .broken")) == 1


def test_the_slider_has_the_cost_and_the_number_flagged(visit):
    aims = {"cost_fn": 50, "cost_fp": 1, "max_flagged": 250}
    tab = visit(page_of(sensspec.choose_threshold("diagnosis", "logistic", **aims, **CANCER)))
    tab.type("#threshold-box", "0.5")
    assert (shown(tab)["flagged"], shown(tab)["cost"]) == (
        "207 of 569",
        f"{(50 * 9 + 4) / 569:.3f}",
    )
    tab.type("#prevalence", "10")
    assert shown(tab)["cost"] == f"{50 * 0.1 * 9 / 212 + 0.9 * 4 / 357:.3f}"
    tab.type("#threshold-box", "0.01")
    assert "Not kept in this sample: at most 250 cases flagged" in shown(tab)["demands"]


def test_a_figure_just_under_a_floor_does_not_round_up_to_it(visit):
    rows = {"truth": [1, 1, 0, 0], "score": [3, 1, 2, 0], "frequency": [96, 1, 50, 50]}
    tab = visit(page_of(sensspec.choose_threshold(**rows, min_sensitivity=0.99)))
    tab.type("#threshold-box", "3")
    assert shown(tab)["sensitivity"] == "98.97%"


@pytest.mark.parametrize(
    ("typed", "people", "counts", "marks"),
    [
        ("10", "1,000", ["90", "10", "180", "720"], [90, 10, 180, 720]),
        ("0,1", "10,000", ["9", "1", "1,998", "7,992"], [1, 0, 200, 799]),
    ],
)
def test_prevalence_redraws_the_people(visit, typed, people, counts, marks):
    tab = visit(page_of(sensspec.report(TABLE)))
    assert each(tab, "#threshold") == [] and each(tab, "#prevalence", "each.value") == ["33.3"]
    tab.type("#prevalence", typed)
    figures = shown(tab)
    assert (figures["people"], [figures[name] for name in OUTCOMES]) == (people, counts)
    assert f"{counts[0]} have the condition" in figures["meaning"]
    assert each(tab, "[data-people]", "each.getAttribute('d').split('M').length - 1") == marks
    assert_agrees(figures, sensspec.report(TABLE, prevalence=float(typed.replace(",", ".")) / 100))


def test_a_narrow_interval_keeps_the_digits_that_tell_its_limits_apart(visit):
    table = TwoByTwo(tp=900_000, fn=100_000, fp=150_000, tn=850_000)
    tab = visit(page_of(sensspec.report(table)))
    for typed in ("0.1", "6.25", "99.99"):
        tab.type("#prevalence", typed)
        assert_agrees(shown(tab), sensspec.report(table, prevalence=float(typed) / 100))


@pytest.mark.parametrize("typed", ["", "0", "100", "-3", "ten"])
def test_an_impossible_prevalence_is_refused(visit, typed):
    tab = visit(page_of(sensspec.report(TABLE)))
    tab.type("#prevalence", typed)
    assert visible(tab, "#prevalence-fault")
    assert f"of {typed}%" not in shown(tab)["prevalence"]


def test_the_costs_move_the_choice_where_the_command_says(visit):
    tables = {
        "lr": TwoByTwo(tp=139, fp=20, fn=32, tn=112),
        "rf": TwoByTwo(tp=142, fp=22, fn=29, tn=110),
    }
    tab = visit(page_of(sensspec.compare(tables, cost_fn=5, cost_fp=1)))
    assert shown(tab)["cheapest"].endswith("rf is the cheapest.")
    assert shown(tab)["cost-0"] == f"{(5 * 32 + 20) / 303:.3f}"
    assert "0.667 times as much as a false positive, from lr to rf" in shown(tab)["flips"]
    tab.type("#cost-miss", "0,5")
    assert (
        shown(tab)["cheapest"]
        == "When a false negative costs 0.5 and a false positive 1, lr is the cheapest."
    )


def test_the_keyboard_works_every_control(visit):
    scores = [2**60 + step for step in range(4)]
    tab = visit(
        page_of(sensspec.report([0, 1, 0, 1], score=scores, threshold=2**60 + 1, frequency=[5] * 4))
    )
    start = shown(tab)
    tab.run("document.getElementById('threshold-box').focus()")
    tab.press("Tab", "Tab", "ArrowRight")
    assert shown(tab)["rule"] == f"score ≥ {2**60 + 2}"
    assert "sensitivity 50.0%" in each(tab, "#threshold", "each.ariaValueText")[0]
    tab.press(*["Tab"] * 5, "ArrowLeft")
    assert each(tab, "#prevalence", "each.value") == ["45"]
    tab.run("document.getElementById('threshold-box').focus()")
    tab.press("Tab", "Enter", *["Tab"] * 5, "Space")
    assert shown(tab) == start


def test_a_long_table_sorts_and_unfolds_by_keyboard(visit):
    tab, table = visit(page("forty classes")), "#part-3 .grid:first-of-type"

    def column():
        return [
            float(x.split("%")[0])
            for x in each(tab, f"{table} tbody tr:not(.total) td:nth-child(2)")
        ]

    first = column()
    assert len(visible(tab, f"{table} tbody tr:not(.total)")) == 10
    tab.run("document.querySelector(arguments[0]).focus()", f"{table} thead button")
    for keys, expected in (
        (["Tab", "Enter"], sorted(first)),
        (["Enter"], sorted(first)[::-1]),
        (["Enter"], first),
    ):
        tab.press(*keys)
        assert column() == expected
        assert each(tab, f"{table} tbody th")[-1] == "Weighted average"
    tab.press("Tab", "Tab", "Tab", "Space")
    assert len(visible(tab, f"{table} tbody tr:not(.total)")) == 40


def test_the_parts_of_a_wide_table_sort_together(visit):
    tab = visit(page("table"))
    before = each(tab, ".entire tbody th")
    tab.click(".part thead th:nth-child(7) button")
    after = each(tab, ".entire tbody th")
    assert after != before and visible(tab, ".part tbody th") == after * len(each(tab, ".part"))


def test_of_thresholds_that_cost_the_same_the_box_takes_the_commands(visit):
    result = sensspec.compare(
        [1, 0, 1, 0], score={"a": [4, 3, 2, 1], "b": [1, 2, 3, 4]}, cost_fn=1, cost_fp=1
    )
    assert shown(visit(page_of(result)))["sensitivity-0"] == "100.0%"
    assert result.models["a"].measures.sensitivity == 1


def random_comparison(seed):
    """Two to eleven scores, with or without a floor, thresholds, weights or a prevalence."""
    rng = np.random.default_rng(seed)
    truth = rng.random(150) < rng.uniform(0.2, 0.6)
    scores = {
        f"m{n}": (rng.normal(size=150) * np.where(truth, rng.uniform(0.5, 2), 1) + 1.5 * truth)
        for n in range(11 if seed == 1 else 2 + seed % 2)
    }
    aims = [{"min_specificity": 0.8}, {"threshold": 0.7}, {}, {"min_sensitivity": 0.85}][seed % 4]
    design = [{}, {"prevalence": 0.03}, {"weight": rng.uniform(1, 4, 150)}][seed % 3]
    return {"truth": truth, "score": {x: s.round(2) for x, s in scores.items()}} | aims | design


@pytest.mark.parametrize("seed", range(8))
def test_the_cost_box_agrees_with_the_command_run_again(visit, seed):
    given = random_comparison(seed)
    tab = visit(text_page_of(sensspec.compare(**given, cost_fn=3, cost_fp=1)))
    names = each(tab, "[data-model] th")
    flips = [
        float(x)
        for x in re.findall(r"([\d.]+) times as much as a false positive,", shown(tab)["flips"])
    ]
    for typed in (
        "0.2",
        "7",
        "10,000",
        *(f"{x * side:.6f}" for x in flips[:1] for side in (0.98, 1.02)),
    ):
        tab.type("#cost-miss", typed)
        again = sensspec.compare(**given, cost_fn=float(typed.replace(",", "")), cost_fp=1)
        figures, eligible = shown(tab), [x for x in again.models if x not in again.ruled_out]
        assert sorted(names) == sorted(eligible)
        costs = {}
        for number, name in enumerate(names):
            model = again.models[name]
            found = model.at_prevalence or model.measures
            costs[name] = found.expected_cost.value
            assert figures[f"cost-{number}"] == number_text(costs[name])
            assert figures[f"sensitivity-{number}"] == percent(model.measures.sensitivity.value)
        cheapest = [x for x in names if costs[x] <= min(costs.values()) * (1 + 1e-11)]
        assert re.findall(r"m\d+", figures["cheapest"]) == cheapest


@pytest.mark.parametrize("seed", range(6))
def test_a_typed_threshold_agrees_with_the_command_run_again(visit, seed):
    rng = np.random.default_rng(seed)
    truth, sign = rng.random(400) < 0.4, -1 if seed % 2 else 1
    score = 1 / (1 + np.exp(-sign * (2 * rng.normal(size=400) + 4 * truth - 1)))
    given = {"score": score, "direction": "lower" if seed % 2 else "higher"}
    given |= [{"resolution": 0.1}, {"cluster": rng.integers(40, size=400)}, {"resolution": "auto"}][
        seed % 3
    ]
    tab = visit(text_page_of(sensspec.report(truth, **given)))
    for typed in "0.95", "0.9", "0.1", "0.05", "0.999", "0.001", f"{rng.random():.3f}":
        tab.type("#threshold-box", typed)
        at = threshold_of(shown(tab))
        assert at == float(typed) or "nearest" in visible(tab, "#threshold-fault")[0]
        assert at != "nobody" or not np.any(sign * score >= sign * float(typed))
        exact = given | {"resolution": None}
        assert_agrees(shown(tab), sensspec.report(truth, threshold=at, **exact))


@pytest.mark.parametrize("rate", ["sensitivity", "specificity"])
def test_the_reader_can_ask_for_a_rate(visit, study, rate):
    truth, score = study
    tab = visit(text_page_of(sensspec.report(truth, score=score)))
    tab.type(f"#{rate}-box", "90%")
    report = sensspec.report(truth, score=score, threshold=threshold_of(shown(tab)))
    assert_agrees(shown(tab), report)
    assert report.measures[rate] >= 0.9
    tab.press("Tab")
    slide(
        tab,
        "#threshold",
        int(each(tab, "#threshold", "each.value")[0]) + (1 if rate == "sensitivity" else -1),
    )
    assert float(shown(tab)[rate].rstrip("%")) < 90


def test_bands_sort_in_their_own_order(visit):
    rng = np.random.default_rng(0)
    rows = {"y": rng.random(400) < 0.5, "p": rng.random(400) < 0.5, "age": np.arange(400) % 120}
    tab = visit(text_page_of(sensspec.report("y", "p", data=rows, by="age:5,40,100")))
    table = "#part-2 .grid:first-of-type"
    for _ in range(2):
        tab.click(f"{table} thead button")
    names = each(tab, f"{table} tbody th", "each.textContent.replace(' few cases', '')")
    assert names == ["All", ">=100", "40 to <100", "5 to <40", "<5"]


def test_a_fold_keeps_the_latest_periods_and_sorting_sorts_them_all(visit):
    days = np.repeat(np.arange("2020-01", "2024-01", dtype="datetime64[M]"), 24)
    truth, rng = np.arange(len(days)) % 2, np.random.default_rng(0)
    rows = {
        "y": truth,
        "p": truth ^ (rng.random(len(days)) < 0.2),
        "day": days.astype("datetime64[D]"),
    }
    tab = visit(text_page_of(sensspec.report("y", "p", data=rows, by="day:month")))
    table = "#part-2 .grid:first-of-type"
    assert visible(tab, f"{table} tbody th") == ["All", *(f"2023-{n:02}" for n in range(3, 13))]
    marks = each(tab, f"{table} tbody th", "getComputedStyle(each, '::before').content")
    assert ["skipped" in mark for mark in marks].count(True) == 1
    tab.click(f"{table} thead button")
    assert visible(tab, f"{table} tbody th")[1:3] == ["2020-01", "2020-02"]
