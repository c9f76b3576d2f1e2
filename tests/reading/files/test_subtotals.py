"""Rows that add up others, anywhere in a file."""

import numpy as np
import pandas as pd
import pytest

import sensspec
from tests.reading.observing import labelled

pytestmark = pytest.mark.usefixtures("any_layout")

LABELS = {"truth": "y", "prediction": "p"}
COUNTED = {**LABELS, "frequency": "n"}
NORTH, SOUTH = ("".join(f"{s},{i % 2},{i % 3 // 2}\n" for i in range(30)) for s in ("N", "S"))
SITES = "A,1,1,40\nA,1,0,10\nA,0,0,45\nB,1,1,30\nB,0,1,5\nB,0,0,30\n"
SUMS = "Total,1,1,70\nTotal,1,0,10\nTotal,0,1,5\nTotal,0,0,75\n"


@pytest.mark.parametrize(
    ("row", "value"),
    [
        ("N Total,15,10", "15"),
        ("Total N,15,10", "15"),
        ("Subtotal,15,10", "15"),
        ("N Count,30,30", "30"),
        ("N Average,0.5,0.33", "0.5"),
        ("Total,1,10", "10"),
    ],
)
def test_subtotals(refusal, row, value):
    message = refusal(f"site,y,p\n{NORTH}{row}\n{SOUTH}{row}\n{NORTH}", **LABELS)
    assert f'line 32 looks like a row of totals, with "{value}"' in message


@pytest.mark.parametrize(
    "rows",
    [
        "PSA total,2,3\nPSA total,3,3\n",
        "PSA free,1,0\nPSA total,2,3\nPSA free,3,2\n",
        "PSA free,1,0\nPSA total,2,2\nPSA total,2,2\n",
        "PSA free,1,0\nPSA total,2.0,1\nPSA free,1,2\n",
        "PSA free,1,0\nTotalview,2,2\n",
    ],
)
def test_cases_that_only_sound_like_subtotals(saved, rows):
    assert labelled(saved(f"assay,y,p\n{rows}{NORTH}")).total() == rows.count("\n") + 30


def test_a_named_number_is_no_subtotal(saved):
    content = f"site,y,p\n{NORTH}PSA total,2,2\n{SOUTH}"
    assert labelled(saved(content), labels=[0, 1, 2]).total() == 61


@pytest.mark.parametrize(("rows", "line"), [(SITES + SUMS, 8), (SUMS + SITES, 2)])
def test_margin_in_a_column_that_is_not_asked_for(refusal, rows, line):
    message = refusal(f"site,y,p,n\n{rows}", **COUNTED)
    assert f'line {line} is the first of 4 rows of totals, with "Total" in column "site"' in message
    assert "--labels" not in message


@pytest.mark.parametrize("classes", [2, 3, 30])
def test_margins_of_a_stacked_crosstab(refusal, saved, classes):
    y, p = np.random.default_rng(classes).integers(classes, size=(2, 300))
    table = pd.crosstab(y, p, rownames=["y"], colnames=["p"], margins=True)
    content = table.stack().rename("n").to_csv()
    message = refusal(content, **COUNTED)
    assert f'line {classes + 2} is the first of {classes + 1} rows of totals, with "All"' in message
    found = labelled(saved(content), frequency="n", labels=[*range(classes), "All"])
    assert found == {cell: n for cell, n in table.stack().items() if n}


def test_margin_of_counted_scores(refusal):
    rows = "A,1,0.9,3\nA,0,0.2,4\nB,1,0.9,1\nB,0,0.2,2\nSum,1,0.9,4\nSum,0,0.2,6\n"
    assert "line 6 is the first of 2" in refusal(
        f"site,y,s,n\n{rows}", truth="y", score="s", frequency="n"
    )


@pytest.mark.parametrize(
    "content",
    [
        f"site,y,p,n\n{SITES}{SUMS.replace('70', '71')}",
        f"site,y,p,n\n{SUMS}",
        f"site,y,p,n,,\n{SITES}",
        f"assay,y,p,n\n{SUMS}{SUMS.replace('Total', 'Free')}",
        "y,p,n\nALL,ALL,45\nALL,AML,5\nAML,AML,20\nAML,ALL,5\nCML,CML,25\n",
        "y,p,n\nTotal,Total,5\nTotal,Partial,5\nPartial,Total,5\nPartial,Partial,5\n",
    ],
)
def test_counts_that_only_sound_like_margins(saved, content):
    cases = sum(int(row.split(",")[-1]) for row in content.splitlines()[1:])
    assert labelled(saved(content), frequency="n").total() == cases


def test_a_class_with_half_of_the_counted_scores(saved):
    content = "y,s,n\nALL,0.1,50\nAML,0.8,25\nAML,0.9,25\n"
    result = sensspec.report("y", score="s", data=saved(content), frequency="n", positive="AML")
    assert (result.input.used, result.input.cases) == (3, 100)
