"""The measures of predicted probabilities, with their intervals and paired differences.

A measure that is smooth in the data is a value with every point's influence on it, from which the
variance follows in any design.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from sensspec.counts.models import RiskPair
from sensspec.counts.risks import Risks
from sensspec.design.sample import Sample
from sensspec.errors import counted
from sensspec.kernels.counting import Codes, Mask
from sensspec.measures.settings import Settings
from sensspec.measures.table_intervals import CLASS_IN_ONE_CLUSTER, ONE_CLASS, proportion
from sensspec.measures.unseen import Unseen, unseen_fraction_in_risks
from sensspec.stats.distributions import (
    Floats,
    Limits,
    critical_value,
    expit,
    gamma_quantile,
    interval_hull,
    logit,
    normal_cdf,
    two_sided_p,
)
from sensspec.stats.estimate import Estimate, Statistic
from sensspec.stats.logistic import Fit, logistic_fit, spline_columns

_T = TypeVar("_T")
_MISFIT_RATIO = 1.35  # how many times the model's variance the robust one can be before it counts
DRAWS, BINS = 2_000, 10
_CURVE_POINTS, _DRAWN_POINTS = 60, 100
# The quantiles at which a spline has its knots, by the least size of the smaller class.
_KNOTS = {200: (0.05, 0.275, 0.5, 0.725, 0.95), 100: (0.05, 0.35, 0.65, 0.95), 20: (0.1, 0.5, 0.9)}
_ENDS = 0.005, 0.995  # of the cases, between which the curve is drawn


def _cached_on_risks(function: Callable[[Risks], _T]) -> Callable[[Risks], _T]:
    """Cache a function's result on the `Risks` that it is given."""

    @wraps(function)
    def once(risks: Risks) -> _T:
        if (name := function.__name__) not in risks.found:
            risks.found[name] = function(risks)
        return cast(_T, risks.found[name])

    return once


def _with_extremes(
    risks: Risks, value: float, influence: Callable[[Any, Floats], Floats]
) -> Statistic:
    """Build a statistic whose `extremes` are the effects of one more case.

    That case is the heaviest of its class, at the lowest or the highest risk.
    """
    ends, changes = np.array([risks.risk.min(), risks.risk.max()]), [0.0]
    for event in (True, False):
        own, found = risks.event == event, influence(event, ends)
        if risks.factors is not None:
            found = found - np.average(influence(event, risks.risk[own]), weights=risks.mass[own])
        changes += list(found * risks.sample.heaviest[own if own.any() else ~own].max())
    return Statistic(value, influence(risks.event, risks.risk), (min(changes), max(changes)))


@_cached_on_risks
def observed_expected(risks: Risks) -> Statistic:
    if not (expected := risks.expected):
        return Statistic(math.nan, note="every risk is 0")
    ratio = risks.observed / expected
    return _with_extremes(risks, ratio, lambda y, p: (y - ratio * p) / expected / risks.total)


def _squared_error(event: Any, risk: Floats) -> Floats:
    return np.asarray(np.square(event - risk))


