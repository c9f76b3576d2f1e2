"""What a job judges: named models, and an account of the data behind them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from sensspec.counts.curve import Curve
from sensspec.counts.matrix import Matrix
from sensspec.counts.models import Model, WithCurve, WithMatrix, at_threshold
from sensspec.counts.pairs import CurvePair, MatrixPair, Pair, TablePair
from sensspec.counts.quantile_bins import AUTO
from sensspec.counts.table import Table
from sensspec.data.cases import Cases
from sensspec.data.request import thresholds_of
from sensspec.errors import InputError, Notice, option, quoted
from sensspec.measures.measure import Measure, TableMeasure
from sensspec.options import Options
from sensspec.tables.confusion_matrix import ConfusionMatrix, matrix_inside
from sensspec.tables.roc import Roc, check_between_bins, curve_inside
from sensspec.tables.two_by_two import TwoByTwo, table_inside
from sensspec.values.labels import Label
from sensspec.values.names import Named, named


@dataclass(frozen=True)
class Loss:
    """The `rows` that were dropped as they lack this `column`, which is a truth, a result or other.

    Of two classes, so many of them are `positives` and `negatives`, or have an `unknown` truth.
    They stand for so many `cases`.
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
    """Where the rows went, and which labels were positive and negative.

    Of the `rows` read, some are `dropped` for a missing value, some have `zero_weight` (or
    frequency), some are `excluded` by a condition, and the rest are `used`. Those stand for so
    many `cases`, in so many `clusters`. The IDs that a join left `unmatched` are among the dropped.
    So many of the cases are `unverified`: they count, though their truth is not known.
    A row is `dropped_by` the first column that it lacks, of the results, the truth and the rest.
    `judged` and `truths` are what the outputs call those columns, where they have names, and
    `names` has those of all models, classes and groups. If it `is_counts`, there were no rows.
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
    dropped_by: tuple[Loss, ...] = ()
    excluded_by: tuple[tuple[str, int], ...] = field(default=(), repr=False)
    judged: tuple[str, ...] = field(default=(), repr=False, compare=False)
    truths: tuple[str, ...] = field(default=(), repr=False, compare=False)
    names: tuple[object, ...] = field(default=(), repr=False, compare=False)
    by: tuple[str, ...] = field(default=(), repr=False, compare=False)
    conditions: tuple[str, ...] = field(default=(), repr=False, compare=False)
    smallest_group: int | None = field(default=None, repr=False, compare=False)
    is_counts: bool = field(default=False, repr=False, compare=False)


@dataclass(frozen=True)
class Evidence:
    """`cases` are those that the models share, unless these came as separate tables."""

    models: Mapping[str, Model]
    cases: Cases | None
    input: Input
    warnings: tuple[Notice, ...] = ()

    def only(self, job: str) -> tuple[str, Model]:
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

    def pair(self, a: str, b: str, measure: Measure) -> Pair:
        """The two models as this measure compares them, over all classes."""
        first, second, cases = self.models[a], self.models[b], self.cases
        if isinstance(first, WithMatrix) and isinstance(second, WithMatrix):
            if cases is None:
                return MatrixPair(first.matrix, second.matrix)
            calls = cases.truth, cases.predictions[a], cases.predictions[b], cases.sample
            return MatrixPair(first.matrix, second.matrix, calls)
        if isinstance(measure, TableMeasure):
            return self.table_pair(a, b, None)
        assert isinstance(first, WithCurve) and isinstance(second, WithCurve)
        scores = (cases.truth, cases.scores[a], cases.scores[b], cases.sample) if cases else None
        return CurvePair(first.curve, second.curve, scores)


def evidence_of_tables(tables: Mapping[str, object], options: Options) -> Evidence:
    """From tables that are already counted."""
    inside = {name: _inside(table) for name, table in tables.items()}
    kinds = [k for k in (Table, Matrix, Curve) if all(isinstance(x, k) for x in inside.values())]
    if len(kinds) != 1:
        raise InputError(
            "Give tables of one kind, such as {'a': TwoByTwo(...), 'b': TwoByTwo(...)}. For "
            f"columns of rows, use {option('data')}."
        )
    options.allow_only(["truth", "counts", *(["threshold"] if Curve in kinds else [])], "a table")
    models: dict[str, Model] = {}
    steps: list[Any] = []
    limits = thresholds_of(options, len(tables))
    for (name, counts), limit in zip(inside.items(), limits, strict=True):
        if not counts.cases:
            raise InputError(f"The counts of {quoted(name)} are all zero. Give at least one case.")
        if isinstance(counts, Curve):
            check_between_bins(counts, limit)
            steps += [counts.resolution] if counts.resolution else []
        models[named(name, name, options.name)] = (
            at_threshold(counts, limit) if isinstance(counts, Curve) else counts
        )
    total = sum(each.cases for each in inside.values())
    weighted = any(each.weighted for each in inside.values())
    judged = tuple(name for name in models if len(models) > 1 or isinstance(name, Named))
    labels = [x for each in inside.values() if isinstance(each, Matrix) for x in each.labels]
    step = AUTO if AUTO in steps else max(steps, default=None)
    account = Input(total, total, total, weighted=weighted, resolution=step, is_counts=True)
    return Evidence(models, None, replace(account, judged=judged, names=(*models, *labels)))


def _inside(table: object) -> Any:
    if isinstance(table, TwoByTwo):
        return table_inside(table)
    if isinstance(table, ConfusionMatrix):
        return matrix_inside(table)
    return curve_inside(table) if isinstance(table, Roc) else None
