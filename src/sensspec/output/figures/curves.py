"""ROC and precision-recall curves, with their marked thresholds."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from rich.cells import cell_len

from sensspec.counts.curve import Curve
from sensspec.counts.sweep import Sweep
from sensspec.errors import counted
from sensspec.measures.catalogue import AUC, OF_CURVE, PPV, SENSITIVITY, SPECIFICITY
from sensspec.output.figures import style
from sensspec.output.figures.lettering import plot_text, shortened_among
from sensspec.output.model import MOST_CURVES, Curves, Mark
from sensspec.output.stops import threshold_rule
from sensspec.stats.estimate import Estimate
from sensspec.stats.rounding import given_percent, number
from sensspec.values.checks import Threshold

_MOST_POINTS = 1_000
_CORNER = 0.85  # the inset is drawn if every marked lower bound is above this
_SMALLEST_CORNER = 0.02
NAME_WIDTH, _ONE_LINE = 48, 60  # letters
NEEDS_BOTH_CLASSES = "Nothing to draw: this needs both positives and negatives."


def _trimmed(chart: Curves) -> Curves:
    """Return the chart with no more curves and marks than can be told apart."""
    curves = dict(islice(chart.curves.items(), MOST_CURVES))
    # Marks in one place would hide each other, so they share a point.
    names: dict[tuple[str, Threshold], list[str]] = {}
    for mark in chart.marks:
        if mark.curve in curves:
            names.setdefault((mark.curve, mark.threshold), []).append(mark.name)
    has_rule = any(mark.has_rule for mark in chart.marks)
    marks = [Mark(", ".join(shared), *place, has_rule) for place, shared in names.items()]
    return replace(chart, curves=curves, marks=marks[: style.MOST_LINES])


def thinned_curve(chart: Curves, name: str) -> Sweep:
    """Return enough points of a curve to draw it, including those of its marks."""
    keep = [mark.threshold for mark in chart.marks if mark.curve == name]
    return chart.curves[name].thinned(_MOST_POINTS, keep=keep)


def drawable_curves(chart: Curves) -> Iterator[tuple[int, str, Curve]]:
    """Yield each curve that has both classes, after the number of its line and its name."""
    for index, (name, curve) in enumerate(_trimmed(chart).curves.items()):
        if curve.has_both_classes:
            yield index, name, curve


def marks_on(chart: Curves, name: str) -> list[tuple[int, Mark]]:
    """Return the marks on the curve of this name, each after the number of its marker."""
    return [(index, mark) for index, mark in enumerate(_trimmed(chart).marks) if mark.curve == name]


def marked_thresholds(chart: Curves, name: str) -> list[Threshold]:
    return [mark.threshold for _, mark in marks_on(chart, name)]


def mark_label(chart: Curves, mark: Mark) -> str:
    name = shortened_among(mark.name, (each.name for each in chart.marks), NAME_WIDTH)
    return (
        name
        if mark.has_rule
        else _legend_label(name, threshold_rule(chart.curves[mark.curve], mark.threshold))
    )


def curve_label(chart: Curves, name: str) -> str:
    return shortened_among(name, (*chart.curves, *chart.points), NAME_WIDTH)


def _legend_label(name: str, rest: str) -> str:
    """Join a name and its details, on two lines if they are long."""
    return f"{name}:{' ' if cell_len(name + rest) < _ONE_LINE else chr(10)}{rest}"


def legend_lines(chart: Curves) -> int:
    """Estimate how many lines the legend takes."""
    drawn = _trimmed(chart)
    names = [*drawn.curves, *(["", ""] if chart.by else (x.name for x in drawn.marks))]
    lines = sum(2 if cell_len(name) > _ONE_LINE / 2.5 else 1 for name in names)
    return lines + len(chart.points) + len(chart.constraints)


def paint_roc(chart: Curves, ax: Axes) -> None:
    style.label_axes(ax, "Specificity", "Sensitivity")
    style.whole_range(ax, "x", reverse=True)
    style.whole_range(ax, "y")
    settings = chart.settings
    entries: list[style.LegendEntry] = []
    marked: list[Estimate] = []
    for index, name, curve in drawable_curves(chart):
        cells, look = thinned_curve(chart, name).cells(), style.line_style(index)
        (line,) = ax.plot(SPECIFICITY.of(cells), SENSITIVITY.of(cells), **look)
        entries.append(
            (line, _area_label(curve_label(chart, name), "AUC", AUC.estimate(curve, settings)))
        )
        for order, mark in marks_on(chart, name):
            table = curve.at(mark.threshold)
            x, y = SPECIFICITY.estimate(table, settings), SENSITIVITY.estimate(table, settings)
            point = style.point_with_intervals(ax, x, y, 0 if chart.by else order, look["color"])
            if not chart.by:
                entries.append((point, mark_label(chart, mark)))
            marked += [x, y]
    for order, (name, table) in enumerate(
        islice(chart.points.items(), MOST_CURVES), len(chart.marks)
    ):
        x, y = SPECIFICITY.estimate(table, settings), SENSITIVITY.estimate(table, settings)
        colour = style.line_style(len(chart.curves) + order - len(chart.marks))["color"]
        entries.append(
            (style.point_with_intervals(ax, x, y, order, colour), curve_label(chart, name))
        )
        marked += [x, y]
    if chart.by and marked:  # Groups share one threshold.
        key = Line2D([], [], **style.point_style(0, "none"))
        entries.append((key, mark_label(chart, chart.marks[0])))
    _enlarge_corner(chart, ax, marked, left=0.5)
    if entries:
        ax.plot([1, 0], [0, 1], **style.guide_style(1))
    add_curve_legend(chart, ax, entries)


def paint_precision_recall(chart: Curves, ax: Axes) -> None:
    style.label_axes(ax, "Sensitivity (recall)", "PPV (precision)")
    style.whole_range(ax, "x")
    style.whole_range(ax, "y")
    settings, chance = chart.settings, set()
    entries: list[style.LegendEntry] = []
    marked: list[Estimate] = []
    for index, name, curve in drawable_curves(chart):
        cells, look = thinned_curve(chart, name).cells(), style.line_style(index)
        # Steps, because a straight line between two points is not a PPV that can be had.
        ppv = PPV.of(cells)
        ppv[0] = ppv[1]
        (line,) = ax.plot(SENSITIVITY.of(cells), ppv, drawstyle="steps-pre", **look)
        precision = OF_CURVE["average_precision"].estimate(curve, settings)
        entries.append((line, _area_label(curve_label(chart, name), "AP", precision)))
        chance.add(round(ppv[-1], 9))
        for order, mark in marks_on(chart, name):
            table = curve.at(mark.threshold)
            x, y = SENSITIVITY.estimate(table, settings), PPV.estimate(table, settings)
            entries.append(
                (
                    style.point_with_intervals(ax, x, y, order, look["color"]),
                    mark_label(chart, mark),
                )
            )
            marked += [x, y]
    _enlarge_corner(chart, ax, marked, left=0.18)
    if len(chance) == 1:
        ax.axhline(chance.pop(), **style.guide_style(1))
    add_curve_legend(chart, ax, entries)


def _enlarge_corner(chart: Curves, ax: Axes, marked: Sequence[Estimate], *, left: float) -> None:
    """Add an inset of the best corner, in the room that a very good test leaves empty."""
    all_marked = marked and all(marks_on(chart, name) for name in chart.curves)
    if not (all_marked and all(e.lower > _CORNER for e in marked) and style.has_layout_engine(ax)):
        return
    span = max(1.3 * (1 - min(estimate.lower for estimate in marked)), _SMALLEST_CORNER)
    limits = 1 - span, 1 + 0.06 * span
    behind = Rectangle((left - 0.11, 0.04), 0.59, 0.66, facecolor=ax.get_facecolor(), zorder=4)
    ax.add_artist(behind).set_transform(ax.transAxes)  # Keeps lines from crossing the labels.
    inset = ax.inset_axes((left, 0.12, 0.46, 0.5))
    for line in ax.lines:
        (copy,) = inset.plot(*line.get_data(), zorder=line.get_zorder())
        copy.update_from(line)
        copy.set(transform=inset.transData, clip_box=inset.bbox, clip_path=None)
    inset.set(xlim=limits[::-1] if ax.xaxis_inverted() else limits, ylim=limits)
    style.label_axes(inset, "", "")
    inset.spines[:].set(visible=True, color=style.GREY)
    inset.tick_params(labelsize=style.SMALL_FONT - 1)
    inset.set_title("The corner, enlarged", fontsize=style.SMALL_FONT - 1, loc="left", pad=4)
    for axis in (inset.xaxis, inset.yaxis):
        style.in_percent(axis, ticks=4)


def _area_label(name: str, area: str, estimate: Estimate) -> str:
    value = f"{area} {number(estimate.value)}"
    if math.isnan(estimate.lower):
        return _legend_label(name, value)
    limits = f"{number(estimate.lower)} to {number(estimate.upper)}"
    return _legend_label(name, f"{value} ({given_percent(estimate.level)}: {limits})")


def add_curve_legend(chart: Curves, ax: Axes, entries: list[style.LegendEntry]) -> None:
    """Add the legend, with a note of any curves and marks that are not drawn."""
    if not entries:
        style.say_empty(ax, NEEDS_BOTH_CLASSES)
    more = len(chart.curves) - sum(1 for _ in drawable_curves(chart))
    note = f"{more:,} more left out" if more else None
    if chart.first and len(chart.curves) > MOST_CURVES:
        note = f"The {MOST_CURVES} of {chart.first}; {note}"
    drawn = _trimmed(chart)
    places = {(x.curve, x.threshold) for x in chart.marks if x.curve in drawn.curves}
    if unmarked := len(places) - len(drawn.marks):
        note = ". ".join(filter(None, [note, f"{counted(unmarked, 'more point')} not marked"]))
    if chart.by:
        note = ". ".join(filter(None, [f"By {plot_text(chart.by, NAME_WIDTH // 2)}", note]))
    style.legend(ax, entries, note=note)
