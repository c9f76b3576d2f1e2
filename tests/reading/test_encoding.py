"""Each short cut to codes, against the plain way: reading the values one by one."""

from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest

import sensspec
from tests.reading.observing import peak_bytes

SIZE = 2 * 2**16 + 17  # long columns are coded in blocks


def assert_read_as(column, values):
    """Each row's prediction names the value that it should have, so the matrix pairs the two."""
    names = {value: f"is {value!r}" for value in dict.fromkeys(values)}
    said = pd.Categorical([names[value] for value in values])
    labels = [*(value for value in names if value is not None), *names.values()]
    matrix = sensspec.confusion_matrix(column, said, labels=labels, missing="drop")
    expected = {(v, names[v], rows) for v, rows in Counter(values).items() if v is not None}
    assert set(matrix.confusions(len(values))) == expected


def plainly(array):
    return [None if value != value else value for value in array.tolist()]


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        ([0, 1], "int64"),
        ([-1, 1], "int64"),
        ([-128, 127], "int8"),
        ([0, 255], "uint8"),
        ([0, 256], "int32"),
        ([-1, 255], "int64"),
        ([1000, 1003, 1255], ">i4"),
        ([-(2**63), 2**63 - 1], "int64"),
        ([2**64 - 2, 2**64 - 1], "uint64"),
        (range(0, 3000, 3), "int64"),
        ([0, 1, -1], "float16"),
        ([0, 1, 0.5], "float32"),
        ([0, 1, np.nan], "float64"),
        ([0, 1e300, np.inf], "float64"),
        ([False, True], "bool"),
        (["ham", "spam", "spa"], "str"),
        (["ham", "spam", None], "object"),
        ([f"class {n}" for n in range(300)], "str"),
        ([f"class {n}" for n in range(300)], "object"),
    ],
)
@pytest.mark.parametrize("order", ["mixed", "sorted", "rare"])
@pytest.mark.filterwarnings("error")
@pytest.mark.slow
def test_codes_give_the_values_back(values, dtype, order):
    picks = np.random.default_rng(0).integers(len(values) - (order == "rare"), size=SIZE)
    if order == "sorted":
        picks.sort()
    if order == "rare":
        picks[-2] = len(values) - 1
    array = np.array(values, dtype)[picks]
    array.flags.writeable = False
    assert_read_as(array, plainly(array))


def test_equal_strings_at_different_addresses():
    array = np.array(["ham", "spam"] * 1000).astype(object)
    assert_read_as(array, array.tolist())


def test_every_nan_object_is_the_same_missing_value():
    array = np.array(["a", *np.full(20_000, np.nan).tolist()], dtype=object)
    assert_read_as(array, plainly(array))


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_a_polars_label_that_the_sample_misses(dtype):
    labels = ["ham"] * 5000
    labels[1:3] = "spam", None
    assert_read_as(pl.Series(labels, dtype=dtype), labels)


@pytest.mark.parametrize("count", [1, 254, 255, 256, 257])
def test_the_missing_code_never_wraps_onto_a_value(count):
    values = list(range(count))
    assert_read_as(pd.Categorical.from_codes(np.arange(count), values), values)
    assert_read_as(pd.Categorical.from_codes(np.arange(-1, count), values), [None, *values])


@pytest.mark.parametrize(("labels", "working"), [([0, 1, 1], 0), ([10**9, 1, 1], 8)])
def test_few_labels_take_one_byte_a_row(labels, working):
    """Labels far apart also need `working` bytes a row, while one column is being coded."""
    column = np.tile(labels, 400_000)
    peak = peak_bytes(sensspec.confusion_matrix, "y", "y", data={"y": column})
    assert peak / len(column) < 2 + working + 0.9
