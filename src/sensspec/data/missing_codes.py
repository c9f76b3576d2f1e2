"""Codes for a missing value: those that the user names, and those that the data seem to hold."""

from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensspec.data.columns import UNITS, USUAL_CODES, Column
from sensspec.errors import InputError, Notice, Stop, counted, option, quoted, suggestion
from sensspec.kernels.counting import Mask
from sensspec.values.labels import Label, fold, fold_text

_USUAL_MARKS = {".", "?", "-", "--", "unknown", "unk", "missing", "n.a.", "not known", "<na>"}
_SMALL_CODES = range(-8, 0)  # these are real values of many scales, but not of a probability
_FAR = 3  # a code lies this many times the range of the other values away from them
_ENOUGH_FOR_A_SIGN = 20  # values, to take it that a column has no negative ones


def with_codes(column: Column, given: Sequence[Label], names: Collection[str]) -> Column:
    """Give a column the codes that are for it: `-99` or `age:-99`. `names` are all the columns."""
    own, shared = [], []
    for each in given:
        name, code = scope_of(each, names)
        if name is None:
            shared.append(code)
        elif name == fold_text(column.name):
            own.append(code)
    if column.role in ("id", "column"):  # these are taken as they are written
        return column
    if column.role in (*UNITS, "frequency", "count"):  # patient 99 is a patient
        shared = [code for code in shared if isinstance(fold(code), str)]
    return column._replace(na=(*column.na, *own, *shared), shared_na=tuple(shared))


def scope_of(code: Label, names: Collection[str]) -> tuple[str | None, Label]:
    """Split `age:-99` into the column's folded name and the code. A bare code has no name."""
    if not isinstance(code, str) or ":" not in code:
        return None, code
    known, colons = set(map(fold_text, names)), (at for at, x in enumerate(code) if x == ":")
    for at in colons:
        if (name := fold_text(code[:at])) in known:
            return name, code[at + 1 :]
    name, _, value = code.rpartition(":")
    if name[:1].isalpha() and not isinstance(fold(value), str):
        raise InputError(
            f"{option('na', code)} is for a column {quoted(name)}, and no such column is used."
            f"{suggestion(name, names)}"
        )
    return None, code


def may_be_a_value(code: float, least: float, greatest: float) -> bool:
    """Whether a code lies among the other values of a column, or just past them."""
    reach = (greatest - least) / 2
    return least - reach <= code <= greatest + reach and not code < 0 <= least


def maybe_missing(column: Column, found: Mapping[Label, int], named: set[Label]) -> list[Notice]:
    """Return a stop for each label that looks like a code for missing, and stands apart."""
    marks = _USUAL_MARKS - ({"-", "--"} if any(str(x).startswith("+") for x in found) else set())
    codes = USUAL_CODES if len(found) > 2 else ()
    usual = [x for x in found if fold(x) in codes or fold(x) in marks]
    rest = sorted(key for x in found if x not in usual and not isinstance(key := fold(x), str))
    spacing = max((b - a for a, b in pairwise(rest)), default=1)
    return [
        _suspect(column, label, found[label])
        for label in usual
        if label not in named and 2 * found[label] < sum(found.values())
        if isinstance(key := fold(label), str) or all(abs(key - x) > spacing for x in rest)
    ]


def maybe_missing_number(
    column: Column, values: NDArray[Any], cases: NDArray[Any], blank: Mask | None = None
) -> list[Notice]:
    """The same for a lowest or highest number. An entry with no `cases` only shows the range."""
    if blank is not None:
        values, cases = values[~blank], cases[~blank]
    ends = {values.min().item(), values.max().item()} if len(values) else set()
    suspects = sorted(ends & ({*USUAL_CODES, *_SMALL_CODES} - {9}))
    if not suspects:
        return []
    small = _SMALL_CODES if suspects[0] in _SMALL_CODES else ()
    rest = values[~np.isin(values, [*(USUAL_CODES - {9}), *small])].astype(np.float64)
    for code in suspects if len(rest) and np.ptp(rest) > 0 else ():
        held = int(cases[values == code].sum())
        if held and _stands_apart(code, held, rest):
            return [_suspect(column, int(code), held)]
    return []


def _stands_apart(code: float, held: int, rest: NDArray[np.float64]) -> bool:
    is_only_negative = code < 0 <= rest.min()
    if code in _SMALL_CODES:
        are_many = len(rest) >= _ENOUGH_FOR_A_SIGN and held > 1
        return bool(is_only_negative and (rest % 1).any() and (rest.max() <= 1 or are_many))
    if is_only_negative and len(rest) >= _ENOUGH_FOR_A_SIGN:
        return True
    return bool(np.abs(rest - code).min() > _FAR * np.ptp(rest))


def _suspect(column: Column, code: Label, cases: int) -> Notice:
    fix = option("na", f"{column.name}:{code}")
    fix += "" if column.traits.may_lack else f" {option('missing', 'drop')}"
    return Stop(
        "maybe_missing",
        f"{column.title} holds {quoted(code)} in {counted(cases, 'case')}, which looks like a code "
        f"for a missing value. If it is one, give {fix}.",
        f"{quoted(code)} is used as it stands, but may be a code for a missing value.",
    )
