"""Pair the rows of a new release with those of the last one, by ID."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sensspec.errors import InputError, listed, option, quoted
from sensspec.sources.cases import Cases
from sensspec.sources.inputs import Inputs
from sensspec.sources.loading import Loaded, load
from sensspec.stats.sample import Codes
from sensspec.tables.labels import Label

NEW, BASELINE = "new", "baseline"


def load_with_baseline(inputs: Inputs, threshold: object) -> Loaded:
    """The new cases, with the models `NEW` and `BASELINE`."""
    if inputs.data is None:
        raise InputError(f"{option('baseline')} needs the new rows as a file or frame of columns.")
    if inputs.has("resolution"):
        raise InputError(f"{option('baseline')} reads every row, so drop {option('resolution')}.")
    if not (inputs.has("prediction") or inputs.has("score")):
        raise InputError(f"{option('baseline')} needs {option('prediction')} or {option('score')}.")
    new = load(inputs)
    earlier = replace(
        inputs,
        data=inputs.baseline,
        threshold=inputs.threshold if threshold is None else threshold,
        by=None,
        cluster=None,
        class_score=None,
    )
    try:
        old = load(earlier, "two" if new.cases.labels is None else "many")
    except InputError as error:
        raise InputError(f"In the baseline: {error}") from None

    ids = ids_of(new.cases)
    old_cases = old.cases.take(_positions(ids, new, old))
    cases, truth, said = new.cases, old_cases.truth, list(old_cases.predictions.values())
    if cases.labels is not None and old_cases.labels is not None:
        labels = tuple(dict.fromkeys(cases.labels + old_cases.labels))
        position = {label: index for index, label in enumerate(labels)}
        recode = np.array([position[label] for label in old_cases.labels])
        truth, said = recode[truth], [recode[codes] for codes in said]
        cases = replace(cases, labels=labels)
    if len(changed := np.flatnonzero(truth != cases.truth)):
        raise InputError(
            f"The truth differs between the files for {_some([ids[i] for i in changed])}. "
            "Judge both releases against the same truth."
        )
    predictions = zip((NEW, BASELINE), [*cases.predictions.values(), *said], strict=False)
    scores = zip(
        (NEW, BASELINE), [*cases.scores.values(), *old_cases.scores.values()], strict=False
    )
    cases = replace(cases, predictions=dict(predictions), scores=dict(scores))
    more = tuple(w.about("In the baseline") for w in old.warnings)
    return Loaded(cases, new.input, new.warnings + more)


def ids_of(cases: Cases) -> list[Label]:
    assert cases.ids is not None
    values = cases.ids.values
    return [id_ for code in cases.ids.codes.tolist() if (id_ := values[code]) is not None]


def _positions(ids: Sequence[Label], new: Loaded, old: Loaded) -> Codes:
    """Where each new ID lies among the old. IDs compare as text, as one file may be typed."""
    here = _indexed(ids, new.cases, "new data")
    there = _indexed(ids_of(old.cases), old.cases, "baseline")
    faults = [
        f"{_some(extra)} in the {side} only"
        for side, extra in (
            ("new data", [id_ for id_ in here if id_ not in there]),
            ("baseline", [id_ for id_ in there if id_ not in here]),
        )
        if extra
    ]
    if faults:
        unused = [each.input.rows - each.input.used for each in (new, old)]
        after = (
            f", after {unused[0]:,} new and {unused[1]:,} old rows were left out for a missing "
            "value or a weight of 0"
        )
        raise InputError(
            f"The IDs do not match{after * any(unused)}: {'; '.join(faults)}. Give both the same "
            "cases."
        )
    return np.array([there[id_] for id_ in here])


def _indexed(ids: Sequence[Label], cases: Cases, side: str) -> dict[str, int]:
    index = {str(id_): position for position, id_ in enumerate(ids)}
    if len(index) < cases.sample.count.sum():
        counts = cases.sample.count
        twice = {id_: None for i, id_ in enumerate(ids) if index[str(id_)] != i or counts[i] > 1}
        raise InputError(
            f"The {side} repeats {_some(list(twice))}. Give {option('id')} a column that names "
            "each case once."
        )
    return index


def _some(ids: Sequence[Label]) -> str:
    return f"{len(ids):,} ID{'s' * (len(ids) != 1)} ({listed(map(quoted, ids), most=3)})"
