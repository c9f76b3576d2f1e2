"""Numbers in a CSV file are read to exactly the floats that Python gives."""

import random
import re
from decimal import Decimal

import numpy as np
import pytest

import sensspec
from tests.reading.observing import fault, positives

NUMERAL = re.compile(
    r"(?P<sign>[+-]?)(?=[.,]?\d)"
    r"(?P<whole>\d*|[1-9]\d{0,2}(?P<gap>[., ])\d{3}(?:(?P=gap)\d{3})*)"
    r"(?:(?P<mark>[.,])(?P<decimals>\d*))?(?:[eE](?P<power>[+-]?\d{1,4}))?(?P<percent> *%)?"
)


def plainly(cell):
    """The float that a cell spells, and the decimal mark that it shows or implies; or None."""
    if not (found := NUMERAL.fullmatch(cell.strip())):
        return None
    sign, whole, gap, mark, decimals, power, percent = found.groups("")
    if gap and gap == mark:
        return None
    power = int(power or 0) - (2 if percent else 0)
    value = float(f"{sign}{whole.replace(gap, '')}.{decimals}e{power}")
    return value, mark or {".": ",", ",": "."}.get(gap, "")


def random_cells(longest):
    rng = random.Random(longest)
    letters = "0000123456789" * (longest // 4) + ".,.,eE+- %"
    return ["".join(rng.choices(letters, k=rng.randint(0, longest))) for _ in range(20_000)]


@pytest.fixture
def floats(saved):
    """The numbers in these cells, in ascending order."""

    def floats(cells):
        paths = saved("y;s\n" + "".join(f"e;{cell}\n" for cell in cells))
        return positives(sensspec.roc("y", "s", data=paths, positive="e"))[::-1]

    return floats


@pytest.mark.parametrize("form", ["{!r}", "{:.3f}", "{:.17g}", "{:.18e}", "{:+.6E}"])
def test_the_same_floats_as_python(floats, form):
    rng = np.random.default_rng(1)
    numbers = rng.normal(size=30_000) * 10.0 ** rng.choice([*range(-30, 8), -250, -310], 30_000)
    cells = list(map(form.format, numbers.tolist()))
    assert floats(cells) == sorted(map(float, cells))


def test_decimals_at_and_beside_a_tie_between_two_floats(floats):
    rng = np.random.default_rng(2)
    low = np.concatenate([rng.random(5_000), 2.0 ** rng.uniform(48, 56, 5_000)])
    low = np.concatenate([low, low * 1e-40, np.nextafter(2.0 ** np.arange(-900, 56), 0)])
    ties = [(Decimal(x) + Decimal(np.nextafter(x, np.inf))) / 2 for x in low]
    cells = [f"{tie:.{digits}e}" for tie in ties for digits in (16, 17, 18)]
    assert floats(cells) == sorted(map(float, cells))


@pytest.mark.parametrize("longest", [4, 8, 16, 40])
@pytest.mark.parametrize("mark", ".,")
@pytest.mark.slow
def test_whatever_is_read_is_what_the_rules_give(floats, longest, mark):
    numerals = [(cell, plainly(cell)) for cell in [f"0{mark}5", *random_cells(longest)]]
    numbers = [(cell, found[0]) for cell, found in numerals if found and found[1] in ("", mark)]
    assert len(numbers) > 1_000
    for has_sign in True, False:  # a column has the sign in every cell, or in none
        own = [x for x in numbers if ("%" in x[0]) == has_sign or x is numbers[0]]
        assert floats([cell for cell, _ in own]) == sorted(value for _, value in own)


@pytest.mark.slow
@pytest.mark.parametrize("longest", [4, 8, 16, 40])
def test_whatever_else_is_refused(floats, longest):
    others = [cell for cell in random_cells(longest) if cell.strip() and not plainly(cell)]
    for cell in list(dict.fromkeys(others))[:150]:
        message = fault(floats, ["1"] * 20 + [cell, "1"])
        assert f'line 22: "{cell.strip()}" in column "s" is not a number' in message


@pytest.mark.parametrize("proof", ["0,5", ",5", "5,", "-12,25", "1234,567", "1,234e1"])
@pytest.mark.slow
def test_one_cell_among_many_shows_the_decimal_mark(floats, proof):
    cells = ["1,234"] * 5_000
    assert "thousands or decimals" in fault(floats, cells)
    assert floats([*cells, proof, *cells]) == sorted([1.234] * 10_000 + [plainly(proof)[0]])
    assert "thousands or decimals" in fault(floats, [*cells, proof, "0.5", *cells])
