import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import sensspec
from sensspec import InputError
from tests.reading.observing import positives, scored

COLUMNS = {"outcome": ["a", None], "^s.*$": [0.5, 0.25], "unused": [[1], [2, 3]]}


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
def test_a_frame_in_memory(frame):
    data = frame(COLUMNS)
    assert scored(data, "outcome", "^s.*$") == {("a", 0.5): 1, (None, 0.25): 1}
    how = {"data": data, "score": "^s.*$", "by": "outcome"}
    groups = sensspec.report("^s.*$", positive=0.5, threshold=0.5, **how).groups
    found = [(group.by["outcome"], group.counts.tp, group.counts.tn) for group in groups]
    assert found == [("a", 1, 0), (None, 0, 1)]
    with pytest.raises(InputError, match=r'"outcome" has no value .*first at row 1 '):
        sensspec.report("outcome", **how)


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_a_missing_column_suggests_the_nearest(frame):
    with pytest.raises(InputError, match=r'no column "Outcome". Did you mean "outcome"\? Its col'):
        sensspec.roc("Outcome", "^s.*$", data=frame(COLUMNS))


def test_only_a_wanted_column_must_not_appear_twice():
    names = ["y", "s", "s"]
    for frame in (pd.DataFrame([[1, 2, 3]], columns=names), pa.table([[1], [2], [3]], names=names)):
        assert sensspec.two_by_two("y", "y", data=frame).tp == 1
        with pytest.raises(InputError, match='has 2 columns called "s"'):
            sensspec.roc("y", "s", data=frame)


def test_numbered_columns_match_as_text():
    assert positives(sensspec.roc("0", "1", data=pd.DataFrame([[5, 6]]), positive=5)) == [6]


@pytest.mark.parametrize("data", [[1, 2], np.zeros((2, 2)), pd.Series([1]), 3])
def test_anything_else_is_refused(data):
    with pytest.raises(InputError, match=f"data= is a {type(data).__name__}, which has no named"):
        sensspec.two_by_two("y", "y", data=data)
