"""The decision curve: net benefit against the threshold, beside treating everyone or no one."""

from itertools import islice

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from sensspec.measures.catalogue import OF_TABLE
from sensspec.measures.net_benefit import acted_on, benefit_estimate, net_benefit, treat_all
from sensspec.output.figures import style
from sensspec.output.figures.curves import NAME_WIDTH, NEEDS_BOTH_CLASSES
from sensspec.output.figures.lettering import shortened
from sensspec.output.figures.style import RARE_PREVALENCE
from sensspec.output.model import MOST_CURVES, DecisionChart
from sensspec.stats.distributions import Floats

_DECISION_STEPS, _HIGHEST_THRESHOLD = 60, 0.99


def decision_size(chart: DecisionChart) -> tuple[float, float]:
    return style.WIDTH, style.HEIGHT + style.LEGEND_ROW * min(len(chart.models), MOST_CURVES)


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
    entries.append((ax.axhline(0, **style.guide_style(-1)), "Treat no one"))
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
