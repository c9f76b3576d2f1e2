"""Pair the rows of a new release with those of the last one, by ID."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensspec.data.clean import rows_dropped, usable
from sensspec.data.rows import Coded, Rows
from sensspec.errors import InputError, counted, listed, option, quoted
from sensspec.kernels.ordering import positions_among
from sensspec.options import Missing
from sensspec.values.labels import Label, label_order
from sensspec.values.spelling import fold


def joined(new: Rows, old: Rows, missing: Missing) -> Rows:
    """The new rows, with the old truth and output beside them.

    A row that only one side can use is an error, or a model could pass by giving no answer.
    """
    sides = _Side(new, "new data", missing), _Side(old, "baseline", missing)
    here, there = (side.ids for side in sides)
    if here.dtype != there.dtype:  # one file may be typed
        here, there = (np.array(list(map(str, ids.tolist())), object) for ids in (here, there))
    places = positions_among(there, here)
    unclaimed = np.bincount(places[places >= 0], minlength=len(there)) == 0
    extras = here[places < 0], there[unclaimed]
    pairs = zip(sides, extras, strict=True)
    if faults := [f"{some_ids(ids)} in the {side.name} only" for side, ids in pairs if len(ids)]:
        after = ""
        if sides[0].unused or sides[1].unused:
            after = (
                f", after {sides[0].unused:,} new and {sides[1].unused:,} old rows were left out "
                "for a missing value or a weight of 0"
            )
        said = "; ".join(faults)
        raise InputError(f"The IDs do not match{after}: {said}. Give both the same cases.")
    # A new row that will be dropped gets any old one.
    index = np.full(len(new.counts), sides[1].entries[0])
    index[sides[0].entries] = sides[1].entries[places]
    labels = (coded.values for column, coded in new.coded.items() if column.is_label)
    known = {label for values in labels for label in values if label is not None}
    spelling = {fold(label): label for label in sorted(known, key=label_order)}

    def respelled(label: Label) -> Label:
        return spelling.get(fold(label), label)

    coded, loose = dict(new.coded), new.loose or old.loose
    for column, (codes, values) in old.coded.items():
        if column.is_label:
            if loose:
                values = [x if x in known or x is None else respelled(x) for x in values]
            coded[column] = Coded(codes[index], values)
    scores = {column: v[index] for column, v in old.numbers.items() if column.role == "score"}
    earlier = old.warnings + sides[1].warnings
    warnings = new.warnings + tuple(each.about("In the baseline") for each in earlier)
    numbers = {**new.numbers, **scores}
    return replace(new, coded=coded, numbers=numbers, loose=loose, warnings=warnings)


def ids_in(column: Coded) -> NDArray[Any]:
    """Each entry's ID: an array of integers if all are, and else of objects."""
    values: list[Any] = [0 if value is None else value for value in column.values]
    small = set(map(type, values)) == {int} and -(2**63) <= min(values) <= max(values) < 2**63
    array = np.array(values, np.int64 if small else object)
    return array.take(column.codes)


def some_ids(ids: NDArray[Any]) -> str:
    return f"{counted(len(ids), 'ID')} ({listed(map(quoted, ids.tolist()), most=3)})"


class _Side:
    """The `entries` that can be used, and their `ids`, which are all different."""

    def __init__(self, rows: Rows, name: str, missing: Missing) -> None:
        weighty, kept = usable(rows, missing)
        self.name = name
        self.entries = np.arange(len(rows.counts)) if kept is None else np.flatnonzero(kept)
        counts = rows.counts[self.entries]
        self.unused = int(rows.counts.sum() - counts.sum())
        dropped = self.unused - (0 if weighty is None else int(rows.counts[~weighty].sum()))
        self.warnings = (rows_dropped(dropped, int(rows.counts.sum())),) if dropped else ()
        if not len(counts):
            raise InputError(f"No row of the {name} is left: each is incomplete or counts as 0.")
        self.ids = next(ids_in(v) for c, v in rows.coded.items() if c.role == "id")[self.entries]
        repeated = (positions_among(self.ids, self.ids) != np.arange(len(counts))) | (counts > 1)
        if repeated.any():
            twice = np.array(list(dict.fromkeys(self.ids[repeated].tolist())), object)
            raise InputError(
                f"The {name} repeats {some_ids(twice)}. Give {option('id')} a column that names "
                "each case once."
            )
