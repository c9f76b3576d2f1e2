"""Pair the rows of several sources by ID, and never by position."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensspec.data.clean import rows_dropped, usable_masks
from sensspec.data.columns import Column
from sensspec.data.id_spellings import describe_difference, respelled, respellings
from sensspec.data.rows import (
    Coded,
    EngineJoin,
    Rows,
    as_bytes,
    check_unique_ids,
    comparable,
    count_ids,
    example_ids,
    plain_ids,
    some_ids,
    truth_first,
)
from sensspec.data.uneven_loss import verification_advice
from sensspec.design.sample import Sample
from sensspec.errors import Bias, InputError, Notice, counted, option, quoted
from sensspec.kernels.counting import Mask
from sensspec.kernels.ordering import positions_among
from sensspec.options import Missing
from sensspec.values.labels import Label, label_order, normalized

_FEW_IDS = 1_000
_MOST_TO_DROP = 1 / 3  # the share of each source's cases for which dropping is still advised


def joined(
    sides: Mapping[str, Rows],
    missing: Missing,
    *,
    has_baseline: bool = False,
    partly_verified: bool = False,
) -> Rows:
    """Join sources by ID into one row for each ID. The truth's source is the first of `sides`.

    An ID that some side lacks is an error, or with `missing="drop"` a row with missing values. If
    that side excluded the ID by a condition, the others exclude it too. Data that `has_baseline`
    must answer every case. If it is `partly_verified`, the truth's side may lack any.
    """
    known = [_Side(name, rows, missing) for name, rows in sides.items()]
    notes = _make_comparable(known)
    paired = known[0].rows.paired
    ids, places = known[0].ids, [np.arange(len(known[0].ids))]
    for side in known[1:]:
        at = positions_among(ids, side.ids)
        new = np.flatnonzero(at < 0)
        if len(new) == len(at):
            raise _nothing_matches(known[0], side)
        at[new] = len(ids) + np.arange(len(new))
        ids = np.concatenate([ids, side.ids[new]]) if len(new) else ids
        places.append(at)
    index = np.full((len(known), len(ids)), -1)
    eligible = np.ones(len(ids), bool)
    for side, own, at in zip(known, index, places, strict=True):
        own[at] = side.entries
        gaps = np.flatnonzero(own < 0)
        eligible[excluded := gaps[positions_among(side.excluded_ids, ids[gaps]) >= 0]] = False
        for other in known if len(excluded) else ():
            if other is not side and side.rows.conditions <= other.rows.conditions:
                check_both_exclude(ids[excluded], other.ids, side, other)
    excluded_ids = np.concatenate([ids[~eligible], *(side.excluded_ids for side in known)])
    if not eligible.all():
        ids, index = ids[eligible], index[:, eligible]
    others = [c for c in (*known[0].rows.coded, *known[0].rows.numbers) if c.role != "truth"]
    if partly_verified and others and (absent := index[0] < 0).any():
        raise InputError(
            f"{others[0].title} is only in {known[0].name}, which lacks "
            f"{some_ids(ids[absent], paired)}. The correction needs it for every case. Add it to "
            "the predictions; or list every case beside the truth, which may be left empty."
        )
    required = slice(1 if partly_verified else 0, None)
    unmatched = np.asarray((index[required] < 0).any(axis=0))
    if missing != "drop" and unmatched.any():
        may_drop = not (has_baseline and (index[1:] < 0).any())
        error = _unmatched_error(known[required], ids, index[required], may_drop=may_drop)
        if not has_baseline and len(known) == 2 and index[1].min() >= 0:
            both = _merge_columns(
                known[0].rows.take(index[0]), known[1].rows.take(index[1]), ids, ~unmatched
            )
            advice = (verification_advice(both, column) for column in both.coded)
            error = InputError(f"{error}{''.join(advice)}")
        raise error
    rows = known[0].rows.take(index[0])
    for side, own in zip(known[1:], index[1:], strict=True):
        rows = _merge_columns(rows, side.rows.take(own), ids, ~unmatched)
    column = known[0].column
    without_id = sum(side.without_id for side in known)
    rows = replace(rows, numbers={**rows.numbers, column: ids})
    if without_id:
        blank = np.full(without_id if paired is None else 1, -1)
        rows = rows.take(np.concatenate([np.arange(len(ids)), blank]))
    if paired is not None:
        rows = _with_sizes(rows, paired, ids, without_id)
    distinct = count_ids(
        excluded_ids[positions_among(excluded_ids, excluded_ids) == np.arange(len(excluded_ids))],
        paired,
    )
    warnings = rows.warnings + notes
    if unmatched.any():
        message = f"Left out: {_describe_unmatched(known[required], ids, index[required])}."
        warnings += (Notice("ids_unmatched", message),)
    return replace(
        rows,
        warnings=warnings,
        unmatched=count_ids(ids[unmatched], paired),
        excluded=max(distinct, *(side.rows.excluded for side in known)),
        excluded_ids=np.concatenate([excluded_ids, ids[unmatched & (index[0] < 0)]]),
    )


def _with_sizes(rows: Rows, paired: EngineJoin, ids: NDArray[Any], without_id: int) -> Rows:
    """Add the row counts and weight sums of an engine's join. Rows with no ID come last, as one."""
    last = np.full(min(without_id, 1), without_id)
    sums = paired.sums
    if sums is not None:
        sums = Sample.joined([sums.take(ids), Sample(last, 0.0 * last, 0.0 * last)])
    return replace(rows, repeats=np.append(paired.rows[ids], last), sums=sums)


