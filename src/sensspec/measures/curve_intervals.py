"""The measures of a ROC or precision-recall curve, and the interval that each gets.

Where scores were grouped to a resolution, the positives and negatives that share a bin count as
tied, but really lay in some order. Each measure is lowest if all the bin's negatives outscored its
positives, and highest in the reverse case. An interval is widened at each end by the distance from
the value to that extreme.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sensspec.counts.curve import Curve
from sensspec.counts.scores import Scores, Sweep, influence_on_area, placements_among
from sensspec.counts.table import TN, TP, Table
from sensspec.design.sample import cluster_shape, gamma_shapes
from sensspec.kernels.ordering import BLOCK
from sensspec.kernels.threads import in_blocks
from sensspec.measures.formula import share_of_class
from sensspec.measures.settings import Settings
from sensspec.measures.table_intervals import CLASS_IN_ONE_CLUSTER, table_estimate
from sensspec.measures.unseen import (
    curves_with_unseen,
    lowered_for_gate,
    needs_unseen,
    unseen_at_floor,
    unseen_in_ranks,
    unseen_top_negative,
    widened_by_draws,
    with_limits,
)
from sensspec.stats.auc import logit_interval, logit_newcombe_auc, standardized, wald_auc
from sensspec.stats.distributions import (
    Floats,
    Limits,
    bias_corrected_range,
    critical_value,
    interval_hull,
    percentile_interval,
)
from sensspec.stats.estimate import Estimate
from sensspec.stats.proportions import ONE_CLUSTER, wilson
from sensspec.values.checks import NOBODY, Threshold

Rates: TypeAlias = tuple[Floats, Floats]

RESAMPLES = 2_000
RANK_DRAWS = 4_000
FEW_CASES = 30
_ENOUGH_TO_LINEARISE = 10
_SIDES: tuple[Literal["left", "right"], ...] = "left", "right"


def widened(estimate: Estimate, below: float, above: float, span: Limits = (0, 1)) -> Estimate:
    """Move each limit outwards by its error from binning, as far as `span` allows."""
    if not max(below, above) > 1e-15 or math.isnan(estimate.lower):
        return estimate
    lower, upper = max(estimate.lower - below, span[0]), min(estimate.upper + above, span[1])
    return replace(estimate, lower=lower, upper=upper, note=note_on_widening(max(below, above)))


def note_on_widening(amount: float) -> str:
    return f"has limits widened by up to {amount:.2g} for the resolution"


def auc_error_bound(curve: Curve) -> float:
    """Return the most that binning can have moved the AUC: half the share of pairs it tied."""
    if not (curve.step and curve.has_both_classes):
        return 0.0 if curve.has_both_classes else math.nan
    positives, negatives = (side.distinct for side in curve.classes)
    cuts, here, there = np.intersect1d(
        positives.values, negatives.values, True, return_indices=True
    )
    shares = positives.sample.mass[here] / positives.mass * ~curve.are_true_ties(cuts)
    return float(shares @ (negatives.sample.mass[there] / negatives.mass)) / 2


def with_ties_broken(curve: Curve, *, best: bool) -> Sweep:
    """Return the corners of the curve with every tie won by the positives if `best`, else lost."""
    positives, negatives = (side.distinct for side in curve.classes)
    bins = np.union1d(positives.values, negatives.values)

    def ranked(side: Scores, *, wins: bool) -> Scores:
        lead = wins & ~curve.are_true_ties(side.values)
        return replace(side, values=2 * bins.searchsorted(side.values) + lead)

    positives, negatives = ranked(positives, wins=best), ranked(negatives, wins=not best)
    return Sweep(positives, negatives, positives.values[::-1], lower=False)


def least_average_precision(curve: Curve) -> float:
    """Return a lower bound on average precision, with the negatives first in each bin.

    The bin's positives then come one by one. With k of them, after t true and f false positives,
    their PPVs add up to at least the integral of (t + x) / (t + x + f) for x from 0 to k.
    """
    tp, fp, _, _ = curve.corners.cells()
    found, before, false_positives = np.diff(tp), tp[:-1], fp[1:]
    growth = np.divide(
        found, before + false_positives, out=np.zeros_like(found), where=false_positives > 0
    )
    floors, as_tied = (
        found - false_positives * np.log1p(growth),
        found * tp[1:] / (tp[1:] + false_positives),
    )
    return float(np.where(curve.are_true_ties(curve.corners.cuts), as_tied, floors).sum() / tp[-1])


def average_precision_value(corners: Sweep, unseen: float = 0.0) -> float:
    """Return average precision: the mean PPV at the positives' scores, with no interpolation.

    `unseen` is a mass of negatives that is added above all the scores.
    """
    positives, negatives, cleared = corners.positives, corners.negatives, corners.cleared[::-1]

    def sums(block: slice) -> Floats:
        edges = positives.mass - positives.mass_below(np.arange(block.start, block.stop + 1))
        tp, fp = edges[:-1], negatives.mass - negatives.mass_below(cleared[block])
        found = tp - edges[1:]
        return np.array([(found * (tp / (tp + fp + unseen))).sum(), found.sum()])

    precise, found = np.sum(in_blocks(sums, len(positives.values), BLOCK), axis=0)
    return float(precise / found)


def average_precision_influence(sweep: Sweep) -> tuple[Floats, float]:
    """Return a case's influence by class and bin, and the variance for independent cases.

    A negative lowers the PPV at its own score and at each looser threshold. A positive raises
    those, and also adds its own PPV to the mean.
    """
    (_, found, found_squares), (_, false_positives, fp_squares) = sweep.bins()
    tp, flagged = np.cumsum(found), np.cumsum(found + false_positives)
    ppv, found_share = tp / flagged, found / flagged
    by_negative = -np.cumsum((found_share * ppv)[::-1])[::-1]
    by_positive = ppv - found @ ppv / tp[-1] + np.cumsum((found_share * (1 - ppv))[::-1])[::-1]
    spread = found_squares @ by_positive**2 + fp_squares @ by_negative**2
    return np.array([by_positive, by_negative]) / tp[-1], float(spread / tp[-1] ** 2)


def roc_vertices(corners: Sweep) -> tuple[Floats, Floats]:
    """Return the false and true positive rates at which the curve bends."""
    negatives = corners.negatives
    beyond = np.searchsorted(negatives.values, corners.cuts[::-1], "right")[::-1]
    fp = np.column_stack([negatives.mass - negatives.mass_below(beyond), corners.fp_weight])
    tp = np.concatenate([[0.0], corners.tp_weight])
    fpr = np.concatenate([[0.0], fp.ravel() / negatives.mass, [1.0]])
    return fpr, np.repeat(tp / corners.positives.mass, 2)


def partial_area(fpr: Floats, tpr: Floats, focus: str, limits: Limits) -> Floats:
    """Return the area over a range of specificity or of sensitivity, for each row of rates."""
    x, y = (fpr, tpr) if focus == "specificity" else (tpr, 1 - fpr)
    low, high = (1 - limits[1], 1 - limits[0]) if focus == "specificity" else limits
    rows = np.atleast_2d(x)  # segments that lie outside the range in every row add nothing
    first, last = np.searchsorted(rows.max(axis=0), low), np.searchsorted(rows.min(axis=0), high)
    x, y = (rate[..., max(first - 1, 0) : last + 1] for rate in (x, y))
    inside, run = np.clip(x, low, high), np.diff(x)
    middle = (inside[..., 1:] + inside[..., :-1]) / 2
    along = np.divide(middle - x[..., :-1], run, out=np.zeros_like(run), where=run > 0)
    return np.asarray((np.diff(inside) * (y[..., :-1] + along * np.diff(y))).sum(axis=-1))


@lru_cache(maxsize=1)
def drawn_rates(curve: Curve, seed: int, level: float | None) -> Rates:
    """Draw ROC curves from the posterior; return their false and true positive rates by row.

    This is the Bayesian bootstrap with half a case of each class added beyond each end, so that
    the rates at any one threshold have Jeffreys' posterior, and a perfect curve has some doubt.
    Clusters are drawn whole, and only they need the `level`.
    """
    rng, rates, sweep = np.random.default_rng(seed), [], curve.binned
    by_cluster, inflation = None, np.ones(2)
    if level is not None and (masses := curve.by_cluster(sweep, rng)) is not None:
        shape = cluster_shape(len(masses), level)
        times = rng.standard_gamma(shape, (RESAMPLES, len(masses))) / shape
        by_cluster = np.tensordot(times, masses, 1)
        inflation *= [side.effective_cases for side in curve.classes]
        inflation /= curve.area.positives, curve.area.negatives
    for side, (_, mass, square) in enumerate(
        _merged_bins(sweep) if by_cluster is None else sweep.bins()
    ):
        drawn = np.zeros((RESAMPLES, len(mass) + 3))
        if by_cluster is None:
            used = np.flatnonzero(mass > 0)
            shapes = gamma_shapes(mass[used], square[used])
            scale = mass[used] / shapes
            drawn[:, used + 2] = rng.standard_gamma(shapes, (RESAMPLES, len(used))) * scale
        else:
            drawn[:, 2:-1] = by_cluster[:, side]
        unit = square.sum() / mass.sum() * inflation[side]
        drawn[:, [1, -1]] = rng.standard_gamma(0.5, (RESAMPLES, 2)) * unit
        np.cumsum(drawn, axis=1, out=drawn)
        rates.append(drawn / drawn[:, -1:])
    return rates[1], rates[0]


def bootstrap_auc(sweep: Sweep, value: float, level: float, seed: int) -> Limits:
    """Return the percentile interval from resampling the counts of each class."""
    positives, negatives = _merged_bins(sweep)[:, 0]

    def auc(found: NDArray[Any], false_positives: NDArray[Any]) -> Floats:
        pairs = ((np.cumsum(found, axis=-1) - found / 2) * false_positives).sum(axis=-1)
        return np.asarray(pairs / (positives.sum() * negatives.sum()))

    rng = np.random.default_rng(seed)
    drawn = (rng.multinomial(int(n.sum()), n / n.sum(), RESAMPLES) for n in (positives, negatives))
    # Binning moves the AUC a little; it moves the resamples by as much.
    lower, upper = percentile_interval(auc(*drawn) + value - auc(positives, negatives), level)
    return max(lower, 0.0), min(upper, 1.0)


def _merged_bins(sweep: Sweep) -> Floats:
    """Return the bins, with neighbours of one and the same class joined, which changes no area."""
    bins = sweep.bins()
    kind = np.sign(bins[0, 0]) - np.sign(bins[1, 0])
    starts = np.flatnonzero(np.concatenate([[True], (kind[1:] != kind[:-1]) | (kind[1:] == 0)]))
    return np.add.reduceat(bins, starts, axis=-1)


def auc_estimate(curve: Curve, settings: Settings) -> Estimate:
    bound = auc_error_bound(curve)
    return widened(auc_as_grouped(curve, settings), bound, bound)


def auc_as_grouped(curve: Curve, settings: Settings) -> Estimate:
    """Return the AUC of the scores as they stand, with no allowance for a resolution."""
    area, level = curve.area, settings.level
    if area.df < 1:
        return Estimate(area.value, level=level, note=CLASS_IN_ONE_CLUSTER)
    if settings.auc_interval == "delong":
        return wald_auc(area, level, curve.variance_method)
    if settings.auc_interval == "auto":
        unsure = curve.has_uneven_weights and area.few_out_of_order
        found = logit_newcombe_auc(area, level, curve.variance_method, unsure=unsure)
        return unseen_in_ranks(curve, settings).widen(found, area.variance)
    if curve.weighted or curve.clustered:
        note = "the bootstrap here needs independent cases without weights"
        return Estimate(area.value, level=level, note=note)
    if min(area.positives, area.negatives) < 2:
        return Estimate(area.value, level=level, note="one case cannot be resampled")
    limits = bootstrap_auc(curve.binned, area.value, level, settings.seed)
    if limits[1] - limits[0] < 1e-14:
        return Estimate(area.value, level=level, note="the sample shows no variance")
    return Estimate(area.value, *interval_hull(limits, area.value), level, "bootstrap")


def average_precision_estimate(curve: Curve, settings: Settings) -> Estimate:
    value, level = average_precision_value(curve.corners), settings.level
    df, inflation = math.inf, 1.0
    influence, variance = average_precision_influence(curve.binned)
    if (of_rows := curve.variance_over_bins(curve.binned, influence)) is not None:
        if (df := curve.area.df) < 1:
            return Estimate(value, level=level, note=CLASS_IN_ONE_CLUSTER)
        alone, variance = variance, of_rows
        # With no variance to tell it by, a cluster counts as one case.
        by_auc = curve.classes[0].effective_cases / curve.area.positives
        inflation = max(variance / alone, 1.0) if value < 1 and alone > 0 else by_auc
    n = curve.classes[0].effective_cases / inflation
    if value >= 1:
        found = Estimate(1.0, *wilson(n, n, level), level, "wilson")
    else:
        # With few positives, at least the binomial variance of Boyd, Eng and Page (2013).
        variance = max(variance, value * (1 - value) / n if n < _ENOUGH_TO_LINEARISE else 0.0)
        lower, upper = logit_interval(value, variance, critical_value(level, df))
        # A sample has often drawn none of the high-scoring negatives that lower the value most.
        # So the limit falls by what half of one would cost, and to Wilson's on the positives.
        negatives = curve.classes[1]
        half = negatives.mass / negatives.effective_cases / 2 * inflation
        lower *= average_precision_value(curve.corners, half) / value
        lower = min(lower, wilson(value * n, n, level)[0])
        found = Estimate(value, lower, upper, level, "linearised-logit")
    if any(unseen := unseen_in_ranks(curve, settings)):
        # An unseen negative outscores all the positives, and the rest of the doubt remains.
        fall = value - average_precision_value(curve.corners, unseen_top_negative(curve, settings))
        margin = math.hypot(value - found.lower, critical_value(level) * fall)
        limits = unseen.limits(value, variance, level)
        found = with_limits(found, *limits, max(value - margin, 0.0))
    if not curve.step:
        return found
    most = average_precision_value(with_ties_broken(curve, best=True))
    return widened(found, value - least_average_precision(curve), most - value)


def drawn_estimate(
    curve: Curve,
    settings: Settings,
    statistic: Callable[[Floats, Floats], Floats],
    scaled: Callable[[float], float] = float,
) -> Estimate:
    """Estimate any `statistic` of a curve's false and true positive rates (the last axis).

    It must lie between 0 and 1, and rise as the curve does. `scaled` is applied last.
    """
    value, level = float(statistic(*roc_vertices(curve.corners))), settings.level
    if curve.clustered and curve.area.df < 1:
        return Estimate(scaled(value), level=level, note=CLASS_IN_ONE_CLUSTER)
    # Binning moves the statistic a little; it moves the draws by as much.
    shift = value - statistic(*curve.binned.rates())
    rates = drawn_rates(curve, settings.seed, level if curve.clustered else None)
    draws, plain = statistic(*rates) + shift, not (curve.weighted or curve.clustered)
    limits = (
        percentile_interval(draws, level) if plain else bias_corrected_range(draws, value, level)
    )
    found = Estimate(value, *interval_hull(limits, value), level, "bayesian-bootstrap")
    if others := [statistic(*each) + shift for each in curves_with_unseen(*rates, curve, settings)]:
        found = widened_by_draws(found, others)
    lower, upper = scaled(found.lower), scaled(found.upper)
    found = replace(found, value=scaled(value), lower=lower, upper=upper)
    if not curve.step:
        return found
    least, most = (
        scaled(float(statistic(*roc_vertices(with_ties_broken(curve, best=b)))))
        for b in (False, True)
    )
    return widened(found, found.value - least, most - found.value, (scaled(0), scaled(1)))


def partial_auc_estimate(curve: Curve, settings: Settings, *, standardize: bool) -> Estimate:
    assert settings.partial is not None
    focus, span = settings.partial

    def scaled(raw: float) -> float:
        raw = min(max(raw, 0.0), span[1] - span[0])
        return standardized(raw, span) if standardize else raw

    return drawn_estimate(curve, settings, partial(partial_area, focus=focus, limits=span), scaled)


def auc_bounds(found: Estimate, curve: Curve, settings: Settings) -> Estimate:
    """Widen an AUC for a gate. The methods asked for by name are too narrow on few cases."""
    if settings.auc_interval == "auto":
        return lowered_for_gate(found, curve, settings)
    if min(curve.area.positives, curve.area.negatives) >= FEW_CASES:
        return found
    usual = auc_estimate(curve, replace(settings, auc_interval="auto"))
    lower, upper = interval_hull((found.lower, found.upper), usual.lower, usual.upper)
    note = f"under {FEW_CASES} cases in a class, so no narrower than the default bounds"
    return replace(found, lower=lower, upper=upper, note=note)


def auc_influence(own: Curve, judged: Curve) -> Iterable[Floats]:
    """Return the influence on one curve's AUC of each positive, and each negative, of another."""
    (positives, negatives), auc = judged.classes, judged.area.value
    if judged is own:
        return influence_on_area(positives, negatives, auc)
    high, low = (side.values.astype(positives.values.dtype, copy=False) for side in own.classes)
    of_positives = (placements_among(high, negatives) - auc) / positives.mass
    return of_positives, (1 - auc - placements_among(low, positives)) / negatives.mass


