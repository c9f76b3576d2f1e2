"""Nested records, whose columns are named by their paths: `out.0.label`."""

from collections.abc import Mapping
from typing import Any

from sensspec.errors import InputError

DEEPEST = 100
_LONGEST_LISTED = 1_000  # an embedding is no thousands of columns


def flattened(record: Mapping[Any, Any]) -> dict[str, Any]:
    """Each single value by its path. A key that itself holds the dots goes first."""
    found: dict[str, Any] = {}
    level: list[tuple[str, Any]] = [(str(key), value) for key, value in record.items()]
    for _ in range(DEEPEST):
        deeper: list[tuple[str, Any]] = []
        for path, value in level:
            if isinstance(value, Mapping):
                deeper += [(f"{path}.{key}", inner) for key, inner in value.items()]
            elif isinstance(value, list | tuple):
                deeper += [(f"{path}.{at}", x) for at, x in enumerate(value[:_LONGEST_LISTED])]
            else:
                found.setdefault(path, value)
        if not (level := deeper):
            return found
    raise too_deep("A record")


def too_deep(what: str) -> InputError:
    return InputError(f"{what} is nested more than {DEEPEST} levels deep, the most that is read.")
