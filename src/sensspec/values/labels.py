"""Class labels: how they are ordered, validated and merged."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import TypeAlias, cast

from sensspec.errors import InputError, option, quoted
from sensspec.values.tensors import scalar

Label: TypeAlias = str | int | float | bool

MOST_CLASSES = 10_000
FEWEST_TO_HIDE_AMONG = 10  # cases that must share a label or a group, for it to be safe to show
# A cell that holds a list of labels is encoded as text with this prefix and this separator, which
# no label contains.
LIST_OF_LABELS, BETWEEN_LABELS = "\x02", "\x03"


def label_order(label: Label | None) -> tuple[int, float | str]:
    """Return a sort key that puts numbers first, by value, then text, then the missing value."""
    if label is None:
        return 2, 0
    return (1, label) if isinstance(label, str) else (0, label)


def are_conventional(labels: Iterable[Label]) -> bool:
    """Return whether the labels are 0/1, -1/1 or false/true, so that 1 is the positive class."""
    found = set(labels)
    return found <= {0, 1} or found <= {-1, 1}


def as_labels(name: str, given: object) -> list[Label]:
    """Convert an option's value, one label or several, to a list of plain Python labels."""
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
    """Invert `{new name: old labels}` to `{old label: new name}`, refusing an overlap."""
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
    """Return whether the truth and the predictions seem to name the same classes differently.

    Every case, or every negative, would then count as an error. With only two labels in all the
    answer is no, unless one is text and one a number: they may be one misclassified case.
    """
    truths, calls = set(truth), set(called)
    if not truths & calls:
        kinds = {isinstance(label, str) for label in truths | calls}
        return len(truths | calls) > 2 or len(kinds) > 1
    return (truths, calls) in (({0, 1}, {-1, 1}), ({-1, 1}, {0, 1}))


def distinct_labels(labels: Iterable[Label]) -> list[Label]:
    """Validate a list of classes: no label twice, and no more than `MOST_CLASSES`."""
    names = as_labels("labels", labels)
    if repeated := [label for label, times in Counter(names).items() if times > 1]:
        raise InputError(f"The label {quoted(repeated[0])} is listed twice. List each class once.")
    if len(names) > MOST_CLASSES:
        raise InputError(f"{len(names):,} classes are too many. The limit is {MOST_CLASSES:,}.")
    return names
