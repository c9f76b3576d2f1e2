"""What a measure hands to a design, which works out its variance."""

from typing import NamedTuple

from sensspec.stats.distributions import Floats


class Statistic(NamedTuple):
    """A value, and for each entry the change in it for one more unit of mass like that entry."""

    value: float
    influence: Floats

    def minus(self, other: "Statistic") -> "Statistic":
        """Return the difference from another statistic of the same entries."""
        return Statistic(self.value - other.value, self.influence - other.influence)
