"""One model on one set of cases: the parts that results are made of.

An attribute that does not apply is None. Its type is written `X | Any`, as in typeshed, so that a
type checker knows its members and demands no test that the caller knows to be needless.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import pairwise, product
from typing import Any, cast

import numpy as np

from sensspec.counts.curve import Curve
from sensspec.counts.matrix import Confusion
from sensspec.counts.models import (
    CallsAlone,
    ManyClasses,
    ManyLabels,
    Model,
    Replicated,
    TableAndCurve,
    TableWithInconclusive,
    WithClassCurves,
    WithCurve,
    WithMatrix,
    WithTable,
    against_rest,
    at_threshold,
    direction_of,
    has_calls,
    threshold_of,
)
from sensspec.counts.scarce_truth import KnownRates, PartlyVerified
from sensspec.counts.table import FP, TP
from sensspec.inference.analysis import AnalysisSettings
from sensspec.jobs.result import keys_of, plain
from sensspec.measures.averages import Averaged
from sensspec.measures.catalogue import (
    MEASURES,
    OF_CURVE,
    OF_ORDER,
    OF_TABLE,
    PPV,
    RATES,
    Estimates,
)
from sensspec.measures.curve_intervals import auc_error_bound, rate_at_floor, threshold_at_floor
from sensspec.measures.matrix_intervals import AVERAGES
from sensspec.measures.measure import Measure
from sensspec.measures.of_cases import ANSWERED_ACCURACY, ANSWERED_SHARE
from sensspec.output.frame import Row, estimate_rows
from sensspec.stats.estimate import Estimate
from sensspec.tables.confusion_matrix import ConfusionMatrix, public_matrix, unwrap_matrix
from sensspec.tables.two_by_two import TwoByTwo, public_table
from sensspec.values.checks import NOBODY, Direction, RatingLevel, Threshold
from sensspec.values.labels import Label

MOST_LEVELS = 20
_FLOORS = (0.8, 0.9, 0.95)
_MOST_CONFUSIONS = 10


@dataclass(frozen=True)
class AtPrevalence:
    """What to expect where this share of the cases is positive."""

    prevalence: float
    ppv: Estimate
    npv: Estimate
    flagged_share: Estimate
    expected_cost: Estimate | Any = None


@dataclass(frozen=True)
class Answered:
    """The `share` of the cases that a model puts in a class, and its `accuracy` on those."""

    share: Estimate
    accuracy: Estimate

    @classmethod
    def of(cls, measures: Estimates) -> "Answered":
        return cls(measures[ANSWERED_SHARE.name], measures[ANSWERED_ACCURACY.name])


@dataclass(frozen=True, eq=False, repr=False)
class Point:
    """A model's counts and measures."""

    _model: Model
    _analysis: AnalysisSettings

    @cached_property
    def threshold(self) -> Threshold | Any:
        """The threshold on the scores, if there is one; for ratings in words, the level's text."""
        found = threshold_of(self._model)
        return found.text if isinstance(found, RatingLevel) else found

    @property
    def _cut(self) -> Threshold:
        """The threshold as a curve takes it, with a rating level not turned into text."""
        found = threshold_of(self._model)
        assert found is not None
        return found

    @cached_property
    def direction(self) -> Direction | None:
        """Which scores mean positive, if there are scores."""
        return direction_of(self._model)

    @cached_property
    def counts(self) -> TwoByTwo | Any:
        """The 2x2 table of the cases that have a truth; None where there is no such table."""
        model = self._model
        if isinstance(model, KnownRates | CallsAlone) or not isinstance(model, WithTable):
            return None
        return public_table(model.verified if isinstance(model, PartlyVerified) else model.table)

    @cached_property
    def measures(self) -> Estimates:
        """Every measure, by name or as an attribute. They describe all the cases as they are."""
        return Estimates(self._measures())

    def _measures(self) -> dict[str, Estimate | Callable[[], Estimate]]:
        measures, settings = self._analysis.measures_of(self._model), self._analysis.settings
        return {each.name: partial(each.estimate, self._model, settings) for each in measures}

    @cached_property
    def at_prevalence(self) -> AtPrevalence | Any:
        """What to expect at the `prevalence`, if one was given."""
        analysis = self._analysis
        if analysis.prevalence is None or not has_calls(self._model):
            return None
        settings, prevalence = analysis.settings, analysis.prevalence
        found = (m.estimate(self._model, settings, prevalence) for m in analysis.at_prevalence)
        return AtPrevalence(analysis.prevalence, *found)

    def _rows(self, **place: Any) -> Iterator[Row]:
        place |= {"threshold": self.threshold}
        yield from estimate_rows(self.measures, **place)
        if self.at_prevalence:
            estimates = {
                k: v for k, v in vars(self.at_prevalence).items() if isinstance(v, Estimate)
            }
            yield from estimate_rows(estimates, "{}_at_prevalence", **place)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and plain(self) == plain(other)

    def __repr__(self) -> str:
        parts = (f"{name}={getattr(self, name)!r}" for name in keys_of(self))
        return f"{type(self).__name__}({', '.join(parts)})"


