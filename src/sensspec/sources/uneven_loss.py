"""Whether the rows that were dropped for a missing value are unlike those that were kept.

If one class, or one kind of call, loses more of its rows than the rest, the figures describe a
different population. The usual cause is that only flagged cases were checked against the truth.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sensspec.errors import Notice, quoted
from sensspec.sources.request import Column
from sensspec.sources.tally import Tally
from sensspec.stats.differences import fisher_p
from sensspec.stats.rounding import percent
from sensspec.stats.sample import Codes, Mask
from sensspec.tables.roc import flagged_at

_RISK = 0.05
_EVEN_ENOUGH = 0.9  # the share that a kind keeps, over the share that the rest keep


class _Loss(NamedTuple):
    """The cases of one `kind`, and those of the rest, with how many of each were dropped."""

    kind: str
    dropped: int
    cases: int
    rest_dropped: int
    rest_cases: int

    @property
    def kept_ratio(self) -> float:
        rest_kept = 1 - self.rest_dropped / self.rest_cases
        return (1 - self.dropped / self.cases) / rest_kept if rest_kept else 1.0


def uneven_loss(tally: Tally, cases: NDArray[Any], dropped: Mask) -> tuple[Notice, ...]:
    """`cases` is what each entry stands for: 0 if it was left out for another reason."""
    losses = []
    for names, kinds, known in _kinds(tally):
        totals, lost = (
            np.bincount(kinds[m], cases[m], len(names)) for m in (known, known & dropped)
        )
        total, all_lost = int(totals.sum()), int(lost.sum())
        losses += [
            _Loss(
                names[i],
                int(lost[i]),
                int(totals[i]),
                all_lost - int(lost[i]),
                total - int(totals[i]),
            )
            for i in np.flatnonzero((totals > 0) & (totals < total))
        ]
    for loss in sorted(losses, key=lambda loss: (loss.kept_ratio, loss.kind)):
        kept = loss.cases - loss.dropped, loss.cases
        rest_kept = loss.rest_cases - loss.rest_dropped, loss.rest_cases
        if loss.kept_ratio > _EVEN_ENOUGH:
            break
        if fisher_p(*kept, *rest_kept, lower_tail=True) < _RISK / len(losses):
            return (_notice(loss),)
    return ()


def _kinds(tally: Tally) -> Iterator[tuple[list[str], Codes, Mask]]:
    """For each truth, prediction and score: its kinds of case, each entry's, and where known."""
    for column, (codes, values) in tally.coded.items():
        if column.is_label:
            labels = list(dict.fromkeys(values))
            position = {label: index for index, label in enumerate(labels)}
            kinds = np.array([position[value] for value in values])[codes]
            names = [f"whose {quoted(column.name)} is {quoted(label)}" for label in labels]
            yield names, kinds, kinds != position.get(None, -1)
    for column, scores in tally.numbers.items():
        known = ~tally.blanks.get(column, scores != scores)
        if column.role == "score" and known.any():
            for cut in column.thresholds or [_middle(scores[known], tally.rows, known)]:
                yield (
                    _sides(column, cut),
                    flagged_at(scores, cut, "lower" if column.lower else "higher").view(np.uint8),
                    known,
                )


def _middle(scores: NDArray[Any], rows: NDArray[np.int64] | None, known: Mask) -> Any:
    """The median score, or the next one if that would leave a side empty."""
    weights = None if rows is None else rows[known]
    middle = np.quantile(scores, 0.5, weights=weights, method="inverted_cdf")
    higher = scores[scores > middle]
    return (higher.min() if middle == scores.min() and len(higher) else middle).item()


def _sides(column: Column, cut: float) -> list[str]:
    sides = ("above", "at most") if column.lower else ("below", "at least")
    return [f"whose {quoted(column.name)} is {side} {cut:g}" for side in sides]


def _notice(loss: _Loss) -> Notice:
    own, rest = percent(loss.dropped / loss.cases), percent(loss.rest_dropped / loss.rest_cases)
    return Notice(
        "uneven_loss",
        f"A missing value drops {loss.dropped:,} of the {loss.cases:,} cases {loss.kind}, but "
        f"{loss.rest_dropped:,} of the {loss.rest_cases:,} others. The cases that are left are "
        "then no fair sample, and the intervals do not allow for that. Find out why the values "
        "are missing before you use these figures.",
        f"These figures may be far off: {own} of the cases {loss.kind} were dropped for a missing "
        f"value, against {rest} of the others.",
    )
