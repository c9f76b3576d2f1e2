"""The result of pooling studies."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sensspec.data.groups import GroupKey
from sensspec.inference.analysis import AnalysisSettings
from sensspec.inference.pooling import AT_PREVALENCE, SUMMARY_MEASURES, BetweenStudies, Pool, Range
from sensspec.jobs.result import Result
from sensspec.jobs.summary import AtPrevalence, Point
from sensspec.measures.catalogue import RATES, Estimates
from sensspec.output.frame import Row, estimate_rows
from sensspec.prose.wording import group_name


@dataclass(frozen=True, eq=False, repr=False)
class Study(Point):
    """One study, with its sensitivity and specificity and its values in the columns `by`.

    If its counts were `rebuilt` from its rates, that says whether others would fit too.
    """

    name: str
    by: GroupKey
    rebuilt: str | None

    def _measures(self) -> dict[str, Any]:
        return {rate.name: rate.estimate(self._model, self._analysis.settings) for rate in RATES}


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class PooledStudies:
    """The summary of some `studies`: all of them, or a subgroup."""

    studies: tuple[Study, ...]
    _pool: Pool
    _analysis: AnalysisSettings

    @cached_property
    def measures(self) -> Estimates:
        """The summary sensitivity and specificity, and the likelihood and odds ratios there."""
        return Estimates({each.name: self._pool.estimate(each) for each in SUMMARY_MEASURES})

    @cached_property
    def new_study(self) -> Mapping[str, Range]:
        """The range of the true sensitivity, and of the true specificity, in a new setting."""
        return {rate.name: self._pool.new_study(at) for at, rate in enumerate(RATES)}

    @cached_property
    def at_prevalence(self) -> AtPrevalence | Any:
        """What the summary rates give at the `prevalence`, if one was given."""
        if (share := self._analysis.prevalence) is None:
            return None
        return AtPrevalence(share, *(self._pool.estimate(each, share) for each in AT_PREVALENCE))

    @cached_property
    def between_studies(self) -> BetweenStudies:
        """How far the studies' true rates vary, on the logit scale."""
        return self._pool.between_studies

    def _rows(self, **place: Any) -> Iterator[Row]:
        yield from estimate_rows(self.measures, **place)
        for name, each in self.new_study.items():
            yield place | {"measure": f"{name}_in_new_study", **vars(each)}
        if self.at_prevalence:
            own = {each.name: getattr(self.at_prevalence, each.name) for each in AT_PREVALENCE}
            yield from estimate_rows(own, "{}_at_prevalence", **place)
        yield from (
            place | {"measure": x, "value": y} for x, y in vars(self.between_studies).items()
        )


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class PooledGroup(PooledStudies):
    """The summary of one subgroup, whose values in the columns are `by`."""

    by: GroupKey


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Pooled(PooledStudies, Result):
    """What several studies say together. The attributes are the keys of its JSON.

    `group_differences` has the p-value, for each rate, that the subgroups share it.
    """

    command = "pool"

    groups: tuple[PooledGroup, ...]
    group_differences: Mapping[str, float] | Any

    __repr__ = Result.__repr__

    @cached_property
    def without_each(self) -> Mapping[str, tuple[float, ...]]:
        """The summary sensitivity and specificity without each study, in the order of `studies`."""
        columns = self._pool.without_each.T.tolist()
        return {rate.name: tuple(own) for rate, own in zip(RATES, columns, strict=True)}

    def _rows(self, **place: Any) -> Iterator[Row]:
        yield from super()._rows()
        for group in self.groups:
            yield from group._rows(group=group_name(group.by), by=group.by)
        for at, study in enumerate(self.studies):
            yield from estimate_rows(study.measures, study=study.name, by=study.by)
            for name, values in self.without_each.items():
                yield {"measure": f"{name}_without_study", "value": values[at], "study": study.name}
