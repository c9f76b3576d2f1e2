"""The result of a comparison."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

from sensspec.counts.models import Model, WithTable
from sensspec.data.groups import GroupKey
from sensspec.errors import Notice
from sensspec.inference.comparison import Difference, Preference, break_even
from sensspec.inference.non_inferiority import NonInferiority
from sensspec.inference.ranking import Rank, ranking_of
from sensspec.jobs.result import Result
from sensspec.jobs.summary import OperatingPoint, Point, Summary
from sensspec.output.frame import Row, estimate_rows
from sensspec.prose.wording import group_name
from sensspec.values.labels import unnamed


@dataclass(frozen=True, eq=False, repr=False)
class Contender(Summary):
    """One model of a comparison. It has no list of operating points."""

    @cached_property
    def operating_points(self) -> tuple[OperatingPoint, ...]:
        return ()


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ModelComparison:
    """The comparison of the models on one set of cases: all of them, or a group."""

    paired: bool
    combined: Mapping[str, Point] | Any
    _preference: Preference
    _prevalence: float | None

    @cached_property
    def models(self) -> Mapping[str, Summary]:
        """Each model's own counts and estimates."""
        preference = self._preference
        models, is_part = preference.models.items(), preference.whole is not None
        return {name: Contender(x, preference.analysis, _is_part=is_part) for name, x in models}

    @cached_property
    def preferred(self) -> str | None:
        """The model that the aims favour in this sample."""
        return self._preference.name

    @cached_property
    def conclusive(self) -> bool:
        """Whether the data establish that the preferred model is better."""
        return self._preference.conclusive

    @cached_property
    def ruled_out(self) -> tuple[str, ...]:
        """The models that miss a requirement."""
        return tuple(self._preference.ruled_out)

    @cached_property
    def break_even_cost_ratio(self) -> float | Any:
        """The cost of a miss, in false alarms, at which two fixed rules cost the same."""
        preference = self._preference
        tables = [x.table for x in preference.models.values() if isinstance(x, WithTable)]
        if (
            len(tables) != 2
            or not self._prevalence
            or preference.own_thresholds
            or preference.empty_class
        ):
            return None
        return break_even(tables[0], tables[1], self._prevalence)

    @cached_property
    def differences(self) -> tuple[Difference, ...]:
        """The differences between every two models; in a sweep, from the first in the ranking."""
        return tuple(self._preference.differences)

    @cached_property
    def ranking(self) -> tuple[Rank, ...]:
        """Three or more models in the order of the deciding measure, and which may be the best."""
        return ranking_of(self._preference)

    @property
    def _first(self) -> Model:
        return next(iter(self._preference.models.values()))

    @property
    def _fields(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(ModelComparison)}

    def _rows(self, **place: Any) -> Iterator[Row]:
        for name, summary in self.models.items():
            yield from summary._rows(model=name, **place)
        for each in self.differences:
            where = place | {
                "model": f"{unnamed(each.a)} minus {unnamed(each.b)}",
                "label": each.label,
            }
            yield from estimate_rows(each.measures, "{}_difference", **where)
        for rank in self.ranking:
            yield from estimate_rows({"behind_the_best": rank.behind}, model=rank.model, **place)
            yield place | {"model": rank.model, "measure": "may_be_best", "value": int(rank.tied)}
        for name, point in (self.combined or {}).items():
            yield from point._rows(model=f"combined: {name}", **place)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class GroupComparison(ModelComparison):
    """The comparison in one group, whose values in the columns are `by`."""

    by: GroupKey

    def __repr__(self) -> str:
        return (
            f"<Group {dict(self.by)}: preferred={self.preferred!r}, conclusive={self.conclusive}>"
        )


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Comparison(ModelComparison, Result):
    """Which model to choose. The attributes are the keys of its JSON.

    `preferred` is the model that the aims favour in this sample, and `conclusive` says whether
    the data establish that. `ruled_out` lists the models that miss a requirement. Each of the
    `groups` has the same, with allowance for their number.
    """

    command = "compare"

    groups: tuple[GroupComparison, ...]
    non_inferiority: tuple[NonInferiority, ...]
    _biases: tuple[Notice, ...]
    _all: bool
    _is_sweep: bool

    @property
    def _exit_status(self) -> int:
        verdicts = {each.verdict for each in self.non_inferiority}
        if len(self.ruled_out) == len(self.models) or "inferior" in verdicts:
            return 1
        return 3 if "inconclusive" in verdicts else 0

    def _rows(self, **place: Any) -> Iterator[Row]:
        yield from super()._rows()
        for each in self.non_inferiority:
            pair = f"{unnamed(each.model)} minus {unnamed(each.reference)}"
            for own in each.requirements:
                bounds = {own.measure: own.estimate}
                yield from estimate_rows(bounds, "{}_non_inferiority", model=pair, label=own.label)
        for group in self.groups:
            yield from group._rows(group=group_name(group.by), by=group.by)
