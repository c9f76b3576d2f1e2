import pytest

import sensspec
from tests.reading.observing import labelled

pytestmark = pytest.mark.usefixtures("any_layout")

LABELS = {"truth": "y", "prediction": "p"}
ROWS = "1,a,b\n2,b,b\n3,c,a\n4,a,c\n"


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (f"id,y,p\n{ROWS}id,y,p\n{ROWS}", ["line 6", "repeats the header"]),
        (f"id,y,p\n{ROWS}\ufeffID,P,Y\n{ROWS}", ["line 6", "repeats the header"]),
        (f"id,y,p\n{ROWS}Total,4,4\n", ["line 6", "totals", '"Total"', '"id"']),
        (f"id,y,p\n{ROWS * 70}Mean,,\n\nChecked by Ann\n", ["line 282", "totals", '"Mean"']),
        (f"id,y,p\n{ROWS},Grand total:,4\n", ["line 6", "totals", "--labels"]),
        (f"id,y,p\nTOTAL,4,4\n{ROWS * 70}", ["line 2", "totals"]),
        ("id,y,p\na,1,1\nb,1,0\nc,1,1\nd,0,0\n,3,2\n", ["line 6", "totals", '"3"', '"y"']),
        (f"id,y,p\n,(biopsy),[test]\n{ROWS}", ["line 2", "units", '"(biopsy)"']),
        (f"id,y,p\nnumber,grade,grade\n{ROWS}", ["line 2", "units", '"grade"']),
        ("y,p\nyes/no,yes/no\n1,0\n0,0\n", ["line 2", "units"]),
    ],
)
def test_rows_that_are_not_cases(refusal, content, words):
    message = refusal(content, **LABELS)
    assert all(word in message for word in words), message


def test_with_scores(refusal):
    assert 'line 5 looks like a row of totals, with "Total"' in refusal(
        "y,s\nill,4\nwell,1\nwell,2\nTotal,7\n"
    )
    assert "line 3 repeats the header" in refusal("y,s\n1,4\ny,s\n0,1\n")
    assert all(word in refusal("y,s\n,ng/mL\n1,4\n") for word in ["line 2", "ng/mL", "units"])


@pytest.mark.parametrize(
    "content",
    [
        "y,p\nTotal,Partial\nPartial,Partial\nTotal,Total\n",
        "y,p\nPartial,Partial\nPartial,None\nTotal,Partial\n",
        "y,p\nGood,Good\nPoor,Poor\nAverage,Average\n",
        "assay,y,p\nTotal,1,1\nFree,0,1\nTotal,0,0\n",
        "y,p\n0,0\n1,1\n1,1\n2,2\n",
        "y,p\n(a),(a)\n(b),(b)\n(c),(b)\n",
        "y,p\ny,y\nn,y\nn,n\n",
        "id,y,p\n1,a,a\n2,b,b\n3,c,c\n",
        "id,y,p\nx1,a,a\n2,a,b\n3,b,b\n",
    ],
)
def test_cases_that_only_look_so(saved, content):
    assert labelled(saved(content)).total() == content.count("\n") - 1


def test_a_named_label_is_a_case(saved):
    paths = saved("y,s\nPartial,1\nPartial,2\nTotal,3\n")
    account = sensspec.report("y", score="s", data=paths, positive="total").input
    assert (account.used, account.positive) == (3, ("Total",))
