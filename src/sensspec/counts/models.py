"""The kinds of task, as types: what is known of one model on one set of cases.

    two classes   Table, TableWithInconclusive, Curve, TableAndCurve; PartlyVerified, KnownRates
    many classes  Matrix, ClassCurves, MatrixAndCurves
    many labels   ManyLabels
    many readers  Readers, ReadersOfClasses

Each has its `table`, `curve` or `matrix` under that name, so code that needs one of these tests for
`WithTable`, `WithCurve` or `WithMatrix`. `against_rest` makes two classes out of many.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sensspec.counts.curve import Curve, Score
from sensspec.counts.matrix import Matrix
from sensspec.counts.risks import Risks
from sensspec.counts.scarce_truth import PartlyVerified
from sensspec.counts.scores import Scores
from sensspec.counts.table import FN, FP, NEGATIVES, POSITIVES, TN, TP, Cells, Table, cell_of
from sensspec.design.readers import ReaderDesign
from sensspec.design.sample import Sample
from sensspec.kernels.counting import Codes, Mask
from sensspec.kernels.ordering import sort_order
from sensspec.kernels.threads import in_threads
from sensspec.values.checks import Direction, Threshold
from sensspec.values.labels import Label

# The cells of the two models for each of the eight kinds of paired case.
A_CELLS = np.array([TP, FP, FN, TN, TP, FP, FN, TN])
B_CELLS = np.array([TP, FP, TP, FP, FN, TN, FN, TN])


@dataclass(frozen=True)
class TableAndCurve:
    """A curve with its table at a `threshold`, or with that of a separate prediction.

    If it `is_reweighted`, it holds verified cases with inverse-probability weights.
    """

    table: Table
    curve: Curve
    threshold: Threshold | None = None
    is_reweighted: bool = False


@dataclass(frozen=True)
class TableWithInconclusive:
    """A table for each policy on inconclusive results. `unclear` counts those as positive calls."""

    table: Table
    by_policy: Mapping[str, Table]
    unclear: Table
    threshold: Threshold | None = None
    direction: Direction | None = None


class ClassCurves:
    """A score for each class. Averages over the classes need the rows, so they are kept too."""

    def __init__(self, truth: Codes, scores: Mapping[Label, Score], sample: Sample) -> None:
        self.labels, self.truth, self.sample = tuple(scores), truth, sample
        self.scores = [np.array(score.oriented) for score in scores.values()]
        self.curves = {x: s.curve(truth == i, sample) for i, (x, s) in enumerate(scores.items())}

    @property
    def class_curves(self) -> Self:
        return self

    def against_rest(self, label: Label) -> Curve:
        return self.curves[label]


@dataclass(frozen=True)
class MatrixAndCurves:
    matrix: Matrix
    class_curves: ClassCurves

    @property
    def labels(self) -> tuple[Label, ...]:
        return self.matrix.labels

    def against_rest(self, label: Label) -> TableAndCurve:
        return TableAndCurve(self.matrix.against_rest(label), self.class_curves.curves[label])


WithTable: TypeAlias = Table | TableAndCurve | TableWithInconclusive
WithCurve: TypeAlias = Curve | TableAndCurve
WithMatrix: TypeAlias = Matrix | MatrixAndCurves
WithClassCurves: TypeAlias = ClassCurves | MatrixAndCurves
TwoClasses: TypeAlias = WithTable | Curve


@dataclass(frozen=True, eq=False)
class LabelRows:
    """One label's `model`, and the entries of the whole sample at which it is `known`."""

    model: TwoClasses
    known: Mask
    truth: Mask
    sample: Sample
    cell: Codes | None = None
    score: Score | None = None


