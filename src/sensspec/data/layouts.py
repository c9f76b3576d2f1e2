"""Rearrange rows that lie otherwise than one case to a row, with a column for each model."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Self

import numpy as np

from sensspec.data.clean import check_amounts
from sensspec.data.columns import Column
from sensspec.data.groups import in_order
from sensspec.data.readers.column_names import normalized_name
from sensspec.data.request import Request, RequestedColumn
from sensspec.data.rows import CellError, Coded, Rows
from sensspec.design.sample import Sample
from sensspec.errors import InputError, counted, listed, option, quoted
from sensspec.kernels.ordering import positions_among
from sensspec.options import EACH_READER
from sensspec.stats.distributions import Floats
from sensspec.values.checks import checked_total
from sensspec.values.labels import DisplayName
from sensspec.values.rules import is_rule


def matching_columns(pattern: str, names: Iterable[str], taken: Iterable[object]) -> dict[str, str]:
    """Return the columns that fit a pattern and are not `taken`, by what its * stands for."""
    before, _, after = map(re.escape, pattern.partition("*"))
    others = {normalized_name(str(name)) for name in taken}
    free = (name.strip() for name in names if normalized_name(name) not in others)
    found = (re.fullmatch(f"{before}(.+){after}", name, re.IGNORECASE) for name in free)
    return {each[1]: each[0] for each in found if each}


def _outputs(request: Request) -> list[RequestedColumn]:
    return [each for each in request.wanted if each.column.traits.is_model_output]


def split_by_model(rows: Rows, request: Request) -> tuple[dict[str, Rows], Request]:
    """Split rows by the column that names their model, to be joined by ID.

    Return the rows of each under its title for messages, and the request with each model's columns.
    """
    column, outputs = request.with_role("model")[0].column, _outputs(request)
    picks = (x for x in request.conditions if x.column.name == column.name and x.operator == "=")
    order = next((each.values for each in picks), rows.orders.get(column, ()))
    codes, models = in_order(rows.coded[column], order)
    if None in models:
        fix = f". Fill it in, or leave such rows out with {option('where', column.name + '!=')}."
        raise CellError(f"{column.title} does not name the model of every row", column, None, fix)
    rows = _with_cases_excluded(rows.without([column]))
    is_class_score = {x.column: request.are_classes and x.column.role == "score" for x in outputs}
    several = len({x.name for x in outputs if not is_class_score[x.column]}) > 1
    sides, wanted = {}, [x for x in request.wanted if x.column != column and x not in outputs]
    for code, model in enumerate(map(str, models)):
        own = {each.column: each.column._replace(model=model) for each in outputs}
        part = rows.take(np.flatnonzero(codes == code)).renamed(own)
        sides[f"model {quoted(model)}"] = replace(part, warnings=()) if code else part
        for each in outputs:
            name = f"{model} {each.name}" if several else model
            name = each.name if is_class_score[each.column] else name
            wanted.append(each._replace(name=name, column=own[each.column]))
    return sides, replace(request, wanted=wanted)


def _with_cases_excluded(rows: Rows) -> Rows:
    """Count as excluded only the cases of which no row is left, as a condition may pick models."""
    if rows.excluded_ids is None or rows.id_column is None:
        return rows
    kept, excluded = rows.numbers[rows.id_column], rows.excluded_ids
    gone = np.unique(excluded[positions_among(kept, excluded) < 0])
    return replace(rows, excluded_ids=gone, excluded=len(gone), excluded_by=())


@dataclass(frozen=True)
class ReaderColumns:
    """A reader study with a column for each reader.

    `request` is for the study with a row for each reading. `columns` has, for each model's column
    there, the source's column of each reader.
    """

    request: Request
    columns: Mapping[Column, Mapping[str, Column]]

    @classmethod
    def of(cls, request: Request, names: Callable[[], Collection[str]]) -> Self:
        """Take each pattern as a model; or with no pattern, each judged column as a reader."""
        outputs = _outputs(request)
        others = [each for each in request.wanted if each not in outputs]
        if all(EACH_READER in each.column.name for each in outputs):
            taken = [x.column.name for x in others] + [x.column.name for x in request.conditions]
            columns = {x.column: _readers_of_pattern(x.column, names(), taken) for x in outputs}
            outputs = [x._replace(name=_without_star(x.name)) for x in outputs]
        elif any(EACH_READER in each.column.name for each in outputs) or not _are_alike(outputs):
            raise InputError(
                f"{option('reader', EACH_READER)} needs a column for each of two or more readers, "
                f"all judged in one way. List them; or give a pattern for each model, as in "
                f"{option('score', ['alone_*', 'aided_*'])}."
            )
        else:
            own = {each.column.name: each.column for each in outputs}
            column = outputs[0].column._replace(name=listed(own))
            columns, outputs = {column: own}, [outputs[0]._replace(name="readers", column=column)]
        case = [] if request.with_role("case") else [RequestedColumn("row", _ROW_AS_CASE)]
        return cls(replace(request, wanted=[*others, *outputs, *case]), columns)

    @property
    def request_to_read(self) -> Request:
        shared = self.request.part(lambda x: x.role != "reader" and x != _ROW_AS_CASE)
        wanted = [
            each._replace(column=column)
            for each in shared.wanted
            for column in self.columns.get(each.column, {"": each.column}).values()
        ]
        return replace(shared, wanted=wanted)

    def readings(self, rows: Rows) -> Rows:
        """Return a row for each reader and case."""
        size, made = len(rows.counts), {}
        if _ROW_AS_CASE in self.request.columns:
            if rows.repeats is not None:
                raise InputError(
                    f"Name the column that tells the cases apart, with {option('id')}."
                )
            made[_ROW_AS_CASE] = Coded(np.arange(size), range(size))
        rows = replace(rows, coded={**rows.coded, **made})
        readers = list(next(iter(self.columns.values())))
        if any(set(own) != set(readers) for own in self.columns.values()):
            each = (f"{x.name} has {listed(map(quoted, own))}" for x, own in self.columns.items())
            raise InputError(
                f"The patterns find different readers: {'; '.join(each)}. Give every reader a "
                "column for each model, which may be empty."
            )
        every = {column for own in self.columns.values() for column in own.values()}
        outputs = rows.without({*rows.coded, *rows.numbers} - every)
        parts = (
            outputs.without(every - own.keys()).renamed(own)
            for own in ({x[name]: model for model, x in self.columns.items()} for name in readers)
        )
        stacked = reduce(Rows.followed_by, parts)
        shared = rows.without(every).take(np.tile(np.arange(size), len(readers)))
        reader = self.request.with_role("reader")[0].column
        coded = {reader: Coded(np.arange(len(readers)).repeat(size), readers)}
        return replace(
            shared,
            coded={**shared.coded, **stacked.coded, **coded},
            numbers={**shared.numbers, **stacked.numbers},
            blanks={**shared.blanks, **stacked.blanks},
            excluded=rows.excluded * len(readers),
            excluded_by=tuple((why, n * len(readers)) for why, n in rows.excluded_by),
        )


_ROW_AS_CASE = Column("row", "case", model="the rows")


def _readers_of_pattern(
    pattern: Column, names: Collection[str], taken: Sequence[str]
) -> dict[str, Column]:
    found = matching_columns(pattern.name, names, taken)
    if len(found) < 2:
        raise InputError(
            f"{quoted(pattern.name)} matches {counted(len(found), 'column')}, and each reader "
            f"needs one. The columns are {listed(map(quoted, names), most=20)}."
        )
    return {reader: pattern._replace(name=name) for reader, name in found.items()}


def _without_star(name: str) -> str:
    """Return a model's name from its pattern, as "aided" from "aided_*"."""
    if isinstance(name, DisplayName) or is_rule(name):
        return name
    return name.replace(EACH_READER, "").strip("_-. ") or "readers"


