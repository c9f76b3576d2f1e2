"""What a file gives away of single cases, and what saving one can destroy."""

import json
import os
import re
import signal
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import duckdb
import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from pyarrow.dataset import dataset

import sensspec
from sensspec import InputError
from sensspec.errors import Notice
from sensspec.jobs.result import rendered
from sensspec.output.disclosure import redacted_warnings, round_thresholds
from sensspec.tables.roc import unwrap_curve
from tests.output.pages import text_page_of

pytestmark = pytest.mark.usefixtures("no_figures")

RNG = np.random.default_rng(0)
ILL = np.arange(120) % 3 == 0
STUDY = pd.DataFrame(
    {
        "y": np.where(ILL, "ill", "well"),
        "s": (1 / (1 + np.exp(-RNG.normal(2 * ILL - 1)))).round(7),
        "t": (1 / (1 + np.exp(-RNG.normal(ILL - 1)))).round(7),
        "p": np.where(ILL ^ (RNG.random(120) < 0.2), "ill", "well"),
        "site": ["north", "south"] * 60,
        "patient": [f"MARK-patient-{n}" for n in range(120)],
        "amount": [987_654] + [5] * 119,
    }
)
SCORES = {str(x) for x in (*STUDY.s, *STUDY.t) if len(str(x)) > 7}
# A marked value in every column of text, where a warning or a list of labels would quote it.
PLANTED = STUDY.copy()
PLANTED.loc[1, ["y", "p", "site"]] = "MARK-truth", "MARK-free text", "NORTH"
PLANTED.loc[2, ["p", "patient"]] = "MARK-other text", "mark-PATIENT-3"
GIVEN = {"truth": "y", "positive": "ill", "one_vs_rest": True, "where": "patient!=MARK-patient-7"}
JOBS = {
    "report": (sensspec.report, {"score": "s", "by": "site", "cluster": "patient"}),
    "costs": (sensspec.report, {"prediction": "p", "cost_fn": "amount", "cost_fp": 1}),
    "threshold": (sensspec.choose_threshold, {"score": "s", "min_sensitivity": 0.8, "by": "site"}),
    "zones": (sensspec.choose_threshold, {"score": "s", "rule_out": 0.8, "rule_in": 0.8}),
    "grouped": (sensspec.choose_threshold, {"score": "s", "resolution": 0.001}),
    "lower": (sensspec.choose_threshold, {"score": "t", "direction": "lower"}),
    "compare": (sensspec.compare, {"score": ["s", "t"], "cost_fn": 3, "cost_fp": 1, "by": "site"}),
    "fixed": (sensspec.compare, {"score": ["s", "t"], "threshold": [0.9, 0.5], "priority": "f1"}),
    "check": (sensspec.check, {"prediction": "p", "min_sensitivity": 0.5, "cluster": "patient"}),
    "calibration": (sensspec.calibration, {"score": "s", "threshold": 0.3}),
    "table": (sensspec.accuracy_table, {"test": ["s>0.5", "p=ill"]}),
}


def text_of(path):
    if path.suffix != ".docx":
        return path.read_text("utf-8")
    with zipfile.ZipFile(path) as archive:
        return "".join(archive.read(x).decode() for x in archive.namelist() if x.endswith(".xml"))


def scores_in(text):
    return SCORES & set(re.findall(r"0\.\d+", text))


@pytest.mark.parametrize("name", JOBS)
@pytest.mark.slow
def test_a_safe_file_holds_no_planted_value(name, tmp_path):
    job, options = JOBS[name]
    PLANTED.to_csv(tmp_path / "a.csv", index=False)
    result = job(**GIVEN, **options, data=tmp_path / "a.csv")
    result.save(tmp_path / "plain.md")
    assert "MARK" in text_of(tmp_path / "plain.md")
    for kind in "html", "md", "docx":
        result.save(path := tmp_path / f"x.{kind}", safe=True)
        text = text_of(path)
        assert not re.findall("(?i)mark.{1,2}(?:patient|truth|free|other)|987,?654", text)
        assert not scores_in(text)


def test_a_safe_threshold_gives_the_same_table(tmp_path):
    given = {"truth": "y", "score": "s", "positive": "ill", "data": STUDY}
    result = sensspec.choose_threshold(**given, min_sensitivity=0.8)
    result.save(tmp_path / "x.md", safe=True)
    row = re.search(r"\| Threshold \| (\S+) \| (\S+)", text_of(tmp_path / "x.md"))
    for text, point in zip(row.groups(), (result.guaranteed, result.in_sample), strict=True):
        assert float(text) != point.threshold
        assert sensspec.report(**given, threshold=float(text)).counts == point.counts


def test_a_new_warning_cannot_speak_in_a_safe_file():
    (found,) = redacted_warnings([Notice("not_yet_known", "Ann is ill.", "Ann is ill.")])
    assert "Ann" not in found.message + found.headline


