import array
import datetime
import decimal
import enum
import math
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import sensspec
from sensspec import InputError
from tests.reading.observing import fault, grouped, ids, peak_bytes, positives

NAMES = {"truth": "y", "prediction": "p", "score": "s", "by": "g", "weight": "w"}


def report(**columns):
    """A report on columns, given by role and called by their `NAMES`."""
    data = {NAMES[role]: column for role, column in columns.items()}
    return sensspec.report(data=data, **{role: NAMES[role] for role in columns})


def as_labels(column, rows=None):
    """The label in each row, found by counting that row alone. A missing one leaves no row."""
    found = []
    for alone in np.eye(rows or len(column), dtype=int):
        try:
            found += sensspec.confusion_matrix(
                column, column, frequency=alone, missing="drop"
            ).labels
        except sensspec.InputError as error:
            if "rows is left" not in str(error):
                raise
            found.append(None)
    return found


def as_scores(column, rows=None):
    """The score in each row, found by making that row the only positive."""
    curves = (
        sensspec.roc(truth, column, missing="drop")
        for truth in np.eye(rows or len(column), dtype=int)
    )
    return [next(iter(positives(curve)), None) for curve in curves]


def as_groups(column):
    """The group of each row, where no two are alike, found by giving each its own frequency."""
    numbers = range(1, len(column) + 1)
    found = grouped({"y": [1] * len(column), "g": column, "n": numbers}, "g", frequency="n")
    assert sorted(found.values()) == list(numbers)
    return sorted(found, key=found.get)


def as_ids(column):
    return ids({"y": [1] * len(column), "i": column}, "i")


def without_missing(values):
    return [value for value in values if value is not None], values.count(None)


def with_types(values):
    return [(value, type(value)) for value in values]


class Tensor:
    def __array__(self, dtype=None, copy=None):
        return np.array([[1.0], [np.nan], [0.0]])


class Colour(enum.StrEnum):
    RED = "red"


TEXT = ["b", None, "a", "b"]
TEXT_COLUMNS = {
    "list": TEXT,
    "tuple with NaN": ("b", math.nan, "a", "b"),
    "list with NA": ["b", pd.NA, "a", "b"],
    "list with masked": ["b", np.ma.masked, "a", "b"],
    "nested list": [[text] for text in TEXT],
    "objects": np.array(TEXT, dtype=object),
    "strided objects": np.array(TEXT[::-1], dtype=object)[::-1],
    "masked": np.ma.array(["b", "c", "a", "b"], mask=[0, 1, 0, 0]),
    "variable width": np.array(TEXT, dtype=np.dtypes.StringDType(na_object=None)),
    "bytes": [b"b", None, b"a", b"b"],
    "pandas": pd.Series(TEXT),
    "pandas objects": pd.Series(TEXT, dtype=object),
    "pandas Python strings": pd.Series(TEXT, dtype="string[python]"),
    "pandas Arrow strings": pd.Series(TEXT, dtype="string[pyarrow]"),
    "pandas categories": pd.Series(pd.Categorical(TEXT, categories=["z", "b", "a"])),
    "pandas array": pd.Categorical(TEXT),
    "pandas index": pd.Index(TEXT),
    "pandas frame": pd.DataFrame({"a": TEXT}),
    "Polars": pl.Series(TEXT),
    "Polars enum": pl.Series(TEXT, dtype=pl.Enum(["z", "b", "a"])),
    "Polars categories": pl.Series(TEXT, dtype=pl.Categorical),
    "Polars frame": pl.DataFrame({"a": TEXT}),
    "Arrow": pa.array(TEXT),
    "Arrow view": pa.array(TEXT, pa.string_view()),
    "Arrow chunks": pa.chunked_array([TEXT[:2], TEXT[2:]]),
    "Arrow slice": pa.array(["z", *TEXT]).dictionary_encode()[1:],
    "Arrow dictionaries": pa.chunked_array(
        [pa.array([t], "str").dictionary_encode() for t in TEXT]
    ),
    "Arrow null in dictionaries": pa.chunked_array(
        [pa.array([t], "str").dictionary_encode("encode") for t in TEXT]
    ),
}
NUMBER_COLUMNS = {
    "list": [1, None, 0],
    "floats": [1.0, math.nan, -0.0],
    "decimals": [decimal.Decimal("1.0"), decimal.Decimal("NaN"), decimal.Decimal(0)],
    "NumPy scalars": [np.int8(1), None, np.float32(0)],
    "float16": np.array([1, np.nan, -0.0], np.float16),
    "big-endian": np.array([1, np.nan, 0], ">f8"),
    "masked": np.ma.array([1, 7, 0], mask=[0, 1, 0]),
    "masked floats": np.ma.array([[1.0], [7.0], [0.0]], mask=[0, 1, 0]),
    "masked objects": np.ma.array([1, "x", 0], mask=[0, 1, 0], dtype=object),
    "__array__": Tensor(),
    "standard array": array.array("d", [1, math.nan, 0]),
    "pandas": pd.Series([1, None, 0]),
    "pandas nullable": pd.Series([1, None, 0], dtype="Int8"),
    "pandas nullable floats": pd.Series([1, None, 0], dtype="Float32"),
    "pandas Arrow": pd.Series([1, None, 0], dtype="int64[pyarrow]"),
    "pandas categories": pd.Series([1, None, 0], dtype="category"),
    "pandas sparse": pd.Series([1, math.nan, 0], dtype="Sparse[float]"),
    "Polars": pl.Series([1, None, 0]),
    "Polars floats": pl.Series([1.0, None, 0.0]),
    "Arrow": pa.chunked_array([[1], [None, 0]]),
    "Arrow decimals": pa.array([decimal.Decimal("1.00"), None, decimal.Decimal(0)]),
    "Arrow dictionary": pa.array([1, None, 0]).dictionary_encode(),
}
BOOLEAN_COLUMNS = [
    [True, None, False],
    np.ma.array([True, True, False], mask=[0, 1, 0]),
    pd.Series([True, None, False], dtype="boolean"),
    pl.Series([True, None, False]),
    pa.array([True, None, False]),
]