def _are_alike(outputs: Sequence[RequestedColumn]) -> bool:
    """Return whether several columns are judged in one way, as those of one model's readers are."""
    rules = {x.column.rule and x.column.rule._replace(column="", text="") for x in outputs}
    ways = {(x.column.role, x.column.lower, x.column.levels, x.threshold) for x in outputs}
    return len(outputs) > 1 and len(rules) == len(ways) == 1


def _is_count_of_events(column: Column) -> bool:
    return column.rule is not None and not column.rule.operator


def with_counts_of_events(request: Request) -> Request:
    """Return the request for the events and amounts as plain numbers, which no reader adds up."""
    return replace(request, wanted=[x._replace(column=_plain(x.column)) for x in request.wanted])


def _plain(column: Column) -> Column:
    if _is_count_of_events(column) or column.role == "frequency":
        return column._replace(role="count", rule=None)
    return column._replace(role="cost", model="the weights") if column.role == "weight" else column


def split_by_event(rows: Rows, request: Request) -> Rows:
    """Split each row into an entry for its positive cases, and one for its negative cases."""
    truth, frequency = (request.with_role(role)[0].column for role in ("truth", "frequency"))
    weights = [each.column for each in request.with_role("weight")]
    assert truth.rule is not None
    events, tested = (_counts_in(rows, _plain(column)) for column in (truth, frequency))
    if (is_over := events > tested).any():
        value, at = rows.numbers[_plain(truth)][is_over][0].item(), int(is_over.argmax())
        place = rows.origin[_plain(truth)](at) if _plain(truth) in rows.origin else None
        raise InputError(
            f"{place or 'One row'} has {value:g} positive cases of {tested[at]:g}. "
            f"{option('events')} names the positive cases, and {option('frequency')} all of them."
        )
    is_known = ~np.isnan(events + tested)
    # A row that is incomplete or has no cases stays one entry, to be refused or counted as such.
    entries = [np.flatnonzero(events * is_known > 0), np.flatnonzero(~is_known | (events == 0))]
    entries.append(np.flatnonzero((events > 0) & (events < tested)))
    index = np.concatenate(entries)
    part = np.arange(3).repeat(list(map(len, entries)))
    cases = np.choose(part, [events[index], tested[index], (tested - events)[index]])
    codes = np.where(np.isnan(events[index]), 2, part == 0).astype(np.uint8)
    made = Coded(codes, [truth.rule.negative, truth.rule.positive, None])
    split = rows.take(index).renamed({_plain(x): x for x in (frequency, *weights)})
    split = split.with_column(truth, made, _plain(truth))
    sums = Sample((np.nan_to_num(cases) * split.counts).astype(np.int64))
    for column in weights:
        each = np.nan_to_num(split.numbers[column].astype(np.float64))
        sums = Sample(sums.count, each * sums.count, each**2 * sums.count, largest=each)
    return replace(
        split,
        numbers={**split.numbers, frequency: cases},
        repeats=split.counts * (part < 2),  # a row counts once
        sums=sums,
    )


def _counts_in(rows: Rows, column: Column) -> Floats:
    values = np.where(rows.blanks.get(column, False), np.nan, rows.numbers[column])
    check_amounts(column, values)
    checked_total(float(np.nansum(values * rows.counts)))
    return values.astype(np.float64)
