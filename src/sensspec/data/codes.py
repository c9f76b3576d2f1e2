"""Codes that stand for something else: a rating's level, or no result."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from sensspec.data.columns import Column
from sensspec.data.request import NO_RESULT, Naming
from sensspec.data.rows import CellError, Coded, Rows
from sensspec.errors import InputError, Notice, counted, listed, option, quoted
from sensspec.kernels.counting import codes_in_use
from sensspec.values.labels import Label, fold, label_order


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
