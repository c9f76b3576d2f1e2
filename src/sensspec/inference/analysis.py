"""The settings of an analysis: intervals, prevalence, costs, requirements and measures shown."""

import math
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeVar

from sensspec.counts.models import (
    CallsAlone,
    ManyClasses,
    ManyLabels,
    Model,
    Readers,
    ReadersOfClasses,
    WithClassCurves,
    WithCurve,
    WithTable,
    first_part,
    first_replicate,
    has_only_scores,
)
from sensspec.errors import InputError, listed, option, quoted
from sensspec.measures.averages import Averaged, over_all_classes
from sensspec.measures.case_costs import case_cost
from sensspec.measures.catalogue import (
    AUC,
    MEASURES,
    NPV,
    OF_CURVE,
    OF_RISKS,
    OF_TABLE,
    PPV,
    RATES,
    as_agreement,
    measure_named,
)
from sensspec.measures.matrix_intervals import AVERAGES, Average
from sensspec.measures.measure import (
    EXPECTED_COST,
    CurveMeasure,
    Measure,
    OrderedMeasure,
    RiskMeasure,
    TableMeasure,
    expected_cost,
)
from sensspec.measures.of_cases import (
    CHEAPEST_CLASS_COST,
    OF_CASES,
    TOP_K_ACCURACY,
    MeanOfCases,
    costs_of_confusions,
    top_k_accuracy,
)
from sensspec.measures.over_readers import follows_from_rates
from sensspec.measures.settings import Settings
from sensspec.options import Options
from sensspec.stats.rounding import given_percent
from sensspec.values.checks import as_comma_list, as_number, checked_share
from sensspec.values.labels import Label, named, normalized, unnamed

_M = TypeVar("_M", bound=Measure)
_DEFINED_BY = {
    EXPECTED_COST: ("cost_fn", "cost_fp"),
    CHEAPEST_CLASS_COST: ("costs", "class_score"),
    TOP_K_ACCURACY: ("top_k",),
}


@dataclass(frozen=True)
class Limit:
    """A lower or upper limit on a measure; with `in_cases`, on its numerator, a count of cases.

    With several classes it holds for each, unless it is on an `average` over them, or for the one
    `label`.
    """

    measure: Measure
    limit: float
    is_floor: bool = True
    in_cases: bool = False
    average: Average | None = None
    label: str | None = None

    @classmethod
    def typed(cls, rule: object, own: Mapping[str, Measure] = OF_CASES) -> Self:
        """Parse a limit from text such as `f1>=0.8`, `macro_fpr<=5%` or `spam:ppv>=90%`."""
        label, _, text = str(rule).rpartition(":")
        if not (parts := re.fullmatch(r"([^<>=]+)([<>])=([^<>=]+)", text)):
            raise InputError(
                f"{option('require')} holds {quoted(rule)}. Write a measure, >= or <=, and a "
                f"limit, as in {option('require', 'f1>=0.8')}. A shell needs the quotes."
            )
        measure, average = averaged_measure(parts[1].strip(), own)
        limit = as_number("require", parts[3].strip())
        if measure.is_share:
            limit = checked_share("require", limit, ends=True)
        least, most = measure.possible
        if not (least <= limit <= most and math.isfinite(limit)):
            raise InputError(
                f"{option('require')} holds {quoted(rule)}, but {measure.in_prose} runs from "
                f"{least:g} to {most:.4g}. Give a limit in that range, such as 0.8 or 80%."
            )
        return cls(measure, limit, parts[2] == ">", average=average, label=label.strip() or None)

    def applies_to(self, label: Label | None) -> bool:
        """Return whether a class or label must meet this limit, in any spelling of its name."""
        if self.label is None or label is None:
            return self.label is None
        return normalized(self.label) == normalized(str(unnamed(label)))

    @property
    def name(self) -> str:
        if self.average:
            return f"{self.average}_{self.measure.name}"
        return self.measure.name.removesuffix("_share") if self.in_cases else self.measure.name

    @cached_property
    def subject(self) -> Measure:
        """The measure that is limited, wrapped in its average over classes if it has one."""
        return Averaged.of(self.measure, self.average) if self.average else self.measure

    @property
    def in_prose(self) -> str:
        """The name of the limited measure, as written within a sentence."""
        if self.name == "weighted_kappa":  # which is not Cohen's weighted kappa
            return "kappa averaged by class size"
        return f"{self.average or ''} {self.measure.in_prose}".lstrip()

    def is_over_all_classes(self, model: Model) -> bool:
        """Return whether the limit is on one statistic over all classes, not on each class."""
        measure = self.measure
        if isinstance(measure, MeanOfCases):
            return True
        if isinstance(model, ManyLabels):
            return bool(self.average)
        of_matrix = measure.of_matrix if isinstance(measure, TableMeasure) else None
        is_whole = bool(self.average or of_matrix) or isinstance(measure, OrderedMeasure)
        return is_whole and isinstance(model, ManyClasses)

    def whole_measure(self, model: Model) -> Measure | None:
        """Return the overall measure that a comparison tests; None for a limit on each class.

        A macro average goes by the measure's own name, unless that has another form for a matrix.
        """
        if not self.is_over_all_classes(model):
            return None
        if self.average == "macro" and not getattr(self.measure, "of_matrix", None):
            return over_all_classes(self.measure, model)
        return self.subject

    def shortfall(self, value: Any) -> Any:
        """Return by how much `value` misses the limit: at most 0 if met, NaN if undefined."""
        return self.limit - value if self.is_floor else value - self.limit

    def met_by(self, value: Any, slack: float = 1e-14) -> Any:
        return self.shortfall(value) <= slack

    def __str__(self) -> str:
        side = "at least" if self.is_floor else "at most"
        if self.in_cases:
            return f"{side} {self.limit:,} cases {self.name}"
        limit = given_percent(self.limit) if self.measure.is_share else f"{self.limit:g}"
        return f"{self.in_prose} {side} {limit}" + (f" for {self.label}" if self.label else "")


