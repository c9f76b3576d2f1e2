"""The charts of a study's design: the flow of participants, and the sample size."""

from functools import partial
from typing import Any

from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from sensspec.output.figures import style
from sensspec.output.figures.style import plot_text
from sensspec.output.flow_layout import LINE, PADDING, FlowLayout
from sensspec.output.model import FlowChart, PlanChart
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
