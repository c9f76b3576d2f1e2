"""A comparison in words, grids and charts."""

import math
from collections.abc import Iterable, Mapping
from functools import cache
from typing import cast

import numpy as np

from sensspec.counts.curve import Curve
from sensspec.counts.models import (
    ManyClasses,
    ManyLabels,
    Model,
    Replicated,
    TableWithInconclusive,
    TwoClasses,
    WithCurve,
    WithTable,
    direction_of,
    first_part,
    threshold_of,
)
from sensspec.errors import counted, listed, option
from sensspec.inference.comparison import (
    Preference,
    better_alternatives,
    class_masses,
    measures_over_all_classes,
    mixes_differ,
    share_positive,
)
from sensspec.inference.groups import lowest_first
from sensspec.inference.own_thresholds import with_table_limits
from sensspec.inference.search import Search
from sensspec.jobs.compare.finding import finding, is_averaged, names_of, verdict, write_groups
from sensspec.jobs.compare.margin_text import write_non_inferiority
from sensspec.jobs.compare.ranking_text import finding_of_ranking, write_ranking
from sensspec.jobs.compare.result import Comparison
from sensspec.jobs.summary import Point
from sensspec.jobs.summary_text import write_design, write_replicates
from sensspec.measures.averages import Averaged, over_all_classes
from sensspec.measures.case_costs import CaseCost
from sensspec.measures.catalogue import AGREEMENTS, AUC, MEASURES, NPV, OF_TABLE, PPV, RATES
from sensspec.measures.measure import Measure
from sensspec.output.model import (
    MOST_CURVES,
    CostChart,
    CostExplorer,
    Document,
    ForestChart,
    Mark,
    Medium,
    Panel,
    PrecisionRecallChart,
    RocChart,
    Total,
)
from sensspec.output.short_thresholds import shortest_threshold
from sensspec.prose.wording import (
    SPECIFIED,
    abstention_rule,
    ahead,
    cost_clause,
    count_rows,
    forest,
    measures_in_title,
    rows_to_show,
    rule,
    rule_of,
)
from sensspec.prose.writer import Writer, how_to_accept, write_correction, write_differences
from sensspec.stats.estimate import Estimate, negated
from sensspec.stats.rounding import number, p_value, percent
from sensspec.values.checks import NOBODY, Threshold
from sensspec.values.labels import Label, without_unit

_YOUDEN, _ERRORS = OF_TABLE["youden"], ("fnr", "fpr")
_MOST_SIDE_BY_SIDE = 4
COMBINED = {"both": "Both positive", "either": "Either positive"}


