"""Draw the manual's pictures. Those of the page and the app need Chromium on the PATH."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.special import expit

import sensspec

HERE = Path(__file__).parent


def calibration() -> None:
    """From made-up risks that are too low and too extreme."""
    rng = np.random.default_rng(0)
    logits = rng.normal(-2, 1.6, 3_000)
    events = rng.random(len(logits)) < expit(0.7 * logits)
    result = sensspec.calibration(events, {"A made-up model": expit(logits)}, threshold=0.2)
    figure = Figure(figsize=(10.5, 5.6), layout="constrained")
    for kind, ax in zip(("calibration", "decision"), figure.subplots(1, 2), strict=True):
        result.plot(kind, ax=ax)
    figure.savefig(HERE / "calibration.png", dpi=90, bbox_inches="tight")


def first_screen() -> None:
    from playwright.sync_api import sync_playwright

    data = HERE.parent / "examples" / "breast_cancer.csv"
    result = sensspec.report(
        "diagnosis", score="logistic", threshold=0.5, data=data, positive="malignant"
    )
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        result.save(page := Path(folder) / "report.html")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 1160, "height": 700})
        tab.goto(page.as_uri())
        tab.screenshot(path=HERE / "report.png")


def app() -> None:
    from playwright.sync_api import sync_playwright

    command = [sys.executable, "-m", "sensspec", "app", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        address = next(line.strip() for line in server.stdout if "http" in line)
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            tab = browser.new_page(viewport={"width": 1280, "height": 900})
            tab.goto(f"{address}?tp=45&fp=15&fn=5&tn=135&go=1")
            tab.frame_locator("iframe").locator("header img").wait_for()
            tab.screenshot(path=HERE / "app.png")
        server.terminate()


if __name__ == "__main__":
    calibration()
    first_screen()
    app()