@dataclass(frozen=True)
class AnalysisSettings:
    """What an analysis assumes and requires; `asked` has the measures that the user named."""

    settings: Settings
    prevalence: float | None = None
    cost: TableMeasure | None = None
    limits: tuple[Limit, ...] = ()
    agreement: bool = False
    asked: tuple[Measure, ...] = ()
    partly_verified: bool = False
    of_cases: Mapping[str, MeanOfCases] = field(default_factory=OF_CASES.copy, compare=False)

    @classmethod
    def of(cls, options: Options) -> Self:
        ranges = {
            "specificity": options.partial_specificity,
            "sensitivity": options.partial_sensitivity,
        }
        span = next(((focus, span) for focus, span in ranges.items() if span), None)
        settings = Settings(
            options.level,
            options.interval,
            options.auc_interval,
            options.seed,
            span,
            options.conventional,
        )
        _check_kappa_is_meant(options)
        limits = []
        for name in options.given:
            side, _, measure = name.partition("_")
            if side in ("min", "max") and measure != "gap":
                in_cases = measure not in MEASURES
                share = MEASURES[f"{measure}_share" if in_cases else measure]
                limits.append(Limit(share, getattr(options, name), side == "min", in_cases))
        rules = [options.require] if isinstance(options.require, str) else options.require
        analysis = cls(settings, options.prevalence, _cost(options), of_cases=_of_cases(options))
        limits += (Limit.typed(rule, analysis.own_measures) for rule in rules or ())
        floors = dict(zip(RATES, (options.rule_out, options.rule_in), strict=True))
        if None in floors.values():  # one alone is a floor on its rate; both make a grey zone
            limits += (Limit(rate, floor) for rate, floor in floors.items() if floor is not None)
        limits = _with_agreement_names(limits, options)
        analysis = replace(analysis, limits=tuple(limits), agreement=options.agreement)
        analysis = replace(analysis, partly_verified=options.verified is not None)
        analysis.check_max_flagged(option("prevalence"), options.prevalence is not None)
        return analysis

    @property
    def own_measures(self) -> dict[str, Measure]:
        """The measures that are not in the catalogue, of which the options define some."""
        return {**self.of_cases, **({self.cost.name: self.cost} if self.cost else {})}

    @property
    def asked_of_cases(self) -> list[MeanOfCases]:
        """The means over cases that exist only because an option defines them."""
        return [measure for name, measure in self.of_cases.items() if name not in OF_CASES]

    def check_suits_cases(self, model: Model, aims: Iterable[Measure] = ()) -> None:
        """Refuse a mean over cases that the model lacks, or that its options do not fit."""
        asked = (x for x in self.asked_of_cases if x.name != CHEAPEST_CLASS_COST)
        for measure in (*asked, *(aim for aim in aims if isinstance(aim, MeanOfCases))):
            if not measure.suits(model):
                raise InputError(f"{measure.title} needs {_lacking(measure)}.")
            measure.of(first_replicate(model))

    def named(self, measure: Measure) -> Measure:
        """Return the measure, renamed as percent agreement if this is an agreement study."""
        return as_agreement(measure) if self.agreement else measure

    @property
    def headline(self) -> list[Measure]:
        """The measures on which groups and models are compared without being asked."""
        if self.agreement:
            return [self.named(rate) for rate in RATES]
        return [measure for measure in MEASURES.values() if measure.headline]

    @property
    def of_curves(self) -> list[CurveMeasure]:
        """The measures of scores. Those that take scores as probabilities come only on request."""
        if self.partly_verified:
            return [AUC]
        named = {*self.asked, *(limit.measure for limit in self.limits)}
        usual = [m for m in OF_CURVE.values() if self.settings.partial or not m.needs_range]
        return [*usual, *(m for m in OF_RISKS.values() if m in named)]

    def measures_of(self, model: Model) -> list[Measure]:
        """Return every measure that applies to a model of two classes under these settings."""
        if isinstance(model, Readers):
            return [measure for measure in (*OF_TABLE.values(), AUC) if measure.suits(model)]
        if (kind := type(first_replicate(model))) not in self._measures_by_model_type:
            every = [*OF_TABLE.values(), *([self.cost] if self.cost else []), *self.of_curves]
            self._measures_by_model_type[kind] = [
                measure for measure in every if measure.suits(model)
            ]
        return self._measures_by_model_type[kind]

    @cached_property
    def _measures_by_model_type(self) -> dict[type, list[Measure]]:
        return {}

    @property
    def at_prevalence(self) -> list[TableMeasure]:
        """The measures that are given again at the prevalence."""
        return [PPV, NPV, OF_TABLE["flagged_share"], *([self.cost] if self.cost else [])]

    def value(self, measure: Measure, model: Model) -> float:
        """Return the point estimate of a measure, at the given prevalence if there is one."""
        return over_all_classes(measure, model).value(model, self.settings, self.prevalence)

    def held(self, limit: Limit, model: Model) -> float:
        """Return the value to compare with a limit: a count of cases, or the measure's estimate."""
        measure = limit.measure
        if limit.in_cases and isinstance(measure, TableMeasure) and isinstance(model, WithTable):
            return model.table.cases_in(measure.hits)
        return self.value(measure, model)

    def unmet(self, model: Model) -> list[Limit]:
        """Return the requirements that a model's point estimates do not meet."""
        slack = 1e-12 if isinstance(model, WithTable) and model.table.weighted else 1e-14
        return [limit for limit in self.limits if not limit.met_by(self.held(limit, model), slack)]

    def whole_measures(self, model: Model) -> dict[str, Measure]:
        """Return, by name, the measures over all classes that have a limit."""
        found = (limit.whole_measure(model) for limit in self.limits)
        return {measure.name: measure for measure in found if measure}

    def limit_on(self, measure: Measure) -> float | None:
        return next((x.limit for x in self.limits if x.measure is measure and not x.in_cases), None)

    def check_max_flagged(self, rival: str, present: bool) -> None:
        """Refuse `max_flagged` if the option `rival` makes the sample stand for a population."""
        if present and any(limit.in_cases for limit in self.limits):
            raise InputError(
                f"{option('max_flagged')} counts cases of this sample, and {rival} describes "
                f"another population. Give {option('max_flagged_share')} instead."
            )

    def check_flags_are_known(self, inconclusive: bool) -> None:
        if inconclusive and any(x.measure.name == "flagged_share" for x in self.limits):
            raise InputError(
                "A limit on flagged cases needs to know whether inconclusive results are followed "
                f"up. Name them with {option('positive')} if so, or else {option('negative')}."
            )

    def check_suits_agreement(self, model: Model) -> None:
        if self.agreement and has_only_scores(model):
            raise InputError(
                f"{option('agreement', True)} compares predictions, and there are only scores. "
                f"Give {option('threshold')}."
            )
        if self.agreement and isinstance(model, ManyLabels):
            raise InputError(
                f"{option('agreement', True)} is between two tests of one condition. Give one "
                f"{option('truth')}; or for sets of labels, name one with {option('positive')}."
            )

    def check_risks_in_groups(self, measures: Iterable[Measure], by: object) -> None:
        """Refuse measures of risk by group at one prevalence, as true risks would look wrong."""
        if (
            by is not None
            and self.prevalence
            and (own := [m for m in measures if isinstance(m, RiskMeasure)])
        ):
            raise InputError(
                f"{option('prevalence')} cannot go with {own[0].name} in groups, as each "
                "has a prevalence of its own. If the negatives were down-sampled, give a "
                f"{option('weight')} that undoes it instead, or use calibration."
            )

    def for_label(self, label: Label) -> Self:
        """Return the settings with only the limits that one label must meet."""
        own = (replace(x, label=None) for x in self.limits if x.applies_to(label))
        return replace(self, limits=tuple(own))

    def check_labels_of_limits(self, model: Model | None) -> None:
        """Refuse a limit for a label that the model lacks; with no model, for any label."""
        labels = model.labels if isinstance(model, ManyClasses) else ()
        for limit in (each for each in self.limits if each.label is not None):
            if model is None:
                fault = "only check and threshold take such a limit"
            elif not any(map(limit.applies_to, labels)):
                known = listed(quoted(unnamed(x)) for x in labels)
                fault = f"the labels are {known}" if labels else "this task has one positive class"
            elif limit.is_over_all_classes(model):
                fault = f"{limit.name} is over all the classes"
            else:
                continue
            raise InputError(
                f"{option('require')} has a limit for the label {quoted(limit.label)}, but {fault}."
            )

    def check_suits_verification(self, measures: Iterable[Measure]) -> None:
        for measure in measures if self.partly_verified else ():
            if isinstance(measure, CurveMeasure) and measure is not AUC:
                raise InputError(
                    f"{measure.title} cannot be corrected for partial verification. Name auc, or "
                    "a measure of the predictions."
                )

    def check_suits_readers(self, measure: Measure, model: Model) -> None:
        if isinstance(model, ReadersOfClasses) and not any(
            map(measure.suits, (model, first_part(model)))
        ):
            raise InputError(
                f"{measure.title} has no mean over readers here. Name accuracy, sensitivity, "
                "specificity, or a macro average of those two."
            )
        if not isinstance(model, Readers) or measure.suits(model):
            return
        if isinstance(measure, TableMeasure) and follows_from_rates(measure):
            if self.prevalence is None:
                raise InputError(
                    f"Over readers, {measure.in_prose} follows from their mean rates, at a "
                    f"prevalence that you state. Give {option('prevalence')}."
                )
        elif not (isinstance(measure, TableMeasure) and measure.of_one_class):
            raise InputError(
                f"The AUC needs scores. Give {option('score')}."
                if measure is AUC
                else f"{measure.title} has no mean over readers here. Name auc, sensitivity or "
                "specificity."
            )
        if model.flagged is None:
            raise InputError(
                f"{measure.title} needs predictions, and there are only scores. Give "
                f"{option('threshold')}, or name auc instead."
            )

    def check_suits_classes(self, model: Model | None = None) -> None:
        if self.prevalence is not None or self.cost is not None:
            name = "cost_fn" if self.prevalence is None else "prevalence"
            if isinstance(model, ManyLabels):
                raise InputError(
                    f"{option(name)} is for one label, and there are several. Drop it, or give one "
                    f"{option('truth')}; for sets of labels, name one with {option('positive')}."
                )
            raise InputError(
                f"{option(name)} needs one positive class, and there are several classes. Drop it, "
                f"or give {option('positive')} with {option('one_vs_rest', True)}."
                + f" For a cost of each confusion, give {option('costs')}."
                * (name == "cost_fn")
            )


