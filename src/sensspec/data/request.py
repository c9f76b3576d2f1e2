"""What to read and how its labels were named, from the options."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, get_args

from sensspec.data.columns import Column, Role
from sensspec.errors import InputError, counted, option
from sensspec.options import Options
from sensspec.values.checks import (
    Direction,
    FilePath,
    Threshold,
    check_distinct,
    checked_choice,
    checked_threshold,
)
from sensspec.values.labels import Label, as_labels, distinct_labels, merged_names
from sensspec.values.tensors import scalar

BASELINE = "\0baseline"  # the name of the last release's model, which no column can have


@dataclass(frozen=True)
class Naming:
    """What the user said about labels. `merge` gives the new name of each merged label."""

    positive: Sequence[Label] = ()
    negative: Sequence[Label] = ()
    inconclusive: Sequence[Label] = ()
    labels: Sequence[Label] = ()
    merge: Mapping[Label, Label] = field(default_factory=dict)
    one_vs_rest: bool = False

    @property
    def named(self) -> tuple[Label, ...]:
        return *self.positive, *self.negative, *self.inconclusive, *self.labels, *self.merge


class Wanted(NamedTuple):
    """A column to read. It is called `name` in the result, and `given` is its array, if any."""

    name: Any
    column: Column
    given: object = None
    threshold: Threshold | None = None


@dataclass(frozen=True)
class Request:
    """The columns to read, the truth first, and how."""

    wanted: Sequence[Wanted]
    naming: Naming
    sheet: str | None = None
    encoding: str | None = None
    resolution: float | None = None

    @cached_property
    def columns(self) -> dict[Column, str]:
        """Each column once, with what it is called inside a query."""
        distinct = dict.fromkeys(each.column for each in self.wanted)
        return {column: f"v{number}" for number, column in enumerate(distinct)}

    def with_role(self, role: Role) -> list[Wanted]:
        return [each for each in self.wanted if each.column.role == role]

    @property
    def growing(self) -> list[Column]:
        """The columns whose distinct values may grow in number with the rows."""
        roles = ("cluster", "id") if self.resolution else ("cluster", "id", "score")
        return [column for column in self.columns if column.role in roles]


def request_of(options: Options, wanted: Sequence[Wanted] = ()) -> Request:
    classes = distinct_labels(as_labels("labels", options.labels))
    naming = Naming(
        as_labels("positive", options.positive),
        as_labels("negative", options.negative),
        as_labels("inconclusive", options.inconclusive),
        classes or list(options.class_score or ()),
        merged_names({} if options.merge is None else options.merge),
        options.one_vs_rest,
    )
    reading = options.sheet, options.encoding, options.resolution
    return Request(wanted or _wanted(options), naming, *reading)


def baseline_request(options: Options, new: Request) -> Request:
    """The same truth, output and weights, in the last release's rows."""
    old = options.baseline_threshold
    limit = None if old is None else checked_threshold("threshold", old)
    roles = ("truth", "prediction", "id", "weight", *(() if options.class_score else ["score"]))
    same = [each for each in new.wanted if each.column.role in roles]
    wanted = [
        Wanted(BASELINE, column._replace(of_baseline=True), None, own if limit is None else limit)
        for _, column, _, own in same
    ]
    return replace(new, wanted=wanted)


def thresholds_of(options: Options, scores: int) -> list[Threshold | None]:
    given = _one_each("threshold", options.threshold, scores)
    return [None if each is None else checked_threshold("threshold", each) for each in given]


def paths_in(data: object) -> list[FilePath]:
    """The paths that `data` names; none if it is a frame."""
    items: list[Any] = list(data) if isinstance(data, list | tuple) else [data]
    return items if all(isinstance(item, str | os.PathLike) for item in items) else []


def _wanted(options: Options) -> list[Wanted]:
    if options.truth is None:
        raise InputError(
            f"Nothing says what is true. Give {option('truth')} with {option('prediction')} or "
            f"{option('score')}; or {option('counts')}; or {option('matrix')}."
        )
    scores = _named(options, "score", options.class_score or options.score)
    for name in ("direction", "resolution", "threshold"):
        if name in options.given and options.score is None and (not scores or name == "threshold"):
            raise InputError(f"{option(name)} applies only to {option('score')}. Drop it.")
    wanted = [
        Wanted(name, Column(source, role), given)
        for role in get_args(Role)
        if role != "score"
        for name, source, given in _named(options, role, getattr(options, role))
    ]
    limits = thresholds_of(options, len(scores))
    exact = tuple(limit for limit in limits if isinstance(limit, int | float))
    direction = "higher" if options.direction is None else options.direction
    ways = _one_each("direction", direction, len(scores))
    for (name, source, given), way, limit in zip(scores, ways, limits, strict=True):
        lower = checked_choice("direction", way, get_args(Direction)) == "lower"
        wanted.append(Wanted(name, Column(source, "score", lower, exact), given, limit))
    if not any(each.column.traits.is_judged for each in wanted):
        raise InputError(f"Give what to judge: {option('prediction')} or {option('score')}.")
    return wanted


def _named(options: Options, role: str, given: Any) -> list[tuple[Any, str, object]]:
    """The name in the result, the name in the source and the array of each column given."""
    if given is None:
        return []
    several, unnamed = role in ("prediction", "score", "by"), "group" if role == "by" else role
    if several and isinstance(given, Mapping):
        pairs = list(given.items())
    elif options.data is not None:
        names = given if several and isinstance(given, list | tuple) else [given]
        pairs = [(name, name) for name in names]
        if role == "score" and options.threshold is not None:  # a score may come at two
            limits = zip(names, thresholds_of(options, len(names)), strict=True)
            pairs = [(f"{n} at {t}" if names.count(n) > 1 else n, n) for n, t in limits]
    elif several and _is_list_of_arrays(given, options.truth):
        pairs = [(_name_of(array, f"{unnamed} {n}"), array) for n, array in enumerate(given, 1)]
    else:
        pairs = [(_name_of(given, unnamed), given)]
    if options.data is None:
        check_distinct(str(name) for name, _ in pairs)
        return [(name, str(name), array) for name, array in pairs]
    if not all(isinstance(source, str) for _, source in pairs):
        raise InputError(f"With {option('data')}, {option(role)} is a column's name, as text.")
    check_distinct(name for name, _ in pairs)
    return [(name, source, None) for name, source in pairs]


def _one_each(name: str, given: Any, scores: int) -> list[Any]:
    if isinstance(given, Mapping):
        raise InputError(f"{option(name)} takes one value, or a list in the order of the scores.")
    given = scalar(given)
    several = isinstance(given, Iterable) and not isinstance(given, str)
    values = list(given) if several else [given]
    if len(values) not in (1, scores):
        fault = f"{option(name)} has {len(values)} values for {counted(scores, 'score')}."
        raise InputError(f"{fault} Give one for all, or one each.")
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
