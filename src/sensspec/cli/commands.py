"""The commands: each one's function, help line, and examples that run from the repository root."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from sensspec.jobs.result import Result

BAD_INPUT, INTERNAL_ERROR = 2, 70  # the exit statuses that every command shares


class Command(NamedTuple):
    """A subcommand. `function` is its job's public name, which is imported only on first use."""

    function: str
    help: str
    examples: tuple[str, ...]

    @property
    def job(self) -> "Callable[..., Result]":
        job: Callable[..., Result] = getattr(import_module("sensspec"), self.function)
        return job


_ROWS = "examples/breast_cancer.csv --truth diagnosis --positive malignant"
_STUDY = "examples/study.csv --truth appendicitis --missing drop"

COMMANDS = {
    "report": Command(
        "report",
        "How good is it? Sensitivity, specificity and the rest, with intervals.",
        (
            "--counts tp=139,fp=20,fn=32,tn=112 --prevalence 5%",
            f"{_ROWS} --score logistic --threshold 0.5",
            f"{_ROWS} --score forest --out report.html",
        ),
    ),
    "threshold": Command(
        "choose_threshold",
        "Where should the threshold go? Exits with 1 if none meets the requirements.",
        (
            f"{_ROWS} --score logistic --min-sensitivity 95%",
            f"{_ROWS} --score logistic --cost-fn 10 --cost-fp 1 --prevalence 2%",
            f"{_ROWS} --score logistic --max-flagged 200",
        ),
    ),
    "compare": Command(
        "compare",
        "Which should I choose? Exits with 1 if none meets the requirements.",
        (
            "--counts lr:tp=139,fp=20,fn=32,tn=112 --counts rf:tp=142,fp=22,fn=29,tn=110",
            f"{_ROWS} --score logistic --score forest",
            f"{_ROWS} --score logistic --score forest --threshold 0.5 --priority f1",
        ),
    ),
    "check": Command(
        "check",
        "May it ship? Exits with 0 for a pass, 1 for a failure and 3 if inconclusive.",
        (
            "--counts tp=188,fn=12,fp=20,tn=380 --min-sensitivity 90%",
            f"{_ROWS} --score logistic --threshold 0.5 --min-sensitivity 90% --min-auc 0.95",
            "--counts tp=188,fn=12,fp=20,tn=380 --min-ppv 30% --prevalence 5%",
        ),
    ),
    "errors": Command(
        "list_errors",
        "Which cases does it get wrong, and where?",
        (
            f"{_ROWS} --score logistic --threshold 0.5 --column case",
            f"{_ROWS} --score logistic --threshold 0.5 --top 20 --out errors.csv",
            f"{_ROWS} --score logistic --threshold 0.5 --slice forest",
        ),
    ),
    "calibration": Command(
        "calibration",
        "Can its probabilities be trusted, and does acting on them help?",
        (
            f"{_ROWS} --score forest",
            f"{_ROWS} --score logistic --score forest --threshold 10% --threshold 30%",
            f"{_ROWS} --score forest --prevalence 5% --out calibration.html",
        ),
    ),
    "prevalence": Command(
        "estimate_prevalence",
        "How common is it really, given an imperfect test?",
        (
            "examples/judged.csv --truth reviewed --prediction judge --positive refusal "
            "--verified at-random",
            "--counts tp=103,fn=19,fp=2,tn=399 --flagged 50/3330",
            "--sensitivity 90% --specificity 95% --flagged 220/1000",
        ),
    ),
    "table": Command(
        "accuracy_table",
        "Several tests and cut-offs, as a paper prints them.",
        (
            f"{_STUDY} --test 'crp>=20,50' --test scan=yes --out paper.docx",
            f"{_STUDY} --test 'wbc>10' --score crp --by sex",
            f"{_STUDY} --test 'crp>=20' --show sensitivity,specificity,ppv --prevalence 5%",
        ),
    ),
    "sample-size": Command(
        "sample_size",
        "How many cases does the study need?",
        (
            "--sensitivity 90% --specificity 85% --prevalence 10% --half-width 5%",
            "--sensitivity 95% --min-sensitivity 90% --power 80%",
            "--specificity 98% --half-width 1%",
        ),
    ),
}
