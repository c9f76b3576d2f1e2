"""Check that censored values such as `<5` are used only where their order is certain."""

import math
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from sensspec.data.columns import Column
from sensspec.data.request import Request
from sensspec.data.rows import Rows
from sensspec.errors import InputError, Notice, counted, listed, option, quoted
from sensspec.values.censored import Censored


def check_conditions_decide(rows: Rows, request: Request) -> None:
    """Refuse a condition whose bound lies among the values that a censored one may have."""
    for each in request.conditions:
        for value in sorted(rows.censored.get(each.column, ())):
            _check_decided(each.column, value, each.operator, float(each.values[0]))


def with_censored_ties(rows: Rows, request: Request) -> Rows:
    """Check the eligible rows' censored values, and make those beyond each end of a scale a tie."""
    numbers, warnings = dict(rows.numbers), list(rows.warnings)
    censored = {c: found for c in rows.numbers if (found := _in_use(rows, c))}
    for column, found in censored.items():
        _check_needs_only_order(column, found[0], request)
        for value in found:
            for operator, cut in _cut_offs(column, request):
                _check_decided(column, value, operator, cut)
        if column.role != "score" or request.position or request.calls_only:
            continue
        given, is_censored = rows.numbers[column], _are(rows, column, found)
        measured = given[~is_censored & ~np.isnan(given)]
        numbers[column] = values = given.copy()
        for end in _ends(found):
            others = np.append(measured, [x.value for x in found if x not in end])
            _check_beyond_others(column, end, others)
            values[_are(rows, column, end)] = _tie(column, end)[0]
        warnings.append(_ties_notice(column, found, int(rows.cases[is_censored].sum())))
    return replace(rows, numbers=numbers, censored=censored, warnings=tuple(warnings))


def _tie(column: Column, end: Collection[Censored]) -> tuple[float, str]:
    """Return the score and the name that the censored values at one end of a scale share.

    The end that flags the fewest cases needs a threshold of its own. The other flags everyone.
    """
    is_below = next(iter(end)).is_below
    widest = (max if is_below else min)(end, key=lambda each: each.value)
    far = -math.inf if is_below else math.inf
    return widest.value if is_below == column.lower else far, widest.text


def names_of_ties(column: Column, found: Collection[Censored]) -> dict[float, str]:
    """Return the text, such as "<5", for each score that stands for censored values."""
    return dict(_tie(column, end) for end in _ends(found))


def _ends(found: Collection[Censored]) -> list[list[Censored]]:
    """Group censored values by the end of the scale that they lie beyond, the upper one first."""
    ends = ([x for x in found if x.is_below == is_below] for is_below in (False, True))
    return [end for end in ends if end]


def _are(rows: Rows, column: Column, values: Collection[Censored]) -> np.ndarray:
    return np.isin(rows.numbers[column], [each.value for each in values])


def _in_use(rows: Rows, column: Column) -> list[Censored]:
    """Return a column's censored values in eligible rows. Merged entries may hide any."""
    found = sorted(rows.censored.get(column, ()))
    return [x for x in found if rows.repeats is not None or _are(rows, column, [x]).any()]


def _cut_offs(column: Column, request: Request) -> Iterator[tuple[str, float]]:
    """Yield each comparison that is made with a column, as an operator and a number."""
    yield from (("<=" if column.lower else ">=", cut) for cut in column.thresholds)
    yield from ((">=", cut) for cut in column.cuts)
    rules = [column.rule] if column.rule else request.rules_on(column)
    yield from ((rule.operator, cut) for rule in rules for cut in rule.values)


def _recode_advice(column: Column, value: Censored) -> str:
    return f"give it a value, with {option('recode', f'{column.name}:{value.text}=NUMBER')}"


def _check_decided(column: Column, value: Censored, operator: str, cut: float) -> None:
    if not value.is_decided_by(operator, cut) and cut != value.value:
        side = "above" if value.is_below else "below"
        raise InputError(
            f"{column.title} holds {quoted(value.text)}, which may lie on either side of the "
            f"cut-off {cut:g}. Choose a cut-off {side} {value.limit.value:g}, or "
            f"{_recode_advice(column, value)}."
        )


def _check_needs_only_order(column: Column, value: Censored, request: Request) -> None:
    if column.role == "bound":
        return
    if column.role != "score":
        reason = f"a {column.role.replace('_', ' ')} must be known exactly"
    elif request.are_risks:
        reason = "calibration needs each probability itself, and not only its order"
    elif request.are_classes:
        reason = "the scores of the classes are compared with one another"
    else:
        return
    raise InputError(
        f"{column.title} holds {quoted(value.text)}, and {reason}. To go on, "
        f"{_recode_advice(column, value)}."
    )


def _check_beyond_others(column: Column, end: Collection[Censored], others: np.ndarray) -> None:
    """Refuse a curve if a censored value may lie on either side of some other value."""
    for value in end if len(others) else ():
        nearest = float(others.min() if value.is_below else others.max())
        if not value.is_decided_by(">=" if value.is_below else "<=", nearest):
            raise InputError(
                f"{column.title} holds both {quoted(value.text)} and {nearest:g}. Their order is "
                f"not known, and an ROC curve needs it. To go on, {_recode_advice(column, value)}. "
                f"To judge one cut-off in report, compare or check, give it as {option('test')}, "
                f"as in {option('test', f'{column.name}>=CUTOFF')}."
            )


def _ties_notice(column: Column, found: Collection[Censored], cases: int) -> Notice:
    texts = dict.fromkeys(quoted(each.text) for each in found)
    return Notice(
        "censored_values",
        f"{column.title} holds {listed(texts)} in {counted(cases, 'case')}. The values beyond each "
        "end of the measured range are ranked as ties.",
    )
