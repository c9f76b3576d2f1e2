import math

import numpy as np
import pytest

pytestmark = pytest.mark.usefixtures("any_reader")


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
        (["1", "0,5", "0.25"], [1, 0.5, 0.25]),
    ],
)
def test_numbers(read, cells, numbers):
    assert [score for _, score in read(column(*cells))] == numbers


@pytest.mark.parametrize(
    "cells", [["950", "1,234"], ["0.5", "-12,345"], ["0,5", "1.234"], ["1,234,567", "1,234"]]
)
def test_thousands_or_decimals(refusal, cells):
    message = refusal(column("1", "2", *cells, "3", cells[1]))
    assert all(word in message for word in ["line 5", f'"{cells[1]}"', '"s"', "thousands"])


def test_a_frequency_of_one_point_zero_zero_zero_may_be_a_thousand(read, refusal):
    assert "thousands" in refusal(column("45", "1.000"), truth="y", frequency="s")
    assert read(column("0.000", "1.000"), truth="y", frequency="s") == [(1, 0), (1, 1)]


@pytest.mark.parametrize("cell", ["<0.01", "#DIV/0!", "1.2.3", "-", ".", "1e", "e5", "1-2", "1 2"])
def test_not_a_number(refusal, cell):
    message = refusal(column("1", "NA", "2", cell, "3", "?"))
    assert f'a.csv, line 5: "{cell}" in column "s" is not a number' in message


@pytest.mark.parametrize(
    ("cells", "dtype"),
    [
        ([1, 2**53 + 1, -(2**53) - 1, 2**53], np.int64),
        ([0, 2**64 - 1, 2**63 + 1], np.uint64),
        ([1, 2, 2**53], np.float64),
        ([0.5, 2**60], np.float64),
        ([-1, 2**63], np.float64),
        ([1, 2**70], np.float64),
    ],
)
def test_integers_stay_exact_where_floats_would_not(tally, cells, dtype):
    (scores,) = tally(column(*cells)).numbers.values()
    assert scores.dtype == dtype
    assert scores.tolist() == cells


def test_blanks_among_huge_integers(tally):
    (blanks,) = tally(column(1, "", 2**60 + 1)).blanks.values()
    assert blanks.tolist() == [False, True, False]
