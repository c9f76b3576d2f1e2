"""Print the table of docs/performance.md. It stops if any two answers differ."""

import argparse
import os
import platform
import sys
import time
from importlib.metadata import version
from pathlib import Path

from benchmarks.speed import curves, growth, labels, processes, wide_jobs
from benchmarks.speed.timing import Line

ROWS = {
    row.__name__.replace("_", "-"): row
    for row in (
        labels.table,
        labels.classes,
        labels.text,
        curves.auc,
        curves.auc_balanced,
        curves.auc_rounded,
        curves.auc_weighted,
        curves.threshold,
        curves.delong,
        curves.bootstrap,
        labels.one_call,
        processes.csv,
        processes.parquet,
        processes.polars,
        processes.start_up,
        wide_jobs.many,
        wide_jobs.calibration,
        wide_jobs.join,
        growth.ten_times,
        growth.commands,
        growth.batches,
        processes.data_set,
    )
}
PACKAGES = "sensspec numpy duckdb scikit-learn pandas pyarrow polars polars-ds rapidstats pycm pauc"


def cells_of(line: Line) -> list[str]:
    ratio = f"{line.figure:.3g}" if line.figure < 100 else f"{line.figure:,.0f}"
    target = f"{'at most ' * line.at_most}{line.target:g}"
    return [line.work, line.ours, line.against, ratio, target + ", **missed**" * line.missed]


def machine() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"{next(names, platform.machine())}, {os.cpu_count()} cores, {memory:.0f} GiB, "
        f"{platform.system()}, Python {platform.python_version()}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("row", nargs="*", help=f"any of {', '.join(ROWS)}; all by default")
    chosen = parser.parse_args().row or ROWS
    if unknown := set(chosen) - set(ROWS):
        parser.error(f"there is no row {min(unknown)}")
    lines, start = [], time.perf_counter()
    for name in chosen:
        print(f"{time.perf_counter() - start:.0f} s: {name}", file=sys.stderr)
        lines += ROWS[name]()

    print("| Work | sensspec | Against | Ratio | Target |\n| --- | ---: | --- | ---: | --- |")
    for line in lines:
        print(f"| {' | '.join(cells_of(line))} |")
    versions = ", ".join(f"{name} {version(name)}" for name in PACKAGES.split())
    print(f"\nTargets met: {sum(not line.missed for line in lines)} of {len(lines)}.")
    print(f"{machine()}.\n{versions}.")


if __name__ == "__main__":
    main()