def precision_influence(own: Curve, judged: Curve) -> Iterator[Floats]:
    """Yield the influence on `judged`'s average precision of each class's scores in `own`."""
    cuts, by_bin = judged.binned.cuts[::-1], average_precision_influence(judged.binned)[0]
    for side, influence in zip(own.classes, by_bin, strict=True):
        starts = side.values.astype(cuts.dtype, copy=False).searchsorted(cuts)
        yield np.repeat(influence[::-1], np.diff(starts, append=len(side.values)))


def masses_at(curve: Curve, threshold: Threshold) -> list[float]:
    """Return the masses of TP, FP, FN and TN at a threshold, without building a `Table`."""
    sides = curve.classes
    below = [float(side.mass_below(curve.position(side, threshold))) for side in sides]
    return [sides[0].mass - below[0], sides[1].mass - below[1], *below]


def threshold_at_floor(curve: Curve, fixed: str, floor: float) -> Threshold:
    """Return the most sensitive threshold with specificity at least `floor`, or the reverse.

    Both rates are monotone, so a few binary searches find it without building the curve.
    """
    positives, negatives = curve.classes
    cuts, least = positives.values, floor - curve.slack

    def cleared(position: int) -> float:
        if position == len(cuts):
            return negatives.mass
        return float(negatives.mass_below(int(negatives.values.searchsorted(cuts[position]))))

    if fixed == "specificity":
        needed = least * negatives.mass
    else:
        allowed = (1 - least) * positives.mass
        positions = range(len(cuts) + 1)
        beyond = bisect_left(positions, True, key=lambda i: positives.mass_below(i) > allowed)
        needed = cleared(beyond - 1)
    best = bisect_left(range(len(cuts)), needed, key=cleared)
    return NOBODY if best == len(cuts) else curve.threshold_of(cuts[best])


