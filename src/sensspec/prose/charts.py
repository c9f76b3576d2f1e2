"""The figures and controls of one model with two classes, and its flow diagram."""

from collections.abc import Mapping, Sequence
from functools import partial

from sensspec.counts.models import (
    TableAndCurve,
    TableWithInconclusive,
    TwoClasses,
    WithCurve,
    WithTable,
    class_sizes,
)
from sensspec.counts.scarce_truth import PartlyVerified, lacks_a_call
from sensspec.counts.table import Table
from sensspec.data.evidence import Input
from sensspec.inference.analysis import AnalysisSettings, Limit
from sensspec.measures.catalogue import NPV, PPV, RATES
from sensspec.output import model as charts
from sensspec.output.model import Box, Constraint, Explorer, FlowChart, Mark, Panel, Step
from sensspec.prose.natural_frequencies import meaning_of_a_positive
from sensspec.prose.wording import cost_clause
from sensspec.prose.writer import Writer
from sensspec.stats.rounding import given_percent
from sensspec.values.checks import Threshold

MOST_BRANCHES = 4
_REASONS = {"truth": "No reference standard", "result": "No test result"}
_PRESENT, _ABSENT = "Condition present", "Condition absent"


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


def _eligible(account: Input) -> list[Step]:
    steps = [Step([("Cases counted" if account.is_counts else "Rows read", account.rows)])]
    lost = [(reason, rows) for reason, rows in account.excluded_by if rows]
    lost += [("Of weight or frequency 0", account.zero_weight)] if account.zero_weight else []
    rows, cases = account.used + account.dropped, _eligible_cases(account)
    if lost:
        steps.append(Step([("Eligible" if cases == rows else "Eligible rows", rows)], lost))
    if cases != rows:
        steps.append(Step([("Cases in those rows", cases)]))
    return steps


def _eligible_cases(account: Input) -> int:
    return account.cases + sum(each.cases for each in account.dropped_by)


def _complete(account: Input) -> Step:
    lost = [(_REASONS.get(x.kind, f"No {x.column}"), x.cases) for x in account.dropped_by]
    return Step([("Analysed", account.cases)], lost)


def flow_of_one(account: Input, model: TwoClasses) -> FlowChart:
    """Return a flow diagram with a branch per test result, or with no threshold per class."""
    trunk = [*_eligible(account), _complete(account)]
    if not isinstance(model, WithTable):
        return FlowChart(trunk, [[Step([each])] for each in _classes(model)])
    tp, fp, fn, tn = model.table.counts
    results: dict[str, list[tuple[str, int]]] = {
        "Test positive": [(f"{_PRESENT} (TP)", tp), (f"{_ABSENT} (FP)", fp)],
        "Test negative": [(f"{_PRESENT} (FN)", fn), (f"{_ABSENT} (TN)", tn)],
    }
    if isinstance(model, PartlyVerified):
        for parts, count in zip(results.values(), model.unverified, strict=True):
            parts.append((_REASONS["truth"], count))
    if isinstance(model, TableWithInconclusive):
        results["Inconclusive"] = [*zip((_PRESENT, _ABSENT), model.unclear.counts, strict=False)]
    branches = [
        [Step([(x, sum(n for _, n in parts))]), Step(parts)] for x, parts in results.items()
    ]
    return FlowChart(trunk, branches)


def _classes(model: TwoClasses) -> Box:
    return [*zip((_PRESENT, _ABSENT), class_sizes(model).values(), strict=True)]


def flow_of_several(tests: Sequence[tuple[str, Input, Mapping[str, TwoClasses]]]) -> FlowChart:
    """Return a flow diagram with a branch per test: its name, input and model at each cut-off."""
    branches = []
    for name, account, models in tests:
        complete = _complete(account)
        steps = [Step([(name, None), ("Eligible", _eligible_cases(account))]), complete]
        outcome: list[tuple[str, int | None]] = []
        for rule, model in models.items():
            if isinstance(model, TableWithInconclusive):
                unclear = [("Inconclusive", account.cases - model.table.cases)]
                steps.append(Step([("Conclusive", model.table.cases)], unclear))
            if isinstance(model, WithTable):
                cells = "True positive", "False positive", "False negative", "True negative"
                outcome += [(rule, None), *zip(cells, model.table.counts, strict=True)]
            else:
                outcome += _classes(model)
        branches.append([*steps, Step(outcome)])
    return FlowChart(_eligible(tests[0][1]), branches)
