"""A change in a rate over periods: looking back, and as each period comes.

The true rate wobbles from one period to the next, also in a healthy model. So a period of n cases
counts as n / (1 + n w) cases, where w is the variance of that wobble on the arcsine scale.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from sensspec.stats.distributions import Floats, Limits, critical_value
from sensspec.stats.estimate import Estimate
from sensspec.stats.methods import method_of
from sensspec.stats.proportions import wilson

_ODDS_RATIOS = np.array([1.25, 1.5, 2, 4])  # the falls that the detectors look for
_USUAL_WOBBLE, _LARGE_WOBBLE, _FIRST_ERROR = 0.2, 0.3, 0.45  # standard deviations of log odds
_SETTLING = 30  # periods, after which the least variance of a period has halved
_PERMUTATIONS, _AT_ONCE = 2_000, 2_000_000
_FITS_AS_WELL = 7.35  # the 95% point of the deviance of a change point (Siegmund 1988)


def effective_size(estimate: Estimate, possible: Limits) -> float:
    """Return the number of independent cases that would give a proportion this interval."""
    if math.isnan(estimate.value + estimate.lower):
        return 0.0
    is_counted = estimate.effective_size is None and not method_of(estimate).allows_for_unseen
    if estimate.denominator and is_counted:
        return estimate.denominator
    ends = np.clip(
        (np.array([estimate.lower, estimate.upper]) - possible[0]) / np.ptp(possible), 0, 1
    )
    # For Wilson's limits, this sum is the root of n / (n + z^2).
    share = min((math.sqrt(ends.prod()) + math.sqrt((1 - ends).prod())) ** 2, 1 - 1e-12)
    return float(critical_value(estimate.level) ** 2 * share / (1 - share))


class Series(NamedTuple):
    """A rate in each of some periods, in order, and the effective number of cases behind each."""

    rates: Floats
    sizes: Floats

    def part(self, start: int, stop: int | None = None) -> Self:
        return type(self)(self.rates[start:stop], self.sizes[start:stop])

    @property
    def mean(self) -> float:
        return float(self.rates @ self.sizes / self.sizes.sum())

    def limits(self, wobble: float, level: float) -> Limits:
        """Return Wilson's limits of the `mean`, with the `wobble` of each period allowed for."""
        shares = self.sizes / self.sizes.sum()
        size = 1 / float(shares**2 @ (1 / self.sizes + wobble))
        return wilson(self.mean * size, size, level)

    def damped(self, wobble: float | Floats) -> Self:
        return type(self)(self.rates, self.sizes / (1 + self.sizes * wobble))

    def wobble_about(self, fitted: float | Floats, parameters: int) -> float:
        """Estimate the variance of the wobble about some fitted rates, by the method of moments."""
        left = len(self.rates) - parameters
        spread = float(_deviance(self.rates, self.sizes, fitted).sum()) - left
        total = self.sizes.sum() - parameters * (self.sizes @ self.sizes) / self.sizes.sum()
        return max(spread / total, 0.0) if left > 0 and total > 0 else 0.0

    def wobble_about_step(self, since: int) -> float:
        if not since:
            return self.wobble_about(self.mean, 1)
        levels = self.part(0, since).mean, self.part(since).mean
        return self.wobble_about(np.repeat(levels, [since, len(self.rates) - since]), 2)

    def wobble_so_far(self, rate: float | Floats, caution: float = 2) -> Floats:
        """Estimate the wobble before each period and after the last, from successive differences.

        Each difference counts by how well it shows a large wobble. The estimate starts from a usual
        one at this `rate`. With a `caution` of 2, it is raised by about its own standard error.
        """
        scale = np.broadcast_to(rate * (1 - rate), len(self.rates) + 1)
        noise = (1 / self.sizes[1:] + 1 / self.sizes[:-1]) / 2
        excess = np.diff(2 * np.arcsin(np.sqrt(self.rates))) ** 2 / 2 - noise
        large, usual = _LARGE_WOBBLE**2 * scale[2:], _USUAL_WOBBLE**2 * scale
        weights = (large / (noise + large)) ** 2
        total = 1 + np.r_[0, 0, weights.cumsum()]
        found = np.maximum((usual + np.r_[0, 0, (weights * excess).cumsum()]) / total, 0)
        return np.asarray(found + caution * np.maximum(found, usual) / np.sqrt(total))

    def damped_as_it_came(self, rate: float | Floats, caution: float = 2) -> Self:
        """Damp each period by the wobble before it, and the first ones more, as that is unsure."""
        seen = np.arange(len(self.rates) + 1)
        least = _FIRST_ERROR**2 * rate * (1 - rate) * _SETTLING / (seen + _SETTLING)
        wobble = self.wobble_so_far(rate, caution)[:-1]
        return self.damped(np.maximum(wobble, least[:-1] - 1 / self.sizes))


