"""The check job."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from sensspec.counts.models import ManyClasses, Model, against_rest, lacks_true_negatives
from sensspec.counts.table import NOT_COUNTED, TN
from sensspec.data.cases import Cases
from sensspec.data.evidence import Evidence
from sensspec.data.groups import GroupKey
from sensspec.data.load import load
from sensspec.data.request import BASELINE
from sensspec.errors import InputError, option
from sensspec.inference.requirements import WORST_FIRST, Judge, Requirement
from sensspec.inference.terms import Terms
from sensspec.jobs.check.changes import alarms_rose, changes
from sensspec.jobs.check.result import Check
from sensspec.jobs.check.text import describe
from sensspec.jobs.point import Point
from sensspec.jobs.result import paths_read
from sensspec.measures.catalogue import RATES
from sensspec.measures.measure import CurveMeasure, TableMeasure
from sensspec.measures.settings import AucInterval, Interval
from sensspec.options import Conditions, Labels, Missing, Options, OtherLabels
from sensspec.prose.cautions import cautions
from sensspec.prose.wording import place_name
from sensspec.tables.orientation import RowsAre
from sensspec.values.checks import Direction, FilePath, Threshold
from sensspec.values.labels import Label


def check(
    truth: Any = None,
    prediction: Any = None,
    *,
    score: Any = None,
    class_score: Mapping[Any, Any] | str | None = None,
    label_confidence: Any = None,
    data: Any = None,
    truth_data: Any = None,
    id: str | None = None,
    where: Conditions = None,
    counts: Any = None,
    matrix: FilePath | None = None,
    rows: RowsAre | None = None,
    threshold: Threshold | str | Sequence[Threshold | str] | None = None,
    direction: Direction | Sequence[Direction] | None = None,
    positive: Labels = None,
    negative: Labels = None,
    one_vs_rest: bool = False,
    inconclusive: Labels = None,
    labels: Labels = None,
    order: Labels = None,
    background: Label | None = None,
    other_labels: OtherLabels = "error",
    merge: Mapping[Any, Iterable[Label]] | None = None,
    missing: Missing = "error",
    na: Labels = None,
    sheet: str | None = None,
    encoding: str | None = None,
    resolution: float | None = None,
    frequency: Any = None,
    weight: Any = None,
    cluster: Any = None,
    by: Any = None,
    prevalence: float | None = None,
    min_sensitivity: float | None = None,
    min_specificity: float | None = None,
    min_ppv: float | None = None,
    min_npv: float | None = None,
    min_auc: float | None = None,
    max_flagged: int | None = None,
    max_flagged_share: float | None = None,
    baseline: Any = None,
    margin: float | None = None,
    baseline_threshold: Threshold | str | None = None,
    on_estimate: bool = False,
    level: float = 0.95,
    interval: Interval = "clopper-pearson",
    auc_interval: AucInterval = "auto",
    seed: int = 0,
) -> Check:
    """Hold a model to requirements, with allowance for chance.

    A requirement passes when its one-sided bound at `level` clears the limit, fails when the
    other bound is on the wrong side or the measure is undefined over all the cases, and is
    otherwise inconclusive. Every group and every class must pass. With `baseline` (the last
    release's rows, paired by the column `id`), sensitivity and specificity must be no worse by more
    than `margin`.

    Args:
        truth: The column of true labels.
        prediction: A column of predicted labels.
        score: A column of scores.
        class_score: Each class's scores; or a pattern such as 'p_*', where * is the label.
        label_confidence: The confidence in each predicted label, from 0 to 1.
        data: Paths, an open file, a frame, records or a mapping; else columns are arrays.
        truth_data: Another source that holds the truth, joined by ID.
        id: The column that pairs the rows of two sources.
        where: Keep the rows with 'age>=18' or 'site=N,S'; also != < <= >.
        counts: NAME:tp=1,fp=2,fn=3,tn=4, the name optional; or a file with those columns.
        matrix: A confusion matrix, labels in its first row and column.
        rows: What the matrix's rows are: prediction or truth.
        threshold: Positive from this score on, or 'nobody'.
        direction: Whether higher (default) or lower means positive.
        positive: The positive label; 0/1, -1/1 and false/true need none.
        negative: A label that counts as negative.
        one_vs_rest: Count every other label as negative.
        inconclusive: A result that is neither positive nor negative.
        labels: All the classes, in order.
        order: The levels of a rating, or ordered classes, lowest first.
        background: A detector's label for nothing; true negatives are then undefined.
        other_labels: A prediction that no one named is an error, missing or inconclusive.
        merge: Join labels under one name.
        missing: A missing value is an error, or drop its row, or call its result inconclusive.
        na: A code for a missing value, such as ? or -99.
        sheet: The sheet of a workbook.
        encoding: The encoding of text that is not UTF-8, such as cp1252.
        resolution: Group scores to this step, to bound memory.
        frequency: How many cases each row stands for.
        weight: Sampling weights.
        cluster: The patient, site or other unit that rows share.
        by: Judge each group too; also COL:month, or COL:40,65 for bands.
        prevalence: The share of positives where it will be used.
        min_sensitivity: A floor on the share of positives found.
        min_specificity: A floor on the share of negatives cleared.
        min_ppv: A floor on the share of positive calls that are right.
        min_npv: A floor on the share of negative calls that are right.
        min_auc: A floor on the AUC.
        max_flagged: The most cases that may be flagged.
        max_flagged_share: The largest share that may be flagged.
        baseline: The last release's rows, with the same columns.
        margin: How far sensitivity and specificity may fall; or any measure, as in auc=0.01.
        baseline_threshold: The last release's threshold, if that differs.
        on_estimate: Judge by the values, with no allowance for chance.
        level: The confidence level.
        interval: For proportions: wilson, clopper-pearson, jeffreys or korn-graubard.
        auc_interval: For the AUC: auto, delong or bootstrap.
        seed: The seed of all that is drawn at random.

    >>> from sensspec import TwoByTwo
    >>> result = check(TwoByTwo(tp=10, fn=0, fp=1, tn=99), min_sensitivity=0.9)
    >>> result.verdict, result.requirements[0].cases_needed
    ('inconclusive', 29)
    """
    options = Options(**locals())
    terms = Terms.of(options)
    _check_aims(terms, options)
    evidence = load(options)
    name, model = evidence.only("A check")
    _check_suited(evidence, model, terms, margin is not None)
    cases, warnings = evidence.cases, cautions(evidence)
    groups: list[tuple[GroupKey | None, Cases]] = [*cases.by_group()] if cases else []
    classes = list(against_rest(model))
    judge = Judge(terms, on_estimate, places=max(len(groups), 1) * len(classes))

    def judged(key: GroupKey | None, part: Cases | None) -> Iterator[Requirement]:
        whole = model if key is None or part is None else part.model(name)
        for label, own in against_rest(whole).items():
            found = [judge.hold(own, limit) for limit in terms.limits]
            if part is not None and options.margin is not None:
                pair = part.table_pair(name, BASELINE, label)
                found += [judge.change(pair, rate, options.margin) for rate in RATES]
            yield from (replace(each, by=key, label=label) for each in found)

    requirements = [each for group in groups for each in judged(*group)] or [*judged(None, cases)]
    if groups and any(math.isnan(each.estimate.value) for each in requirements):
        # A measure that only some groups lack is not measured there, which is no failure.
        overall = judged(None, cases)
        defined = {(r.label, r.rule) for r in overall if not math.isnan(r.estimate.value)}
        for index, each in enumerate(requirements):
            if math.isnan(each.estimate.value) and (each.label, each.rule) in defined:
                requirements[index] = replace(each, verdict="inconclusive")
    if cases and margin is not None:
        pairs = [
            (place_name(key, label), part.table_pair(name, BASELINE, label))
            for key, part in [(None, cases), *groups]
            for label in classes
        ]
        warnings += alarms_rose(pairs, terms.settings)
    return Check(
        verdict=min((each.verdict for each in requirements), key=WORST_FIRST.index),
        requirements=tuple(requirements),
        on_estimate=on_estimate,
        baseline=changes(cases, name) if cases and margin is not None else None,
        input=evidence.input,
        warnings=warnings,
        _describe=describe,
        _paths=paths_read(options),
        _overall=Point(model, terms),
    )


def _check_aims(terms: Terms, options: Options) -> None:
    baseline = options.baseline is not None
    if terms.settings.level <= 0.5:
        raise InputError(f"A check's {option('level')} is one-sided. Give one above 0.5.")
    if baseline != (options.margin is not None):
        raise InputError(
            f"Give {option('baseline')} together with the loss that you can accept, such as "
            f"{option('margin', 0.02)}."
        )
    if options.baseline_threshold is not None and not (baseline and options.threshold is not None):
        needs = f"{option('baseline')} and {option('threshold')}"
        raise InputError(f"{option('baseline_threshold')} needs {needs}. Give them, or drop it.")
    if not terms.limits and not baseline:
        raise InputError(
            f"There is nothing to check. Give a requirement such as "
            f"{option('min_sensitivity', 0.9)}, or {option('baseline')}."
        )
    terms.check_flags_are_known(options.has_inconclusive)


def _check_suited(evidence: Evidence, model: Model, terms: Terms, baseline: bool) -> None:
    part = model.against_rest(model.labels[0]) if isinstance(model, ManyClasses) else model
    if baseline and lacks_true_negatives(model):
        raise InputError(
            f"A margin is on specificity too, and {NOT_COUNTED[TN,]}. Drop the baseline, its ID "
            f"and its margin, and give {option('min_sensitivity')} and {option('min_ppv')}."
        )
    for measure in [*(limit.measure for limit in terms.limits), *(RATES if baseline else ())]:
        needs_all = isinstance(measure, TableMeasure) and measure.at(terms.prevalence).needs((TN,))
        if needs_all and lacks_true_negatives(model):
            raise InputError(
                f"{measure.title} cannot be checked, as {NOT_COUNTED[TN,]}. Give "
                f"{option('min_sensitivity')} or {option('min_ppv')} alone."
            )
        if measure.suits(part):
            continue
        if isinstance(measure, CurveMeasure):
            floor = option(f"min_{measure.name}")
            raise InputError(f"{floor} needs scores. Give {option('score')}.")
        missing = option("prediction" if isinstance(model, ManyClasses) else "threshold")
        raise InputError(f"Scores alone can be held only to {option('min_auc')}. Give {missing}.")
    if isinstance(model, ManyClasses):
        terms.check_suits_classes()
    terms.check_capacity(option("weight"), evidence.input.weighted)
