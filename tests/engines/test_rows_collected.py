"""Every command does its work in the engine: few rows come back, and the result is as in memory."""

import datetime
import functools
import re

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import sensspec
from sensspec import InputError
from tests.engines.samples import assert_same, leaves

ROWS = 12_000
SCORED = {"truth": "y", "score": "s", "threshold": 0.5}
CALLED = {"truth": "y", "prediction": "call"}
JOINED = {"data": "outputs", "truth_data": "truths", "id": "id", "missing": "drop"}
GATE = {"data": "everything", "baseline": "last", "id": "id", "margin": 0.2}


@functools.cache
def tables():
    """Scores, amounts, times and IDs hardly repeat, so any that came back would be many."""
    rng = np.random.default_rng(3)
    y = rng.random(ROWS) < 0.2
    s, other = (1 / (1 + np.exp(1 - rng.normal(shift * y))) for shift in (2, 1))
    seconds = rng.integers(90 * 86_400, size=ROWS).astype("m8[s]")
    times = (np.datetime64("2026-01-01") + seconds).astype("M8[us]")
    animals, animal = np.array(["ant", "bee", "cat"]), rng.integers(3, size=ROWS)
    by_class = rng.random((3, ROWS)) + 0.5 * (np.arange(3)[:, None] == animal)

    def with_gaps(values, share=0.01):
        return pa.array(values, mask=rng.random(ROWS) < share)

    everything = pa.table(
        {
            "id": rng.permutation(ROWS) + 2**60,
            "user": [f"user {at}" for at in range(ROWS)],
            "y": y.astype(int),
            "reviewed": with_gaps(y.astype(int), 0.9),
            "s": s,
            "other": other,
            "call": (s >= 0.5).astype(int),
            "sure": np.maximum(s, 1 - s),
            "amount": with_gaps(np.where(rng.random(ROWS) < 0.02, -99, rng.lognormal(4, 1, ROWS))),
            "w": rng.uniform(1, 2, ROWS),
            "site": rng.choice(["north", "south"], ROWS),
            "time": with_gaps(times),
            "written": [str(time)[:19] for time in times],
            "animal": animals[animal],
            **{f"p_{name}": scores for name, scores in zip(animals, by_class, strict=True)},
        }
    )
    slipped = np.where(np.arange(ROWS) % 100 == 0, 1 - s, s)
    last = everything.select(["id", "y"]).append_column("s", pa.array(slipped))
    outputs = everything.select(["id", "s", "call", "amount", "site", "w"])[50:]
    nameless = outputs[:7].set_column(0, "id", pa.nulls(7, pa.int64()))
    return {
        "everything": everything,
        "outputs": pa.concat_tables([outputs, nameless]),
        "truths": everything.select(["id", "y", "site", "w", "user"])[:-80].sort_by("id"),
        "last": last.append_column("call", pa.array((slipped >= 0.5).astype(int))).sort_by("id"),
    }


@pytest.fixture(scope="session")
def frames(on_engine):
    """Dask holds integers with gaps as floats, which have too few digits for these IDs."""

    def with_text_ids(table):
        return table.set_column(0, "id", table["id"].cast(pa.string()))

    found = tables() | {name: with_text_ids(tables()[name]) for name in ["outputs"]}
    return {name: (table, on_engine(table)) for name, table in found.items()}


