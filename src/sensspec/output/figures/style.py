"""The style that the figures share. Lines differ in dash as well as colour, to read in grey."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib import font_manager, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.text import Text
from matplotlib.ticker import (
    FuncFormatter,
    LogLocator,
    MaxNLocator,
    NullLocator,
    StrMethodFormatter,
)
from matplotlib.transforms import ScaledTranslation
from rich.cells import cell_len

from sensspec.output.terminal import wrap
from sensspec.output.text import abbreviate, escape_controls, isolate_rtl
from sensspec.stats.distributions import Floats
from sensspec.stats.estimate import Estimate
from sensspec.stats.rounding import UNDEFINED, given_percent

WIDTH, HEIGHT = 5.4, 3.9  # inches, without a legend
_LEGEND_ROW, _LEGEND_LETTER, _BESIDE_LEGEND = 0.19, 0.072, 1.35  # inches
SMALL_FONT = 9  # points

# The palette of Okabe and Ito, which stays distinct under the common kinds of colour blindness.
BLUE, VERMILION = "#0072b2", "#d55e00"
GREY = "#858b92"
_COLOURS = (BLUE, VERMILION, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", GREY, "#8c6d31")
_DASHES = ((), (4, 1.5), (1, 1.2), (5, 1.3, 1, 1.3), (8, 2), (2, 2), (4, 1, 1, 1, 1, 1), (1, 3))
MOST_LINES = len(_COLOURS)
_MARKERS = "osD^vPX*"
_FEW_POINTS = 20
_LABEL_WIDTH = 30  # letters
RARE_PREVALENCE = 0.02  # below this the axis is logarithmic, or a point is lost at its edge
_BELOW_AXIS_LABEL = 0.52  # inches

LegendEntry = tuple[Artist, str]


class SharedKey(str):
    """The text of a legend entry that means the same for every result on the axes."""


class Layer(NamedTuple):
    """One result's part of the axes: its `label`, and what `earlier` results have taken."""

    label: str | None = None
    first_line: int = 0
    earlier: Sequence[LegendEntry] = ()


_LAYER: ContextVar[Layer | None] = ContextVar("layer", default=None)


def layer() -> Layer:
    """Return the layer that is being drawn."""
    return _LAYER.get() or Layer()


@contextmanager
def new_layer(ax: Axes, label: str | None) -> Iterator[None]:
    """Inside this context, take unused colours and add to the legend. The view only widens.

    A figure that draws no legend gets the `label` as its title.
    """
    key, earlier = ax.get_legend(), []
    if key is not None:
        pairs = zip(key.legend_handles, key.get_texts(), strict=True)
        earlier = [(artist, text.get_text()) for artist, text in pairs if artist is not None]
    used = {_colour_of(x) for x in (*ax.lines, *(artist for artist, _ in earlier))}
    first = max((n + 1 for n, x in enumerate(_COLOURS) if x in used - {GREY}), default=0)
    views = [(x, x.get_scale(), tuple(x.get_view_interval())) for x in (ax.xaxis, ax.yaxis)]
    label = None if label is None else shortened_among(str(label), (), _LABEL_WIDTH)
    token = _LAYER.set(Layer(label, first, earlier))
    try:
        yield
    finally:
        _LAYER.reset(token)
    if ax.get_legend() is key:
        if label:
            ax.set_title(_escaped(label, is_name=True), loc="left")
    elif first:
        for axis, scale, (low, high) in views:
            if axis.get_scale() == scale:
                axis.set_view_interval(low, high)  # which keeps what is in view now


def _colour_of(artist: Artist) -> str | None:
    if isinstance(artist, Line2D):
        is_point = artist.get_linestyle() == "None"
        return to_hex(artist.get_markerfacecolor() if is_point else artist.get_color())
    return to_hex(artist.get_facecolor()) if isinstance(artist, Patch) else None


def line_style(number: int) -> dict[str, Any]:
    """Return Matplotlib's keywords for the line of this number in the current layer."""
    return _line_style(layer().first_line + number)


