"""The columns to read: their roles, the conditions on them, and their codes for a missing value."""

import re
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import pairwise
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sensspec.counts.bins import Bins
from sensspec.errors import InputError, Notice, Stop, counted, option, quoted, suggestion
from sensspec.kernels.counting import Mask
from sensspec.options import Conditions, Recodings
from sensspec.values.binning import Unit
from sensspec.values.censored import read_censored
from sensspec.values.checks import Direction, as_comma_list
from sensspec.values.labels import (
    MOST_CLASSES,
    Label,
    as_labels,
    marks_missing,
    normalized,
    normalized_text,
    parse_number,
    read_numeral,
)
from sensspec.values.rules import Rule, split_rule
from sensspec.values.tensors import scalar

Role: TypeAlias = Literal[
    "truth", "prediction", "score", "label_confidence", "by", "cluster", "id", "frequency",
    "weight", "count", "match", "bound", "cost", "slice", "column", "row", "reader", "case",
    "strata", "model", "run", "fold",
]  # fmt: skip
MOST_GROUPS = 10_000
# The numbers that people use for a missing value.
USUAL_CODES = {9, 88, 97, 98, 99, 888, 999, 9999, -9, -77, -88, -98, -99, -100, -999, -9999}
_USUAL_NA_TEXTS = {".", "?", "-", "--", "unknown", "unk", "missing", "n.a.", "not known", "<na>"}
_SMALL_CODES = range(-8, 0)  # these are real values of many scales, but not of a probability
_OUTLIER_RANGES = 3  # a code lies this many times the range of the other values away from them
_ENOUGH_FOR_A_SIGN = 20  # values needed to conclude that a column is never negative
# The roles whose values name what was sampled.
SAMPLING_UNIT_ROLES = ("cluster", "strata", "reader", "case", "run", "fold")
_TRUTH_ROLES = ("truth",)
ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?")


class _Traits(NamedTuple):
    """How a role's columns are read. They hold class labels, numbers, IDs, or opaque text.

    most:       how many distinct values it may have.
    may_lack:   a missing value is a value of its own, and no reason to drop the row.
    is_amount:  it is a frequency or a weight, so a row in which it is 0 does not count.
    is_model_output: it is what is judged: a prediction, a score or a confidence.
    """

    holds: Literal["label", "number", "id", "text"]
    most: int = sys.maxsize
    may_lack: bool = False
    is_amount: bool = False
    is_model_output: bool = False


_TRAITS: dict[Role, _Traits] = {
    "truth": _Traits("label", MOST_CLASSES),
    "prediction": _Traits("label", MOST_CLASSES, is_model_output=True),
    "score": _Traits("number", is_model_output=True),
    "by": _Traits("text", MOST_GROUPS, may_lack=True),
    "cluster": _Traits("text"),
    "strata": _Traits("text"),
    "id": _Traits("id"),
    "reader": _Traits("text", MOST_GROUPS),
    "run": _Traits("text", MOST_GROUPS),
    "fold": _Traits("text", MOST_GROUPS),
    "case": _Traits("text"),  # an ID that joins no sources, and that each reader or run repeats
    "model": _Traits("text", MOST_GROUPS),
    "label_confidence": _Traits("number", is_model_output=True),
    "count": _Traits("number"),
    "cost": _Traits("number", may_lack=True),
    # The columns of conditions on rows: to equal some values, or to lie on one side of a number.
    "match": _Traits("text", may_lack=True),
    "bound": _Traits("number", may_lack=True),
    "frequency": _Traits("number", is_amount=True),
    "weight": _Traits("number", is_amount=True),
    # For a list of errors: to search, to show, and an entry's position in its source.
    "slice": _Traits("text", may_lack=True),
    "column": _Traits("text", may_lack=True),
    "row": _Traits("number"),
}


