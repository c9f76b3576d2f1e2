"""The title of each chart, and a caption that tells a newcomer how to read it."""

from sensspec.output import model

_CAPTIONS: dict[type, tuple[str, str]] = {
    model.MatrixChart: (
        "Confusion matrix",
        "Each column is a true class and each row a prediction, so the diagonal holds the right "
        "calls. The stronger a cell's colour, the larger its share of that true class.",
    ),
    model.AgreementChart: (
        "Agreement",
        "Each column is a result of the comparator and each row one of the test, so the diagonal "
        "holds the cases on which they agree. Where they differ, either may be right.",
    ),
    model.RocChart: (
        "ROC curve",
        "Each threshold trades sensitivity against specificity. The top left corner is a perfect "
        "test, and the dotted diagonal is guessing. AUC is the area under the curve.",
    ),
    model.PrecisionRecallChart: (
        "Precision and recall",
        "The share of positive calls that are right, as more of the positives are found. It holds "
        "at the prevalence of this sample only. AP is the average precision.",
    ),
    model.ThresholdChart: (
        "Sensitivity and specificity by threshold",
        "Moving the threshold raises one and lowers the other. The bands hold for each threshold "
        "on its own.",
    ),
    model.DistributionChart: (
        "Scores of the two classes",
        "Where positives and negatives have the same scores, no threshold can tell them apart.",
    ),
    model.CostChart: (
        "Expected cost",
        "The mean cost of misses and false alarms as the threshold moves. Where a line is flat, "
        "the exact threshold matters little.",
    ),
    model.PrevalenceChart: (
        "Predictive values by prevalence",
        "The rarer the condition, the more of the positive calls are false alarms (lower PPV), "
        "and the more of the negative calls are right (higher NPV).",
    ),
    model.CalibrationChart: (
        "Calibration",
        "Of the cases given each risk, the share that had the event. Above the diagonal the risks "
        "are too low, and below it too high. The strip shows where the risks of each class lie, on "
        "a square-root scale.",
    ),
    model.DecisionChart: (
        "Decision curve",
        "Find the risk at which you would act: the highest line there is the best course. The band "
        "holds for each threshold on its own.",
    ),
    model.ForestChart: (
        "Estimates side by side",
        "Each dot is an estimate. The longer its bar, the less sure it is.",
    ),
    model.TimeChart: (
        "Over time",
        "Each dot is one period, and its bar is its interval. Periods with few cases have long "
        "bars, and jump about by chance. The dashed line is the value in all the data. An arrow "
        "marks an interval that runs on.",
    ),
    model.FlowChart: (
        "Flow of participants",
        "Anyone who was left out is in a dashed box, under the first reason that applies.",
    ),
    model.PlanChart: (
        "The size of the study",
        "What more cases would gain, and what fewer would lose. The point marks the size needed.",
    ),
}


def caption(chart: model.Chart) -> tuple[str, str]:
    """Return a chart's title, and a sentence or two on how to read it."""
    title, reading = _CAPTIONS[type(chart)]
    if isinstance(chart, model.RocChart | model.PrecisionRecallChart) and (
        chart.marks or chart.points
    ):
        reading += " The bars on a point are its intervals."
    if isinstance(chart, model.ForestChart) and any(
        isinstance(name, model.Flagged) and name.panels for name, _ in chart.rows
    ):
        reading += " A cross marks one that falls short, beyond chance."
    if isinstance(chart, model.AtThreshold) and chart.at:
        title += f", where {chart.at}"
    return title, reading
