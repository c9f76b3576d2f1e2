"""The table of any number of classes."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from sensspec.errors import InputError, listed, option, quoted, suggestion
from sensspec.stats.estimate import Estimate
from sensspec.stats.sample import Codes, Sample
from sensspec.tables.counts import check_addable, checked_total
from sensspec.tables.estimation import cell_of
from sensspec.tables.labels import Label, label_order, merged_names
from sensspec.tables.matrix_measures import AVERAGES, Margins
from sensspec.tables.measures import MEASURES, measure_named
from sensspec.tables.orientation import rows_of_frame, rows_reversed
from sensspec.tables.settings import Settings, checked_choice
from sensspec.tables.tensors import scalar
from sensspec.tables.two_by_two import TwoByTwo
from sensspec.tables.typed_matrix import Rows, checked_rows, typed_cells

_MOST_PRINTED = 20


class ConfusionMatrix:
    """How often each true class gets each prediction.

    Tools disagree on which way round the matrix lies, so `rows` must say: `"truth"`, as in
    scikit-learn, or `"prediction"`, as in most textbooks. A pandas frame brings its own labels,
    and its rows and columns are matched by them. Matrices add (by label), compare and pickle.

    >>> counts = [[12, 102, 93], [112, 23, 77], [83, 92, 17]]
    >>> matrix = ConfusionMatrix(counts, rows="prediction", labels=["Troll2", "Gore", "Cool"])
    >>> matrix["Gore"]
    TwoByTwo(tp=23, fp=189, fn=194, tn=205)
    >>> matrix.merge({"Horror": ["Troll2", "Gore"]})["Horror"]
    TwoByTwo(tp=249, fp=170, fn=175, tn=17)
    """

    def __init__(
        self, counts: Any, *, rows: Rows | None = None, labels: Iterable[Label] | None = None
    ) -> None:
        way = checked_rows(rows)
        names, row, column, count = typed_cells(counts, labels)
        if (stated := rows_of_frame(counts)) not in (None, way):
            warnings.warn(rows_reversed("The frame", stated, way).message, stacklevel=2)
        truth, prediction = (row, column) if way == "truth" else (column, row)
        self._fill(names, truth, prediction, Sample(count))

    @classmethod
    def _of(cls, labels: Sequence[Label], truth: Codes, prediction: Codes, sample: Sample) -> Self:
        matrix = cls.__new__(cls)
        matrix._fill(labels, truth, prediction, sample)
        return matrix

    def _fill(self, labels: Sequence[Label], truth: Codes, called: Codes, sample: Sample) -> None:
        # Only the cells that hold cases are kept: 10,000 classes have 100 million.
        size = len(labels)
        cell, self._sample = sample.pooled(truth.astype(np.int64) * size + called, size * size)
        self._truth, self._prediction = np.divmod(cell, size)
        self._labels = tuple(labels)
        self._occur = np.bincount(np.concatenate([self._truth, self._prediction]), None, size) > 0
        checked_total(float(self._sample.count.sum(dtype=np.float64)))

    @property
    def labels(self) -> tuple[Label, ...]:
        """The classes, in the order of the rows and columns."""
        return self._labels

    @property
    def weighted(self) -> bool:
        """Whether the measures use sampling weights. The counts are whole cases either way."""
        return self._sample.weight is not None

    @cached_property
    def _index(self) -> dict[Label, int]:
        return {label: index for index, label in enumerate(self._labels)}

    @cached_property
    def _margins(self) -> Margins:
        return Margins(self._truth, self._prediction, self._sample, len(self._labels), self._occur)

    def _beside(self, others: Iterable["ConfusionMatrix"]) -> Self:
        """This matrix, to be averaged over the same classes as others with the same labels."""
        matrix = self._of(self._labels, self._truth, self._prediction, self._sample)
        matrix._occur = np.logical_or.reduce([self._occur, *(other._occur for other in others)])
        return matrix

    def _position(self, label: Label) -> int:
        label = scalar(label)
        if label not in self._index:
            hint = suggestion(str(label), map(str, self._labels)) * isinstance(label, str)
            known = listed(map(quoted, self._labels))
            raise InputError(f"There is no class {quoted(label)}. The classes are {known}.{hint}")
        return self._index[label]

    def __getitem__(self, label: Label) -> TwoByTwo:
        """This class against all the rest."""
        index = self._position(label)
        if self._sample.cluster is None:
            return TwoByTwo._of(np.arange(4), self._margins.sample_of(index))
        return TwoByTwo._of(cell_of(self._truth == index, self._prediction == index), self._sample)

    def _right_and_wrong(self) -> TwoByTwo:
        """A table with the same accuracy, for code that compares 2x2 tables."""
        right = self._truth == self._prediction
        return TwoByTwo._of(cell_of(np.ones_like(right), right), self._sample)

    __iter__ = None  # or `__getitem__` would make the matrix look like a sequence

    def merge(self, groups: Mapping[Label, Iterable[Label]]) -> Self:
        """The matrix with each list of classes joined under a new name."""
        names = merged_names(groups)
        for member in names:
            self._position(member)
        renamed = [names.get(label, label) for label in self._labels]
        labels = list(dict.fromkeys(renamed))
        return self._of(labels, *self._recoded(renamed, labels), self._sample)

    def _recoded(self, old: Sequence[Label], new: Sequence[Label]) -> tuple[Codes, Codes]:
        position = {label: index for index, label in enumerate(new)}
        codes = np.array([position[label] for label in old])
        return codes[self._truth], codes[self._prediction]

    def average(
        self,
        measure: str,
        average: Literal["macro", "micro", "weighted"],
        *,
        level: float = 0.95,
        interval: str = "wilson",
        seed: int = 0,
    ) -> Estimate:
        """A measure over all classes, each taken against the rest.

        `macro` is the plain mean, `weighted` the mean by true class size, and `micro` pools the
        counts. A class that has cases but is never predicted counts with a PPV of 0. A class with
        no cases is left out where the measure needs them. The note says when either happens.

        >>> matrix = ConfusionMatrix([[8, 2], [45, 45]], rows="truth")
        >>> [f"{matrix.average('recall', kind):.2f}" for kind in ("macro", "micro")]
        ['0.65', '0.53']
        """
        kind = checked_choice("average", average, AVERAGES)
        settings = Settings(level, interval, seed=seed)
        return self._margins.averages([measure_named(measure)], kind, settings)[0]

    def accuracy(self, *, level: float = 0.95, interval: str = "wilson") -> Estimate:
        """The share of cases that get their true class."""
        return self._margins.accuracy(Settings(level, interval))

    def balanced_accuracy(self, *, level: float = 0.95, seed: int = 0) -> Estimate:
        """The mean of the classes' sensitivities."""
        return self.average("sensitivity", "macro", level=level, seed=seed)

    def kappa(self, *, level: float = 0.95, seed: int = 0) -> Estimate:
        """Agreement beyond chance (Cohen 1960); undefined when all is one class."""
        return self._margins.agreement(MEASURES["kappa"], Settings(level, seed=seed))

    def mcc(self, *, level: float = 0.95, seed: int = 0) -> Estimate:
        """The correlation of truth and prediction (Gorodkin 2004), if both of them vary."""
        return self._margins.agreement(MEASURES["mcc"], Settings(level, seed=seed))

    def confusions(self, most: int | None = None) -> list[tuple[Label, Label, int]]:
        """Mistakes as (truth, prediction, count), the most common first, after any weighting."""
        return [(truth, called, count) for truth, called, count, _ in self._mistakes(most)]

    def _mistakes(self, most: int | None) -> list[tuple[Label, Label, int, float]]:
        """The confusions, each with its share of all the cases."""
        size, labels = len(self._labels), self._labels
        unclustered = replace(self._sample, cluster=None, clusters=0)
        cell, pooled = unclustered.pooled(self._truth * size + self._prediction, size * size)
        wrong = np.flatnonzero(cell // size != cell % size)
        wrong = wrong[np.argsort(-pooled.mass[wrong], kind="stable")[:most]]
        total = pooled.mass.sum()
        return [
            (
                labels[cell[i] // size],
                labels[cell[i] % size],
                int(pooled.count[i]),
                float(pooled.mass[i] / total),
            )
            for i in wrong
        ]

    def to_numpy(self, *, rows: Rows | None = None) -> NDArray[np.int64]:
        """The counts, with `rows="truth"` or `rows="prediction"`."""
        counts = np.zeros((len(self._labels),) * 2, np.int64)
        np.add.at(counts, (self._truth, self._prediction), self._sample.count)
        return counts if checked_rows(rows) == "truth" else counts.T

    def __add__(self, other: Self) -> Self:
        if not isinstance(other, ConfusionMatrix):
            return NotImplemented
        a, b = self._sample, other._sample
        check_addable((self.weighted, other.weighted), bool(a.clusters + b.clusters))
        labels = list(dict.fromkeys(self._labels + other._labels))
        if len({isinstance(label, str) for label in labels}) > 1:
            raise InputError(
                f"The matrices mix text and number labels: {listed(map(quoted, labels))}. "
                f"Give both the same {option('labels')}."
            )
        if all(list(m._labels) == sorted(m._labels, key=label_order) for m in (self, other)):
            labels.sort(key=label_order)
        truth, prediction = np.hstack([m._recoded(m._labels, labels) for m in (self, other)])
        return self._of(labels, truth, prediction, a.joined(b))

    def __radd__(self, other: int) -> Self:
        return self if other == 0 else NotImplemented

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ConfusionMatrix):
            return NotImplemented
        if set(self._labels) != set(other._labels):
            return False
        same = self._of(self._labels, *other._recoded(other._labels, self._labels), other._sample)
        mine, theirs = ([m._truth, m._prediction, m._sample.count] for m in (self, same))
        return np.array_equal(mine, theirs) and self._sample.weighs_as(same._sample)

    def __hash__(self) -> int:
        return hash(frozenset(self._labels))

    def __repr__(self) -> str:
        cases = int(self._sample.count.sum())
        return f"<ConfusionMatrix of {cases:,} cases in {listed(map(quoted, self._labels))}>"

    def __str__(self) -> str:
        lines = [repr(self)]
        if len(self._labels) <= _MOST_PRINTED:
            lines += ["rows are predictions:", str(self.to_numpy(rows="prediction"))]
        shown = self._labels
        if len(shown) > _MOST_PRINTED:
            lowest = np.argsort(MEASURES["sensitivity"].of(self._margins.cells), kind="stable")
            shown = tuple(shown[index] for index in lowest[:_MOST_PRINTED])
        for label in shown:
            lines += [f"{quoted(label)}: {self[label]}".replace("\n", "\n  ")]
        if len(self._labels) > _MOST_PRINTED:
            lines += [f"and {len(self._labels) - _MOST_PRINTED:,} more, of no lower sensitivity"]
        return "\n".join(lines)
