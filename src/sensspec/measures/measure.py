"""The kinds of measure. The measures themselves are declared in `of_table` and `of_scores`."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, cast

from sensspec.counts.curve import Curve
from sensspec.counts.models import (
    CallsAlone,
    ClassCurves,
    CurvePair,
    Fitted,
    MatrixPair,
    Model,
    OverReaders,
    OverRuns,
    Pair,
    Readers,
    ReadersOfClasses,
    ReadersPair,
    RiskPair,
    RunsPair,
    WithCurve,
    WithMatrix,
    WithTable,
    first_replicate,
    is_partly_verified,
)
from sensspec.counts.risks import Risks
from sensspec.counts.scarce_truth import PartlyVerified
from sensspec.counts.table import FP, POSITIVES, TN, TP
from sensspec.design.training import mean_of_known
from sensspec.measures.calibration import paired_difference
from sensspec.measures.differences import (
    cost_difference,
    difference_of_intervals,
    matrix_difference,
    table_difference,
)
from sensspec.measures.formula import Formula, share_of_class
from sensspec.measures.matrix_intervals import (
    overall_estimate,
    overall_value,
    weighted_kappa,
    weighted_kappa_difference,
)
from sensspec.measures.over_readers import (
    cells_at_mean_rates,
    rate_over_readers,
    reader_difference,
    reader_estimate,
)
from sensspec.measures.over_runs import mean_over_fits, tested
from sensspec.measures.settings import Settings
from sensspec.measures.table_intervals import ONE_CLASS, cautious_estimate, table_estimate
from sensspec.measures.unseen import (
    matrix_bounds,
    matrix_change_bounds,
    table_bounds,
    widen_for_unverified_rates,
)
from sensspec.measures.verification import unchecked_note
from sensspec.stats.differences import mover_limits
from sensspec.stats.distributions import Floats, Limits, interval_hull
from sensspec.stats.estimate import Estimate, Statistic, negated
from sensspec.stats.methods import method_of

_LEAST_DRAWN_TAIL = 0.005
EXPECTED_COST = "expected_cost"
DECLARED: dict[str, "Measure"] = {}
ALIASES: dict[str, str] = {}


@dataclass(frozen=True, kw_only=True)
class Measure:
    """A measure's declaration, from which its method, outputs and documentation all follow.

    meaning:   a few words to print beside it; for a proportion, those that follow "3 of 4".
    is_share:  it prints as a percentage.
    headline:  groups and models are compared on it without being asked.
    possible:  the least and the most that it can be.
    """

    name: str
    title: str
    meaning: str
    better: Literal["higher", "lower"] | None
    doc: str = ""
    also_called: str = ""
    is_share: bool = False
    headline: bool = False
    possible: Limits = 0.0, 1.0

    @property
    def in_prose(self) -> str:
        """The title inside a sentence, where a person's name keeps its capital."""
        is_plain = self.title[1:3].islower() and not self.title.startswith(
            ("Brier", "Hamming", "Youden")
        )
        return self.title[0].lower() + self.title[1:] if is_plain else self.title

    @property
    def depends_on_prevalence(self) -> bool:
        """Whether it can be carried to another prevalence, and changes there."""
        return False

    @property
    def widest_gap(self) -> float:
        """How far apart two values can be."""
        return self.possible[1] - self.possible[0]

    def suits(self, model: Model) -> bool:
        """Say whether the model has this measure as a whole."""
        return self._suits(first_replicate(model) if isinstance(model, OverRuns) else model)

    def value(self, model: Any, settings: Settings, prevalence: float | None = None) -> float:
        if isinstance(model, OverRuns):
            each = (y for x in model.each.values() for y in _fitted_models(x))
            return mean_of_known([self._value(x, settings, prevalence) for x in each])
        return self._value(model, settings, prevalence)

    def estimate(self, model: Any, settings: Settings, prevalence: float | None = None) -> Estimate:
        """Estimate the measure of a model that it `suits`; for several classes, over them all."""
        return self._of_recipe(self._estimate, model, settings, prevalence)

    def bounds(self, model: Any, settings: Settings, prevalence: float | None) -> Estimate:
        """Estimate it for a gate, where each limit must hold alone and so lies farther out."""
        return self._of_recipe(self._bounds, model, settings, prevalence)

    def difference(self, pair: Any, settings: Settings, prevalence: float | None) -> Estimate:
        """Estimate the first model's value minus the second's, with a test that it is 0."""
        found = self._of_recipe(self._difference, pair, settings, prevalence)
        return tested(found) if isinstance(pair, RunsPair) and found.p is None else found

    def change_bounds(self, pair: Any, settings: Settings, prevalence: float | None) -> Estimate:
        """Estimate the difference on the same cases for a gate. Both values are defined."""
        is_crossed = isinstance(pair, RunsPair) and self._is_crossed(pair)
        own = self._difference if is_crossed else self._change_bounds
        return self._of_recipe(own, pair, settings, prevalence)

    def _of_recipe(
        self,
        of_model: Callable[..., Estimate],
        given: Any,
        settings: Settings,
        prevalence: float | None,
    ) -> Estimate:
        """Estimate it for a model or a pair, as the mean over any runs and folds.

        Runs are taken as readers where that design has the measure, as it knows how far the runs
        err on the same cases.
        """
        if not isinstance(given, Fitted):
            return of_model(given, settings, prevalence)
        if self._is_crossed(given):
            return of_model(given.crossed, settings, prevalence)
        is_pair, value = (
            isinstance(given, RunsPair),
            partial(self._value, settings=settings, prevalence=prevalence),
        )
        return mean_over_fits(
            given,
            lambda each: of_model(each, settings, prevalence),
            (lambda pair: value(pair.a) - value(pair.b)) if is_pair else value,
            (-self.widest_gap, self.widest_gap) if is_pair else self.possible,
            settings,
        )

    def _is_crossed(self, recipe: Fitted) -> bool:
        readers = recipe.crossed
        return readers is not None and all(
            map(self._suits, readers if isinstance(readers, ReadersPair) else [readers])
        )

    # Each kind of measure has its own form of the methods below, for one model or reader study.

    def _suits(self, model: Model) -> bool:
        raise NotImplementedError

    def _value(self, model: Any, settings: Settings, prevalence: float | None) -> float:
        return self._estimate(model, settings, prevalence).value

    def _estimate(self, model: Any, settings: Settings, prevalence: float | None) -> Estimate:
        raise NotImplementedError

    def _bounds(self, model: Any, settings: Settings, prevalence: float | None) -> Estimate:
        return self._estimate(model, settings, prevalence)

    def _difference(self, pair: Any, settings: Settings, prevalence: float | None) -> Estimate:
        raise NotImplementedError

    def _change_bounds(self, pair: Any, settings: Settings, prevalence: float | None) -> Estimate:
        return self._difference(pair, settings, prevalence)

    def __reduce__(self) -> tuple[Any, ...]:
        return _declared, (self.name,)


