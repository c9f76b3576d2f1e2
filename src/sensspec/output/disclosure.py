"""What a page gives away of single cases, and the same page without that."""

from dataclasses import replace

from sensspec.counts.curve import Curve
from sensspec.errors import InputError, counted, listed, option, quoted
from sensspec.output.model import (
    CalibrationChart,
    Chart,
    Curves,
    DecisionChart,
    Document,
    Grid,
    Sentence,
)

FEWEST_TO_HIDE_AMONG = 10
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
        raise InputError(
            f"A group of {listed(map(quoted, by))} has only {counted(smallest, 'case')}, and "
            f"{option('safe', True)} needs {FEWEST_TO_HIDE_AMONG} in each. Give {option('by')} "
            f"wider groups, or leave the small ones out with {option('where')}."
        )
    explorer, (slides, weighs) = document.explorer, _has_curves(document)
    if explorer is not None and isinstance(curve := explorer.table, Curve) and slides:
        at = explorer.threshold
        explorer = None if at is None else replace(explorer, table=curve.at(at), stops={})
    return replace(
        document,
        blocks=[_LEFT_OUT if isinstance(x, Grid) and x.reveals else x for x in document.blocks],
        charts={kind: x for kind, x in document.charts.items() if not _shows_scores(x)},
        explorer=explorer,
        weighing=None if weighs else document.weighing,
    )


def what_it_holds(document: Document, *, safe: bool) -> str:
    rows, by, smallest = document.disclosure
    if rows:
        return "This page holds rows of the data. Treat it as you would the data."
    said = ["This page holds counts and figures, and no rows of the data."]
    if by:
        said.append(f"It names values of {listed(map(quoted, by))}.")
    if smallest is not None and smallest < FEWEST_TO_HIDE_AMONG:
        said.append(
            f"A group has only {counted(smallest, 'case')}, so it can show a person's result."
        )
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
