"""One group-by in an engine, of which only the counts come back."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from sensspec.counts.curve import Step
from sensspec.counts.quantile_bins import AUTO, BINS, QuantileBins, Quantiles
from sensspec.data.columns import Column
from sensspec.data.readers.engines import keys
from sensspec.data.readers.engines.frames import Frame, fetch, size_of
from sensspec.data.readers.engines.histogram import counter_in_batches, counter_in_engine
from sensspec.data.readers.engines.keys import Merge, Numbers, floats_of
from sensspec.data.readers.engines.ranking import ranked
from sensspec.data.readers.memory.arrays import Decode, read_arrays
from sensspec.data.request import Request
from sensspec.data.rows import Coded, Rows
from sensspec.errors import InputError, Notice, listed, option, quoted
from sensspec.stats.sample import Sample

MOST_KEYS = 10_000_000
FEW_KEYS = 200_000
TAG = "tag"
_FEWEST_BINS = 100

Names: TypeAlias = Mapping[Column, str]
Bands: TypeAlias = Mapping[str, Sequence[str | None]]


class TooManyKeysError(InputError):
    """The group-by has more rows than we are willing to collect."""


@dataclass(frozen=True)
class Counts:
    """The `arrays` that came back, the `steps` of the scores among them, and what to say of it."""

    arrays: Mapping[str, Any]
    steps: Mapping[str, Step]
    bands: Bands
    warnings: tuple[Notice, ...] = ()

    @cached_property
    def repeats(self) -> NDArray[np.int64]:
        return np.asarray(self.arrays["n_rows"], np.int64)

    @cached_property
    def sums(self) -> Sample | None:
        arrays = self.arrays
        if "n_cases" not in arrays and "weight" not in arrays:
            return None
        cases = np.asarray(arrays["n_cases"], np.int64) if "n_cases" in arrays else self.repeats
        weight, square, largest = (
            np.asarray(arrays[name], np.float64) if name in arrays else None
            for name in ("weight", "square", "largest")
        )
        return Sample(cases, weight, square, largest=largest)

    def rows(self, names: Names, decode: Decode) -> Rows:
        entries = decode({c: self.arrays[x] for c, x in names.items() if x not in self.bands})
        bands = {column: self.bands[x] for column, x in names.items() if x in self.bands}
        coded = {c: Coded(np.asarray(self.arrays[names[c]], np.intp), x) for c, x in bands.items()}
        return replace(
            entries,
            coded={**entries.coded, **coded},
            orders={**entries.orders, **bands},
            repeats=self.repeats,
            sums=self.sums if any(column.traits.is_amount for column in names) else None,
            steps={column: self.steps[x] for column, x in names.items() if x in self.steps},
            origin={},
        )


@dataclass(frozen=True)
class GroupBy:
    """Of a `frame` with plain numbers, whose `fields` are the job's columns by their names there.

    marks:       further columns of integers that tell rows apart.
    least:       further columns, of which each entry's least value is wanted.
    sources:     for a score, a frame that has it and is cheaper to read than the whole.
    bands:       for a column that holds the numbers of bands, their names.
    is_tagged:   each entry has a `TAG`, by which rows can be found again. Rows share one if they
                 are used alike and the model is right or wrong about them alike.
    of_files:    the engine is the one that reads files, whose time zone is not the columns' own.
    """

    frame: Frame
    fields: Mapping[str, Column]
    request: Request
    marks: Sequence[str] = ()
    least: Sequence[str] = ()
    sources: Mapping[str, Frame] = field(default_factory=dict)
    bands: Bands = field(default_factory=dict)
    is_tagged: bool = False
    of_files: bool = False

    def counts(self) -> Counts:
        """At the request's resolution."""
        resolution = self.request.resolution
        if resolution == AUTO:
            return self._collected(self._quantile_bins())
        return self._collected(dict.fromkeys(self._scores, resolution) if resolution else {})

    def counts_that_fit(self, check: Callable[[Request], None] = lambda request: None) -> Counts:
        """With the scores grouped, if they are too many. `check` may know that beforehand."""
        request = self.request
        try:
            check(request)
            return self.counts()
        except TooManyKeysError:
            if request.resolution or request.calls_only or request.are_classes or not self._scores:
                raise
        check(request := replace(request, resolution=AUTO))
        counts = replace(self, request=request).counts()
        message = (
            f"Over {MOST_KEYS:,} rows would have come back with exact scores, so these are grouped "
            "at their quantiles. The intervals of the AUC allow for it."
        )
        return replace(counts, warnings=(Notice("scores_grouped", message),))

    @cached_property
    def prepared(self) -> Frame:
        """With the columns that keys are made from, and the tag."""
        frame = self._with_floats(self.frame, self.fields)
        if self._rivals:
            frame = frame.with_columns(**{best: self._best(x) for best, x in self._rivals.items()})
        calls = {
            f"{name}_call{number}": key
            for name, merge in self._calls.items()
            for number, key in enumerate(merge.keys)
        }
        frame = frame.with_columns(**calls) if calls else frame
        if not self.is_tagged:
            return frame
        parts = [*self._tag_parts(), *map(nw.col, self.marks)]
        texts = (part.cast(nw.String).fill_null("\x1e") for part in parts)
        return frame.with_columns(nw.concat_str(*texts, separator="\x1f").alias(TAG))

    @cached_property
    def _schema(self) -> Mapping[str, Any]:
        return self.frame.collect_schema()

    @cached_property
    def _scores(self) -> list[str]:
        return [name for name, x in self.fields.items() if x.role == "score" and x.is_number]

    def _numbers(self, name: str) -> Numbers:
        return Numbers(nw.col(name), nw.col(f"{name}_float"), keys.numpy_type(self._schema[name]))

    def _with_floats(self, frame: Frame, fields: Mapping[str, Column]) -> Frame:
        """A code for missing is blanked where it could otherwise share an entry with values."""
        numbers = {name: column for name, column in fields.items() if column.is_number}
        for name, column in numbers.items():
            is_binned = column.role == "score" and self.request.resolution
            for code in column.na_numbers if column.traits.is_amount or is_binned else ():
                values = nw.col(name)
                frame = frame.with_columns(nw.when(values != code).then(values).alias(name))
        floats = {f"{name}_float": floats_of(nw.col(name)) for name in numbers}
        return frame.with_columns(**floats) if floats else frame

    @cached_property
    def _rivals(self) -> dict[str, list[str]]:
        """The class scores of each model whose call is its highest, by the name of that one."""
        has_calls = any(column.role == "prediction" for column in self.fields.values())
        if has_calls or not (self.request.are_classes and self.is_tagged):
            return {}
        found: dict[str, list[str]] = {}
        for name in self._scores:
            found.setdefault(_best_name(self.fields[name]), []).append(name)
        return found

    def _best(self, names: Sequence[str]) -> nw.Expr:
        most = nw.min_horizontal if self.fields[names[0]].lower else nw.max_horizontal
        return most(*(f"{name}_float" for name in names))

    @cached_property
    def _calls(self) -> dict[str, Merge]:
        """Of each numeric output, no more than decides the model's call, where that is needed."""
        outputs = (x for x, c in self.fields.items() if c.traits.is_judged and c.is_number)
        is_needed = self.is_tagged or self.request.calls_only
        return {name: self._call_of(name) for name in outputs} if is_needed else {}

    def _by_call(self, name: str) -> Merge:
        merge = self._calls[name]
        return merge._replace(keys=[nw.col(f"{name}_call{n}") for n in range(len(merge.keys))])

    def _call_of(self, name: str) -> Merge:
        column, numbers = self.fields[name], self._numbers(name)
        if column.role == "label_confidence":
            return keys.by_confidence(numbers, column)
        if not self.request.are_classes:
            return keys.by_call(numbers, column)
        best = nw.col(_best_name(column)) if self._rivals else None
        return keys.by_class_called(numbers, column, best)

    def _tag_parts(self) -> Iterator[nw.Expr]:
        for name, column in self.fields.items():
            if name in self._calls:
                yield from self._by_call(name).keys
            elif column.role == "weight":
                yield from keys.of_amount(self._numbers(name).floats, column).keys
            elif column.role == "cluster" and not column.na:
                yield keys.count_true(keys.comparable(nw.col(name), self._schema[name]).is_null())
            elif column.role == "truth" or not column.traits.may_lack:
                yield keys.comparable(nw.col(name), self._schema[name])

    @cached_property
    def _summed(self) -> dict[str, str]:
        """The name of the frequency and of the weight, in the first source that has them."""
        amounts = (x for x in self.fields.items() if x[1].traits.is_amount and not x[1].of_baseline)
        return {column.role: name for name, column in reversed(list(amounts))}

    def _merge(self, name: str, step: Step) -> Merge | None:
        """None for a column that is itself a key."""
        column, dtype = self.fields[name], self._schema[name]
        if column.traits.is_amount:
            first = name if column.of_baseline else self._summed[column.role]
            other = None if first == name else self._numbers(first).floats
            return keys.of_amount(self._numbers(name).floats, column, other)
        if isinstance(step, QuantileBins):
            return Merge([nw.col(f"{name}_bin")], nw.col(name))
        if step is not None:
            return keys.in_steps(self._numbers(name), column, step)
        if self.request.calls_only and name in self._calls:
            return self._by_call(name)
        if column.cuts:
            return keys.in_bands(self._numbers(name), column)
        if column.period and isinstance(dtype, nw.Datetime):
            if dtype.time_zone and self.of_files:
                return Merge([nw.col(name).dt.truncate("1m")], nw.col(name))
            day = keys.day_of(nw.col(name))
            is_fine = column.period in ("day", "week") or keys.has_time_as_code(column)
            return Merge([day if is_fine else (day / 100).floor()], nw.col(name))
        return None

    def _addends(self) -> dict[str, nw.Expr]:
        factors = {}
        for role, name in self._summed.items():
            floats = self._numbers(name).floats
            factors[role] = nw.when(keys.is_usable(floats, self.fields[name])).then(floats)
        frequency, weight = (
            factors[role].otherwise(0.0) if role in factors else None
            for role in ("frequency", "weight")
        )
        addends = {} if frequency is None else {"n_cases": frequency.cast(nw.Int64)}
        if weight is not None:
            addends["weight"] = weight if frequency is None else frequency * weight
            addends["square"], addends["largest"] = addends["weight"] * weight, weight
        return addends

    def _query(self, steps: Mapping[str, Step], names: Sequence[str]) -> Frame:
        frame = self.prepared
        for name, step in steps.items():
            if isinstance(step, QuantileBins):
                frame = ranked(frame, f"{name}_float", step.least.astype(np.float64), f"{name}_bin")
        own = [*self.marks, *[TAG] * self.is_tagged]
        by, values = {name: nw.col(name) for name in own}, self._addends()
        totals = [nw.col(x).max() if x == "largest" else nw.col(x).sum() for x in values]
        totals += [nw.col(name).min() for name in self.least]
        values |= {name: nw.col(name) for name in self.least}
        results = {name: nw.col(name) for name in (*own, *values, *names, "n_rows")}
        for name in names:
            if (merge := self._merge(name, steps.get(name))) is None:
                by[name] = nw.col(name)
                continue
            by |= {f"{name}_key{number}": key for number, key in enumerate(merge.keys)}
            values[name] = merge.value
            totals.append(nw.col(name).max() if merge.greatest is True else nw.col(name).min())
            if not isinstance(merge.greatest, bool):
                by[f"{name}_high"] = keys.count_true(merge.greatest)
                values[f"{name}_most"] = merge.value
                totals.append(nw.col(f"{name}_most").max())
                is_high = nw.when(nw.col(f"{name}_high") == 1)
                results[name] = is_high.then(nw.col(f"{name}_most")).otherwise(nw.col(name))
        grouped = frame.select(**by, **values).group_by(*by)
        return grouped.agg(nw.len().alias("n_rows"), *totals).select(**results)

    def _quantile_bins(self) -> dict[str, Step]:
        """As many as fit beside the other keys, even if every combination occurs."""
        request, found = self.request, {}
        for name in self._scores:
            column = self.fields[name]
            frame = self._with_floats(self.sources.get(name, self.frame), {name: column})
            counter = counter_in_batches if self.of_files else counter_in_engine
            count = counter(frame, name, f"{name}_float")
            found[name] = Quantiles.of(count, column.thresholds + request.cuts, column.lower)
        bins = BINS
        if any(each.rows > MOST_KEYS for each in found.values()):
            others = [name for name in self.fields if name not in found]
            combinations = size_of(self._query({}, others)) if others else 1
            room = (MOST_KEYS / combinations) ** (1 / len(found))
            bins = int(np.clip(room / 2, _FEWEST_BINS, BINS))
        return {name: x.joined(bins, are_risks=request.are_risks) for name, x in found.items()}

    def _collected(self, steps: Mapping[str, Step]) -> Counts:
        """In one pass if the entries are likely to be few; else the engine first says how many."""
        query, request = self._query(steps, list(self.fields)), self.request
        if set(self.fields.values()).isdisjoint(request.growing):
            first = fetch(query.head(FEW_KEYS + 1))
            if len(first["n_rows"]) <= min(FEW_KEYS, MOST_KEYS):
                return Counts(first, steps, self.bands)
        if (size := size_of(query)) <= MOST_KEYS:
            return Counts(fetch(query), steps, self.bands)
        if labels := {name: column for name, column in self.fields.items() if column.is_label}:
            first = fetch(self.frame.select(*labels).head(FEW_KEYS).unique())
            read_arrays({c: first[name] for name, c in labels.items()})  # scores given as labels?
        columns = listed(dict.fromkeys(quoted(column.name) for column in self.fields.values()))
        raise TooManyKeysError(
            f"The columns {columns} hold {size:,} different combinations, and at most "
            f"{MOST_KEYS:,} are collected. {fewer_keys(request, list(self.fields.values()))}"
        )


def _best_name(score: Column) -> str:
    return f"best{score.of_baseline:d}"


def fewer_keys(request: Request, columns: Sequence[Column]) -> str:
    """The fix for data with too many distinct rows."""
    roles = {column.role for column in columns}
    fixes = [f"leave out {option(x)}" for x in ("cluster", "by", "slice") if x in roles]
    if "id" in roles:
        fixes.insert(0, "give all the sources in Python as lazy frames of one engine")
    if "cost" in roles:
        fixes.append("round the costs in the source")
    if "score" in roles and not request.calls_only:
        if request.are_classes and (request.are_risks or request.resolution is None):
            fixes.insert(0, "judge one class's score at a time")
        elif isinstance(step := request.resolution, int | float):
            fixes.insert(0, f"give {option('resolution', float(f'{step * 10:g}'))} or auto")
        elif sum(column.role == "score" for column in columns) > 1:
            fixes.insert(0, "judge fewer scores at a time")
    return f"To make them fewer, {listed(fixes or ['use fewer columns'], last='or')}."
