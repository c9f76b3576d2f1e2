"""Intervals for classes, groups or models, side by side."""

import math
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from rich.cells import cell_len

from sensspec.output.figures import style
from sensspec.output.figures.lettering import distinct, lettered
from sensspec.output.model import ForestChart
from sensspec.output.terminal import wrap
from sensspec.stats.estimate import Estimate
from sensspec.stats.rounding import given_percent, number

_LABEL_WIDTH, _TITLE_WIDTH = 36, 22  # letters
_LETTER, _PANEL, _ROW, _MARGINS = 0.075, 2.5, 0.27, 1.25  # inches
_GUTTER = 0.18  # of a panel
_KINDS = {1: "one-sided bounds", 2: "intervals"}


def size(chart: ForestChart) -> tuple[float, float]:
    letters = min(max((cell_len(name) for name, _ in chart.rows), default=0), _LABEL_WIDTH)
    width = 0.7 + _LETTER * letters + _PANEL * len(chart.panels)
    return max(width, style.WIDTH), _MARGINS + _ROW * max(len(chart.rows), 2)


def paint(chart: ForestChart, ax: Axes) -> None:
    """`ax` holds the rows' names, and the panels are inset, so one axes is all that is needed."""
    names = distinct([name for name, _ in chart.rows], _LABEL_WIDTH)
    ax.set_yticks(range(len(names)), names, fontsize=style.SMALL)
    ax.set_ylim(max(len(names), 1) - 0.5, -0.5)
    ax.set_xticks([])
    ax.tick_params(length=0, pad=8)
    ax.spines[:].set_visible(False)
    ax.grid(False)
    for row in range(1, len(names), 2):
        ax.axhspan(row - 0.5, row + 0.5, color=style.GREY, alpha=0.08, linewidth=0)
    ax.set_xlabel(_footnote(chart), fontsize=style.SMALL, labelpad=22)

    step = 1 / (max(len(chart.panels), 1) - _GUTTER)
    for column, name in enumerate(chart.panels):
        panel = ax.inset_axes((column * step, 0, step * (1 - _GUTTER), 1))
        panel.set_ylim(ax.get_ylim())
        title = (lettered(part) for part in wrap(name, _TITLE_WIDTH)[:3])
        panel.set_title("\n".join(title), fontsize="medium")
        _panel(
            panel, [row[column] for _, row in chart.rows], chart.limits.get(name), chart.are_shares
        )


def _footnote(chart: ForestChart) -> str:
    kinds = {
        f"{given_percent(estimate.level)} {_KINDS[estimate.sides]}"
        for _, row in chart.rows
        for estimate in row
        if estimate is not None and not math.isnan(estimate.lower)
    }
    notes = [f"Bars: {' or '.join(sorted(kinds))}."] if kinds else []
    if chart.limits:
        notes.append(f"Dashed: {chart.line}.")
    if chart.left_out:
        notes.append(f"{chart.left_out:,} more left out.")
    return " ".join(notes)


def _panel(
    panel: Axes, estimates: Sequence[Estimate | None], limit: float | None, shares: bool
) -> None:
    style.frame(panel, "", "")
    panel.set_yticks([])
    panel.spines["left"].set_visible(False)
    panel.patch.set_visible(False)
    known = {row: estimate for row, estimate in enumerate(estimates) if estimate is not None}
    figures = [figure for e in known.values() for figure in (e.value, e.lower, e.upper)]
    shares |= any(estimate.denominator is not None for estimate in known.values())
    left, right = extent([*figures, math.nan if limit is None else limit], shares)
    panel.set_xlim(left, right)
    if shares:
        style.in_percent(panel.xaxis, ticks=5 if right - left > 0.05 else 3)
    else:
        panel.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    if limit is not None:
        panel.axvline(limit, **style.guide())

    for row, estimate in known.items():
        if not math.isfinite(estimate.value):
            middle = (left + right) / 2
            text = number(estimate.value)
            panel.text(middle, row, text, ha="center", va="center", size=style.SMALL, alpha=0.7)
            continue
        ends = [max(estimate.lower, left), min(estimate.upper, right)]
        panel.plot(ends, [row, row], **style.line(0), solid_capstyle="butt")
        panel.plot(estimate.value, row, "o", color=style.BLUE, markersize=5.5)
        if estimate.upper == math.inf:
            panel.plot(right, row, ">", color=style.BLUE, markersize=5, clip_on=False)


def extent(figures: Sequence[float], shares: bool) -> tuple[float, float]:
    finite = list(filter(math.isfinite, figures)) or [0, 1]
    low, high = min(finite), max(finite)
    margin = 0.06 * (high - low or abs(high) or 1)
    if shares:  # Stay near enough to 0 to 100% that no tick falls outside it.
        return max(low - 2 * margin, -margin), min(high + 2 * margin, 1 + margin)
    return low - margin, high + margin
