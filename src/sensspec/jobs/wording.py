"""Figures, counts and thresholds as results print them."""

import math
from collections.abc import Sequence
from typing import TypeVar

from sensspec.stats.estimate import Estimate
from sensspec.stats.rounding import number, p_value, percent
from sensspec.tables.measure import FN, FP, TN, TP
from sensspec.tables.measures import MEASURES
from sensspec.tables.roc import NOBODY, Direction, Threshold
from sensspec.tables.two_by_two import TwoByTwo

T = TypeVar("T")

MOST_ROWS = 30


def _is_share(name: str) -> bool:
    return name == "balanced_accuracy" or (name in MEASURES and bool(MEASURES[name].within))


def figure(name: str, value: float, more: int = 0) -> str:
    """A measure's value, with `more` digits than usual."""
    return percent(value, digits=1 + more) if _is_share(name) else number(value, digits=3 + more)


def figures(name: str, estimate: Estimate) -> tuple[str, str, str]:
    """The value and its limits, with enough digits to tell the limits apart."""
    limits = estimate.lower, estimate.upper
    apart = (more for more in range(5) if len({figure(name, x, more) for x in limits}) == 2)
    more = next(apart, 0)
    value, lower, upper = (figure(name, x, more) for x in (estimate.value, *limits))
    return value, lower.removesuffix("%"), upper


def count_rows(tables: Sequence[TwoByTwo]) -> list[tuple[str, ...]]:
    """The four counts as rows of a grid that has a column for each table."""
    names = {"Found": TP, "Missed": FN, "False alarms": FP, "Cleared": TN}
    return [(name, *(f"{t._counts[cell]:,}" for t in tables)) for name, cell in names.items()]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{('es' if noun.endswith('s') else 's') * (count != 1)}"


def p_clause(p: float | None) -> str:
    text = p_value(math.nan if p is None else p)
    return f"p < {text[1:]}" if text.startswith("<") else f"p = {text}"


def rule(threshold: Threshold, direction: Direction | None) -> str:
    """A threshold with all its digits, so that it can be typed back in."""
    if threshold == NOBODY:
        return "nobody is flagged"
    return f"score {'<=' if direction == 'lower' else '>='} {threshold_text(threshold)}"


def threshold_text(threshold: Threshold | None) -> str:
    return str(threshold).removesuffix(".0")


def worst(items: Sequence[T], scores: Sequence[float]) -> tuple[list[T], int]:
    """All the items if they fit, else those with the lowest scores; and how many are left out."""
    if len(items) <= MOST_ROWS:
        return list(items), 0
    order = sorted(range(len(items)), key=lambda i: (math.isnan(scores[i]), scores[i]))
    return [items[i] for i in order[:MOST_ROWS]], len(items) - MOST_ROWS
