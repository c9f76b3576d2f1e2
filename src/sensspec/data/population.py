"""Load the two samples of a prevalence estimate: the validation cases and the population."""

import os
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

import numpy as np

from sensspec.counts.models import direction_of, threshold_of
from sensspec.counts.scarce_truth import PartlyVerified, table_of_calls
from sensspec.counts.table import NOT_COUNTED, Table
from sensspec.data.cases import TwoClassCases
from sensspec.data.clean import clean
from sensspec.data.columns import conditions_of
from sensspec.data.evidence import Evidence, Input
from sensspec.data.gather import decoded, eligible_rows, with_unknown_truth
from sensspec.data.groups import GroupKey
from sensspec.data.label import label
from sensspec.data.load import _evidence_of, _with_models, is_counted, known_rates, load
from sensspec.data.readers.column_names import normalized_name
from sensspec.data.readers.copies import rereadable
from sensspec.data.readers.memory.containers import is_frame
from sensspec.data.readers.read import preview
from sensspec.data.readers.typed_counts import are_literal_counts
from sensspec.data.request import columns_wanted, paths_in, request_of
from sensspec.data.rows import locating
from sensspec.data.unverified import about_verification, check_options
from sensspec.design.sample import Sample
from sensspec.errors import InputError, Notice, counted, listed, option, quoted
from sensspec.options import DESIGN_OPTIONS, Options, Verified
from sensspec.values.checks import Direction, Threshold
from sensspec.values.labels import normalized
from sensspec.values.rules import split_rule


def load_without_truth(options: Options, validation: Input, stack: ExitStack) -> Evidence:
    """Load rows with no truth, whose labels mean what they do in the `validation` data."""
    if options.judged is None and options.data is not None:
        names = listed(map(quoted, column_names(options)), most=20)
        raise InputError(
            f"Name the test's column with {option('prediction')}, or with {option('score')} and "
            f"{option('threshold')}. The columns are {names}."
        )
    request = request_of(
        options,
        columns_wanted(options),
        lambda: [] if options.data is None else column_names(options),
    )
    has_labels = options.prediction is not None
    naming = replace(
        request.naming,
        positive=(request.naming.positive or validation.positive) if has_labels else (),
        negative=[*request.naming.negative, *validation.negative],
    )
    rows = eligible_rows(options.data, replace(request, calls_only=True), stack)
    rows, request = with_unknown_truth(rows, replace(request, naming=naming))
    with locating(rows):
        rows = decoded(rows, naming)
        cleaned = clean(rows, options.missing)
        found = _evidence_of(rows, cleaned, label(cleaned, rows, request, "two"), request)
    known = set(map(normalized, naming.negative))
    new = [x for x in found.input.negative if normalized(x) not in known]
    if new and has_labels and validation.negative and not naming.one_vs_rest:
        raise InputError(
            f"The population holds {listed(map(quoted, new))}, which the rows with a truth do not. "
            f"Name it with {option('negative')} or {option('positive')}, or correct the data."
        )
    return _with_models(found, "as_wrong")


def column_names(options: Options) -> list[str]:
    judged = options.judged
    anchor = judged[0] if isinstance(judged, list | tuple) and judged else judged
    anchor = rule[0] if options.test is not None and (rule := split_rule(anchor)) else anchor
    return list(preview(options.data, anchor, options.sheet, options.encoding))


class GroupResults(NamedTuple):
    """One group's test results in the population (`judged`), and its `verified` cases, if any."""

    judged: Table
    verified: PartlyVerified | None = None


@dataclass(frozen=True)
class Population:
    """The `test`'s validation table, and its results in the population (`judged`).

    If the validation cases were `verified` at random, the table holds the unverified cases too.
    """

    test: Table
    judged: Table
    verified: Verified
    input: Input
    warnings: tuple[Notice, ...] = ()
    groups: tuple[tuple[GroupKey, GroupResults], ...] = ()
    threshold: Threshold | None = None
    direction: Direction | None = None


