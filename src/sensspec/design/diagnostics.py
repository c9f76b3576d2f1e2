"""Whether an estimate rests on enough independent units for its interval to be trusted.

The cut-offs here come from simulation; docs/coverage.md has the results.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from sensspec.design.sample import Sample, greatest_by
from sensspec.kernels.counting import Codes

FEW_CLUSTERS, FEWEST_TO_PASS = 30, 7
_EVEN_WEIGHTS, _FEW_EFFECTIVE_CASES = 0.9, 400
_FEWEST_EFFECTIVE_CLUSTERS = 4
_EXTREME_WEIGHTS, EXTREME_SHARE = 0.5, 0.1


def are_uneven(cases: Any, effective: Any) -> Any:
    """Return whether weights make the effective sample size both small and well under `cases`."""
    return effective < np.minimum(_EVEN_WEIGHTS * cases, _FEW_EFFECTIVE_CASES)


class DesignDiagnostics(NamedTuple):
    """The real and effective sizes of a set of cases.

    `effective` is Kish's effective sample size, and `heaviest` the largest weight's share of the
    total. `effective_clusters` is Kish's size over the masses of the `clusters`. Independent cases
    have infinitely many of both.
    """

    cases: int
    effective: float
    heaviest: float
    clusters: float = math.inf
    effective_clusters: float = math.inf

    @classmethod
    def of_classes(cls, sample: Sample, truth: Codes) -> list[Self]:
        """Return the diagnostics of each class that has cases."""
        size = int(truth.max(initial=0)) + 1
        label, sample = sample.pooled(truth, size)
        used = np.unique(label)

        def totals(values: Any) -> Any:
            return np.bincount(label, values)[used]

        mass, heaviest = totals(sample.mass), greatest_by(sample.heaviest, label, size)[used]
        fields = [totals(sample.count).astype(np.int64), mass / totals(sample.squares) * mass]
        fields.append(heaviest / mass)
        if sample.cluster is not None:
            fields += [totals(None), mass / totals(sample.mass.astype(np.float64) ** 2) * mass]
        return [cls(*each) for each in zip(*(x.tolist() for x in fields), strict=True)]

    @property
    def has_few_clusters(self) -> bool:
        return self.effective_clusters < FEW_CLUSTERS * (1 - 1e-9)

    @property
    def growth_to_pass(self) -> float:
        """The factor by which the clusters must grow for a gate to pass; at most 1 if enough."""
        by_size = _FEWEST_EFFECTIVE_CLUSTERS / self.effective_clusters
        return max(FEWEST_TO_PASS / self.clusters, by_size)

    @property
    def has_extreme_weights(self) -> bool:
        return self.effective < _EXTREME_WEIGHTS * self.cases and self.heaviest > EXTREME_SHARE
