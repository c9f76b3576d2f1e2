import pytest

from tests.reading.observing import judged_against_itself


@pytest.fixture(autouse=True)
def one_column_will_do():
    with judged_against_itself():
        yield
