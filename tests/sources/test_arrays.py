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

from sensspec.errors import InputError, command_line_wording
from sensspec.sources.arrays import read_arrays
from sensspec.sources.request import Column
from tests.engines.samples import entries

TRUTH, PREDICTION = Column("y", "truth"), Column("p", "prediction")
SCORE, BY, ID = Column("s", "score"), Column("g", "by"), Column("i", "id")


def read(column, data):
    return entries(read_arrays({column: data}), column)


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
    assert with_types(read(TRUTH, TEXT_COLUMNS[name])) == with_types(TEXT)


@pytest.mark.parametrize("name", NUMBER_COLUMNS)
def test_numbers_in_any_container(name):
    assert with_types(read(TRUTH, NUMBER_COLUMNS[name])) == with_types([1, None, 0])
    assert read(SCORE, NUMBER_COLUMNS[name]) == [1, None, 0]


@pytest.mark.parametrize("data", BOOLEAN_COLUMNS, ids=lambda data: type(data).__module__)
def test_booleans_stay_so_as_labels_and_are_integers_as_scores(data):
    assert with_types(read(TRUTH, data)) == with_types([True, None, False])
    assert with_types(read(SCORE, data)) == with_types([1, None, 0])


@pytest.mark.parametrize(
    "data", [[], np.zeros(0), pd.Series([], dtype="str"), pl.Series([], dtype=pl.String)]
)
def test_no_rows(data):
    assert read(TRUTH, data) == read(SCORE, data) == []


def test_text_is_compared_as_it_is():
    labels = ["a", "A", " a", "NA", "", "1", "1.0"]
    assert read(TRUTH, labels) == read(TRUTH, np.array(labels)) == labels
    assert with_types(read(TRUTH, [Colour.RED, np.str_("x")])) == with_types(["red", "x"])


DAYS = [datetime.datetime(2024, 2, 29), None, datetime.datetime(2024, 3, 1, 12, 30)]


@pytest.mark.parametrize(
    "data",
    [
        [datetime.date(2024, 2, 29), *DAYS[1:]],
        np.array(DAYS, "datetime64[ns]"),
        pd.Series(DAYS),
        pd.Series(DAYS).dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
        pl.Series(DAYS),
        pl.Series(DAYS).dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo"),
        pa.array(DAYS),
        pa.chunked_array([DAYS], pa.timestamp("ms", "Asia/Tokyo")),
    ],
)
def test_dates_become_the_same_text_everywhere(data):
    assert read(BY, data) == ["2024-02-29", None, "2024-03-01 12:30:00"]


def test_bands_become_text():
    assert read(BY, pd.cut([5, 50], [0, 18, 99])) == ["(0, 18]", "(18, 99]"]
    assert read(BY, pd.Series(DAYS).dt.to_period("M")) == ["2024-02", None, "2024-03"]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int64", "uint64"])
def test_scores_keep_their_type_and_are_not_copied(dtype):
    scores = np.arange(5).astype(dtype)
    scores.flags.writeable = False
    for data in (scores, scores[:, None], pd.Series(scores, copy=False), pa.array(scores)):
        found = read_arrays({SCORE: data}).numbers[SCORE]
        assert found.dtype == dtype
        assert np.shares_memory(found, scores)


@pytest.mark.parametrize(
    "scores",
    [[2**63 - 1, -3], [2**64 - 1, 2**64 - 2, 0], [2**62 + 1, None], [2**62 + 1, math.nan, 1]],
)
def test_very_large_integers_stay_exact(scores):
    expected = [None if score != score else score for score in scores]
    assert read(SCORE, scores) == read(ID, scores) == expected


def test_large_nullable_integers_stay_exact():
    scores = [2**62 + 1, None]
    for data in (pd.Series(scores, dtype="Int64"), pl.Series(scores), pa.array(scores)):
        assert read(SCORE, data) == read(ID, data) == scores


@pytest.mark.parametrize("scores", [[2**70 + 1, 0], [2**63 + 1, -1], [2**53 + 1, 0.5], [10**400]])
def test_integers_that_would_be_rounded_are_refused(scores):
    with pytest.raises(InputError, match=f"the integer {scores[0]}, which no 64-bit type"):
        read(SCORE, scores)


def test_masking_leaves_the_callers_data_alone():
    scores = np.ma.array([0.1, 0.2], mask=[1, 0])
    assert read(SCORE, scores) == [None, 0.2]
    assert scores.data.tolist() == [0.1, 0.2]


