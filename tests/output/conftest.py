import os
import shutil

import numpy as np
import pytest

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
]


@pytest.fixture(scope="session")
def study():
    """The truth and the scores, to two decimals, of 200 cases."""
    rng = np.random.default_rng(1)
    truth = rng.random(200) < 0.3
    return truth, np.round(rng.normal(size=200) + 1.5 * truth, 2)


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        stop = pytest.fail if os.environ.get("SENSSPEC_REQUIRE_BROWSER") else pytest.skip
        stop("the page was not tested in a browser, because Chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=QUIET)
        yield chromium
        chromium.close()


@pytest.fixture
def visit(browser, tmp_path):
    """Open HTML from a file. Any message on the console, or any other request, fails the test."""
    file, faults, tabs = tmp_path / "page.html", [], []

    def open_page(html, **options):
        file.write_text(html, encoding="utf-8")
        tab = browser.new_page(offline=True, **options)
        tabs.append(tab)
        tab.on("console", lambda message: faults.append(message.text))
        tab.on("pageerror", lambda error: faults.append(str(error)))
        tab.on("request", lambda request: faults.append(request.url))
        tab.goto(file.as_uri())
        return tab

    yield open_page
    for tab in tabs:
        tab.close()
    assert [text for text in faults if not text.startswith((file.as_uri(), "data:"))] == []
