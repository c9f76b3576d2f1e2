"""Read a DuckDB relation as rows: aggregated there if that makes it small, and else streamed out.

Fetching a whole relation holds three copies of it at once, and makes a Python string of each label.
So the arrays grow batch by batch, and DuckDB turns the commonest labels into one-byte codes.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensspec.data.columns import Column, Role
from sensspec.data.readers.engines.database import (
    ArrowView,
    Database,
    Relation,
    arrow_batches,
    arrow_values,
    fetch_relation,
    sql_literal,
    with_utc_offsets,
)
from sensspec.data.readers.memory.arrays import Decode, values_at
from sensspec.data.readers.memory.containers import Dense, Dictionary, EncodedIds
from sensspec.data.readers.memory.encoding import narrow_codes
from sensspec.data.request import Request
from sensspec.data.rows import WIDEST_IN_ARRAY, Cells, Fetch, Rows
from sensspec.kernels.ordering import positions_among

_SAMPLE_ROWS, _FEW_LABELS = 10_000, 32
_NUMBER_TYPES = {
    "tinyint": "i1", "smallint": "i2", "integer": "i4", "bigint": "i8", "float": "f4",
    "utinyint": "u1", "usmallint": "u2", "uinteger": "u4", "ubigint": "u8", "double": "f8",
}  # fmt: skip


def read_relation(
    database: Database,
    relation: Relation,
    request: Request,
    decode: Decode,
    *,
    grouped: bool,
    text_ids: bool = True,
    first: Mapping[Column, Sequence[str | None]] | None = None,
    size: int = 0,
) -> Rows:
    """Read a relation that has the request's column names, by a group-by or by streaming.

    `decode` turns the arrays into rows. With `grouped`, the group-by is tried first.

    Without `text_ids`, text in a column of IDs is still to be decoded. `first` has the first
    values of each column, and `size` is about the number of rows, if they are known.
    """
    if any(column.period for column in request.columns):
        import narwhals as nw

        from sensspec.data.readers.engines.sources import truncate_to_days

        relation = truncate_to_days(nw.from_native(relation), request.columns).to_native()
    if grouped:
        import narwhals as nw

        from sensspec.data.readers.engines.group_by import TooManyKeysError
        from sensspec.data.readers.engines.sources import EngineSource

        with suppress(TooManyKeysError):
            source = EngineSource(nw.from_native(relation), request.columns, request, decode)
            source = source.selected_unless_joined()
            return source.rows(source.group_by.counts())
    types = dict(zip(relation.columns, relation.types, strict=True))
    parts: dict[Column, _NumberBuffer | _LabelBuffer | _IdBuffer] = {}
    for column, name in request.columns.items():
        is_id = column.role == "id"
        common = None
        if not (column.is_number or is_id):
            common = _distinct_if_few(first[column] if first else _sample_texts(relation, name))
        if is_id and text_ids and types[name].id == "varchar":
            parts[column] = _IdBuffer(name)
        elif types[name].id in _NUMBER_TYPES and not common:
            parts[column] = _NumberBuffer(name, np.dtype(_NUMBER_TYPES[types[name].id]), size)
        else:
            parts[column] = _LabelBuffer(name, column.role, str(types[name]), common or [])
    query = relation.project(", ".join(each for part in parts.values() for each in part.sql))
    for arrays in arrow_batches(query):
        for part in parts.values():
            part.extend(*islice(arrays, len(part.sql)))
    return decode({column: part.finished(database) for column, part in parts.items()})


def _sample_texts(relation: Relation, name: str) -> list[str | None]:
    rows = relation.limit(_SAMPLE_ROWS).project(f"{name}::VARCHAR").fetchall()
    return [text for (text,) in rows]


def _distinct_if_few(texts: Sequence[str | None]) -> list[str] | None:
    found = [text for text in dict.fromkeys(texts) if text is not None]
    return found if len(found) <= _FEW_LABELS else None


class _NumberBuffer:
    """Collects batches of numbers in one array, as joining them later would hold two copies."""

    def __init__(self, name: str, dtype: np.dtype[Any], size: int) -> None:
        self._values, self._filled, self._blank = np.empty(size, dtype), 0, bytearray()
        self.sql = [f"coalesce({name}, 'NaN')"]
        if dtype.kind != "f":
            self.sql = [f"coalesce({name}, '0')", f"({name} IS NULL)::UTINYINT"]

    def extend(self, values: ArrowView, *blank: ArrowView) -> None:
        old, start, end = self._values, self._filled, self._filled + len(values)
        if end > len(old):  # room that is never written takes no memory
            self._values = np.empty(2 * end, old.dtype)
            self._values[:start] = old[:start]
        self._values[start:end], self._filled = arrow_values(values, old.dtype), end
        for each in blank:
            self._blank += arrow_values(each, np.uint8).data

    def finished(self, database: Database) -> Dense:
        blank = np.frombuffer(self._blank, np.bool_) if self._blank else None
        return Dense(self._values[: self._filled], blank)


def _fixed_width_bytes(texts: ArrowView) -> NDArray[Any]:
    """Convert an Arrow binary array to a NumPy array of fixed width, in which a null is empty."""
    offsets = np.asarray(texts.buffer(1))[texts.offset :][: len(texts) + 1]
    lengths = np.diff(offsets)
    if (width := int(lengths.max(initial=1))) > WIDEST_IN_ARRAY:
        whole = bytes(texts.buffer(2))
        return np.array([whole[start:end] for start, end in pairwise(offsets.tolist())], object)
    cells = np.zeros((len(texts), width), np.uint8)
    if offsets[-1] > offsets[0]:
        run = np.frombuffer(texts.buffer(2), np.uint8)[offsets[0] : offsets[-1]]
        cells[np.arange(width) < lengths[:, None]] = run
    return cells.view(f"S{width}").ravel()


class _IdBuffer:
    """Collects batches of text IDs as UTF-8 bytes."""

    def __init__(self, name: str) -> None:
        self._batches: list[NDArray[Any]] = [np.zeros(0, "S1")]
        self.sql = [f"encode(coalesce({name}, ''))"]

    def extend(self, texts: ArrowView) -> None:
        self._batches.append(_fixed_width_bytes(texts))

    def finished(self, database: Database) -> EncodedIds:
        return EncodedIds(np.concatenate(self._batches))


class _LabelBuffer:
    """Collects batches of labels. DuckDB sends the common ones as codes, and others as text."""

    def __init__(self, name: str, role: Role, kind: str, common: Sequence[str]) -> None:
        self._role, self._kind, self._batches = role, kind, [np.zeros(0, np.uint8)]
        self._codes: dict[str | None, int] = {t: code for code, t in enumerate([None, *common])}
        tests = (
            f"WHEN {name} = {sql_literal(t)}::{kind} THEN {n}" for n, t in enumerate(common, 1)
        )
        code = f"CASE {' '.join(tests)} ELSE 0 END" if common else "0"
        text = f"encode({name}::VARCHAR || '.')"  # the dot tells an empty text from a null
        self.sql = [f"({code})::UTINYINT", f"CASE WHEN {code} = 0 THEN {text} END"]

    def extend(self, common: ArrowView, others: ArrowView) -> None:
        codes, known = arrow_values(common, np.uint8).copy(), self._codes
        if others.null_count != len(codes):
            texts = _fixed_width_bytes(others)
            first, rest = positions_among(texts, texts), np.zeros(len(texts), np.intp)
            heads = np.flatnonzero(first == np.arange(len(texts)))
            distinct = (text[:-1].decode() if text else None for text in texts[heads].tolist())
            rest[heads] = [known.setdefault(text, len(known)) for text in distinct]
            codes = narrow_codes(codes + rest[first], len(known))
        self._batches.append(codes)

    def finished(self, database: Database) -> object:
        codes, texts = np.concatenate(self._batches), list(self._codes)
        if self._kind == "VARCHAR":
            return Dictionary(codes, texts)
        query = f"SELECT unnest(?::VARCHAR[])::{self._kind} AS v"
        values = fetch_relation(database.connection.sql(query, params=[texts]))["v"]
        # The type of a group's time or period is applied to a plain array.
        is_plain = self._role in ("by", "match", "slice") and isinstance(values, np.ndarray)
        return values[codes] if is_plain else Dictionary(codes, list(values))


def fetcher_for_relation(relation: Relation, shown: Mapping[Column, str]) -> Fetch:
    """Return a function that fetches the display-only columns of rows of an ordered relation."""

    def fetch(entries: NDArray[np.intp]) -> Cells:
        if not shown or not len(entries):
            return dict.fromkeys(shown, ())
        names = ", ".join(shown.values())
        # One text is far quicker to hand over than a list of numbers.
        wanted = f"SELECT unnest(string_split('{','.join(map(str, entries))}', ','))::BIGINT"
        numbered = relation.project(f"row_number() OVER () - 1 AS entry, {names}")
        found = fetch_relation(
            with_utc_offsets(numbered.filter(f"entry IN ({wanted})")).order("entry")
        )
        places = np.searchsorted(found["entry"], entries)
        return {column: values_at(column, found[name], places) for column, name in shown.items()}

    return fetch
