"""Normalise the rows of any source: apply missing-value codes, and merge spellings of groups."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from sensspec.data.columns import MOST_GROUPS, SAMPLING_UNIT_ROLES, Column, may_be_a_value
from sensspec.data.rows import Coded, Rows
from sensspec.errors import Notice, Stop, listed, option, quoted
from sensspec.kernels.counting import codes_in_use
from sensspec.values.labels import Label, alike_spellings, normalized


def apply_missing_codes(rows: Rows) -> Rows:
    """Return the rows with the user's codes for a missing value (`na`) set to missing.

    Text in a column of numbers is already gone, as it could not have been read.
    """
    coded, numbers, blanks = dict(rows.coded), dict(rows.numbers), dict(rows.blanks)
    holders: dict[Label, dict[str, bool]] = {}  # whether a code may be a value of each column
    for column, (codes, values) in rows.coded.items():
        if column.na:
            kept = [None if x is None or column.is_na(x) else x for x in values]
            coded[column] = Coded(codes, kept)
            used = {
                normalized(x)
                for at in codes_in_use(codes, len(values))
                if (x := values[at]) is not None
            }
            rest = [x for x in used if not isinstance(x, str) and not column.is_na(x)]
            for code in _codes_for_all_columns(column):
                if code in used:
                    is_value = len(rest) > 2 and may_be_a_value(code, min(rest), max(rest))
                    holders.setdefault(code, {})[column.name] = is_value
    for column, found in rows.numbers.items():
        if not column.na_numbers or (column.traits.is_amount and rows.sums is not None):
            continue
        known = ~rows.blanks.get(column, found != found)
        gone = np.logical_or.reduce([found == code for code in column.na_numbers]) & known
        if found.dtype.kind == "f":
            numbers[column] = np.where(gone, np.nan, found)
        else:
            blanks[column] = gone | ~known
        others = found[known & ~gone]
        for code in _codes_for_all_columns(column):
            if len(others) and (gone & (found == code)).any():
                is_value = may_be_a_value(code, others.min().item(), others.max().item())
                holders.setdefault(code, {})[column.name] = is_value
    doubts = (
        _code_may_be_real_stop(code, each) for code, each in holders.items() if any(each.values())
    )
    warnings = (*rows.warnings, *doubts)
    return replace(rows, coded=coded, numbers=numbers, blanks=blanks, warnings=warnings)


def _codes_for_all_columns(column: Column) -> list[float]:
    """Return the numeric missing-value codes that the user gave without naming a column."""
    return [code for code in map(normalized, column.shared_na) if not isinstance(code, str)]


def _code_may_be_real_stop(code: Label, columns: Mapping[str, bool]) -> Notice:
    """Build the stop for a missing-value code that may be a real value in some columns."""
    doubtful = [name for name, is_value in columns.items() if is_value]
    meant = [f"{name}:{code}" for name, is_value in columns.items() if not is_value]
    example = option("na", meant if len(meant) > 1 else (meant or [f"COLUMN:{code}"])[0])
    names = listed(map(quoted, doubtful))
    return Stop(
        "na_among_values",
        f"{option('na', code)} applies to every column, and {code} may be a real value of {names}. "
        f"In its place, name each column in which it means missing, as in {example}.",
        f"Real values of {names} may have been taken as missing.",
    )


def merge_group_spellings(rows: Rows) -> Rows:
    """Return the rows with each group, slice and cluster in its commonest spelling."""
    coded, warnings = dict(rows.coded), list(rows.warnings)
    for column, (codes, values) in rows.coded.items():
        is_named_slice = column.role == "slice" and len(values) <= MOST_GROUPS
        if column.role not in ("by", *SAMPLING_UNIT_ROLES) and not is_named_slice:
            continue
        merged, doubtful = alike_spellings(x for x in values if isinstance(x, str))
        names: dict[object, str] = {}
        if merged:
            sizes: dict[object, float] = {}
            for value, size in zip(
                values, np.bincount(codes, rows.counts, len(values)).tolist(), strict=True
            ):
                sizes[value] = sizes.get(value, 0) + size
            for spellings in merged:
                usual = min(spellings, key=lambda text: (-sizes[text], len(text), text))
                names |= dict.fromkeys(spellings, usual)
            coded[column] = Coded(codes, [names.get(value, value) for value in values])
        warnings += _spelling_notices(column, names, [] if is_named_slice else doubtful)
    return replace(rows, coded=coded, warnings=tuple(warnings))


def _spelling_notices(
    column: Column, names: Mapping[object, str], doubtful: Sequence[Sequence[str]]
) -> Iterator[Notice]:
    """Yield warnings of the spellings that were merged, and of those that were kept apart."""
    lead = f"{column.title} has values that differ only in spelling"
    if readings := sorted(f"{quoted(x)} as {quoted(new)}" for x, new in names.items() if x != new):
        yield Notice(
            "groups_alike", f"{lead}. They are merged, reading {listed(readings, most=5)}."
        )
    if doubtful:
        sets = sorted(listed(map(quoted, sorted(each))) for each in doubtful)
        yield Notice(
            "groups_alike",
            f"{lead}, but may be different codes, and are kept apart: {'; '.join(sets[:3])}. If "
            "they are one, spell them alike.",
        )
