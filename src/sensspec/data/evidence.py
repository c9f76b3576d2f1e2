"""The input of a job's analysis: named models, and a summary of the data behind them."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

from sensspec.counts.bins import AUTO
from sensspec.counts.curve import Curve
from sensspec.counts.matrix import Matrix
from sensspec.counts.models import (
    CurvePair,
    LabelsPair,
    ManyLabels,
    MatrixPair,
    Model,
    OverReaders,
    OverRuns,
    Pair,
    ReadersOfClasses,
    ReadersPair,
    RunsPair,
    TableAndCurve,
    TablePair,
    WithCurve,
    WithMatrix,
    at_threshold,
)
from sensspec.counts.table import Table
from sensspec.data.cases import Cases, ManyLabelCases
from sensspec.data.request import thresholds_of
from sensspec.design.sample import Sample
from sensspec.errors import InputError, Notice, counted, option, quoted
from sensspec.measures.averages import Averaged
from sensspec.measures.measure import Measure, RiskMeasure, TableMeasure
from sensspec.measures.of_cases import MeanOfCases
from sensspec.options import Options
from sensspec.tables.confusion_matrix import ConfusionMatrix, unwrap_matrix
from sensspec.tables.roc import Roc, check_between_bins, unwrap_curve
from sensspec.tables.two_by_two import TwoByTwo, unwrap_table
from sensspec.values.labels import (
    SMALLEST_SAFE_GROUP,
    DisplayName,
    Label,
    named,
    rule_in_words,
    without_unit,
)
from sensspec.values.rules import split_rule


@dataclass(frozen=True)
class DroppedRowsOfColumn:
    """The `rows` that were dropped for a missing value in one `column`, and their `cases`.

    `unknown` counts those with no truth; in a binary task, the rest are `positives` or `negatives`.
    `kind` is "result" for a model's output, and otherwise the column's role.
    """

    column: str
    rows: int
    positives: int | None
    negatives: int | None
    unknown: int
    kind: str = field(repr=False)
    cases: int = field(repr=False)


@dataclass(frozen=True)
class Input:
    """A summary of the data: how many rows were used or left out, and what the labels meant.

    Of the `rows` read, some are `dropped` for a missing value, some have `zero_weight` (or
    frequency), some are `excluded` by a condition, and the rest are `used`. `cases`, `clusters` and
    `strata` count what the used rows stand for. The IDs that a join left `unmatched` are among the
    dropped. `unverified` cases count, though their truth is not known. A row is `dropped_by` the
    first column that it lacks, of the results, the truth and the rest. `accepted` has the codes of
    the stops that the user accepted.

    `judged` and `truths` are the printed names of the output and truth columns, where they have
    names, and `names` has those of all models, classes and groups. `is_counts` is true if counts
    were given, and no rows. `has_total` is false if the groups may be separate studies or models.
    Few cases have each of the `rare_labels` and the `rare_classes`. The `censored` columns of
    scores hold values such as "<5", which it has by the score that stands for them. `tests` are the
    rules that made the predictions. `words` are the display names of columns. Rows are
    `excluded_by` a condition, by the column of one that they lack, or by "" for all together.
    """

    rows: int
    used: int
    cases: int
    positive: tuple[Label, ...] = ()
    negative: tuple[Label, ...] = ()
    dropped: int = 0
    zero_weight: int = 0
    weighted: bool = False
    clusters: int | None = None
    resolution: float | str | None = None
    excluded: int = 0
    unmatched: int = 0
    unverified: int = 0
    dropped_by: tuple[DroppedRowsOfColumn, ...] = ()
    accepted: tuple[str, ...] = ()
    strata: int | None = None
    excluded_by: tuple[tuple[str, int], ...] = field(default=(), repr=False)
    judged: tuple[str, ...] = field(default=(), repr=False, compare=False)
    truths: tuple[str, ...] = field(default=(), repr=False, compare=False)
    names: tuple[object, ...] = field(default=(), repr=False, compare=False)
    by: tuple[str, ...] = field(default=(), repr=False, compare=False)
    conditions: tuple[str, ...] = field(default=(), repr=False, compare=False)
    smallest_group: int | None = field(default=None, repr=False, compare=False)
    is_counts: bool = field(default=False, repr=False, compare=False)
    has_total: bool = field(default=True, repr=False, compare=False)
    rare_labels: tuple[Label, ...] = field(default=(), repr=False, compare=False)
    rare_classes: tuple[Label, ...] = field(default=(), repr=False, compare=False)
    curves: tuple[Curve, ...] = field(default=(), repr=False, compare=False)
    thresholds: tuple[object, ...] = field(default=(), repr=False, compare=False)
    tests: tuple[str, ...] = field(default=(), repr=False, compare=False)
    censored: Mapping[str, Mapping[float, str]] = field(
        default_factory=dict, repr=False, compare=False
    )
    words: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)
    is_safe: bool = field(default=False, repr=False, compare=False)

    def with_design_of(self, sample: Sample) -> Self:
        """Record how the cases were sampled."""
        strata = None if sample.strata_sizes is None else len(sample.strata_sizes)
        weighted = sample.weight is not None
        return replace(self, weighted=weighted, clusters=sample.clusters or None, strata=strata)

    def with_scores_of(self, models: Iterable[Model]) -> Self:
        """Keep the `curves` of these models, and the `thresholds` that the user gave for them."""
        every = [x for model in models for x in _scored_parts(model)]
        given = tuple(x.threshold for x in every if isinstance(x, TableAndCurve))
        return replace(self, curves=tuple(x.curve for x in every), thresholds=given)

    def check_scores_are_exact(self, measures: Iterable[Measure]) -> None:
        """Refuse a measure of probabilities, if only the order of some scores is known."""
        for name in self.censored:
            for measure in (each for each in measures if isinstance(each, RiskMeasure)):
                raise InputError(
                    f"Column {quoted(name)} has values beyond a limit, and {measure.name} needs "
                    f"each probability itself. Give them values with {option('recode')}."
                )

    def display_name(self, column: str) -> str:
        found: str = named(column, column, self.words)
        return found

    def in_words(self, rule: str) -> str:
        """Write a rule such as `age>=18` with its column's display name, and its proper sign."""
        column, sign, values = split_rule(rule) or (rule, "", "")
        if sign and not values:
            name = without_unit(self.display_name(column))
            return f"{name} was {'recorded' if sign == '!=' else 'not recorded'}"
        if not sign:
            return rule
        return rule_in_words(self.display_name(column), sign, values.replace(",", " or "))

    def shown(self, labels: Iterable[Label]) -> tuple[Label, ...]:
        """Return these labels for printing. A result that `is_safe` names no rare one."""
        hidden = set(self.rare_labels if self.is_safe else ())
        return tuple(dict.fromkeys("(a rare label)" if x in hidden else x for x in labels))

    def made_safe(self) -> Self:
        """Leave out the text that may be a single case's: rare labels, and values of conditions."""
        if classes := self.rare_classes:
            raise InputError(
                f"{counted(len(classes), 'label')}, such as {quoted(classes[0])}, would be shown "
                f"for under {SMALLEST_SAFE_GROUP} cases, and may be text from a single case. Set "
                f"free text aside with {option('other_labels', 'inconclusive')}. If every label is "
                f"a real class, list them all in {option('labels')}."
            )
        safe, sizes = replace(self, is_safe=True), dict(self.excluded_by)
        texts = {x: self._redacted(x, sizes.get(x, 0)) for x in self.conditions}
        return replace(
            safe,
            positive=safe.shown(self.positive),
            negative=safe.shown(self.negative),
            conditions=tuple(texts.values()),
            excluded_by=tuple((texts.get(why, why), count) for why, count in self.excluded_by),
        )

    def _redacted(self, condition: str, excluded: int) -> str:
        """Return a condition with its values hidden, if they may identify a few cases."""
        column, operator, values = re.split("(!=|[<>]=?|==?|[≤≥])", condition, maxsplit=1)
        named = {"!=": excluded, "=": self.cases, "==": self.cases}.get(operator, math.inf)
        is_rare = values.strip() and named < SMALLEST_SAFE_GROUP * len(values.split(","))
        return f"{column}{operator}(values not shown)" if is_rare else condition


