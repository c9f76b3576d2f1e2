"""Print the coverage table of docs/methods.md."""

import argparse
import sys
import time

from benchmarks.coverage.scoring import BOOTSTRAP, GOOD, OURS, WALD, Summary, summaries
from benchmarks.coverage.studies import STUDIES

HEADINGS = "Interval", "Settings", "Mean", "Lowest", "Share at 92", "Lowest unwarned", "Target"


def line(row: str, methods: dict[str, Summary]) -> str:
    own = methods[OURS]
    figures = [f"{100 * share:.1f}" for share in (own.held.mean(), own.held.min(), own.good_share)]
    unwarned = own.unwarned.held
    figures.append(f"{100 * unwarned.min():.1f}" if 0 < len(unwarned) < len(own.held) else "")
    usual = [
        f"{100 * found.held.mean():.1f} / {100 * found.held.min():.1f}" if found else ""
        for found in map(methods.get, (WALD, BOOTSTRAP))
    ]
    return _cells(row, f"{len(own.held):,}", *figures, own.verdict, *usual)


def _cells(*texts: str) -> str:
    return f"| {' | '.join(texts)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", nargs="*", help=f"any of {', '.join(STUDIES)}; all by default")
    parser.add_argument("--effort", type=float, default=1.0, help="scales the number of samples")
    given = parser.parse_args()
    if unknown := set(given.study) - set(STUDIES):
        parser.error(f"there is no study {min(unknown)}")
    print(_cells(*HEADINGS, WALD, BOOTSTRAP))
    print(_cells("---", *["---:"] * 5, "---", "---:", "---:"))
    for name in given.study or STUDIES:
        start = time.process_time()
        for row, methods in summaries(STUDIES[name](given.effort)).items():
            print(line(row, methods), flush=True)
            for _, _, setting, held, warned in methods[OURS].settings:
                if held < GOOD:
                    print(f"  {held:.1%} held, {warned:.0%} warned: {setting}", file=sys.stderr)
        print(f"{name}: {time.process_time() - start:.0f} s", file=sys.stderr)


if __name__ == "__main__":
    main()
