"""Bin a numeric column into bands, such as age groups. A cut-off belongs to the band above it."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensspec.errors import InputError, option

_TWO_WHOLE_NUMBERS = re.compile(r"[<>=≥≤:]\s*(-?\d+),(\d+)\s*$")
_BANDS = 5
_QUANTILE_TOLERANCE = 0.05  # the share of the cases by which a round cut may miss its quantile


class Band(str):
    """The name of a band. The type marks groups that stay in numeric order, and are not sorted."""


def check_not_one_number(
    name: str, text: str, values: NDArray[Any], *, decimal_commas: bool
) -> None:
    """Refuse two cuts such as `0,5` where the data suggest that they are the one number 0.5."""
    if not (found := _TWO_WHOLE_NUMBERS.search(text)):
        return
    first, second, number = int(found[1]), int(found[2]), f"{found[1]}.{found[2]}"
    known = values[np.isfinite(values)]
    is_inside = len(known) > 0 and known.min() < float(number) < known.max()
    has_empty_band = is_inside and not known.min() < first < second <= known.max()
    if is_inside and (decimal_commas or (has_empty_band and (known % 1).any())):
        lead = text[: found.start(1)]
        raise InputError(
            f"{option(name, text)} may mean the one cut-off {number}, or two. Write "
            f"{option(name, lead + number)} for one, or {option(name, f'{lead}{first}, {second}')} "
            "with a space for two."
        )


def band_names(cuts: Sequence[float]) -> list[str]:
    """Name the bands of ascending cut-offs: 40 and 65 give `<40`, `40 to <65` and `>=65`."""
    texts = [np.format_float_positional(cut, trim="-") for cut in cuts]
    names = [f"<{texts[0]}", *(f"{a} to <{b}" for a, b in pairwise(texts)), f">={texts[-1]}"]
    return [Band(name) for name in names]


def round_quantiles(numbers: NDArray[np.float64], sizes: NDArray[Any]) -> list[float]:
    """Return round cut-offs near the quintiles of finite `numbers`.

    `sizes` is the number of cases that have each number.
    """
    values, index = np.unique(numbers, return_inverse=True)
    below = np.concatenate([[0], np.cumsum(np.bincount(index, sizes))])
    shares = below / below[-1]
    quantiles = np.searchsorted(shares, np.arange(1, _BANDS) / _BANDS - 1e-12)
    # A cut lies above the value that reaches the quantile, so a mass of zeros is a band of its own.
    places = np.unique(np.minimum(quantiles, len(values) - 1)).tolist()
    return sorted({_round_cut(values, shares, place) for place in places})


def _round_cut(values: NDArray[np.float64], shares: NDArray[np.float64], place: int) -> float:
    """Round `values[place]` to the fewest digits that still split the cases about as it does.

    `shares[i]` is the share of the cases that lie below `values[i]`.
    """
    exact = float(values[place])
    size = math.floor(math.log10(max(abs(values[0]), abs(values[-1]), 1e-300)))
    for digits in range(-size, 17 - size):
        at = int(np.searchsorted(values, cut := round(exact, digits)))
        if 0 < at < len(values) and abs(shares[at] - shares[place]) <= _QUANTILE_TOLERANCE:
            return cut + 0.0  # not -0
    return exact
