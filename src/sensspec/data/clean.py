"""The rules for missing values, frequencies and weights, which hold for every source."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sensspec.data.columns import Column
from sensspec.data.rows import CellError, Coded, Rows
from sensspec.data.uneven_loss import uneven_loss, verification_advice
from sensspec.design.sample import Sample
from sensspec.errors import InputError, Notice, option
from sensspec.kernels.counting import Mask, count_combinations
from sensspec.kernels.ordering import multiply_in_threads
from sensspec.options import Missing
from sensspec.values.checks import checked_total
from sensspec.values.labels import Label

_WEIGHT_RANGE = 1e-60, 1e60  # products of four sums of weights must stay finite


class DroppedRows(NamedTuple):
    """The rows that one column's missing values dropped, by true label, and their cases in all."""

    rows_by_truth: Mapping[Label | None, int]
    cases: int


@dataclass(frozen=True)
class Cleaned:
    """The entries left after cleaning, with counts of the rows that were left out.

    Of the `rows` read, some were `dropped` for a missing value, and some have `zero_weight` (or
    frequency). `kept` masks the entries of the source; None stands for all. `scores` has every
    numeric column but frequencies and weights. `blanks` says where a cost is missing, or a score
    that is then inconclusive. `dropped_by` counts each dropped row under the first column it lacks.
    """

    coded: Mapping[Column, Coded]
    scores: Mapping[Column, NDArray[Any]]
    sample: Sample
    rows: int
    dropped: int
    zero_weight: int
    warnings: tuple[Notice, ...] = ()
    blanks: Mapping[Column, Mask] = field(default_factory=dict)
    kept: Mask | None = None
    dropped_by: Mapping[Column, DroppedRows] = field(default_factory=dict)


def clean(
    rows: Rows, missing: Missing | None, *, keep_empty: bool = False, collapse: bool = True
) -> Cleaned:
    """Leave out entries of zero weight, and drop or refuse those with a missing value.

    `missing` is None where the user has no option to drop such rows.
    """
    rows = collapsed(rows) if collapse else rows
    counts = rows.counts
    total = len(counts) if rows.repeats is None else int(counts.sum())
    nonzero, kept = usable_masks(rows, missing, keep_empty=keep_empty)
    zero_weight = 0 if nonzero is None else int(counts[~nonzero].sum())
    used = total if kept is None else int(counts[kept].sum())
    if not used:
        raise InputError(f"None of the {total:,} rows is left: each is incomplete or counts as 0.")
    warnings, dropped, lacking = rows.warnings, total - used - zero_weight, {}
    if dropped and kept is not None:
        cases = rows.cases if nonzero is None else rows.cases * nonzero
        warnings += (rows_dropped(dropped, total), *uneven_loss(rows, cases, ~kept))
        lacking = _dropped_by_column(
            rows.take(np.flatnonzero(~kept if nonzero is None else nonzero & ~kept)), missing
        )
    index = slice(None) if kept is None else kept
    may_be_blank = [
        column
        for column in rows.numbers
        if column.role == "cost" or _blank_is_inconclusive(column, missing)
    ]
    return Cleaned(
        **kept_fields(rows, kept),
        rows=total,
        dropped=dropped,
        zero_weight=zero_weight,
        warnings=warnings,
        dropped_by=lacking,
        blanks={c: blank[index] for c in may_be_blank if (blank := rows.missing(c)) is not None},
    )


def _dropped_by_column(dropped: Rows, missing: Missing | None) -> dict[Column, DroppedRows]:
    """Count each dropped row under the first column it lacks: outputs, truth, then the rest."""
    columns = [*dropped.coded, *dropped.numbers]
    columns.sort(key=lambda column: (not column.traits.is_model_output, column.role != "truth"))
    truth = next((dropped.coded[c] for c in columns if c.role == "truth"), None)
    codes, values = truth or (np.zeros(len(dropped.counts), np.uint8), [None])
    left, found = np.ones(len(codes), bool), dict[Column, DroppedRows]()
    for column in columns:
        absent = (
            None
            if column.traits.may_lack or _blank_is_inconclusive(column, missing)
            else dropped.missing(column)
        )
        if absent is not None and (own := absent & left).any():
            sizes = Counter[Label | None]()
            for value, size in zip(
                values, np.bincount(codes[own], dropped.counts[own]), strict=False
            ):
                sizes[value] += int(size)
            found[column], left = DroppedRows(sizes, int(dropped.cases[own].sum())), left & ~own
    return found


