"""IDs: arrays of integers, of UTF-8 bytes or of objects. They match only if they read the same."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensspec.errors import InputError, counted, listed, option, quoted
from sensspec.kernels.ordering import positions_among
from sensspec.values.labels import Label

WIDEST_IN_ARRAY = 128  # one longer ID must not set the width of them all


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


def examples(ids: NDArray[Any]) -> str:
    more = [f"{len(ids) - 3:,} more"] if len(ids) > 3 else []
    return listed([*map(quoted, plain_ids(ids[:3])), *more])


def some_ids(ids: NDArray[Any]) -> str:
    return f"{counted(len(ids), 'ID')} ({examples(ids)})"


def check_once_each(ids: NDArray[Any], repeats: NDArray[np.int64] | None, source: str) -> None:
    first = positions_among(ids, ids)
    repeated = first != np.arange(len(ids))
    if repeats is not None:
        repeated |= repeats > 1
    if repeated.any():
        raise InputError(
            f"{re.sub('^the ', 'The ', source)} repeats "
            f"{some_ids(ids[np.unique(first[repeated])])}. Give {option('id')} a column that names "
            f"each case once, or keep one row for each with {option('where')}."
        )
