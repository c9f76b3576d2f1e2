"""Intervals and verdicts in populations drawn at random.

Each is made twice: by the default methods, and by the `PLAIN` ones that take the sample's variance
at its word.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from benchmarks.coverage.families import DESIGNS, Cases, Population, area
from benchmarks.coverage.sampling import few_draws
from sensspec.counts.curve import Score
from sensspec.counts.matrix import Matrix
from sensspec.counts.models import CurvePair, MatrixPair, TablePair
from sensspec.counts.table import Table, cell_of
from sensspec.design.diagnostics import DesignDiagnostics
from sensspec.design.sample import Sample
from sensspec.inference.analysis import AnalysisSettings, Limit
from sensspec.inference.groups import compare_with_rest, group_difference, group_estimate
from sensspec.inference.requirements import Judge
from sensspec.measures.catalogue import AUC, OF_CURVE, OF_TABLE, SENSITIVITY
from sensspec.measures.curve_intervals import rate_at_floor, threshold_at_floor
from sensspec.measures.measure import Measure
from sensspec.measures.settings import Settings
from sensspec.prose.cautions import about_design
from sensspec.stats.estimate import Estimate

# Tune on the first seed. A method that is changed to suit the second needs a new one to report on.
TUNING_SEED, REPORTED_SEED = 1, 20261230
DEFAULT = Settings(partial=("specificity", (0.8, 1.0)))
PLAIN = replace(DEFAULT, conventional=True)
INTERVAL, WRONG, POWER = "interval", "wrong", "power"

_OF_TABLES = dict.fromkeys(("sensitivity", "specificity", "ppv"), "Proportion")
_OF_TABLES |= dict.fromkeys(("f1", "youden", "lr_positive"), "F1, Youden, LR+")
_OF_CURVES = {"auc": "AUC", "average_precision": "Average precision", "partial_auc": "Partial AUC"}
_GROUPS = 1.0, 0.3, 0.5  # their sizes, as parts of a sample's


class Outcome(NamedTuple):
    """Of one sample: whether an interval held, with its width; or whether a verdict was given."""

    row: str
    figure: str
    happened: bool
    width: float = np.nan
    kind: str = INTERVAL


class Tally(NamedTuple):
    """One figure in one population. `shares` and median `widths` are of both kinds of method.

    `warned` is the share of samples with a warning about the design, and `barred` of those in which
    `check` would not pass some class whatever its bounds.
    """

    population: Population
    row: str
    figure: str
    kind: str
    shares: tuple[float, float]
    widths: tuple[float, float]
    warned: float
    barred: float


def populations(seed: int, each: int) -> list[Population]:
    """So many with two classes for each design, and a third as many with more."""
    return [
        Population.drawn(design, many, np.random.default_rng([seed, index, many, number]))
        for index, design in enumerate(DESIGNS)
        for many in (False, True)
        for number in range(max(each // 3, 1) if many else each)
    ]


def tallies(population: Population, samples: int) -> list[Tally]:
    population = replace(population)  # its million cases go with this copy
    if population.weights and population.clusters:  # these are the slowest by far
        samples = max(samples // 2, 1)
    rng, two = np.random.default_rng(population.seed), len(population.shares) == 2
    truths = (_true_of_two if two else _true_of_many)(population)
    found: dict[tuple[str, str, str], tuple[list, list]] = defaultdict(lambda: ([], []))
    warned = barred = 0
    with few_draws():
        for seed in range(samples):
            drawn = [_with_all_classes(population, rng, part) for part in _GROUPS[: 1 + 2 * two]]
            truth, sample = drawn[0].truth, _sample(drawn[0])
            warned += any(about_design(truth, sample))
            diagnostics = DesignDiagnostics.of_classes(sample, truth)
            barred += any(x.growth_to_pass > 1 or x.has_extreme_weights for x in diagnostics)
            study = (_TwoClasses if two else _ManyClasses)(population, drawn, truths)
            for side, settings in enumerate((DEFAULT, PLAIN)):
                for each in study.outcomes(replace(settings, seed=seed)):
                    found[each.row, each.figure, each.kind][side].append(each[2:4])
    return [
        Tally(
            replace(population),
            *key,
            tuple(float(np.mean([held for held, _ in side])) for side in sides),
            tuple(_median([width for _, width in side]) for side in sides),
            warned / samples,
            barred / samples,
        )
        for key, sides in found.items()
    ]


def _median(widths: list[float]) -> float:
    known = [width for width in widths if not np.isnan(width)]
    return float(np.median(known)) if known else np.nan


def _with_all_classes(population: Population, rng: np.random.Generator, part: float) -> Cases:
    """A sample in which each class has two units or more, as there is no interval with fewer."""
    while True:
        cases = population.sample(rng, part)
        units = np.arange(len(cases.truth)) if cases.cluster is None else cases.cluster
        sides = range(len(population.shares))
        if all(len(set(units[cases.truth == side][:200].tolist())) > 1 for side in sides):
            return cases
        part *= 1.02


def _sample(cases: Cases) -> Sample:
    weight, size = cases.weight, len(cases.truth)
    sample = Sample(Sample.ones(size), weight, None if weight is None else weight**2)
    if cases.cluster is None:
        return sample
    found, cluster = np.unique(cases.cluster, return_inverse=True)
    return replace(sample, cluster=cluster, clusters=len(found))


def _true_of_two(population: Population) -> dict[str, float]:
    truth, found = population.everyone.truth, {}
    for model, calls in zip(
        ("", " of worse"), population.calls(population.everyone)[::2], strict=True
    ):
        tn, fp, fn, tp = np.bincount(2 * truth + calls)
        sensitivity, specificity = tp / (tp + fn), tn / (tn + fp)
        own = {"sensitivity": sensitivity, "specificity": specificity, "ppv": tp / (tp + fp)}
        own |= {"f1": 2 * tp / (2 * tp + fp + fn), "youden": sensitivity + specificity - 1}
        own |= {"lr_positive": sensitivity / (1 - specificity)}
        found |= {name + model: value for name, value in own.items()}
    score, _, worse = population.scores(population.everyone)
    _, level = np.unique(-score, return_inverse=True)
    tp, fp = (np.append(0, np.bincount(level, truth == side).cumsum()) for side in (1, 0))
    tpr, fpr = tp / tp[-1], fp / fp[-1]
    x = np.append(fpr[fpr < 0.2], 0.2)
    return found | {
        "auc": area(truth, score),
        "auc of worse": area(truth, worse),
        "average_precision": np.diff(tpr) @ (tp[1:] / (tp + fp)[1:]),
        "partial_auc": np.trapezoid(np.append(tpr[fpr < 0.2], np.interp(0.2, fpr, tpr)), x),
        "at a floor": tpr[fpr <= 0.1].max(),
    }


def _true_of_many(population: Population) -> dict[str, float]:
    truth, found = population.everyone.truth, {}
    for model, calls in zip(
        ("", " of worse"), population.calls(population.everyone)[::2], strict=True
    ):
        right, sizes, called = (
            np.bincount(*x) for x in ((truth, calls == truth), (truth,), (calls,))
        )
        chance = sizes @ called / len(truth) ** 2
        found["sensitivity" + model] = np.mean(right / sizes)
        found["f1" + model] = np.mean(2 * right / (sizes + called))
        found["kappa" + model] = (right.sum() / len(truth) - chance) / (1 - chance)
    return found


def _held(row: str, figure: str, found: Estimate, true: float) -> Outcome:
    width = found.upper - found.lower
    if figure == "lr_positive":
        width = np.log(found.upper / found.lower) if found.lower else np.inf
    return Outcome(row, figure, found.lower - 1e-12 <= true <= found.upper + 1e-12, width)


def _shown(found: Estimate) -> bool:
    return bool(found.p < 0.05)


class _ManyClasses:
    def __init__(self, population: Population, drawn: list[Cases], truths: dict[str, float]):
        truth, sample, (a, _, b) = drawn[0].truth, _sample(drawn[0]), population.calls(drawn[0])
        matrices = (Matrix(range(len(population.shares)), truth, x, sample) for x in (a, b))
        self.pair, self.truths = MatrixPair(*matrices, (truth, a, b, sample)), truths

    def outcomes(self, settings: Settings) -> Iterator[Outcome]:
        for name in ("sensitivity", "f1", "kappa"):
            found = OF_TABLE[name].estimate(self.pair.a, settings)
            yield _held("Macro averages, kappa", name, found, self.truths[name])
        true = self.truths["sensitivity"] - self.truths["sensitivity of worse"]
        found = SENSITIVITY.difference(self.pair, settings, None)
        yield _held("Difference in a macro average", "sensitivity", found, true)


class _TwoClasses:
    def __init__(self, population: Population, drawn: list[Cases], truths: dict[str, float]):
        self.truths, self.groups = truths, {SENSITIVITY: [], AUC: []}
        for cases in reversed(drawn):
            truth, sample = cases.truth == 1, _sample(cases)
            calls, scores = population.calls(cases) == 1, [*map(Score, population.scores(cases))]
            self.table, self.curve = (
                Table(cell_of(truth, calls[0]), sample),
                scores[0].curve(truth, sample),
            )
            self.groups[SENSITIVITY].append(self.table)
            self.groups[AUC].append(self.curve)
        self.tables = [TablePair.of(truth, calls[0], other, sample) for other in calls[1:]]
        self.curves = [
            CurvePair(self.curve, other.curve(truth, sample), (truth, scores[0], other, sample))
            for other in scores[1:]
        ]
        self.release = TablePair.of(truth, calls[2], calls[0], sample)

    def outcomes(self, settings: Settings) -> Iterator[Outcome]:
        truths, is_plain = self.truths, settings.conventional
        of_rates = replace(settings, interval="wilson") if self.table.sample.plain else settings
        by_delong = replace(settings, auc_interval="delong") if is_plain else settings
        for name, row in _OF_TABLES.items():
            yield _held(row, name, OF_TABLE[name].estimate(self.table, of_rates), truths[name])
        for name, row in _OF_CURVES.items():
            yield _held(row, name, OF_CURVE[name].estimate(self.curve, settings), truths[name])
        table = self.curve.at(threshold_at_floor(self.curve, "specificity", 0.9))
        found = rate_at_floor(self.curve, table, "specificity", 0.9, settings)
        yield _held("Sensitivity at a specificity", "at a floor", found, truths["at a floor"])

        for measure, row, (equal, worse), how in (
            (SENSITIVITY, "Difference in a rate or F1", self.tables, settings),
            (OF_TABLE["f1"], "Difference in a rate or F1", self.tables, settings),
            (AUC, "Difference in AUC", self.curves, by_delong),
        ):
            name, found = measure.name, measure.difference(worse, how, None)
            yield _held(row, name, found, truths[name] - truths[f"{name} of worse"])
            yield Outcome(row, name, _shown(found) and found.value > 0, kind=POWER)
            yield Outcome(row, name, _shown(measure.difference(equal, how, None)), kind=WRONG)

        judge = Judge(
            AnalysisSettings(
                settings if is_plain else replace(settings, interval="clopper-pearson")
            ),
            False,
            1,
        )
        for measure, model, row in (
            (SENSITIVITY, self.table, "Proportion"),
            (AUC, self.curve, "AUC"),
        ):
            name = measure.name
            for kind, floor in (WRONG, truths[name]), (POWER, 1 - 2 * (1 - truths[name])):
                passed = judge.hold(model, Limit(measure, floor)).verdict == "pass"
                yield Outcome(row, name, passed, kind=kind)
            yield Outcome("Gap between groups", name, self._differ(measure, by_delong), kind=WRONG)
        margin = truths["sensitivity"] - truths["sensitivity of worse"]
        for kind, pair in (WRONG, self.release), (POWER, self.tables[0]):
            passed = judge.change(pair, Limit(SENSITIVITY, -margin)).verdict == "pass"
            yield Outcome("Change from a baseline", "sensitivity", passed, kind=kind)

    def _differ(self, measure: Measure, settings: Settings) -> bool:
        models = self.groups[measure]
        members = [
            group_estimate(measure, each, measure.estimate(each, settings), settings)
            for each in models
        ]
        keys = [{"group": index} for index in range(len(models))]
        standing = compare_with_rest({measure: members}, settings.level)[measure]
        return group_difference(keys, members, standing, settings).p < 0.05
