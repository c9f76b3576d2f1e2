"""Cases whose labels are resolved, from which every table and curve is counted."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any, Self, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from sensspec.counts.curve import Curve, Score, flagged_at
from sensspec.counts.matrix import Calls, ClassList, Matrix
from sensspec.counts.models import (
    CallsAlone,
    CallsOfClasses,
    ClassCurves,
    LabelRows,
    ManyClasses,
    ManyLabels,
    MatrixAndCurves,
    OnePositiveClass,
    Readers,
    ReadersOfClasses,
    Runs,
    RunsOfClasses,
    TableAndCurve,
    TablePair,
    TableWithInconclusive,
    TwoClasses,
    WithTable,
    at_threshold,
)
from sensspec.counts.scarce_truth import PartlyVerified
from sensspec.counts.table import CaseCosts, Cells, Losses, Table, cell_of
from sensspec.data.groups import GroupKey, Groups
from sensspec.data.request import NO_RESULT
from sensspec.data.rows import EngineJoin
from sensspec.data.training import Training
from sensspec.design.readers import ReaderDesign, Reading
from sensspec.design.sample import Sample
from sensspec.errors import InputError, Notice, counted, listed, option, quoted
from sensspec.kernels.counting import Codes, Mask
from sensspec.stats.distributions import Floats
from sensspec.values.checks import Threshold
from sensspec.values.labels import Label

_FEWEST_OF_A_CLASS = 2
MOST_TABLES = 50_000
TEST_NEGATIVE, TEST_POSITIVE, INCONCLUSIVE = range(3)
POLICIES = ("excluded", "as_wrong", "as_positive", "as_negative")


@dataclass(frozen=True, eq=False)
class Readings:
    """In a reader study, each entry's `reader` (an index into `readers`) and `case` code."""

    reader: Codes
    readers: Sequence[Label | None]
    case: Codes
    noun: str = "reader"

    def take(self, index: Codes) -> Self:
        return replace(self, reader=self.reader[index], case=self.case[index])

    def by_reader(self) -> Iterator[tuple[Label | None, Codes]]:
        """Yield each reader who has entries, with the indices of those, sorted by case."""
        order = np.lexsort((self.case, self.reader))
        found, starts = np.unique(self.reader[order], return_index=True)
        names = (self.readers[code] for code in found.tolist())
        return zip(names, np.split(order, starts[1:]), strict=True)

    @property
    def first_of_each_case(self) -> Codes:
        return np.unique(self.case, return_index=True)[1]


def check_readings(readings: Readings, truth: Codes, sample: Sample) -> None:
    """Refuse rows that are not one reading each, or that disagree about a case."""
    if len(readings.readers) < 2:
        raise InputError(
            f"{option('reader')} names only one reader. Give it a column that names two or more."
        )
    _, first, case = np.unique(readings.case, return_index=True, return_inverse=True)
    pairs = np.unique(readings.reader.astype(np.int64) * len(first) + case)
    if repeats := sample.cases - len(pairs):
        raise InputError(
            f"A reader has the same {option('id')} again in {counted(repeats, 'row')}. Give a row "
            "for each reader and case, with a column for each test or modality; or keep one "
            f"reading of each with {option('where')}."
        )
    if len(pairs) == len(first):
        raise InputError(
            f"No two readers have the same {option('id')}. Give it a column that names a case "
            f"alike for every reader. If each case was read only once, drop {option('reader')} "
            f"and {option('id')}, and give the readers as {option('cluster')}."
        )
    case_attributes = {"truth": truth, "cluster": sample.cluster, "weight": sample.weight}
    for what, values in case_attributes.items():
        if values is not None and (differing := set(case[values != values[first][case]].tolist())):
            raise InputError(
                f"The {what} differs between readers in {counted(len(differing), 'case')}. Give "
                f"each case one {what}, and {option('id')} a column that names it alike for every "
                "reader."
            )
    if np.count_nonzero(np.bincount(truth[first]) >= _FEWEST_OF_A_CLASS) < 2:
        raise InputError("A reader study needs at least two cases in each of two classes.")


