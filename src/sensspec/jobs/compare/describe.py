"""A comparison in words, grids and charts."""

import math
from typing import TYPE_CHECKING

from sensspec.documents.model import (
    MOST_CURVES,
    CostChart,
    Document,
    ForestChart,
    Mark,
    PrecisionRecallChart,
    RocChart,
)
from sensspec.errors import listed
from sensspec.jobs.aims import in_prose, title_of
from sensspec.jobs.compare.differences import RATES
from sensspec.jobs.compare.finding import finding, names_of
from sensspec.jobs.compare.pooling import class_masses, mixes_differ
from sensspec.jobs.point import Point
from sensspec.jobs.wording import MOST_ROWS, count_rows, first_of, lowest_first, rule, worst
from sensspec.jobs.writer import Writer
from sensspec.stats.rounding import number, p_value, percent
from sensspec.tables.labels import Label
from sensspec.tables.matrix_measures import OF_WHOLE_MATRIX

if TYPE_CHECKING:
    from sensspec.jobs.compare.job import Comparison

_COMBINED = {"both": "Both positive", "either": "Either positive"}


def describe(comparison: "Comparison") -> Document:
    writer = Writer(comparison._terms, comparison.input)
    first = next(iter(comparison.models.values()))
    if comparison.paired:
        writer.data()
    pairing = (
        "on the same cases (paired)" if comparison.paired else "as independent samples (unpaired)"
    )
    writer.say(f"The models are compared {pairing}. Brackets hold {writer.level} intervals.")
    writer.methods.append(f"The models were compared {pairing}.")
    masses = class_masses(comparison._preference.models.values())
    if first.counts is not None and writer.terms.prevalence is None and mixes_differ(masses):
        shares = listed(percent(row[0] / row.sum()) for row in masses)
        writer.say(f"They differ in prevalence ({shares}), so their PPV and NPV do not compare.")
    if first.inconclusive:
        writer.say("Inconclusive results are counted as wrong.")
        writer.methods.append("Inconclusive results were counted as wrong.")
    if first.threshold is not None:
        writer.methods.append("The thresholds were given, not chosen on this data by the software.")
    if first.classes is None:
        _write_points(writer, dict(comparison.models), comparison._preference.goal)
        for name, summary in () if first.counts else comparison.models.items():
            writer.effective_sizes_of(summary._curves[name], f" for {name}")
    else:
        _write_classes(writer, comparison)
    _write_differences(writer, comparison)
    if (ratio := comparison.break_even_cost_ratio) is not None:
        sensitive, specific = (
            names_of(comparison._preference.leaders(name, comparison.models)) for name in RATES
        )
        writer.say(
            f"At a prevalence of {percent(comparison._prevalence or 0)}, the choice flips where a "
            f"miss costs {number(ratio)} times as much as a false alarm: above that {sensitive} "
            f"is cheaper, and below it {specific}."
        )
    if comparison.combined:
        writer.heading("The two tests together")
        _write_points(writer, {_COMBINED[k]: p for k, p in comparison.combined.items()}, None)
        writer.say("To need both positive is to screen with one and confirm with the other.")
    _add_charts(writer, comparison)
    return writer.document("Comparison", finding(comparison._preference), comparison.warnings)


def _write_points(writer: Writer, points: dict[str, Point], goal: str | None) -> None:
    first = next(iter(points.values()))
    names = [*RATES, "ppv", "npv", goal or "", "auc", "average_precision"]
    rows = []
    if first.direction is not None:
        rules = (
            f"{p.direction} scores" if p.threshold is None else rule(p.threshold, p.direction)
            for p in points.values()
        )
        rows.append(("Positive", *rules))
    if tables := [point.counts for point in points.values() if point.counts is not None]:
        rows += count_rows(tables)
    rows += [
        writer.judged(name, points.values())
        for name in dict.fromkeys(names)
        if name in first.measures
    ]
    writer.grid(("", *points), rows, "l")
    for name, point in points.items() if tables else ():
        writer.effective_sizes(point, f" for {name}")