@dataclass(frozen=True)
class ManyLabels:
    """A multi-label task: several true labels for each entry. A label acts as a class would."""

    rows: Mapping[Label, LabelRows]
    sample: Sample

    @property
    def labels(self) -> tuple[Label, ...]:
        return tuple(self.rows)

    def against_rest(self, label: Label) -> TwoClasses:
        return self.rows[label].model

    @cached_property
    def orders(self) -> dict[LabelRows, Codes]:
        """For each label, the entry of each score in its curve, as `ranked_by_class` gives it."""

        def order(rows: LabelRows) -> Codes:
            assert rows.score is not None
            found = sort_order(rows.score.oriented, last=rows.truth)[0]
            return found.astype(np.min_scalar_type(len(found)))

        labels = list(self.rows.values())
        found = in_threads(order, labels, len(labels) * len(self.sample.count))
        return dict(zip(labels, found, strict=True))

    @cached_property
    def with_positives(self) -> "ManyLabels":
        """The labels that some case truly has, which are those that every average is over."""
        return ManyLabels({x: own for x, own in self.rows.items() if own.truth.any()}, self.sample)

    @cached_property
    def pooled_table(self) -> Table:
        """The table of every label's rows together, as if they were independent."""
        tables = [x.model.table for x in self.rows.values() if isinstance(x.model, WithTable)]
        samples = [each.sample.unclustered for each in tables]
        return Table(np.concatenate([each.cell for each in tables]), Sample.joined(samples))

    @cached_property
    def pooled_curve(self) -> Curve:
        """The curve of every label's rows together, oriented so that higher means positive."""
        curves = [x.model.curve for x in self.rows.values() if isinstance(x.model, WithCurve)]
        positives, negatives = (
            Scores.sorting(
                np.concatenate([each.values for each in side]),
                Sample.joined([each.sample for each in side]),
            )
            for side in zip(*(curve.classes for curve in curves), strict=True)
        )
        return Curve([(positives, negatives)], "higher", None)


@dataclass(frozen=True, eq=False)
class Readers:
    """The model of `each` reader, and the `design` that says which cases each one read.

    `scores`, turned so that higher means positive, and the `flagged` calls have an array for each
    reader. The table of `cases` counts each case once, as if it were called rightly.
    """

    each: Mapping[Label | None, TwoClasses]
    design: ReaderDesign
    scores: Sequence[NDArray[Any]] | None
    flagged: Sequence[Mask] | None
    cases: Table

    @property
    def first(self) -> TwoClasses:
        return next(iter(self.each.values()))


@dataclass(frozen=True, eq=False)
class ReadersOfClasses:
    """Readers who each put cases in one of several classes.

    It has the matrix of `each` reader, the readers of each class against the rest, and those of
    the task to be `right`, in which every case is a positive. `cases` counts each case once.
    """

    each: Mapping[Label | None, Matrix]
    by_class: Mapping[Label, Readers]
    right: Readers
    cases: Matrix

    @property
    def labels(self) -> tuple[Label, ...]:
        return tuple(self.by_class)

    @property
    def design(self) -> ReaderDesign:
        return self.right.design

    def against_rest(self, label: Label) -> Readers:
        return self.by_class[label]


OverReaders: TypeAlias = Readers | ReadersOfClasses
ManyClasses: TypeAlias = WithMatrix | ClassCurves | ManyLabels | ReadersOfClasses
OnePositiveClass: TypeAlias = TwoClasses | Readers
Model: TypeAlias = OnePositiveClass | ManyClasses


def at_threshold(curve: Curve, threshold: Threshold | None) -> WithCurve:
    if threshold is None:
        return curve
    return TableAndCurve(curve.at(threshold), curve, curve.named(threshold))


def _first_reader(model: Model) -> TwoClasses | ManyClasses:
    """Return the first reader's model, if any: all share the kind of output and the threshold."""
    return model.first if isinstance(model, Readers) else model


def against_rest(model: Model) -> dict[Label | None, OnePositiveClass]:
    """Return each class's one-vs-rest model. A model of two classes has the key None."""
    if isinstance(model, ManyClasses):
        return {label: model.against_rest(label) for label in model.labels}
    return {None: model}


def class_sizes(model: Model) -> dict[Label, int]:
    """Count the cases of each true class. Two classes are called "positive" and "negative"."""
    if isinstance(model, ReadersOfClasses):
        return class_sizes(model.cases)
    if isinstance(model, WithMatrix):
        sizes = (model.matrix.counts[TP] + model.matrix.counts[FN]).tolist()
        return dict(zip(model.labels, sizes, strict=True))
    if isinstance(model, ClassCurves):
        return {label: curve.classes[0].cases for label, curve in model.curves.items()}
    if isinstance(model, ManyLabels):
        return {label: class_sizes(x.model)["positive"] for label, x in model.rows.items()}
    if isinstance(model, Curve):
        return {"positive": model.classes[0].cases, "negative": model.classes[1].cases}
    table = model.cases if isinstance(model, Readers) else model.table
    found: dict[Label, int] = {"positive": table.cases_in(POSITIVES)}
    return found if table.uncounted == (TN,) else found | {"negative": table.cases_in(NEGATIVES)}


