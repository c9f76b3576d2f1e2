"""The words that go with each kind of chart."""

from typing import NamedTuple

from sensspec.errors import listed
from sensspec.output import model
from sensspec.output.model import Chart, RowName
from sensspec.stats.rounding import given_percent


class Caption(NamedTuple):
    """A chart's `title`, how a newcomer should be `reading` it, and its `legend` in a paper."""

    title: str
    reading: str
    legend: str = ""


_BANDS = "Bands are pointwise {level} confidence intervals."
_CAPTIONS: dict[type, Caption] = {
    model.MatrixChart: Caption(
        "Confusion matrix",
        "Each column is a true class and each row a prediction, so the diagonal holds the "
        "correct predictions. The stronger a cell's colour, the larger its share of that true "
        "class.",
        "Shading shows each cell's share of its true class.",
    ),
    model.AgreementChart: Caption(
        "Agreement",
        "Each column is a result of the comparator and each row one of the test, so the diagonal "
        "holds the cases on which they agree. Where they differ, either may be right.",
        "Shading shows each cell's share of its column.",
    ),
    model.RocChart: Caption(
        "ROC curve",
        "Each threshold trades sensitivity against specificity. The top left corner is a perfect "
        "test, and the dotted diagonal is guessing. AUC is the area under the curve.",
        "AUC, area under the curve; CI, confidence interval; ROC, receiver operating "
        "characteristic.",
    ),
    model.PrecisionRecallChart: Caption(
        "Precision and recall",
        "Precision (PPV) against recall (sensitivity) as the threshold moves. It holds "
        "at the prevalence of this sample only. AP is the average precision.",
        "AP, average precision; CI, confidence interval; PPV, positive predictive value.",
    ),
    model.ThresholdChart: Caption(
        "Sensitivity and specificity by threshold",
        "Moving the threshold raises one and lowers the other. The bands are pointwise "
        "confidence intervals: each is for one threshold.",
        _BANDS,
    ),
    model.DistributionChart: Caption(
        "Scores of the two classes",
        "Where positives and negatives have the same scores, no threshold can tell them apart.",
    ),
    model.CostChart: Caption(
        "Expected cost",
        "The mean cost of false negatives and false positives as the threshold moves. Where a "
        "line is flat, the exact threshold matters little.",
    ),
    model.PrevalenceChart: Caption(
        "Predictive values by prevalence",
        "The rarer the condition, the more of the positive results are false positives (lower "
        "PPV), and the more of the negative results are true negatives (higher NPV).",
        "NPV, negative predictive value; PPV, positive predictive value.",
    ),
    model.CalibrationChart: Caption(
        "Calibration",
        "The observed share of cases with the event, against the predicted risk. Above the "
        "diagonal the risks are too low, and below it too high. The strip shows where the risks "
        "of each class lie, on a square-root scale.",
        f"Lines are restricted cubic splines. {_BANDS} The histograms of predicted risk are on a "
        "square-root scale.",
    ),
    model.DecisionChart: Caption(
        "Decision curve",
        "Find the risk at which you would act: the highest line there is the strategy with the "
        "most net benefit. The band is a pointwise confidence interval.",
        _BANDS,
    ),
    model.ForestChart: Caption(
        "Forest plot",
        "Each dot is an estimate. Its bar is its confidence interval: a longer bar means more "
        "uncertainty.",
    ),
    model.SummaryRocChart: Caption(
        "Summary ROC plot",
        "Each hollow mark is a study, and larger ones have more cases. The filled mark is the "
        "summary. A new setting is expected within each side of the dashed box.",
        "Hollow marks are studies, by size. The bars on a summary point are its {level} "
        "confidence intervals, and any box has the prediction interval of each rate. ROC, receiver "
        "operating characteristic.",
    ),
    model.TimeChart: Caption(
        "Over time",
        "Each dot is one period, and its bar is its interval. Periods with few cases have long "
        "bars, and vary more by chance. The legend says what the dashed line is. A step marks "
        "any lasting change, and an arrow an interval that extends past the axis.",
        "An arrow marks an interval that extends past the axis.",
    ),
    model.FlowChart: Caption(
        "Flow of participants",
        "Anyone who was left out is in a dashed box, under the first reason that applies.",
        "Each exclusion is counted once, under the first reason that applies.",
    ),
    model.PlanChart: Caption(
        "The size of the study",
        "How precision or power changes with the number of cases. The point marks the size needed.",
    ),
}
_CROSS = "A cross marks an estimate that is significantly worse than the rest or than its limit."


def caption(chart: Chart) -> Caption:
    """Return the words for a chart, with those for the marks that it has."""
    title, reading, legend = _CAPTIONS[type(chart)]
    level = given_percent(chart.settings.level) if hasattr(chart, "settings") else ""
    marks = ""
    if isinstance(chart, model.RocChart | model.PrecisionRecallChart):
        title += "s" if isinstance(chart, model.RocChart) and len(chart.curves) > 1 else ""
        title += f", by {chart.by}" if chart.by else ""
        if chart.marks or chart.points:
            marks = f"The bars on a point are its {level} confidence intervals."
    if isinstance(chart, model.ForestChart):
        first, *others = (panel.title for panel in chart.panels)
        title = chart.title or listed([first, *map(_in_prose, others)], most=4)
        is_crossed = any(isinstance(name, RowName) and name.panels for name, _ in chart.rows)
        marks = _CROSS if is_crossed else ""
    if isinstance(chart, model.TimeChart):
        first, *others = (measure.title for measure in chart.panels)
        title = f"{listed([first, *map(_in_prose, others)], most=4)} over time"
    if isinstance(chart, model.FlowChart):
        steps = (step for each in (chart.trunk, *chart.branches) for step in each)
        legend = legend if any(step.lost for step in steps) else ""
    if isinstance(chart, model.AtThreshold) and chart.at:
        title += f", where {chart.at}"
    legend = legend.format(level=level)
    return Caption(title, f"{reading} {marks}".strip(), f"{marks} {legend}".strip())


def _in_prose(title: str) -> str:
    """Lower the first letter of a title, unless it starts with an abbreviation."""
    return title[0].lower() + title[1:] if title[1:2].islower() else title
