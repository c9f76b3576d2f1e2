"""What a column's type says about its groups: their time zone, their period, or their order."""

import datetime
import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from sensspec.data.readers.memory.containers import Dense, Dictionary, Unpacked, is_a

_UNITS = {"A": "Y", "h": "m", "H": "m", "min": "m", "T": "m"}  # where NumPy's name differs
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")


class GroupType(NamedTuple):
    """`period` is the frequency of pandas' periods, which other libraries hold as integers."""

    zone: str | None = None
    period: str | None = None
    order: Sequence[object] = ()


def type_of_column(data: Any) -> GroupType:
    if is_a(data, "pyarrow", "ChunkedArray", "Array"):
        found = type_of(data.type)
        if getattr(data.type, "ordered", False):
            chunks = getattr(data, "chunks", [data])
            return found._replace(order=[x for c in chunks for x in c.dictionary.to_pylist()])
        return found
    return type_of(getattr(data, "dtype", None))


def type_of(dtype: Any) -> GroupType:
    """From a type of pandas, Polars, Arrow or Narwhals."""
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


def named_by_type(values: Unpacked, kind: GroupType) -> Unpacked:
    """Instants on the clock of their zone, and periods as pandas prints them."""
    if kind.period is not None:
        if isinstance(values, Dense):
            values = _as_dictionary(values)
        elif not isinstance(values, Dictionary):
            values = Dictionary(np.arange(len(values)), values)
        names: dict[object, str | None] = {None: None}
        names |= {n: _period(n, kind.period) for n in set(values.values) if isinstance(n, int)}
        return Dictionary(values.codes, [names[n] for n in values.values])
    if kind.zone is not None and isinstance(values, Dense) and values.array.dtype.kind == "M":
        codes, instants = _as_dictionary(Dense(values.array.astype("M8[us]"), values.blank))
        return Dictionary(codes, [_in_zone(instant, kind.zone) for instant in instants])
    return values


def _as_dictionary(values: Dense) -> Dictionary:
    distinct, codes = np.unique(values.array, return_inverse=True)
    if values.blank is not None:
        codes[values.blank] = -1
    return Dictionary(codes, distinct.tolist())


def _in_zone(instant: Any, zone: str) -> datetime.datetime | None:
    if instant is None:
        return None
    is_offset = re.fullmatch(r"[+-]\d\d:?\d\d", zone)
    clock = datetime.datetime.strptime(zone, "%z").tzinfo if is_offset else ZoneInfo(zone)
    local: datetime.datetime = instant.replace(tzinfo=datetime.UTC).astimezone(clock)
    # With a fixed offset, the two passes of a repeated hour compare as different.
    return local.replace(tzinfo=datetime.timezone(local.utcoffset() or datetime.timedelta()))


def _period(ordinal: int, frequency: str) -> str:
    """pandas numbers its periods from the start of 1970, and names a week by its last day."""
    unit, _, anchor = frequency.lstrip("0123456789").partition("-")
    if unit == "Q":
        return f"{1970 + ordinal // 4}Q{ordinal % 4 + 1}"
    if unit == "W":
        last = 7 * ordinal + _WEEKDAYS.index(anchor or "SUN") - 4  # 1970 began on a Thursday
        return f"{np.datetime64(last - 6, 'D')}/{np.datetime64(last, 'D')}"
    if unit == "B":
        return str(np.busday_offset(datetime.date(1970, 1, 1), ordinal))
    steps = 60 * ordinal if unit in ("h", "H") else ordinal
    return str(np.array(steps, f"M8[{_UNITS.get(unit, unit)}]")).replace("T", " ")