def _fitted_models(model: Any) -> Iterable[Any]:
    return model.each.values() if isinstance(model, OverRuns) else [model]


def _declared(name: str) -> Measure:
    return DECLARED[name]


@dataclass(frozen=True, kw_only=True)
class TableMeasure(Formula, Measure):
    """A measure of a 2x2 table. Expected cost has the `costs` of a false negative and positive."""

    costs: tuple[float, float] | None = None

    def _suits(self, model: Model) -> bool:
        if isinstance(model, CallsAlone):
            return self.hits == (TP, FP)
        if isinstance(model, Readers):
            return self.of_one_class and model.flagged is not None
        if isinstance(model, ReadersOfClasses):
            return self.name in ("accuracy", "balanced_accuracy")
        return isinstance(model, WithTable | WithMatrix)

    def _value(self, model: Any, settings: Settings, prevalence: float | None) -> float:
        if isinstance(model, Readers):
            return float(self.at(prevalence).of(cells_at_mean_rates(model)))
        if isinstance(model, ReadersOfClasses):
            return self.estimate(model, settings).value
        if isinstance(model, WithMatrix):
            return overall_value(self, model.matrix)
        return self.of_table(model.table, prevalence)

    def _estimate(self, model: Any, settings: Settings, prevalence: float | None) -> Estimate:
        if isinstance(model, OverReaders):
            return rate_over_readers(self, model, settings, prevalence)
        if isinstance(model, WithMatrix):
            return overall_estimate(self, model.matrix, settings)
        return table_estimate(self, model.table, settings, prevalence)

    def _bounds(self, model: Any, settings: Settings, prevalence: float | None) -> Estimate:
        if isinstance(model, OverReaders):
            return rate_over_readers(self, model, settings, prevalence, for_gate=True)
        if isinstance(model, WithMatrix):
            return matrix_bounds(partial(self.estimate, settings=settings), model.matrix, settings)
        if isinstance(model, PartlyVerified):
            return self.estimate(model, settings, prevalence)
        usual = partial(cautious_estimate, self, model.table, settings, prevalence)
        if not self.has_drawn_bounds(prevalence):
            return usual()
        return table_bounds(self, model.table, usual, settings, prevalence)

    def has_drawn_bounds(self, prevalence: float | None) -> bool:
        """Return whether a gate draws its bounds: not for a proportion, PPV, NPV or prevalence."""
        return not (self.at(prevalence).within or self.is_predictive or self.hits == POSITIVES)

    def _change_bounds(self, pair: Any, settings: Settings, prevalence: float | None) -> Estimate:
        usual = partial(self.difference, settings=settings, prevalence=prevalence)
        if isinstance(pair, MatrixPair):
            return matrix_change_bounds(usual, pair, settings)
        return table_bounds(self, pair, partial(usual, pair), settings, prevalence)

    def _difference(self, pair: Any, settings: Settings, prevalence: float | None) -> Estimate:
        if isinstance(pair, ReadersPair):
            return reader_difference(self, pair, settings)
        if isinstance(pair, MatrixPair):
            return matrix_difference(self, pair, settings)
        if self.costs and prevalence is not None and not pair.a.sample.is_clustered:
            return cost_difference(self.costs, pair, settings, prevalence)
        return table_difference(self, pair, settings, prevalence)

    def along(self, curve: Curve) -> "TableMeasure":
        """Return the measure as a function of the cells, for searching this curve's thresholds."""
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return (expected_cost, self.costs) if self.costs else super().__reduce__()


