from collections import Counter

import pytest

import sensspec
from tests.reading.observing import cells, fault, grouped, ids, labelled, positives

pytestmark = pytest.mark.usefixtures("any_layout")

ABOUT_THE_FIGURES = {"few_cases", "accuracy_misleads", "constant_prediction"}


def about_the_reading(result):
    return [notice for notice in result.warnings if notice.code not in ABOUT_THE_FIGURES]


def test_spellings_merge_under_the_commonest_of_both_columns(saved, run):
    paths = saved("y,p\nPOOR,Poor\npoor ,Poor\ncaf\xe9,cafe\u0301\ncaf\xe9,Poor\n")
    assert labelled(paths) == {("Poor", "Poor"): 2, ("café", "café"): 1, ("café", "Poor"): 1}
    result = run("report a.csv --truth y --prediction p --positive pOOr --json").json
    assert result["input"]["positive"] == ["Poor"]
    (notice,) = [each for each in result["warnings"] if each["code"] not in ABOUT_THE_FIGURES]
    assert notice["code"] == "labels_merged"
    assert all(word in notice["message"] for word in ['"POOR"', 'as "Poor"', "--labels"])


def test_a_tie_between_spellings_does_not_depend_on_row_order(saved):
    assert labelled(saved("y,p\nIll,ill\n")) == labelled(saved("y,p\nill,Ill\n"))


def test_numbers_and_truth_values_need_no_warning(saved):
    paths = saved("y,p\n1.0,TRUE\n1,false\n-1,2.5\n")
    # A fraction among the predictions would pass for a score, so that column is the truth here.
    result = sensspec.report("p", "y", data=paths)
    assert repr(sorted(cells(result.matrix).elements())) == "[(0, 1), (1, 1), (2.5, -1)]"
    assert not about_the_reading(result)


def test_codes_that_are_one_number_are_a_stop(saved):
    given = {"data": saved("y,p\n1.1,2\n1.10,2\n"), "labels": [1.1, 2]}
    with pytest.raises(sensspec.InputError, match=r'"1\.1" and "1\.10"'):
        sensspec.report("y", "p", **given)
    assert sensspec.report("y", "p", **given, accept="labels_merged").matrix.labels == (1.1, 2)


@pytest.mark.parametrize("label", ["None", "#1", "-", "Inf", "陽性", "سلبي", 'a "b"', "x" * 99])
def test_text_stays_text(read, label):
    cell = '"' + label.replace('"', '""') + '"'
    assert read(f"y,s\nz,1\n{cell},2\n{cell},3\n") == Counter([("z", 1), (label, 2), (label, 3)])


def test_labels_that_differ_only_far_from_their_end(saved):
    labels = [f"{letter} long label with one ending" for letter in "abcdefghijklmnopqrst" * 2]
    paths = saved("y,p\n" + "".join(f"{y},{row}\n" for row, y in enumerate(labels)))
    found = labelled(paths, labels=[*labels[:20], *range(40)])
    assert found == Counter(zip(labels, range(40), strict=True))


@pytest.mark.parametrize("marker", ["", " ", "NA", "N/A", "#N/A", "NaN", "nan", "null", "NULL"])
def test_missing(read, marker):
    assert read(f"y,s\n1,2\n{marker},3\n0,{marker}\n") == Counter([(1, 2), (None, 3), (0, None)])


def test_a_named_label_is_not_missing(saved):
    how = {"data": saved("y,s\nNA,1\nnull,2\n"), "positive": "na", "missing": "drop"}
    account = sensspec.report("y", score="s", **how).input
    assert (account.positive, account.negative, account.dropped) == (("NA",), (), 1)
    assert positives(sensspec.roc("y", "s", **how)) == [1]


def test_labels_listed_apart_stay_apart(saved):
    paths = saved("y,p\nAA,Aa\naa ,b\n1,1.0\n")
    found = labelled(paths, labels=["AA", "Aa", "aa", "B", "1", "1.0"])
    assert found == Counter([("AA", "Aa"), ("aa", "b"), ("1", "1.0")])


def test_groups_keep_text_that_labels_would_not(saved):
    paths = saved("y,g\n1,NA\n1, eu \n1,EU\n1,\n1,01\n")
    assert grouped(paths, "g") == Counter(["NA", "EU", "EU", "", "01"])


def test_ids_keep_their_text(saved):
    paths = saved("y,c\n1,007\n1,7\n1,NA\n1,\n")
    assert ids(paths, "c") == (["007", "7"], 2)
    account = sensspec.report("y", "y", data=paths, cluster="c", missing="drop").input
    assert (account.clusters, account.dropped) == (2, 2)


def test_one_column_in_several_roles(saved, read):
    paths = saved("y,s\n1,1.0\n0,0\n")
    assert read(paths) == Counter([(1, 1), (0, 0)])
    groups = sensspec.report("y", score="s", by="s", threshold=1, data=paths).groups
    assert {group.by["s"]: group.counts for group in groups} == {
        "1.0": sensspec.TwoByTwo(tp=1, fp=0, fn=0, tn=0),
        "0": sensspec.TwoByTwo(tp=0, fp=0, fn=0, tn=1),
    }


def test_a_refusal_names_the_first_line_with_the_value(saved):
    content = 'T\ny,w,n,t\nIll,1,1,"a\nb"\n\nwell,,1.5,\n,-2.5,1,\nWELL,-2.5,1,\nWELL,1,1,\n'

    def message(content, **how):
        return fault(sensspec.confusion_matrix, "y", "y", data=saved(content), **how)

    assert '"WELL" (first at a.csv, line 6)' in message(content, labels=["Ill"], missing="drop")
    assert '"y" has no value in 1 of 5 rows (first at a.csv, line 7)' in message(content)
    assert '"w" holds -2.5 (first at a.csv, line 7)' in message(content, weight="w")
    assert '"n" holds 1.5 (first at a.csv, line 6)' in message(content, frequency="n")
    mended = content.replace("\n,-2.5", "\nIll,1").replace("-2.5", "1")
    assert '"w" has no value in 1 of 5 rows (first at a.csv, line 6)' in message(mended, weight="w")
