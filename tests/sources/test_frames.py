import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from sensspec.errors import InputError
from sensspec.sources.frames import read_frame
from tests.engines.samples import entries, request

COLUMNS = {"outcome": ["a", None], "^s.*$": [0.5, 0.25], "unused": [[1], [2, 3]]}


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
def test_a_frame_in_memory_is_its_own_tally(frame):
    asked = request(truth="outcome", by="outcome", score="^s.*$")
    tally = read_frame(frame(COLUMNS), asked)
    assert tally.rows is None
    assert [entries(tally, c) for c in asked.columns] == [["a", None], ["a", None], [0.5, 0.25]]


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_a_missing_column_suggests_the_nearest(frame):
    with pytest.raises(InputError, match=r'no column "Outcome". Did you mean "outcome"\? Its col'):
        read_frame(frame(COLUMNS), request(truth="Outcome"))


def test_only_a_wanted_column_must_not_appear_twice():
    names = ["y", "s", "s"]
    for frame in (pd.DataFrame([[1, 2, 3]], columns=names), pa.table([[1], [2], [3]], names=names)):
        read_frame(frame, request(truth="y"))
        with pytest.raises(InputError, match='has 2 columns called "s"'):
            read_frame(frame, request(score="s"))


def test_numbered_columns_match_as_text():
    asked = request(score="1")
    assert entries(read_frame(pd.DataFrame([[5, 6]]), asked), asked.columns[0]) == [6]


@pytest.mark.parametrize("data", [[1, 2], np.zeros((2, 2)), pd.Series([1]), 3])
def test_anything_else_is_refused(data):
    with pytest.raises(InputError, match=f"data= is a {type(data).__name__}, which has no named"):
        read_frame(data, request(truth="y"))