def with_baseline(new: Rows, own: Rows, old: Rows, missing: Missing) -> Rows:
    """Join the baseline's truth and output to the new rows, by ID.

    A row that only one side can use is an error, or a model could pass by giving no answer.
    `own` is the new source alone, whose conditions could hide its failures in the same way.
    """
    here, there = sides = [
        _Side(name, rows, missing, complete=True)
        for name, rows in (("the new data", new), ("the baseline", old))
    ]
    notes = _make_comparable(sides)
    places = positions_among(there.ids, here.ids)
    unclaimed = there.ids[np.bincount(places[places >= 0], minlength=len(there.ids)) == 0]
    # A baseline with no truth of its own does not know which cases lack one.
    if not any(column.role == "truth" for column in old.coded):
        truth = next(column for column in new.coded if column.role == "truth")
        if (lacking := new.missing(truth)) is not None:
            if (lacks_id := new.missing(here.column)) is not None:
                lacking = lacking & ~lacks_id
            without_truth = comparable([new.numbers[here.column][lacking], unclaimed])
            unclaimed = unclaimed[positions_among(without_truth[0], without_truth[1]) < 0]
    extras = here.ids[places < 0], unclaimed[positions_among(here.excluded_ids, unclaimed) < 0]
    pairs = zip(sides, extras, strict=True)
    if faults := [f"{some_ids(x, new.paired)} in {side.name} only" for side, x in pairs if len(x)]:
        after = ""
        if here.unused or there.unused:
            after = (
                f", after {here.unused:,} new and {there.unused:,} old rows were left out for a "
                "missing value or a weight of 0"
            )
        said = "; ".join(faults)
        how = _how_ids_differ(*extras, new.paired)
        raise InputError(f"The IDs do not match{after}: {said}.{how} Give both the same cases.")
    index = np.full(len(new.counts), there.entries[0])  # a new row that will be dropped gets any
    index[here.entries] = there.entries[places]
    earlier = there.rows.without([c for c in old.numbers if c.role in ("id", "weight")])
    warnings = tuple(each.about("In the baseline") for each in old.warnings + there.warnings)
    warnings += notes
    if own.excluded_ids is not None:
        excluded, unclaimed = comparable([own.excluded_ids, unclaimed])
        if own.conditions <= old.conditions:
            check_both_exclude(excluded, unclaimed, here, there)
        elif hidden := count_ids(unclaimed[positions_among(excluded, unclaimed) >= 0], new.paired):
            said = f"A column that only the new data has excludes {counted(hidden, 'case')}."
            advice = f"Make sure that {option('where')} does not leave out its failures."
            warnings += (Bias("excluded_by_release", f"{said} {advice}", said),)
    earlier = replace(earlier.take(index), warnings=warnings)
    return _merge_columns(new, earlier, here.ids, np.zeros(0, bool))


