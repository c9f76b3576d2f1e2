"""The check job: its verdicts, those that it withholds, and what a release changed."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from sensspec.counts.models import (
    ClassCurves,
    ClassCurvesPair,
    CurvePair,
    ManyClasses,
    Model,
    OnePositiveClass,
    OverRuns,
    Pair,
    TablePair,
    WithClassCurves,
    WithMatrix,
    WithTable,
    against_rest,
)
from sensspec.counts.table import FN, FP
from sensspec.data.cases import Cases, ManyClassCases, ManyLabelCases, TwoClassCases
from sensspec.data.evidence import Evidence
from sensspec.data.groups import GroupKey
from sensspec.data.load import load
from sensspec.data.request import BASELINE, paths_in
from sensspec.data.rows import every_id
from sensspec.data.unverified import INVALID_CORRECTION, about_verification
from sensspec.errors import Bias, Notice, listed, unaccepted_biases
from sensspec.inference.aims import Aims
from sensspec.inference.analysis import Limit
from sensspec.inference.gaps import judge_gap
from sensspec.inference.requirements import WORST_FIRST, Judge, Requirement
from sensspec.jobs.check.result import ChangedCases, Check
from sensspec.jobs.check.text import describe
from sensspec.jobs.result import paths_read
from sensspec.jobs.summary import Point
from sensspec.kernels.counting import Mask
from sensspec.measures.differences import table_difference
from sensspec.measures.formula import share_of_class
from sensspec.measures.measure import CurveMeasure, RiskMeasure, TableMeasure
from sensspec.measures.settings import AucInterval, Interval, Settings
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
from sensspec.prose.cautions import about_certainties, cautions
from sensspec.prose.wording import group_name, place_name, rule
from sensspec.stats.rounding import percent
from sensspec.tables.matrix_input import RowsAre
from sensspec.values.checks import Direction, Threshold
from sensspec.values.labels import Label

_ERRORS = {FP: "false positives", FN: "false negatives"}
_NOTABLE_RISE = 1.5


def check(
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
    prevalence: float | None = None,
    verified: Verified | None = None,
    agreement: bool = False,
    min_sensitivity: float | None = None,
    min_specificity: float | None = None,
    min_ppv: float | None = None,
    min_npv: float | None = None,
    min_auc: float | None = None,
    max_flagged: int | None = None,
    max_flagged_share: float | None = None,
    require: Conditions = None,
    max_gap: Mapping[str, float] | None = None,
    cost_fn: Any = None,
    cost_fp: Any = None,
    costs: Any = None,
    top_k: int | None = None,
    baseline: Any = None,
    margin: float | Mapping[str, float] | None = None,
    baseline_threshold: Threshold | str | None = None,
    on_estimate: bool = False,
    level: float = 0.95,
    interval: Interval = "clopper-pearson",
    auc_interval: AucInterval = "auto",
    conventional: bool = False,
    seed: int = 0,
    partial_specificity: tuple[float, float] | None = None,
    partial_sensitivity: tuple[float, float] | None = None,
    name: Mapping[str, str] | None = None,
    title: str | None = None,
) -> Check:
    """Hold a model to requirements, with allowance for chance.

    A requirement passes when its one-sided bound at `level` clears the limit, fails when the
    other bound is on the wrong side or the measure is undefined over all the cases, and is
    otherwise inconclusive. Every group and every class must pass. With `baseline` (the last
    release's rows, paired by the column `id`), sensitivity and specificity, or the measures that
    `margin` names, must be no worse by more than it. `max_gap` passes only if the gap between every
    two groups is shown to be smaller.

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
        prevalence: The share of positive cases where the test will be used.
        verified: Only some rows have a truth. They were picked "at-random" or "separately".
        agreement: The truth column is only another test: give percent agreement.
        min_sensitivity: The lowest sensitivity that you accept.
        min_specificity: The lowest specificity that you accept.
        min_ppv: The lowest positive predictive value (precision) that you accept.
        min_npv: The lowest negative predictive value that you accept.
        min_auc: The lowest area under the ROC curve that you accept.
        max_flagged: The largest number of cases that may test positive.
        max_flagged_share: The largest share of cases that may test positive.
        require: A limit on any measure, such as "f1>=0.8", or a list of limits.
        max_gap: A mapping of measures to the widest gap allowed between groups: {"fpr": 0.05}.
        cost_fn: The cost of a false negative, or a column of such costs.
        cost_fp: The cost of a false positive, or a column of such costs.
        costs: The cost of each confusion of classes, which lies as `rows` says: a path, a pandas
            frame, a mapping of rows to their cells, or an array in the order of `labels`.
        top_k: Also give the share of cases whose class is among their K highest scores.
        baseline: The rows of the model now in use, with the same columns.
        margin: How far sensitivity and specificity may fall; or a mapping of any measures to
            margins: {"auc": 0.01}.
        baseline_threshold: The threshold of the baseline, if it differs.
        on_estimate: Judge by the point estimates, and not by their confidence bounds.
        level: The confidence level.
        interval: For proportions: "wilson", "clopper-pearson" (or "exact"), "jeffreys" or
            "korn-graubard".
        auc_interval: For the AUC: "auto", "delong" or "bootstrap".
        conventional: Use published methods only, with no allowance for cases that the sample lacks.
        seed: The seed for random numbers.
        partial_specificity: Add the AUC over this range of specificity, such as (0.9, 1).
        partial_sensitivity: Add the AUC over this range of sensitivity, such as (0.9, 1).
        name: A mapping of column names to the words to print: {"crp": "CRP, mg/L"}.
        title: The title to print.

    Returns:
        A `Check`, whose `verdict` is "pass", "fail" or "inconclusive". A failure raises nothing
        until you call its `raise_if_not_passed`.

    Raises:
        InputError: The input cannot be used. The message gives the fault and the fix.

    >>> from sensspec import TwoByTwo
    >>> result = check(TwoByTwo(tp=10, fn=0, fp=1, tn=99), min_sensitivity=0.9)
    >>> result.verdict, result.requirements[0].cases_needed
    ('inconclusive', 29)
    """
    options = Options(**locals())
    aims = Aims.of(options)
    evidence = load(options, several_labels=True)
    column, model = evidence.only("A check")
    evidence.input.check_scores_are_exact(limit.measure for limit in aims.all)
    aims.check_suit(model, weighted=evidence.input.weighted)
    cases, warnings, analysis = (
        evidence.cases,
        cautions(evidence, agreement=agreement),
        aims.analysis,
    )
    warnings += tuple(about_verification(cases)) if verified else ()
    if any(isinstance(limit.measure, RiskMeasure) for limit in aims.all):
        warnings += tuple(about_certainties({column: model}))
    everyone = _Subset(None, column, evidence)
    groups = [
        _Subset(key, column, replace(evidence, models={column: part.model(column)}, cases=part))
        for key, part in (cases.by_group() if cases else ())
    ]
    judge = Judge(analysis, on_estimate, comparisons=max(len(groups), 1))
    requirements = [each for place in groups or [everyone] for each in place.judged(judge, aims)]
    lacking: list[Requirement] = []
    if groups and not all(map(_has_value, requirements)):
        requirements, lacking = _with_unmeasured(requirements, everyone.judged(judge, aims))
    if "unmeasured" in options.accepted and len(lacking) < len(requirements):
        requirements = [x for x in requirements if _has_value(x) or x not in lacking]
    for limit in aims.gaps:
        parts = everyone.parts(limit)
        for label in parts:
            models = [(place.key or {}, place.parts(limit)[label]) for place in groups]
            gap = judge_gap(
                replace(judge, comparisons=len(parts)), limit, models, evidence.input.clusters
            )
            requirements.append(replace(gap, label=label))
    warnings += about_unmeasured(lacking, requirements)
    biases = unaccepted_biases(warnings, options.accepted)
    requirements = [withheld(each, biases, on_estimate=on_estimate) for each in requirements]
    changed = None
    if cases and aims.margins and isinstance(next(iter(everyone.classes.values())), WithTable):
        pairs = [
            (place_name(place.key, label), place.evidence.table_pair(column, BASELINE, label))
            for place in (everyone, *groups)
            for label in everyone.classes
        ]
        warnings += alarms_rose(pairs, analysis.settings)
        changed = changes(cases, column)
    return Check(
        verdict=min((each.verdict for each in requirements), key=WORST_FIRST.index),
        requirements=tuple(requirements),
        on_estimate=on_estimate,
        baseline=changed,
        input=evidence.input,
        warnings=warnings,
        _describe=describe,
        _paths=paths_read(options),
        _title=title,
        _overall=Point(model, analysis),
        _baseline_name_and_rule=_baseline_name_and_rule(options, evidence),
        _groups={group_name(place.key): place.model for place in groups},
        _biases=tuple(biases),
    )


def _baseline_name_and_rule(options: Options, evidence: Evidence) -> tuple[str, str | None] | None:
    """Return the baseline's name, and the rule by which its scores were called positive."""
    if options.baseline is None or evidence.cases is None:
        return None
    score = evidence.cases.scores.get(BASELINE)
    called = (
        None if not score or score.threshold is None else rule(score.threshold, score.direction)
    )
    return listed((Path(path).name for path in paths_in(options.baseline)), most=2), called


def _with_unmeasured(
    requirements: list[Requirement], overall: Iterable[Requirement]
) -> tuple[list[Requirement], list[Requirement]]:
    """Make a measure that only some groups lack inconclusive. Return all, then those changed."""
    defined = {(r.label, r.rule) for r in overall if r.verdict != "fail" or _has_value(r)}
    found, lacking = [], []
    for each in requirements:
        if not _has_value(each) and (each.label, each.rule) in defined:
            lacking.append(each := replace(each, verdict="inconclusive"))
        found.append(each)
    return found, lacking


def _has_value(requirement: Requirement) -> bool:
    return not math.isnan(requirement.estimate.value)


@dataclass(frozen=True)
class _Subset:
    """The model `name` on all the cases, or on those of the group `key`."""

    key: GroupKey | None
    name: str
    evidence: Evidence

    @property
    def model(self) -> Model:
        return self.evidence.models[self.name]

    @cached_property
    def classes(self) -> dict[Label | None, OnePositiveClass]:
        return against_rest(self.model)

    def parts(self, limit: Limit) -> Mapping[Label | None, Model]:
        """Return what must meet a limit: each class, or the model as a whole."""
        return {None: self.model} if limit.is_over_all_classes(self.model) else self.classes

    def judged(self, judge: Judge, aims: Aims) -> Iterator[Requirement]:
        """Yield the verdicts overall, then by class. `judge.comparisons` counts the groups."""
        for label in [None, *self.model.labels] if isinstance(self.model, ManyClasses) else [None]:
            for limits in (aims.analysis.limits, aims.margins):
                for limit in limits:
                    if label not in (parts := self.parts(limit)) or not limit.applies_to(label):
                        continue
                    own = replace(judge, comparisons=judge.comparisons * len(parts))
                    if limits is aims.margins:
                        found = own.change(self._pair(limit, label), limit)
                    else:
                        found = own.hold(parts[label], replace(limit, label=None))
                    yield replace(found, by=self.key, label=label)

    def _pair(self, limit: Limit, label: Label | None) -> Pair:
        if isinstance(self.model, OverRuns):

            def of_fit(part: Evidence) -> Pair:
                return replace(self, evidence=part)._pair(limit, label)

            return self._with_baseline.over_runs(self.name, BASELINE, of_fit, label)
        if isinstance(cases := self.evidence.cases, ManyLabelCases) and label is not None:
            own = replace(
                self.evidence, models={self.name: self.classes[label]}, cases=cases.parts[label]
            )
            return replace(self, evidence=own)._pair(limit, None)
        if isinstance(self.model, WithClassCurves) and isinstance(limit.measure, CurveMeasure):
            return self._of_class_scores(self.model.class_curves, label)
        if isinstance(limit.measure, TableMeasure) and not limit.is_over_all_classes(self.model):
            return self.evidence.table_pair(self.name, BASELINE, label)
        return self._with_baseline.pair(self.name, BASELINE, limit.measure)

    def _of_class_scores(self, new: ClassCurves, label: Label | None) -> Pair:
        cases, old = self.evidence.cases, self._old_class_curves
        assert isinstance(cases, ManyClassCases)
        if label is None:
            return ClassCurvesPair(new, old)
        own = cases.truth == new.labels.index(label)
        joint = own, cases.scores[label], cases.scores_of(BASELINE)[label], cases.sample
        return CurvePair(new.curves[label], old.curves[label], joint)

    @cached_property
    def _old_class_curves(self) -> ClassCurves:
        cases = self.evidence.cases
        assert isinstance(cases, ManyClassCases)
        return ClassCurves(cases.truth, cases.scores_of(BASELINE), cases.sample)

    @cached_property
    def _with_baseline(self) -> Evidence:
        assert self.evidence.cases is not None
        models = {self.name: self.model, BASELINE: self.evidence.cases.model(BASELINE)}
        calls = {name: x.matrix if isinstance(x, WithMatrix) else x for name, x in models.items()}
        return replace(self.evidence, models=calls)


def withheld(each: Requirement, biases: Sequence[Notice], *, on_estimate: bool) -> Requirement:
    """Return the requirement, as inconclusive if one of the `biases` can have decided it."""
    codes = {bias.code for bias in biases}
    if each.measure == "flagged_share":  # it does not rest on the verified cases
        codes -= {*INVALID_CORRECTION, "groups_verified_unevenly"}
    if not (on_estimate and isinstance(each.rule.measure, CurveMeasure)):
        codes.discard("coarse_resolution")  # a table is exact, and the bounds allow for it
    if not each.unmeasured:
        codes.discard("unmeasured")
    unsettled = replace(each, verdict="inconclusive", cases_needed=None, clusters_needed=None)
    if codes.intersection(INVALID_CORRECTION):
        return replace(unsettled, limited_by="verification")
    if codes and each.verdict == "pass":
        return replace(unsettled, limited_by=None if codes == {"unmeasured"} else "bias")
    return each


def about_unmeasured(
    lacking: Sequence[Requirement], requirements: Sequence[Requirement]
) -> tuple[Notice, ...]:
    """Name the groups that a requirement is `lacking` in, or that a gap leaves out."""
    places = [(each.rule, each.by) for each in lacking]
    places += [(each.rule, key) for each in requirements for key in each.unmeasured]
    if not places:
        return ()
    names = dict.fromkeys(f"{rule.in_prose} in group {group_name(key)}" for rule, key in places)
    message = f"There are no cases on which to measure {listed(names, most=5)}."
    return (Bias("unmeasured", message),)


def changes(cases: Cases, name: str) -> ChangedCases:
    assert cases.ids is not None
    kinds = _newly_wrong(cases, name)
    return ChangedCases(*(tuple(every_id(cases.ids[each], cases.paired)) for each in kinds))


def _newly_wrong(cases: Cases, name: str) -> Mask:
    """Return masks of the entries newly missed and newly flagged, in any of their labels."""
    if isinstance(cases, ManyLabelCases):
        found = np.zeros((2, len(cases.truth)), bool)
        for label, part in cases.parts.items():
            found[:, cases.known[label]] |= _newly_wrong(part, name)
        return found
    worse = cases.right(BASELINE) & ~cases.right(name)
    missed = worse & cases.truth if isinstance(cases, TwoClassCases) else worse
    return np.array([missed, worse & ~missed])


def alarms_rose(pairs: Sequence[tuple[str, TablePair]], settings: Settings) -> tuple[Notice, ...]:
    """Warn if false positives or false negatives have risen significantly, by 50% or more.

    A margin is in points of a rate, so where errors are rare it lets them multiply.
    """
    risk = (1 - settings.level) / len(pairs)
    rises = sorted(rise for place, pair in pairs for rise in _rises(place, pair, settings, risk))
    if not rises:
        return ()
    said = listed((text for _, text in rises), most=3)
    message = (
        f"Against the baseline, {said}. A margin is in points, so it can let rare errors "
        "multiply. If that matters, give a smaller one on sensitivity or specificity."
    )
    return (Notice("alarms_rose", message, f"Against the baseline, {said}."),)


def _rises(
    place: str, pair: TablePair, settings: Settings, risk: float
) -> Iterator[tuple[tuple[bool, int], str]]:
    """Yield each rise in words, after a sort key that puts all cases first, then the largest."""
    for cell, errors in _ERRORS.items():
        rate = share_of_class(cell)
        new, old = rate.of_table(pair.a), rate.of_table(pair.b)
        if not (new > 0 and new >= _NOTABLE_RISE * old * (1 - 1e-12)):
            continue
        difference = table_difference(rate, pair, settings, None)
        if (difference.p_exact or difference.p or 0) < risk:
            now, before = (table.counts[cell] for table in (pair.a, pair.b))
            text = f"{errors} rose from {before:,} to {now:,}"
            if pair.a.weighted:
                text = f"the weighted rate of {errors} rose from {percent(old)} to {percent(new)}"
            yield (bool(place), before - now), f"{text} ({place})" if place else text
