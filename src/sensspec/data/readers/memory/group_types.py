"""What a column's type says about its groups: their time zone, their period, or their order."""

import datetime
import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from sensspec.data.readers.memory.containers import ColumnData, Dense, Dictionary, is_a

_NUMPY_TIME_UNITS = {
    "A": "Y",
    "h": "m",
    "H": "m",
    "min": "m",
    "T": "m",
}  # where NumPy's name differs
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")


class GroupType(NamedTuple):
    """What the data type of a column of groups declares: a time zone, a period or an order.

    `period` is the frequency of pandas' periods, which other libraries hold as integers.
    """

    zone: str | None = None
    period: str | None = None
    order: Sequence[object] = ()


def group_type_of_column(data: Any) -> GroupType:
    if is_a(data, "pyarrow", "ChunkedArray", "Array"):
        found = group_type_of_dtype(data.type)
        if getattr(data.type, "ordered", False):
            chunks = getattr(data, "chunks", [data])
            return found._replace(order=[x for c in chunks for x in c.dictionary.to_pylist()])
        return found
    return group_type_of_dtype(getattr(data, "dtype", None))


def group_type_of_dtype(dtype: Any) -> GroupType:
    """Return what a data type of pandas, Polars, Arrow or Narwhals declares about groups."""
    dtype = getattr(dtype, "pyarrow_dtype", dtype)
    if type(dtype).__name__ == "Enum" or getattr(dtype, "ordered", False):
        return GroupType(order=list(getattr(dtype, "categories", ())))
    if getattr(dtype, "extension_name", None) == "pandas.period":
        return GroupType(period=dtype.freq)
    if hasattr(dtype, "ext_name") and dtype.ext_name() == "pandas.period":
        return GroupType(period=json.loads(dtype.ext_metadata())["freq"])
    dtype = getattr(dtype, "value_type", dtype)  # of Arrow's dictionaries
    zone = getattr(dtype, "time_zone", None) or getattr(dtype, "tz", None)
    return GroupType(zone=zone if isinstance(zone, str) else None)


def apply_group_type(values: ColumnData, kind: GroupType) -> ColumnData:
    """Convert instants to the local time of their zone, and periods to the text pandas prints."""
    if kind.period is not None:
        if isinstance(values, Dense):
            values = _as_dictionary(values)
        elif not isinstance(values, Dictionary):
            values = Dictionary(np.arange(len(values)), values)
        names: dict[object, str | None] = {None: None}
        names |= {n: _period_name(n, kind.period) for n in set(values.values) if isinstance(n, int)}
        return Dictionary(values.codes, [names[n] for n in values.values])
    if kind.zone is not None and isinstance(values, Dense) and values.array.dtype.kind == "M":
        codes, instants = _as_dictionary(Dense(values.array.astype("M8[us]"), values.blank))
        return Dictionary(codes, [_to_local_time(instant, kind.zone) for instant in instants])
    return values


def _as_dictionary(values: Dense) -> Dictionary:
    distinct, codes = np.unique(values.array, return_inverse=True)
    if values.blank is not None:
        codes[values.blank] = -1
    return Dictionary(codes, distinct.tolist())


def _to_local_time(instant: Any, zone: str) -> datetime.datetime | None:
    if instant is None:
        return None
    is_offset = re.fullmatch(r"[+-]\d\d:?\d\d", zone)
    clock = datetime.datetime.strptime(zone, "%z").tzinfo if is_offset else ZoneInfo(zone)
    local: datetime.datetime = instant.replace(tzinfo=datetime.UTC).astimezone(clock)
    # With a fixed offset, the two passes of a repeated hour compare as different.
    return local.replace(tzinfo=datetime.timezone(local.utcoffset() or datetime.timedelta()))


def _period_name(ordinal: int, frequency: str) -> str:
    """Name a period as pandas does: it counts from 1970, and anchors a week on its last day."""
    unit, _, anchor = frequency.lstrip("0123456789").partition("-")
    if unit == "Q":
        return f"{1970 + ordinal // 4}Q{ordinal % 4 + 1}"
    if unit == "W":
        last = 7 * ordinal + _WEEKDAYS.index(anchor or "SUN") - 4  # 1970 began on a Thursday
        return f"{np.datetime64(last - 6, 'D')}/{np.datetime64(last, 'D')}"
    if unit == "B":
        return str(np.busday_offset(datetime.date(1970, 1, 1), ordinal))
    steps = 60 * ordinal if unit in ("h", "H") else ordinal
    return str(np.array(steps, f"M8[{_NUMPY_TIME_UNITS.get(unit, unit)}]")).replace("T", " ")
