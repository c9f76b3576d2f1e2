"""The report job."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from operator import methodcaller
from typing import Any

from sensspec.counts.models import (
    ManyClasses,
    ManyLabels,
    WithClassCurves,
    WithCurve,
    first_replicate,
)
from sensspec.data.cases import TwoClassCases
from sensspec.data.evidence import Evidence
from sensspec.data.load import load, load_log
from sensspec.data.unverified import about_verification, check_at_random
from sensspec.errors import InputError, option
from sensspec.inference.analysis import AnalysisSettings, measures_to_show
from sensspec.inference.groups import against_reference, reference_among
from sensspec.jobs.report.result import Group, Report, names_of_measures
from sensspec.jobs.report.text import describe
from sensspec.jobs.result import paths_read
from sensspec.jobs.summary import Summary
from sensspec.measures.catalogue import OF_RISKS
from sensspec.measures.measure import Measure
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
from sensspec.prose.cautions import cautions, few_cases, unused
from sensspec.prose.wording import group_name
from sensspec.tables.matrix_input import RowsAre
from sensspec.values.checks import Direction, Threshold
from sensspec.values.labels import Label


def report(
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
    show: str | Sequence[str] | None = None,
    reference_group: Label | Mapping[str, Label] | None = None,
    prevalence: float | None = None,
    sensitivity: float | None = None,
    specificity: float | None = None,
    verified: Verified | None = None,
    agreement: bool = False,
    reader: Any = None,
    cost_fn: Any = None,
    cost_fp: Any = None,
    costs: Any = None,
    top_k: int | None = None,
    partial_specificity: tuple[float, float] | None = None,
    partial_sensitivity: tuple[float, float] | None = None,
    level: float = 0.95,
    interval: Interval = "wilson",
    auc_interval: AucInterval = "auto",
    conventional: bool = False,
    seed: int = 0,
    all: bool = False,
    name: Mapping[str, str] | None = None,
    title: str | None = None,
) -> Report:
    """Measure a classifier or test, with an interval for every estimate.

    Give `truth` with a `prediction` or a `score`: arrays, or with `data` (a path, a frame or a
    mapping) the names of columns. A table may stand in place of `truth`. Three or more labels
    with no `positive` make a multi-class report. A published `sensitivity` and `specificity` may
    stand in place of all data.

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
        show: The measures to show, such as ["ppv", "fpr"].
        reference_group: Give each group's difference and ratio to this one.
        prevalence: The share of positive cases where the test will be used.
        sensitivity: The sensitivity that is known or expected.
        specificity: The specificity that is known or expected.
        verified: Only some rows have a truth. They were picked "at-random" or "separately".
        agreement: The truth column is only another test: give percent agreement.
        reader: The column that names the reader; or "*" if each reader has a column.
        cost_fn: The cost of a false negative, or a column of such costs.
        cost_fp: The cost of a false positive, or a column of such costs.
        costs: The cost of each confusion of classes, which lies as `rows` says: a path, a pandas
            frame, a mapping of rows to their cells, or an array in the order of `labels`.
        top_k: Also give the share of cases whose class is among their K highest scores.
        partial_specificity: Add the AUC over this range of specificity, such as (0.9, 1).
        partial_sensitivity: Add the AUC over this range of sensitivity, such as (0.9, 1).
        level: The confidence level.
        interval: For proportions: "wilson", "clopper-pearson" (or "exact"), "jeffreys" or
            "korn-graubard".
        auc_interval: For the AUC: "auto", "delong" or "bootstrap".
        conventional: Use published methods only, with no allowance for cases that the sample lacks.
        seed: The seed for random numbers.
        all: Show every measure and table. The result holds them all either way.
        name: A mapping of column names to the words to print: {"crp": "CRP, mg/L"}.
        title: The title to print.

    Returns:
        A `Report`, whose `measures` hold an `Estimate` of each measure.

    Raises:
        InputError: The input cannot be used. The message gives the fault and the fix.

    >>> result = report(["ill", "ill", "well"], score=[9, 4, 5], positive="ill", threshold=5)
    >>> result.counts, result.measures["auc"].value
    (TwoByTwo(tp=1, fp=1, fn=1, tn=0), 0.5)
    """
    options = Options(**locals())
    check_at_random(options)
    analysis = AnalysisSettings.of(options)
    is_unlabelled = show is not None and options.has_output and not options.has_truth
    if is_unlabelled:
        evidence = _with_calls(load_log(options, "two"))
    else:
        evidence = load(options, policy="excluded", several_labels=True)
    column, model = evidence.only("A report")
    analysis.check_suits_agreement(model)
    scored = isinstance(first_replicate(model), WithCurve | WithClassCurves) or score is not None
    if analysis.settings.partial and not scored:
        raise InputError(f"A partial AUC needs scores. Give {option('score')}, or drop the range.")
    if isinstance(model, ManyClasses) and not isinstance(model, ManyLabels):
        analysis.check_suits_classes()
    analysis.check_suits_cases(model)
    shown: tuple[Measure, ...] = ()
    if show is not None:
        known = names_of_measures(Summary(model, analysis))
        known += OF_RISKS if isinstance(first_replicate(model), WithCurve) else ()
        shown = measures_to_show(show, model, analysis, known)
        analysis = replace(analysis, asked=shown)
        analysis.check_risks_in_groups(shown, by)
        evidence.input.check_scores_are_exact(shown)
    count = (
        methodcaller("calls", column)
        if is_unlabelled
        else methodcaller("model", column, "excluded")
    )
    parts = evidence.cases.by_group() if evidence.cases else ()
    groups = tuple(Group(count(cases), analysis, key, _is_part=True) for key, cases in parts)
    warnings = list(cautions(evidence, agreement=agreement))
    warnings += about_verification(evidence.cases) if verified else ()
    if auc_interval != "auto" and not scored:
        warnings.append(unused("auc_interval", "there are no scores"))
    warnings += few_cases({f" in group {group_name(each.by)}": each._model for each in groups})
    result = Report(
        model,
        analysis,
        groups=groups,
        input=evidence.input,
        warnings=tuple(warnings),
        _describe=describe,
        _paths=paths_read(options),
        _title=title,
        _name=column,
        _all=all,
        _show=shown,
    )
    return result if reference_group is None else _with_reference(result, reference_group)


def _with_calls(evidence: Evidence) -> Evidence:
    cases = evidence.cases
    assert isinstance(cases, TwoClassCases)
    return replace(evidence, models={name: cases.calls(name) for name in cases.names})


def _with_reference(result: Report, given: object) -> Report:
    index = reference_among([group.by for group in result.groups], given)
    found = against_reference(result._group_estimates, index, result._analysis.settings)
    groups = tuple(replace(x, against_reference=found.get(i)) for i, x in enumerate(result.groups))
    return replace(result, groups=groups, reference_group=groups[index].by)