def lacks_true_negatives(model: Model) -> bool:
    if isinstance(model, WithMatrix):
        return model.matrix.classes.background
    return isinstance(model, WithTable) and model.table.uncounted == (TN,)


def positive_cases(model: TwoClasses) -> int:
    """Count the positives, including those whose result is inconclusive."""
    everyone = model.unclear if isinstance(model, TableWithInconclusive) else model
    return class_sizes(everyone)["positive"]


def is_partly_verified(model: Model) -> bool:
    is_reweighted = isinstance(model, TableAndCurve) and model.is_reweighted
    return is_reweighted or isinstance(model, PartlyVerified)


def has_calls(model: Model) -> bool:
    """Return whether the model calls each case positive or negative."""
    return isinstance(_first_reader(model), WithTable)


def has_only_scores(model: Model) -> bool:
    return isinstance(_first_reader(first_part(model)), Curve) and not isinstance(
        model, ClassCurves
    )


def first_part(model: Model) -> OnePositiveClass:
    """Return the first class against the rest. Every class has the same kind of output."""
    return model.against_rest(model.labels[0]) if isinstance(model, ManyClasses) else model


def threshold_of(model: Model) -> Threshold | None:
    model = _first_reader(model)
    if isinstance(model, TableAndCurve | TableWithInconclusive | PartlyVerified):
        return model.threshold
    return None


def direction_of(model: Model) -> Direction | None:
    model = _first_reader(model)
    if isinstance(model, TableWithInconclusive | PartlyVerified):
        return model.direction
    return model.curve.direction if isinstance(model, WithCurve) else None


@dataclass(frozen=True)
class TablePair:
    """Two models' tables. If paired, `joint` has the entries' indices in `A_CELLS` and sample."""

    a: Table
    b: Table
    joint: tuple[Codes, Sample] | None = None

    @classmethod
    def of(cls, positive: Mask, a: Mask, b: Mask, sample: Sample, uncounted: Cells = ()) -> Self:
        """Build the paired tables from the truth and each model's positive calls."""
        kind, sample = sample.pooled(cell_of(positive, a) + np.uint8(4) * ~b, 8)
        first, second = (Table(cells[kind], sample, uncounted) for cells in (A_CELLS, B_CELLS))
        return cls(first, second, (kind, sample))


@dataclass(frozen=True)
class CurvePair:
    """Two models' curves. If paired, `joint` has the truth, both scores and the sample."""

    a: Curve
    b: Curve
    joint: tuple[Mask, Score, Score, Sample] | None = None


@dataclass(frozen=True)
class RiskPair:
    """Two models' predicted probabilities. `joint` is as in `CurvePair`."""

    a: Risks
    b: Risks
    joint: tuple[Mask, Score, Score, Sample] | None = None

    @cached_property
    def placed(self) -> tuple[Codes, Codes, Sample]:
        """The point of each row in each model, and the rows' masses."""
        assert self.joint is not None
        event, first, second, sample = self.joint
        in_a, scaled = self.a.placed(event, first.values, sample)
        return in_a, self.b.placed(event, second.values, sample)[0], scaled


@dataclass(frozen=True)
class MatrixPair:
    """Two models' matrices. If paired, `joint` has the truth, both predictions and the sample."""

    a: Matrix
    b: Matrix
    joint: tuple[Codes, Codes, Codes, Sample] | None = None


class ClassCurvesPair(NamedTuple):
    """Two models' scores for the classes of the same cases."""

    a: ClassCurves
    b: ClassCurves


class ReadersPair(NamedTuple):
    """The same readers and cases, under two tests."""

    a: OverReaders
    b: OverReaders


class LabelsPair(NamedTuple):
    """Two models of the same labels and rows. `of_label` gives their pair in one label."""

    a: ManyLabels
    b: ManyLabels
    of_label: Callable[[Label], Any]


Pair: TypeAlias = TablePair | CurvePair | MatrixPair | ClassCurvesPair | ReadersPair | LabelsPair
