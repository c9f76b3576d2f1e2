import os
import shutil

import numpy as np
import pytest

from tests.output.browsers import Chromium, Firefox


@pytest.fixture(scope="session")
def study():
    """The truth and the scores, to two decimals, of 200 cases."""
    rng = np.random.default_rng(1)
    truth = rng.random(200) < 0.3
    return truth, np.round(rng.normal(size=200) + 1.5 * truth, 2)


BROWSERS = [
    pytest.param(kind, id=kind.__name__.lower(), marks=pytest.mark.browser)
    for kind in (Chromium, Firefox)
]


@pytest.fixture(scope="module", params=BROWSERS)
def browser(request, tmp_path_factory):
    kind = request.param
    program = next(filter(None, map(shutil.which, kind.programs)), None)
    if program is None:
        stop = pytest.fail if os.environ.get("SENSSPEC_REQUIRE_BROWSER") else pytest.skip
        stop(f"the page was not tested in {kind.__name__}, which is not on the PATH")
    started = kind(program, tmp_path_factory.mktemp("browser"))
    yield started
    started.close()


@pytest.fixture
def visit(browser):
    browser.faults.clear()
    yield browser.open
    assert browser.faults == []
