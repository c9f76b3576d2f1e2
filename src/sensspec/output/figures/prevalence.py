"""PPV and NPV against prevalence, for one 2x2 table."""

import numpy as np
from matplotlib.axes import Axes

from sensspec.counts.scarce_truth import KnownRates
from sensspec.measures.catalogue import NPV, OF_TABLE, PPV
from sensspec.output.figures import style
from sensspec.output.figures.curves import NEEDS_BOTH_CLASSES
from sensspec.output.figures.style import RARE_PREVALENCE
from sensspec.output.model import PrevalenceChart
from sensspec.stats.rounding import given_percent, percent

_PREVALENCE_STEPS = 80


def paint_prevalence(chart: PrevalenceChart, ax: Axes) -> None:
    table, settings = chart.table, chart.settings
    style.label_axes(ax, "Prevalence", "Share of calls that are right")
    style.whole_range(ax, "x")
    style.whole_range(ax, "y")
    observed = OF_TABLE["prevalence"].of_table(table)
    if not 0 < observed < 1:
        style.say_empty(ax, NEEDS_BOTH_CLASSES)
        return
    marked = chart.prevalence or observed
    # Even steps in the log odds crowd at both ends, where the lines bend.
    odds = np.geomspace(
        min(marked / 10, 1e-3 if marked < RARE_PREVALENCE else 1e-4), 1e4, _PREVALENCE_STEPS
    )
    x = np.union1d(odds / (1 + odds), np.linspace(0.02, 0.98, 49))
    if marked < RARE_PREVALENCE:
        ax.set_xlim(x[0], 1)
        style.logarithmic(ax, "x")

    lines = {m.title: [m.estimate(table, settings, p) for p in x.tolist()] for m in (PPV, NPV)}
    entries = style.banded_lines(ax, x, lines)
    if isinstance(table, KnownRates) and chart.prevalence is None:
        style.legend(ax, entries)
        return
    for number, measure in enumerate((PPV, NPV)):
        value = measure.of_table(table, marked)
        ax.plot(marked, value, **style.point_style(0, style.line_style(number)["color"]))
    label = (
        f"Prevalence in the sample: {percent(marked)}"
        if chart.prevalence is None
        else f"Prevalence given: {given_percent(marked)}"
    )
    style.legend(ax, [*entries, (ax.axvline(marked, **style.guide_style(1)), label)])
