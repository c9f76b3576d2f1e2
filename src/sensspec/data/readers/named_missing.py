"""Blank the values that the user names as codes for missing."""

from dataclasses import replace

import numpy as np

from sensspec.data.rows import Coded, Rows
from sensspec.errors import Notice, counted, option, quoted


def blanked(rows: Rows) -> Rows:
    """Text in a column of numbers is already gone, as it could not have been read."""
    coded, numbers, blanks = dict(rows.coded), dict(rows.numbers), dict(rows.blanks)
    warnings = rows.warnings
    for column, (codes, values) in rows.coded.items():
        if column.na:
            kept = [None if x is None or column.is_na(x) else x for x in values]
            coded[column] = Coded(codes, kept)
    for column, found in rows.numbers.items():
        if not column.na_numbers or (column.traits.is_amount and rows.sums is not None):
            continue
        known = ~rows.blanks.get(column, found != found)
        gone = np.logical_or.reduce([found == code for code in column.na_numbers]) & known
        if found.dtype.kind == "f":
            numbers[column] = np.where(gone, np.nan, found)
        else:
            blanks[column] = gone | ~known
        rest = found[known & ~gone]
        if len(rest) and (inside := gone & (rest.min() < found) & (found < rest.max())).any():
            message = (
                f"{option('na')} applies to every column. It also blanks "
                f"{counted(int(rows.counts[inside].sum()), 'row')} of {quoted(column.name)}, where "
                f"{found[inside][0]:g} lies among the other values and may be a real one."
            )
            headline = f"Real values of {quoted(column.name)} may have been taken as missing."
            warnings += (Notice("na_among_values", message, headline),)
    return replace(rows, coded=coded, numbers=numbers, blanks=blanks, warnings=warnings)
