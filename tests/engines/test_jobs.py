"""Each public job gives the same result on a lazy frame as on the same rows in memory."""

import re
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sensspec
from tests.engines.samples import leaves

SCORES = ["score", "other_score"]
CALLS = ["call", "other_call"]
JOBS = {
    "labels": ("report", {"prediction": "call", "by": ["site", "kind"]}),
    "frequencies": ("report", {"prediction": "call", "frequency": "times"}),
    "clusters": ("report", {"score": "score", "threshold": 0.5, "cluster": "patient"}),
    "weights": ("report", {"score": "score", "threshold": 0.5, "weight": "weight", "by": "site"}),
    "resolution": ("report", {"score": "narrow", "threshold": 0.29, "resolution": 0.05}),
    "classes": ("report", {"truth": "site", "prediction": "site_called", "positive": None}),
    "threshold": ("choose_threshold", {"score": "score", "min_sensitivity": 0.8}),
    "lower threshold": (
        "choose_threshold",
        {"score": "score", "direction": "lower", "positive": "well", "resolution": 0.01},
    ),
    "paired labels": ("compare", {"prediction": CALLS}),
    "paired scores": ("compare", {"score": SCORES, "threshold": 0.5, "weight": "weight"}),
    "paired resolution": ("compare", {"score": SCORES, "resolution": 0.1}),
    "check": ("check", {"prediction": "call", "min_sensitivity": 0.6, "by": "kind"}),
}


def run(name, data):
    job, keywords = JOBS[name]
    keywords = {"truth": "truth", "positive": "sick", "missing": "drop"} | keywords
    return dict(leaves(getattr(sensspec, job)(data=data, **keywords).to_dict()))


def nearly(result):
    """Engines add weights in their own order, which moves the last digits."""
    return {k: pytest.approx(v, rel=1e-9) if isinstance(v, float) else v for k, v in result.items()}


@pytest.mark.parametrize("name", JOBS)
def test_a_job_on_an_engine(lazy, table, name):
    assert run(name, lazy) == nearly(run(name, table))


@pytest.mark.parametrize("name", JOBS)
def test_a_job_on_parquet(parts, table, name):
    assert run(name, parts) == nearly(run(name, table))


def test_tables_from_an_engine(lazy, table):
    how = {"positive": "sick", "missing": "drop", "weight": "weight", "frequency": "times"}
    for build, column in [(sensspec.two_by_two, "call"), (sensspec.roc, "score")]:
        assert build("truth", column, data=lazy, **how) == build("truth", column, data=table, **how)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({}, 'missing="drop"'),
        ({"missing": "drop", "weight": "bad_weight"}, "-2"),
        ({"missing": "drop", "frequency": "bad_times"}, r"2\.5"),
        ({"missing": "drop", "positive": "Sick!"}, '"sick"'),
    ],
)
def test_faults_are_refused_as_in_memory(lazy, keywords, message):
    with pytest.raises(sensspec.InputError, match=message):
        sensspec.report("truth", "call", data=lazy, **{"positive": "sick"} | keywords)


@pytest.mark.cluster
def test_the_spark_job_in_the_docs(spark, tmp_path, monkeypatch, capsys):
    rng = np.random.default_rng(0)
    fraud = rng.random(5000) < 0.1
    scored = {
        "fraud": fraud,
        "risk": rng.beta(1 + 4 * fraud, 2),
        "country": rng.choice(["NL", "PT"], 5000),
    }
    pq.write_to_dataset(pa.table(scored), tmp_path / "scored")
    docs = (Path(__file__).parents[2] / "docs" / "scale.md").read_text(encoding="utf-8")
    script = re.search(r"### A Spark job.*?```python\n(.*?)```", docs, re.DOTALL)[1]
    monkeypatch.setattr(sys, "argv", ["job.py", f"{tmp_path}/scored", f"{tmp_path}/report.html"])

    exec(script, {})

    expected = sensspec.report(
        "fraud", score="risk", data=scored, threshold=0.8, by="country", resolution="auto"
    )
    assert capsys.readouterr().out == f"{expected}\n"
    assert "Specificity" in (tmp_path / "report.html").read_text(encoding="utf-8")
