"""Count the integer codes of categorical columns.

`np.bincount` widens its input to 64 bits, so long columns are counted in blocks that stay in the
processor's cache, and a few distinct codes are counted by comparing, which is faster still.
"""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Mask: TypeAlias = NDArray[np.bool_]
Codes: TypeAlias = NDArray[Any]

_BLOCK = 1 << 16
_FEW_COMBINATIONS = 8
_FEW_ROWS = 1 << 11  # for so few rows, one call of `np.bincount` beats several comparisons


def count_combinations(columns: Sequence[Codes], sizes: Sequence[int]) -> NDArray[np.int64]:
    """Count the rows with each combination of codes, with the last column varying fastest.

    The codes of a column run from 0 to one less than its entry in `sizes`.
    """
    combinations = math.prod(sizes)
    step = 4 * _BLOCK if combinations <= _FEW_COMBINATIONS else max(_BLOCK, combinations)
    count = _count_two_by_two if tuple(sizes) == (2, 2) else _count_block
    counts = count([codes[:step] for codes in columns], sizes)
    for start in range(step, len(columns[0]), step):
        counts += count([codes[start : start + step] for codes in columns], sizes)
    return counts


def _count_block(columns: Sequence[Codes], sizes: Sequence[int]) -> NDArray[np.int64]:
    combinations = math.prod(sizes)
    dtype = np.min_scalar_type(combinations)
    key = columns[0].astype(dtype)
    for codes, size in zip(columns[1:], sizes[1:], strict=True):
        key *= dtype.type(size)
        key += codes.astype(dtype, copy=False)
    if combinations > _FEW_COMBINATIONS or len(key) <= _FEW_ROWS:
        return np.bincount(key, minlength=combinations)
    rest = [np.count_nonzero(key == kind) for kind in range(1, combinations)]
    return np.array([len(key) - sum(rest), *rest], np.int64)


def _count_two_by_two(columns: Sequence[Codes], sizes: Sequence[int]) -> NDArray[np.int64]:
    """Count two binary columns from one cell and the margins, which give the other cells."""
    a, b = (codes.astype(np.uint8, copy=False).view(bool) for codes in columns)
    first, second, both = (int(np.count_nonzero(each)) for each in (a, b, a & b))
    return np.array([len(a) - first - second + both, second - both, first - both, both], np.int64)


def codes_in_use(codes: Codes, size: int) -> list[int]:
    """Return the codes, out of `range(size)`, that occur at least once."""
    counts = np.bincount(codes) if len(codes) <= _FEW_ROWS else count_combinations([codes], [size])
    return [code for code, rows in enumerate(counts.tolist()) if rows]


def has_code(codes: Codes, chosen: Sequence[bool]) -> Mask:
    """Return `chosen[codes]`: a mask of the entries whose code is marked True in `chosen`."""
    wanted = [code for code, choose in enumerate(chosen) if choose]
    return np.asarray(codes == wanted[0] if len(wanted) == 1 else np.array(chosen, bool)[codes])