def describe(comparison: Comparison, medium: Medium) -> Document:
    preference = comparison._preference
    writer = Writer(preference.analysis, comparison.input, medium, comparison._all)
    first = next(iter(preference.models.values()))
    models = preference.models.items()
    rules = {_rule(preference, x, name) for name, x in models if not isinstance(x, ManyClasses)}
    writer.rule = rules.pop() if len(rules) == 1 else None
    if isinstance(first, Replicated):
        write_design(writer, first)
    elif comparison.paired:
        writer.data()
    elif excluded := comparison.input.excluded:
        writer.say(f"Excluded as not eligible: {counted(excluded, 'row')}.")
    pairing = (
        "on the same cases (paired)" if comparison.paired else "as independent samples (unpaired)"
    )
    writer.say(None if writer.is_paper else f"The models are compared {pairing}.", writer.brackets)
    writer.methods.append(f"The models were compared {pairing}.")
    if comparison.input.unverified:
        lead = (
            "The counts are of the verified cases. A test result here is the combined result of "
            "all the models."
        )
        write_correction(writer, lead)
    masses = class_masses(preference.models.values())
    is_in_sample = writer.analysis.prevalence is None and not writer.analysis.agreement
    if isinstance(first, WithTable) and is_in_sample and mixes_differ(masses):
        shares = listed(percent(row[0] / row.sum()) for row in masses)
        writer.say(
            f"They differ in prevalence ({shares}), so their PPV and NPV cannot be compared."
        )
    if unclear := [x for x in preference.models.values() if isinstance(x, TableWithInconclusive)]:
        no_area = "They have no score, so there is no AUC." if any(map(rule_of, unclear)) else None
        writer.say("Inconclusive results are counted as wrong.", no_area)
        writer.methods.append("Inconclusive results were counted as wrong.")
    writer.say(*dict.fromkeys(map(abstention_rule, preference.models.values())))
    if not preference.own_thresholds and rule_of(first):
        writer.methods.append(f"The thresholds were {SPECIFIED}.")
    is_ranked = bool(comparison.ranking) and (
        comparison._is_sweep or (len(comparison.models) > _MOST_SIDE_BY_SIDE and writer.is_brief)
    )
    if not is_ranked or comparison._all:
        _write_side_by_side(writer, comparison)
    add_charts(writer, comparison)
    if is_ranked:
        write_ranking(writer, comparison)
    if preference.own_thresholds and is_ranked and not comparison._all:
        _write_own_thresholds(writer)
    writer.say(_about_fitted_models(writer, comparison))
    if biases := comparison._biases:
        writer.say(how_to_accept(writer, biases))
    alternatives = [] if is_ranked else better_alternatives(preference)
    writer.first_screen["verdict"] = verdict(preference, alternatives)
    if isinstance(first, Replicated) and (comparison._all or not is_ranked):
        write_replicates(writer, comparison.models)
    sentences = [
        finding_of_ranking(writer, comparison)
        if is_ranked
        else finding(preference, alternatives, is_paper=writer.is_paper),
        write_groups(writer, comparison) if comparison.groups else "",
    ]
    if comparison.non_inferiority:
        choice, sentences[0] = (
            sentences[0],
            write_non_inferiority(writer, comparison.non_inferiority),
        )
        writer.say(choice)
    return writer.document("Comparison", " ".join(filter(None, sentences)), comparison.warnings)


def _write_side_by_side(writer: Writer, comparison: Comparison) -> None:
    """Write a column for each model, and their differences."""
    preference, first = comparison._preference, comparison._first
    if isinstance(first, ManyClasses):
        _write_classes(writer, comparison)
    else:
        every = [m for m in OF_TABLE.values() if comparison._all]
        more = [preference.goal, *writer.analysis.asked, *every]
        title = "Agreement of each test" if writer.analysis.agreement else "Accuracy of each test"
        _write_points(writer, preference, comparison.models, more, title)
    writer.partial_range()
    if preference.own_thresholds:
        _write_own_thresholds(writer)
    _write_differences(writer, comparison, classes=isinstance(first, ManyClasses))
    if (ratio := comparison.break_even_cost_ratio) is not None:
        sensitive, specific = (names_of(preference.leaders(m, comparison.models)) for m in RATES)
        writer.say(
            f"At a prevalence of {percent(comparison._prevalence or 0)}, {sensitive} has the "
            f"lower expected cost if a false negative costs more than {number(ratio)} times as "
            f"much as a false positive. If it costs less than that, {specific} has the lower "
            "expected cost."
        )
    if comparison.combined:
        writer.heading("The two tests together")
        combined = {COMBINED[kind]: point for kind, point in comparison.combined.items()}
        _write_points(writer, preference, combined, [], "Accuracy of the two tests together")
        in_series = (
            "Requiring both tests to be positive is the same as screening with one and "
            "confirming with the other."
        )
        writer.say(writer.aside(in_series))


def _about_fitted_models(writer: Writer, comparison: Comparison) -> str | None:
    """Say that a significant lead of one fitted model is not yet one of its recipe."""
    is_fitted = comparison.paired and not isinstance(comparison._first, Replicated | ManyLabels)
    is_clinical = comparison.input.tests or comparison.input.unverified or writer.analysis.agreement
    is_shown = comparison.conclusive or any(not rank.tied for rank in comparison.ranking)
    if is_clinical or not (is_shown and is_fitted and writer.is_for_author):
        return None
    return (
        "If these are trained models, the lead is that of these fits, and another seed may undo "
        f"it. To compare recipes, train each several times and give {option('run')}."
    )


