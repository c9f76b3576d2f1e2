"""Results at a prevalence as numbers of people, which most readers grasp sooner than a PPV."""

import math

from sensspec.counts.table import Table
from sensspec.measures.catalogue import RATES
from sensspec.prose.writer import Writer
from sensspec.stats.rounding import given_percent

_MOST_DIGITS = 15


def write_prevalence(writer: Writer, table: Table) -> None:
    terms = writer.terms
    if (share := terms.prevalence) is None:
        return
    writer.heading(f"At a prevalence of {given_percent(share)}")
    there = {m.name: m.estimate(table, terms.settings, share) for m in terms.at_prevalence}
    writer.measures(terms.at_prevalence, there, "{} at the given prevalence")
    write_people(writer, table, share)


def write_people(writer: Writer, table: Table, share: float) -> None:
    rates = [rate.estimate(table, writer.terms.settings) for rate in RATES]
    sensitivity, specificity = (rate.value for rate in rates)
    if math.isnan(sensitivity + specificity):
        return
    shares = [share * sensitivity, share * (1 - sensitivity)]
    shares += [(1 - share) * specificity, (1 - share) * (1 - specificity)]
    # Large enough for ten people of the rarer class, and one of each outcome that happens.
    smallest = min(share / 10, (1 - share) / 10, *filter(None, shares))
    people = 10 ** min(max(3, math.ceil(-math.log10(smallest) - 1e-9)), _MOST_DIGITS)
    ill = round(people * share)
    hits = round(ill * sensitivity), round((people - ill) * specificity)
    counts = hits[0], ill - hits[0], hits[1], people - ill - hits[1]
    found, missed, cleared, alarmed = (
        "fewer than 1" if part and not count else f"{count:,}"
        for count, part in zip(counts, shares, strict=True)
    )
    sentences = [
        f"Of {people:,} people, {ill:,} are positive: about {found} are found and {missed} "
        f"missed. Of the {people - ill:,} who are negative, about {alarmed} are falsely alarmed "
        f"and {cleared} cleared."
    ]
    sizes = {"misses": ill, "false alarms": people - ill}
    for rate, (errors, size) in zip(rates, sizes.items(), strict=True):
        if rate.value == 1 and rate.lower < 1:
            most = math.ceil(size * (1 - rate.lower))
            sentences.append(f"The sample had no {errors}, but its interval allows up to {most:,}.")
    writer.say(*sentences)
