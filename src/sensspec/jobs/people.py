"""What a test does to a crowd, which most readers grasp sooner than a predictive value."""

import math

from sensspec.jobs.point import Point
from sensspec.jobs.writer import Writer
from sensspec.stats.rounding import given_percent


def write_prevalence(writer: Writer, point: Point) -> None:
    if (there := point.at_prevalence) is None:
        return
    writer.heading(f"At a prevalence of {given_percent(there.prevalence)}")
    writer.measures(there._estimates, there._estimates, "{} at the given prevalence")
    sensitivity, specificity = (point.measures[n].value for n in ("sensitivity", "specificity"))
    if math.isnan(sensitivity + specificity):
        return
    # The crowd is large enough to hold ten people of the rarer class.
    rarer = min(there.prevalence, 1 - there.prevalence)
    people = 10 ** max(3, math.ceil(1 - math.log10(rarer) - 1e-9))
    ill = round(people * there.prevalence)
    found, cleared = round(ill * sensitivity), round((people - ill) * specificity)
    writer.say(
        f"Of {people:,} people, {ill:,} are positive: about {found:,} are found and "
        f"{ill - found:,} missed. Of the {people - ill:,} who are negative, about "
        f"{people - ill - cleared:,} are falsely alarmed and {cleared:,} cleared."
    )
