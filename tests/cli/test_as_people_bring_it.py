"""Counts and matrices as they are typed or pasted, and the advice for a file given alone."""

import re
import shlex
from pathlib import Path

import pytest

from tests.conftest import ROOT
from tests.reference.loading import ELSEWHERE

COUNTS = {"tp": 45, "fp": 5, "fn": 15, "tn": 135}
CARET = """Confusion Matrix and Statistics

          Reference
Prediction ill well
      ill   45    5
      well  15  135

               Accuracy : 0.9
                 95% CI : (0.8498, 0.9378)
    No Information Rate : 0.7
       'Positive' Class : ill
"""
WEKA = """Correctly Classified Instances   180   90 %

=== Confusion Matrix ===

   a   b   <-- classified as
  45  15 |   a = ill
   5 135 |   b = well
"""
MARKDOWN = (
    "| | **ill** | **well** |\n|:--|--:|--:|\n| **ill** | 45 | 15 |\n| **well** | 5 | 135 |\n"
)
BARE = "--rows truth --labels ill,well"


@pytest.mark.parametrize(
    "typed",
    [
        "tp=45, fp=5, fn=15, tn=135",
        "TP = 45 FP = 5 FN = 15 TN = 135",
        "'tp=45; fp=5; fn=15; tn=135'",
        "lr: tp=45,fp=5, fn=15,tn=135",
    ],
)
def test_typed_counts(run, typed):
    assert run(f"report --counts {typed} --json").json["counts"] == COUNTS


def test_a_flag_for_each_count_gets_the_command_that_works(run):
    said = run("report --tn 135 --tp=45 --json --fp 5 --fn 15").err
    assert run(said.splitlines()[-1].removeprefix("  sensspec ")).json["counts"] == COUNTS


@pytest.mark.parametrize(
    "header",
    [
        "True Positive (TP),False Positive (FP),False Negative (FN),True Negative (TN)",
        "true_positives,false_positives,false_negatives,true_negatives",
        "TruePos,FalsePos,FalseNeg,TrueNeg",
        "TP (n),FP (n),FN (n),TN (n)",
    ],
)
@pytest.mark.parametrize(("mark", "end"), [(",", "\n"), (";", "\r\n"), ("\t", "\r")])
def test_counts_under_long_names(run, header, mark, end):
    csv = (
        f"Table 2\nYear,2026\nSite,North\nBy,us\n\n{header},True positive rate\n45,5,15,135,0.75\n"
    )
    csv = csv.replace(",", mark).replace("\n", end)
    assert run("report --counts FILE --json", csv).json["counts"] == COUNTS


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("[[ 45  15]\n [  5 135]]\n", BARE),
        ("Confusion matrix:\narray([[ 45,  15],\n       [  5, 135]])", BARE),
        ("tensor([[ 45.,  15.],\n        [  5., 135.]], device='cpu')", BARE),
        ("[[45, 15], [5, 135]]", BARE),
        (MARKDOWN, "--rows truth"),
        (MARKDOWN.replace("--", "-"), "--rows truth"),
        (CARET, "--rows prediction"),
        (re.sub("(?m)^", "## ", CARET), "--rows prediction"),
        (WEKA, "--rows truth"),
    ],
)
@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_printed_matrices(run, text, flags, start, end):
    ran = run(
        f"report --matrix FILE {flags} --positive ill --json", start + text.replace("\n", end)
    )
    assert ran.json["counts"] == COUNTS


@pytest.mark.parametrize("typed", ["45,15;5,135", "45 15; 5 135;", "[[45,15],[5,135]]"])
def test_typed_matrices(run, typed):
    assert run(f"report --matrix '{typed}' {BARE} --positive ill --json").json["counts"] == COUNTS


@pytest.mark.parametrize(
    ("given", "text", "words"),
    [
        ("FILE --rows prediction", WEKA, "rows_reversed"),
        ("FILE --rows truth", CARET, "rows_reversed"),
        ("FILE --rows truth", WEKA * 2, "holds 2 matrices"),
        ("FILE --rows prediction", CARET * 2, "holds 2 matrices"),
        (f"FILE {BARE}", "[[1 2]\n [3 4]]\n" * 2, "holds 2 matrices"),
        ("'45,15;5,135' --rows truth", None, "has no labels"),
        (f"'1,045,15;5,135' {BARE}", None, "no commas inside numbers"),
        (f"'0.75,0.25;0.1,0.9' {BARE}", None, "not a count"),
    ],
)
def test_a_matrix_that_could_mislead_is_refused(run, given, text, words):
    assert words in run(f"report --matrix {given} --positive ill", text).err


