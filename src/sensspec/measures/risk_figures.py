"""Figures of probabilities that are smooth in the data, with their intervals and differences.

Each is a value with every point's influence on it, from which the variance follows in any design.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

from sensspec.counts.pairs import RiskPair
from sensspec.counts.risks import Risks
from sensspec.design.sample import Sample
from sensspec.errors import counted
from sensspec.kernels.counting import Mask
from sensspec.measures.settings import Settings
from sensspec.measures.table_intervals import ONE_CLASS
from sensspec.measures.unseen import part_in_risks
from sensspec.stats.distributions import (
    Floats,
    Limits,
    critical_value,
    gamma_quantile,
    normal_cdf,
    stretched,
    two_sided_p,
)
from sensspec.stats.estimate import Estimate, Statistic
from sensspec.stats.logistic import Fit, expit, logistic_fit, logit

_T = TypeVar("_T")
ONE_CLUSTER = "a class lies in one cluster only"
_MISFIT = 1.35  # how many times the model's variance the robust one can be before it counts


def remembered(function: Callable[[Risks], _T]) -> Callable[[Risks], _T]:
    @wraps(function)
    def once(risks: Risks) -> _T:
        if (name := function.__name__) not in risks.found:
            risks.found[name] = function(risks)
        return cast(_T, risks.found[name])

    return once


def _smooth(risks: Risks, value: float, influence: Callable[[Any, Floats], Floats]) -> Statistic:
    """The case that a sample lacks is the heaviest of its class, at the lowest or highest risk."""
    ends, changes = np.array([risks.risk.min(), risks.risk.max()]), [0.0]
    for event in (True, False):
        own, found = risks.event == event, influence(event, ends)
        if risks.factors is not None:
            found = found - np.average(influence(event, risks.risk[own]), weights=risks.mass[own])
        changes += list(found * risks.sample.heaviest[own if own.any() else ~own].max())
    return Statistic(value, influence(risks.event, risks.risk), (min(changes), max(changes)))


@remembered
def observed_expected(risks: Risks) -> Statistic:
    if not (expected := risks.expected):
        return Statistic(math.nan, note="every risk is 0")
    ratio = risks.observed / expected
    return _smooth(risks, ratio, lambda y, p: (y - ratio * p) / expected / risks.total)


def _squared_error(event: Any, risk: Floats) -> Floats:
    return np.asarray(np.square(event - risk))


def _surprise(event: Any, risk: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        if isinstance(event, bool):
            return np.asarray(0 - (np.log(risk) if event else np.log1p(-risk)))
        return np.where(event, _surprise(True, risk), _surprise(False, risk))


@remembered
def brier(risks: Risks) -> Statistic:
    mean = risks.mean(_squared_error)
    return _smooth(risks, mean, lambda y, p: (_squared_error(y, p) - mean) / risks.total)


@remembered
def relative_brier(risks: Risks) -> Statistic:
    """The Brier score over that of giving every case the prevalence."""
    if not risks.has_both_classes:
        return Statistic(math.nan, note=ONE_CLASS)
    share = risks.observed
    plain = share * (1 - share)
    ratio = brier(risks).value / plain

    def influence(event: Any, risk: Floats) -> Floats:
        apart = _squared_error(event, risk) - ratio * np.square(event - share)
        return np.asarray(apart / plain / risks.total)

    return _smooth(risks, ratio, influence)


@remembered
def log_loss(risks: Risks) -> Statistic:
    if wrong := certain_and_wrong(risks):
        return Statistic(math.inf, note=f"a risk of 0 or 1 is wrong in {counted(wrong, 'case')}")
    mean = risks.mean(_surprise)
    most = max(_surprise(risks.event, risks.risk).max(), math.log(2))
    return _smooth(
        risks, mean, lambda y, p: (np.minimum(_surprise(y, p), most) - mean) / risks.total
    )


def certain_and_wrong(risks: Risks) -> int:
    return int(risks.sample.count[risks.risk == ~risks.event].sum())


def has_logit(risks: Risks) -> Mask:
    return (risks.risk > 0) & (risks.risk < 1)


@remembered
def intercept(risks: Risks) -> Statistic:
    inner = has_logit(risks)
    if why := unfitted(risks, slope=False):
        return Statistic(math.nan, note=why)
    ones, offset = np.ones((inner.sum(), 1)), logit(risks.risk[inner])
    return _coefficient(risks, ones, offset)


@remembered
def slope(risks: Risks) -> Statistic:
    inner = has_logit(risks)
    if why := unfitted(risks, slope=True):
        return Statistic(math.nan, note=why)
    logits = logit(risks.risk[inner])
    columns = np.c_[np.ones(len(logits)), logits - np.median(logits)]
    return _coefficient(risks, columns, np.zeros(len(logits)))


def unfitted(risks: Risks, *, slope: bool) -> str | None:
    """Why a regression on the logit of the risk has no answer, if that is plain."""
    inner = has_logit(risks)
    events, others = (risks.risk[inner & side] for side in (risks.event, ~risks.event))
    if not risks.has_both_classes:
        return ONE_CLASS
    if not (len(events) and len(others)):
        return f"every risk {'of one class ' if inner.any() else ''}is 0 or 1"
    if slope and not np.ptp(risks.risk[inner]):
        return f"the risks {'' if inner.all() else 'between 0 and 1 '}are all the same"
    if slope and (events.min() >= others.max() or events.max() <= others.min()):
        return "the risks separate the classes perfectly"
    return None


def _coefficient(risks: Risks, columns: Floats, offset: Floats) -> Statistic:
    """The last of a fit to the points that have a logit."""
    inner, influence = has_logit(risks), np.zeros(len(risks.risk))
    if (fit := logistic_fit(columns, risks.event[inner], risks.mass[inner], offset)) is None:
        return Statistic(math.nan, note="the regression does not converge")
    influence[inner] = fit.influence[:, -1]
    left_out = int(risks.sample.count[~inner].sum())
    note = f"leaves out {counted(left_out, 'risk')} of 0 or 1" if left_out else None
    extremes = _amid_the_other_class(
        fit, columns, offset, risks.event[inner], risks.sample.take(inner)
    )
    value = round(float(fit.coefficients[-1]), 14) + 0.0  # so that an exact 0 or 1 reads as one
    return Statistic(value, influence, extremes, fit.covariance[-1, -1], note)


def _amid_the_other_class(
    fit: Fit, columns: Floats, offset: Floats, event: Mask, sample: Sample
) -> Limits:
    """What the heaviest case of a class would do at the upper quartile of the other, or the lower.

    A sample of few negatives often lacks those with high risks, which steer the fit most.
    """
    changes = [0.0]
    for outcome, quartile in (False, 0.75), (True, 0.25):
        others = np.flatnonzero(event != outcome)  # in rising order of risk
        masses = np.cumsum(sample.mass[others])
        at, mass = (
            others[masses.searchsorted(quartile * masses[-1])],
            sample.heaviest[event == outcome].max(),
        )
        fitted, moved = (
            expit(columns[at] @ fit.coefficients + offset[at]),
            fit.covariance @ columns[at],
        )
        leverage = mass * fitted * (1 - fitted) * (columns[at] @ moved)
        changes.append(float(mass * (outcome - fitted) * moved[-1] / (1 + leverage)))
    return min(changes), max(changes)


def wald_estimate(statistic: Statistic, risks: Risks, settings: Settings) -> Estimate:
    """The model's own variance, as in R's glm, unless the design or the data deny it."""
    if lacking := _without_interval(statistic, risks, settings):
        return lacking
    variance, method = risks.covariance(statistic.influence[:, None]).item(), "sandwich"
    if risks.is_plain and variance <= _MISFIT * statistic.model_variance:
        variance, method = statistic.model_variance, "wald"
    z, part = critical_value(settings.level, risks.degrees_of_freedom), part_in_risks(settings)
    down, up = (
        part * abs(change) + z * math.sqrt(variance + part * change**2)
        for change in (statistic.extremes if risks.sample.weight is not None else (0.0, 0.0))
    )
    value = statistic.value
    return Estimate(value, value - down, value + up, settings.level, method, statistic.note)


def gamma_estimate(statistic: Statistic, risks: Risks, settings: Settings) -> Estimate:
    """Estimate a statistic that is 0 or more, with a part of one more unit against each limit."""
    if lacking := _without_interval(statistic, risks, settings):
        return lacking
    value, part, (index, sample) = statistic.value, part_in_risks(settings), risks.entries
    influence = risks.centred(statistic.influence)[index]
    variance = float(np.nan_to_num(sample.variance(influence)))
    changes = stretched(statistic.extremes, *sample.extreme_effects(influence))
    tail = normal_cdf(-critical_value(settings.level, risks.degrees_of_freedom))
    lower, upper = (
        gamma_quantile(share, max(value + part * change, 0), variance + part * change**2)
        for share, change in zip((tail, 1 - tail), changes, strict=True)
    )
    method = "gamma-linearised" if part else "gamma-moments"
    return Estimate(value, *stretched((lower, upper), value), settings.level, method)


def _without_interval(statistic: Statistic, risks: Risks, settings: Settings) -> Estimate | None:
    if not len(statistic.influence):  # one case proves a mean infinite
        limit = statistic.value
        return Estimate(statistic.value, limit, limit, settings.level, note=statistic.note)
    if risks.degrees_of_freedom < 1:
        return Estimate(statistic.value, level=settings.level, note=ONE_CLUSTER)
    return None


def at_most(found: Estimate, most: float) -> Estimate:
    return replace(found, upper=min(found.upper, most))


def one_minus(found: Estimate) -> Estimate:
    return replace(found, value=1 - found.value, lower=1 - found.upper, upper=1 - found.lower)


def paired_difference(
    statistic: Callable[[Risks], Statistic], pair: RiskPair, settings: Settings
) -> Estimate:
    first, second, level = statistic(pair.a), statistic(pair.b), settings.level
    value, df = first.value - second.value, pair.a.degrees_of_freedom
    if not (len(first.influence) and len(second.influence)) or df < 1:
        note = ONE_CLUSTER if df < 1 else "a model's value is undefined or infinite"
        return Estimate(value, level=level, note=note, p=math.nan)
    own, other = pair.a.centred(first.influence), pair.b.centred(second.influence)
    in_a, in_b, sample = pair.placed
    apart = own[in_a] - other[in_b]
    change = max(map(abs, sample.extreme_effects(apart)))
    error = math.sqrt(np.nan_to_num(sample.variance(apart)) + part_in_risks(settings) * change**2)
    reach = critical_value(level, df) * error
    p = two_sided_p(value / error, df) if error > 1e-15 else float(abs(value) < 1e-12)
    return Estimate(value, value - reach, value + reach, level, "linearised", p=p)
