"""Aggregate rows in an engine with one group-by, so that only counts are fetched.

The keys are what tells rows apart for a job, as expressions that every engine evaluates alike. Rows
that agree in every key become one entry. A column that is not itself a key is fetched as one of the
entry's own values, so the rules for rows in memory then apply unchanged.
"""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from sensspec.counts.bins import AUTO, BINS, Bins, QuantileBins, Quantiles, in_precision
from sensspec.counts.curve import Step
from sensspec.data.columns import ISO_TIME, USUAL_CODES, Column
from sensspec.data.readers.engines.frames import (
    Frame,
    count_rows,
    fetch,
    histogram_in_batches,
    histogram_in_engine,
    numpy_type,
    with_bin_index,
)
from sensspec.data.readers.memory.arrays import Decode, read_arrays
from sensspec.data.readers.memory.values import EXACT_IN_FLOAT
from sensspec.data.request import Request
from sensspec.data.rows import Coded, Rows
from sensspec.design.sample import Sample
from sensspec.errors import InputError, Notice, listed, option, quoted
from sensspec.values.labels import Label

_ROUNDING_TOLERANCE = 1e-9  # more than the rounding error of 1 - confidence

MAX_KEYS = 10_000_000  # the most rows that are collected from a group-by
FEW_KEYS = 200_000  # so many are fetched without counting them first
TAG = "tag"
_MIN_BINS = 100

ColumnNames: TypeAlias = Mapping[Column, str]
BandNames: TypeAlias = Mapping[str, Sequence[str | None]]


class Merge(NamedTuple):
    """How to aggregate a column: rows with equal `keys` give their least or `greatest` value."""

    keys: Sequence[nw.Expr]
    value: nw.Expr
    greatest: nw.Expr | bool = False


def as_floats(values: nw.Expr) -> nw.Expr:
    """Cast values to floats with null for NaN, which each engine compares in its own way.

    DuckDB even settles comparisons by a Parquet file's statistics, which leave NaN out.
    """
    floats = values.cast(nw.Float64)
    return nw.when(~floats.is_nan()).then(floats)


def as_comparable(values: nw.Expr, dtype: Any) -> nw.Expr:
    """Cast values to numbers or text, which can be fetched and then looked for again."""
    if dtype.is_integer():
        return values
    if isinstance(dtype, nw.Duration):  # Polars cannot cast it to text
        return values.dt.total_microseconds()
    return as_floats(values) if dtype.is_float() else values.cast(nw.String)


def is_among(column: nw.Expr, values: Collection[Label | None]) -> nw.Expr:
    """Test whether a column's value is one of these, giving true or false and never null."""
    known = [value for value in values if value is not None]
    if not known:
        return column.is_null() if values else column.is_null() & ~column.is_null()
    test = ~column.is_null() & column.is_in(known)
    return test | column.is_null() if None in values else test


def in_subset(column: nw.Expr, subset: set[Any], everything: set[Any]) -> nw.Expr:
    """Test for a subset of a column's values, by listing the shorter of it and its complement."""
    others = everything - subset
    return is_among(column, subset) if len(subset) <= len(others) else ~is_among(column, others)


def count_true(first: nw.Expr, *others: nw.Expr) -> nw.Expr:
    """Count the conditions that hold in each row, taking null as false."""
    return sum(map(count_true, others), start=nw.when(first).then(1).otherwise(0))


class NumericColumn(NamedTuple):
    """A column's `values` in their own `dtype`, and as `floats` with null for NaN."""

    values: nw.Expr
    floats: nw.Expr
    dtype: np.dtype[Any]

    def reaches(self, bound: float, *, lower: bool = False) -> nw.Expr:
        """Test `values >= bound` (`<=` with `lower`) in the column's precision, as NumPy does."""
        if self.dtype.kind == "f" and abs(bound) <= float(np.finfo(self.dtype).max):
            bound = float(self.dtype.type(bound))
        exact = Bins(1, lower, (bound,)).flags(self.values, self.floats, self.dtype)
        if exact and isinstance(bound, int):
            return exact[0]  # type: ignore[no-any-return]
        return self.floats <= float(bound) if lower else self.floats >= float(bound)

    def missing_code_key(self, codes: Iterable[float]) -> nw.Expr:
        """Return a key: 0 if missing, 1 for an ordinary value, and more for each of the `codes`."""
        known = sorted({*map(float, codes)})
        if self.dtype == np.float32:
            known += [float(np.float32(x)) for x in known if abs(x) < 1e38]
        tests = (n * count_true(self.floats == x) for n, x in enumerate(dict.fromkeys(known), 1))
        return sum(tests, start=count_true(~self.floats.is_null()))


