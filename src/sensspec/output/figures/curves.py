"""The charts of a score: ROC, precision-recall, rates by threshold, distributions and cost."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from sensspec.counts.curve import Curve
from sensspec.counts.scores import Sweep
from sensspec.counts.table import FP, TP
from sensspec.errors import counted
from sensspec.measures.catalogue import AUC, OF_CURVE, OF_TABLE, PPV, SENSITIVITY, SPECIFICITY
from sensspec.output.disclosure import (
    FEWEST_CASES_BETWEEN,
    round_range,
    round_thresholds,
    threshold_rule,
)
from sensspec.output.figures import style
from sensspec.output.figures.style import plot_text, shortened_among, tick_labels
from sensspec.output.model import MOST_CURVES, CostChart, Curves, Mark
from sensspec.stats.distributions import Floats
from sensspec.stats.estimate import Estimate
from sensspec.stats.rounding import given_percent, number
from sensspec.values.checks import NOBODY, Threshold
from sensspec.values.labels import DisplayName, without_unit

# ROC and precision-recall curves, with their marked thresholds.

_MOST_POINTS = 1_000
_CORNER = 0.85  # the inset is drawn if every marked lower bound is above this
_SMALLEST_CORNER = 0.02
_INSET = "_enlarged corner"
NAME_WIDTH = 48  # letters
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
    marks = [
        Mark(", ".join(shared) if shared[1:] else shared[0], *place, has_rule)
        for place, shared in names.items()
    ]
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
    if mark.has_rule:
        return name
    curve = chart.curves[mark.curve]
    if not isinstance(mark.curve, DisplayName):
        return _legend_label(name, threshold_rule(curve, mark.threshold))
    rule = threshold_rule(curve, mark.threshold, plot_text(mark.curve, NAME_WIDTH, escape=False))
    return rule if mark.name == mark.curve else f"{name}: {rule}"


def curve_label(chart: Curves, name: str) -> str:
    if (label := style.layer().label) and len(chart.curves) + len(chart.points) == 1:
        return label
    names = {x: without_unit(x) for x in (*chart.curves, *chart.points)}
    name = names[name] if len(set(names.values())) == len(names) else name
    return shortened_among(name, names.values(), NAME_WIDTH)


def _legend_label(name: str, rest: str) -> str:
    """Join a name and its details, which stay on one line."""
    return f"{name}: {rest.replace(' ', chr(0xA0))}"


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
    if style.layer().first_line:  # It would show one result alone, and hide part of another.
        for earlier in [x for x in ax.get_children() if x.get_label() == _INSET]:
            earlier.remove()
        return
    all_marked = marked and all(marks_on(chart, name) for name in chart.curves)
    if not (all_marked and all(e.lower > _CORNER for e in marked) and style.has_layout_engine(ax)):
        return
    span = max(1.3 * (1 - min(estimate.lower for estimate in marked)), _SMALLEST_CORNER)
    limits = 1 - span, 1 + 0.06 * span
    behind = Rectangle((left - 0.11, 0.04), 0.59, 0.66, facecolor=ax.get_facecolor(), zorder=4)
    ax.add_artist(behind).set_transform(ax.transAxes)  # Keeps lines from crossing the labels.
    inset = ax.inset_axes((left, 0.12, 0.46, 0.5), label=_INSET)
    behind.set_label(_INSET)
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
    return _legend_label(name, f"{value} ({given_percent(estimate.level)} CI {limits})")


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
        note = ". ".join(
            filter(None, [f"By {plot_text(chart.by, NAME_WIDTH // 2, escape=False)}", note])
        )
    style.legend(ax, entries, note=note)


# An axis for scores, which may be infinite, enormous or very skewed.

_MARGIN = 0.06  # of the axis, at each end
_LABEL_WIDTH = 50  # letters
_LEAST_ODDS, _NEAR_AN_END, _MOST_TICKS = 1e-7, 0.02, 7
_LARGEST_DRAWN = 1e100  # Matplotlib's arithmetic on the limits overflows well before a float does.


class ScoreAxis:
    """Maps scores to positions, with the infinite ones, and "nobody", just past the ends."""

    def __init__(self, curve: Curve, marked: Iterable[Threshold] = ()) -> None:
        scores = curve.thinned(200).threshold.tolist()
        self._levels = curve.levels
        self._infinite = any(map(math.isinf, scores))
        self._nobody = math.inf if curve.direction == "higher" else -math.inf
        given = [score for score in marked if not isinstance(score, str)]
        ends = round_range(curve)  # the axis must not give the extreme scores away
        finite = sorted(filter(math.isfinite, [*scores, *given, *ends]))
        low, high = finite[0], finite[-1]

        largest = max(-low, high)
        self._unit = 1.0 if largest < _LARGEST_DRAWN else 10.0 ** math.floor(math.log10(largest))
        # Scores that differ only in their last digits would share a position.
        self._origin = low if 0 < high - low < 1e-9 * abs(low) else 0
        typical = finite[len(finite) * 3 // 4]
        self.logarithmic = low > 1e-12 and 1 < high < _LARGEST_DRAWN and typical < high / 20

        inner = [score for score in finite if 0 < score < 1]
        is_probability = low >= 0 and high <= 1 and len(inner) > 1 and not self._levels
        self.in_log_odds = is_probability and not self._origin and _is_crowded(curve, given, high)
        if self.in_log_odds:  # Clip the most extreme scores, which would take most of the room.
            far = [min(max(x, _LEAST_ODDS), 1 - _LEAST_ODDS) for x in (inner[0], inner[-1])]
            far = [_round_outwards(far[0], math.floor), _round_outwards(far[1], math.ceil)]
            marked_inside = [score for score in given if 0 < score < 1]
            ends = min([far[0], *marked_inside]), max([far[1], *marked_inside])
            self._infinite |= low < ends[0] or high > ends[1]
            low, high = ends

        self._low, self._high = self._scaled(low), self._scaled(high)
        span = self._high - self._low or abs(self._high) or 1
        self._before, self._after = self._low - _MARGIN * span, self._high + _MARGIN * span
        if self.logarithmic:
            step = (high / low) ** _MARGIN
            self._before, self._after = low / step, high * step

    def _scaled(self, score: float) -> float:
        if self.in_log_odds:
            return math.log(score / (1 - score)) if 0 < score < 1 else (score - 0.5) * math.inf
        return (score - self._origin) / self._unit

    def position(self, threshold: Threshold) -> float:
        score = self._nobody if isinstance(threshold, str) else threshold
        return min(max(self._scaled(score), self._before), self._after)

    def positions(self, thresholds: Iterable[Threshold]) -> Floats:
        return np.array([self.position(threshold) for threshold in thresholds])

    def edges(self, bins: int) -> Floats:
        """Return the edges of bins that hold every score and look equally wide on this axis."""
        ends = (self._before, self._after) if self._infinite else (self._low, self._high)
        return (np.geomspace if self.logarithmic else np.linspace)(*ends, bins + 1)

    def apply(self, ax: Axes, name: str, score: str) -> None:
        """Set the scale of the x axis, and say in its label whatever was done to the scores."""
        if isinstance(score, DisplayName):
            name = plot_text(score if name == "Score" else f"{name} of {score}", _LABEL_WIDTH)
        done = {
            f"minus {self._origin}": self._origin,
            f"in units of {self._unit:g}": self._unit != 1,
            "log scale": self.logarithmic,
            "log-odds scale": self.in_log_odds,
            "infinite ones at the ends": self._infinite and not self.in_log_odds,
        }
        notes = [note for note, applies in done.items() if applies]
        ax.set_xlabel(f"{name} ({', '.join(notes)})" if notes else name)
        if self._levels:
            ax.set_xticks(range(len(self._levels)), tick_labels(self._levels, 14))
        elif self.in_log_odds:
            self._tick_probabilities(ax)
        elif self.logarithmic:
            ax.set_xscale("log")
            ax.xaxis.set_major_locator(LogLocator(numticks=7))
            ax.xaxis.set_minor_locator(NullLocator())
            ax.xaxis.set_major_formatter(FuncFormatter(lambda score, _: f"{score:g}"))
        else:
            style.round_ticks(ax.xaxis, 6)

    def _tick_probabilities(self, ax: Axes) -> None:
        """Put ticks at 0.5 and at powers of ten, with 2 and 5 between them where there are few."""
        for steps in (1,), (1, 2, 5):
            small = [step * 10.0**-power for power in range(1, 16) for step in steps]
            probabilities = sorted({*small, *(round(1 - each, 15) for each in small), 0.5})
            ticks = [x for x in probabilities if self._before <= self._scaled(x) <= self._after]
            if len(ticks) > 2:
                break
        ticks = ticks[:: -(-len(ticks) // _MOST_TICKS)] if len(ticks) > 1 else ticks
        names = [f"{x:.15g}" if x > 0.5 else f"{x:.1g}" for x in ticks]
        ax.set_xticks(list(map(self._scaled, ticks)), names)


def _round_outwards(probability: float, rounded: Callable[[float], int]) -> float:
    """Round a probability down or up, to one digit of its distance from the nearer of 0 and 1."""
    unit = 10.0 ** math.floor(math.log10(min(probability, 1 - probability)))
    return min(max(rounded(round(probability / unit, 6)) * unit, _LEAST_ODDS), 1 - _LEAST_ODDS)


def _is_crowded(curve: Curve, marked: Sequence[float], highest: float) -> bool:
    """Return whether a threshold, or three cases in four, would lie at an end of a linear axis."""
    near = _NEAR_AN_END * highest
    if any(0 < score < near or 1 - _NEAR_AN_END < score < 1 for score in marked):
        return True
    over = (curve.at(each).cases_in((TP, FP)) / curve.cases for each in (near, 1 - _NEAR_AN_END))
    low, high = (1 - share if curve.lower else share for share in over)
    return low < 0.25 or high > 0.75


# Charts of one curve that have its score on the x axis.

_FEW_SCORES = 100  # With no more than these, and several cases for each, a line shows its steps.
_MOST_BARS, _FINE_BINS = 40, 4_000


def paint_threshold(chart: Curves, ax: Axes) -> None:
    name, curve, axis = _set_up_score_axes(chart, ax, "Threshold", "Share of the class")
    style.whole_range(ax, "y")
    thresholds: list[Threshold] = round_thresholds(curve, marked_thresholds(chart, name))
    thresholds = thresholds if _is_discrete(curve) else [NOBODY, *thresholds]
    x = axis.positions(thresholds)
    tables = [curve.at(threshold) for threshold in thresholds]
    settings = chart.settings
    lines = {
        "Sensitivity": [SENSITIVITY.estimate(table, settings) for table in tables],
        "Specificity": [SPECIFICITY.estimate(table, settings) for table in tables],
    }
    entries = style.banded_lines(ax, x, lines, steps=_is_discrete(curve))
    entries += _draw_threshold_lines(chart, ax, axis)
    style.legend(ax, entries + hatch_broken_constraints(chart, ax, axis))


def _is_discrete(curve: Curve) -> bool:
    """Return whether the score is a rating, or has so few values that steps should be drawn."""
    scores = len(curve.few_scores(_FEW_SCORES))
    return bool(curve.levels) or 0 < FEWEST_CASES_BETWEEN * scores <= curve.cases


def hatch_broken_constraints(chart: Curves, ax: Axes, axis: ScoreAxis) -> list[style.LegendEntry]:
    """Hatch the thresholds that break a constraint, and return the entry for a legend."""
    if not chart.constraints:
        return []
    name, curve = next(iter(chart.curves.items()))
    thresholds = round_thresholds(curve, marked_thresholds(chart, name))
    broken = [not all(x.is_met(t) for x in chart.constraints) for t in map(curve.at, thresholds)]
    if not any(broken):
        return []
    x = axis.positions(thresholds)
    band = ax.fill_between(
        np.repeat(x, 2)[1:],
        0,
        1,
        where=np.repeat(broken, 2)[:-1].tolist(),
        transform=ax.get_xaxis_transform(),
        facecolor="none",
        edgecolor=style.GREY,
        hatch="///",
        linewidth=0,
        alpha=0.45,
    )
    return [(band, "Breaks: " + "\nor ".join(x.text for x in chart.constraints))]


def paint_distribution(chart: Curves, ax: Axes) -> None:
    """Draw histograms of positives above a line and negatives below, so that both show."""
    _, curve, axis = _set_up_score_axes(chart, ax, "Score", "Share of the class")
    sweep = curve.thinned(_FINE_BINS)
    x = axis.positions(sweep.threshold.tolist())
    cases = sweep.positives.cases, sweep.negatives.cases
    masses = sweep.bins()[:, 1]
    centres, widths, heights = _histogram_bars(x, masses, axis, curve)
    entries: list[style.LegendEntry] = []
    sides = (
        ("Truly positive (above)", 1, style.line_style(0)["color"]),
        ("Truly negative (below)", -1, style.line_style(1)["color"]),
    )
    for side, (name, sign, colour) in enumerate(sides):
        if cases[side]:
            shares = sign * heights[side] / heights[side].sum()
            bars = ax.bar(centres, shares, 0.88 * widths, color=colour, alpha=0.8, linewidth=0)
            entries.append((bars[0], f"{name}: {cases[side]:,}"))
    ax.axhline(0, color=style.GREY, linewidth=0.8)
    ax.use_sticky_edges = False
    style.in_percent(ax.yaxis)
    style.legend(ax, entries + _draw_threshold_lines(chart, ax, axis))


def _histogram_bars(
    x: Floats, masses: Floats, axis: ScoreAxis, curve: Curve
) -> tuple[Floats, Floats, list[Floats]]:
    """Return the centres and widths of the bars, and each class's weighted count in them."""
    places = np.unique(x)
    gaps = np.diff(places)
    # A rating scale gets a bar for each rating, which bins would split unevenly.
    is_scale = len(gaps) == 0 or gaps.min() * 1.5 * _MOST_BARS >= gaps.sum()
    if is_scale and _is_discrete(curve) and not (axis.logarithmic or axis.in_log_odds):
        width = gaps.min() if len(gaps) else abs(places[0]) / 10 or 0.1
        sums = [np.bincount(np.searchsorted(places, x), mass) for mass in masses]
        return places, np.full(len(places), width), [np.asarray(s, np.float64) for s in sums]
    edges = axis.edges(int(np.clip(np.sqrt(curve.cases), 10, _MOST_BARS)))
    x = np.clip(x, edges[0], edges[-1])
    heights = [np.histogram(x, edges, weights=mass)[0] for mass in masses]
    return edges[:-1] + np.diff(edges) / 2, np.diff(edges), heights