@dataclass(frozen=True, eq=False, repr=False)
class ChosenPoint(Point):
    """A threshold that was picked from a curve. It has the measures of its table alone."""

    def _measures(self) -> dict[str, Estimate | Callable[[], Estimate]]:
        assert isinstance(self._model, TableAndCurve)
        return Point(self._model.table, self._analysis)._measures()


@dataclass(frozen=True)
class Rating:
    """The cases with one `score`, and the `counts` with that as the threshold.

    `lr` is the likelihood ratio of this very level, and `probability` that of the condition there:
    at the prevalence if one was given, and else in the sample.
    """

    score: Label
    positives: int
    negatives: int
    counts: TwoByTwo
    lr: Estimate
    probability: Estimate
    _cut: Threshold = field(repr=False)


def ratings_of(curve: Curve, analysis: AnalysisSettings) -> tuple[Rating, ...] | None:
    """Return the levels of a rating scale, the least positive first; None if it is not one."""
    if curve.step or not (scores := curve.few_scores(MOST_LEVELS)):
        return None
    found = []
    scores.append(NOBODY)
    for score, following in pairwise(scores):
        own = curve.between(score, following)
        lr = OF_TABLE["lr_positive"].estimate(own, analysis.settings)
        probability = PPV.estimate(own, analysis.settings, analysis.prevalence)
        name = score.text if isinstance(score, RatingLevel) else score
        counts = public_table(curve.at(score))
        found.append(Rating(name, own.counts[TP], own.counts[FP], counts, lr, probability, score))
    return tuple(found)


@dataclass(frozen=True, eq=False, repr=False)
class OperatingPoint(ChosenPoint):
    """The best threshold that keeps the measure `fixed` at or above `floor`."""

    fixed: str
    floor: float

    def _measures(self) -> dict[str, Estimate | Callable[[], Estimate]]:
        model, settings = self._model, self._analysis.settings
        assert isinstance(model, TableAndCurve)
        free = next(rate.name for rate in RATES if rate.name != self.fixed)
        rate = rate_at_floor(model.curve, model.table, self.fixed, self.floor, settings)
        return super()._measures() | {free: rate}