def rate_at_floor(
    curve: Curve, table: Table, fixed: str, floor: float, settings: Settings
) -> Estimate:
    """Estimate sensitivity at a fixed specificity, or the reverse, with the threshold's error.

    The true threshold is a quantile of one class, so its rank among that class's scores is
    binomial. Each draw takes a rank, then the other class's rate there from Jeffreys' posterior.
    """
    by_negatives, level = fixed == "specificity", settings.level
    rate = table_estimate(share_of_class(TP if by_negatives else TN), table, settings)
    if table.degrees_of_freedom < 1:
        return replace(rate, lower=np.nan, upper=np.nan, method=None, note=ONE_CLUSTER)
    sides = zip(curve.classes, _effective_sizes(table, level), strict=True)
    (held, size), (free, cases) = list(sides)[:: -1 if by_negatives else 1]
    rng, size = np.random.default_rng(settings.seed), max(round(size), 1)

    def ranks(least: float) -> NDArray[np.int64]:
        # The quantile lies between two neighbouring scores, and either is as likely to be nearer.
        rank = rng.binomial(size, least if by_negatives else 1 - least, RANK_DRAWS)
        return np.sort(rank + np.arange(RANK_DRAWS) % 2)  # searching in order is much faster

    def limits(rank: NDArray[np.int64], side: Literal["left", "right"]) -> Limits:
        cleared = np.searchsorted(free.values, _quantiles(held, (rank - 0.5) / size), side)
        below = np.select([rank < 1, rank > size], [0.0, 1.0], free.mass_below(cleared) / free.mass)
        hits = (1 - below if by_negatives else below) * cases
        return interval_hull(
            percentile_interval(rng.beta(hits + 0.5, cases - hits + 0.5), level), rate.value
        )

    rank, side = ranks(floor), _SIDES[by_negatives]
    lower, upper = limits(rank, side)
    if curve.step:  # the best threshold may lie inside a bin, past all its cases of this class
        upper = max(upper, limits(rank, _SIDES[not by_negatives])[1])
    found = replace(rate, lower=lower, upper=upper, method="order-statistic")
    if not needs_unseen(table.sample, settings):
        return found
    # The cases seen must make up for the errors of an unseen cluster.
    if errors := unseen_at_floor(share_of_class(TN if by_negatives else TP), table, settings):
        lower = limits(ranks(min(floor * (1 + errors), 1)), side)[0]
    return with_limits(found, lower, rate.lower, rate.upper)


def _effective_sizes(table: Table, level: float) -> list[float]:
    """Return the effective sample size of each class.

    Both are smaller where the clusters that are hard for one class are hard for the other.
    """
    a, b = (
        table.sample.cluster_totals(share_of_class(x).gradient(table.masses)[table.cell])
        for x in (TP, TN)
    )
    correlation = float(a @ b / np.linalg.norm(a) / np.linalg.norm(b)) if a @ b > 0 else 0.0
    return [size / (1 + correlation) for size in table.effective_sizes(level)]


def _quantiles(scores: Scores, shares: Floats) -> NDArray[Any]:
    if scores.sample.weight is None:
        index = np.clip((shares * scores.cases).astype(np.int64), 0, scores.cases - 1)
        return np.asarray(scores.at_rank(index))
    running = scores.mass_below(np.arange(1, len(scores.values)))
    return scores.values[np.searchsorted(running, shares * scores.mass)]
