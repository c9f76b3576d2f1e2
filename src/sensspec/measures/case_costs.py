"""The expected cost, where each case has its own.

Amounts are skewed, so a sample that lacks a huge error looks both cheaper and surer than it should.
The limits are those of a gamma distribution with the linearised variance, and the upper one has one
more error added, at the largest cost among all the cases. This follows what Fay and Feuer (1997) do
for weighted rates.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from sensspec.counts.curve import Curve
from sensspec.counts.models import TablePair
from sensspec.counts.table import CaseCosts, Table
from sensspec.measures.formula import Masses
from sensspec.measures.measure import TableMeasure, expected_cost
from sensspec.measures.settings import Settings
from sensspec.measures.table_intervals import ONE_CLASS
from sensspec.measures.unseen import IN_COST_DIFFERENCES, unseen_loss
from sensspec.stats.differences import weighted_sum
from sensspec.stats.distributions import Floats, critical_value, gamma_quantile
from sensspec.stats.estimate import Estimate, negated
from sensspec.stats.proportions import ONE_CLUSTER


@dataclass(frozen=True, kw_only=True)
class CaseCost(TableMeasure):
    """The expected cost, where the costs of errors differ from case to case.

    `sources` has the cost of a false negative and of a false positive: each a number, or a column's
    name. It is no function of a table's four cells, unless they lie `along` one curve.
    """

    sources: tuple[float | str, float | str]

    def of_table(self, table: Table, prevalence: float | None = None) -> float:
        if table.losses is None or (prevalence is not None and not table.has_both_classes):
            return math.nan
        prices = table.losses.prices
        return float(
            prices.sample.mass @ (_population_weights(prices, prevalence) * table.losses.each)
        )

    def _estimate(self, model: Any, settings: Settings, prevalence: float | None) -> Estimate:
        table = model.table
        if math.isnan(self.of_table(table, prevalence)):
            return Estimate(math.nan, level=settings.level, note=ONE_CLASS)
        return mean_loss(table.losses.each, table.losses.prices, prevalence, settings)

    def _difference(self, pair: Any, settings: Settings, prevalence: float | None) -> Estimate:
        assert isinstance(pair, TablePair) and pair.a.losses and pair.b.losses
        apart, prices = pair.a.losses.each - pair.b.losses.each, pair.a.losses.prices
        if prevalence is not None and not pair.a.has_both_classes:
            return Estimate(math.nan, level=settings.level, note=ONE_CLASS, p=math.nan)
        return loss_difference(apart, prices, prevalence, settings)

    def _bounds(self, model: Any, settings: Settings, prevalence: float | None) -> Estimate:
        return self.estimate(model, settings, prevalence)

    def _change_bounds(self, pair: Any, settings: Settings, prevalence: float | None) -> Estimate:
        return self.difference(pair, settings, prevalence)

    def along(self, curve: Curve) -> Self:
        """Return the measure on one curve, where the cost follows from the two error rates."""
        assert curve.priced is not None
        prices, score = curve.priced
        order, sides = np.argsort(score.oriented), []
        for rows in (order[prices.truth[order]], order[~prices.truth[order]][::-1]):
            mass = prices.sample.mass[rows]  # from the first error to the last
            totals = np.cumsum([np.append(0, mass), np.append(0, mass * prices.cost[rows])], 1)
            sides.append(totals / totals[0, -1])
        return replace(self, function=partial(_interpolated_cost, *sides))

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(case_cost, function=self.function), self.sources


def _interpolated_cost(misses: Floats, alarms: Floats, t: Masses) -> Any:
    positives, negatives = t.tp + t.fn, t.fp + t.tn
    lost = positives * np.interp(t.fn / positives, *misses)
    return (lost + negatives * np.interp(t.fp / negatives, *alarms)) / (positives + negatives)


def _undefined(t: Masses) -> Any:
    return (t.tp + t.fp + t.fn + t.tn) * math.nan


def case_cost(miss: float | str, alarm: float | str, function: Any = _undefined) -> CaseCost:
    declared: dict[str, Any] = vars(expected_cost(1, 1)) | {"function": function, "costs": None}
    declared["possible"] = 0.0, math.inf
    return CaseCost(**declared, sources=(miss, alarm))


def _population_weights(prices: CaseCosts, prevalence: float | None) -> Any:
    """Return the factor that turns each entry's mass into its share of the population."""
    mass, truth = prices.sample.mass, prices.truth
    if prevalence is None:
        return 1 / mass.sum()
    return np.where(truth, prevalence / mass[truth].sum(), (1 - prevalence) / mass[~truth].sum())


def mean_loss(
    losses: Floats, prices: CaseCosts, prevalence: float | None, settings: Settings
) -> Estimate:
    loss, level = _MeanLoss(losses, prices, prevalence, settings), settings.level
    if loss.degrees_of_freedom < 1:
        return Estimate(loss.value, level=level, note=ONE_CLUSTER)
    return loss.estimate(level)


def loss_difference(
    apart: Floats, prices: CaseCosts, prevalence: float | None, settings: Settings
) -> Estimate:
    """Estimate the mean excess loss of each of two models, and combine the two by MOVER."""
    own, other = (
        _MeanLoss(np.maximum(x, 0), prices, prevalence, settings) for x in (apart, -apart)
    )
    if own.degrees_of_freedom < 1:
        value = own.value - other.value
        return Estimate(value, level=settings.level, note=ONE_CLUSTER, p=math.nan)

    def parts(level: float) -> list[Estimate]:
        first, second = (each.estimate(level, IN_COST_DIFFERENCES) for each in (own, other))
        return [first, negated(second)]

    return weighted_sum(parts, (1, 1), settings.level)


class _MeanLoss:
    """The mean of some `losses`, its variance, and what one unseen loss would add to it."""

    def __init__(
        self, losses: Floats, prices: CaseCosts, prevalence: float | None, settings: Settings
    ) -> None:
        cost, truth, sample = prices
        scales, centres = _population_weights(prices, prevalence), np.zeros(len(losses))
        self.value = float(sample.mass @ (scales * losses))
        for side in [slice(None)] if prevalence is None else [truth, ~truth]:
            centres[side] = np.average(losses[side], weights=sample.mass[side])
        self.variance = float(np.nan_to_num(sample.variance(scales * (losses - centres))))
        self.unseen = unseen_loss(sample, truth, scales * cost, settings)
        self.degrees_of_freedom = sample.degrees_of_freedom
        self.method = "gamma-moments" if settings.conventional else "gamma"

    def estimate(self, level: float, part: float = 1.0) -> Estimate:
        spread = critical_value(level, self.degrees_of_freedom) / critical_value(level)
        variance, tail = self.variance * spread**2, (1 - level) / 2
        unseen = part * self.unseen
        lower = gamma_quantile(tail, self.value, variance)
        upper = gamma_quantile(1 - tail, self.value + unseen, variance + unseen**2)
        return Estimate(
            self.value, min(lower, self.value), max(upper, self.value), level, self.method
        )
