"""The array reader of decimals against `float` and the rules for single cells."""

import random
from decimal import Decimal

import numpy as np
import pytest

from sensspec.sources.files.regular import split_regular
from sensspec.sources.spelling import read_numeral


def floats(cells):
    chunk = "".join(f"e;{cell}\n" for cell in cells).encode()
    values, unread, samples = split_regular(chunk, ";", 2, 2, 1).floats(1)
    return values, np.setdiff1d(np.arange(len(cells)), unread), samples


@pytest.mark.parametrize("form", ["{!r}", "{:.3f}", "{:.17g}", "{:.18e}", "{:+.6E}"])
def test_the_same_floats_as_python(form):
    rng = np.random.default_rng(1)
    numbers = rng.normal(size=30_000) * 10.0 ** rng.choice([*range(-30, 8), -250, -310], 30_000)
    cells = list(map(form.format, numbers.tolist()))
    values, read, _ = floats(cells)
    assert len(read) > 0.6 * len(cells)
    assert values[read].tolist() == [float(cells[row]) for row in read]


def test_decimals_at_and_beside_a_tie_between_two_floats():
    rng = np.random.default_rng(2)
    low = np.concatenate([rng.random(5_000), 2.0 ** rng.uniform(48, 56, 5_000)])
    low = np.concatenate([low, low * 1e-40, np.nextafter(2.0 ** np.arange(-900, 56), 0)])
    ties = [(Decimal(x) + Decimal(np.nextafter(x, np.inf))) / 2 for x in low]
    cells = [f"{tie:.{digits}e}" for tie in ties for digits in (16, 17, 18)]
    values, read, _ = floats(cells)
    assert values[read].tolist() == [float(cells[row]) for row in read]


@pytest.mark.parametrize("longest", [4, 8, 16, 40])
def test_whatever_is_read_is_what_the_rules_give(longest):
    rng = random.Random(longest)
    letters = "0000123456789" * (longest // 4) + ".,.,eE+- %"
    cells = ["".join(rng.choices(letters, k=rng.randint(0, longest))) for _ in range(20_000)]
    values, read, samples = floats(cells)
    numerals = {row: read_numeral(cells[row]) for row in read.tolist()}
    assert values[read].tolist() == [numeral.value for numeral in numerals.values()]
    first_of_each_kind = {
        numerals[row][1:]: row for row in reversed(numerals) if numerals[row].mark
    }
    assert set(first_of_each_kind.values()) <= set(samples)