def _set_up_score_axes(
    chart: Curves, ax: Axes, x_label: str, y_label: str
) -> tuple[str, Curve, ScoreAxis]:
    """Set up the axes for a chart's one curve, and return its name, the curve and its axis."""
    name, curve = next(iter(chart.curves.items()))
    axis = ScoreAxis(curve, marked_thresholds(chart, name))
    style.label_axes(ax, "", y_label)
    axis.apply(ax, x_label, name)
    return name, curve, axis


def _draw_threshold_lines(chart: Curves, ax: Axes, axis: ScoreAxis) -> list[style.LegendEntry]:
    """Draw a vertical line at each marked threshold, and return the entries for a legend."""
    return [
        (
            ax.axvline(axis.position(mark.threshold), **style.guide_style(order)),
            mark_label(chart, mark),
        )
        for order, mark in marks_on(chart, next(iter(chart.curves)))
    ]


# The expected cost of errors as the threshold moves.

_TITLE_WIDTH = 70  # letters


def paint_cost(chart: CostChart, ax: Axes) -> None:
    """Plot cost against the threshold; or, as models' scales differ, against the share flagged."""
    style.label_axes(ax, "Share of cases called positive", "Expected cost for one case")
    terms = chart.terms[0].upper() + chart.terms[1:]
    if chart.prevalence is not None:
        terms += f"; prevalence {100 * chart.prevalence:.4g}%"
    ax.set_title(plot_text(terms, _TITLE_WIDTH), fontsize=style.SMALL_FONT, loc="right")
    flagged = OF_TABLE["flagged_share"].at(chart.prevalence)

    entries: list[style.LegendEntry] = []
    broken: list[style.LegendEntry] = []
    for index, name, curve in drawable_curves(chart):
        marks = marks_on(chart, name)
        cost = chart.cost.along(curve).at(chart.prevalence)
        look, marked = style.line_style(index), [mark.threshold for _, mark in marks]
        tables = [curve.at(threshold).masses for threshold in marked]
        if len(chart.curves) == 1:
            axis = ScoreAxis(curve, marked)
            axis.apply(ax, "Threshold", name)
            thresholds: list[Threshold] = [NOBODY, *round_thresholds(curve, marked)]
            x, y = axis.positions(thresholds), [cost.of(curve.at(t).masses) for t in thresholds]
            places = axis.positions(marked).tolist()
            broken = hatch_broken_constraints(chart, ax, axis)
        else:
            style.whole_range(ax, "x")
            outline = thinned_curve(chart, name).cells()
            x, y = flagged.of(outline), cost.of(outline).tolist()
            places = [flagged.of(cells) for cells in tables]
        (line,) = ax.plot(x, y, **look)
        entries.append((line, curve_label(chart, name)))
        for (order, mark), place, cells in zip(marks, places, tables, strict=True):
            point = style.point_style(order, look["color"])
            (dot,) = ax.plot(place, cost.of(cells), **point, clip_on=False)
            entries.append((dot, mark_label(chart, mark)))
    ax.set_ylim(bottom=0)
    add_curve_legend(chart, ax, entries + broken)