def test_matrices_are_compared_by_their_labels(run):
    Path("a.csv").write_text(",x,y,z\nx,30,5,5\ny,5,20,5\nz,5,5,10\n")
    Path("b.csv").write_text(",z,y,x\nz,10,5,5\ny,5,20,5\nx,5,5,30\n")
    models = run("compare --matrix old:a.csv --matrix b.csv --rows truth --json").json["models"]
    assert list(models) == ["old", "b"] and models["old"] == models["b"]
    assert run("compare --matrix old:a.csv --matrix b.csv --rows truth --out a.csv").status == 2


# For each file: the words for the capitals of the first advice, in order; then any flags that a
# later message must name.
ANSWERS = {
    "breast_cancer.csv": "malignant logistic",
    "candidate.csv": "examples/payments.csv fraud",
    "clinic.csv": "biopsy cancer --verified at-random --threshold 3",
    "judged.csv": "reviewed refusal judge --verified at-random",
    "log.csv": "fraud 1 flagged --missing drop",
    "payments.csv": "fraud amount",
    "review.csv": " --where TP!=",
    "seeds.csv": "churned forest",
    "sweep.csv": "churned p_tree",
    "tickets.csv": "",
    "readers.csv": "cancer alone",
    "released.csv": "examples/payments.csv fraud",
    "study.csv": "appendicitis 1 crp --missing drop",
    "asah.csv": "Poor s100b",
    "audit_c.csv": "",
    "cifar10.csv.gz": "",
    "clustered_synthetic.csv": "test_a",
    "dementia.csv": "",
    "hpc_cv.csv": "obs",
    "mammographic_masses.csv": "Severity Age --na '?' --missing drop",
    "moderation.csv": "S p_S --missing drop",
    "paired1.csv": "d y1",
    "skin_tests.csv": "",
    "suicide.csv": "suicide yes dsi",
    "tied_optima.csv": "",
    "two_class_example.csv": "Class1",
    "van_dyke.csv": "cine",
    "weighted_synthetic.csv": "test",
    "xstest_judge.csv": "final_label gpt4_label",
}
FILES = [*sorted((ROOT / "examples").glob("*.csv")), *sorted(ELSEWHERE.glob("data/*"))]


def follow(run, path, answers):
    """Run the command that the first advice ends in, and then add the flags that errors name."""
    words, *later = re.split(r" (?=--)", answers)
    words, first = iter(words.split()), run(f"report {shlex.quote(str(path))}")
    assert first.status == 2
    command = first.err.splitlines()[-1].removeprefix("  sensspec ")
    command = re.sub(r"\b(COLUMN|LABEL|TRUTH_FILE|WHAT|CLASSES)\b", lambda _: next(words), command)
    assert next(words, None) is None, command
    while (ran := run(f"{command} --json")).status == 2:
        named = [flag for flag in later if flag.split()[0] in ran.err and flag not in command]
        assert named, ran.err
        command = " ".join([command, *named])
    return ran.json


@pytest.mark.slow
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_the_first_advice_leads_to_a_result(run, path):
    found = follow(run, path, ANSWERS[path.name])
    assert found["input"]["used"] > 0 and found["command"] == "report"


@pytest.mark.parametrize(
    ("text", "answers"),
    [
        (CARET, "ill"),
        (WEKA, "ill"),
        (MARKDOWN, "truth ill"),
        ("[[135 5]\n [15 45]]", "truth 0,1"),
        ("135,5\n15,45\n", "truth 0,1"),
        ("True positives;False positives;FN;TN\n45;5;15;135\n", ""),
    ],
)
def test_the_first_advice_sees_counts_and_matrices(run, text, answers):
    Path("a.txt").write_text(text)
    assert follow(run, "a.txt", answers)["counts"] == COUNTS


def test_a_third_class_that_is_never_predicted_is_said_in_the_finding(run):
    csv = "y,p\n1,1\n0,0\n2,0\n0,1\n"
    ran = run("report FILE --truth y --prediction p", csv)
    assert "code for unknown" in " ".join(ran.out.split("\n\n")[0].split())
    assert "--na y:2" in " ".join(ran.out.split())


@pytest.mark.parametrize("flags", ["--truth 'ct<30' --score ct", "--truth y --test y=1"])
def test_a_rule_is_not_judged_against_its_own_column(run, flags):
    assert "judged against itself" in run(f"report FILE {flags}", "y,ct\n1,20\n0,40\n").err
