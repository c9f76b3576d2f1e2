"""IDs: arrays of integers, of UTF-8 bytes or of objects. They match only if they read the same."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sensspec.design.sample import Sample
from sensspec.errors import InputError, counted, listed, option, quoted
from sensspec.kernels.ordering import positions_among
from sensspec.values.labels import Label, label_order

WIDEST_IN_ARRAY = 128  # one longer ID must not set the width of them all


class Paired(NamedTuple):
    """IDs that an engine has paired and counted. Here they go by the number of their entry.

    Each entry has so many `rows`, and the `sums` of their weights. For some entries, `least` gives
    the first real ID of each, and `members` fetches them all.
    """

    rows: NDArray[np.int64]
    sums: Sample | None
    least: Callable[[NDArray[np.intp]], list[Label | None]]
    members: Callable[[NDArray[np.intp]], list[Label]] | None = None


def as_bytes(texts: Sequence[object]) -> NDArray[Any]:
    encoded = [x if isinstance(x, bytes) else str(x).encode(errors="surrogatepass") for x in texts]
    is_wide = max(map(len, encoded), default=0) > WIDEST_IN_ARRAY
    return np.array(encoded, object if is_wide else "S")


def comparable(arrays: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
    """In one form. Beside text, the integer 7 is "7", and neither "007" nor "7.0"."""
    if all(ids.dtype.kind == "i" for ids in arrays):
        return list(arrays)
    texts = [
        as_bytes(ids.tolist()) if ids.dtype == object else ids.astype("S", copy=False)
        for ids in arrays
    ]
    return [x.astype(object) for x in texts] if any(x.dtype == object for x in texts) else texts


def plain_ids(ids: NDArray[Any]) -> list[Label]:
    return [x.decode(errors="surrogatepass") if isinstance(x, bytes) else x for x in ids.tolist()]


def count_ids(ids: NDArray[Any], paired: Paired | None) -> int:
    return len(ids) if paired is None else int(paired.rows[ids].sum())


def every_id(ids: NDArray[Any], paired: Paired | None) -> list[Label]:
    if paired is None:
        return plain_ids(ids)
    assert paired.members is not None
    return paired.members(ids)


def examples(ids: NDArray[Any], paired: Paired | None) -> str:
    if paired is None:
        return _of_so_many(plain_ids(ids[:3]), len(ids))
    return _of_so_many(sorted(paired.least(ids), key=label_order)[:3], count_ids(ids, paired))


def _of_so_many(first: Sequence[Label | None], total: int) -> str:
    more = [f"{total - len(first):,} more"] if total > len(first) else []
    return listed([*map(quoted, first), *more])


def some_ids(ids: NDArray[Any], paired: Paired | None) -> str:
    return f"{counted(count_ids(ids, paired), 'ID')} ({examples(ids, paired)})"


def check_once_each(ids: NDArray[Any], repeats: NDArray[np.int64] | None, source: str) -> None:
    first = positions_among(ids, ids)
    repeated = first != np.arange(len(ids))
    if repeats is not None:
        repeated |= repeats > 1
    if repeated.any():
        found = ids[np.unique(first[repeated])]
        raise repeated_ids(source, len(found), plain_ids(found[:3]))


def repeated_ids(source: str, total: int, first: Sequence[Label | None]) -> InputError:
    return InputError(
        f"{re.sub('^the ', 'The ', source)} repeats {counted(total, 'ID')} "
        f"({_of_so_many(first, total)}). Give {option('id')} a column that names each case once, "
        f"or keep one row for each with {option('where')}."
    )
