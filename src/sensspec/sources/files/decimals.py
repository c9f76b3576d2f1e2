"""Read a column of plain decimals from bytes, to the same floats as `float` gives.

`float` needs a Python object for each cell, and some 300 ns for 17 digits. Here the cells are
stacked, one byte of each in a row of an array, and all are read at once. A cell that is anything
but a sign, digits, one mark and an exponent, or whose rounding is in doubt, is left unread.
"""

import numpy as np
from numpy.typing import NDArray

from sensspec.sources.files.blocks import Floats
from sensspec.sources.values import EXACT_IN_FLOAT

WIDEST = 32

_POWERS = np.array([float(10**power) for power in range(270)])  # beyond, the steps would underflow
_POWERS_LOST = np.array([float(10**power - int(near)) for power, near in enumerate(_POWERS)])
_LAST_EXACT_POWER = 22
_LONGEST_EXPONENT = 5


def windows(data: bytes, ends: NDArray[np.intp], width: int) -> NDArray[np.uint8]:
    """A row for each of `ends`, with the `width` bytes before it."""
    every = np.ndarray(len(data) - width + 1, f"V{width}", data, strides=(1,))
    return every[ends - width].view(np.uint8).reshape(-1, width)


def read_decimals(data: bytes, starts: NDArray[np.intp], ends: NDArray[np.intp]) -> Floats:
    """`data` must have `WIDEST` bytes before its first cell."""
    cells = _Digits(data, starts, ends)
    power = -cells.decimals.astype(np.intp)
    scientific = np.flatnonzero(~cells.plain & (ends - starts > 2))
    if len(scientific):
        power[scientific] = _read_exponents(data, starts, ends, scientific, cells)
    values, sure = _scaled(cells.number, power)
    # Integers past 2**53 may have to stay integers.
    read = cells.plain & sure & ((cells.number < EXACT_IN_FLOAT) | (cells.mark != 0))
    np.negative(values, out=values, where=cells.negative)
    layout = cells.layout * read
    kinds = np.flatnonzero(np.bincount(layout)[1:]) + 1
    samples = sorted(int((layout == kind).argmax()) for kind in kinds.tolist())
    return Floats(values, np.flatnonzero(~read), samples)


class _Digits:
    """Each cell as a `number` without its mark, and how many of its digits are `decimals`."""

    def __init__(self, data: bytes, starts: NDArray[np.intp], ends: NDArray[np.intp]) -> None:
        first = np.frombuffer(data, np.uint8)[starts]
        self.negative = first == ord("-")
        signed = self.negative | (first == ord("+"))
        lengths = np.clip(ends - starts - signed, 0, WIDEST + 1).astype(np.uint8)
        width = min(max(-(-int(lengths.max()) // 8) * 8, 8), WIDEST)
        # Row `k` holds the byte that has `k` more after it in the cell.
        stack = np.ascontiguousarray(windows(data, ends, width).T[::-1])
        after = np.arange(width, dtype=np.uint8)[:, None]
        stack *= (after < lengths).view(np.uint8)

        is_mark = ((stack == ord(".")) | (stack == ord(","))).view(np.uint8)
        marks = is_mark.sum(axis=0, dtype=np.uint8)
        self.mark = (is_mark * stack).max(axis=0)
        self.decimals = (is_mark * after).max(axis=0)
        stack -= ord("0")
        is_digit = (stack < 10).view(np.uint8)
        digits = is_digit.sum(axis=0, dtype=np.uint8)
        stack *= is_digit
        # Move the digits before the mark up by one, into its place.
        before = (after[:-1] >= self.decimals + (marks == 0) * np.uint8(WIDEST)).view(np.uint8)
        stack[:-1] += (stack[1:] - stack[:-1]) * before
        stack[-1] *= marks == 0

        fits = ~stack[19:].any(axis=0)
        self.plain = (digits + marks == lengths) & (marks <= 1) & (digits > 0) & fits
        self.number = _joined(stack)
        whole = np.minimum(digits - self.decimals, 4)
        zero_first = np.frombuffer(data, np.uint8).take(starts + signed, mode="clip") == ord("0")
        shape = (whole * 2 + zero_first) * 5 + np.minimum(self.decimals, 4)
        self.layout = (shape * 2 + (self.mark == ord(",")) + 1) * marks


def _joined(digits: NDArray[np.uint8]) -> NDArray[np.uint64]:
    """Digits, units first, as one number. Each step keeps to the narrowest type that will do."""
    twos = digits[::2] + digits[1::2] * 10
    fours = twos[::2] + twos[1::2] * np.uint16(100)
    eights = fours[::2] + fours[1::2] * np.uint32(10_000)
    number: NDArray[np.uint64] = eights[-1].astype(np.uint64)
    for part in eights[-2::-1]:
        number *= 10**8
        number += part
    return number


def _read_exponents(
    data: bytes,
    starts: NDArray[np.intp],
    ends: NDArray[np.intp],
    rows: NDArray[np.intp],
    cells: _Digits,
) -> NDArray[np.intp]:
    """Read the cells in `rows` again as two numbers around an "e", and give their powers of ten."""
    starts, ends = starts[rows], ends[rows]
    is_e = (windows(data, ends, _LONGEST_EXPONENT)[:, ::-1] | 32) == ord("e")
    at = ends - 1 - is_e.argmax(axis=1)
    front, back = _Digits(data, starts, at), _Digits(data, at + 1, ends)
    cells.plain[rows] = is_e.any(axis=1) & front.plain & back.plain & (back.mark == 0)
    cells.number[rows], cells.mark[rows] = front.number, front.mark
    cells.layout[rows] = front.layout + np.uint8(128)
    exponent: NDArray[np.intp] = back.number.astype(np.intp)
    exponent[back.negative] *= -1
    exponent -= front.decimals
    return exponent


def _scaled(
    number: NDArray[np.uint64], power: NDArray[np.intp]
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """`number * 10**power` rounded once, and where that is sure."""
    size = np.abs(power)
    scale = _POWERS.take(size, mode="clip")
    rounded = number.astype(np.float64)
    values = rounded / scale
    # Where both are exact floats, one operation rounds correctly.
    sure = (number < EXACT_IN_FLOAT) & (size <= _LAST_EXACT_POWER)
    if not sure.all():
        # Add what the roundings lost, unless the sum is too near a tie to call.
        lost = (number - np.minimum(rounded, 1e19).astype(np.uint64)).view(np.int64)
        step = _remainder(rounded, values, scale) + lost
        step -= values * _POWERS_LOST.take(size, mode="clip")
        step /= scale
        values, other = values + step * (1 - 1e-9), values + step * (1 + 1e-9)
        sure = (values == other) & ((power <= 0) | sure)
    np.multiply(rounded, scale, out=values, where=power > 0)
    return values, sure & (size < len(_POWERS))


def _remainder(
    dividend: NDArray[np.float64], quotient: NDArray[np.float64], divisor: NDArray[np.float64]
) -> NDArray[np.float64]:
    """`dividend - quotient * divisor` without rounding, by Dekker's product of halves."""
    (a, b), (c, d) = _halves(quotient), _halves(divisor)
    product = quotient * divisor
    return (dividend - product) - (a * c - product + a * d + b * c + b * d)


def _halves(values: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    spread = values * (2**27 + 1)
    high = spread - (spread - values)
    return high, values - high
