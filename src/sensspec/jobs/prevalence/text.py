"""A prevalence in words, grids and a chart."""

import math
from dataclasses import replace

from sensspec.counts.scarce_truth import CALLS, KnownRates, PartlyVerified
from sensspec.errors import counted, listed, option
from sensspec.inference.prevalence import DOES_NOT_FIT, NO_BETTER_THAN_CHANCE
from sensspec.jobs.prevalence.result import GroupPrevalence, PrevalenceEstimate, as_shown
from sensspec.measures.catalogue import OF_TABLE, RATES
from sensspec.output.model import Document, ForestChart, Panel
from sensspec.prose.verification import what_to_verify, write_correction
from sensspec.prose.wording import first_of, group_name, total_among
from sensspec.prose.writer import Writer
from sensspec.stats.estimate import Estimate
from sensspec.stats.rounding import percent

_PREVALENCE = replace(OF_TABLE["prevalence"], title="Corrected prevalence")
_FLAGGED = OF_TABLE["flagged_share"]


def describe(result: PrevalenceEstimate) -> Document:
    test = result._survey.test
    writer = Writer(result._test._terms, result.input)
    _write_cases(writer, result)
    shares = {"prevalence": as_shown(result.prevalence), "flagged_share": result.flagged_share}
    if isinstance(test, KnownRates):
        writer.measures([_PREVALENCE, _FLAGGED], shares)
    else:
        writer.counts(test)
        writer.measures([_PREVALENCE, _FLAGGED, *RATES], {**shares, **result.measures})
    if isinstance(test, PartlyVerified):
        write_correction(writer)
    else:
        _write_assumption(writer, result)
    _write_narrowing(writer, result)
    rows = [("Flagged by the test", [result.flagged_share]), ("Corrected", [shares["prevalence"]])]
    writer.charts["forest"] = ForestChart([Panel("Share of the cases", "share")], rows)
    finding = _finding(writer, result)
    if result.groups:
        finding += _write_groups(writer, result)
    return writer.document("True prevalence", finding, result.warnings)


def _write_cases(writer: Writer, result: PrevalenceEstimate) -> None:
    test, judged = result._survey.test, counted(sum(result._survey.calls), "case")
    size = f"The estimate is for {judged}. The test was checked on {test.cases:,} others"
    if isinstance(test, KnownRates):
        rates = (f"{rate.in_prose} {percent(result.measures[rate.name].value)}" for rate in RATES)
        size = f"The estimate is for {judged}. The test's rates were given: {listed(rates)}"
    writer.data(None, result.direction, None if isinstance(test, PartlyVerified) else size)
    if result._rule:
        writer.say(f"Threshold: {result._rule}.")


def _finding(writer: Writer, result: PrevalenceEstimate) -> str:
    found, test = result.prevalence, result._survey.test
    flagged = f"the {percent(result.flagged_share.value)} that the test flags"
    if found.note == DOES_NOT_FIT:
        return f"No prevalence explains {flagged}."
    if not result._survey.fits:
        limits = writer.interval(_PREVALENCE, found)
        return f"Only chance explains {flagged}, and then the prevalence would be {limits}."
    if not math.isnan(found.value):
        return f"The corrected prevalence is {writer.cell(_PREVALENCE, found)}, against {flagged}."
    fix = "Verify both positive and negative cases."
    if isinstance(test, PartlyVerified):
        return f"The prevalence is undefined, and may be far from {flagged}. {what_to_verify(test)}"
    if found.note == NO_BETTER_THAN_CHANCE:
        fix = "Check the positive label; else verify more cases, or use a better test."
        if not all(map(test.cases_in, CALLS)):
            fix = (
                "The verified cases all got one result. If that decided which were verified, give "
                f"them with the other rows and {option('verified', 'at-random')}."
            )
        if isinstance(test, KnownRates):
            fix = "Its sensitivity and specificity must add up to more than 100%."
    return f"The prevalence is undefined, as {found.note}. It may be far from {flagged}. {fix}"


def _write_assumption(writer: Writer, result: PrevalenceEstimate) -> None:
    writer.say(
        "The correction holds only if the test finds positives and clears negatives as well in "
        "these cases as where it was checked. It fails if the test's result decided which cases "
        "were checked."
    )
    writer.methods.append(
        "The flagged share was corrected for the test's sensitivity and specificity (Rogan and "
        "Gladen 1978), which were assumed to hold in the cases of interest."
    )


def _write_narrowing(writer: Writer, result: PrevalenceEstimate) -> None:
    if (plan := result.to_halve) is None:
        return
    survey = result._survey
    verified, judged = survey.test.cases, sum(survey.calls)
    needs = [
        f"{needed:,} {kind} cases (now {now:,})"
        for kind, needed, now in (
            ("verified", plan.verified, verified),
            ("judged", plan.judged, judged),
        )
        if needed and needed != now
    ]
    halving = f"About {listed(needs)} would halve" if needs else None
    if isinstance(survey.test, KnownRates):
        writer.say(halving and f"{halving} the interval.")
        return
    other = "judged" if plan.more == "verified" else "verified"
    kind = survey.most_telling() if plan.more == "verified" else None
    writer.say(
        f"More {plan.more} cases would narrow the interval more than more {other} ones.",
        halving and f"{halving} it.",
        kind and f"Verifying {kind} tells most.",
    )


def _write_groups(writer: Writer, result: PrevalenceEstimate) -> str:
    """Gives what the finding must add."""
    groups, columns = result.groups, " / ".join(result.groups[0].by)
    order = sorted(range(len(groups)), key=lambda i: _rank(groups[i]))
    shown, left_out = first_of(groups, order)
    writer.heading(f"By {columns}, with {writer.level} intervals")
    rows = (
        (
            group_name(each.by),
            "does not fit"
            if each.prevalence.note == DOES_NOT_FIT
            else writer.cell(_PREVALENCE, each.prevalence),
            percent(each.flagged_share.value),
            f"{each.flagged_share.numerator:,} of {each.flagged_share.denominator:,}",
        )
        for each in shown
    )
    writer.grid((columns, _PREVALENCE.title, "Flagged", ""), rows, "llr")
    writer.left_out(left_out, "groups", "the highest prevalence")
    undefined: dict[str | None, list[str]] = {}
    for each in groups:
        if math.isnan(each.prevalence.value) and each.prevalence.note != result.prevalence.note:
            undefined.setdefault(each.prevalence.note, []).append(group_name(each.by))
    at_random = result.verified == "at-random"
    for why, names in undefined.items():
        fix = "Verify some of those calls there." if at_random else None
        writer.say(f"Undefined in {listed(names, most=5)}, where {why}.", fix)
    lines: list[tuple[str, list[Estimate]]] = [
        (
            total_among(group_name(each.by) for each in groups),
            [result.flagged_share, as_shown(result.prevalence)],
        )
    ]
    lines += [
        (group_name(each.by), [each.flagged_share, as_shown(each.prevalence)]) for each in shown
    ]
    writer.charts["forest"] = ForestChart(
        [Panel.of(_FLAGGED), Panel.of(_PREVALENCE)], lines, left_out
    )
    if at_random:
        writer.say("Each group is corrected by its own verified cases.")
        return ""
    assumption = "The groups' estimates assume that the test has the same error rates in each."
    writer.methods.append(assumption)
    return f" {assumption}"


def _rank(group: GroupPrevalence) -> float:
    value = group.prevalence.value
    return math.inf if math.isnan(value) else -value
