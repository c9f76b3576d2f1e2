"""Published formulas, written out slowly and plainly. Nothing here comes from sensspec."""

import math

import numpy as np
from scipy import optimize, stats


def z_of(level):
    return stats.norm.ppf((1 + level) / 2)


def limits_of(estimate):
    return estimate.lower, estimate.upper


def accepted_range(excess, value, low, high):
    """The stretch around `value` on which `excess` is negative."""
    return tuple(optimize.brentq(excess, value, end, xtol=1e-12) for end in (low, high))


def likeliest(chances, counts, low, high):
    """The parameter at which the `chances` of the cells make their `counts` most likely."""
    return optimize.minimize_scalar(
        lambda x: -sum(n * math.log(p) for n, p in zip(counts, chances(x), strict=True)),
        bounds=(low, high),
        method="bounded",
        options={"xatol": 1e-12},
    ).x


def miettinen_nurminen(x1, n1, x2, n2, level):
    """The score interval of x1 / n1 - x2 / n2 (Miettinen and Nurminen 1985)."""
    value, z = x1 / n1 - x2 / n2, z_of(level)

    def excess(d):
        counts = x1, n1 - x1, x2, n2 - x2
        p2 = likeliest(lambda p: (p + d, 1 - p - d, p, 1 - p), counts, max(0, -d), min(1, 1 - d))
        variance = (p2 + d) * (1 - p2 - d) / n1 + p2 * (1 - p2) / n2
        return (value - d) ** 2 - z**2 * variance * (n1 + n2) / (n1 + n2 - 1)

    return accepted_range(excess, value, -0.9999, 0.9999)


def tango(gains, losses, n, level, correction=0):
    """The score interval of a paired difference (Tango 1998), with a `correction` in cases."""
    value, z = (gains - losses) / n, z_of(level)

    def excess(d):
        counts = gains, losses, n - gains - losses
        lost = likeliest(lambda q: (q + d, q, 1 - 2 * q - d), counts, max(0, -d), (1 - d) / 2)
        return max(abs(value - d) - correction / n, 0) ** 2 - z**2 * (2 * lost + d * (1 - d)) / n

    return accepted_range(excess, value, -0.9999, 0.9999)


def clopper_pearson(hits, n, risk):
    """The exact bounds that each leave out `risk`."""
    lower = stats.beta.ppf(risk, hits, n - hits + 1) if hits else 0.0
    return lower, stats.beta.isf(risk, hits + 1, n - hits) if hits < n else 1.0


def holm(ps):
    steps = [(p, (len(ps) - rank) * p) for rank, p in enumerate(sorted(ps))]
    return [min(1, max(scaled for q, scaled in steps if q <= p)) for p in ps]


def wins(truth, score):
    """For each positive and negative: 1 if they are in order, a half if tied, else 0."""
    truth, score = np.asarray(truth, bool), np.asarray(score, float)
    return (np.sign(score[truth][:, None] - score[~truth]) + 1) / 2


def delong(pairs):
    """The mean of a table of `wins`, and its variance (DeLong et al. 1988)."""
    return pairs.mean(), sum(pairs.mean(1 - a).var(ddof=1) / pairs.shape[a] for a in (0, 1))


def newcombe(auc, m, n, level):
    """The score interval of an AUC (Newcombe 2006, method 5)."""
    z = z_of(level)

    def excess(t):
        shape = 1 + ((m + n) / 2 - 1) * ((1 - t) / (2 - t) + t / (1 + t))
        return (t - auc) ** 2 - z**2 * t * (1 - t) * shape / (m * n)

    if auc == 1:
        return optimize.brentq(excess, 0, 1 - 1e-9), 1.0
    return accepted_range(excess, auc, 0, 1)


def auc_interval(pairs, level):
    """DeLong's interval on the logit scale, widened to Newcombe's under 200 cases a class."""
    auc, variance = delong(pairs)
    wide = newcombe(auc, *pairs.shape, level)
    if variance == 0:
        return wide
    reach = z_of(level) * math.sqrt(variance) / (auc * (1 - auc))
    lower, upper = (1 / (1 + (1 - auc) / auc * math.exp(x)) for x in (reach, -reach))
    return (lower, upper) if min(pairs.shape) >= 200 else (min(lower, wide[0]), max(upper, wide[1]))


def effective_size(values, level, weight=None, cluster=None, units=None):
    """The independent cases that give a mean this precision (Korn and Graubard 1998).

    `units` is the number of clusters in the whole study, if these cases lie in only some.
    """
    values = np.asarray(values, float)
    share = np.ones(len(values)) if weight is None else np.asarray(weight, float)
    share, apart = share / share.sum(), values - np.average(values, weights=share)
    unit = np.arange(len(values)) if cluster is None else np.unique(cluster, return_inverse=True)[1]
    totals = np.bincount(unit, share * apart)
    units = units or len(totals)
    variance = (totals**2).sum() * units / (units - 1)
    t_cases, t_units = stats.t.ppf((1 + level) / 2, [len(values) - 1, len(totals) - 1])
    return (share * apart**2).sum() / variance * (t_cases / t_units) ** 2


def with_unseen_miss(rate, variance, share, risk):
    """The lower bound of docs/methods/designs.md for a rate, with a miss of this `share`."""
    mean = rate / (1 + share)
    size = mean * (1 - mean) * (1 + share) ** 2 / (variance + (share * mean) ** 2)
    return stats.beta.ppf(risk, mean * size, (1 - mean) * size)


def facing_q(values, limits, level):
    """Cochran's Q at its least, where each error is read from the limit that faces the centre."""
    values, (lower, upper) = np.asarray(values), np.transpose(limits)

    def q(centre):
        reach = np.where(values > centre, values - lower, upper - values)
        return (((values - centre) / reach * z_of(level)) ** 2).sum()

    bounds = values.min(), values.max()
    return optimize.minimize_scalar(q, bounds=bounds, options={"xatol": 1e-12}).fun
