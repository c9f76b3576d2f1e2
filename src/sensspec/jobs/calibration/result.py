"""The result of judging probabilities."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations
from typing import Any

from sensspec.counts.curve import flagged_at
from sensspec.counts.models import CurvePair, RiskPair, TablePair, TwoClasses, WithCurve
from sensspec.counts.risks import Risks
from sensspec.data.cases import TwoClassCases
from sensspec.data.groups import GroupKey
from sensspec.inference.analysis import AnalysisSettings
from sensspec.inference.decision import Decision, UsefulThresholds, useful_ranges
from sensspec.jobs.result import Result
from sensspec.kernels.counting import Mask
from sensspec.measures.calibration import CalibrationPoint, binned_points, smooth_curve
from sensspec.measures.catalogue import AUC, OF_RISKS, RATES, Estimates
from sensspec.measures.differences import table_difference
from sensspec.measures.net_benefit import net_benefit
from sensspec.output.frame import Row, estimate_rows
from sensspec.prose.wording import group_name
from sensspec.stats.differences import holm
from sensspec.stats.estimate import Estimate
from sensspec.values.labels import Label, unnamed


@dataclass(frozen=True, eq=False, repr=False)
class ModelCalibration:
    """The calibration of one column of probabilities (of class `label`, if several), or of a test.

    A yes/no test has its two rates for `measures`, and no `curve` or `bins`.
    """

    _model: TwoClasses
    _analysis: AnalysisSettings
    _thresholds: tuple[float, ...]
    label: Label | None = None

    @cached_property
    def _risks(self) -> Risks | None:
        model = self._model
        return (
            model.curve.risks.at(self._analysis.prevalence)
            if isinstance(model, WithCurve)
            else None
        )

    @cached_property
    def measures(self) -> Estimates:
        """The AUC and the measures of calibration, at the prevalence if one was given."""
        model, settings = self._model, self._analysis.settings
        if self._risks is None:
            return Estimates({m.name: partial(m.estimate, model, settings) for m in RATES})
        own = {name: partial(m.estimated, self._risks, settings) for name, m in OF_RISKS.items()}
        return Estimates({AUC.name: partial(AUC.estimate, model, settings), **own})

    @cached_property
    def curve(self) -> tuple[CalibrationPoint, ...]:
        """The smooth curve, at rising risks. It is empty if there is no slope to fit."""
        return smooth_curve(self._risks, self._analysis.settings) if self._risks else ()

    @cached_property
    def bins(self) -> tuple[CalibrationPoint, ...]:
        """The mean risk and the share with the event in up to ten bins of about equal size."""
        return binned_points(self._risks, self._analysis.settings) if self._risks else ()

    @cached_property
    def decision(self) -> tuple[Decision, ...]:
        """The net benefit at each threshold that was given."""
        return tuple(Decision.at(self._model, each, self._analysis) for each in self._thresholds)

    @cached_property
    def useful(self) -> UsefulThresholds:
        """The thresholds at which acting on it beats both treating everyone and treating no one."""
        return useful_ranges(self._model, self._analysis)

    def _rows(self, **place: Any) -> Iterator[Row]:
        place |= {"label": self.label}
        yield from estimate_rows(self.measures, **place)
        for each in self.decision:
            own = {"net_benefit": each.net_benefit, "interventions_avoided": each.avoided}
            own["treat_all"] = Estimate(each.treat_all)
            yield from estimate_rows(own, threshold=each.threshold, **place)


@dataclass(frozen=True)
class NetBenefitGain:
    """The difference between two models in net benefit, at one risk threshold."""

    threshold: float
    net_benefit: Estimate


@dataclass(frozen=True)
class CalibrationDifference:
    """Model `a` minus model `b`, on the same cases."""

    a: str
    b: str
    measures: Estimates
    decision: tuple[NetBenefitGain, ...]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Models:
    """The models on one set of cases. `_cases` pairs them; it is None for one, or for classes."""

    models: Mapping[str, ModelCalibration]
    _cases: TwoClassCases | None

    @cached_property
    def differences(self) -> tuple[CalibrationDifference, ...]:
        """The difference of each pair. `p_adjusted` is Holm's, for one measure over the pairs."""
        if self._cases is None:
            return ()
        differences = _Differences(self.models, self._cases)
        return tuple(differences.between(*pair) for pair in combinations(self.models, 2))

    def _rows(self, **place: Any) -> Iterator[Row]:
        for name, model in self.models.items():
            yield from model._rows(model=name, **place)
        for each in self.differences:
            place |= {"model": f"{unnamed(each.a)} minus {unnamed(each.b)}"}
            yield from estimate_rows(each.measures, "{}_difference", **place)
            for gain in each.decision:
                own = {"net_benefit_difference": gain.net_benefit}
                yield from estimate_rows(own, threshold=gain.threshold, **place)