def about_readings(readings: Readings) -> Iterator[Notice]:
    """Warn of readers who did not read every case, as rows may have been lost."""
    cases, read = len(readings.first_of_each_case), np.bincount(readings.reader).tolist()
    pairs = zip(readings.readers, read, strict=True)
    if some := [f"{quoted(name)} read {size:,}" for name, size in pairs if size < cases]:
        yield Notice(
            "not_fully_crossed",
            f"Of the {cases:,} cases, reader {listed(some, most=4)}. A mean counts its readers "
            "alike. It holds if the design, and not the difficulty of a case, decided who "
            "read it.",
        )


@dataclass(frozen=True, kw_only=True)
class _Cases:
    """The truth of each entry, with each model's predictions and scores by its name.

    In a study with several readers each entry is one of the `readings`. With runs or folds, the
    `training` says which fitted model judged it. If only some entries are `verified`, the truth of
    the others is a placeholder.
    """

    truth: Codes
    sample: Sample
    predictions: Mapping[str, Codes]
    scores: Mapping[Any, Score] = field(default_factory=dict)
    groups: Groups | None = None
    ids: NDArray[Any] | None = None
    paired: EngineJoin | None = None
    readings: Readings | None = None
    training: Training | None = None
    verified: Mask | None = None

    def take(self, index: Codes) -> Self:
        return replace(
            self,
            truth=self.truth[index],
            sample=self.sample.take(index),
            predictions={name: codes[index] for name, codes in self.predictions.items()},
            scores={name: score.take(index) for name, score in self.scores.items()},
            groups=None,
            ids=None,
            readings=self.readings and self.readings.take(index),
            training=self.training and self.training.take(index),
            verified=None if self.verified is None else self.verified[index],
        )

    def model(self, name: str, policy: str = "as_wrong") -> Any:
        raise NotImplementedError

    @property
    def each_case_once(self) -> Codes | None:
        """The index of one entry for each case, if readers or runs repeat the cases."""
        if self.training:
            return self.training.each_case_once(self.sample.count)
        return self.readings.first_of_each_case if self.readings else None

    @cached_property
    def by_fit(self) -> dict[Label | None, Self]:
        """The cases of each run; or with no runs, of each fold."""
        assert self.training is not None
        inner = replace(self, training=self.training.within_a_part)
        return {name: inner.take(index) for name, index in self.training.parts()}

    @property
    def pooled_folds(self) -> Self | None:
        """The cases of the folds, as if one model had judged them all. Runs have none."""
        assert self.training is not None
        return None if self.training.run else replace(self, training=None)

    def _over_runs(self, name: str) -> tuple[dict[Label | None, Any], dict[str, Any]]:
        """Return the model of each run or fold, and the fields of `Fitted`."""
        assert self.training is not None
        run, case, pooled = self.training.run, self.training.case, self.pooled_folds
        crossed = None
        if run and case is not None and not self.training.fold and self._suits_reader_design:
            readings = Readings(run.codes, run.values, case, "run")
            crossed = replace(self, training=None, readings=readings).model(name)
        each = {fit: cases.model(name) for fit, cases in self.by_fit.items()}
        return each, {"pooled": pooled and pooled.model(name), "crossed": crossed}

    @property
    def _suits_reader_design(self) -> bool:
        is_grouped = any(score.step for score in self.scores.values())
        return self.sample.strata_sizes is None and not is_grouped

    def by_group(self) -> Iterator[tuple[GroupKey, Self]]:
        """Yield each group's key and cases, from one sort of the group codes."""
        if self.groups is not None:
            order = np.argsort(self.groups.codes, kind="stable")
            ends = np.cumsum(np.bincount(self.groups.codes))
            for key, index in zip(self.groups.keys, np.split(order, ends[:-1]), strict=True):
                yield key, self.take(index)


