"""An average over classes or labels, as a measure in its own right."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

from sensspec.counts.matrix import Matrix
from sensspec.counts.models import (
    ManyClasses,
    ManyLabels,
    Model,
    ReadersOfClasses,
    WithClassCurves,
    WithMatrix,
)
from sensspec.counts.pairs import ClassCurvesPair, LabelsPair, MatrixPair
from sensspec.measures.averages import Average, average, average_form, overall_value
from sensspec.measures.class_aucs import average_auc_difference
from sensspec.measures.differences import matrix_difference
from sensspec.measures.formula import Formula
from sensspec.measures.label_averages import has_average, label_average, label_average_difference
from sensspec.measures.measure import CurveMeasure, Measure, TableMeasure, far_bounds
from sensspec.measures.settings import Settings
from sensspec.measures.unseen import (
    average_auc_bounds,
    matrix_bounds,
    matrix_change_bounds,
    share_of_a_case,
    with_lost_case,
)
from sensspec.stats.estimate import Estimate


@dataclass(frozen=True, kw_only=True)
class Averaged(Measure):
    """One `kind` of average of the `base` measure. A model of several classes or labels has it."""

    base: Measure
    kind: Average

    @classmethod
    def of(cls, base: Measure, kind: Average) -> Self:
        name, title = f"{kind}_{base.name}", f"{kind.capitalize()} {base.in_prose}"
        shared = "meaning", "better", "is_share", "possible"
        traits: dict[str, Any] = {each: getattr(base, each) for each in shared}
        return cls(name=name, title=title, base=base, kind=kind, **traits)

    @property
    def in_prose(self) -> str:
        return f"{self.kind} {self.base.in_prose}"

    def suits(self, model: Model) -> bool:
        base = self.base
        if isinstance(model, ManyLabels):
            return has_average(base, model)
        if isinstance(base, CurveMeasure):
            return bool(base.of_classes) and isinstance(model, WithClassCurves)
        if not (isinstance(base, TableMeasure) and base.better and not base.powers):
            return False
        if isinstance(model, ReadersOfClasses):
            return self.kind == "macro" and base.of_one_class
        return isinstance(model, WithMatrix)

    def value(self, model: Any, settings: Settings, prevalence: float | None = None) -> float:
        if isinstance(model, WithMatrix) and isinstance(self.base, TableMeasure):
            return overall_value(self._formula(model.matrix), model.matrix)
        return self.estimate(model, settings).value

    def estimate(self, model: Any, settings: Settings, prevalence: float | None = None) -> Estimate:
        base = self.base
        if isinstance(model, ManyLabels):
            return label_average(base, model, self.kind, settings)
        if isinstance(model, ReadersOfClasses):
            return base.estimate(model, settings)
        if isinstance(base, TableMeasure):
            return average(base, model.matrix, self.kind, settings)
        assert isinstance(base, CurveMeasure) and base.of_classes
        return base.of_classes(model.class_curves, settings)[self.kind]

    def bounds(self, model: Any, settings: Settings, prevalence: float | None) -> Estimate:
        if isinstance(model, ManyLabels):
            own = partial(far_bounds, self.base, prevalence=None)
            return label_average(self.base, model, self.kind, settings, own)
        if isinstance(model, ReadersOfClasses):
            return self.base.bounds(model, settings, None)
        estimate = partial(self.estimate, settings=settings)
        if isinstance(self.base, TableMeasure):
            return matrix_bounds(estimate, model.matrix, settings)
        share = share_of_a_case(model.class_curves, self.kind)
        return average_auc_bounds(estimate(model), share, settings)

    def difference(self, pair: Any, settings: Settings, prevalence: float | None) -> Estimate:
        if isinstance(pair, LabelsPair):
            return label_average_difference(self.base, pair, self.kind, settings)
        if isinstance(pair, ClassCurvesPair):
            return average_auc_difference(pair, self.kind, settings)
        if isinstance(pair, MatrixPair):
            return matrix_difference(self._formula(pair.a), pair, settings)
        return self.base.difference(pair, settings, None)

    def change_bounds(self, pair: Any, settings: Settings, prevalence: float | None) -> Estimate:
        difference = partial(self.difference, settings=settings, prevalence=None)
        if isinstance(pair, MatrixPair):
            return matrix_change_bounds(difference, pair, settings)
        return with_lost_case(difference(pair), share_of_a_case(pair.a, self.kind), settings)

    def _formula(self, matrix: Matrix) -> Formula:
        """Return the base formula, with this average as its form for a whole matrix."""
        assert isinstance(self.base, TableMeasure)
        form = None if self.kind == "macro" else average_form(self.base, matrix, self.kind)
        return replace(self.base, within=(), of_matrix=form)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.of, (self.base, self.kind)


def over_all_classes(measure: Measure, model: Model) -> Measure:
    """Return the measure that stands for this one over all the classes or labels of a model.

    That is its macro average, under the measure's own name, unless the model has it as a whole.
    """
    if isinstance(measure, Averaged) or not isinstance(model, ManyClasses) or measure.suits(model):
        return measure
    return replace(Averaged.of(measure, "macro"), name=measure.name)