class _Side:
    """One source of a join: its `entries` that have an ID (if `complete`, every value), and `ids`.

    `excluded_ids` has the IDs that a condition excluded.
    """

    def __init__(self, name: str, rows: Rows, missing: Missing, *, complete: bool = False) -> None:
        column = rows.id_column
        assert column is not None
        others = [] if complete else [c for c in (*rows.coded, *rows.numbers) if c != column]
        nonzero, kept = usable_masks(rows.without(others), missing)
        self.name, self.column, total = name, column, int(rows.counts.sum())
        self.entries = np.arange(len(rows.counts)) if kept is None else np.flatnonzero(kept)
        if not len(self.entries):
            raise InputError(f"No row of {name} is left: each is incomplete or counts as 0.")
        self.ids = rows.numbers[column][slice(None) if kept is None else kept]
        self.excluded_ids = self.ids[:0] if rows.excluded_ids is None else rows.excluded_ids
        if rows.paired is None:
            repeats = None if rows.repeats is None else rows.repeats[self.entries]
            check_unique_ids(self.ids, repeats, name)
        self.unused = self.without_id = total - count_ids(self.ids, rows.paired)
        dropped = self.unused - (0 if nonzero is None else int(rows.counts[~nonzero].sum()))
        self.warnings = (rows_dropped(dropped, total),) if dropped else ()
        self.rows = (rows if rows.paired else _one_row_each(rows)).without([column])


def _one_row_each(rows: Rows) -> Rows:
    """Turn an engine's sums back into weights and frequencies, as unique IDs make each one row."""
    numbers = dict(rows.numbers)
    for column, marks in rows.numbers.items():
        if column.traits.is_amount and rows.sums is not None:
            count = rows.sums.count
            own = rows.sums.mass / np.maximum(count, 1) if column.role == "weight" else count
            numbers[column] = np.where(marks == 1, own, marks)
    return replace(rows, numbers=numbers, repeats=None, sums=None)


def _make_comparable(sides: Sequence[_Side]) -> tuple[Notice, ...]:
    """Give the sides' IDs one type, and the first side's spelling. Return a note on any change."""
    alike = iter(comparable([ids for side in sides for ids in (side.ids, side.excluded_ids)]))
    for side in sides:
        side.ids, side.excluded_ids = next(alike), next(alike)
    first, notes = sides[0], []
    for side in sides[1:] if first.rows.paired is None else ():
        known, own = (np.concatenate([x.ids, x.excluded_ids]) for x in (first, side))
        if changes := respellings(known, own):
            side.ids, side.excluded_ids = (
                respelled(x, changes) for x in (side.ids, side.excluded_ids)
            )
            old, new = plain_ids(as_bytes(next(iter(changes.items()))))
            message = (
                f"For {counted(len(changes), 'ID')}, the spelling in {side.name} differs from that "
                f"in {first.name}, as {quoted(old)} from {quoted(new)}. They differ only in zeros "
                "or letter case and match one to one, so they are joined."
            )
            notes.append(Notice("ids_respelled", message))
    if notes:
        _make_comparable(sides)
    return tuple(notes)


def _how_ids_differ(these: NDArray[Any], those: NDArray[Any], paired: EngineJoin | None) -> str:
    if paired is not None:
        these, those = (as_bytes(paired.least(x[:_FEW_IDS])) for x in (these, those))
    return describe_difference(*comparable([these, those]))


