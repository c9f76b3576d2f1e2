import math
import shlex

import pytest

import sensspec
from tests.reading.observing import labelled


@pytest.fixture
def as_threshold(run):
    def as_threshold(text):
        flag = shlex.quote(f"--threshold={text}")
        return run(f"report FILE --truth y --score s --json {flag}", "y,s\n1,2\n0,1\n")

    return as_threshold


@pytest.fixture
def typed(tmp_path):
    """A CSV file with these labels in its column y."""

    def typed(labels):
        rows = "".join(f'"{label}"\n' for label in ["y", *labels])
        (tmp_path / "a.csv").write_bytes(rows.encode())
        return tmp_path / "a.csv"

    return typed


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("95%", 0.95),
        ("57 %", 0.57),
        ("1.1%", 0.011),  # 1.1 / 100 is another float
        ("1e-3", 0.001),
        ("1E+2%", 1.0),
        (" .5 ", 0.5),
        ("0,75", 0.75),
        ("1.234", 1.234),
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1 234", 1234),
        ("1'234'567", 1234567),
        ("\N{MINUS SIGN}2", -2),
        ("\uff17\uff0e\uff15", 7.5),
        ("-inf", -math.inf),
        ("Infinity", math.inf),
        ("9007199254740993", 9007199254740993),
    ],
)
def test_numbers(as_threshold, text, number):
    found = as_threshold(text).json["threshold"]
    found = float(found) if found in ("Infinity", "-Infinity") else found
    assert found == number
    assert type(found) is type(number)


@pytest.mark.parametrize(
    "text", ["", ".", "-", "e5", "nan", "1_000", "0x10", "<0.01", "1,234", "1.2.3", "1 2", "5%%"]
)
def test_not_numbers(as_threshold, text):
    status, _, err = as_threshold(text)
    assert status == 2
    assert "is not a number" in err


@pytest.mark.parametrize(
    "labels",
    [
        ["POOR ", "poor", "\xa0Poor"],
        ["1.0", 1, "true", "TRUE", True, 1.0, " 1", "1,0"],
        ["0", "False", False, "-0.0"],
        ["caf\xe9", "cafe\u0301", "CAF\xc9"],
        ["Straße", "STRASSE"],
        ["2.5", 2.5, "2.50"],
    ],
)
def test_spellings_of_one_label(typed, labels):
    path = typed(labels)
    (label,) = sensspec.confusion_matrix("y", "y", data=path, accept="labels_merged").labels
    for spelling in labels:
        account = sensspec.report(
            "y", "y", data=path, accept="labels_merged", positive=spelling
        ).input
        assert (account.positive, account.negative) == ((label,), ())
        assert type(account.positive[0]) is type(label)


def test_different_labels_stay_different(typed):
    labels = ["cafe", "caf\xe9", "#1", 1, "1 a", "1a", "9007199254740993", "9007199254740992"]
    assert len(labelled(typed(labels), "y", "y")) == len(labels)


def test_a_label_that_spells_infinity_is_text(typed):
    assert labelled(typed(["Inf", "inf", "inf"]), "y", "y") == {("inf", "inf"): 3}
