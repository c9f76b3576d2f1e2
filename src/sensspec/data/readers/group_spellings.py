"""One spelling for each group and each cluster, whatever the source."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from sensspec.data.columns import MOST_GROUPS, UNITS, Column
from sensspec.data.rows import Coded, Rows
from sensspec.errors import Notice, listed, quoted
from sensspec.values.labels import alike_spellings


def respelled(rows: Rows) -> Rows:
    """Return the rows with each group, slice and cluster in its commonest spelling."""
    coded, warnings = dict(rows.coded), list(rows.warnings)
    for column, (codes, values) in rows.coded.items():
        is_named_slice = column.role == "slice" and len(values) <= MOST_GROUPS
        if column.role not in ("by", *UNITS) and not is_named_slice:
            continue
        merged, doubtful = alike_spellings(x for x in values if isinstance(x, str))
        names: dict[object, str] = {}
        if merged:
            sizes: dict[object, float] = {}
            for value, size in zip(
                values, np.bincount(codes, rows.counts, len(values)).tolist(), strict=True
            ):
                sizes[value] = sizes.get(value, 0) + size
            for spellings in merged:
                usual = min(spellings, key=lambda text: (-sizes[text], len(text), text))
                names |= dict.fromkeys(spellings, usual)
            coded[column] = Coded(codes, [names.get(value, value) for value in values])
        warnings += _notices(column, names, [] if is_named_slice else doubtful)
    return replace(rows, coded=coded, warnings=tuple(warnings))


def _notices(
    column: Column, names: Mapping[object, str], doubtful: Sequence[Sequence[str]]
) -> Iterator[Notice]:
    lead = f"{column.title} has values that differ only in spelling"
    if readings := sorted(f"{quoted(x)} as {quoted(new)}" for x, new in names.items() if x != new):
        yield Notice(
            "groups_alike", f"{lead}. They are merged, reading {listed(readings, most=5)}."
        )
    if doubtful:
        sets = sorted(listed(map(quoted, sorted(each))) for each in doubtful)
        yield Notice(
            "groups_alike",
            f"{lead}, but may be different codes, and are kept apart: {'; '.join(sets[:3])}. If "
            "they are one, spell them alike.",
        )
