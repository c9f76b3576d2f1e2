"""Measures of several classes or labels that are the mean of one outcome of each case.

An outcome is a hit, whose mean is a proportion, or a loss. Each has the intervals of its kind.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sensspec.counts.matrix import Calls, ClassList
from sensspec.counts.models import LabelsPair, ManyLabels, Model, TablePair, WithMatrix
from sensspec.counts.table import FN, FP, CaseCosts, Table, among, cell_of
from sensspec.design.sample import Sample
from sensspec.errors import InputError, listed, option, quoted
from sensspec.kernels.counting import Mask
from sensspec.measures.case_costs import loss_difference, mean_loss
from sensspec.measures.catalogue import PPV, SENSITIVITY
from sensspec.measures.differences import difference_of_intervals, paired_proportions
from sensspec.measures.measure import EXPECTED_COST, Measure, TableMeasure
from sensspec.measures.settings import Settings
from sensspec.stats.distributions import Floats
from sensspec.stats.estimate import Estimate
from sensspec.values.labels import Label, normalized

TOP_K_ACCURACY, CHEAPEST_CLASS_COST = "top_k_accuracy", "cheapest_class_cost"
CostOfConfusion = Mapping[tuple[Label, Label], float]  # by the normalized truth and prediction


class Outcomes(NamedTuple):
    """A hit or a loss for each entry. A loss has the `worst` that it could have been.

    A proportion of only some of the entries says which it is `within`.
    """

    each: NDArray[Any]
    sample: Sample
    worst: Floats | None = None
    within: Mask | None = None

    @property
    def proportion(self) -> tuple[TableMeasure, Table]:
        """A measure of a 2x2 table, and the table in which that is the share of hits."""
        if self.within is not None:
            return PPV, Table(cell_of(self.each, self.within), self.sample)
        return SENSITIVITY, Table(cell_of(np.ones_like(self.each), self.each), self.sample)

    @property
    def prices(self) -> CaseCosts:
        assert self.worst is not None
        return CaseCosts(self.worst, np.ones(len(self.each), bool), self.sample)


@dataclass(frozen=True, kw_only=True)
class MeanOfCases(Measure):
    """The mean of the `outcomes` that a model's calls and classes give, or its several labels.

    It `needs` the model to have "scores" for its classes, "abstentions" or "labels", or none.
    """

    outcomes: Callable[..., Outcomes]
    needs: str = ""

    def _suits(self, model: Model) -> bool:
        if self.needs == "labels":
            return isinstance(model, ManyLabels) and all(
                x.cell is not None for x in model.rows.values()
            )
        if not isinstance(model, WithMatrix) or model.matrix.classes.background:
            return False
        has = {"scores": model.matrix.scored, "abstentions": model.matrix.classes.outside}
        return bool(has.get(self.needs, True))

    def of(self, model: Any, paired: Calls | None = None) -> Outcomes:
        """Return a model's outcomes. Its `paired` calls are the entries that another shares."""
        if isinstance(model, ManyLabels):
            return self.outcomes(model)
        matrix = model.matrix
        calls = paired or Calls(matrix.truth, matrix.prediction, matrix.sample)
        return self.outcomes(matrix.scored if self.needs == "scores" else calls, matrix.classes)

    def _estimate(self, model: Any, settings: Settings, prevalence: float | None) -> Estimate:
        found = self.of(model)
        if found.worst is None:
            measure, table = found.proportion
            estimate = measure.estimate(table, settings)
            return (
                replace(estimate, note="no case is answered")
                if math.isnan(estimate.value)
                else estimate
            )
        if np.isnan(found.each).any():
            return Estimate(math.nan, level=settings.level, note="the scores are not probabilities")
        loss = mean_loss(found.each, found.prices, None, settings)
        return replace(loss, upper=min(loss.upper, self.possible[1]))

    def _bounds(self, model: Any, settings: Settings, prevalence: float | None) -> Estimate:
        if not self.is_proportion:
            return self._estimate(model, settings, None)
        measure, table = self.of(model).proportion
        return measure.bounds(table, settings, None)

    def _difference(self, pair: Any, settings: Settings, prevalence: float | None) -> Estimate:
        return self._between(pair, settings, corrected=False)

    def _change_bounds(self, pair: Any, settings: Settings, prevalence: float | None) -> Estimate:
        return self._between(pair, settings, corrected=True)

    def _between(self, pair: Any, settings: Settings, *, corrected: bool) -> Estimate:
        if isinstance(pair, LabelsPair):
            a, b = self.of(pair.a), self.of(pair.b)
        elif pair.joint is None:
            return difference_of_intervals(self.estimate, pair, settings)
        else:
            truth, first, second, sample = pair.joint
            a, b = (
                self.of(pair.a, Calls(truth, first, sample)),
                self.of(pair.b, Calls(truth, second, sample)),
            )
        if a.within is not None or np.isnan(a.each.sum() + b.each.sum()):
            found = difference_of_intervals(self.estimate, pair, settings)
            return replace(found, note=found.note or "compared as if unpaired")
        if a.worst is not None:
            return loss_difference(a.each - b.each, a.prices, None, settings)
        tables = TablePair.of(np.ones_like(a.each), a.each, b.each, a.sample)
        return paired_proportions(SENSITIVITY, tables, settings, corrected=corrected)

    @property
    def is_proportion(self) -> bool:
        return self.is_share and self.better == "higher"

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(MeanOfCases, **vars(self)), ()


def _answered(calls: Calls, classes: ClassList) -> Outcomes:
    return Outcomes(calls.prediction < len(classes.labels), calls.sample)


