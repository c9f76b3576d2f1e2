"""Bin a column for grouping: numbers into bands, and dates into calendar periods."""

import calendar
import datetime
import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, Literal, Self, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from sensspec.errors import InputError, option

# Bin a numeric column into bands, such as age groups. A cut-off belongs to the band above it.

_TWO_WHOLE_NUMBERS = re.compile(r"[<>=≥≤:]\s*(-?\d+),(\d+)\s*$")
_BANDS = 5
_QUANTILE_TOLERANCE = 0.05  # the share of the cases by which a round cut may miss its quantile


class Band(str):
    """The name of a band, whose `ordinal` is its place in numeric order."""

    ordinal: int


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
    bands = [Band(name) for name in names]
    for ordinal, band in enumerate(bands):
        band.ordinal = ordinal
    return list(bands)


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


# Parse dates, and find the calendar periods that they fall in.

Unit: TypeAlias = Literal["day", "week", "month", "quarter", "year"]
UNITS: tuple[Unit, ...] = get_args(Unit)
TIME_OF_DAY = r'[ T]\d\d?:\d\d[^"]*'  # with any zone; a cell of JSON keeps its closing quote

DAY_FIRST, MONTH_FIRST = "%d %m %Y", "%m %d %Y"
_DAY_FORMATS = "%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"
_QUARTER = re.compile(r"([1-9]\d{3})[- ]?Q([1-4])", re.IGNORECASE)
_MONTH_FORMATS = "%Y %m", "%m %Y", "%b %Y", "%B %Y"


class Period(str):
    """The name of a period, such as 2026-02. Consecutive periods have consecutive `ordinal`s.

    `last_seen` is the latest day in it that the data name.
    """

    unit: Unit
    ordinal: int
    last_seen: datetime.date

    @property
    def last_day(self) -> datetime.date:
        if self.unit in ("day", "week"):
            return datetime.date.fromordinal(
                self.ordinal if self.unit == "day" else 7 * self.ordinal + 7
            )
        months = {"month": 1, "quarter": 3, "year": 12}[self.unit]
        year, month = divmod((self.ordinal + 1) * months - 1, 12)
        return datetime.date(year, month + 1, calendar.monthrange(year, month + 1)[1])

    @classmethod
    def of(cls, day: datetime.date, unit: Unit) -> Self:
        """Return the period that holds `day`. Weeks are those of ISO 8601, starting on Monday."""
        year, month, week = day.year, day.month - 1, day.isocalendar()
        name, ordinal = {
            "day": (day.isoformat(), day.toordinal()),
            "week": (f"{week.year:04}-W{week.week:02}", (day.toordinal() - 1) // 7),
            "month": (f"{year:04}-{month + 1:02}", 12 * year + month),
            "quarter": (f"{year:04}-Q{month // 3 + 1}", 4 * year + month // 3),
            "year": (f"{year:04}", year),
        }[unit]
        period = cls(name)
        period.unit, period.ordinal, period.last_seen = unit, ordinal, day
        return period


def read_period_start(text: str, unit: Unit) -> datetime.date | None:
    """Parse a date that is unambiguous, and precise enough for this unit; else return None."""
    if unit in ("quarter", "year") and (found := _QUARTER.fullmatch(text.strip())):
        return datetime.date(int(found[1]), 3 * int(found[2]) - 2, 1)
    coarse = () if unit in ("day", "week") else _MONTH_FORMATS
    return read_date(text, [*_DAY_FORMATS, *coarse, *(["%Y"] if unit == "year" else [])])


def read_date(text: str, formats: Iterable[str]) -> datetime.date | None:
    """Parse a date by the first format that fits, ignoring any time and zone; else return None."""
    words = re.sub(r"[-/.,\s]+", " ", re.sub(TIME_OF_DAY, "", text)).strip()
    words = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", words)
    for each in formats:
        with suppress(ValueError):
            return datetime.datetime.strptime(words, each).date()
    return None