@dataclass(frozen=True, kw_only=True)
class TwoClassCases(_Cases):
    """The cases of a binary task, where `truth` is true for the positive ones.

    A prediction is TEST_NEGATIVE, TEST_POSITIVE or INCONCLUSIVE. A model can have both scores and
    predictions: a label with its confidence, or a threshold on scores of which the missing ones are
    inconclusive. `costs` are those of an error in each entry. `uncounted` cells are undefined.
    """

    has_inconclusive: bool = False
    uncounted: Cells = ()
    costs: Floats | None = None
    is_reweighted: bool = False

    def take(self, index: Codes) -> Self:
        costs = None if self.costs is None else self.costs[index]
        return replace(super().take(index), costs=costs)

    @property
    def _suits_reader_design(self) -> bool:
        return super()._suits_reader_design and not (self.has_inconclusive or self.uncounted)

    def _priced(self, table: Table, flagged: Mask) -> Table:
        if self.costs is not None:
            table.losses = Losses(CaseCosts(self.costs, self.truth, self.sample), flagged.view)
        return table

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.scores, *self.predictions]))

    def flagged(self, name: str, policy: str = "as_wrong") -> Mask:
        """Return which entries test positive, counting inconclusive results by the `policy`."""
        score = self.scores.get(name)
        if score and score.threshold is not None and not self._may_be_inconclusive(name):
            return flagged_at(score.values, score.threshold, score.direction)
        predicted = self.predictions[name]
        instead = ~self.truth if policy == "as_wrong" else np.bool_(policy == "as_positive")
        return np.asarray((predicted == TEST_POSITIVE) | ((predicted == INCONCLUSIVE) & instead))

    def _may_be_inconclusive(self, name: str) -> bool:
        return self.has_inconclusive and name in self.predictions

    def right(self, name: str) -> Mask:
        return np.asarray(self.flagged(name) == self.truth)

    def calls(self, name: str) -> CallsAlone:
        if name not in self.predictions and self.scores[name].threshold is None:
            raise InputError(
                f"With no truth, only the share of positive results can be measured. Give "
                f"{option('threshold')}, or give {option('truth')}."
            )
        return CallsAlone.of(self.flagged(name, "as_negative"), self.sample)

    def table_of(self, flagged: Mask) -> Table:
        table = Table(cell_of(self.truth, flagged), self.sample, self.uncounted)
        return self._priced(table, flagged)

    def model(self, name: str, policy: str = "as_wrong") -> OnePositiveClass:
        """Count one model's results. Its main table counts inconclusive ones by the `policy`."""
        if self.training is not None:
            each, fitted = self._over_runs(name)
            once = self.take(self.training.each_case_once(self.sample.count))
            return Runs(each, once.table_of(once.truth), **fitted)
        if self.readings is None:
            return self.model_of_one_reader(name, policy)
        rows, first = replace(self, readings=None), self.readings.first_of_each_case
        each, readings, scores, flagged = {}, [], [], []
        for reader, index in self.readings.by_reader():
            own = rows.take(index)
            each[reader] = model = own.model_of_one_reader(name)
            readings.append(Reading.of(own.truth, own.sample, self.readings.case[index]))
            scores += [own.scores[name].oriented] if name in own.scores else []
            flagged += [own.flagged(name)] if isinstance(model, WithTable) else []
        cases = rows.take(first).table_of(self.truth[first])
        design = ReaderDesign(readings, self.readings.noun)
        return Readers(each, cases, design, scores or None, flagged or None)

    def model_of_one_reader(self, name: str, policy: str = "as_wrong") -> TwoClasses:
        score = self.scores.get(name)
        if self.verified is not None:
            return self.partly_verified(name)
        if score and not self._may_be_inconclusive(name):
            curve = score.curve(self.truth, self.sample, paired=len(self.scores) > 1)
            if self.costs is not None:
                curve.priced = CaseCosts(self.costs, self.truth, self.sample), score
            if name in self.predictions and score.threshold is None:
                return TableAndCurve(self.table_of(self.flagged(name)), curve)
            found = at_threshold(curve, score.threshold)
            if self.is_reweighted and isinstance(found, TableAndCurve):
                return replace(found, is_reweighted=True)
            return found
        if not self.has_inconclusive:
            return self.table_of(self.predictions[name] == TEST_POSITIVE)
        unclear = self.predictions[name] == INCONCLUSIVE
        parts = {each: self.take(~unclear) if each == "excluded" else self for each in POLICIES}
        tables = {each: part.table_of(part.flagged(name, each)) for each, part in parts.items()}
        operating_point = (score.threshold, score.direction) if score else (None, None)
        return TableWithInconclusive(
            tables[policy], tables, self.table_of(unclear), *operating_point
        )

    def partly_verified(self, name: str) -> PartlyVerified:
        cell, score = cell_of(self.truth, self.flagged(name)), self.scores.get(name)
        known = np.ones(len(cell), bool) if self.verified is None else self.verified
        if score is None:
            return PartlyVerified(cell, known, self.sample)

        def curve() -> Curve:
            own = self.reweighted(self.flagged(name).view(np.uint8))
            return own.scores[name].curve(own.truth, own.sample)

        operating_point = score.threshold, score.direction
        return PartlyVerified(
            cell, known, self.sample, *operating_point, None if self.verified is None else curve
        )

    def reweighted(self, stratum: Codes) -> Self:
        """Return the verified cases, weighted by the inverse of their stratum's verified share.

        Every stratum that has cases must have a verified one.
        """
        if self.verified is None:
            return self
        index, mass = np.flatnonzero(self.verified), self.sample.mass
        own, known = stratum[index], self.take(index)
        factor = np.bincount(stratum, mass)[own] / np.bincount(own, mass[index])[own]
        groups = self.groups and self.groups._replace(codes=self.groups.codes[index])
        sample = known.sample.scaled(factor)
        return replace(known, sample=sample, verified=None, groups=groups, is_reweighted=True)

    def table_pair(self, a: str, b: str, label: Label | None = None) -> TablePair:
        calls = self.flagged(a), self.flagged(b)
        pair = TablePair.of(self.truth, *calls, self.sample, self.uncounted)
        return TablePair(self._priced(pair.a, calls[0]), self._priced(pair.b, calls[1]), pair.joint)


