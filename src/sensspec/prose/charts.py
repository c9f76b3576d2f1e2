"""The figures and controls of one model with two classes."""

from collections.abc import Sequence

from sensspec.counts.models import TableAndCurve, TwoClasses, WithCurve, WithTable
from sensspec.counts.scarce_truth import lacks_a_call
from sensspec.counts.table import Table
from sensspec.measures.catalogue import NPV, PPV, RATES
from sensspec.output import model as charts
from sensspec.output.model import Explorer, Mark
from sensspec.prose.wording import cost_clause
from sensspec.prose.writer import Writer


def add_charts(writer: Writer, name: str, model: TwoClasses, marks: Sequence[Mark] = ()) -> None:
    terms, settings, prevalence = writer.terms, writer.terms.settings, writer.terms.prevalence
    if isinstance(model, WithTable) and (terms.agreement or lacks_a_call(model.table)):
        add_table_chart(writer, model.table)
        return
    if isinstance(model, WithCurve):
        threshold = model.threshold if isinstance(model, TableAndCurve) else None
        given = [] if threshold is None else [Mark("Threshold", name, threshold)]
        drawn = {name: model.curve}, marks or given, settings
        writer.charts |= {
            "roc": charts.RocChart(*drawn),
            "precision-recall": charts.PrecisionRecallChart(*drawn),
            "threshold": charts.ThresholdChart(*drawn),
            "distribution": charts.DistributionChart(*drawn),
        }
        if terms.cost:
            writer.charts["cost"] = charts.CostChart(
                *drawn, terms.cost, cost_clause(terms.cost), prevalence
            )
        if model.curve.has_both_classes:
            writer.explorer = Explorer(model.curve, threshold, prevalence, settings)
    if isinstance(model, WithTable):
        add_table_chart(writer, model.table)
        if model.table.has_both_classes:
            writer.charts["prevalence"] = charts.PrevalenceChart(model.table, prevalence, settings)
            writer.explorer = writer.explorer or Explorer(model.table, None, prevalence, settings)


def add_table_chart(writer: Writer, table: Table) -> None:
    """The four cells; or if some are not known, the measures that may be."""
    terms = writer.terms
    if not lacks_a_call(table):
        kind = charts.AgreementChart if terms.agreement else charts.MatrixChart
        writer.charts["matrix"] = kind(table)
        return
    measures = [*map(terms.named, RATES), *([] if terms.agreement else [PPV, NPV])]
    rows = [(each.title, [each.estimate(table, terms.settings)]) for each in measures]
    writer.charts.setdefault("forest", charts.ForestChart(["All cases"], rows))
