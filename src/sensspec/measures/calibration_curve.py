"""The share that has the event at each risk, smoothed or in bins, and its distance from the risk.

ICI and ECE are means of absolute deviations, so chance alone makes them positive. Their limits are
our own. The upper one is that of the signed mean, which by convexity errs on the safe side. The
lower one subtracts what drawn chance errors would add to deviations that are first shrunk to 0.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sensspec.counts.risks import Risks
from sensspec.kernels.counting import Codes
from sensspec.measures.risk_figures import ONE_CLUSTER, has_logit, remembered, unfitted
from sensspec.measures.settings import Settings
from sensspec.measures.table_intervals import proportion
from sensspec.measures.unseen import Unseen
from sensspec.stats.distributions import Floats, critical_value, normal_cdf
from sensspec.stats.estimate import Estimate
from sensspec.stats.logistic import Fit, expit, logistic_fit, logit, spline_columns

DRAWS, BINS = 2_000, 10
_CURVE_POINTS, _DRAWN_POINTS = 60, 100
# The quantiles at which a spline has its knots, by the least size of the smaller class.
_KNOTS = {200: (0.05, 0.275, 0.5, 0.725, 0.95), 100: (0.05, 0.35, 0.65, 0.95), 20: (0.1, 0.5, 0.9)}
_ENDS = 0.005, 0.995  # of the cases, between which the curve is drawn


@dataclass(frozen=True)
class CalibrationPoint:
    """The share `observed` to have the event where the risk is `predicted`."""

    predicted: float
    observed: Estimate


class _Smooth(NamedTuple):
    knots: Floats
    fit: Fit


def balanced_quantiles(risks: Risks, shares: tuple[float, ...]) -> Floats:
    """Of the risks between 0 and 1, with the two classes counting alike, so rare events count."""
    inner = has_logit(risks)
    risk, event, count = risks.risk[inner], risks.event[inner], risks.sample.count[inner]
    weights = count / np.where(event, count[event].sum(), count[~event].sum())
    order = risk.argsort()
    below = np.cumsum(weights[order]) / weights.sum()
    return np.asarray(risk[order][np.minimum(below.searchsorted(shares), len(risk) - 1)])


@remembered
def _smooth(risks: Risks) -> _Smooth | None:
    """A spline with as many knots as the cases bear, down to a straight line."""
    if unfitted(risks, slope=True):
        return None
    inner = has_logit(risks)
    logits, event = logit(risks.risk[inner]), risks.event[inner]
    fewest = min(risks.sample.count[inner][side].sum() for side in (event, ~event))
    for shares in [*(x for least, x in _KNOTS.items() if fewest >= least), (0.5,)]:
        knots = np.unique(logit(balanced_quantiles(risks, shares)))
        fit = logistic_fit(spline_columns(logits, knots), event, risks.mass[inner])
        if fit and (len(knots) < 3 or _is_steady(risks, _Smooth(knots, fit))):
            return _Smooth(knots, fit)
    return None


def _is_steady(risks: Risks, smooth: _Smooth) -> bool:
    """Where an end holds only one class, a spline can run off there, with a band from 0 to 1."""
    ends = spline_columns(logit(balanced_quantiles(risks, _ENDS)), smooth.knots)
    influence = smooth.fit.influence @ ends.T
    errors = np.sqrt(risks.sample.squares[has_logit(risks)] @ influence**2)
    if risks.is_plain:
        errors = np.sqrt(((ends @ smooth.fit.covariance) * ends).sum(axis=1))
    return bool(np.all(errors < np.maximum(np.abs(ends @ smooth.fit.coefficients) / 3, 1.5)))


@remembered
def _influence(risks: Risks) -> Floats:
    """Of each point on the spline's coefficients."""
    smooth = _smooth(risks)
    assert smooth is not None
    found = np.zeros((len(risks.risk), len(smooth.fit.coefficients)))
    found[has_logit(risks)] = smooth.fit.influence
    return found


def smooth_curve(risks: Risks, settings: Settings) -> tuple[CalibrationPoint, ...]:
    if (smooth := _smooth(risks)) is None:
        return ()
    if len(predicted := np.unique(risks.risk[has_logit(risks)])) > _CURVE_POINTS:
        (low, high), half = balanced_quantiles(risks, _ENDS), _CURVE_POINTS // 2
        steps = expit(np.linspace(logit(low), logit(high), half))[1:-1]
        predicted = np.union1d(np.linspace(low, high, half), steps)
    columns = spline_columns(logit(predicted), smooth.knots)
    covariance = smooth.fit.covariance if risks.is_plain else risks.covariance(_influence(risks))
    error = np.sqrt(np.maximum(((columns @ covariance) * columns).sum(axis=1), 0))
    df, centre = risks.degrees_of_freedom, columns @ smooth.fit.coefficients
    reach = error * (critical_value(settings.level, df) if df >= 1 else math.nan)
    figures = zip(
        *(expit(x).tolist() for x in (centre, centre - reach, centre + reach)), strict=True
    )
    how = ("spline", None) if df >= 1 else (None, ONE_CLUSTER)
    observed = (Estimate(a, b, c, settings.level, *how) for a, b, c in figures)
    return tuple(map(CalibrationPoint, predicted.tolist(), observed))