def expected_cost(cost_fn: float, cost_fp: float) -> TableMeasure:
    """Build the expected-cost measure. The user gives its costs, so each job makes it anew."""
    return TableMeasure(
        name=EXPECTED_COST,
        title="Expected cost",
        meaning="mean cost of errors for one case",
        better="lower",
        function=lambda t: (cost_fn * t.fn + cost_fp * t.fp) / (t.tp + t.fp + t.fn + t.tn),
        undefined="there are no cases",
        costs=(cost_fn, cost_fp),
        possible=(0.0, max(cost_fn, cost_fp)),
    )


@dataclass(frozen=True, kw_only=True)
class CurveMeasure(Measure):
    """A measure over all thresholds.

    compared:     its own method for a difference; else one is made from the two intervals.
    bounded:      how a gate widens its interval, and `change_bounded` that of a difference.
    influence:    that of each score of one curve on the measure of another, which may be the same.
    of_classes:   its averages over several classes, by kind, and its `overall` form.
    needs_range:  it exists only where a range for a partial AUC is given.
    """

    estimated: Callable[[Any, Settings], Estimate]
    compared: Callable[[CurvePair, Settings], Estimate] | None = None
    bounded: Callable[[Estimate, Curve, Settings], Estimate] | None = None
    change_bounded: Callable[[CurvePair, Settings], Estimate] | None = None
    influence: Callable[[Curve, Curve], Iterable[Floats]] | None = None
    of_classes: Callable[[ClassCurves, Settings], dict[str, Estimate]] | None = None
    needs_range: bool = False

    def _suits(self, model: Model) -> bool:
        if isinstance(model, Readers):
            return self.name == "auc" and model.scores is not None
        if isinstance(model, PartlyVerified):
            return self.name == "auc" and model.direction is not None
        return isinstance(model, WithCurve)

    def _estimate(self, model: Any, settings: Settings, prevalence: float | None) -> Estimate:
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
        return widen_for_unverified_rates(found, list(rates))

    def _difference(self, pair: Any, settings: Settings, prevalence: float | None) -> Estimate:
        if isinstance(pair, ReadersPair):
            return reader_difference(None, pair, settings)
        if not pair.a.has_both_classes:
            return Estimate(math.nan, level=settings.level, note=ONE_CLASS, p=math.nan)
        if self.compared is not None:
            return self.compared(pair, settings)
        return self._as_if_unpaired(pair, settings)

    def _bounds(self, model: Any, settings: Settings, prevalence: float | None) -> Estimate:
        if isinstance(model, Readers):
            return reader_estimate(None, model, settings, for_gate=True)
        found = self.estimate(model, settings, prevalence)
        if self.bounded is None or math.isnan(found.lower):
            return found
        return self.bounded(found, model.curve, settings)

    def _change_bounds(self, pair: Any, settings: Settings, prevalence: float | None) -> Estimate:
        """Bound a difference for a gate; with no paired method, by MOVER on each model's bounds."""
        if self.change_bounded is not None:
            return self.change_bounded(pair, settings)
        new, old = (self.bounds(curve, settings, prevalence) for curve in (pair.a, pair.b))
        value, level = new.value - old.value, settings.level
        if math.isnan(new.lower + old.lower):
            return Estimate(value, level=level, note=new.note or old.note)
        return Estimate(value, *mover_limits([new, negated(old)], (1, 1)), level, "mover")

    def _as_if_unpaired(self, pair: CurvePair | RiskPair, settings: Settings) -> Estimate:
        found = difference_of_intervals(self.estimated, pair, settings)
        return replace(found, note=found.note or "compared as if unpaired") if pair.joint else found


