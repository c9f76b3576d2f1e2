"""The result of a list of errors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sensspec.counts.matrix import Matrix
from sensspec.counts.models import Model
from sensspec.counts.table import Table
from sensspec.data.mistakes import ErrorTotal, Kind, Misclassification
from sensspec.inference.analysis import AnalysisSettings
from sensspec.inference.slices import Slice
from sensspec.jobs.result import Result
from sensspec.measures.catalogue import Estimates
from sensspec.output.frame import Columns, free_title, table_as_csv, table_as_frame
from sensspec.values.checks import Direction, Threshold
from sensspec.values.labels import Label


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ErrorList(Result):
    """The cases that a model gets wrong, and where. The attributes are the keys of its JSON.

    Where cases have several labels, `labels` has the totals of each.
    """

    command = "errors"

    threshold: Threshold | Any
    direction: Direction | None
    measures: Estimates
    totals: Mapping[Kind, ErrorTotal]
    labels: Mapping[Label, Mapping[Kind, ErrorTotal]] | Any
    errors: tuple[Misclassification, ...]
    slices: tuple[Slice, ...]
    slices_tried: Mapping[str, int]
    _analysis: AnalysisSettings
    _model: Model
    _counts: Table | Matrix
    _columns: Sequence[str]
    _too_small: int
    _top: int | None
    _has_frequency: bool
    _from_confidence: bool

    def to_frame(self, backend: str = "pandas") -> Any:
        """Return a row for each error, in a frame of this `backend`: pandas, polars or pyarrow."""
        return table_as_frame(self._table(), backend)

    def _restore(self) -> None:
        columns = list(self.errors[0].columns) if self.errors else []
        vars(self).update(_columns=columns, _has_frequency=self.input.cases != self.input.used)

    def _as_csv(self) -> str:
        return table_as_csv(self._table())

    def _table(self) -> Columns:
        own = ["kind", "row", "truth", "prediction", "score", *["cases"] * self._has_frequency]
        own += ["label"] if self.labels else []
        table = {name: [getattr(each, name) for each in self.errors] for name in own}
        for name in self._columns:
            title = free_title(name, table, self._columns)
            table[title] = [each.columns[name] for each in self.errors]
        return table
