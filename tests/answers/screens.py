"""What a reader sees."""

import pytest

from tests.reference.loading import ELSEWHERE

DATA = ELSEWHERE / "data"
third_party = pytest.mark.skipif(
    not DATA.is_dir(), reason="needs third-party data: set SENSSPEC_REFERENCE"
)


def screen(result):
    return " ".join(str(result).split())


def finding(result):
    return screen(str(result).split("\n\n")[0])


def codes(result):
    return [warning.code for warning in result.warnings]
