"""Two long NumPy arrays of 0 and 1, checked and counted in one pass.

This is the commonest input. Counting it is so quick that writing out its codes and reading them
back, as for other labels, would add half as much time again.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensspec.data.columns import Column
from sensspec.data.readers.memory.encoding import BLOCK
from sensspec.data.rows import Coded, Rows
from sensspec.kernels.counting import count_combinations

_STRETCH = 4 * BLOCK


def read_zeros_and_ones(arrays: Mapping[Column, Any]) -> Rows | None:
    """The four kinds of row with their counts, or None if the arrays are of any other kind."""
    if len(arrays) != 2 or not all(c.is_label and _is_long(data) for c, data in arrays.items()):
        return None
    first, second = arrays.values()
    if len(first) != len(second):
        return None
    counts, codes = np.zeros(4, np.int64), np.empty((2, _STRETCH), np.uint8)
    for start in range(0, len(first), _STRETCH):
        pair = first[start : start + _STRETCH], second[start : start + _STRETCH]
        filled = list(codes[:, : len(pair[0])])
        if not all(map(_copied_as_bytes, pair, filled)):
            return None
        counts += count_combinations(filled, (2, 2))
    used = np.flatnonzero(counts)
    sides = zip(arrays, np.divmod(used, 2), strict=True)
    return Rows({column: Coded(side, [0, 1]) for column, side in sides}, {}, repeats=counts[used])


def _copied_as_bytes(values: NDArray[Any], codes: NDArray[np.uint8]) -> bool:
    """Whether all are 0 or 1. A block is copied while the check has it in the cache."""
    for start in range(0, len(values), BLOCK):
        block = values[start : start + BLOCK]
        if not 0 <= int(np.bitwise_or.reduce(block)) <= 1:
            return False
        codes[start : start + BLOCK] = block
    return True


def _is_long(data: Any) -> bool:
    is_array = type(data) is np.ndarray and data.ndim == 1
    return is_array and data.dtype.kind in "iu" and len(data) > BLOCK
