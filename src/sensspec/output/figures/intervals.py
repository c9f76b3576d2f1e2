"""The charts of many estimates with their intervals: the forest plot and the time series."""

import math
from collections.abc import Sequence
from itertools import accumulate, zip_longest
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.ticker import FuncFormatter
from rich.cells import cell_len

from sensspec.measures.curve_intervals import FEW_CASES
from sensspec.output.figures import style
from sensspec.output.figures.style import plot_text, shortened, tick_labels
from sensspec.output.model import ForestChart, Panel, RowName, Shift, TimeChart, TimePoint, Total
from sensspec.output.terminal import wrap
from sensspec.stats.distributions import Floats
from sensspec.stats.estimate import Estimate
from sensspec.stats.rounding import UNDEFINED, given_percent, number

# The forest plot: intervals for classes, groups or models, side by side.

_ROW_LABEL_WIDTH, _PHONE_LABEL_WIDTH, _TITLE_WIDTH = 30, 20, 22  # letters
_LETTER, _PANEL_WIDTH, _ROW_HEIGHT, _FOREST_MARGINS = 0.072, 1.85, 0.25, 1.25  # inches
_BETWEEN_PANEL_ROWS, _NARROWEST, _LEGEND_HEIGHT = 1.0, 3.9, 0.25  # inches
_GUTTER = 0.18  # of a panel
_INTERVAL_KINDS = {1: "one-sided bounds", 2: "intervals"}


def forest_size(chart: ForestChart) -> tuple[float, float]:
    panel_rows = chart.panel_rows()
    letters = max(map(cell_len, _row_labels(chart).values()), default=0)
    width = 0.6 + _LETTER * letters + _PANEL_WIDTH * len(panel_rows[0].panels)
    width += sum(_text_widths(chart))
    gaps = _BETWEEN_PANEL_ROWS * (len(panel_rows) - 1)
    height = _FOREST_MARGINS + sum(map(_panel_row_height, panel_rows)) + gaps
    height -= 0 if chart.has_legend else _LEGEND_HEIGHT
    return max(width, style.WIDTH if chart.across > 1 else _NARROWEST), height


def _text_widths(chart: ForestChart) -> list[float]:
    """Return the inches of each column of text."""
    columns = zip_longest(*chart.beside, fillvalue="")
    return [_LETTER * (max(map(cell_len, column)) + 2) for column in columns]


def _panel_row_height(panel_row: ForestChart) -> float:
    return _ROW_HEIGHT * max(len(panel_row.rows), 2)


def _row_labels(chart: ForestChart) -> dict[str, str]:
    names = [name for name, _ in chart.rows]
    width = _ROW_LABEL_WIDTH if chart.across > 1 else _PHONE_LABEL_WIDTH
    return dict(zip(names, tick_labels(names, width), strict=True))


def paint_forest(chart: ForestChart, ax: Axes) -> None:
    """Draw a forest plot. Its panels are insets, so it needs only one `Axes`."""
    panel_rows, names, host = chart.panel_rows(), _row_labels(chart), ax
    gaps = _BETWEEN_PANEL_ROWS * (len(panel_rows) - 1)
    top = whole = sum(map(_panel_row_height, panel_rows)) + gaps
    for panel_row in panel_rows:
        if len(panel_rows) > 1:
            ax.set_axis_off()
            top -= _panel_row_height(panel_row)
            host = ax.inset_axes((0, top / whole, 1, _panel_row_height(panel_row) / whole))
            top -= _BETWEEN_PANEL_ROWS
        _draw_panel_row(panel_row, host, names, len(panel_rows[0].panels))
    if chart.has_legend:
        lines = wrap(_forest_footnote(chart), int(forest_size(chart)[0] / _LETTER / 1.7))
        host.set_xlabel("\n".join(lines), fontsize=style.SMALL_FONT, labelpad=22)


def _draw_panel_row(chart: ForestChart, ax: Axes, names: dict[str, str], across: int) -> None:
    """Draw the rows' names and stripes, and one row of panels beside them."""
    rows = [name for name, _ in chart.rows]
    ax.set_yticks(range(len(rows)), [names[name] for name in rows], fontsize=style.SMALL_FONT)
    for label, name in zip(ax.get_yticklabels(), rows, strict=True):
        label.set_fontweight("bold" if isinstance(name, Total) else "normal")
    ax.set_ylim(max(len(rows), 1) - 0.5, -0.5)
    ax.set_xticks([])
    ax.tick_params(length=0, pad=8)
    ax.spines[:].set_visible(False)
    ax.grid(False)
    for row in range(1, len(rows), 2):
        ax.axhspan(row - 0.5, row + 0.5, color=style.GREY, alpha=0.08, linewidth=0)
    widths = _text_widths(chart)
    whole, left = sum(widths) + _PANEL_WIDTH * max(across, 1), 0.0
    for row, texts in enumerate(chart.beside, -1):
        for end, text in zip(accumulate(widths), texts, strict=False):
            place = end / whole, row - 0.1 * (row < 0)
            look: dict[str, Any] = {"ha": "right", "va": "center", "size": style.SMALL_FONT}
            ax.text(*place, text, transform=ax.get_yaxis_transform(), **look)
        left = (sum(widths) + 2 * _LETTER) / whole
    step = (1 - left) / (max(across, 1) - _GUTTER)
    for column, panel in enumerate(chart.panels):
        inset = ax.inset_axes((left + column * step, 0, step * (1 - _GUTTER), 1))
        inset.set_ylim(ax.get_ylim())
        title = map(plot_text, wrap(plot_text(panel.title, 60, escape=False), _TITLE_WIDTH))
        inset.set_title("\n".join(title), fontsize=style.SMALL_FONT + 0.5)
        _draw_forest_panel(inset, panel, rows, [row[column] for _, row in chart.rows])


