"""Changes and alarms on logs whose counts are set by hand."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import sensspec
from sensspec import InputError
from sensspec.stats.change import effective_size
from sensspec.stats.estimate import Estimate

SUNDAYS = pd.date_range("2026-01-04", periods=200, freq="7D").strftime("%Y-%m-%d")


def log(caught, labelled=None):
    """A week for each count of 200 positives caught. The weeks after `labelled` have no truth."""
    rows = [
        (day, truth if labelled is None or week < labelled else None, called, count)
        for week, (day, hits) in enumerate(zip(SUNDAYS, caught, strict=False))
        for truth, called, count in ((1, 1, hits), (1, 0, 200 - hits), (0, 1, 40), (0, 0, 760))
    ]
    return pd.DataFrame(rows, columns=["day", "y", "p", "n"])


def run(job, data, **more):
    return job(
        **{"truth": "y", "prediction": "p", "frequency": "n", "by": "day:week"} | more, data=data
    )


STEADY = [180, 184, 177, 181, 178] * 2
FALLING = [*STEADY, 140, 144, 137, 141, 138, 140]


def test_a_report_dates_a_fall_and_pools_each_side():
    found = run(sensspec.report, log(FALLING))
    change = found.changes["sensitivity"]
    assert (change.since, change.earliest, change.latest) == ("2026-W11",) * 3
    assert (change.before.value, change.after.value) == pytest.approx((0.9, 0.7))
    assert found.changes["specificity"].since is None
    assert "fell from 90.0%" in " ".join(str(found).split())


def test_one_bad_week_is_no_change_and_is_named_also_beside_one():
    alone = run(sensspec.report, log([*STEADY, 120, *STEADY]))
    assert alone.changes["sensitivity"].since is None
    assert 'worse in week "2026-W11"' in " ".join(str(alone).split())
    both = run(sensspec.report, log([*STEADY, 150, *STEADY, *[120] * 12]))
    assert both.changes["sensitivity"].since == "2026-W22"
    assert 'worse in week "2026-W11"' in " ".join(str(both).split())


@pytest.mark.parametrize(
    "aim", [{"min_sensitivity": 0.88}, {"margin": 0.03}, {"require": "fnr<=12%"}]
)
def test_an_alarm_is_the_one_that_a_weekly_job_would_first_have_raised(aim):
    (alarm,) = run(sensspec.monitor, log(FALLING), **aim).alarms
    week = int(alarm.at[-2:])
    verdicts = [run(sensspec.monitor, log(FALLING[:x]), **aim).verdict for x in (week - 1, week)]
    assert verdicts == ["ok", "alarm"] and alarm.since == "2026-W11"
    assert abs(alarm.after.value - alarm.before.value) == pytest.approx(0.2)


def test_a_fall_within_the_margin_and_a_rise_raise_no_alarm():
    assert run(sensspec.monitor, log(FALLING), margin=0.25).verdict == "ok"
    assert run(sensspec.monitor, log(FALLING[::-1]), margin=0).verdict == "ok"


def test_an_alarm_stays_on_until_the_horizon_has_passed_it():
    repaired = log([*FALLING, *STEADY * 3])
    found = run(sensspec.monitor, repaired, min_sensitivity=0.88)
    assert (found.verdict, found.alarms[0].until) == ("alarm", "2026-W16")
    later = run(sensspec.monitor, repaired, min_sensitivity=0.88, horizon=30)
    assert later.verdict == "ok" and sum(x.judged for x in later.periods) == 30


def test_late_labels_give_no_all_clear_unless_they_are_waited_for():
    late = log(STEADY, labelled=8)
    found = run(sensspec.monitor, late, margin=0.03)
    assert (found.verdict, [x.code for x in found.warnings]) == (
        "inconclusive",
        ["periods_unjudged"],
    )
    waited = run(sensspec.monitor, late, margin=0.03, wait=14)
    assert waited.verdict == "ok" and [x.judged for x in waited.periods] == [True] * 8 + [False] * 2
    assert run(sensspec.monitor, late, margin=0.03, wait=7).verdict == "inconclusive"


def test_a_period_that_is_not_over_is_not_judged():
    rows = log([*STEADY, 0]).replace({SUNDAYS[10]: "2026-03-14"})  # a Saturday
    found = run(sensspec.monitor, rows, min_sensitivity=0.88)
    assert found.verdict == "ok" and not found.periods[-1].judged


@pytest.mark.parametrize("caught", [[*STEADY, *[20] * 8], [*[20] * 10, *STEADY]])
def test_without_a_truth_the_flagged_share_is_watched_both_ways(caught):
    found = run(sensspec.monitor, log(caught), truth=None)
    assert (found.alarms[0].measure, found.alarms[0].since) == ("flagged_share", "2026-W11")
    assert "not accuracy" in " ".join(str(found).split())
    shown = run(sensspec.report, log(caught), truth=None, show="flagged_share")
    assert list(shown.measures) == ["flagged_share"] and shown.counts is None
    assert shown.measures.flagged_share.value == pytest.approx((np.mean(caught) + 40) / 1000)


@pytest.mark.slow
def test_groups_joins_lazy_frames_and_a_saved_result_agree(tmp_path):
    rows = pd.concat([log(FALLING).assign(g="a"), log(STEADY + STEADY[:6]).assign(g="b")])
    rows["id"], given = range(len(rows)), {"by": ["day:week", "g"], "margin": 0.03}
    found = run(sensspec.monitor, rows, **given)
    assert {"g": "a"} in [x.by for x in found.alarms] and {"g": "b"} not in [
        x.by for x in found.alarms
    ]
    lazy = run(sensspec.monitor, pl.from_pandas(rows).lazy(), **given)
    joined = run(
        sensspec.monitor, rows.drop(columns="y"), truth_data=rows[["id", "y"]], id="id", **given
    )
    found.save(tmp_path / "found.json")
    assert (
        lazy.alarms
        == joined.alarms
        == found.alarms
        == sensspec.load(tmp_path / "found.json").alarms
    )


def test_several_classes_are_watched_with_and_without_a_truth():
    rows = log(FALLING).replace({"y": {0: "a", 1: "b"}, "p": {0: "a", 1: "b"}})
    rows = pd.concat([rows, pd.DataFrame({"day": SUNDAYS[:16], "y": "c", "p": "c", "n": 100})])
    assert [x.label for x in run(sensspec.monitor, rows, min_sensitivity=0.88).alarms] == ["b"]
    assert {x.label for x in run(sensspec.monitor, rows, truth=None).watched} == {"a", "b", "c"}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "what would call for an alarm"),
        ({"margin": 0.1, "by": "day"}, "a column of dates and a period"),
        ({"require": "lr_positive>=2"}, "no greatest value"),
        ({"truth": None, "min_sensitivity": 0.9}, "needs the true results"),
        ({"margin": 0.1, "horizon": 5_000}, "from 2 to 1,000"),
    ],
)
def test_what_cannot_be_watched_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        run(sensspec.monitor, log(STEADY), **given)


@pytest.mark.parametrize(("hits", "cases"), [(0, 12), (45, 50), (700, 700)])
def test_the_effective_size_of_wilsons_interval_is_its_number_of_cases(hits, cases):
    limits = stats.binomtest(hits, cases).proportion_ci(method="wilson")
    assert effective_size(Estimate(hits / cases, *limits, 0.95), (0, 1)) == pytest.approx(cases)