def _write_own_thresholds(writer: Writer) -> None:
    writer.say(
        "The thresholds were chosen on this data, so each model's estimates are optimistic. The "
        "differences below allow for that choice.",
        writer.advice(
            "For a threshold that is guaranteed to meet a requirement on new cases, use the "
            "threshold command on the model that you choose."
        ),
    )
    writer.methods.append("Each model's threshold was chosen on this data, for the same aims.")


def _write_points(
    writer: Writer,
    preference: Preference,
    points: Mapping[str, Point],
    more: Iterable[Measure | None],
    title: str,
) -> None:
    models = {name: p._model for name, p in points.items() if not isinstance(p._model, ManyClasses)}
    first, rows = next(iter(models.values())), []
    if direction_of(first):
        rules = (_called_positive(preference, model, name) for name, model in models.items())
        rows.append(("Positive", *rules))
    if tables := [model.table for model in models.values() if isinstance(model, WithTable)]:
        rows += count_rows(tables, agreement=writer.analysis.agreement)
    of_curves = writer.analysis.of_curves
    aims = [*filter(None, more), *(limit.measure for limit in writer.analysis.limits)]
    measures = [*RATES, PPV, NPV, *(aim for aim in aims if aim not in of_curves)]
    measures += writer.wanted(of_curves)
    if writer.analysis.agreement:
        measures = list(AGREEMENTS.values())
    for measure in (m for m in dict.fromkeys(measures) if m.suits(first)):
        cells = (
            writer.judged(measure, [x])[1] if measure.suits(x) else "" for x in models.values()
        )
        rows.append((*writer.judged(measure, []), *cells))
    scope = "PPV and NPV are at the prevalence in the sample" if tables else ""
    writer.grid(
        ("", *points),
        rows,
        "l",
        "" if writer.analysis.prevalence or writer.analysis.agreement else scope,
        title=title,
    )
    for name, model in models.items():
        if isinstance(model, TwoClasses):
            writer.effective_sizes(model, f" for {name}")


def _threshold(preference: Preference, model: Model) -> Threshold | None:
    """Return a model's threshold: as it was given, or if we chose it with the fewest digits."""
    at = threshold_of(model)
    if at is not None and preference.own_thresholds and isinstance(model, WithCurve):
        return shortest_threshold(model.curve, at)
    return at


def _rule(preference: Preference, model: Model, name: str) -> str | None:
    at, direction = _threshold(preference, model), direction_of(model)
    return None if at is None or direction is None else rule(at, direction, name)


def _called_positive(preference: Preference, model: Model, name: str) -> str:
    direction = direction_of(model)
    return _rule(preference, model, name) or (f"{direction} scores" if direction else "as called")


def _write_classes(writer: Writer, comparison: Comparison) -> None:
    analysis, first = writer.analysis, comparison._first
    models, summaries = comparison._preference.models, comparison.models.values()
    labels = list(next(iter(summaries)).classes)
    noun = "labels" if isinstance(first, ManyLabels) else "classes"
    asked = analysis.asked if isinstance(first, ManyLabels) else ()
    in_each = [
        measure
        for measure in dict.fromkeys([*analysis.headline, *asked])
        if all(measure.suits(first_part(model)) for model in models.values())
    ]
    for measure in in_each:
        found = [[x.classes[label].measures[measure.name] for label in labels] for x in summaries]
        cells = ([writer.cell(measure, estimate) for estimate in each] for each in found)
        rows = list(zip(map(str, labels), *cells, strict=True))
        shown, left_out = writer.rows(
            rows, *(lowest_first([e.value for e in each]) for each in found)
        )
        macro = (each.averages["macro"][measure.name] for each in summaries)
        means = (writer.cell(measure, each, "macro averages") for each in macro)
        rows, title = [*shown, (Total("Macro average"), *means)], f"{measure.title} in the {noun}"
        writer.grid((measure.title, *models), rows, "l", title=title)
        writer.left_out(left_out, noun, f"the lowest {measure.in_prose} in some model")
    every = [over_all_classes(m, first) for m in OF_TABLE.values() if comparison._all]
    every = [m for m in every if m.suits(first) and not is_averaged(m)]
    wanted = [*measures_over_all_classes(first, analysis, comparison._preference.goal), *every]
    named = {m.name: analysis.named(m) if m.name in AGREEMENTS else m for m in wanted}
    overall = [
        (_row_name(m, None, classes=True), *writer.judged(m, models.values())[1:])
        for name, m in named.items()
        if name not in (each.name for each in in_each)
    ]
    if overall:
        writer.grid(("", *models), overall, "l", title=f"Accuracy over all {noun}")


