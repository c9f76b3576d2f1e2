"""Choose the reader for a source, and let it explain the faults that later steps find."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from sensspec.data.columns import Column, check_roles_apart
from sensspec.data.readers.memory.arrays import place_in_arrays, read_arrays
from sensspec.data.readers.memory.containers import is_a
from sensspec.data.readers.memory.zeros_and_ones import read_zeros_and_ones
from sensspec.data.readers.names import position
from sensspec.data.request import Request, paths_in
from sensspec.data.rows import CellError, Locate, Rows
from sensspec.errors import InputError, option
from sensspec.values.labels import Label


@contextmanager
def read(data: Any, request: Request) -> Iterator[Rows]:
    """The wanted columns of paths, a frame or a mapping; with no `data`, the request's arrays."""
    with ExitStack() as stack:
        try:
            rows, locate = _read(data, request, stack)
        except InputError as error:
            if request.wanted[0].column.of_baseline:
                raise InputError(f"In the baseline: {error}") from None
            raise
        with explaining(rows, locate):
            yield coarsened(rows, request.resolution)


@contextmanager
def explaining(rows: Rows, locate: Locate) -> Iterator[None]:
    """Add to a refusal the place of the faulty cell, and any warning that may be its cause."""
    try:
        yield
    except InputError as error:
        if isinstance(error, CellError):
            if error.column not in (*rows.coded, *rows.numbers):
                raise
            error = error.located(locate)
        causes = (each.message for each in rows.warnings if each.code == "only_zeros")
        raise InputError(" ".join([str(error), *causes])) from None


def nowhere(column: Column, value: Label | None) -> None:
    return None


def _read(data: Any, request: Request, stack: ExitStack) -> tuple[Rows, Locate]:
    if data is not None:
        check_roles_apart({column: column.name for column in request.columns})
    if paths := paths_in(data):
        from sensspec.data.readers.files.read import read_files

        return read_files(paths, request, stack)
    for name in ("sheet", "encoding"):
        if getattr(request, name) is not None:
            raise InputError(f"{option(name)} applies only to files. Drop it.")
    if data is None:
        arrays = {each.column: each.given for each in request.wanted}
    elif named := _columns_in_memory(data):
        arrays = {column: named[1](position(column.name, named[0])) for column in request.columns}
    else:
        from sensspec.data.readers.engines.group_by import count_lazy_frame

        return count_lazy_frame(data, request), nowhere
    rows = read_zeros_and_ones(arrays) or read_arrays(arrays)
    return rows, lambda column, value: place_in_arrays(read_arrays(arrays), column, value)


def _columns_in_memory(data: Any) -> tuple[list[Any], Callable[[int], object]] | None:
    """The names of a frame's columns, and the column at each position."""
    if isinstance(data, Mapping):
        keys = list(data)
        return keys, lambda at: data[keys[at]]
    if is_a(data, "pandas", "DataFrame"):
        return list(data.columns), lambda at: data.iloc[:, at]
    if is_a(data, "polars", "DataFrame"):
        return data.columns, data.to_series
    is_arrow = is_a(data, "pyarrow", "Table", "RecordBatch")
    return (data.column_names, data.column) if is_arrow else None


def coarsened(rows: Rows, step: float | None) -> Rows:
    """Each score as the one that stands for its bin. An engine's bins come out unchanged."""
    if step is None:
        return rows
    numbers = dict(rows.numbers)
    for column, scores in rows.numbers.items():
        if column.role == "score" and len(scores):
            if (missing := rows.missing(column)) is None:
                numbers[column] = column.bins(step).grouped(scores)
            else:
                numbers[column] = scores.copy()
                numbers[column][~missing] = column.bins(step).grouped(scores[~missing])
    return replace(rows, numbers=numbers)
