"""Format a measure's value and interval with as many digits as they need."""

import math
import re
from collections.abc import Sequence
from typing import Any, Self

from sensspec.measures.measure import Measure, RiskMeasure
from sensspec.stats.estimate import Estimate
from sensspec.stats.rounding import number, percent

_PLAIN_NUMBER = re.compile(r"-?[\d,]+(?:\.(\d+))?(?![\d.,e])")
_MOST_DECIMALS = 6


class Numbers(str):
    """Text that remembers its numbers, so that a column can print them with equal decimals.

    Rounding the printed digits again would round twice. `decimals` is the fewest that they need.
    """

    template: str
    values: tuple[float, ...]
    decimals: int
    is_share: bool

    @classmethod
    def of(cls, text: str, value: float, most: int = 99, *, is_share: bool = False) -> str:
        """Attach its value to text that starts with it, and needs at `most` so many decimals."""
        if not (found := _PLAIN_NUMBER.match(text)):
            return text
        made = cls(text)
        made.template, made.values = "{}" + text[found.end() :], (value,)
        made.decimals, made.is_share = min(len(found[1] or ""), most), is_share
        return made

    @classmethod
    def joined(cls, template: str, *parts: str) -> str:
        """Fill in a template with parts, of which some may be `Numbers`."""
        made, own = cls(template.format(*parts)), [x for x in parts if isinstance(x, Numbers)]
        if not own:
            return str.__str__(made)
        made.template = template.format(*(getattr(x, "template", x) for x in parts))
        made.values = tuple(value for each in own for value in each.values)
        made.decimals, made.is_share = max(each.decimals for each in own), own[0].is_share
        return made

    def needing(self, decimals: int) -> Self:
        made = type(self)(self)
        vars(made).update(vars(self), decimals=decimals)
        return made

    def with_decimals(self, decimals: int) -> Self:
        """Print the numbers again. One that would round to an end of its scale gets < or >."""
        end, step = 100 if self.is_share else 1, 10.0**-decimals

        def text(value: float) -> str:
            if round(value, decimals) == 0 != value:
                return f"<{step:.{decimals}f}" if value > 0 else f">{-step:.{decimals}f}"
            if round(value, decimals) == end > value:
                return f">{end - step:.{decimals}f}"
            return f"{value + 0.0:,.{decimals}f}"

        made = type(self)(self.template.format(*map(text, self.values)))
        vars(made).update(vars(self), decimals=decimals)
        return made


def with_one_precision(column: Sequence[Any]) -> list[Any]:
    """Print a column's percentages with equal decimals, and likewise its other numbers."""
    most: dict[bool, int] = {}
    for cell in column:
        if isinstance(cell, Numbers) and cell.decimals <= _MOST_DECIMALS:
            most[cell.is_share] = max(most.get(cell.is_share, 0), cell.decimals)
    return [
        cell.with_decimals(most[cell.is_share])
        if isinstance(cell, Numbers) and cell.decimals <= _MOST_DECIMALS
        else cell
        for cell in column
    ]


def format_value(measure: Measure, value: float, more: int = 0, sign: str = "%") -> str:
    """Format a measure's value, with `more` digits than usual. `sign` follows a percentage."""
    if measure.is_share:
        text = percent(value, digits=1 + more, sign=sign)
        return Numbers.of(text, 100 * value, 1 + more, is_share=True)
    if isinstance(measure, RiskMeasure):  # let it print as 0 or 1, which are only its ideal values
        value = round(value, 6 + more)
    return Numbers.of(number(value, digits=3 + more), value, 3 + more)


def extra_digits(measure: Measure, estimate: Estimate, limit: float | None = None) -> int:
    """Count the extra digits that tell the bounds from each other, and all from a `limit`."""
    ends = estimate.lower, estimate.upper
    more = next((m for m in range(5) if len({format_value(measure, x, m) for x in ends}) == 2), 0)
    if isinstance(measure, RiskMeasure) and measure.better == "lower" and 0 < estimate.upper < 0.01:
        more = max(more, min(-math.floor(math.log10(estimate.upper)) - 2, 6))  # as for a rare event
    if limit is None:
        return more
    others = [x for x in (estimate.value, *ends) if abs(x - limit) > 1e-12]
    clear = (
        m for m in range(more, 10) if all(_rounds_to_same_side(x, limit, 3 + m) for x in others)
    )
    return next(clear, more)


def _rounds_to_same_side(value: float, limit: float, decimals: int) -> bool:
    """Return whether `value`, once rounded, is still strictly on its own side of `limit`."""
    decimals -= 2 if abs(value) >= 10 else 0
    return (round(value, decimals) - limit) * math.copysign(1, value - limit) > 1e-13


def format_interval(measure: Measure, estimate: Estimate, more: int, sign: str = "%") -> str:
    """Format an interval as "lower to upper", with `more` digits than usual."""
    lower = format_value(measure, estimate.lower, more, "")
    return Numbers.joined("{} to {}", lower, format_value(measure, estimate.upper, more, sign))


def value_text(measure: Measure, estimate: Estimate, limit: float | None, sign: str = "%") -> str:
    """Format a value to the digits of its interval, or more if it would seem to cross `limit`."""
    to_limit = extra_digits(measure, Estimate(estimate.value), limit)
    return format_value(
        measure, estimate.value, max(extra_digits(measure, estimate), to_limit), sign
    )