@dataclass(frozen=True, kw_only=True)
class ManyClassCases(_Cases):
    """Multi-class cases. Truth and predictions index `classes`; scores are by class.

    A baseline, and each of several models, has its `own_scores` in place of the shared ones. A
    model with one of the `thresholds` abstains where no score reaches it.
    """

    classes: ClassList
    own_scores: Mapping[str, Mapping[Label, Score]] = field(default_factory=dict)
    thresholds: Mapping[str, Threshold] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if (
            self.groups
            and (tables := len(self.groups.keys) * len(self.classes.labels)) > MOST_TABLES
        ):
            raise InputError(
                f"The groups times the classes make {tables:,} tables, and the limit is "
                f"{MOST_TABLES:,}. Use fewer groups, or join classes with {option('merge')}."
            )

    @property
    def names(self) -> list[str]:
        return list(self.predictions) or ["scores"]

    def take(self, index: Codes) -> Self:
        own = {
            name: {label: score.take(index) for label, score in scores.items()}
            for name, scores in self.own_scores.items()
        }
        return replace(super().take(index), own_scores=own)

    def calls(self, name: str) -> CallsOfClasses:
        called, labels = self.predictions[name], enumerate(self.classes.labels)
        return CallsOfClasses({x: CallsAlone.of(called == at, self.sample) for at, x in labels})

    def scores_of(self, name: str) -> Mapping[Label, Score]:
        return self.own_scores.get(name, self.scores)

    def abstaining(self, thresholds: Mapping[str, Threshold]) -> Self:
        """Return the cases with each of these models answering only at its threshold."""
        predictions, nothing = dict(self.predictions), np.int16(len(self.classes.labels))
        for name, threshold in thresholds.items():
            sure = (
                flagged_at(x.values, threshold, x.direction) for x in self.scores_of(name).values()
            )
            predictions[name] = np.where(reduce(np.logical_or, sure), predictions[name], nothing)
        classes = self.classes._replace(outside=self.classes.outside or (NO_RESULT,))
        return replace(self, predictions=predictions, classes=classes, thresholds=thresholds)

    def right(self, name: str) -> Mask:
        return np.asarray(self.predictions[name] == self.truth)

    def model(self, name: str, policy: str = "as_wrong") -> ManyClasses:
        if self.training is not None:
            each, fitted = self._over_runs(name)
            once = self.take(self.training.each_case_once(self.sample.count))
            cases = Matrix(self.classes, once.truth, once.truth, once.sample)
            return RunsOfClasses(each, cases, **fitted)
        if self.readings is not None:
            return self._over_readers(name, self.readings)
        scores = self.scores_of(name)
        curves = ClassCurves(self.truth, scores, self.sample) if self.scores and scores else None
        if name not in self.predictions:
            return cast(ClassCurves, curves)
        matrix = Matrix(self.classes, self.truth, self.predictions[name], self.sample)
        matrix.threshold = self.thresholds.get(name)
        if scores:
            values = curves.scores if curves else [np.array(x.oriented) for x in scores.values()]
            matrix.scored = Calls(self.truth, self.predictions[name], self.sample, values)
        return MatrixAndCurves(matrix, curves) if curves else matrix

    @property
    def _suits_reader_design(self) -> bool:
        return super()._suits_reader_design and not self.classes.outside

    def _over_readers(self, name: str, readings: Readings) -> ReadersOfClasses:
        truth, called = self.truth, self.predictions[name]

        def readers_of(positive: Mask, flagged: Mask) -> Any:
            calls = {name: flagged.view(np.uint8)}
            task = TwoClassCases(truth=positive, predictions=calls, sample=self.sample)
            return replace(task, readings=readings).model(name)

        def matrix(index: Codes, called: Codes) -> Matrix:
            return Matrix(self.classes, truth[index], called[index], self.sample.take(index))

        labels = enumerate(self.classes.labels)
        return ReadersOfClasses(
            each={reader: matrix(index, called) for reader, index in readings.by_reader()},
            by_class={label: readers_of(truth == at, called == at) for at, label in labels},
            right=readers_of(np.ones(len(truth), bool), truth == called),
            cases=matrix(readings.first_of_each_case, truth),
        )

    def table_pair(self, a: str, b: str, label: Label | None = None) -> TablePair:
        """Return the paired 2x2 tables of two models, for the class `label` against the rest."""
        index = self.classes.labels.index(label)
        first, second = (self.predictions[name] == index for name in (a, b))
        return TablePair.of(self.truth == index, first, second, self.sample, self.classes.uncounted)


