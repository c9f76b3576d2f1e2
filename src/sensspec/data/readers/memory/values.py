"""What a single value of an array or data frame means as a label or as a number."""

import datetime
import decimal
import enum
import numbers
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from sensspec.data.columns import Column
from sensspec.errors import InputError, listed, option, quoted
from sensspec.values.censored import Censored, read_censored
from sensspec.values.labels import (
    BETWEEN_LABELS,
    LIST_OF_LABELS,
    Label,
    Numeral,
    marks_missing,
    read_numeral,
)
from sensspec.values.tensors import scalar

MaskedNumbers = tuple[NDArray[Any], NDArray[np.bool_] | None]
"""A column of numbers and, if they are integers, where it is blank."""

EXACT_IN_FLOAT = 2**53


def is_missing(value: object) -> bool:
    if value is None:
        return True
    if isinstance(value, float | np.floating | np.datetime64 | np.timedelta64):
        return bool(value != value)
    if isinstance(value, decimal.Decimal):
        return value.is_nan()
    masked, pandas = sys.modules.get("numpy.ma"), sys.modules.get("pandas")
    if masked is not None and value is masked.masked:
        return True
    return pandas is not None and (value is pandas.NA or value is pandas.NaT)


def plain_value(column: Column, value: object) -> Label | None:
    """Convert a value to a plain label: numbers by value (1.0 is 1), None if missing, else text."""
    if column.na and isinstance(value, str) and column.is_na(value):
        return None
    if type(value) is str or type(value) is int or type(value) is bool:
        return value
    if is_missing(value):
        return None
    if not isinstance(value, np.generic) and (item := scalar(value)) is not value:
        return plain_value(column, item)
    if isinstance(value, enum.Enum):
        return plain_value(column, value.value)
    if isinstance(value, np.datetime64 | np.timedelta64):
        return plain_value(column, value.astype(f"{value.dtype.kind}8[us]").item())
    if isinstance(value, np.bool_):
        return bool(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real | decimal.Decimal):
        number = float(value)
        if column.role == "id" and isinstance(value, float | np.floating):
            exact = 2**24 if type(value) is np.float32 else EXACT_IN_FLOAT
            check_id_is_exact(column, number, exact)
        return int(value) if number.is_integer() else number  # type: ignore[arg-type]
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="backslashreplace")
    if isinstance(value, datetime.datetime):
        return _datetime_text(value, local=column.role in ("by", "match", "slice"))
    if isinstance(value, datetime.timedelta):
        return datetime.timedelta.__str__(value)  # pandas words its subclass differently
    if isinstance(value, numbers.Complex):
        raise InputError(f"{column.title} holds the complex number {value}. Give real numbers.")
    if is_list_of_labels(column, value):
        return LIST_OF_LABELS + BETWEEN_LABELS.join(map(str, cast(Iterable[object], value)))
    if isinstance(value, Iterable) and not isinstance(value, str):
        raise InputError(
            f"{column.title} holds a {type(value).__name__} in a row, where one value belongs. "
            "Give one value for each case."
        )
    return str(value)


def is_list_of_labels(column: Column, value: object) -> bool:
    """Return whether a cell is a set of labels. A list of fractions would be scores."""
    if column.role not in ("truth", "prediction") or column.of_label is not None:
        return False
    if not isinstance(value, list | tuple | set | frozenset | np.ndarray):
        return False
    return all(isinstance(each, str | numbers.Integral) for each in value)


def check_id_is_exact(column: Column, number: float, exact_below: int) -> None:
    """Refuse an ID that is too large for its floating-point type to have kept every digit."""
    if abs(number) >= exact_below:
        raise InputError(
            f"{column.title} holds the ID {number:.0f} as a floating-point number, which may have "
            "lost its last digits. Export the IDs again, as text or as integers."
        )


def _datetime_text(value: datetime.datetime, *, local: bool) -> str:
    """Write an instant in UTC, so that IDs match across zones, or else in its `local` time.

    Only the offset tells apart the hour that a clock repeats, so a `local` time keeps it.
    """
    if value.tzinfo is not None and not local:
        value = value.astimezone(datetime.UTC)
    if not value.utcoffset() or value.time() == datetime.time():
        value = value.replace(tzinfo=None)
    return value.isoformat(sep=" ").removesuffix(" 00:00:00")


def plain_labels(column: Column, values: Iterable[object]) -> list[Label | None]:
    """Convert a column's distinct values to labels, which must be all text or all numbers."""
    labels = [plain_value(column, value) for value in values]
    text = next((x for x in labels if isinstance(x, str) and x[:1] != LIST_OF_LABELS), None)
    number = next((label for label in labels if isinstance(label, int | float)), None)
    if text is not None and number is not None and not column.free:
        raise InputError(
            f"{column.title} mixes text, such as {quoted(text)}, with numbers, such as {number}. "
            "Make it all text or all numbers, with None for a missing value."
        )
    return labels


