"""Rules such as `crp>=10` or `scan=yes`, which select rows or say which cases are positive."""

import operator
import re
from collections.abc import Callable, Collection, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sensspec.errors import InputError, option, quoted
from sensspec.values.censored import read_censored
from sensspec.values.checks import Direction, as_comma_list
from sensspec.values.labels import Label, normalized, parse_number

BEST = "best"
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_OPERATOR = re.compile(r"(?=(?<![<>!=])(==|!=|<=|>=|[=<>≥≤]))")
_SPELLINGS = {"==": "=", "≥": ">=", "≤": "<="}
_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "=": "!="}


def is_rule(text: object) -> bool:
    """Return whether this is written like a rule. It may still be the name of a column."""
    return split_rule(text) is not None


def split_rule(
    text: object, names: Callable[[], Collection[str]] = list
) -> tuple[str, str, str] | None:
    """Split a rule into its column, its operator and the rest; or return None if it is no rule.

    `names` returns the source's columns. It is called only if a name may hold an operator.

    >>> split_rule("age ≥ 18"), split_rule("income>50K=yes", lambda: ["income>50K"])
    (('age', '>=', '18'), ('income>50K', '=', 'yes'))
    """
    if not isinstance(text, str):
        return None
    splits = [
        (text[: x.start()].strip(), _SPELLINGS.get(x[1], x[1]), text[x.end(1) :].strip())
        for x in _OPERATOR.finditer(text)
    ]
    if not splits or not splits[0][0]:
        return None
    known = names() if len(splits) > 1 else ()
    return next((each for each in splits[::-1] if each[0] in known), splits[0])


class Rule(NamedTuple):
    """What makes a result positive: a column, and its `cuts` (cut-offs or labels) as typed.

    `values` are the cut-offs as numbers, or if it `is_rated` as the ranks of ratings in words.
    With no `operator`, the column is a score with no cut-off, or a count of positive cases. It is
    also wanted `at_best`, the cut-off that does best in the data, if one was typed as "best".
    """

    column: str
    operator: str = ""
    cuts: tuple[str, ...] = ()
    values: tuple[float, ...] = ()
    is_rated: bool = False
    text: str = ""
    at_best: bool = False

    @property
    def direction(self) -> Direction:
        return "lower" if self.operator.startswith("<") else "higher"

    @property
    def is_numeric(self) -> bool:
        return self.operator in COMPARISONS and not self.is_rated

    @property
    def positive(self) -> str:
        """The label of the cases that meet the rule."""
        return f"{self.column}{self.operator}{','.join(self.cuts)}"

    @property
    def negative(self) -> str:
        """The label of the cases that do not."""
        if not self.operator:
            return f"not {self.column}"
        return f"{self.column}{_OPPOSITES[self.operator]}{','.join(self.cuts)}"

    def at_each_cut(self) -> list["Rule"]:
        """Return a rule for each cut-off."""
        pairs = zip(self.cuts, self.values, strict=False)
        return [self._replace(cuts=(cut,), values=(value,)) for cut, value in pairs] or [self]

    def holds(self, numbers: NDArray[Any]) -> NDArray[np.bool_]:
        """Compare numbers with the one cut-off, in their own precision."""
        return np.asarray(COMPARISONS[self.operator](numbers, self.values[0]))


def parse_rule(
    name: str,
    text: object,
    levels_of: Callable[[str], Sequence[Label]],
    names: Callable[[], Collection[str]] = list,
) -> Rule:
    """Parse the rule of the option `name`. `levels_of` gives a column's ratings, if it has any."""
    column, sign, rest = split_rule(text, names) or ("", "", "")
    is_mistyped = read_censored(rest) if sign == "=" else re.search("[<>=]", rest)  # as => for >=
    if sign not in _OPPOSITES or not rest or is_mistyped:
        score = f" For a score with no cut-off, give {option('score')}." * (name == "test")
        raise InputError(
            f"{option(name)} holds {quoted(text)}. Write a column, one of >= > <= < =, and its "
            f"cut-off or positive label, as in {option(name, 'crp>=10')}; a shell needs the "
            f"quotes.{score}"
        )
    cuts = tuple(as_comma_list(name, rest))
    if sign == "=":
        return Rule(column, sign, cuts, text=str(text))
    ranks = {normalized(level): rank for rank, level in enumerate(levels_of(column))}
    at_best = BEST not in ranks and BEST in map(normalized, cuts)
    cuts = tuple(cut for cut in cuts if not (at_best and normalized(cut) == BEST))
    are_words = any(isinstance(level, str) for level in ranks)
    is_rated = are_words and all(normalized(cut) in ranks for cut in cuts)
    values = tuple(ranks[normalized(x)] if is_rated else _cut_off(name, x, text) for x in cuts)
    if any(a >= b for a, b in pairwise(values)) or any(re.match(r"0\d", cut) for cut in cuts[1:]):
        raise InputError(
            f"{option(name, text)} has cut-offs that do not rise. A comma separates two of them: "
            "write the lowest first, each like 1200.5."
        )
    return Rule(column, sign, cuts, values, is_rated, str(text), at_best)


def _cut_off(name: str, cut: str, text: object) -> float:
    try:
        return parse_number(cut)
    except ValueError:
        raise InputError(
            f"{option(name, text)} compares with {quoted(cut)}. Give a number without its unit; "
            f"or for a rating in words, list its levels with {option('order')}."
        ) from None
