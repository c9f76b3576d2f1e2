"""The compare job, and whether these models can be compared on these aims."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

from sensspec.counts.curve import Curve
from sensspec.counts.models import (
    ManyClasses,
    ManyLabels,
    Model,
    Readers,
    ReadersOfClasses,
    Replicates,
    WithCurve,
    WithMatrix,
    WithTable,
    class_sizes,
    first_part,
    first_replicate,
    has_only_scores,
    lacks_true_negatives,
)
from sensspec.counts.table import NOT_COUNTED, TN
from sensspec.data.cases import TwoClassCases
from sensspec.data.evidence import Evidence
from sensspec.data.load import load
from sensspec.data.unverified import about_verification, check_at_random, reweighted_for_comparison
from sensspec.errors import InputError, Notice, listed, option, quoted, unaccepted_biases
from sensspec.inference.aims import Aims
from sensspec.inference.analysis import AnalysisSettings, Limit, goal_named, margins_of, names_in
from sensspec.inference.comparison import (
    Preference,
    adjusted_together,
    at_pooled_mix,
    class_masses,
    depends_on_the_mix,
    differences_of,
    mixes_differ,
    pooled_mix,
    pooled_prevalence,
    share_positive,
    untested,
)
from sensspec.inference.groups import is_named
from sensspec.inference.non_inferiority import non_inferiority
from sensspec.inference.own_thresholds import OwnThresholds, with_table_limits
from sensspec.inference.ranking import FEWEST_RANKED, usual_goal
from sensspec.inference.search import check_searchable, objective_of
from sensspec.jobs.compare.result import Comparison, GroupComparison, ModelComparison
from sensspec.jobs.compare.text import describe
from sensspec.jobs.result import paths_read
from sensspec.jobs.summary import Point
from sensspec.measures.averages import over_all_classes
from sensspec.measures.catalogue import (
    AGREEMENTS,
    AUC,
    OF_CURVE,
    OF_ORDER,
    OF_RISKS,
    OF_TABLE,
    RATES,
    SENSITIVITY,
    measure_named,
)
from sensspec.measures.measure import (
    EXPECTED_COST,
    CurveMeasure,
    Measure,
    OrderedMeasure,
    TableMeasure,
)
from sensspec.measures.settings import AucInterval, Interval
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
from sensspec.prose.cautions import (
    about_auc_difference,
    about_certainties,
    cautions,
    few_cases,
    unused,
)
from sensspec.prose.wording import group_name
from sensspec.tables.matrix_input import RowsAre
from sensspec.values.checks import NOBODY, Direction, Threshold
from sensspec.values.labels import Label

_NO_THRESHOLD = "Scores have a sensitivity and a specificity only at a threshold."
# Whether each of these grows, by and large, as more cases are flagged.
_RISES_WITH_FLAGGING = dict.fromkeys(("sensitivity", "npv", "fpr", "fdr", "flagged_share"), True)
_RISES_WITH_FLAGGING |= dict.fromkeys(("specificity", "ppv", "fnr", "false_omission_rate"), False)
_RISES_WITH_FLAGGING |= {"lr_positive": False, "lr_negative": False}


def compare(
    truth: Any = None,
    prediction: Any = None,
    *,
    score: Any = None,
    test: Conditions = None,
    class_score: Any = None,
    softmax: bool = False,
    label_confidence: Any = None,
    data: Any = None,
    model: str | None = None,
    events: Any = None,
    truth_data: Any = None,
    id: str | Sequence[str] | None = None,
    where: Conditions = None,
    counts: Any = None,
    matrix: Any = None,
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
    run: Any = None,
    fold: Any = None,
    reader: Any = None,
    verified: Verified | None = None,
    agreement: bool = False,
    prevalence: float | None = None,
    priority: str | None = None,
    min_sensitivity: float | None = None,
    min_specificity: float | None = None,
    min_ppv: float | None = None,
    min_npv: float | None = None,
    max_flagged: int | None = None,
    max_flagged_share: float | None = None,
    require: Conditions = None,
    cost_fn: Any = None,
    cost_fp: Any = None,
    costs: Any = None,
    top_k: int | None = None,
    margin: float | Mapping[str, float] | None = None,
    combine: bool = False,
    show: str | Sequence[str] | None = None,
    all: bool = False,
    partial_specificity: tuple[float, float] | None = None,
    partial_sensitivity: tuple[float, float] | None = None,
    level: float = 0.95,
    interval: Interval = "wilson",
    auc_interval: AucInterval = "auto",
    conventional: bool = False,
    seed: int = 0,
    name: Mapping[str, str] | None = None,
    title: str | None = None,
) -> Comparison:
    """Compare two or more models, recommend one, and say whether the data support that.

    Give a mapping of names to tables, which compare as unpaired; or `truth` with several
    `prediction` or `score` columns (a mapping of names to arrays, or with `data` a list of
    names), which are paired. Requirements rule models out, and `priority` or the costs choose
    among the rest. Scores with such aims and no `threshold` each get their own best one.
    A pattern of columns such as "p_*", or `model`, makes a sweep: a `ranking` of all the models.
    `margin` tests whether each later model is non-inferior to the first.
    `combine` adds the results of using two tests together, and `by` a comparison in each group.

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
        model: The column that names the model of each row; the ID pairs their rows.
        events: In place of a truth: how many of a row's cases are positive.
        truth_data: Another source that holds the truth, joined by ID.
        id: The column, or columns, by which the rows of one case are paired.
        where: Keep the rows that meet a rule such as "age>=18" or "site=N,S", or a list of rules.
        counts: Text such as "tp=1,fp=2,fn=3,tn=4", which may start with a name and a colon; or the
            path of a file with those columns.
        matrix: The path of a confusion matrix, or its rows as text such as "45,15;5,135".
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
        run: The column that names the seed or repeat; the result is then about the recipe.
        fold: The column that names the fold of cross-validation in which a case was held out.
        reader: The column that names the reader; or "*" if each reader has a column.
        verified: Only some rows have a truth. They were picked "at-random" or "separately".
        agreement: The truth column is only another test: give percent agreement.
        prevalence: The share of positive cases where the test will be used.
        priority: The measure by which to choose, such as sensitivity.
        min_sensitivity: The lowest sensitivity that you accept.
        min_specificity: The lowest specificity that you accept.
        min_ppv: The lowest positive predictive value (precision) that you accept.
        min_npv: The lowest negative predictive value that you accept.
        max_flagged: The largest number of cases that may test positive.
        max_flagged_share: The largest share of cases that may test positive.
        require: A limit on any measure, such as "f1>=0.8", or a list of limits.
        cost_fn: The cost of a false negative, or a column of such costs.
        cost_fp: The cost of a false positive, or a column of such costs.
        costs: The cost of each confusion of classes, which lies as `rows` says: a path, a pandas
            frame, a mapping of rows to their cells, or an array in the order of `labels`.
        top_k: Also give the share of cases whose class is among their K highest scores.
        margin: How far sensitivity and specificity may fall; or a mapping of any measures to
            margins: {"auc": 0.01}.
        combine: Also judge two tests used together.
        show: The measures to show, such as ["ppv", "fpr"].
        all: Show every measure and table. The result holds them all either way.
        partial_specificity: Add the AUC over this range of specificity, such as (0.9, 1).
        partial_sensitivity: Add the AUC over this range of sensitivity, such as (0.9, 1).
        level: The confidence level.
        interval: For proportions: "wilson", "clopper-pearson" (or "exact"), "jeffreys" or
            "korn-graubard".
        auc_interval: For the AUC: "auto", "delong" or "bootstrap".
        conventional: Use published methods only, with no allowance for cases that the sample lacks.
        seed: The seed for random numbers.
        name: A mapping of column names to the words to print: {"crp": "CRP, mg/L"}.
        title: The title to print.

    Returns:
        A `Comparison`, with the `preferred` model, whether that is `conclusive`, and the
        `differences`.

    Raises:
        InputError: The input cannot be used. The message gives the fault and the fix.

    >>> from sensspec import TwoByTwo
    >>> lr, rf = TwoByTwo(tp=139, fp=20, fn=32, tn=112), TwoByTwo(tp=142, fp=22, fn=29, tn=110)
    >>> result = compare({"lr": lr, "rf": rf}, cost_fn=5, cost_fp=1)
    >>> result.preferred, result.conclusive, round(result.break_even_cost_ratio, 3)
    ('rf', False, 0.667)
    """
    options = Options(**locals())
    check_at_random(options)
    analysis = AnalysisSettings.of(options)
    analysis.check_labels_of_limits(None)
    cost = analysis.own_measures.get(EXPECTED_COST)
    if priority is not None and cost:
        raise InputError(f"{option('priority')} and the costs are two aims. Give one of them.")
    known: dict[str, Measure] = {**OF_TABLE, **OF_ORDER, **{m.name: m for m in analysis.of_curves}}
    known |= OF_RISKS | analysis.own_measures
    goal = cost or (None if priority is None else goal_named("priority", priority, known))
    shown = [measure_named(each, known) for each in ([] if show is None else names_in(show))]
    shown += (m for m in analysis.of_curves if m.needs_range)
    goal, shown = goal and analysis.named(goal), list(map(analysis.named, shown))
    analysis = replace(analysis, asked=tuple(dict.fromkeys([*([goal] if goal else []), *shown])))
    analysis.check_suits_verification(
        [*analysis.asked, *(limit.measure for limit in analysis.limits)]
    )
    analysis.check_risks_in_groups(analysis.of_curves, by)
    if by is not None and counts is not None:
        raise InputError(
            f"{option('by')} needs a row for each case, and {option('counts')} has one for each "
            f"model. Drop {option('by')}; in a file of counts, keep one group with "
            f"{option('where')}."
        )
    evidence = load(
        options, compared=True, several_labels=True, side_by_side=label_confidence is None
    )
    evidence.input.check_scores_are_exact([*analysis.asked, *(x.measure for x in analysis.limits)])
    of_verification = tuple(about_verification(evidence.cases)) if verified else ()
    if verified:
        evidence = _weighed_up(evidence)
    for each in evidence.models.values():
        analysis.check_suits_agreement(each)
    objective = objective_for_scores(evidence, analysis, goal)
    check_comparable(evidence, analysis, goal, combine=combine, own=objective is not None)
    analysis.check_flags_are_known(options.has_inconclusive)
    margins = _margins(options, evidence, analysis, chooses_thresholds=objective is not None)
    models, goal = evidence.models, goal or objective
    if goal is None and any(map(has_only_scores, models.values())):
        goal = OF_CURVE["partial_auc_standardized"] if analysis.settings.partial else AUC
    is_sweep = len(models) >= FEWEST_RANKED and (model is not None or options.has_model_pattern)
    if goal is None and agreement and isinstance(one := next(iter(models.values())), WithMatrix):
        is_ordered = one.matrix.classes.ordered
        goal = OF_ORDER["kappa_quadratic"] if is_ordered else AGREEMENTS["kappa"]
    if goal is None and is_sweep:
        goal = AGREEMENTS["kappa"] if agreement else usual_goal(next(iter(models.values())))

    classes, pooling = any(isinstance(x, ManyClasses) for x in models.values()), []
    masses = class_masses(
        x.at(NOBODY) if objective and isinstance(x, Curve) else x for x in models.values()
    )
    matters = depends_on_the_mix(analysis, goal, classes=classes)
    matters |= objective is not None and objective.depends_on_prevalence
    mixed = analysis.prevalence is None and matters and mixes_differ(masses)
    if mixed and not classes:
        analysis = replace(analysis, prevalence=share_positive(masses))
        pooling.append(pooled_prevalence(share_positive(masses)))
    own = OwnThresholds(evidence, analysis, objective) if objective else None
    evidence = own.evidence if own else evidence

    cautioned = *cautions(evidence, agreement=agreement, are_many=is_sweep), *of_verification
    if verified and weight is None:  # the only weights are those of the correction
        cautioned = tuple(each for each in cautioned if each.code != "uneven_weights")
    # A table at a given threshold is exact, and a difference in AUC allows for the resolution.
    allowed_for = ("coarse_resolution",) if own is None else ()
    biases = unaccepted_biases(cautioned, (*options.accepted, *allowed_for))
    judge = partial(
        _contest,
        analysis=analysis,
        goal=goal,
        own=own,
        combine=combine,
        biased=bool(biases),
        is_sweep=is_sweep,
    )
    (whole,) = _adjusted([judge(evidence)])
    if mixed and classes:
        pooled = replace(evidence, models=at_pooled_mix(models, masses))
        (again,) = _adjusted([judge(pooled)])
        pooling.append(pooled_mix(whole.preferred, again.preferred))
        holds = again.preferred == whole.preferred and again.conclusive
        whole = replace(whole, _preference=replace(whole._preference, confounded=not holds))
    groups = _groups(evidence, partial(judge, whole=whole._preference))
    first = {f" in group {group_name(x.by)}": x._first for x in groups}
    warnings = (
        *cautioned,
        *_cautions(evidence, analysis, prevalence),
        *pooling,
        *few_cases(first),
    )
    return Comparison(
        **whole._fields,
        groups=groups,
        non_inferiority=non_inferiority(evidence, analysis, margins, is_biased=bool(biases)),
        _all=all,
        _is_sweep=is_sweep,
        _biases=tuple(biases),
        input=evidence.input,
        warnings=warnings,
        _describe=describe,
        _paths=paths_read(options),
        _title=title,
    )


def _margins(
    options: Options, evidence: Evidence, analysis: AnalysisSettings, *, chooses_thresholds: bool
) -> list[Limit]:
    """Return the margins of non-inferiority, and refuse those that these models cannot have."""
    if not (margins := margins_of(options, analysis.own_measures)):
        return []
    options.keep_apart("margin", "verified", "the bounds of a margin need a truth for every case")
    options.keep_apart("margin", "agreement", "closer agreement need not be better")
    if analysis.settings.level <= 0.5:
        raise InputError(f"With a margin, {option('level')} is one-sided. Give one above 0.5.")
    if chooses_thresholds:
        raise InputError(
            f"Non-inferiority is shown at thresholds that are fixed beforehand. Give "
            f"{option('threshold')}: one for all, or one each."
        )
    for model in evidence.models.values():
        Aims(replace(analysis, limits=()), margins, []).check_suit(model, weighted=False)
        for limit in margins:
            if isinstance(model, Readers) and not limit.measure.suits(model):
                raise InputError("Over readers, a margin is on sensitivity, specificity or auc.")
            if isinstance(first_replicate(model), WithMatrix) and isinstance(
                limit.measure, CurveMeasure
            ):
                raise InputError(
                    f"For a margin on class scores, use check with {option('baseline')}."
                )
    masses = class_masses(evidence.models.values())
    of_classes = isinstance(next(iter(evidence.models.values())), ManyClasses)
    moves = depends_on_the_mix(replace(analysis, limits=tuple(margins)), None, classes=of_classes)
    if moves and analysis.prevalence is None and mixes_differ(masses):
        raise InputError(
            "The samples differ in their mix of classes, on which this margin depends. Give "
            f"{option('prevalence')}, or a margin on sensitivity alone."
        )
    return margins


def _weighed_up(evidence: Evidence) -> Evidence:
    assert isinstance(evidence.cases, TwoClassCases)
    cases = reweighted_for_comparison(evidence.cases)
    return replace(evidence, cases=cases, models={x: cases.model(x) for x in evidence.models})


def _contest(
    evidence: Evidence,
    *,
    analysis: AnalysisSettings,
    goal: Measure | None,
    own: OwnThresholds | None,
    combine: bool,
    biased: bool,
    is_sweep: bool,
    whole: Preference | None = None,
) -> ModelComparison:
    """Compare the models on all the cases, or on one group of the `whole`.

    In a sweep, only the leaders are compared with the others.
    """
    models, used = evidence.models, analysis.prevalence
    if used is None and all(isinstance(model, WithTable) for model in models.values()):
        masses = class_masses(models.values())
        used = share_positive(masses) if len(masses) and masses.all() else None
    preference = Preference(
        models,
        (),
        analysis,
        goal,
        biased=biased,
        own_thresholds=own is not None,
        whole=whole.models if whole else None,
    )
    pairs = list(combinations(models, 2))
    if is_sweep and goal:
        leaders = {each.ranking(goal)[0] for each in (preference, whole) if each}
        pairs = [pair for pair in pairs if leaders.intersection(pair)]
    differences = differences_of(pairs, evidence, analysis, goal, used, own)
    return ModelComparison(
        paired=evidence.cases is not None,
        combined=_combined(evidence, analysis) if combine else None,
        _preference=replace(preference, differences=differences),
        _prevalence=None if analysis.agreement else used,
    )


def _adjusted(contests: Sequence[ModelComparison]) -> list[ModelComparison]:
    preferences = adjusted_together([each._preference for each in contests])
    return [replace(x, _preference=p) for x, p in zip(contests, preferences, strict=True)]


def _groups(
    evidence: Evidence, judge: Callable[..., ModelComparison]
) -> tuple[GroupComparison, ...]:
    """Compare within each group. That of missing values, and any lacking a class, is not tested."""
    keys, contests = [], []
    for key, cases in evidence.cases.by_group() if evidence.cases else ():
        models = {name: cases.model(name) for name in evidence.models}
        contest = judge(replace(evidence, models=models, cases=cases))
        if contest._preference.empty_class or not is_named(key):
            blank = tuple(map(untested, contest.differences))
            contest = replace(contest, _preference=replace(contest._preference, differences=blank))
        keys.append(key)
        contests.append(contest)
    found = zip(keys, _adjusted(contests), strict=True)
    return tuple(GroupComparison(by=key, **contest._fields) for key, contest in found)


def _combined(evidence: Evidence, analysis: AnalysisSettings) -> dict[str, Point]:
    cases = evidence.cases
    if not isinstance(cases, TwoClassCases) or len(evidence.models) != 2:
        raise InputError(
            f"{option('combine')} needs exactly two tests with two classes, as columns of the "
            "same rows: counts alone do not say how their errors overlap."
        )
    a, b = (cases.flagged(name) for name in evidence.models)
    ways = {"both": a & b, "either": a | b}
    return {name: Point(cases.table_of(flagged), analysis) for name, flagged in ways.items()}


def _cautions(
    evidence: Evidence, analysis: AnalysisSettings, prevalence: float | None
) -> Iterator[Notice]:
    models = list(evidence.models.values())
    of_risks = any(measure.depends_on_prevalence for measure in analysis.of_curves)
    if of_risks:
        yield from about_certainties(evidence.models)
    if prevalence and not (of_risks or SENSITIVITY.suits(models[0])):
        yield unused("prevalence", "the AUC does not depend on it")
    if evidence.cases is None and len({tuple(class_sizes(m).items()) for m in models}) == 1:
        yield Notice(
            "unpaired_counts",
            "The class totals match, so these may be the same cases. Counts do not say how cases "
            "pair up, so they are treated as unpaired; row-level data would give a more powerful "
            "test.",
        )
    yield from about_auc_difference(model.curve for model in models if isinstance(model, WithCurve))


def objective_for_scores(
    evidence: Evidence, analysis: AnalysisSettings, goal: Measure | None
) -> TableMeasure | None:
    """Return the measure that each model's own threshold optimises; None if none is chosen."""
    analysis = with_table_limits(analysis)
    if not all(isinstance(model, Curve) for model in evidence.models.values()):
        return None
    check_searchable(analysis)
    if analysis.cost and not analysis.cost.costs:
        raise InputError(
            f"With a cost for each case, give {option('threshold')}: one for all, or one each. "
            "The threshold command finds each model's cheapest."
        )
    pulls = {_favours_flagging(limit.measure, limit.is_floor) for limit in analysis.limits}
    if not isinstance(goal, TableMeasure):
        return objective_of(analysis, None) if pulls else None
    pull = _favours_flagging(goal, goal.better == "higher")
    if (pull is not None and pulls <= {pull}) or (goal.powers and not pulls):
        against = "min_specificity" if pull else "min_sensitivity"
        raise InputError(
            f"{_NO_THRESHOLD} {option('priority', goal.name)} is best at an extreme one, as no "
            f"requirement opposes it. Give one that does, such as {option(against, 0.9)}; or give "
            f"{option('threshold')}: one for all, or one each."
        )
    return goal


