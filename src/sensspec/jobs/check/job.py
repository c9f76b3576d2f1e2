"""The check job and its result."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from sensspec.documents.model import Document
from sensspec.errors import InputError, option
from sensspec.jobs.aims import Terms
from sensspec.jobs.cautions import cautions
from sensspec.jobs.check.changes import Changes, alarms_rose, changes
from sensspec.jobs.check.describe import describe, place_name
from sensspec.jobs.check.judging import Judge, Requirement, Verdict
from sensspec.jobs.contrasts import paired_tables
from sensspec.jobs.point import Point, point_fields
from sensspec.jobs.result import Result, paths_read
from sensspec.jobs.rows import Row, estimate_rows, group_name
from sensspec.sources.baseline import BASELINE, NEW, load_with_baseline
from sensspec.sources.builders import Missing
from sensspec.sources.cases import Cases
from sensspec.sources.grouping import GroupKey
from sensspec.sources.inputs import FilePath, Inputs, Labels, Merge
from sensspec.sources.models import Evidence, Model, evidence_of, gather, model_of
from sensspec.tables.labels import Label
from sensspec.tables.roc import Direction, Threshold
from sensspec.tables.settings import checked_share
from sensspec.tables.typed_matrix import Rows


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Check(Result):
    """Whether a model may ship. The attributes are the keys of its JSON."""

    command = "check"

    verdict: Verdict
    requirements: tuple[Requirement, ...]
    on_estimate: bool
    baseline: Changes | None
    _overall: Point
    _has_inconclusive: bool

    def raise_if_not_passed(self) -> None:
        """Raise an `AssertionError` that holds the whole verdict, unless it is a pass."""
        __tracebackhide__ = True
        if self.verdict != "pass":
            raise AssertionError(str(self))

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "A check can be inconclusive, so it is neither true nor false. Call "
            "raise_if_not_passed(), or look at its verdict."
        )

    @property
    def _exit_status(self) -> int:
        return {"pass": 0, "fail": 1, "inconclusive": 3}[self.verdict]

    def _document(self) -> Document:
        return describe(self)

    def _rows(self) -> Iterator[Row]:
        for each in self.requirements:
            name = "{}_difference" if each.against == "baseline" else "{}"
            place = {"group": group_name(each.by), "label": each.label}
            threshold = self._overall.threshold
            yield from estimate_rows(
                {each.measure: each.estimate}, name, threshold=threshold, **place
            )
        for change, ids in vars(self.baseline).items() if self.baseline else ():
            yield from ({"measure": change, "id": id_} for id_ in ids)


def check(
    truth: Any = None,
    prediction: Any = None,
    *,
    score: Any = None,
    class_score: Mapping[Any, Any] | None = None,
    data: Any = None,
    counts: Any = None,
    matrix: FilePath | None = None,
    rows: Rows | None = None,
    threshold: Threshold | Sequence[Threshold] | None = None,
    direction: Direction | Sequence[Direction] | None = None,
    positive: Labels = None,
    negative: Labels = None,
    one_vs_rest: bool = False,
    inconclusive: Labels = None,
    labels: Labels = None,
    merge: Merge = None,
    missing: Missing = "error",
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
    id: str | None = None,
    margin: float | None = None,
    baseline_threshold: Threshold | None = None,
    on_estimate: bool = False,
    level: float = 0.95,
    interval: str = "clopper-pearson",
    auc_interval: str = "auto",
    seed: int = 0,
) -> Check:
    """Hold a model to requirements, with allowance for chance.

    A requirement passes when its one-sided bound at `level` clears the limit, fails when the
    other bound is on the wrong side or the measure is undefined over all the cases, and is
    otherwise inconclusive. Every group and every class must pass. With `baseline` (the last
    release's rows, paired by the column `id`), sensitivity and specificity must be no worse by more
    than `margin`.

    >>> from sensspec import TwoByTwo
    >>> result = check(TwoByTwo(tp=10, fn=0, fp=1, tn=99), min_sensitivity=0.9)
    >>> result.verdict, result.requirements[0].cases_needed
    ('inconclusive', 29)
    """
    inputs, terms = Inputs.among(locals()), Terms.among(locals())
    _check_aims(terms, baseline is not None, margin, baseline_threshold, threshold)
    terms.check_flags_are_known(inconclusive is not None)
    margin = None if margin is None else checked_share("margin", margin, ends=True)
    if baseline is None:
        evidence = gather(inputs)
    else:
        evidence = evidence_of(load_with_baseline(inputs, baseline_threshold))
        evidence = replace(evidence, models={k: m for k, m in evidence.models.items() if k == NEW})
    name, model = evidence.only("A check")
    cases = evidence.cases
    _check_suited(evidence, model, terms, margin is not None)

    groups = list(cases.by_group()) if cases else []
    places = max(len(groups), 1) * len(_labels(model, cases))
    judge = Judge(terms, on_estimate, places)
    parts: list[tuple[GroupKey | None, Model, Cases | None]]
    parts = [(key, model_of(part, name), part) for key, part in groups]
    requirements = tuple(
        replace(requirement, by=key, label=label)
        for key, part, within in parts or [(None, model, cases)]
        for label in _labels(model, cases)
        for requirement in _requirements(judge, part, within, label, margin)
    )
    if groups and any(math.isnan(each.estimate.value) for each in requirements):
        # A measure that only some groups lack is not measured there, which is no failure.
        undefined = {
            (label, each.measure, each.against)
            for label in _labels(model, cases)
            for each in _requirements(judge, model, cases, label, margin)
            if math.isnan(each.estimate.value)
        }
        requirements = tuple(
            replace(each, verdict="inconclusive")
            if math.isnan(each.estimate.value)
            and (each.label, each.measure, each.against) not in undefined
            else each
            for each in requirements
        )
    warnings = cautions(evidence)
    if cases and margin is not None:
        pairs = [
            (place_name(key, label), paired_tables(within, NEW, BASELINE, label))
            for key, within in [(None, cases), *groups]
            for label in _labels(model, cases)
        ]
        warnings += alarms_rose(pairs, terms.settings)
    verdicts = {requirement.verdict for requirement in requirements}
    way = None if model.curve is None else model.curve.direction
    return Check(
        verdict="fail"
        if "fail" in verdicts
        else "pass"
        if verdicts == {"pass"}
        else "inconclusive",
        requirements=requirements,
        on_estimate=on_estimate,
        baseline=changes(cases) if cases and baseline is not None else None,
        input=evidence.input,
        warnings=warnings,
        _terms=terms,
        _paths=paths_read(inputs),
        _overall=Point(**point_fields(model.table, terms, model.threshold, way)),
        _has_inconclusive=bool(cases and cases.has_inconclusive),
    )


def _check_aims(
    terms: Terms, baseline: bool, margin: object, old_threshold: object, threshold: object
) -> None:
    if terms.settings.level <= 0.5:
        raise InputError(f"A check's {option('level')} is one-sided. Give one above 0.5.")
    if baseline != (margin is not None):
        raise InputError(
            f"Give {option('baseline')} together with the loss that you can accept, such as "
            f"{option('margin', 0.02)}."
        )
    if old_threshold is not None and not (baseline and threshold is not None):
        needs = f"{option('baseline')} and {option('threshold')}"
        raise InputError(f"{option('baseline_threshold')} needs {needs}. Give them, or drop it.")
    if not terms.limits and not baseline:
        raise InputError(
            f"There is nothing to check. Give a requirement such as "
            f"{option('min_sensitivity', 0.9)}, or {option('baseline')}."
        )


def _check_suited(evidence: Evidence, model: Model, terms: Terms, baseline: bool) -> None:
    scored = model.curve is not None or bool(evidence.cases and evidence.cases.class_scores)
    if terms.limit_on("auc") is not None and not scored:
        raise InputError(f"{option('min_auc')} needs scores. Give {option('score')}.")
    needs_table = baseline or any(limit.measure != "auc" for limit in terms.limits)
    if needs_table and model.table is None and model.matrix is None:
        missing = option("threshold" if model.curve else "prediction")
        raise InputError(f"Scores alone can be held only to {option('min_auc')}. Give {missing}.")
    if model.table is None and model.curve is None:
        terms.check_suits_classes()
    terms.check_capacity(option("weight"), evidence.input.weighted)


def _labels(model: Model, cases: Cases | None) -> Sequence[Label | None]:
    return (cases.labels if cases else model.matrix and model.matrix.labels) or [None]


def _requirements(
    judge: Judge, model: Model, cases: Cases | None, label: Label | None, margin: float | None
) -> Iterator[Requirement]:
    table = model.table if model.matrix is None or label is None else model.matrix[label]
    curve = model.curve
    if cases and cases.labels and cases.class_scores:
        curve = cases.curve(cases.class_scores[cases.labels.index(label)], label)
    for limit in judge.terms.limits:
        if limit.measure == "auc" and curve is not None:
            yield judge.curve(curve, limit)
        elif table is not None:
            yield judge.table(table, limit)
    if cases and margin is not None:
        pair = paired_tables(cases, NEW, BASELINE, label)
        yield from (judge.change(pair, name, margin) for name in ("sensitivity", "specificity"))