def _of_cases(options: Options) -> dict[str, MeanOfCases]:
    made = [] if options.top_k is None else [top_k_accuracy(options.top_k)]
    if options.costs is not None:
        from sensspec.data.readers.files.costs import read_costs

        made += costs_of_confusions(read_costs(options))
    return OF_CASES | {measure.name: measure for measure in made}


def _lacking(measure: MeanOfCases) -> str:
    return {
        "scores": f"a score for each class. Give {option('class_score')}",
        "labels": f"predictions of several labels. Give a {option('truth')} for each",
        "abstentions": (
            f"a model of several classes that may abstain. Give {option('inconclusive')}, or "
            f"{option('class_score')} with a {option('threshold')}"
        ),
    }.get(
        measure.needs,
        f"predictions of several classes. For two, give {option('cost_fn')} and "
        f"{option('cost_fp')} in place of {option('costs')}",
    )


def _check_kappa_is_meant(options: Options) -> None:
    """Refuse `weighted_kappa` with ordered classes, where it would be mistaken for Cohen's."""
    for name in (
        ("require", "margin", "max_gap", "show", "priority") if options.order is not None else ()
    ):
        if re.search("weighted[-_ ]kappa", str(getattr(options, name)), re.IGNORECASE):
            raise InputError(
                f"In {option(name)}, weighted_kappa would be the average of each class's kappa, "
                "weighted by the size of the class. For Cohen's weighted kappa of ordered classes, "
                "name kappa_quadratic or kappa_linear."
            )


