"""The rows that a model gets wrong, in the order in which someone should read them."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import astuple, dataclass, field, replace
from itertools import chain, islice, zip_longest
from typing import Any, Literal, NamedTuple, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from sensspec.counts.curve import Score
from sensspec.data.cases import (
    INCONCLUSIVE,
    TEST_POSITIVE,
    ManyClassCases,
    SingleTruthCases,
    TwoClassCases,
)
from sensspec.data.clean import Cleaned, clean
from sensspec.data.columns import Column, Role
from sensspec.data.evidence import Evidence
from sensspec.data.gather import gather
from sensspec.data.groups import about_na_codes, slices_of
from sensspec.data.label import (
    ClassCount,
    Labelled,
    label,
    label_each,
    labels_together,
    positive_probability,
)
from sensspec.data.load import _evidence_of, _with_models
from sensspec.data.request import NO_RESULT, Request
from sensspec.data.rows import Coded, Picked, Ranking, Rows, locating, plain_ids
from sensspec.data.several_labels import with_label_columns
from sensspec.data.vocabulary import BinaryLabels
from sensspec.errors import InputError, option, quoted
from sensspec.kernels.counting import Mask
from sensspec.options import Options
from sensspec.values.censored import Censored
from sensspec.values.labels import Label, normalized

Kind: TypeAlias = Literal["miss", "false_alarm", "confusion"]
Index: TypeAlias = NDArray[np.intp]

_RANKED_ROLES = ("score", "label_confidence")


@dataclass(frozen=True, slots=True)
class Misclassification:
    """One misclassified `row` of the source, counted from 1, and its number of `cases`.

    In a multi-label task, `label` is the one that it is wrong about.
    """

    kind: Kind
    row: int | None
    truth: Label | None
    prediction: Label | None
    score: Label | None
    cases: int
    columns: Mapping[str, Label | None]
    label: Label | None = None
    _slices: Mapping[str, Label | None] = field(default_factory=dict, repr=False, compare=False)


@dataclass(frozen=True)
class ErrorTotal:
    """The count of errors of one kind, listed or not. Some `cases` may be `inconclusive`."""

    rows: int
    cases: int
    inconclusive: int


class ErrorsOfTask(NamedTuple):
    """The errors about one truth, or one of several labels.

    `slices` has each column to search, for the entries of the `cases`.
    """

    cases: SingleTruthCases
    errors: tuple[Misclassification, ...]
    totals: dict[Kind, ErrorTotal]
    columns: list[str]
    slices: dict[str, Coded]


class Mistakes(NamedTuple):
    """The errors of each label of a multi-label task; or with one truth, those under None.

    `has_curve` is false for an engine, which keeps only the side of the threshold of each score.
    """

    evidence: Evidence
    tasks: Mapping[Label | None, ErrorsOfTask]
    has_curve: bool

    @property
    def totals(self) -> dict[Kind, ErrorTotal]:
        every = [task.totals for task in self.tasks.values()]
        sums = {kind: np.sum([astuple(x[kind]) for x in every], axis=0) for kind in every[0]}
        return {kind: ErrorTotal(*each.tolist()) for kind, each in sums.items()}

    def errors(self, top: int | None) -> tuple[Misclassification, ...]:
        """Return the `top` errors of each kind. Labels alternate: their scores do not compare."""
        found: list[Misclassification] = []
        for kind in self.totals:
            own = ([x for x in task.errors if x.kind == kind] for task in self.tasks.values())
            found += islice(filter(None, chain.from_iterable(zip_longest(*own))), top)
        return tuple(found)


def load_mistakes(options: Options) -> Mistakes:
    """Read the data and list the model's errors. An inconclusive result counts as wrong."""
    options.check_one_kind_of_output()
    options = with_label_columns(options, allowed=True)
    with ExitStack() as sources:  # they stay open, to fetch the rows that are listed
        rows, request = gather(options, sources, compared=False, listing=True, several_labels=True)
        if rows.pick and options.softmax:
            raise InputError(
                f"{option('softmax', True)} cannot order the errors in a lazy frame. Drop it: the "
                "same cases are wrong without it."
            )
        stops = (
            x for each in request.with_role("slice") for x in about_na_codes(each.column, rows)
        )
        rows = replace(rows, warnings=(*rows.warnings, *stops))
        with locating(rows):
            each: dict[Any, tuple[Cleaned, Labelled]] = label_each(rows, request, options.missing)
            if each:
                whole = labels_together(rows, request, each)
            else:
                cleaned = clean(rows, options.missing)
                classes: ClassCount = "either" if options.score is None else "two"
                each[None] = whole = cleaned, label(cleaned, rows, request, classes)
        evidence = _with_models(_evidence_of(rows, *whole, request), "as_wrong")
        name, _ = evidence.only("A list of errors")
        tasks, id_name = {}, " / ".join(options.id_columns)
        for own, (cleaned, (cases, sides)) in each.items():
            part = request.of_label(own)
            lister = _ErrorLister(
                rows, part, cleaned, sides, cast(SingleTruthCases, cases), name, own
            )
            slices = lister.slices()
            listed = lister.listed(options.top, id_name, slices)
            tasks[own] = ErrorsOfTask(lister.cases, *listed, slices)
        return Mistakes(evidence, tasks, not rows.pick)


