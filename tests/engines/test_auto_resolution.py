"""Bins at the quantiles: fine wherever the scores lie, and the same from every source."""

import pickle

import duckdb
import narwhals as nw
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.special import expit
from sklearn import metrics as sk

import sensspec
from sensspec import InputError
from sensspec.data.readers.engines.frames import with_bin_index

ROWS = 200_000
_rng = np.random.default_rng(5)
TRUTH = _rng.random(ROWS) < 0.3
NORMAL = _rng.normal(1.2 * TRUTH)
SHAPES = {
    "spread": expit(NORMAL),
    "near 0": expit(3 * NORMAL - 25),
    "near 1": expit(2 * NORMAL + 20),
    "near both": expit(12 * NORMAL - 6),
    "tiny": np.exp(60 * NORMAL - 400),
    "far from 0": np.append(1e6 + NORMAL[1:] / 1e3, 1.01e6),
    "logits": 5 * NORMAL,
    "mostly 0": np.maximum(NORMAL - 1, 0),
    "a heavy value inside": np.where(abs(NORMAL - 0.4) < 0.5, 0.123456789, NORMAL),
    "infinite": np.where(abs(NORMAL) > 2, NORMAL * np.inf, NORMAL),
    "narrow floats": expit(NORMAL).astype(np.float32),
    "integers": (NORMAL * 1e9).astype(np.int64),
}


def ranks(score):
    """scikit-learn takes no infinite score."""
    return np.unique(score, return_inverse=True)[1]


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("direction", ["higher", "lower"])
def test_the_auc_is_within_its_bound_and_that_is_small(shape, direction):
    score = SHAPES[shape] if direction == "higher" else -SHAPES[shape]
    threshold = score[17].item()
    how = {"score": score, "direction": direction, "resolution": "auto"}
    found = sensspec.report(TRUTH, threshold=threshold, **how)
    exact = sk.roc_auc_score(TRUTH, ranks(SHAPES[shape]))
    assert abs(found.measures.auc.value - exact) <= found.auc_error_bound < 1e-4
    assert "coarse_resolution" not in [each.code for each in found.warnings]
    assert len(sensspec.roc(TRUTH, **how).points().threshold) <= 100_000
    flagged = SHAPES[shape] >= SHAPES[shape][17]
    assert (found.counts.tp, found.counts.fp) == (sum(flagged & TRUTH), sum(flagged & ~TRUTH))
    precision = found.measures.average_precision
    assert precision.value == pytest.approx(
        sk.average_precision_score(TRUTH, ranks(SHAPES[shape])), abs=2e-4
    )


def test_a_heavy_value_widens_no_interval():
    grouped, exact = (
        sensspec.report(TRUTH, score=SHAPES["mostly 0"], resolution=x).measures
        for x in ("auto", None)
    )
    for name in ("auc", "average_precision"):
        assert grouped[name].lower == pytest.approx(exact[name].lower, abs=2e-4)
        assert grouped[name].upper == pytest.approx(exact[name].upper, abs=2e-4)


def test_a_rare_class_at_the_top_keeps_its_precision():
    rare = (np.argsort(np.argsort(-NORMAL)) < 12) & (np.arange(ROWS) % 2 == 0)
    found = sensspec.roc(rare, NORMAL, resolution="auto").average_precision()
    assert found.value == pytest.approx(sk.average_precision_score(rare, NORMAL), abs=1e-12)


@pytest.mark.parametrize("score", [NORMAL[:5_000], expit(NORMAL).round(3)])
def test_few_scores_stay_exact(score):
    grouped, exact = (
        sensspec.report(TRUTH[: len(score)], score=score, resolution=x) for x in ("auto", None)
    )
    assert grouped.to_dict() == exact.to_dict()


def test_the_aucs_of_classes_allow_for_their_own_bins():
    truth = np.arange(60_000) % 3
    scores = {x: np.roll(NORMAL, 7 * x)[:60_000] * (x + 1) + (truth == x) for x in range(3)}
    found = sensspec.report(
        truth, class_score=scores, accept="not_probabilities", resolution="auto"
    ).to_dict()["averages"]
    exact = sensspec.report(truth, class_score=scores, accept="not_probabilities").to_dict()[
        "averages"
    ]
    for kind in ("macro", "micro"):
        assert found[kind]["auc"]["lower"] <= exact[kind]["auc"]["lower"]
        assert exact[kind]["auc"]["upper"] <= found[kind]["auc"]["upper"]
        assert found[kind]["auc"]["lower"] == pytest.approx(exact[kind]["auc"]["lower"], abs=5e-4)


