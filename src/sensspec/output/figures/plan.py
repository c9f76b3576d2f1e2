"""The half-width or the power against sample size."""

from matplotlib.axes import Axes

from sensspec.output.figures import style
from sensspec.output.figures.lettering import plot_text
from sensspec.output.model import PlanChart
from sensspec.stats.rounding import given_percent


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
