"""The result of a table of several tests."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sensspec.counts.models import has_calls
from sensspec.data.evidence import Input
from sensspec.data.groups import GroupKey
from sensspec.inference.analysis import AnalysisSettings
from sensspec.jobs.result import Result
from sensspec.jobs.summary import Summary
from sensspec.measures.measure import Measure
from sensspec.output.frame import Row
from sensspec.prose.wording import group_name
from sensspec.stats.estimate import Estimate
from sensspec.values.labels import Label, unnamed


@dataclass(frozen=True, eq=False, repr=False)
class Subgroup(Summary):
    """One test at one cut-off, in the group whose values in the columns are `by`."""

    by: GroupKey


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TableRow(Summary):
    """The test in the column `name`, positive by a `rule` such as `>=5`; a plain score has none.

    `used` counts the rows analysed, and `dropped` those left out for a missing value. A cut-off
    that `is_best` was chosen on these data, which flatters its estimates.
    """

    name: str
    rule: str | Any
    used: int
    dropped: int
    groups: tuple[Subgroup, ...]
    is_best: bool = False
    _resampled: Mapping[str, Estimate] | None = None
    _input: Input
    _test: int
    _negative: Sequence[Label]

    @property
    def _has_calls(self) -> bool:
        return has_calls(self._model)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class AccuracyTable(Result):
    """Several tests and cut-offs, a row for each. The attributes are the keys of its JSON."""

    command = "table"

    tests: tuple[TableRow, ...]
    _analysis: AnalysisSettings
    _show: Sequence[Measure]
    _truth: str | None

    def _rows(self) -> Iterator[Row]:
        for row in self.tests:
            name = f"{unnamed(row.name)}{row.rule or ''}"
            yield from row._rows(model=name)
            for group in row.groups:
                yield from group._rows(model=name, group=group_name(group.by), by=group.by)
