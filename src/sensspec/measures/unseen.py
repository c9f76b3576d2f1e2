"""Our own allowance for a unit that the sample has missed. `conventional` turns all of it off.

A variance that comes from the sample makes one that lacks the hard cluster, the heavy miss or the
rare error look both better and surer than it should. So each limit must also hold with one more
unit added against it. This adapts what Fay and Feuer (1997) do for weighted rates.

The module has three parts: how large the unit is, how it widens each kind of interval, and the
stricter bounds of a gate. docs/methods/ has the same formulas, and every constant here was
chosen by the simulations in benchmarks/coverage.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from statistics import NormalDist
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from sensspec.counts.curve import Curve
from sensspec.counts.matrix import Matrix
from sensspec.counts.models import A_CELLS, B_CELLS, ClassCurves, CurvePair, MatrixPair, TablePair
from sensspec.counts.scores import Scores
from sensspec.counts.table import NEGATIVES, POSITIVES, Cells, Table, among
from sensspec.design.proportions import PairedProportions, SampledProportion
from sensspec.design.sample import Sample, drawn_shares, greatest_by, totals_by
from sensspec.kernels.counting import Codes, Mask
from sensspec.measures.formula import Formula
from sensspec.measures.settings import Settings
from sensspec.stats.auc import AucStatistics, auc_limits, standardized
from sensspec.stats.differences import tango, wald_difference
from sensspec.stats.distributions import (
    Floats,
    Limits,
    beta_quantile,
    critical_value,
    interval_hull,
    normal_cdf,
    percentile_interval,
    two_sided_p,
)
from sensspec.stats.estimate import Estimate
from sensspec.stats.methods import WITH_UNSEEN, method_of
from sensspec.stats.proportions import clopper_pearson

_LEVEL = 0.95  # of the limits that size a unit, whatever level is asked for
_DRAWS = 10_000
_SAME_WEIGHT = 0.99  # weights in a ratio nearer to 1 differ by no design
_NEIGHBOURS = 5  # cases on either side of a rank, whose weights show how it was sampled
_CLEAR_CORRELATION, _LARGEST_CLUSTER = 2.0, 3.0  # in standard errors, and in large clusters
_ENDS: tuple[Literal["left", "right"], ...] = "left", "right"


# How large the unit is.


class Part(NamedTuple):
    """The fraction of a unit's mass that goes against a statistic.

    Where errors are rare everywhere, even a hard unit has few. At an error rate e, the fraction is
    therefore min(`most`, Phi(Phi^-1(e) + `shift`)), where Phi is the normal distribution function.
    """

    most: float
    shift: float = math.inf

    def at(self, error_rate: float) -> float:
        if math.isinf(self.shift) or not 0 < error_rate < 1:
            return self.most
        return min(self.most, normal_cdf(NormalDist().inv_cdf(error_rate) + self.shift))


class UnitSize(NamedTuple):
    """An unseen unit is a part of the heaviest case or of a large cluster, whichever is more."""

    of_case: Part
    of_cluster: Part

    def mass(self, heaviest: Any, cluster: Any, error_rate: float = 1.0) -> Any:
        """Return the unit's mass. `error_rate` is the upper limit of the share of cases like it."""
        parts = self.of_case.at(error_rate), self.of_cluster.at(error_rate)
        return np.maximum(parts[0] * heaviest, parts[1] * cluster)


# A hard unit is seldom wholly out of order, and a hard cluster is seldom hard for one model alone.
IN_RATES = UnitSize(Part(0.75), Part(0.55, 0.7))
IN_RATE_DIFFERENCES = UnitSize(Part(0.75), Part(0.15))
_IN_RATE_AT_FLOOR = IN_RATES._replace(of_case=Part(0))
_IN_RANKS = UnitSize(Part(0.5, 1.2), Part(0.25, 1.0))
_IN_GATE_ON_RANKS = _IN_RANKS._replace(of_cluster=Part(0.5, 1.0))
_IN_RANK_DIFFERENCES = UnitSize(Part(0.2), Part(0.06))
_IN_PRECISION = UnitSize(Part(0.0), Part(0.12))
_IN_GATE_ON_PLAIN_AUC = 0.75  # of one case of the smaller class
_OF_COSTLIEST_CLUSTER = 0.25
IN_COST_DIFFERENCES = 0.5  # the part of an unseen loss that may be one model's alone


