"""What a class is called."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import TypeAlias, cast

from sensspec.errors import InputError, option, quoted
from sensspec.values.tensors import scalar

Label: TypeAlias = str | int | float | bool

MOST_CLASSES = 10_000
FEWEST_TO_HIDE_AMONG = 10  # cases that must share a label or a group, for it to be safe to show
# A cell that is a real list of labels travels as text with these marks, which no label has.
LIST_OF_LABELS, BETWEEN_LABELS = "\x02", "\x03"


def label_order(label: Label | None) -> tuple[int, float | str]:
    """A sort key: numbers by value, then text, then the missing value."""
    if label is None:
        return 2, 0
    return (1, label) if isinstance(label, str) else (0, label)


def are_conventional(labels: Iterable[Label]) -> bool:
    """Whether these are 0 and 1, -1 and 1, or false and true, of which 1 is the positive."""
    found = set(labels)
    return found <= {0, 1} or found <= {-1, 1}


def as_labels(name: str, given: object) -> list[Label]:
    """The one label or several that an option was given, as plain Python values."""
    if given is None:
        return []
    given = scalar(given)
    several = isinstance(given, Iterable) and not isinstance(given, str | bytes)
    items = list(cast(Iterable[object], given)) if several else [given]
    labels: list[Label] = []
    for item in map(scalar, items):
        if not isinstance(item, Label) or item != item:
            raise InputError(f"{option(name)} holds {quoted(item)}. A label is text or a number.")
        labels.append(item)
    return labels


def merged_names(groups: Mapping[Label, Iterable[Label]]) -> dict[Label, Label]:
    """The new name of each label that is merged."""
    if not isinstance(groups, Mapping):
        raise InputError(f"{option('merge')} maps each new name to a list of labels.")
    names: dict[Label, Label] = {}
    for given, members in groups.items():
        name = scalar(given)
        for member in as_labels("merge", members):
            if names.setdefault(member, name) != name:
                raise InputError(
                    f"{option('merge')} puts {quoted(member)} in both {quoted(names[member])} and "
                    f"{quoted(name)}. Give each label one group."
                )
    return names


def named_differently(truth: Collection[Label | None], called: Collection[Label | None]) -> bool:
    """Whether two columns seem to have their own names for the same classes.

    Every case, or every negative, would then count as an error. Two labels in all are never taken
    so, unless one is text and one a number: they may be one case that is called wrongly.
    """
    truths, calls = set(truth), set(called)
    if not truths & calls:
        kinds = {isinstance(label, str) for label in truths | calls}
        return len(truths | calls) > 2 or len(kinds) > 1
    return (truths, calls) in (({0, 1}, {-1, 1}), ({-1, 1}, {0, 1}))


def distinct_labels(labels: Iterable[Label]) -> list[Label]:
    names = as_labels("labels", labels)
    if repeated := [label for label, times in Counter(names).items() if times > 1]:
        raise InputError(f"The label {quoted(repeated[0])} is listed twice. List each class once.")
    if len(names) > MOST_CLASSES:
        raise InputError(f"{len(names):,} classes are too many. The limit is {MOST_CLASSES:,}.")
    return names
