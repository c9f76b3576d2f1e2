"""The compare job."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from sensspec.counts.curve import Curve
from sensspec.counts.models import (
    ManyClasses,
    WithCurve,
    WithTable,
    class_sizes,
    has_only_scores,
)
from sensspec.data.cases import TwoClassCases
from sensspec.data.evidence import Evidence
from sensspec.data.load import load
from sensspec.data.unverified import about_verification, check_at_random, weighed_for_comparison
from sensspec.errors import InputError, Notice, option, unaccepted_biases
from sensspec.inference.differences import all_differences, untested
from sensspec.inference.groups import is_named
from sensspec.inference.own_thresholds import OwnThresholds
from sensspec.inference.pooling import (
    at_pooled_mix,
    class_masses,
    depends_on_the_mix,
    mixes_differ,
    pooled_mix,
    pooled_prevalence,
    share_positive,
)
from sensspec.inference.preference import Preference, adjusted_together
from sensspec.inference.shown import names_in
from sensspec.inference.terms import Terms, goal_named
from sensspec.jobs.compare.aims import check_comparable, objective_for_scores
from sensspec.jobs.compare.result import Comparison, Contest, GroupContest
from sensspec.jobs.compare.text import describe
from sensspec.jobs.point import Point
from sensspec.jobs.result import paths_read
from sensspec.measures.catalogue import (
    AUC,
    OF_CURVE,
    OF_ORDER,
    OF_RISKS,
    OF_TABLE,
    SENSITIVITY,
    measure_named,
)
from sensspec.measures.measure import Measure
from sensspec.measures.settings import AucInterval, Interval
from sensspec.options import Conditions, Labels, Missing, Options, OtherLabels, Resolution, Verified
from sensspec.prose.cautions import (
    about_auc_difference,
    about_certainties,
    cautions,
    few_cases,
    unused,
)
from sensspec.prose.wording import group_name
from sensspec.values.checks import NOBODY, Direction, Threshold
from sensspec.values.labels import Label


def compare(
    truth: Any = None,
    prediction: Any = None,
    *,
    score: Any = None,
    class_score: Mapping[Any, Any] | str | None = None,
    softmax: bool = False,
    label_confidence: Any = None,
    data: Any = None,
    truth_data: Any = None,
    id: str | None = None,
    where: Conditions = None,
    counts: Any = None,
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
    sheet: str | None = None,
    encoding: str | None = None,
    accept: str | Sequence[str] | None = None,
    resolution: Resolution = None,
    frequency: Any = None,
    weight: Any = None,
    cluster: Any = None,
    by: Any = None,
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
    `combine` adds the results of using two tests together, and `by` a comparison in each group.

    Args:
        truth: The column of true labels.
        prediction: A column of predicted labels.
        score: A column of scores.
        class_score: Each class's scores; or a pattern such as 'p_*', where * is the label.
        softmax: The class scores are logits or log-likelihoods: turn them into probabilities.
        label_confidence: The confidence in each predicted label, from 0 to 1.
        data: Paths, an open file, a frame, records or a mapping; else columns are arrays.
        truth_data: Another source that holds the truth, joined by ID.
        id: The column that pairs the rows of two sources, or readers.
        where: Keep the rows with 'age>=18' or 'site=N,S'; also != < <= >.
        counts: NAME:tp=1,fp=2,fn=3,tn=4, the name optional; or a file with those columns.
        threshold: Positive from this score on, or 'nobody'.
        direction: Whether higher (default) or lower means positive.
        positive: The positive label; 0/1, -1/1 and false/true need none.
        negative: A label that counts as negative.
        one_vs_rest: Count every other label as negative.
        inconclusive: A result that is neither positive nor negative.
        labels: All the classes, in order.
        order: The levels of a rating or ordered classes, lowest first; or COL=A,B,C.
        background: A detector's label for nothing; true negatives are then undefined.
        other_labels: A prediction that no one named is an error, missing or inconclusive.
        merge: Join labels under one name.
        label_separator: Each cell holds a set of labels, with this text between them.
        missing: A missing value is an error, or drop its row, or call its result inconclusive.
        na: A code for a missing value, such as ? or -99; COL:TEXT is for one column.
        sheet: The sheet of a workbook.
        encoding: The encoding of text that is not UTF-8, such as cp1252.
        accept: Go on past the stop of this code, and keep it as a warning.
        resolution: Group scores to this step, or with auto at their quantiles, to bound memory.
        frequency: How many cases each row stands for.
        weight: Sampling weights.
        cluster: The patient, site or other unit that rows share.
        by: Judge each group too; also COL:month, or COL:40,65 for bands.
        reader: Who read the case that the ID names; readers are taken as a sample.
        verified: Only some rows have a truth. They were picked at-random, or separately.
        agreement: The truth column is only another test: give percent agreement.
        prevalence: The share of positives where it will be used.
        priority: The measure that decides, such as sensitivity.
        min_sensitivity: A floor on the share of positives found.
        min_specificity: A floor on the share of negatives cleared.
        min_ppv: A floor on the share of positive calls that are right.
        min_npv: A floor on the share of negative calls that are right.
        max_flagged: The most cases that may be flagged.
        max_flagged_share: The largest share that may be flagged.
        require: A limit on any measure, such as 'f1>=0.8' or 'fpr<=5%'.
        cost_fn: The cost of a miss, or a column of such costs.
        cost_fp: The cost of a false alarm, or a column of such costs.
        combine: Also judge two tests used together.
        show: The measures to show, such as ppv,fpr.
        all: Show every measure; the result holds them all either way.
        partial_specificity: Add the AUC over this specificity.
        partial_sensitivity: Add the AUC over this sensitivity.
        level: The confidence level.
        interval: For proportions: wilson, clopper-pearson, jeffreys or korn-graubard.
        auc_interval: For the AUC: auto, delong or bootstrap.
        conventional: Use published methods only, with no allowance for cases that the sample lacks.
        seed: The seed of all that is drawn at random.
        name: The words to print for a column.
        title: The title to print.

    >>> from sensspec import TwoByTwo
    >>> lr, rf = TwoByTwo(tp=139, fp=20, fn=32, tn=112), TwoByTwo(tp=142, fp=22, fn=29, tn=110)
    >>> result = compare({"lr": lr, "rf": rf}, cost_fn=5, cost_fp=1)
    >>> result.preferred, result.conclusive, round(result.break_even_cost_ratio, 3)
    ('rf', False, 0.667)
    """
    options = Options(**locals())
    check_at_random(options)
    terms = Terms.of(options)
    if priority is not None and terms.cost:
        raise InputError(f"{option('priority')} and the costs are two aims. Give one of them.")
    known: dict[str, Measure] = {**OF_TABLE, **OF_ORDER, **{m.name: m for m in terms.of_curves}}
    known |= OF_RISKS
    goal = terms.cost or (None if priority is None else goal_named("priority", priority, known))
    shown = [measure_named(each, known) for each in ([] if show is None else names_in(show))]
    shown += (m for m in terms.of_curves if m.needs_range)
    goal, shown = goal and terms.named(goal), list(map(terms.named, shown))
    terms = replace(terms, asked=tuple(dict.fromkeys([*([goal] if goal else []), *shown])))
    terms.check_suits_verification([*terms.asked, *(limit.measure for limit in terms.limits)])
    terms.check_risks_in_groups(terms.of_curves, by)
    if by is not None and counts is not None:
        raise InputError(
            f"{option('by')} needs a row for each case, and {option('counts')} has one for each "
            f"model. Drop {option('by')}; in a file of counts, keep one group with "
            f"{option('where')}."
        )
    evidence = load(
        options, compared=True, several_labels=True, side_by_side=label_confidence is None
    )
    of_verification = tuple(about_verification(evidence.cases)) if verified else ()
    if verified:
        evidence = _weighed_up(evidence)
    for model in evidence.models.values():
        terms.check_suits_agreement(model)
    objective = objective_for_scores(evidence, terms, goal)
    check_comparable(evidence, terms, goal, combine=combine, own=objective is not None)
    terms.check_flags_are_known(options.has_inconclusive)
    models, goal = evidence.models, goal or objective
    if goal is None and any(map(has_only_scores, models.values())):
        goal = OF_CURVE["partial_auc_standardized"] if terms.settings.partial else AUC

    classes, pooling = any(isinstance(x, ManyClasses) for x in models.values()), []
    masses = class_masses(
        x.at(NOBODY) if objective and isinstance(x, Curve) else x for x in models.values()
    )
    matters = depends_on_the_mix(terms, goal, classes=classes)
    matters |= objective is not None and objective.depends_on_prevalence
    mixed = terms.prevalence is None and matters and mixes_differ(masses)
    if mixed and not classes:
        terms = replace(terms, prevalence=share_positive(masses))
        pooling.append(pooled_prevalence(share_positive(masses)))
    own = OwnThresholds(evidence, terms, objective) if objective else None
    evidence = own.evidence if own else evidence

    cautioned = *cautions(evidence, agreement=agreement), *of_verification
    if verified and weight is None:  # the only weights are those of the correction
        cautioned = tuple(each for each in cautioned if each.code != "uneven_weights")
    # A table at a given threshold is exact, and a difference in AUC allows for the resolution.
    allowed_for = ("coarse_resolution",) if own is None else ()
    biases = unaccepted_biases(cautioned, (*options.accepted, *allowed_for))
    judge = partial(_contest, terms=terms, goal=goal, own=own, combine=combine, biased=bool(biases))
    (whole,) = _adjusted([judge(evidence)])
    if mixed and classes:
        pooled = replace(evidence, models=at_pooled_mix(models, masses))
        (again,) = _adjusted([judge(pooled)])
        pooling.append(pooled_mix(whole.preferred, again.preferred))
        holds = again.preferred == whole.preferred and again.conclusive
        whole = replace(whole, _preference=replace(whole._preference, confounded=not holds))
    groups = _groups(evidence, judge)
    first = {f" in group {group_name(x.by)}": x._first for x in groups}
    warnings = (
        *cautioned,
        *_cautions(evidence, terms, prevalence),
        *pooling,
        *few_cases(first),
    )
    return Comparison(
        **whole._fields,
        groups=groups,
        _all=all,
        _biases=tuple(biases),
        input=evidence.input,
        warnings=warnings,
        _describe=describe,
        _paths=paths_read(options),
        _title=title,
    )


