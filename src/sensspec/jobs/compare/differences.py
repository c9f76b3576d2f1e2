"""The differences between every two models."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from sensspec.jobs.aims import Terms
from sensspec.jobs.contrasts import TablePair, auc_difference, paired_tables
from sensspec.jobs.point import Estimates
from sensspec.sources.cases import Cases
from sensspec.sources.models import Evidence
from sensspec.stats.differences import drawn_difference, holm, paired_difference
from sensspec.stats.distributions import Floats
from sensspec.stats.estimate import Estimate
from sensspec.stats.proportions import ONE_CLUSTER
from sensspec.stats.rounding import given_percent
from sensspec.tables.confusion_matrix import ConfusionMatrix
from sensspec.tables.estimation import drawn_by
from sensspec.tables.labels import Label
from sensspec.tables.matrix_measures import class_cells, draws_for, with_prior
from sensspec.tables.measure import Measure
from sensspec.tables.measures import MEASURES
from sensspec.tables.settings import Settings

RATES = ("sensitivity", "specificity")


@dataclass(frozen=True)
class Difference:
    """Measures of model `a` minus those of `b`; for the class `label`, if there are several."""

    a: str
    b: str
    label: Label | None
    measures: Estimates


@dataclass(frozen=True)
class Differ:
    """`prevalence` is the one at which costs are weighed: as given, or else the pooled sample's."""

    evidence: Evidence
    terms: Terms
    priority: Measure | None
    prevalence: float | None

    def all_pairs(self) -> tuple[Difference, ...]:
        found = [
            (a, b, label, measures)
            for a, b in combinations(self.evidence.models, 2)
            for label, measures in self._between(a, b)
        ]
        # A family is one measure over all pairs of models, and over all classes.
        families: dict[tuple[str, bool], list[dict[str, Estimate]]] = {}
        for _, _, label, measures in found:
            for name in measures:
                families.setdefault((name, label is None), []).append(measures)
        for (name, _), family in families.items():
            ps = [math.nan if (p := each[name].p) is None else p for each in family]
            for each, p in zip(family, holm(ps), strict=True):
                each[name] = replace(each[name], p_adjusted=p)
        return tuple(Difference(a, b, label, Estimates(each)) for a, b, label, each in found)

    def _between(self, a: str, b: str) -> Iterator[tuple[Label | None, dict[str, Estimate]]]:
        first, second, cases = self.evidence.models[a], self.evidence.models[b], self.evidence.cases
        if first.matrix is not None and second.matrix is not None:
            for label in first.matrix.labels:
                pair = paired_tables(cases, a, b, label) if cases else None
                yield (
                    label,
                    self._of_tables(pair or TablePair(first.matrix[label], second.matrix[label])),
                )
            yield None, self._of_matrices({a: first.matrix, b: second.matrix}, cases)
            return
        measures = {}
        if first.table is not None and second.table is not None:
            pair = paired_tables(cases, a, b) if cases else TablePair(first.table, second.table)
            measures = self._of_tables(pair)
        if first.curve is not None and second.curve is not None:
            curves, level = (first.curve, second.curve), self.terms.settings.level
            measures["auc"] = auc_difference(curves, (a, b), cases, level)
        yield None, measures

    def _of_tables(self, pair: TablePair) -> dict[str, Estimate]:
        terms, found = self.terms, {}
        names = [*RATES, *(x.share for x in terms.limits)]
        for name in dict.fromkeys([*names, *([self.priority.name] if self.priority else [])]):
            found[name] = pair.difference(MEASURES[name], terms.settings, terms.prevalence)
            if terms.prevalence and MEASURES[name].depends_on_prevalence:
                note = f"the prevalence is {given_percent(round(terms.prevalence, 8))}"
                found[name] = replace(found[name], note=found[name].note or note)
        if terms.costs and self.prevalence is not None:
            found["expected_cost"] = pair.cost_difference(terms, self.prevalence)
        return found

    def _of_matrices(
        self, matrices: Mapping[str, ConfusionMatrix], cases: Cases | None
    ) -> dict[str, Estimate]:
        settings = self.terms.settings
        if cases is None:
            a, b = (matrix._right_and_wrong() for matrix in matrices.values())
            found = {"accuracy": TablePair(a, b).difference(MEASURES["accuracy"], settings, None)}
        else:
            one, other = (cases.predictions[name] == cases.truth for name in matrices)
            everyone = np.ones_like(one)
            found = {
                "accuracy": paired_difference(cases.sample, one, other, everyone, settings.level)
            }
        for measure in [self.priority] if self.priority else [MEASURES[n] for n in RATES]:
            if measure.name not in found:
                found[measure.name] = _overall_difference(measure, matrices, cases, settings)
        return found


def _overall_difference(
    measure: Measure,
    matrices: Mapping[str, ConfusionMatrix],
    cases: Cases | None,
    settings: Settings,
) -> Estimate:
    margins, level = [matrix._margins for matrix in matrices.values()], settings.level
    rng, figures = np.random.default_rng(settings.seed), [m.overall(measure) for m in margins]

    def overall(side: int, cells: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return figures[side](cells)

    value = margins[0].overall_value(measure) - margins[1].overall_value(measure)
    if math.isnan(value) or margins[0].sample.clusters == 1:
        note = "a model's value is undefined" if math.isnan(value) else ONE_CLUSTER
        return Estimate(value, level=level, note=note, p=math.nan)
    blocks: Sequence[list[Floats]] = [], []
    if cases is None:
        for side in (0, 1):
            blocks[side].extend(overall(side, c) for c in margins[side].drawn_cells(rng, level))
    else:
        classes, units = margins[0].classes, [each.case_mass(level) for each in margins]
        columns, shape = (cases.truth, *(cases.predictions[n] for n in matrices)), (classes,) * 3
        joint = np.asarray(np.ravel_multi_index(columns, shape))
        cell, sample = cases.sample.fewer_entries(joint, classes**3, rng)
        truth, *said = np.unravel_index(cell, shape)
        for masses in sample.draws(rng, draws_for(max(len(cell), classes)), level):
            for side in (0, 1):
                cells = class_cells(masses, truth, said[side], classes)
                blocks[side].append(overall(side, with_prior(cells, units[side], rng)))
    first, second = map(np.concatenate, blocks)
    shared = min(len(first), len(second))
    draws = first[:shared] - second[:shared]
    return drawn_difference(value, draws, level, drawn_by(margins[0].sample))