def averaged_measure(name: str, own: Mapping[str, Measure]) -> tuple[Measure, Average | None]:
    """Parse a name such as `macro_f1` into a measure and its kind of average, if any."""
    folded = re.sub("[- ]", "_", name.lower())
    if folded in own:
        return own[folded], None
    if folded in _DEFINED_BY:
        needed = " and ".join(map(option, _DEFINED_BY[folded]))
        several = f" (for several classes, {option('costs')})" if folded == EXPECTED_COST else ""
        what = "the number of classes" if folded == TOP_K_ACCURACY else "costs"
        raise InputError(f"{folded} needs {what}. Give {needed}{several}, or name another measure.")
    kind, _, rest = folded.partition("_")
    average = next((each for each in AVERAGES if each == kind), None)
    return measure_named(rest if average else name, MEASURES), average


def margins_of(options: Options, own: Mapping[str, Measure]) -> list[Limit]:
    """Return the non-inferiority margins, as limits on the new value minus the baseline's.

    A bare number applies to sensitivity and specificity.
    """
    given = options.margin
    if given is not None and not isinstance(given, Mapping):
        given = {rate.name: given for rate in RATES}
    limits = _limits_on_differences("margin", given, own)
    if undirected := [each.name for each in limits if each.measure.better is None]:
        raise InputError(
            f"{option('margin')} names {undirected[0]}, which has no better direction. Name "
            f"another measure, or hold this one to a limit with {option('require')}."
        )
    return [
        replace(x, limit=0 - x.limit, is_floor=True) if x.measure.better == "higher" else x
        for x in limits
    ]


