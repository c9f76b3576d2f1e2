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


class Lack(NamedTuple):
    rows_by_truth: Mapping[Label | None, int]
    cases: int


@dataclass(frozen=True)
class Cleaned:
    """The entries that count. Of the `rows` read, some were `dropped`, and some `weightless`.

    `blanks` says where a cost is missing, or a score that is then inconclusive. The entries are
    those that were `kept` of the rows; None stands for all. The dropped rows are counted by the
    first column that they are `lacking`, and by their truth.
    """

    coded: Mapping[Column, Coded]
    scores: Mapping[Column, NDArray[Any]]
    sample: Sample
    rows: int
    dropped: int
    weightless: int
    warnings: tuple[Notice, ...] = ()
    blanks: Mapping[Column, Mask] = field(default_factory=dict)
    kept: Mask | None = None
    lacking: Mapping[Column, Lack] = field(default_factory=dict)


def clean(
    rows: Rows, missing: Missing | None, *, keep_empty: bool = False, collapse: bool = True
) -> Cleaned:
    """`missing` is None where the user has no option to drop the rows that lack a value."""
    rows = collapsed(rows) if collapse else rows
    counts = rows.counts
    total = len(counts) if rows.repeats is None else int(counts.sum())
    weighty, kept = usable(rows, missing, keep_empty=keep_empty)
    weightless = 0 if weighty is None else int(counts[~weighty].sum())
    used = total if kept is None else int(counts[kept].sum())
    if not used:
        raise InputError(f"None of the {total:,} rows is left: each is incomplete or counts as 0.")
    warnings, dropped, lacking = rows.warnings, total - used - weightless, {}
    if dropped and kept is not None:
        cases = rows.cases if weighty is None else rows.cases * weighty
        warnings += (rows_dropped(dropped, total), *uneven_loss(rows, cases, ~kept))
        lacking = _lacking(
            rows.take(np.flatnonzero(~kept if weighty is None else weighty & ~kept)), missing
        )
    index = slice(None) if kept is None else kept
    unread = [
        column
        for column in rows.numbers
        if column.role == "cost" or _may_be_unread(column, missing)
    ]
    return Cleaned(
        **entries(rows, kept),
        rows=total,
        dropped=dropped,
        weightless=weightless,
        warnings=warnings,
        lacking=lacking,
        blanks={c: blank[index] for c in unread if (blank := rows.missing(c)) is not None},
    )


def _lacking(dropped: Rows, missing: Missing | None) -> dict[Column, Lack]:
    columns = [*dropped.coded, *dropped.numbers]
    columns.sort(key=lambda column: (not column.traits.is_judged, column.role != "truth"))
    truth = next((dropped.coded[c] for c in columns if c.role == "truth"), None)
    codes, values = truth or (np.zeros(len(dropped.counts), np.uint8), [None])
    left, found = np.ones(len(codes), bool), dict[Column, Lack]()
    for column in columns:
        absent = (
            None
            if column.traits.may_lack or _may_be_unread(column, missing)
            else dropped.missing(column)
        )
        if absent is not None and (own := absent & left).any():
            sizes = Counter[Label | None]()
            for value, size in zip(
                values, np.bincount(codes[own], dropped.counts[own]), strict=False
            ):
                sizes[value] += int(size)
            found[column], left = Lack(sizes, int(dropped.cases[own].sum())), left & ~own
    return found


def entries(
    rows: Rows, kept: Mask | None, wanted: Callable[[Column], bool] = lambda column: True
) -> dict[str, Any]:
    """The fields of `Cleaned` that hold the `kept` entries."""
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


def usable(
    rows: Rows, missing: Missing | None, *, keep_empty: bool = False
) -> tuple[Mask | None, Mask | None]:
    """The entries whose frequency and weight are not 0, and those of them that are complete.

    None stands for all.
    """
    counts, weighty = rows.counts, None
    if not len(counts):
        raise InputError("There are no rows. Give at least one case.")
    for column, values in rows.numbers.items():
        if column.traits.is_amount:
            blank = rows.blanks.get(column)
            check_amounts(column, values if blank is None else values[~blank])
            zero = (values == 0) & ~rows.blanks.get(column, np.False_)
            if not keep_empty and zero.any():
                weighty = ~zero if weighty is None else weighty & ~zero
    kept = weighty
    for column in (*rows.coded, *rows.numbers):
        may_lack = column.traits.may_lack or _may_be_unread(column, missing)
        absent = None if may_lack else rows.missing(column)
        if absent is None or not (absent := absent if kept is None else absent & kept).any():
            continue
        if missing != "drop":
            how = "" if missing is None else f" with {option('missing', 'drop')}"
            if missing == "inconclusive":
                how = f" with {option('where', column.name + '!=')}"
            fault = f"has no value in {int(counts[absent].sum()):,} of {int(counts.sum()):,} rows"
            fix = f". Fill them in, or leave them out{how}."
            fix += "" if missing is None else verification_advice(rows, column)
            raise CellError(f"{column.title} {fault}", column, None, fix)
        kept = ~absent if kept is None else kept & ~absent
    return weighty, kept


def _may_be_unread(column: Column, missing: Missing | None) -> bool:
    return missing == "inconclusive" and column.traits.is_judged


def collapsed(rows: Rows) -> Rows:
    """Rows of labels alone with the equal ones added up, where they have few combinations."""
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