def _weighed_up(evidence: Evidence) -> Evidence:
    assert isinstance(evidence.cases, TwoClassCases)
    cases = weighed_for_comparison(evidence.cases)
    return replace(evidence, cases=cases, models={x: cases.model(x) for x in evidence.models})


def _contest(
    evidence: Evidence,
    whole: Evidence | None = None,
    *,
    terms: Terms,
    goal: Measure | None,
    own: OwnThresholds | None,
    combine: bool,
    biased: bool,
) -> Contest:
    """On all the cases, or on a group of the `whole`."""
    models, used = evidence.models, terms.prevalence
    if used is None and all(isinstance(model, WithTable) for model in models.values()):
        masses = class_masses(models.values())
        used = share_positive(masses) if len(masses) and masses.all() else None
    preference = Preference(
        models,
        all_differences(evidence, terms, goal, used, own),
        terms,
        goal,
        biased=biased,
        own_thresholds=own is not None,
        whole=whole.models if whole else None,
    )
    return Contest(
        paired=evidence.cases is not None,
        combined=_combined(evidence, terms) if combine else None,
        _preference=preference,
        _prevalence=None if terms.agreement else used,
    )


def _adjusted(contests: Sequence[Contest]) -> list[Contest]:
    preferences = adjusted_together([each._preference for each in contests])
    return [replace(x, _preference=p) for x, p in zip(contests, preferences, strict=True)]