class Column(NamedTuple):
    """A column in one role; the same name may be asked for in several.

    lower:      lower scores mean positive.
    thresholds: where a score's counts must stay exact when it is grouped to a resolution.
    model:      the model whose own file holds it.
    na:         the user's codes for a missing value; the `shared_na` were given for every column.
    levels:     those of a rating, lowest first. It is then read as text.
    free:       it may hold any number of labels, of which those that no one named are set aside.
    period:     its groups are these periods of its dates; or with `cuts`, bands of its numbers.
    of_label:   the label that it belongs to, in a multi-label task.
    partial:    it is a truth that only the verified rows have.
    of_sets:    each of its cells is text that lists several labels.
    rule:       it is a truth or a prediction whose positive cases are those that meet this rule.
    test:       the key of the test that it is read for, in a table of several.
    recode:     pairs of a value in the source, and the value to read for it. None is a missing one.
    """

    name: str
    role: Role
    lower: bool = False
    thresholds: tuple[float, ...] = ()
    of_baseline: bool = False
    model: str = ""
    na: tuple[Label, ...] = ()
    levels: tuple[Label, ...] = ()
    free: bool = False
    period: Unit | None = None
    cuts: tuple[float, ...] = ()
    cuts_as_typed: str = ""
    of_label: Label | None = None
    partial: bool = False
    shared_na: tuple[Label, ...] = ()
    of_sets: bool = False
    rule: Rule | None = None
    test: str = ""
    recode: tuple[tuple[Label | None, Label | None], ...] = ()

    @property
    def traits(self) -> _Traits:
        traits = _TRAITS[self.role]
        if self.levels:
            return traits._replace(holds="text")
        if self.of_sets:
            return traits._replace(holds="text", most=sys.maxsize, may_lack=self.partial)
        if self.partial:
            return traits._replace(may_lack=True)
        return traits._replace(most=sys.maxsize) if self.free else traits

    @property
    def is_label(self) -> bool:
        return _TRAITS[self.role].holds == "label" and not self.of_sets

    @property
    def is_number(self) -> bool:
        return _TRAITS[self.role].holds == "number" and not self.levels

    @property
    def printed_name(self) -> str:
        return self.rule.positive if self.rule else self.name

    @property
    def title(self) -> str:
        """The column's name as it is written at the start of a message."""
        whose = "the baseline" if self.of_baseline else self.model
        return f"Column {quoted(self.name)}" + (f" of {whose}" if whose else "")

    def is_na(self, value: Label) -> bool:
        """Return whether a value is a code for missing: text in any spelling, numbers by value."""
        return bool(self.na) and normalized(value) in map(normalized, self.na)

    def recoded(self, value: Label | None) -> Label | None:
        """Return what `recode` makes of a value, which it matches as `is_na` matches a code."""
        key = recoding_key(value)
        return next((new for old, new in self.recode if recoding_key(old) == key), value)

    @property
    def na_numbers(self) -> list[Any]:
        return [code for code in map(normalized, self.na) if not isinstance(code, str)]

    @property
    def direction(self) -> Direction:
        return "lower" if self.lower else "higher"

    def bins(self, step: float) -> Bins:
        return Bins(step, self.lower, self.thresholds)


def check_roles_apart(places: Mapping[Column, object]) -> None:
    """Refuse a column that is both the truth and a model's output, however it was spelled."""
    truths = {place for column, place in places.items() if column.role in _TRUTH_ROLES}
    for column, place in places.items():
        if column.traits.is_model_output and place in truths:
            raise InputError(
                f"Column {quoted(column.name)} is given as both the truth and the {column.role}, "
                "so it would be judged against itself. Name two different columns. Several files "
                "are read one below the other: if the truth is in another file, give that as "
                f"{option('truth_data')}, to join the two by {option('id')}."
            )


class Condition(NamedTuple):
    """One parsed `where` rule. With `=` or `!=` and no `values`, it tests for an empty cell."""

    text: str
    column: Column
    operator: str
    values: tuple[Label, ...]

    @property
    def is_on_dates(self) -> bool:
        return any(ISO_TIME.fullmatch(str(value)) for value in self.values)


def conditions_of(given: Conditions, names: Callable[[], Collection[str]]) -> list[Condition]:
    """Parse the `where` rules.

    `names` returns the source's columns. It is called only if a name may hold an operator.
    """
    texts = list(given) if isinstance(given, list | tuple) else [] if given is None else [given]
    return [_parse_condition(text, names) for text in texts]


def _parse_condition(text: object, names: Callable[[], Collection[str]]) -> Condition:
    if (parts := split_rule(text, names)) is None:
        raise InputError(
            f"{option('where')} holds {quoted(text)}, which is no condition. Write a column, one "
            f"of = != < <= > >=, and a value, as in {option('where', 'age>=18')}. A shell needs "
            "the quotes."
        )
    name, operator, value = parts
    if re.search(r"( and | or |[&|])\s*\w+\s*[<>!=]", value, re.IGNORECASE):
        raise InputError(
            f"{option('where', text)} holds several conditions. Give each on its own; all must "
            f"hold. For any of several values, write {option('where', 'site=N,S')}."
        )
    if operator in ("=", "!="):
        items = as_comma_list("where", value) if value else []
        values = tuple(re.sub(r"^'(.*)'$", r"\1", item) for item in items)
        return Condition(str(text), Column(name, "match"), operator, values)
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


