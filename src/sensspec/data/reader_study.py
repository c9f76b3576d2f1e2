"""A study in which every reader reads every case."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sensspec.counts.models import Readers
from sensspec.data.cases import TwoClassCases
from sensspec.data.evidence import Evidence
from sensspec.data.load import load
from sensspec.errors import InputError, counted, listed, option, quoted
from sensspec.options import Options
from sensspec.stats.sample import Sample


def load_readers(options: Options, *, side_by_side: bool = False) -> Evidence:
    """The evidence has no `cases`, and its input counts each case once."""
    if options.has_inconclusive:
        raise InputError(
            f"{option('reader')} needs every reading to be positive or negative. Name the unclear "
            f"ones with {option('positive')} or {option('negative')}, as you act on them."
        )
    rows = replace(options, reader=None, id=None, by=options.reader, cluster=options.id)
    evidence = load(rows, "two", side_by_side=side_by_side)
    cases = evidence.cases
    assert isinstance(cases, TwoClassCases) and cases.groups and cases.sample.cluster is not None
    readers = [next(iter(key.values())) for key in cases.groups.keys]
    order = _crossed(cases, readers)
    truth = cases.truth[order[0]]
    if differing := int((cases.truth[order] != truth).any(axis=0).sum()):
        raise InputError(
            f"The truth differs between readers in {counted(differing, 'case')}. Give each case "
            f"one truth, and {option('id')} a column that names it alike for every reader."
        )
    if min(truth.sum(), (~truth).sum()) < 2:
        raise InputError("A reader study needs at least two positive and two negative cases.")
    plain = replace(cases, sample=Sample(cases.sample.count))
    models = {}
    for name in cases.names:
        score, has_calls = cases.scores.get(name), name in cases.predictions
        has_calls |= score is not None and score.threshold is not None
        models[name] = Readers(
            {
                reader: plain.take(own).model(name)
                for reader, own in zip(readers, order, strict=True)
            },
            truth,
            None if score is None else score.oriented[order],
            cases.flagged(name)[order] if has_calls else None,
        )
    account = replace(evidence.input, cases=len(truth), clusters=None, smallest_group=len(truth))
    return Evidence(models, None, account, evidence.warnings)


def _crossed(cases: TwoClassCases, readers: Sequence[object]) -> np.ndarray:
    """The entry of each reader (a row) and case, if there is just one of each."""
    assert cases.groups is not None and cases.sample.cluster is not None
    if None in readers or "" in readers or len(readers) < 2:
        fault = "names only one reader" if len(readers) < 2 else "is empty in some rows"
        raise InputError(f"{option('reader')} {fault}. Give it a column that names two or more.")
    size, reader = cases.sample.clusters, cases.groups.codes
    key = reader.astype(np.int64) * size + cases.sample.cluster
    distinct, order = np.unique(key, return_index=True)
    if repeats := cases.sample.cases - len(distinct):
        raise InputError(
            f"A reader has the same {option('id')} again in {counted(repeats, 'row')}. Give a row "
            "for each reader and case, with a column for each test or modality; or keep one "
            f"reading of each with {option('where')}."
        )
    lacking = size - np.bincount(reader)
    if lacking.any():
        some = (
            f"{quoted(x)} lacks {n:,}" for x, n in zip(readers, lacking.tolist(), strict=True) if n
        )
        raise InputError(
            f"The design is not fully crossed: of the {size:,} cases, reader "
            f"{listed(some, most=4)}. Readers and cases can be told apart only if every reader "
            f"reads every case. Keep such a block of readers and cases with {option('where')}."
        )
    return order.reshape(len(readers), size)