def _merge_columns(left: Rows, right: Rows, ids: NDArray[Any], shared: Mask) -> Rows:
    """Combine the columns of aligned rows. Any in both must agree in the `shared` entries."""
    loose = left.loose or right.loose
    labels = (coded.values for column, coded in left.coded.items() if column.is_label)
    known = {label for values in labels for label in values if label is not None}
    spelling = {normalized(label): label for label in sorted(known, key=label_order)}
    coded = dict(right.coded)
    for column, (codes, values) in right.coded.items():
        if column.is_label and loose:
            same = [
                x if x in known or x is None else spelling.get(normalized(x), x) for x in values
            ]
            coded[column] = Coded(codes, same)
    for column in (*right.coded, *right.numbers):
        both = column in left.coded or column in left.numbers
        if both and (differ := _differences(left, right, column) & shared).any():
            fix = "Correct it, or rename it in one of them"
            if column.role == "truth":
                fix = f"Correct it, or give the one right truth as {option('truth_data')}"
                fix += (
                    f". If each model has cases of its own, give report the column that names the "
                    f"model as {option('by')}"
                )
            raise InputError(
                f"{column.title} is in both sources, and disagrees for "
                f"{some_ids(ids[differ], left.paired)}. {fix}."
            )
    own = {c: blank for c, blank in right.blanks.items() if c not in left.numbers}
    coded = {**left.coded, **{c: each for c, each in coded.items() if c not in left.coded}}
    return replace(
        left,
        coded=truth_first(coded),
        numbers={**left.numbers, **right.numbers, **left.numbers},
        blanks={**own, **left.blanks},
        orders={**right.orders, **left.orders},
        origin={**right.origin, **left.origin},
        sources={**right.sources, **left.sources},
        pick=left.pick or right.pick,
        decimal_commas=left.decimal_commas or right.decimal_commas,
        steps={**right.steps, **left.steps},
        censored={**right.censored, **left.censored},
        loose=loose,
        warnings=left.warnings + right.warnings,
    )


def _differences(left: Rows, right: Rows, column: Column) -> Mask:
    if column in left.numbers:
        sides = ((x.blanks.get(column, False), x.numbers[column]) for x in (left, right))
        a, b = (np.where(blank, np.nan, values) for blank, values in sides)
        return np.asarray(~np.isclose(a, b, rtol=1e-6, atol=0, equal_nan=True))
    keys: dict[Label, int] = {}
    a, b = (
        np.array([keys.setdefault(normalized("" if x is None else x), len(keys)) for x in values])[
            codes
        ]
        for codes, values in (left.coded[column], right.coded[column])
    )
    return np.asarray(a != b)


def _describe_unmatched(sides: Sequence[_Side], ids: NDArray[Any], index: NDArray[np.intp]) -> str:
    """Describe, for a message, the IDs that each source lacks."""
    gaps = ((side.name, ids[own < 0]) for side, own in zip(sides, index, strict=True))
    paired = sides[0].rows.paired
    return "; ".join(f"{some_ids(x, paired)} not in {name}" for name, x in gaps if len(x))


def _unmatched_error(
    sides: Sequence[_Side], ids: NDArray[Any], index: NDArray[np.intp], *, may_drop: bool
) -> InputError:
    """Build the error for IDs that some source lacks.

    Where two sources each lack many of the other's, they probably write them differently, and to
    drop them would lose those cases for no reason.
    """
    paired, has = sides[0].rows.paired, index >= 0
    other = int((has != has[0]).sum(axis=1).argmax())
    own = ids[has[0] & ~has[other]], ids[has[other] & ~has[0]]
    how = _how_ids_differ(*own, paired)
    fewer, shared = min(count_ids(x, paired) for x in own), ids[has[0] & has[other]]
    fix = "Give all the same cases"
    if how or fewer > _MOST_TO_DROP * (fewer + count_ids(shared, paired)):
        fix = "Write each case's ID alike in all"
    elif may_drop:
        fix += f", or leave these out with {option('missing', 'drop')}"
    return InputError(
        f"The IDs do not match: {_describe_unmatched(sides, ids, index)}.{how} {fix}."
    )


def check_both_exclude(
    excluded: NDArray[Any], kept: NDArray[Any], one: _Side, other: _Side
) -> None:
    """Refuse two sources that have the columns of a condition and disagree on who is eligible."""
    if len(disputed := excluded[positions_among(kept, excluded) >= 0]):
        raise InputError(
            f"{option('where')} excludes {some_ids(disputed, one.rows.paired)} in {one.name}, but "
            f"not in {other.name}. Correct the column, or rename it in one of them."
        )


def _nothing_matches(first: _Side, second: _Side) -> InputError:
    these, those = (example_ids(side.ids, side.rows.paired) for side in (first, second))
    return InputError(
        f"No ID matches: {first.name} has {these}, and {second.name} has "
        f"{those}.{_how_ids_differ(first.ids, second.ids, first.rows.paired)} Write each case's ID "
        "alike in both."
    )