@pytest.mark.parametrize("name", TEXT_COLUMNS)
def test_text_in_any_container(name):
    assert with_types(as_labels(TEXT_COLUMNS[name])) == with_types(TEXT)


@pytest.mark.parametrize("name", NUMBER_COLUMNS)
def test_numbers_in_any_container(name):
    assert with_types(as_labels(NUMBER_COLUMNS[name], 3)) == with_types([1, None, 0])
    assert as_scores(NUMBER_COLUMNS[name], 3) == [1, None, 0]


@pytest.mark.parametrize("data", BOOLEAN_COLUMNS, ids=lambda data: type(data).__module__)
def test_booleans_stay_so_as_labels_and_are_integers_as_scores(data):
    assert with_types(as_labels(data)) == with_types([True, None, False])
    assert with_types(as_scores(data)) == with_types([1, None, 0])


@pytest.mark.parametrize(
    "data", [[], np.zeros(0), pd.Series([], dtype="str"), pl.Series([], dtype=pl.String)]
)
def test_no_rows(data):
    assert "There are no rows" in fault(report, truth=data, score=data)


def test_text_is_compared_as_it_is():
    labels = ["a", "A", " a", "NA", "", "1", "1.0"]
    assert as_labels(labels) == as_labels(np.array(labels)) == labels
    assert with_types(as_labels([Colour.RED, np.str_("x")])) == with_types(["red", "x"])


DAYS = [datetime.datetime(2024, 2, 29), None, datetime.datetime(2024, 3, 1, 12, 30)]


@pytest.mark.parametrize(
    "data",
    [
        [datetime.date(2024, 2, 29), *DAYS[1:]],
        np.array(DAYS, "datetime64[ns]"),
        pd.Series(DAYS),
        pd.Series(DAYS).dt.tz_localize("UTC"),
        pl.Series(DAYS),
        pl.Series(DAYS).dt.replace_time_zone("UTC"),
        pa.array(DAYS),
        pa.chunked_array([DAYS], pa.timestamp("ms", "UTC")),
    ],
)
def test_dates_become_the_same_text_everywhere(data):
    assert as_groups(data) == ["2024-02-29", None, "2024-03-01 12:30:00"]


def test_bands_become_text():
    assert as_groups(pd.cut([5, 50], [0, 18, 99])) == ["(0, 18]", "(18, 99]"]
    assert as_groups(pd.Series(DAYS).dt.to_period("M")) == ["2024-02", None, "2024-03"]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int64", "uint64"])
def test_scores_keep_their_type_and_are_not_copied(dtype):
    scores = (np.arange(1_000_000) % 5).astype(dtype)
    scores.flags.writeable = False
    truth = np.arange(len(scores)) % 2 == 0
    # A curve holds the scores once, sorted, and widens only float16. Masks take under two bytes.
    once = 4 if dtype == "float32" else 8
    for data in (scores, scores[:, None], pd.Series(scores, copy=False), pa.array(scores)):
        found = sensspec.roc(truth, data).points().threshold[1:]
        assert with_types(found) == with_types(scores[4::-1].tolist())
        assert peak_bytes(sensspec.roc, truth, data) / len(scores) < once + 2


@pytest.mark.parametrize(
    "scores",
    [[2**63 - 1, -3], [2**64 - 1, 2**64 - 2, 0], [2**62 + 1, None], [2**62 + 1, math.nan, 1]],
)
def test_very_large_integers_stay_exact(scores):
    expected = [None if score != score else score for score in scores]
    assert as_scores(scores) == expected
    assert as_ids(scores) == without_missing(expected)


def test_large_nullable_integers_stay_exact():
    scores = [2**62 + 1, None]
    for data in (pd.Series(scores, dtype="Int64"), pl.Series(scores), pa.array(scores)):
        assert as_scores(data) == scores
        assert as_ids(data) == without_missing(scores)


@pytest.mark.parametrize("scores", [[2**70 + 1, 0], [2**63 + 1, -1], [2**53 + 1, 0.5], [10**400]])
def test_integers_that_would_be_rounded_are_refused(scores):
    with pytest.raises(InputError, match=f"the integer {scores[0]}, which no 64-bit type"):
        as_scores(scores)


