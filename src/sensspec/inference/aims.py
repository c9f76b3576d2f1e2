"""What a check is asked to show, and whether the data can show it."""

from dataclasses import dataclass, replace
from typing import Self

from sensspec.counts.models import (
    ClassCurves,
    ManyClasses,
    ManyLabels,
    Model,
    OverReaders,
    TableWithInconclusive,
    WithMatrix,
    first_part,
    first_replicate,
    lacks_true_negatives,
)
from sensspec.counts.table import NOT_COUNTED, TN
from sensspec.data.unverified import check_at_random
from sensspec.errors import InputError, flag_of, option
from sensspec.inference.analysis import AnalysisSettings, Limit, gaps_of, margins_of
from sensspec.measures.averages import has_average
from sensspec.measures.measure import EXPECTED_COST, CurveMeasure, OrderedMeasure, TableMeasure
from sensspec.measures.of_cases import CHEAPEST_CLASS_COST, TOP_K_ACCURACY, MeanOfCases
from sensspec.options import Options


@dataclass(frozen=True)
class Aims:
    """The limits of the `analysis`, `margins` against a baseline and `gaps` between groups."""

    analysis: AnalysisSettings
    margins: list[Limit]
    gaps: list[Limit]

    @classmethod
    def of(cls, options: Options) -> Self:
        analysis = AnalysisSettings.of(options)
        own = analysis.own_measures
        aims = cls(analysis, margins_of(options, own), gaps_of(options, own))
        aims._check_options(options)
        return aims

    @property
    def all(self) -> tuple[Limit, ...]:
        return *self.analysis.limits, *self.margins, *self.gaps

    def _check_options(self, options: Options) -> None:
        baseline, settings = options.baseline is not None, self.analysis.settings
        check_at_random(options)
        self.analysis.check_risks_in_groups((limit.measure for limit in self.all), options.by)
        self.analysis.check_suits_verification(limit.measure for limit in self.all)
        if settings.level <= 0.5:
            raise InputError(f"A check's {option('level')} is one-sided. Give one above 0.5.")
        if baseline != bool(self.margins):
            raise InputError(
                f"Give {option('baseline')} together with the loss that you can accept, such as "
                f"{option('margin', 0.02)}."
            )
        has_threshold = baseline and options.threshold is not None
        if options.baseline_threshold is not None and not has_threshold:
            needs = f"{option('baseline')} and {option('threshold')}"
            raise InputError(
                f"{option('baseline_threshold')} needs {needs}. Give them, or drop it."
            )
        names = {limit.measure.name for limit in self.all}
        if options.top_k is not None and TOP_K_ACCURACY not in names:
            raise InputError(
                f"{option('top_k')} is for a requirement on the top classes, and none is checked. "
                f"Drop it, or give {option('require', 'top_k_accuracy>=95%')}."
            )
        has_costs = EXPECTED_COST in self.analysis.own_measures
        if has_costs and not names & {EXPECTED_COST, CHEAPEST_CLASS_COST}:
            raise InputError(
                "The costs are for a requirement on the expected cost of a case, and none is "
                f"checked. Drop them, or give {option('require', 'expected_cost<=0.5')}."
            )
        if not self.all:
            raise InputError(
                f"There is nothing to check. Give a requirement such as "
                f"{option('min_sensitivity', 0.9)}, or {option('baseline')}."
            )
        replace(self.analysis, limits=self.all).check_flags_are_known(options.has_inconclusive)
        curved = [
            x.in_prose
            for x in self.margins
            if isinstance(x.measure, CurveMeasure) or getattr(x.measure, "needs", "") == "scores"
        ]
        if curved and options.class_score and options.prediction is not None:
            raise InputError(
                f"A margin on {curved[0]} needs the baseline's scores, and beside "
                f"{option('prediction')} they are not read. Drop it: the highest score is then "
                "the prediction."
            )
        measures = (limit.measure for limit in self.all)
        ranged = [m.name for m in measures if isinstance(m, CurveMeasure) and m.needs_range]
        if ranged and not settings.partial:
            raise InputError(
                f"{ranged[0]} needs its range. Give one, such as 0.9 to 1, with "
                f"{option('partial_specificity')} or {option('partial_sensitivity')}."
            )
        if settings.partial and not ranged:
            raise InputError(
                f"{option(f'partial_{settings.partial[0]}')} is the range of a partial AUC, and "
                f"none is checked. Drop it, or give {option('require', 'partial_auc>=0.05')}."
            )

    def check_suit(self, model: Model, *, weighted: bool) -> None:
        many = isinstance(model, ManyClasses)
        self.analysis.check_labels_of_limits(model)
        self.analysis.check_suits_agreement(model)
        if lacks_true_negatives(model):
            self._check_without_true_negatives()
        self.analysis.check_suits_cases(model, (limit.measure for limit in self.all))
        for limit in (each for each in self.all if not isinstance(each.measure, MeanOfCases)):
            if isinstance(model, OverReaders) and (many or not limit.average):
                self.analysis.check_suits_readers(limit.subject, model)
                continue
            if limit.average and isinstance(model, ManyLabels):
                _check_average_of_labels(limit, model, is_margin=limit in self.margins)
            elif limit.average:
                _check_average(limit, many=many)
            _check_measure(limit, model)
        if many:
            self.analysis.check_suits_classes(model)
        self.analysis.check_max_flagged(option("weight"), weighted)

    def _check_without_true_negatives(self) -> None:
        for limit in self.all:
            measure, prevalence = limit.measure, self.analysis.prevalence
            if not (isinstance(measure, TableMeasure) and measure.at(prevalence).needs((TN,))):
                continue
            if limit in self.margins:
                raise InputError(
                    f"A margin is on {measure.in_prose}, and {NOT_COUNTED[TN,]}. Give "
                    f"{_margin(sensitivity=0.02, ppv=0.02)} instead."
                )
            raise InputError(
                f"{measure.title} cannot be checked, as {NOT_COUNTED[TN,]}. Give "
                f"{option('min_sensitivity')} or {option('min_ppv')} alone."
            )


