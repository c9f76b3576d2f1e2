"""Every measure of ordered classes, each declared once."""

import inspect
from collections.abc import Callable
from typing import Any

from sensspec.measures.measure import DeclaredEstimate, OrderedMeasure


def _measure(title: str, meaning: str) -> Callable[[Callable[[Any], int]], DeclaredEstimate]:
    def declare(power: Callable[[Any], int]) -> DeclaredEstimate:
        words: dict[str, Any] = {"name": power.__name__, "doc": inspect.getdoc(power)}
        words |= {"title": title, "meaning": meaning, "better": "higher", "possible": (-1.0, 1.0)}
        return DeclaredEstimate(OrderedMeasure(power=power(None), **words))

    return declare


class OrderedMeasures:
    """A base of a result's `measures`. Each function gives the power of the distance."""

    @_measure("Kappa, linear", "near misses count less")
    def kappa_linear(self) -> int:
        """Weighted kappa (Cohen 1968), in which a miss counts by the classes between."""
        return 1

    @_measure("Kappa, quadratic", "far misses count most")
    def kappa_quadratic(self) -> int:
        """Weighted kappa, in which a miss counts by the square of that distance."""
        return 2
