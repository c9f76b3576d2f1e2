"""The figures and controls of one model with two classes."""

from collections.abc import Mapping, Sequence
from functools import partial

from sensspec.counts.models import TableAndCurve, TwoClasses, WithCurve, WithTable
from sensspec.counts.scarce_truth import lacks_a_call
from sensspec.counts.table import Table
from sensspec.inference.terms import Limit, Terms
from sensspec.measures.catalogue import NPV, PPV, RATES
from sensspec.output import model as charts
from sensspec.output.model import Constraint, Explorer, Mark, Panel
from sensspec.prose.natural_frequencies import meaning_of_a_positive
from sensspec.prose.wording import cost_clause
from sensspec.prose.writer import Writer
from sensspec.stats.rounding import given_percent
from sensspec.values.checks import Threshold


def add_charts(
    writer: Writer,
    name: str,
    model: TwoClasses,
    marks: Sequence[Mark] = (),
    stops: Mapping[str, Threshold] | None = None,
) -> None:
    """`stops` are thresholds that the text names, and that only the controls mark."""
    terms, settings, prevalence = writer.terms, writer.terms.settings, writer.terms.prevalence
    if isinstance(model, WithTable) and (terms.agreement or lacks_a_call(model.table)):
        add_table_chart(writer, model.table)
        return
    if isinstance(model, WithCurve):
        threshold = model.threshold if isinstance(model, TableAndCurve) else None
        given = [] if threshold is None else [Mark("Threshold", name, threshold)]
        drawn, demands = ({name: model.curve}, marks or given, settings), _demands(terms)
        writer.charts |= {
            "roc": charts.RocChart(*drawn),
            "precision-recall": charts.PrecisionRecallChart(*drawn),
            "threshold": charts.ThresholdChart(*drawn, constraints=demands),
            "distribution": charts.DistributionChart(*drawn),
        }
        if terms.cost:
            costs = terms.cost, cost_clause(terms.cost), prevalence
            writer.charts["cost"] = charts.CostChart(*drawn, *costs, constraints=demands)
        if model.curve.has_both_classes:
            named = {x.name if marks else "As given": x.threshold for x in marks or given}
            limits = {x.measure.name: x.limit for x in reversed(terms.limits) if not x.in_cases}
            stopped = {**named, **(stops or {})}
            writer.explorer = Explorer(
                model.curve, threshold, prevalence, settings, stopped, demands, limits, terms.cost
            )
    if isinstance(model, WithTable):
        table = model.table
        add_table_chart(writer, table)
        if table.has_both_classes:
            chart = charts.PrevalenceChart(table, prevalence, settings, at=writer.rule)
            writer.charts["prevalence"] = chart
            writer.explorer = writer.explorer or Explorer(
                table, None, prevalence, settings, people=writer.people
            )
            writer.first_screen["gist"] = meaning_of_a_positive(
                table, prevalence, settings, writer.people
            )


def _demands(terms: Terms) -> list[Constraint]:
    def is_met(limit: Limit, table: Table) -> bool:
        return limit not in terms.unmet(table)

    there = given_percent(terms.prevalence) if terms.prevalence else "the sample's prevalence"
    return [
        Constraint(
            f"{x} at {there}" if x.measure.depends_on_prevalence and not x.in_cases else str(x),
            partial(is_met, x),
        )
        for x in terms.limits
    ]


def add_table_chart(writer: Writer, table: Table) -> None:
    """The four cells; or if some are not known, the measures that may be."""
    terms = writer.terms
    if not lacks_a_call(table):
        kind = charts.AgreementChart if terms.agreement else charts.MatrixChart
        writer.charts["matrix"] = kind(table, at=writer.rule)
        return
    measures = [*map(terms.named, RATES), *([] if terms.agreement else [PPV, NPV])]
    rows = [(each.title, [each.estimate(table, terms.settings)]) for each in measures]
    writer.charts.setdefault("forest", charts.ForestChart([Panel("All cases", "share")], rows))
