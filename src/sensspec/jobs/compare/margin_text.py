"""The verdict of non-inferiority in words and a grid."""

from collections.abc import Sequence

from sensspec.errors import listed, quoted
from sensspec.inference.non_inferiority import NonInferiority
from sensspec.inference.requirements import Requirement
from sensspec.output.model import Verdict
from sensspec.prose.wording import place_name
from sensspec.prose.writer import Writer

_WORDS = {"pass": "non-inferior", "fail": "inferior", "inconclusive": "inconclusive"}
_BADGES = {
    "inferior": Verdict("bad", "Inferior"),
    "inconclusive": Verdict("unsure", "Non-inferiority is not shown"),
    "non-inferior": Verdict("good", "Non-inferior"),
}
_MOST_NAMED = 3


def write_non_inferiority(writer: Writer, found: Sequence[NonInferiority]) -> str:
    """Write the bounds on each margin, and return the finding."""
    every = [(each, own) for each in found for own in each.requirements]
    shown, left_out = writer.rows(
        every, sorted(range(len(every)), key=lambda at: every[at][1].verdict == "pass")
    )
    rows = [
        (
            ", ".join(
                filter(
                    None,
                    [
                        each.model if found[1:] else "",
                        own.rule.subject.title,
                        place_name(None, own.label),
                    ],
                )
            ),
            writer.gap(own.rule.subject, own.estimate, "the bounds on the difference in {}"),
            _margin(own),
            _WORDS[own.verdict],
        )
        for each, own in shown
    ]
    writer.heading(f"Non-inferiority to {found[0].reference}")
    header = "", f"Difference ({writer.level} bounds)", "Margin", "Verdict"
    writer.grid(header, rows, "l", title=f"Non-inferiority to {found[0].reference}")
    writer.left_out(left_out, "margins", "no pass")
    rule = (
        f"Non-inferiority is tested one-sided: it is shown where the {writer.level} bound of the "
        "difference from the reference lies within the margin."
    )
    several = "Each model is tested on its own, with no allowance for their number."
    writer.footnote(rule, several if found[1:] else None)
    writer.methods.append(rule)
    writer.first_screen["verdict"] = next(
        y for x, y in _BADGES.items() if any(z.verdict == x for z in found)
    )
    more = f" The table has {len(found) - _MOST_NAMED:,} more models." * (len(found) > _MOST_NAMED)
    return " ".join(map(_finding, found[:_MOST_NAMED])) + more


def _margin(each: Requirement) -> str:
    size = abs(each.limit)
    return f"{100 * size:g} points" if each.rule.measure.is_share else f"{size:g}"


def _finding(each: NonInferiority) -> str:
    deciding = (x for x in each.requirements if _WORDS[x.verdict] == each.verdict)
    margins = listed(dict.fromkeys(f"{_margin(x)} in {x.rule.in_prose}" for x in deciding), most=3)
    model, reference = quoted(each.model), quoted(each.reference)
    if each.verdict == "non-inferior":
        return f"{model} is non-inferior to {reference}, within {margins}."
    if each.verdict == "inferior":
        return f"{model} is inferior to {reference}, by more than {margins}."
    why = "A pass could be due to a bias."
    if not any(x.limited_by == "bias" for x in each.requirements):
        why = "Nor is it shown to be inferior."
    return f"{model} is not shown to be non-inferior to {reference}, within {margins}. {why}"
