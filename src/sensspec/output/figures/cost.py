"""The expected cost of errors as the threshold moves."""

from matplotlib.axes import Axes

from sensspec.measures.catalogue import OF_TABLE
from sensspec.output.figures import curves, style
from sensspec.output.figures.lettering import plot_text
from sensspec.output.figures.score_axis import ScoreAxis
from sensspec.output.figures.scores import hatch_broken_constraints
from sensspec.output.model import CostChart
from sensspec.output.stops import round_thresholds
from sensspec.values.checks import NOBODY, Threshold

_TITLE_WIDTH = 70


def paint_cost(chart: CostChart, ax: Axes) -> None:
    """Plot cost against the threshold; or, as models' scales differ, against the share flagged."""
    style.label_axes(ax, "Share of cases called positive", "Expected cost for one case")
    terms = chart.terms[0].upper() + chart.terms[1:]
    if chart.prevalence is not None:
        terms += f"; prevalence {100 * chart.prevalence:.4g}%"
    ax.set_title(plot_text(terms, _TITLE_WIDTH), fontsize=style.SMALL_FONT, loc="right")
    flagged = OF_TABLE["flagged_share"].at(chart.prevalence)

    entries: list[style.LegendEntry] = []
    broken: list[style.LegendEntry] = []
    for index, name, curve in curves.drawable_curves(chart):
        marks = curves.marks_on(chart, name)
        cost = chart.cost.along(curve).at(chart.prevalence)
        look, marked = style.line_style(index), [mark.threshold for _, mark in marks]
        tables = [curve.at(threshold).masses for threshold in marked]
        if len(chart.curves) == 1:
            axis = ScoreAxis(curve, marked)
            axis.apply(ax, "Threshold", name)
            thresholds: list[Threshold] = [NOBODY, *round_thresholds(curve, marked)]
            x, y = axis.positions(thresholds), [cost.of(curve.at(t).masses) for t in thresholds]
            places = axis.positions(marked).tolist()
            broken = hatch_broken_constraints(chart, ax, axis)
        else:
            style.whole_range(ax, "x")
            outline = curves.thinned_curve(chart, name).cells()
            x, y = flagged.of(outline), cost.of(outline).tolist()
            places = [flagged.of(cells) for cells in tables]
        (line,) = ax.plot(x, y, **look)
        entries.append((line, curves.curve_label(chart, name)))
        for (order, mark), place, cells in zip(marks, places, tables, strict=True):
            point = style.point_style(order, look["color"])
            (dot,) = ax.plot(place, cost.of(cells), **point, clip_on=False)
            entries.append((dot, curves.mark_label(chart, mark)))
    ax.set_ylim(bottom=0)
    curves.add_curve_legend(chart, ax, entries + broken)