def _scored_parts(model: Model) -> list[Any]:
    parts = [x.model for x in model.rows.values()] if isinstance(model, ManyLabels) else [model]
    return [each for each in parts if isinstance(each, WithCurve)]


@dataclass(frozen=True)
class Evidence:
    """The counted models by name, and the `cases` they share (None if given as tables)."""

    models: Mapping[str, Model]
    cases: Cases | None
    input: Input
    warnings: tuple[Notice, ...] = ()

    def only(self, job: str) -> tuple[str, Model]:
        """Return the name and counts of the one model, and refuse several."""
        if len(self.models) > 1:
            given = f"{len(self.models)} are given"
            raise InputError(f"{job} judges one model, and {given}. Give one, or use compare.")
        return next(iter(self.models.items()))

    def table_pair(self, a: str, b: str, label: Label | None) -> TablePair:
        if self.cases is not None:
            return self.cases.table_pair(a, b, label)
        models: Any = [self.models[name] for name in (a, b)]
        tables = (m.table if label is None else m.matrix.against_rest(label) for m in models)
        return TablePair(next(tables), next(tables))

    def over_runs(
        self, a: str, b: str, pair_of: Callable[["Evidence"], Pair], label: Label | None
    ) -> RunsPair:
        """Return two recipes as a pair, from the pair of their models in each run or fold."""
        recipes: list[Any] = [self.models[a], self.models[b]]
        assert self.cases is not None

        def part(cases: Cases | None, models: Iterable[Model]) -> Pair:
            return pair_of(
                replace(self, models=dict(zip((a, b), models, strict=True)), cases=cases)
            )

        fits, folds = self.cases.by_fit.items(), self.cases.pooled_folds
        each = {fit: part(cases, (x.each[fit] for x in recipes)) for fit, cases in fits}
        pooled = folds and part(folds, (x.pooled for x in recipes))
        first, second = (x if label is None else x.against_rest(label) for x in recipes)
        crossed = first.crossed and ReadersPair(first.crossed, second.crossed)
        return RunsPair(first, second, each, pooled=pooled, crossed=crossed)

    def pair(self, a: str, b: str, measure: Measure, label: Label | None = None) -> Pair:
        """Return two models as this measure compares them, in one class or over all of them."""
        first: Any
        second: Any
        first, second, cases = self.models[a], self.models[b], self.cases
        if isinstance(first, OverRuns):
            return self.over_runs(a, b, lambda part: part.pair(a, b, measure, label), label)
        if isinstance(measure, MeanOfCases) and isinstance(first, ManyLabels):
            return LabelsPair(first, second, partial(self.pair, a, b, measure))
        if isinstance(cases, ManyLabelCases) and isinstance(measure, Averaged):
            return LabelsPair(first, second, partial(self.pair, a, b, measure.base))
        if label is not None and isinstance(first, ManyLabels | ReadersOfClasses):
            own = {a: first.against_rest(label), b: second.against_rest(label)}
            part = cases.parts[label] if isinstance(cases, ManyLabelCases) else None
            return replace(self, models=own, cases=part).pair(a, b, measure)
        if isinstance(first, OverReaders):
            return ReadersPair(first, second)
        if isinstance(first, WithMatrix) and label is None:
            if cases is None:
                return MatrixPair(first.matrix, second.matrix)
            calls = cases.truth, cases.predictions[a], cases.predictions[b], cases.sample
            return MatrixPair(first.matrix, second.matrix, calls)
        if isinstance(measure, TableMeasure):
            return self.table_pair(a, b, label)
        scores = (cases.truth, cases.scores[a], cases.scores[b], cases.sample) if cases else None
        return CurvePair(first.curve, second.curve, scores)


