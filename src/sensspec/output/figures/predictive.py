"""The charts of how predictions hold up in use: calibration, net benefit and predictive values."""

from itertools import islice
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter

from sensspec.counts.risks import Risks
from sensspec.counts.scarce_truth import KnownRates
from sensspec.measures.calibration import CalibrationPoint, binned_points, smooth_curve
from sensspec.measures.catalogue import NPV, OF_TABLE, PPV
from sensspec.measures.net_benefit import acted_on, benefit_estimate, net_benefit, treat_all
from sensspec.output.disclosure import FEWEST_CASES_BETWEEN
from sensspec.output.figures import style
from sensspec.output.figures.curves import NAME_WIDTH, NEEDS_BOTH_CLASSES
from sensspec.output.figures.style import RARE_PREVALENCE, plot_text, shortened
from sensspec.output.model import MOST_CURVES, CalibrationChart, DecisionChart, PrevalenceChart
from sensspec.stats.distributions import Floats, Limits
from sensspec.stats.estimate import Estimate
from sensspec.stats.rounding import given_percent, percent

# The calibration plot, under a histogram of each class's predicted risks.

_LOW_RISK = 0.05  # if nine risks in ten are below this, the scale is logarithmic
_MOST_DECADES, _HISTOGRAM_BARS = 5, 40
_MOST_DETAILED = 3  # with more models than this, their bins are not drawn
_SMALL_RISKS = np.outer(10.0 ** np.arange(-9, -2), np.arange(1, 10, 0.5)).ravel()
_ROUND_RISKS = np.unique([*_SMALL_RISKS, *np.arange(2, 199) / 200, *(1 - _SMALL_RISKS)])
_HISTOGRAM_HEIGHT = 0.2  # of the height of the axes
_RISK_LABELS = "Predicted risk", "Observed share", "Events", "Others"
_TOP_LABEL_LABELS = "Score of the top label", "Share that is right", "Right", "Wrong"


def calibration_size(chart: CalibrationChart) -> tuple[float, float]:
    return style.WIDTH, style.HEIGHT + 1.4


def paint_calibration(chart: CalibrationChart, ax: Axes) -> None:
    shown = dict(islice(chart.risks.items(), MOST_CURVES))
    curves = [_at_round_risks(smooth_curve(each, chart.settings)) for each in shown.values()]
    bins = [
        _point_array(_without_small_bins(binned_points(each, chart.settings)))
        for each in shown.values()
    ]
    is_log = all(0 < _risk_quantile(each, 0.9) < _LOW_RISK for each in shown.values())
    ends = _calibration_limits(np.hstack([*curves, *bins]), is_log=is_log)
    x_label, y_label, *sides = _TOP_LABEL_LABELS if chart.of_top_label else _RISK_LABELS
    style.label_axes(ax, x_label, y_label)
    ax.set(xlim=ends, ylim=ends)
    for axis in (ax.xaxis, ax.yaxis):
        style.in_percent(axis)
    if is_log:
        style.logarithmic(ax, "x")
        style.logarithmic(ax, "y")
    (diagonal,) = ax.plot(ends, ends, **style.guide_style(1))

    entries: list[style.LegendEntry] = []
    names, detailed = shortened(shown, NAME_WIDTH).values(), len(shown) <= _MOST_DETAILED
    for number, (name, curve, points) in enumerate(zip(names, curves, bins, strict=True)):
        look = style.line_style(number)
        ax.fill_between(
            *curve[[0, 2, 3]], color=look["color"], alpha=0.16 if detailed else 0.07, linewidth=0
        )
        ax.plot(*curve[:2], **look)
        if detailed or not curve.size:
            _draw_bins(ax, points, number, ends[0] if is_log else 0.0)
        entries.append((Line2D([], [], **look), name if curve.size else f"{name} (no curve)"))
    level = given_percent(chart.settings.level)
    if detailed:
        key = Line2D([], [], **_bin_style(0, style.GREY))
        entries.append((key, style.SharedKey(f"Bins, with their {level} intervals")))
    entries.append((diagonal, style.SharedKey("Perfect calibration")))
    more = len(chart.risks) - len(shown)
    notes = [plot_text(chart.title, escape=False)] if chart.title else []
    notes += [f"The {MOST_CURVES} most surely off; {more:,} more left out"] if more else []
    style.legend(ax, entries, note=". ".join(notes) or None)
    _draw_risk_histogram(ax, list(shown.values()), sides, ends, is_log=is_log)


