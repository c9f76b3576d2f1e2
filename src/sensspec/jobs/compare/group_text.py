"""The part of a comparison that is about groups."""

from collections.abc import Mapping, Sequence

from sensspec.counts.models import ManyClasses, lacks_true_negatives
from sensspec.errors import counted, listed, quoted
from sensspec.inference.groups import is_named
from sensspec.inference.preference import FLAGGED_SHARE
from sensspec.inference.standing import lowest_first
from sensspec.jobs.compare.finding import is_averaged
from sensspec.jobs.compare.result import Comparison, Contest, GroupContest
from sensspec.measures.catalogue import OF_TABLE, RATES
from sensspec.measures.measure import Measure
from sensspec.output.model import Flagged
from sensspec.prose.wording import first_of, group_name, total_among
from sensspec.prose.writer import Writer
from sensspec.stats.estimate import Estimate, negated


def write_groups(writer: Writer, comparison: Comparison) -> str:
    """Write the grid, and give what the finding must say about the groups."""
    groups, preference = comparison.groups, comparison._preference
    goal, columns = preference.goal, " / ".join(groups[0].by)
    leader, *others = preference.ranking(goal or OF_TABLE["youden"])
    # A model that is ruled out on all the cases is no rival, unless there is no other.
    others = [name for name in others if name in preference.rivals] or others
    measures = deciding = [goal] if goal else list(map(writer.terms.named, RATES))
    if goal in RATES and not lacks_true_negatives(comparison._first):
        measures = sorted(RATES, key=lambda rate: rate is not goal)

    def lead(contest: Contest, other: str) -> float:
        gaps = ((m, _difference(contest, leader, other, m).value) for m in deciding)
        return sum(gap if m.better == "higher" else -gap for m, gap in gaps)

    def row(name: str, contest: Contest) -> list[str]:
        other = others[lowest_first([lead(contest, each) for each in others])[0]]
        gaps = ((m, _difference(contest, leader, other, m)) for m in measures)
        cells = (writer.cell(m, gap, "the difference in {}", "") for m, gap in gaps)
        return [name, *([other] if others[1:] else []), *cells, _verdict(contest)]

    against = [x for x in groups if x.conclusive and x.preferred != comparison.preferred]
    beaten = {
        m: [x for x in groups if any(x._preference.beats(y, leader, m, [None]) for y in others)]
        for m in deciding
    }
    named = {x for x in against if x.preferred != leader}.union(*beaten.values())
    order = lowest_first([min(lead(group, other) for other in others) for group in groups])
    ordered = sorted((groups[index] for index in order), key=lambda group: group not in named)
    shown, left_out = first_of(ordered, range(len(groups)))
    # Rows with no group value are in no test, so they are never cut from view.
    hidden = [x for x in groups if not is_named(x.by) and x not in shown][:3]
    shown[len(shown) - len(hidden) :] = hidden

    writer.heading(f"By {columns}")
    rival = "the best other model in each group" if others[1:] else quoted(others[0])
    what = "Differences"
    if isinstance(comparison._first, ManyClasses) and is_averaged(measures[0]):
        what = "Differences in macro averages"
    writer.say(
        f"{what} are {quoted(leader)} minus {rival}"
        f"{', in percentage points' if measures[0].is_share else ''}.",
        f"The groups where {quoted(leader)} does worst come first.",
    )
    header = columns, *(["Against"] if others[1:] else []), *(m.title for m in measures)
    rows = [
        row(total_among(group_name(x.by) for x in groups), comparison),
        *(row(Flagged(group_name(x.by)) if x in named else group_name(x.by), x) for x in shown),
    ]
    writer.grid((*header, "Preferred"), rows, "l")
    writer.left_out(left_out, "groups", f"the worst results for {quoted(leader)}")
    _write_notes(writer, comparison)
    return _finding(comparison, leader, against, beaten)


def _difference(contest: Contest, a: str, b: str, measure: Measure) -> Estimate:
    each = next(x for x in contest.differences if {x.a, x.b} == {a, b} and x.label is None)
    found = each.measures[measure.name]
    if each.a == a:
        return found
    return negated(found)


def _verdict(contest: Contest) -> str:
    if side := contest._preference.lacks:
        return f"no {side} cases"
    if contest.preferred is None:
        return "none" if contest._preference.rivals else "none qualifies"
    name = contest.preferred
    if len(contest._preference.rivals) == 1:  # the differences beside it may favour another
        name = f"only {name} qualifies"
    if isinstance(contest, GroupContest) and not is_named(contest.by):
        return f"{name}, not tested"
    doubt = "may be a bias" if contest._preference.biased else "may be chance"
    return f"{name}, {'established' if contest.conclusive else doubt}"


def _write_notes(writer: Writer, comparison: Comparison) -> None:
    notes = ["What is established allows for the number of groups; the intervals do not."]
    budgets = [limit.measure is FLAGGED_SHARE for limit in writer.terms.limits]
    if comparison._preference.own_thresholds:
        notes.append("The thresholds were chosen once, on all the cases, as they would be used.")
    if not all(budgets):
        notes.append(
            "Each group holds the models to the requirements by its own estimates, so a model "
            "near a limit misses it in some by chance."
        )
    if any(budgets):
        notes.append("The limit on flagged cases is on all the groups together.")
    writer.say(*notes)
    writer.methods.append(
        "The models were also compared in each group, with Holm's adjustment over the groups."
    )


def _finding(
    comparison: Comparison,
    leader: str,
    against: Sequence[GroupContest],
    beaten: Mapping[Measure, Sequence[GroupContest]],
) -> str:
    """A group can show that the `leader` is `beaten`, and yet not settle which model is best."""
    groups, winner = comparison.groups, comparison.preferred
    tested = [x for x in groups if is_named(x.by) and not x._preference.lacks]
    places: dict[str | None, list[GroupContest]] = {}
    for group in against:
        places.setdefault(group.preferred, []).append(group)
    claims = [f"{quoted(name)} is better in {_where(some)}" for name, some in places.items()]
    said = set(against)
    for measure, some in beaten.items():
        if rest := [group for group in some if group not in said]:
            claims.append(f"{quoted(leader)} is beaten on {measure.in_prose} in {_where(rest)}")
    sentences = []
    if claims:
        sentences.append(f"{'But' if winner else 'By group,'} {listed(claims)}, beyond chance.")
    elif tested:
        sentences.append(f"No group is shown to prefer {'another' if winner else 'one'} model.")
    if winner and (missed := sum(winner in x.ruled_out for x in tested)):
        sentences.append(
            f"By its estimates, {quoted(winner)} misses a requirement in {missed:,} of "
            f"{counted(len(tested), 'group')}."
        )
    if lacking := [x for x in groups if x._preference.lacks]:
        sentences.append(f"Not tested, for lack of a class: {_where(lacking)}.")
    if not all(is_named(x.by) for x in groups):
        sentences.append("The rows with no group value are not tested: see (empty) below.")
    return " ".join(sentences)


def _where(groups: Sequence[GroupContest]) -> str:
    names = listed((quoted(group_name(group.by)) for group in groups), most=3)
    return f"{' / '.join(groups[0].by)} {names}"
