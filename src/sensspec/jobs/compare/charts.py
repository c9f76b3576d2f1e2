"""The figures and controls of a comparison."""

from functools import cache

from sensspec.counts.curve import Curve
from sensspec.counts.models import ManyClasses, WithCurve, WithTable, threshold_of
from sensspec.counts.table import Table
from sensspec.jobs.compare.finding import is_averaged
from sensspec.jobs.compare.result import Comparison
from sensspec.jobs.point import Point
from sensspec.measures.case_costs import CaseCost
from sensspec.measures.catalogue import AUC, OF_TABLE
from sensspec.measures.measure import Measure
from sensspec.output.model import (
    MOST_CURVES,
    CostChart,
    CostExplorer,
    ForestChart,
    Mark,
    Panel,
    PrecisionRecallChart,
    RocChart,
)
from sensspec.prose.wording import cost_clause, first_of
from sensspec.prose.writer import Writer
from sensspec.stats.estimate import Estimate
from sensspec.values.checks import NOBODY

COMBINED = {"both": "Both positive", "either": "Either positive"}


def add_charts(writer: Writer, comparison: Comparison) -> None:
    terms, summaries, preference = writer.terms, comparison.models, comparison._preference
    order, first = list(summaries), ""
    if len(order) > MOST_CURVES:
        goal = preference.goal or OF_TABLE["youden"]
        order, first = preference.ranking(goal), f"best {goal.in_prose}"
    if terms.agreement:
        writer.charts["forest"] = _forest(writer, comparison, order)
        return
    if curves := {n: m.curve for n in order if isinstance(m := preference.models[n], WithCurve)}:
        marks = [Mark(n, n, s._cut) for n, s in summaries.items() if s.threshold is not None]
        drawn = curves, marks, terms.settings
        calls = {
            n: m.table
            for n in order
            if n not in curves and isinstance(m := preference.models[n], WithTable)
        }
        writer.charts["roc"] = RocChart(*drawn, first=first, points=calls)
        writer.charts["precision-recall"] = PrecisionRecallChart(*drawn, first=first)
        if terms.cost:
            costs, used = (terms.cost, cost_clause(terms.cost)), comparison._prevalence
            writer.charts["cost"] = CostChart(*drawn, *costs, used, first=first)
    writer.charts["forest"] = _forest(writer, comparison, order)
    if preference.goal not in (None, AUC):
        writer.first_screen["lead"] = "forest"
    writer.first_screen["cost_explorer"] = _weighing(comparison, order)


def _forest(writer: Writer, comparison: Comparison, order: list[str]) -> ForestChart:
    """The measure that decides comes first, then those that are required."""
    terms, goal = writer.terms, comparison._preference.goal
    points: dict[str, Point] = {name: comparison.models[name] for name in order}
    points |= {COMBINED[name]: x for name, x in (comparison.combined or {}).items()}
    classes = isinstance(points[order[0]]._model, ManyClasses)

    @cache
    def estimate(measure: Measure, name: str) -> Estimate | None:
        if (
            classes
            and measure.name in (macro := comparison.models[name].averages["macro"])
            and (is_averaged(measure) or not measure.suits(points[name]._model))
        ):
            return macro[measure.name]
        point = points[name]
        if not measure.suits(point._model):
            return None
        if measure.name in point.measures and not (
            terms.prevalence and measure.depends_on_prevalence
        ):
            return point.measures[measure.name]
        return measure.estimate(point._model, terms.settings, terms.prevalence)

    required = [] if classes else [x.measure for x in terms.limits if not x.in_cases]
    wanted = [*([goal] if goal else []), *required, *terms.headline]
    measures = [m for m in dict.fromkeys(wanted) if estimate(m, order[0]) is not None]
    shown, left_out = first_of(list(points), range(len(points)))
    panels = []
    for measure in measures:
        title = writer.judged(measure, [])[0]
        is_macro = classes and (is_averaged(measure) or not measure.suits(comparison._first))
        title += ", macro average" if is_macro else ""
        title += " (decides)" if measure is goal else ""
        panels.append(Panel.of(measure, title, None if classes else terms.limit_on(measure)))
    rows = [(name, [estimate(m, name) for m in measures]) for name in shown]
    return ForestChart(panels, rows, left_out)


def _weighing(comparison: Comparison, order: list[str]) -> CostExplorer | None:
    """Thresholds that were given stay, and so do those that keep a requirement."""
    preference = comparison._preference
    terms, models = preference.terms, dict[str, Table | Curve]()
    is_free = preference.own_thresholds and not terms.limits
    for name in [each for each in order if each in preference.rivals][:MOST_CURVES]:
        model = preference.models[name]
        if isinstance(model, WithTable) and not is_free and not model.table.uncounted:
            models[name] = model.table
        elif isinstance(model, WithCurve):
            models[name] = model.curve
    if len(models) < 2 or isinstance(terms.cost, CaseCost) or preference.lacks:
        return None
    first = next(iter(models.values()))
    sample = first.at(NOBODY) if isinstance(first, Curve) else first
    prevalence = comparison._prevalence or OF_TABLE["prevalence"].of_table(sample)
    notes = ["Models that miss a requirement are left out."] if preference.ruled_out else []
    if any(isinstance(model, Curve) for model in models.values()):
        notes.append(
            "Each score takes its best round threshold for these costs, which flatters it."
        )
    elif any(isinstance(preference.models[name], WithCurve) for name in models):
        notes.append("Each model keeps the threshold that it has above.")
    named = {x: at for x in models if (at := threshold_of(preference.models[x])) is not None}
    costs = terms.cost.costs if terms.cost else None
    return CostExplorer(models, costs, prevalence, " ".join(notes), named)
