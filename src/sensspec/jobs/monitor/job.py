"""The monitor job: what it watches, and its verdict."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from sensspec.counts.models import ManyClasses, Model, against_rest
from sensspec.data.cases import SingleTruthCases
from sensspec.data.groups import GroupKey, period_of
from sensspec.data.load import load_log
from sensspec.data.unverified import about_verification, check_at_random, check_options
from sensspec.errors import InputError, Notice, counted, listed, option
from sensspec.inference.aims import Aims
from sensspec.inference.analysis import AnalysisSettings, Limit, margins_of
from sensspec.inference.over_time import RECENT, Against, Aim, Course, is_bounded, watch
from sensspec.jobs.monitor.periods import (
    MOST_UNLABELLED,
    UNDATED,
    UNLABELLED,
    no_periods,
    periods_of_log,
)
from sensspec.jobs.monitor.result import MonitoredPeriod, Monitoring
from sensspec.jobs.monitor.text import describe
from sensspec.jobs.result import paths_read
from sensspec.measures.catalogue import ACCURACY, OF_TABLE
from sensspec.options import (
    Conditions,
    Labels,
    Missing,
    Options,
    OtherLabels,
    Recodings,
    Resolution,
    Verified,
)
from sensspec.prose.cautions import about_design
from sensspec.prose.wording import group_name
from sensspec.stats.rounding import given_percent
from sensspec.tables.matrix_input import RowsAre
from sensspec.values.binning import Period
from sensspec.values.checks import Direction, Threshold
from sensspec.values.labels import Label

_FLAGGED_SHARE = OF_TABLE["flagged_share"]
_LONGEST_HORIZON = 1_000


def monitor(
    truth: Any = None,
    prediction: Any = None,
    *,
    score: Any = None,
    test: Conditions = None,
    class_score: Any = None,
    softmax: bool = False,
    label_confidence: Any = None,
    data: Any = None,
    events: Any = None,
    truth_data: Any = None,
    id: str | Sequence[str] | None = None,
    where: Conditions = None,
    rows: RowsAre | None = None,
    threshold: Threshold | str | Sequence[Threshold | str] | None = None,
    direction: Direction | Sequence[Direction] | None = None,
    positive: Labels = None,
    negative: Labels = None,
    one_vs_rest: bool = False,
    inconclusive: Labels = None,
    labels: Labels = None,
    order: Labels | Mapping[str, Labels] = None,
    background: Label | None = None,
    other_labels: OtherLabels = "error",
    merge: Mapping[Any, Iterable[Label]] | None = None,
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
    verified: Verified | None = None,
    min_sensitivity: float | None = None,
    min_specificity: float | None = None,
    min_ppv: float | None = None,
    min_npv: float | None = None,
    min_auc: float | None = None,
    max_flagged_share: float | None = None,
    require: Conditions = None,
    cost_fn: Any = None,
    cost_fp: Any = None,
    costs: Any = None,
    top_k: int | None = None,
    margin: float | Mapping[str, float] | None = None,
    wait: int = 0,
    horizon: int = 100,
    level: float = 0.95,
    conventional: bool = False,
    seed: int = 0,
    name: Mapping[str, str] | None = None,
    title: str | None = None,
) -> Monitoring:
    """Watch a model in use, for a job that runs every period over the log so far.

    `by` names the periods, as "day:week", and any groups. It raises an alarm if a requirement is
    shown to be broken, or if a measure has fallen from its earlier level by more than `margin`. For
    a healthy model, the chance of any alarm within `horizon` periods is at most 1 - `level`. With
    no truth, it watches the flagged share in both directions.

    Args:
        truth: The true labels: an array, or with `data` a column name or a rule such as "ct<30".
        prediction: The predicted labels: an array, or with `data` a column name.
        score: The scores: an array, or with `data` a column name.
        test: A test with its cut-offs or label, such as "crp>=5,10" or "scan=yes", or a list of
            them.
        class_score: An array with a column for each class, or a mapping of labels to scores; or
            with `data` a pattern of column names such as "p_*", where * is the label.
        softmax: The class scores are logits or log-likelihoods: turn them into probabilities.
        label_confidence: The confidence in each predicted label, from 0 to 1.
        data: Paths, an open file, a frame, records or a mapping; else columns are arrays.
        events: In place of a truth: how many of a row's cases are positive.
        truth_data: Another source that holds the truth, joined by ID.
        id: The column, or columns, by which the rows of one case are paired.
        where: Keep the rows that meet a rule such as "age>=18" or "site=N,S", or a list of rules.
        rows: What the rows of `matrix` are: "prediction" or "truth".
        threshold: Call a case positive when its score is at least this.
        direction: Whether "higher" (the default) or "lower" scores mean positive.
        positive: The label that means positive. It is not needed for 0 and 1.
        negative: A label that counts as negative.
        one_vs_rest: Count every other label as negative.
        inconclusive: A result that is neither positive nor negative.
        labels: The names of all the classes, in order.
        order: A list of the levels of a rating or of ordered classes, lowest first; or a mapping of
            columns to such lists.
        background: A detector's label for nothing; true negatives are then undefined.
        other_labels: What a prediction with an unnamed label is: an "error", "missing" or
            "inconclusive".
        merge: A mapping of each new label to the labels that it joins: {"ill": ["mild", "severe"]}.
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
        verified: Only some rows have a truth. They were picked "at-random" or "separately".
        min_sensitivity: The lowest sensitivity that you accept.
        min_specificity: The lowest specificity that you accept.
        min_ppv: The lowest positive predictive value (precision) that you accept.
        min_npv: The lowest negative predictive value that you accept.
        min_auc: The lowest area under the ROC curve that you accept.
        max_flagged_share: The largest share of cases that may test positive.
        require: A limit on any measure, such as "f1>=0.8", or a list of limits.
        cost_fn: The cost of a false negative, or a column of such costs.
        cost_fp: The cost of a false positive, or a column of such costs.
        costs: The cost of each confusion of classes, which lies as `rows` says: a path, a pandas
            frame, a mapping of rows to their cells, or an array in the order of `labels`.
        top_k: Also give the share of cases whose class is among their K highest scores.
        margin: How far sensitivity and specificity may fall; or a mapping of any measures to
            margins: {"auc": 0.01}.
        wait: Do not judge the periods of the last so many days, whose labels are still coming.
        horizon: The number of periods within which a false alarm is unlikely.
        level: The confidence level.
        conventional: Use published methods only, with no allowance for cases that the sample lacks.
        seed: The seed for random numbers.
        name: A mapping of column names to the words to print: {"crp": "CRP, mg/L"}.
        title: The title to print.

    Returns:
        A `Monitoring`, whose `verdict` is "ok", "alarm" or "inconclusive".

    Raises:
        InputError: The input cannot be used. The message gives the fault and the fix.

    >>> log = {"day": ["2026-01-31"] * 3 + ["2026-02-28"] * 3, "ill": [1, 1, 0] * 2}
    >>> log |= {"called": [1, 0, 0] * 2, "n": [95, 5, 900, 50, 50, 900]}
    >>> result = monitor("ill", "called", data=log, frequency="n", by="day:month", margin=0.05)
    >>> result.verdict, result.alarms[0].measure, result.alarms[0].since
    ('alarm', 'sensitivity', '2026-02')
    """
    options = Options(**locals())
    analysis = AnalysisSettings.of(options)
    _check_options(options, analysis)
    evidence = load_log(options, "either")
    cases = cast(SingleTruthCases, evidence.cases)
    periods = periods_of_log(cases, options, analysis)
    labelled = [x._model for x in periods if x.unlabelled < x.cases]
    if not labelled:
        raise InputError(
            f"No case has a truth yet. To watch the flagged share alone, drop {option('truth')}."
        )
    margins = _margins(options, analysis, labelled[0])
    if options.has_truth:
        Aims(analysis, margins, []).check_suit(labelled[0], weighted=evidence.input.weighted)
    rules: list[tuple[Against, Limit]] = [("limit", x) for x in analysis.limits]
    rules += (("earlier", x) for x in margins)
    for _, rule in rules:
        _check_can_be_watched(rule, has_truth=options.has_truth)
    aims = list(_aims(periods, rules, labelled[0], analysis))
    risk = (1 - level) / max(sum(bool(course.periods) for _, course in aims), 1)
    watched = tuple(watch(course, aim, horizon, risk) for aim, course in aims)
    alarms = sorted(
        (each.alarm for each in watched if each.alarm),
        key=lambda x: (cast(Period, x.at).ordinal, x.by is not None),
    )
    why = _why_inconclusive(periods, aims)
    warnings = [*evidence.warnings, *_about_periods(periods)]
    warnings += about_verification(cases) if verified else about_design(cases.truth, cases.sample)
    return Monitoring(
        verdict="alarm" if alarms else "inconclusive" if why else "ok",
        alarms=tuple(alarms),
        watched=watched,
        periods=tuple(periods),
        horizon=horizon,
        input=evidence.input,
        warnings=tuple(warnings),
        _describe=describe,
        _paths=paths_read(options),
        _title=title,
        _analysis=analysis,
        _courses=[course for _, course in aims],
        _why_inconclusive=why,
    )


def _check_options(options: Options, analysis: AnalysisSettings) -> None:
    check_at_random(options)
    if options.verified is not None:
        check_options(options, option("verified"))
    if not 2 <= options.horizon <= _LONGEST_HORIZON:
        raise InputError(f"Give a {option('horizon')} from 2 to {_LONGEST_HORIZON:,} periods.")
    if options.has_output and options.by is None:
        raise no_periods()
    if options.has_truth and not analysis.limits and options.margin is None:
        raise InputError(
            f"Say what would call for an alarm: a requirement such as "
            f"{option('min_sensitivity', 0.9)}, or a fall from the earlier level such as "
            f"{option('margin', 0.05)}."
        )


def _margins(options: Options, analysis: AnalysisSettings, model: Model) -> list[Limit]:
    """Return the limits on a change. One on the flagged share holds in both directions."""
    given = options.margin
    if isinstance(given, Mapping):
        named = dict(given)
    elif not options.has_truth:
        named = {} if given is None and analysis.limits else {_FLAGGED_SHARE.name: given or 0.0}
    else:
        rates = ["sensitivity", "specificity", *[ACCURACY.name] * isinstance(model, ManyClasses)]
        named = {} if given is None else dict.fromkeys(rates, given)
    share = named.pop(_FLAGGED_SHARE.name, None)
    found = margins_of(replace(options, margin=named or None), analysis.own_measures)
    ways = [] if share is None else [(-share, True), (share, False)]
    return found + [Limit(_FLAGGED_SHARE, *way) for way in ways]


def _check_can_be_watched(rule: Limit, *, has_truth: bool) -> None:
    if not has_truth and rule.measure is not _FLAGGED_SHARE:
        raise InputError(
            f"{rule.measure.title} needs the true results. Give {option('truth')}; without them, "
            "only the flagged share can be watched."
        )
    if not is_bounded(rule.measure):
        raise InputError(
            f"{rule.measure.title} has no greatest value, which the alarms need. Name another "
            "measure, such as sensitivity or specificity."
        )


def _aims(
    periods: Sequence[MonitoredPeriod],
    rules: Sequence[tuple[Against, Limit]],
    like: Model,
    analysis: AnalysisSettings,
) -> Iterator[tuple[Aim, Course]]:
    """Yield each rule in each class, for all the cases and then for each group, with its course."""
    settings = analysis.settings
    for by, own in _by_group(periods):
        judged = [(cast(Period, period_of(x.by)), x._model) for x in own if x.judged]
        classes = [(period, against_rest(model)) for period, model in judged]
        for against, rule in rules:
            is_whole, measure = rule.is_over_all_classes(like), rule.subject
            for label in filter(rule.applies_to, [None] if is_whole else against_rest(like)):
                models = judged if is_whole else [(x, parts[label]) for x, parts in classes]
                found = ((x, measure.estimate(y, settings, analysis.prevalence)) for x, y in models)
                limit = rule.limit if against == "limit" else abs(rule.limit)
                place: dict[str, Any] = {"by": by, "label": label, "against": against}
                aim = Aim(measure=rule.name, limit=limit, rule=replace(rule, label=None), **place)
                yield aim, Course.of(measure, found, settings.level)


def _by_group(
    periods: Sequence[MonitoredPeriod],
) -> list[tuple[GroupKey | None, list[MonitoredPeriod]]]:
    """Return the dated periods of all the cases, and then those of each group, in order."""
    found: dict[tuple[Any, ...], list[MonitoredPeriod]] = {}
    for each in periods:
        if period_of(each.by):
            group = tuple(x for x in each.by.items() if not isinstance(x[1], Period))
            found.setdefault(group, []).append(each)
    return [(dict(group) or None, own) for group, own in found.items()]


def _why_inconclusive(
    periods: Sequence[MonitoredPeriod], aims: Sequence[tuple[Aim, Course]]
) -> str | None:
    """Return why the lack of an alarm would be no all-clear, if it would not."""
    latest = None
    for by, own in _by_group(periods):
        due = [each for each in own if each.judged or each.note == UNLABELLED]
        if by is None and not due:
            return "no period is over and old enough to be judged"
        last = due[-RECENT if by else -1 :]
        latest = latest or period_of(due[-1].by)
        if last and period_of(last[-1].by) == latest and not any(x.judged for x in last):
            where = f" of group {group_name(by)}" if by else ""
            lacking = f"{last[-1].unlabelled:,} of the {last[-1].cases:,} cases"
            return f"{lacking}{where} in {latest} lack a truth"
    for aim, course in aims:
        if (
            aim.by is None
            and aim.label is None
            and len(course.periods) < 1 + (aim.against == "earlier")
        ):
            return f"too few periods have a value of {aim.rule.in_prose}"
    return None


def _about_periods(periods: Sequence[MonitoredPeriod]) -> Iterator[Notice]:
    whole = [each for each in periods if len(each.by) == 1]
    if lacking := [group_name(x.by) for x in periods if x.note == UNLABELLED]:
        yield Notice(
            "periods_unjudged",
            f"Over {given_percent(MOST_UNLABELLED)} of the cases lack a truth in "
            f"{listed(lacking, most=4)}, so a fall there raises no alarm. If labels come late, "
            f"give the days that they take as {option('wait')}. If only a random sample is ever "
            f"labelled, give {option('verified', 'at-random')}.",
            "Some periods are not judged, as too many cases lack a truth.",
        )
    if left_out := sum(x.unlabelled for x in whole if x.judged and not x._analysis.partly_verified):
        yield Notice(
            "rows_dropped",
            f"The judged periods leave out {counted(left_out, 'case')} with no truth.",
        )
    if undated := sum(each.cases for each in whole if each.note == UNDATED):
        yield Notice("rows_dropped", f"No period has the {counted(undated, 'case')} with no date.")
