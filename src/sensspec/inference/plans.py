"""What a study needs for each of its aims, by the very analysis that will judge it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from sensspec.measures.unseen import unseen_in_plain_gate
from sensspec.stats import planning
from sensspec.stats.auc import auc_limits
from sensspec.stats.distributions import bisect_boundary, critical_value, logit, normal_cdf

HALF_WIDTHS = {"wilson": planning.wilson_half_width, "buderer": planning.wald_half_width}
CLASS_OF = {"sensitivity": "positive", "specificity": "negative"}


@dataclass(frozen=True)
class Need:
    """So many `cases`, not rounded, for a `measure` with this `expected` value.

    The `shares` of those are of each class. `at` gives the power, or the half-width, at any number.
    The aim may be a `floor`, which a smaller `first` size also has the power to show.
    """

    measure: str
    expected: float
    cases: float
    shares: Mapping[str, float]
    at: Callable[[float], float]
    floor: float | None = None
    first: int | None = None


def for_width(measure: str, rate: float, half_width: float, level: float, method: str) -> Need:
    at = partial(HALF_WIDTHS[method], rate, level=level)
    return Need(measure, rate, planning.cases_for_width(at, half_width), {CLASS_OF[measure]: 1}, at)


def for_floor(measure: str, rate: float, floor: float, power: float, level: float) -> Need | None:
    if not (sizes := rate > floor and planning.cases_for_power(rate, floor, power, 1 - level)):
        return None
    at = partial(_exact_power, rate, floor, 1 - level)
    return Need(measure, rate, sizes[1], {CLASS_OF[measure]: 1}, at, floor, sizes[0])


def _exact_power(rate: float, floor: float, risk: float, cases: float) -> float:
    return float(planning.power_of(rate, floor, np.array([round(cases)]), risk)[0])


def for_two_tests(
    measure: str,
    rates: tuple[float, float],
    disagree: float | None,
    margin: float,
    power: float,
    level: float,
) -> Need | None:
    """Plan a comparison. Superiority is tested two-sided, and a margin one-sided."""
    z = critical_value(2 * level - 1 if margin else level)
    at = partial(_power_of_two, *rates, disagree, margin, z)
    cases = planning.cases_from_which(at, power) if rates[0] - rates[1] + margin > 1e-4 else None
    return Need(measure, rates[0], cases, {CLASS_OF[measure]: 1}, at) if cases else None


def _power_of_two(
    rate: float, against: float, disagree: float | None, margin: float, z: float, cases: float
) -> float:
    if disagree is None:
        return planning.unpaired_power(rate, against, margin, z, round(cases))
    return planning.paired_power(
        rate - against, disagree, margin, z, round(cases), corrected=bool(margin)
    )


def for_auc(
    auc: float, prevalence: float, floor: float | None, target: float, level: float
) -> Need | None:
    """Plan for an interval whose half-width is the `target`; or with a floor, for that power."""
    shares, least = (
        {"positive": prevalence, "negative": 1 - prevalence},
        2 / min(prevalence, 1 - prevalence),
    )
    if floor is None:
        at = partial(_half_width_of_auc, auc, prevalence, level)
        cases = planning.fewest(lambda n: at(n) <= target, math.ceil(least))
    else:
        at = partial(_power_of_auc, auc, prevalence, floor, level)
        cases = (
            planning.fewest(lambda n: at(n) >= target, math.ceil(least)) if auc > floor else None
        )
    return Need("auc", auc, cases, shares, at, floor) if cases else None


def _half_width_of_auc(auc: float, prevalence: float, level: float, cases: float) -> float:
    lower, upper = auc_limits(planning.expected_auc(auc, *_classes(prevalence, cases)), level)
    return (upper - lower) / 2


def _power_of_auc(auc: float, prevalence: float, floor: float, level: float, cases: float) -> float:
    """Return the chance that the sample's AUC is one whose bound, in a check, clears the floor."""
    sizes, two_sided = _classes(prevalence, cases), 2 * level - 1

    def falls_short(value: float) -> bool:
        area = planning.expected_auc(value, *sizes)
        with_unseen = unseen_in_plain_gate(area).limits(value, area.variance, two_sided)[0]
        return min(auc_limits(area, two_sided)[0], with_unseen) < floor

    needed = bisect_boundary(falls_short, floor, 1 - 1e-12, 30)
    error = math.sqrt(planning.expected_auc(auc, *sizes).variance) / (auc * (1 - auc))
    return normal_cdf(float(logit(auc) - logit(needed)) / error)


def _classes(prevalence: float, cases: float) -> tuple[float, float]:
    return max(cases * prevalence, 1), max(cases * (1 - prevalence), 1)
