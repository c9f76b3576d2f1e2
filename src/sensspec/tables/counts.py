"""Checks on counts that users type, and on tables that they add."""

from contextlib import suppress
from numbers import Real

from sensspec.errors import InputError, quoted
from sensspec.stats.sample import MOST_CASES
from sensspec.tables.tensors import scalar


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
    if cases >= MOST_CASES:
        raise InputError(
            f"{cases:.3g} cases are more than can be counted exactly. "
            f"The limit is {MOST_CASES - 1:,}."
        )


def check_addable(weighted: tuple[bool, bool], clustered: bool) -> None:
    if weighted[0] != weighted[1]:
        raise InputError("A weighted table adds only to another weighted one. Weight both or none.")
    if clustered:
        raise InputError(
            "Tables of clustered cases cannot be added, as a cluster may lie in both. "
            "Give all the rows to one job."
        )
