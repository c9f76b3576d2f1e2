"""Parse dates, and find the calendar periods that they fall in."""

import datetime
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Literal, Self, TypeAlias, get_args

Unit: TypeAlias = Literal["day", "week", "month", "quarter", "year"]
UNITS: tuple[Unit, ...] = get_args(Unit)
TIME_OF_DAY = r'[ T]\d\d?:\d\d[^"]*'  # with any zone; a cell of JSON keeps its closing quote

DAY_FIRST, MONTH_FIRST = "%d %m %Y", "%m %d %Y"
_DAY_FORMATS = "%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"
_MONTH_FORMATS = "%Y %m", "%m %Y", "%b %Y", "%B %Y"


class Period(str):
    """The name of a period, such as 2026-02. Consecutive periods have consecutive `ordinal`s."""

    unit: Unit
    ordinal: int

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
        period.unit, period.ordinal = unit, ordinal
        return period


def formats_for(unit: Unit) -> list[str]:
    """Return the `strptime` formats that are unambiguous, and precise enough for this unit."""
    coarse = () if unit in ("day", "week") else _MONTH_FORMATS
    return [*_DAY_FORMATS, *coarse, *(["%Y"] if unit == "year" else [])]


def read_date(text: str, formats: Iterable[str]) -> datetime.date | None:
    """Parse a date by the first format that fits, ignoring any time and zone; else return None."""
    words = re.sub(r"[-/.,\s]+", " ", re.sub(TIME_OF_DAY, "", text)).strip()
    words = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", words)
    for each in formats:
        with suppress(ValueError):
            return datetime.datetime.strptime(words, each).date()
    return None
