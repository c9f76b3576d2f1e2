import math
from collections import Counter

import pytest

import sensspec
from tests.reading.observing import positives

pytestmark = pytest.mark.usefixtures("any_layout")


def column(*cells):
    return "y;s\n" + "".join(f"1;{cell}\n" for cell in cells)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1", "inf", "-Inf", "-.5", "5."], [1, math.inf, -math.inf, -0.5, 5]),
        (["1", "1,234", "0,125"], [1, 1.234, 0.125]),
        (["1", "1,234", "1234,567"], [1, 1.234, 1234.567]),
        (["1", "1,234", "2,5e1"], [1, 1.234, 25]),
        (["1", "1.234", "950"], [1, 1.234, 950]),
        (["1", "1.234,5", "2 000,25"], [1, 1234.5, 2000.25]),
    ],
)
def test_numbers(read, cells, numbers):
    assert read(column(*cells)) == Counter((1, number) for number in numbers)


@pytest.mark.parametrize(
    "cells", [["950", "1,234"], ["0.5", "-12,345"], ["0,5", "1.234"], ["1,234,567", "1,234"]]
)
def test_thousands_or_decimals(refusal, cells):
    message = refusal(column("1", "2", *cells, "3", cells[1]))
    assert all(word in message for word in ["line 5", f'"{cells[1]}"', '"s"', "thousands"])


def test_a_frequency_of_one_point_zero_zero_zero_may_be_a_thousand(saved, refusal):
    assert "thousands" in refusal(column("45", "1.000"), truth="y", prediction="y", frequency="s")
    account = sensspec.report("y", "y", data=saved(column("0.000", "1.000")), frequency="s").input
    assert (account.zero_weight, account.used, account.cases) == (1, 1, 1)


@pytest.mark.parametrize("cell", ["<LOD", "#DIV/0!", "1.2.3", "-", ".", "1e", "e5", "1-2", "1 2"])
def test_not_a_number(refusal, cell):
    message = refusal(column("1", "NA", "2", cell, "3", "?"))
    assert f'a.csv, line 5: "{cell}" in column "s" is not a number' in message


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ([1, 2**53 + 1, -(2**53) - 1, 2**53], int),
        ([0, 2**64 - 1, 2**63 + 1], int),
        ([1, 2, 2**53], float),
        ([0.5, 2**60], float),
        ([-1, 2**63], float),
        ([1, 2**70], float),
    ],
)
def test_integers_stay_exact_where_floats_would_not(saved, cells, kind):
    scores = positives(sensspec.roc("y", "s", data=saved(column(*cells))))
    assert set(map(type, scores)) == {kind}
    assert scores == sorted(cells, reverse=True)


def test_blanks_among_huge_integers(read, refusal):
    content = column(1, "", 2**60 + 1)
    assert read(content) == Counter([(1, 1), (1, None), (1, 2**60 + 1)])
    assert "(first at a.csv, line 3)" in refusal(content)