def load_population(options: Options) -> Population:
    options.check_one_kind_of_output()
    check_options(options, "A prevalence")
    has_rates = options.sensitivity is not None or options.specificity is not None
    has_rows = options.has_truth and not is_counted(options)
    if has_rates + options.has_truth + (options.counts is not None) > 1:
        raise InputError(f"The test is described twice. {_ways_to_give_rates()} Give one.")
    named = [name for name in ("population", "flagged") if name in options.given]
    if not (has_rates or options.has_truth or options.counts is not None):
        if options.data is not None and not named and not options.judged:
            load(options)  # which lists the columns
        raise InputError(f"The accuracy of the test is not given. {_ways_to_give_rates()}")
    if has_rows and not named:
        return _in_one_source(options)
    if options.verified == "at-random":
        raise InputError(
            f"{option('verified', 'at-random')} is for one set of rows, some with a truth. "
            "Drop it, if the test was checked on other cases. If the truth of some of these cases "
            f"is in a second file, give that as {option('truth_data')} with {option('id')}."
        )
    with ExitStack() as stack:
        if has_rows:
            return _with_validation_rows(options, stack)
        if has_rates:
            return _with_rates(options, known_rates(options), stack)
        of_counts = options.cluster if _counts_have_clusters(options) else None
        test = _counted_test(options, of_counts)
        return _with_rates(replace(options, cluster=None) if of_counts else options, test, stack)


def _ways_to_give_rates() -> str:
    return (
        f"Its rates come from rows with a {option('truth')}, from {option('counts')}, or as "
        f"a known {option('sensitivity')} and {option('specificity')}."
    )


def _in_one_source(options: Options) -> Population:
    evidence = load(replace(options, verified="at-random"))
    name, model = evidence.only("A prevalence")
    cases, summary = cast(TwoClassCases, evidence.cases), evidence.input
    if not summary.unverified and options.verified != "at-random":
        raise InputError(
            f"All {summary.cases:,} cases have a truth, so they show how good the test is. Name "
            f"the cases of interest too, with {option('population')} or {option('flagged')}. If a "
            f"code stands for no truth, name it with {option('na')}."
        )
    if options.verified is None:
        raise _verified_needed_error(summary)
    at_random = options.verified == "at-random"
    whole = cases.partly_verified(name)
    parts = ((key, part.partly_verified(name)) for key, part in cases.by_group())
    return Population(
        whole if at_random else whole.verified,
        whole.all_calls if at_random else whole.unverified_calls,
        options.verified,
        summary,
        (*evidence.warnings, *(about_verification(cases) if at_random else ())),
        tuple(
            (key, GroupResults(x.all_calls if at_random else x.unverified_calls, x))
            for key, x in parts
        ),
        threshold_of(model),
        direction_of(model),
    )


def _verified_needed_error(summary: Input) -> InputError:
    verified = summary.cases - summary.unverified
    return InputError(
        f"{verified:,} of the {summary.cases:,} cases have a truth. How those were chosen changes "
        f"the answer, and the data cannot show it. Give {option('verified', 'at-random')} if they "
        "were picked from these same cases by chance or by the test's result, such as a random "
        "200 answers, or all who tested positive and a tenth of the rest. Give "
        f"{option('verified', 'separately')} if they came from elsewhere or were picked by their "
        "truth, such as 100 answers known to be good and 100 known to be bad."
    )


def _counts_have_clusters(options: Options) -> bool:
    """Return whether the cluster column is in a file of counts, and not in the population."""
    if (
        not isinstance(options.cluster, str)
        or options.counts is None
        or are_literal_counts(options.counts)
    ):
        return False
    return normalized_name(options.cluster) in map(
        normalized_name, preview(options.counts, "tp", None, None)
    )


def _counted_test(options: Options, cluster: str | None) -> Table:
    own = Options(
        truth=options.truth, counts=options.counts, cluster=cluster, accept=options.accept
    )
    _, table = load(own, "two").only("A prevalence")
    if not isinstance(table, Table) or table.weighted:
        raise InputError("A prevalence needs the plain counts of two classes. Give a TwoByTwo.")
    if table.uncounted:
        raise InputError(
            f"A prevalence needs all four counts, and {NOT_COUNTED[table.uncounted]}. Give them."
        )
    return table


