"""What a guarantee promises, what it rests on and what it costs."""

from sensspec.errors import listed
from sensspec.inference.floors import floors_of, rests_on_sample_prevalence
from sensspec.inference.search import FLAGGED_SHARE, as_floor
from sensspec.inference.terms import Terms
from sensspec.jobs.point import Point
from sensspec.jobs.threshold.result import Choice
from sensspec.measures.catalogue import NPV, PPV, RATES
from sensspec.prose.wording import rule
from sensspec.prose.writer import Writer
from sensspec.stats.rounding import percent

_COSTLY = 0.5  # the share of a rate that a guarantee leaves


def write_guarantee(writer: Writer, choice: Choice, sure: Point) -> None:
    terms, best = writer.terms, choice.in_sample
    losses = {m.name: best.measures[m.name].value - sure.measures[m.name].value for m in RATES}
    loser = max(losses, key=losses.__getitem__)
    points = f"{percent(losses[loser], sign='')} points of {loser}"
    use = "If the requirements must hold, use" if costly_rate(choice) else "Use"
    writer.say(
        f"{use} the guaranteed threshold: on new cases it keeps "
        f"{listed(map(str, floors_of(terms).values()))}, with {writer.level} confidence "
        "(one-sided).",
        None if sure.threshold == best.threshold else "The best in the sample has no such margin.",
        f"In this sample the guarantee costs {points if losses[loser] > 0 else 'nothing'}.",
        assumption(terms),
        only_in_sample(terms),
    )
    note_methods(writer)


def note_methods(writer: Writer) -> None:
    floors, there = floors_of(writer.terms), writer.terms.prevalence
    said = [f"The guaranteed threshold holds with {writer.level} one-sided confidence."]
    if len(floors) > 1:
        said.append("The risk was split equally between the requirements.")
    if ranked := [m.in_prose for m in floors if m in RATES or (m is FLAGGED_SHARE and not there)]:
        said.append(
            f"For {listed(ranked)} it lies at, or on the safe side of, the order statistic that "
            "keeps the limit (Tong, Feng and Li 2018)."
        )
    if tested := [m.in_prose for m in floors if m in (PPV, NPV)]:
        said.append(
            f"For {listed(tested)} it passed exact binomial tests along the thresholds, with the "
            "family-wise risk controlled (Angelopoulos et al. 2021), in fixed sequences from "
            "several starts that hand their risk on (an order of sensspec's own)."
        )
    if there and (carried := [m.in_prose for m in floors if m.depends_on_prevalence]):
        said.append(
            f"For {listed(carried)}, exact bounds on sensitivity and specificity were carried to "
            "the given prevalence."
        )
    writer.methods += said


def assumption(terms: Terms) -> str | None:
    if rests_on_sample_prevalence(terms):
        return "It holds only if these cases were drawn at random, and positives stay as common."
    if any(measure.depends_on_prevalence for measure in floors_of(terms)):
        return "It holds only at the given prevalence."
    return None


def only_in_sample(terms: Terms) -> str | None:
    """A sentence on the requirements that a guarantee does not cover."""
    floors = floors_of(terms)
    others = [str(x) for x in terms.limits if x.in_cases or as_floor(x).measure not in floors]
    return f"Met in this sample, but not guaranteed: {listed(others)}." if others else None


def costly_rate(choice: Choice) -> str | None:
    """The rate of which the guarantee gives up more than half, if any."""
    if (sure := choice._sure) is None or (best := choice.in_sample) is None:
        return None
    names = (rate.name for rate in RATES)
    lost = (x for x in names if sure.measures[x].value < _COSTLY * best.measures[x].value)
    return next(lost, None)


def price_if_costly(choice: Choice) -> str | None:
    if (rate := costly_rate(choice)) is None:
        return None
    best = choice.in_sample
    return (
        f"This guarantee is costly: where {rule(best._cut, choice._curve.direction)}, {rate} is "
        f"{percent(best.measures[rate].value)} and this sample still meets the requirements, "
        "though new cases may well not. More cases would make it cheaper."
    )
