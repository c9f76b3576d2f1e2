"""Columns to search for errors that hold many numbers, cut into bands in the engine."""

from dataclasses import replace

import narwhals as nw
import numpy as np

from sensspec.counts.quantile_bins import Quantiles
from sensspec.data.columns import Column
from sensspec.data.readers.engines import keys
from sensspec.data.readers.engines.frames import has_many_values
from sensspec.data.readers.engines.group_by import GroupBy
from sensspec.data.readers.engines.histogram import counter_in_engine
from sensspec.values.binning import band_names, round_quantiles

_BINS = 1_000


def with_slices_in_bands(query: GroupBy) -> GroupBy:
    """Each such column as the number of its band. Sources that share one share its cuts."""
    frame, schema, bands = query.frame, query.frame.collect_schema(), {}
    cuts: dict[Column, list[float]] = {}
    for name, column in query.fields.items():
        if column.role != "slice" or not (schema[name].is_integer() or schema[name].is_float()):
            continue
        floats = _known(nw.col(name), column)
        if column not in cuts:
            is_many = has_many_values(query.sources.get(name, query.frame), name)
            cuts[column] = _cuts(query, floats) if is_many else []
        if own := cuts[column]:
            number = keys.count_true(~floats.is_null(), *(floats >= cut for cut in own))
            frame, bands[name] = frame.with_columns(number.alias(name)), [None, *band_names(own)]
    return replace(query, frame=frame, bands=bands)


def _known(values: nw.Expr, column: Column) -> nw.Expr:
    floats, codes = keys.floats_of(values), [*map(float, column.na_numbers)]
    return nw.when(~keys.among(floats, codes)).then(floats) if codes else floats


def _cuts(query: GroupBy, floats: nw.Expr) -> list[float]:
    """At the quantiles of the cases in the rows that are complete."""
    frame, schema, cases = query.frame, query.frame.collect_schema(), dict[str, nw.Expr]()
    may_be_unread = query.request.naming.absent == "inconclusive"
    for name, column in query.fields.items():
        if column.traits.is_amount:
            frame = frame.filter(keys.is_usable(_known(nw.col(name), column), column))
            cases |= {"cases": nw.col(name).cast(nw.Int64)} if column.role == "frequency" else {}
        elif not (column.traits.may_lack or (may_be_unread and column.traits.is_judged)):
            frame = frame.filter(~keys.comparable(nw.col(name), schema[name]).is_null())
    count = counter_in_engine(frame.select(own=floats, **cases), "own", "own", *cases)
    sizes, values, _ = Quantiles.of(count, bins=_BINS).histogram
    finite = np.isfinite(values)
    return round_quantiles(values[finite], sizes[finite]) if finite.any() else []
