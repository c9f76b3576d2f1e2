"""The ranking of many models: its table, its figure and its finding."""

from sensspec.counts.models import ManyClasses, has_calls
from sensspec.errors import counted, option, quoted
from sensspec.inference.ranking import Rank
from sensspec.jobs.compare.finding import goal_in_prose
from sensspec.jobs.compare.result import Comparison
from sensspec.measures.averages import over_all_classes
from sensspec.measures.measure import Measure
from sensspec.output.model import Panel, RowName, highlighted
from sensspec.prose.wording import forest, rule_of
from sensspec.prose.writer import Writer
from sensspec.values.labels import without_unit


def write_ranking(writer: Writer, comparison: Comparison) -> None:
    preference, ranks = comparison._preference, comparison.ranking
    assert preference.goal is not None
    goal = over_all_classes(preference.goal, comparison._first)
    title, first = writer.judged(goal, [])[0], ranks[0].model
    shown, left_out = writer.rows(ranks, range(len(ranks)))

    def standing(rank: Rank) -> str:
        is_out = rank.model in preference.ruled_out
        return "no: misses a requirement" if is_out else "yes" if rank.tied else "no"

    def name(at: int, rank: Rank) -> RowName:
        text = without_unit(rank.model)
        return RowName.of(highlighted(text, status="good") if rank.tied else text, rank=(at,))

    rows = [
        (
            name(at, rank),
            writer.cell(goal, rank.estimate),
            writer.gap(goal, rank.behind) if at else "",
            standing(rank),
        )
        for at, rank in enumerate(shown)
    ]
    header = "Model", title, f"Behind {without_unit(first)}", "May be the best"
    writer.grid(
        header,
        rows,
        "l",
        writer.scope([goal], writer.analysis.prevalence),
        title=f"The models ranked by {goal.in_prose}",
    )
    writer.left_out(left_out, "models", f"the best {goal.in_prose}")
    writer.say(
        f"The models that may be the best include the true best with {writer.level} confidence.",
        "That, and how far each is behind, allows for the number of models.",
    )
    writer.methods.append(
        "Each model was compared with the first in the ranking. The tests were adjusted for every "
        "pair of models by Holm's method, and the intervals of the differences by Bonferroni's."
    )
    model = preference.models[first]
    if not isinstance(model, ManyClasses) and has_calls(model):
        where = f", where {rule}" if (rule := rule_of(model, first)) else ""
        writer.say(
            f"For {quoted(first)}{where}, {writer.rates(comparison.models[first].measures)}."
        )
    if goal.name not in (each.name for each in writer.analysis.asked):
        writer.say(writer.advice(f"To rank by another measure, give {option('priority')}."))
    lines = [
        (row[0], [x.estimate, x.behind if at else None])
        for at, (row, x) in enumerate(zip(rows, shown, strict=True))
    ]
    panels = [Panel.of(goal, title), _panel_of_gaps(goal)]
    writer.charts["ranking"] = forest(
        panels, lines, left_out, title=f"The models ranked by {goal.in_prose}", line="no difference"
    )
    writer.first_screen["lead"] = "ranking"


def _panel_of_gaps(goal: Measure) -> Panel:
    if goal.is_share:
        return Panel("Behind the first, in points", "points", 0.0)
    return Panel("Behind the first", "number", 0.0)


def finding_of_ranking(writer: Writer, comparison: Comparison) -> str:
    """State the winner, its lead over the runner-up, and how many others may be the best."""
    preference, (first, second, *_) = comparison._preference, comparison.ranking
    assert preference.goal is not None
    if not preference.eligible:
        return f"None of the {len(preference.models):,} models meets the requirements."
    goal, among = preference.goal, f"Of {len(preference.models):,} models"
    if preference.ruled_out:
        among = f"Of the {counted(len(preference.eligible), 'model')} within the requirements"
    has = "ties for" if len(preference.best) > 1 else "has"
    value = writer.cell(goal, first.estimate)
    sentences = [
        f"{among}, {quoted(first.model)} {has} {goal_in_prose(preference, goal)}, {value}."
    ]
    if second.model in preference.eligible:
        gap = writer.gap(goal, second.behind)
        sentences.append(f"The runner-up, {quoted(second.model)}, is behind by {gap}.")
    if preference.biased:
        sentences.append("No model is ruled out, as the differences may come from a bias.")
    elif rivals := sum(rank.tied for rank in comparison.ranking[1:]):
        others = counted(rivals, "other model")
        sentences.append(f"The lead may be due to chance: {others} may be the best.")
    elif len(preference.eligible) > 1:
        sentences.append("It is significantly better than each of the others.")
    sentences.append("Its own value is flattered by being chosen: measure it again on new cases.")
    if writer.analysis.agreement:
        sentences.append("The comparator may be wrong, so this is not accuracy.")
    return " ".join(sentences)
