"""Every flag, declared once. A command has the flags that its job has keywords for."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from sensspec.cli import values
from sensspec.cli.values import listing, number, span, text, threshold, word
from sensspec.errors import InputError, listed, option, quoted


class Flag(NamedTuple):
    """A `placeholder` that ends in `...` may be repeated; a flag with none is a switch."""

    placeholder: str | None
    help: str
    parse: Callable[[str, str], Any] = text

    def value(self, name: str, given: bool | Sequence[str]) -> Any:
        if isinstance(given, bool):
            return given
        if name == "class_score":
            return values.assignments(name, given)
        if name == "merge":
            return {new: listing(name, old) for new, old in values.assignments(name, given).items()}
        if str(self.placeholder).endswith("..."):
            return [self.parse(name, each) for each in given]
        if len(set(given)) > 1:
            raise InputError(f"{option(name)} is given as {listed(map(quoted, given))}. Give one.")
        return self.parse(name, given[0])


# fmt: off
PANELS: dict[str, dict[str, Flag]] = {
    "Rows": {
        "truth": Flag("COL", "The column of true labels."),
        "prediction": Flag("COL...", "A column of predicted labels."),
        "score": Flag("COL...", "A column of scores."),
        "threshold": Flag("T...", "Positive from this score on, or 'nobody'.", threshold),
        "direction": Flag("WAY...", "Whether higher (default) or lower means positive.", word),
        "class_score": Flag("LABEL=COL...", "The scores of one of several classes."),
    },
    "Counts": {
        "counts": Flag("COUNTS...", "NAME:tp=1,fp=2,fn=3,tn=4; the name is optional."),
        "matrix": Flag("FILE", "A confusion matrix, labels in its first row and column."),
        "rows": Flag("WHAT", "What the matrix's rows are: prediction or truth.", word),
    },
    "Labels": {
        "positive": Flag("LABEL...", "The positive label; 0/1, -1/1 and false/true need none."),
        "negative": Flag("LABEL...", "A label that counts as negative."),
        "one_vs_rest": Flag(None, "Count every other label as negative."),
        "inconclusive": Flag("LABEL...", "A result that is neither positive nor negative."),
        "labels": Flag("A,B,C", "All the classes, in order.", listing),
        "merge": Flag("NAME=A,B...", "Join labels under one name."),
    },
    "Reading": {
        "missing": Flag("HOW", "A missing value is an error (default), or drop its row.", word),
        "sheet": Flag("NAME", "The sheet of a workbook."),
        "encoding": Flag("NAME", "The encoding of text that is not UTF-8, such as cp1252."),
        "resolution": Flag("STEP", "Group scores to this step, to bound memory.", number),
    },
    "Study": {
        "frequency": Flag("COL", "How many cases each row stands for."),
        "weight": Flag("COL", "Sampling weights."),
        "cluster": Flag("COL", "The patient, site or other unit that rows share."),
        "by": Flag("COL...", "Judge each group too."),
        "prevalence": Flag("P", "The share of positives where it will be used.", number),
        "sensitivity": Flag("P", "The sensitivity that you expect.", number),
        "specificity": Flag("P", "The specificity that you expect.", number),
    },
    "Aims": {
        "min_sensitivity": Flag("P", "A floor on the share of positives found.", number),
        "min_specificity": Flag("P", "A floor on the share of negatives cleared.", number),
        "min_ppv": Flag("P", "A floor on the share of positive calls that are right.", number),
        "min_npv": Flag("P", "A floor on the share of negative calls that are right.", number),
        "min_auc": Flag("P", "A floor on the AUC.", number),
        "max_flagged": Flag("N", "The most cases that may be flagged.", number),
        "max_flagged_share": Flag("P", "The largest share that may be flagged.", number),
        "cost_fn": Flag("COST", "The cost of a miss.", number),
        "cost_fp": Flag("COST", "The cost of a false alarm.", number),
        "optimize": Flag("MEASURE", "The measure to make best, such as f1."),
        "priority": Flag("MEASURE", "The measure that decides, such as sensitivity."),
        "combine": Flag(None, "Also judge two tests used together."),
        "on_estimate": Flag(None, "Judge by the values, with no allowance for chance."),
        "half_width": Flag("P", "Half the width of the interval that you want.", number),
        "method": Flag("NAME", "For a half-width: wilson (default) or buderer.", word),
        "power": Flag("P", "The chance of showing the floor; 0.8 by default.", number),
    },
    "Last release": {
        "baseline": Flag("FILE", "Its rows, with the same columns."),
        "id": Flag("COL", "The column that pairs the rows of the two."),
        "margin": Flag("P", "How far sensitivity and specificity may fall.", number),
        "baseline_threshold": Flag("T", "Its threshold, if that differs.", threshold),
    },
    "Intervals": {
        "level": Flag("P", "The confidence level.", number),
        "interval": Flag("NAME", "For proportions: wilson, clopper-pearson or jeffreys.", word),
        "auc_interval": Flag("NAME", "For the AUC: auto, delong or bootstrap.", word),
        "seed": Flag("N", "The seed of all that is drawn at random.", number),
    },
    "Output": {
        "partial_specificity": Flag("LOW,HIGH", "Add the AUC over this specificity.", span),
        "partial_sensitivity": Flag("LOW,HIGH", "Add the AUC over this sensitivity.", span),
        "all": Flag(None, "Show every measure."),
        "json": Flag(None, "Print JSON."),
        "out": Flag("PATH...", "Also save as .json .csv .md .html .png .svg or .pdf."),
        "plot": Flag("KIND", "The figure to save, such as roc, matrix or forest.", word),
    },
}
# fmt: on

FLAGS = {name: flag for panel in PANELS.values() for name, flag in panel.items()}
OUTPUT_FLAGS = ("json", "out", "plot")
