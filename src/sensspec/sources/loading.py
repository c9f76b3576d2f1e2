"""From what the user gave to cases, and an account of where the rows went."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from sensspec.errors import InputError, Notice, listed, option, quoted
from sensspec.sources.arrays import read_arrays
from sensspec.sources.cases import CLEARED, FLAGGED, INCONCLUSIVE, Cases, Score
from sensspec.sources.cleaning import Usable, usable_entries
from sensspec.sources.counting import has_code
from sensspec.sources.grouping import groups_of, in_order
from sensspec.sources.inputs import Inputs, Wanted
from sensspec.sources.labelling import Naming, Vocabulary
from sensspec.sources.names import check_roles_apart
from sensspec.sources.request import Column
from sensspec.sources.resolution import coarsen
from sensspec.sources.tally import Coded, Sums, Tally
from sensspec.sources.zeros_and_ones import read_zeros_and_ones
from sensspec.stats.sample import Codes
from sensspec.tables.confusion_matrix import ConfusionMatrix
from sensspec.tables.labels import Label
from sensspec.tables.typed_matrix import checked_rows

Classes: TypeAlias = Literal["two", "many", "either"]

_TRUTH, _PREDICTION = Column("truth", "truth"), Column("prediction", "prediction")
_CELLS = [Wanted(column.name, column, None) for column in (_TRUTH, _PREDICTION)]
_LABEL_OPTIONS = ("positive", "negative", "one_vs_rest", "inconclusive", "labels", "merge")


@dataclass(frozen=True)
class Input:
    """Where the rows went, and which labels were positive and negative.

    Of the `rows` read, some are `dropped` for a missing value, some have `zero_weight` (or
    frequency), and the rest are `used`. Those stand for so many `cases`, in so many `clusters`.
    """

    rows: int
    used: int
    cases: int
    positive: tuple[Label, ...] = ()
    negative: tuple[Label, ...] = ()
    dropped: int = 0
    zero_weight: int = 0
    weighted: bool = False
    clusters: int | None = None
    resolution: float | None = None


@dataclass(frozen=True)
class Loaded:
    cases: Cases
    input: Input
    warnings: tuple[Notice, ...]


def load(inputs: Inputs, classes: Classes = "either") -> Loaded:
    if inputs.has("matrix") or isinstance(inputs.truth, ConfusionMatrix):
        return _load_matrix(inputs, classes)
    if not inputs.has("truth"):
        raise InputError(
            f"Nothing says what is true. Give {option('truth')} with {option('prediction')} or "
            f"{option('score')}; or {option('counts')}; or {option('matrix')}."
        )
    wanted = inputs.wanted()
    if not any(each.column.role in ("prediction", "score") for each in wanted):
        raise InputError(f"Give what to judge: {option('prediction')} or {option('score')}.")
    tally = _read(inputs, wanted)
    with _naming_the_cause(tally):
        usable = usable_entries(tally, drop=inputs.missing == "drop")
        return _settled(inputs, wanted, tally, usable, classes)


@contextmanager
def _naming_the_cause(tally: Tally) -> Iterator[None]:
    """Add to a refusal the warning that may explain it."""
    try:
        yield
    except InputError as error:
        causes = (each.message for each in tally.warnings if each.code == "only_zeros")
        raise InputError(" ".join([str(error), *causes])) from None


def _read(inputs: Inputs, wanted: Sequence[Wanted]) -> Tally:
    request = inputs.request(each.column for each in wanted)
    if inputs.data is not None:
        check_roles_apart({column: column.name for column in request.columns})
    if inputs.paths:
        from sensspec.sources.files.read import read_files

        return coarsen(read_files(inputs.paths, request), request)
    for name in ("sheet", "encoding"):
        if inputs.has(name):
            raise InputError(f"{option(name)} applies only to files. Drop it.")
    if inputs.data is None:
        arrays = {each.column: each.given for each in wanted}
        return coarsen(read_zeros_and_ones(arrays) or read_arrays(arrays), request)
    from sensspec.sources.frames import read_frame

    return coarsen(read_frame(inputs.data, request), request)


def _load_matrix(inputs: Inputs, classes: Classes) -> Loaded:
    if inputs.has("matrix"):
        from sensspec.sources.files.matrix import read_matrix

        inputs.allow_only(("matrix", "rows", "sheet", "encoding", *_LABEL_OPTIONS), "a matrix")
        request = inputs.request([_TRUTH, _PREDICTION, Column("count", "frequency")])
        tally = read_matrix(inputs.matrix, rows=checked_rows(inputs.rows), request=request)
    else:
        inputs.allow_only(("truth", *_LABEL_OPTIONS), "a table")
        tally = _tally_of(inputs.truth)
        if classes == "either" and not inputs.has("positive"):
            classes = "either" if set(inputs.truth.labels) <= {0, 1} else "many"
    with _naming_the_cause(tally):
        usable = usable_entries(tally, drop=False, keep_empty=True)
        if not (cases := int(usable.sample.count.sum())):
            raise InputError("The matrix holds no cases. Give at least one.")
        return _settled(inputs, _CELLS, tally, replace(usable, rows=cases), classes)


def _tally_of(matrix: ConfusionMatrix) -> Tally:
    """The matrix's cells, after an empty one for each class so that none is forgotten."""
    every, sample = np.arange(len(matrix.labels)), matrix._sample
    if sample.cluster is not None:
        raise InputError("A matrix of clustered cases cannot be judged alone. Give its rows.")
    sides = {_TRUTH: matrix._truth, _PREDICTION: matrix._prediction}
    coded = {c: Coded(np.concatenate([every, side]), matrix.labels) for c, side in sides.items()}
    count = np.concatenate([0 * every, sample.count])
    weights = (np.pad(w, (len(every), 0)) for w in (sample.weight, sample.square) if w is not None)
    return Tally(coded, {}, rows=count, sums=Sums(count, *weights))


