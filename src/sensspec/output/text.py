"""Prepare text for every output: escaping, direction and abbreviations."""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import accumulate

from rich.cells import cell_len

from sensspec.output.model import Grid

# Escape text, before each output applies its own escaping.

# Control characters, line separators, lone surrogates, non-characters that XML refuses, and the
# marks that reorder the text around them. Joiners are left alone: some scripts spell with them.
_INVISIBLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]",
)

_RTL_LETTER = (
    "\\u05d0-\\u05ff\\u0600-\\u065f\\u066e-\\u06ef\\u06fa-\\u08ff\\ufb1d-\\ufdff\\ufe70-\\ufefc"
)
_HAS_RTL = re.compile(f"[{_RTL_LETTER}]")
# Words of a script that runs from right to left, up to the punctuation that parts two names.
_RTL_WORDS = (
    rf"[{_RTL_LETTER}](?:[\u0591-\u05c7\u200c\u200d\d '._-]*[{_RTL_LETTER}])*[\u0591-\u05c7]*"
)
_LEFT_TO_RIGHT_MARK, _END_OF_EMBEDDING = "\u200e", "\u202c"
_EMBEDDINGS = {"ltr": "\u202a", "rtl": "\u202b"}
_RTL_NAMES: ContextVar[tuple[str, ...]] = ContextVar("names", default=())


@contextmanager
def names_kept_whole(names: Iterable[object]) -> Iterator[None]:
    """Inside this context, isolate each of these names as a whole, with its digits and signs."""
    own = (escape_controls(x) for x in names if isinstance(x, str) and _HAS_RTL.search(x))
    token = _RTL_NAMES.set(tuple(sorted({*own, *_RTL_NAMES.get()}, key=len, reverse=True)))
    try:
        yield
    finally:
        _RTL_NAMES.reset(token)


def split_at_rtl(text: str, *, is_name: bool = False) -> list[str]:
    """Split text so that every second part is a name, or else words, in a right-to-left script.

    Text that `is_name`, such as a cell or a label, may be one that no context has announced.
    """
    if not _HAS_RTL.search(text):
        return [text]
    names = [name for name in _RTL_NAMES.get() if name in text]
    if is_name and not names:
        names = sorted(filter(_HAS_RTL.search, text.split(" / ")), key=len, reverse=True)
    whole = (rf"(?<![{_RTL_LETTER}]){re.escape(name)}(?![{_RTL_LETTER}])" for name in names)
    return re.split(f"({'|'.join([*whole, _RTL_WORDS])})", text)


def isolate_rtl(text: str, *, is_name: bool = False) -> str:
    """Add direction marks, so that an Arabic or Hebrew name and its neighbours keep their order.

    An embedding between two marks acts as an isolate, which Word would draw as a box. Do not use it
    for a terminal, from which a name may be copied into the next command.
    """
    parts = split_at_rtl(text, is_name=is_name)
    for at in range(1, len(parts), 2):
        first = next((x for x in parts[at] if x.isalpha()), "")
        start = _EMBEDDINGS["rtl" if _HAS_RTL.match(first) else "ltr"]
        parts[at] = (
            _LEFT_TO_RIGHT_MARK + start + parts[at] + _END_OF_EMBEDDING + _LEFT_TO_RIGHT_MARK
        )
    return "".join(parts)


def escape_controls(text: str) -> str:
    r"""Spell out the characters that would act on a terminal instead of showing in it.

    >>> print(escape_controls("\x1b[2Jtwo\nlines"))
    \x1b[2Jtwo\nlines
    """
    return _INVISIBLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def text_columns(grid: Grid) -> list[tuple[str, list[str]]]:
    """Return each column's alignment and cells, header first, without columns of pictures."""
    return [
        (align, [escape_controls(cell) if isinstance(cell, str) else "" for cell in cells])
        for align, *cells in zip(grid.align, grid.header, *grid.rows, strict=True)
        if any(cell and isinstance(cell, str) for cell in cells[1:])
        or all(isinstance(cell, str) for cell in cells)
    ]


# Abbreviate long labels to the words that tell them apart.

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