def gaps_of(options: Options, own: Mapping[str, Measure]) -> list[Limit]:
    """Return the upper limits on the difference between any two groups."""
    return _with_agreement_names(_limits_on_differences("max_gap", options.max_gap, own), options)


def _with_agreement_names(limits: list[Limit], options: Options) -> list[Limit]:
    if not options.agreement:
        return limits
    return [replace(each, measure=as_agreement(each.measure)) for each in limits]


def _limits_on_differences(
    name: str, amounts: Mapping[str, float] | None, own: Mapping[str, Measure]
) -> list[Limit]:
    limits: dict[str, Limit] = {}
    for given, amount in (amounts or {}).items():
        measure, average = averaged_measure(given, own)
        limit = Limit(measure, amount, is_floor=False, average=average)
        if limits.setdefault(limit.name, limit) is not limit:
            raise InputError(
                f"{option(name)} names {limit.in_prose} twice. Give it once, as {limit.name}."
            )
        if amount > 1 and not measure.name.endswith("_cost") and math.isfinite(measure.possible[1]):
            raise InputError(
                f"{option(name)} gives {amount:g} for {limit.in_prose}, which is over 1. Write "
                "two points as 0.02."
            )
    return list(limits.values())


def goal_named(name: str, given: object, known: Mapping[str, _M]) -> _M:
    """Return the measure that the option `name` asks to optimise."""
    measure = measure_named(given, known)
    if measure.better is None:
        raise InputError(f"{option(name, given)} has no better direction. Name another measure.")
    return measure


