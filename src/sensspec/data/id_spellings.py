"""IDs that a spreadsheet changed: match those that are certain, and describe the others."""

import re
from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from sensspec.data.rows import BETWEEN_ID_PARTS, as_bytes, plain_ids
from sensspec.errors import quoted
from sensspec.kernels.ordering import positions_among
from sensspec.values.labels import normalized_text

_NUMBER = re.compile(r"(-?)0*(\d+)(?:[.,](\d*?)0*)?")
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?e\+\d+", re.IGNORECASE)
_MOST_COMPARED = 1_000


def _key(text: bytes) -> tuple[str, ...]:
    """Return an ID without its letter case, and without the zeros that a number may lose."""
    parts = (
        normalized_text(x.decode(errors="surrogatepass")) for x in text.split(BETWEEN_ID_PARTS)
    )
    numbers = ((part, _NUMBER.fullmatch(part)) for part in parts)
    return tuple(f"{found[1]}{found[2]}.{found[3] or ''}" if found else x for x, found in numbers)


def respellings(known: NDArray[Any], own: NDArray[Any]) -> dict[bytes, bytes]:
    """Map each of a source's `own` IDs that is another spelling of a `known` one to that one.

    If either source tells any two IDs apart by spelling alone, then spelling has a meaning, and no
    ID is mapped.
    """
    if known.dtype.kind == "i" or not len(strays := own[positions_among(known, own) < 0]):
        return {}
    spare = {_key(x): x for x in known[positions_among(own, known) < 0].tolist()}
    changes = {
        x: spare[key] for x in (strays.tolist() if spare else ()) if (key := _key(x)) in spare
    }
    for ids in (set(each.tolist()) for each in (known, own)) if changes else ():
        if len(set(map(_key, ids))) < len(ids):
            return {}
    return changes


def respelled(ids: NDArray[Any], changes: Mapping[bytes, bytes]) -> NDArray[Any]:
    return as_bytes([changes.get(x, x) for x in ids.tolist()]) if len(ids) else ids


def describe_difference(these: NDArray[Any], those: NDArray[Any]) -> str:
    """Say how two sources' unmatched IDs differ, if they seem to name the same cases."""
    if not (len(these) and len(those)) or these.dtype.kind == "i":
        return ""
    ours, theirs = ([*map(str, plain_ids(x[:_MOST_COMPARED]))] for x in (these, those))
    if rounded := next(filter(_ROUNDED.fullmatch, ours + theirs), None):
        return (
            f" An ID such as {quoted(rounded)} is a long number that a spreadsheet rounded, and "
            "its digits are lost. Export the IDs again, as text."
        )
    by_key = {_key(x.encode(errors="surrogatepass")): x for x in theirs}
    for text in ours:
        if other := by_key.get(_key(text.encode(errors="surrogatepass"))):
            return (
                f" {quoted(text)} and {quoted(other)} differ only in zeros or letter case. Such "
                "IDs are joined only if no source has two spellings of one, and not in lazy frames."
            )
    for longer, shorter in (ours, theirs), (theirs, ours):
        cores = {_core(x): x for x in longer}
        for text in shorter:
            other = cores.get(_core(text))
            if other and _core(text) and _without_zeros(text) in _without_zeros(other):
                return f" {quoted(other)} and {quoted(text)} differ only in a prefix or a suffix."
    return ""


def _core(text: str) -> tuple[int, ...]:
    """Return the numbers in an ID."""
    return tuple(map(int, re.findall(r"\d{1,100}", text)))


def _without_zeros(text: str) -> str:
    return re.sub(r"(?<!\d)0+(?=\d)", "", normalized_text(text))
