"""The table of a rating scale."""

from sensspec.counts.models import WithCurve
from sensspec.jobs.summary import Summary
from sensspec.measures.catalogue import OF_TABLE, PPV, RATES
from sensspec.prose.writer import Writer
from sensspec.stats.rounding import given_percent, threshold_text
from sensspec.values.labels import FEWEST_TO_HIDE_AMONG

_FEWEST_LEVELS, _CASES_FOR_EACH = 3, 4


def is_scale(summary: Summary) -> bool:
    """A small sample has few distinct scores too, and those are no levels."""
    if not (isinstance(summary._model, WithCurve) and summary._model.curve.has_both_classes):
        return False
    curve, levels = summary._model.curve, len(summary.levels or ())
    return levels >= _FEWEST_LEVELS and (
        bool(curve.levels) or curve.cases >= _CASES_FOR_EACH * levels
    )


def write_ratings(writer: Writer, summary: Summary, name: str) -> None:
    assert isinstance(summary._model, WithCurve)
    curve, settings, there = summary._model.curve, writer.terms.settings, writer.terms.prevalence
    rows = [
        (
            threshold_text(each.score),
            f"{each.positives:,}",
            f"{each.negatives:,}",
            writer.cell(OF_TABLE["lr_positive"], each.lr, "the likelihood ratio of each level"),
            writer.cell(PPV, each.probability, "the probability at each level"),
            *(writer.cell(m, m.estimate(curve.at(each._cut), settings)) for m in RATES),
        )
        for each in summary.levels
    ]
    writer.heading(f"Each level of {name}, with {writer.level} intervals")
    probability = "Probability, weighted" if curve.weighted else "Probability in the sample"
    probability = f"Probability at {given_percent(there)}" if there else probability
    is_thin = any(each.positives + each.negatives < FEWEST_TO_HIDE_AMONG for each in summary.levels)
    header = "Level", "Positives", "Negatives", "LR of the level", probability
    writer.grid((*header, *(rate.title for rate in RATES)), rows, "lrrl", reveals=is_thin)
    writer.footnote(
        "The likelihood ratio (LR) and the probability of the condition are for that level alone. "
        "Sensitivity and specificity are with that level and all "
        f"{'lower' if curve.lower else 'higher'} ones called positive."
    )
