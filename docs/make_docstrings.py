"""Write the `Args:`, `Returns:` and `Raises:` of each public function that takes options.

They stand in the source because an editor reads docstrings without running the code.
"""

import inspect
import re
import textwrap
from pathlib import Path

import sensspec
from sensspec.errors import flag_of
from sensspec.options import OPTIONS

FUNCTIONS = [
    found
    for name in sensspec.__all__
    if inspect.isfunction(found := getattr(sensspec, name)) and found is not sensspec.load
]
ARGS_AND_EXAMPLE = re.compile(r"(    (?:Args|Returns|Raises):\n(?:        .*\n)+\n)*(?=    >>> )")

# The options whose help describes text on a command line, where Python takes objects.
IN_PYTHON = {
    "truth": 'The true labels: an array, or with `data` a column name or a rule such as "ct<30".',
    "prediction": "The predicted labels: an array, or with `data` a column name.",
    "score": "The scores: an array, or with `data` a column name.",
    "class_score": "An array with a column for each class, or a mapping of labels to scores; or "
    'with `data` a pattern of column names such as "p_*", where * is the label.',
    "costs": "The cost of each confusion of classes, which lies as `rows` says: a path, a pandas "
    "frame, a mapping of rows to their cells, or an array in the order of `labels`.",
    "where": 'Keep the rows that meet a rule such as "age>=18" or "site=N,S", or a list of rules.',
    "counts": 'Text such as "tp=1,fp=2,fn=3,tn=4", which may start with a name and a colon; or '
    "the path of a file with those columns.",
    "matrix": 'The path of a confusion matrix, or its rows as text such as "45,15;5,135".',
    "rows": 'What the rows of `matrix` are: "prediction" or "truth".',
    "direction": 'Whether "higher" (the default) or "lower" scores mean positive.',
    "order": "A list of the levels of a rating or of ordered classes, lowest first; or a mapping "
    "of columns to such lists.",
    "merge": 'A mapping of each new label to the labels that it joins: {"ill": ["mild", '
    '"severe"]}.',
    "missing": 'What a missing value leads to: an "error", a row to "drop", or an "inconclusive" '
    "result.",
    "other_labels": 'What a prediction with an unnamed label is: an "error", "missing" or '
    '"inconclusive".',
    "na": 'A code for a missing value, such as "?" or -99, or a list of them. "age:-99" is for the '
    "column age alone.",
    "recode": 'Values to read as others, by column: {"ct": {"Undetermined": 45}}.',
    "resolution": 'Group the scores to this step, or with "auto" at their quantiles, to '
    "bound memory.",
    "accept": "The code of a stop to go on past and keep as a warning, or a list of codes.",
    "by": 'Judge each group too: an array, or with `data` column names. "day:month" groups dates, '
    'and "age:40,65" makes bands.',
    "verified": 'Only some rows have a truth. They were picked "at-random" or "separately".',
    "flagged": "A pair (k, n): the test flagged k of the n cases of interest.",
    "test": 'A test with its cut-offs or label, such as "crp>=5,10" or "scan=yes", or a '
    "list of them.",
    "name": 'A mapping of column names to the words to print: {"crp": "CRP, mg/L"}.',
    "show": 'The measures to show, such as ["ppv", "fpr"].',
    "require": 'A limit on any measure, such as "f1>=0.8", or a list of limits.',
    "max_gap": 'A mapping of measures to the widest gap allowed between groups: {"fpr": 0.05}.',
    "margin": "How far sensitivity and specificity may fall; or a mapping of any measures to "
    'margins: {"auc": 0.01}.',
    "method": 'For a half-width: "wilson" (the default) or "buderer".',
    "interval": 'For proportions: "wilson", "clopper-pearson" (or "exact"), "jeffreys" or '
    '"korn-graubard".',
    "auc_interval": 'For the AUC: "auto", "delong" or "bootstrap".',
    "partial_specificity": "Add the AUC over this range of specificity, such as (0.9, 1).",
    "partial_sensitivity": "Add the AUC over this range of sensitivity, such as (0.9, 1).",
}
RETURNS = {
    "pool": "A `Pooled`, with the summary `measures` and the range in a `new_study`.",
    "monitor": 'A `Monitoring`, whose `verdict` is "ok", "alarm" or "inconclusive".',
    "accuracy_table": "An `AccuracyTable`, whose `tests` have a row for each test and cut-off.",
    "calibration": "A `Calibration`, whose `models` have the measures, curve and net "
    "benefit of each.",
    "check": 'A `Check`, whose `verdict` is "pass", "fail" or "inconclusive". A failure raises '
    "nothing until you call its `raise_if_not_passed`.",
    "choose_threshold": "A `ThresholdChoice`, with the best threshold `in_sample` and the one that "
    "is `guaranteed` on new data. Either is None if there is no such threshold.",
    "compare": "A `Comparison`, with the `preferred` model, whether that is `conclusive`, and the "
    "`differences`.",
    "confusion_matrix": "A `ConfusionMatrix`.",
    "estimate_prevalence": "A `PrevalenceEstimate`, whose `prevalence` is corrected for the test's "
    "errors.",
    "list_errors": "An `ErrorList`, with the `errors` and the `slices` in which the model "
    "does worse.",
    "report": "A `Report`, whose `measures` hold an `Estimate` of each measure.",
    "roc": "A `Roc`.",
    "sample_size": "A `SampleSize`, with the `positives`, `negatives` and `total` that are needed.",
    "two_by_two": "A `TwoByTwo`.",
}
RAISES = "InputError: The input cannot be used. The message gives the fault and the fix."


def described(name):
    """An option's description in Python's terms, with keywords in place of flags."""
    keywords = {flag_of(each): f"`{each}`" for each in OPTIONS}
    text = IN_PYTHON.get(name, OPTIONS[name].help)
    return re.sub(r"--[a-z-]+", lambda flag: keywords[flag[0]], text)


def section(title, lines, hanging=4):
    indents = {"initial_indent": " " * 8, "subsequent_indent": " " * (8 + hanging)}
    wrapped = (textwrap.fill(line, 100, break_on_hyphens=False, **indents) for line in lines)
    return f"    {title}:\n" + "\n".join(wrapped) + "\n\n"


def args(function):
    names = inspect.signature(function).parameters
    return (
        section("Args", (f"{name}: {described(name)}" for name in names))
        + section("Returns", [RETURNS[function.__name__]], hanging=0)
        + section("Raises", [RAISES])
    )


def rewritten():
    """The new text of each file that holds a public function."""
    texts = {}
    for function in FUNCTIONS:
        path = Path(inspect.getfile(function))
        text = texts.get(path) or path.read_text("utf-8")
        old = ARGS_AND_EXAMPLE.search(text, text.index(f"def {function.__name__}("))
        texts[path] = text[: old.start()] + args(function) + text[old.end() :]
    return texts


if __name__ == "__main__":
    for path, text in rewritten().items():
        path.write_text(text, encoding="utf-8")
