import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest


class Running(NamedTuple):
    address: str
    process: subprocess.Popen
    temporary: Path


@contextmanager
def running_app(temporary, *flags, **variables):
    """Start the command as a user would, with its temporary files in a folder of the test's."""
    process = subprocess.Popen(
        [sys.executable, "-m", "sensspec", "app", *flags],
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(temporary)} | variables,
    )
    try:
        address = next(
            found[0] for line in process.stdout if (found := re.search(r"http\S+", line))
        )
        yield Running(address, process, temporary)
    finally:
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=30)


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with running_app(tmp_path_factory.mktemp("app"), "--no-browser") as started:
        yield started
