"""Print the figures of docs/performance.md, with their targets. It stops if two answers differ."""

import argparse
import sys
import time
from collections.abc import Iterable
from importlib.metadata import version

from benchmarks.speed import curves, growth, labels, machine, processes, wide_jobs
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
        wide_jobs.several_labels,
        wide_jobs.calibration,
        wide_jobs.join,
        growth.ten_times,
        growth.commands,
        growth.studies_and_models,
        growth.batches,
        processes.data_set,
    )
}
MAIN_ROWS = "auc", "auc-weighted", "delong", "polars"
PACKAGES = "sensspec numpy duckdb scikit-learn pandas pyarrow polars polars-ds rapidstats pycm pauc"


def cells_of(line: Line) -> list[str]:
    ratio = f"{line.figure:.3g}" if line.figure < 100 else f"{line.figure:,.0f}"
    target = f"{'at most ' * line.at_most}{line.target:g}"
    return [line.work, line.ours, line.against, ratio, target + ", **missed**" * line.missed]


def print_table(lines: Iterable[Line]) -> None:
    print("| Work | sensspec | Against | Ratio | Target |\n| --- | ---: | --- | ---: | --- |")
    for line in lines:
        print(f"| {' | '.join(cells_of(line))} |")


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

    print_table(lines)
    versions = ", ".join(f"{name} {version(name)}" for name in PACKAGES.split())
    print(f"\nTargets met: {sum(not line.missed for line in lines)} of {len(lines)}.")
    print(f"{machine.described()}.\n{versions}.", flush=True)
    again = [name for name in MAIN_ROWS if name in chosen]
    if again and machine.can_turn_avx512_off():
        print("\nWith NumPy's AVX-512 off, for the peers too:\n", flush=True)
        machine.run_without_avx512("-m", "benchmarks.speed", *again)


if __name__ == "__main__":
    main()