def test_what_cannot_be_made_safe_is_refused(tmp_path):
    visits = pd.concat([STUDY[:20]] * 12)
    by_patient = sensspec.report(
        "y", "p", data=visits, positive="ill", by="patient", cluster="patient"
    )
    with pytest.raises(InputError, match="only 1 cluster"):
        by_patient.save(tmp_path / "x.html", safe=True)
    with pytest.raises(InputError, match="may be text from a single case"):
        sensspec.report("y", "p", data=PLANTED).save(tmp_path / "x.html", safe=True)


@pytest.mark.parametrize("name", ["report", "threshold", "compare"])
@pytest.mark.slow
def test_a_default_page_holds_only_the_scores_that_its_text_names(name):
    job, options = JOBS[name]
    result = job("y", **options, positive="ill", data=STUDY)
    result_text = rendered(result, "md")
    assert scores_in(text_page_of(result)) <= scores_in(result_text)


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize("resolution", [None, 0.05, "auto"])
@pytest.mark.parametrize("size", [12, 120, 20_000])
def test_stops_have_several_cases_between_them_and_exact_counts(direction, resolution, size):
    rng = np.random.default_rng(size)
    truth, scores = np.arange(size) % 2, rng.lognormal(size=size)
    curve = unwrap_curve(sensspec.roc(truth, scores, direction=direction, resolution=resolution))
    found = round_thresholds(curve)
    flagged = [int(np.sum(scores <= x if direction == "lower" else scores >= x)) for x in found]
    assert flagged == [curve.at(x).counts[0] + curve.at(x).counts[1] for x in found]
    assert min(b - a for a, b in pairwise([0, *flagged])) >= 5 and flagged[-1] == size
    assert not set(found) & set(scores.tolist()) and len(found) >= min(size // 12, 50)


@pytest.mark.parametrize("kind", ["threshold", "cost"])
def test_a_figure_against_the_threshold_has_no_point_at_a_score(kind):
    result = sensspec.report("y", score="s", positive="ill", data=STUDY, cost_fn=2, cost_fp=1)
    ax = result.plot(kind, ax=Figure().subplots())
    drawn = np.concatenate([line.get_xdata() for line in ax.lines])
    assert len(drawn) > 10 and not np.isin(drawn, STUDY.s).any()


def test_an_input_is_never_replaced(tmp_path):
    (folder := tmp_path / "parts").mkdir()
    STUDY.to_csv(part := folder / "part-0.csv", index=False)
    before = part.read_bytes()
    with open(part) as named, open(os.open(part, os.O_RDONLY), "rb") as numbered:
        for data in folder, named, numbered:
            result = sensspec.report("y", "p", positive="ill", data=data)
            with pytest.raises(InputError, match="is an input"):
                result.save(part)
    both = sensspec.compare(
        "y", "p", positive="ill", data={"a": part, "b": STUDY}, truth_data=STUDY, id="patient"
    )
    with pytest.raises(InputError, match="is an input"):
        both.save(part)
    assert part.read_bytes() == before


def test_a_draft_is_no_more_open_than_its_target(tmp_path, monkeypatch):
    (target := tmp_path / "x.json").touch(0o600)
    modes, write = [], Path.write_bytes

    def watched(path, content):
        written = write(path, content)
        modes.append(path.stat().st_mode & 0o777)
        return written

    monkeypatch.setattr(Path, "write_bytes", watched)
    sensspec.report([1, 0], [1, 0]).save(target)
    assert modes == [0o600] and json.loads(target.read_text())


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_copy_of_the_rows(tmp_path, number):
    command = [sys.executable, "-m", "sensspec", "report", "-", "--truth", "y", "--prediction", "p"]
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        process.stdin.write(b"y,p\n" + b"1,1\n" * 1_000_000)
        process.stdin.flush()
        while not any(x.is_file() for x in tmp_path.rglob("*")) and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(number)
        assert (process.wait(60), process.stderr.read()) == (128 + number, b"")
    assert list(tmp_path.iterdir()) == []


def test_two_threads_leave_the_settings_of_matplotlib_alone(tmp_path):
    result = sensspec.report([1, 0], [1, 0])
    with matplotlib.rc_context({"font.size": 23}), ThreadPoolExecutor(2) as pool:
        before = dict(matplotlib.rcParams)
        list(pool.map(result.save, [tmp_path / f"{n}.svg" for n in range(4)]))
        assert dict(matplotlib.rcParams) == before


def test_the_file_of_a_lazy_frame_is_not_replaced(tmp_path):
    STUDY.to_csv(path := tmp_path / "a.csv", index=False)
    for data in pl.scan_csv(path), dataset(path, format="csv"), duckdb.read_csv(str(path)):
        result = sensspec.report("y", "p", positive="ill", data=data)
        with pytest.raises(InputError, match="lazy frame reads"):
            result.save(path)
        result.save(tmp_path / "result.csv")  # an earlier result may be replaced