def _right_if_answered(calls: Calls, classes: ClassList) -> Outcomes:
    answered = _answered(calls, classes).each
    return Outcomes(calls.prediction == calls.truth, calls.sample, within=answered)


def _wrong_labels(model: ManyLabels) -> tuple[Floats, Floats]:
    """Count each entry's wrong labels, and its known ones."""
    wrong, known = np.zeros((2, len(model.sample.count)))
    for rows in model.rows.values():
        assert rows.cell is not None
        wrong[rows.known] += among(rows.cell, (FP, FN))
        known += rows.known
    return wrong, known


def _all_labels_right(model: ManyLabels) -> Outcomes:
    return Outcomes(_wrong_labels(model)[0] == 0, model.sample)


def _share_of_labels_wrong(model: ManyLabels) -> Outcomes:
    wrong, known = _wrong_labels(model)
    return Outcomes(wrong / np.maximum(known, 1), model.sample, np.ones(len(wrong)))


def _proportion(name: str, title: str, meaning: str, outcomes: Any, needs: str) -> MeanOfCases:
    words: dict[str, Any] = {"name": name, "title": title, "meaning": meaning, "needs": needs}
    return MeanOfCases(**words, better="higher", is_share=True, outcomes=outcomes)


ANSWERED_SHARE = _proportion(
    "answered_share", "Share answered", "cases get a class", _answered, "abstentions"
)
ANSWERED_ACCURACY = _proportion(
    "answered_accuracy",
    "Accuracy if answered",
    "answers are right",
    _right_if_answered,
    "abstentions",
)
EXACT_MATCH = _proportion(
    "exact_match", "Exact match", "cases have every label right", _all_labels_right, "labels"
)
HAMMING_LOSS = MeanOfCases(
    name="hamming_loss",
    title="Hamming loss",
    meaning="share of a case's labels that are wrong",
    better="lower",
    is_share=True,
    outcomes=_share_of_labels_wrong,
    needs="labels",
)
OF_CASES = {x.name: x for x in (ANSWERED_SHARE, ANSWERED_ACCURACY, EXACT_MATCH, HAMMING_LOSS)}


def top_k_accuracy(k: int) -> MeanOfCases:
    meaning = f"cases have their class in the top {k}"
    return _proportion(TOP_K_ACCURACY, f"Top-{k} accuracy", meaning, partial(_in_top, k), "scores")


def _in_top(k: int, calls: Calls, classes: ClassList) -> Outcomes:
    """Say where the true class is among the `k` highest. One that ties with it counts as higher."""
    if not 0 < k < len(classes.labels):
        raise InputError(
            f"{option('top_k', k)} says nothing with {len(classes.labels)} classes. Give a number "
            f"from 1 to {len(classes.labels) - 1}."
        )
    own = np.zeros(len(calls.truth), np.result_type(*{x.dtype for x in calls.scores}))
    for at, scores in enumerate(calls.scores):
        np.copyto(own, scores, where=calls.truth == at)
    at_least = sum((scores >= own for scores in calls.scores), np.zeros(len(own), np.int32))
    return Outcomes(at_least <= k, calls.sample)


def costs_of_confusions(costs: CostOfConfusion) -> list[MeanOfCases]:
    """Build the expected cost of a model's predictions, and that of the cheapest class."""
    shared: dict[str, Any] = {"better": "lower", "possible": (0.0, max(costs.values()))}
    return [
        MeanOfCases(
            name=EXPECTED_COST,
            title="Expected cost",
            meaning="mean cost of one case",
            outcomes=partial(_cost_of_calls, costs),
            **shared,
        ),
        MeanOfCases(
            name=CHEAPEST_CLASS_COST,
            title="Cost of the cheapest class",
            meaning="the same, had the cheapest class been chosen",
            outcomes=partial(_cost_of_cheapest, costs),
            needs="scores",
            **shared,
        ),
    ]


def _cost_grid(costs: CostOfConfusion, classes: ClassList) -> Floats:
    """Return the costs, with a row for each true class and a column for each prediction."""
    sides = {"true class": classes.labels, "prediction": (*classes.labels, *classes.outside)}
    for (side, labels), known in zip(
        sides.items(), map(set, zip(*costs, strict=True)), strict=True
    ):
        if lacking := [quoted(label) for label in labels if normalized(label) not in known]:
            raise InputError(
                f"{option('costs')} has no cost for the {side} {listed(lacking, most=5)}. Give "
                "each class a row and a column, and a prediction that is no class its own costs."
            )
    truths, predictions = ([*map(normalized, labels)] for labels in sides.values())
    return np.array([[costs[truth, each] for each in predictions] for truth in truths], np.float64)


def _cost_of_calls(costs: CostOfConfusion, calls: Calls, classes: ClassList) -> Outcomes:
    grid = _cost_grid(costs, classes)
    return Outcomes(grid[calls.truth, calls.prediction], calls.sample, grid.max(1)[calls.truth])


def _cost_of_cheapest(costs: CostOfConfusion, calls: Calls, classes: ClassList) -> Outcomes:
    """Call each case by the lowest expected cost. Logarithms of probabilities serve as well."""
    chances = np.stack(calls.scores, axis=1)
    is_logarithm = chances.max() <= 0 and np.allclose(np.exp(chances).sum(1), 1, atol=0.05)
    chances = np.exp(chances) if is_logarithm else chances
    cheapest = (chances @ _cost_grid(costs, classes)).argmin(axis=1)
    found = _cost_of_calls(costs, calls._replace(prediction=cheapest), classes)
    return found if chances.min() >= 0 else found._replace(each=found.each * math.nan)