def _point_array(points: tuple[CalibrationPoint, ...]) -> Floats:
    """Return four rows: the predicted risks, the observed shares, and their two bounds."""
    rows = [(x.predicted, x.observed.value, x.observed.lower, x.observed.upper) for x in points]
    return np.array(rows, np.float64).reshape(-1, 4).T


def _at_round_risks(points: tuple[CalibrationPoint, ...]) -> Floats:
    """Interpolate a smooth curve at round risks, as its own points may be single cases' risks."""
    risks, *shares = _point_array(points)
    inside = (
        _ROUND_RISKS[(risks[0] <= _ROUND_RISKS) & (risks[-1] >= _ROUND_RISKS)]
        if len(risks)
        else risks
    )
    return np.array(
        [inside, *(np.interp(inside, risks, x) if len(inside) else inside for x in shares)]
    )


def _without_small_bins(points: tuple[CalibrationPoint, ...]) -> tuple[CalibrationPoint, ...]:
    """Drop the bins of only a few cases, which would reveal their risks and outcomes."""
    return tuple(x for x in points if (x.observed.denominator or 0) >= FEWEST_CASES_BETWEEN)


def _risk_quantile(risks: Risks, share: float) -> float:
    """Return a weighted quantile of the predicted risks."""
    order = risks.risk.argsort()
    return float(risks.risk[order][np.cumsum(risks.mass[order]).searchsorted(share * risks.total)])


def _calibration_limits(drawn: Floats, *, is_log: bool) -> Limits:
    """Choose the limits that both axes share, from the points that are `drawn`."""
    if not drawn.size:
        return (10.0**-_MOST_DECADES, 1.1) if is_log else (-0.02, 1.02)
    top = min(float(drawn[:2].max()) * (2 if is_log else 1.15), 1.0) or 1.0
    if not is_log:
        return -0.02 * top, 1.02 * top
    return max(float(drawn[0][drawn[0] > 0].min()) / 2, top / 10**_MOST_DECADES), 1.1 * top


def _bin_style(number: int, colour: str) -> dict[str, Any]:
    return style.point_style(number, colour) | {"markersize": 4.5, "markeredgewidth": 0.5}


def _draw_bins(ax: Axes, points: Floats, number: int, floor: float) -> None:
    """Draw the bins. A share of 0 has no place on a log scale, so its bar starts at `floor`."""
    (x, y, lower, upper), colour = points, style.line_style(number)["color"]
    ax.vlines(x, np.maximum(lower, floor), upper, color=colour, linewidth=0.9, alpha=0.8)
    ax.plot(x[y >= floor], y[y >= floor], **_bin_style(number, colour))


def _draw_risk_histogram(
    ax: Axes, shown: list[Risks], sides: list[str], ends: Limits, *, is_log: bool
) -> None:
    """Draw events above a line and non-events below, in square roots so that small bars show."""
    if style.has_layout_engine(ax):
        strip = ax.inset_axes((0, 1.03, 1, _HISTOGRAM_HEIGHT), sharex=ax)
    else:
        strip = ax.inset_axes((0, 1.01, 1, _HISTOGRAM_HEIGHT / 2), sharex=ax)
    edges = (
        np.geomspace(*ends, _HISTOGRAM_BARS + 1)
        if is_log
        else np.linspace(0, ends[1] / 1.02, _HISTOGRAM_BARS + 1)
    )
    for number, risks in enumerate(shown):
        placed, colour = np.clip(risks.risk, edges[0], edges[-1]), style.line_style(number)["color"]
        for sign, side in ((1, risks.event), (-1, ~risks.event)):
            heights = np.histogram(placed[side], edges, weights=risks.mass[side])[0]
            heights = sign * np.sqrt(heights / (heights.max() or 1))
            alone = len(shown) == 1
            strip.stairs(
                heights,
                edges,
                color=colour,
                fill=alone,
                alpha=0.55 if alone else 0.9,
                linewidth=0.9,
            )
    strip.axhline(0, color=style.GREY, linewidth=0.6)
    strip.set_ylim(-1.05, 1.05)
    strip.set_yticks([0.55, -0.55], sides, fontsize=style.SMALL_FONT - 1)
    strip.tick_params(length=0, labelbottom=False, which="both")
    strip.spines[:].set_visible(False)
    strip.grid(False)
    strip.patch.set_visible(False)  # or it would hide the strip of an earlier result