def merge_by_band(numbers: NumericColumn, column: Column) -> Merge:
    """Merge the numbers that fall between the same two of a column's cuts."""
    passed = count_true(*map(numbers.reaches, column.cuts))
    keys = [passed, numbers.missing_code_key([*column.na_numbers, *USUAL_CODES])]
    return Merge(keys, numbers.values, numbers.reaches(column.cuts[0]))


def merge_by_bin(numbers: NumericColumn, column: Column, step: float) -> Merge:
    """Merge the scores that fall in the same bin of width `step`."""
    bins, floats = column.bins(step), numbers.floats
    near = floats.abs() < bins.reach
    multiple, short = bins.nearest_edge(floats, lambda steps: steps.floor().cast(nw.Float64))
    side = count_true(near)
    if flags := bins.flags(numbers.values, floats, numbers.dtype):
        side = side + 2 * count_true(*flags)
    number = nw.when(near).then(multiple - count_true(short)).otherwise(floats)
    return Merge([number, side], numbers.values, column.lower)


def merge_by_threshold(numbers: NumericColumn, column: Column) -> Merge:
    """Merge the scores that are on the same side of every threshold, keeping the most confident."""
    floats, cuts = numbers.floats, [float(cut) for cut in column.thresholds]
    flags = column.bins(1).flags(numbers.values, floats, numbers.dtype)
    flags += [floats == cut for cut in cuts if math.isinf(cut)]
    usual = nw.when(floats.is_in([float(code) for code in (*USUAL_CODES, *range(-8, 0))])).then(
        floats
    )
    keys = [
        numbers.missing_code_key(column.na_numbers),
        usual.otherwise(0.0),
        *map(count_true, flags),
    ]
    if not cuts:
        return Merge(keys, numbers.values, column.lower)
    cut = in_precision(cuts[0], numbers.dtype)
    return Merge(keys, numbers.values, floats > cut if column.lower else floats >= cut)


def merge_by_predicted_class(numbers: NumericColumn, column: Column, best: nw.Expr | None) -> Merge:
    """Merge a class's scores by whether each is its row's `best` score, if that matters."""
    key = numbers.missing_code_key(column.na_numbers)
    key = key if best is None else 2 * key + count_true(numbers.floats == best)
    return Merge([key], numbers.values, not column.lower)


def merge_by_confidence(numbers: NumericColumn, column: Column) -> Merge:
    """Merge the confidences that pass the same range checks and predict alike for either label."""
    floats, cuts = numbers.floats, [float(cut) for cut in column.thresholds]
    sides = [floats >= 0, floats >= 0.5, floats > 1]
    keys = [numbers.missing_code_key(column.na_numbers)]
    for cut in cuts:
        sides += [floats >= cut, floats > 1 - cut]
        keys.append(
            nw.when((floats - (1 - cut)).abs() < _ROUNDING_TOLERANCE).then(floats).otherwise(-1.0)
        )
    return Merge([count_true(*sides), *keys], numbers.values, True)


def is_usable(floats: nw.Expr, column: Column) -> nw.Expr:
    """Test for a positive finite weight, or a positive whole frequency."""
    if column.role == "weight":
        return (floats > 0) & (floats < math.inf)
    return (floats > 0) & (floats <= float(EXACT_IN_FLOAT)) & (floats.floor() == floats)


def merge_by_usability(floats: nw.Expr, column: Column, first: nw.Expr | None = None) -> Merge:
    """Merge frequencies or weights: a usable one yields 1, or 2 if the `first` source has another.

    Zeros and missing values stay apart from faults, of which one example is enough.
    """
    usable = is_usable(floats, column)
    state, mark = count_true(~floats.is_null(), floats == 0) + 2 * count_true(usable), nw.lit(1.0)
    if first is not None:
        differs = count_true((first - floats).abs() > 1e-6 * floats.abs())
        state, mark = state + 4 * differs, differs + 1.0
    return Merge([state], nw.when(usable).then(mark).otherwise(floats))


def has_date_as_missing_code(column: Column) -> bool:
    """Return whether some date means missing, so that it must not be merged with others."""
    codes = *column.na, *(old for old, _ in column.recode)
    return any(ISO_TIME.fullmatch(str(code)) for code in codes)


def date_number(times: nw.Expr) -> nw.Expr:
    """Return the date as a number such as 20260131, in the column's time zone."""
    return _join_digits(times.dt.year(), times.dt.month(), times.dt.day())


