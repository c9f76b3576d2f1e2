"""Censored values: laboratory results such as `<5` and `>200`, beyond an assay's range."""

import math
import re
from typing import NamedTuple

from sensspec.values.labels import Numeral, read_numeral

_CENSORED = re.compile(r"\s*([<>＜＞]=?|[≤≥])\s*(.+)")  # noqa: RUF001


class Censored(NamedTuple):
    """A value that is only known to lie below or above a `limit`, or if `inclusive` also at it."""

    text: str
    limit: Numeral
    is_below: bool
    inclusive: bool

    @property
    def value(self) -> float:
        """The number that stands for it: the next float beyond the limit."""
        return math.nextafter(self.limit.value, -math.inf if self.is_below else math.inf)

    def is_decided_by(self, operator: str, cut: float) -> bool:
        """Return whether the comparison with `cut` is the same for every value that this may be.

        >>> under_5 = read_censored("<5")
        >>> under_5.is_decided_by(">=", 5), under_5.is_decided_by(">=", 3)
        (True, False)
        """
        if cut == self.limit.value:
            cut_goes_with_lower_values = operator in ("<=", ">")
            return not self.inclusive or cut_goes_with_lower_values == self.is_below
        return math.isinf(cut) or (cut > self.limit.value) == self.is_below


def read_censored(text: str) -> Censored | None:
    """Parse a censored value, or return None if `text` is not one."""
    found = _CENSORED.fullmatch(text)
    limit = read_numeral(found[2]) if found else None
    if not (found and limit and math.isfinite(limit.value)):
        return None
    sign = found[1]
    return Censored(sign + found[2].strip(), limit, sign[0] in "<≤＜", sign[-1] in "=≤≥")  # noqa: RUF001
