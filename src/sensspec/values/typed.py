"""Parse the text of flags into the values of keywords. Each parser also gets the option's name."""

import csv
import re
from collections.abc import Sequence

from sensspec.errors import InputError, option, quoted
from sensspec.values.checks import NOBODY, check_distinct
from sensspec.values.spelling import parse_number, read_numeral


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


def as_listing(name: str, given: str) -> list[str]:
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
    return tuple(as_number(name, item) for item in as_listing(name, given))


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
    """Parse either one column pattern with a `*`, or a `class=column` for each class."""
    is_pattern = len(given) == 1 and "*" in given[0] and "=" not in given[0]
    if len(given) > 1 and all("*" in each and "=" not in each for each in given):
        raise InputError(
            f"{option(name)} takes one pattern, for one model. To compare several, give each its "
            f"own file, with {option('truth_data')}."
        )
    return given[0] if is_pattern else as_assignments(name, given)


def as_merges(name: str, given: Sequence[str]) -> dict[str, list[str]]:
    """Parse a repeated `new=old1,old2` flag."""
    return {new: as_listing(name, old) for new, old in as_assignments(name, given).items()}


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
