"""The DuckDB connection that reads files. It downloads, prints and leaves behind nothing."""

import decimal
import glob
import uuid
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeAlias

import duckdb
import nanoarrow
import numpy as np
from duckdb import connect
from numpy.typing import NDArray

from sensspec.data.readers.copies import explaining_write_errors
from sensspec.temporary import temporary_folder

Relation = duckdb.DuckDBPyRelation
# A view of one Arrow array. nanoarrow's `Array` would make a new one for each access.
ArrowView: TypeAlias = Any

_SETTINGS = """
    SET enable_progress_bar = true; SET enable_progress_bar_print = false;
    SET enable_external_file_cache = false;  -- it would keep a copy of each file
    SET streaming_buffer_size = '32MB'; SET max_expression_depth = 1000000;
"""


class Database:
    """A `connection`, and a folder for the copies of files that it cannot read as they are."""

    def __init__(self, stack: ExitStack) -> None:
        with explaining_write_errors():
            self._folder = str(stack.enter_context(temporary_folder()))
        config: dict[str, Any] = {"temp_directory": self._folder}
        config |= {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
        self.connection = stack.enter_context(connect(config=config))
        self.connection.execute(_SETTINGS).fetchall()

    def sql(self, query: str) -> Relation:
        return self.connection.sql(query)

    def fetch(self, query: str) -> list[tuple[Any, ...]]:
        return self.connection.sql(query).fetchall()

    def new_file(self) -> Path:
        """Return an unused path in the temporary folder."""
        return Path(self._folder, uuid.uuid4().hex)

    def progress(self) -> str:
        """Say how far a read has come."""
        percent = self.connection.query_progress()
        return f"Reading, {percent:.0f}%" if percent >= 0 else "Reading"


def sql_literal(text: str) -> str:
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def path_literal(path: Path) -> str:
    """Quote a path for SQL to mean this one file, and not a pattern, a URL or a home folder."""
    return sql_literal(glob.escape(str(path.absolute())))


def with_utc_offsets(relation: Any) -> Any:
    """Write each instant as text with its offset, which NumPy would drop."""
    zoned = (
        x
        for x, kind in zip(relation.columns, relation.types, strict=True)
        if kind.id in ("timestamp with time zone", "timestamptz_ns")
    )
    texts = [
        f"make_timestamp(epoch_us({x}::TIMESTAMPTZ))::VARCHAR || '+00:00' AS {x}" for x in zoned
    ]
    return relation.project(f"* REPLACE ({', '.join(texts)})") if texts else relation


def fetch_relation(relation: Any) -> dict[str, Any]:
    """Fetch a relation's columns with NumPy alone.

    Wide numbers and enums are fetched as text, as NumPy would round the first and lacks the second.
    """
    kinds = {name: kind.id for name, kind in zip(relation.columns, relation.types, strict=True)}
    wide = [name for name, kind in kinds.items() if kind in ("decimal", "hugeint", "uhugeint")]
    picks = (
        f"{name}::VARCHAR AS {name}" if name in wide or kind == "enum" else name
        for name, kind in kinds.items()
    )
    columns: dict[str, Any] = relation.project(", ".join(picks)).fetchnumpy()
    for name in wide:
        texts = np.ma.asarray(columns[name]).tolist()
        columns[name] = [None if text is None else decimal.Decimal(text) for text in texts]
    return columns


def arrow_batches(relation: Relation) -> Iterator[Iterator[ArrowView]]:
    """Yield the Arrow columns of each batch of rows."""
    try:
        for batch in nanoarrow.c_array_stream(relation):
            yield iter(batch.view().children)
    except nanoarrow._utils.NanoarrowException as error:
        raise duckdb.InvalidInputException(str(error)) from None


def arrow_values(array: ArrowView, dtype: Any) -> NDArray[Any]:
    """View the values of a fixed-width Arrow array as a NumPy array, without a copy."""
    return np.frombuffer(array.buffer(1), dtype)[array.offset :][: len(array)]
