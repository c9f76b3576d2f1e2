"""Intervals for classes, groups or models, side by side."""

import math
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, StrMethodFormatter
from rich.cells import cell_len

from sensspec.output.figures import style
from sensspec.output.figures.lettering import distinct, lettered
from sensspec.output.model import Flagged, ForestChart, Panel, Total
from sensspec.output.terminal import wrap
from sensspec.stats.estimate import Estimate
from sensspec.stats.rounding import given_percent, number

_LABEL_WIDTH, _ALONE_WIDTH, _TITLE_WIDTH = 30, 20, 22  # letters
_LETTER, _PANEL, _ROW, _MARGINS = 0.072, 1.85, 0.25, 1.25  # inches
_BETWEEN_BANDS, _NARROWEST, _KEY = 1.0, 3.9, 0.25
_GUTTER = 0.18  # of a panel
_KINDS = {1: "one-sided bounds", 2: "intervals"}


def size(chart: ForestChart) -> tuple[float, float]:
    bands = chart.bands()
    letters = max(map(cell_len, _names(chart).values()), default=0)
    width = 0.6 + _LETTER * letters + _PANEL * len(bands[0].panels)
    height = _MARGINS + sum(map(_height, bands)) + _BETWEEN_BANDS * (len(bands) - 1)
    height -= 0 if chart.has_key else _KEY
    return max(width, style.WIDTH if chart.across > 1 else _NARROWEST), height


def _height(band: ForestChart) -> float:
    return _ROW * max(len(band.rows), 2)


def _names(chart: ForestChart) -> dict[str, str]:
    names = [name for name, _ in chart.rows]
    width = _LABEL_WIDTH if chart.across > 1 else _ALONE_WIDTH
    return dict(zip(names, distinct(names, width), strict=True))


def paint(chart: ForestChart, ax: Axes) -> None:
    """Everything is inset, so one axes is all that is needed."""
    bands, names, host = chart.bands(), _names(chart), ax
    top = whole = sum(map(_height, bands)) + _BETWEEN_BANDS * (len(bands) - 1)
    for band in bands:
        if len(bands) > 1:
            ax.set_axis_off()
            top -= _height(band)
            host = ax.inset_axes((0, top / whole, 1, _height(band) / whole))
            top -= _BETWEEN_BANDS
        _band(band, host, names, len(bands[0].panels))
    if chart.has_key:
        lines = wrap(_footnote(chart), int(size(chart)[0] / _LETTER / 1.7))
        host.set_xlabel("\n".join(lines), fontsize=style.SMALL, labelpad=22)


def _band(chart: ForestChart, ax: Axes, names: dict[str, str], across: int) -> None:
    rows = [name for name, _ in chart.rows]
    ax.set_yticks(range(len(rows)), [names[name] for name in rows], fontsize=style.SMALL)
    for label, name in zip(ax.get_yticklabels(), rows, strict=True):
        label.set_fontweight("bold" if isinstance(name, Total) else "normal")
    ax.set_ylim(max(len(rows), 1) - 0.5, -0.5)
    ax.set_xticks([])
    ax.tick_params(length=0, pad=8)
    ax.spines[:].set_visible(False)
    ax.grid(False)
    for row in range(1, len(rows), 2):
        ax.axhspan(row - 0.5, row + 0.5, color=style.GREY, alpha=0.08, linewidth=0)
    step = 1 / (max(across, 1) - _GUTTER)
    for column, panel in enumerate(chart.panels):
        inset = ax.inset_axes((column * step, 0, step * (1 - _GUTTER), 1))
        inset.set_ylim(ax.get_ylim())
        title = (
            lettered(part) for part in wrap(lettered(panel.title, 60, escape=False), _TITLE_WIDTH)
        )
        inset.set_title("\n".join(title), fontsize=style.SMALL + 0.5)
        _panel(inset, panel, rows, [row[column] for _, row in chart.rows])


def _footnote(chart: ForestChart) -> str:
    kinds = {
        f"{given_percent(estimate.level)} {_KINDS[estimate.sides]}"
        for _, row in chart.rows
        for estimate in row
        if estimate is not None and not math.isnan(estimate.lower)
    }
    notes = [f"Bars: {' or '.join(sorted(kinds))}."] if kinds else []
    if any(panel.limit is not None for panel in chart.panels):
        notes.append(f"Dashed: {chart.line}.")
    if chart.left_out:
        notes.append(f"{chart.left_out:,} more left out.")
    return " ".join(notes)


def _panel(
    ax: Axes, panel: Panel, names: Sequence[str], estimates: Sequence[Estimate | None]
) -> None:
    style.frame(ax, "", "")
    ax.set_yticks([])
    ax.spines["left"].set_visible(False)
    ax.patch.set_visible(False)
    known = {row: estimate for row, estimate in enumerate(estimates) if estimate is not None}
    figures = [x for e in (*known.values(), *panel.beside) for x in (e.value, e.lower, e.upper)]
    left, right = extent(
        [*figures, math.nan if panel.limit is None else panel.limit], panel.unit == "share"
    )
    ax.set_xlim(left, right)
    _scale(ax, panel.unit, right - left)
    if panel.limit is not None:
        ax.axvline(panel.limit, **style.guide())

    for row, estimate in known.items():
        if not math.isfinite(estimate.value):
            middle = (left + right) / 2
            text = number(estimate.value)
            ax.text(middle, row, text, ha="center", va="center", size=style.SMALL, alpha=0.7)
            continue
        name = names[row]
        fails = isinstance(name, Flagged) and panel.title in name.panels
        colour = style.VERMILION if fails else style.BLUE
        ends = [max(estimate.lower, left), min(estimate.upper, right)]
        ax.plot(ends, [row, row], color=colour, linewidth=1.8, solid_capstyle="butt")
        marker = "X" if fails else "D" if isinstance(name, Total) else "o"
        ax.plot(estimate.value, row, marker, color=colour, markersize=7.5 if fails else 5.5)
        if estimate.upper == math.inf:
            ax.plot(right, row, ">", color=colour, markersize=5, clip_on=False)


def _scale(ax: Axes, unit: str, width: float) -> None:
    ticks = 4 if width > 0.05 else 2
    if unit == "share":
        style.in_percent(ax.xaxis, ticks=ticks)
        return
    ticks = 3 if unit == "count" else ticks
    ax.xaxis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10], integer=unit == "count"))
    if unit == "points":
        ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{round(100 * x, 9) + 0:g}"))
    elif unit == "count":
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))


def extent(figures: Sequence[float], shares: bool) -> tuple[float, float]:
    finite = list(filter(math.isfinite, figures)) or [0, 1]
    low, high = min(finite), max(finite)
    margin = 0.06 * (high - low or abs(high) or 1)
    if shares:  # Stay near enough to 0 to 100% that no tick falls outside it.
        return max(low - 2 * margin, -margin), min(high + 2 * margin, 1 + margin)
    return low - margin, high + margin
