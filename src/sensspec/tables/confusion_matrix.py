"""The public confusion matrix, for any number of classes."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from sensspec.counts.matrix import Matrix
from sensspec.design.sample import Sample
from sensspec.errors import InputError, listed, option, quoted, suggestion
from sensspec.measures import matrix_intervals
from sensspec.measures.catalogue import ACCURACY, OF_TABLE, SENSITIVITY, measure_named
from sensspec.measures.matrix_intervals import AVERAGES, Average
from sensspec.measures.settings import Interval, Settings
from sensspec.output.figures import draw
from sensspec.output.frame import free_title, table_as_frame
from sensspec.output.model import MatrixChart
from sensspec.stats.estimate import Estimate
from sensspec.tables.matrix_input import (
    RowsAre,
    checked_rows,
    nonzero_cells,
    rows_of_frame,
    rows_reversed,
)
from sensspec.tables.two_by_two import TwoByTwo, public_table
from sensspec.values.checks import checked_choice
from sensspec.values.labels import Label, label_order, merged_names
from sensspec.values.tensors import scalar

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_PRINTED = 20
_FindFault: TypeAlias = Callable[[Matrix], str | None]


class ConfusionMatrix:
    """How often each true class gets each prediction.

    `counts` is a square grid, whose classes are `labels` (0, 1, ... by default). A pandas frame
    brings its own, and its rows and columns are matched by them. Tools disagree on which way round
    the grid lies, so `rows` must say: `"truth"`, as in scikit-learn, or `"prediction"`, as in most
    textbooks. Matrices add (by label), compare and pickle.

    >>> counts = [[12, 102, 93], [112, 23, 77], [83, 92, 17]]
    >>> matrix = ConfusionMatrix(counts, rows="prediction", labels=["Troll2", "Gore", "Cool"])
    >>> matrix["Gore"]
    TwoByTwo(tp=23, fp=189, fn=194, tn=205)
    >>> matrix.merge({"Horror": ["Troll2", "Gore"]})["Horror"]
    TwoByTwo(tp=249, fp=170, fn=175, tn=17)
    """

    _fault_of: _FindFault | None = None  # set while its labels are in doubt

    def __init__(
        self, counts: Any, *, rows: RowsAre | None = None, labels: Iterable[Label] | None = None
    ) -> None:
        way = checked_rows(rows)
        names, row, column, count = nonzero_cells(counts, labels)
        if (stated := rows_of_frame(counts)) not in (None, way):
            raise InputError(
                f"{rows_reversed('The frame', stated, way).message} If its labels are wrong, give "
                "frame.to_numpy() with labels=."
            )
        truth, prediction = (row, column) if way == "truth" else (column, row)
        self._unchecked = Matrix(names, truth, prediction, Sample(count))

    @property
    def _matrix(self) -> Matrix:
        """The counts, to be read. A batch whose labels are in doubt can still be added."""
        if self._fault_of is not None:
            if fault := self._fault_of(self._unchecked):
                raise InputError(fault)
            self._fault_of = None
        return self._unchecked

    def _wrap(self, matrix: Matrix) -> Self:
        """Wrap a `Matrix` in an instance of this class, which may be a subclass."""
        other = type(self).__new__(type(self))
        other._unchecked = matrix
        return other

    @property
    def labels(self) -> tuple[Label, ...]:
        """The classes, in the order of the rows and columns."""
        return self._unchecked.labels

    @property
    def weighted(self) -> bool:
        """Whether the measures use sampling weights. The counts are whole cases either way."""
        return self._unchecked.weighted

    def _checked_label(self, label: Label) -> Label:
        label = cast(Label, scalar(label))
        if label not in self._matrix.position:
            hint = suggestion(label, map(str, self.labels)) if isinstance(label, str) else ""
            known = listed(map(quoted, self.labels))
            raise InputError(f"There is no class {quoted(label)}. The classes are {known}.{hint}")
        return label

    def __getitem__(self, label: Label) -> TwoByTwo:
        """Return the 2x2 table of this class against all the rest."""
        return public_table(self._matrix.against_rest(self._checked_label(label)))

    __iter__ = None  # or `__getitem__` would make the matrix look like a sequence

    def merge(self, groups: Mapping[Any, Iterable[Label]]) -> Self:
        """Return the matrix with each list of classes in `groups` joined under its new name."""
        names = {self._checked_label(old): new for old, new in merged_names(groups).items()}
        renamed = [names.get(label, label) for label in self.labels]
        labels, matrix = list(dict.fromkeys(renamed)), self._matrix
        return self._wrap(Matrix(labels, *matrix.recoded(renamed, labels), matrix.sample))

    def average(
        self,
        measure: str,
        average: Average,
        *,
        level: float = 0.95,
        interval: Interval = "wilson",
        seed: int = 0,
    ) -> Estimate:
        """Average the one-vs-rest `measure` of this name over all classes.

        The `average` is `macro` for the plain mean, `weighted` for the mean by true class size, or
        `micro` to pool the counts. A class that has cases but is never predicted counts with a PPV
        of 0. A class with no cases is left out where the measure needs them. The note says when
        either happens. The limits are at `level`: by `interval` if micro, else drawn with `seed`.

        >>> matrix = ConfusionMatrix([[8, 2], [45, 45]], rows="truth")
        >>> [f"{matrix.average('recall', kind):.2f}" for kind in ("macro", "micro")]
        ['0.65', '0.53']
        """
        checked_choice("average", average, AVERAGES)
        settings = Settings(level, interval, seed=seed)
        return matrix_intervals.average(
            measure_named(measure, OF_TABLE), self._matrix, average, settings
        )

    def accuracy(self, *, level: float = 0.95, interval: Interval = "wilson") -> Estimate:
        """Estimate the share classified correctly, with this kind of `interval` at `level`."""
        return ACCURACY.estimate(self._matrix, Settings(level, interval))

    def balanced_accuracy(self, *, level: float = 0.95, seed: int = 0) -> Estimate:
        """Estimate the classes' mean sensitivity, with limits at `level` drawn with `seed`."""
        return OF_TABLE["balanced_accuracy"].estimate(self._matrix, Settings(level, seed=seed))

    def kappa(self, *, level: float = 0.95, seed: int = 0) -> Estimate:
        """Estimate Cohen's (1960) kappa, with limits at `level` drawn with `seed`."""
        return OF_TABLE["kappa"].estimate(self._matrix, Settings(level, seed=seed))

    def mcc(self, *, level: float = 0.95, seed: int = 0) -> Estimate:
        """Estimate the Matthews correlation (Gorodkin 2004), with limits at `level` by `seed`."""
        return OF_TABLE["mcc"].estimate(self._matrix, Settings(level, seed=seed))

    def confusions(self, most: int | None = None) -> list[tuple[Label, Label, int]]:
        """List the `most` common errors, after any weighting, as (truth, prediction, count)."""
        return [(each.truth, each.prediction, each.count) for each in self._matrix.confusions(most)]

    def to_numpy(self, *, rows: RowsAre | None = None) -> NDArray[np.int64]:
        """Return the counts as an array, with `rows="truth"` or `rows="prediction"`."""
        return self._matrix.grid().T if checked_rows(rows) == "truth" else self._matrix.grid()

    def to_frame(self, backend: str = "pandas", *, rows: RowsAre | None = None) -> Any:
        """Return a data frame of truth, prediction and count, for each cell that has cases.

        With `rows="truth"` or `rows="prediction"` it is the square grid instead, whose row labels
        are the index in pandas, and else the first column. The `backend` is "pandas", "polars" or
        "pyarrow". Raises `InputError` if it is not installed.
        """
        labels = list(self.labels)
        if rows is None:
            cells = self._matrix.unclustered
            sides = {"truth": cells.truth, "prediction": cells.prediction}
            named = {name: [labels[i] for i in side] for name, side in sides.items()}
            return table_as_frame(named | {"count": cells.sample.count.tolist()}, backend)
        grid, titles = self.to_numpy(rows=rows), list(map(str, labels))
        first = free_title(rows, titles, ())
        columns = {first: labels, **dict(zip(titles, grid.T.tolist(), strict=True))}
        frame = table_as_frame(columns, backend)
        if backend != "pandas":
            return frame
        across = "prediction" if rows == "truth" else "truth"
        frame = frame.set_index(first).set_axis(labels, axis="columns")
        return frame.rename_axis(index=rows, columns=across)

    def plot(self, *, ax: "Axes | None" = None, label: str | None = None) -> "Axes":
        """Draw the matrix with predictions as rows, and return the Matplotlib axes.

        It is drawn on `ax` if that is given, and has `label` as its title.
        """
        return draw(MatrixChart(self._matrix), ax, label=label)

    def __add__(self, other: Self) -> Self:
        if not isinstance(other, ConfusionMatrix):
            return NotImplemented
        a, b = self._unchecked, other._unchecked
        a.sample.check_addable(b.sample)
        labels = list(dict.fromkeys(a.labels + b.labels))
        if len({isinstance(label, str) for label in labels}) > 1:
            raise InputError(
                f"The matrices mix text and number labels: {listed(map(quoted, labels))}. "
                f"Give both the same {option('labels')}."
            )
        if all(list(m.labels) == sorted(m.labels, key=label_order) for m in (a, b)):
            labels.sort(key=label_order)
        truth, prediction = np.hstack([m.recoded(m.labels, labels) for m in (a, b)])
        total = self._wrap(Matrix(labels, truth, prediction, Sample.joined([a.sample, b.sample])))
        total._fault_of = self._fault_of or other._fault_of
        return total

    def __radd__(self, other: int) -> Self:
        return self if other == 0 else NotImplemented

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ConfusionMatrix):
            return NotImplemented
        a, b = self._unchecked, other._unchecked
        if set(a.labels) != set(b.labels):
            return False
        b = Matrix(a.labels, *b.recoded(b.labels, a.labels), b.sample)
        mine, theirs = ([m.truth, m.prediction, m.sample.count] for m in (a, b))
        return np.array_equal(mine, theirs) and a.sample.weighs_as(b.sample)

    def __hash__(self) -> int:
        return hash(frozenset(self.labels))

    def __repr__(self) -> str:
        labels = listed(map(quoted, self.labels))
        return f"<ConfusionMatrix of {self._unchecked.cases:,} cases in {labels}>"

    def __str__(self) -> str:
        lines, shown, more = [repr(self)], self.labels, len(self.labels) - _MOST_PRINTED
        if more > 0:
            lowest = np.argsort(SENSITIVITY.of(self._matrix.masses), kind="stable")
            shown = tuple(shown[index] for index in lowest[:_MOST_PRINTED])
        else:
            lines += ["rows are predictions:", str(self._matrix.grid())]
        lines += [f"{quoted(label)}: {self[label]}".replace("\n", "\n  ") for label in shown]
        if more > 0:
            lines += [f"and {more:,} more, of no lower sensitivity"]
        return "\n".join(lines)


def public_matrix(matrix: Matrix, fault_of: _FindFault | None = None) -> ConfusionMatrix:
    """Wrap a matrix. If `fault_of` finds a fault, it is asked again of the sum that is read."""
    public = ConfusionMatrix.__new__(ConfusionMatrix)
    public._unchecked = matrix
    if fault_of is not None and fault_of(matrix):
        public._fault_of = fault_of
    return public


def unwrap_matrix(public: ConfusionMatrix) -> Matrix:
    return public._matrix
