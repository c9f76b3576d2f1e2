"""The result of choosing a threshold, or the two thresholds of a grey zone."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

from sensspec.counts.curve import Curve
from sensspec.counts.models import at_threshold
from sensspec.counts.table import FP, TP
from sensspec.data.groups import GroupKey
from sensspec.errors import Notice
from sensspec.inference.analysis import AnalysisSettings, Limit
from sensspec.inference.guarantee import guarantee
from sensspec.inference.search import FLAGGED_SHARE, Resampled, Search, objective_of, resampled
from sensspec.jobs.result import Result, plain
from sensspec.jobs.summary import ChosenPoint, Point
from sensspec.measures.catalogue import RATES, Estimates
from sensspec.output.frame import Row, estimate_rows
from sensspec.prose.wording import group_name
from sensspec.values.checks import Threshold
from sensspec.values.labels import Label


@dataclass(frozen=True)
class GreyZoneCases:
    """The cases ruled neither out nor in, and their `share`, at any given prevalence."""

    positives: int
    negatives: int
    share: float


@dataclass(frozen=True)
class Zones:
    """The two thresholds of a grey zone.

    A case is ruled out if `rule_out` does not flag it, and ruled in if `rule_in` does. If the two
    cross, either meets both aims, and none lies `between`.
    """

    rule_out: Point
    rule_in: Point
    between: GreyZoneCases

    @classmethod
    def at(
        cls, curve: Curve, analysis: AnalysisSettings, rule_out: Threshold, rule_in: Threshold
    ) -> Self:
        table = curve.between(rule_out, rule_in)
        share = FLAGGED_SHARE.of_table(table, analysis.prevalence)
        low, high = (
            ChosenPoint(at_threshold(curve, each), analysis) for each in (rule_out, rule_in)
        )
        return cls(low, high, GreyZoneCases(table.counts[TP], table.counts[FP], share))

    @property
    def _is_one_enough(self) -> bool:
        return not (self.between.positives or self.between.negatives)


class Zoning(NamedTuple):
    """Grey zones for `floors` on sensitivity and specificity; `why_not`, if none is guaranteed."""

    floors: tuple[float, float]
    in_sample: Zones
    guaranteed: Zones | None
    why_not: str | None


def zoning(curve: Curve, analysis: AnalysisSettings, floors: tuple[float, float]) -> Zoning:
    """Choose the grey zone. Its two guarantees split the risk, so that they hold together."""
    halved = replace(analysis.settings, level=(1 + analysis.settings.level) / 2)
    best, sure = [], []
    for rate, floor in zip(RATES, floors, strict=True):
        own = replace(analysis, settings=halved, limits=(Limit(rate, floor),))
        search = Search(own, objective_of(own, None), curve.slack)
        best.append(curve.corner(search.best(curve.corners.cells())[-1]))
        sure.append(guarantee(curve, search))
    reasons = dict.fromkeys(each.why_not for each in sure if each.why_not)
    cuts = [each.threshold for each in sure if each.threshold is not None]
    guaranteed = None if reasons else Zones.at(curve, analysis, *cuts)
    return Zoning(floors, Zones.at(curve, analysis, *best), guaranteed, "; ".join(reasons) or None)


@dataclass(frozen=True, kw_only=True, eq=False)
class Choice:
    """The choice of a threshold on one set of cases.

    Cases of one class have no point at all, and `guaranteed_note` says so.
    """

    objective: str
    in_sample: Point | Any = None
    ties: tuple[Point, ...] = ()
    nearest: Point | Any = None
    guaranteed: Point | Any = None
    guaranteed_note: str | None = None
    cases_needed: Mapping[str, int] | Any = None
    _curve: Curve = field(repr=False)
    _search: Search = field(repr=False)
    _notices: tuple[Notice, ...] = field(default=(), repr=False)
    _is_resampled: bool = field(default=True, repr=False)
    _zoning: Zoning | None = field(default=None, repr=False)

    @cached_property
    def zones(self) -> Zones | Any:
        """With `rule_out` and `rule_in`: the narrowest grey zone in this sample."""
        return self._zoning and self._zoning.in_sample

    @cached_property
    def guaranteed_zones(self) -> Zones | Any:
        """The zone whose two rates hold on new cases too, or else `guaranteed_note` says why."""
        return self._zoning and self._zoning.guaranteed

    @cached_property
    def out_of_sample(self) -> Estimates | Any:
        """How this way of choosing does on new data, and not the threshold `in_sample` itself.

        Each resample chooses its own threshold. It is worked out on first use.
        """
        return None if self._resampled is None else Estimates(self._resampled.estimates)

    @cached_property
    def _resampled(self) -> Resampled | None:
        if self.in_sample is None or not self._is_resampled or self._curve.priced:
            return None
        return resampled(self._curve, self._search, self.in_sample._cut)

    @property
    def _useful_guarantee(self) -> Point | None:
        """The guaranteed threshold, unless it is of no use."""
        return None if self.guaranteed_note else self.guaranteed

    @property
    def _advised(self) -> Point | None:
        return self._useful_guarantee or self.in_sample

    def _out_of_sample_json(self) -> dict[str, Any]:
        """Return the JSON of `out_of_sample`, where a resampled threshold can be "nobody"."""
        found = plain(self.out_of_sample)
        if self._resampled is not None:
            exact = plain(self._resampled.thresholds)
            found["threshold"].update(zip(("value", "lower", "upper"), exact, strict=True))
        return {"out_of_sample": found}

    def _rows(self, **place: Any) -> Iterator[Row]:
        named = [(name, getattr(self, name)) for name in ("in_sample", "guaranteed", "nearest")]
        for name, point in (*named, *(("tie", tie) for tie in self.ties)):
            yield from point._rows(model=name, **place) if point else ()
        yield from estimate_rows(self.out_of_sample or {}, model="out_of_sample", **place)
        for name, zones in ("in_sample", self.zones), ("guaranteed", self.guaranteed_zones):
            if zones:
                yield from zones.rule_out._rows(model=f"{name} rule_out", **place)
                yield from zones.rule_in._rows(model=f"{name} rule_in", **place)
                share = {"measure": "share_between", "value": zones.between.share}
                yield {"model": name, **share, **place}


@dataclass(frozen=True, kw_only=True, eq=False)
class GroupChoice(Choice):
    """The choice within one group, whose values in the columns are `by`."""

    by: GroupKey


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ThresholdChoice(Choice, Result):
    """Where the threshold should go. The attributes are the keys of its JSON.

    `in_sample` is the best threshold for these cases by the `objective`, and `ties` are as good.
    If none qualifies, `nearest` comes closest. `guaranteed` keeps the limits on sensitivity,
    specificity, PPV, NPV and the share flagged on new data too; if there is none, or none of use,
    `guaranteed_note` says why. Each of the `groups` has the same for its own cases. With
    several labels, each of the `classes` has the same, and there is no choice for all together.
    """

    command = "threshold"

    groups: tuple[GroupChoice, ...] = ()
    classes: Mapping[Label, Choice] | Any = None
    _name: str

    __repr__ = Result.__repr__

    @property
    def _exit_status(self) -> int:
        parts = self.classes.values() if self.classes else (self, *self.groups)
        return int(not self._zoning and any(each.in_sample is None for each in parts))

    def _as_dict(self) -> dict[str, Any]:
        found = super()._as_dict() | self._out_of_sample_json()
        parts = self.classes.values() if self.classes else self.groups
        plain_parts = found["classes"].values() if self.classes else found["groups"]
        for keys, part in zip(plain_parts, parts, strict=True):
            keys |= part._out_of_sample_json()
        return found

    def _rows(self, **place: Any) -> Iterator[Row]:
        yield from super()._rows()
        for group in self.groups:
            yield from group._rows(group=group_name(group.by), by=group.by)
        for label, part in (self.classes or {}).items():
            yield from part._rows(label=label)


def advised_thresholds(choice: ThresholdChoice) -> list[Threshold] | None:
    """Return the threshold to use, or one for each label; or None if any has none."""
    points = [part._advised for part in (choice.classes.values() if choice.classes else [choice])]
    return [point.threshold for point in points if point] if all(points) else None