def number_in_text(
    column: Column, text: str, censored: set[Censored]
) -> tuple[int | float | None, Numeral | None]:
    """Return the number that text stands for, None if it is missing, and its numeral as written.

    A value such as "<5" is added to `censored`. Text that is no number raises `ValueError`.
    """
    if numeral := read_numeral(text):
        return numeral.value, numeral
    if marks_missing(text) or column.is_na(text):
        return None, None
    if (new := column.recoded(text)) != text:
        return number_of_recoding(new, censored), None
    if limit := read_censored(text):
        censored.add(limit)
        return limit.value, limit.limit
    raise ValueError(text)


def number_of_recoding(new: Label | None, censored: set[Censored]) -> int | float | None:
    """Return the number that the new value of a recoding stands for."""
    if isinstance(new, str) and (limit := read_censored(new)):
        censored.add(limit)
        return limit.value
    return cast(Numeral, read_numeral(new)).value if isinstance(new, str) else new


def plain_numbers(
    column: Column, items: Sequence[object], censored: set[Censored]
) -> MaskedNumbers:
    """Convert Python objects to an array that holds each of them exactly.

    Text is read only where there is a reason for it: one code or censored value turns a whole
    column into text in most libraries. Those values are added to `censored`.
    """
    if (kinds := set(map(type, items))) <= {float, type(None)}:
        return np.array(items, dtype=np.float64), None
    texts = {x for x in items if isinstance(x, str)} if kinds - {int, float, type(None)} else ()
    reads_text = column.na or column.recode or any(map(read_censored, texts))
    values = [_plain_number(column, item, censored if reads_text else None) for item in items]
    whole: list[int] = [value for value in values if isinstance(value, int)]
    low, high = min(whole, default=0), max(whole, default=0)
    if not any(isinstance(value, float) for value in values):
        for dtype in (np.int64, np.uint64):
            if np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max:
                blank = np.array([value is None for value in values])
                return np.array([value or 0 for value in values], dtype=dtype), blank
    for value in whole:
        if abs(value) > sys.float_info.max or float(value) != value:
            raise InputError(
                f"{column.title} holds the integer {value}, which no 64-bit type holds exactly "
                "beside its other values. Give ranks instead, or round them all with float()."
            )
    return np.array(values, dtype=np.float64), None


def _plain_number(
    column: Column, item: object, censored: set[Censored] | None
) -> int | float | None:
    """Convert one value. Without a set for the `censored` ones, all text is refused."""
    value = plain_value(column, item)
    if not isinstance(value, str):
        return float(value) if value is not None and isinstance(item, float) else value
    if censored is not None:
        with suppress(ValueError):
            number, numeral = number_in_text(column, value, censored)
            may_be_thousands = numeral and (numeral.mark == "," or column.role == "frequency")
            if not (numeral and numeral.unsure and may_be_thousands):
                return number
    raise _not_a_number_error(column, value)


def _not_a_number_error(column: Column, value: object) -> InputError:
    labels = f", or give labels as {option('prediction')}" if column.role == "score" else ""
    kinds = {"bound": "value to compare", "label_confidence": "confidence"}
    kind = kinds.get(column.role, column.role)
    return InputError(
        f"{column.title} holds {quoted(value)}, but a {kind} must be a number. Convert "
        f"the column to numbers{labels}.{advice_for_text_in_numbers(column, str(value))}"
    )


def advice_for_text_in_numbers(column: Column, text: str) -> str:
    """Return advice for text in a column of numbers: a result in words, a code, or a rating."""
    if read_numeral(text):
        return ""
    recode = option("recode", f"{column.name}:{text}=NUMBER")
    rating = f" For ratings in words, give {option('order')}." if column.role == "score" else ""
    may_lack = column.role == "count" or (column.role == "bound" and not column.rule)
    drop = "" if may_lack else f" {option('missing', 'drop')}"
    return (
        f" If it is a result, such as nothing detected, give it a value with {recode}: to leave "
        f"it out would bias the estimates. If it means missing, give {option('na', text)}{drop}."
        f"{rating}"
    )


def too_many_values_error(column: Column, some: Iterable[object]) -> InputError:
    """Build the error for a column with too many distinct values, with `some` as examples."""
    values = [
        value for value in (plain_value(column, value) for value in some) if value is not None
    ]
    fractions = [value for value in values if isinstance(value, float)]
    if column.role == "by":
        bands, months = (option("by", f"{column.name}:{how}") for how in ("40,65", "month"))
        fix = f"Put numbers into bands, as with {bands}, or dates into periods, as with {months}."
    elif column.role == "prediction" and fractions:
        fix = f"These look like scores, not labels: give them as {option('score')}."
    else:
        fix = f"{option(column.role)} needs a column of class labels."
        fix += f" If a cell holds several, give {option('label_separator', ',')}."
        if column.role == "prediction":
            fix += f" For free text, give {option('other_labels', 'inconclusive')}."
    examples = listed(map(quoted, (fractions or values)[:3]))
    return InputError(
        f"{column.title} has more than {column.traits.most:,} different values, "
        f"such as {examples}. {fix}"
    )
