"""The lock, the changelog and the test settings agree with the package."""

import re
import tomllib
import warnings

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import sensspec
from tests.conftest import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
LOCK = (ROOT / "requirements.lock").read_text("utf-8")


def test_the_lock_holds_every_dependency_within_its_range():
    extras = PROJECT["project"]["optional-dependencies"]
    declared = [*PROJECT["project"]["dependencies"], *PROJECT["dependency-groups"]["tools"]]
    declared += [each for name, listed in extras.items() if name != "bench" for each in listed]
    for each in map(Requirement, [*declared, *PROJECT["build-system"]["requires"]]):
        if each.name != "sensspec":
            versions = re.findall(rf"^{canonicalize_name(each.name)}==(\S+)", LOCK, re.M)
            assert versions, f"{each.name} is not locked: run `make lock`"
            assert all(version in each.specifier for version in versions), each


def test_the_lock_names_no_registry():
    assert "://" not in LOCK and "index" not in LOCK


def test_the_changelog_starts_with_this_version():
    versions = re.findall(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text("utf-8"), re.M)
    assert versions[0] == sensspec.__version__


@pytest.mark.parametrize("kind", [DeprecationWarning, PendingDeprecationWarning, FutureWarning])
def test_a_deprecated_call_of_ours_fails_the_tests(kind):
    with pytest.raises(kind):
        warnings.warn_explicit("it will change", kind, "workbook.py", 1, module="sensspec.data")
