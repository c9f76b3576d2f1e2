"""Groups whose cases lie in the same clusters, so that their statistics are correlated."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from sensspec.design.sample import Sample
from sensspec.kernels.counting import Codes
from sensspec.stats.distributions import Floats


class ClusterEffects(NamedTuple):
    """The `clusters` that hold a group's cases, and the `effects` of each on its statistic."""

    clusters: Codes
    effects: Floats

    @classmethod
    def of(cls, sample: Sample, influence: Floats) -> Self | None:
        """Add up the influence values in each cluster, or return None if there are no clusters."""
        if sample.cluster is None:
            return None
        clusters = np.unique(sample.cluster)
        return cls(clusters, sample.cluster_totals(influence)[clusters])


def variance_factor(groups: Sequence[ClusterEffects | None]) -> float:
    """Return the factor by which shared clusters change the variance of differences between groups.

    It is 1 if no cluster spans groups, and less where a cluster moves its groups alike, as a
    patient does both eyes. This is Rao and Scott's (1981) first-order correction.
    """
    varying = [each for each in groups if each and each.effects @ each.effects > 1e-28]
    if not varying:
        return 1.0
    variances = np.array([each.effects @ each.effects for each in varying])
    clusters = np.concatenate([each.clusters for each in varying])
    weighted = [each.effects / variance for each, variance in zip(varying, variances, strict=True)]
    shared = np.bincount(clusters, np.concatenate(weighted))
    factor = 1 - (float(shared @ shared / (1 / variances).sum()) - 1) / (len(groups) - 1)
    return max(factor, 1 / len(np.unique(clusters)))


class Correlations:
    """The correlations between the statistics of many groups, worked out a row at a time.

    `sizes` has the number of clusters in each group, and at least 1.
    """

    def __init__(self, groups: Sequence[ClusterEffects | None]) -> None:
        from scipy.sparse import csr_array

        known = [(np.full(len(x.clusters), index), *x) for index, x in enumerate(groups) if x]
        group, cluster, effect = map(np.concatenate, zip(*known, strict=True))
        shape = len(groups), int(cluster.max()) + 1
        self._effects = csr_array((effect, (group, cluster.astype(np.int64))), shape)
        self._transposed = self._effects.T.tocsr()
        errors = np.sqrt(self._effects.multiply(self._effects).sum(axis=1))
        self._errors = np.where(errors > 1e-14, errors, math.inf)
        self.sizes: Floats = np.maximum(np.diff(self._effects.indptr), 1.0)

    def of(self, group: int) -> Floats:
        """Return the correlation of one group's statistic with that of each group."""
        products = (self._effects[[group], :] @ self._transposed).toarray().ravel()
        return np.asarray(np.clip(products / self._errors / self._errors[group], -1, 1))
