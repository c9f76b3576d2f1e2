import pytest

from sensspec.sources.request import Column
from tests.sources.files.saving import entries

pytestmark = pytest.mark.usefixtures("any_reader")

LABELS = {"truth": "y", "prediction": "p"}


def test_spellings_merge_under_the_commonest_of_both_columns(tally):
    found = tally("y,p\nPOOR,Poor\npoor ,Poor\ncaf\xe9,cafe\u0301\ncaf\xe9,Poor\n", **LABELS)
    assert entries(found) == [("Poor", "Poor")] * 2 + [("café", "café"), ("café", "Poor")]
    (notice,) = found.warnings
    assert found.loose
    assert notice.code == "labels_merged"
    assert all(word in notice.message for word in ['"POOR"', 'as "Poor"', "--labels"])


def test_a_tie_between_spellings_does_not_depend_on_row_order(read):
    assert read("y,p\nIll,ill\n", **LABELS) == read("y,p\nill,Ill\n", **LABELS)


def test_numbers_and_truth_values_need_no_warning(tally):
    found = tally("y,p\n1.0,TRUE\n1,false\n-1,2.5\n", **LABELS)
    assert repr(entries(found)) == "[(1, 1), (1, 0), (-1, 2.5)]"
    assert not found.warnings


def test_codes_that_are_one_number_are_merged_with_a_warning(tally):
    assert '"1.10" as 1.1' in tally("y,p\n1.1,2\n1.10,2\n", **LABELS).warnings[0].message


@pytest.mark.parametrize("label", ["None", "#1", "-", "Inf", "陽性", "سلبي", 'a "b"', "x" * 99])
def test_text_stays_text(read, label):
    cell = '"' + label.replace('"', '""') + '"'
    assert read(f"y,s\nz,1\n{cell},2\n{cell},3\n") == [("z", 1), (label, 2), (label, 3)]


def test_labels_that_differ_only_far_from_their_end(read):
    labels = [f"{letter} long label with one ending" for letter in "abcdefghijklmnopqrst" * 2]
    assert [y for y, _ in read("y,s\n" + "".join(f"{y},1\n" for y in labels))] == labels


@pytest.mark.parametrize("marker", ["", " ", "NA", "N/A", "#N/A", "NaN", "nan", "null", "NULL"])
def test_missing(read, marker):
    assert read(f"y,s\n1,2\n{marker},3\n0,{marker}\n") == [(1, 2), (None, 3), (0, None)]


def test_a_named_label_is_not_missing(read):
    assert read("y,s\nNA,1\nnull,2\n", named=("na",)) == [("NA", 1), (None, 2)]


def test_labels_listed_apart_stay_apart(tally):
    found = tally("y,p\nAA,Aa\naa ,b\n1,1.0\n", apart=("AA", "Aa", "aa", "B", "1", "1.0"), **LABELS)
    assert entries(found) == [("AA", "Aa"), ("aa", "b"), ("1", "1.0")]


def test_groups_keep_every_text(read):
    rows = read("y,g\n1,NA\n1, eu \n1,EU\n1,\n1,01\n", truth="y", by="g")
    assert [group for _, group in rows] == ["NA", "eu", "EU", "", "01"]


@pytest.mark.parametrize("role", ["cluster", "id"])
def test_ids_keep_their_text(read, role):
    rows = read("y,c\n1,007\n1,7\n1,NA\n1,\n", truth="y", **{role: "c"})
    assert [name for _, name in rows] == ["007", "7", None, None]


def test_one_column_in_several_roles(read):
    assert read("y\n1.0\n0\n", truth="y", by="y", score="y") == [(1, "1.0", 1), (0, "0", 0)]


def test_locate(tally):
    content = 'T\ny,w,n,t\nIll,1,1,"a\nb"\n\nwell,,1.5,\n,-2.5,1,\nWELL,-2.5,1,\nWELL,1,1,\n'
    locate = tally(content, truth="y", weight="w", frequency="n").locate
    assert locate(Column("y", "truth"), "WELL") == "a.csv, line 6"
    assert locate(Column("y", "truth"), None) == "a.csv, line 7"
    assert locate(Column("w", "weight"), None) == "a.csv, line 6"
    assert locate(Column("w", "weight"), -2.5) == "a.csv, line 7"
    assert locate(Column("n", "frequency"), 1.5) == "a.csv, line 6"
    assert locate(Column("n", "frequency"), None) is None
