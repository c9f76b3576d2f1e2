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
from sensspec.output.figures.lettering import add_fallback_fonts
from sensspec.output.figures.style import HEIGHT, LEGEND_ROW, WIDTH

_PAINTERS: dict[type, Callable[[Any, Axes], None]] = {
    model.MatrixChart: matrix.paint_matrix,
    model.AgreementChart: matrix.paint_matrix,
    model.RocChart: curves.paint_roc,
    model.PrecisionRecallChart: curves.paint_precision_recall,
    model.ThresholdChart: scores.paint_threshold,
    model.DistributionChart: scores.paint_distribution,
    model.CostChart: cost.paint_cost,
    model.PrevalenceChart: prevalence.paint_prevalence,
    model.CalibrationChart: calibration.paint_calibration,
    model.DecisionChart: decision.paint_decision,
    model.ForestChart: forest.paint_forest,
    model.TimeChart: timeline.paint_timeline,
    model.PlanChart: plan.paint_plan,
    model.FlowChart: flow.paint_flow,
}
_SIZES: dict[type, Callable[[Any], tuple[float, float]]] = {
    model.MatrixChart: matrix.matrix_size,
    model.ForestChart: forest.forest_size,
    model.CalibrationChart: calibration.calibration_size,
    model.DecisionChart: decision.decision_size,
    model.FlowChart: flow.flow_size,
    model.TimeChart: timeline.timeline_size,
}


def paint(chart: model.Chart, ax: Axes) -> None:
    # Labels are escaped for Matplotlib's own parser; TeX would misread them, and every "%".
    with rc_context({"text.usetex": False, "text.parse_math": True}):
        _PAINTERS[type(chart)](chart, ax)
        add_fallback_fonts(ax)


def inches(chart: model.Chart) -> tuple[float, float]:
    for kind, size in _SIZES.items():
        if isinstance(chart, kind):
            return size(chart)
    if isinstance(chart, model.Curves):
        return WIDTH, HEIGHT + LEGEND_ROW * max(curves.legend_lines(chart) - 2, 0)
    return WIDTH, HEIGHT