@dataclass(frozen=True, kw_only=True)
class RiskMeasure(CurveMeasure):
    """A measure of predicted probabilities. A `statistic` gives it paired differences."""

    statistic: Callable[[Risks], Statistic] | None = None

    @property
    def depends_on_prevalence(self) -> bool:
        return True

    def _estimate(self, model: Any, settings: Settings, prevalence: float | None) -> Estimate:
        if prevalence is not None and not model.curve.has_both_classes:
            return Estimate(math.nan, level=settings.level, note=ONE_CLASS)
        return self.estimated(model.curve.risks.at(prevalence), settings)

    def _difference(self, pair: Any, settings: Settings, prevalence: float | None) -> Estimate:
        if not pair.a.has_both_classes:
            return Estimate(math.nan, level=settings.level, note=ONE_CLASS, p=math.nan)
        a, b = (curve.risks.at(prevalence) for curve in (pair.a, pair.b))
        return self.between(RiskPair(a, b, pair.joint), settings)

    def _change_bounds(self, pair: Any, settings: Settings, prevalence: float | None) -> Estimate:
        return self.difference(pair, settings, prevalence)

    def between(self, pair: RiskPair, settings: Settings) -> Estimate:
        if self.statistic is not None and pair.joint is not None:
            return paired_difference(self.statistic, pair, settings)
        return self._as_if_unpaired(pair, settings)


@dataclass(frozen=True, kw_only=True)
class OrderedMeasure(Measure):
    """Agreement between ordered classes, where a miss counts as its distance to a `power`."""

    power: int

    def _suits(self, model: Model) -> bool:
        return isinstance(model, WithMatrix) and model.matrix.classes.ordered

    def _estimate(self, model: Any, settings: Settings, prevalence: float | None) -> Estimate:
        return weighted_kappa(model.matrix, self.power, settings)

    def _difference(self, pair: Any, settings: Settings, prevalence: float | None) -> Estimate:
        return weighted_kappa_difference(pair, self.power, settings)

    def _bounds(self, model: Any, settings: Settings, prevalence: float | None) -> Estimate:
        return matrix_bounds(partial(self.estimate, settings=settings), model.matrix, settings)

    def _change_bounds(self, pair: Any, settings: Settings, prevalence: float | None) -> Estimate:
        return matrix_change_bounds(lambda x: self.difference(x, settings, None), pair, settings)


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
    """A measure that is an attribute of a result's `measures`, but no method of a table."""

    def __get__(self, instance: Any, owner: type) -> Estimate:
        return cast(Estimate, self) if instance is None else self.look_up(instance)


def gate_bounds(
    measure: Measure, model: Any, settings: Settings, prevalence: float | None
) -> Estimate:
    """Return a gate's bounds at any level, however near to 1."""
    is_ratio = isinstance(measure, TableMeasure) and bool(measure.powers)
    estimate = partial(measure.bounds, model, prevalence=prevalence)
    return _extrapolated_limits(estimate, settings, measure.possible, is_ratio=is_ratio)


def gate_change_bounds(
    measure: Measure, pair: Pair, settings: Settings, prevalence: float | None
) -> Estimate:
    """Return a gate's bounds on a difference at any level, with no p-value."""
    estimate, most = partial(measure.change_bounds, pair, prevalence=prevalence), measure.widest_gap
    return replace(_extrapolated_limits(estimate, settings, (-most, most)), p=None, p_exact=None)


def _extrapolated_limits(
    estimate: Callable[[Settings], Estimate],
    settings: Settings,
    possible: Limits,
    *,
    is_ratio: bool = False,
) -> Estimate:
    """Extrapolate limits that too few draws pass, taking the draws' tails as exponential."""
    found, tail = estimate(settings), (1 - settings.level) / 2
    if tail >= _LEAST_DRAWN_TAIL or not method_of(found).is_drawn:
        return found
    near = estimate(replace(settings, level=1 - 2 * _LEAST_DRAWN_TAIL))
    factor, value = math.log(tail) / math.log(_LEAST_DRAWN_TAIL), found.value

    def farther(end: float) -> float:
        if is_ratio and not 0 < value < math.inf:
            return end * factor if end > value else end / factor
        far = value * (end / value) ** factor if is_ratio else value + (end - value) * factor
        return end if math.isnan(far) else min(max(far, possible[0]), possible[1])

    lower, upper = interval_hull(
        (found.lower, found.upper), farther(near.lower), farther(near.upper)
    )
    return replace(found, lower=lower, upper=upper)
