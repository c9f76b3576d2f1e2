"""A report in words, grids and charts."""

from typing import TYPE_CHECKING

from sensspec.documents import model as charts
from sensspec.documents.model import Document, Explorer, Mark
from sensspec.jobs.aims import title_of
from sensspec.jobs.cautions import class_sizes
from sensspec.jobs.people import write_prevalence
from sensspec.jobs.report.describe_classes import write_classes
from sensspec.jobs.report.describe_groups import write_groups
from sensspec.jobs.summary import Summary
from sensspec.jobs.wording import rule, threshold_text
from sensspec.jobs.writer import Writer
from sensspec.sources.models import Model
from sensspec.stats.rounding import given_percent, number
from sensspec.tables.measures import MEASURES

if TYPE_CHECKING:
    from sensspec.jobs.report.job import Report

_SHOWN = ("sensitivity", "specificity", "ppv", "npv", "fpr", "f1", "accuracy")
_POLICIES = {
    "excluded": "Excluded",
    "as_wrong": "Counted as wrong",
    "as_positive": "Counted as positive",
    "as_negative": "Counted as negative",
}


def describe(report: "Report") -> Document:
    writer = Writer(report._terms, report.input)
    unclear = sum(share.numerator or 0 for share in (report.inconclusive_shares or {}).values())
    if report.classes is None:
        finding = _write_two_classes(writer, report)
    else:
        finding = write_classes(writer, report, report._all)
    if report.auc_error_bound is not None:
        bound = number(report.auc_error_bound)
        whose = "the AUC" if report.classes is None else "the AUC of a class"
        writer.say(
            f"Grouping the scores has moved {whose} by at most {bound}.",
            "The intervals allow for that.",
        )
    if report.groups:
        lags = write_groups(writer, report, report.groups, report.group_differences or {})
        finding = f"{finding} {lags}".strip()
    title = "Sensitivity and specificity"
    return writer.document(title, finding, report.warnings, inconclusive=unclear)


def _write_two_classes(writer: Writer, report: "Report") -> str:
    table, curve = report.counts, next(iter(report._curves.values()), None)
    everyone = report.inconclusive["as_wrong"].counts if report.inconclusive else table
    positives = class_sizes(Model(table=everyone, curve=curve))["positive"]
    writer.data(None if table and table._uncounted else positives, report.direction)
    finding = []
    if table is not None:
        lead = "With inconclusive results excluded, " if report.inconclusive else ""
        if report.threshold is not None:
            lead = f"At the threshold given ({rule(report.threshold, report.direction)}), "
            writer.methods.append(
                f"The threshold was given, not chosen on this data by the software: "
                f"{rule(report.threshold, report.direction)}."
            )
        text = f"{lead}{writer.rates(report)}."
        finding.append(text[0].upper() + text[1:])
        writer.counts(table)
        names = [*_SHOWN, *(name for name in MEASURES if report._all and name not in _SHOWN)]
        writer.measures(report.measures, names + ["expected_cost"] * bool(writer.terms.costs))
        writer.effective_sizes(report)
        write_prevalence(writer, report)
    if curve is not None:
        finding.append(f"The AUC is {writer.cell('auc', report.measures['auc'])}.")
        _write_curve(writer, report)
    if report.inconclusive:
        _write_inconclusive(writer, report)
    add_charts(writer, report)
    return " ".join(finding)


def _write_curve(writer: Writer, report: "Report") -> None:
    writer.heading("Over all thresholds")
    areas = [name for name in report.measures if name not in writer.terms.measures]
    writer.measures(report.measures, areas)
    for focus, span in report._partial.items():
        low, high = map(given_percent, span)
        writer.say(f"The partial AUC covers {focus} from {low} to {high}.")
    for curve in () if report.counts else report._curves.values():
        writer.effective_sizes_of(curve)
    if not report.operating_points:
        return
    points = report.operating_points
    what = "{} at these thresholds"
    columns = [
        ("At least", *(f"{p.fixed.capitalize()} {given_percent(p.floor)}" for p in points)),
        *(
            (title_of(n), *(writer.cell(n, p.measures[n], what) for p in points))
            for n in _SHOWN[:2]
        ),
        ("Threshold", *(threshold_text(point.threshold) for point in points)),
        *([writer.judged("ppv", points)] if writer.terms.prevalence else []),
        *([writer.judged("expected_cost", points)] if writer.terms.costs else []),
    ]
    header, *rows = zip(*columns, strict=True)
    writer.grid(header, rows, "l")
    writer.say(f"Brackets hold {writer.level} intervals. These thresholds were found in this data.")
    writer.methods.append(
        "The thresholds at fixed sensitivity and specificity were chosen on this data."
    )


def _write_inconclusive(writer: Writer, report: Summary) -> None:
    assert report.inconclusive and report.inconclusive_shares and report.counts
    table, shares = report.counts, list(report.inconclusive_shares.values())
    writer.heading("Inconclusive results")
    counts = {
        "Predicted positive": (table.tp, table.fp),
        "Inconclusive": tuple(share.numerator for share in shares),
        "Predicted negative": (table.fn, table.tn),
    }
    rows = [(name, *(f"{n:,}" for n in pair)) for name, pair in counts.items()]
    what = "the share inconclusive"
    rows.append(("Share inconclusive", *(writer.cell("prevalence", s, what) for s in shares)))
    writer.grid(("", "Truly positive", "Truly negative"), rows, "lr")
    policies = [
        (_POLICIES[policy], *(writer.cell(name, point.measures[name]) for name in _SHOWN[:2]))
        for policy, point in report.inconclusive.items()
    ]
    writer.grid(("If they are", "Sensitivity", "Specificity"), policies, "l")
    writer.methods.append("Inconclusive results were excluded from the main figures.")


def add_charts(writer: Writer, summary: Summary, marks: list[Mark] | None = None) -> None:
    """The figures and controls of one model with two classes."""
    terms, table = writer.terms, summary.counts
    for name, curve in summary._curves.items():
        if marks is None:
            marks = (
                [] if summary.threshold is None else [Mark("Threshold", name, summary.threshold)]
            )
        drawn = summary._curves, marks, terms.settings
        writer.charts |= {
            "roc": charts.RocChart(*drawn),
            "precision-recall": charts.PrecisionRecallChart(*drawn),
            "threshold": charts.ThresholdChart(*drawn),
            "distribution": charts.DistributionChart(*drawn),
        }
        if terms.costs is not None:
            writer.charts["cost"] = charts.CostChart(*drawn, *terms.costs, terms.prevalence)
        if curve._has_both_classes:
            writer.explorer = Explorer(curve, summary.threshold, terms.prevalence, terms.settings)
    if table is not None:
        writer.charts["matrix"] = charts.MatrixChart(table)
        if table.tp + table.fn and table.fp + table.tn:
            writer.charts["prevalence"] = charts.PrevalenceChart(
                table, terms.prevalence, terms.settings
            )
            writer.explorer = writer.explorer or Explorer(
                table, None, terms.prevalence, terms.settings
            )