def _row_name(measure: Measure, label: Label | None, *, classes: bool) -> str:
    base, kind = (
        (measure.base, measure.kind) if isinstance(measure, Averaged) else (measure, "macro")
    )
    if label is not None:
        return f"{base.title}, {label}"
    is_average = base is not measure or (classes and is_averaged(measure))
    return f"{base.title}, {kind} average" if is_average else measure.title


def _write_differences(writer: Writer, comparison: Comparison, *, classes: bool) -> None:
    analysis = writer.analysis
    known = MEASURES | analysis.own_measures
    known |= AGREEMENTS if analysis.agreement else {}
    first, goal = comparison._first, comparison._preference.goal
    overall = (
        {m.name: m for m in measures_over_all_classes(first, analysis, goal)} if classes else {}
    )
    overall |= AGREEMENTS if analysis.agreement else {}
    listing = [
        (d, (known | overall if d.label is None else known)[x], e)
        for d in comparison.differences
        for x, e in d.measures.items()
    ]
    shown, left_out = writer.rows(listing, lowest_first([_p_or_nan(e.p) for _, _, e in listing]))
    adjusted = len(comparison.differences) > 1 or any(
        _p_or_nan(e.p_adjusted) > _p_or_nan(e.p) for *_, e in listing
    )
    grids: dict[tuple[str, str], list[list[str]]] = {}
    for each, measure, found in shown:
        ps = [found.p, found.p_adjusted] if adjusted else [found.p]
        gap = negated(found)
        row = [_row_name(measure, each.label, classes=classes), writer.gap(measure, gap)]
        row += [p_value(_p_or_nan(p), 1 - analysis.settings.level) for p in ps]
        grids.setdefault((each.a, each.b), []).append(
            [*row, ahead(measure.better, gap, each.b, each.a)]
        )
    write_differences(writer, grids, ["p", "Adjusted p"] if adjusted else ["p"])
    writer.left_out(left_out, "differences", "the lowest p")
    writer.say(*sorted({f"Difference in {m.in_prose}: {e.note}." for _, m, e in shown if e.note}))
    if adjusted and comparison._preference.deciding_measures:
        writer.say(
            "A difference in any required measure, or in the measure being optimized, could "
            "decide the choice, so their p-values are adjusted together."
        )
    if adjusted:
        writer.methods.append("P-values were adjusted for their number by Holm's method.")


def _p_or_nan(p: float | None) -> float:
    return math.nan if p is None else p