def _is_small(name: str) -> bool:
    return isinstance(name, RowName) and name.is_small


def _forest_footnote(chart: ForestChart) -> str:
    kinds = {
        f"{given_percent(estimate.level)} {_INTERVAL_KINDS[estimate.sides]}"
        for _, row in chart.rows
        for estimate in row
        if estimate is not None and not math.isnan(estimate.lower)
    }
    notes = [f"Bars: {' or '.join(sorted(kinds))}."] if kinds else []
    if any(panel.limit is not None for panel in chart.panels):
        notes.append(f"Dashed: {chart.line}.")
    if any(_is_small(name) for name, _ in chart.rows):
        notes.append(f"Hollow: {FEW_CASES}.")
    if chart.left_out:
        notes.append(f"{chart.left_out:,} more left out.")
    return " ".join(notes)


def _draw_forest_panel(
    ax: Axes, panel: Panel, names: Sequence[str], estimates: Sequence[Estimate | None]
) -> None:
    """Draw each row's estimate and interval for one measure."""
    style.label_axes(ax, "", "")
    ax.set_yticks([])
    ax.spines["left"].set_visible(False)
    ax.patch.set_visible(False)
    known = {row: estimate for row, estimate in enumerate(estimates) if estimate is not None}
    values = [x for e in (*known.values(), *panel.also_spans) for x in (e.value, e.lower, e.upper)]
    left, right = axis_limits(
        [*values, math.nan if panel.limit is None else panel.limit], panel.unit == "share"
    )
    ax.set_xlim(left, right)
    _set_forest_ticks(ax, panel.unit, right - left)
    if panel.limit is not None:
        ax.axvline(panel.limit, **style.guide_style())

    for row, estimate in known.items():
        if not math.isfinite(estimate.value):
            middle = (left + right) / 2
            text = number(estimate.value)
            ax.text(middle, row, text, ha="center", va="center", size=style.SMALL_FONT, alpha=0.7)
            continue
        name = names[row]
        fails = isinstance(name, RowName) and panel.title in name.panels
        colour = style.VERMILION if fails else style.BLUE
        ends = [max(estimate.lower, left), min(estimate.upper, right)]
        ax.plot(ends, [row, row], color=colour, linewidth=1.8, solid_capstyle="butt")
        marker = "X" if fails else "D" if isinstance(name, Total) else "o"
        fill = ax.get_facecolor() if _is_small(name) else colour
        ax.plot(estimate.value, row, marker, color=colour, mfc=fill, ms=7.5 if fails else 5.5)
        if estimate.upper == math.inf:
            ax.plot(right, row, ">", color=colour, markersize=5, clip_on=False)


def _set_forest_ticks(ax: Axes, unit: str, width: float) -> None:
    """Set the ticks of a panel's axis, whose range is `width` in its `unit`."""
    ticks = 4 if width > 0.05 else 2
    if unit == "share":
        style.in_percent(ax.xaxis, ticks=ticks)
    elif unit == "count":
        style.in_counts(ax.xaxis, 3)
    else:
        style.round_ticks(ax.xaxis, ticks)
    if unit == "points":
        ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{round(100 * x, 9) + 0:g}"))


def axis_limits(values: Sequence[float], shares: bool) -> tuple[float, float]:
    """Return limits that hold all the finite `values`, with a margin."""
    finite = list(filter(math.isfinite, values)) or [0, 1]
    low, high = min(finite), max(finite)
    margin = 0.06 * (high - low or abs(high) or 1)
    if shares:  # Stay near enough to 0 to 100% that no tick falls outside it.
        return max(low - 2 * margin, -margin), min(high + 2 * margin, 1 + margin)
    return low - margin, high + margin


# Measures over time, above the number of cases in each period.

_TIMELINE_WIDTH, _PHONE_WIDTH, _TIMELINE_MARGINS = 7.6, 4.4, 0.75  # inches
_PANEL_HEIGHT, _COUNTS_HEIGHT, _TITLE_HEIGHT = 1.45, 0.5, 0.58  # inches
_FIRST_TITLE_HEIGHT = 0.36  # inches; the others have the periods of the panel above them too
_LETTERS_ON_AXIS, _NAME_WIDTH = 80, 26
_FEW_PERIODS, _MOST_TIMES_LARGEST_VALUE = 60, 2
_BAR_WIDTH, _DODGE = 0.8, 0.5  # of a period


