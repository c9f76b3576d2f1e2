"""The threshold job."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar, cast

from sensspec.counts.curve import Curve
from sensspec.counts.models import ManyLabels, WithCurve, at_threshold
from sensspec.data.cases import Cases
from sensspec.data.groups import GroupKey
from sensspec.data.load import load
from sensspec.errors import InputError, Notice, option, warnings_by_subject
from sensspec.inference.analysis import AnalysisSettings
from sensspec.inference.guarantee import guarantee
from sensspec.inference.search import Search, check_searchable, objective_of
from sensspec.jobs.result import paths_read
from sensspec.jobs.summary import ChosenPoint, Point
from sensspec.jobs.threshold.abstention import choose_abstention
from sensspec.jobs.threshold.result import Choice, GroupChoice, ThresholdChoice, zoning
from sensspec.jobs.threshold.text import describe
from sensspec.measures.settings import Interval
from sensspec.measures.table_intervals import ONE_CLASS
from sensspec.options import (
    Conditions,
    Labels,
    Missing,
    Options,
    OtherLabels,
    Recodings,
    Resolution,
)
from sensspec.prose.cautions import about_constant_calls, cautions, few_cases, unused
from sensspec.prose.wording import group_name, rule
from sensspec.tables.roc import Roc
from sensspec.tables.two_by_two import unwrap_table
from sensspec.values.checks import Direction, Threshold
from sensspec.values.labels import Label

_MOST_RESAMPLED = 50  # groups, as each takes a thousand resamples
_MOST_TIES = 1_000
_Choice = TypeVar("_Choice", bound=Choice)


def choose_threshold(
    truth: Any = None,
    score: Any = None,
    *,
    prediction: Any = None,
    class_score: Any = None,
    softmax: bool = False,
    label_confidence: Any = None,
    data: Any = None,
    events: Any = None,
    truth_data: Any = None,
    id: str | Sequence[str] | None = None,
    where: Conditions = None,
    direction: Direction | None = None,
    positive: Labels = None,
    negative: Labels = None,
    one_vs_rest: bool = False,
    labels: Labels = None,
    order: Labels | Mapping[str, Labels] = None,
    other_labels: OtherLabels = "error",
    merge: Mapping[Any, Iterable[Label]] | None = None,
    label_separator: str | None = None,
    missing: Missing = "error",
    na: Labels = None,
    recode: Recodings = None,
    sheet: str | None = None,
    encoding: str | None = None,
    accept: str | Sequence[str] | None = None,
    resolution: Resolution = None,
    frequency: Any = None,
    weight: Any = None,
    cluster: Any = None,
    strata: Any = None,
    by: Any = None,
    prevalence: float | None = None,
    min_sensitivity: float | None = None,
    min_specificity: float | None = None,
    min_ppv: float | None = None,
    min_npv: float | None = None,
    max_flagged: int | None = None,
    max_flagged_share: float | None = None,
    require: Conditions = None,
    cost_fn: Any = None,
    cost_fp: Any = None,
    optimize: str | None = None,
    rule_out: float | None = None,
    rule_in: float | None = None,
    level: float = 0.95,
    interval: Interval = "wilson",
    conventional: bool = False,
    seed: int = 0,
    name: Mapping[str, str] | None = None,
    title: str | None = None,
) -> ThresholdChoice:
    """Choose a threshold for a score, and say how it will hold on new data.

    The requirements (`min_...`, `max_...`, `require`) say which thresholds qualify. Of those it
    takes the cheapest if costs are given, else the best by the measure `optimize`. With neither,
    limits on misses alone get the highest specificity, limits on alarms alone the highest
    sensitivity, and both kinds or none the highest Youden's index. The data are given as to
    `report`, or as a `Roc`. With `rule_out` and `rule_in` it chooses the two ends of a grey zone.
    With `class_score` and a requirement on accuracy, it chooses the confidence under which to
    abstain.

    Args:
        truth: The true labels: an array, or with `data` a column name or a rule such as "ct<30".
        score: The scores: an array, or with `data` a column name.
        prediction: The predicted labels: an array, or with `data` a column name.
        class_score: An array with a column for each class, or a mapping of labels to scores; or
            with `data` a pattern of column names such as "p_*", where * is the label.
        softmax: The class scores are logits or log-likelihoods: turn them into probabilities.
        label_confidence: The confidence in each predicted label, from 0 to 1.
        data: Paths, an open file, a frame, records or a mapping; else columns are arrays.
        events: In place of a truth: how many of a row's cases are positive.
        truth_data: Another source that holds the truth, joined by ID.
        id: The column, or columns, by which the rows of one case are paired.
        where: Keep the rows that meet a rule such as "age>=18" or "site=N,S", or a list of rules.
        direction: Whether "higher" (the default) or "lower" scores mean positive.
        positive: The label that means positive. It is not needed for 0 and 1.
        negative: A label that counts as negative.
        one_vs_rest: Count every other label as negative.
        labels: The names of all the classes, in order.
        order: A list of the levels of a rating or of ordered classes, lowest first; or a mapping of
            columns to such lists.
        other_labels: What a prediction with an unnamed label is: an "error", "missing" or
            "inconclusive".
        merge: A mapping of each new label to the labels that it joins: {"ill": ["mild", "severe"]}.
        label_separator: Each cell holds a set of labels, with this text between them.
        missing: What a missing value leads to: an "error", a row to "drop", or an "inconclusive"
            result.
        na: A code for a missing value, such as "?" or -99, or a list of them. "age:-99" is for the
            column age alone.
        recode: Values to read as others, by column: {"ct": {"Undetermined": 45}}.
        sheet: The sheet of a workbook.
        encoding: The encoding of text that is not UTF-8, such as cp1252.
        accept: The code of a stop to go on past and keep as a warning, or a list of codes.
        resolution: Group the scores to this step, or with "auto" at their quantiles, to bound
            memory.
        frequency: The column that says how many cases each row stands for.
        weight: The column of sampling weights.
        cluster: The patient, site or other unit that rows share.
        strata: The strata within which cases, or clusters, were sampled.
        by: Judge each group too: an array, or with `data` column names. "day:month" groups dates,
            and "age:40,65" makes bands.
        prevalence: The share of positive cases where the test will be used.
        min_sensitivity: The lowest sensitivity that you accept.
        min_specificity: The lowest specificity that you accept.
        min_ppv: The lowest positive predictive value (precision) that you accept.
        min_npv: The lowest negative predictive value that you accept.
        max_flagged: The largest number of cases that may test positive.
        max_flagged_share: The largest share of cases that may test positive.
        require: A limit on any measure, such as "f1>=0.8", or a list of limits.
        cost_fn: The cost of a false negative, or a column of such costs.
        cost_fp: The cost of a false positive, or a column of such costs.
        optimize: The measure to optimize, such as f1.
        rule_out: The sensitivity at which to rule out. With both, there is a grey zone.
        rule_in: The specificity at which to rule in.
        level: The confidence level.
        interval: For proportions: "wilson", "clopper-pearson" (or "exact"), "jeffreys" or
            "korn-graubard".
        conventional: Use published methods only, with no allowance for cases that the sample lacks.
        seed: The seed for random numbers.
        name: A mapping of column names to the words to print: {"crp": "CRP, mg/L"}.
        title: The title to print.

    Returns:
        A `ThresholdChoice`, with the best threshold `in_sample` and the one that is `guaranteed` on
        new data. Either is None if there is no such threshold.

    Raises:
        InputError: The input cannot be used. The message gives the fault and the fix.

    >>> choice = choose_threshold([0, 0, 1, 0, 1, 1], [1, 2, 3, 4, 5, 6], min_sensitivity=1)
    >>> choice.in_sample.threshold, choice.in_sample.counts
    (3, TwoByTwo(tp=3, fp=1, fn=0, tn=2))
    """
    options = Options(**locals())
    analysis = AnalysisSettings.of(options)
    if class_score is not None:
        return choose_abstention(options, analysis)
    check_searchable(analysis)
    has_zone = rule_out is not None and rule_in is not None
    if has_zone and (analysis.limits or analysis.cost or optimize):
        raise InputError(
            f"{option('rule_out')} and {option('rule_in')} fix both thresholds of a grey zone, so "
            "no other aim can be met. Drop the other aims, or one of the two."
        )
    objective = objective_of(analysis, optimize)
    if by is not None and max_flagged is not None:
        raise InputError(
            f"{option('max_flagged')} counts cases of the whole sample, and {option('by')} chooses "
            f"within each group. Give {option('max_flagged_share')} instead."
        )
    if score is None and label_confidence is None and not isinstance(truth, Roc):
        raise InputError(f"A threshold needs scores. Give {option('truth')} and {option('score')}.")
    evidence = load(options, "two", several_labels=not has_zone)
    column, model = evidence.only("A threshold")
    analysis.check_labels_of_limits(model)
    analysis.check_max_flagged(option("weight"), evidence.input.weighted)
    warnings = list(cautions(evidence))
    if analysis.cost and optimize:
        warnings.append(unused("optimize", "the costs decide"))
    result = partial(
        ThresholdChoice,
        input=evidence.input,
        _describe=describe,
        _paths=paths_read(options),
        _title=title,
        _name=column,
    )
    if isinstance(model, ManyLabels):
        return _for_each_label(model, options, Search(analysis, objective, 0), warnings, result)
    curve = model.curve if isinstance(model, WithCurve) else None
    if curve is None or not curve.has_both_classes:
        raise InputError(
            "One class has no cases, so no threshold can tell them apart. Give both positives "
            "and negatives."
        )

    search = Search(analysis, objective, curve.slack)
    parts: list[tuple[GroupKey, Cases]] = [*evidence.cases.by_group()] if evidence.cases else []
    curves = [cast(WithCurve, cases.model(column)).curve for _, cases in parts]
    if options.rule_out is not None and options.rule_in is not None:
        zoned = partial(_with_zones, search=search, floors=(options.rule_out, options.rule_in))
        pairs = zip(parts, curves, strict=True)
        zones = tuple(GroupChoice(**vars(zoned(own)), by=key) for (key, _), own in pairs)
        warnings += few_cases({f" in group {group_name(x.by)}": x._curve for x in zones})
        return result(**vars(zoned(curve)), groups=zones, warnings=tuple(warnings))
    groups = tuple(
        choose(GroupChoice, own, search, by=key, _is_resampled=len(parts) <= _MOST_RESAMPLED)
        for (key, _), own in zip(parts, curves, strict=True)
    )
    overall = choose(Choice, curve, search)
    warnings += overall._notices
    warnings += few_cases({f" in group {group_name(each.by)}": each._curve for each in groups})
    warnings += about_parts({f"group {group_name(each.by)}": each for each in groups})
    return result(**vars(overall), groups=groups, warnings=tuple(warnings))


def _with_zones(curve: Curve, search: Search, floors: tuple[float, float]) -> Choice:
    found = zoning(curve, search.analysis, floors) if curve.has_both_classes else None
    note = ONE_CLASS if found is None else found.why_not
    return Choice(
        objective="zones", guaranteed_note=note, _curve=curve, _search=search, _zoning=found
    )


def _for_each_label(
    model: ManyLabels,
    options: Options,
    search: Search,
    warnings: list[Notice],
    result: Callable[..., ThresholdChoice],
) -> ThresholdChoice:
    if options.by is not None:
        raise InputError(
            f"Thresholds are chosen for each label or for each group, and not both. Drop "
            f"{option('by')}, and pick a group with {option('where')}."
        )
    curves = {label: cast(WithCurve, rows.model).curve for label, rows in model.rows.items()}
    curve, is_resampled = curves[model.labels[0]], len(curves) <= _MOST_RESAMPLED
    search = replace(search, slack=curve.slack)
    classes = {}
    for label, own in curves.items():
        analysis = search.analysis.for_label(label)
        aimed = Search(analysis, objective_of(analysis, options.optimize), curve.slack)
        classes[label] = choose(Choice, own, aimed, _is_resampled=is_resampled)
    warnings += about_parts({str(label): each for label, each in classes.items()})
    objective = " or ".join(dict.fromkeys(each.objective for each in classes.values()))
    none = Choice(objective=objective, _curve=curve, _search=search)
    return result(**vars(none), classes=classes, warnings=tuple(warnings))


def choose(kind: type[_Choice], curve: Curve, search: Search, **more: Any) -> _Choice:
    """Choose the best and the guaranteed threshold. `more` has the extra fields of this `kind`."""
    if curve.has_both_classes:
        search = replace(search, objective=search.objective.along(curve))
    made = partial(kind, objective=search.objective.name, _curve=curve, _search=search, **more)
    if not curve.has_both_classes:
        lacking = "negatives" if curve.classes[0].cases else "positives"
        return made(guaranteed_note=f"there are no {lacking}")

    def point(threshold: Threshold) -> Point:
        return ChosenPoint(at_threshold(curve, threshold), search.analysis)

    cells, notices = curve.corners.cells(), []
    best = search.best(cells)[::-1]
    chosen = [point(curve.corner(index)) for index in best[: _MOST_TIES + 1]]
    if len(best) > len(chosen):
        message = f"{len(best):,} thresholds tie; the {len(chosen):,} most sensitive are listed."
        notices.append(Notice("many_ties", message))
    if chosen:
        notices += about_constant_calls(unwrap_table(chosen[0].counts))
    sure = guarantee(curve, search)
    if sure.threshold is not None and sure.why_not:
        safe = rule(sure.threshold, curve.direction)
        message = f"The only guarantee is where {safe}, which hardly tells cases apart."
        notices.append(Notice("guarantee_useless", message))
    return made(
        in_sample=chosen[0] if chosen else None,
        ties=tuple(chosen[1:]),
        nearest=None if chosen else point(curve.corner(search.nearest(cells))),
        guaranteed=None if sure.threshold is None else point(sure.threshold),
        guaranteed_note=sure.why_not,
        cases_needed=sure.cases_needed,
        _notices=tuple(notices),
    )


def about_parts(parts: Mapping[str, Choice]) -> Iterator[Notice]:
    """Return the warnings of each named group or label."""
    return warnings_by_subject(
        (name, each) for name, part in parts.items() for each in part._notices
    )
