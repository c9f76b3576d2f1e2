"""`Estimate`, a value with its interval, and `Statistic`, a value with its influence values."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sensspec.stats.distributions import Floats, Limits
from sensspec.stats.rounding import UNDEFINED, given_percent, number


def _on_value(
    function: Callable[[Any, Any], Any], *, reflected: bool = False
) -> Callable[["Estimate", Any], Any]:
    """Return a method that applies a binary operator to an estimate's value."""

    def method(self: "Estimate", other: Any) -> Any:
        other = other.value if isinstance(other, Estimate) else other
        return function(other, self.value) if reflected else function(self.value, other)

    return method


@dataclass(frozen=True)
class Estimate:
    """A value with its interval, and how that was found.

    An undefined value or limit is NaN, and `note` says why. With `sides` 2 the interval holds the
    true value with probability `level`; with `sides` 1 each limit does so on its own. Proportions
    carry their `numerator` and `denominator` in whole cases, and under weights or clusters their
    `effective_size`. Differences carry p-values.

    It acts as its `value` in comparisons, arithmetic, `round`, `pytest.approx` and NumPy. The
    results are plain numbers, with no interval. Two estimates are equal only if all their fields
    are.

    >>> estimate = Estimate(0.8129, 0.7478, 0.8642, level=0.95, method="wilson")
    >>> float(estimate), f"{estimate:.1%}"
    (0.8129, '81.3%')
    >>> estimate >= 0.8, round(estimate, 2)
    (True, 0.81)
    >>> print(estimate)
    0.813 (95% interval 0.748 to 0.864)
    """

    value: float
    lower: float = math.nan
    upper: float = math.nan
    level: float = math.nan
    method: str | None = None
    note: str | None = None
    sides: int = 2
    numerator: int | None = None
    denominator: int | None = None
    effective_size: float | None = None
    p: float | None = None
    p_exact: float | None = None
    p_adjusted: float | None = None

    def __post_init__(self) -> None:
        # Plain floats print well, and the one NaN object makes undefined estimates compare equal.
        for name in ("value", "lower", "upper", "effective_size", "p", "p_exact", "p_adjusted"):
            if (given := getattr(self, name)) is not None:
                object.__setattr__(self, name, math.nan if math.isnan(given) else float(given))

    def __eq__(self, other: object) -> bool:
        # A dataclass's own test finds that NaN unequal to itself, from Python 3.13 on.
        return vars(self) == vars(other) if isinstance(other, Estimate) else self.value == other

    def __hash__(self) -> int:
        return hash(self.value)

    def __ne__(self, other: object) -> bool:
        return vars(self) != vars(other) if isinstance(other, Estimate) else self.value != other

    __lt__, __le__ = _on_value(operator.lt), _on_value(operator.le)
    __gt__, __ge__ = _on_value(operator.gt), _on_value(operator.ge)
    __add__, __radd__ = _on_value(operator.add), _on_value(operator.add, reflected=True)
    __sub__, __rsub__ = _on_value(operator.sub), _on_value(operator.sub, reflected=True)
    __mul__, __rmul__ = _on_value(operator.mul), _on_value(operator.mul, reflected=True)
    __pow__, __rpow__ = _on_value(operator.pow), _on_value(operator.pow, reflected=True)
    __truediv__ = _on_value(operator.truediv)
    __rtruediv__ = _on_value(operator.truediv, reflected=True)

    def __neg__(self) -> float:
        return -self.value

    def __abs__(self) -> float:
        return abs(self.value)

    def __round__(self, digits: int | None = None) -> float:
        return round(self.value, digits)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.value, dtype)

    def __float__(self) -> float:
        return self.value

    def __format__(self, spec: str) -> str:
        return format(self.value, spec) if spec else str(self)

    def __str__(self) -> str:
        if math.isnan(self.value):
            return f"{UNDEFINED} ({self.note})"
        if math.isnan(self.lower):
            return f"{number(self.value)} (no interval: {self.note})"
        kind = "interval" if self.sides == 2 else "one-sided bounds"
        limits = f"{number(self.lower)} to {number(self.upper)}"
        return f"{number(self.value)} ({given_percent(self.level)} {kind} {limits})"

    def __repr__(self) -> str:
        return f"<Estimate {self}>"


Real.register(Estimate)  # `pytest.approx` allows a tolerance only around a number


class Statistic(NamedTuple):
    """A point estimate with its influence values, from which a design works out the variance.

    influence:       for each entry, the change in the value for one more unit of mass like it. It
                     is empty where the value is undefined or infinite, and `note` then says why.
    extremes:        the most that one more case could lower the value, and raise it.
    model_variance:  for a coefficient of a regression, the variance that its model implies.
    """

    value: float
    influence: Floats = np.zeros(0)
    extremes: Limits = 0.0, 0.0
    model_variance: float = math.nan
    note: str | None = None

    @staticmethod
    def mean(statistics: Sequence["Statistic"]) -> "Statistic":
        """Return the mean of several statistics of the same entries."""
        values, influences = zip(*(each[:2] for each in statistics), strict=True)
        return Statistic(float(np.mean(values)), np.mean(influences, axis=0))

    def minus(self, other: "Statistic") -> "Statistic":
        """Return the difference from another statistic of the same entries."""
        return Statistic(self.value - other.value, self.influence - other.influence)


def negated(estimate: Estimate) -> Estimate:
    """Return the estimate of minus the same quantity."""
    value, lower, upper = (0 - x for x in (estimate.value, estimate.upper, estimate.lower))
    return replace(estimate, value=value, lower=lower, upper=upper)
