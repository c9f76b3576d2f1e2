"""Choose the reader for a source, and let it explain the faults that later steps find."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

from sensspec.counts.curve import Step
from sensspec.counts.quantile_bins import AUTO, Quantiles, counter_of
from sensspec.data.columns import Column, check_roles_apart
from sensspec.data.label_sets import about_label_sets
from sensspec.data.readers.group_spellings import respelled
from sensspec.data.readers.memory.arrays import read_arrays
from sensspec.data.readers.memory.frames import named_columns
from sensspec.data.readers.memory.shown import from_arrays
from sensspec.data.readers.memory.zeros_and_ones import read_zeros_and_ones
from sensspec.data.readers.named_missing import blanked
from sensspec.data.readers.names import PREVIEWED, position
from sensspec.data.request import Request, paths_in
from sensspec.data.rows import CellError, Locate, Rows
from sensspec.data.select import selected
from sensspec.errors import InputError, option, stop_unless_accepted
from sensspec.values.labels import Label


@contextmanager
def read(data: Any, request: Request) -> Iterator[Rows]:
    """The eligible rows of paths, a frame or a mapping; with no `data`, the request's arrays."""
    with ExitStack() as stack:
        with _naming_the_baseline(request):
            rows, locate = _read(data, request, stack)
        stop_unless_accepted(rows.warnings, request.accepted)
        with explaining(rows, locate):
            yield _settled(rows, request)


def read_paired(sources: Mapping[str, tuple[Any, Request]]) -> list[Rows] | None:
    """The rows of each of several sources, by its title, if one engine can pair their IDs."""
    if any(paths_in(data) or named_columns(data) for data, _ in sources.values()):
        return None
    from sensspec.data.readers.engines.joining import count_joined
    from sensspec.data.readers.engines.sources import Source

    opened = {}
    for number, (title, (data, request)) in enumerate(sources.items()):
        check_roles_apart({column: column.name for column in request.columns})
        _refuse_options_of_files(request)
        with _naming_the_baseline(request):
            opened[title] = Source.of(data, request, f"s{number}")
    if (found := count_joined(opened)) is None:
        return None
    return [_settled(rows, x.request) for rows, x in zip(found, opened.values(), strict=True)]


def _settled(rows: Rows, request: Request) -> Rows:
    rows = selected(respelled(blanked(rows)), request.conditions)
    if not rows.loose:  # the reader of typed cells has looked at them, before "1,2" became 1.2
        labels = {column: values for column, (_, values) in rows.coded.items()}
        rows = replace(rows, warnings=rows.warnings + about_label_sets(labels, request.naming))
    stop_unless_accepted(rows.warnings, request.accepted)
    return _coarsened(rows, request)


@contextmanager
def _naming_the_baseline(request: Request) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if request.wanted[0].column.of_baseline:
            raise InputError(f"In the baseline: {error}") from None
        raise


def _refuse_options_of_files(request: Request) -> None:
    for name in ("sheet", "encoding"):
        if getattr(request, name) is not None:
            raise InputError(f"{option(name)} applies only to files. Drop it.")


@contextmanager
def explaining(rows: Rows, locate: Locate) -> Iterator[None]:
    """Add to a refusal the place of the faulty cell."""
    try:
        yield
    except CellError as error:
        if error.column not in (*rows.coded, *rows.numbers):
            raise
        raise error.located(locate) from None


def nowhere(column: Column, value: Label | None) -> None:
    return None


def _read(data: Any, request: Request, stack: ExitStack) -> tuple[Rows, Locate]:
    if data is not None:
        check_roles_apart({column: column.name for column in request.columns})
    if paths := paths_in(data):
        from sensspec.data.readers.files.read import read_files

        return read_files(paths, request, stack)
    _refuse_options_of_files(request)
    if data is None:
        arrays = {each.column: each.given for each in request.wanted}
    elif named := named_columns(data):
        arrays = {c: named.at(position(c.name, named.names)) for c in request.columns}
    else:
        from sensspec.data.readers.engines.listing import count_for_listing
        from sensspec.data.readers.engines.sources import Source

        source = Source.of(data, request).alone()
        if request.position:
            return count_for_listing(source), nowhere
        return source.rows(source.group_by.counts_that_fit()), nowhere
    if request.position:
        rows = read_arrays(arrays).numbered(request.position, from_arrays(arrays))
    else:
        rows = read_zeros_and_ones(arrays) or read_arrays(arrays)
    return rows, lambda column, value: read_arrays(arrays).locate(column, value)


def preview(data: Any, anchor: Any, sheet: str | None, encoding: str | None) -> dict[str, Any]:
    """The first values of each column. `anchor` is a name that the header is known to hold."""
    if paths := paths_in(data):
        from sensspec.data.readers.files.preview import preview_files

        return preview_files(paths, [anchor] if isinstance(anchor, str) else [], sheet, encoding)
    if named := named_columns(data):
        return {str(name): _FirstValues(named.at, at) for at, name in enumerate(named.names)}
    from sensspec.data.readers.engines.frames import column_names, first_values, require_lazy_frame

    require_lazy_frame(data)
    values = partial(first_values, data)
    return {str(name): _FirstValues(values, at) for at, name in enumerate(column_names(data))}


@dataclass(frozen=True)
class _FirstValues:
    """They are fetched only if someone looks, as most want the names alone."""

    column: Callable[[int], Any]
    at: int

    def __iter__(self) -> Iterator[Any]:
        values = islice(self.column(self.at), PREVIEWED)
        return (each.as_py() if hasattr(each, "as_py") else each for each in values)


def _coarsened(rows: Rows, request: Request) -> Rows:
    """Each score as the one that stands for its bin. An engine has chosen its bins already."""
    if request.resolution is None and not rows.steps:
        return rows
    numbers, steps = dict(rows.numbers), dict(rows.steps)
    for column, scores in rows.numbers.items():
        if column.role != "score" or not len(scores):
            continue
        known = slice(None) if (missing := rows.missing(column)) is None else ~missing
        if column not in steps:
            steps[column] = _step(rows, column, known, request)
        if (step := steps[column]) is not None:
            bins = column.bins(step) if isinstance(step, int | float) else step
            numbers[column] = found = scores.copy()
            found[known] = bins.grouped(scores[known])
    return replace(rows, numbers=numbers, steps=steps)


def _step(rows: Rows, column: Column, known: Any, request: Request) -> Step:
    if request.resolution != AUTO:
        return request.resolution
    repeats = None if rows.repeats is None else rows.repeats[known]
    count = counter_of(rows.numbers[column][known], repeats)
    return Quantiles.of(count, column.thresholds + request.cuts, column.lower).joined()
