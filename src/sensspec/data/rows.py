"""What every reader returns: the wanted columns and IDs, before any cleaning or labelling."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sensspec.counts.curve import Step
from sensspec.data.columns import Column
from sensspec.design.sample import Sample
from sensspec.errors import InputError, Notice, counted, listed, option, quoted
from sensspec.kernels.counting import Mask, has_code
from sensspec.kernels.ordering import positions_among
from sensspec.values.censored import Censored
from sensspec.values.labels import Label, label_order

BETWEEN_ID_PARTS = b"\x1f"
WIDEST_IN_ARRAY = 128  # one longer ID must not set the width of them all


class EngineJoin(NamedTuple):
    """The result of an engine's join by ID, where an entry's number stands in for its IDs.

    `rows` is the row count of each entry, and `sums` has the sums of their weights. Given some
    entries, `least` returns the smallest real ID of each, and `members` fetches all their IDs.
    """

    rows: NDArray[np.int64]
    sums: Sample | None
    least: Callable[[NDArray[np.intp]], list[Label | None]]
    members: Callable[[NDArray[np.intp]], list[Label]] | None = None


def as_bytes(texts: Sequence[object]) -> NDArray[Any]:
    encoded = [x if isinstance(x, bytes) else str(x).encode(errors="surrogatepass") for x in texts]
    is_wide = max(map(len, encoded), default=0) > WIDEST_IN_ARRAY
    return np.array(encoded, object if is_wide else "S")


def comparable(arrays: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
    """Convert arrays of IDs to one type. Beside text, the integer 7 is "7", not "007" or "7.0"."""
    if all(ids.dtype.kind == "i" for ids in arrays):
        return list(arrays)
    texts = [
        as_bytes(ids.tolist()) if ids.dtype == object else ids.astype("S", copy=False)
        for ids in arrays
    ]
    return [x.astype(object) for x in texts] if any(x.dtype == object for x in texts) else texts


def plain_ids(ids: NDArray[Any]) -> list[Label]:
    """Return IDs as they are shown, where one of several columns is "P1 / A1"."""
    return [
        x.replace(BETWEEN_ID_PARTS, b" / ").decode(errors="surrogatepass")
        if isinstance(x, bytes)
        else x
        for x in ids.tolist()
    ]


def count_ids(ids: NDArray[Any], paired: EngineJoin | None) -> int:
    return len(ids) if paired is None else int(paired.rows[ids].sum())


def every_id(ids: NDArray[Any], paired: EngineJoin | None) -> list[Label]:
    if paired is None:
        return plain_ids(ids)
    assert paired.members is not None
    return paired.members(ids)


def example_ids(ids: NDArray[Any], paired: EngineJoin | None) -> str:
    """Quote up to three IDs for a message, and say how many more there are."""
    if paired is None:
        return _quote_some(plain_ids(ids[:3]), len(ids))
    return _quote_some(sorted(paired.least(ids), key=label_order)[:3], count_ids(ids, paired))


def _quote_some(first: Sequence[Label | None], total: int) -> str:
    more = [f"{total - len(first):,} more"] if total > len(first) else []
    return listed([*map(quoted, first), *more])


def some_ids(ids: NDArray[Any], paired: EngineJoin | None) -> str:
    """Count IDs for a message, with examples in brackets."""
    return f"{counted(count_ids(ids, paired), 'ID')} ({example_ids(ids, paired)})"


def check_unique_ids(ids: NDArray[Any], repeats: NDArray[np.int64] | None, source: str) -> None:
    first = positions_among(ids, ids)
    repeated = first != np.arange(len(ids))
    if repeats is not None:
        repeated |= repeats > 1
    if repeated.any():
        found = ids[np.unique(first[repeated])]
        raise repeated_ids(source, len(found), plain_ids(found[:3]))


def repeated_ids(source: str, total: int, first: Sequence[Label | None]) -> InputError:
    return InputError(
        f"{re.sub('^the ', 'The ', source)} repeats {counted(total, 'ID')} "
        f"({_quote_some(first, total)}). Give {option('id')} the columns that name each case once, "
        f"or keep one row for each with {option('where')}."
    )


class Coded(NamedTuple):
    """A column of labels, groups or IDs: entry `i` holds `values[codes[i]]`.

    `None` is a missing value. A value may be listed twice, or be used by no entry.
    """

    codes: NDArray[Any]
    values: Sequence[Label | None]


def truth_first(coded: Mapping[Column, Coded]) -> dict[Column, Coded]:
    """Put the truth before the other columns, as the steps that follow expect it."""
    return dict(sorted(coded.items(), key=lambda x: (x[0].of_baseline, x[0].role != "truth")))


Cells: TypeAlias = Mapping[Column, Sequence[Label | None]]
Fetch: TypeAlias = Callable[[NDArray[np.intp]], Cells]  # the columns to show, for some positions


class Source(NamedTuple):
    """Fetches the cells to show from a source. If it `is_ordered`, positions are row numbers."""

    fetch: Fetch
    is_ordered: bool


class Ranking(NamedTuple):
    """How to rank the rows of some `entries`: confidence = `column` value * `slope` + `offset`."""

    entries: NDArray[np.intp]
    column: Column | None = None
    slope: int = 1
    offset: int = 0

    def confidence(self, value: Any) -> Any:
        return self.offset if self.column is None else value * self.slope + self.offset


class Picked(NamedTuple):
    """The rows to list, most confident first: the entry, ranked value and cells of each."""

    entries: NDArray[np.intp]
    values: Sequence[Any]
    cells: Cells


Pick: TypeAlias = Callable[[Sequence[Ranking], int | None], Picked]  # the int limits the rows


@dataclass(frozen=True)
class Rows:
    """A table of entries, each of which is one row of the source or several that are alike.

    coded:   the columns that are not numbers.
    numbers: scores (in their own dtype), frequencies and weights, where NaN is a missing value;
             and IDs, as integers, UTF-8 bytes or objects.
    blanks:  where one of these that has no NaN is missing.
    repeats: how many rows of the source each entry stands for; `None` for one each.
    sums:    given by a source that has added up frequencies and weights itself. `numbers` then
             holds 1 for a usable frequency or weight, and any other value (0 too) as it was.
    loose:   labels were typed as text, so a label that the user names matches in any spelling.
    orders:  the values of a column of groups in their own order, if its type declares one.
    origin:  for a column, where in its source each entry stands, if that is known.
    sources: for a column of positions, the source in which they lie.
    pick:    chooses the rows to list, where the source is an engine and its rows have no order.
    steps:   how each score is grouped, once that is settled.
    paired:  an engine has paired the IDs, and each of those here stands for several.
    censored: the values such as "<5" in a column of numbers, where each stands as its `value`.
    decimal_commas: the source writes its numbers so, as the user may then do in an option.

    `excluded` counts the rows that the `conditions` excluded, and `excluded_by` those of each in
    turn; `excluded_ids` has their IDs. `unmatched` counts the IDs that are not in every source.
    """

    coded: Mapping[Column, Coded]
    numbers: Mapping[Column, NDArray[Any]]
    blanks: Mapping[Column, Mask] = field(default_factory=dict)
    repeats: NDArray[np.int64] | None = None
    sums: Sample | None = None
    loose: bool = False
    warnings: tuple[Notice, ...] = ()
    orders: Mapping[Column, Sequence[Label | None]] = field(default_factory=dict)
    origin: Mapping[Column, Callable[[int], str | None]] = field(default_factory=dict)
    conditions: frozenset[str] = frozenset()
    excluded: int = 0
    excluded_by: tuple[tuple[str, int], ...] = ()
    unmatched: int = 0
    excluded_ids: NDArray[Any] | None = None
    sources: Mapping[Column, Source] = field(default_factory=dict)
    pick: Pick | None = None
    steps: Mapping[Column, Step] = field(default_factory=dict)
    paired: EngineJoin | None = None
    decimal_commas: bool = False
    censored: Mapping[Column, Collection[Censored]] = field(default_factory=dict)

    @property
    def counts(self) -> NDArray[np.int64]:
        """The number of source rows in each entry."""
        if self.repeats is not None:
            return self.repeats
        columns = (*(codes for codes, _ in self.coded.values()), *self.numbers.values())
        return Sample.ones(len(columns[0]))

    @property
    def cases(self) -> NDArray[Any]:
        """The number of cases in each entry. A row with no frequency counts as one."""
        if self.sums is not None:
            return np.maximum(self.sums.count, self.counts)
        for column, frequencies in self.numbers.items():
            if column.role == "frequency":
                return self.counts * np.fmax(frequencies.astype(np.float64), 1)
        return self.counts

    def missing(self, column: Column) -> Mask | None:
        """Return a mask of a column's missing values, or None if it is known to have none."""
        if column in self.coded:
            codes, values = self.coded[column]
            return has_code(codes, [value is None for value in values]) if None in values else None
        numbers = self.numbers[column]
        # The minimum is NaN if any value is, and finding it needs no mask.
        if numbers.dtype.kind == "f" and np.isnan(numbers.min()):
            return np.asarray(np.isnan(numbers))
        return self.blanks.get(column)

    def first(self, column: Column, value: Label | None) -> int | None:
        """Return the first entry in which a column holds a value (`None`: a missing one)."""
        if value is None:
            found = self.missing(column)
        elif column in self.coded:
            codes, values = self.coded[column]
            found = has_code(codes, [known == value for known in values])
        else:
            found = (self.numbers[column] == value) & ~self.blanks.get(column, np.False_)
        return int(found.argmax()) if found is not None and found.any() else None

    def locate(self, column: Column, value: Label | None) -> str | None:
        entry = self.first(column, value)
        return None if entry is None or column not in self.origin else self.origin[column](entry)

    def placed(self, place: Callable[[int], str | None]) -> "Rows":
        """Set `place` as the `origin` of every column, if each entry is one row."""
        if self.repeats is not None:
            return self
        return replace(self, origin=dict.fromkeys([*self.coded, *self.numbers], place))

    def numbered(self, position: Column | None, fetch: Fetch, *, is_ordered: bool = True) -> "Rows":
        """Add a `position` column and the way to fetch cells by it, if rows are to be listed."""
        if position is None:
            return self
        numbers = {**self.numbers, position: np.arange(len(self.counts))}
        return replace(self, numbers=numbers, sources={position: Source(fetch, is_ordered)})

    def chosen_by(self, position: Column | None, pick: Pick) -> "Rows":
        """Add a `position` column and an engine's way to `pick` rows, if rows are to be listed."""
        if position is None:
            return self
        numbers = {**self.numbers, position: np.arange(len(self.counts))}
        return replace(self, numbers=numbers, pick=pick)

    def followed_by(self, other: "Rows") -> "Rows":
        """Concatenate two sets of rows, which have the same columns and one row to an entry."""
        coded = {}
        for column, (codes, values) in self.coded.items():
            more, others = other.coded[column]
            both = np.append(codes, more.astype(np.intp) + len(values))
            coded[column] = Coded(both, [*values, *others])
        numbers = {c: np.append(values, other.numbers[c]) for c, values in self.numbers.items()}
        sides = [(x.blanks, np.zeros(len(x.counts), bool)) for x in (self, other)]
        blanks = {
            column: np.concatenate([own.get(column, none) for own, none in sides])
            for column in {**self.blanks, **other.blanks}
            if column in numbers
        }
        return Rows(coded, numbers, blanks, loose=self.loose)

    def take(self, index: NDArray[np.intp]) -> "Rows":
        """Return the entries at these positions; at -1, one in which every value is missing."""
        coded = {c: Coded(codes[index], values) for c, (codes, values) in self.coded.items()}
        numbers = {column: values[index] for column, values in self.numbers.items()}
        blanks = {column: blank[index] for column, blank in self.blanks.items()}
        if (gaps := index < 0).any():
            for column, (codes, values) in coded.items():
                coded[column] = Coded(np.where(gaps, np.intp(len(values)), codes), [*values, None])
            for column, found in numbers.items():
                if found.dtype.kind == "f":
                    found[gaps] = np.nan
                else:
                    blanks[column] = gaps | blanks.get(column, np.False_)

        def moved(place: Callable[[int], str | None]) -> Callable[[int], str | None]:
            return lambda entry: None if index[entry] < 0 else place(int(index[entry]))

        return replace(
            self,
            coded=coded,
            numbers=numbers,
            blanks=blanks,
            repeats=None if self.repeats is None else self.repeats[index],
            sums=None if self.sums is None else self.sums.take(index),
            origin={column: moved(place) for column, place in self.origin.items()},
        )

    def without(self, columns: Collection[Column]) -> "Rows":
        coded = {c: each for c, each in self.coded.items() if c not in columns}
        numbers = {c: each for c, each in self.numbers.items() if c not in columns}
        return replace(self, coded=coded, numbers=numbers)

    def renamed(self, new: Mapping[Column, Column]) -> "Rows":
        """Return the rows with some columns under new keys."""
        keyed = "coded", "numbers", "blanks", "orders", "origin", "steps", "censored"
        changes: dict[str, Any] = {
            name: {new.get(column, column): x for column, x in getattr(self, name).items()}
            for name in keyed
        }
        return replace(self, **changes)

    def with_column(self, column: Column, made: Coded, source: Column) -> "Rows":
        """Return the rows with a column that was `made` from another, in place of that `source`."""
        rest = self.without([source]).renamed({source: column})
        return replace(rest, coded=truth_first({**rest.coded, column: made}))

    @property
    def id_column(self) -> Column | None:
        return next((column for column in self.numbers if column.role == "id"), None)


Locate: TypeAlias = Callable[[Column, Label | None], str | None]


class CellError(InputError):
    """A fault in one `value` of a `column`. Only the reader knows where that is, and adds it."""

    def __init__(self, before: str, column: Column, value: Label | None, after: str) -> None:
        super().__init__(before + after)
        self.before, self.column, self.value, self.after = before, column, value, after

    def located(self, locate: Locate) -> InputError:
        place = locate(self.column, self.value)
        return InputError(self.before + (f" (first at {place})" if place else "") + self.after)


@contextmanager
def locating(rows: Rows) -> Iterator[None]:
    """Add its place in the source to a `CellError` raised inside, if these rows know it."""
    try:
        yield
    except CellError as error:
        if error.column not in rows.origin or error.column not in (*rows.coded, *rows.numbers):
            raise
        raise error.located(rows.locate) from None
