import math
import tomllib
from pathlib import Path

import pytest

from tests.reference.loading import ELSEWHERE

CASES = tomllib.loads(Path(__file__).with_name("cases.toml").read_text())["case"]
each_case = pytest.mark.parametrize("case", CASES, ids=[case["id"] for case in CASES])


def at(found, path):
    for step in path.split("."):
        found = found[int(step)] if isinstance(found, list) else found[step]
    return found


def run_case(run, case, flags):
    if "DATA/" in case["run"] and not ELSEWHERE.is_dir():
        pytest.skip("needs third-party data: set SENSSPEC_REFERENCE")
    for name, content in case.get("files", {}).items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(content)
    return run(f"{case['run']} {flags}".replace("DATA/", f"{ELSEWHERE}/data/"), case.get("csv"))


def assert_matches(found, path, expected):
    found = at(found, path)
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
    ran = run_case(run, case, "--json")
    if ran.status == 2 and "or_error" in case:
        case = {"error": case["or_error"]}
    assert ran.status == (2 if "error" in case else case.get("exit", 0)), ran.err
    for word in case.get("error", ()):
        assert word.lower() in ran.err.lower()
        assert not ran.out
    for path, expected in case.get("expect", {}).items():
        assert_matches(ran.json, path, expected)
    for path, floor in case.get("above", {}).items():
        assert at(ran.json, path) > floor
    for path, ceiling in case.get("below", {}).items():
        assert at(ran.json, path) < ceiling
    for code in (*case.get("warns", ()), *case.get("quiet", ())):
        warned = code in [warning["code"] for warning in ran.json["warnings"]]
        assert warned == (code in case.get("warns", ())), code


@pytest.mark.parametrize(
    "case", [c for c in CASES if not c.keys() & {"error", "or_error"}], ids=lambda c: c["id"]
)
@pytest.mark.slow
def test_screen_fits_and_text_files_are_saved(case, run):
    ran = run_case(run, case, "--out r.csv --out r.md")
    assert ran.status == case.get("exit", 0), ran.err
    assert max(map(len, ran.out.splitlines())) <= 80
    words = " ".join(ran.out.lower().split())
    assert all(each.lower() in words for each in case.get("shows", ()))
    assert not any(each.lower() in words for each in case.get("hides", ()))
    assert "nan" not in ran.out.lower().split()
    is_listing = case["run"].startswith("errors")
    columns = "kind,row,truth," if is_listing else "model,group,label,threshold,measure,value,"
    assert Path("r.csv").read_text().startswith(columns)
    assert Path("r.md").read_text().startswith("#")
