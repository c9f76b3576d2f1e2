"""Splitting, sorting and searching long arrays: nearly all the time that a curve takes.

Each function gives what the one NumPy call in its docstring gives, and is faster on many rows.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensspec.kernels.threads import in_blocks, in_threads, thread_count

BLOCK = 1 << 16  # temporary arrays of this length stay in the processor's cache
SEARCH_EFFORT = 16  # a binary search takes about as long as copying this many rows
_WINDOW = 1 << 12  # probes in one run; up to this length, plain NumPy is used
_MOST_IMBALANCE = 1.3  # a thread sorts up to this many even shares, as a split would cost more
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # odd, so that multiplying by it loses nothing
_SIGN_BIT = np.int64(-(2**63))


def split_by_mask(
    values: NDArray[Any], chosen: NDArray[np.bool_]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return `values[chosen], values[~chosen]`, without a mask's branch for each row."""
    if len(values) <= BLOCK:
        return values.compress(chosen), values.compress(~chosen)
    starts = range(0, len(values), BLOCK)
    before = np.cumsum([0, *(np.count_nonzero(chosen[at : at + BLOCK]) for at in starts)])
    inside, outside = (np.empty(n, values.dtype) for n in (before[-1], len(values) - before[-1]))

    def copy(block: slice) -> None:
        mask, done = chosen[block], before[block.start // BLOCK]
        for side, rows in ((inside[done:], mask), (outside[block.start - done :], ~mask)):
            index = np.flatnonzero(rows)
            values[block].take(index, out=side[: len(index)], mode="clip")

    in_blocks(copy, len(values), BLOCK)
    return inside, outside


def take_in_threads(values: NDArray[Any], index: NDArray[np.intp]) -> NDArray[Any]:
    """Return `values[index]`. Scattered reads wait on memory, and threads can wait in parallel."""
    values, found = np.ascontiguousarray(values), np.empty(len(index), values.dtype)
    in_blocks(lambda at: values.take(index[at], out=found[at], mode="clip"), len(index), BLOCK)
    return found


def multiply_in_threads(a: NDArray[np.float64], b: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return `a * b`. Most of its time goes on touching new memory, which threads can share."""
    if len(a) <= BLOCK:
        return a * b
    found = np.empty(len(a))
    in_blocks(lambda at: np.multiply(a[at], b[at], out=found[at]), len(a), BLOCK)
    return found


def sort_in_place(*arrays: NDArray[Any]) -> None:
    """Call `sort()` on each array. One too long for a thread is first partitioned at its median."""
    rows = sum(map(len, arrays))
    if (threads := thread_count(rows)) == 1:
        for values in arrays:
            values.sort()
        return
    most = _MOST_IMBALANCE * rows / threads

    def sort_or_halve(part: NDArray[Any]) -> list[NDArray[Any]]:
        if len(part) <= max(most, 1):
            part.sort()
            return []
        part.partition(middle := len(part) // 2)
        return [part[:middle], part[middle:]]

    parts = list(arrays)
    while parts:
        parts = [half for halves in in_threads(sort_or_halve, parts, rows) for half in halves]


def ranks_among(values: NDArray[Any], probes: NDArray[Any]) -> NDArray[np.intp]:
    """Return `values.searchsorted(probes)`, for probes in ascending order.

    Each run of probes is searched for only in the slice of `values` that it spans.
    """
    if len(probes) <= _WINDOW:
        return values.searchsorted(probes)
    ranks = np.empty(len(probes), np.intp)
    edges = [*values.searchsorted(probes[::_WINDOW]).tolist(), len(values)]

    def search(run: slice) -> None:
        low, high = edges[run.start // _WINDOW], edges[run.start // _WINDOW + 1]
        np.add(values[low:high].searchsorted(probes[run]), low, out=ranks[run])

    in_blocks(search, len(probes), _WINDOW, SEARCH_EFFORT)
    return ranks


def sort_order(
    values: NDArray[Any], last: NDArray[np.bool_] | None = None
) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """Return `np.lexsort([values, last])`, and the values in that order.

    NumPy's `sort` is many times faster than `argsort`. So each value becomes an integer of the
    same order, which gives up its lowest bits to the row's number, and its highest to whether the
    row goes `last`. The few rows that this leaves out of order are sorted again.
    """
    if len(values) <= _WINDOW:
        order = values.argsort(kind="stable") if last is None else np.lexsort([values, last])
        return order, values[order]
    values, row_bits = np.ascontiguousarray(values), np.uint64((len(values) - 1).bit_length())
    least, most = _as_integers(np.array([values.min(), values.max()]))
    room = 64 - int(row_bits) - (last is not None)
    dropped_bits = np.uint64(max(int(most - least).bit_length() - room, 0))
    last_row = (np.uint64(1) << row_bits) - np.uint64(1)
    keys, ordered = np.empty(len(values), np.uint64), np.empty_like(values)

    def pack(block: slice) -> None:
        key = np.subtract(_as_integers(values[block]), least, out=keys[block])
        key >>= dropped_bits
        key <<= row_bits
        key |= np.arange(block.start, block.stop, dtype=np.uint64)
        if last is not None:
            key |= np.left_shift(last[block], np.uint64(63), dtype=np.uint64)

    def fetch(block: slice) -> None:
        values.take((keys[block] & last_row).view(np.intp), out=ordered[block], mode="clip")

    in_blocks(pack, len(values), BLOCK)
    sort_in_place(keys)
    in_blocks(fetch, len(values), BLOCK)
    if len(inversions := np.flatnonzero(ordered[1:] < ordered[:-1])):
        clashes = np.unique(keys[inversions] | last_row)
        first, end = keys.searchsorted(clashes - last_row), keys.searchsorted(clashes, "right")
        lengths = end - first
        again = np.repeat(end - np.cumsum(lengths), lengths) + np.arange(lengths.sum())
        resorted = again[np.lexsort([ordered[again], keys[again] | last_row])]
        keys[again], ordered[again] = keys[resorted], ordered[resorted]
    keys &= last_row
    return keys.view(np.intp), ordered


def positions_among(known: NDArray[Any], wanted: NDArray[Any]) -> NDArray[np.intp]:
    """Return `[list(known).index(x) for x in wanted]`, with -1 for a value that is absent.

    Bytes and objects are matched by their hashes, which sort as integers. The few whose hash leads
    to another value are looked up in a dictionary.
    """
    if not len(known):
        return np.full(len(wanted), -1, np.intp)

    def keys(values: NDArray[Any]) -> NDArray[Any]:
        if values.dtype == object:
            return np.fromiter(map(hash, values), np.int64, len(values))
        return _hashes(values) if values.dtype.kind == "S" else values

    order, ordered = sort_order(keys(known))
    asked, probes = (order, ordered) if wanted is known else sort_order(keys(wanted))
    ranks = np.minimum(ranks_among(ordered, probes), len(known) - 1)
    found = np.empty(len(wanted), np.intp)
    found[asked] = np.where(ordered[ranks] == probes, order[ranks], -1)
    if known.dtype.kind not in "OS":
        return found
    if len(clashes := np.flatnonzero((known.take(found) != wanted) & (found >= 0))):
        first = {value: index for index, value in reversed(list(enumerate(known.tolist())))}
        found[clashes] = [first.get(value, -1) for value in wanted[clashes].tolist()]
    return found


def _hashes(texts: NDArray[np.bytes_]) -> NDArray[np.uint64]:
    """Hash byte strings. Padding adds nothing, so the array's item size does not matter."""
    words, found = -(-texts.itemsize // 8), np.zeros(len(texts), np.uint64)

    def mix(block: slice) -> None:
        padded = texts[block].astype(f"S{8 * words}").view(np.uint64).reshape(-1, words)
        for index in range(words):
            word = padded[:, index] * (_HASH_MULTIPLIER + np.uint64(2 * index))
            word ^= word >> np.uint64(29)
            word *= _HASH_MULTIPLIER
            found[block] += word ^ (word >> np.uint64(32))

    in_blocks(mix, len(texts), BLOCK)
    return found


def _as_integers(values: NDArray[Any]) -> NDArray[np.uint64]:
    """Map `values`, which hold no NaN, to unsigned integers that sort in the same order."""
    if values.dtype.kind in "ub":
        return values.astype(np.uint64)
    if values.dtype.kind == "i":
        return (values.astype(np.int64) ^ _SIGN_BIT).view(np.uint64)
    bits = np.add(values, 0.0, dtype=np.float64).view(np.int64)  # adding 0 turns -0.0 into 0.0
    bits ^= (bits >> 63) | _SIGN_BIT  # negative floats count downwards
    return np.asarray(bits.view(np.uint64))
