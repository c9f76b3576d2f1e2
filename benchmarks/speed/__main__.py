"""Print the tables of docs/performance.md, and any missed targets. It stops if answers differ."""

import argparse
import sys
import time
from collections.abc import Sequence
from importlib.metadata import version

from benchmarks.speed import curves, growth, labels, machine, processes, wide_jobs
from benchmarks.speed.timing import TABLES, Line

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


def figure_of(line: Line) -> str:
    return f"{line.figure:.3g}" if line.figure < 100 else f"{line.figure:,.0f}"


def print_tables(lines: Sequence[Line]) -> None:
    for table in TABLES:
        if own := [line for line in lines if line.table is table]:
            rows = [(*line.cells, figure_of(line)) for line in own]
            rule = ["---:" if at and x[0].isdigit() else "---" for at, x in enumerate(rows[0])]
            print(f"\n### {table.title}\n")
            print(*(f"| {' | '.join(row)} |" for row in (table.columns, rule, *rows)), sep="\n")


def print_targets(lines: Sequence[Line]) -> None:
    missed = [line for line in lines if line.missed]
    print(f"\nTargets met: {len(lines) - len(missed)} of {len(lines)}.")
    for line in missed:
        target = f"{'at most' if line.table.at_most else 'at least'} {line.target:g}"
        print(f"Missed: {'; '.join(line.cells)}: {figure_of(line)}, against {target}.")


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

    print_tables(lines)
    print_targets(lines)
    versions = ", ".join(f"{name} {version(name)}" for name in PACKAGES.split())
    print(f"{machine.described()}.\n{versions}.", flush=True)
    again = [name for name in MAIN_ROWS if name in chosen]
    if again and machine.can_turn_avx512_off():
        print("\nWith NumPy's AVX-512 off, for the peers too:\n", flush=True)
        machine.run_without_avx512("-m", "benchmarks.speed", *again)


if __name__ == "__main__":
    main()
