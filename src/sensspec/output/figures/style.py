"""The style that the figures share. Lines differ in dash as well as colour, to read in grey."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from matplotlib import rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import (
    FuncFormatter,
    LogLocator,
    MaxNLocator,
    NullLocator,
    StrMethodFormatter,
)
from matplotlib.transforms import ScaledTranslation

from sensspec.output.figures.lettering import plot_text
from sensspec.stats.distributions import Floats
from sensspec.stats.estimate import Estimate
from sensspec.stats.rounding import UNDEFINED, given_percent

WIDTH, HEIGHT, LEGEND_ROW = 5.4, 4.3, 0.2  # inches
SMALL_FONT = 9  # points

# The palette of Okabe and Ito, which stays distinct under the common kinds of colour blindness.
BLUE, VERMILION = "#0072b2", "#d55e00"
GREY = "#858b92"
_COLOURS = (BLUE, VERMILION, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", GREY, "#8c6d31")
_DASHES = ((), (4, 1.5), (1, 1.2), (5, 1.3, 1, 1.3), (8, 2), (2, 2), (4, 1, 1, 1, 1, 1), (1, 3))
MOST_LINES = len(_COLOURS)
_MARKERS = "osD^vPX*"
_FEW_POINTS = 20
RARE_PREVALENCE = 0.02  # below this the axis is logarithmic, or a point is lost at its edge
_BELOW_AXIS_LABEL = 0.52  # inches

LegendEntry = tuple[Artist, str]


def line_style(number: int) -> dict[str, Any]:
    """Return Matplotlib's keywords for the line of this number."""
    number %= MOST_LINES
    return {
        "color": _COLOURS[number],
        "linestyle": (0, _DASHES[number]),
        "linewidth": 1.8,
        "markersize": 4,
    }


def point_style(number: int, colour: str) -> dict[str, Any]:
    """Return Matplotlib's keywords for a point that stands out from the line under it."""
    return {
        "marker": _MARKERS[number % len(_MARKERS)],
        "markersize": 6.5,
        "markerfacecolor": colour,
        "markeredgecolor": rcParams["text.color"],
        "linestyle": "none",
        "zorder": 4,
    }


def guide_style(number: int = 0) -> dict[str, Any]:
    """Return Matplotlib's keywords for a thin reference line."""
    return line_style(number + 1) | {
        "color": rcParams["text.color"],
        "linewidth": 0.9,
        "alpha": 0.7,
    }


def label_axes(ax: Axes, x_label: str, y_label: str) -> None:
    """Label the axes, and make the box and the grid faint."""
    ax.set_xlabel(x_label)
    ax.set_ylabel(y_label)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(color=GREY, labelsize=SMALL_FONT)
    ax.grid(color=GREY, alpha=0.2, linewidth=0.6)
    ax.set_axisbelow(True)


def round_ticks(axis: Axis, ticks: int, *, integer: bool = False) -> None:
    """Put about this many ticks at multiples of 1, 2 or 5 times a power of ten."""
    axis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10], integer=integer))


def in_counts(axis: Axis, ticks: int) -> None:
    """Label an axis with whole numbers that have thousands separators."""
    round_ticks(axis, ticks, integer=True)
    axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))


def in_percent(axis: Axis, *, ticks: int = 6) -> None:
    """Label an axis of proportions in percent."""
    round_ticks(axis, ticks)
    axis.set_major_formatter(FuncFormatter(lambda share, _: f"{round(100 * abs(share), 9):g}%"))


def whole_range(ax: Axes, name: Literal["x", "y"], *, reverse: bool = False) -> None:
    """Show 0 to 100%, with room for a line that runs along either end."""
    ax.set(**{f"{name}lim": (1.02, -0.02) if reverse else (-0.02, 1.02)})
    in_percent(ax.xaxis if name == "x" else ax.yaxis)


def logarithmic(ax: Axes, name: Literal["x", "y"]) -> None:
    """Put an axis that is in percent on a logarithmic scale, and say so."""
    axis = ax.xaxis if name == "x" else ax.yaxis
    formatter = axis.get_major_formatter()
    ax.set(**{f"{name}scale": "log", f"{name}label": f"{axis.get_label_text()} (log scale)"})
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,), numticks=7))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(formatter)


def point_with_intervals(ax: Axes, x: Estimate, y: Estimate, number: int, colour: str) -> Artist:
    """Draw a point with an error bar in each direction, and return it for the legend."""
    bars: dict[str, Any] = {"color": rcParams["text.color"], "linewidth": 0.9, "zorder": 3}
    ax.plot([x.lower, x.upper], [y.value] * 2, marker="|", markersize=5, **bars)
    ax.plot([x.value] * 2, [y.lower, y.upper], marker="_", markersize=5, **bars)
    return ax.plot(x.value, y.value, **point_style(number, colour))[0]


def has_layout_engine(ax: Axes) -> bool:
    """Return whether the figure moves its axes to fit what is drawn outside them."""
    return ax.figure.figure.get_layout_engine() is not None


def legend(ax: Axes, entries: Sequence[LegendEntry], *, note: str | None = None) -> None:
    """Put the legend under the axes, where it hides nothing, if the figure can make room there.

    A label may have several lines, so users' text in it must be `shortened` first.
    """
    if not entries:
        return
    place: dict[str, Any] = {"loc": "best", "framealpha": 0.85, "edgecolor": "none"}
    if has_layout_engine(ax):
        below = ScaledTranslation(0, -_BELOW_AXIS_LABEL, ax.figure.dpi_scale_trans)
        place = {
            "loc": "upper left",
            "bbox_to_anchor": (0, 0),
            "bbox_transform": ax.transAxes + below,
            "borderaxespad": 0,
            "borderpad": 0,
            "frameon": False,
        }
    key = ax.legend(
        [artist for artist, _ in entries],
        ["entry"] * len(entries),
        title=note,
        title_fontsize=SMALL_FONT,
        fontsize=SMALL_FONT,
        alignment="left",
        handlelength=2.6,
        **place,
    )
    # Set afterwards, because a legend drops any label that starts with an underscore.
    for text, (_, label) in zip(key.get_texts(), entries, strict=True):
        text.set_text("\n".join(map(plot_text, label.split("\n"))))


def say_empty(ax: Axes, reason: str) -> None:
    """Write in the middle of the axes why there is nothing to see."""
    ax.text(0.5, 0.5, reason, transform=ax.transAxes, ha="center", va="center", fontsize=SMALL_FONT)


def banded_lines(
    ax: Axes, x: Floats, lines: Mapping[str, Sequence[Estimate]], *, steps: bool = False
) -> list[LegendEntry]:
    """Draw each line in the band of its intervals, and return the entries for a legend."""
    entries: list[LegendEntry] = []
    for number, (name, estimates) in enumerate(lines.items()):
        value, lower, upper = np.array([(e.value, e.lower, e.upper) for e in estimates]).T
        look: dict[str, Any] = line_style(number) | {"marker": "o" if len(x) <= _FEW_POINTS else ""}
        step: Literal["post"] | None = "post" if steps else None
        ax.fill_between(x, lower, upper, step=step, color=look["color"], alpha=0.16, linewidth=0)
        (drawn,) = ax.plot(x, value, drawstyle="steps-post" if steps else "default", **look)
        if np.isnan(value).all():
            name += f": {UNDEFINED}"
        elif not np.isnan(lower).all():
            name += f", with its {given_percent(estimates[0].level)} interval"
        entries.append((drawn, name))
    return entries
