"""A test against another test, of which neither is the truth."""

import base64
import pickle
import re
from pathlib import Path

import pytest
from scipy import stats

import sensspec

COUNTS = "--counts tp=40,fp=5,fn=4,tn=171"
SCORES = "examples/breast_cancer.csv --truth diagnosis --positive malignant --score forest"
JUDGE = "examples/judged.csv --truth reviewed --prediction judge --positive refusal"
CLAIMS = r"(?i)\b(truly|truth|ppv|npv|predictive|precision|auc|sensitivity|specificity|fn|fp)\b"


@pytest.mark.parametrize(
    "arguments",
    [
        f"report {COUNTS} --all",
        "report --counts tp=0,fp=0,fn=4,tn=171",
        f"report {SCORES} --threshold 0.5 --by logistic:0.5",
        f"report {JUDGE} --verified at-random --by model --reference-group large",
        f"report {JUDGE} --missing drop --by model --show kappa",
        "report FILE --truth y --prediction p --positive 1 --inconclusive unclear",
        f"check {COUNTS} --min-sensitivity 90% --require 'kappa>=0.6'",
        f"check {JUDGE} --verified at-random --by model --max-gap specificity=20%",
    ],
)
@pytest.mark.slow
def test_no_screen_page_or_figure_speaks_of_the_truth(arguments, run):
    ran = run(f"{arguments} --agreement --out a.html", "y,p\n1,1\n1,0\n0,0\n0,unclear\n")
    page = re.sub(r"<(style|script).*?</\1>", "", Path("a.html").read_text("utf-8"), flags=re.S)
    images = re.findall(r"base64,([\w+/=]+)", page)
    figures = [base64.b64decode(each).decode() for each in images]
    text = " ".join([ran.out, re.sub(r"<[^>]+>", " ", page), *figures])
    assert figures and "percent agreement" in text
    assert re.findall(CLAIMS, text) == []


@pytest.mark.parametrize(
    ("kind", "agreed", "cases"),
    [("Positive", 40, 44), ("Negative", 171, 176), ("Overall", 211, 220)],
)
def test_each_agreement_is_a_share_of_the_comparators_results(kind, agreed, cases, run):
    shown = " ".join(run(f"report {COUNTS} --agreement").out.split())
    low, high = stats.binomtest(agreed, cases).proportion_ci(method="wilson")
    assert f"{kind} percent agreement {agreed / cases:.1%} {100 * low:.1f} to {high:.1%}" in shown


def test_the_json_is_unchanged(run):
    assert run(f"report {COUNTS} --agreement --json").json == run(f"report {COUNTS} --json").json


def test_a_result_keeps_its_words_when_pickled():
    found = sensspec.check(counts="tp=40,fp=5,fn=4,tn=171", agreement=True, min_sensitivity=0.7)
    assert str(pickle.loads(pickle.dumps(found))) == str(found)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (f"report {COUNTS} --prevalence 1%", "do not go together"),
        (f"check {COUNTS} --min-ppv 80%", "PPV has no meaning"),
        (f"report {JUDGE} --missing drop --by model --show npv", "NPV has no meaning"),
        (f"report {SCORES}", "Give --threshold"),
        (f"threshold {SCORES}", "threshold cannot take --agreement"),
        ("report FILE --truth y --prediction p --show macro_ppv", "has no meaning"),
    ],
)
def test_refusals(arguments, words, run):
    ran = run(f"{arguments} --agreement", "y,p\na,a\nb,b\nc,c\n")
    assert ran.status == 2 and words in ran.err