def _write_classes(writer: Writer, comparison: "Comparison") -> None:
    models = {name: summary.classes or {} for name, summary in comparison.models.items()}
    labels = list(next(iter(models.values())))
    for name in RATES:
        values = [
            [classes[label].measures[name].value for label in labels] for classes in models.values()
        ]
        shown, left_out = first_of(labels, *map(lowest_first, values))
        rows = [
            (str(label), *(writer.cell(name, c[label].measures[name]) for c in models.values()))
            for label in shown
        ]
        means = ((summary.averages or {})["macro"][name] for summary in comparison.models.values())
        rows.append(
            ("Macro average", *(writer.cell(name, mean, "macro averages") for mean in means))
        )
        writer.grid((title_of(name), *models), rows, "l")
        writer.left_out(left_out, "classes", f"the lowest {name} in some model")
    goal, summaries = comparison._preference.goal, comparison.models.values()
    overall = [writer.judged(n, summaries) for n in OF_WHOLE_MATRIX if n in ("accuracy", goal)]
    if goal is not None and goal not in (*RATES, *OF_WHOLE_MATRIX):
        matrices = (summary.matrix for summary in summaries if summary.matrix)
        means = (each.average(goal, "macro", **writer.terms.settings.keywords) for each in matrices)
        cells = (writer.cell(goal, mean, "macro averages") for mean in means)
        overall.append((_row_name(goal, None, classes=True), *cells))
    writer.grid(("", *models), overall, "l")


def _row_name(measure: str, label: Label | None, *, classes: bool) -> str:
    if label is not None:
        return f"{title_of(measure)}, {label}"
    return title_of(measure) + ", macro average" * (classes and measure not in OF_WHOLE_MATRIX)


def _write_differences(writer: Writer, comparison: "Comparison") -> None:
    listing = [
        (difference, name, estimate)
        for difference in comparison.differences
        for name, estimate in difference.measures.items()
    ]
    shown, left_out = worst(
        listing, [math.inf if e.p is None or math.isnan(e.p) else e.p for _, _, e in listing]
    )
    classes = any(each.label is not None for each in comparison.differences)
    adjusted = len(comparison.differences) > 1
    for a, b in dict.fromkeys((difference.a, difference.b) for difference, _, _ in shown):
        rows = [
            (
                _row_name(name, each.label, classes=classes),
                writer.gap(name, estimate),
                *(
                    p_value(math.nan if p is None else p, 1 - writer.terms.settings.level)
                    for p in [estimate.p, estimate.p_adjusted][: 1 + adjusted]
                ),
            )
            for each, name, estimate in shown
            if (each.a, each.b) == (a, b)
        ]
        writer.grid((f"{a} minus {b}", "Difference", "p", *["Adjusted p"] * adjusted), rows, "llr")
    writer.left_out(left_out, "differences", "the lowest p")
    notes = {f"Difference in {in_prose(name)}: {e.note}." for _, name, e in shown if e.note}
    writer.say(*sorted(notes))
    if adjusted:
        writer.methods.append("P-values were adjusted for their number by Holm's method.")


def _add_charts(writer: Writer, comparison: "Comparison") -> None:
    terms, summaries = writer.terms, comparison.models
    curves = {
        name: model.curve for name, model in comparison._preference.models.items() if model.curve
    }
    order, first = list(summaries), ""
    if len(order) > MOST_CURVES:
        goal = comparison._preference.goal or "youden"
        order, first = comparison._preference.ranking(goal), f"best {in_prose(goal)}"
    if curves:
        curves = {name: curves[name] for name in order}
        marks = [Mark(n, n, s.threshold) for n, s in summaries.items() if s.threshold is not None]
        writer.charts["roc"] = RocChart(curves, marks, terms.settings, first=first)
        writer.charts["precision-recall"] = PrecisionRecallChart(
            curves, marks, terms.settings, first=first
        )
        if terms.costs:
            writer.charts["cost"] = CostChart(
                curves, marks, terms.settings, *terms.costs, comparison._prevalence, first=first
            )
    rows = {
        name: (summaries[name].averages or {}).get("macro", summaries[name].measures)
        for name in order
    }
    rows |= {_COMBINED[name]: point.measures for name, point in (comparison.combined or {}).items()}
    panels = [name for name in (*RATES, "auc") if name in next(iter(rows.values()))]
    forest = [(name, [measures.get(panel) for panel in panels]) for name, measures in rows.items()]
    left_out = max(len(forest) - MOST_ROWS, 0)
    writer.charts["forest"] = ForestChart(
        [title_of(p) for p in panels], forest[:MOST_ROWS], left_out=left_out
    )