def _cost(options: Options) -> TableMeasure | None:
    miss, alarm = options.cost_fn, options.cost_fp
    if miss is None and alarm is None:
        return None
    if miss is None or alarm is None or not (options.cost_columns or miss or alarm):
        raise InputError(
            f"Give both {option('cost_fn')}, the cost of a false negative, and "
            f"{option('cost_fp')}, the cost of a false alarm, with at least one above 0."
        )
    if options.cost_columns:
        sources = (
            x if isinstance(x, str) or not hasattr(x, "__len__") else "" for x in (miss, alarm)
        )
        return case_cost(*(named(x, str(x), options.name) for x in sources))
    return expected_cost(miss, alarm)


def moves_with_prevalence(measure: Measure) -> bool:
    """Return whether groups with the same error rates can differ in this measure."""
    if isinstance(measure, Averaged):
        return measure.kind != "macro" or moves_with_prevalence(measure.base)
    if (
        isinstance(measure, OrderedMeasure | MeanOfCases)
        or measure is OF_CURVE["average_precision"]
    ):
        return True
    return measure.depends_on_prevalence and measure.name != "prevalence"


def measures_to_show(
    given: object, model: Model, analysis: AnalysisSettings, known: Collection[str]
) -> tuple[Measure, ...]:
    """Return the measures that `show` names. `known` names those that the model has."""
    if not (names := names_in(given)):
        raise InputError(f"{option('show')} names no measure. Give {option('show', 'ppv,fpr')}.")
    found = []
    for name in names:
        base, kind = averaged_measure(name, analysis.own_measures)
        measure = Averaged.of(base, kind) if kind else base
        if measure.name not in known:
            fix = _why_not_shown(measure, model, known)
            raise InputError(f"{option('show')} holds {quoted(name)}, which {fix}.")
        found.append(analysis.named(measure))
    return tuple(dict.fromkeys(found))


def names_in(given: object) -> list[str]:
    """Flatten comma-separated names, which a repeated flag gives as nested lists."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        return as_comma_list("show", str(given))
    return [name for each in given for name in names_in(each)]


def _why_not_shown(measure: Measure, model: Model, known: Collection[str]) -> str:
    if isinstance(model, CallsAlone):
        return (
            f"needs the true results. Give {option('truth')}, or {option('show', 'flagged_share')}"
        )
    if isinstance(measure, Averaged) and measure.base.name in known:
        return f"is not an average that is given here. Give {option('show', measure.base.name)}"
    if (macro := f"macro_{measure.name}") in known:
        return f"differs from class to class. Name an average, as in {option('show', macro)}"
    is_one_model = isinstance(model, WithTable | WithCurve)
    if isinstance(measure, TableMeasure) and is_one_model and not isinstance(model, WithTable):
        return f"needs a threshold. Give {option('threshold')}, or {option('show', 'auc')}"
    if isinstance(measure, CurveMeasure) and measure.needs_range and isinstance(model, WithCurve):
        return f"needs a range. Give {option('partial_specificity')}, or name another measure"
    needs_scores = isinstance(measure, CurveMeasure) and not isinstance(
        model, WithCurve | WithClassCurves
    )
    own = [name for name in known if name in MEASURES or name == EXPECTED_COST]
    if averages := [name for name in known if name not in own]:
        own.append(f"averages such as {averages[0]}")
    why = "needs scores" if needs_scores else "has no value here"
    return f"{why}. The measures here are {listed(own, most=len(own))}"
