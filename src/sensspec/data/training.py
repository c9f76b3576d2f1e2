"""Which fitted model made each prediction: that of a run, of a fold, or of a fold in a run."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sensspec.data.rows import Coded
from sensspec.errors import InputError, Notice, Stop, counted, option
from sensspec.kernels.counting import Codes
from sensspec.values.labels import Label


@dataclass(frozen=True, eq=False)
class Training:
    """Each entry's `run` and `fold`, of which one may be absent, and any code of its `case`."""

    run: Coded | None
    fold: Coded | None
    case: Codes | None

    def take(self, index: Codes) -> Self:
        run, fold = (x and x._replace(codes=x.codes[index]) for x in (self.run, self.fold))
        case = None if self.case is None else self.case[index]
        return replace(self, run=run, fold=fold, case=case)

    def parts(self) -> Iterator[tuple[Label | None, Codes]]:
        """Yield each run that has entries with the indices of those; with no runs, each fold."""
        codes, names = self.run or self.fold or Coded(np.zeros(0, np.uint8), [])
        order = np.argsort(codes, kind="stable")
        found, starts = np.unique(codes[order], return_index=True)
        return zip((names[x] for x in found.tolist()), np.split(order, starts[1:]), strict=True)

    @property
    def within_a_part(self) -> "Training | None":
        """What is left to tell apart in one of the `parts`: the folds of a run."""
        return replace(self, run=None) if self.run and self.fold else None

    def each_case_once(self, count: NDArray[np.int64]) -> Codes:
        """Return the index of one entry for each case. With no IDs, those of the largest run."""
        if self.run is None:
            return np.arange(len(count))
        if self.case is not None:
            return np.unique(self.case, return_index=True)[1]
        return np.flatnonzero(self.run.codes == np.bincount(self.run.codes, count).argmax())

    def check(self, truth: Codes) -> None:
        """Refuse a column that tells no models apart, and runs that disagree about a case."""
        for name, coded in ("run", self.run), ("fold", self.fold):
            if coded and len(coded.values) < 2:
                raise InputError(
                    f"{option(name)} names only one {name}. Drop it, or give it a column that "
                    "names two or more."
                )
        if self.run is None or self.case is None:
            return
        _, first, case = np.unique(self.case, return_index=True, return_inverse=True)
        if differing := len(np.unique(case[truth != truth[first][case]])):
            raise InputError(
                f"The truth differs between runs in {counted(differing, 'case')}. Give "
                f"{option('id')} a column that names a case alike in every run, or drop it."
            )
        if len(first) == len(case):
            raise InputError(
                f"No two runs have the same {option('id')}. If these are the folds of "
                f"cross-validation, give them as {option('fold')}; else drop {option('id')}."
            )


def about_repeated_ids(
    case: Codes, rows: NDArray[np.int64], training: Training | None
) -> list[Notice]:
    """Return a stop if an ID comes again, other than in another run. `rows` are each entry's."""
    run = training and training.run
    key = case.astype(np.int64) * len(run.values) + run.codes if run else case
    if not (repeats := int(rows.sum()) - len(np.unique(key[rows > 0]))):
        return []
    of_runs = "" if run else f"If they come from several seeds or repeats, give {option('run')}. "
    message = (
        f"An ID comes again{' in the same run' if run else ''} in {counted(repeats, 'row')}. Taken "
        f"as separate cases, such rows make the intervals too narrow. {of_runs}If one patient or "
        f"customer has several cases, give that column as {option('cluster')}. If the rows are of "
        f"several models, keep one with {option('where')}, or give compare the {option('model')}."
    )
    return [Stop("ids_repeated", message, "Rows that share an ID are counted as separate cases.")]