def test_masking_leaves_the_callers_data_alone():
    scores = np.ma.array([0.1, 0.2], mask=[1, 0])
    assert as_scores(scores) == [None, 0.2]
    assert scores.data.tolist() == [0.1, 0.2]


@pytest.mark.parametrize(
    ("role", "data", "message"),
    [
        ("truth", "outcome", 'truth= is the text "outcome", not an array.*data='),
        ("truth", 1, "truth= is the single value 1. Give a list"),
        ("score", np.float64(0.5), "score= is the single value 0.5"),
        ("truth", {0, 1}, "truth= is a set"),
        ("truth", {"a": 1}, "truth= is a dict"),
        ("truth", (n for n in (0, 1)), "truth= is a generator"),
        ("score", np.ones((3, 2)), r"shape \(3, 2\).*predict_proba.*\[:, 1\]"),
        ("prediction", [[0.2, 0.8], [0.6, 0.4]], r"shape \(2, 2\).*\[:, 1\]"),
        ("score", pd.DataFrame(np.ones((3, 2))), r"shape \(3, 2\)"),
        ("truth", np.ones((1, 3)), r"shape \(1, 3\)"),
        ("truth", [[0.5], [0.5, 0.5]], "holds a list in a row"),
        ("truth", pl.Series([[0.5], [0.5, 0.5]]), "holds a list in a row"),
        ("truth", [1, "1"], 'mixes text, such as "1", with numbers, such as 1'),
        ("truth", pd.Series(["a", 2.5]), 'mixes text, such as "a", with numbers, such as 2.5'),
        ("score", [0.1, "0.2"], 'holds "0.2", but a score must be a number'),
        ("score", np.array(["high"]), 'holds "high", but a score must be a number.*prediction='),
        ("score", pl.Series([None, "high"]), 'holds "high", but a score'),
        ("score", np.array(["2024-01-01"], "datetime64[ns]"), 'holds "2024-01-01", but a score'),
        ("score", np.array([1 + 2j]), r"complex number \(1\+2j\)"),
        ("truth", [1 + 2j], r"complex number \(1\+2j\)"),
    ],
)
def test_bad_input_names_fault_value_and_fix(role, data, message):
    with pytest.raises(InputError, match=message):
        other = "prediction" if role == "truth" else "truth"
        report(**{role: data, other: [1]})


def test_unequal_lengths():
    with pytest.raises(InputError, match='"y" has length 3, but "s" has length 2'):
        report(truth=[0, 1, 1], score=[0.1, 0.2])


def test_pandas_indexes_must_agree():
    truth = pd.Series([0, 1, 1], index=[5, 6, 7])
    with pytest.raises(InputError, match=r"different pandas indexes: 6 and 7 in row 1.*to_numpy"):
        report(truth=truth, prediction=truth.loc[[5, 7, 6]])
    with pytest.raises(InputError, match='indexes: 5 and "5" in row 0'):
        report(truth=truth, prediction=truth.rename(index=str))
    report(truth=truth, prediction=truth.set_axis(range(5, 8)), weight=[1, 2, 3])


@pytest.mark.parametrize("container", [np.asarray, list, pl.Series, pd.Categorical])
def test_scores_given_as_labels_point_to_the_score_option(container):
    scores = container(np.random.default_rng(0).random(10_001))
    with pytest.raises(InputError, match=r"more than 10,000.*score="):
        report(truth=[1] * 10_001, prediction=scores)


@pytest.mark.slow
@pytest.mark.parametrize("container", [np.array, list, pl.Series, pa.array, pd.Series])
def test_groups_have_a_limit_and_ids_have_none(container):
    names = [f"n{number}" for number in range(10_001)]
    with pytest.raises(InputError, match=r"more than 10,000 different values.*into bands"):
        as_groups(container(names))
    assert as_groups(container(names[:-1])) == names[:-1]
    assert as_ids(container(names)) == (names, 0)


def test_unused_categories_do_not_count():
    assert as_labels(pd.Categorical([7, None], categories=range(20_000))) == [7, None]


def test_a_refusal_gives_the_first_row():
    first, second = (f"(first at row {row} (counting from 0))" for row in (1, 2))
    truth, scores, weights = ["a", "b", None], [1, None, 0], [1.0, 1.0, -2.0]
    message = fault(sensspec.confusion_matrix, truth, truth, labels=["a"], missing="drop")
    assert f'"b" {first}' in message
    assert f'"s" has no value in 1 of 3 rows {first}' in fault(report, truth=[1] * 3, score=scores)
    assert f'"y" has no value in 1 of 3 rows {second}' in fault(report, truth=truth, score=scores)
    assert f'"w" holds -2.0 {second}' in fault(report, truth=truth, score=scores, weight=weights)


def test_no_dataframe_library_is_imported():
    code = """
import sys
import sensspec
sensspec.roc("y", "s", data={"y": ["a", None], "s": [1, None]}, positive="a", missing="drop")
assert not {"pandas", "polars", "pyarrow", "narwhals", "duckdb"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
