"""What a page gives away of single cases, and the same page without that."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sensspec.counts.curve import Curve
from sensspec.errors import InputError, counted, listed, option, quoted
from sensspec.output.model import (
    Block,
    CalibrationChart,
    Chart,
    Curves,
    DecisionChart,
    Document,
    Footnote,
    Grid,
    Sentence,
)

FEWEST_TO_HIDE_AMONG = 10
_OF_ONE_CASE = ("few_large_costs",)  # warnings whose message has a value of one case
_LEFT_OUT = Sentence("This table is left out, as one of its levels has only a few cases.")


def _shows_scores(chart: Chart) -> bool:
    """Even an ROC curve gives the classes in the order of their scores."""
    return isinstance(chart, Curves | CalibrationChart | DecisionChart)


def _has_curves(document: Document) -> tuple[bool, bool]:
    """Whether each kind of control holds a curve."""
    models = document.weighing.models.values() if document.weighing else ()
    return (
        document.explorer is not None and isinstance(document.explorer.table, Curve),
        any(isinstance(model, Curve) for model in models),
    )


def safe_to_send(document: Document) -> Document:
    rows, by, smallest = document.disclosure
    if rows:
        raise InputError(
            f"A list of errors is made of single rows, so it cannot be {option('safe', True)}. "
            "Send a report instead."
        )
    if smallest is not None and smallest < FEWEST_TO_HIDE_AMONG:
        few, safe = counted(smallest, "case"), option("safe", True)
        if not by:
            raise InputError(
                f"The result is of only {few}, and {safe} needs {FEWEST_TO_HIDE_AMONG} for one to "
                "be hidden among them. Give it more."
            )
        raise InputError(
            f"A group of {listed(map(quoted, by))} has only {few}, and {safe} needs "
            f"{FEWEST_TO_HIDE_AMONG} in each. Give {option('by')} wider groups, or leave the small "
            f"ones out with {option('where')}."
        )
    explorer = document.explorer
    if explorer is not None and isinstance(curve := explorer.table, Curve):
        at = explorer.threshold if "Threshold" in document.subject else None  # a grey zone has two
        explorer = (
            None if at is None else replace(explorer, table=curve.at(at), stops={}, demands=())
        )
    return replace(
        document,
        blocks=list(_without_thin_levels(document.blocks)),
        warnings=[
            replace(x, message=x.headline) if x.code in _OF_ONE_CASE else x
            for x in document.warnings
        ],
        charts={kind: x for kind, x in document.charts.items() if not _shows_scores(x)},
        explorer=explorer,
        weighing=None if _has_curves(document)[1] else document.weighing,
    )


def _without_thin_levels(blocks: Sequence[Block]) -> Iterator[Block]:
    is_left_out = False
    for block in blocks:
        if not isinstance(block, Footnote):
            is_left_out = isinstance(block, Grid) and block.reveals
        if not is_left_out:
            yield block
        elif isinstance(block, Grid):
            yield _LEFT_OUT


def what_it_holds(document: Document, *, safe: bool) -> str:
    rows, by, smallest = document.disclosure
    if rows:
        return "This page holds rows of the data. Treat it as you would the data."
    said = ["This page holds counts and figures, and no rows of the data."]
    if by:
        said.append(f"It names values of {listed(map(quoted, by))}.")
    if smallest is not None and smallest < FEWEST_TO_HIDE_AMONG:
        whose = "A group has" if by else "It is of"
        said.append(f"{whose} only {counted(smallest, 'case')}, so it can show a person's result.")
    if any(x.code in _OF_ONE_CASE for x in document.warnings) and not safe:
        said.append("A warning has the cost of one case.")
    thin = any(isinstance(block, Grid) and block.reveals for block in document.blocks)
    if thin or any(_has_curves(document)) or any(map(_shows_scores, document.charts.values())):
        said.append(
            "Its curves and controls can show the scores of single cases, with the class of each. "
            "A page written with --safe leaves them out."
        )
    elif safe:
        said.append(
            "It has no curves of scores. A threshold that it names may be one case's score."
        )
    return " ".join(said)