def _check_average(limit: Limit, *, many: bool) -> None:
    measure = limit.measure
    if not many:
        raise InputError(
            f"{limit.name} is an average over several classes, and this task has one positive "
            f"class. Name {measure.name} instead."
        )
    can_average = isinstance(measure, TableMeasure) and measure.better and not measure.powers
    if not (can_average or (isinstance(measure, CurveMeasure) and measure.of_classes)):
        raise InputError(f"There is no average {limit.name}. Name {measure.name} instead.")


def _check_average_of_labels(limit: Limit, model: ManyLabels, *, is_margin: bool) -> None:
    _check_measure(limit, model)
    if is_margin or not has_average(limit.measure, model):
        what = "A margin is held in each label, and not on" if is_margin else "There is no average"
        raise InputError(f"{what} {limit.name}. Name {limit.measure.name} instead.")


def _check_measure(limit: Limit, model: Model) -> None:
    model = first_replicate(model)
    measure, many = limit.measure, isinstance(model, WithMatrix | ClassCurves)
    if isinstance(measure, OrderedMeasure):
        if not measure.suits(model):
            raise InputError(
                f"{measure.name} needs predictions of three or more classes, and their "
                f"{option('order')}. Give that, or name kappa instead."
            )
        return
    if measure.suits(first_part(model)):
        return
    if isinstance(model, TableWithInconclusive) and model.direction:
        raise InputError(
            f"{measure.title} needs a score for every case. Give {option('missing', 'drop')}."
        )
    if isinstance(measure, CurveMeasure):
        scores = option("class_score" if many else "score")
        raise InputError(f"{measure.title} needs scores. Give {scores}.")
    raise InputError(
        f"{measure.title} needs predictions, and there are only scores. Give "
        f"{option('prediction' if many else 'threshold')}, or check the AUC instead."
    )


def _margin(**amounts: float) -> str:
    """Return the margin option as the user would type it: flags, or in Python a mapping."""
    if option("margin") != flag_of("margin"):
        return option("margin", amounts)
    return " ".join(option("margin", f"{name}={amount}") for name, amount in amounts.items())
