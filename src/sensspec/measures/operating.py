"""The best of one rate that a curve offers at a floor on the other."""

from bisect import bisect_left
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from sensspec.counts.curve import Curve
from sensspec.counts.scores import Scores
from sensspec.counts.table import TN, TP, Table
from sensspec.measures.formula import share_of_class
from sensspec.measures.settings import Settings
from sensspec.measures.table_intervals import table_estimate
from sensspec.measures.unseen import needs_unseen, unseen_at_floor, with_limits
from sensspec.stats.distributions import Floats, Limits, central_range, stretched
from sensspec.stats.estimate import Estimate
from sensspec.stats.proportions import ONE_CLUSTER
from sensspec.values.checks import NOBODY, Threshold

RANK_DRAWS = 4_000
_SIDES: tuple[Literal["left", "right"], ...] = "left", "right"


def masses_at(curve: Curve, threshold: Threshold) -> list[float]:
    """The masses of TP, FP, FN and TN: the table at a threshold, for when no interval is wanted."""
    sides = curve.classes
    below = [float(side.mass_below(curve.position(side, threshold))) for side in sides]
    return [sides[0].mass - below[0], sides[1].mass - below[1], *below]


def threshold_at_floor(curve: Curve, fixed: str, floor: float) -> Threshold:
    """The most sensitive threshold at a floor on specificity, or the reverse.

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
    """The other rate of the `table` at that threshold, allowing for its being found in the data.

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
        return stretched(central_range(rng.beta(hits + 0.5, cases - hits + 0.5), level), rate.value)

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
