"""The text of flags as the values that keywords take. Each parser gets the flag's name."""

import csv
import re
from collections.abc import Sequence

from sensspec.errors import InputError, option, quoted
from sensspec.sources.inputs import check_distinct
from sensspec.sources.spelling import parse_number
from sensspec.tables.roc import NOBODY


def text(name: str, given: str) -> str:
    return given


def word(name: str, given: str) -> str:
    return given.strip().lower()


def number(name: str, given: str) -> float:
    try:
        return parse_number(given)
    except ValueError:
        raise InputError(
            f"{option(name, given)} is not a number. Write it like 0.95, 95% or 1e-3."
        ) from None


def threshold(name: str, given: str) -> float | str:
    return NOBODY if word(name, given) == NOBODY else number(name, given)


def listing(name: str, given: str) -> list[str]:
    """Items between commas; one that holds a comma goes in double quotes."""
    try:
        items = [item.strip() for item in next(csv.reader([given], skipinitialspace=True), [])]
    except csv.Error:
        items = []
    if not items or not all(items):
        raise InputError(f"{option(name, given)} has an empty item. Write it like A,B,C.")
    return items


def span(name: str, given: str) -> tuple[float, ...]:
    return tuple(number(name, item) for item in listing(name, given))


def assignments(name: str, given: Sequence[str]) -> dict[str, str]:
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