@dataclass(frozen=True, eq=False, repr=False)
class Summary(Point):
    """A model's counts and measures, with what scores, inconclusive results or classes add.

    A subgroup (`_is_part`) may have few distinct scores just because it is small, so has no
    `levels`.
    """

    _is_part: bool = field(default=False, kw_only=True)

    def _measures(self) -> dict[str, Estimate | Callable[[], Estimate]]:
        model, settings = self._model, self._analysis.settings
        if not isinstance(model, ManyClasses):
            return super()._measures()
        whole: list[Measure] = [m for _, m in sorted(OF_TABLE.items()) if m.of_matrix]
        whole += (*OF_ORDER.values(), *self._analysis.of_cases.values())
        whole = [measure for measure in whole if measure.suits(model)]
        found: dict[str, Any] = {m.name: partial(m.estimate, model, settings) for m in whole}
        return found | {name: kinds["overall"] for name, kinds in self._of_class_curves.items()}

    @cached_property
    def _of_class_curves(self) -> dict[str, dict[str, Estimate]]:
        if not isinstance(self._model, WithClassCurves):
            return {}
        curves, settings = self._model.class_curves, self._analysis.settings
        return {
            name: m.of_classes(curves, settings) for name, m in OF_CURVE.items() if m.of_classes
        }

    @cached_property
    def operating_points(self) -> tuple[OperatingPoint, ...]:
        """For scores with no threshold: the best ones at some floors on each rate."""
        if not (isinstance(curve := self._model, Curve) and curve.has_both_classes):
            return ()
        floors = product(("specificity", "sensitivity"), _FLOORS)
        found = {floor: threshold_at_floor(curve, *floor) for floor in floors}
        return tuple(
            OperatingPoint(at_threshold(curve, threshold), self._analysis, *floor)
            for floor, threshold in found.items()
        )

    @cached_property
    def levels(self) -> tuple[Rating, ...] | Any:
        """For a score of at most 20 values: each of them, the least positive first."""
        has_curve = isinstance(model := self._model, WithCurve) and not self._is_part
        return ratings_of(cast(WithCurve, model).curve, self._analysis) if has_curve else None

    @cached_property
    def readers(self) -> Mapping[Label, Point] | Any:
        """With several readers: the counts and measures of each."""
        return self._replicates("reader")

    @cached_property
    def runs(self) -> Mapping[Label, Point] | Any:
        """With several runs: the counts and measures of each, or the means over its folds."""
        return self._replicates("run")

    @cached_property
    def folds(self) -> Mapping[Label, Point] | Any:
        """With the folds of one cross-validation: the counts and measures of each."""
        return self._replicates("fold")

    def _replicates(self, noun: str) -> dict[Any, Point] | None:
        if not isinstance(model := self._model, Replicated) or model.noun != noun:
            return None
        kind = Summary if isinstance(model, ManyClasses) else Point
        return {name: kind(own, self._analysis) for name, own in model.each.items()}

    @cached_property
    def auc_error_bound(self) -> float | Any:
        """The most that a `resolution` can have moved the AUC, or that of any class."""
        if not isinstance(self._model, WithCurve | WithClassCurves | ManyLabels):
            return None
        curves = (x.curve for x in against_rest(self._model).values() if isinstance(x, WithCurve))
        bounds = [auc_error_bound(curve) for curve in curves if curve.step]
        return float(np.fmax.reduce(bounds)) if bounds else None

    @cached_property
    def inconclusive(self) -> Mapping[str, Point] | Any:
        """The results under each way to treat the inconclusive ones."""
        if not isinstance(self._model, TableWithInconclusive):
            return None
        return {name: Point(table, self._analysis) for name, table in self._model.by_policy.items()}

    @cached_property
    def inconclusive_shares(self) -> Mapping[str, Estimate] | Any:
        """The share inconclusive among the `positives` and the `negatives`."""
        if not isinstance(self._model, TableWithInconclusive):
            return None
        unclear = Point(self._model.unclear, self._analysis).measures
        return {"positives": unclear.sensitivity, "negatives": unclear.fpr}

    @cached_property
    def answered(self) -> Answered | Any:
        """Where a model of several classes may abstain: the `share` answered, and its accuracy."""
        return Answered.of(self.measures) if ANSWERED_SHARE.suits(self._model) else None

    @cached_property
    def unverified(self) -> Mapping[str, int] | Any:
        """Where only some cases were verified: how many others were `flagged` and `cleared`."""
        model = self._model
        return model.unverified._asdict() if isinstance(model, PartlyVerified) else None

    @cached_property
    def uncorrected(self) -> Estimates | Any:
        """Where only some cases were verified: the measures of those alone."""
        model = self._model
        return (
            Point(model.verified, self._analysis).measures
            if isinstance(model, PartlyVerified)
            else None
        )

    @cached_property
    def matrix(self) -> ConfusionMatrix | Any:
        """The confusion matrix, for predictions of several classes."""
        model = self._model
        return public_matrix(model.matrix.whole) if isinstance(model, WithMatrix) else None

    @cached_property
    def classes(self) -> Mapping[Label, Point] | Any:
        """Each of several classes against the rest, or each of several labels."""
        if not isinstance(self._model, ManyClasses):
            return None
        return {x: Point(part, self._analysis) for x, part in against_rest(self._model).items()}

    @cached_property
    def averages(self) -> Mapping[str, Estimates] | Any:
        """The `macro`, `micro` and `weighted` averages over several classes."""
        model, settings = self._model, self._analysis.settings
        if not isinstance(model, ManyClasses):
            return None
        found = {}
        for kind in AVERAGES:
            every = (Averaged.of(measure, kind) for measure in MEASURES.values())
            own = {
                x.base.name: partial(x.estimate, model, settings) for x in every if x.suits(model)
            }
            of_curves = {name: kinds[kind] for name, kinds in self._of_class_curves.items()}
            found[kind] = Estimates({**own, **of_curves})
        return found

    @cached_property
    def confusions(self) -> tuple[Confusion, ...]:
        """The commonest mistakes among several classes."""
        is_matrix = isinstance(self._model, WithMatrix)
        return tuple(unwrap_matrix(self.matrix).confusions(_MOST_CONFUSIONS)) if is_matrix else ()

    def _rows(self, **place: Any) -> Iterator[Row]:
        yield from super()._rows(**place)
        for point in self.operating_points:
            pair = {rate.name: point.measures[rate.name] for rate in RATES}
            name = f"{{}}_at_{point.fixed}_{point.floor}"
            yield from estimate_rows(pair, name, threshold=point.threshold, **place)
        for level in self.levels or ():
            own = {"lr": level.lr, "probability": level.probability}
            yield from estimate_rows(own, "{}_at_level", threshold=level.score, **place)
        for noun, parts in ("reader", self.readers), ("run", self.runs), ("fold", self.folds):
            for part, each in (parts or {}).items():
                yield from each._rows(**{noun: part}, **place)
        for policy, each in (self.inconclusive or {}).items():
            yield from estimate_rows(each.measures, f"{{}}_inconclusive_{policy}", **place)
        yield from estimate_rows(self.inconclusive_shares or {}, "inconclusive_{}", **place)
        yield from estimate_rows(
            self.uncorrected or {}, "{}_uncorrected", threshold=self.threshold, **place
        )
        for label, each in (self.classes or {}).items():
            yield from each._rows(label=label, **place)
        for kind, estimates in (self.averages or {}).items():
            yield from estimate_rows(estimates, f"{kind}_{{}}", **place)
