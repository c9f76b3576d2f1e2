"""Cases with their labels settled: what every job works from. A table is a margin of them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sensspec.errors import InputError, option
from sensspec.sources.grouping import GroupKey, Groups
from sensspec.sources.tally import Coded
from sensspec.stats.sample import Codes, Mask, Sample
from sensspec.tables.clustered_roc import curve_of
from sensspec.tables.confusion_matrix import ConfusionMatrix
from sensspec.tables.estimation import cell_of
from sensspec.tables.labels import Label
from sensspec.tables.roc import Direction, Roc, Threshold, flagged_at
from sensspec.tables.scores import oriented
from sensspec.tables.two_by_two import TwoByTwo

MOST_TABLES = 50_000
CLEARED, FLAGGED, INCONCLUSIVE = range(3)
POLICIES = ("excluded", "as_wrong", "as_positive", "as_negative")


class Score(NamedTuple):
    values: NDArray[Any]
    direction: Direction
    threshold: Threshold | None
    step: float | None = None

    @property
    def oriented(self) -> NDArray[Any]:
        return oriented(self.values, self.direction == "lower")


@dataclass(frozen=True)
class Cases:
    """Entries, each with its truth and with the output of each model.

    With two classes `labels` is None, `truth` says which are positive, and a prediction is
    CLEARED, FLAGGED or INCONCLUSIVE. Otherwise both are positions in `labels`, and `class_scores`
    is empty or has a score for each class.
    """

    truth: Codes
    sample: Sample
    predictions: Mapping[str, Codes] = field(default_factory=dict)
    scores: Mapping[str, Score] = field(default_factory=dict)
    class_scores: tuple[Score, ...] = ()
    labels: tuple[Label, ...] | None = None
    groups: Groups | None = None
    ids: Coded | None = None
    has_inconclusive: bool = False

    @property
    def names(self) -> list[str]:
        return [*self.predictions, *self.scores]

    def take(self, index: Codes) -> Self:
        def part(score: Score) -> Score:
            return score._replace(values=score.values[index])

        return replace(
            self,
            truth=self.truth[index],
            sample=self.sample.take(index),
            predictions={name: codes[index] for name, codes in self.predictions.items()},
            scores={name: part(score) for name, score in self.scores.items()},
            class_scores=tuple(map(part, self.class_scores)),
            groups=None,
            ids=None,
        )

    def by_group(self) -> Iterator[tuple[GroupKey, Self]]:
        """Each group's cases, from one sort of the group codes."""
        if self.groups is not None:
            if (tables := len(self.groups.keys) * len(self.labels or ())) > MOST_TABLES:
                raise InputError(
                    f"The groups times the classes make {tables:,} tables, and the limit is "
                    f"{MOST_TABLES:,}. Use fewer groups, or join classes with {option('merge')}."
                )
            order = np.argsort(self.groups.codes, kind="stable")
            ends = np.cumsum(np.bincount(self.groups.codes))
            for key, index in zip(self.groups.keys, np.split(order, ends[:-1]), strict=True):
                yield key, self.take(index)

    def positive(self, label: Label | None = None) -> Mask:
        if self.labels is None:
            return self.truth
        return np.asarray(self.truth == self.labels.index(label))

    def flagged(self, name: str, label: Label | None = None, policy: str = "as_wrong") -> Mask:
        """Which cases the model calls positive, or else calls `label`."""
        if name in self.scores:
            values, direction, threshold, _ = self.scores[name]
            assert threshold is not None
            return flagged_at(values, threshold, direction)
        said = self.predictions[name]
        if self.labels is not None:
            return np.asarray(said == self.labels.index(label))
        instead = ~self.truth if policy == "as_wrong" else np.bool_(policy == "as_positive")
        return np.asarray((said == FLAGGED) | ((said == INCONCLUSIVE) & instead))

    def two_by_two(self, name: str, policy: str = "as_wrong") -> TwoByTwo:
        """The table of a prediction, with inconclusive results treated by `policy`."""
        cases = self
        if policy == "excluded" and self.has_inconclusive:
            cases = self.take(self.predictions[name] != INCONCLUSIVE)
        return cases.table_of(cases.flagged(name, policy=policy))

    def table_of(self, flagged: Mask) -> TwoByTwo:
        return TwoByTwo._of(cell_of(self.truth, flagged), self.sample)

    def matrix(self, name: str) -> ConfusionMatrix:
        assert self.labels is not None
        return ConfusionMatrix._of(self.labels, self.truth, self.predictions[name], self.sample)

    def curve(self, score: Score, label: Label | None = None) -> Roc:
        return curve_of(
            self.positive(label), score.values, self.sample, score.direction, score.step
        )
