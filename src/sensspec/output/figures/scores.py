"""Charts of one curve that have its score on the x axis."""

import numpy as np
from matplotlib.axes import Axes

from sensspec.counts.curve import Curve
from sensspec.measures.catalogue import SENSITIVITY, SPECIFICITY
from sensspec.output.figures import style
from sensspec.output.figures.curves import mark_label, marked_thresholds, marks_on
from sensspec.output.figures.score_axis import ScoreAxis
from sensspec.output.model import Curves
from sensspec.output.stops import FEWEST_CASES_BETWEEN, round_thresholds
from sensspec.stats.distributions import Floats
from sensspec.values.checks import NOBODY, Threshold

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
        ("Truly positive (above)", 1, style.BLUE),
        ("Truly negative (below)", -1, style.VERMILION),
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