# The decision curve: net benefit against the threshold, beside treating everyone or no one.

_DECISION_STEPS, _HIGHEST_THRESHOLD = 60, 0.99


def paint_decision(chart: DecisionChart, ax: Axes) -> None:
    style.label_axes(ax, "Threshold: the risk at which one would act", "Net benefit for 100 people")
    models, given_prevalence = dict(islice(chart.models.items(), MOST_CURVES)), chart.prevalence
    everyone = acted_on(next(iter(models.values())), 0)
    prevalence = OF_TABLE["prevalence"].of_table(everyone, given_prevalence)
    if not 0 < prevalence < 1:
        style.say_empty(ax, NEEDS_BOTH_CLASSES)
        return
    x = _decision_thresholds(chart, prevalence)
    lines = {
        name: [
            benefit_estimate(net_benefit(t), acted_on(model, t), chart.settings, given_prevalence)
            for t in x.tolist()
        ]
        for name, model in zip(
            shortened(models, NAME_WIDTH - 16).values(), models.values(), strict=True
        )
    }
    entries = style.banded_lines(ax, x, lines)
    all_treated = [
        treat_all(threshold).of_table(everyone, given_prevalence) for threshold in x.tolist()
    ]
    entries.append((ax.plot(x, all_treated, **style.guide_style(0))[0], "Treat everyone"))
    entries.append((ax.axhline(0, **style.guide_style(-1)), style.SharedKey("Treat no one")))
    marks = [ax.axvline(each, **style.guide_style(1)) for each in chart.thresholds]
    entries += [(each, "Thresholds given") for each in marks[:1]]
    highest = np.nanmax([prevalence, *(each.upper for line in lines.values() for each in line)])
    ax.set(
        xlim=(x[0] if prevalence < RARE_PREVALENCE else 0, x[-1]),
        ylim=(-0.15 * highest, 1.05 * highest),
    )
    style.in_percent(ax.xaxis)
    if prevalence < RARE_PREVALENCE:
        style.logarithmic(ax, "x")
    ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{round(100 * value, 12) + 0:g}"))
    more = len(chart.models) - len(models)
    style.legend(ax, entries, note=f"{more:,} more left out" if more else None)


def _decision_thresholds(chart: DecisionChart, prevalence: float) -> Floats:
    """Choose thresholds up to a little past the last at which any model has a real benefit."""
    lowest = min([min(prevalence, RARE_PREVALENCE * 5) / 10, *chart.thresholds])
    tried = np.geomspace(
        prevalence, max(prevalence, _HIGHEST_THRESHOLD), _DECISION_STEPS // 2
    ).tolist()
    gainful = [
        each
        for each in tried
        for model in islice(chart.models.values(), MOST_CURVES)
        if net_benefit(each).of_table(acted_on(model, each), chart.prevalence) > prevalence / 100
    ]
    highest = max([min(1.5 * max([prevalence, *gainful]), _HIGHEST_THRESHOLD), *chart.thresholds])
    spaced = np.geomspace if prevalence < RARE_PREVALENCE else np.linspace
    return np.union1d(spaced(lowest, highest, _DECISION_STEPS), chart.thresholds)


# PPV and NPV against prevalence, for one 2x2 table.

_PREVALENCE_STEPS = 80


def paint_prevalence(chart: PrevalenceChart, ax: Axes) -> None:
    table, settings = chart.table, chart.settings
    style.label_axes(ax, "Prevalence", "Share of results that are right")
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

    lines = {
        PPV.title: _by_bayes(PPV.estimate(table, settings, 0.5), x),
        NPV.title: _by_bayes(NPV.estimate(table, settings, 0.5), 1 - x),
    }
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


def _by_bayes(even: Estimate, shares: Floats) -> list[Estimate]:
    """Carry a predictive value and its limits from even odds to these shares of its class."""
    found = np.array([[even.value], [even.lower], [even.upper]])
    moved = found * shares / (found * shares + (1 - found) * (1 - shares))
    return [Estimate(value, lower, upper, even.level) for value, lower, upper in moved.T.tolist()]