def _log_losses(event: Any, risk: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        if isinstance(event, bool):
            return np.asarray(0 - (np.log(risk) if event else np.log1p(-risk)))
        return np.where(event, _log_losses(True, risk), _log_losses(False, risk))


@_cached_on_risks
def brier(risks: Risks) -> Statistic:
    mean = risks.mean(_squared_error)
    return _with_extremes(risks, mean, lambda y, p: (_squared_error(y, p) - mean) / risks.total)


@_cached_on_risks
def relative_brier(risks: Risks) -> Statistic:
    """Return the Brier score over that of giving every case the prevalence."""
    if not risks.has_both_classes:
        return Statistic(math.nan, note=ONE_CLASS)
    share = risks.observed
    plain = share * (1 - share)
    ratio = brier(risks).value / plain

    def influence(event: Any, risk: Floats) -> Floats:
        apart = _squared_error(event, risk) - ratio * np.square(event - share)
        return np.asarray(apart / plain / risks.total)

    return _with_extremes(risks, ratio, influence)


@_cached_on_risks
def log_loss(risks: Risks) -> Statistic:
    if wrong := certain_and_wrong(risks):
        return Statistic(math.inf, note=f"a risk of 0 or 1 is wrong in {counted(wrong, 'case')}")
    mean = risks.mean(_log_losses)
    most = max(_log_losses(risks.event, risks.risk).max(), math.log(2))
    return _with_extremes(
        risks, mean, lambda y, p: (np.minimum(_log_losses(y, p), most) - mean) / risks.total
    )


def certain_and_wrong(risks: Risks) -> int:
    """Count the events with a risk of 0, and the non-events with a risk of 1."""
    return int(risks.sample.count[risks.risk == ~risks.event].sum())


def has_logit(risks: Risks) -> Mask:
    return (risks.risk > 0) & (risks.risk < 1)


@_cached_on_risks
def intercept(risks: Risks) -> Statistic:
    inner = has_logit(risks)
    if why := _why_no_fit(risks, slope=False):
        return Statistic(math.nan, note=why)
    ones, offset = np.ones((inner.sum(), 1)), logit(risks.risk[inner])
    return _coefficient(risks, ones, offset)


@_cached_on_risks
def slope(risks: Risks) -> Statistic:
    inner = has_logit(risks)
    if why := _why_no_fit(risks, slope=True):
        return Statistic(math.nan, note=why)
    logits = logit(risks.risk[inner])
    columns = np.c_[np.ones(len(logits)), logits - np.median(logits)]
    return _coefficient(risks, columns, np.zeros(len(logits)))


def _why_no_fit(risks: Risks, *, slope: bool) -> str | None:
    """Return why a regression on the logit of the risk cannot be fitted, if that is evident."""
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
    """Return the last coefficient of a logistic fit to the risks strictly between 0 and 1."""
    inner, influence = has_logit(risks), np.zeros(len(risks.risk))
    if (fit := logistic_fit(columns, risks.event[inner], risks.mass[inner], offset)) is None:
        return Statistic(math.nan, note="the regression does not converge")
    influence[inner] = fit.influence[:, -1]
    left_out = int(risks.sample.count[~inner].sum())
    note = f"leaves out {counted(left_out, 'risk')} of 0 or 1" if left_out else None
    extremes = _coefficient_extremes(
        fit, columns, offset, risks.event[inner], risks.sample.take(inner)
    )
    value = round(float(fit.coefficients[-1]), 14) + 0.0  # so that an exact 0 or 1 reads as one
    return Statistic(value, influence, extremes, fit.covariance[-1, -1], note)


def _coefficient_extremes(
    fit: Fit, columns: Floats, offset: Floats, event: Mask, sample: Sample
) -> Limits:
    """Return how far one more case could lower the last coefficient, and raise it.

    It is the heaviest non-event at the events' upper quartile, or the heaviest event at the
    non-events' lower one. A sample of few negatives often lacks those with high risks, which steer
    the fit most.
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
    """Return a Wald interval: model-based as in R's glm, or robust if design or misfit need it."""
    if lacking := _without_interval(statistic, risks, settings):
        return lacking
    variance, method = risks.covariance(statistic.influence[:, None]).item(), "sandwich"
    if risks.is_plain and variance <= _MISFIT_RATIO * statistic.model_variance:
        variance, method = statistic.model_variance, "wald"
    z, part = (
        critical_value(settings.level, risks.degrees_of_freedom),
        unseen_fraction_in_risks(settings),
    )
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
    value, part, (index, sample) = (
        statistic.value,
        unseen_fraction_in_risks(settings),
        risks.entries,
    )
    influence = risks.centred(statistic.influence)[index]
    variance = float(np.nan_to_num(sample.variance(influence)))
    changes = interval_hull(statistic.extremes, *sample.extreme_effects(influence))
    tail = normal_cdf(-critical_value(settings.level, risks.degrees_of_freedom))
    lower, upper = (
        gamma_quantile(share, max(value + part * change, 0), variance + part * change**2)
        for share, change in zip((tail, 1 - tail), changes, strict=True)
    )
    method = "gamma-linearised" if part else "gamma-moments"
    return Estimate(value, *interval_hull((lower, upper), value), settings.level, method)


def _without_interval(statistic: Statistic, risks: Risks, settings: Settings) -> Estimate | None:
    if not len(statistic.influence):  # one case proves a mean infinite
        limit = statistic.value
        return Estimate(statistic.value, limit, limit, settings.level, note=statistic.note)
    if risks.degrees_of_freedom < 1:
        return Estimate(statistic.value, level=settings.level, note=CLASS_IN_ONE_CLUSTER)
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
        note = CLASS_IN_ONE_CLUSTER if df < 1 else "a model's value is undefined or infinite"
        return Estimate(value, level=level, note=note, p=math.nan)
    own, other = pair.a.centred(first.influence), pair.b.centred(second.influence)
    in_a, in_b, sample = pair.placed
    apart = own[in_a] - other[in_b]
    change = max(map(abs, sample.extreme_effects(apart)))
    error = math.sqrt(
        np.nan_to_num(sample.variance(apart)) + unseen_fraction_in_risks(settings) * change**2
    )
    margin = critical_value(level, df) * error
    p = two_sided_p(value / error, df) if error > 1e-15 else float(abs(value) < 1e-12)
    return Estimate(value, value - margin, value + margin, level, "linearised", p=p)


# Calibration curves, smoothed or binned, and their mean distances from the risk: ICI and ECE.


@dataclass(frozen=True)
class CalibrationPoint:
    """The `observed` event rate where the risk is `predicted`."""

    predicted: float
    observed: Estimate


class _Spline(NamedTuple):
    knots: Floats
    fit: Fit


def balanced_quantiles(risks: Risks, shares: tuple[float, ...]) -> Floats:
    """Return quantiles of the risks inside (0, 1), weighting classes alike so rare events count."""
    inner = has_logit(risks)
    risk, event, count = risks.risk[inner], risks.event[inner], risks.sample.count[inner]
    weights = count / np.where(event, count[event].sum(), count[~event].sum())
    order = risk.argsort()
    below = np.cumsum(weights[order]) / weights.sum()
    return np.asarray(risk[order][np.minimum(below.searchsorted(shares), len(risk) - 1)])


@_cached_on_risks
def _fit_spline(risks: Risks) -> _Spline | None:
    """Fit the calibration spline with as many knots as the cases bear, down to a straight line."""
    if _why_no_fit(risks, slope=True):
        return None
    inner = has_logit(risks)
    logits, event = logit(risks.risk[inner]), risks.event[inner]
    fewest = min(risks.sample.count[inner][side].sum() for side in (event, ~event))
    for shares in [*(x for least, x in _KNOTS.items() if fewest >= least), (0.5,)]:
        knots = np.unique(logit(balanced_quantiles(risks, shares)))
        fit = logistic_fit(spline_columns(logits, knots), event, risks.mass[inner])
        if fit and (len(knots) < 3 or _has_stable_ends(risks, _Spline(knots, fit))):
            return _Spline(knots, fit)
    return None


def _has_stable_ends(risks: Risks, smooth: _Spline) -> bool:
    """Return whether the spline is precise at both ends; with one class there, it can diverge."""
    ends = spline_columns(logit(balanced_quantiles(risks, _ENDS)), smooth.knots)
    influence = smooth.fit.influence @ ends.T
    errors = np.sqrt(risks.sample.squares[has_logit(risks)] @ influence**2)
    if risks.is_plain:
        errors = np.sqrt(((ends @ smooth.fit.covariance) * ends).sum(axis=1))
    return bool(np.all(errors < np.maximum(np.abs(ends @ smooth.fit.coefficients) / 3, 1.5)))


@_cached_on_risks
def _spline_influence(risks: Risks) -> Floats:
    """Return the influence of each point on the spline's coefficients."""
    smooth = _fit_spline(risks)
    assert smooth is not None
    found = np.zeros((len(risks.risk), len(smooth.fit.coefficients)))
    found[has_logit(risks)] = smooth.fit.influence
    return found


def smooth_curve(risks: Risks, settings: Settings) -> tuple[CalibrationPoint, ...]:
    if (smooth := _fit_spline(risks)) is None:
        return ()
    if len(predicted := np.unique(risks.risk[has_logit(risks)])) > _CURVE_POINTS:
        (low, high), half = balanced_quantiles(risks, _ENDS), _CURVE_POINTS // 2
        steps = expit(np.linspace(logit(low), logit(high), half))[1:-1]
        predicted = np.union1d(np.linspace(low, high, half), steps)
    columns = spline_columns(logit(predicted), smooth.knots)
    covariance = (
        smooth.fit.covariance if risks.is_plain else risks.covariance(_spline_influence(risks))
    )
    error = np.sqrt(np.maximum(((columns @ covariance) * columns).sum(axis=1), 0))
    df, centre = risks.degrees_of_freedom, columns @ smooth.fit.coefficients
    margin = error * (critical_value(settings.level, df) if df >= 1 else math.nan)
    values = zip(
        *(expit(x).tolist() for x in (centre, centre - margin, centre + margin)), strict=True
    )
    how = ("spline", None) if df >= 1 else (None, CLASS_IN_ONE_CLUSTER)
    observed = (Estimate(a, b, c, settings.level, *how) for a, b, c in values)
    return tuple(map(CalibrationPoint, predicted.tolist(), observed))


def _bin_of(risks: Risks, bins: int) -> Codes:
    """Return each point's bin, of about equal mass. Ties share one; few risks get one each."""
    _, level = np.unique(risks.floor, return_inverse=True)
    masses = np.bincount(level, risks.mass)
    if len(masses) <= bins:
        return np.asarray(level)
    middle = (np.cumsum(masses) - masses / 2) / risks.total
    return np.asarray(
        np.unique(np.minimum(middle * bins, bins - 1).astype(int), return_inverse=True)[1][level]
    )


def binned_points(risks: Risks, settings: Settings) -> tuple[CalibrationPoint, ...]:
    bin_index, (index, sample) = _bin_of(risks, BINS), risks.entries
    predicted = np.bincount(bin_index, risks.mass * risks.risk) / np.bincount(bin_index, risks.mass)
    # An unseen unit would weigh as the heaviest case of either class, and swamp a rare event.
    event, bin_index = risks.event[index], bin_index[index]
    observed = (
        proportion(sample, event, bin_index == each, settings, Unseen())
        for each in range(len(predicted))
    )
    return tuple(map(CalibrationPoint, predicted.tolist(), observed))


class _Deviations(NamedTuple):
    """A mean absolute deviation, its `variance`, and its `parts`, of which it is nearly the sum.

    Chance moves each part by its row of `noise` times independent standard normal errors.
    """

    value: float
    variance: float
    parts: Floats
    noise: Floats


def _deviations(
    risks: Risks, deviation: Floats, bin_index: Codes, influence: Floats, slopes: Floats
) -> _Deviations:
    """Return the mean absolute `deviation` of the points, in parts given by `bin_index`.

    The deviations depend on some fitted parameters: `slopes` has their derivatives, and `influence`
    each point's influence on those parameters.
    """
    shares = risks.mass / risks.total
    value = float(shares @ np.abs(deviation))
    signed = influence @ ((shares * np.sign(deviation)) @ slopes)
    own = signed + (np.abs(deviation) - value) / risks.total
    covariance = risks.covariance(np.c_[own, influence])
    sizes, axes = np.linalg.eigh(covariance[1:, 1:])
    moves = np.column_stack([np.bincount(bin_index, shares * column) for column in slopes.T])
    noise = moves @ (axes * np.sqrt(np.maximum(sizes, 0)))
    parts = np.bincount(bin_index, shares * deviation).astype(np.float64)
    return _Deviations(value, covariance[0, 0], parts, noise)


def _mean_residuals(risks: Risks, cells: Floats) -> tuple[Floats, Floats]:
    """Return the mean residual of each set of points (a column of `cells`), and its influence."""
    masses, residual = risks.mass @ cells, risks.event - risks.risk
    means = (risks.mass * residual) @ cells / masses
    return means, cells * (residual[:, None] - means) / masses


@_cached_on_risks
def _ece_deviations(risks: Risks) -> _Deviations:
    bin_index = _bin_of(risks, BINS)
    cells = np.eye(bin_index.max() + 1)[bin_index]
    means, influence = _mean_residuals(risks, cells)
    return _deviations(risks, means[bin_index], bin_index, influence, cells)


@_cached_on_risks
def _ici_deviations(risks: Risks) -> _Deviations | None:
    """Return the ICI's deviations. Risks of 0 and of 1 have no logit, and form a bin each."""
    if (smooth := _fit_spline(risks)) is None:
        return None
    inner = has_logit(risks)
    columns = spline_columns(logit(np.where(inner, risks.risk, 0.5)), smooth.knots)
    fitted = expit(columns @ smooth.fit.coefficients)
    ends = np.c_[risks.risk == 0, risks.risk == 1]
    ends = ends[:, ends.any(axis=0)].astype(np.float64)
    means, influence = _mean_residuals(risks, ends)
    deviation = np.where(inner, fitted - risks.risk, ends @ means)
    slopes = np.c_[columns * (inner * fitted * (1 - fitted))[:, None], ends]
    bin_index = _bin_of(risks, _DRAWN_POINTS)
    return _deviations(
        risks, deviation, bin_index, np.c_[_spline_influence(risks), influence], slopes
    )


def ece_estimate(risks: Risks, settings: Settings) -> Estimate:
    return _deviation_estimate(_ece_deviations(risks), risks, settings)


def ici_estimate(risks: Risks, settings: Settings) -> Estimate:
    if (found := _ici_deviations(risks)) is None:
        why = _why_no_fit(risks, slope=True) or "the regression does not converge"
        return Estimate(math.nan, level=settings.level, note=why)
    return _deviation_estimate(found, risks, settings)


def _one_case_effect(risks: Risks) -> float:
    """Return what one more event, or non-event amid the events, could add to the deviations."""
    heaviest, event = risks.sample.heaviest, risks.event
    if not risks.has_both_classes:
        return float(np.median(heaviest) / risks.total)
    amid = np.average(risks.risk[event], weights=risks.mass[event])
    return float(max(np.median(heaviest[event]), amid * np.median(heaviest[~event])) / risks.total)


def _deviation_estimate(found: _Deviations, risks: Risks, settings: Settings) -> Estimate:
    """Estimate the ICI or the ECE, with limits of our own.

    Both are means of absolute deviations, so chance alone makes them positive. The upper limit is
    that of the signed mean, which by convexity errs on the safe side. The lower one subtracts what
    drawn chance errors would add to deviations that are first shrunk to 0.
    """
    plain = Estimate(found.value, level=settings.level, note=CLASS_IN_ONE_CLUSTER)
    if (df := risks.degrees_of_freedom) < 1:
        return plain
    z, normal = critical_value(settings.level, df), critical_value(settings.level)
    case = _one_case_effect(risks)
    margin = z * math.sqrt(found.variance + case**2)
    errors = np.sqrt((found.noise**2).sum(axis=1))
    shrunk = np.sign(found.parts) * np.maximum(np.abs(found.parts) - z * errors, 0)
    draws = np.random.default_rng(settings.seed).standard_normal((DRAWS, found.noise.shape[1]))
    added = np.abs(shrunk + z / normal * draws @ found.noise.T).sum(axis=1) - np.abs(shrunk).sum()
    # Bins with no error show no variance.
    unseen = z * case * math.sqrt(min(len(found.parts), BINS))
    lower_margin = math.hypot(max(np.quantile(added, normal_cdf(normal)), margin), unseen)
    limits = max(found.value - lower_margin, 0.0), min(found.value + margin, 1.0)
    return replace(plain, lower=limits[0], upper=limits[1], method="shrunken-draws", note=None)
