"""Abbreviate long labels to the words that tell them apart."""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterable, Sequence
from itertools import accumulate

from rich.cells import cell_len

_WORD = re.compile(r"[^\W_]{1,14}[\W_]?|[\W_]")
_ELLIPSIS = "…"


def abbreviate(label: str, others: Iterable[str], width: int) -> str:
    """Shorten `label` to `width`, or as near as it can get without matching one of the `others`.

    >>> labels = [f"gradient_boosting_{x}_tuned_probability" for x in ("v1", "v2")]
    >>> [abbreviate(label, labels, 24) for label in labels]
    ['…v1_tuned_probability', '…v2_tuned_probability']
    """
    if cell_len(label) <= width:
        return label
    words = _WORD.findall(label)
    ends, last = list(accumulate(map(len, words))), len(words) - 1
    kept: set[int] = set()
    rivals = [each for each in others if each != label]
    while rivals:
        shared = max(_common_prefix_length(label, each) for each in rivals)
        at = min(bisect_right(ends, shared), last)
        kept.add(min(set(range(len(words))) - kept, key=lambda index: abs(index - at)))
        parts = _kept_runs(words, kept)
        rivals = [each for each in rivals if _could_abbreviate(parts, each)]
    anchors = {0, last, *kept}
    near = (
        index + step
        for distance in range(1, width)
        for index in sorted(anchors)
        for step in (-distance, distance)
    )
    for index in (last, 0, *near):
        is_joined = index in (0, last) or (0 < index < last and kept & {index - 1, index + 1})
        if is_joined and cell_len(_ELLIPSIS.join(_kept_runs(words, kept | {index}))) <= width:
            kept.add(index)
    return _ELLIPSIS.join(_kept_runs(words, kept or {0}))


def _common_prefix_length(label: str, other: str) -> int:
    differing = (at for at, (a, b) in enumerate(zip(label, other, strict=False)) if a != b)
    return next(differing, min(len(label), len(other)))


def _kept_runs(words: Sequence[str], kept: Collection[int]) -> list[str]:
    """Join the `kept` words into runs. An end that is cut off is marked by an empty run."""
    parts, following = [""], 0
    for index in (*sorted(kept), len(words)):
        if index != following:
            parts.append("")
        parts[-1] += "".join(words[index : index + 1])
        following = index + 1
    return parts


def _could_abbreviate(parts: Sequence[str], label: str) -> bool:
    """Return whether these runs of words, with gaps between them, also match `label`."""
    if len(parts) == 1:
        return parts[0] == label
    place = len(parts[0])
    for part in parts[1:-1]:
        if (place := label.find(part, place)) < 0:
            return False
        place += len(part)
    return label.startswith(parts[0]) and label[place:].endswith(parts[-1])