# The job, its keywords, and the most rows that it may collect: the product of its keys' values,
# and one for each question on the IDs or on whether a column has many values.
JOBS = {
    "report": ("report", CALLED, 4),
    "report at a step": ("report", {**SCORED, "resolution": 0.01}, 2 * 100),
    "bounds": ("report", {**CALLED, "where": ["amount>=20", "amount<500"], "na": -99}, 5 + 4),
    "days": ("report", {**CALLED, "where": "time>=2026-02-01"}, 91 + 4),
    "minutes": ("report", {**CALLED, "where": "time<=2026-02-01 12:30"}, 93 + 4),
    "days as text": ("report", {**CALLED, "where": "written<2026-03-01"}, 1 + 90 + 4),
    "a few among many": ("report", {**CALLED, "where": "user!=user 7,user 8"}, 1 + 3 + 4),
    "few eligible scores": ("report", {**SCORED, "where": "amount>1000"}, 3 + 40),
    "months": ("report", {**CALLED, "by": "time:month"}, 4 * 4),
    "weeks as text": ("report", {**CALLED, "by": "written:week"}, 4 * 90),
    "bands": ("report", {**CALLED, "by": "amount:30,100", "na": -99}, 4 * 5),
    "join": ("report", {**CALLED, **JOINED}, 1 + 4 + 3 * 2),
    "join of eligible rows": (
        "report",
        {**CALLED, **JOINED, "where": "amount>30", "by": "site", "weight": "w"},
        3 + 1 + 2 * (4 + 3 * 2 + 2) + 1,
    ),
    "partly verified": (
        "report",
        {**CALLED, "truth": "reviewed", "verified": "at-random"},
        3 * 2,
    ),
    "threshold": ("choose_threshold", {"truth": "y", "score": "s", "resolution": 0.01}, 2 * 100),
    "compare": ("compare", {"truth": "y", "score": ["s", "other"], "resolution": 0.1}, 2 * 100),
    "check": ("check", {**CALLED, "min_sensitivity": 0.6, "by": "site"}, 4 * 2),
    "baseline": ("check", {**CALLED, **GATE}, 1 + 8 + ROWS // 100),
    "baseline of scores": (
        "check",
        {**SCORED, **GATE, "baseline_threshold": 0.45, "resolution": 0.25},
        1 + 2 * 5 * 4 + 600,
    ),
    "errors": ("list_errors", {**SCORED, "top": 5, "column": ["user", "time"]}, 4 + 2 * 5),
    "errors of lower scores": (
        "list_errors",
        {**SCORED, "direction": "lower", "positive": 0, "top": 5, "weight": "w"},
        4 + 2 * 5,
    ),
    "errors by confidence": (
        "list_errors",
        {**CALLED, "label_confidence": "sure", "top": 5, "column": "user"},
        4 + 2 * 5,
    ),
    "errors of classes": (
        "list_errors",
        {"truth": "animal", "class_score": "p_*", "top": 5, "column": "user"},
        3 * 3 + 5,
    ),
    "errors of a join": (
        "list_errors",
        {**SCORED, **JOINED, "top": 5, "column": ["user", "amount"], "slice": "site"},
        1 + 1 + 2 * (4 + 3 * 2) + 2 * 5,
    ),
    "prevalence": (
        "estimate_prevalence",
        {**CALLED, "truth": "reviewed", "verified": "at-random", "by": "site"},
        3 * 2 * 2,
    ),
    "prevalence elsewhere": (
        "estimate_prevalence",
        {"sensitivity": 0.7, "specificity": 0.85, "score": "s", "threshold": 0.5},
        2,
    ),
    # Two bands, the empty cells, and the code for missing.
    "table": (
        "accuracy_table",
        {"truth": "y", "test": "call=1", "by": "amount:50", "na": "amount:-99"},
        4 * 4,
    ),
}


def run(job, keywords, frames, *, lazily):
    keywords = {"data": "everything"} | keywords
    sources = {x: frames[keywords[x]][lazily] for x in SOURCES if x in keywords}
    return getattr(sensspec, job)(**keywords | sources)


SOURCES = "data", "truth_data", "baseline"


def comparable(result):
    """An engine's rows have no number or order, and it names other IDs as examples."""
    found = result.to_dict()
    for each in found.get("errors", []):
        del each["row"]
        each["columns"] = {name: str(value) for name, value in each["columns"].items()}
    for ids in (found.get("baseline") or {}).values():
        ids.sort()
    for each in found["warnings"]:
        each["message"] = re.sub(r"IDs \(.*?\)", "IDs", each["message"])
    return dict(leaves(found))


@pytest.mark.parametrize("name", JOBS)
@pytest.mark.slow
def test_few_rows_come_back(frames, collected, name):
    job, keywords, most = JOBS[name]
    found = run(job, keywords, frames, lazily=True)
    assert 0 < sum(collected) <= most
    assert_same(comparable(found), comparable(run(job, keywords, frames, lazily=False)))


def test_a_slice_of_many_numbers_is_cut_in_the_engine(frames, collected):
    keywords = {**SCORED, "top": 1, "slice": "other", "where": "site=north"}
    found = run("list_errors", keywords, frames, lazily=True)
    assert max(collected) < ROWS / 6 and sum(collected[-3:]) == 4 * 5 + 2
    assert_same(comparable(found), comparable(run("list_errors", keywords, frames, lazily=False)))


@pytest.mark.parametrize(
    ("job", "keywords"),
    [
        ("report", SCORED),
        ("calibration", {"truth": "y", "score": "s", "threshold": 0.1234}),
        ("accuracy_table", {"truth": "y", "test": "s>0.4321"}),
        ("report", {**SCORED, **JOINED}),
    ],
)
def test_too_many_scores_are_grouped(frames, collected, most_combinations, job, keywords):
    most_combinations(ROWS // 2)
    found, exact = (run(job, keywords, frames, lazily=x) for x in (True, False))
    assert collected[-1] <= ROWS // 2
    assert "scores_grouped" in [each.code for each in found.warnings]
    assert found.input.resolution == "auto"
    found, exact = comparable(found), comparable(exact)
    for path, value in exact.items():
        if re.search(r"/(counts/..|sensitivity/value|net_benefit/value)$", path):
            assert found[path] == pytest.approx(value, abs=1e-12), path
        elif re.search(r"/(auc|brier|observed_expected|calibration_slope)/value$", path):
            assert found[path] == pytest.approx(value, abs=3e-4), path


def refusal(job, keywords, sources):
    with pytest.raises(InputError) as caught:
        getattr(sensspec, job)(**keywords | sources)
    return re.sub(r" \((first at )?.*?\)+", "", str(caught.value))


def changed(table, name, values):
    return table.set_column(table.column_names.index(name), name, values)


FAULTS = {
    "unmatched": (lambda t: t[5:], "5 IDs not in the truth"),
    "repeated": (lambda t: pa.concat_tables([t, t[:2]]), "repeats 2 IDs"),
    "other IDs": (lambda t: changed(t, "id", pc.add(t["id"], ROWS)), "No ID matches"),
    "other groups": (lambda t: changed(t, "site", t["site"][::-1]), "disagrees for"),
    "other weights": (lambda t: changed(t, "w", pc.add(t["w"], t["y"])), "disagrees for"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_join_is_refused_as_in_memory(on_engine, name):
    (spoil, message), some = FAULTS[name], tables()["everything"][:300]
    sources = {"data": some.drop_columns("y"), "truth_data": spoil(some.drop_columns("call"))}
    keywords = {**CALLED, "id": "id", "by": "site", "weight": "w"}
    found = refusal("report", keywords, {key: on_engine(x) for key, x in sources.items()})
    assert message in found
    assert name == "other IDs" or found == refusal("report", keywords, sources)


def test_repeated_ids_are_refused_without_collecting_them(on_engine, most_combinations, collected):
    some = tables()["everything"][:300]
    most_combinations(100)
    with pytest.raises(InputError, match=r"The baseline repeats 4 IDs \(\d+, \d+, \d+ and 1 more"):
        old = on_engine(pa.concat_tables([some, some[:4]]))
        sensspec.check(**CALLED, data=on_engine(some), baseline=old, id="id", margin=0.1)
    assert sum(collected) == 1 + 1 + 3


def test_no_eligible_row_names_the_range(frames):
    known = pc.min_max(tables()["everything"]["amount"]).as_py()
    with pytest.raises(InputError, match=f"runs from {known['min']:g} to {known['max']:g}"):
        run("report", {**CALLED, "where": "amount>1e9"}, frames, lazily=True)


@pytest.mark.parametrize("keywords", [{"by": "time:day"}, {"where": "time>2026-03-08"}])
def test_days_are_those_of_the_columns_zone(keywords, collected):
    start = datetime.datetime(2026, 3, 6, tzinfo=datetime.UTC)
    times = [start + datetime.timedelta(minutes=7 * at) for at in range(1_000)]
    frame = pl.from_arrow(tables()["everything"][:1_000]).with_columns(
        time=pl.Series(times).dt.convert_time_zone("America/St_Johns")
    )
    found, expected = (sensspec.report(**CALLED, **keywords, data=x) for x in (frame.lazy(), frame))
    assert found.to_dict() == expected.to_dict()
    assert sum(collected) <= 6 * 4


def test_relations_of_two_connections_are_still_joined():
    sources = {
        "data": tables()["everything"].select(["id", "call"]),
        "truth_data": tables()["last"],
    }
    apart = {key: duckdb.connect().from_arrow(table) for key, table in sources.items()}
    found, expected = (sensspec.report(**CALLED, id="id", **x) for x in (apart, sources))
    assert found.counts == expected.counts


IN_PROCESS = pytest.mark.parametrize(
    "lazily", [lambda frame: frame.lazy(), lambda frame: duckdb.from_arrow(frame.to_arrow())]
)


def both_ways(job, lazily, keywords, **sources):
    lazy = {key: lazily(frame) for key, frame in sources.items()}
    return (comparable(job(**keywords, **each)) for each in (lazy, sources))


@IN_PROCESS
def test_a_slice_is_cut_by_the_cases_that_count(lazily):
    frame = pl.from_arrow(tables()["everything"])[:3_000].with_columns(
        n=1 + 9 * (pl.col("other") > 0.5), s=pl.when(pl.col("other") > 0.15).then("s")
    )
    keywords = {**SCORED, "top": 1, "slice": "other", "missing": "drop"}
    assert_same(*both_ways(sensspec.list_errors, lazily, keywords | {"frequency": "n"}, data=frame))
    sources = {"data": frame.drop("y"), "truth_data": frame.drop("s").sort("other")[:2_000]}
    assert_same(*both_ways(sensspec.list_errors, lazily, keywords | {"id": "id"}, **sources))


@IN_PROCESS
@pytest.mark.parametrize(
    "keywords",
    [
        {"by": "time:month", "na": "2026-01-01"},
        {"by": "written:month", "na": "1900-01-01 00:00:00"},
        {"where": "wait!="},
    ],
)
def test_dates_that_mean_missing_and_durations(lazily, keywords):
    frame = pl.from_arrow(tables()["everything"])[:1_000].with_columns(
        written=pl.when(pl.col("w") > 1.1).then("written").otherwise(pl.lit("1900-01-01 00:00:00")),
        wait=pl.col("time") - pl.col("time").dt.truncate("1d"),
    )
    assert_same(*both_ways(sensspec.report, lazily, CALLED | keywords, data=frame))


@IN_PROCESS
def test_the_worst_errors_of_huge_integers_and_of_ratings(lazily):
    frame = pl.DataFrame({"y": [0] * 9 + [1], "s": 2**60 + np.arange(10)})
    found = sensspec.list_errors("y", score="s", threshold=0, top=2, data=lazily(frame))
    assert [each.score - 2**60 for each in found.errors] == [8, 7]
    frame = pl.DataFrame({"y": [0, 0, 0, 1], "s": ["b", "c", "a", "c"]})
    how = {"score": "s", "order": ["a", "b", "c"], "threshold": "a"}
    found = sensspec.list_errors("y", **how, data=lazily(frame))
    assert [each.score for each in found.errors] == ["c", "b", "a"]


@pytest.mark.parametrize("lazily", [lambda frame: frame, pl.DataFrame.lazy])
def test_a_row_with_no_id_excuses_no_missing_answer(lazily):
    ids, truth = list(range(100)), [at % 2 for at in range(100)]
    sources = {
        "data": {"id": [*ids, None], "call": [*truth[:-1], None, 0]},
        "truth_data": {"id": ids, "y": truth},
        "baseline": {"id": ids, "call": truth},
    }
    sources = {key: lazily(pl.DataFrame(columns)) for key, columns in sources.items()}
    with pytest.raises(InputError, match=r"1 ID \(99\) in the baseline only"):
        sensspec.check(**CALLED, **sources, id="id", margin=0.05, missing="drop")


def test_an_excluded_row_with_no_id_excludes_no_other():
    outputs = pl.DataFrame({"id": [1, 2, None], "call": [1, 0, 0], "age": [30, 30, 5]})
    truths = {"id": [0, 1, 2], "y": [1, 1, 0]}
    with pytest.raises(InputError, match=r"1 ID \(0\) not in the data"):
        sensspec.report(**CALLED, data=outputs, truth_data=truths, id="id", where="age>=18")
