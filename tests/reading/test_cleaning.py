import math

import numpy as np
import pytest

from sensspec import InputError, TwoByTwo, report, two_by_two


@pytest.mark.parametrize("column", ["truth", "score", "weight", "frequency", "cluster"])
def test_a_missing_value_stops_or_is_dropped_and_counted(column):
    columns = {name: [1, 2, 3] for name in ("score", "weight", "frequency", "cluster")}
    columns["truth"] = [0, 1, 1]
    columns[column][2] = None
    with pytest.raises(InputError, match=r'no value in 1 of 3 rows.*row 2.*missing="drop"'):
        report(**columns)
    result = report(**columns, missing="drop")
    assert (result.input.rows, result.input.used, result.input.dropped) == (3, 2, 1)
    assert "1 of 3 rows" in str(result)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("weight", -1),
        ("weight", math.inf),
        ("frequency", -1),
        ("frequency", 0.5),
        ("frequency", math.inf),
    ],
)
def test_bad_amounts_are_named_and_never_dropped(name, value):
    with pytest.raises(InputError, match=f"holds {value}"):
        two_by_two([0, 1], [0, 1], missing="drop", **{name: [1, value]})


@pytest.mark.parametrize("name", ["weight", "frequency"])
def test_a_row_that_counts_zero_is_no_row(name):
    extra = report([0, 1, 1, 7], [0, 1, 0, None], cluster=[1, 2, 3, 4], **{name: [1, 2, 3, 0]})
    plain = report([0, 1, 1], [0, 1, 0], cluster=[1, 2, 3], **{name: [1, 2, 3]})
    assert extra.measures == plain.measures
    assert (extra.input.rows, extra.input.used, extra.input.zero_weight) == (4, 3, 1)


def test_frequencies_with_weights_equal_repeated_rows():
    truth, said, weight, times = [0, 1, 1], [0, 1, 0], [0.5, 2, 3], [3, 2, 4]
    truths, saids, weights = (np.repeat(column, times) for column in (truth, said, weight))
    assert two_by_two(truth, said, weight=weight, frequency=times) == two_by_two(
        truths, saids, weight=weights
    )


def test_long_columns_are_counted_across_blocks():
    rng = np.random.default_rng(0)
    truth, said = rng.random((2, 600_001)) < 0.3
    cells = [int((t & s).sum()) for s in (said, ~said) for t in (truth, ~truth)]
    assert two_by_two(truth, said) == TwoByTwo(
        **dict(zip(("tp", "fp", "fn", "tn"), cells, strict=True))
    )


@pytest.mark.parametrize("keywords", [{"weight": [0, 0]}, {"frequency": [2**53, 1]}])
def test_nothing_left_or_too_much(keywords):
    with pytest.raises(InputError, match=r"is left|limit"):
        two_by_two([0, 1], [0, 1], **keywords)
