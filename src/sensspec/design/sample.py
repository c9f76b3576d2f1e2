"""How cases were sampled, and the uncertainty that follows from it.

Variances are linearised (Binder 1983): to first order a statistic is a sum over cases of *mass*
(weight, or else count) times *influence*, the change in the statistic for one more unit of mass
like that case. Its variance is then that of a sum of independent units, which are the clusters if
there are any.
"""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sensspec.errors import InputError, counted, option
from sensspec.kernels.counting import Codes, Mask, count_combinations
from sensspec.stats.distributions import Floats, Limits, critical_value
from sensspec.stats.methods import WITH_UNSEEN

DRAWS = 10_000
_MOST_DRAWN_CLUSTERS = 1_000
_BLOCK, _FEW_CELLS = 1 << 20, 4
_ONE = np.int64(1).tobytes()


@dataclass(frozen=True, eq=False)
class Sample:
    """The sampling design of a set of *entries*, each of which stands for `count` like cases.

    With sampling weights, an entry has the sum of its cases' `weight` and of their `square`s, and
    the `largest` of the weights unless they are all the same. With clusters, it lies in one
    `cluster` of the `clusters` that the whole study has. With strata, it lies in one `stratum`, and
    `strata_sizes` has the number of clusters, or else of cases, that the whole study has in each.
    """

    count: NDArray[np.int64]
    weight: Floats | None = None
    square: Floats | None = None
    cluster: Codes | None = None
    clusters: int = 0
    largest: Floats | None = None
    stratum: Codes | None = None
    strata_sizes: NDArray[np.int64] | None = None

    @staticmethod
    def ones(size: int) -> NDArray[np.int64]:
        """Return counts of one case each, as a view that takes no memory."""
        return np.ndarray(size, np.int64, _ONE, strides=(0,))

    @classmethod
    def of_differences(
        cls, count: NDArray[np.int64], weight: Floats, square: Floats, largest: Floats
    ) -> Self:
        """Build a sample from differences of sums, lifting squares that rounding left too small."""
        square = np.maximum(square, weight**2 / np.maximum(count, 1))
        return cls(count, weight, square, largest=largest)

    @property
    def single(self) -> bool:
        """Whether each entry is known to be one case, because the counts came from `ones`."""
        return self.count.strides == (0,)

    @property
    def cases(self) -> int:
        return len(self.count) if self.single else int(self.count.sum())

    @property
    def plain(self) -> bool:
        """Whether the cases have neither weights nor clusters."""
        return self.weight is None and self.cluster is None

    @property
    def is_clustered(self) -> bool:
        return self.cluster is not None

    @property
    def needs_rows(self) -> bool:
        """Whether a variance needs more than each cell's totals, so that entries must be kept."""
        return self.cluster is not None or self.stratum is not None

    @property
    def unclustered(self) -> Self:
        """The same entries as independent cases, with no clusters and no strata."""
        return replace(self, cluster=None, clusters=0, stratum=None, strata_sizes=None)

    def stratified(self, stratum: Codes) -> Self:
        """Return the whole study's sample, with each entry in one of the strata 0, 1, ..."""
        if self.cluster is None:
            sizes = np.bincount(stratum, self.count).astype(np.int64)
            return replace(self, stratum=stratum, strata_sizes=sizes)
        of_cluster = self._strata_of_clusters(stratum)
        if spanning := len(np.unique(self.cluster[of_cluster[self.cluster] != stratum])):
            raise InputError(
                f"{counted(spanning, 'cluster')} of {self.clusters:,} would lie in several strata, "
                f"and a cluster is sampled within one. If each stratum numbers its clusters anew, "
                f"give {option('cluster')} a column that tells them all apart. If cases were "
                f"stratified within their clusters, drop {option('strata')}."
            )
        return replace(self, stratum=stratum, strata_sizes=np.bincount(of_cluster))

    def _strata_of_clusters(self, stratum: Codes) -> Codes:
        found = np.zeros(self.clusters, np.intp)
        found[self.cluster] = stratum
        return found

    @property
    def mass(self) -> NDArray[Any]:
        """What each entry adds to a rate: its weight, or else its count."""
        return self.count if self.weight is None else self.weight

    @property
    def squares(self) -> NDArray[Any]:
        """Each entry's sum of squared weights, or else its count."""
        return self.count if self.square is None else self.square

    @property
    def heaviest(self) -> NDArray[Any]:
        """The weight of each entry's heaviest case."""
        if self.weight is None:
            return self.ones(len(self.count))
        if self.largest is not None:
            return self.largest
        return self.weight if self.single else self.weight / np.maximum(self.count, 1)

    def take(self, index: Codes) -> Self:
        """Return the entries at `index`, which holds positions or is a mask."""
        size = int(np.count_nonzero(index)) if index.dtype == bool else len(index)
        count = self.ones(size) if self.single else self.count[index]
        weight, square, cluster, largest, stratum = (
            None if part is None else part[index]
            for part in (self.weight, self.square, self.cluster, self.largest, self.stratum)
        )
        design = cluster, self.clusters, largest, stratum, self.strata_sizes
        return type(self)(count, weight, square, *design)

    @classmethod
    def joined(cls, samples: Sequence[Self]) -> Self:
        """Concatenate samples without clusters, which are all weighted or all not."""
        single = all(each.single for each in samples)
        counts = [each.count for each in samples]
        count = cls.ones(sum(map(len, counts))) if single else np.concatenate(counts)
        if samples[0].weight is None:
            return cls(count)
        weight = np.concatenate([each.mass for each in samples])
        square = np.concatenate([each.squares for each in samples])
        largest = None if single else np.concatenate([each.heaviest for each in samples])
        return cls(count, weight, square, largest=largest)

    def scaled(self, factor: Floats) -> Self:
        """Return the sample with the weights of each entry multiplied by its `factor`."""
        weight, square = self.mass * factor, self.squares * factor**2
        return replace(self, weight=weight, square=square, largest=self.heaviest * factor)

    def inflated(self, effect: float) -> Self:
        """Return an unclustered sample with every variance multiplied by a design `effect`."""

        def times(values: NDArray[Any], factor: float) -> Floats:
            if values.strides == (0,):  # all alike, and still in no memory
                return np.broadcast_to(values[:1] * factor, values.shape)
            return np.asarray(values * factor)

        square, largest = times(self.squares, effect), times(self.heaviest, effect)
        return type(self)(self.count, times(self.mass, 1.0), square, largest=largest)

    def check_addable(self, other: Self) -> None:
        if (self.weight is None) != (other.weight is None):
            raise InputError(
                "A weighted table adds only to another weighted one. Weight both or none."
            )
        if self.clusters or other.clusters:
            raise InputError(
                "Tables of clustered cases cannot be added, as a cluster may lie in both. "
                "Give all the rows to one job."
            )

    def weighs_as(self, other: Self) -> bool:
        """Return whether two samples of the same entries have equal weights, but for rounding."""
        return (self.weight is None, self.clusters) == (other.weight is None, other.clusters) and (
            self.count.shape == other.count.shape
            and np.allclose([self.mass, self.squares], [other.mass, other.squares], 1e-12, 0)
        )

    def pooled(self, cell: Codes, cells: int) -> tuple[Codes, Self]:
        """Add up the entries that share a cell, cluster and stratum; give the cell of each sum."""
        group = self.stratum if self.cluster is None else self.cluster
        size = cells * (
            self.clusters or (1 if self.strata_sizes is None else len(self.strata_sizes))
        )
        key = cell if group is None else group.astype(np.int64) * cells + cell
        keys = None
        if size > 4 * len(key) + 1024:
            keys, key = np.unique(key, return_inverse=True)
        if self.single and keys is None and len(key) > _BLOCK:
            count = count_combinations([key], [size])
        else:
            count = np.bincount(key, None if self.single else self.count).astype(np.int64)
        used = count.nonzero()[0]
        if self.plain and keys is None:
            return used, type(self)(count[used], clusters=self.clusters)
        weight, square = (
            None if part is None else np.bincount(key, part)[used].astype(np.float64)
            for part in (self.weight, self.square)
        )
        largest = None if weight is None else greatest_by(self.heaviest, key, len(count))[used]
        group, cell = np.divmod(used if keys is None else keys[used].astype(np.int64), cells)
        cluster, stratum = None if self.cluster is None else group, None
        if self.stratum is not None:
            stratum = group if cluster is None else self._strata_of_clusters(self.stratum)[group]
        design = cluster, self.clusters, largest, stratum, self.strata_sizes
        return cell, type(self)(count[used], weight, square, *design)

    def units(self, within: Mask | None = None) -> int:
        """Count the independent units with a case `within`: clusters, or else cases."""
        where = slice(None) if within is None else within
        if self.cluster is None and self.single and within is not None:
            return int(np.count_nonzero(within))
        if self.cluster is None:
            return self.cases if within is None else int(self.count[within].sum())
        return int(np.count_nonzero(np.bincount(self.cluster[where])))

    @property
    def clusters_present(self) -> int | None:
        """The number of clusters that these entries lie in; None if the cases are independent."""
        return None if self.cluster is None else self.units()

    @property
    def degrees_of_freedom(self) -> float:
        """The design's degrees of freedom: clusters less strata, or infinite without clusters."""
        return self.degrees_of_freedom_in(None)

    def degrees_of_freedom_in(self, *classes: Mask | None) -> float:
        """Return the fewest degrees of freedom among those `classes` that have cases."""
        if self.cluster is None:
            return math.inf
        return min((self.free_units(each) for each in classes if self.units(each)), default=0) - 1

    def free_units(self, within: Mask | None = None) -> int:
        """Return one more than the degrees of freedom of the design, in the cases `within`.

        Each further stratum among those cases costs one, as in R's survey, but one always remains.
        A stratum of one unit has no mean of its own, and costs none.
        """
        units = self.units(within)
        if self.stratum is None or self.strata_sizes is None or units < 2:
            return units
        present = np.unique(self.stratum[... if within is None else within])
        strata = int(np.count_nonzero(self.strata_sizes[present] > 1))
        return max(units - max(strata - 1, 0), 2)

    def shrinkage(self, level: float, within: Mask | None = None) -> float:
        """Return the factor by which few degrees of freedom cut an effective sample size."""
        cases = self.cases if within is None else int(self.count[within].sum())
        return shrinkage(cases, self.free_units(within), level) if self.needs_rows else 1.0

    def cluster_totals(self, values: NDArray[Any]) -> Floats:
        """Return each cluster's sum of mass times `values`. Without clusters there is one 0."""
        if self.cluster is None:
            return np.zeros(1)
        return np.bincount(self.cluster, self.mass * values).astype(np.float64, copy=False)

    def size_correlation(self, within: Mask, errors: Mask) -> float:
        """Return the z statistic of the correlation between clusters' log sizes and error rates."""
        if self.cluster is None:
            return 0.0
        cluster, count = self.cluster[within], self.count[within]
        cases, wrong = (np.bincount(cluster, each) for each in (count, count * errors[within]))
        sizes, rates = np.log(cases[cases > 0]), wrong[cases > 0] / cases[cases > 0]
        if len(sizes) < 2 or min(np.ptp(sizes), np.ptp(rates)) < 1e-9:
            return 0.0
        return float(np.corrcoef(sizes, rates)[0, 1] * math.sqrt(len(sizes) - 1))

    def extreme_effects(self, influence: Floats) -> Limits:
        """Return the most that one more unit like these could lower a statistic, and raise it."""
        effects = self.cluster_totals(influence) if self.is_clustered else self.heaviest * influence
        return float(effects.min()), float(effects.max())

    def variance(self, influence: Floats) -> float:
        """Return the linearised variance of a statistic. It is NaN with under two units."""
        if self.needs_rows:
            return float(np.maximum(self.covariance(influence[:, None]), 0).item())
        units = self.units()
        return self.spread(influence) * units / (units - 1) if units > 1 else math.nan

    def covariance(self, influence: Floats) -> Floats:
        """Return the covariance of several statistics, from a column of influence for each."""
        if self.cluster is None:
            units, totals = self.units(), influence * np.sqrt(self.squares)[:, None]
        else:
            units = self.clusters
            totals = np.column_stack([self.cluster_totals(each) for each in influence.T])
        if self.stratum is None or self.strata_sizes is None or units < 2:
            return np.asarray(totals.T @ totals * (units / (units - 1) if units > 1 else math.nan))
        # A stratum's units vary about their own mean; a lone unit, about that of all the strata.
        sizes, of_unit = self.strata_sizes, self.stratum
        if self.cluster is not None:
            of_unit = self._strata_of_clusters(self.stratum)[: len(totals)]
        factors = sizes / np.maximum(sizes - 1, 1)
        sums = np.array([np.bincount(self.stratum, self.mass * x, len(sizes)) for x in influence.T])
        between = sums * (factors / sizes * (sizes > 1)) @ sums.T
        return np.asarray(totals.T * factors[of_unit] @ totals - between)

    def two_sample_variance(self, influence: Floats, positive: Mask) -> float:
        """Return the variance of a statistic of two classes, with each class's own n / (n - 1).

        For an AUC or a paired difference this is DeLong's, and under clusters Obuchowski's (1997).
        """
        sides = positive, ~positive
        units = [self.units(side) for side in sides]
        if min(units) < 2:
            return math.nan
        if self.stratum is not None:
            return self.variance(influence)
        if self.cluster is None:
            spread = np.square(influence)
            if not self.single or self.weight is not None:
                spread *= self.squares
            spreads, shared = [float(np.einsum("i,i", spread, side)) for side in sides], 0.0
        else:
            totals = [self.cluster_totals(influence * side) for side in sides]
            spreads = [float(total @ total) for total in totals]
            shared = 2 * float(totals[0] @ totals[1]) * self.clusters / (self.clusters - 1)
        variance = shared + sum(s * n / (n - 1) for s, n in zip(spreads, units, strict=True))
        return variance if variance > 1e-28 else 0.0

    def spread(self, influence: Floats) -> float:
        """Return the sum over cases of (weight * influence) squared."""
        if self.single and self.weight is None:
            return float(np.einsum("i,i", influence, influence))
        return float(self.squares @ influence**2)

    def kish_size(self, within: Mask) -> float:
        """Return Kish's effective sample size, which needs the units' weights and no variance."""
        if self.weight is None:
            return float(self.units(within))
        weight = self.weight[within]
        if self.cluster is None:
            return float(weight.sum() ** 2 / self.squares[within].sum())
        return float(weight.sum() ** 2 / (np.bincount(self.cluster[within], weight) ** 2).sum())

    def precision(self, values: NDArray[Any], within: Mask) -> tuple[float, bool]:
        """Return the effective sample size of the mean of `values`, and whether they vary.

        The size is NaN for a single cluster, and Kish's where the data show no variance.
        """
        units = self.units(within)
        if self.plain or units == 0:
            return float(units), False
        if units == 1 and self.cluster is not None:
            return math.nan, False
        share = self.mass * within / self.mass[within].sum()
        apart = (values - share @ values) * within
        each = float(share @ apart**2)
        variance = self.variance(apart / self.mass[within].sum())
        if np.ptp(values[within].astype(np.int8)) == 0 or not variance > 1e-20 * each:
            return self.kish_size(within), False
        return each / variance, True

    def effective_size(self, values: NDArray[Any], within: Mask, level: float) -> float:
        """Return the effective sample size of a mean, cut for few degrees of freedom."""
        size, has_variance = self.precision(values, within)
        return size * self.shrinkage(level, within) if has_variance else size

    def cluster_inflation(self, values: NDArray[Any], level: float) -> float:
        """Return how many times the clusters cut the effective size of a mean; at least once."""
        if self.cluster is None:
            return 1.0
        everyone = np.ones(len(values), bool)
        alone, own = (x.effective_size(values, everyone, level) for x in (self.unclustered, self))
        return max(alone / own, 1.0)

    def pooled_for_draws(
        self, cell: Codes, cells: int, rng: np.random.Generator
    ) -> tuple[Codes, Self]:
        """Pool entries for the bootstrap, after merging very many clusters at random into fewer.

        That keeps the variance, and the time of the draws no longer grows with the clusters.
        """
        if self.stratum is not None:  # draws ignore strata, which errs on the side of caution
            return replace(self, stratum=None, strata_sizes=None).pooled_for_draws(cell, cells, rng)
        if self.cluster is None or self.units() <= _MOST_DRAWN_CLUSTERS:
            return self.pooled(cell, cells)
        found, unit = np.unique(self.cluster, return_inverse=True)
        dealt = (rng.permutation(len(found)) % _MOST_DRAWN_CLUSTERS)[unit]
        return replace(self, cluster=dealt, clusters=_MOST_DRAWN_CLUSTERS).pooled(cell, cells)

    def by_cluster(self, cell: Codes, cells: int, rng: np.random.Generator) -> Floats:
        """Return the mass in each cell, with a row for each cluster of `pooled_for_draws`."""
        cell, sample = self.pooled_for_draws(cell, cells, rng)
        assert sample.cluster is not None
        found, unit = np.unique(sample.cluster, return_inverse=True)
        masses = np.zeros((len(found), cells))
        masses[unit, cell] = sample.mass
        return masses

    def draws(self, rng: np.random.Generator, number: int, level: float) -> Iterator[Floats]:
        """Yield Bayesian-bootstrap draws of the entries' masses, a row for each, in blocks.

        For plain counts the shares follow Dirichlet(counts).
        """
        mass = self.mass.astype(np.float64)
        unit: slice | Codes
        if self.cluster is None:
            shape, unit = gamma_shapes(mass, self.squares), slice(None)
            scale = mass / shape
        else:
            found, unit = np.unique(self.cluster, return_inverse=True)
            shape = np.full(len(found), cluster_shape(len(found), level))
            scale = mass / shape[0]
        rows = max(1, _BLOCK // max(len(mass), 1))
        for start in range(0, number, rows):
            size = min(rows, number - start), len(shape)
            drawn = rng.standard_gamma(shape, size)
            yield drawn[:, unit] * scale


def shrinkage(cases: float, units: float, level: float) -> float:
    """Return Korn and Graubard's (1998) factor on an effective size, for few degrees of freedom."""
    return (critical_value(level, cases - 1) / critical_value(level, units - 1)) ** 2


def cluster_shape(clusters: int, level: float) -> float:
    """Return the gamma shape of a cluster's drawn mass, which widens draws as Student's t would."""
    spread = (critical_value(level, clusters - 1) / critical_value(level)) ** 2
    return (clusters - 1) / clusters / spread


def gamma_shapes(mass: Floats, squares: NDArray[Any]) -> Floats:
    """Return the gamma shape of each entry's drawn mass: its Kish effective sample size.

    Rounded, because NumPy draws shapes just under, at and over 1 in three different ways: the
    last bit of a weight would otherwise change every draw.
    """
    shapes: Floats = np.maximum(mass / np.maximum(squares / mass, 1e-16 * mass), 1.0)
    return shapes.round(4)


def totals_by(draws: Floats, cell: Codes, cells: int) -> Floats:
    """Sum each row of `draws` by the `cell` of its entries."""
    index = np.arange(len(draws))[:, None] * cells + cell
    totals = np.bincount(index.ravel(), draws.ravel(), len(draws) * cells)
    return totals.reshape(-1, cells).astype(np.float64, copy=False)


def greatest_by(values: NDArray[Any], cell: Codes, cells: int) -> Floats:
    """Return the greatest of the `values` in each cell, or 0 where it has none."""
    greatest = np.zeros(cells)
    index = cell.view(np.uint8) if cell.dtype == bool else cell  # numbers of cells, not a mask
    np.maximum.at(greatest, index, values.astype(np.float64, copy=False))
    return greatest


def drawn_shares(
    cell: Codes,
    sample: Sample,
    prior: Floats,
    unit: Floats,
    unseen: Floats | None,
    rng: np.random.Generator,
    level: float,
) -> list[Floats]:
    """Draw the cells' shares (rows) from their posterior, with `prior` cases of `unit` mass.

    More sets of draws follow the first: one for each cell whose `unseen` unit outweighs its prior,
    in which that unit takes the prior's place.
    """
    if sample.plain:  # the same distribution from one draw a cell
        shape = np.bincount(cell, sample.count, len(prior)) + prior
        found = [rng.standard_gamma(shape, (DRAWS, len(prior)))]
    else:
        cell, sample = sample.pooled_for_draws(cell, len(prior), rng)
        seen = _drawn_totals(cell, len(prior), sample, rng, level)
        found = [seen + rng.standard_gamma(prior, (DRAWS, len(prior))) * unit]
        for index, mass in enumerate(() if unseen is None else unseen):
            if mass > prior[index] * unit[index]:
                found.append(found[0].copy())
                found[-1][:, index] = seen[:, index] + rng.standard_exponential(DRAWS) * mass
    return [np.ascontiguousarray((x / x.sum(axis=1, keepdims=True)).T) for x in found]


def _drawn_totals(
    cell: Codes, cells: int, sample: Sample, rng: np.random.Generator, level: float
) -> Floats:
    """Return `DRAWS` draws of the mass in each cell."""
    if sample.cluster is None or cells > _FEW_CELLS:
        return np.concatenate([totals_by(x, cell, cells) for x in sample.draws(rng, DRAWS, level)])
    masses = sample.by_cluster(cell, cells, rng)
    shape, state = cluster_shape(len(masses), level), json.dumps(rng.bit_generator.state)
    factors, rng.bit_generator.state = _cluster_factors(state, len(masses), shape)
    return np.asarray(factors @ (masses / shape))


@lru_cache(maxsize=1)
def _cluster_factors(state: str, clusters: int, shape: float) -> tuple[Floats, Any]:
    """Draw each cluster's factor from a generator's `state`, and return the state after that.

    The tables of one curve start from one seed and have the same clusters, so they share these.
    """
    rng = np.random.default_rng()
    rng.bit_generator.state = json.loads(state)
    return rng.standard_gamma(shape, (DRAWS, clusters)), rng.bit_generator.state


def drawn_method(sample: Sample, *, with_unseen: bool = False) -> str:
    """Return the name of the method whose limits are quantiles of draws of this sample."""
    name = "dirichlet" if sample.plain else "bayesian-bootstrap"
    return WITH_UNSEEN[name] if with_unseen else name
