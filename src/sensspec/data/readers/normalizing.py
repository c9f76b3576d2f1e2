"""Normalise the rows of any source: recode values, merge spellings of groups, and combine IDs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from sensspec.data.columns import (
    MOST_GROUPS,
    SAMPLING_UNIT_ROLES,
    Column,
    may_be_a_value,
    recoding_key,
)
from sensspec.data.readers.memory.values import number_of_recoding
from sensspec.data.rows import BETWEEN_ID_PARTS, Coded, Rows, as_bytes
from sensspec.errors import Notice, Stop, listed, option, quoted
from sensspec.kernels.counting import codes_in_use
from sensspec.values.labels import Label, alike_spellings, normalized, read_numeral


def apply_codes(rows: Rows) -> Rows:
    """Return the rows with the user's `recode` applied, and then their `na` codes."""
    for column in (*rows.coded, *rows.numbers):
        if column.recode:
            before = rows
            rows = (_recode_numbers if column.is_number else _recode_labels)(rows, column)
            rows = replace(rows, warnings=(*rows.warnings, *_idle_recodings(before, rows, column)))
    return _apply_missing_codes(rows)


def _idle_recodings(before: Rows, after: Rows, column: Column) -> Iterator[Notice]:
    """Warn of each recoding that surely changed no cell, as its value may be mistyped."""
    for old, new in column.recode:
        if column.is_number:  # its text is gone, and an engine may have merged its numbers
            number = number_of_recoding(new, set())
            is_idle = after.repeats is None and after.first(column, number) is None
        else:
            codes, values = before.coded[column]
            used = (values[code] for code in codes_in_use(codes, len(values)))
            is_idle = recoding_key(old) not in map(recoding_key, used)
        if is_idle and old is not None:
            message = f"{column.title} has no {quoted(old)}, so recoding it changes nothing."
            yield Notice("option_unused", message)


def _recode_numbers(rows: Rows, column: Column) -> Rows:
    """Recode numbers and missing values. Text was recoded as it was read."""
    changes = [(old, new) for old, new in column.recode if not isinstance(old, str)]
    if not changes or not len(rows.counts) or (column.traits.is_amount and rows.sums is not None):
        return rows
    given, censored = rows.numbers[column], set(rows.censored.get(column, ()))
    blank = rows.blanks.get(column, given != given)
    values = np.where(blank, np.nan, given)
    for old, new in changes:
        if (is_old := blank if old is None else (given == old) & ~blank).any():
            if (number := number_of_recoding(new, censored)) is not None and censored:
                values = values.astype(np.float64)
            values[is_old] = np.nan if number is None else number
    return replace(
        rows,
        numbers={**rows.numbers, column: values},
        blanks={c: x for c, x in rows.blanks.items() if c != column},
        censored={**rows.censored, column: censored} if censored else rows.censored,
    )


def _recode_labels(rows: Rows, column: Column) -> Rows:
    """Recode labels or groups. A new value takes the spelling that the data have for it."""
    codes, values = rows.coded[column]
    peers = [x for c, x in rows.coded.items() if c == column or (c.is_label and column.is_label)]
    known = {normalized(x): x for each in peers for x in each.values if x is not None}

    def recoded(value: Label | None) -> Label | None:
        if (new := column.recoded(value)) is None or new is value:
            return new
        is_number = column.is_label and rows.loose and not isinstance(normalized(new), str)
        return known.get(normalized(new), normalized(new) if is_number else new)

    return replace(rows, coded={**rows.coded, column: Coded(codes, list(map(recoded, values)))})


def about_recodings(columns: Iterable[Column]) -> tuple[Notice, ...]:
    """Return a note on each recoded column, so that a saved result says what was read."""

    def shown(value: Label | None) -> str:
        is_number = value is not None and read_numeral(str(value))
        return "empty cell" if value is None else str(value) if is_number else quoted(value)

    def said(old: Label | None, new: Label | None) -> str:
        return f"any {shown(old)} is read as {'missing' if new is None else shown(new)}"

    changes = {column.name: column.recode for column in columns if column.recode}
    return tuple(
        Notice("values_recoded", f"In column {quoted(name)}, {listed(said(*x) for x in pairs)}.")
        for name, pairs in changes.items()
    )


def combine_ids(rows: Rows) -> Rows:
    """Combine an ID of several columns into the first of them. It is missing if any part is."""
    if len(cases := [column for column in rows.coded if column.role == "case"]) > 1:
        texts = [np.array(rows.coded[c].values, object)[rows.coded[c].codes] for c in cases]
        keys = [None if None in x else " / ".join(map(str, x)) for x in zip(*texts, strict=True)]
        codes = {key: code for code, key in enumerate(dict.fromkeys(keys))}
        made = Coded(np.array([codes[key] for key in keys], np.intp), list(codes))
        rows = rows.without(cases[1:]).with_column(cases[0], made, cases[0])
    if len(parts := [column for column in rows.numbers if column.role == "id"]) < 2:
        return rows
    columns = (as_bytes(rows.numbers[column].tolist()).tolist() for column in parts)
    ids = as_bytes([BETWEEN_ID_PARTS.join(each) for each in zip(*columns, strict=True)])
    blanks = [rows.blanks[column] for column in parts if column in rows.blanks]
    rest = rows.without(parts[1:])
    return replace(
        rest,
        numbers={**rest.numbers, parts[0]: ids},
        blanks={**rest.blanks, parts[0]: np.logical_or.reduce(blanks)} if blanks else rest.blanks,
    )


def _apply_missing_codes(rows: Rows) -> Rows:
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
        if column.role not in ("by", "model", *SAMPLING_UNIT_ROLES) and not is_named_slice:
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
