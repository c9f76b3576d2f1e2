"""A prevalence in words, grids and a chart."""

import math
from collections.abc import Iterator
from dataclasses import replace

from sensspec.counts.scarce_truth import CALLS, KnownRates, PartlyVerified
from sensspec.errors import counted, listed, option
from sensspec.inference.groups import FEWEST_TO_JUDGE
from sensspec.inference.prevalence import DOES_NOT_FIT, NO_BETTER_THAN_CHANCE, VerifiedAtRandom
from sensspec.jobs.prevalence.result import GroupPrevalence, PrevalenceEstimate, as_shown
from sensspec.measures.catalogue import OF_TABLE, RATES
from sensspec.output.model import Document, Medium, Panel, RowName
from sensspec.prose.wording import columns_in_prose, forest, group_name, rule, total_row_name
from sensspec.prose.writer import Writer, what_to_verify, write_correction
from sensspec.stats.estimate import Estimate
from sensspec.stats.rounding import percent

_PREVALENCE = replace(OF_TABLE["prevalence"], title="Corrected prevalence")
_TITLE = "Prevalence, before and after correction for the errors of the test"
_FLAGGED = OF_TABLE["flagged_share"]


def describe(result: PrevalenceEstimate, medium: Medium) -> Document:
    test = result._study.test
    writer = Writer(result._test._analysis, result.input, medium)
    _write_cases(writer, result)
    shares = {"prevalence": as_shown(result.prevalence), "flagged_share": result.flagged_share}
    if isinstance(test, KnownRates):
        writer.measures([_PREVALENCE, _FLAGGED], shares, title=_TITLE)
    else:
        writer.counts(test)
        writer.measures(
            [_PREVALENCE, _FLAGGED, *RATES], {**shares, **result.measures}, title=_TITLE
        )
    if isinstance(test, PartlyVerified):
        write_correction(writer)
    else:
        _write_assumption(writer, result)
    if narrowing := " ".join(filter(None, _narrowing(result))):
        if medium == "page":
            writer.first_screen["gist"] = narrowing
        else:
            writer.say(writer.aside(narrowing))
    rows = [("Test positive", [result.flagged_share]), ("Corrected", [shares["prevalence"]])]
    writer.charts["forest"] = forest([Panel("Share of the cases", "share")], rows, title=_TITLE)
    finding = _finding(writer, result)
    if result.groups:
        finding += _write_groups(writer, result)
    document = writer.document("True prevalence", finding, result.warnings)
    return document if isinstance(test, PartlyVerified) else _with_two_samples(document, result)


def _with_two_samples(document: Document, result: PrevalenceEstimate) -> Document:
    """Count the cases of interest and the validation cases as two samples in the document."""
    judged, checked = sum(result._study.calls), result._study.test.cases
    sizes = [("Cases of interest", judged), ("Other cases, to check the test", checked)]
    steps = [x for x in document.flow if not x[0].startswith(("Cases", "Of those, not verified"))]
    subject = {name: text for name, text in document.subject.items() if name != "Cases"}
    subject |= {name: f"{size:,}" for name, size in sizes if size}
    return replace(
        document, subject=subject, flow=[*steps, *(x for x in sizes if x[1])] if steps else []
    )


def _write_cases(writer: Writer, result: PrevalenceEstimate) -> None:
    test, judged = result._study.test, counted(sum(result._study.calls), "case")
    size = f"The estimate is for {judged}. The test was checked on {test.cases:,} others"
    if isinstance(test, KnownRates):
        rates = (f"{rate.in_prose} {percent(result.measures[rate.name].value)}" for rate in RATES)
        size = f"The estimate is for {judged}. The test's rates were given: {listed(rates)}"
    writer.data(None, result.direction, lead=None if isinstance(test, PartlyVerified) else size)
    if result._rule:
        writer.say(f"Threshold: {rule(*result._rule, writer.test)}.")


def _finding(writer: Writer, result: PrevalenceEstimate) -> str:
    found, test = result.prevalence, result._study.test
    flagged = f"the {percent(result.flagged_share.value)} that test positive"
    if found.note == DOES_NOT_FIT:
        return f"No prevalence explains {flagged}."
    if not result._study.fits:
        limits = writer.interval(_PREVALENCE, found)
        return (
            "At the test's sensitivity and specificity, no prevalence would be expected to give "
            f"{flagged}. If the difference is due to chance, the prevalence is {limits}."
        )
    if not math.isnan(found.value):
        return (
            f"The corrected prevalence is {writer.cell(_PREVALENCE, found)}, compared with "
            f"{flagged}."
        )
    fix = "Verify both positive and negative cases."
    if isinstance(test, PartlyVerified) and not math.isnan(found.lower):
        limits = writer.interval(_PREVALENCE, found)
        return (
            f"The prevalence is from {limits}, compared with {flagged}. {what_to_verify(test)} "
            "Until then the range covers every possible true result of those cases, and there is "
            "no single estimate."
        )
    if isinstance(test, PartlyVerified):
        return f"The prevalence is undefined, and may be far from {flagged}. {what_to_verify(test)}"
    if found.note == NO_BETTER_THAN_CHANCE:
        fix = "Check the positive label; else verify more cases, or use a better test."
        if not all(map(test.cases_in, CALLS)):
            advice = writer.advice(
                "If that decided which were verified, give them with the other rows and "
                f"{option('verified', 'at-random')}."
            )
            fix = f"The verified cases all got one result. {advice or ''}".strip()
        if isinstance(test, KnownRates):
            fix = "Its sensitivity and specificity must add up to more than 100%."
    return f"The prevalence is undefined, as {found.note}. It may be far from {flagged}. {fix}"


