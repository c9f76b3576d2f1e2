"""Two long NumPy arrays of 0 and 1, checked and counted in one pass.

This is the commonest input. Counting it is so quick that writing out its codes and reading them
back, as for other labels, would add half as much time again.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sensspec.sources.arrays import read_arrays
from sensspec.sources.counting import count_combinations
from sensspec.sources.encoding import BLOCK
from sensspec.sources.request import Column
from sensspec.sources.tally import Coded, Tally


def read_zeros_and_ones(arrays: Mapping[Column, Any]) -> Tally | None:
    """What `collapsed(read_arrays(arrays))` gives, or None if the arrays are of any other kind."""
    if len(arrays) != 2 or not all(c.is_label and _is_long(data) for c, data in arrays.items()):
        return None
    first, second = arrays.values()
    if len(first) != len(second):
        return None
    counts = np.zeros(4, np.int64)
    for start in range(0, len(first), BLOCK):
        codes = []
        for block in (first[start : start + BLOCK], second[start : start + BLOCK]):
            if not 0 <= int(np.bitwise_or.reduce(block)) <= 1:
                return None
            codes.append(block.astype(np.uint8))
        counts += count_combinations(codes, (2, 2))
    used = np.flatnonzero(counts)
    sides = zip(arrays, np.divmod(used, 2), strict=True)
    return Tally(
        {column: Coded(side, [0, 1]) for column, side in sides},
        {},
        rows=counts[used],
        locate=lambda column, value: read_arrays(arrays).locate(column, value),
    )


def _is_long(data: Any) -> bool:
    is_array = type(data) is np.ndarray and data.ndim == 1
    return is_array and data.dtype.kind in "iu" and len(data) > BLOCK