@dataclass(frozen=True, kw_only=True)
class ManyLabelCases(_Cases):
    """The cases of a multi-label task.

    `parts` has each label's binary task, on the entries where that label is `known`. Only the parts
    hold the truth.
    """

    parts: Mapping[Label, TwoClassCases]
    known: Mapping[Label, Mask]

    @property
    def names(self) -> list[str]:
        return next(iter(self.parts.values())).names

    @cached_property
    def _positions(self) -> dict[Label, Codes]:
        return {label: np.cumsum(known) - 1 for label, known in self.known.items()}

    def take(self, index: Codes) -> Self:
        known = {label: known[index] for label, known in self.known.items()}
        parts = {x: p.take(self._positions[x][index[known[x]]]) for x, p in self.parts.items()}
        return replace(super().take(index), parts=parts, known=known)

    def model(self, name: str, policy: str = "as_wrong") -> ManyLabels:
        rows = {}
        for label, part in self.parts.items():
            model = part.model_of_one_reader(name)
            cell = cell_of(part.truth, part.flagged(name)) if isinstance(model, WithTable) else None
            own = part.truth, part.sample, cell, part.scores.get(name)
            rows[label] = LabelRows(model, self.known[label], *own)
        return ManyLabels(rows, self.sample)

    def table_pair(self, a: str, b: str, label: Label | None = None) -> TablePair:
        assert label is not None
        return self.parts[label].table_pair(a, b)


SingleTruthCases: TypeAlias = TwoClassCases | ManyClassCases
Cases: TypeAlias = SingleTruthCases | ManyLabelCases