def _write_assumption(writer: Writer, result: PrevalenceEstimate) -> None:
    writer.say(
        "The correction holds only if the test has the same sensitivity and specificity in these "
        "cases as in those on which it was checked. It fails if the test's result decided which "
        "cases were checked."
    )
    writer.methods.append(
        "The flagged share was corrected for the test's sensitivity and specificity (Rogan and "
        "Gladen 1978), which were assumed to hold in the cases of interest."
    )


def _narrowing(result: PrevalenceEstimate) -> Iterator[str | None]:
    """Yield the sentences on what would narrow the interval."""
    if (plan := result.to_halve) is None:
        return
    study = result._study
    verified, judged = study.test.cases, sum(study.calls)
    needs = [
        f"{needed:,} {kind} cases (now {now:,})"
        for kind, needed, now in (
            ("verified", plan.verified, verified),
            ("judged", plan.judged, judged),
        )
        if needed and needed != now
    ]
    halving = f"About {listed(needs)} would halve" if needs else None
    if isinstance(study.test, KnownRates):
        yield halving and f"{halving} the interval."
        return
    other = "judged" if plan.more == "verified" else "verified"
    kind = study.best_to_verify() if plan.more == "verified" else None
    yield f"More {plan.more} cases would narrow the interval more than more {other} ones."
    yield halving and f"{halving} it."
    yield kind and f"Verifying {kind} would narrow it most."
    if isinstance(study, VerifiedAtRandom) and plan.judged != judged and any(study.test.unverified):
        gain = percent(max(study.gain_from_verifying_all, 0), digits=0)
        yield f"With no new cases, verifying all {judged:,} would narrow it by about {gain}."


def _write_groups(writer: Writer, result: PrevalenceEstimate) -> str:
    """Write each group's prevalence, and return the sentence to add to the finding."""
    groups, columns = result.groups, " / ".join(result.groups[0].by)
    order = sorted(range(len(groups)), key=lambda i: _sort_key(groups[i]))
    shown, left_out = writer.rows(groups, order)
    writer.heading(f"By {columns}, with {writer.level} intervals")
    names = [
        RowName.of(group_name(x.by), is_small=(x.flagged_share.denominator or 0) < FEWEST_TO_JUDGE)
        for x in shown
    ]
    rows = (
        (
            name,
            _cell(writer, each.prevalence),
            percent(each.flagged_share.value),
            f"{each.flagged_share.numerator:,} of {each.flagged_share.denominator:,}",
        )
        for name, each in zip(names, shown, strict=True)
    )
    title = f"Prevalence, by {columns_in_prose(groups[0].by)}"
    writer.grid((columns, _PREVALENCE.title, "Flagged", "Cases"), rows, "llr", title=title)
    writer.left_out(left_out, "groups", "the highest prevalence")
    undefined: dict[str | None, list[str]] = {}
    for each in groups:
        if math.isnan(each.prevalence.value) and each.prevalence.note != result.prevalence.note:
            undefined.setdefault(each.prevalence.note, []).append(group_name(each.by))
    at_random = result.verified == "at-random"
    for why, own in undefined.items():
        fix = "Verify some cases with that result there." if at_random else None
        writer.say(f"There is no single estimate in {listed(own, most=5)}, where {why}.", fix)
    lines: list[tuple[str, list[Estimate]]] = [
        (
            total_row_name(group_name(each.by) for each in groups),
            [result.flagged_share, as_shown(result.prevalence)],
        )
    ]
    lines += [
        (name, [each.flagged_share, as_shown(each.prevalence)])
        for name, each in zip(names, shown, strict=True)
    ]
    writer.charts["forest"] = forest([Panel.of(_FLAGGED), Panel.of(_PREVALENCE)], lines, left_out)
    if at_random:
        writer.say("Each group is corrected by its own verified cases.")
        return ""
    assumption = "The groups' estimates assume that the test has the same error rates in each."
    writer.methods.append(assumption)
    return f" {assumption}"


def _cell(writer: Writer, prevalence: Estimate) -> str:
    if prevalence.note == DOES_NOT_FIT:
        return "does not fit"
    if math.isnan(prevalence.value) and not math.isnan(prevalence.lower):
        return f"from {writer.interval(_PREVALENCE, prevalence)}"
    return writer.cell(_PREVALENCE, prevalence)


def _sort_key(group: GroupPrevalence) -> float:
    value = group.prevalence.value
    return math.inf if math.isnan(value) else -value
