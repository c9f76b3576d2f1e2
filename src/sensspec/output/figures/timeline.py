"""Measures over time, above the number of cases in each period."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from sensspec.output.figures import style
from sensspec.output.figures.forest import axis_limits
from sensspec.output.figures.lettering import plot_text, shortened
from sensspec.output.model import TimeChart, TimePoint
from sensspec.stats.distributions import Floats
from sensspec.stats.rounding import UNDEFINED, given_percent

_TIMELINE_WIDTH, _PHONE_WIDTH, _TIMELINE_MARGINS = 7.6, 4.4, 0.75  # inches
_PANEL_HEIGHT, _COUNTS_HEIGHT, _TITLE_HEIGHT = 1.45, 0.5, 0.36  # inches
_LETTERS_ON_AXIS, _NAME_WIDTH = 80, 26
_FEW_PERIODS, _MOST_TIMES_LARGEST_VALUE = 60, 2
_BAR_WIDTH, _DODGE = 0.8, 0.5  # of a period


def timeline_size(chart: TimeChart) -> tuple[float, float]:
    key = len(chart.series) + 1 + len(chart.notes)
    height = (
        _TIMELINE_MARGINS
        + sum(x + _TITLE_HEIGHT for x in _panel_heights(chart))
        + style.LEGEND_ROW * key
    )
    return _PHONE_WIDTH if chart.is_narrow else _TIMELINE_WIDTH, height


def _panel_heights(chart: TimeChart) -> list[float]:
    return [_PANEL_HEIGHT] * len(chart.panels) + [_COUNTS_HEIGHT] * len(chart.counted)


def paint_timeline(chart: TimeChart, ax: Axes) -> None:
    """Draw measures over time. The panels are insets, so it needs only one `Axes`."""
    names = {each.ordinal: each.name for line in chart.series.values() for each in line}
    first, last = min(names), max(names)
    margin, ticks = (
        max(0.6, 0.015 * (last - first)),
        _period_ticks(names, _LETTERS_ON_AXIS * timeline_size(chart)[0] / _TIMELINE_WIDTH),
    )
    ax.set_axis_off()
    heights, panels = _panel_heights(chart), []
    top = whole = sum(heights) + _TITLE_HEIGHT * len(heights)
    for title, height in zip(
        [*(m.title for m in chart.panels), *chart.counted], heights, strict=True
    ):
        top -= _TITLE_HEIGHT + height
        panel = ax.inset_axes((0, top / whole, 1, height / whole))
        style.label_axes(panel, "", "")
        panel.set_title(plot_text(title), fontsize="medium", loc="left", pad=4)
        panel.set_xlim(first - margin, last + margin)
        panel.set_xticks(ticks, [names[tick] for tick in ticks])
        panel.tick_params(labelbottom=False)
        panels.append(panel)
    panels[-1].tick_params(labelbottom=True)
    panels[-1].set_xlabel(plot_text(chart.axis), fontsize=style.SMALL_FONT)

    thin = min(1.0, (_FEW_PERIODS / (last - first + 1)) ** 0.5)
    for index, panel in enumerate(panels[: len(chart.panels)]):
        entries = _draw_measure_panel(panel, chart, index, thin)
    for index, panel in enumerate(panels[len(chart.panels) :]):
        _draw_case_counts(panel, list(chart.series.values()), index)
    style.legend(ax, entries, note="\n".join(map(plot_text, chart.notes)) or None)


def _period_ticks(names: dict[int, str], letters: float) -> list[int]:
    """Choose ticks among the periods, from the latest back, as far apart as their names need."""
    room = (max(names) - min(names) + 1) * (len(names[max(names)]) + 3) / letters
    ticks: list[int] = []
    for ordinal in sorted(names, reverse=True):
        if not ticks or ticks[-1] - ordinal >= room:
            ticks.append(ordinal)
    return ticks[::-1]


def _draw_measure_panel(
    panel: Axes, chart: TimeChart, index: int, thin: float
) -> list[style.LegendEntry]:
    """Draw one measure for each series, and return the entries for a legend.

    `thin` scales the lines and dots. It is under 1 where there are so many periods that the bars
    merge into a band.
    """
    measure, count = chart.panels[index], len(chart.series)
    found = [
        np.array([(e.value, e.lower, e.upper) for e in (x.estimates[index] for x in line)]).T
        for line in chart.series.values()
    ]
    numbers = np.concatenate(found, axis=1)
    values = numbers[0][np.isfinite(numbers[0])]
    if not measure.is_share and values.max(initial=0) > 1:  # A ratio's limits can dwarf its values.
        numbers = np.minimum(numbers, _MOST_TIMES_LARGEST_VALUE * values.max())
    low, high = axis_limits([*numbers.ravel().tolist(), chart.overall[index]], measure.is_share)
    panel.set_ylim(low, high)
    if measure.is_share:
        style.in_percent(panel.yaxis, ticks=4)
    else:
        style.round_ticks(panel.yaxis, 4)

    level = given_percent(chart.level)
    labels = list(shortened(chart.series, _NAME_WIDTH).values())
    entries: list[style.LegendEntry] = []
    for number, (line, (value, lower, upper)) in enumerate(
        zip(chart.series.values(), found, strict=True)
    ):
        ordinals = np.array([each.ordinal for each in line], np.float64)
        x = ordinals + _DODGE * (number - (count - 1) / 2) / count
        colour = style.line_style(number)["color"]
        bars: dict[str, Any] = {
            "linewidth": 1.3 if thin == 1 else 2.5 * thin,
            "alpha": 0.6 * thin**0.5,
        }
        panel.vlines(x, lower, np.minimum(upper, high), color=colour, **bars)
        look: dict[str, Any] = style.line_style(number) | {
            "linewidth": 1.3 * thin,
            "markersize": max(4.5 * thin, 1.2),
        }
        if thin < 1:  # The dots show a trend that a line between them would hide.
            look |= {"color": to_rgba(colour, thin), "mfc": colour, "mec": colour}
        gaps = np.flatnonzero(np.diff(ordinals) > 1) + 1
        finite = np.where(np.isinf(value), np.nan, value)
        points = (np.insert(each, gaps, np.nan) for each in (x, finite))
        (drawn,) = panel.plot(*points, marker=style.point_style(number, colour)["marker"], **look)
        if len(beyond := x[upper > high]):
            panel.plot(beyond, [high] * len(beyond), "^", color=colour, markersize=4, clip_on=False)
        name = labels[number] or "Each period"
        entries.append((drawn, f"{name}, with {level} intervals"))
    if all(np.isnan(each).all() for each in found):
        panel.set_yticks([])
        style.say_empty(panel, f"It is {UNDEFINED} in every period.")
    overall = chart.overall[index] if np.isfinite(chart.overall[index]) else np.nan
    return [*entries, (panel.axhline(overall, **style.guide_style()), "All the data")]


def _draw_case_counts(panel: Axes, series: Sequence[Sequence[TimePoint]], index: int) -> None:
    """Draw bars stacked by series, as one shape, which draws a thousand as fast as ten."""
    ordinals = np.unique([each.ordinal for line in series for each in line])
    x = (ordinals[:, None] + np.array([-_BAR_WIDTH / 2, _BAR_WIDTH / 2, _BAR_WIDTH / 2])).ravel()
    base: Floats = np.zeros(len(ordinals))
    for number, line in enumerate(series):
        top = base.copy()
        top[np.searchsorted(ordinals, [x.ordinal for x in line])] += [x.cases[index] for x in line]
        colour = style.line_style(number)["color"] if len(series) > 1 else style.GREY
        ends = (np.c_[each, each, each + np.nan].ravel() for each in (base, top))
        panel.fill_between(x, *ends, color=colour, linewidth=0.2)
        base = top
    panel.set_ylim(0, max(base.max(), 1) * 1.05)
    style.in_counts(panel.yaxis, 3)
