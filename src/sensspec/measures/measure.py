"""What a measure is. They are declared in `of_table` and `of_curve`."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, cast

from sensspec.counts.curve import Curve
from sensspec.counts.models import (
    ClassCurves,
    Model,
    Readers,
    WithCurve,
    WithMatrix,
    WithTable,
    is_partly_verified,
)
from sensspec.counts.pairs import CurvePair, MatrixPair, RiskPair
from sensspec.counts.risks import Risks
from sensspec.counts.scarce_truth import PartlyVerified
from sensspec.counts.table import TN, TP
from sensspec.measures.averages import overall_estimate, overall_value
from sensspec.measures.corrected import unchecked_note
from sensspec.measures.differences import (
    cost_difference,
    difference_of_intervals,
    matrix_difference,
    table_difference,
)
from sensspec.measures.formula import Formula, share_of_class
from sensspec.measures.over_readers import (
    cells_at_mean_rates,
    estimate_at_prevalence,
    reader_estimate,
)
from sensspec.measures.risk_figures import paired_difference
from sensspec.measures.settings import Settings
from sensspec.measures.table_intervals import ONE_CLASS, table_estimate
from sensspec.measures.unseen import no_surer_than_rates
from sensspec.measures.weighted_kappa import weighted_kappa, weighted_kappa_difference
from sensspec.stats.distributions import Limits
from sensspec.stats.estimate import Estimate, Statistic

EXPECTED_COST = "expected_cost"
DECLARED: dict[str, "Measure"] = {}
ALIASES: dict[str, str] = {}


@dataclass(frozen=True, kw_only=True)
class Measure:
    """One declaration, from which its method, the outputs and the documentation all follow.

    meaning:   a few words to print beside it; for a proportion, those that follow "3 of 4".
    is_share:  it prints as a percentage.
    headline:  groups and models are compared on it without being asked.
    """

    name: str
    title: str
    meaning: str
    better: Literal["higher", "lower"] | None
    doc: str = ""
    also_called: str = ""
    is_share: bool = False
    headline: bool = False

    @property
    def in_prose(self) -> str:
        """The title inside a sentence, where a person's name keeps its capital."""
        is_plain = self.title[1:2].islower() and not self.title.startswith(("Brier", "Youden"))
        return self.title[0].lower() + self.title[1:] if is_plain else self.title

    @property
    def depends_on_prevalence(self) -> bool:
        """Whether it can be carried to another prevalence, and changes there."""
        return False

    def suits(self, model: Model) -> bool:
        raise NotImplementedError

    def value(self, model: Any, settings: Settings, prevalence: float | None = None) -> float:
        return self.estimate(model, settings, prevalence).value

    def estimate(self, model: Any, settings: Settings, prevalence: float | None = None) -> Estimate:
        """For a model that it `suits`. For several classes, over all of them."""
        raise NotImplementedError

    def difference(self, pair: Any, settings: Settings, prevalence: float | None) -> Estimate:
        raise NotImplementedError

    def __reduce__(self) -> tuple[Any, ...]:
        return _declared, (self.name,)


def _declared(name: str) -> Measure:
    return DECLARED[name]


@dataclass(frozen=True, kw_only=True)
class TableMeasure(Formula, Measure):
    """`costs` are those of a miss and of a false alarm, if this is their expected sum."""

    costs: tuple[float, float] | None = None

    def suits(self, model: Model) -> bool:
        if isinstance(model, Readers):
            return self.of_one_class and model.flagged is not None
        return isinstance(model, WithTable | WithMatrix)

    def value(self, model: Any, settings: Settings, prevalence: float | None = None) -> float:
        if isinstance(model, Readers):
            return float(self.at(prevalence).of(cells_at_mean_rates(model)))
        if isinstance(model, WithMatrix):
            return overall_value(self, model.matrix)
        return self.of_table(model.table, prevalence)

    def estimate(self, model: Any, settings: Settings, prevalence: float | None = None) -> Estimate:
        if isinstance(model, Readers):
            return self.over_readers(model, settings, prevalence)
        if isinstance(model, WithMatrix):
            return overall_estimate(self, model.matrix, settings)
        return table_estimate(self, model.table, settings, prevalence)

    def over_readers(
        self,
        model: Readers,
        settings: Settings,
        prevalence: float | None,
        *,
        for_gate: bool = False,
    ) -> Estimate:
        if self.of_one_class:
            return reader_estimate(self, model, settings, for_gate=for_gate)
        assert prevalence is not None
        return estimate_at_prevalence(self, model, settings, prevalence, for_gate=for_gate)

    def difference(self, pair: Any, settings: Settings, prevalence: float | None) -> Estimate:
        if isinstance(pair, MatrixPair):
            return matrix_difference(self, pair, settings)
        if self.costs and prevalence is not None and not pair.a.sample.is_clustered:
            return cost_difference(self.costs, pair, settings, prevalence)
        return table_difference(self, pair, settings, prevalence)

    def along(self, curve: Curve) -> "TableMeasure":
        """For searching the thresholds of this curve by their cells."""
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return (expected_cost, self.costs) if self.costs else super().__reduce__()


