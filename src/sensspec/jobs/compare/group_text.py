"""The part of a comparison that is about groups."""

from collections.abc import Sequence

from sensspec.counts.models import ManyClasses, lacks_true_negatives
from sensspec.errors import counted, listed, quoted
from sensspec.inference.groups import is_named
from sensspec.inference.preference import FLAGGED_SHARE
from sensspec.inference.standing import lowest_first
from sensspec.jobs.compare.finding import is_averaged
from sensspec.jobs.compare.result import Comparison, Contest, GroupContest
from sensspec.measures.catalogue import OF_TABLE, RATES
from sensspec.measures.measure import Measure
from sensspec.prose.wording import first_of, group_name
from sensspec.prose.writer import Writer
from sensspec.stats.estimate import Estimate


def write_groups(writer: Writer, comparison: Comparison) -> str:
    """Write the grid, and give what the finding must say about the groups."""
    groups, preference = comparison.groups, comparison._preference
    goal, columns = preference.goal, " / ".join(groups[0].by)
    measures: Sequence[Measure] = [goal] if goal else RATES
    if goal in RATES and not lacks_true_negatives(comparison._first):
        measures = sorted(RATES, key=lambda rate: rate is not goal)
    ranking = preference.ranking(goal or OF_TABLE["youden"])
    leader, others = ranking[0], ranking[1:]
    deciding = measures[: 1 if goal else 2]
    # A model that is ruled out on all the cases is no rival, unless there is no other.
    others = [name for name in others if name in preference.rivals] or others

    def lead(contest: Contest, other: str) -> float:
        gaps = ((m, _difference(contest, leader, other, m).value) for m in deciding)
        return sum(gap if m.better == "higher" else -gap for m, gap in gaps)

    def row(name: str, contest: Contest, *, tested: bool = True) -> list[str]:
        other = others[lowest_first([lead(contest, each) for each in others])[0]]
        gaps = (
            writer.cell(m, _difference(contest, leader, other, m), "the difference in {}", "")
            for m in measures
        )
        return [name, *([other] if others[1:] else []), *gaps, *_verdict(contest, tested=tested)]

    against = [x for x in groups if x.conclusive and x.preferred != comparison.preferred]
    order = lowest_first([min(lead(group, other) for other in others) for group in groups])
    first = set(against) if comparison.preferred else set()
    order.sort(key=lambda index: groups[index] not in first)
    # Rows with no group value are in no test, so they are never cut from view.
    unnamed = [group for group in groups if not is_named(group.by)]
    shown, left_out = first_of([groups[i] for i in order], range(len(groups)))
    hidden = [group for group in unnamed[:3] if group not in shown]
    shown[len(shown) - len(hidden) :] = hidden
    rows = [row(group_name(x.by), x, tested=is_named(x.by)) for x in shown]

    writer.heading(f"By {columns}")
    rival = "the best other model in each group" if others[1:] else quoted(others[0])
    classes = isinstance(comparison._first, ManyClasses)
    writer.say(
        f"Differences are {quoted(leader)} minus {rival}"
        + (", in percentage points" if measures[0].is_share else "")
        + (", of macro averages" if classes and is_averaged(measures[0]) else "")
        + f". The groups where {quoted(leader)} does worst come first.",
    )
    header = columns, *(["Against"] if others[1:] else []), *(m.title for m in measures)
    writer.grid((*header, "Preferred", "Established"), [row("All", comparison), *rows], "l")
    writer.left_out(left_out, "groups", f"the worst results for {quoted(leader)}")
    _write_notes(writer, comparison)
    return _finding(comparison, against, columns)


def _difference(contest: Contest, a: str, b: str, measure: Measure) -> Estimate:
    each = next(x for x in contest.differences if {x.a, x.b} == {a, b} and x.label is None)
    found = each.measures[measure.name]
    if each.a == a:
        return found
    return Estimate(0 - found.value, 0 - found.upper, 0 - found.lower, found.level, found.method)


def _verdict(contest: Contest, *, tested: bool) -> tuple[str, str]:
    if side := contest._preference.lacks:
        return f"no {side}s", "not tested"
    if contest.preferred is None:
        return (
            "none" if contest._preference.rivals else "none qualifies",
            "" if tested else "not tested",
        )
    return contest.preferred, "not tested" if not tested else "yes" if contest.conclusive else "no"


def _write_notes(writer: Writer, comparison: Comparison) -> None:
    preference, limits = comparison._preference, writer.terms.limits
    budgets = [limit.measure is FLAGGED_SHARE for limit in limits]
    writer.say(
        "Whether a choice is established allows for the number of groups; the intervals do not.",
        "The thresholds were chosen once, on all the cases, as they would be used."
        if preference.own_thresholds
        else None,
        "Each group holds the models to the requirements by its own estimates, so a model near a "
        "limit misses it in some by chance."
        if not all(budgets)
        else None,
        "The limit on flagged cases is on all the groups together." if any(budgets) else None,
    )
    writer.methods.append(
        "The models were also compared in each group, with Holm's adjustment over the groups."
    )


def _finding(comparison: Comparison, against: Sequence[GroupContest], columns: str) -> str:
    groups, winner = comparison.groups, comparison.preferred
    tested = [x for x in groups if is_named(x.by) and not x._preference.lacks]
    places: dict[str | None, list[str]] = {}
    for group in against:
        places.setdefault(group.preferred, []).append(quoted(group_name(group.by)))
    choices = [
        f"{quoted(x)} is better in {columns} {listed(at, most=3)}" for x, at in places.items()
    ]
    sentences = []
    if choices:
        sentences.append(f"But the data establish that {listed(choices, most=3)}.")
    elif tested:
        sentences.append(f"No group is shown to prefer {'another' if winner else 'one'} model.")
    if winner and (missed := sum(winner in x.ruled_out for x in tested)):
        sentences.append(
            f"By its estimates, {quoted(winner)} misses a requirement in {missed:,} of "
            f"{counted(len(tested), 'group')}."
        )
    if lacking := [quoted(group_name(x.by)) for x in groups if x._preference.lacks]:
        sentences.append(f"Not tested, for lack of a class: {columns} {listed(lacking, most=3)}.")
    if not all(is_named(x.by) for x in groups):
        sentences.append("The rows with no group value are not tested: see (empty) below.")
    return " ".join(sentences)