def _deviance(rates: Floats, sizes: Floats, fitted: float | Floats) -> Floats:
    from scipy.special import rel_entr

    fitted = np.clip(fitted, 1e-12, 1 - 1e-12)
    rates = np.clip(rates, 0, 1)
    return np.asarray(
        2 * sizes * np.maximum(rel_entr(rates, fitted) + rel_entr(1 - rates, 1 - fitted), 0)
    )


def _between(before: Series, after: Series) -> Floats:
    """Return the binomial deviance between each rate before and each rate after."""
    both = (before.rates * before.sizes + after.rates * after.sizes) / (before.sizes + after.sizes)
    return _deviance(*before, both) + _deviance(*after, both)


def _at_each_split(rates: Floats, sizes: Floats) -> Floats:
    """Return the deviance between the periods before and after each split of the last axis."""
    hits, cases = (rates * sizes).cumsum(axis=-1), sizes.cumsum(axis=-1)
    later = cases[..., -1:] - cases[..., :-1]
    before = Series(hits[..., :-1] / cases[..., :-1], cases[..., :-1])
    return _between(before, Series((hits[..., -1:] - hits[..., :-1]) / later, later))


def _cumulative(residuals: Floats, sizes: Floats) -> Floats:
    """Return Pearson's statistic at each split, but for a constant, from standardised residuals."""
    sums, cases = (residuals * np.sqrt(sizes)).cumsum(axis=-1), sizes.cumsum()
    share = cases[:-1] / cases[-1]
    return np.asarray(
        (sums[..., :-1] - share * sums[..., -1:]) ** 2 / (share * (1 - share)) / cases[-1]
    )


class Split(NamedTuple):
    """The first period after a change, the range of those that fit, and the wobble about it."""

    p: float
    since: int
    earliest: int
    latest: int
    wobble: float


