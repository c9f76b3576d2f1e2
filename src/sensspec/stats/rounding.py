"""Numbers as text that never overstates them."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from decimal import Decimal
from itertools import product
from typing import Any

UNDEFINED = "undefined"
_SUBSTITUTE: ContextVar[Callable[[Any], Any] | None] = ContextVar("substitute", default=None)


def percent(value: float, *, sign: str = "%", digits: int = 1) -> str:
    """Format a share as a percentage that reads 0% or 100% only when it is exactly that.

    >>> percent(0.8129), percent(0.99996), percent(1.0), percent(1e-12)
    ('81.3%', '99.996%', '100.0%', '<0.0001%')
    """
    text = _apart_from_ends(100 * value, digits=digits, end=100)
    return text if math.isnan(value) else text + sign


def number(value: float, *, digits: int = 3) -> str:
    """Format a ratio or an index to three decimals, or more where it lies just short of 0 or 1.

    >>> number(0.65456), number(0.99996), number(24.3248), number(3e30), number(math.inf)
    ('0.655', '0.99996', '24.3', '3.00e+30', 'infinite')
    """
    if math.isinf(value):
        return "infinite" if value > 0 else "-infinite"
    if abs(value) >= 1e12:
        return f"{value:.{digits - 1}e}"
    if abs(value) >= 10:
        return f"{value:,.{digits - 2}f}"
    return _apart_from_ends(value, digits=digits, end=1)


def p_value(p: float, risk: float = 0.05) -> str:
    """Format a p-value to three decimals, or as many as show its side of alpha, the `risk`.

    >>> p_value(0.0312), p_value(0.04996), p_value(0.0002)
    ('0.031', '0.04996', '<0.001')
    """
    if math.isnan(p):
        return UNDEFINED
    digits = next((n for n in range(3, 9) if abs(round(p, n) - risk) > 1e-12), 3)
    return "<0.001" if p < 0.001 else f"{p:.{digits}f}"


def given_percent(value: float) -> str:
    """Format a share that the user chose, such as a level or a floor, without padding: `95%`."""
    text = f"{100 * value:.10g}"
    return f"{Decimal(text):f}%" if value >= 1e-12 else f"{text}%"


def threshold_text(threshold: object) -> str:
    """Format a threshold with all its digits."""
    if (substitute := _SUBSTITUTE.get()) is not None:
        threshold = substitute(threshold)
    if isinstance(threshold, float) and threshold.is_integer() and abs(threshold) < 1e16:
        return str(int(threshold))
    return str(threshold)


@contextmanager
def thresholds_printed_as(substitute: Callable[[Any], Any]) -> Iterator[None]:
    """Pass every threshold that is put into words through this function."""
    token = _SUBSTITUTE.set(substitute)
    try:
        yield
    finally:
        _SUBSTITUTE.reset(token)


def are_thresholds_substituted() -> bool:
    """Return whether `thresholds_printed_as` is in force."""
    return _SUBSTITUTE.get() is not None


def roundest_between(low: float, high: float) -> float | None:
    """Return the number with the fewest digits strictly between two finite ones, if there is one.

    >>> roundest_between(0.3141, 0.3197), roundest_between(-2, 7), roundest_between(120, 480)
    (0.315, 0, 300)
    """
    ends = Decimal(low), Decimal(high)
    middle, top = (ends[0] + ends[1]) / 2, max(map(abs, ends)).adjusted() + 1
    for power, digit in product(range(top, top - 22, -1), (5, 1)):
        step = Decimal(digit).scaleb(power)
        found = round(middle / step) * step
        number = int(found) if power >= 0 and abs(found) < 2**64 else float(found)
        if low < number < high:
            return number
    return None


def _apart_from_ends(value: float, *, digits: int, end: int) -> str:
    """Format a value with enough decimals that it reads as 0 or `end` only if it is that."""
    if math.isnan(value):
        return UNDEFINED
    for shown in range(digits, digits + 4):
        text = f"{value + 0.0:.{shown}f}"
        if abs(value) in (0, end) or abs(float(text)) not in (0, end):
            return text
    nearest, step = float(text), 10.0**-shown
    if end == 1 and abs(value) > 1:  # what can pass 1 has no end there
        return f"{nearest:.{digits}f}"
    if nearest == 0:
        return f"<{step:.{shown}f}" if value > 0 else f">{-step:.{shown}f}"
    return f">{nearest - step:.{shown}f}" if value < nearest else f"<{nearest + step:.{shown}f}"
