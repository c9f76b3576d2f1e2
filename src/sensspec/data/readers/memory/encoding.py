"""Dictionary-encode a column of labels as small integer codes, without sorting it.

`np.unique(..., return_inverse=True)` gives the same answer, but its sort takes a second on ten
million rows. Labels are few, and mostly small integers that are their own code.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensspec.data.columns import Column
from sensspec.data.readers.memory.values import (
    EXACT_IN_FLOAT,
    is_missing,
    plain_labels,
    too_many_values_error,
)
from sensspec.data.rows import Coded, Rows
from sensspec.kernels.counting import count_combinations
from sensspec.kernels.threads import in_blocks

_BLOCK = 1 << 16  # stays in the processor's cache between two passes
_FEW_VALUES = 8  # up to here, one comparison for each value beats hashing or searching
_SAMPLE_SIZE = 512

_COUNTING_BLOCK = 4 * _BLOCK


def encode(column: Column, array: NDArray[Any]) -> Coded:
    """Dictionary-encode a one-dimensional array of any dtype."""
    kind = array.dtype.kind
    if not array.size:
        return Coded(np.zeros(0, np.uint8), [])
    if kind == "b":
        return Coded(array.view(np.uint8), [False, True])
    if kind in "iuf" and (coded := _encode_small_integers(array)):
        return coded
    if kind == "O":
        return _encode_by_address(column, array) or encode_objects(column, array.tolist())
    if kind == "T":
        return encode_objects(column, array.tolist())
    seen = np.unique(array[sample_slice(array.size)])
    codes = encode_by_comparison(array.size, seen, lambda value: array == value)
    return (
        _encode_by_search(column, array)
        if codes is None
        else Coded(codes, plain_labels(column, seen))
    )


def sample_slice(size: int) -> slice:
    """Return a slice of rows spread over a whole column, which may be sorted.

    Its step is odd, so that it sees both of two values that alternate.
    """
    return slice(None, None, size // _SAMPLE_SIZE | 1)


def encode_by_comparison(
    size: int, seen: Sequence[Any] | NDArray[Any], equals: Callable[[Any], NDArray[np.bool_]]
) -> NDArray[np.uint8] | None:
    """Return codes into the values `seen`, or None if these are many or the column has another."""
    if len(seen) > _FEW_VALUES:
        return None
    codes, matched = np.zeros(size, np.uint8), 0
    for code, value in enumerate(seen):
        found = equals(value)
        matched += int(np.count_nonzero(found))
        if code:
            codes += found.view(np.uint8) * np.uint8(code)
    return codes if matched == size else None


def _encode_small_integers(array: NDArray[Any]) -> Coded | None:
    """Encode whole numbers that are less than 256 apart, or return None for any others.

    The code is the low byte, less that of the least number.
    """
    codes = np.empty(array.size, np.uint8)
    low = high = None
    for start in range(0, array.size, _BLOCK):
        block = array[start : start + _BLOCK]
        if block.dtype.kind == "f":
            if (integers := _as_integers(block)) is None:
                return None
            block = integers
        # One pass shows that all lie in 0..255, and then the bytes are cheaper to look at.
        bits = int(np.bitwise_or.reduce(block))
        codes[start : start + _BLOCK] = block
        if 0 <= bits <= 255:
            least, most = 0, bits if bits <= 1 else int(codes[start : start + _BLOCK].max())
        else:
            least, most = int(block.min()), int(block.max())
        low = least if low is None else min(low, least)
        high = most if high is None else max(high, most)
        if high - low > 255:
            return None
    assert low is not None and high is not None
    if low:
        codes -= np.uint8(low % 256)
    return Coded(codes, list(range(low, high + 1)))


def _as_integers(block: NDArray[Any]) -> NDArray[np.int64] | None:
    """Return floats as integers, or None unless all are exactly whole."""
    if not -EXACT_IN_FLOAT < float(block.min()) <= float(block.max()) < EXACT_IN_FLOAT:
        return None
    whole = block.astype(np.int64)
    return whole if (whole == block).all() else None


def _encode_by_search(column: Column, array: NDArray[Any]) -> Coded:
    """Encode any values that sort. A column of scores or IDs is refused after its first block."""
    most = column.traits.most
    if most >= array.size:
        values, codes = np.unique(array, return_inverse=True)
        return Coded(narrow_codes(codes, len(values)), plain_labels(column, values))
    values = array[:0]
    for start in range(0, array.size, _BLOCK):
        values = np.union1d(values, array[start : start + _BLOCK])
        if len(values) > most + 1:
            break
    if np.count_nonzero(values == values) > most:
        raise too_many_values_error(column, values[:most])
    return Coded(
        narrow_codes(np.searchsorted(values, array), len(values)), plain_labels(column, values)
    )


def _encode_by_address(column: Column, array: NDArray[np.object_]) -> Coded | None:
    """Encode an object array by its pointers, or return None unless it repeats a few objects."""
    objects = {id(item): item for item in array[sample_slice(array.size)]}
    if len(objects) > _FEW_VALUES:
        return None
    addresses = np.frombuffer(np.ascontiguousarray(array).data, np.uintp)
    codes = encode_by_comparison(array.size, list(objects), lambda address: addresses == address)
    return None if codes is None else Coded(codes, plain_labels(column, objects.values()))


class _CodeTable(dict[object, int]):
    """A dict that gives each new value the next code. Lookups of known values never leave C."""

    def __init__(self, column: Column) -> None:
        self.column, self.most = column, column.traits.most

    def __missing__(self, value: object) -> int:
        if value is not None and is_missing(value):
            return self[None]  # no NaN equals another, so each would get a code of its own
        if value is not None and len(self) - (None in self) >= self.most:
            raise too_many_values_error(self.column, self)
        self[value] = code = len(self)
        return code


def encode_objects(column: Column, items: Sequence[object]) -> Coded:
    """Encode Python objects by hashing them."""
    known = _CodeTable(column)
    codes: NDArray[Any]
    try:
        try:
            codes = np.frombuffer(bytearray(map(known.__getitem__, items)), np.uint8)
        except ValueError:
            if len(known) <= 256:
                raise
            codes = np.fromiter(map(known.__getitem__, items), np.uint32, len(items))
    except TypeError:  # something has no hash: a masked value, or a list that is refused here
        return encode_objects(column, plain_labels(column, items))
    return Coded(codes, plain_labels(column, known))


def from_dictionary(column: Column, codes: NDArray[Any], values: Sequence[object]) -> Coded:
    """Adopt the dictionary encoding that a library made, in which -1 is a missing value."""
    most = column.traits.most
    codes = narrow_codes(codes, len(values) + 1)
    missing = np.iinfo(codes.dtype).max  # what -1 has become
    if codes.size and codes.max() == missing:
        codes, values = np.minimum(codes, len(values)), [*values, None]
    if len(values) > min(most, 256):  # a categorical keeps the values of rows filtered out
        used = np.bincount(codes, minlength=len(values)) > 0
        values = [value for value, keep in zip(values, used, strict=True) if keep]
        if len(values) - any(map(is_missing, values)) > most:
            raise too_many_values_error(column, values[:most])
        codes = narrow_codes(np.cumsum(used) - 1, len(values))[codes]
    return Coded(codes, plain_labels(column, values))


def narrow_codes(codes: NDArray[Any], count: int) -> NDArray[Any]:
    """Cast codes to the smallest integer type that holds `count` of them."""
    return codes.astype(np.min_scalar_type(max(count - 1, 0)), copy=False)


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

    def count(block: slice) -> NDArray[np.int64] | None:
        codes = list(np.empty((2, len(first[block])), np.uint8))
        is_binary = all(map(_copy_if_binary, (first[block], second[block]), codes))
        return count_combinations(codes, (2, 2)) if is_binary else None

    if count(slice(_BLOCK)) is None:  # other labels nearly always show at once
        return None
    blocks = in_blocks(count, len(first), _COUNTING_BLOCK)
    if any(each is None for each in blocks):
        return None
    counts = np.sum(np.array(blocks), axis=0)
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
