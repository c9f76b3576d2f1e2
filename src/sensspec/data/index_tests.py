"""The tests of a study as its protocol has them: `crp>=5,10`, `Hb<10`, `scan=yes`."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from sensspec.counts.curve import Curve
from sensspec.errors import InputError, option, quoted
from sensspec.values.checks import NOBODY, Direction, Threshold, as_listing
from sensspec.values.labels import Label, fold, parse_number

_FORM = re.compile(r"(.*[^<>!=])(>=|<=|==|[<>=≥≤])([^<>=]+)", re.DOTALL)
_SPELLINGS = {"==": "=", "≥": ">=", "≤": "<="}


class IndexTest(NamedTuple):
    """A column, and its `cuts` or positive labels as they were typed. A score may have none.

    `values` are the cuts as numbers, or if it `is_rated` as the ranks of its levels.
    """

    column: Any
    operator: str = ""
    cuts: tuple[str, ...] = ()
    values: tuple[float, ...] = ()
    is_rated: bool = False
    text: str = ""

    @property
    def direction(self) -> Direction:
        return "lower" if self.operator.startswith("<") else "higher"

    def threshold(self, curve: Curve, cut: float) -> Threshold:
        """The threshold that flags just the scores which meet the rule."""
        if self.operator.endswith("="):
            return cut
        beyond = curve.next_score(cut)
        return NOBODY if beyond is None else beyond


def index_test(text: object, levels_of: Callable[[str], Sequence[Label]]) -> IndexTest:
    """Read a test as it was typed. `levels_of` gives a column's ratings in words, if it has any."""
    if not (parts := _FORM.fullmatch(text.strip()) if isinstance(text, str) else None):
        raise InputError(
            f"{option('test')} holds {quoted(text)}. Write a column, one of >= > <= < =, and its "
            f"cut-offs or positive label, as in {option('test', 'crp>=5,10')}; a shell needs the "
            f"quotes. For a score with no cut-off, give {option('score')}."
        )
    column, operator = parts[1].strip(), _SPELLINGS.get(parts[2], parts[2])
    cuts = tuple(as_listing("test", parts[3]))
    if operator == "=":
        return IndexTest(column, operator, cuts)
    ranks = {fold(level): rank for rank, level in enumerate(levels_of(column))}
    is_rated = all(fold(cut) in ranks for cut in cuts) and any(isinstance(x, str) for x in ranks)
    values = tuple(ranks[fold(cut)] if is_rated else _number(cut, str(text)) for cut in cuts)
    if any(a >= b for a, b in pairwise(values)) or any(re.match(r"0\d", cut) for cut in cuts[1:]):
        raise InputError(
            f"{option('test', text)} has cut-offs that do not rise. A comma parts two of them: "
            "write the lowest first, each like 1200.5."
        )
    return IndexTest(column, operator, cuts, values, is_rated, str(text))


def _number(cut: str, text: str) -> float:
    try:
        return parse_number(cut)
    except ValueError:
        raise InputError(
            f"{option('test', text)} compares with {quoted(cut)}. Give a number without its unit; "
            f"or for a rating in words, list its levels with {option('order')}."
        ) from None
