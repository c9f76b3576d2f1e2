"""Which function paints each kind of chart, and how much room it needs."""

from collections.abc import Callable
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes

from sensspec.output import model
from sensspec.output.figures import (
    calibration,
    cost,
    curves,
    decision,
    flow,
    forest,
    matrix,
    plan,
    prevalence,
    scores,
    timeline,
)
from sensspec.output.figures.lettering import lend_fonts
from sensspec.output.figures.style import HEIGHT, LEGEND_ROW, WIDTH

_PAINTERS: dict[type, Callable[[Any, Axes], None]] = {
    model.MatrixChart: matrix.paint,
    model.AgreementChart: matrix.paint,
    model.RocChart: curves.paint_roc,
    model.PrecisionRecallChart: curves.paint_precision_recall,
    model.ThresholdChart: scores.paint_threshold,
    model.DistributionChart: scores.paint_distribution,
    model.CostChart: cost.paint,
    model.PrevalenceChart: prevalence.paint,
    model.CalibrationChart: calibration.paint,
    model.DecisionChart: decision.paint,
    model.ForestChart: forest.paint,
    model.TimeChart: timeline.paint,
    model.PlanChart: plan.paint,
    model.FlowChart: flow.paint,
}


def paint(chart: model.Chart, ax: Axes) -> None:
    # Labels are escaped for Matplotlib's own parser; TeX would misread them, and every "%".
    with rc_context({"text.usetex": False, "text.parse_math": True}):
        _PAINTERS[type(chart)](chart, ax)
        lend_fonts(ax)


def inches(chart: model.Chart) -> tuple[float, float]:
    if isinstance(chart, model.MatrixChart):
        return matrix.size(chart)
    if isinstance(chart, model.ForestChart):
        return forest.size(chart)
    if isinstance(chart, model.CalibrationChart):
        return calibration.size(chart)
    if isinstance(chart, model.DecisionChart):
        return decision.size(chart)
    if isinstance(chart, model.FlowChart):
        return flow.size(chart)
    if isinstance(chart, model.TimeChart):
        return timeline.size(chart)
    if isinstance(chart, model.Curves):
        return WIDTH, HEIGHT + LEGEND_ROW * max(curves.key_lines(chart) - 2, 0)
    return WIDTH, HEIGHT