def with_na_codes(column: Column, given: Sequence[Label], names: Collection[str]) -> Column:
    """Return the column with its `na` codes, as `-99` or `age:-99`. `names` are all the columns."""
    own, shared = [], []
    for each in given:
        name, code = split_na_code(each, names)
        if name is None:
            shared.append(code)
        elif name == normalized_text(column.name):
            own.append(code)
    if column.role in ("id", "column"):  # these are taken as they are written
        return column
    if column.role in (*SAMPLING_UNIT_ROLES, "frequency", "count"):  # patient 99 is a patient
        shared = [code for code in shared if isinstance(normalized(code), str)]
    return column._replace(na=(*column.na, *own, *shared), shared_na=tuple(shared))


def recoding_key(value: Label | None) -> Label | None:
    """Return the key by which a recoding matches a value, in any of its spellings."""
    if isinstance(value, str) and (censored := read_censored(value)):
        return censored.text
    return None if value is None or value == "" else normalized(value)


def recodings_of(
    given: Recodings, names: Collection[str]
) -> dict[str, dict[Label | None, Label | None]]:
    """Parse `recode` into the new value of each old one, by the column's normalized name."""
    if isinstance(given, Mapping):
        if not all(isinstance(each, Mapping) for each in given.values()):
            example = {"ct": {"Undetermined": 45}}
            raise InputError(f"{option('recode')} maps each column to its changes: {example}.")
        triples = [(str(x), *pair) for x, pairs in given.items() for pair in pairs.items()]
    else:
        triples = [_parse_recoding(str(text), names) for text in as_labels("recode", given)]
    found: dict[str, dict[Label | None, Label | None]] = {}
    for name, *pair in triples:
        if normalized_text(name) not in map(normalized_text, names):
            raise InputError(
                f"{option('recode')} is for a column {quoted(name)}, and no such column is used."
                f"{suggestion(name, names)}"
            )
        old, new = (None if x is None or marks_missing(str(x)) else scalar(x) for x in pair)
        own = found.setdefault(normalized_text(name), {})
        key = next((x for x in own if recoding_key(x) == recoding_key(old)), old)
        key = key if key is None or isinstance(normalized(key), str) else normalized(key)
        if own.setdefault(key, new) != new:
            raise InputError(f"{option('recode')} gives {quoted(pair[0])} two values. Give one.")
    return found


def _parse_recoding(text: str, names: Collection[str]) -> tuple[str, Any, Any]:
    known = set(map(normalized_text, names))
    colons = [at for at, x in enumerate(text) if x == ":"]
    at = next((x for x in colons if normalized_text(text[:x]) in known), min(colons, default=0))
    change = re.split(r"(?<![<>])=", text[at + 1 :], maxsplit=1)  # a value may be "<=5"
    if not at or len(change) != 2:
        raise InputError(
            f"{option('recode')} holds {quoted(text)}. Write the column, its value and the new "
            f"value, as in {option('recode', 'ct:Undetermined=45')}."
        )
    return text[:at], change[0].strip(), change[1].strip()


def with_recoding(column: Column, changes: Mapping[Label | None, Label | None]) -> Column:
    """Return the column with its `recode`. IDs and the columns to show stay as they are written."""
    if not changes or column.role in ("id", "column"):
        return column
    if None in changes and column.na:
        raise InputError(
            f"{option('recode')} gives the empty cells of {quoted(column.name)} a value, and "
            f"{option('na')} would add to them. Name its codes for other columns only, as COL:TEXT."
        )
    if column.is_number or column.cuts or (column.rule and column.rule.is_numeric):
        for new in changes.values():
            if isinstance(new, str) and not (read_numeral(new) or read_censored(new)):
                raise InputError(
                    f"{option('recode')} gives {quoted(column.name)} the value {quoted(new)}, and "
                    "that column holds numbers. Give a number, or nothing for a missing value."
                )
            if recoding_key(new) in map(recoding_key, changes):
                raise InputError(
                    f"{option('recode')} gives {quoted(column.name)} the value {quoted(new)}, "
                    "and also changes that value. Give each old value its final one."
                )
    return column._replace(recode=tuple(changes.items()))


