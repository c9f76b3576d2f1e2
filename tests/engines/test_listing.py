"""A lazy frame lists the same errors as its rows in memory, but has no row numbers."""

from collections import Counter

import pytest

import sensspec

SHOWN = ["patient", "site", "day"]
SICK = {"truth": "truth", "positive": "sick"}
CALLS = {
    "scores": {**SICK, "score": "score", "threshold": 0.5, "weight": "weight", "slice": "kind"},
    "labels": {
        "truth": "is_sick",
        "prediction": "flag",
        "frequency": "times",
        "where": "day>2024-02-29",
    },
    "classes": {"truth": "site", "prediction": "site_called", "cluster": "huge", "slice": "narrow"},
}


def listed(data, name, **more):
    return sensspec.list_errors(data=data, column=SHOWN, missing="drop", **CALLS[name], **more)


def contents(result):
    return Counter((x.kind, x.truth, x.score, x.cases, *x.columns.values()) for x in result.errors)


@pytest.mark.parametrize("name", CALLS)
def test_errors_on_an_engine(lazy, table, name):
    expected, found, first = listed(table, name), listed(lazy, name), listed(lazy, name, top=4)
    assert contents(found) == contents(expected)
    assert (found.totals, found.slices_tried) == (expected.totals, expected.slices_tried)
    assert {each.row for each in found.errors} == {None}
    assert contents(first) <= contents(expected)
    worst = listed(table, name, top=4).errors
    assert [(x.kind, x.score) for x in first.errors] == [(x.kind, x.score) for x in worst]