def _bin_of(risks: Risks, bins: int) -> Codes:
    """Bins of about equal mass. Equal risks share one, and so few that all can have one each do."""
    _, level = np.unique(risks.floor, return_inverse=True)
    masses = np.bincount(level, risks.mass)
    if len(masses) <= bins:
        return np.asarray(level)
    middle = (np.cumsum(masses) - masses / 2) / risks.total
    return np.asarray(
        np.unique(np.minimum(middle * bins, bins - 1).astype(int), return_inverse=True)[1][level]
    )


def binned_points(risks: Risks, settings: Settings) -> tuple[CalibrationPoint, ...]:
    place, (index, sample) = _bin_of(risks, BINS), risks.entries
    predicted = np.bincount(place, risks.mass * risks.risk) / np.bincount(place, risks.mass)
    # An unseen unit would weigh as the heaviest case of either class, and swamp a rare event.
    event, place = risks.event[index], place[index]
    observed = (
        proportion(sample, event, place == each, settings, Unseen())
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
    risks: Risks, deviation: Floats, place: Codes, influence: Floats, slopes: Floats
) -> _Deviations:
    """Each point's `deviation` moves by its row of `slopes` with figures of this influence."""
    shares = risks.mass / risks.total
    value = float(shares @ np.abs(deviation))
    signed = influence @ ((shares * np.sign(deviation)) @ slopes)
    own = signed + (np.abs(deviation) - value) / risks.total
    covariance = risks.covariance(np.c_[own, influence])
    sizes, axes = np.linalg.eigh(covariance[1:, 1:])
    moves = np.column_stack([np.bincount(place, shares * column) for column in slopes.T])
    noise = moves @ (axes * np.sqrt(np.maximum(sizes, 0)))
    parts = np.bincount(place, shares * deviation).astype(np.float64)
    return _Deviations(value, covariance[0, 0], parts, noise)


def _in_cells(risks: Risks, cells: Floats) -> tuple[Floats, Floats]:
    """For columns that mark sets of points: each set's mean deviation, and the influence on it."""
    masses, residual = risks.mass @ cells, risks.event - risks.risk
    means = (risks.mass * residual) @ cells / masses
    return means, cells * (residual[:, None] - means) / masses


@remembered
def _of_bins(risks: Risks) -> _Deviations:
    place = _bin_of(risks, BINS)
    cells = np.eye(place.max() + 1)[place]
    means, influence = _in_cells(risks, cells)
    return _deviations(risks, means[place], place, influence, cells)


@remembered
def _of_curve(risks: Risks) -> _Deviations | None:
    """Risks of 0, and those of 1, have no logit, and are each set against their own share."""
    if (smooth := _smooth(risks)) is None:
        return None
    inner = has_logit(risks)
    columns = spline_columns(logit(np.where(inner, risks.risk, 0.5)), smooth.knots)
    fitted = expit(columns @ smooth.fit.coefficients)
    ends = np.c_[risks.risk == 0, risks.risk == 1]
    ends = ends[:, ends.any(axis=0)].astype(np.float64)
    means, influence = _in_cells(risks, ends)
    deviation = np.where(inner, fitted - risks.risk, ends @ means)
    slopes = np.c_[columns * (inner * fitted * (1 - fitted))[:, None], ends]
    place = _bin_of(risks, _DRAWN_POINTS)
    return _deviations(risks, deviation, place, np.c_[_influence(risks), influence], slopes)


def ece_estimate(risks: Risks, settings: Settings) -> Estimate:
    return _estimate(_of_bins(risks), risks, settings)


def ici_estimate(risks: Risks, settings: Settings) -> Estimate:
    if (found := _of_curve(risks)) is None:
        why = unfitted(risks, slope=True) or "the regression does not converge"
        return Estimate(math.nan, level=settings.level, note=why)
    return _estimate(found, risks, settings)


def _one_case(risks: Risks) -> float:
    """What one more could add to the deviations: an event, or another case amid the events."""
    heaviest, event = risks.sample.heaviest, risks.event
    if not risks.has_both_classes:
        return float(np.median(heaviest) / risks.total)
    amid = np.average(risks.risk[event], weights=risks.mass[event])
    return float(max(np.median(heaviest[event]), amid * np.median(heaviest[~event])) / risks.total)


def _estimate(found: _Deviations, risks: Risks, settings: Settings) -> Estimate:
    plain = Estimate(found.value, level=settings.level, note=ONE_CLUSTER)
    if (df := risks.degrees_of_freedom) < 1:
        return plain
    z, normal = critical_value(settings.level, df), critical_value(settings.level)
    case = _one_case(risks)
    reach = z * math.sqrt(found.variance + case**2)
    errors = np.sqrt((found.noise**2).sum(axis=1))
    shrunk = np.sign(found.parts) * np.maximum(np.abs(found.parts) - z * errors, 0)
    draws = np.random.default_rng(settings.seed).standard_normal((DRAWS, found.noise.shape[1]))
    added = np.abs(shrunk + z / normal * draws @ found.noise.T).sum(axis=1) - np.abs(shrunk).sum()
    unseen = (
        z * case * math.sqrt(min(len(found.parts), BINS))
    )  # bins with no error show no variance
    lean = math.hypot(max(np.quantile(added, normal_cdf(normal)), reach), unseen)
    limits = max(found.value - lean, 0.0), min(found.value + reach, 1.0)
    return replace(plain, lower=limits[0], upper=limits[1], method="shrunken-draws", note=None)