def _example_threshold(score: Score) -> Label:
    middle: float = np.quantile(score.values, 0.5, method="higher").item()
    if score.levels:
        return score.levels[int(middle)]
    if score.values.min() >= 0 and score.values.max() <= 1:
        return 0.5
    return middle if isinstance(middle, int) else float(f"{middle:.3g}")


@dataclass(frozen=True)
class _ErrorLister:
    """Ranks the errors of one model on one truth, and fetches the rows to list."""

    rows: Rows
    request: Request
    cleaned: Cleaned
    sides: BinaryLabels
    cases: SingleTruthCases
    name: str
    label: Label | None

    def __post_init__(self) -> None:
        if self.name not in self.cases.predictions and self._threshold is None:
            example = option("threshold", _example_threshold(self.cases.scores[self.name]))
            raise InputError(
                f"A score makes errors only at a threshold. Give the one in use, such as {example}."
            )

    @property
    def _threshold(self) -> Any:
        score = self.cases.scores.get(self.name) if isinstance(self.cases, TwoClassCases) else None
        return score and score.threshold

    def slices(self) -> dict[str, Coded]:
        outputs = {x.column.name for x in self.request.wanted if x.column.traits.is_model_output}
        found = {}
        for name, column, _, _ in self.request.with_role("slice"):
            if column.name in outputs and isinstance(self.cases, TwoClassCases):
                raise InputError(
                    f"{option('slice')} names {quoted(column.name)}, the model's own output, so "
                    "its errors would lie in some slices by definition. Leave that column out."
                )
            coded = self.cleaned.coded[column]
            found[str(name)] = slices_of(
                column, coded, self.cases.sample.count, self.rows.orders.get(column, ())
            )
        return found

    def listed(
        self, top: int | None, id: str, slices: Mapping[str, Coded]
    ) -> tuple[tuple[Misclassification, ...], dict[Kind, ErrorTotal], list[str]]:
        """Return the listed errors, the total of each kind, and the names of the columns shown."""
        totals = {}
        kinds = {kind: np.flatnonzero(wrong) for kind, wrong in self._kinds().items()}
        worst = self._worst_in_engine if self.rows.pick else self._worst_in_memory
        listing = worst(list(kinds.values()), top)
        for kind, index in kinds.items():
            rows, cases = self._row_counts(index), self.cases.sample.count[index]
            unclear = int(cases[self._is_inconclusive(index)].sum())
            totals[kind] = ErrorTotal(int(rows.sum()), int(cases.sum()), unclear)
        index = listing.entries
        sizes = [x.rows if top is None else min(x.rows, top) for x in totals.values()]
        ids = [cells for column, cells in listing.cells.items() if column.role == "id"]
        columns = {id: ids[0]} if ids else {}
        columns |= {str(x.name): listing.cells[x.column] for x in self.request.with_role("column")}
        fields = (
            [kind for kind, size in zip(totals, sizes, strict=True) for _ in range(size)],
            self._row_numbers(index),
            self._labels("truth", index),
            self._predictions(index),
            listing.values,
            (self.cases.sample.count[index] // self._row_counts(index)).tolist(),
            [{name: cells[at] for name, cells in columns.items()} for at in range(len(index))],
            [self.label] * len(index),
            [{name: x.values[x.codes[at]] for name, x in slices.items()} for at in index.tolist()],
        )
        return tuple(map(Misclassification, *fields)), totals, list(columns)

    def _worst_in_memory(self, kinds: Sequence[Index], top: int | None) -> Picked:
        ordered = (self._most_confident_first(self._top_candidates(each, top)) for each in kinds)
        index = np.concatenate([each[:top] for each in ordered])
        cells: dict[Column, Any] = {}
        if self.rows.id_column is not None and self.cases.ids is not None:
            cells[self.rows.id_column] = plain_ids(self.cases.ids[index])
        for position, source in self.rows.sources.items():
            cells |= source.fetch(self.cleaned.scores[position][index])
        return Picked(index, self._scores(index), cells)

    def _worst_in_engine(self, kinds: Sequence[Index], top: int | None) -> Picked:
        """Fetch the most confident errors from an engine, whose entries merge unequal scores."""
        assert self.rows.pick is not None
        shown = [self.rows.id_column, *(x.column for x in self.request.with_role("column"))]
        entries: list[int] = []
        scores: list[Any] = []
        cells: dict[Column, list[Any]] = {column: [] for column in shown if column is not None}
        for index in kinds:
            unclear, start = self._is_inconclusive(index), len(entries)
            for part in (index[~unclear], index[unclear]):
                left = None if top is None else top - (len(entries) - start)
                if not len(part) or left == 0:
                    continue
                picked = self.rows.pick(self._rankings(part), left)
                order = self._positions(part).argsort()
                own = part[order[self._positions(part).searchsorted(picked.entries, sorter=order)]]
                entries += own.tolist()
                scores += self._own_scores(own, picked.values)
                for column, values in cells.items():
                    values += picked.cells[column]
        return Picked(np.array(entries, np.intp), scores, cells)

    def _rankings(self, index: Index) -> list[Ranking]:
        """Say how an engine is to rank errors of one kind, all or none of them inconclusive."""
        cases, positions = self.cases, self._positions(index)
        if not cases.scores or self._is_inconclusive(index[:1])[0]:
            return [Ranking(positions)]
        if isinstance(cases, ManyClassCases):
            named = {x.name: x.column for x in self.request.with_role("score")}
            folded = {normalized(name): column for name, column in named.items()}
            own = [named.get(label) or folded[normalized(label)] for label in cases.scores]
            called = np.minimum(cases.predictions[self.name][index], len(own) - 1)
            return [
                Ranking(positions[called == x], own[x], -1 if own[x].lower else 1)
                for x in np.unique(called).tolist()
            ]
        column = next(x.column for x in self.request.wanted if x.column.role in _RANKED_ROLES)
        sign = -1 if cases.truth[index[0]] else 1
        if column.role == "label_confidence":  # the chance is the confidence, or 1 less it
            said = cases.predictions[self.name][index] == TEST_POSITIVE
            both = (positions[said], column, sign, 0), (positions[~said], column, -sign, sign)
            return [Ranking(*each) for each in both if len(each[0])]
        sign *= -1 if column.lower else 1
        if not column.levels:
            return [Ranking(positions, column, sign)]
        ranks = cases.scores[self.name].values[index]
        return [Ranking(positions[ranks == x], offset=sign * x) for x in np.unique(ranks).tolist()]

    def _own_scores(self, index: Index, fetched: Sequence[Any]) -> Sequence[Any]:
        if fetched[0] is None:
            return self._scores(index)
        if not self.request.with_role("label_confidence"):
            return fetched
        said = self.cases.predictions[self.name][index]
        return list(positive_probability(np.array(fetched, np.float64), said).tolist())

    def _kinds(self) -> dict[Kind, Mask]:
        cases, wrong = self.cases, ~self.cases.right(self.name)
        if isinstance(cases, TwoClassCases):
            return {"miss": wrong & cases.truth, "false_alarm": wrong & ~cases.truth}
        if not cases.classes.background:
            return {"confusion": wrong}
        background = len(cases.classes.labels)
        undetected, spurious = cases.predictions[self.name] == background, cases.truth == background
        return {
            "miss": wrong & undetected,
            "false_alarm": wrong & spurious,
            "confusion": wrong & ~undetected & ~spurious,
        }

    def _is_inconclusive(self, index: Index) -> Mask:
        cases = self.cases
        if isinstance(cases, ManyClassCases):
            outside = cases.predictions[self.name][index] == len(cases.classes.labels)
            return np.asarray(outside & (not cases.classes.background))
        if not cases.has_inconclusive:
            return np.zeros(len(index), bool)
        return np.asarray(cases.predictions[self.name][index] == INCONCLUSIVE)

    def _top_candidates(self, index: Index, top: int | None) -> Index:
        """Return the entries of one kind that may be among the `top`, so only those are sorted."""
        clear = index[~self._is_inconclusive(index)]
        if not (self.cases.scores and top and top < len(clear)):
            return index
        values = self._score_values(clear, oriented=True)
        if isinstance(self.cases, TwoClassCases) and self.cases.truth[clear[0]]:
            return clear.compress(values <= np.partition(values, top - 1)[top - 1])
        return clear.compress(values >= np.partition(values, -top)[-top])

    def _most_confident_first(self, index: Index) -> Index:
        """Sort errors of one kind by confidence, inconclusive last. Ties keep the row order."""
        keys = [self._positions(index)]
        if self.cases.scores and len(index):
            # Ranks can be negated whatever the type of the scores.
            ranks = np.unique(self._score_values(index, oriented=True), return_inverse=True)[1]
            are_misses = isinstance(self.cases, TwoClassCases) and self.cases.truth[index[0]]
            unclear = self._is_inconclusive(index)
            keys.append(np.where(unclear, 0, ranks if are_misses else -ranks))
        return index[np.lexsort([*keys, self._is_inconclusive(index)])]

    def _score_values(self, index: Index, *, oriented: bool) -> NDArray[Any]:
        """Return the score of each entry; with many classes, that of its predicted class."""
        scores = [score.take(index) for score in self.cases.scores.values()]
        values = [score.oriented if oriented else score.values for score in scores]
        if isinstance(self.cases, TwoClassCases):
            return values[0]
        called = np.minimum(self.cases.predictions[self.name][index], len(values) - 1)
        return np.asarray(np.stack(values)[called, np.arange(len(index))])

    def _scores(self, index: Index) -> list[Label | None]:
        if not self.cases.scores:
            return [None] * len(index)
        levels = next(iter(self.cases.scores.values())).levels
        values = self._score_values(index, oriented=False).tolist()
        pairs = zip(values, self._is_inconclusive(index).tolist(), strict=True)
        censored = {x.value: x.text for found in self._censored_scores for x in found}
        return [
            None if unclear else levels[x] if levels else censored.get(x, x) for x, unclear in pairs
        ]

    @property
    def _censored_scores(self) -> list[Collection[Censored]]:
        return [self.rows.censored.get(x.column, ()) for x in self.request.with_role("score")]

    def _positions(self, index: Index) -> Index:
        assert self.request.position is not None
        return self.cleaned.scores[self.request.position][index]

    def _row_counts(self, index: Index) -> NDArray[np.int64]:
        if not self.rows.pick:
            return np.ones(len(index), np.int64)
        kept = slice(None) if self.cleaned.kept is None else self.cleaned.kept
        return self.rows.counts[kept][index]

    def _row_numbers(self, index: Index) -> list[Any]:
        assert self.request.position is not None
        if self.rows.pick or not self.rows.sources[self.request.position].is_ordered:
            return [None] * len(index)
        return list((self._positions(index) + 1).tolist())

    def _labels(self, role: Role, index: Index) -> list[Label | None]:
        """Return the entries' labels as the source has them, before any merging or recoding."""
        codes, values = self.cleaned.coded[self.request.with_role(role)[0].column]
        return [values[code] for code in codes[index].tolist()]

    def _predictions(self, index: Index) -> list[Label | None]:
        cases = self.cases
        if self.request.with_role("prediction") and self._threshold is None:
            return self._labels("prediction", index)
        if isinstance(cases, ManyClassCases):
            return [cases.classes.labels[x] for x in cases.predictions[self.name][index].tolist()]
        sides = (self.sides.negative, "negative"), (self.sides.positive, "positive")
        names = [*(labels[0] if len(labels) == 1 else side for labels, side in sides), NO_RESULT]
        calls = np.where(self._is_inconclusive(index), INCONCLUSIVE, ~cases.truth[index])
        return [names[call] for call in calls.tolist()]
