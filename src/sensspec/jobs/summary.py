"""All that there is to say about one model on one set of cases."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from sensspec.jobs.aims import Terms
from sensspec.jobs.point import Estimates, Point, point_fields
from sensspec.jobs.rows import Row, estimate_rows, point_rows
from sensspec.sources.cases import INCONCLUSIVE, POLICIES, Cases
from sensspec.sources.models import Model
from sensspec.stats.distributions import Limits
from sensspec.stats.estimate import Estimate
from sensspec.stats.proportions import proportion
from sensspec.tables.class_scores import overall_aucs
from sensspec.tables.confusion_matrix import ConfusionMatrix
from sensspec.tables.labels import Label
from sensspec.tables.matrix_measures import AVERAGES
from sensspec.tables.measures import MEASURES
from sensspec.tables.operating import rate_at_floor, threshold_at_floor
from sensspec.tables.roc import Roc

FLOORS = (0.8, 0.9, 0.95)
_MOST_CONFUSIONS = 10


@dataclass(frozen=True, kw_only=True)
class OperatingPoint(Point):
    """The best threshold that keeps the measure `fixed` at or above `floor`."""

    fixed: str
    floor: float


@dataclass(frozen=True)
class Confusion:
    """A kind of mistake: its `count` of cases, and its `share` of all cases after weighting."""

    truth: Label
    prediction: Label
    count: int
    share: float


@dataclass(frozen=True, kw_only=True)
class Summary(Point):
    """A point, with what scores, inconclusive results or several classes add to it.

    `inconclusive_shares` are among the `positives` and the `negatives`. `auc_error_bound` is the
    most that grouping scores to a resolution can have moved the AUC.
    """

    operating_points: tuple[OperatingPoint, ...] = ()
    auc_error_bound: float | None = None
    inconclusive: Mapping[str, Point] | None = None
    inconclusive_shares: Mapping[str, Estimate] | None = None
    matrix: ConfusionMatrix | None = None
    classes: Mapping[Label, Point] | None = None
    averages: Mapping[str, Estimates] | None = None
    confusions: tuple[Confusion, ...] = ()
    _curves: Mapping[str, Roc] = field(default_factory=dict, repr=False)

    def _summary_rows(self, **place: Any) -> Iterator[Row]:
        yield from point_rows(self, **place)
        for point in self.operating_points:
            pair = {name: point.measures[name] for name in ("sensitivity", "specificity")}
            name = f"{{}}_at_{point.fixed}_{point.floor}"
            yield from estimate_rows(pair, name, threshold=point.threshold, **place)
        for policy, each in (self.inconclusive or {}).items():
            yield from estimate_rows(each.measures, f"{{}}_inconclusive_{policy}", **place)
        yield from estimate_rows(self.inconclusive_shares or {}, "inconclusive_{}", **place)
        for label, each in (self.classes or {}).items():
            yield from point_rows(each, label=label, **place)
        for kind, estimates in (self.averages or {}).items():
            yield from estimate_rows(estimates, f"{kind}_{{}}", **place)


@dataclass(frozen=True)
class Summariser:
    """`partial` holds the range of a partial AUC under the name of its focus."""

    terms: Terms
    partial: Mapping[str, Limits] = field(default_factory=dict)
    operating_points: bool = True

    def fields(self, name: str, model: Model, cases: Cases | None) -> dict[str, Any]:
        """The fields of a `Summary`, or of a class that extends it."""
        if model.curve is not None:
            return self._of_curve(name, model, model.curve)
        if model.table is None:
            self.terms.check_suits_classes()
            return self._of_classes(model.matrix, cases)
        fields = point_fields(model.table, self.terms)
        return fields | (
            self._inconclusive(name, cases) if cases and cases.has_inconclusive else {}
        )

    def _of_curve(self, name: str, model: Model, curve: Roc) -> dict[str, Any]:
        areas = self._areas(curve)
        fields = point_fields(model.table, self.terms, model.threshold, curve.direction, areas)
        fields["_curves"] = {name: curve}
        if curve._step:
            fields["auc_error_bound"] = curve._auc_error_bound
        if model.table is None and curve._has_both_classes and self.operating_points:
            fields["operating_points"] = tuple(
                self._operating_point(curve, fixed, free, floor)
                for fixed, free in (("specificity", "sensitivity"), ("sensitivity", "specificity"))
                for floor in FLOORS
            )
        return fields

    def _areas(self, curve: Roc) -> dict[str, Estimate]:
        settings = self.terms.settings
        level, seed = settings.level, settings.seed
        areas = {
            "auc": curve.auc(level=level, interval=settings.auc_interval, seed=seed),
            "average_precision": curve.average_precision(level=level),
        }
        for name in ("partial_auc", "partial_auc_standardized") * bool(self.partial):
            scaled = name != "partial_auc"
            areas[name] = curve.partial_auc(
                **self.partial, standardized=scaled, level=level, seed=seed
            )
        return areas

    def _operating_point(self, curve: Roc, fixed: str, free: str, floor: float) -> OperatingPoint:
        table = curve.at(threshold := threshold_at_floor(curve, fixed, floor))
        rate = rate_at_floor(curve, table, fixed, floor, self.terms.settings)
        fields = point_fields(table, self.terms, threshold, curve.direction, {free: rate})
        return OperatingPoint(**fields, fixed=fixed, floor=floor)

    def _inconclusive(self, name: str, cases: Cases) -> dict[str, Any]:
        unclear, settings = cases.predictions[name] == INCONCLUSIVE, self.terms.settings
        tables = {policy: cases.two_by_two(name, policy) for policy in POLICIES}
        shares = {
            side: proportion(
                cases.sample,
                unclear,
                within,
                level=settings.level,
                interval=settings.interval,
                undefined=f"there are no {side}",
            )
            for side, within in (("positives", cases.truth), ("negatives", ~cases.truth))
        }
        points = {policy: Point(**point_fields(t, self.terms)) for policy, t in tables.items()}
        return {"inconclusive": points, "inconclusive_shares": shares}

    def _of_classes(self, matrix: ConfusionMatrix | None, cases: Cases | None) -> dict[str, Any]:
        settings = self.terms.settings
        overall: dict[str, Estimate] = {}
        averages: dict[str, dict[str, Estimate]] = {kind: {} for kind in AVERAGES}
        curves: dict[Label, Roc] = {}
        if matrix is not None:
            overall = {
                "accuracy": matrix.accuracy(level=settings.level, interval=settings.interval),
                **{
                    name: getattr(matrix, name)(level=settings.level, seed=settings.seed)
                    for name in ("balanced_accuracy", "kappa", "mcc")
                },
            }
            names = [name for name, m in MEASURES.items() if m.better and not m.powers]
            for kind, found in averages.items():
                estimates = matrix._margins.averages([MEASURES[n] for n in names], kind, settings)
                found.update(zip(names, estimates, strict=True))
        if cases is not None and cases.labels is not None and cases.class_scores:
            pairs = zip(cases.labels, cases.class_scores, strict=True)
            curves = {label: cases.curve(score, label) for label, score in pairs}
            scores = [score.oriented for score in cases.class_scores]
            aucs = overall_aucs(
                cases.truth, scores, cases.sample, settings.level, cases.class_scores[0].step
            )
            overall["auc"] = aucs["hand_till"]
            for kind, found in averages.items():
                found["auc"] = aucs[kind]
        classes = {}
        for label in curves if matrix is None else matrix.labels:
            curve, table = curves.get(label), None if matrix is None else matrix[label]
            direction, areas = (curve.direction, self._areas(curve)) if curve else (None, None)
            classes[label] = Point(**point_fields(table, self.terms, None, direction, areas))
        mistakes = [] if matrix is None else matrix._mistakes(_MOST_CONFUSIONS)
        bounds = [curve._auc_error_bound for curve in curves.values() if curve._step]
        return {
            "measures": Estimates(overall),
            "matrix": matrix,
            "classes": classes,
            "averages": {kind: Estimates(found) for kind, found in averages.items()},
            "confusions": tuple(Confusion(*mistake) for mistake in mistakes),
            "auc_error_bound": max((b for b in bounds if not math.isnan(b)), default=None),
            "_curves": {str(label): curve for label, curve in curves.items()},
        }
