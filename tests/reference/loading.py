"""The reference cases as test parameters. README.md describes them."""

import json
import math
import os
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ELSEWHERE = Path(os.environ.get("SENSSPEC_REFERENCE", HERE.parents[2] / "shared" / "reference"))


def cases(file, kind, *, third_party=False, where=lambda given: True):
    """Run a test on each case of a kind; with `third_party`, also those on borrowed data."""
    found = _read(HERE / "cases" / f"{file}.json", HERE)
    skipped = []
    if third_party and ELSEWHERE.is_dir():
        found += [
            case
            for case in _read(ELSEWHERE / f"{file}.json", ELSEWHERE)
            if "data" in case.input and not (HERE / "data" / case.input["data"].name).exists()
        ]
    elif third_party:
        skip = pytest.mark.skip(reason="needs third-party data: set SENSSPEC_REFERENCE")
        skipped = [pytest.param(None, id="third-party", marks=skip)]
    chosen = [pytest.param(c, id=c.id) for c in found if c.kind == kind and where(c.input)]
    assert chosen or skipped, f"{file} has no case of the kind {kind}"
    return pytest.mark.parametrize("case", chosen + skipped)


def _read(path, folder):
    listed = json.loads(path.read_text(encoding="utf-8")) if path.exists() else []
    return [Case(fields, folder) for fields in listed]


class Case:
    def __init__(self, fields, folder):
        self.id, self.kind, self.tolerance = fields["id"], fields["kind"], fields["tolerance"]
        self.input, self.expected = fields["input"], fields["expected"]
        if "data" in self.input:
            self.input["data"] = folder / self.input["data"]

    def given(self, *names):
        """The inputs of these names that the case has, as keywords."""
        return {name: self.input[name] for name in names if name in self.input}

    @property
    def columns(self):
        names = "data", "truth", "prediction", "score", "positive", "direction", "weight", "cluster"
        return self.given(*names, "strata")

    def near(self, expected):
        if isinstance(expected, list):
            return [self.near(each) for each in expected]
        number = math.nan if expected is None else float(expected)
        return pytest.approx(number, rel=self.tolerance, abs=self.tolerance, nan_ok=True)

    def assert_limits(self, estimate, expected):
        assert [estimate.lower, estimate.upper] == self.near([expected["lower"], expected["upper"]])

    def assert_interval(self, estimate, expected):
        assert estimate.value == self.near(expected["estimate"])
        self.assert_limits(estimate, expected)
