"""Dates as they are written, and the periods that they fall in."""

import datetime
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Literal, Self, TypeAlias, get_args

Unit: TypeAlias = Literal["day", "week", "month", "quarter", "year"]
UNITS: tuple[Unit, ...] = get_args(Unit)
TIME_OF_DAY = r'[ T]\d\d?:\d\d[^"]*'  # with any zone; a cell of JSON keeps its closing quote

DAY_FIRST, MONTH_FIRST = "%d %m %Y", "%m %d %Y"
_OF_DAYS = "%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"
_OF_MONTHS = "%Y %m", "%m %Y", "%b %Y", "%B %Y"


class Period(str):
    """A period by its name, such as 2026-02. Consecutive ones have consecutive `ordinal`s."""

    unit: Unit
    ordinal: int

    @classmethod
    def of(cls, day: datetime.date, unit: Unit) -> Self:
        """Weeks are those of ISO 8601, which start on Monday."""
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
    """The ways to write a date that leave no doubt, and are fine enough for this unit."""
    coarse = () if unit in ("day", "week") else _OF_MONTHS
    return [*_OF_DAYS, *coarse, *(["%Y"] if unit == "year" else [])]


def read_date(text: str, formats: Iterable[str]) -> datetime.date | None:
    """The day as it is written, whatever its time and zone."""
    words = re.sub(r"[-/.,\s]+", " ", re.sub(TIME_OF_DAY, "", text)).strip()
    words = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", words)
    for each in formats:
        with suppress(ValueError):
            return datetime.datetime.strptime(words, each).date()
    return None