def test_a_curve_knows_its_bins():
    curve = pickle.loads(pickle.dumps(sensspec.roc(TRUTH, SHAPES["spread"], resolution="auto")))
    exact = sensspec.roc(TRUTH, SHAPES["spread"])
    assert "resolution=" in repr(curve) and curve.at(0.35) == exact.at(0.35)
    starts = set(curve.points().threshold)
    inside = next(x for x in SHAPES["spread"].tolist() if x not in starts)
    with pytest.raises(InputError, match="inside a bin") as caught:
        curve.at(inside)
    advised = float(str(caught.value).split("Give ")[1].split(",")[0])
    assert curve.at(advised) == exact.at(advised)
    with pytest.raises(InputError, match="cannot be added"):
        curve + curve


def test_a_word_that_is_no_step():
    with pytest.raises(InputError, match=r"such as 0\.0001, or auto"):
        sensspec.roc(TRUTH, NORMAL, resolution="fine")


def gappy(shape):
    scores = pa.array(SHAPES[shape][:60_000], mask=np.arange(60_000) % 1_000 == 0)
    return pa.table({"y": TRUTH[:60_000], "s": scores})


@pytest.mark.slow
@pytest.mark.parametrize(("shape", "direction"), [("near both", "higher"), ("infinite", "lower")])
def test_an_engine_makes_the_same_bins(on_engine, collected, shape, direction):
    how = {"resolution": "auto", "missing": "drop", "direction": direction}
    found = sensspec.roc("y", "s", data=on_engine(gappy(shape)), **how)
    assert found == sensspec.roc("y", "s", data=gappy(shape), **how)
    assert len(collected) <= 5 and max(collected) < 55_000


def test_a_file_makes_the_same_bins(run, tmp_path, most_parquet_rows, most_combinations):
    pq.write_table(table := gappy("near 0"), path := tmp_path / "a.parquet")
    table.to_pandas().to_csv(tmp_path / "a.csv", index=False)
    expected = sensspec.report("y", score="s", data=table, resolution="auto", missing="drop")
    command = "--truth y --score s --missing drop"
    for file in (path, tmp_path / "a.csv"):
        ran = run(f"report {file} {command} --resolution auto --json")
        assert ran.json["measures"]["auc"] == expected.to_dict()["measures"]["auc"]
    most_parquet_rows(1_000)
    most_combinations(20_000)
    ran = run(f"report {path} {command}")
    assert ran.status == 0 and "Scores are grouped at their quantiles" in " ".join(ran.out.split())
    assert "would have come back with exact scores" in " ".join(ran.out.split())


@pytest.mark.parametrize("shape", SHAPES)
def test_duckdb_finds_each_bin_as_numpy_does(shape):
    scores = SHAPES[shape][:20_000].astype(np.float64)
    edges = np.unique([*scores[::3], *np.nextafter(scores[:50], np.inf), 0, 5e-324, np.inf])
    relation = duckdb.from_arrow(pa.table({"n": np.arange(20_001), "x": [*scores, None]}))
    found = (
        with_bin_index(nw.from_native(relation), "x", edges, "bin")
        .to_native()
        .order("n")
        .fetchall()
    )
    assert [row[-1] for row in found] == [*edges.searchsorted(scores, "right"), None]


def test_a_release_that_is_ruined_within_its_bins_does_not_pass():
    old = {"id": np.arange(3_000), "y": TRUTH[:3_000], "s": expit(NORMAL[:3_000]) / 200}
    new = old | {"s": old["s"][::-1]}
    how = {"score": "s", "data": new, "baseline": old, "id": "id", "margin": {"auc": 0.01}}
    assert sensspec.check("y", **how).verdict == "fail"
    assert sensspec.check("y", **how, resolution=0.01).verdict == "inconclusive"
