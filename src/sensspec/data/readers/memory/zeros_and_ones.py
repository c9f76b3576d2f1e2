"""Two long NumPy arrays of 0 and 1, checked and counted in one pass.

This is the commonest input. Counting it is so quick that writing out its codes and reading them
back, as for other labels, would add half as much time again.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensspec.data.columns import Column
from sensspec.data.readers.memory.encoding import _BLOCK
from sensspec.data.rows import Coded, Rows
from sensspec.kernels.counting import count_combinations

_COUNTING_BLOCK = 4 * _BLOCK


def read_zeros_and_ones(arrays: Mapping[Column, Any]) -> Rows | None:
    """Check and count two long NumPy arrays of 0 and 1 in one pass, or return None for others.

    This is the commonest input. Counting it is so quick that writing out its codes and reading them
    back, as for other labels, would add half as much time again.
    """
    if len(arrays) != 2 or not all(
        c.is_label and _is_long_integer_array(data) for c, data in arrays.items()
    ):
        return None
    first, second = arrays.values()
    if len(first) != len(second):
        return None
    counts, codes = np.zeros(4, np.int64), np.empty((2, _COUNTING_BLOCK), np.uint8)
    for start in range(0, len(first), _COUNTING_BLOCK):
        pair = first[start : start + _COUNTING_BLOCK], second[start : start + _COUNTING_BLOCK]
        filled = list(codes[:, : len(pair[0])])
        if not all(map(_copy_if_binary, pair, filled)):
            return None
        counts += count_combinations(filled, (2, 2))
    used = np.flatnonzero(counts)
    sides = zip(arrays, np.divmod(used, 2), strict=True)
    return Rows({column: Coded(side, [0, 1]) for column, side in sides}, {}, repeats=counts[used])


def _copy_if_binary(values: NDArray[Any], codes: NDArray[np.uint8]) -> bool:
    """Copy values to `codes`, and return whether all are 0 or 1.

    Each block is copied while the check has it in the cache.
    """
    for start in range(0, len(values), _BLOCK):
        block = values[start : start + _BLOCK]
        if not 0 <= int(np.bitwise_or.reduce(block)) <= 1:
            return False
        codes[start : start + _BLOCK] = block
    return True


def _is_long_integer_array(data: Any) -> bool:
    is_array = type(data) is np.ndarray and data.ndim == 1
    return is_array and data.dtype.kind in "iu" and len(data) > _BLOCK