def split_na_code(code: Label, names: Collection[str]) -> tuple[str | None, Label]:
    """Split `age:-99` into the column's normalized name and the code. A bare code has no name."""
    if not isinstance(code, str) or ":" not in code:
        return None, code
    known, colons = set(map(normalized_text, names)), (at for at, x in enumerate(code) if x == ":")
    for at in colons:
        if (name := normalized_text(code[:at])) in known:
            return name, code[at + 1 :]
    name, _, value = code.rpartition(":")
    if name[:1].isalpha() and not isinstance(normalized(value), str):
        raise InputError(
            f"{option('na', code)} is for a column {quoted(name)}, and no such column is used."
            f"{suggestion(name, names)}"
        )
    return None, code


def may_be_a_value(code: float, least: float, greatest: float) -> bool:
    """Return whether a code for missing lies within a column's range, or just outside it."""
    half_range = (greatest - least) / 2
    return least - half_range <= code <= greatest + half_range and not code < 0 <= least


def maybe_missing(column: Column, found: Mapping[Label, int], named: set[Label]) -> list[Notice]:
    """Return a stop for each label that looks like a code for missing, and stands apart."""
    return [_na_code_stop(column, x, found[x]) for x in codes_for_missing(found) if x not in named]


def codes_for_missing(found: Mapping[Label, int]) -> list[Label]:
    """Return the labels, of those found so many times, that look like codes for missing."""
    marks = _USUAL_NA_TEXTS - ({"-", "--"} if any(str(x).startswith("+") for x in found) else set())
    codes = USUAL_CODES if len(found) > 2 else ()
    usual = [x for x in found if normalized(x) in codes or normalized(x) in marks]
    rest = sorted(
        key for x in found if x not in usual and not isinstance(key := normalized(x), str)
    )
    spacing = max((b - a for a, b in pairwise(rest)), default=1)
    numbers = {normalized(x) for x in found}
    for code in sorted(numbers & USUAL_CODES):  # one that continues a run, as 0 to 99, is a class
        if isinstance(code, int | float) and code - 1 in rest:
            rest.append(code)
    return [
        label
        for label in usual
        if 2 * found[label] < sum(found.values())
        if isinstance(key := normalized(label), str) or all(abs(key - x) > spacing for x in rest)
    ]


def maybe_missing_number(
    column: Column, values: NDArray[Any], cases: NDArray[Any], blank: Mask | None = None
) -> list[Notice]:
    """Return a stop if the lowest or highest number looks like a code for missing.

    An entry with no `cases` counts only towards the range of the values.
    """
    if blank is not None:
        values, cases = values[~blank], cases[~blank]
    ends = {values.min().item(), values.max().item()} if len(values) else set()
    suspects = sorted(ends & ({*USUAL_CODES, *_SMALL_CODES} - {9}))
    if not suspects:
        return []
    small = _SMALL_CODES if suspects[0] in _SMALL_CODES else ()
    rest = values[~np.isin(values, [*(USUAL_CODES - {9}), *small])].astype(np.float64)
    for code in suspects if len(rest) and np.ptp(rest) > 0 else ():
        occurrences = int(cases[values == code].sum())
        if occurrences and _is_outlying_code(code, occurrences, rest):
            return [_na_code_stop(column, int(code), occurrences)]
    return []


def _is_outlying_code(code: float, occurrences: int, rest: NDArray[np.float64]) -> bool:
    is_only_negative = code < 0 <= rest.min()
    if code in _SMALL_CODES:
        are_many = len(rest) >= _ENOUGH_FOR_A_SIGN and occurrences > 1
        return bool(is_only_negative and (rest % 1).any() and (rest.max() <= 1 or are_many))
    if is_only_negative and len(rest) >= _ENOUGH_FOR_A_SIGN:
        return True
    return bool(np.abs(rest - code).min() > _OUTLIER_RANGES * np.ptp(rest))


def _na_code_stop(column: Column, code: Label, cases: int) -> Notice:
    fix = option("na", f"{column.name}:{code}")
    fix += "" if column.traits.may_lack else f" {option('missing', 'drop')}"
    return Stop(
        "maybe_missing",
        f"{column.title} holds {quoted(code)} in {counted(cases, 'case')}, which looks like a code "
        f"for a missing value. If it is one, give {fix}.",
        f"{quoted(code)} is used as it stands, but may be a code for a missing value.",
    )
