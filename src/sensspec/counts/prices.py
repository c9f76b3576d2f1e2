"""What an error costs, where that differs from case to case."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sensspec.design.sample import Sample
from sensspec.kernels.counting import Mask
from sensspec.stats.distributions import Floats


class Prices(NamedTuple):
    """The `cost` of being wrong about one case of each entry of a `sample`."""

    cost: Floats
    truth: Mask
    sample: Sample


class Losses(NamedTuple):
    """`flagged` gives the entries that a model calls positive. Few tables are ever asked."""

    prices: Prices
    flagged: Callable[[], Mask]

    @property
    def each(self) -> Floats:
        return np.where(self.flagged() != self.prices.truth, self.prices.cost, 0.0)
