import math
import tomllib
from pathlib import Path

import pytest

CASES = tomllib.loads(Path(__file__).with_name("cases.toml").read_text())["case"]
each_case = pytest.mark.parametrize("case", CASES, ids=[case["id"] for case in CASES])


def assert_matches(found, path, expected):
    for step in path.split("."):
        found = found[int(step)] if isinstance(found, list) else found[step]
    if isinstance(expected, dict):
        for inner, value in expected.items():
            assert_matches(found, inner, value)
    elif isinstance(expected, str | bool):
        assert found == expected, path
    elif math.isnan(expected):
        assert found is None, path
    else:
        assert found == ("Infinity" if math.isinf(expected) else pytest.approx(expected, abs=1e-5))


@each_case
def test_json(case, run):
    ran = run(case["run"] + " --json", case.get("csv"))
    assert ran.status == (2 if "error" in case else case.get("exit", 0)), ran.err
    for word in case.get("error", ()):
        assert word.lower() in ran.err.lower()
        assert not ran.out
    for path, expected in case.get("expect", {}).items():
        assert_matches(ran.json, path, expected)
    for code in case.get("warns", ()):
        assert code in [warning["code"] for warning in ran.json["warnings"]]


@pytest.mark.parametrize("case", [c for c in CASES if "error" not in c], ids=lambda c: c["id"])
def test_screen_fits_and_text_files_are_saved(case, run):
    ran = run(case["run"] + " --out r.csv --out r.md", case.get("csv"))
    assert ran.status == case.get("exit", 0), ran.err
    assert max(map(len, ran.out.splitlines())) <= 80
    assert "nan" not in ran.out.lower().split()
    assert Path("r.csv").read_text().startswith("model,group,label,threshold,measure,value,")
    assert Path("r.md").read_text().startswith("#")
