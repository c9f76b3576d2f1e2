"""The command line of a script of simulations."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial


def run_studies(description, studies):
    """Print a table for each named study: its function, settings, number of samples and heads."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("study", nargs="*", default=list(studies), help=", ".join(studies))
    parser.add_argument("--effort", type=float, default=1.0, help="scales the number of samples")
    given = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        for name in given.study:
            study, settings, samples, heads = studies[name]
            print(f"\n{name}\n{heads}")
            for row in pool.map(partial(study, samples=round(samples * given.effort)), settings):
                print(*row, sep="; ", flush=True)