def kept_fields(
    rows: Rows, kept: Mask | None, wanted: Callable[[Column], bool] = lambda column: True
) -> dict[str, Any]:
    """Return the fields of `Cleaned` that hold the `kept` entries of the `wanted` columns."""
    index, counts = slice(None) if kept is None else kept, rows.counts
    if kept is not None:
        counts = Sample.ones(int(np.count_nonzero(kept))) if rows.repeats is None else counts[kept]
    scores = {c: v for c, v in rows.numbers.items() if wanted(c) and not c.traits.is_amount}
    return {
        "coded": {c: Coded(x.codes[index], x.values) for c, x in rows.coded.items() if wanted(c)},
        "scores": {column: values[index] for column, values in scores.items()},
        "sample": _sample(rows, counts, index),
        "kept": kept,
    }


def rows_dropped(dropped: int, total: int) -> Notice:
    return Notice("rows_dropped", f"{dropped:,} of {total:,} rows lack a value and are left out.")


def usable_masks(
    rows: Rows, missing: Missing | None, *, keep_empty: bool = False
) -> tuple[Mask | None, Mask | None]:
    """Return two masks: entries of nonzero frequency and weight, and the complete ones of those.

    None stands for all.
    """
    counts, nonzero = rows.counts, None
    if not len(counts):
        raise InputError("There are no rows. Give at least one case.")
    for column, values in rows.numbers.items():
        if column.traits.is_amount:
            blank = rows.blanks.get(column)
            check_amounts(column, values if blank is None else values[~blank])
            zero = (values == 0) & ~rows.blanks.get(column, np.False_)
            if not keep_empty and zero.any():
                nonzero = ~zero if nonzero is None else nonzero & ~zero
    kept = nonzero
    for column in (*rows.coded, *rows.numbers):
        may_lack = column.traits.may_lack or _blank_is_inconclusive(column, missing)
        absent = None if may_lack else rows.missing(column)
        if absent is None or not (absent := absent if kept is None else absent & kept).any():
            continue
        if missing != "drop":
            how = "" if missing is None else f" with {option('missing', 'drop')}"
            if missing == "inconclusive":
                how = f" with {option('where', column.name + '!=')}"
            what = "known label" if column.free else "value"
            fault = f"has no {what} in {int(counts[absent].sum()):,} of {int(counts.sum()):,} rows"
            fix = f". Fill them in, or leave them out{how}."
            fix += "" if missing is None else verification_advice(rows, column)
            raise CellError(f"{column.title} {fault}", column, None, fix)
        kept = ~absent if kept is None else kept & ~absent
    return nonzero, kept


def _blank_is_inconclusive(column: Column, missing: Missing | None) -> bool:
    return missing == "inconclusive" and column.traits.is_model_output


def collapsed(rows: Rows) -> Rows:
    """Merge equal rows into counted entries, if they hold no numbers and few combinations."""
    columns = list(rows.coded.values())
    sizes = [len(column.values) for column in columns]
    if rows.numbers or rows.repeats is not None or not 0 < math.prod(sizes) < len(columns[0].codes):
        return rows
    counts = count_combinations([column.codes for column in columns], sizes)
    used = counts.nonzero()[0]
    pairs = zip(rows.coded.items(), np.unravel_index(used, sizes), strict=True)
    coded = {column: Coded(codes, old.values) for (column, old), codes in pairs}
    return replace(rows, coded=coded, repeats=counts[used])


def check_amounts(column: Column, values: NDArray[Any]) -> None:
    """Refuse a weight, frequency or count that is out of range, or a fractional count."""
    least, most = map(np.float64, _WEIGHT_RANGE)
    if column.role == "weight" and len(values) and least <= values.min() and values.max() <= most:
        return
    if column.role != "weight":
        bad = (values < 0) | (values > most) | (np.floor(values) < values)
        fix = (
            "A frequency is a whole number of cases, 0 or more; for sampling weights use "
            f"{option('weight', column.name)}"
        )
        fix = fix if column.role == "frequency" else "A count is a whole number, 0 or more"
    else:
        bad = ((values < least) & (values != 0)) | (values > most)
        fix = f"A weight is 0, or a positive number from {least:g} to {most:g}"
    if bad.any():
        value = values[bad.argmax()].item()
        raise CellError(f"{column.title} holds {value}", column, value, f". {fix}.")


def _sample(rows: Rows, counts: NDArray[np.int64], index: Mask | slice) -> Sample:
    if rows.sums is not None:
        summed = rows.sums
        checked_total(float(summed.count[index].sum(dtype=np.float64)))
        return summed if isinstance(index, slice) else summed.take(index)
    amounts = {c.role: v[index] for c, v in rows.numbers.items() if c.traits.is_amount}
    if "frequency" in amounts:
        checked_total(float((counts * amounts["frequency"].astype(np.float64)).sum()))
        counts = counts * amounts["frequency"].astype(np.int64)
    if "weight" not in amounts:
        return Sample(counts)
    each = amounts["weight"].astype(np.float64, copy=False)
    total = each if Sample(counts).single else each * counts
    return Sample(counts, total, multiply_in_threads(total, each))