def _line_style(number: int) -> dict[str, Any]:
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
    return _line_style(number + 1) | {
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

    Labels are wrapped, except at no-break spaces. Users' text in them must be `shortened` first.
    """
    if not entries:
        return
    inches = ax.figure.figure.get_figwidth() * min(ax.get_position().width / 0.775, 1)
    letters = max(int((inches - _BESIDE_LEGEND) / _LEGEND_LETTER), 36)
    entries = _with_earlier(entries, letters)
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
        title=note and _wrapped(note, letters + 4),
        title_fontsize=SMALL_FONT,
        fontsize=SMALL_FONT,
        alignment="left",
        handlelength=2.6,
        **place,
    )
    # Set afterwards, because a legend drops any label that starts with an underscore.
    for text, (_, label) in zip(key.get_texts(), entries, strict=True):
        text.set_text(label)


def legend_height(ax: Axes) -> float:
    """Return about how many inches the legend under these axes takes."""
    key = ax.get_legend()
    texts = [] if key is None else [*key.get_texts(), key.get_title()]
    return _LEGEND_ROW * sum(len(text.get_text().splitlines()) for text in texts)


def _wrapped(text: str, letters: int) -> str:
    """Wrap and escape text of one or more lines."""
    lines = (line for each in text.split("\n") for line in wrap(_with_known_glyphs(each), letters))
    return "\n".join(_escaped(line.replace("\N{NBSP}", " ")) for line in lines)


def _with_earlier(entries: Sequence[LegendEntry], letters: int) -> list[LegendEntry]:
    """Label and escape the current layer's entries, and put them after those of earlier layers."""
    label, _, earlier = layer()
    found = list(earlier)
    for artist, text in entries:
        is_shared = isinstance(text, SharedKey)
        if label and not is_shared and text.partition(":")[0] != label.partition(":")[0]:
            text = f"{label}: {text}"
        text = _wrapped(text, letters)
        if not (is_shared and any(text == known for _, known in earlier)):
            found.append((artist, text))
    return found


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


# Prepare users' labels so that Matplotlib draws them literally, in whatever script.

_BUNDLED_FONT = "DejaVu Sans"
_TITLE_LETTER = 0.09  # inches


def _with_known_glyphs(text: str) -> str:
    """Escape control characters, and any letter that no installed font can draw."""
    text = escape_controls(text)
    if rcParams["svg.fonttype"] == "none":
        return text
    # A code at least tells two labels apart, which a row of empty boxes does not.
    return "".join(c if _font_with(c) else c.encode("unicode_escape").decode() for c in text)


def shortened_among(name: str, others: Iterable[str], width: int) -> str:
    """Abbreviate a name to about `width` columns, keeping what tells it from the `others`."""
    return abbreviate(_with_known_glyphs(name), map(_with_known_glyphs, others), width)


def shortened(names: Collection[str], width: int) -> dict[str, str]:
    """Map each name to an abbreviation that tells it from the others."""
    return {name: shortened_among(name, names, width) for name in names}


def plot_text(text: str, width: int = 80, *, escape: bool = True) -> str:
    """Shorten text for drawing and, with `escape`, keep it from being read as a formula."""
    text = shortened_among(text, (), width)
    return _escaped(text) if escape else text


def with_stand_ins(text: str) -> str:
    """Put ordinary letters, of about the same width, in the place of those that no font has."""
    return "".join(x if _font_with(x) else "H" * cell_len(x) for x in text)


def _escaped(text: str, *, is_name: bool = False) -> str:
    return isolate_rtl(text, is_name=is_name).replace("$", r"\$")


def tick_labels(names: Sequence[str], width: int) -> list[str]:
    """Return labels for one axis: shortened, still distinct, and escaped."""
    short = shortened(names, width)
    return [_escaped(short[name], is_name=True) for name in names]


def add_title(figure: Figure, title: str) -> None:
    """Add a title above a figure, wrapped to its width."""
    letters = int(figure.get_figwidth() / _TITLE_LETTER)
    text = _wrapped(plot_text(title, 3 * letters, escape=False), letters)
    add_fallback_fonts(figure.suptitle(text, fontsize="medium", usetex=False, parse_math=True))


def add_fallback_fonts(ax: Artist) -> None:
    """Give each text the installed fonts that hold the letters its own font may lack."""
    for text in ax.findobj(Text):
        families = {_font_with(letter) for letter in text.get_text() if not letter.isascii()}
        if families:
            text.set_fontfamily([*text.get_fontfamily(), *sorted(filter(None, families))])


@cache
def _font_with(letter: str) -> str | None:
    """Return the first font family that has a letter, or None."""
    if letter.isascii():
        return _BUNDLED_FONT
    return next((family for family, letters in _fonts() if ord(letter) in letters), None)


def _fonts() -> Iterator[tuple[str, frozenset[int]]]:
    """Yield each installed family with its code points: the bundled one first, then sans-serif."""
    regular = {
        font.name
        for font in font_manager.fontManager.ttflist
        if font.style == "normal" and font.weight in (400, "normal")
    }
    # The "last resort" fonts claim every letter, and draw a box for each.
    usable = (name for name in regular if "lastresort" not in name.lower().replace(" ", ""))
    for family in sorted(
        usable, key=lambda name: (name != _BUNDLED_FONT, "Sans" not in name, name)
    ):
        yield family, _code_points(family)


@cache
def _code_points(family: str) -> frozenset[int]:
    try:
        path = font_manager.findfont(font_manager.FontProperties(family=[family]))
        return frozenset(font_manager.get_font(path).get_charmap())
    except (OSError, RuntimeError):  # A font that was removed, or that FreeType cannot scale.
        return frozenset()
