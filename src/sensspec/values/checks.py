"""Validate the values of options.

Each `checked_` function takes the option's name for its error message, and returns the value as a
plain Python one.
"""

import math
import os
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from numbers import Integral, Real
from typing import Any, Final, Literal, TypeAlias

from sensspec.errors import InputError, listed, option, quoted
from sensspec.values.tensors import scalar

MOST_CASES = 2**53  # the last count that a float holds exactly

NOBODY: Final = "nobody"  # the threshold at which no case is called positive
Threshold: TypeAlias = float | Literal["nobody"]
Direction: TypeAlias = Literal["higher", "lower"]
FilePath: TypeAlias = str | os.PathLike[str]


class Level(int):
    """A threshold on an ordinal rating scale: the rank of a level, which prints as its `text`."""

    text: str

    def __new__(cls, rank: int, text: str = "") -> "Level":
        level = super().__new__(cls, rank)
        level.text = text
        return level

    def __str__(self) -> str:
        return self.text


def checked_count(name: str, value: object) -> int:
    value = scalar(value)
    if isinstance(value, Real) and not isinstance(value, bool):
        with suppress(OverflowError):
            if (number := float(value)) >= 0 and number.is_integer():
                checked_total(number)
                return int(number)
    raise InputError(
        f"{name} is {quoted(value)}, which is not a count. "
        "Give a whole number of cases, 0 or more, and not a rate or a weight."
    )


def checked_total(cases: float) -> None:
    """Refuse a number of cases that a float cannot hold exactly."""
    if cases >= MOST_CASES:
        raise InputError(
            f"{cases:.3g} cases are more than can be counted exactly. "
            f"The limit is {MOST_CASES - 1:,}."
        )


def checked_choice(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        known = listed(map(quoted, choices), most=len(choices), last="or")
        raise InputError(f"{option(name, value)} is not known. Give {known}.")
    return value


def checked_number(name: str, value: object) -> float:
    value = scalar(value)
    if isinstance(value, bool) or not isinstance(value, Real) or math.isnan(value):
        raise InputError(f"{option(name, value)} is not a number. Give a number.")
    return float(value)


def checked_amount(name: str, value: object) -> float:
    """Require a finite number that is 0 or more."""
    amount = checked_number(name, value)
    if not 0 <= amount < math.inf:
        raise InputError(f"{option(name, value)} is out of range. Give a finite number, 0 or more.")
    return amount


def checked_share(name: str, value: object, *, ends: bool = False) -> float:
    """Require a proportion between 0 and 1. It may be exactly 0 or 1 only with `ends`."""
    share = checked_number(name, value)
    if 0 < share < 1 or (ends and share in (0, 1)):
        return share
    span = "from 0 to 1" if ends else "above 0 and below 1"
    hint = f" For {share:g}%, write {option(name, round(share / 100, 12))}." * (1 < share < 100)
    raise InputError(f"{option(name, value)} is out of range. Give a share {span}.{hint}")


def checked_range(name: str, limits: Any) -> tuple[float, float]:
    """Require two different proportions, and return them in ascending order."""
    try:
        low, high = sorted(checked_share(name, limit, ends=True) for limit in limits)
    except InputError:
        raise
    except (TypeError, ValueError):
        low = high = 0.0
    if low == high:
        raise InputError(f"{option(name, limits)} is no range. Give two shares, such as 0.9 and 1.")
    return low, high


def checked_threshold(name: str, value: object) -> Threshold:
    """Require a number or "nobody". An integer stays one, as a float would round a large one."""
    value = scalar(value)
    if isinstance(value, str) and value == NOBODY:
        return NOBODY
    if isinstance(value, str):
        raise InputError(
            f"{option(name, value)} is not a number. Write it like 0.95 or 1e-3, or list the "
            f"levels of a rating in {option('order')}."
        )
    number = checked_number(name, value)
    return int(value) if isinstance(value, Integral) else number


def check_distinct(names: Iterable[str]) -> None:
    if twice := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(f"{quoted(twice[0])} is given twice. Give each one once, by its own name.")
