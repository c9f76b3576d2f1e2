"""The expected cost of errors as the threshold moves."""

from matplotlib.axes import Axes

from sensspec.measures.catalogue import OF_TABLE
from sensspec.output.figures import curves, style
from sensspec.output.figures.lettering import lettered
from sensspec.output.figures.score_axis import ScoreAxis
from sensspec.output.figures.scores import shade_broken
from sensspec.output.model import CostChart
from sensspec.output.stops import stops
from sensspec.values.checks import NOBODY, Threshold

_TITLE_WIDTH = 70


def paint(chart: CostChart, ax: Axes) -> None:
    """Models need not share a scale of scores, so several go by the share that they flag."""
    style.frame(ax, "Share of cases called positive", "Expected cost for one case")
    terms = chart.terms[0].upper() + chart.terms[1:]
    if chart.prevalence is not None:
        terms += f"; prevalence {100 * chart.prevalence:.4g}%"
    ax.set_title(lettered(terms, _TITLE_WIDTH), fontsize=style.SMALL, loc="right")
    flagged = OF_TABLE["flagged_share"].at(chart.prevalence)

    entries: list[style.Entry] = []
    broken: list[style.Entry] = []
    for index, name, curve in curves.drawable(chart):
        marks = curves.marks_on(chart, name)
        cost = chart.cost.along(curve).at(chart.prevalence)
        look, marked = style.line(index), [mark.threshold for _, mark in marks]
        tables = [curve.at(threshold).masses for threshold in marked]
        if len(chart.curves) == 1:
            axis = ScoreAxis(curve, marked)
            axis.apply(ax, "Threshold", name)
            thresholds: list[Threshold] = [NOBODY, *stops(curve, marked)]
            x, y = axis.positions(thresholds), [cost.of(curve.at(t).masses) for t in thresholds]
            places = axis.positions(marked).tolist()
            broken = shade_broken(chart, ax, axis)
        else:
            style.whole_range(ax, "x")
            outline = curves.outline(chart, name).cells()
            x, y = flagged.of(outline), cost.of(outline).tolist()
            places = [flagged.of(cells) for cells in tables]
        (line,) = ax.plot(x, y, **look)
        entries.append((line, curves.name_of(chart, name)))
        for (order, mark), place, cells in zip(marks, places, tables, strict=True):
            point = style.point(order, look["color"])
            (dot,) = ax.plot(place, cost.of(cells), **point, clip_on=False)
            entries.append((dot, curves.mark_label(chart, mark)))
    ax.set_ylim(bottom=0)
    curves.finish(chart, ax, entries + broken)
