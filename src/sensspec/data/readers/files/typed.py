"""Read Arrow, Stata, SPSS and SAS files, each with one call of an optional library."""

import importlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sensspec.data.columns import Column, check_roles_apart
from sensspec.data.readers.column_names import column_position
from sensspec.data.readers.files.opening import OpenedFile, place_in_files
from sensspec.data.readers.memory.arrays import fetcher_for_arrays, read_arrays
from sensspec.data.readers.memory.containers import NamedColumns, named_columns
from sensspec.data.readers.memory.values import is_missing
from sensspec.data.readers.text.cells import as_text
from sensspec.data.request import Request
from sensspec.data.rows import Rows
from sensspec.errors import InputError, option
from sensspec.values.labels import normalized

_READSTAT_FUNCTIONS = {
    "stata": "read_dta",
    "spss": "read_sav",
    "sas": "read_sas7bdat",
    "xport": "read_xport",
}
TYPED_FORMATS = ("arrow", *_READSTAT_FUNCTIONS)


class TypedFile(NamedTuple):
    """A file's columns, and the value `labels` (words for numeric codes) that it gives them."""

    name: str
    columns: NamedColumns
    labels: Mapping[str, Mapping[Any, str]]


def open_typed(file: OpenedFile, stack: ExitStack, encoding: str | None) -> TypedFile:
    """Load a whole file with PyArrow or pyreadstat."""
    module = "pyarrow.feather" if file.format == "arrow" else "pyreadstat"
    try:
        library = importlib.import_module(module)
    except ImportError:
        raise InputError(
            f"Reading {file.name} needs {module.partition('.')[0]}. Install it with the extra: "
            "pip install 'sensspec[formats]'"
        ) from None
    is_stream, path = file.stream.peek(4).startswith(b"\xff" * 4), str(file.on_disk(stack))
    try:
        if file.format == "xport" and os.path.getsize(path) % 80:
            raise EOFError("it ends inside a record of 80 bytes")
        if file.format != "arrow":
            read = getattr(library, _READSTAT_FUNCTIONS[file.format])
            table, facts = read(path, output_format="dict", encoding=encoding)
            for name, kind in facts.readstat_variable_types.items():
                if kind == "float":  # as it was typed, and not 0.699999988 for 0.7
                    table[name] = [
                        _shortest_decimal(x) if isinstance(x, float) else x for x in table[name]
                    ]
        elif is_stream:
            table = importlib.import_module("pyarrow.ipc").open_stream(path).read_all()
        else:
            table = library.read_table(path)
    except _file_error_types(file.format) as error:
        fault = f"it is damaged, cut short or in another format ({error})."
        if isinstance(error, UnicodeError) or re.search("encoding|character set", str(error)):
            fault = (
                f"its text is in another encoding. Name it, as in {option('encoding', 'cp1251')}."
            )
        raise InputError(f"Cannot read {file.name}: {fault}") from None
    columns = named_columns(table)
    assert columns is not None
    labels = {} if file.format == "arrow" else facts.variable_value_labels
    if file.format == "stata":
        labels = {**labels, **dict(_stata_periods(table, facts.original_variable_types))}
    return TypedFile(file.name, columns, labels)


def _stata_periods(
    table: Mapping[str, Sequence[Any]], formats: Mapping[str, str]
) -> Iterator[tuple[str, dict[Any, str]]]:
    """Yield the name of each month or quarter as a value label. Stata counts them from 1960."""
    for name, format in formats.items():
        if found := re.match("%-?t([mq])", format or ""):
            per_year, text = (12, "{}-{:02}") if found[1] == "m" else (4, "{}-Q{}")
            counts = {x for x in table[name] if not is_missing(x)}
            parts = {x: divmod(int(x), per_year) for x in counts}
            yield name, {x: text.format(1960 + year, at + 1) for x, (year, at) in parts.items()}


def _shortest_decimal(value: float) -> float:
    """Return the shortest decimal that is stored as this 32-bit float."""
    return float(str(np.float32(value)))


def _file_error_types(format: str) -> tuple[type[Exception], ...]:
    """Return the errors by which a library refuses a file. Any other is no fault of the file."""
    if format == "arrow":
        arrow = importlib.import_module("pyarrow")
        return arrow.ArrowInvalid, arrow.ArrowNotImplementedError, OSError
    readstat = importlib.import_module("pyreadstat")
    return readstat.ReadstatError, readstat.PyreadstatError, EOFError, UnicodeDecodeError


def read_typed(files: Sequence[TypedFile], request: Request) -> Rows:
    """Read the requested columns of these files as one data set."""
    parts: dict[Column, list[Any]] = {column: [] for column in request.columns}
    for name, (names, column_at), labels in files:
        places = {c: column_position(c.name, names, name, loose=True) for c in request.columns}
        check_roles_apart(places)
        for column, at in places.items():
            parts[column].append(
                _apply_value_labels(column, column_at(at), labels.get(names[at]), request)
            )
    sizes = [len(each) for each in next(iter(parts.values()))]
    place = partial(place_in_files, [file.name for file in files], sizes)
    arrays = {column: _concatenate(each) for column, each in parts.items()}
    return read_arrays(arrays).placed(place).numbered(request.position, fetcher_for_arrays(arrays))


def _apply_value_labels(
    column: Column, values: Any, words: Mapping[Any, str] | None, request: Request
) -> Any:
    """Replace codes with their value labels, unless numbers are wanted or the user names codes."""
    if hasattr(values, "to_pylist"):
        return values
    values = [None if isinstance(x, str) and not x else x for x in values]  # "" is missing
    unknown = {code for code, word in (words or {}).items() if column.is_na(word)}
    values = [None if x in unknown else x for x in values] if unknown else values
    if not words or column.is_number or column.role in ("id", "cluster", "case"):
        return values
    named = [*column.levels, *(request.naming.named if column.is_label else ())]
    named += [x for each in request.conditions if each.column == column for x in each.values]
    keys = set(map(normalized, named))
    if keys & set(map(normalized, words)) and not keys & set(map(normalized, words.values())):
        return values
    known = (None if is_missing(x) or column.is_na(x) else x for x in values)
    return [None if x is None else words.get(x) or as_text(x) for x in known]


def _concatenate(parts: Sequence[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    return [x for part in parts for x in (part.to_pylist() if hasattr(part, "to_pylist") else part)]