def _favours_flagging(measure: Measure, higher: bool) -> bool | None:
    """Return whether an aim favours flagging more cases; None if it is best in between."""
    return (
        _RISES_WITH_FLAGGING[measure.name] == higher
        if measure.name in _RISES_WITH_FLAGGING
        else None
    )


def check_comparable(
    evidence: Evidence,
    analysis: AnalysisSettings,
    goal: Measure | None,
    *,
    combine: bool,
    own: bool,
) -> None:
    """Refuse models and aims that cannot be compared. With `own`, thresholds will be chosen."""
    models = list(evidence.models.values())
    if len(models) < 2:
        raise InputError(
            f"A comparison needs two or more models. Give several to {option('prediction')}, "
            f"{option('score')}, {option('test')}, {option('counts')} or {option('matrix')}. If "
            f"each has its own file, give the {option('id')} that pairs their rows; if its own "
            f"rows, also the {option('model')} column. For one model, use report."
        )
    for name, model in evidence.models.items():
        empty = [side for side, size in class_sizes(model).items() if not size]
        if empty and not isinstance(model, ManyClasses):
            raise InputError(f"{quoted(name)} has no {empty[0]} cases. Give both classes.")
    if len(classes := {model.labels for model in models if isinstance(model, ManyClasses)}) > 1:
        raise InputError(
            f"The matrices differ in their classes. Give all the same {option('labels')}."
        )
    for model in models:
        analysis.check_suits_cases(model, [*analysis.asked, *(x.measure for x in analysis.limits)])
    only_scores = list(map(has_only_scores, models))
    of_calls = [*analysis.asked, *(limit.measure for limit in analysis.limits)]
    needs_calls = isinstance(models[0], ManyLabels) and any(
        isinstance(aim, TableMeasure) for aim in of_calls
    )
    if any(only_scores) and not own and (combine or needs_calls or not all(only_scores)):
        raise InputError(f"{_NO_THRESHOLD} Give {option('threshold')}: one for all, or one each.")
    for aim in [*analysis.asked, *(limit.measure for limit in analysis.limits)]:
        if isinstance(aim, CurveMeasure) and aim.needs_range and not analysis.settings.partial:
            raise InputError(f"{aim.name} needs its range. Give {option('partial_specificity')}.")
        if isinstance(models[0], Replicates) and not all(map(aim.suits, models)):
            shared = (m.name for m in (*RATES, AUC) if all(map(m.suits, models)))
            rates = "" if all(map(RATES[0].suits, models)) else f", or give {option('threshold')}"
            raise InputError(
                f"{aim.title} is not compared over these {models[0].noun}s. Name "
                f"{listed(shared, last='or')}{rates}."
            )
    if isinstance(models[0], ReadersOfClasses):
        for aim in [*analysis.asked, *(limit.subject for limit in analysis.limits)]:
            analysis.check_suits_readers(aim, models[0])
    if goal and not (own and isinstance(goal, TableMeasure)):
        _check_suits(goal, models, option("priority", goal.name))
    for measure in analysis.asked:
        if (
            isinstance(measure, TableMeasure)
            and any(only_scores)
            and not own
            and measure is not goal
        ):
            raise InputError(f"{measure.title} needs predictions. Give {option('threshold')}.")
        if not isinstance(measure, TableMeasure):
            _check_suits(measure, models, measure.title)
    for limit in analysis.limits:
        _check_limit(limit, models)
    aims = [*([goal] if goal else RATES), *(limit.measure for limit in analysis.limits)]
    forms = (aim.at(analysis.prevalence) for aim in aims if isinstance(aim, TableMeasure))
    if any(map(lacks_true_negatives, models)) and any(form.needs((TN,)) for form in forms):
        raise InputError(
            f"These aims cannot be judged, as {NOT_COUNTED[TN,]}. Choose by a measure that needs "
            f"none, such as {option('priority', 'f1')}."
        )
    analysis.check_max_flagged(option("weight"), evidence.input.weighted)
    analysis.check_max_flagged(option("verified"), bool(evidence.input.unverified))
    if classes:
        analysis.check_suits_classes(models[0])


def _check_limit(limit: Limit, models: list[Model]) -> None:
    measure, asked = limit.measure, f"{option('require')} on {quoted(limit.name)}"
    if limit.average and not isinstance(models[0], ManyClasses):
        raise InputError(
            f"{asked} is on an average over classes, and there is one positive class. Require "
            f"{measure.name} instead."
        )
    if not isinstance(measure, TableMeasure):
        _check_suits(measure, models, asked)
    if limit.average and not limit.subject.suits(models[0]):
        raise InputError(f"{asked} has no meaning. Require {measure.name} instead.")


def _check_suits(measure: Measure, models: list[Model], asked: str) -> None:
    if not all(over_all_classes(measure, model).suits(model) for model in models):
        if isinstance(models[0], ManyLabels) and measure.suits(first_part(models[0])):
            raise InputError(f"{asked} has no average over labels. Name another measure.")
        needed = "order" if isinstance(measure, OrderedMeasure) else "score"
        what = "ordered classes" if needed == "order" else "scores"
        raise InputError(f"{asked} needs {what}. Give {option(needed)}.")
