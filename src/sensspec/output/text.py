"""Format text and numbers for every output: escaping, abbreviations and digits."""

import math
import re
from bisect import bisect_right
from collections.abc import Collection, Iterable, Sequence
from itertools import accumulate

from rich.cells import cell_len

from sensspec.measures.measure import Measure, RiskMeasure
from sensspec.output.model import Grid
from sensspec.stats.estimate import Estimate
from sensspec.stats.rounding import number, percent

# Escape text, before each output applies its own escaping.

# Control characters, line separators, lone surrogates, non-characters that XML refuses, and the
# marks that reorder the text around them. Joiners are left alone: some scripts spell with them.
_INVISIBLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]",
)

_RTL_LETTER = (
    "\\u05d0-\\u05ff\\u0600-\\u065f\\u066e-\\u06ef\\u06fa-\\u08ff\\ufb1d-\\ufdff\\ufe70-\\ufefc"
)
# Words of a script that runs from right to left, up to the punctuation that parts two names.
RIGHT_TO_LEFT = re.compile(
    rf"[{_RTL_LETTER}](?:[\u0591-\u05c7\u200c\u200d\d '._-]*[{_RTL_LETTER}])*[\u0591-\u05c7]*"
)


def isolate_rtl(text: str) -> str:
    """Add direction marks, so that Arabic or Hebrew words do not reorder the numbers near them.

    Do not use it for a terminal, from which a name may be copied into the next command.
    """
    return RIGHT_TO_LEFT.sub("\u200e\\g<0>\u200e", text.replace("\u200e", ""))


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


# Format a measure's value and interval with as many digits as they need.


def format_value(measure: Measure, value: float, more: int = 0, sign: str = "%") -> str:
    """Format a measure's value, with `more` digits than usual. `sign` follows a percentage."""
    if measure.is_share:
        return percent(value, digits=1 + more, sign=sign)
    if isinstance(measure, RiskMeasure):  # let it print as 0 or 1, which are only its ideal values
        value = round(value, 6 + more)
    return number(value, digits=3 + more)


def extra_digits(measure: Measure, estimate: Estimate, limit: float | None = None) -> int:
    """Count the extra digits that tell the bounds from each other, and all from a `limit`."""
    ends = estimate.lower, estimate.upper
    more = next((m for m in range(5) if len({format_value(measure, x, m) for x in ends}) == 2), 0)
    if isinstance(measure, RiskMeasure) and measure.better == "lower" and 0 < estimate.upper < 0.01:
        more = max(more, min(-math.floor(math.log10(estimate.upper)) - 2, 6))  # as for a rare event
    if limit is None:
        return more
    others = [x for x in (estimate.value, *ends) if abs(x - limit) > 1e-12]
    clear = (
        m for m in range(more, 10) if all(_rounds_to_same_side(x, limit, 3 + m) for x in others)
    )
    return next(clear, more)


def _rounds_to_same_side(value: float, limit: float, decimals: int) -> bool:
    """Return whether `value`, once rounded, is still strictly on its own side of `limit`."""
    decimals -= 2 if abs(value) >= 10 else 0
    return (round(value, decimals) - limit) * math.copysign(1, value - limit) > 1e-13


def format_interval(measure: Measure, estimate: Estimate, more: int, sign: str = "%") -> str:
    """Format an interval as "lower to upper", with `more` digits than usual."""
    lower = format_value(measure, estimate.lower, more, "")
    return f"{lower} to {format_value(measure, estimate.upper, more, sign)}"


def value_text(measure: Measure, estimate: Estimate, limit: float | None, sign: str = "%") -> str:
    """Format a value to the digits of its interval, or more if it would seem to cross `limit`."""
    to_limit = extra_digits(measure, Estimate(estimate.value), limit)
    return format_value(
        measure, estimate.value, max(extra_digits(measure, estimate), to_limit), sign
    )
