"""A program written against a release keeps working. These pins show change, not correctness."""

import json
import runpy
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

import pytest

HERE = Path(__file__).parent
PINNING = runpy.run_path(str(HERE / "pinning.py"))
SURFACES = sorted(HERE.glob("*/surface.json"))
SAVED = sorted(set(HERE.glob("*/*.json")) - set(SURFACES))
PROSE = ("note", "guaranteed_note")
UNCERTAINTY = (".lower", ".upper", ".method", ".p", ".p_adjusted", ".worse")

outcome = cache(PINNING["outcome"])


def named(path):
    return f"{path.parent.name}-{path.stem}"


def near(value):
    return pytest.approx(value, rel=1e-8, abs=1e-12) if isinstance(value, float) else value


def changes(old, new, path=""):
    """The paths at which `new` lacks, or differs from, what `old` holds."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key not in new:
                yield f"{path}{key} is gone"
            elif key == "warnings":
                lost = {each["code"] for each in value} - {each["code"] for each in new[key]}
                yield from (f"{path}warnings.{code}" for code in lost)
            elif key not in PROSE:
                yield from changes(value, new[key], f"{path}{key}.")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        yield from changes(dict(enumerate(old)), dict(enumerate(new)), path)
    elif type(old) is not type(new) or new != near(old):
        yield path.removesuffix(".")


@pytest.mark.parametrize("saved", SURFACES, ids=named)
def test_names_parameters_and_flags_remain(saved):
    now = PINNING["surface"]()
    released = json.loads(saved.read_text())
    # With a default, this takes every call that it took when it was required.
    released["sensspec.confusion_matrix"]["prediction"] = "position 1, default None"
    assert list(changes(released, now)) == []
    added = [how for name in released for p, how in now[name].items() if p not in released[name]]
    assert not [how for how in added if how.endswith("required")]


@pytest.mark.parametrize("saved", SAVED, ids=named)
def test_a_saved_run_gives_the_same_result(saved):
    run = PINNING["RUNS"][saved.stem]
    if "DATA/" in run["run"] and not PINNING["THIRD_PARTY"].is_dir():
        pytest.skip("needs third-party data: set SENSSPEC_REFERENCE")
    old, new = json.loads(saved.read_text()), outcome(saved.stem)
    assert new["status"] == old["status"]
    assert new["csv_columns"][: len(old["csv_columns"])] == old["csv_columns"]
    assert set(new["csv_measures"]) >= set(old["csv_measures"])
    if replaced := run.get("replaced", {}).get(saved.parent.name):
        by_name = outcome(saved.stem, replaced["flags"])
        moved = changes(by_name["json"], new["json"])
        assert [path for path in moved if not path.endswith(UNCERTAINTY)] == []
        new = by_name
    changed = list(changes(old["json"], new["json"]))
    reasons = run.get("corrected", {}).get(saved.parent.name, {})
    assert [path for path in changed if not any(fnmatchcase(path, p) for p in reasons)] == []
    assert [p for p in reasons if not any(fnmatchcase(path, p) for path in changed)] == []


@pytest.mark.parametrize(
    ("new", "found"),
    [
        ({"a": [1.0, {"b": None}], "c": 0}, []),
        ({"a": [1.001, {"b": None}]}, ["a.0"]),
        ({"a": [1.0, {"b": 0.5}]}, ["a.1.b"]),
        ({"a": [1.0, {}]}, ["a.1.b is gone"]),
        ({"a": [1.0]}, ["a"]),
    ],
)
def test_a_change_is_noticed_and_an_addition_is_not(new, found):
    assert list(changes({"a": [1.0, {"b": None}]}, new)) == found
