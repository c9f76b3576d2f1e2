"""Which function paints each kind of chart, and which gives its size."""

from collections.abc import Callable
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes

from sensspec.output import model
from sensspec.output.figures import curves, intervals, matrix, predictive, study
from sensspec.output.figures.style import HEIGHT, WIDTH, add_fallback_fonts, new_layer

_PAINTERS: dict[type, Callable[[Any, Axes], None]] = {
    model.MatrixChart: matrix.paint_matrix,
    model.AgreementChart: matrix.paint_matrix,
    model.RocChart: curves.paint_roc,
    model.PrecisionRecallChart: curves.paint_precision_recall,
    model.ThresholdChart: curves.paint_threshold,
    model.DistributionChart: curves.paint_distribution,
    model.CostChart: curves.paint_cost,
    model.PrevalenceChart: predictive.paint_prevalence,
    model.CalibrationChart: predictive.paint_calibration,
    model.DecisionChart: predictive.paint_decision,
    model.ForestChart: intervals.paint_forest,
    model.TimeChart: intervals.paint_timeline,
    model.SummaryRocChart: study.paint_summary_roc,
    model.PlanChart: study.paint_plan,
    model.FlowChart: study.paint_flow,
}
_SIZES: dict[type, Callable[[Any], tuple[float, float]]] = {
    model.MatrixChart: matrix.matrix_size,
    model.ForestChart: intervals.forest_size,
    model.CalibrationChart: predictive.calibration_size,
    model.FlowChart: study.flow_size,
    model.TimeChart: intervals.timeline_size,
}


def paint(chart: model.Chart, ax: Axes, label: str | None = None) -> None:
    # Labels are escaped for Matplotlib's own parser; TeX would misread them, and every "%".
    with rc_context({"text.usetex": False, "text.parse_math": True}):
        with new_layer(ax, label):
            _PAINTERS[type(chart)](chart, ax)
        add_fallback_fonts(ax)


def inches(chart: model.Chart) -> tuple[float, float]:
    for kind, size in _SIZES.items():
        if isinstance(chart, kind):
            return size(chart)
    return WIDTH, HEIGHT
