"""The charts of whole studies: the flow of participants, the sample size, and a review's ROC."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from sensspec.output.figures import style
from sensspec.output.figures.style import plot_text
from sensspec.output.flow_layout import LINE, PADDING, FlowLayout
from sensspec.output.model import FlowChart, PlanChart, SummaryRocChart
from sensspec.stats.rounding import given_percent

# The participant flow diagram.

_FONT = style.SMALL_FONT - 0.5
_LONGEST_LABEL, _MARGIN, _EDGE = 80, 0.25, 0.03  # letters, and inches


def _laid_out(chart: FlowChart) -> FlowLayout:
    return FlowLayout(chart, partial(plot_text, width=_LONGEST_LABEL, escape=False))


def flow_size(chart: FlowChart) -> tuple[float, float]:
    layout = _laid_out(chart)
    return layout.width + _MARGIN, layout.height + _MARGIN


def paint_flow(chart: FlowChart, ax: Axes) -> None:
    layout = _laid_out(chart)
    look: dict[str, Any] = {"color": rcParams["text.color"], "linewidth": 0.8}
    ax.set_axis_off()
    ax.set(xlim=(-_EDGE, layout.width + _EDGE), ylim=(layout.height + _EDGE, -_EDGE))
    for left, top, width, height, paragraphs, is_lost in layout.boxes:
        dashes = "--" if is_lost else "-"
        ax.add_patch(Rectangle((left, top), width, height, fill=False, linestyle=dashes, **look))
        lines = ((line, each.is_heading) for each in paragraphs for line in each.lines)
        for number, (line, is_heading) in enumerate(lines):
            place = left + PADDING, top + PADDING + LINE * (number + 0.55)
            weight = "bold" if is_heading else "normal"
            ax.text(*place, plot_text(line), size=_FONT, va="center", weight=weight)
    head = {"arrowstyle": "-|>", "shrinkA": 0, "shrinkB": 0, "mutation_scale": 8}
    for start, end, is_arrow in layout.strokes:
        if is_arrow:
            ax.annotate("", end, start, arrowprops=head | look)
        else:
            ax.plot(*zip(start, end, strict=True), **look)


# The half-width or the power against sample size.


def paint_plan(chart: PlanChart, ax: Axes) -> None:
    style.label_axes(ax, "Cases in the study", plot_text(chart.y_label))
    entries: list[style.LegendEntry] = [
        (
            ax.plot(chart.totals, shares, **style.line_style(number))[0],
            plot_text(name, 48, escape=False),
        )
        for number, (name, shares) in enumerate(chart.lines.items())
    ]
    ax.axhline(chart.target, **style.guide_style(1))
    ax.axvline(chart.total, **style.guide_style(1))
    (needed,) = ax.plot(chart.total, chart.target, **style.point_style(0, "white"))
    entries.append((needed, f"{chart.total:,} cases reach {given_percent(chart.target)}"))
    ax.set_ylim(0, min(ax.get_ylim()[1], 1.02))
    style.in_percent(ax.yaxis)
    style.in_counts(ax.xaxis, 5)
    style.legend(ax, entries)


# The studies of a review, and their summary.


def paint_summary_roc(chart: SummaryRocChart, ax: Axes) -> None:
    style.label_axes(ax, "Specificity", "Sensitivity")
    style.whole_range(ax, "x", reverse=True)
    style.whole_range(ax, "y")
    ax.plot([1, 0], [0, 1], **style.guide_style(1))
    largest = max(sum(x) for counts, _ in chart.groups.values() for x in counts)
    names, level = style.shortened(chart.groups, 26), given_percent(chart.settings.level)
    entries: list[style.LegendEntry] = []
    for number, (name, (counts, (sensitivity, specificity))) in enumerate(chart.groups.items()):
        colour, (tp, fp, fn, tn) = style.line_style(number)["color"], np.array(counts, np.float64).T
        look = {"marker": style.point_style(number, colour)["marker"], "linewidths": 1}
        with np.errstate(invalid="ignore"):
            places = tn / (fp + tn), tp / (tp + fn)
        sizes = 14 + 110 * np.sqrt((tp + fp + fn + tn) / largest)
        marks = ax.scatter(*places, sizes, facecolors="none", edgecolors=colour, alpha=0.8, **look)
        summary = style.point_with_intervals(ax, specificity, sensitivity, number, colour)
        entries += [] if name else [(marks, "Studies")]
        entries.append((summary, f"{names[name] or 'Summary'}, with {level} intervals"))
    if chart.curve:
        line = ax.plot(*zip(*chart.curve, strict=True), **style.line_style(0))[0]
        entries.append((line, "Summary curve"))
    if chart.new_study and not np.isnan(chart.new_study).any():
        (low, high), (left, right) = chart.new_study
        box = [left, left, right, right, left], [low, high, high, low, low]
        entries.append((ax.plot(*box, **style.guide_style())[0], f"{level} prediction intervals"))
    style.legend(ax, entries)
