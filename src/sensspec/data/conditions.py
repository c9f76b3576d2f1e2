"""A condition on rows, as it is typed: `age>=18`, `site=N,S`. It is no expression language."""

import re
from collections.abc import Callable, Collection
from typing import NamedTuple

from sensspec.data.columns import Column
from sensspec.errors import InputError, option, quoted
from sensspec.options import Conditions
from sensspec.values.checks import as_listing
from sensspec.values.labels import Label, parse_number

_OPERATOR = re.compile(r"(?=(?<![<>!=])(==|!=|<=|>=|[=<>]))")
ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?")


class Condition(NamedTuple):
    """With `=` or `!=` and no `values`, it asks whether the column is empty."""

    text: str
    column: Column
    operator: str
    values: tuple[Label, ...]


def conditions_of(given: Conditions, names: Callable[[], Collection[str]]) -> list[Condition]:
    """`names` gives the source's columns. It is asked only if a name may hold an operator."""
    texts = list(given) if isinstance(given, list | tuple) else [] if given is None else [given]
    return [_parsed(text, names) for text in texts]


def _parsed(text: object, names: Callable[[], Collection[str]]) -> Condition:
    splits = [
        (text[: found.start()].strip(), found[1], text[found.end(1) :].strip())
        for found in _OPERATOR.finditer(text)
    ] if isinstance(text, str) else []  # fmt: skip
    if not splits or not splits[0][0]:
        raise InputError(
            f"{option('where')} holds {quoted(text)}, which is no condition. Write a column, one "
            f"of = != < <= > >=, and a value, as in {option('where', 'age>=18')}. A shell needs "
            "the quotes."
        )
    known = names() if len(splits) > 1 else ()
    name, operator, value = next((each for each in splits[::-1] if each[0] in known), splits[0])
    if re.search(r"( and | or |[&|])\s*\w+\s*[<>!=]", value, re.IGNORECASE):
        raise InputError(
            f"{option('where', text)} holds several conditions. Give each on its own; all must "
            f"hold. For any of several values, write {option('where', 'site=N,S')}."
        )
    if operator in ("=", "==", "!="):
        items = as_listing("where", value) if value else []
        values = tuple(re.sub(r"^'(.*)'$", r"\1", item) for item in items)
        sign = "!=" if operator == "!=" else "="
        return Condition(str(text), Column(name, "match"), sign, values)
    if ISO_TIME.fullmatch(value):
        return Condition(str(text), Column(name, "match"), operator, (value,))
    try:
        if "," in value:
            raise ValueError(value)
        return Condition(str(text), Column(name, "bound"), operator, (parse_number(value),))
    except ValueError:
        raise InputError(
            f"{option('where', text)} compares with {quoted(value)}. Give a number or a date such "
            "as 2026-01-31; or list the values to keep, after =."
        ) from None
