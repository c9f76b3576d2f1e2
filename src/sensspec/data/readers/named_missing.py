"""Blank the values that the user names as codes for missing."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from sensspec.data.columns import Column
from sensspec.data.missing_codes import may_be_a_value
from sensspec.data.rows import Coded, Rows
from sensspec.errors import Notice, Stop, listed, option, quoted
from sensspec.kernels.counting import codes_in_use
from sensspec.values.labels import Label, fold


def blanked(rows: Rows) -> Rows:
    """Text in a column of numbers is already gone, as it could not have been read."""
    coded, numbers, blanks = dict(rows.coded), dict(rows.numbers), dict(rows.blanks)
    holders: dict[Label, dict[str, bool]] = {}  # whether a code may be a value of each column
    for column, (codes, values) in rows.coded.items():
        if column.na:
            kept = [None if x is None or column.is_na(x) else x for x in values]
            coded[column] = Coded(codes, kept)
            used = {
                fold(x) for at in codes_in_use(codes, len(values)) if (x := values[at]) is not None
            }
            rest = [x for x in used if not isinstance(x, str) and not column.is_na(x)]
            for code in _shared_numbers(column):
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
        for code in _shared_numbers(column):
            if len(others) and (gone & (found == code)).any():
                is_value = may_be_a_value(code, others.min().item(), others.max().item())
                holders.setdefault(code, {})[column.name] = is_value
    doubts = (_may_be_real(code, each) for code, each in holders.items() if any(each.values()))
    warnings = (*rows.warnings, *doubts)
    return replace(rows, coded=coded, numbers=numbers, blanks=blanks, warnings=warnings)


def _shared_numbers(column: Column) -> list[float]:
    return [code for code in map(fold, column.shared_na) if not isinstance(code, str)]


def _may_be_real(code: Label, columns: Mapping[str, bool]) -> Notice:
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
