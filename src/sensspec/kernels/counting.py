"""Counting codes.

`np.bincount` widens its input to 64 bits, so long columns are counted in blocks that stay in the
processor's cache, and a few kinds by comparing, which is faster still.
"""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Mask: TypeAlias = NDArray[np.bool_]
Codes: TypeAlias = NDArray[Any]

_BLOCK = 1 << 16
_FEW = 8
_SHORT = 1 << 11  # for so few rows, one call of `np.bincount` beats several comparisons


def count_combinations(columns: Sequence[Codes], sizes: Sequence[int]) -> NDArray[np.int64]:
    """How many rows have each combination of codes, the last column varying fastest."""
    kinds = math.prod(sizes)
    step = 4 * _BLOCK if kinds <= _FEW else max(_BLOCK, kinds)
    count = _count_two_by_two if tuple(sizes) == (2, 2) else _count_block
    counts = count([codes[:step] for codes in columns], sizes)
    for start in range(step, len(columns[0]), step):
        counts += count([codes[start : start + step] for codes in columns], sizes)
    return counts


def _count_block(columns: Sequence[Codes], sizes: Sequence[int]) -> NDArray[np.int64]:
    kinds = math.prod(sizes)
    dtype = np.min_scalar_type(kinds)
    key = columns[0].astype(dtype)
    for codes, size in zip(columns[1:], sizes[1:], strict=True):
        key *= dtype.type(size)
        key += codes.astype(dtype, copy=False)
    if kinds > _FEW or len(key) <= _SHORT:
        return np.bincount(key, minlength=kinds)
    rest = [np.count_nonzero(key == kind) for kind in range(1, kinds)]
    return np.array([len(key) - sum(rest), *rest], np.int64)


def _count_two_by_two(columns: Sequence[Codes], sizes: Sequence[int]) -> NDArray[np.int64]:
    """One cell and the margins give the other cells."""
    a, b = (codes.astype(np.uint8, copy=False).view(bool) for codes in columns)
    first, second, both = (int(np.count_nonzero(each)) for each in (a, b, a & b))
    return np.array([len(a) - first - second + both, second - both, first - both, both], np.int64)


def codes_in_use(codes: Codes, size: int) -> list[int]:
    counts = np.bincount(codes) if len(codes) <= _SHORT else count_combinations([codes], [size])
    return [code for code, rows in enumerate(counts.tolist()) if rows]


def has_code(codes: Codes, chosen: Sequence[bool]) -> Mask:
    """Which entries have a code that is `chosen`."""
    wanted = [code for code, choose in enumerate(chosen) if choose]
    return np.asarray(codes == wanted[0] if len(wanted) == 1 else np.array(chosen, bool)[codes])
