import math
import pickle

import numpy as np
import pytest

import sensspec
from sensspec import InputError, TwoByTwo
from sensspec.counts.table import Table
from sensspec.design.sample import Sample
from sensspec.measures.catalogue import OF_TABLE, measure_named
from sensspec.measures.measure import expected_cost
from sensspec.measures.settings import Settings
from sensspec.tables.two_by_two import public_table, unwrap_table

TABLE = TwoByTwo(tp=45, fp=15, fn=5, tn=135)


def weighted(factor=1.0):
    return sensspec.two_by_two([1, 1, 0, 0], [1, 0, 1, 0], weight=np.array([1, 2, 3, 4]) * factor)


WORKED_BY_HAND = {
    "sensitivity": 45 / 50,
    "specificity": 135 / 150,
    "ppv": 45 / 60,
    "npv": 135 / 140,
    "fpr": 15 / 150,
    "fnr": 5 / 50,
    "fdr": 15 / 60,
    "false_omission_rate": 5 / 140,
    "accuracy": 180 / 200,
    "balanced_accuracy": 0.9,
    "prevalence": 50 / 200,
    "flagged_share": 60 / 200,
    "f1": 90 / 110,
    "f2": 5 * 0.75 * 0.9 / (4 * 0.75 + 0.9),
    "iou": 45 / 65,
    "mcc": 6000 / (60 * 50 * 150 * 140) ** 0.5,
    "kappa": (0.9 - 0.6) / (1 - 0.6),
    "youden": 0.8,
    "corner_distance": 0.02**0.5,
    "lr_positive": 0.9 / 0.1,
    "lr_negative": 0.1 / 0.9,
    "dor": 81,
}


@pytest.mark.parametrize("name", OF_TABLE)
def test_each_measure_against_plain_arithmetic(name):
    assert getattr(TABLE, name)().value == pytest.approx(WORKED_BY_HAND[name], rel=1e-14)
    assert OF_TABLE[name].of([45, 15, 5, 135]) == pytest.approx(WORKED_BY_HAND[name], rel=1e-14)


def test_tables_add():
    assert TwoByTwo(tp=46, fp=17, fn=8, tn=139) == TABLE + TwoByTwo(tp=1, fp=2, fn=3, tn=4)
    assert sum([TABLE, TABLE]) == TwoByTwo(tp=90, fp=30, fn=10, tn=270)
    assert TwoByTwo(tp=45, fn=5) + TwoByTwo(tn=135, fp=15) == TABLE


def test_weights_are_part_of_a_table():
    assert weighted() == weighted()
    assert weighted() != weighted(2)
    assert weighted() != TwoByTwo(tp=1, fp=1, fn=1, tn=1)
    with pytest.raises(InputError, match="weighted"):
        weighted() + TABLE


@pytest.mark.parametrize("table", [TABLE, TwoByTwo(tn=63, fp=7), weighted()])
def test_pickling_keeps_a_table(table):
    copy = pickle.loads(pickle.dumps(table))
    assert (copy, hash(copy), copy.mcc()) == (table, hash(table), table.mcc())


def test_one_class_alone_defines_only_its_own_rates():
    table = TwoByTwo(tn=63, fp=7)
    defined = {name for name in OF_TABLE if not math.isnan(getattr(table, name)().value)}
    assert defined == {"specificity", "fpr"}
    assert table.ppv().note == "the positives were not counted"


def test_the_largest_counts_stay_exact():
    table = TwoByTwo(tp=2**52 + 1, fp=3, fn=1, tn=10**12 + 1)
    assert (table.tp, table.tn) == (2**52 + 1, 10**12 + 1)
    assert table.fnr().value == 1 / (2**52 + 2)
    assert table.sensitivity().denominator == 2**52 + 2
    with pytest.raises(InputError, match="counted exactly"):
        table + table


@pytest.mark.parametrize(
    "count", [-1, 0.5, math.nan, math.inf, True, "3", pytest.param(10**400, id="vast")]
)
def test_a_count_is_a_whole_number(count):
    with pytest.raises(InputError):
        TwoByTwo(tp=count, fp=1, fn=1, tn=1)


@pytest.mark.parametrize(
    "keywords", [{"level": 95}, {"level": 1}, {"interval": "wald"}, {"prevalence": 0}, {"seed": -1}]
)
def test_a_bad_setting_is_named(keywords):
    with pytest.raises(InputError, match=next(iter(keywords))):
        TABLE.f1(**keywords)


def test_expected_cost():
    cost = expected_cost(cost_fn=5, cost_fp=1)
    assert cost.estimate(unwrap_table(TABLE), Settings(), None).value == pytest.approx(
        (5 * 5 + 15) / 200
    )
    assert cost.estimate(unwrap_table(TABLE), Settings(), 0.02).value == pytest.approx(
        5 * 0.002 + 0.098
    )


def test_only_the_seed_changes_the_draws():
    assert TwoByTwo(tp=45, fp=15, fn=5, tn=135).f1() == TABLE.f1()
    assert TABLE.f1(seed=1).lower != TABLE.f1().lower


def test_names_are_forgiving_and_a_wrong_one_gets_a_hint():
    assert measure_named("False-Omission-Rate", OF_TABLE).name == "false_omission_rate"
    assert measure_named("recall", OF_TABLE).name == "sensitivity"
    with pytest.raises(InputError, match='Did you mean "specificity"'):
        measure_named("specifity", OF_TABLE)


@pytest.mark.parametrize("name", OF_TABLE)
def test_one_cluster_gives_a_value_without_an_interval(name):
    sample = Sample(np.array([4, 2, 1, 6]), cluster=np.zeros(4, int), clusters=1)
    found = getattr(public_table(Table(np.arange(4), sample)), name)()
    assert found.value == getattr(TwoByTwo(tp=4, fp=2, fn=1, tn=6), name)().value
    assert math.isnan(found.lower)
    assert "one cluster" in found.note


@pytest.mark.parametrize("name", OF_TABLE)
def test_copies_within_a_cluster_add_no_precision(name):
    cell = np.repeat(np.arange(4), [60, 30, 20, 90])
    sample = Sample(np.full(200, 50), cluster=np.arange(200), clusters=200)
    found = getattr(public_table(Table(cell, sample)), name)()
    alone = getattr(TwoByTwo(tp=60, fp=30, fn=20, tn=90), name)()
    assert found.upper - found.lower == pytest.approx(alone.upper - alone.lower, rel=0.12)
