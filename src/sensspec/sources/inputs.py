"""The keywords that say what the data are, checked against each other and put in one form."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self, TypeAlias, cast

from sensspec.errors import InputError, option, quoted
from sensspec.sources.labelling import Naming
from sensspec.sources.request import Column, Request, Role
from sensspec.tables.labels import Label, as_labels, merged_names
from sensspec.tables.roc import Direction, Threshold, checked_threshold
from sensspec.tables.settings import checked_amount, checked_choice
from sensspec.tables.tensors import scalar
from sensspec.tables.typed_matrix import distinct_labels

Labels: TypeAlias = Label | Iterable[Label] | None
Merge: TypeAlias = Mapping[Any, Iterable[Label]] | None
FilePath: TypeAlias = str | os.PathLike[str]

_NEEDS = {
    "negative": "positive",
    "one_vs_rest": "positive",
    "rows": "matrix",
    "id": "baseline",
    "baseline": "id",
}
_CLASHES = [
    ("prediction", "score"),
    ("score", "class_score"),
    ("positive", "class_score"),
    ("negative", "one_vs_rest"),
    ("frequency", "id"),
]


@dataclass(frozen=True)
class Wanted:
    """A column to read. It is called `name` in the result, and `given` is its array, if any."""

    name: Any
    column: Column
    given: object


@dataclass(frozen=True, eq=False)
class Inputs:
    truth: Any = None
    prediction: Any = None
    score: Any = None
    class_score: Any = None
    data: Any = None
    counts: Any = None
    matrix: Any = None
    rows: Any = None
    threshold: Any = None
    direction: Any = None
    positive: Labels = None
    negative: Labels = None
    one_vs_rest: bool = False
    inconclusive: Labels = None
    labels: Labels = None
    merge: Merge = None
    missing: str = "error"
    sheet: str | None = None
    encoding: str | None = None
    resolution: float | None = None
    frequency: Any = None
    weight: Any = None
    cluster: Any = None
    by: Any = None
    id: Any = None
    baseline: Any = None

    @classmethod
    def among(cls, keywords: Mapping[str, Any]) -> Self:
        """Pick out the keywords of a public function that describe its data."""
        return cls(**{f.name: keywords[f.name] for f in fields(cls) if f.name in keywords})

    def __post_init__(self) -> None:
        checked_choice("missing", self.missing, ("error", "drop"))
        object.__setattr__(self, "resolution", scalar(self.resolution))
        if isinstance(self.class_score, Mapping):
            labelled = {scalar(label): scores for label, scores in self.class_score.items()}
            object.__setattr__(self, "class_score", labelled)
        if self.resolution is not None and not checked_amount("resolution", self.resolution):
            raise InputError(f"{option('resolution', 0)} is no step. Give one such as 0.0001.")
        for name, needed in _NEEDS.items():
            if self.has(name) and not self.has(needed):
                raise InputError(f"{option(name)} needs {option(needed)}. Give both or neither.")
        for one, other in _CLASHES:
            if self.has(one) and self.has(other):
                raise InputError(f"{option(one)} and {option(other)} do not go together. Drop one.")

    def has(self, name: str) -> bool:
        value = getattr(self, name)
        return not (value is None or value is False or (name == "missing" and value == "error"))

    def allow_only(self, allowed: Iterable[str], what: str) -> None:
        """Refuse the options that `what` would ignore."""
        for name in (f.name for f in fields(self) if f.name not in allowed):
            if self.has(name):
                given = "A file or frame" if name == "data" else option(name)
                raise InputError(f"{given} does not apply to {what}. Drop one or the other.")

    @cached_property
    def naming(self) -> Naming:
        return Naming(
            as_labels("positive", self.positive),
            as_labels("negative", self.negative),
            as_labels("inconclusive", self.inconclusive),
            distinct_labels(as_labels("labels", self.labels)),
            merged_names({} if self.merge is None else self.merge),
            self.one_vs_rest,
        )

    @property
    def paths(self) -> list[FilePath]:
        return paths_in(self.data)

    def request(self, columns: Iterable[Column]) -> Request:
        named = (*self.naming.named, *(self.class_score or ()))
        reading = self.sheet, self.encoding, self.resolution
        return Request(tuple(dict.fromkeys(columns)), named, tuple(self.naming.labels), *reading)

    def thresholds(self, scores: int) -> list[Threshold | None]:
        given = one_each("threshold", self.threshold, scores)
        return [None if each is None else checked_threshold(each) for each in given]

    def directions(self, scores: int) -> list[Direction]:
        given = one_each(
            "direction", "higher" if self.direction is None else self.direction, scores
        )
        return [cast(Direction, checked_choice("direction", d, ("higher", "lower"))) for d in given]

    def wanted(self) -> list[Wanted]:
        """Every column to read, the truth first."""
        if self.class_score is not None and not isinstance(self.class_score, Mapping):
            raise InputError(f"{option('class_score')} maps each class's label to its scores.")
        scores = self._named("score", self.score if self.class_score is None else self.class_score)
        for name in ("direction", "resolution", "threshold"):
            if self.has(name) and not (self.has("score") or (scores and name != "threshold")):
                raise InputError(f"{option(name)} applies only to {option('score')}. Drop it.")
        roles: Sequence[Role] = ("prediction", "by", "cluster", "id", "frequency", "weight")
        wanted = [
            Wanted(name, Column(source, role), given)
            for role in ("truth", *roles)
            for name, source, given in self._named(role, getattr(self, role))
        ]
        thresholds = self.thresholds(len(scores))
        exact = tuple(t for t in thresholds if isinstance(t, int | float))
        for (name, source, given), way in zip(scores, self.directions(len(scores)), strict=True):
            wanted.append(Wanted(name, Column(source, "score", way == "lower", exact), given))
        return wanted

    def _named(self, role: str, given: Any) -> list[tuple[Any, str, object]]:
        """The name in the result, the name in the source and the array of each column given."""
        if given is None:
            return []
        several, unnamed = role in ("prediction", "score", "by"), "group" if role == "by" else role
        if several and isinstance(given, Mapping):
            pairs = list(given.items())
        elif self.data is not None:
            names = given if several and isinstance(given, list | tuple) else [given]
            pairs = [(name, name) for name in names]
            if role == "score" and self.has("threshold"):  # one score may come at two thresholds
                limits = zip(names, self.thresholds(len(names)), strict=True)
                pairs = [(f"{n} at {t}" if names.count(n) > 1 else n, n) for n, t in limits]
        elif several and _is_list_of_arrays(given, self.truth):
            pairs = [(_name_of(array, f"{unnamed} {n}"), array) for n, array in enumerate(given, 1)]
        else:
            pairs = [(_name_of(given, unnamed), given)]
        if self.data is None:
            check_distinct(str(name) for name, _ in pairs)
            return [(name, str(name), array) for name, array in pairs]
        if not all(isinstance(source, str) for _, source in pairs):
            raise InputError(f"With {option('data')}, {option(role)} is a column's name, as text.")
        check_distinct(name for name, _ in pairs)
        return [(name, source, None) for name, source in pairs]


def paths_in(data: object) -> list[FilePath]:
    """The paths that `data` names; none if it is a frame."""
    items: list[Any] = list(data) if isinstance(data, list | tuple) else [data]
    return items if all(isinstance(item, str | os.PathLike) for item in items) else []


def check_distinct(names: Iterable[str]) -> None:
    if twice := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(f"{quoted(twice[0])} is given twice. Give each one once, by its own name.")


def one_each(name: str, given: Any, scores: int) -> list[Any]:
    if isinstance(given, Mapping):
        raise InputError(f"{option(name)} takes one value, or a list in the order of the scores.")
    given = scalar(given)
    several = isinstance(given, Iterable) and not isinstance(given, str)
    values = list(given) if several else [given]
    if len(values) not in (1, scores):
        raise InputError(
            f"{option(name)} has {len(values)} values for {scores} "
            f"score{'s' * (scores != 1)}. Give one for all, or one each."
        )
    return values * scores if len(values) == 1 else values


def _name_of(array: object, fallback: str) -> str:
    name = getattr(array, "name", None)
    return name if isinstance(name, str) and name else fallback


def _is_list_of_arrays(given: object, truth: Any) -> bool:
    """Whether this lists columns, and is not one column or the rows of a 2-D array."""
    if not isinstance(given, list | tuple) or not given or not hasattr(truth, "__len__"):
        return False
    first = given[0]
    is_array = hasattr(scalar(first), "__len__") and not isinstance(first, str | bytes)
    return is_array and len(first) == len(truth) != len(given)
