"""Test whether the rows that were dropped for a missing value are unlike those that were kept.

If one class, or one predicted class, loses more of its rows than the rest, the estimates describe a
different population. The usual cause is that only the cases that tested positive were verified.
"""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sensspec.counts.curve import flagged_at
from sensspec.data.columns import Column
from sensspec.data.rows import Rows
from sensspec.errors import Bias, Notice, option, quoted
from sensspec.kernels.counting import Codes, Mask, codes_in_use
from sensspec.stats.differences import fisher_p
from sensspec.stats.rounding import percent
from sensspec.values.labels import Label

_ALPHA = 0.05
# A loss is material if the share that a category keeps, over that of the rest, is at most this.
_KEPT_RATIO, _KEPT_RATIO_OF_GROUP = 0.9, 0.5
# So is an excess loss of unverified cases from one prediction, of this share of the rarer class.
_EXCESS_SHARE = 0.1


class _CategoryLoss(NamedTuple):
    """The cases in one named category and in the rest, with how many of each were dropped."""

    name: str
    dropped: int
    cases: int
    rest_dropped: int
    rest_cases: int

    @property
    def kept_ratio(self) -> float:
        rest_kept = 1 - self.rest_dropped / self.rest_cases
        return (1 - self.dropped / self.cases) / rest_kept if rest_kept else 1.0

    @property
    def excess(self) -> float:
        """The number of cases that were dropped beyond the rate of the rest."""
        return self.dropped - self.cases * self.rest_dropped / self.rest_cases


def uneven_loss(rows: Rows, cases: NDArray[Any], dropped: Mask) -> tuple[Notice, ...]:
    """Warn if some category lost more cases than the rest, by a material and significant amount.

    The test is Fisher's, one-sided, with Bonferroni's correction. `cases` is the number of cases in
    each entry: 0 if it was left out for another reason.
    """
    losses, tests = [], 0
    rarer = _rarer_class(rows, cases, dropped)
    for names, codes, known, max_ratio, is_output in _categories(rows):
        totals, lost = (
            np.bincount(codes[each], cases[each], len(names)).astype(np.int64).tolist()
            for each in (known, known & dropped)
        )
        total, all_lost = sum(totals), sum(lost)
        found = [
            _CategoryLoss(name, size_lost, size, all_lost - size_lost, total - size)
            for name, size_lost, size in zip(names, lost, totals, strict=True)
            if 0 < size < total
        ]
        tests += len(found)
        min_excess = _EXCESS_SHARE * rarer if is_output and rarer else math.inf
        losses += [
            loss for loss in found if loss.kept_ratio <= max_ratio or loss.excess >= min_excess
        ]
    for loss in sorted(losses, key=lambda loss: (loss.kept_ratio, loss.name)):
        kept = loss.cases - loss.dropped, loss.cases
        rest_kept = loss.rest_cases - loss.rest_dropped, loss.rest_cases
        if fisher_p(*kept, *rest_kept, lower_tail=True) < _ALPHA / tests:
            advice = (verification_advice(rows, column) for column in rows.coded)
            return (_notice(loss, "".join(advice)),)
    return ()


def _rarer_class(rows: Rows, cases: NDArray[Any], dropped: Mask) -> int:
    """Count the kept cases of the rarer of two classes, if most dropped ones lack their truth.

    A small loss from the negative calls can then hide most of the misses.
    """
    for column, (codes, values) in rows.coded.items():
        if column.role == "truth" and (unknown := rows.missing(column)) is not None:
            sizes = Counter[Label | None]()
            for value, size in zip(values, np.bincount(codes, cases * ~dropped), strict=False):
                sizes[value] += int(size)
            if len(+sizes) == 2 and 2 * cases[unknown & dropped].sum() > cases[dropped].sum():
                return min((+sizes).values())
    return 0


def verification_advice(rows: Rows, column: Column) -> str:
    """Return advice on `verified`, if this is a truth with gaps that it could correct for."""
    if column.role != "truth" or column.partial or column.of_label is not None:
        return ""
    roles = Counter(each.role for each in (*rows.coded, *rows.numbers))
    barred = roles.keys() & {"reader", "run", "fold", "label_confidence", "cost"}
    codes, values = rows.coded[column]
    used = {values[code] for code in codes_in_use(codes, len(values))}
    if barred or roles["truth"] + roles["score"] > 2 or None not in used or len(used) == 1:
        return ""
    return (
        f" If the labels come late, keep only the dates whose labels are complete, with "
        f"{option('where')}. Only if the cases to verify were drawn at random, from all cases or "
        "from each prediction, can report, compare and check correct for the rest with "
        f"{option('verified', 'at-random')}."
    )


def _categories(rows: Rows) -> Iterator[tuple[list[str], Codes, Mask, float, bool]]:
    """Yield the categories of each column of labels, groups or scores.

    Each item has their names, each entry's code, a mask of the entries with a value, the
    `kept_ratio` at or below which a loss is material, and whether the column is a model's output.
    """
    for column, (codes, values) in rows.coded.items():
        if column.of_baseline:
            continue
        if column.is_label or column.role == "by":
            labels = list(dict.fromkeys(values))
            position = {label: index for index, label in enumerate(labels)}
            category = np.array([position[value] for value in values])[codes]
            names = [f"whose {quoted(column.name)} is {quoted(label)}" for label in labels]
            ratio = _KEPT_RATIO if column.is_label else _KEPT_RATIO_OF_GROUP
            yield (
                names,
                category,
                category != position.get(None, -1),
                ratio,
                column.traits.is_model_output,
            )
    for column, scores in rows.numbers.items():
        known = ~rows.blanks.get(column, scores != scores)
        if column.rule and not column.of_baseline:  # it has yet to be applied
            names = [f"with {side}" for side in (column.rule.negative, column.rule.positive)]
            yield names, column.rule.holds(scores).view(np.uint8), known, _KEPT_RATIO, False
        elif column.role == "score" and not column.of_baseline and known.any():
            for cut in column.thresholds or [_median_cut(scores[known], rows.repeats, known)]:
                flagged = flagged_at(scores, cut, column.direction)
                yield _side_names(column, cut), flagged.view(np.uint8), known, _KEPT_RATIO, True


def _median_cut(scores: NDArray[Any], repeats: NDArray[np.int64] | None, known: Mask) -> Any:
    """Return the median score, or the next one if that would leave a side empty."""
    weights = None if repeats is None else repeats[known]
    middle = np.quantile(scores, 0.5, weights=weights, method="inverted_cdf")
    higher = scores[scores > middle]
    return (higher.min() if middle == scores.min() and len(higher) else middle).item()


def _side_names(column: Column, cut: float) -> list[str]:
    sides = ("above", "at most") if column.lower else ("below", "at least")
    return [f"whose {quoted(column.name)} is {side} {cut:g}" for side in sides]


def _notice(loss: _CategoryLoss, advice: str) -> Notice:
    own, rest = percent(loss.dropped / loss.cases), percent(loss.rest_dropped / loss.rest_cases)
    return Bias(
        "uneven_loss",
        f"A missing value drops {loss.dropped:,} of the {loss.cases:,} cases {loss.name}, but "
        f"{loss.rest_dropped:,} of the {loss.rest_cases:,} others. The cases that are left are "
        "then no fair sample, and the intervals do not allow for that. Find out why the values "
        f"are missing before you use these estimates.{advice}",
        f"These estimates may be badly biased: {own} of the cases {loss.name} were dropped for a "
        f"missing value, against {rest} of the others.",
    )
