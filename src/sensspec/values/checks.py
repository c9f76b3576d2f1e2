"""Validate the values of options, and parse them from the text of flags.

Each `checked_` function takes the option's name for its error message, and returns the value as a
plain Python one.
"""

import csv
import math
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from numbers import Integral, Real
from typing import Any, Final, Literal, TypeAlias

from sensspec.errors import InputError, listed, option, quoted
from sensspec.values.labels import parse_number, read_numeral
from sensspec.values.tensors import scalar

MOST_CASES = 2**53  # the last count that a float holds exactly

NOBODY: Final = "nobody"  # the threshold at which no case is called positive
Threshold: TypeAlias = float | Literal["nobody"]
Direction: TypeAlias = Literal["higher", "lower"]
FilePath: TypeAlias = str | os.PathLike[str]


class RatingLevel(int):
    """A threshold on an ordinal rating scale: the rank of a level, which prints as its `text`."""

    text: str

    def __new__(cls, rank: int, text: str = "") -> "RatingLevel":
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


# Parse the text of flags into the values of keywords. Each parser also gets the option's name.


def as_word(name: str, given: str) -> str:
    return given.strip().lower()


def as_number(name: str, given: str) -> float:
    try:
        return parse_number(given)
    except ValueError:
        raise InputError(
            f"{option(name, given)} is not a number. Write it like 0.95, 95% or 1e-3."
        ) from None


def as_number_or_name(name: str, given: str) -> float | str:
    return as_number(name, given) if read_numeral(given) else given


def as_threshold(name: str, given: str) -> float | str:
    if as_word(name, given) == NOBODY:
        return NOBODY
    return as_number(name, given) if read_numeral(given) else given.strip()  # a rating's level


def as_comma_list(name: str, given: str) -> list[str]:
    """Split at commas. An item that holds a comma goes in double quotes."""
    try:
        items = [item.strip() for item in next(csv.reader([given], skipinitialspace=True), [])]
    except csv.Error:
        items = []
    if not items or not all(items):
        raise InputError(f"{option(name, given)} has an empty item. Write it like A,B,C.")
    return items


def as_one_or_more(name: str, given: Sequence[str]) -> str | list[str]:
    """Return a repeated flag's values as a list, or the one value if they are all the same."""
    return list(given) if len(set(given)) > 1 else given[0]


def as_span(name: str, given: str) -> tuple[float, ...]:
    """Parse numbers between commas, such as the ends of a range."""
    return tuple(as_number(name, item) for item in as_comma_list(name, given))


def as_assignments(name: str, given: Sequence[str]) -> dict[str, str]:
    """Parse a repeated `name=value` flag into a dictionary."""
    # A label may itself hold a comparison, as "<=50K" does.
    pairs = [re.split(r"(?<![<>])=", each, maxsplit=1) for each in given]
    for pair in pairs:
        if len(pair) != 2 or not all(pair):
            raise InputError(
                f"{option(name)} holds {quoted('='.join(pair))}. Write a name, then =, then what "
                "it stands for."
            )
    check_distinct(key.strip() for key, _ in pairs)
    return {key.strip(): value for key, value in pairs}


def as_class_scores(name: str, given: Sequence[str]) -> dict[str, str] | str:
    """Parse either one column pattern with a `*`, or for each class `class=column` or one name."""
    is_pattern = len(given) == 1 and "*" in given[0] and "=" not in given[0]
    if len(given) > 1 and all("*" in each and "=" not in each for each in given):
        raise InputError(
            f"{option(name)} takes one pattern, for one model. To compare several, give each its "
            f"own file, with {option('truth_data')}."
        )
    pairs = [each if "=" in each else f"{each}={each}" for each in given]
    return given[0] if is_pattern else as_assignments(name, pairs)


def as_merges(name: str, given: Sequence[str]) -> dict[str, list[str]]:
    """Parse a repeated `new=old1,old2` flag."""
    return {new: as_comma_list(name, old) for new, old in as_assignments(name, given).items()}


def as_amounts(name: str, given: Sequence[str]) -> dict[str, float]:
    """Parse a repeated `name=number` flag."""
    return {key: as_number(name, text) for key, text in as_assignments(name, given).items()}


def as_margins(name: str, given: Sequence[str]) -> float | dict[str, float]:
    """Parse margins, given as `measure=number` or as one bare number.

    A bare number is for sensitivity and specificity, unless they have their own.
    """
    bare = {as_number(name, each) for each in given if "=" not in each}
    if len(bare) > 1:
        raise InputError(f"{option(name)} is given as several bare numbers. Give one.")
    named = as_amounts(name, [each for each in given if "=" in each])
    if not named:
        return bare.pop()
    return {rate: margin for rate in ("sensitivity", "specificity") for margin in bare} | named
