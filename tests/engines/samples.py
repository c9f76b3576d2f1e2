"""Awkward data for every source, and a plain count of it to hold their tallies against."""

import datetime
import decimal
import math
from collections import defaultdict

import numpy as np
import pyarrow as pa
import pytest

from sensspec.sources.request import Column, Request

ROWS = 600
ODD_NAMES = ["a.b", "back`tick", 'say "so"', "^c.*$", "*", " größe ", "n_rows"]


def table():
    """Clean columns for the jobs, and columns with nulls, NaN and faults for the tallies."""
    rng = np.random.default_rng(7)
    sick = rng.random(ROWS) < 0.35

    def draw(values, kind=None):
        return pa.array([values[at] for at in rng.integers(len(values), size=ROWS)], kind)

    def gaps(values, *fillers):
        values = values.tolist()
        for filler in fillers:
            for at in rng.choice(ROWS, 12, replace=False):
                values[at] = filler
        return pa.array(values)

    def scores(shift):
        return np.round(1 / (1 + np.exp(-rng.normal(shift * sick - 0.7))), 3)

    nan, inf = math.nan, math.inf
    hundredths = np.arange(-ROWS // 4, ROWS // 4) / 100
    return pa.table(
        {
            "truth": gaps(np.where(sick, "sick", "well"), None),
            "flag": gaps((scores(2) > 0.5).astype(float), None, nan, -0.0),
            "call": gaps(np.where(scores(2) > 0.5, "sick", "well"), None),
            "other_call": gaps(np.where(scores(1) > 0.5, "sick", "well"), None),
            "is_sick": gaps(sick, None),
            "score": gaps(scores(2), None, nan, -0.0, 0.0, inf, -inf, 0.29),
            "other_score": gaps(scores(1), None),
            "narrow": pa.array(np.round(scores(2), 2), pa.float32()),
            "edges": np.append(hundredths, np.nextafter(hundredths, -inf)),
            "huge": draw([2**62, 2**62 + 1, -(2**62), 3, 14, None], pa.int64()),
            "price": draw([decimal.Decimal(t) for t in ("0.29", "1.10", "7.00", "-0.07")] + [None]),
            "site": draw(["north", "south", "", None]),
            "kind": draw(["x", "y", "z", None]).dictionary_encode(),
            "day": draw([datetime.date(2024, 2, 29), datetime.date(2024, 3, 1), None]),
            "patient": rng.integers(80, size=ROWS),
            "times": draw([1, 2, 5, 0, None], pa.int64()),
            "weight": gaps(rng.uniform(0.5, 3, ROWS), None, nan, 0.0),
            "bad_times": draw([1.0, 3.0, 2.5, 0.0, nan]),
            "bad_weight": draw([1.5, 0.25, -2.0, None]),
            "nothing": pa.nulls(ROWS, pa.float64()),
            **{name: rng.integers(2, size=ROWS) for name in ODD_NAMES},
        }
    )


def request(resolution=None, **roles):
    columns = [
        name if isinstance(name, Column) else Column(name, role)
        for role, names in roles.items()
        for name in (names if isinstance(names, list) else [names])
    ]
    return Request(tuple(columns), resolution=resolution)


LOWER = Column("score", "score", lower=True, thresholds=(0.333, math.inf))
REQUESTS = {
    "labels": request(truth="truth", prediction=["flag", "call", "is_sick"]),
    "paired scores": request(truth="is_sick", score=["score", "other_score"]),
    "score types": request(score=["narrow", "huge", "price", "is_sick", "nothing"]),
    "groups": request(truth="truth", by=["site", "kind", "day", "price"], cluster="huge"),
    "one column in two roles": request(truth="flag", score="flag", by="flag"),
    "frequency": request(truth="truth", frequency="times"),
    "weight": request(truth="truth", by="kind", weight="weight"),
    "frequency and weight": request(truth="flag", frequency="times", weight="weight"),
    "faults": request(truth="truth", frequency="bad_times", weight="bad_weight"),
    "odd names": request(prediction=ODD_NAMES),
    "resolution": request(0.01, truth="truth", score=["score", "narrow"], weight="weight"),
    "resolution, edges": request(0.01, score="edges"),
    "resolution, lower": request(0.1, truth="truth", score=LOWER, by="site"),
    "resolution, integers": request(10, score=Column("huge", "score", thresholds=(3.5,))),
}


def entries(tally, column):
    """A column of a tally as Python values, with None where it is missing."""
    if column in tally.coded:
        codes, values = tally.coded[column]
        return [values[code] for code in codes]
    values = tally.numbers[column].tolist()
    blank = tally.blanks.get(column, np.isnan(tally.numbers[column]))
    return [None if gone else value for value, gone in zip(values, blank, strict=True)]


def totals(tally, asked):
    """Rows, cases, weights and squared weights for each combination of values."""
    found = defaultdict(lambda: np.zeros(4))
    columns = [entries(tally, column) for column in asked.columns]
    for at, values in enumerate(zip(*columns, strict=True)):
        key, factors = [], {"frequency": 1, "weight": 1}
        for column, value in zip(asked.columns, values, strict=True):
            if column.role in factors:
                usable = value is not None and 0 < value < math.inf
                usable = usable and (column.role == "weight" or value % 1 == 0)
                factors[column.role] = value if usable else 0
                value = 1 if usable else value
            key.append(value)
        rows = 1 if tally.rows is None else tally.rows[at]
        cases, weight = rows * factors["frequency"], factors["weight"]
        sums = [cases, cases * weight, cases * weight**2]
        if tally.sums is not None:
            sums = [(tally.sums.cases if part is None else part)[at] for part in tally.sums]
        found[tuple(key)] += [rows, *sums]
    return dict(found)


def assert_same_totals(tally, expected, asked):
    found, expected = totals(tally, asked), totals(expected, asked)
    assert found.keys() == expected.keys()
    for key, sums in expected.items():
        assert found[key] == pytest.approx(sums, rel=1e-12), key
