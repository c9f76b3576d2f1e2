"""Whether each model is no worse than the first by more than a margin."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from sensspec.counts.models import against_rest
from sensspec.data.evidence import Evidence
from sensspec.inference.analysis import AnalysisSettings, Limit
from sensspec.inference.requirements import WORST_FIRST, Judge, Requirement, Verdict

Standing: TypeAlias = Literal["non-inferior", "inferior", "inconclusive"]
_STANDINGS: dict[Verdict, Standing] = {
    "pass": "non-inferior",
    "fail": "inferior",
    "inconclusive": "inconclusive",
}


@dataclass(frozen=True)
class NonInferiority:
    """The `verdict` on a `model` against the `reference`, from that on each margin and class."""

    model: str
    reference: str
    verdict: Standing
    requirements: tuple[Requirement, ...]


def non_inferiority(
    evidence: Evidence, analysis: AnalysisSettings, margins: Sequence[Limit], *, is_biased: bool
) -> tuple[NonInferiority, ...]:
    """Test each later model by one-sided bounds, as a check against a baseline does."""
    reference, *others = evidence.models

    def judged(name: str) -> Iterator[Requirement]:
        model = evidence.models[name]
        for limit in margins:
            labels = [None] if limit.is_over_all_classes(model) else list(against_rest(model))
            for label in labels:
                pair = evidence.pair(name, reference, limit.subject, label)
                found = Judge(analysis, False, len(labels)).change(pair, limit)
                if is_biased and found.verdict == "pass":
                    found = replace(found, verdict="inconclusive", limited_by="bias")
                yield replace(found, label=label)

    found = {name: tuple(judged(name)) for name in others if margins}
    worst = {x: min((y.verdict for y in own), key=WORST_FIRST.index) for x, own in found.items()}
    return tuple(
        NonInferiority(x, reference, _STANDINGS[worst[x]], own) for x, own in found.items()
    )
