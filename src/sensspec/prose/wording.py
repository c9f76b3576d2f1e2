"""Figures, counts and thresholds as results print them."""

import math
from collections.abc import Sequence
from typing import TypeVar

from sensspec.counts.models import Model, direction_of, threshold_of
from sensspec.counts.table import FN, FP, TN, TP, Table
from sensspec.data.groups import GroupKey
from sensspec.errors import quoted
from sensspec.measures.case_costs import CaseCost
from sensspec.measures.measure import Measure, RiskMeasure, TableMeasure
from sensspec.stats.estimate import Estimate
from sensspec.stats.rounding import number, p_value, percent, threshold_text
from sensspec.values.checks import NOBODY, Direction, Threshold
from sensspec.values.labels import Label
from sensspec.values.periods import Period

T = TypeVar("T")

MOST_ROWS = 30


def figure(measure: Measure, value: float, more: int = 0, sign: str = "%") -> str:
    """A measure's value, with `more` digits than usual. `sign` follows a share."""
    if measure.is_share:
        return percent(value, digits=1 + more, sign=sign)
    return number(value, digits=3 + more)


def more_digits(measure: Measure, estimate: Estimate, limit: float | None = None) -> int:
    """The further digits that tell an estimate's limits apart, and each figure from a `limit`."""
    ends = estimate.lower, estimate.upper
    more = next((m for m in range(5) if len({figure(measure, x, m) for x in ends}) == 2), 0)
    if isinstance(measure, RiskMeasure) and measure.better == "lower" and 0 < estimate.upper < 0.01:
        more = max(more, min(-math.floor(math.log10(estimate.upper)) - 2, 6))  # as for a rare event
    if limit is None:
        return more
    others = [x for x in (estimate.value, *ends) if abs(x - limit) > 1e-12]
    clear = (m for m in range(more, 10) if all(_on_its_side(x, limit, 3 + m) for x in others))
    return next(clear, more)


def _on_its_side(value: float, limit: float, decimals: int) -> bool:
    decimals -= 2 if abs(value) >= 10 else 0
    return (round(value, decimals) - limit) * math.copysign(1, value - limit) > 1e-13


def span(measure: Measure, estimate: Estimate, more: int, sign: str = "%") -> str:
    lower = figure(measure, estimate.lower, more, "")
    return f"{lower} to {figure(measure, estimate.upper, more, sign)}"


def count_rows(tables: Sequence[Table]) -> list[tuple[str, ...]]:
    """The four counts as rows of a grid that has a column for each table."""
    names = {"Found": TP, "Missed": FN, "False alarms": FP, "Cleared": TN}
    return [
        (name, *("not counted" if cell in t.uncounted else f"{t.counts[cell]:,}" for t in tables))
        for name, cell in names.items()
    ]


def p_clause(p: float, risk: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p_value(p, risk)}"


def cost_clause(cost: TableMeasure) -> str:
    miss, alarm = (
        f"its {quoted(each) if each else 'own amount'}" if isinstance(each, str) else f"{each:g}"
        for each in (cost.sources if isinstance(cost, CaseCost) else cost.costs or ())
    )
    return f"a miss costs {miss} and a false alarm {alarm}"


def rule(threshold: Threshold, direction: Direction) -> str:
    """A threshold with all its digits, so that it can be typed back in."""
    if threshold == NOBODY:
        return "nobody is flagged"
    return f"score {'<=' if direction == 'lower' else '>='} {threshold_text(threshold)}"


def rule_of(model: Model) -> str | None:
    """The rule by which a model's scores were called positive, if they were."""
    threshold, direction = threshold_of(model), direction_of(model)
    return None if threshold is None or direction is None else rule(threshold, direction)


def group_name(key: GroupKey | None) -> str:
    values = () if key is None else key.values()
    return " / ".join("(empty)" if value in (None, "") else str(value) for value in values)


def group_in_prose(key: GroupKey) -> str:
    """Such as `site "North"`, or for a period `month "2026-02"`."""
    kinds = (value.unit if isinstance(value, Period) else name for name, value in key.items())
    return f"{' / '.join(kinds)} {quoted(group_name(key))}"


def place_name(by: GroupKey | None, label: Label | None) -> str:
    return ", ".join(filter(None, [group_name(by), "" if label is None else f"class {label}"]))


def first_of(items: Sequence[T], *orders: Sequence[int]) -> tuple[list[T], int]:
    """All the items if they fit, else the first of each order in turn; and how many are left."""
    if len(items) <= MOST_ROWS:
        return list(items), 0
    merged = dict.fromkeys(index for tier in zip(*orders, strict=True) for index in tier)
    return [items[index] for index in list(merged)[:MOST_ROWS]], len(items) - MOST_ROWS
