"""The part of a report that is about several labels of each case."""

from collections.abc import Sequence

from sensspec.counts.models import ManyLabels, WithCurve, WithTable, class_sizes, threshold_of
from sensspec.errors import counted, listed, quoted
from sensspec.inference.standing import lowest_first
from sensspec.jobs.report.class_text import write_each
from sensspec.jobs.report.result import Report
from sensspec.measures.catalogue import AUC, PPV, RATES
from sensspec.measures.measure import Measure
from sensspec.output.model import (
    MOST_CURVES,
    ForestChart,
    Mark,
    Panel,
    PrecisionRecallChart,
    RocChart,
)
from sensspec.prose.wording import MOST_UNRANKED, first_of, rule_of
from sensspec.prose.writer import Writer


def write_labels(writer: Writer, report: Report, model: ManyLabels) -> str:
    labels, points, parts = list(model.labels), report.classes, model.rows
    has_tables = isinstance(parts[labels[0]].model, WithTable)
    panels: Sequence[Measure] = RATES if has_tables else [AUC]
    orders = {
        m: lowest_first([point.measures[m.name].value for point in points.values()])
        for m in (*panels, *([PPV] if has_tables else []))
    }
    shown, left_out = first_of(labels, *orders.values(), unranked=MOST_UNRANKED)

    writer.data()
    writer.left_out(
        left_out, "labels", f"the lowest {listed((m.in_prose for m in orders), last='or')}"
    )
    rows = []
    for label in shown:
        own, sizes = parts[label].model, class_sizes(parts[label].model)
        called = rule_of(own) or (f"{points[label].direction} scores" if not has_tables else "")
        rows.append([str(label), f"{sum(sizes.values()):,}", f"{sizes['positive']:,}", called])
    writer.grid(("Label", "Cases", "Positive", "Flagged by" if rows[0][3] else ""), rows, "lrrl")
    writer.heading(f"Each label, with {writer.level} intervals")
    write_each(writer, {label: points[label] for label in shown}, report, "Label")
    writer.say(
        "A macro average counts each label alike, a weighted one by its positives, and a micro one "
        "pools their rows. The intervals allow for labels that share rows."
    )
    writer.methods.append("Each label was judged on the rows that have it.")

    forest = [(str(x), [points[x].measures[m.name] for m in panels]) for x in shown]
    writer.charts["forest"] = ForestChart(list(map(Panel.of, panels)), forest, left_out)
    curves = {str(x): p.model.curve for x, p in parts.items() if isinstance(p.model, WithCurve)}
    if len(curves) > MOST_CURVES:
        by_auc = lowest_first([point.measures.auc.value for point in points.values()])
        curves = {str(labels[i]): curves[str(labels[i])] for i in by_auc}
    cuts = ((str(label), threshold_of(part.model)) for label, part in parts.items())
    marks = [Mark("Threshold", name, cut) for name, cut in cuts if cut is not None]
    for kind, chart in (("roc", RocChart), ("precision-recall", PrecisionRecallChart)):
        if curves:
            writer.charts[kind] = chart(curves, marks, writer.terms.settings, first="lowest AUC")

    macro, lead = report.averages["macro"], panels[0]
    means = (f"{m.in_prose} is {writer.cell(m, macro[m.name], 'macro averages')}" for m in panels)
    finding = f"Averaged over {counted(len(labels), 'label')}, {' and '.join(means)}."
    if macro[lead.name].note:
        finding += f" That {lead.in_prose} {macro[lead.name].note}."
    lowest = labels[orders[lead][0]]
    least = writer.cell(lead, points[lowest].measures[lead.name])
    return f"{finding} In this sample {quoted(lowest)} has the lowest {lead.in_prose}, {least}."
