"""Awkward data for every source, and the public results that show how it was counted."""

import datetime
import decimal
import math
import re

import numpy as np
import pyarrow as pa
import pytest

import sensspec

ROWS = 600
ODD_NAMES = ["a.b", "back`tick", 'say "so"', "^c.*$", "*", " größe ", "n_rows"]


def table():
    """Clean columns for the jobs, and columns with nulls, NaN and faults for the counts."""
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
            "site_called": draw(["north", "south", "", None]),
        }
    )


def call(job, truth, **keywords):
    """A job on the sample, which waits for its `data` and what to do about `missing` values."""
    return lambda **source: job(truth, **keywords, **source)


SICK = {"positive": "sick"}
SICK_OR_ONE = {"positive": ["sick", 1]}
WEIGHED = {**SICK, "weight": "weight", "resolution": 0.01}
LOWER = {**SICK, "score": "score", "direction": "lower", "resolution": 0.1}
CALLS = {
    "labels": [
        call(sensspec.compare, "truth", prediction=["flag", "call", "is_sick"], **SICK_OR_ONE),
        call(sensspec.confusion_matrix, "flag", prediction="is_sick"),
    ],
    "paired scores": [
        call(sensspec.compare, "is_sick", score=["score", "other_score"]),
        call(sensspec.roc, "is_sick", score="score"),
        call(sensspec.roc, "is_sick", score="other_score"),
    ],
    "score types": [
        call(sensspec.compare, "n_rows", score=["narrow", "huge", "price", "is_sick"]),
        *(
            call(sensspec.roc, "n_rows", score=name)
            for name in ["narrow", "huge", "price", "is_sick", "nothing"]
        ),
    ],
    "groups": [
        call(
            sensspec.report,
            "truth",
            prediction="call",
            by=["site", "kind", "day", "price"],
            cluster="huge",
            **SICK,
        )
    ],
    "one column in two roles": [
        call(sensspec.report, "is_sick", score="flag", by="flag", threshold=1)
    ],
    "frequency": [call(sensspec.report, "truth", prediction="call", frequency="times", **SICK)],
    "weight": [
        call(sensspec.report, "truth", prediction="call", by="kind", weight="weight", **SICK)
    ],
    "frequency and weight": [
        call(sensspec.report, "flag", prediction="is_sick", frequency="times", weight="weight")
    ],
    "faults": [
        call(sensspec.report, "truth", prediction="call", **SICK, **amounts)
        for amounts in [
            {"frequency": "bad_times", "weight": "bad_weight"},
            {"frequency": "bad_times"},
            {"weight": "bad_weight"},
        ]
    ],
    "odd names": [call(sensspec.compare, "is_sick", prediction=ODD_NAMES)],
    "resolution": [
        call(sensspec.compare, "truth", score=["score", "narrow"], **WEIGHED),
        call(sensspec.roc, "truth", score="score", **WEIGHED),
        call(sensspec.roc, "truth", score="narrow", **WEIGHED),
    ],
    "resolution, edges": [call(sensspec.roc, "n_rows", score="edges", resolution=0.01)],
    "resolution, lower": [
        call(sensspec.roc, "truth", **LOWER),
        call(sensspec.report, "truth", by="site", threshold=0.333, **LOWER),
        call(sensspec.report, "truth", by="site", threshold=math.inf, **LOWER),
    ],
    "resolution, integers": [
        call(sensspec.roc, "n_rows", score="huge", resolution=10),
        call(sensspec.report, "n_rows", score="huge", resolution=10, threshold=3.5),
    ],
}
# With the statistics of a Parquet file, which leave NaN out, x would seem to be always 1.
NAN_COLUMNS = {"x": np.array([1.0, np.nan, 1.0]), "y": np.array([1, 0, 0])}
NAN_CALLS = [
    call(sensspec.report, "x", prediction="y"),
    call(sensspec.report, "y", prediction="y", weight="x"),
    call(sensspec.report, "y", score="x", resolution=0.1),
]


def leaves(value, path=""):
    if not isinstance(value, dict | list):
        yield path, value
        return
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield from leaves(item, f"{path}/{key}")


def plain(result):
    if isinstance(result, sensspec.Roc):
        return {name: values.tolist() for name, values in result.points().items()}
    if isinstance(result, sensspec.ConfusionMatrix):
        return {"labels": list(result.labels), "counts": result.to_numpy(rows="truth").tolist()}
    return result.to_dict()


def outcomes(calls, data):
    """Every figure of each call, or its refusal without the place, which an engine cannot know."""
    found = []
    for each in calls:
        for missing in ("error", "drop"):
            try:
                found.append(plain(each(data=data, missing=missing)))
            except sensspec.InputError as error:
                found.append(re.sub(r" \(first at .*?\)+(?=\.)", "", str(error)))
    return dict(leaves(found))


def assert_same(found, expected):
    """Engines add weights in their own order, which moves the last digits; never a threshold's."""
    assert found.keys() == expected.keys()
    for path, value in expected.items():
        if isinstance(value, float) and "threshold" not in path:
            # These limits come from a thinned curve, and long runs of ties thin a little otherwise
            # as rows than as counts.
            thinned = path.endswith(("average_precision/lower", "average_precision/upper"))
            value = pytest.approx(value, rel=1e-5 if thinned else 1e-9, nan_ok=True)
        assert found[path] == value, path