def _with_rates(options: Options, test: Table, stack: ExitStack) -> Population:
    """Load the population for a test whose accuracy is given as known rates or as counts."""
    summary = Input(test.cases, test.cases, test.cases, accepted=options.accepted, is_counts=True)
    summary = replace(summary, clusters=test.sample.clusters_present)
    validation = Evidence({}, None, summary)
    if options.flagged is not None:
        rates = ("truth", "counts")
        options.allow_only(rates, f"a count of flagged cases, as in {option('flagged')}")
        return _from_count(options, test, validation)
    if options.population is not None and options.data is not None:
        raise InputError(f"The cases are given twice. Drop {option('population')}.")
    source = options.data if options.population is None else options.population
    if source is None and options.judged is None:
        raise InputError(
            f"The number of positive tests is not given. Give {option('flagged', '50/3330')}, "
            f"or its results as {option('population')} with {option('prediction')}."
        )
    if options.judged is None and _is_array(options.population):
        options, source = replace(options, prediction=source), None
    if options.truth_data is not None:
        raise InputError(f"{option('truth_data')} needs {option('truth')}. Give both or neither.")
    own = replace(options, data=rereadable(source, stack, pipes=True), truth=None, counts=None)
    return _from_rows(test, validation, load_without_truth(own, validation.input, stack))


def _is_array(source: Any) -> bool:
    if isinstance(source, list | tuple) and source:  # of labels, records, frames or paths
        first = source[0]
        return not (isinstance(first, Mapping) or is_frame(first) or os.path.exists(str(first)))
    return getattr(source, "ndim", None) == 1 or hasattr(source, "dtype")


def _with_validation_rows(options: Options, stack: ExitStack) -> Population:
    """Load the population for a test whose accuracy comes from separate rows with a truth.

    A condition, a group or a column of the design applies to each source that has its column.
    """
    data, source = (rereadable(x, stack, pipes=True) for x in (options.data, options.population))
    first = replace(options, data=data, population=None, flagged=None, name=None)
    second = replace(first, truth=None, events=None, truth_data=None, id=None, name=options.name)
    unused: list[Notice] = []
    if source is not None and _is_array(source) != (data is None):
        raise InputError(
            f"Give {option('population')} as an array if {option('truth')} is one, and as a file "
            f"or frame if {option('data')} is given."
        )
    if source is not None and data is None:
        judged: dict[str, Any] = {"score" if options.prediction is None else "prediction": source}
        of_population: dict[str, Any] = dict.fromkeys(["by", *DESIGN_OPTIONS])
        first = replace(first, **of_population)
        second = replace(second, frequency=None, **judged)
    elif source is not None:
        first, second = _split_options(first, replace(second, data=source), unused)
    validation = load(
        replace(first, verified=None if options.missing == "drop" else "at-random"), "two"
    )
    name, _ = validation.only("A prevalence")
    if lacking := validation.input.unverified:
        other = option("flagged" if source is None else "population")
        raise InputError(
            f"{counted(lacking, 'case')} have no truth, and {other} gives other cases of interest. "
            f"Drop it to ask about these, or leave them out with {option('missing', 'drop')}."
        )
    test = cast(TwoClassCases, validation.cases).partly_verified(name)
    if source is None:
        found = _from_count(options, test.verified, validation)
        return replace(found, threshold=test.threshold, direction=test.direction)
    found = _from_rows(
        test.verified, validation, load_without_truth(second, validation.input, stack)
    )
    return replace(found, warnings=(*found.warnings, *unused))


