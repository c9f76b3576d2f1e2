"""What a class is called."""

from typing import TypeAlias

Label: TypeAlias = str | int | float | bool

MOST_CLASSES = 10_000


def label_order(label: Label | None) -> tuple[int, float | str]:
    """A sort key: numbers by value, then text, then the missing value."""
    if label is None:
        return 2, 0
    return (1, label) if isinstance(label, str) else (0, label)
