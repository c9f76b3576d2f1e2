"""Who read each case, and the faults that a reader study can have."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sensspec.design.sample import Sample
from sensspec.errors import InputError, Notice, counted, listed, option, quoted
from sensspec.kernels.counting import Codes
from sensspec.values.labels import Label

_FEWEST_OF_A_CLASS = 2


@dataclass(frozen=True, eq=False)
class Readings:
    """For each entry, the position of its `reader` among the `readers`, and its `case`."""

    reader: Codes
    readers: Sequence[Label | None]
    case: Codes

    def take(self, index: Codes) -> Self:
        return replace(self, reader=self.reader[index], case=self.case[index])

    def by_reader(self) -> Iterator[tuple[Label | None, Codes]]:
        """Yield each reader who has entries, with their positions in the order of the cases."""
        order = np.lexsort((self.case, self.reader))
        found, starts = np.unique(self.reader[order], return_index=True)
        names = (self.readers[code] for code in found.tolist())
        return zip(names, np.split(order, starts[1:]), strict=True)

    @property
    def first_of_each_case(self) -> Codes:
        return np.unique(self.case, return_index=True)[1]


def check_readings(readings: Readings, truth: Codes, sample: Sample) -> None:
    """Refuse rows that are not one reading each, or that disagree about a case."""
    if len(readings.readers) < 2:
        raise InputError(
            f"{option('reader')} names only one reader. Give it a column that names two or more."
        )
    _, first, case = np.unique(readings.case, return_index=True, return_inverse=True)
    pairs = np.unique(readings.reader.astype(np.int64) * len(first) + case)
    if repeats := sample.cases - len(pairs):
        raise InputError(
            f"A reader has the same {option('id')} again in {counted(repeats, 'row')}. Give a row "
            "for each reader and case, with a column for each test or modality; or keep one "
            f"reading of each with {option('where')}."
        )
    if len(pairs) == len(first):
        raise InputError(
            f"No two readers have the same {option('id')}. Give it a column that names a case "
            f"alike for every reader. If each case was read only once, drop {option('reader')} "
            f"and {option('id')}, and give the readers as {option('cluster')}."
        )
    of_a_case = {"truth": truth, "cluster": sample.cluster, "weight": sample.weight}
    for what, values in of_a_case.items():
        if values is not None and (differing := set(case[values != values[first][case]].tolist())):
            raise InputError(
                f"The {what} differs between readers in {counted(len(differing), 'case')}. Give "
                f"each case one {what}, and {option('id')} a column that names it alike for every "
                "reader."
            )
    if np.count_nonzero(np.bincount(truth[first]) >= _FEWEST_OF_A_CLASS) < 2:
        raise InputError("A reader study needs at least two cases in each of two classes.")


def about_readings(readings: Readings) -> Iterator[Notice]:
    """Say which readers did not read every case, as rows may have been lost."""
    cases, read = len(readings.first_of_each_case), np.bincount(readings.reader).tolist()
    pairs = zip(readings.readers, read, strict=True)
    if some := [f"{quoted(name)} read {size:,}" for name, size in pairs if size < cases]:
        yield Notice(
            "not_fully_crossed",
            f"Of the {cases:,} cases, reader {listed(some, most=4)}. A mean counts its readers "
            "alike. It holds if the design, and not the difficulty of a case, decided who "
            "read it.",
        )
