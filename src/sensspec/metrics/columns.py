"""The columns of an array or frame that has several."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sensspec.data.readers.memory.containers import is_a
from sensspec.values.tensors import as_array


def columns_of(data: Any) -> Sequence[Any] | None:
    """Split a 2-D array, frame or list of rows into columns, or return None if it has only one."""
    if isinstance(data, list | tuple):
        if not _is_list_of_rows(data):
            return None
    elif len(getattr(data, "shape", ())) != 2 or data.shape[1] < 2:
        return None
    if is_a(data, "pandas", "DataFrame"):  # its index is still to be checked
        return [column for _, column in data.items()]
    if is_sparse(data):
        return _SparseColumns(data.tocsc())
    matrix = data if isinstance(data, np.ma.MaskedArray) else as_array(data)
    return list(matrix.T) if matrix.ndim == 2 else None


def is_sparse(data: object) -> bool:
    return hasattr(data, "tocsc")


class _SparseColumns(Sequence[Any]):
    """The columns of a sparse matrix, of which only one at a time is made dense."""

    def __init__(self, matrix: Any) -> None:
        self._matrix = matrix

    def __len__(self) -> int:
        return int(self._matrix.shape[1])

    def __getitem__(self, index: Any) -> Any:
        return self._matrix[:, [index]].toarray().ravel()


def _is_list_of_rows(given: Sequence[Any]) -> bool:
    if not given or isinstance(given[0], str | int | float) or as_array(given[0]).size < 2:
        return False
    return len({np.shape(row) for row in given}) == 1