def add_charts(writer: Writer, comparison: Comparison) -> None:
    analysis, summaries, preference = writer.analysis, comparison.models, comparison._preference
    order, first = list(summaries), ""
    if len(order) > MOST_CURVES:
        goal = preference.goal or _YOUDEN
        order, first = preference.ranking(goal), f"best {goal.in_prose}"
    if analysis.agreement:
        writer.charts["forest"] = _forest(writer, comparison, order)
        return
    if curves := {n: m.curve for n in order if isinstance(m := preference.models[n], WithCurve)}:
        cuts = ((n, _threshold(preference, m)) for n, m in preference.models.items())
        marks = [Mark(n, n, at) for n, at in cuts if at is not None]
        drawn = curves, marks, analysis.settings
        calls = {
            n: m.table
            for n in order
            if n not in curves and isinstance(m := preference.models[n], WithTable)
        }
        writer.charts["roc"] = RocChart(*drawn, first=first, points=calls)
        writer.charts["precision-recall"] = PrecisionRecallChart(*drawn, first=first)
        if analysis.cost:
            costs, used = (analysis.cost, cost_clause(analysis.cost)), comparison._prevalence
            writer.charts["cost"] = CostChart(*drawn, *costs, used, first=first)
    writer.charts["forest"] = _forest(writer, comparison, order)
    if preference.goal not in (None, AUC):
        writer.first_screen["lead"] = "forest"
    if writer.medium == "page":
        writer.first_screen["cost_explorer"] = _cost_explorer(comparison, order)


def _forest(writer: Writer, comparison: Comparison, order: list[str]) -> ForestChart:
    """Return the forest plot, with the deciding measure first and then those that are required."""
    analysis, goal = writer.analysis, comparison._preference.goal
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
            analysis.prevalence and measure.depends_on_prevalence
        ):
            return point.measures[measure.name]
        return measure.estimate(point._model, analysis.settings, analysis.prevalence)

    required = [] if classes else [x.measure for x in analysis.limits if not x.in_cases]
    wanted = [*([goal] if goal else []), *required, *analysis.headline]
    measures = [m for m in dict.fromkeys(wanted) if estimate(m, order[0]) is not None]
    shown, left_out = rows_to_show(list(points), range(len(points)))
    panels = []
    for measure in measures:
        title = writer.judged(measure, [])[0]
        is_macro = classes and (is_averaged(measure) or not measure.suits(comparison._first))
        title += ", macro average" if is_macro else ""
        title += " (decides)" if measure is goal and not writer.is_paper else ""
        panels.append(Panel.of(measure, title, None if classes else analysis.limit_on(measure)))
    rows = [(without_unit(name), [estimate(m, name) for m in measures]) for name in shown]
    return forest(panels, rows, left_out, title=f"{measures_in_title(measures)} of each test")


def _cost_explorer(comparison: Comparison, order: list[str]) -> CostExplorer | None:
    """Return the rules among which this comparison would choose at any other costs.

    A threshold that was given stays. A score without one has the cheapest that meets the
    requirements.
    """
    preference, analysis = comparison._preference, comparison._preference.analysis
    models = {x: preference.models[x] for x in order if x in preference.eligible}
    is_free = preference.own_thresholds or all(isinstance(x, Curve) for x in models.values())
    tables = [x.at(NOBODY) if isinstance(x, Curve) else x for x in preference.models.values()]
    if (
        len(models) < 2
        or not all(isinstance(x, WithTable) and x.table.has_both_classes for x in tables)
        or isinstance(analysis.cost, CaseCost)
        or any(limit.measure is analysis.cost for limit in analysis.limits)
    ):
        return None
    rates = {}
    for name, model in models.items():
        if is_free and isinstance(model, WithCurve):
            search = Search(with_table_limits(analysis), _YOUDEN, model.curve.slack)
            every = model.curve.corners.cells()
            cells = np.array(every)[:, search.cheapest_at_some_costs(every)]
        else:
            cells = cast(WithTable, model).table.masses[:, None]
        rates[name] = list(zip(*(OF_TABLE[x].of(cells).tolist() for x in _ERRORS), strict=True))
    notes = ["Models that do not meet a requirement are left out."] if preference.ruled_out else []
    if is_free:
        within = " that meets the requirements" if analysis.limits else ""
        notes.append(f"Each score is at its cheapest threshold{within}, so its cost is optimistic.")
    elif any(isinstance(model, WithCurve) for model in models.values()):
        notes.append("Each model keeps the threshold that it has above.")
    prevalence = analysis.prevalence or share_positive(class_masses(tables))
    costs = analysis.cost.costs if analysis.cost else None
    return CostExplorer(rates, costs, prevalence, is_free, " ".join(notes))
