"""Columns that are made from others as they are read: periods, bands, and the results of rules."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sensspec.data.columns import Column, maybe_missing, maybe_missing_number
from sensspec.data.groups import bands_of, periods_of
from sensspec.data.request import NO_RESULT, LabelOptions, Request
from sensspec.data.rows import CellError, Coded, Rows
from sensspec.errors import InputError, listed, option, quoted
from sensspec.kernels.counting import codes_in_use
from sensspec.values.binning import check_not_one_number
from sensspec.values.labels import Label, normalized
from sensspec.values.rules import Rule


def with_source_columns(request: Request) -> Request:
    """Return the request for the plain dates and numbers that its derived columns come from."""
    return replace(request, wanted=[x._replace(column=_source(x.column)) for x in request.wanted])


def _source(column: Column) -> Column:
    if column.period:
        return column._replace(role="match")
    if column.cuts or (column.rule and column.rule.is_numeric):
        return column._replace(role="bound")
    return column._replace(role="score") if column.rule and column.rule.is_rated else column


def with_derived_columns(rows: Rows, request: Request) -> Rows:
    """Make the request's derived columns, from rows that were read `with_source_columns`."""
    for column in request.columns:
        source = _source(column)
        if source.role == "bound" and source != column:
            values, blank = rows.numbers[source], rows.missing(source)
            stops = maybe_missing_number(source, values, rows.counts, blank)
            rows = replace(rows, warnings=(*rows.warnings, *stops))
        if column.rule and column.rule.operator == "=":
            rows = _with_results_of_labels(rows, column, column.rule, request.naming)
        elif column.rule:
            rows = rows.with_column(column, _results_at_cut_off(rows, source, column.rule), source)
        elif column.period or column.cuts:
            if column.period:
                made = periods_of(source, rows.coded[source], column.period)
                order: Sequence[Label | None] = sorted(filter(None, made.values))
            else:
                order = (made := bands_of(source, rows)).values
            rows = rows.with_column(column, made, source)
            rows = replace(rows, orders={**rows.orders, column: order})
    return rows


def _results_at_cut_off(rows: Rows, source: Column, rule: Rule) -> Coded:
    values: NDArray[Any]
    if rule.is_rated:
        values = ranks_of(source, rows.coded[source])
        blank = values < 0
    else:
        values = rows.numbers[source]
        blank = rows.blanks.get(source, values != values)
        check_not_one_number("test", rule.text, values, decimal_commas=rows.decimal_commas)
    codes = np.where(blank, 2, rule.holds(values)).astype(np.uint8)
    return Coded(codes, [rule.negative, rule.positive, None])


def _with_results_of_labels(rows: Rows, column: Column, rule: Rule, naming: LabelOptions) -> Rows:
    codes, values = rows.coded[column]
    if column.free:  # `decoded` sets aside the labels that are left
        return rows.with_column(
            column, _with_named_results(rows.coded[column], rule, naming), column
        )
    sides = sides_of_labels(column, rows.coded[column], rows.cases, rule, naming, loose=rows.loose)
    names = dict.fromkeys(sides.positive, rule.positive) | dict.fromkeys(
        sides.negative, rule.negative
    )
    stops = maybe_missing(column, sides.sizes, {*sides.positive, *sides.unclear, *naming.named})
    made = Coded(codes, [None if x is None else names.get(x, x) for x in values])
    return replace(rows.with_column(column, made, column), warnings=(*rows.warnings, *stops))


def _with_named_results(coded: Coded, rule: Rule, naming: LabelOptions) -> Coded:
    """Apply a rule to the labels that it or `negative` names, and leave the others as they are."""
    names = {normalized(label): rule.negative for label in naming.negative}
    names |= {normalized(label): rule.positive for label in rule.cuts}
    values = [x if x is None else names.get(normalized(x), x) for x in coded.values]
    if not {rule.positive, rule.negative} <= set(values):
        raise InputError(
            f"With {option('other_labels')}, {option('test', rule.text)} needs a positive and a "
            f"negative label that its column has. Name the second with {option('negative')}."
        )
    return Coded(coded.codes, values)


class SidesOfLabels(NamedTuple):
    """The labels of a column that a rule makes positive, negative and unclear, and their cases."""

    positive: set[Label]
    negative: set[Label]
    unclear: set[Label]
    sizes: Counter[Label]


def sides_of_labels(
    column: Column,
    coded: Coded,
    cases: NDArray[Any],
    rule: Rule,
    naming: LabelOptions,
    *,
    loose: bool,
) -> SidesOfLabels:
    """Apply a rule such as `scan=yes`. Only one label may be negative without being named."""
    sizes = Counter[Label]()
    for value, size in zip(coded.values, np.bincount(coded.codes, cases).tolist(), strict=False):
        if size and value is not None and value != NO_RESULT:
            sizes[value] += int(size)

    def among(labels: Sequence[Label]) -> set[Label]:
        exact, keys = set(labels), set(map(normalized, labels))
        return {
            x for x in sizes if x in exact or ((loose or x != str(x)) and normalized(x) in keys)
        }

    positive, unclear = among(rule.cuts), among(naming.inconclusive)
    rest = sizes.keys() - positive - unclear
    holds = listed(f"{quoted(x)} ({n:,})" for x, n in sizes.most_common())
    unnamed = rest - among(naming.negative)
    if absent := [x for x in rule.cuts if not among([x]) and (unnamed or positive)]:
        raise InputError(
            f"{option('truth' if column.role == 'truth' else 'test')} names "
            f"{listed(map(quoted, absent))}, which no case has. {column.title} has the labels "
            f"{holds}."
        )
    if len(rest) > 1 and unnamed and not naming.one_vs_rest:
        rarest = min(unnamed, key=lambda x: (sizes[x], str(x)))
        inconclusive = f"an unclear result with {option('inconclusive')}, or "
        raise CellError(
            f"{column.title} has the labels {holds}. More than one is not positive, such as "
            f"{quoted(rarest)}",
            column,
            rarest,
            f". List each positive after the =, and name {inconclusive * (column.role != 'truth')}"
            f"a code for missing with {option('na')}. If all the rest are negative, give "
            f"{option('one_vs_rest', True)}.",
        )
    return SidesOfLabels(positive, rest, unclear, sizes)


def ranks_of(column: Column, ratings: Coded) -> NDArray[np.int16]:
    """Return the rank of each rating among the column's levels, or -1 for a missing one."""
    rank = {normalized(level): index for index, level in enumerate(column.levels)}
    codes, values = ratings
    used = (values[code] for code in codes_in_use(codes, len(values)))
    if unknown := [x for x in dict.fromkeys(used) if x is not None and normalized(x) not in rank]:
        raise CellError(
            f"{column.title} holds {listed(map(quoted, unknown))}",
            column,
            unknown[0],
            f", which {option('order')} lacks. List every level, or name a code for a missing "
            f"value with {option('na')}.",
        )
    return np.array([-1 if x is None else rank.get(normalized(x), -1) for x in values], "i2").take(
        codes
    )