def expected_cost(cost_fn: float, cost_fp: float) -> TableMeasure:
    """The one measure whose formula the user completes, so a job makes it anew."""
    return TableMeasure(
        name=EXPECTED_COST,
        title="Expected cost",
        meaning="mean cost of errors for one case",
        better="lower",
        function=lambda t: (cost_fn * t.fn + cost_fp * t.fp) / (t.tp + t.fp + t.fn + t.tn),
        undefined="there are no cases",
        costs=(cost_fn, cost_fp),
    )


@dataclass(frozen=True, kw_only=True)
class CurveMeasure(Measure):
    """A measure over all thresholds.

    compared:     its own method for a difference; else one is made from the two intervals.
    of_classes:   its averages over several classes, by kind, and its `overall` form.
    needs_range:  it exists only where a range for a partial AUC is given.
    possible:     the least and the most that it can be.
    """

    estimated: Callable[[Any, Settings], Estimate]
    compared: Callable[[CurvePair, Settings], Estimate] | None = None
    of_classes: Callable[[ClassCurves, Settings], dict[str, Estimate]] | None = None
    needs_range: bool = False
    possible: Limits = 0.0, 1.0

    def suits(self, model: Model) -> bool:
        if isinstance(model, Readers):
            return self.name == "auc" and model.scores is not None
        if isinstance(model, PartlyVerified):
            return self.name == "auc" and model.direction is not None
        return isinstance(model, WithCurve)

    def estimate(self, model: Any, settings: Settings, prevalence: float | None = None) -> Estimate:
        if isinstance(model, Readers):
            return reader_estimate(None, model, settings)
        if model.curve is None:
            return Estimate(math.nan, level=settings.level, note=unchecked_note(model))
        if not model.curve.has_both_classes:
            return Estimate(math.nan, level=settings.level, note=ONE_CLASS)
        found = self.estimated(model.curve, settings)
        if settings.conventional or not is_partly_verified(model):
            return found
        rates = (table_estimate(share_of_class(x), model.table, settings) for x in (TP, TN))
        return no_surer_than_rates(found, list(rates))

    def difference(self, pair: Any, settings: Settings, prevalence: float | None) -> Estimate:
        if self.compared is not None:
            return self.compared(pair, settings)
        return self._as_if_unpaired(pair, settings)

    def _as_if_unpaired(self, pair: CurvePair | RiskPair, settings: Settings) -> Estimate:
        found = difference_of_intervals(self.estimated, pair, settings)
        return replace(found, note=found.note or "compared as if unpaired") if pair.joint else found


@dataclass(frozen=True, kw_only=True)
class RiskMeasure(CurveMeasure):
    """One that takes the scores as probabilities. A `statistic` gives it paired differences."""

    statistic: Callable[[Risks], Statistic] | None = None

    @property
    def depends_on_prevalence(self) -> bool:
        return True

    def estimate(self, model: Any, settings: Settings, prevalence: float | None = None) -> Estimate:
        if prevalence is not None and not model.curve.has_both_classes:
            return Estimate(math.nan, level=settings.level, note=ONE_CLASS)
        return self.estimated(model.curve.risks.at(prevalence), settings)

    def difference(self, pair: Any, settings: Settings, prevalence: float | None) -> Estimate:
        a, b = (curve.risks.at(prevalence) for curve in (pair.a, pair.b))
        return self.between(RiskPair(a, b, pair.joint), settings)

    def between(self, pair: RiskPair, settings: Settings) -> Estimate:
        if self.statistic is not None and pair.joint is not None:
            return paired_difference(self.statistic, pair, settings)
        return self._as_if_unpaired(pair, settings)


@dataclass(frozen=True, kw_only=True)
class OrderedMeasure(Measure):
    """Agreement between ordered classes, where a miss counts as its distance to a `power`."""

    power: int

    def suits(self, model: Model) -> bool:
        return isinstance(model, WithMatrix) and model.matrix.classes.ordered

    def estimate(self, model: Any, settings: Settings, prevalence: float | None = None) -> Estimate:
        return weighted_kappa(model.matrix, self.power, settings)

    def difference(self, pair: Any, settings: Settings, prevalence: float | None) -> Estimate:
        return weighted_kappa_difference(pair, self.power, settings)


class Declared:
    """A measure as an attribute of a class. Further names for the same attribute are aliases."""

    def __init__(self, measure: Measure) -> None:
        self.measure, self.__doc__ = measure, measure.doc
        DECLARED[measure.name] = measure

    def __set_name__(self, owner: type, name: str) -> None:
        if name != self.measure.name:
            ALIASES[name] = self.measure.name

    def look_up(self, estimates: Mapping[str, Estimate]) -> Estimate:
        if self.measure.name not in estimates:
            raise AttributeError(f"This result has no {self.measure.in_prose}.")
        return estimates[self.measure.name]


class DeclaredEstimate(Declared):
    """One that is no method of a table, and only an estimate of a result's `measures`."""

    def __get__(self, instance: Any, owner: type) -> Estimate:
        return cast(Estimate, self) if instance is None else self.look_up(instance)