def _split_options(
    first: Options, second: Options, unused: list[Notice]
) -> tuple[Options, Options]:
    """Give the validation and population options only the columns that their own source has.

    What neither source has is left to the second, whose reader's error lists its columns.
    """
    second = replace(second, **_unset_file_options(second, first.data))
    first = replace(first, **_unset_file_options(first, second.data))
    in_first, in_second = _has_column(first), _has_column(second)
    rules = conditions_of(first.where, list)
    own = [x.text for x in rules if in_first(x.column.name)]
    shared = [x.text for x in rules if in_second(x.column.name) or x.text not in own]
    for rule in (x for x in own if x not in shared):
        message = (
            f"{option('where', rule)} has no effect on the population, which lacks its column."
        )
        unused.append(Notice("option_unused", message, message))
    by = [first.by] if isinstance(first.by, str) else first.by or ()
    has_groups = all(in_first(x) or in_first(str(x).rpartition(":")[0]) for x in by)
    design = {name: getattr(first, name) for name in ("frequency", *DESIGN_OPTIONS)}
    of_first: dict[str, Any] = {n: x if x and in_first(x) else None for n, x in design.items()}
    of_second: dict[str, Any] = {
        n: x if not of_first[n] or in_second(x) else None for n, x in design.items()
    }
    for name in DESIGN_OPTIONS:
        if design[name] is not None and of_second[name] is None:
            message = f"{option(name)} has no effect on the population, which lacks its column."
            unused.append(Notice("option_unused", message, message))
    return (
        replace(first, where=own or None, by=first.by if has_groups else None, **of_first),
        replace(second, where=shared or None, **of_second),
    )


def _unset_file_options(options: Options, other: Any) -> dict[str, Any]:
    """Return changes that unset the sheet and encoding, if only the `other` source is a file."""
    is_unused = not paths_in(options.data) and paths_in(other)
    return {"sheet": None, "encoding": None} if is_unused else {}


def _has_column(options: Options) -> Callable[[Any], bool]:
    names = set(map(normalized_name, column_names(options)))
    return lambda name: normalized_name(str(name)) in names


def _from_count(options: Options, test: Table, validation: Evidence) -> Population:
    flagged, cases = cast(tuple[int, int], options.flagged)
    summary = _combined_input(
        validation.input, Input(cases, cases, cases, unverified=cases, is_counts=True)
    )
    calls = table_of_calls(np.array([True, False]), Sample(np.array([flagged, cases - flagged])))
    return Population(test, calls, "separately", summary, validation.warnings)


def _from_rows(test: Table, validation: Evidence, judged: Evidence) -> Population:
    name, model = judged.only("A prevalence")
    assert isinstance(model, PartlyVerified) and isinstance(judged.cases, TwoClassCases)
    verified = {}
    if isinstance(cases := validation.cases, TwoClassCases):
        verified = {_key(k): part.partly_verified(cases.names[0]) for k, part in cases.by_group()}
    groups = tuple(
        (key, GroupResults(part.partly_verified(name).all_calls, verified.get(_key(key))))
        for key, part in judged.cases.by_group()
    )
    own = (each.about("In the population") for each in judged.warnings)
    warnings = (*validation.warnings, *(own if validation.cases else judged.warnings))
    summary = _combined_input(validation.input, judged.input)
    at = model.threshold, model.direction
    return Population(test, model.all_calls, "separately", summary, warnings, groups, *at)


def _key(group: GroupKey) -> tuple[str, ...]:
    return tuple(map(str, group.values()))


def _combined_input(validation: Input, judged: Input) -> Input:
    names = "rows", "used", "cases", "dropped", "zero_weight", "excluded", "unmatched", "unverified"
    sums: dict[str, Any] = {
        name: getattr(validation, name) + getattr(judged, name) for name in names
    }
    labelled = validation if validation.positive else judged
    sums["dropped_by"] = validation.dropped_by + judged.dropped_by
    sums |= {"is_counts": validation.is_counts or judged.is_counts, "truths": validation.truths}
    sums |= {"judged": judged.judged or validation.judged, "names": judged.names, "by": judged.by}
    sums["conditions"] = tuple(dict.fromkeys(validation.conditions + judged.conditions))
    sums |= {"weighted": validation.weighted or judged.weighted}
    sums |= {x: getattr(judged, x) or getattr(validation, x) for x in ("clusters", "strata")}
    sizes = (
        each.smallest_group for each in (validation, judged) if each.smallest_group is not None
    )
    sums["smallest_group"] = min(sizes, default=None)
    sums |= {"accepted": validation.accepted, "rare_labels": labelled.rare_labels}
    return Input(**sums, positive=labelled.positive, negative=labelled.negative)
