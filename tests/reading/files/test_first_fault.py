"""However a long file is shared out for reading, it is judged in the order of its lines."""

import pytest

ROWS = "1,0.123456789\n0,0.5\n"
FAULTS = {"0,low\n": "is not a number", "0,0,2\n": "has 3 cells"}


@pytest.mark.parametrize(("first", "second"), [list(FAULTS), list(FAULTS)[::-1]])
@pytest.mark.parametrize("between", [30_000, 60_000])
@pytest.mark.slow
def test_the_earlier_of_two_faults_is_reported(refusal, first, second, between):
    message = refusal("y,s\n" + ROWS * 150_000 + first + ROWS * between + second + ROWS)
    assert "a.csv, line 300002" in message
    assert FAULTS[first] in message
