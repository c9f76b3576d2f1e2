"""The commands: each one's function, help line, and examples that run from the repository root."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from sensspec.jobs.result import Result

BAD_INPUT, INTERNAL_ERROR = 2, 70  # the exit statuses that every command shares


class Command(NamedTuple):
    """A subcommand. `function` is its job's public name, which is imported only on first use.

    The list of commands is grouped by `purpose`, and the app offers each as a `question`. Its help
    and its form have the `main_options`, which most people need. The help has a sentence on any
    exit `statuses` of its own.
    """

    function: str
    purpose: str
    question: str
    help: str
    main_options: str
    examples: tuple[str, ...]
    statuses: str = ""

    @property
    def job(self) -> "Callable[..., Result]":
        job: Callable[..., Result] = getattr(import_module("sensspec"), self.function)
        return job


_ROWS = "examples/breast_cancer.csv --truth diagnosis --positive malignant"
_LOG = "examples/log.csv --prediction flagged --frequency payments --by day:week"
_STUDY = "examples/study.csv --truth appendicitis --missing drop"

_MEASURE, _DECIDE, _PLAN = "Measure a test or model", "Make a decision", "Plan or write up a study"

COMMANDS = {
    "report": Command(
        "report",
        _MEASURE,
        "How good is the test?",
        "Give sensitivity, specificity and other measures, with confidence intervals.",
        "data truth positive prediction score threshold counts matrix rows labels prevalence "
        "by out",
        (
            "--counts tp=139,fp=20,fn=32,tn=112 --prevalence 5%",
            '--matrix "9,1,0;2,7,1;0,3,8" --rows truth --labels a,b,c',
            f"{_ROWS} --score logistic --threshold 0.5 --out report.html",
        ),
    ),
    "threshold": Command(
        "choose_threshold",
        _DECIDE,
        "Where should the cut-off go?",
        "Choose the score from which a case is called positive.",
        "data truth positive score direction min_sensitivity min_specificity min_ppv cost_fn "
        "cost_fp prevalence out",
        (
            f"{_ROWS} --score logistic --min-sensitivity 95%",
            f"{_ROWS} --score logistic --cost-fn 10 --cost-fp 1 --prevalence 2%",
            f"{_ROWS} --score logistic --max-flagged 200",
        ),
        "The exit status is 1 if no threshold meets the requirements.",
    ),
    "compare": Command(
        "compare",
        _DECIDE,
        "Which test is better?",
        "Compare two or more tests or models, and say which is better.",
        "data truth positive prediction score threshold counts matrix rows labels priority out",
        (
            "--counts lr:tp=139,fp=20,fn=32,tn=112 --counts rf:tp=142,fp=22,fn=29,tn=110",
            f"{_ROWS} --score logistic --score forest",
            f"{_ROWS} --score logistic --score forest --threshold 0.5 --priority f1",
        ),
        "The exit status is 1 if none meets the requirements. With a margin, it is as for check.",
    ),
    "check": Command(
        "check",
        _DECIDE,
        "Does it meet my requirements?",
        "Test whether a model meets your requirements, as before a release.",
        "data truth positive prediction score threshold counts min_sensitivity "
        "min_specificity require by config out",
        (
            "--counts tp=188,fn=12,fp=20,tn=380 --min-sensitivity 90%",
            f"{_ROWS} --score logistic --threshold 0.5 --min-sensitivity 90% --min-auc 0.95",
            "--counts tp=188,fn=12,fp=20,tn=380 --min-ppv 30% --prevalence 5%",
        ),
        "The exit status is 0 if it does, 1 if it does not, and 3 if the data cannot tell.",
    ),
    "monitor": Command(
        "monitor",
        _DECIDE,
        "Has it got worse, and since when?",
        "Watch a model in use, and raise an alarm if it has got worse.",
        "data truth positive prediction score threshold by min_sensitivity min_specificity "
        "margin wait out",
        (
            f"{_LOG} --truth fraud --min-sensitivity 80% --wait 14",
            f"{_LOG} --truth fraud --margin 0.03 --wait 14 --where channel=web",
            f"{_LOG} --margin 0.02",
        ),
        "The exit status is 1 for an alarm, and 3 if the latest labels are lacking.",
    ),
    "errors": Command(
        "list_errors",
        _MEASURE,
        "Which cases does it get wrong?",
        "List the cases that it gets wrong, and find the groups where it does worse.",
        "data truth positive prediction score threshold column top slice out",
        (
            f"{_ROWS} --score logistic --threshold 0.5 --column case",
            f"{_ROWS} --score logistic --threshold 0.5 --top 20 --out errors.csv",
            f"{_ROWS} --score logistic --threshold 0.5 --slice forest",
        ),
    ),
    "calibration": Command(
        "calibration",
        _MEASURE,
        "Are the predicted risks right?",
        "Test whether predicted probabilities are right, and whether it helps to act on them.",
        "data truth positive score threshold prevalence by out",
        (
            f"{_ROWS} --score forest",
            f"{_ROWS} --score logistic --score forest --threshold 10% --threshold 30%",
            f"{_ROWS} --score forest --prevalence 5% --out calibration.html",
        ),
    ),
    "prevalence": Command(
        "estimate_prevalence",
        _MEASURE,
        "How common is the condition?",
        "Estimate how common a condition is, from the results of an imperfect test.",
        "data truth positive prediction verified counts sensitivity specificity flagged by out",
        (
            "examples/judged.csv --truth reviewed --prediction judge --positive refusal "
            "--verified at-random",
            "--counts tp=103,fn=19,fp=2,tn=399 --flagged 50/3330",
            "--sensitivity 90% --specificity 95% --flagged 220/1000",
        ),
    ),
    "table": Command(
        "accuracy_table",
        _PLAN,
        "What goes in the table of my paper?",
        "Make a paper's table of several tests and cut-offs.",
        "data truth positive test score counts missing by show prevalence out",
        (
            f'{_STUDY} --test "crp>=20,50" --test scan=yes --out paper.docx',
            f'{_STUDY} --test "wbc>10" --score crp --by sex',
            f'{_STUDY} --test "crp>=20" --show sensitivity,specificity,ppv --prevalence 5%',
        ),
    ),
    "pool": Command(
        "pool",
        _PLAN,
        "What do these studies say together?",
        "Pool studies of one test in a meta-analysis.",
        "data id by where prevalence out",
        (
            "examples/review.csv --id study --prevalence 10%",
            "examples/review.csv --id study --by setting --out review.docx",
            'examples/review.csv --id study --where "year>=2015" --out forest.png',
        ),
    ),
    "sample-size": Command(
        "sample_size",
        _PLAN,
        "How many cases do I need?",
        "Work out how many cases a study needs.",
        "sensitivity specificity auc prevalence half_width min_sensitivity min_specificity against "
        "disagree power out",
        (
            "--sensitivity 90% --specificity 85% --prevalence 10% --half-width 5%",
            "--sensitivity 95% --min-sensitivity 90% --power 80%",
            "--sensitivity 90% --against 80% --disagree 15% --dropout 10%",
        ),
    ),
}

APP_HELP = "Do all of this in a browser, on this machine."
