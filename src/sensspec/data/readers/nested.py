"""Nested records, whose columns are named by their paths: `out.0.label`."""

from collections.abc import Mapping
from typing import Any

from sensspec.errors import InputError

MAX_DEPTH = 100
_MAX_LIST_ITEMS = 1_000  # so that an embedding does not become thousands of columns


def flatten_record(record: Mapping[Any, Any]) -> dict[str, Any]:
    """Map the path of each scalar in a nested record, such as `out.0.label`, to its value.

    A key that itself contains the dots takes precedence over a nested path.
    """
    found: dict[str, Any] = {}
    level: list[tuple[str, Any]] = [(str(key), value) for key, value in record.items()]
    for _ in range(MAX_DEPTH):
        deeper: list[tuple[str, Any]] = []
        for path, value in level:
            if isinstance(value, Mapping):
                deeper += [(f"{path}.{key}", inner) for key, inner in value.items()]
            elif isinstance(value, list | tuple):
                deeper += [(f"{path}.{at}", x) for at, x in enumerate(value[:_MAX_LIST_ITEMS])]
            else:
                found.setdefault(path, value)
        if not (level := deeper):
            return found
    raise too_deep_error("A record")


def too_deep_error(what: str) -> InputError:
    return InputError(f"{what} is nested more than {MAX_DEPTH} levels deep, the most that is read.")
