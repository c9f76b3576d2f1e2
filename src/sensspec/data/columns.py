"""The columns to read, each in its role."""

import sys
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

from sensspec.counts.bins import Bins
from sensspec.errors import InputError, option, quoted
from sensspec.values.binning import Unit
from sensspec.values.checks import Direction
from sensspec.values.labels import MOST_CLASSES, Label, fold

Role: TypeAlias = Literal[
    "truth", "prediction", "score", "label_confidence", "by", "cluster", "id", "frequency",
    "weight", "count", "match", "bound", "cost", "slice", "column", "row", "reader", "case",
]  # fmt: skip
MOST_GROUPS = 10_000
# The numbers that people use for a missing value.
USUAL_CODES = {9, 88, 97, 98, 99, 888, 999, 9999, -9, -77, -88, -98, -99, -100, -999, -9999}
UNITS = "cluster", "reader", "case"  # the roles whose values name what was sampled
_JUDGES = ("truth",)


class _Traits(NamedTuple):
    """`holds` labels (classes), numbers, IDs, or text that is only told apart.

    most:       how many distinct values it may have.
    may_lack:   a missing value is a value of its own, and no reason to drop the row.
    is_amount:  a row in which it is 0 does not count.
    is_judged:  it is the model's output.
    """

    holds: Literal["label", "number", "id", "text"]
    most: int = sys.maxsize
    may_lack: bool = False
    is_amount: bool = False
    is_judged: bool = False


_TRAITS: dict[Role, _Traits] = {
    "truth": _Traits("label", MOST_CLASSES),
    "prediction": _Traits("label", MOST_CLASSES, is_judged=True),
    "score": _Traits("number", is_judged=True),
    "by": _Traits("text", MOST_GROUPS, may_lack=True),
    "cluster": _Traits("text"),
    "id": _Traits("id"),
    # In a reader study: who read, and the ID of a case, which every one of its readings repeats.
    "reader": _Traits("text", MOST_GROUPS),
    "case": _Traits("text"),
    "label_confidence": _Traits("number", is_judged=True),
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

    A score says whether `lower` values mean positive, and at which `thresholds` its counts must
    stay exact when it is grouped to a resolution. One with `levels` is read as text.

    model:  the model whose own file holds it. `na` are the user's codes for a missing value, of
            which the `shared_na` were given for every column.
    free:   it may hold any number of labels, of which those that no one named are set aside.
    period: its groups are these periods of its dates; or with `cuts`, bands of its numbers.
    of_label: which it belongs to, where each case has several true labels.
    partial: a truth that only the verified rows have.
    of_sets: each of its cells is text that lists several labels.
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
    def title(self) -> str:
        """How a message that starts with this column names it."""
        whose = "the baseline" if self.of_baseline else self.model
        return f"Column {quoted(self.name)}" + (f" of {whose}" if whose else "")

    def is_na(self, value: Label) -> bool:
        """Text matches in any spelling, and numbers by value."""
        return bool(self.na) and fold(value) in map(fold, self.na)

    @property
    def na_numbers(self) -> list[Any]:
        return [code for code in map(fold, self.na) if not isinstance(code, str)]

    @property
    def direction(self) -> Direction:
        return "lower" if self.lower else "higher"

    def bins(self, step: float) -> Bins:
        return Bins(step, self.lower, self.thresholds)


def check_roles_apart(places: Mapping[Column, object]) -> None:
    """Refuse a column that is both the truth and what is judged, however its name was spelled."""
    truths = {place for column, place in places.items() if column.role in _JUDGES}
    for column, place in places.items():
        if column.traits.is_judged and place in truths:
            raise InputError(
                f"Column {quoted(column.name)} is given as both the truth and the {column.role}, "
                "so it would be judged against itself. Name two different columns. Several files "
                "are read one below the other: if the truth is in another file, give that as "
                f"{option('truth_data')}, to join the two by {option('id')}."
            )
