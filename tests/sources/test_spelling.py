import math

import pytest

from sensspec.sources.spelling import fold, parse_number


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
def test_numbers(text, number):
    assert parse_number(text) == number
    assert type(parse_number(text)) is type(number)


@pytest.mark.parametrize(
    "text", ["", ".", "-", "e5", "nan", "1_000", "0x10", "<0.01", "1,234", "1.2.3", "1 2", "5%%"]
)
def test_not_numbers(text):
    with pytest.raises(ValueError, match=r"not a number|thousands"):
        parse_number(text)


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
def test_spellings_of_one_label(labels):
    assert len({(fold(label), type(fold(label))) for label in labels}) == 1


def test_different_labels_stay_different():
    labels = ["cafe", "caf\xe9", "#1", 1, "1 a", "1a", "9007199254740993", "9007199254740992"]
    assert len(set(map(fold, labels))) == len(labels)


def test_a_label_that_spells_infinity_is_text():
    assert fold("Inf") == "inf"