def _settled(
    inputs: Inputs, wanted: Sequence[Wanted], tally: Tally, usable: Usable, classes: Classes
) -> Loaded:
    naming = inputs.naming
    if inputs.class_score is not None and not naming.labels:
        naming = replace(naming, labels=list(inputs.class_score))
    vocabulary = Vocabulary(tally, usable, naming)
    cases, warnings = _design(inputs, wanted, usable, tally), tally.warnings
    account = Input(
        rows=usable.rows,
        used=usable.rows - usable.dropped - usable.weightless,
        cases=len(cases.sample.count) if cases.sample.single else int(cases.sample.count.sum()),
        dropped=usable.dropped,
        zero_weight=usable.weightless,
        weighted=cases.sample.weight is not None,
        clusters=cases.sample.clusters or None,
        resolution=inputs.resolution,
    )
    if usable.dropped:
        message = f"{usable.dropped:,} of {usable.rows:,} rows lack a value and are left out."
        warnings += (Notice("rows_dropped", message), *usable.warnings)
    truth = wanted[0].column
    said = {str(w.name): w.column for w in wanted if w.column.role == "prediction"}

    if _has_many_classes(inputs, naming, vocabulary, classes):
        labels = vocabulary.classes(in_found_order=wanted is _CELLS)
        position = {label: index for index, label in enumerate(labels)}
        coded = {c: _recoded(usable, vocabulary, c, position) for c in (truth, *said.values())}
        cases = replace(
            cases,
            truth=coded[truth],
            predictions={name: coded[column] for name, column in said.items()},
            labels=tuple(labels),
            scores={},
            class_scores=_class_scores(inputs, cases, vocabulary, labels),
        )
        return Loaded(cases, account, warnings)

    sides = vocabulary.sides()
    if unclear := [label for label in vocabulary.inconclusive if label in vocabulary.found[truth]]:
        raise InputError(
            f"The truth column {quoted(truth.name)} holds {quoted(unclear[0])}, but only a test's "
            "result can be inconclusive. Blank the truth of those rows, and leave them out with "
            f"{option('missing', 'drop')}."
        )
    calls = dict.fromkeys(sides.positive, FLAGGED)
    calls |= dict.fromkeys(vocabulary.inconclusive, INCONCLUSIVE)
    positive = [label in sides.positive for label in vocabulary.values[truth]]
    cases = replace(
        cases,
        truth=has_code(usable.coded[truth].codes, positive),
        predictions={name: _recoded(usable, vocabulary, c, calls) for name, c in said.items()},
        has_inconclusive=bool(naming.inconclusive),
    )
    account = replace(account, positive=sides.positive, negative=sides.negative)
    return Loaded(cases, account, warnings + sides.warnings)


def _design(inputs: Inputs, wanted: Sequence[Wanted], usable: Usable, tally: Tally) -> Cases:
    """The cases with all that does not depend on labels."""
    sample, coded = usable.sample, usable.coded
    single = {each.column.role: each.column for each in wanted}
    if "cluster" in single:
        codes, values = in_order(coded[single["cluster"]])
        sample = replace(sample, cluster=codes, clusters=len(values))
    by = {
        str(each.name): in_order(coded[each.column], tally.orders.get(each.column, ()))
        for each in wanted
        if each.column.role == "by"
    }
    scored = [each for each in wanted if each.column.role == "score"]
    scores = {
        str(w.name): Score(
            usable.scores[w.column],
            "lower" if w.column.lower else "higher",
            limit,
            inputs.resolution,
        )
        for w, limit in zip(scored, inputs.thresholds(len(scored)), strict=True)
    }
    groups, ids = groups_of(by) if by else None, coded[single["id"]] if "id" in single else None
    return Cases(coded[single["truth"]].codes, sample, scores=scores, groups=groups, ids=ids)


def _has_many_classes(inputs: Inputs, naming: Naming, found: Vocabulary, classes: Classes) -> bool:
    if naming.inconclusive and len(found.found) == 1:
        raise InputError(f"{option('inconclusive')} applies only to {option('prediction')}.")
    if classes != "either":
        return classes == "many"
    if naming.positive or naming.inconclusive or inputs.has("score"):
        return False
    return bool(naming.labels) or len(found.distinct) > 2


def _recoded(usable: Usable, found: Vocabulary, column: Column, to: Mapping[Label, int]) -> Codes:
    codes = [CLEARED if label is None else to.get(label, CLEARED) for label in found.values[column]]
    return np.array(codes, np.min_scalar_type(max(codes))).take(usable.coded[column].codes)


def _class_scores(
    inputs: Inputs, cases: Cases, found: Vocabulary, labels: Sequence[Label]
) -> tuple[Score, ...]:
    if inputs.class_score is None:
        return ()
    given = {found.matched(label): cases.scores[str(label)] for label in inputs.class_score}
    if given.keys() != set(labels) or len(labels) < 2:
        raise InputError(
            f"{option('class_score')} names {listed(map(quoted, given))}, and the classes are "
            f"{listed(map(quoted, labels))}. Give one score for each of two or more classes."
        )
    return tuple(given[label] for label in labels)
