"""Results at a prevalence as numbers of people, which most readers grasp sooner than a PPV."""

import math

from sensspec.counts.scarce_truth import KnownRates, PartlyVerified
from sensspec.counts.table import Table
from sensspec.errors import listed
from sensspec.measures.catalogue import OF_TABLE, PPV, RATES
from sensspec.measures.settings import Settings
from sensspec.output.numbers import extra_digits, format_interval
from sensspec.prose.writer import Writer
from sensspec.stats.rounding import given_percent, percent

_MOST_DIGITS = 15
_PPV_TOLERANCE = (
    0.005  # the most by which rounding to whole people may move the PPV; less under 10%
)


def write_prevalence(writer: Writer, table: Table) -> None:
    analysis = writer.analysis
    if (share := analysis.prevalence) is None:
        return
    writer.heading(f"At a prevalence of {given_percent(share)}")
    estimates = {
        m.name: m.estimate(table, analysis.settings, share) for m in analysis.at_prevalence
    }
    title = f"Predictive values{writer.of_test} at a prevalence of {given_percent(share)}"
    writer.measures(
        writer.wanted(analysis.at_prevalence),
        estimates,
        "{} at the given prevalence",
        prevalence=share,
        title=title,
    )
    write_people(writer, table, share)


def _natural_frequencies(
    share: float, sensitivity: float, specificity: float
) -> tuple[list[int], list[float]]:
    """Return TP, FN, TN and FP as whole people in a round population, and as shares."""
    shares = [share * sensitivity, share * (1 - sensitivity)]
    shares += [(1 - share) * specificity, (1 - share) * (1 - specificity)]
    # Large enough for ten people of the rarer class, and one of each outcome that happens.
    smallest = min(share / 10, (1 - share) / 10, *filter(None, shares))
    people = 10 ** min(max(3, math.ceil(-math.log10(smallest) - 1e-9)), _MOST_DIGITS)
    ppv = shares[0] / (shares[0] + shares[3]) if shares[0] + shares[3] else 0.0
    while True:
        ill = round(people * share)
        found, cleared = round(ill * sensitivity), round((people - ill) * specificity)
        alarmed = people - ill - cleared
        is_close = abs(found - ppv * (found + alarmed)) <= _PPV_TOLERANCE * (found + alarmed) * min(
            1, 10 * ppv
        )
        if is_close or people >= 10**_MOST_DIGITS:
            return [found, ill - found, cleared, alarmed], shares
        people *= 10


def meaning_of_a_positive(
    table: Table, prevalence: float | None, settings: Settings, people: str = "people"
) -> str:
    """State the PPV as natural frequencies: the sample's own counts, if they are representative."""
    rates = [rate.of_table(table) for rate in RATES]
    if isinstance(table, KnownRates):  # as typed, or half a person can round the other way
        rates = [table.sensitivity, table.specificity]
    if math.isnan(sum(rates)):
        return ""
    lead, (found, alarmed, *_) = "In this sample", table.counts
    if prevalence or table.weighted or isinstance(table, PartlyVerified):
        share = prevalence or OF_TABLE["prevalence"].of_table(table)
        counts = _natural_frequencies(share, *rates)[0]
        found, alarmed = counts[0], counts[3]
        written = given_percent(share) if prevalence else percent(share)
        lead = f"Among {sum(counts):,} {people} at a prevalence of {written}"
    if not found + alarmed:
        return f"{lead}, nobody tests positive."
    said = f"{lead}, of {found + alarmed:,} who test positive, {found:,} have the condition."
    if math.isnan((ppv := PPV.estimate(table, settings, prevalence)).lower):
        return said
    return f"{said} The true share could be {format_interval(PPV, ppv, extra_digits(PPV, ppv))}."


def write_people(writer: Writer, table: Table, share: float) -> None:
    rates = [rate.estimate(table, writer.analysis.settings) for rate in RATES]
    if math.isnan(sum(rate.value for rate in rates)):
        return
    counts, shares = _natural_frequencies(share, *(rate.value for rate in rates))
    people, ill = sum(counts), sum(counts[:2])
    found, missed, cleared, alarmed = (
        "fewer than 1" if part and not count else f"{count:,}"
        for count, part in zip(counts, shares, strict=True)
    )
    sentences = [
        f"Of {people:,} {writer.people}, {ill:,} have the condition: about {found} test positive "
        f"(true positives) and {missed} test negative (false negatives). Of the {people - ill:,} "
        f"without it, about {alarmed} test positive (false positives) and {cleared} test negative "
        "(true negatives)."
    ]
    sizes = {"false negatives": ill, "false positives": people - ill}
    ranges = [
        f"{math.floor(size * (1 - rate.upper)):,} to "
        f"{math.ceil(size * (1 - rate.lower)):,} {errors}"
        for rate, (errors, size) in zip(rates, sizes.items(), strict=True)
        if not math.isnan(rate.lower)
    ]
    sentences += (
        [f"The confidence intervals are consistent with {listed(ranges)}."] if ranges else []
    )
    writer.say(*sentences)
