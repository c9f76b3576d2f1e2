"""The rules for missing values, frequencies and weights, which hold for every source."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensspec.errors import InputError, Notice, option, quoted
from sensspec.sources.counting import collapsed, has_code
from sensspec.sources.request import Column
from sensspec.sources.tally import Coded, Tally
from sensspec.sources.uneven_loss import uneven_loss
from sensspec.stats.sample import Mask, Sample
from sensspec.tables.counts import checked_total
from sensspec.tables.labels import Label

_WEIGHT_RANGE = 1e-60, 1e60  # products of four sums of weights must stay finite


@dataclass(frozen=True)
class Usable:
    """The entries that count, and how many rows of the source did not."""

    coded: Mapping[Column, Coded]
    scores: Mapping[Column, NDArray[Any]]
    sample: Sample
    rows: int
    dropped: int
    weightless: int
    warnings: tuple[Notice, ...] = ()


def usable_entries(tally: Tally, *, drop: bool | None, keep_empty: bool = False) -> Usable:
    """`drop` is None where the user has no option to drop the rows that lack a value."""
    tally = collapsed(tally)
    first = next(iter(tally.coded.values()))
    rows = Sample.ones(len(first.codes)) if tally.rows is None else tally.rows
    total = len(rows) if tally.rows is None else int(rows.sum())
    if not total:
        raise InputError("There are no rows. Give at least one case.")

    kept: Mask | None = None
    for column, values in tally.numbers.items():
        if column.role != "score":
            _check_amounts(tally, column, values)
            if (
                not keep_empty
                and (zero := (values == 0) & ~tally.blanks.get(column, np.False_)).any()
            ):
                kept = ~zero if kept is None else kept & ~zero
    weightless = 0 if kept is None else int(rows[~kept].sum())

    counted = kept
    for column in (*tally.coded, *tally.numbers):
        absent = _absent(tally, column)
        if absent is None or not (absent := absent if kept is None else absent & kept).any():
            continue
        if not drop:
            how = "" if drop is None else f" with {option('missing', 'drop')}"
            raise InputError(
                f"Column {quoted(column.name)} has no value in {int(rows[absent].sum()):,} of "
                f"{total:,} rows{place_of(tally, column, None)}. Fill them in, or leave them "
                f"out{how}."
            )
        kept = ~absent if kept is None else kept & ~absent
    used = total if kept is None else int(rows[kept].sum())
    if not used:
        raise InputError(f"None of the {total:,} rows is left: each is incomplete or counts as 0.")

    warnings: tuple[Notice, ...] = ()
    if kept is not None and kept is not counted:
        cases = _cases(tally, rows)
        warnings = uneven_loss(tally, cases if counted is None else cases * counted, ~kept)
    index = slice(None) if kept is None else kept
    return Usable(
        {column: Coded(codes[index], values) for column, (codes, values) in tally.coded.items()},
        {column: v[index] for column, v in tally.numbers.items() if column.role == "score"},
        _sample(tally, Sample.ones(used) if tally.rows is None else rows[index], index),
        rows=total,
        dropped=total - used - weightless,
        weightless=weightless,
        warnings=warnings,
    )


def _cases(tally: Tally, rows: NDArray[np.int64]) -> NDArray[Any]:
    """How many cases each entry stands for. A row with no frequency is taken for one."""
    if tally.sums is not None:
        return np.maximum(tally.sums.cases, rows)
    for column, frequencies in tally.numbers.items():
        if column.role == "frequency":
            return rows * np.fmax(frequencies.astype(np.float64), 1)
    return rows


def place_of(tally: Tally, column: Column, value: Label | None) -> str:
    place = tally.locate(column, value)
    return f" (first at {place})" if place else ""


def _absent(tally: Tally, column: Column) -> Mask | None:
    if column in tally.coded:
        codes, values = tally.coded[column]
        if column.role == "by" or None not in values:
            return None
        return has_code(codes, [value is None for value in values])
    numbers = tally.numbers[column]
    # The minimum is NaN if any value is, and finding it needs no mask.
    if numbers.dtype.kind == "f" and np.isnan(numbers.min()):
        return np.asarray(np.isnan(numbers))
    return tally.blanks.get(column)


def _check_amounts(tally: Tally, column: Column, values: NDArray[Any]) -> None:
    least, most = map(np.float64, _WEIGHT_RANGE)
    if column.role == "weight" and least <= values.min() and values.max() <= most:
        return
    if column.role == "frequency":
        bad = (values < 0) | (values > most) | (np.floor(values) < values)
        fix = (
            "A frequency is a whole number of cases, 0 or more; for sampling weights use "
            f"{option('weight', column.name)}"
        )
    else:
        bad = ((values < least) & (values != 0)) | (values > most)
        fix = f"A weight is 0, or a positive number from {least:g} to {most:g}"
    if bad.any():
        value = values[bad.argmax()].item()
        place = place_of(tally, column, value)
        raise InputError(f"Column {quoted(column.name)} holds {value}{place}. {fix}.")


def _sample(tally: Tally, rows: NDArray[np.int64], index: Mask | slice) -> Sample:
    if tally.sums is not None:
        summed = Sample(*tally.sums)
        checked_total(float(summed.count[index].sum(dtype=np.float64)))
        return summed if isinstance(index, slice) else summed.take(index)
    amounts = {c.role: v[index] for c, v in tally.numbers.items() if c.role != "score"}
    if "frequency" in amounts:
        checked_total(float((rows * amounts["frequency"].astype(np.float64)).sum()))
        rows = rows * amounts["frequency"].astype(np.int64)
    if "weight" not in amounts:
        return Sample(rows)
    each = amounts["weight"].astype(np.float64, copy=False)
    total = each if Sample(rows).single else each * rows
    return Sample(rows, total, total * each)
