"""Paired and unpaired differences against R."""

import numpy as np
import pandas as pd

import sensspec
from tests.reference.loading import cases

CALLS = {
    "both_positive": (1, 1),
    "only_a_positive": (1, 0),
    "only_b_positive": (0, 1),
    "both_negative": (0, 0),
}


def differences(result):
    return result.differences[0].measures


def paired(case):
    sides = {1: case.input["diseased"], 0: case.input["non_diseased"]}
    rows = [(truth, *CALLS[kind], n) for truth, side in sides.items() for kind, n in side.items()]
    truth, a, b, times = np.array(rows).T
    return differences(
        sensspec.compare(truth, {"a": a, "b": b}, frequency=times, **case.given("level"))
    )


def unpaired(case):
    tables = {name: sensspec.TwoByTwo(**case.input[name]) for name in "ab"}
    return differences(sensspec.compare(tables, **case.given("level")))


@cases("paired", "paired_difference", third_party=True, where=lambda x: x["method"] == "tango")
def test_tango(case):
    for name, expected in case.expected.items():
        case.assert_interval(paired(case)[name], expected)


@cases("paired", "mcnemar_asymptotic", third_party=True)
def test_mcnemar(case):
    for name, expected in case.expected.items():
        # With no discordant pairs R gives no p-value, and we give 1.
        assert paired(case)[name].p == case.near(1 if expected["p"] is None else expected["p"])


@cases("paired", "mcnemar_exact", third_party=True)
def test_exact_mcnemar(case):
    for name, expected in case.expected.items():
        assert paired(case)[name].p_exact == case.near(expected["p_exact"])


@cases("paired", "delong_paired", third_party=True)
def test_paired_delong(case):
    found = differences(sensspec.compare(**case.columns, **case.given("level")))["auc"]
    case.assert_interval(found, case.expected["difference"])
    assert found.p == case.near(case.expected["p"])


@cases("unpaired", "unpaired_difference")
def test_miettinen_nurminen(case):
    for name, expected in case.expected.items():
        case.assert_interval(unpaired(case)[name], expected)


@cases("unpaired", "fisher_exact")
def test_fisher(case):
    for name, expected in case.expected.items():
        assert unpaired(case)[name].p_exact == case.near(expected["p"])


@cases("unpaired", "delong_unpaired", third_party=True)
def test_unpaired_delong(case):
    frame, group = pd.read_csv(case.input["data"]), case.input["group"]
    curves = {
        name: sensspec.roc(**case.columns | {"data": frame[frame[group] == case.input[name]]})
        for name in "ab"
    }
    found = differences(sensspec.compare(curves, auc_interval="delong"))["auc"]
    assert found.value == case.near(case.expected["auc_a"] - case.expected["auc_b"])
    assert found.p == case.near(case.expected["p_normal"])
    by_group = sensspec.report(**case.columns, by=group, auc_interval="delong")
    assert by_group.group_differences["auc"].p == case.near(case.expected["p_normal"])
