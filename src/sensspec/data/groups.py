"""Groups and clusters as codes in the order of their values, whatever the order of the rows."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from sensspec.data.columns import MOST_GROUPS
from sensspec.data.rows import Coded
from sensspec.errors import InputError, listed, option, quoted
from sensspec.kernels.counting import Codes, count_combinations
from sensspec.values.labels import Label, label_order

GroupKey: TypeAlias = Mapping[str, Label | None]


class Groups(NamedTuple):
    codes: Codes
    keys: list[GroupKey]


def in_order(column: Coded, order: Sequence[Label | None] = ()) -> Coded:
    """The column with each value listed once, only if it is used: in this `order`, or sorted."""
    codes, values = column
    used = np.flatnonzero(count_combinations([codes], [len(values)])).tolist()
    ordered = sorted({values[code] for code in used}, key=_natural_order)
    rank: dict[object, int] = {x: index for index, x in enumerate(order) if x is not None}
    ordered.sort(key=lambda value: rank.get(value, len(order)))
    position = {value: index for index, value in enumerate(ordered)}
    lookup = np.array([position.get(x, 0) for x in values], np.min_scalar_type(len(ordered)))
    return Coded(lookup[codes], ordered)


def groups_of(columns: Mapping[str, Coded]) -> Groups:
    """A group for each combination of values that occurs. The columns are `in_order`."""
    keys: list[GroupKey] = [{}]
    codes: Codes = np.zeros(1, np.int64)
    for name, (more, values) in columns.items():
        found, codes = _renumbered(codes.astype(np.int64) * len(values) + more)
        if len(found) > MOST_GROUPS:
            raise InputError(
                f"{listed(map(quoted, columns))} make over {MOST_GROUPS:,} groups, which is the "
                f"limit. Give {option('by')} fewer or coarser columns."
            )
        pairs = (divmod(code, len(values)) for code in found.tolist())
        keys = [{**keys[earlier], name: values[value]} for earlier, value in pairs]
    return Groups(codes, keys)


def _renumbered(codes: Codes) -> tuple[Codes, Codes]:
    found = np.unique(codes)
    return found, np.searchsorted(found, codes).astype(np.min_scalar_type(len(found)))


def _natural_order(value: Label | None) -> tuple[tuple[int, float | str], str]:
    """Text that is a plain number sorts as one, so site 2 comes before site 10."""
    numeric = isinstance(value, str) and value.removeprefix("-").replace(".", "", 1).isdecimal()
    return label_order(float(str(value)) if numeric else value), str(value)
