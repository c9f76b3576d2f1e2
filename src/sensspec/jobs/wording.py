"""Figures, counts and thresholds as results print them."""

import math
from collections.abc import Sequence
from typing import Any, TypeVar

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


def figures(name: str, estimate: Estimate, limit: float | None = None) -> tuple[str, str, str]:
    """The value and its limits, with the digits to tell these apart, and each from a `limit`."""
    ends = estimate.lower, estimate.upper
    more = next((m for m in range(5) if len({figure(name, x, m) for x in ends}) == 2), 0)
    if limit is not None:
        others = [x for x in (estimate.value, *ends) if abs(x - limit) > 1e-12]
        clear = (m for m in range(more, 10) if all(_on_its_side(x, limit, 3 + m) for x in others))
        more = next(clear, more)
    value, lower, upper = (figure(name, x, more) for x in (estimate.value, *ends))
    return value, lower.removesuffix("%"), upper


def _on_its_side(value: float, limit: float, decimals: int) -> bool:
    decimals -= 2 if abs(value) >= 10 else 0
    return (round(value, decimals) - limit) * math.copysign(1, value - limit) > 1e-13


def count_rows(tables: Sequence[TwoByTwo]) -> list[tuple[str, ...]]:
    """The four counts as rows of a grid that has a column for each table."""
    names = {"Found": TP, "Missed": FN, "False alarms": FP, "Cleared": TN}
    return [(name, *(f"{t._counts[cell]:,}" for t in tables)) for name, cell in names.items()]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{('es' if noun.endswith('s') else 's') * (count != 1)}"


def p_clause(p: float, risk: float) -> str:
    text = p_value(p, risk)
    return f"p < {text[1:]}" if text.startswith("<") else f"p = {text}"


def rule(threshold: Threshold, direction: Direction | None) -> str:
    """A threshold with all its digits, so that it can be typed back in."""
    if threshold == NOBODY:
        return "nobody is flagged"
    return f"score {'<=' if direction == 'lower' else '>='} {threshold_text(threshold)}"


def threshold_text(threshold: Threshold | None) -> str:
    return str(threshold).removesuffix(".0")


def worst(items: Sequence[T], ranks: Sequence[Any]) -> tuple[list[T], int]:
    """All the items if they fit, else those that rank first; and how many are left out."""
    return first_of(items, sorted(range(len(items)), key=ranks.__getitem__))


def first_of(items: Sequence[T], *orders: Sequence[int]) -> tuple[list[T], int]:
    """All the items if they fit, else the first of each order in turn; and how many are left."""
    if len(items) <= MOST_ROWS:
        return list(items), 0
    merged = dict.fromkeys(index for tier in zip(*orders, strict=True) for index in tier)
    return [items[index] for index in list(merged)[:MOST_ROWS]], len(items) - MOST_ROWS


def lowest_first(values: Sequence[float]) -> list[int]:
    """The positions of the values from the lowest up, with the undefined ones last."""
    return sorted(
        range(len(values)), key=lambda i: math.inf if math.isnan(values[i]) else values[i]
    )
