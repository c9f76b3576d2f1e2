"""Print the coverage tables of docs/coverage.md."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import chain

from benchmarks.coverage import gates, printing
from benchmarks.coverage.hard import SETTINGS, Setting
from benchmarks.coverage.scoring import BOOTSTRAP, NAIVE, WALD, Coverage
from benchmarks.coverage.studies import FOR_TUNING, READERS, RISKS, SCARCE, STUDIES
from benchmarks.coverage.untuned import REPORTED_SEED, TUNING_SEED, populations, tallies

PARTS = "untuned", "hard", "gates", *STUDIES, *SCARCE, *RISKS, *READERS
ALL_STUDIES = STUDIES | SCARCE | RISKS | READERS | FOR_TUNING
POPULATIONS, SAMPLES, HARD_SAMPLES, GATE_SAMPLES = 21, 600, 1_000, 600


def _study(name: str, effort: float) -> list[Coverage]:
    return list(ALL_STUDIES[name](effort))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    choices = f"{', '.join(PARTS)}, which are the default; or {', '.join(FOR_TUNING)}"
    parser.add_argument("part", nargs="*", help=f"any of {choices}")
    parser.add_argument("--effort", type=float, default=1.0, help="scales the number of samples")
    parser.add_argument(
        "--seed",
        type=int,
        default=REPORTED_SEED,
        help=f"draws the populations of untuned; give {TUNING_SEED} while you change a method",
    )
    given = parser.parse_args()
    if unknown := set(given.part) - {*PARTS, *FOR_TUNING}:
        parser.error(f"there is no part {min(unknown)}")
    parts, effort = given.part or PARTS, given.effort
    with ProcessPoolExecutor() as pool:
        if "untuned" in parts:
            tally = partial(tallies, samples=max(round(SAMPLES * effort), 1))
            found = pool.map(tally, populations(given.seed, POPULATIONS))
            print(*printing.untuned(chain(*found)), "", sep="\n", flush=True)
        if "hard" in parts:
            share = partial(Setting.share, samples=max(round(HARD_SAMPLES * effort), 1))
            print(*printing.hard(SETTINGS, pool.map(share, SETTINGS)), "", sep="\n", flush=True)
        if "gates" in parts:
            shares = partial(gates.shares, samples=max(round(GATE_SAMPLES * effort), 1))
            verdicts = pool.map(shares, range(len(gates.GATES)))
            print(*gates.table(verdicts), "", sep="\n", flush=True)
        for table, others in (
            (STUDIES | FOR_TUNING, (WALD, BOOTSTRAP)),
            (SCARCE, [NAIVE]),
            (RISKS, ()),
            (READERS, ()),
        ):
            if studies := [name for name in parts if name in table]:
                studied = pool.map(partial(_study, effort=effort), studies)
                print(*printing.tuning(chain(*studied), others), "", sep="\n", flush=True)


if __name__ == "__main__":
    main()
