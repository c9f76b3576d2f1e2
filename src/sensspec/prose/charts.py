"""The figures and controls of one model with two classes."""

from collections.abc import Mapping, Sequence
from functools import partial

from sensspec.counts.models import TableAndCurve, TwoClasses, WithCurve, WithTable
from sensspec.counts.scarce_truth import lacks_a_call
from sensspec.counts.table import Table
from sensspec.inference.analysis import AnalysisSettings, Limit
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
    """Add a model's plots and controls. Only the controls mark `stops`, which the text names."""
    analysis, settings, prevalence = (
        writer.analysis,
        writer.analysis.settings,
        writer.analysis.prevalence,
    )
    if isinstance(model, WithTable) and (analysis.agreement or lacks_a_call(model.table)):
        add_table_chart(writer, model.table)
        return
    if isinstance(model, WithCurve):
        threshold = model.threshold if isinstance(model, TableAndCurve) else None
        given = [] if threshold is None else [Mark("Threshold", name, threshold)]
        drawn, constraints = ({name: model.curve}, marks or given, settings), _constraints(analysis)
        writer.charts |= {
            "roc": charts.RocChart(*drawn),
            "precision-recall": charts.PrecisionRecallChart(*drawn),
            "threshold": charts.ThresholdChart(*drawn, constraints=constraints),
            "distribution": charts.DistributionChart(*drawn),
        }
        if analysis.cost:
            costs = analysis.cost, cost_clause(analysis.cost), prevalence
            writer.charts["cost"] = charts.CostChart(*drawn, *costs, constraints=constraints)
        if model.curve.has_both_classes:
            named = {x.name if marks else "As given": x.threshold for x in marks or given}
            limits = {x.measure.name: x.limit for x in reversed(analysis.limits) if not x.in_cases}
            stopped = {**named, **(stops or {})}
            writer.explorer = Explorer(
                model.curve,
                threshold,
                prevalence,
                settings,
                stopped,
                constraints,
                limits,
                analysis.cost,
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


def _constraints(analysis: AnalysisSettings) -> list[Constraint]:
    def is_met(limit: Limit, table: Table) -> bool:
        return limit not in analysis.unmet(table)

    where = given_percent(analysis.prevalence) if analysis.prevalence else "the sample's prevalence"
    return [
        Constraint(
            f"{x} at {where}" if x.measure.depends_on_prevalence and not x.in_cases else str(x),
            partial(is_met, x),
        )
        for x in analysis.limits
    ]


def add_table_chart(writer: Writer, table: Table) -> None:
    """Add a plot of the 2x2 table; or if some cells are unknown, a forest plot of its measures."""
    analysis = writer.analysis
    if not lacks_a_call(table):
        kind = charts.AgreementChart if analysis.agreement else charts.MatrixChart
        writer.charts["matrix"] = kind(table, at=writer.rule)
        return
    measures = [*map(analysis.named, RATES), *([] if analysis.agreement else [PPV, NPV])]
    rows = [(each.title, [each.estimate(table, analysis.settings)]) for each in measures]
    writer.charts.setdefault("forest", charts.ForestChart([Panel("All cases", "share")], rows))