def timeline_size(chart: TimeChart) -> tuple[float, float]:
    height = _TIMELINE_MARGINS + sum(x + _TITLE_HEIGHT for x in _panel_heights(chart))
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
    heights, panels = _panel_heights(chart), list[Axes]()
    top = whole = sum(heights) + _TITLE_HEIGHT * (len(heights) - 1) + _FIRST_TITLE_HEIGHT
    for title, height in zip(
        [*(m.title for m in chart.panels), *chart.counted], heights, strict=True
    ):
        top -= height + (_TITLE_HEIGHT if panels else _FIRST_TITLE_HEIGHT)
        panel = ax.inset_axes((0, top / whole, 1, height / whole))
        style.label_axes(panel, "", "")
        panel.set_title(plot_text(title), fontsize="medium", loc="left", pad=4)
        panel.set_xlim(first - margin, last + margin)
        panel.set_xticks(ticks, [names[tick] for tick in ticks])
        panels.append(panel)
    panels[-1].set_xlabel(plot_text(chart.axis), fontsize=style.SMALL_FONT)

    thin = min(1.0, (_FEW_PERIODS / (last - first + 1)) ** 0.5)
    for index, panel in enumerate(panels[: len(chart.panels)]):
        entries = _draw_measure_panel(panel, chart, index, thin)
    drawn = [
        _draw_shift(x, y, first, last) for x, y in zip(panels, chart.shifts, strict=False) if y
    ]
    entries += drawn[:1]
    for index, panel in enumerate(panels[len(chart.panels) :]):
        _draw_case_counts(panel, list(chart.series.values()), index)
    style.legend(ax, entries, note="\n".join(chart.notes) or None)


def _draw_shift(panel: Axes, shift: Shift, first: int, last: int) -> style.LegendEntry:
    """Draw the levels before and after a change, and shade where it may have come."""
    x = [first - 0.5, shift.since - 0.5, shift.since - 0.5, last + 0.5]
    y = [shift.before, shift.before, shift.after, shift.after]
    panel.axvspan(shift.earliest - 0.6, shift.latest - 0.4, color=style.VERMILION, alpha=0.15, lw=0)
    return panel.plot(x, y, color=style.VERMILION, linewidth=1.6)[0], "A lasting change"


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
    for order, (line, (value, lower, upper)) in enumerate(
        zip(chart.series.values(), found, strict=True)
    ):
        ordinals = np.array([each.ordinal for each in line], np.float64)
        x = ordinals + _DODGE * (order - (count - 1) / 2) / count
        colour = style.line_style(order)["color"]
        bars: dict[str, Any] = {
            "linewidth": 1.3 if thin == 1 else 2.5 * thin,
            "alpha": 0.6 * thin**0.5,
        }
        panel.vlines(x, lower, np.minimum(upper, high), color=colour, **bars)
        look: dict[str, Any] = style.line_style(order) | {
            "linewidth": 1.3 * thin,
            "markersize": max(4.5 * thin, 1.2),
        }
        if thin < 1:  # The dots show a trend that a line between them would hide.
            look |= {"color": to_rgba(colour, thin), "mfc": colour, "mec": colour}
        gaps = np.flatnonzero(np.diff(ordinals) > 1) + 1
        finite = np.where(np.isinf(value), np.nan, value)
        points = (np.insert(each, gaps, np.nan) for each in (x, finite))
        (drawn,) = panel.plot(*points, marker=style.point_style(order, colour)["marker"], **look)
        if len(beyond := x[upper > high]):
            panel.plot(beyond, [high] * len(beyond), "^", color=colour, markersize=4, clip_on=False)
        name = labels[order] or "Each period"
        entries.append((drawn, f"{name}, with {level} intervals"))
    if all(np.isnan(each).all() for each in found):
        panel.set_yticks([])
        style.say_empty(panel, f"It is {UNDEFINED} in every period.")
    overall = chart.overall[index] if np.isfinite(chart.overall[index]) else np.nan
    return [*entries, (panel.axhline(overall, **style.guide_style()), chart.line)]


def _draw_case_counts(panel: Axes, series: Sequence[Sequence[TimePoint]], index: int) -> None:
    """Draw bars stacked by series, as one shape, which draws a thousand as fast as ten."""
    ordinals = np.unique([each.ordinal for line in series for each in line])
    x = (ordinals[:, None] + np.array([-_BAR_WIDTH / 2, _BAR_WIDTH / 2, _BAR_WIDTH / 2])).ravel()
    base: Floats = np.zeros(len(ordinals))
    for order, line in enumerate(series):
        top = base.copy()
        top[np.searchsorted(ordinals, [x.ordinal for x in line])] += [x.cases[index] for x in line]
        colour = style.line_style(order)["color"] if len(series) > 1 else style.GREY
        ends = (np.c_[each, each, each + np.nan].ravel() for each in (base, top))
        panel.fill_between(x, *ends, color=colour, linewidth=0.2)
        base = top
    panel.set_ylim(0, max(base.max(), 1) * 1.05)
    style.in_counts(panel.yaxis, 3)