def evidence_of_tables(tables: Mapping[str, object], options: Options) -> Evidence:
    """Return the evidence of tables or curves that are already counted."""
    unwrapped = {name: _unwrap(table) for name, table in tables.items()}
    kinds = [k for k in (Table, Matrix, Curve) if all(isinstance(x, k) for x in unwrapped.values())]
    if len(kinds) != 1:
        raise InputError(
            "Give tables of one kind, such as {'a': TwoByTwo(...), 'b': TwoByTwo(...)}. For "
            f"columns of rows, use {option('data')}."
        )
    options.allow_only(["truth", "counts", *(["threshold"] if Curve in kinds else [])], "a table")
    models: dict[str, Model] = {}
    steps: list[Any] = []
    thresholds = thresholds_of(options, list(tables))
    for (name, counts), threshold in zip(unwrapped.items(), thresholds, strict=True):
        if not counts.cases:
            raise InputError(f"The counts of {quoted(name)} are all zero. Give at least one case.")
        if isinstance(counts, Curve):
            check_between_bins(counts, threshold)
            steps += [counts.resolution] if counts.resolution else []
        models[named(name, name, options.name)] = (
            at_threshold(counts, threshold) if isinstance(counts, Curve) else counts
        )
    total = sum(each.cases for each in unwrapped.values())
    weighted = any(each.weighted for each in unwrapped.values())
    judged = tuple(name for name in models if len(models) > 1 or isinstance(name, DisplayName))
    labels = [x for each in unwrapped.values() if isinstance(each, Matrix) for x in each.labels]
    step = AUTO if AUTO in steps else max(steps, default=None)
    summary = Input(total, total, total, weighted=weighted, resolution=step, is_counts=True)
    summary = replace(summary, judged=judged, names=(*models, *labels), accepted=options.accepted)
    return Evidence(models, None, summary.with_scores_of(models.values()))


def _unwrap(table: object) -> Any:
    if isinstance(table, TwoByTwo):
        return unwrap_table(table)
    if isinstance(table, ConfusionMatrix):
        return unwrap_matrix(table)
    return unwrap_curve(table) if isinstance(table, Roc) else None