def _groups(evidence: Evidence, judge: Callable[..., Contest]) -> tuple[GroupContest, ...]:
    """The group of missing values is not tested, and neither is one that lacks a class."""
    keys, contests = [], []
    for key, cases in evidence.cases.by_group() if evidence.cases else ():
        models = {name: cases.model(name) for name in evidence.models}
        contest = judge(replace(evidence, models=models, cases=cases), evidence)
        if contest._preference.lacks or not is_named(key):
            blank = tuple(map(untested, contest.differences))
            contest = replace(contest, _preference=replace(contest._preference, differences=blank))
        keys.append(key)
        contests.append(contest)
    found = zip(keys, _adjusted(contests), strict=True)
    return tuple(GroupContest(by=key, **contest._fields) for key, contest in found)


def _combined(evidence: Evidence, terms: Terms) -> dict[str, Point]:
    cases = evidence.cases
    if not isinstance(cases, TwoClassCases) or len(evidence.models) != 2:
        raise InputError(
            f"{option('combine')} needs exactly two tests with two classes, as columns of the "
            "same rows: counts alone do not say how their errors overlap."
        )
    a, b = (cases.flagged(name) for name in evidence.models)
    ways = {"both": a & b, "either": a | b}
    return {name: Point(cases.table_of(flagged), terms) for name, flagged in ways.items()}


def _cautions(evidence: Evidence, terms: Terms, prevalence: float | None) -> Iterator[Notice]:
    models = list(evidence.models.values())
    of_risks = any(measure.depends_on_prevalence for measure in terms.of_curves)
    if of_risks:
        yield from about_certainties(evidence.models)
    if prevalence and not (of_risks or SENSITIVITY.suits(models[0])):
        yield unused("prevalence", "the AUC does not depend on it")
    if evidence.cases is None and len({tuple(class_sizes(m).items()) for m in models}) == 1:
        yield Notice(
            "unpaired_counts",
            "The class totals match, so these may be the same cases. Counts do not say how cases "
            "pair up, so they are treated as unpaired; row-level data would give a sharper test.",
        )
    yield from about_auc_difference(model.curve for model in models if isinstance(model, WithCurve))
