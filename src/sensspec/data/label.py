"""From clean rows to cases: which task it is, and what each label means."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sensspec.counts.curve import Score
from sensspec.data.cases import FLAGGED, INCONCLUSIVE, Cases, ManyClassCases, TwoClassCases
from sensspec.data.clean import Cleaned
from sensspec.data.columns import Column
from sensspec.data.groups import Groups, groups_of, in_order
from sensspec.data.join import ids_in, some_ids
from sensspec.data.request import Request
from sensspec.data.rows import Rows
from sensspec.data.vocabulary import Sides, Vocabulary
from sensspec.errors import InputError, listed, option, quoted
from sensspec.kernels.counting import Codes, has_code
from sensspec.stats.sample import Sample
from sensspec.values.labels import Label

ClassCount: TypeAlias = Literal["two", "many", "either"]


class Labelled(NamedTuple):
    """`sides` is empty for many classes."""

    cases: Cases
    sides: Sides


def label(
    cleaned: Cleaned, rows: Rows, request: Request, classes: ClassCount, *, as_found: bool = False
) -> Labelled:
    """`rows` says how labels are spelled and ordered. Classes are sorted, unless `as_found`."""
    vocabulary = Vocabulary(cleaned, request.naming, loose=rows.loose)
    truths = [each.column for each in request.with_role("truth")]
    said = {str(each.name): each.column for each in request.with_role("prediction")}
    scores = {
        name: Score(cleaned.scores[column], column.direction, threshold, request.resolution)
        for name, column, _, threshold in request.with_role("score")
    }
    sample, groups, ids = _design(cleaned, rows, request)
    design: dict[str, Any] = {"sample": sample, "groups": groups, "ids": ids}

    def recoded(column: Column, to: Mapping[Label, int]) -> Codes:
        codes = [0 if value is None else to.get(value, 0) for value in vocabulary.values[column]]
        return np.array(codes, np.min_scalar_type(max(codes))).take(cleaned.coded[column].codes)

    cases: Cases
    if _has_many_classes(request, vocabulary, classes):
        labels, sides = vocabulary.classes(in_found_order=as_found), Sides((), (), ())
        position = {label: index for index, label in enumerate(labels)}
        truth, *earlier = (recoded(column, position) for column in truths)
        predictions = {name: recoded(column, position) for name, column in said.items()}
        by_class = _class_scores(scores, vocabulary, labels)
        cases = ManyClassCases(
            truth=truth, predictions=predictions, scores=by_class, labels=tuple(labels), **design
        )
    else:
        sides = vocabulary.sides()
        _check_truth_is_conclusive(truths[0], vocabulary)
        calls = dict.fromkeys(sides.positive, FLAGGED)
        calls |= dict.fromkeys(vocabulary.inconclusive, INCONCLUSIVE)
        truth, *earlier = (
            has_code(cleaned.coded[c].codes, [x in sides.positive for x in vocabulary.values[c]])
            for c in truths
        )
        cases = TwoClassCases(
            truth=truth,
            predictions={name: recoded(column, calls) for name, column in said.items()},
            scores={str(name): score for name, score in scores.items()},
            has_inconclusive=bool(request.naming.inconclusive),
            **design,
        )
    if earlier and ids is not None and (changed := earlier[0] != truth).any():
        raise InputError(
            f"The truth differs between the files for {some_ids(ids[changed])}. "
            "Judge both releases against the same truth."
        )
    return Labelled(cases, sides)


def _design(
    cleaned: Cleaned, rows: Rows, request: Request
) -> tuple[Sample, Groups | None, NDArray[Any] | None]:
    """The sample with its clusters, the groups and the IDs."""
    sample, coded = cleaned.sample, cleaned.coded
    for each in request.with_role("cluster"):
        codes, values = in_order(coded[each.column])
        sample = replace(sample, cluster=codes, clusters=len(values))
    by = {
        str(each.name): in_order(coded[each.column], rows.orders.get(each.column, ()))
        for each in request.with_role("by")
    }
    ids = next((ids_in(values) for column, values in coded.items() if column.role == "id"), None)
    return sample, groups_of(by) if by else None, ids


def _has_many_classes(request: Request, vocabulary: Vocabulary, classes: ClassCount) -> bool:
    naming = request.naming
    if naming.inconclusive and not request.with_role("prediction"):
        raise InputError(f"{option('inconclusive')} applies only to {option('prediction')}.")
    if classes != "either":
        return classes == "many"
    if naming.positive or naming.inconclusive:
        return False
    own = (found for column, found in vocabulary.found.items() if not column.of_baseline)
    return bool(naming.labels) or len(set().union(*own)) > 2


def _check_truth_is_conclusive(truth: Column, vocabulary: Vocabulary) -> None:
    if unclear := [label for label in vocabulary.inconclusive if label in vocabulary.found[truth]]:
        raise InputError(
            f"The truth column {quoted(truth.name)} holds {quoted(unclear[0])}, but only a test's "
            "result can be inconclusive. Blank the truth of those rows, and leave them out with "
            f"{option('missing', 'drop')}."
        )


def _class_scores(
    scores: Mapping[Label, Score], vocabulary: Vocabulary, labels: Sequence[Label]
) -> dict[Label, Score]:
    given = {vocabulary.matched(label): score for label, score in scores.items()}
    if given and (given.keys() != set(labels) or len(labels) < 2):
        raise InputError(
            f"{option('class_score')} names {listed(map(quoted, given))}, and the classes are "
            f"{listed(map(quoted, labels))}. Give one score for each of two or more classes."
        )
    return {label: given[label] for label in labels if given}
