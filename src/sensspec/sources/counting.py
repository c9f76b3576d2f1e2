"""Counting codes.

`np.bincount` widens its input to 64 bits, so long columns are counted in blocks that stay in the
processor's cache, and a few kinds by comparing, which is faster still.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from sensspec.sources.tally import Coded, Tally
from sensspec.stats.sample import Codes, Mask
from sensspec.stats.threads import in_blocks

_BLOCK = 1 << 16
_FEW = 8
_SHORT = 1 << 11  # so few rows take less time than setting up the blocks


def count_combinations(columns: Sequence[Codes], sizes: Sequence[int]) -> NDArray[np.int64]:
    """How many rows have each combination of codes, the last column varying fastest."""
    kinds = math.prod(sizes)
    if len(columns[0]) <= _SHORT:
        key = columns[0].astype(np.intp)
        for codes, size in zip(columns[1:], sizes[1:], strict=True):
            key = key * size + codes.astype(np.intp)
        return np.bincount(key, minlength=kinds)
    dtype = np.min_scalar_type(kinds)

    def count(rows: slice) -> NDArray[np.int64]:
        key = columns[0][rows].astype(dtype)
        for codes, size in zip(columns[1:], sizes[1:], strict=True):
            key *= dtype.type(size)
            key += codes[rows].astype(dtype, copy=False)
        if kinds > _FEW:
            return np.bincount(key, minlength=kinds)
        rest = [np.count_nonzero(key == kind) for kind in range(1, kinds)]
        return np.array([len(key) - sum(rest), *rest])

    block = 4 * _BLOCK if kinds <= _FEW else max(_BLOCK, 16 * kinds)
    return np.asarray(sum(in_blocks(count, len(columns[0]), block)))


def codes_in_use(codes: Codes, size: int) -> list[int]:
    return [code for code, rows in enumerate(count_combinations([codes], [size]).tolist()) if rows]


def collapsed(tally: Tally) -> Tally:
    """A tally of labels alone with its equal rows added up, where they have few combinations."""
    columns = list(tally.coded.values())
    sizes = [len(column.values) for column in columns]
    if tally.numbers or tally.rows is not None or not 0 < math.prod(sizes) < len(columns[0].codes):
        return tally
    counts = count_combinations([column.codes for column in columns], sizes)
    used = counts.nonzero()[0]
    coded = {
        column: Coded(codes, tally.coded[column].values)
        for column, codes in zip(tally.coded, np.unravel_index(used, sizes), strict=True)
    }
    return replace(tally, coded=coded, rows=counts[used])


def has_code(codes: Codes, chosen: Sequence[bool]) -> Mask:
    """Which entries have a code that is `chosen`."""
    wanted = [code for code, choose in enumerate(chosen) if choose]
    return np.asarray(codes == wanted[0] if len(wanted) == 1 else np.array(chosen, bool)[codes])
