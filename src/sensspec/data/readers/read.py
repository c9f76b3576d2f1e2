"""Choose the reader for a source, and let it explain the faults that later steps find."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

from sensspec.counts.bins import AUTO, Quantiles, counter_of
from sensspec.counts.curve import Step
from sensspec.data.columns import Column, check_roles_apart
from sensspec.data.label_sets import about_label_sets
from sensspec.data.readers.censoring import check_conditions_decide, with_censored_ties
from sensspec.data.readers.column_names import PREVIEW_ROWS, column_position
from sensspec.data.readers.memory.arrays import fetcher_for_arrays, read_arrays
from sensspec.data.readers.memory.containers import named_columns
from sensspec.data.readers.memory.encoding import read_zeros_and_ones
from sensspec.data.readers.normalizing import apply_codes, combine_ids, merge_group_spellings
from sensspec.data.request import Request, paths_in
from sensspec.data.rows import CellError, Locate, Rows
from sensspec.data.select import selected
from sensspec.errors import InputError, option, stop_unless_accepted
from sensspec.values.labels import Label


@contextmanager
def read(data: Any, request: Request) -> Iterator[Rows]:
    """Yield the eligible rows of paths, a frame or a mapping, or else of the request's arrays."""
    with ExitStack() as stack:
        with _naming_the_baseline(request):
            rows, locate = _read_source(data, request, stack)
        stop_unless_accepted(rows.warnings, request.accepted)
        with locating_cell_errors(rows, locate):
            yield _apply_common_rules(rows, request)


def read_paired(sources: Mapping[str, tuple[Any, Request]]) -> list[Rows] | None:
    """Join sources by ID inside their engine, and return the rows of each.

    `sources` are keyed by the title that messages use. Return None unless they are all lazy frames
    whose IDs one engine can pair.
    """
    for data, request in sources.values():
        if paths_in(data) or named_columns(data) or len(request.with_role("id")) > 1:
            return None
    from sensspec.data.readers.engines.joining import count_joined
    from sensspec.data.readers.engines.sources import EngineSource

    opened = {}
    for number, (title, (data, request)) in enumerate(sources.items()):
        check_roles_apart({column: column.name for column in request.columns})
        _refuse_file_options(request)
        with _naming_the_baseline(request):
            opened[title] = EngineSource.of(data, request, f"s{number}")
    if (found := count_joined(opened)) is None:
        return None
    return [
        _apply_common_rules(rows, x.request) for rows, x in zip(found, opened.values(), strict=True)
    ]


def _apply_common_rules(rows: Rows, request: Request) -> Rows:
    """Apply what every source shares: codes, spellings, conditions, censored values and bins."""
    rows = combine_ids(merge_group_spellings(apply_codes(rows)))
    check_conditions_decide(rows, request)
    rows = with_censored_ties(selected(rows, request.conditions), request)
    if not rows.loose:  # the reader of text has checked them before "1,2" became 1.2
        labels = {column: values for column, (_, values) in rows.coded.items()}
        rows = replace(rows, warnings=rows.warnings + about_label_sets(labels, request.naming))
    stop_unless_accepted(rows.warnings, request.accepted)
    return _bin_scores(rows, request)


@contextmanager
def _naming_the_baseline(request: Request) -> Iterator[None]:
    """Say in an error that it concerns the baseline, if the request is for the baseline."""
    try:
        yield
    except InputError as error:
        if request.wanted[0].column.of_baseline:
            raise InputError(f"In the baseline: {error}") from None
        raise


def _refuse_file_options(request: Request) -> None:
    for name in ("sheet", "encoding"):
        if getattr(request, name) is not None:
            raise InputError(f"{option(name)} applies only to files. Drop it.")


@contextmanager
def locating_cell_errors(rows: Rows, locate: Locate) -> Iterator[None]:
    """Add the location of the faulty cell to a `CellError` raised inside the block."""
    try:
        yield
    except CellError as error:
        if error.column not in (*rows.coded, *rows.numbers):
            raise
        raise error.located(locate) from None


def no_location(column: Column, value: Label | None) -> None:
    """Locate no cell, for a source whose rows have no order."""
    return None


def _read_source(data: Any, request: Request, stack: ExitStack) -> tuple[Rows, Locate]:
    """Dispatch to the reader for this kind of source. Return its rows and a way to locate cells."""
    if data is not None:
        check_roles_apart({column: column.name for column in request.columns})
    if paths := paths_in(data):
        from sensspec.data.readers.files.read import read_files

        return read_files(paths, request, stack)
    _refuse_file_options(request)
    if data is None:
        arrays = {each.column: each.given for each in request.wanted}
    elif named := named_columns(data):
        arrays = {c: named.at(column_position(c.name, named.names)) for c in request.columns}
    else:
        from sensspec.data.readers.engines.listing import count_for_listing
        from sensspec.data.readers.engines.sources import EngineSource

        source = EngineSource.of(data, request).selected_unless_joined()
        if request.position:
            return count_for_listing(source), no_location
        return source.rows(source.group_by.counts_that_fit()), no_location
    if request.position:
        rows = read_arrays(arrays).numbered(request.position, fetcher_for_arrays(arrays))
    else:
        rows = read_zeros_and_ones(arrays) or read_arrays(arrays)
    return rows, lambda column, value: read_arrays(arrays).locate(column, value)


def preview(data: Any, anchor: Any, sheet: str | None, encoding: str | None) -> dict[str, Any]:
    """Return the first values of each column. `anchor` is a name that the header must hold."""
    if paths := paths_in(data):
        from sensspec.data.readers.files.read import preview_files

        return preview_files(paths, [anchor] if isinstance(anchor, str) else [], sheet, encoding)
    if named := named_columns(data):
        return {str(name): _FirstValues(named.at, at) for at, name in enumerate(named.names)}
    from sensspec.data.readers.engines.frames import column_names, first_values, require_lazy_frame

    require_lazy_frame(data)
    values = partial(first_values, data)
    return {str(name): _FirstValues(values, at) for at, name in enumerate(column_names(data))}


@dataclass(frozen=True)
class _FirstValues:
    """A column's first values, fetched only when iterated, as most callers want the names alone."""

    column: Callable[[int], Any]
    at: int

    def __iter__(self) -> Iterator[Any]:
        values = islice(self.column(self.at), PREVIEW_ROWS)
        return (each.as_py() if hasattr(each, "as_py") else each for each in values)


def _bin_scores(rows: Rows, request: Request) -> Rows:
    """Replace each score with the value that represents its bin, keeping bins an engine chose."""
    if request.resolution is None and not rows.steps:
        return rows
    numbers, steps = dict(rows.numbers), dict(rows.steps)
    for column, scores in rows.numbers.items():
        if column.role != "score" or not len(scores):
            continue
        known = slice(None) if (missing := rows.missing(column)) is None else ~missing
        if column not in steps:
            steps[column] = _resolution_of(rows, column, known, request)
        if (step := steps[column]) is not None:
            bins = column.bins(step) if isinstance(step, int | float) else step
            numbers[column] = found = scores.copy()
            found[known] = bins.grouped(scores[known])
    return replace(rows, numbers=numbers, steps=steps)


def _resolution_of(rows: Rows, column: Column, known: Any, request: Request) -> Step:
    """Return the requested bin width of a score, or its quantile bins if that is `auto`."""
    if request.resolution != AUTO:
        return request.resolution
    repeats = None if rows.repeats is None else rows.repeats[known]
    count = counter_of(rows.numbers[column][known], repeats)
    return Quantiles.of(count, column.thresholds + request.cuts, column.lower).joined(
        are_risks=request.are_risks
    )