class _Differences:
    """Paired differences, computed on first use for all pairs in one measure at once."""

    def __init__(self, models: Mapping[str, ModelCalibration], cases: TwoClassCases) -> None:
        self._models, self._cases = models, cases
        self._analysis = next(iter(models.values()))._analysis
        self._found: dict[str, dict[tuple[str, str], Estimate]] = {}
        self._pairs = {
            (a, b): RiskPair(
                first, second, (cases.truth, cases.scores[a], cases.scores[b], cases.sample)
            )
            for a, b in combinations(models, 2)
            if (first := models[a]._risks) and (second := models[b]._risks)
        }

    def between(self, a: str, b: str) -> CalibrationDifference:
        names = [AUC.name, *OF_RISKS] if (a, b) in self._pairs else []
        measures = Estimates({name: partial(self._adjusted, name, a, b) for name in names})
        gains = tuple(self._gain(a, b, each) for each in self._models[a]._thresholds)
        return CalibrationDifference(a, b, measures, gains)

    def _adjusted(self, name: str, a: str, b: str) -> Estimate:
        if name not in self._found:
            found = [self._difference(name, *pair) for pair in self._pairs]
            ps = holm([float("nan") if each.p is None else each.p for each in found])
            adjusted = (replace(each, p_adjusted=p) for each, p in zip(found, ps, strict=True))
            self._found[name] = dict(zip(self._pairs, adjusted, strict=True))
        return self._found[name][a, b]

    def _difference(self, name: str, a: str, b: str) -> Estimate:
        pair, settings = self._pairs[a, b], self._analysis.settings
        if name in OF_RISKS:
            return OF_RISKS[name].between(pair, settings)
        if not pair.a.has_both_classes:
            return replace(self._models[a].measures.auc, p=float("nan"))
        models: list[Any] = [self._models[each]._model for each in (a, b)]
        return AUC.difference(
            CurvePair(models[0].curve, models[1].curve, pair.joint), settings, None
        )

    def _gain(self, a: str, b: str, threshold: float) -> NetBenefitGain:
        cases, analysis = self._cases, self._analysis
        pair = TablePair.of(
            cases.truth, self._calls(a, threshold), self._calls(b, threshold), cases.sample
        )
        return NetBenefitGain(
            threshold,
            table_difference(net_benefit(threshold), pair, analysis.settings, analysis.prevalence),
        )

    def _calls(self, name: str, threshold: float) -> Mask:
        score = self._cases.scores.get(name)
        return flagged_at(score.values, threshold, "higher") if score else self._cases.flagged(name)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class GroupCalibration(Models):
    """The models within one group, whose values in the columns are `by`."""

    by: GroupKey


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Calibration(Models, Result):
    """Whether probabilities can be trusted and help. The attributes are the keys of its JSON."""

    command = "calibration"

    prevalence: float | None
    groups: tuple[GroupCalibration, ...]

    def _rows(self, **place: Any) -> Iterator[Row]:
        yield from super()._rows()
        for group in self.groups:
            yield from group._rows(group=group_name(group.by), by=group.by)