class Unseen(NamedTuple):
    """The mass of the unit that would lower a statistic, and of the one that would raise it.

    Each is a share of the mass that the statistic is a mean over. With both 0, nothing is widened.
    """

    below: float = 0.0
    above: float = 0.0

    def times(self, factor: float) -> Self:
        return type(self)(self.below * factor, self.above * factor)

    def limits(self, value: float, variance: float, level: float) -> Limits:
        """Return the limits of a mean of values from 0 to 1, with the unit added against each."""
        tail = (1 - level) / 2
        lower = _lower_limit(value, variance, self.below, tail)
        return lower, 1 - _lower_limit(1 - value, variance, self.above, tail)

    def widen(self, found: Estimate, variance: float) -> Estimate:
        """Stretch the interval of such a mean to those limits."""
        if not any(self) or math.isnan(found.lower):
            return found
        return with_limits(found, *self.limits(found.value, variance, found.level))


def needs_unseen(sample: Sample, settings: Settings) -> bool:
    """Say whether a report's intervals get the allowance: only weights and clusters need it."""
    return not (settings.conventional or settings.is_unweighted or sample.plain)


def _large_cluster_mass(sample: Sample, within: Mask) -> float:
    """Return sum(m^3) / sum(m^2) over the masses m of the clusters, or 0 if there are none."""
    masses = sample.cluster_totals(within)
    if not masses.any():
        return 0.0
    squares = (masses / masses.max()) ** 2
    return float(squares @ masses / squares.sum())


def _hard_cluster_mass(sample: Sample, within: Mask, errors: Mask) -> float:
    """Return the mass of a large cluster, or more if the larger ones clearly have more errors.

    The cluster that the sample lacks is then both larger and harder than any in it.
    """
    z = sample.size_correlation(within, errors)
    times = float(np.clip(1 + z - _CLEAR_CORRELATION, 1, _LARGEST_CLUSTER))
    return times * _large_cluster_mass(sample, within)


def _conventional_limits(sample: Sample, hit: Mask, within: Mask) -> Limits:
    """Return the limits of a proportion that size an unseen cluster; 0 and 1 if there is none."""
    if not sample.is_clustered or sample.units(within) < 2:
        return 0.0, 1.0
    found = SampledProportion.of(sample, hit, within).estimate(_LEVEL)
    return found.lower, found.upper


def _unseen_in_mean(size: UnitSize, sample: Sample, within: Mask, limits: Limits) -> Unseen:
    """Size the unit like the cases `within`, for a mean of theirs that has these limits."""
    masses = sample.heaviest[within].max(), _large_cluster_mass(sample, within)
    shares = (size.mass(*masses, rate) for rate in (1 - limits[0], limits[1]))
    return Unseen(*map(float, shares)).times(1 / sample.mass[within].sum())


def unseen_among(sample: Sample, hit: Mask, within: Mask, settings: Settings) -> Unseen:
    """Size the unit for a proportion of any cases."""
    if not (needs_unseen(sample, settings) and within.any()):
        return Unseen()
    return _unseen_in_mean(IN_RATES, sample, within, _conventional_limits(sample, hit, within))


def _heaviest_in_cells(table: Table) -> Floats:
    """Return, for each cell, the most that a case might weigh which the sample has missed there.

    It is as heavy as any of its true class, or as the other three cells imply. But cases are often
    sampled by their call, as when all the flagged are reviewed and few others. Where both classes
    show that, the heavy cases of the other call say nothing of this one.
    """
    seen, masses = np.array(table.counts) > 0, np.zeros(4)
    heaviest = greatest_by(table.sample.heaviest, table.cell, 4)
    mean = table.masses / np.maximum(table.counts, 1)
    relative = mean if table.relative_weights is None else table.relative_weights
    for cell in range(4):
        same_call, same_class, opposite = cell ^ 1, cell ^ 2, cell ^ 3
        masses[cell] = heaviest[cell]
        if seen[opposite]:
            implied = relative[same_call] / relative[opposite] * mean[same_class]
            masses[cell] = max(masses[cell], implied)
        lighter = heaviest[[cell, same_call]] < _SAME_WEIGHT * mean[[same_class, opposite]]
        if not (seen[same_call] and lighter.all()):
            masses[cell] = max(masses[cell], heaviest[same_class])
    return masses


