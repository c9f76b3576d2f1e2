"""Codes that stand for something else: a rating's level, or no result."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensspec.data.columns import USUAL_CODES, Column
from sensspec.data.request import NO_RESULT, Naming
from sensspec.data.rows import CellError, Coded, Rows
from sensspec.errors import InputError, Notice, counted, listed, option, quoted
from sensspec.kernels.counting import codes_in_use
from sensspec.stats.sample import Sample
from sensspec.values.labels import Label, label_order
from sensspec.values.spelling import fold

_USUAL_MARKS = {".", "?", "-", "--", "unknown", "unk", "missing", "n.a.", "not known", "<na>"}


def decoded(rows: Rows, naming: Naming, truths: Rows | None = None) -> Rows:
    """Ratings as ranks, and predictions that are no result as missing or inconclusive.

    `truths` has the truth, if `rows` may lack it.
    """
    coded, numbers, blanks = dict(rows.coded), dict(rows.numbers), dict(rows.blanks)
    warnings = rows.warnings
    for column, (codes, values) in rows.coded.items():
        if column.levels:
            ranks = _ranks(column, coded.pop(column))
            numbers[column], blanks[column] = ranks, ranks < 0
        elif column.role == "prediction":
            others = _other_labels(rows, truths or rows, column, naming) if column.free else set()
            instead = NO_RESULT if "inconclusive" in (naming.others, naming.absent) else None
            blank = NO_RESULT if naming.absent == "inconclusive" else None
            if others:
                warnings += _about_others(rows, column, others, instead or "missing")
            values = [blank if x is None else instead if x in others else x for x in values]
            coded[column] = Coded(codes, values)
    return replace(rows, coded=coded, numbers=numbers, blanks=blanks, warnings=warnings)


def _ranks(column: Column, ratings: Coded) -> NDArray[np.int16]:
    rank = {fold(level): index for index, level in enumerate(column.levels)}
    codes, values = ratings
    used = (values[code] for code in codes_in_use(codes, len(values)))
    if unknown := [x for x in dict.fromkeys(used) if x is not None and fold(x) not in rank]:
        raise CellError(
            f"{column.title} holds {listed(map(quoted, unknown))}",
            column,
            unknown[0],
            f", which {option('order')} lacks. List every level, or name a code for a missing "
            f"value with {option('na')}.",
        )
    return np.array([-1 if x is None else rank.get(fold(x), -1) for x in values], "i2").take(codes)


def _other_labels(rows: Rows, truths: Rows, column: Column, naming: Naming) -> set[Label]:
    """The predictions that neither the user nor the truth names."""
    own = (c for c in truths.coded if c.role == "truth" and c.of_label == column.of_label)
    truth = truths.coded[next(own)].values
    known = {*naming.named, *naming.merge.values(), *(x for x in truth if x is not None)}
    known |= {0, 1} if {*map(fold, known)} <= {0, 1} else set()
    folded = set(map(fold, known))
    said = {x for x in rows.coded[column].values if x is not None}
    kept = {x for x in said if x in known or ((rows.loose or x != str(x)) and fold(x) in folded)}
    positive = set(map(fold, naming.positive))
    all_positive = positive and set(map(fold, kept)) <= positive and not naming.negative
    if said - kept and (all_positive or not kept):
        raise InputError(
            f"{column.title} has {'no negative label' if kept else 'no label'} that is known, and "
            f"holds {listed(map(quoted, sorted(said - kept, key=label_order)), most=5)}. Name its "
            f"own labels with {option('positive')} and {option('negative')}."
        )
    return said - kept


def _about_others(
    rows: Rows, column: Column, others: set[Label], outcome: str
) -> tuple[Notice, ...]:
    codes, values = rows.coded[column]
    sizes = np.bincount(codes, rows.counts, len(values)) * [x in others for x in values]
    if not (total := int(sizes.sum())):
        return ()
    commonest = (values[code] for code in np.argsort(-sizes, kind="stable")[:3] if sizes[code])
    message = (
        f"{column.title} has other labels in {counted(total, 'row')}, such as "
        f"{listed(map(quoted, commonest))}. They count as {outcome.strip('()')}."
    )
    return (Notice("other_labels", message),)


def maybe_missing(column: Column, found: Mapping[Label, int], named: set[Label]) -> list[Notice]:
    """A warning for each label that looks like a code for missing, and stands apart."""
    usual = [x for x in found if fold(x) in USUAL_CODES or fold(x) in _USUAL_MARKS]
    rest = sorted(key for x in found if x not in usual and not isinstance(key := fold(x), str))
    spacing = max((b - a for a, b in pairwise(rest)), default=1)
    return [
        _suspect(column, label, found[label], "a label")
        for label in usual
        if label not in named and 2 * found[label] < sum(found.values())
        if isinstance(key := fold(label), str) or all(abs(key - x) > spacing for x in rest)
    ]


def maybe_missing_score(column: Column, scores: NDArray[Any], sample: Sample) -> list[Notice]:
    """The same for a lowest or highest score that lies far from all the others."""
    for end in {scores.min().item(), scores.max().item()} & (USUAL_CODES - {9}):
        rest, cases = scores[scores != end].astype(np.float64), sample.take(scores == end).cases
        if 2 * cases < sample.cases and np.abs(rest - end).min() > 3 * np.ptp(rest) > 0:
            return [_suspect(column, int(end), cases, "a score")]
    return []


def _suspect(column: Column, code: Label, cases: int, taken_as: str) -> Notice:
    return Notice(
        "maybe_missing",
        f"{column.title} holds {quoted(code)} in {counted(cases, 'case')}, and it is read as "
        f"{taken_as}. If it means missing, give {option('na', code)} {option('missing', 'drop')}.",
        f"{quoted(code)} is counted as {taken_as}, but may be a code for a missing value.",
    )
