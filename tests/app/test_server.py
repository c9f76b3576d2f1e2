"""The running app on loopback: whom it answers, what it reads, and how it stops."""

import http.client
import json
import signal
import socket
import subprocess
import sys
import time
from urllib.parse import urlencode, urlsplit

import pytest

from sensspec.app.uploads import MOST_BYTES
from sensspec.app.workers import CancelledError, WorkerError, Workers
from tests.app.conftest import running_app
from tests.conftest import ROOT

pytestmark = pytest.mark.slow


def fetch(app, path="", *, keyed=True, body=None, **headers):
    place = urlsplit(app.address)
    connection = http.client.HTTPConnection(place.netloc, timeout=60)
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    connection.request(
        "GET" if body is None else "POST", (place.path if keyed else "/") + path, body, named
    )
    with connection.getresponse() as response:
        return response.status, response.read().decode(), response.headers


def upload(app, name, content, field="file"):
    parts = [('name="field"', field), (f'name="upload"; filename="{name}"', content)]
    body = "".join(f"--cut\r\nContent-Disposition: form-data; {x}\r\n\r\n{y}\r\n" for x, y in parts)
    kind = "multipart/form-data; boundary=cut"
    return json.loads(
        fetch(app, "upload", body=f"{body}--cut--\r\n".encode(), Content_Type=kind)[1]
    )


def test_it_answers_its_own_address_and_lets_nothing_be_stored_or_loaded(app):
    status, page, headers = fetch(app)
    assert (
        status == 200 and "True positives" in page and urlsplit(app.address).hostname == "127.0.0.1"
    )
    assert headers["Cache-Control"] == "no-store"
    assert "default-src 'self'" in headers["Content-Security-Policy"]


@pytest.mark.parametrize("path", ["", "wrong/", "data", "static/app.js", "%C3%A9/"])
def test_a_request_without_the_key_is_refused(app, path):
    status, text, _ = fetch(app, path, keyed=False)
    assert status == 403 and urlsplit(app.address).path not in text


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.org"},
        {"Host": "127.0.0.1:1"},
        {"Origin": "http://example.org"},
        {"Origin": "null"},
    ],
)
def test_another_host_or_origin_is_refused(app, headers):
    assert fetch(app, **headers)[0] == fetch(app, "upload", body=b"", **headers)[0] == 403


def test_an_upload_past_the_limit_is_refused_before_it_is_sent(app):
    assert fetch(app, "upload", body=b"", Content_Length=str(MOST_BYTES + 1))[0] == 413


def test_no_path_from_a_form_or_a_settings_file_is_read(app):
    path = str(ROOT / "examples" / "study.csv")
    for key in "file", "data", "counts", "matrix":
        query = urlencode({key: path, "truth": "appendicitis", "score": "crp", "missing": "drop"})
        assert "fault" in json.loads(fetch(app, f"answer/report?{query}")[1])
        assert "wbc" not in fetch(app, f"data?{query}")[1]
    assert fetch(app, f"file/../../..{path}")[0] == 404
    address = upload(app, "s.toml", f"data = '{path}'", "settings")["address"]
    assert "lacking=file:study.csv" in address and "file=" not in address


def test_an_upload_stays_in_a_private_folder_and_its_text_stays_text(app):
    address = upload(app, "../../<b>.csv", "<img src=x>,p\n<script>,1\n")["address"]
    [folder] = app.temporary.iterdir()
    assert folder.stat().st_mode & 0o077 == 0 and len(list(folder.glob("*/_b_.csv"))) == 1
    for page in "data", "ask/report":
        markup = fetch(app, f"{page}?{urlsplit(address).query}&title=%22%3E%3Cimg+src%3Dx%3E")[1]
        assert "&lt;img src=x&gt;" in markup and "<img" not in markup and "<script>" not in markup


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_stopping_deletes_the_uploads(tmp_path, stop):
    with running_app(tmp_path, "--no-browser") as app:
        upload(app, "a.csv", "y,p\n1,1\n")
        assert list(tmp_path.rglob("a.csv"))
        app.process.send_signal(stop)
        assert app.process.wait(30) in (0, 128 + signal.SIGTERM)
    assert list(tmp_path.iterdir()) == []


def test_a_busy_port_is_refused_with_advice():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        flags = "app", "--no-browser", "--port", str(taken.getsockname()[1])
        ran = subprocess.run(
            [sys.executable, "-m", "sensspec", *flags], capture_output=True, text=True
        )
    assert ran.returncode == 2 and "is in use" in ran.stderr and "--port 0" in ran.stderr


def test_the_browser_is_given_an_address_that_works_once(tmp_path):
    opener, noted = tmp_path / "browser", tmp_path / "address"
    opener.write_text(f'#!/bin/sh\necho "$1" > {noted}.part && mv {noted}.part {noted}\n')
    opener.chmod(0o700)
    with running_app(tmp_path, BROWSER=str(opener)) as app:
        while not noted.exists():
            time.sleep(0.05)
        ticket = urlsplit(noted.read_text().strip()).path[1:]
        first, second = (fetch(app, ticket, keyed=False) for _ in range(2))
    assert ticket not in app.address and app.address.endswith(first[2]["Location"])
    assert second[0] == 403


def test_abandoned_or_crashed_work_leaves_the_next_task_unharmed(tmp_path):
    workers = Workers(tmp_path, int)
    try:
        with pytest.raises(CancelledError):
            workers.run(lambda: True, time.sleep, 3600)
        with pytest.raises(WorkerError):
            workers.run(bool, sys.exit)
        assert workers.run(bool, abs, -2) == 2
    finally:
        workers.close()