def likeliest_split(series: Series, seed: int) -> Split:
    """Find the largest deviance between earlier and later periods (Worsley 1983).

    Whole periods are permuted for `p`, which so allows for wobble. It takes at least two. Periods
    that grow in size are not exchangeable, so their residuals alone are permuted too, and the
    larger p-value counts.
    """
    rng, periods = np.random.default_rng(seed), len(series.rates)
    rates, sizes = series.damped(series.wobble_about(series.mean, 1))
    residuals = (rates - rates @ sizes / sizes.sum()) * np.sqrt(sizes)

    def largest(orders: Any) -> Floats:
        whole = _at_each_split(rates[orders], sizes[orders])
        return np.array([whole.max(axis=-1), _cumulative(residuals[orders], sizes).max(axis=-1)])

    seen, as_large = largest(np.arange(periods)[None]), np.zeros(2)
    block = max(min(_AT_ONCE // periods, _PERMUTATIONS), 1)
    for start in range(0, _PERMUTATIONS, block):
        orders = np.tile(np.arange(periods), (min(block, _PERMUTATIONS - start), 1))
        as_large += (largest(rng.permuted(orders, axis=1)) >= seen * (1 - 1e-9) - 1e-12).sum(axis=1)
    found = _at_each_split(rates, sizes)
    wobble = series.wobble_about_step(int(found.argmax()) + 1)
    found = _at_each_split(*series.damped(wobble))
    fits = np.flatnonzero(found >= found.max() - _FITS_AS_WELL) + 1
    p = float(as_large.max() + 1) / (_PERMUTATIONS + 1)
    return Split(p, int(found.argmax()) + 1, int(fits[0]), int(fits[-1]), wobble)


class Detection(NamedTuple):
    """The periods of the first alarm, of the start of the fall, and of the most evidence."""

    at: int
    since: int
    peak: int


def below_floor(series: Series, floor: float, horizon: int, risk: float) -> Detection | None:
    """Detect a rate under a floor, by a mixture Shiryaev-Roberts statistic (Shin et al. 2024)."""
    rates, sizes = series.damped_as_it_came(floor)
    ratios = _ODDS_RATIOS[:, None]
    steps = sizes * ((1 - rates) * np.log(ratios) - np.log(floor + (1 - floor) * ratios))
    totals = steps.cumsum(axis=1)
    evidence = totals + np.logaddexp.accumulate(steps - totals, axis=1)
    if (found := _first_alarm(np.logaddexp.reduce(evidence), horizon, risk)) is None:
        return None
    at, peak = found
    hits, cases = (np.cumsum(each[peak::-1])[::-1][: at + 1] for each in (rates * sizes, sizes))
    fits = _deviance(hits / cases, cases, floor) * (hits / cases < floor)
    return Detection(at, int(fits.argmax()), peak)


def fall_beyond(series: Series, margin: float, horizon: int, risk: float) -> Detection | None:
    """Detect a fall of more than a margin from the earlier level, which is not known exactly.

    This is the self-starting statistic of Pollak and Siegmund (1991), in which the signed root of
    the binomial deviance stands for their normal difference.
    """
    so_far = (series.rates * series.sizes).cumsum() / series.sizes.cumsum()
    rates, sizes = series.damped_as_it_came(np.clip(np.r_[so_far[0], so_far], 0, 1), caution=3)
    hits, cases = np.r_[0, (rates * sizes).cumsum()], np.r_[0, sizes.cumsum()]
    since, end = np.triu_indices(len(cases), 1)
    since, end = since[since > 0], end[since > 0]
    before = Series(np.maximum(hits[since] / cases[since] - margin, 0), cases[since])
    later = cases[end] - cases[since]
    after = Series((hits[end] - hits[since]) / later, later)
    z = np.sign(before.rates - after.rates) * np.sqrt(_between(before, after))
    level = (before.rates * before.sizes + after.rates * later) / cases[end]
    precision = np.clip(level * (1 - level), 0, None) * before.sizes * later / cases[end]
    shifts = np.log(_ODDS_RATIOS)[:, None] * np.sqrt(precision)
    evidence = np.full((len(rates),) * 2, -np.inf)
    evidence[since, end - 1] = np.logaddexp.reduce(shifts * z - shifts**2 / 2)
    if (found := _first_alarm(np.logaddexp.reduce(evidence), horizon, risk)) is None:
        return None
    at, peak = found
    fits = np.where((end == peak + 1) & (since <= at), z, -np.inf)
    return Detection(at, int(since[fits.argmax()]), peak)


def _first_alarm(evidence: Floats, horizon: int, risk: float) -> tuple[int, int] | None:
    """Return the periods of the first alarm and of the most `evidence`, a log sum over ratios.

    With no fall, the mean statistic plus the periods left is a supermartingale that starts at the
    horizon. By Ville's inequality it ever reaches horizon / risk with a chance of at most the risk.
    """
    left = horizon - 1 - np.arange(len(evidence))
    alarms = np.flatnonzero(evidence >= np.log(len(_ODDS_RATIOS) * (horizon / risk - left)))
    if not len(alarms):
        return None
    return int(alarms[0]), int(alarms[0] + evidence[alarms[0] :].argmax())
