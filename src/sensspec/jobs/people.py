"""What a test does to a crowd, which most readers grasp sooner than a predictive value."""

import math

from sensspec.jobs.point import Point
from sensspec.jobs.writer import Writer
from sensspec.stats.rounding import given_percent

_MOST_DIGITS = 15


def write_prevalence(writer: Writer, point: Point) -> None:
    if (there := point.at_prevalence) is None:
        return
    writer.heading(f"At a prevalence of {given_percent(there.prevalence)}")
    writer.measures(there._estimates, there._estimates, "{} at the given prevalence")
    sensitivity, specificity = (point.measures[n].value for n in ("sensitivity", "specificity"))
    if math.isnan(sensitivity + specificity):
        return
    share = there.prevalence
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
    for name, size, errors in (
        ("sensitivity", ill, "misses"),
        ("specificity", people - ill, "false alarms"),
    ):
        if (rate := point.measures[name]).value == 1 and rate.lower < 1:
            most = math.ceil(size * (1 - rate.lower))
            sentences.append(f"The sample had no {errors}, but its interval allows up to {most:,}.")
    writer.say(*sentences)