@lru_cache(maxsize=8)  # the rates and the draws of one table ask for the same
def _masses_in_table(size: UnitSize, table: Table, hits: Cells, within: Cells) -> Unseen:
    sample, inside, heaviest = table.sample, among(table.cell, within), _heaviest_in_cells(table)
    lower, upper = _conventional_limits(sample, among(table.cell, hits), inside)

    def mass(cells: Cells, rate: float) -> float:
        cluster = _hard_cluster_mass(sample, inside, among(table.cell, cells))
        return float(size.mass(max(heaviest[cell] for cell in cells), cluster, rate))

    return Unseen(mass(tuple(c for c in within if c not in hits), 1 - lower), mass(hits, upper))


def unseen_in_table(
    rate: Formula, table: Table, settings: Settings, size: UnitSize = IN_RATES
) -> Unseen:
    """Size the unit for a proportion of a 2x2 table."""
    if not (needs_unseen(table.sample, settings) and table.cases_in(rate.within)):
        return Unseen()
    masses = _masses_in_table(size, table, rate.hits, rate.within)
    return masses.times(1 / table.masses[list(rate.within)].sum())


def unseen_in_cells(table: Table, settings: Settings, size: UnitSize = IN_RATES) -> Floats | None:
    """Return the unit's mass in each cell of a table that is to be drawn."""
    if not needs_unseen(table.sample, settings):
        return None
    masses = np.zeros(4)
    for side in (POSITIVES, NEGATIVES):
        masses[list(side)] = _masses_in_table(size, table, side[:1], side)[::-1]
    return masses


def unseen_at_floor(fixed: Formula, table: Table, settings: Settings) -> float:
    """Return the share of errors that an unseen cluster adds to the rate that has a floor."""
    return unseen_in_table(fixed, table, settings, _IN_RATE_AT_FLOOR).below


def _is_sampled_densely(pair: TablePair) -> Mask:
    """Say, for each kind of paired case, whether the sample shows that such cases are light.

    They are if all that either model flags was reviewed. If only one model's flags were, a case
    that only the other flags is heavy, and the sample may hold none.
    """
    assert pair.joint is not None
    kind, sample = pair.joint
    if sample.weight is None:
        return np.ones(8, bool)
    by_calls = greatest_by(sample.heaviest, kind, 8).reshape(4, 2)  # a column for each true class
    of_class = _heaviest_in_cells(pair.a).reshape(2, 2).max(axis=0)
    light = (by_calls < _SAME_WEIGHT * of_class).all(axis=1) & by_calls.any(axis=1)
    return np.repeat(light, 2)


def unseen_in_pair(rate: Formula, pair: TablePair, settings: Settings) -> Unseen:
    """Size the unit that only one of two models hits, for a paired difference in a proportion."""
    if not needs_unseen(pair.a.sample, settings):
        return Unseen()
    a, b = (unseen_in_table(rate, x, settings, IN_RATE_DIFFERENCES) for x in (pair.a, pair.b))
    # A loss is a miss of the first model and a hit of the second, so it weighs as one of those.
    hit_a, hit_b = (among(each, rate.hits) for each in (A_CELLS, B_CELLS))
    sparse = among(A_CELLS, rate.within) & ~_is_sampled_densely(pair)
    loss, gain = (max if sparse[x].any() else min for x in (hit_b & ~hit_a, hit_a & ~hit_b))
    return Unseen(loss(a.below, b.above), gain(a.above, b.below))


def unseen_in_paired_cells(pair: TablePair, settings: Settings) -> Floats | None:
    """Return the unit's mass in each kind of paired case. It is 0 where the models agree."""
    a, b = (unseen_in_cells(x, settings, IN_RATE_DIFFERENCES) for x in (pair.a, pair.b))
    if a is None or b is None:
        return None
    lighter, heavier = np.sort([a[A_CELLS], b[B_CELLS]], axis=0)
    return np.asarray(np.where(_is_sampled_densely(pair), lighter, heavier) * (A_CELLS != B_CELLS))


def unseen_in_classes(matrix: Matrix, case: Floats, size: UnitSize) -> Floats:
    """Return the unit's mass in each class of a matrix, given that of one effective `case`."""
    sample, truth, classes = matrix.sample, matrix.truth, matrix.size
    right, everyone = truth == matrix.prediction, np.ones(len(truth), bool)
    cases, mass, squares, wrong, wrong_squares = (
        np.bincount(truth, x, classes)
        for x in (
            sample.count,
            sample.mass,
            sample.squares,
            sample.mass * ~right,
            sample.squares * ~right,
        )
    )
    # A cluster's cases fall in all the classes, and in each they weigh as its other cases do. The
    # draws add two wrong cases, so each stands for half of it.
    relative = mass / np.maximum(cases, 1) / (mass.sum() / cases.sum())
    cluster = _hard_cluster_mass(sample, everyone, ~right) / 2 * relative
    errors = 1 - _conventional_limits(sample, right, everyone)[0]
    unit = np.maximum(
        case, size.mass(greatest_by(sample.heaviest, truth, classes), cluster, errors)
    )
    # Where the errors are the heavy cases, every class's rate is biased upward, and the biases add.
    seen = cases > 0
    bias = np.mean(wrong_squares[seen] / squares[seen] - wrong[seen] / mass[seen])
    return np.asarray(unit + classes * max(float(bias), 0.0) * case)


