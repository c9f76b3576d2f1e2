import pytest

import sensspec
from tests.reading.files.saving import WORKBOOKS, workbook
from tests.reading.observing import cells, fault

CELLS = [("a", "a", 5), ("a", "b", 0), ("b", "a", 2), ("b", "b", 6)]


@pytest.fixture
def report(saved):
    return lambda content, rows="truth", **how: sensspec.report(
        matrix=saved(content, "m")[0], rows=rows, **how
    )


@pytest.fixture
def matrix(report):
    """The cells of a matrix of two classes, with those of the positive first."""

    def matrix(content, positive="a"):
        result = report(content, positive=positive)
        (yes,), (no,), n = result.input.positive, result.input.negative, result.counts
        return [(yes, yes, n.tp), (yes, no, n.fn), (no, yes, n.fp), (no, no, n.tn)]

    return matrix


@pytest.mark.parametrize(
    "content",
    [
        ",a,b\na,5,0\nb,2,6\n",
        "truth,a,b\na,5,0\nb,2,6",
        '"","a","b"\r\n"a",5,0\r\n"b",2,6\r\n',
        "a\tb\na\t5\t0\nb\t2\t6\n",
        "\ufeffsep=;\n; a ; b ;\n\n a ;5,0;0,0;\n;;;\n b ;2,0;6,0;\n",
        "Study, March\nCases,13\n\n,a,b\na,5,0\nb,2,6\nChecked by Ann\n",
        ",,Predicted,\n,,a,b\n,a,5,0\n,b,2,6\n",
        ",a,b,Total\na,5,0,5\nb,2,6,8\nTotal,7,6,13\n",
        ",a,b,All\na,5,0,5\nb,2,6,8\n",
        ",a,b\na,5,0\nb,2,6\n,7,6\n",
        ",a,b,\na,5,0,5\nb,2,6,8\n,7,6,13\n",
        ",a,b,Total\na,5,0,5\nb,2,6,8\nTotal,7,6,\n",
    ],
)
def test_forms(matrix, content):
    assert matrix(content) == CELLS


@pytest.mark.parametrize(
    "top", [",0,1", "truth,0,1", "Study, March\n,0.0,1.0", "Study, March\ny,false,true", "0,1"]
)
def test_labels_that_are_numbers(matrix, top):
    assert matrix(f"{top}\n0,1,0\n1,2,6\n", None) == [(1, 1, 6), (1, 0, 2), (0, 1, 0), (0, 0, 1)]


def test_rows_and_columns_are_matched_by_label(report, matrix):
    found = cells(report(",b,A,c\nA,1,2,3\nb,4,5,6\n", rows="prediction").matrix)
    assert [found[truth, said] for said in "Ab" for truth in "bAc"] == [1, 2, 3, 4, 5, 6]
    assert matrix(",A,b\na,5,0\nB,2,6\n")[1] == ("A", "B", 0)


def test_two_vocabularies(report):
    result = report(",neg,pos\n0,0,1\n1,2,6\n", positive=[1, "pos"])
    assert result.counts == sensspec.TwoByTwo(tn=0, fp=1, fn=2, tp=6)
    assert result.input.negative == (0, "neg")


@pytest.mark.parametrize(
    "content", [",Partial,Total\nPartial,5,1\nTotal,2,6\n", ",a,b\na,5,5\nb,5,5\n"]
)
def test_a_class_is_not_a_margin(matrix, content):
    _, first, second = content.split()[0].split(",")
    counts = [int(n) for row in content.split()[1:] for n in row.split(",")[1:]]
    found = matrix(content, first)
    assert [n for *_, n in found] == counts
    assert found[-1][:2] == (second, second)


@pytest.mark.parametrize(
    ("last", "words"),
    [("Total", 'line 4: "Total" is not the sum'), ("c", 'rows for "Total" but columns for "c"')],
)
def test_a_doubtful_class_is_kept_with_a_warning(report, last, words):
    result = report(
        f",a,b,{last}\na,5,0,1\nb,2,6,8\nTotal,1,7,9\n", accept="total_is_a_class,labels_unmatched"
    )
    found = cells(result.matrix)
    counts = [[found[y, p] for p in ("a", "b", last)] for y in ("a", "b", "Total")]
    assert counts == [[5, 0, 1], [2, 6, 8], [1, 7, 9]]
    assert any(words in notice.message for notice in result.warnings)


@pytest.mark.parametrize("kind", WORKBOOKS)
def test_workbooks(matrix, kind):
    rows = [["Study"], [], [None, None, "a", "b"], [None, "a", 5, "0"], [None, "b", 2, 6]]
    assert matrix(workbook(kind, {"Notes": [["Read me"]], "Counts": rows})) == CELLS


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (",a,b\na,5,-1\nb,2,6\n", 'line 2: "-1" in column "b" is not a count'),
        (",a,b\na,5,1\nb,0.5,6\n", 'line 3: "0.5" in column "a" is not a count'),
        (",a,b\na,100%,0%\nb,0%,100%\n", '"100%" in column "a" is not a count'),
        (",a,b\na,5,1\nb,2\n", 'line 3: the empty cell in column "b"'),
        (";a;b\na;5;1.000\nb;2;6\n", "thousands or decimals"),
        (",a,b\na,5,1\nb,2,6,7\n", "line 3"),
        (",a,A\na,5,1\nb,2,6\n", 'line 1: the label "A" appears twice'),
        (",a,b\na,5,1\n,2,6\n", "line 3: a row or column of the matrix has no label"),
        (",a,b,Razem\na,5,0,5\nb,2,6,8\nRazem,7,6,13\n", '"Razem" are the sums'),
        ("a,b,c\n5,1,0\n2,6,1\n3,3,7\n", 'rows for "5", "2" and "3" but columns for "b" and "c"'),
        ("5,1\n2,6\n", "labels"),
        ("5,1,0\n2,6,1\n0,3,7\n", "labels"),
        ("y,p\nill,well\n", "holds no matrix"),
        ("\n", "holds no matrix"),
    ],
)
def test_messages(report, content, words):
    assert words in fault(report, content)
