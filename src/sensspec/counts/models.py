"""The kinds of task, as types: what is known of one model on one set of cases.

    two classes   Table, TableWithInconclusive, Curve, TableAndCurve; PartlyVerified, KnownRates
    many classes  Matrix, ClassCurves, MatrixAndCurves
    many labels   ManyLabels
    many readers  Readers, ReadersOfClasses
    many fits     Runs, RunsOfClasses
    no truth      CallsAlone, CallsOfClasses

Each has its `table`, `curve` or `matrix` under that name, so code that needs one of these tests for
`WithTable`, `WithCurve` or `WithMatrix`. `against_rest` makes two classes out of many.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeAlias, cast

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


class CallsAlone(Table):
    """Results with no truth, which have only a flagged share. All are kept as positives."""

    @classmethod
    def of(cls, flagged: Mask, sample: Sample) -> Self:
        return cls(cell_of(np.ones_like(flagged), flagged), sample)


@dataclass(frozen=True)
class CallsOfClasses:
    """Predictions of several classes with no truth."""

    by_class: Mapping[Label, CallsAlone]

    @property
    def labels(self) -> tuple[Label, ...]:
        return tuple(self.by_class)

    def against_rest(self, label: Label) -> CallsAlone:
        return self.by_class[label]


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
class Replicates:
    """The model of `each` reader, run or fold, in a task of two classes.

    The table of `cases` counts each case once, as if it were called rightly.
    """

    each: Mapping[Label | None, Any]
    cases: Table

    @property
    def noun(self) -> str:
        return "reader"


@dataclass(frozen=True, eq=False)
class ReplicatesOfClasses:
    """The model of `each` reader, run or fold, in a task of several classes."""

    each: Mapping[Label | None, Any]
    cases: Matrix

    @property
    def noun(self) -> str:
        return "reader"

    @property
    def labels(self) -> tuple[Label, ...]:
        return self.cases.labels

    def against_rest(self, label: Label) -> Replicates:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Readers(Replicates):
    """A reader study, whose `design` says which cases each one read.

    `scores`, turned so that higher means positive, and the `flagged` calls have an array for each
    reader.
    """

    design: ReaderDesign
    scores: Sequence[NDArray[Any]] | None
    flagged: Sequence[Mask] | None


@dataclass(frozen=True, eq=False)
class ReadersOfClasses(ReplicatesOfClasses):
    """Readers who each put cases in one of several classes.

    It has the readers of each class against the rest, and those of the task to be `right`, in which
    every case is a positive.
    """

    by_class: Mapping[Label, Readers]
    right: Readers

    @property
    def design(self) -> ReaderDesign:
        return self.right.design

    def against_rest(self, label: Label) -> Readers:
        return self.by_class[label]


@dataclass(frozen=True, eq=False, kw_only=True)
class Fitted:
    """What the runs or folds of one recipe have beside their models, or their pairs of models.

    pooled:   for folds, the same of all their cases together. The folds of a repeat are one run.
    crossed:  for runs whose cases are paired by ID, the same with each run taken as a reader.
    """

    pooled: Any = None
    crossed: Any = None

    @property
    def noun(self) -> str:
        return "run" if self.pooled is None else "fold"


@dataclass(frozen=True, eq=False)
class Runs(Fitted, Replicates):
    """The models that one recipe gave in several runs or folds, for two classes."""


@dataclass(frozen=True, eq=False)
class RunsOfClasses(Fitted, ReplicatesOfClasses):
    """The models that one recipe gave in several runs or folds, for several classes."""

    def against_rest(self, label: Label) -> Runs:
        each = {name: model.against_rest(label) for name, model in self.each.items()}
        pooled, crossed = (x and x.against_rest(label) for x in (self.pooled, self.crossed))
        return Runs(each, self.cases.against_rest(label), pooled=pooled, crossed=crossed)


OverReaders: TypeAlias = Readers | ReadersOfClasses
OverRuns: TypeAlias = Runs | RunsOfClasses
Replicated: TypeAlias = Replicates | ReplicatesOfClasses
ManyClasses: TypeAlias = (
    WithMatrix | ClassCurves | ManyLabels | ReplicatesOfClasses | CallsOfClasses
)
OnePositiveClass: TypeAlias = TwoClasses | Replicates
Model: TypeAlias = OnePositiveClass | ManyClasses


def at_threshold(curve: Curve, threshold: Threshold | None) -> WithCurve:
    if threshold is None:
        return curve
    return TableAndCurve(curve.at(threshold), curve, curve.named(threshold))


def first_replicate(model: Model) -> Model:
    """Return the model of the first reader, run or fold, if any. All have one kind of output."""
    while isinstance(model, Replicated):
        model = next(iter(model.each.values()))
    return model


def is_cross_validated(model: Model) -> bool:
    """Return whether a model is the folds of one cross-validation, or of several repeats."""
    if not isinstance(model, OverRuns):
        return False
    return model.pooled is not None or isinstance(next(iter(model.each.values())), OverRuns)


def against_rest(model: Model) -> dict[Label | None, OnePositiveClass]:
    """Return each class's one-vs-rest model. A model of two classes has the key None."""
    if isinstance(model, ManyClasses):
        return {label: model.against_rest(label) for label in model.labels}
    return {None: model}


def class_sizes(model: Model) -> dict[Label, int]:
    """Count the cases of each true class. Two classes are called "positive" and "negative"."""
    if isinstance(model, CallsAlone | CallsOfClasses):
        return {"case": cast(CallsAlone, first_part(model)).cases}
    if isinstance(model, ReplicatesOfClasses):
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
    table = model.cases if isinstance(model, Replicates) else model.table
    found: dict[Label, int] = {"positive": table.cases_in(POSITIVES)}
    return found if table.uncounted == (TN,) else found | {"negative": table.cases_in(NEGATIVES)}


def lacks_true_negatives(model: Model) -> bool:
    model = first_replicate(model)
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
    return isinstance(first_replicate(model), WithTable)


def has_only_scores(model: Model) -> bool:
    model = first_replicate(model)
    return isinstance(first_part(model), Curve) and not isinstance(model, ClassCurves)


def first_part(model: Model) -> OnePositiveClass:
    """Return the first class against the rest. Every class has the same kind of output."""
    return model.against_rest(model.labels[0]) if isinstance(model, ManyClasses) else model


def threshold_of(model: Model) -> Threshold | None:
    model = first_replicate(model)
    if isinstance(model, TableAndCurve | TableWithInconclusive | PartlyVerified):
        return model.threshold
    return model.matrix.threshold if isinstance(model, WithMatrix) else None


def direction_of(model: Model) -> Direction | None:
    model = first_replicate(model)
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


@dataclass(frozen=True, eq=False)
class RunsPair(Fitted):
    """Two recipes in the same runs or folds, with the pair of their models in `each`."""

    a: OverRuns
    b: OverRuns
    each: Mapping[Label | None, Any]


Pair: TypeAlias = (
    TablePair | CurvePair | MatrixPair | ClassCurvesPair | ReadersPair | LabelsPair | RunsPair
)