def time_number(times: nw.Expr) -> nw.Expr:
    """Return the time of day as a number such as 235959."""
    return _join_digits(times.dt.hour(), times.dt.minute(), times.dt.second())


def _join_digits(*parts: nw.Expr) -> nw.Expr:
    """Join three numbers as pairs of digits, in a float: Dask has no integer for a missing time."""
    first, second, third = (part.cast(nw.Float64) for part in parts)
    return first * 10_000 + second * 100 + third


class TooManyKeysError(InputError):
    """The group-by has more rows than we are willing to collect."""


@dataclass(frozen=True)
class GroupedCounts:
    """The result of a group-by: its `arrays`, the bins (`steps`) of its scores, and warnings."""

    arrays: Mapping[str, Any]
    steps: Mapping[str, Step]
    bands: BandNames
    warnings: tuple[Notice, ...] = ()

    @cached_property
    def repeats(self) -> NDArray[np.int64]:
        return np.asarray(self.arrays["n_rows"], np.int64)

    @cached_property
    def sums(self) -> Sample | None:
        """The summed frequencies and weights of each entry, or None if the data has neither."""
        arrays = self.arrays
        if "n_cases" not in arrays and "weight" not in arrays:
            return None
        cases = np.asarray(arrays["n_cases"], np.int64) if "n_cases" in arrays else self.repeats
        weight, square, largest = (
            np.asarray(arrays[name], np.float64) if name in arrays else None
            for name in ("weight", "square", "largest")
        )
        return Sample(cases, weight, square, largest=largest)

    def rows(self, names: ColumnNames, decode: Decode) -> Rows:
        """Decode the arrays with these names as rows."""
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
    """The query that aggregates a `frame` into one entry for each combination of keys.

    The frame has plain numbers, and `fields` maps its column names to the job's columns.

    extra_keys:  further columns of integers that tell rows apart.
    minima:      further columns, of which each entry's least value is wanted.
    sources:     for a score, a frame that has it and is cheaper to read than the whole.
    bands:       for a column that holds the numbers of bands, their names.
    is_tagged:   each entry has a `TAG`, by which rows can be found again. Rows share one if they
                 are used alike and the model is right or wrong about them alike.
    of_files:    the engine is the one that reads files, whose time zone is not the columns' own.
    """

    frame: Frame
    fields: Mapping[str, Column]
    request: Request
    extra_keys: Sequence[str] = ()
    minima: Sequence[str] = ()
    sources: Mapping[str, Frame] = field(default_factory=dict)
    bands: BandNames = field(default_factory=dict)
    is_tagged: bool = False
    of_files: bool = False

    def counts(self) -> GroupedCounts:
        """Run the group-by, with the scores at the request's resolution."""
        resolution = self.request.resolution
        if resolution == AUTO:
            return self._collect(self._quantile_bins())
        return self._collect(dict.fromkeys(self._scores, resolution) if resolution else {})

    def counts_that_fit(
        self, check: Callable[[Request], None] = lambda request: None
    ) -> GroupedCounts:
        """Run the group-by, binning the scores at their quantiles if it would be too large.

        `check` may raise `TooManyKeysError` beforehand, to spare the attempt.
        """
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
            f"Over {MAX_KEYS:,} rows would have come back with exact scores, so these are grouped "
            "at their quantiles. The intervals of the AUC allow for it."
        )
        return replace(counts, warnings=(Notice("scores_grouped", message),))

    @cached_property
    def prepared(self) -> Frame:
        """The frame with the columns that keys are made from, and the tag."""
        frame = self._with_floats(self.frame, self.fields)
        if self._class_scores_by_model:
            frame = frame.with_columns(
                **{best: self._best_score(x) for best, x in self._class_scores_by_model.items()}
            )
        calls = {
            f"{name}_call{number}": key
            for name, merge in self._prediction_merges.items()
            for number, key in enumerate(merge.keys)
        }
        frame = frame.with_columns(**calls) if calls else frame
        if not self.is_tagged:
            return frame
        parts = [*self._tag_parts(), *map(nw.col, self.extra_keys)]
        texts = (part.cast(nw.String).fill_null("\x1e") for part in parts)
        return frame.with_columns(nw.concat_str(*texts, separator="\x1f").alias(TAG))

    @cached_property
    def _schema(self) -> Mapping[str, Any]:
        return self.frame.collect_schema()

    @cached_property
    def _scores(self) -> list[str]:
        return [name for name, x in self.fields.items() if x.role == "score" and x.is_number]

    def _numbers(self, name: str) -> NumericColumn:
        return NumericColumn(nw.col(name), nw.col(f"{name}_float"), numpy_type(self._schema[name]))

    def _with_floats(self, frame: Frame, fields: Mapping[str, Column]) -> Frame:
        """Add each column of numbers as floats.

        A missing-value code is nulled where it could otherwise share an entry with real values.
        """
        numbers = {name: column for name, column in fields.items() if column.is_number}
        for name, column in numbers.items():
            is_binned = column.role == "score" and self.request.resolution
            for code in column.na_numbers if column.traits.is_amount or is_binned else ():
                values = nw.col(name)
                frame = frame.with_columns(nw.when(values != code).then(values).alias(name))
        floats = {f"{name}_float": as_floats(nw.col(name)) for name in numbers}
        return frame.with_columns(**floats) if floats else frame

    @cached_property
    def _class_scores_by_model(self) -> dict[str, list[str]]:
        """The class scores of each model that predicts its best class, by the best score's name."""
        has_calls = any(column.role == "prediction" for column in self.fields.values())
        if has_calls or not (self.request.are_classes and self.is_tagged):
            return {}
        found: dict[str, list[str]] = {}
        for name in self._scores:
            found.setdefault(_best_score_name(self.fields[name]), []).append(name)
        return found

    def _best_score(self, names: Sequence[str]) -> nw.Expr:
        most = nw.min_horizontal if self.fields[names[0]].lower else nw.max_horizontal
        return most(*(f"{name}_float" for name in names))

    @cached_property
    def _prediction_merges(self) -> dict[str, Merge]:
        """For each numeric output, the merge that keeps only its predicted class, where needed."""
        outputs = (x for x, c in self.fields.items() if c.traits.is_model_output and c.is_number)
        is_needed = self.is_tagged or self.request.calls_only
        return {name: self._prediction_merge(name) for name in outputs} if is_needed else {}

    def _prepared_merge(self, name: str) -> Merge:
        """Return an output's merge by prediction, with its keys read from the `prepared` frame."""
        merge = self._prediction_merges[name]
        return merge._replace(keys=[nw.col(f"{name}_call{n}") for n in range(len(merge.keys))])

    def _prediction_merge(self, name: str) -> Merge:
        column, numbers = self.fields[name], self._numbers(name)
        if column.role == "label_confidence":
            return merge_by_confidence(numbers, column)
        if not self.request.are_classes:
            return merge_by_threshold(numbers, column)
        best = nw.col(_best_score_name(column)) if self._class_scores_by_model else None
        return merge_by_predicted_class(numbers, column, best)

    def _tag_parts(self) -> Iterator[nw.Expr]:
        """Yield the keys that decide whether a row is used, and whether the model is right."""
        for name, column in self.fields.items():
            if name in self._prediction_merges:
                yield from self._prepared_merge(name).keys
            elif column.role == "weight":
                yield from merge_by_usability(self._numbers(name).floats, column).keys
            elif column.role == "cluster" and not column.na:
                yield count_true(as_comparable(nw.col(name), self._schema[name]).is_null())
            elif column.role == "truth" or column.rule or not column.traits.may_lack:
                yield as_comparable(nw.col(name), self._schema[name])

    @cached_property
    def _amount_columns(self) -> dict[str, str]:
        """The names of the frequency and the weight by role, in the first source that has them."""
        amounts = (x for x in self.fields.items() if x[1].traits.is_amount and not x[1].of_baseline)
        return {column.role: name for name, column in reversed(list(amounts))}

    def _merge(self, name: str, step: Step) -> Merge | None:
        """Return how a column's values are merged, or None if the column is itself a key."""
        column, dtype = self.fields[name], self._schema[name]
        if column.traits.is_amount:
            first = name if column.of_baseline else self._amount_columns[column.role]
            other = None if first == name else self._numbers(first).floats
            return merge_by_usability(self._numbers(name).floats, column, other)
        if isinstance(step, QuantileBins):
            return Merge([nw.col(f"{name}_bin")], nw.col(name))
        if step is not None:
            return merge_by_bin(self._numbers(name), column, step)
        if self.request.calls_only and name in self._prediction_merges:
            return self._prepared_merge(name)
        if column.cuts:
            return merge_by_band(self._numbers(name), column)
        if column.period and isinstance(dtype, nw.Datetime):
            if dtype.time_zone and self.of_files:
                return Merge([nw.col(name).dt.truncate("1m")], nw.col(name))
            day = date_number(nw.col(name))
            is_fine = column.period in ("day", "week") or has_date_as_missing_code(column)
            return Merge([day if is_fine else (day / 100).floor()], nw.col(name))
        return None

    def _addends(self) -> dict[str, nw.Expr]:
        """Return each row's cases, weight and squared weight, which the group-by aggregates."""
        factors = {}
        for role, name in self._amount_columns.items():
            floats = self._numbers(name).floats
            factors[role] = nw.when(is_usable(floats, self.fields[name])).then(floats)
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
        """Build the group-by over these columns, with the scores binned by `steps`."""
        frame = self.prepared
        for name, step in steps.items():
            if isinstance(step, QuantileBins):
                frame = with_bin_index(
                    frame, f"{name}_float", step.least.astype(np.float64), f"{name}_bin"
                )
        own = [*self.extra_keys, *[TAG] * self.is_tagged]
        by, values = {name: nw.col(name) for name in own}, self._addends()
        totals = [nw.col(x).max() if x == "largest" else nw.col(x).sum() for x in values]
        totals += [nw.col(name).min() for name in self.minima]
        values |= {name: nw.col(name) for name in self.minima}
        results = {name: nw.col(name) for name in (*own, *values, *names, "n_rows")}
        for name in names:
            if (merge := self._merge(name, steps.get(name))) is None:
                by[name] = nw.col(name)
                continue
            by |= {f"{name}_key{number}": key for number, key in enumerate(merge.keys)}
            values[name] = merge.value
            totals.append(nw.col(name).max() if merge.greatest is True else nw.col(name).min())
            if not isinstance(merge.greatest, bool):
                by[f"{name}_high"] = count_true(merge.greatest)
                values[f"{name}_most"] = merge.value
                totals.append(nw.col(f"{name}_most").max())
                is_high = nw.when(nw.col(f"{name}_high") == 1)
                results[name] = is_high.then(nw.col(f"{name}_most")).otherwise(nw.col(name))
        grouped = frame.select(**by, **values).group_by(*by)
        return grouped.agg(nw.len().alias("n_rows"), *totals).select(**results)

    def _quantile_bins(self) -> dict[str, Step]:
        """Choose as many bins as fit beside the other keys, even if every combination occurs."""
        request, found = self.request, {}
        for name in self._scores:
            column = self.fields[name]
            frame = self._with_floats(self.sources.get(name, self.frame), {name: column})
            counter = histogram_in_batches if self.of_files else histogram_in_engine
            count = counter(frame, name, f"{name}_float")
            found[name] = Quantiles.of(count, column.thresholds + request.cuts, column.lower)
        bins = BINS
        if any(each.rows > MAX_KEYS for each in found.values()):
            others = [name for name in self.fields if name not in found]
            combinations = count_rows(self._query({}, others)) if others else 1
            room = (MAX_KEYS / combinations) ** (1 / len(found))
            bins = int(np.clip(room / 2, _MIN_BINS, BINS))
        return {name: x.joined(bins, are_risks=request.are_risks) for name, x in found.items()}

    def _collect(self, steps: Mapping[str, Step]) -> GroupedCounts:
        """Fetch the group-by: at once if it is likely to be small, else after counting its rows."""
        query, request = self._query(steps, list(self.fields)), self.request
        if set(self.fields.values()).isdisjoint(request.unbounded_columns):
            first = fetch(query.head(FEW_KEYS + 1))
            if len(first["n_rows"]) <= min(FEW_KEYS, MAX_KEYS):
                return GroupedCounts(first, steps, self.bands)
        if (size := count_rows(query)) <= MAX_KEYS:
            return GroupedCounts(fetch(query), steps, self.bands)
        if labels := {name: column for name, column in self.fields.items() if column.is_label}:
            first = fetch(self.frame.select(*labels).head(FEW_KEYS).unique())
            read_arrays({c: first[name] for name, c in labels.items()})  # refuses scores as labels
        columns = listed(dict.fromkeys(quoted(column.name) for column in self.fields.values()))
        advice = advice_for_fewer_keys(request, list(self.fields.values()))
        raise TooManyKeysError(
            f"The columns {columns} hold {size:,} different combinations, and at most "
            f"{MAX_KEYS:,} are collected. {advice}"
        )


def _best_score_name(score: Column) -> str:
    return f"best{score.of_baseline:d}"


def advice_for_fewer_keys(request: Request, columns: Sequence[Column]) -> str:
    """Return the advice for data with too many distinct rows."""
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