def _weight_near(scores: Scores, rank: int) -> float:
    """Return the typical weight of the cases near a rank, and of all that are tied to them."""
    ranks = np.clip([rank - _NEIGHBOURS, rank + _NEIGHBOURS], 0, scores.cases - 1)
    low, high = scores.at_rank(ranks)
    start, stop = scores.values.searchsorted(low), scores.values.searchsorted(high, "right")
    return scores.typical_weight(slice(start, stop))


def _weight_if_sampled_by_score(own: Scores, other: Scores, *, high: bool) -> float:
    """Return what a case past this class's last score would weigh, by the other class's rise."""
    last, size = own.cases - 1 if high else 0, len(other.values)
    position = int(other.values.searchsorted(own.at_rank(last), _ENDS[high]))
    beyond = slice(position, size) if high else slice(0, position)
    if beyond.start == beyond.stop:
        return 0.0
    # The other class is read just inside, where both have cases that were sampled alike.
    inside = int(other.count_below(position)) + (-_NEIGHBOURS - 1 if high else _NEIGHBOURS)
    return _weight_near(own, last) * other.typical_weight(beyond) / _weight_near(other, inside)


def _weight_if_sampled_by_another_test(own: Scores, other: Scores, *, high: bool) -> float:
    """Return such a case's weight, if weights rise over the whole range as the other class's do."""
    near, theirs = (_weight_near(x, 0 if high else x.cases - 1) for x in (own, other))
    position = other.values.searchsorted(other.at_rank(other.cases // 2), _ENDS[not high])
    return near * other.typical_weight(slice(position, None) if high else slice(position)) / theirs


def _heaviest_in_half(scores: Scores, *, high: bool) -> float:
    middle = scores.at_rank(scores.cases // 2)
    start, stop = (int(scores.values.searchsorted(middle, end)) for end in _ENDS)
    return scores.heaviest_between(*((start, len(scores.values)) if high else (0, stop)))


def _unseen_in_curve(curve: Curve, settings: Settings, size: UnitSize) -> Floats:
    """Return the unit's share of the positives and of the negatives (columns) of a curve.

    The first row is for a unit that is out of order, and the second for one that is in order. It
    weighs as the heaviest case in that half of its class's scores. A sample can lack every heavy
    positive, so one that is out of order can also weigh what the other class's weights imply.
    """
    shares = np.zeros((2, 2))
    is_even = settings.is_unweighted or not (curve.has_uneven_weights or curve.clustered)
    if settings.conventional or is_even:
        return shares
    lower, upper = auc_limits(curve.area, _LEVEL)
    for index, (own, other) in enumerate((curve.classes, curve.classes[::-1])):
        high, cluster = bool(index), 0.0
        heaviest = _heaviest_in_half(own, high=high)
        if curve.has_uneven_weights:
            implied = _weight_if_sampled_by_score, _weight_if_sampled_by_another_test
            heaviest = max(heaviest, *(weight(own, other, high=high) for weight in implied))
        if curve.rows:
            positive, _, sample = curve.rows
            cluster = _large_cluster_mass(sample, positive != high)
        in_order = size.mass(_heaviest_in_half(own, high=not high), cluster, upper)
        shares[:, index] = size.mass(heaviest, cluster, 1 - lower) / own.mass, in_order / own.mass
    return shares


def unseen_in_ranks(curve: Curve, settings: Settings) -> Unseen:
    """Size the unit for an AUC, or for average precision."""
    return Unseen(*_unseen_in_curve(curve, settings, _IN_RANKS).max(axis=1).tolist())


def unseen_top_negative(curve: Curve, settings: Settings) -> float:
    """Return the mass of unseen negatives that outscore every positive, for average precision."""
    return float(_unseen_in_curve(curve, settings, _IN_PRECISION)[0, 1] * curve.classes[1].mass)


def unseen_in_class_aucs(
    model: ClassCurves, area: AucStatistics, settings: Settings, *, is_pooled: bool
) -> Unseen:
    """Size the unit for an average of AUCs. A case moves its own class's; a cluster, them all."""
    truth, sample = model.truth, model.sample
    if not needs_unseen(sample, settings):
        return Unseen()
    limits, present = auc_limits(area, _LEVEL), np.unique(truth[sample.mass > 0])
    whole = _unseen_in_mean(_IN_RANKS, sample, np.ones(len(truth), bool), limits)
    if is_pooled:
        return whole
    own = [
        _unseen_in_mean(_IN_RANKS, sample, truth == x, limits).times(1 / len(present))
        for x in present
    ]
    return Unseen(*np.max([*own, whole.times(sample.is_clustered)], axis=0).tolist())


def unseen_loss(sample: Sample, truth: Mask, losses: Floats, settings: Settings) -> float:
    """Return what an unseen error adds to a mean cost, given each entry's loss if it were one."""
    if settings.conventional:
        return 0.0
    costliest = max(float(sample.cluster_totals(losses * side).max()) for side in (truth, ~truth))
    return max(float((sample.heaviest * losses).max()), _OF_COSTLIEST_CLUSTER * costliest)


def unseen_fraction_in_risks(settings: Settings) -> float:
    """Return the part of one more unit for a measure of probabilities.

    It is a half as in Jeffreys' limits, or where exact ones are asked for, a whole one.
    """
    if settings.conventional:
        return 0.0
    return 1.0 if settings.interval == "clopper-pearson" else 0.5


# How the unit widens an interval.


def with_limits(found: Estimate, *limits: float) -> Estimate:
    """Stretch an interval to the limits that an unseen unit gives, and name the method so."""
    lower, upper = interval_hull((found.lower, found.upper), *limits)
    return replace(found, lower=lower, upper=upper, method=WITH_UNSEEN.get(str(found.method)))


def _lower_limit(value: float, variance: float, share: float, tail: float) -> float:
    """Return the quantile of a beta distribution whose moments have a unit of zeros added."""
    mean = value / (1 + share)
    spread = (variance + (share * mean) ** 2) / (1 + share) ** 2
    if not (0 < mean < 1 and spread > 0):
        return value
    size = mean * (1 - mean) / spread
    return beta_quantile(tail, mean * size, (1 - mean) * size)


def widened_by_draws(found: Estimate, draws: Iterable[Floats]) -> Estimate:
    """Stretch an interval to those of further sets of draws, each with one unit added."""
    return with_limits(
        found, *(end for each in draws for end in percentile_interval(each, found.level))
    )


def curves_with_unseen(
    fpr: Floats, tpr: Floats, curve: Curve, settings: Settings
) -> Iterator[tuple[Floats, Floats]]:
    """Yield the drawn curves with half a unit of each class out of order, and then in order."""
    if not (shares := _unseen_in_curve(curve, settings, _IN_RANKS) / 2).any():
        return
    drawn = np.random.default_rng([settings.seed, 1]).standard_exponential((2, len(fpr), 1))

    def added(rate: Floats, share: Floats, *, first: bool) -> Floats:
        moved = (rate + share * first) / (1 + share)
        moved[:, 0], moved[:, -1] = 0, 1
        return moved

    for worse, each in zip((True, False), shares, strict=True):
        positives, negatives = drawn * np.reshape(each, (2, 1, 1))
        yield added(fpr, negatives, first=worse), added(tpr, positives, first=not worse)


def widened_paired(found: Estimate, paired: PairedProportions, unseen: Unseen) -> Estimate:
    """Stretch a paired difference in proportions to Tango's limits with a unit lost, or gained."""
    if not any(unseen):
        return found
    variance, level = paired.variance(found.level), found.level

    def with_loss(gained: float, lost: float, share: float) -> Estimate:
        gained, lost = gained / (1 + share), (lost + share) / (1 + share)
        larger = (variance + (share * (1 + gained - lost)) ** 2) / (1 + share) ** 2
        spread = gained + lost - (gained - lost) ** 2
        size = spread / larger if spread > 0 and larger > 0 else 1 / share
        return tango(gained * size, lost * size, size, level)

    worse = with_loss(paired.gained, paired.lost, unseen.below)
    better = with_loss(paired.lost, paired.gained, unseen.above)
    against = worse if paired.gained > paired.lost else better
    p = max(found.p or 0, against.p or 0) if against.value > 0 else 1.0
    return replace(with_limits(found, worse.lower, -better.lower), p=p)


def widened_auc_difference(
    found: Estimate, pair: CurvePair, variance: float, bias: float, settings: Settings
) -> Estimate:
    """Stretch a difference of AUCs for a unit in which one model is wholly wrong."""
    curves, sign = (pair.a, pair.b), math.copysign(1, found.value)
    share = max(float(_unseen_in_curve(x, settings, _IN_RANK_DIFFERENCES)[0].max()) for x in curves)
    if not share or math.isnan(found.lower + variance):
        return found
    df = min(each.area.df for each in curves)
    less, more = (
        wald_difference(found.value + side * share, variance + share**2, found.level, "", bias, df)
        for side in (-sign, sign)
    )
    p = max(found.p or 0, less.p or 0) if less.value * sign > 0 else 1.0
    return replace(with_limits(found, less.lower, less.upper, more.lower, more.upper), p=p)


def widen_for_unverified_calls(
    difference: Estimate, formula: Formula, pair: TablePair, settings: Settings
) -> Estimate:
    """Widen a difference between two partly verified tables for the truths that were not seen.

    Each combination of the two calls keeps its mass, and its share of positives is drawn as for
    one table. So a combination with few verified cases may hold positives though none was found.
    """
    assert pair.joint is not None
    kind, sample = pair.joint
    masses, squares = (np.bincount(kind, x, 8).reshape(4, 2) for x in (sample.mass, sample.squares))
    totals = masses.sum(axis=1, keepdims=True)
    effective = masses * totals / np.maximum(squares.sum(axis=1, keepdims=True), 1e-300)
    rng = np.random.default_rng(settings.seed)
    hit = rng.integers(0, 2, (4, 1, _DRAWS))
    drawn = rng.standard_gamma(effective[..., None] + np.concatenate([hit, 1 - hit], axis=1))
    drawn = (drawn / drawn.sum(axis=1, keepdims=True) * totals[..., None]).reshape(8, _DRAWS)
    a, b = (formula.of(totals_by(drawn.T, cells, 4).T) for cells in (A_CELLS, B_CELLS))
    with np.errstate(invalid="ignore"):  # both may be infinite
        draws = a - b
    if math.isnan(difference.lower) or np.isnan(draws).all():
        return difference
    p = min(2 * float(min(np.mean(draws <= 0), np.mean(draws >= 0))), 1.0)
    found = with_limits(difference, *percentile_interval(draws, settings.level))
    return replace(found, p=max(difference.p or 0.0, p), p_exact=None)


def widen_for_unverified_rates(auc: Estimate, rates: Sequence[Estimate]) -> Estimate:
    """Widen the AUC of partly verified scores, or a difference in it, by the doubt in the rates.

    The scores show no variance for a kind of error that no verified case makes, and the intervals
    of sensitivity and specificity allow for one. The AUC of calls alone is the mean of those two.
    """
    below = math.hypot(*(rate.value - rate.lower for rate in rates)) / 2
    above = math.hypot(*(rate.upper - rate.value for rate in rates)) / 2
    if math.isnan(auc.lower + below + above):
        return auc
    least, value = 0.0 if auc.p is None else -1.0, auc.value
    found = with_limits(auc, max(value - below, least), min(value + above, 1.0))
    if auc.p is None or not (margin := below if value > 0 else above):
        return found
    return replace(found, p=max(auc.p, two_sided_p(value / margin * critical_value(auc.level))))


# The bounds of a gate. Draws with half a case in every cell are right on average, but where errors
# are few they pass a model at its limit too often. Clopper and Pearson's limit is that of draws
# with one whole case against it and none for it. These functions carry that over to other measures.


def unseen_in_gate(curve: Curve, settings: Settings) -> Unseen:
    """Size the unit for the bounds of an AUC. More of a hard cluster goes against a pass."""
    below = float(_unseen_in_curve(curve, settings, _IN_GATE_ON_RANKS)[0].max())
    return unseen_in_ranks(curve, settings)._replace(below=below)


def unseen_in_plain_gate(area: AucStatistics) -> Unseen:
    return Unseen(below=_IN_GATE_ON_PLAIN_AUC / min(area.positives, area.negatives))


def lowered_for_gate(found: Estimate, curve: Curve, settings: Settings) -> Estimate:
    """Lower the bound of an AUC for an unseen unit, also where the cases count alike."""
    if settings.conventional:
        return found
    area = curve.area
    if not any(unseen := unseen_in_gate(curve, settings)):
        unseen = unseen_in_plain_gate(area)
    return with_limits(found, unseen.limits(found.value, area.variance, found.level)[0])


def share_of_a_case(model: ClassCurves, kind: str) -> float:
    """Return the most that one effective case weighs in this kind of average of AUCs."""
    if kind != "macro":
        return float(model.sample.squares.sum() / float(model.sample.mass.sum()) ** 2)
    sizes = [x.classes[0].effective_cases for x in model.curves.values() if x.classes[0].cases]
    return 1 / len(sizes) / min(sizes)


def average_auc_bounds(found: Estimate, share: float, settings: Settings) -> Estimate:
    """Lower the bound of an average of AUCs for a case of this `share`; raise it by half of one."""
    if settings.conventional or math.isnan(found.lower):
        return found
    error = min(found.value - found.lower, found.upper - found.value) / critical_value(found.level)
    lower = Unseen(below=share).limits(found.value, error**2, found.level)[0]
    return with_limits(found, lower, min(found.upper + share / 2, 1.0))


def with_lost_case(found: Estimate, share: float, settings: Settings) -> Estimate:
    """Widen a change in AUC for a case of this `share` that only one model has wholly wrong.

    A release that breaks on a few cases shows no variance until the sample holds one of them.
    """
    if settings.conventional or math.isnan(found.lower):
        return found
    value, z = found.value, critical_value(found.level)
    margin = share + math.hypot(max(found.upper - value, value - found.lower), z * share)
    return with_limits(found, max(value - margin, -1.0), min(value + margin, 1.0))


def average_precision_bounds(found: Estimate, curve: Curve, settings: Settings) -> Estimate:
    """Stretch average precision to Clopper and Pearson's limits on the positives."""
    if settings.conventional:
        return found
    positives = curve.classes[0].effective_cases
    return with_limits(found, *clopper_pearson(found.value * positives, positives, found.level))


def partial_auc_bounds(
    found: Estimate, curve: Curve, settings: Settings, *, standardize: bool
) -> Estimate:
    """Move each limit of a partial AUC out by the most that one case can change it."""
    if settings.conventional or settings.partial is None:
        return found
    focus, (low, high) = settings.partial
    across, along = (
        x.effective_cases for x in curve.classes[:: 1 if focus == "specificity" else -1]
    )
    width = high - low
    scaled: Any = partial(standardized, limits=(low, high)) if standardize else float
    step = scaled(min(max(width / across, 1 / along), width)) - scaled(0)
    limits = max(found.lower - step, scaled(0)), min(found.upper + step, scaled(width))
    return with_limits(found, *limits)


def table_bounds(
    formula: Formula,
    counts: Table | TablePair,
    usual: Callable[[], Estimate],
    settings: Settings,
    prevalence: float | None,
) -> Estimate:
    """Return the bounds of a drawn measure of a table, or of its difference in a pair.

    Under weights or clusters the `usual` limits count too, as they have an allowance of their own.
    """
    tables = (counts.a, counts.b) if isinstance(counts, TablePair) else (counts,)
    value, *others = (formula.of_table(table, prevalence) for table in tables)
    value -= sum(others)
    found = Estimate(value, value, value, settings.level, "dirichlet")
    if settings.conventional or math.isnan(value) or not tables[0].sample.plain:
        found = usual()
        if math.isnan(found.lower) or settings.conventional:
            return found
    return with_limits(found, *cell_limits(formula, counts, settings, prevalence))


def cell_limits(
    formula: Formula,
    counts: Table | TablePair,
    settings: Settings,
    prevalence: float | None,
    times: float = 1,
) -> Limits:
    """Return a gate's limits for a table, or a pair's difference. `times` scales plain counts."""
    table, joint = (counts.a, counts.joint) if isinstance(counts, TablePair) else (counts, None)
    cell, sample = joint or (table.cell, table.sample)
    level, unit = settings.level, table.case_masses(settings.level)
    unit = unit[A_CELLS] if joint else unit
    if sample.plain:
        cases = tuple((np.bincount(cell, sample.count, len(unit)) * times).tolist())
        return _plain_limits(formula, prevalence, cases, settings.seed, level)
    return _limits(
        _draws_with_a_case(formula.at(prevalence), cell, sample, unit, settings.seed, level), level
    )


@lru_cache(maxsize=1 << 12)  # many small groups share few tables
def _plain_limits(
    formula: Formula, prevalence: float | None, cases: tuple[float, ...], seed: int, level: float
) -> Limits:
    return _limits(_plain_draws(formula, prevalence, cases, seed), level)


@lru_cache(maxsize=1)
def _plain_draws(
    formula: Formula, prevalence: float | None, cases: tuple[float, ...], seed: int
) -> list[Floats]:
    cell, unit = np.arange(len(cases)), np.ones(len(cases))
    return _draws_with_a_case(
        formula.at(prevalence), cell, Sample(np.array(cases)), unit, seed, math.nan
    )


def _limits(draws: Sequence[Floats], level: float) -> Limits:
    return percentile_interval(draws[0], level)[0], percentile_interval(draws[1], level)[1]


def _draws_with_a_case(
    formula: Formula, cell: Codes, sample: Sample, unit: Floats, seed: int, level: float
) -> list[Floats]:
    """Return draws of the measure for its lower limit, and draws for its upper limit.

    The cell that counts most against the limit gets one case of `unit` mass, and each other cell a
    part of one in proportion to how much it counts against it.
    """
    measure, rng = partial(_measure_of, formula), np.random.default_rng(seed)
    seen = (np.bincount(cell, sample.mass, len(unit)) + unit / 2)[:, None]
    moved = measure((seen + np.diag(unit)) / seen.sum()) - measure(seen / seen.sum())
    priors = (harm / (harm.max() or 1) for harm in np.maximum([-moved, moved], 0))
    return [measure(drawn_shares(cell, sample, x, unit, None, rng, level)[0]) for x in priors]


def _measure_of(formula: Formula, cells: Floats) -> Floats:
    """Return the measure of four cells, or its difference in the eight of a pair."""
    if len(cells) == 4:
        return formula.of(cells)
    a, b = (formula.of(np.eye(4)[:, side] @ cells) for side in (A_CELLS, B_CELLS))
    with np.errstate(invalid="ignore"):
        return np.asarray(a - b)


def matrix_bounds(
    estimate: Callable[[Matrix], Estimate], matrix: Matrix, settings: Settings
) -> Estimate:
    """Return a gate's bounds, with one more case of the smallest class called wrong or right."""
    cases = _with_one_more_case(matrix, matrix.truth, matrix.sample)
    others = (
        Matrix(matrix.classes, truth, np.r_[matrix.prediction, predicted], sample)
        for truth, sample, predicted, _ in cases
    )
    return _widened(estimate(matrix), map(estimate, others), settings)


def matrix_change_bounds(
    estimate: Callable[[MatrixPair], Estimate], pair: MatrixPair, settings: Settings
) -> Estimate:
    """Bound a difference, with one more case of the smallest class that one model has right."""
    assert pair.joint is not None
    truths, first, second, seen = pair.joint

    def others() -> Iterator[Estimate]:
        for truth, sample, one, other in _with_one_more_case(pair.a, truths, seen):
            calls = np.r_[first, one], np.r_[second, other]
            a, b = (Matrix(pair.a.classes, truth, predicted, sample) for predicted in calls)
            yield estimate(MatrixPair(a, b, (truth, *calls, sample)))

    return _widened(estimate(pair), others(), settings)


def _with_one_more_case(
    matrix: Matrix, truth: Codes, sample: Sample
) -> Iterator[tuple[Codes, Sample, int, int]]:
    """Yield the truth and sample with one more case, and its two calls in each order.

    It is mistaken for the next smallest class, or among ordered ones for the farthest. Clusters
    have a larger unseen unit of their own.
    """
    size = len(matrix.labels)
    counts, masses = (np.bincount(truth, x, size)[:size] for x in (sample.count, sample.mass))
    if sample.is_clustered or len(present := np.flatnonzero(counts)) < 2:
        return
    right, wrong = present[np.argsort(counts[present], kind="stable")[:2]].tolist()
    if matrix.classes.ordered:
        wrong = int(present[np.abs(present - right).argmax()])
    case, weight = Sample(np.ones(1, np.int64)), masses[[right]] / counts[right]
    more = Sample.joined(
        [sample.unclustered, case if sample.weight is None else case.scaled(weight)]
    )
    yield np.r_[truth, right], more, wrong, right
    yield np.r_[truth, right], more, right, wrong


def _widened(found: Estimate, others: Iterator[Estimate], settings: Settings) -> Estimate:
    if settings.conventional or not method_of(found).is_drawn:
        return found
    return with_limits(found, *(end for each in others for end in (each.lower, each.upper)))