@pytest.mark.parametrize(
    ("column", "data", "message"),
    [
        (TRUTH, "outcome", 'truth= is the text "outcome", not an array.*data='),
        (TRUTH, 1, "truth= is the single value 1. Give a list"),
        (SCORE, np.float64(0.5), "score= is the single value 0.5"),
        (TRUTH, {0, 1}, "truth= is a set"),
        (TRUTH, {"a": 1}, "truth= is a dict"),
        (TRUTH, (n for n in (0, 1)), "truth= is a generator"),
        (SCORE, np.ones((3, 2)), r"shape \(3, 2\).*predict_proba.*\[:, 1\]"),
        (PREDICTION, [[0.2, 0.8], [0.6, 0.4]], r"shape \(2, 2\).*\[:, 1\]"),
        (SCORE, pd.DataFrame(np.ones((3, 2))), r"shape \(3, 2\)"),
        (TRUTH, np.ones((1, 3)), r"shape \(1, 3\)"),
        (TRUTH, [[0], [0, 1]], "holds a list in a row"),
        (TRUTH, pl.Series([[0], [0, 1]]), "holds a list in a row"),
        (TRUTH, [1, "1"], 'mixes text, such as "1", with numbers, such as 1'),
        (TRUTH, pd.Series(["a", 2.5]), 'mixes text, such as "a", with numbers, such as 2.5'),
        (SCORE, [0.1, "0.2"], 'holds "0.2", but a score must be a number'),
        (SCORE, np.array(["high"]), 'holds "high", but a score must be a number.*prediction='),
        (SCORE, pl.Series([None, "high"]), 'holds "high", but a score'),
        (SCORE, np.array(["2024-01-01"], "datetime64[ns]"), 'holds "2024-01-01", but a score'),
        (SCORE, np.array([1 + 2j]), r"complex number \(1\+2j\)"),
        (TRUTH, [1 + 2j], r"complex number \(1\+2j\)"),
    ],
)
def test_bad_input_names_fault_value_and_fix(column, data, message):
    with pytest.raises(InputError, match=message):
        read(column, data)


def test_unequal_lengths():
    with pytest.raises(InputError, match='"y" has length 3, but "s" has length 2'):
        read_arrays({TRUTH: [0, 1, 1], SCORE: [0.1, 0.2]})


def test_pandas_indexes_must_agree():
    truth = pd.Series([0, 1, 1], index=[5, 6, 7])
    with pytest.raises(InputError, match=r"different pandas indexes: 6 and 7 in row 1.*to_numpy"):
        read_arrays({TRUTH: truth, PREDICTION: truth.loc[[5, 7, 6]]})
    with pytest.raises(InputError, match='indexes: 5 and "5" in row 0'):
        read_arrays({TRUTH: truth, PREDICTION: truth.rename(index=str)})
    read_arrays({TRUTH: truth, PREDICTION: truth.set_axis(range(5, 8)), SCORE: [1, 2, 3]})


@pytest.mark.parametrize("container", [np.asarray, list, pl.Series, pd.Categorical])
def test_scores_given_as_labels_point_to_the_score_option(container):
    scores = container(np.random.default_rng(0).random(10_001))
    with command_line_wording(), pytest.raises(InputError, match=r"more than 10,000.*--score"):
        read(PREDICTION, scores)


@pytest.mark.parametrize("container", [np.array, list, pl.Series, pa.array, pd.Series])
def test_groups_have_a_limit_and_ids_have_none(container):
    names = [f"n{number}" for number in range(10_001)]
    with pytest.raises(InputError, match=r"more than 10,000 different values.*by= needs"):
        read(BY, container(names))
    assert read(BY, container(names[:-1])) == names[:-1]
    assert read(ID, container(names)) == names


def test_unused_categories_do_not_count():
    assert read(TRUTH, pd.Categorical([7, None], categories=range(20_000))) == [7, None]


def test_locate_gives_the_first_row():
    weight = Column("w", "weight")
    tally = read_arrays({TRUTH: ["a", "b", None], SCORE: [1, None, 0], weight: [1.0, 1.0, -2.0]})
    assert tally.locate(TRUTH, "b") == tally.locate(SCORE, None) == "row 1 (counting from 0)"
    for column, value in [(TRUTH, None), (weight, -2), (SCORE, 0)]:
        assert tally.locate(column, value) == "row 2 (counting from 0)"
    assert tally.locate(TRUTH, "c") is tally.locate(weight, None) is None


def test_no_dataframe_library_is_imported():
    code = """
import sys
from sensspec.sources.frames import read_frame
from sensspec.sources.request import Column, Request
request = Request((Column("y", "truth"), Column("s", "score")))
read_frame({"y": ["a", None], "s": [1, None]}, request)
assert not {"pandas", "polars", "pyarrow", "narwhals", "duckdb"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
