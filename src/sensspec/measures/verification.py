"""The measures of a partly verified table, and of rates that came without counts.

A partly verified table is three independent proportions: the share of cases that are flagged, and
the share that are truly positive among the verified cases of each call. Any measure's limits are
quantiles over draws of the three. Under weights or clusters each has its effective counts.
"""

import math
from functools import lru_cache

import numpy as np

from sensspec.counts.scarce_truth import KnownRates, PartlyVerified
from sensspec.design.proportions import share_of
from sensspec.errors import listed
from sensspec.measures.formula import Formula
from sensspec.measures.settings import Settings
from sensspec.stats.distributions import Floats, Limits, interval_hull, percentile_interval
from sensspec.stats.estimate import Estimate
from sensspec.stats.proportions import ONE_CLUSTER

DRAWS = 10_000
NO_COUNTS = "the rates came without counts"
NEEDS_PREVALENCE = "it depends on the prevalence, and none was given"


def unchecked_note(table: PartlyVerified) -> str:
    return f"no {listed(table.unchecked_calls, last='or')} result was verified"


def corrected_estimate(
    formula: Formula, table: PartlyVerified, settings: Settings, prevalence: float | None
) -> Estimate:
    """Estimate a measure with Begg and Greenes's correction for verification bias."""
    adjusted, level = formula.at(prevalence), settings.level
    if math.isnan(value := adjusted.of_table(table)):
        note = unchecked_note(table) if table.unchecked_calls else adjusted.undefined
        return Estimate(value, level=level, note=note)
    if table.degrees_of_freedom < 1:
        return Estimate(value, level=level, note=ONE_CLUSTER)
    limits = corrected_limits(adjusted, verification_counts(table, adjusted, level), settings)
    return Estimate(
        value, *interval_hull(limits, value), level, f"begg-greenes-{_limit_kind(settings)}"
    )


def verification_counts(table: PartlyVerified, formula: Formula, level: float) -> Floats:
    """Return a row for each of the three proportions, with its hits and its misses.

    Under weights or clusters they are effective counts. The three may then move together, and
    the counts are cut by as much as that adds to the variance of the measure `formula`.
    """
    sample = table.everyone
    if sample.plain:
        return np.array([table.calls, table.counts[:2], table.counts[2:]], np.float64)
    cells, influences = np.zeros((3, 2)), np.zeros((3, len(sample.count)))
    for row, (hit, within) in enumerate(table.proportions):
        if within.any():
            share, size = share_of(sample, hit, within), sample.effective_size(hit, within, level)
            # The cases of one cluster count as one, and a few light errors not as many cases.
            size = min(1.0 if math.isnan(size) else size, sample.unclustered.kish_size(within))
            cells[row] = share * size, (1 - share) * size
            influences[row] = (hit - share) * within / sample.mass[within].sum()
    shares, nudged = _perturbed_shares(cells)
    slopes = (formula.of(_masses(nudged)) - formula.of(_masses(shares))) / (
        np.diag(nudged) - shares
    )
    influences *= slopes[:, None]
    apart, together = sum(map(sample.variance, influences)), sample.variance(influences.sum(axis=0))
    return cells * apart / together if together > apart else cells


def _perturbed_shares(cells: Floats) -> tuple[Floats, Floats]:
    """Return the three shares, kept off 0 and 1, and a column for a small rise in each."""
    shares = (cells[:, 0] + 0.5) / (cells.sum(axis=1) + 1)
    return shares, shares[:, None] + np.diag(1e-3 * shares * (1 - shares))


def corrected_limits(formula: Formula, cells: Floats, settings: Settings) -> Limits:
    """Return a measure's limits from its `verification_counts`, which may be fractions."""
    counts, kind, seed = tuple(cells.ravel().tolist()), _limit_kind(settings), settings.seed
    if kind != "exact":
        return percentile_interval(formula.of(_draws(counts, kind, seed)), settings.level)
    # As in Clopper and Pearson's limits, each proportion gets one more case against the limit.
    shares, nudged = _perturbed_shares(cells)
    rises = formula.of(_masses(nudged)) > formula.of(_masses(shares))
    lower, upper = (
        percentile_interval(formula.of(_draws(counts, tuple(hits.tolist()), seed)), settings.level)
        for hits in (~rises, rises)
    )
    return lower[0], upper[1]


def _limit_kind(settings: Settings) -> str:
    return {"wilson": "mid-p", "jeffreys": "jeffreys"}.get(settings.interval, "exact")


@lru_cache(maxsize=8)
def _draws(counts: tuple[float, ...], added: str | tuple[bool, ...], seed: int) -> Floats:
    """Draw the masses of TP, FP, FN and TN, with one case added to each of the three proportions.

    `added` says in which of them it is a hit, or names the kind of limit. For mid-p limits
    (Lancaster 1961) it is a hit in half the draws. Jeffreys' half of each is too bold where a
    verified cell is empty or nearly so, which is the usual state of the misses.
    """
    rng = np.random.default_rng(seed)
    hit: Floats
    if added == "mid-p":
        hit = rng.integers(0, 2, (3, DRAWS)).astype(np.float64)
    else:
        hit = np.full((3, 1), 0.5) if added == "jeffreys" else np.array(added, np.float64)[:, None]
    hits, misses = np.reshape(counts, (3, 2)).T[:, :, None]
    drawn = rng.standard_gamma(hits + hit, (3, DRAWS))
    return _masses(drawn / (drawn + rng.standard_gamma(misses + 1 - hit, (3, DRAWS))))


def _masses(shares: Floats) -> Floats:
    flagged, right, missed = shares
    cleared = 1 - flagged
    return np.array(
        [flagged * right, flagged * (1 - right), cleared * missed, cleared * (1 - missed)]
    )


def known_estimate(formula: Formula, rates: KnownRates, prevalence: float | None) -> Estimate:
    if formula.depends_on_prevalence and not (prevalence or rates.prevalence):
        return Estimate(math.nan, note=NEEDS_PREVALENCE)
    value = formula.of_table(rates, prevalence)
    # Fifteen digits give back the rate that was typed, which the arithmetic has blurred.
    return Estimate(
        float(f"{value:.15g}"), note=formula.undefined if math.isnan(value) else NO_COUNTS
    )
