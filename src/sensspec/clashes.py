"""The options that do not go together, and why."""

from typing import NamedTuple


class Clash(NamedTuple):
    """No option of `these` goes with one of `those`.

    One that `is_inherent` has no meaning. The others are limits of the methods that we have.
    """

    these: str
    those: str
    reason: str
    is_inherent: bool = True


_PARTIAL = "partial_specificity partial_sensitivity"

# fmt: off
CLASHES = (
    Clash("class_score", "score label_confidence", "each says what the model's scores are"),
    Clash("class_score", "positive", "class scores judge every class, and not one"),
    Clash("softmax label_confidence", "resolution",
          "scores are grouped as they are read, before they become probabilities", False),
    Clash("label_confidence", "order", "a confidence is in one of two classes"),
    Clash("label_confidence", "direction", "a higher confidence always means a surer label"),
    Clash("order", "resolution", "the levels of a rating are already few"),
    Clash("one_vs_rest", "negative other_labels", "each says what the other labels mean"),
    Clash("background", "score class_score label_confidence",
          "a detector has no true negatives, which a curve needs"),
    Clash("background", "order inconclusive", "the label for nothing is no level and no result"),
    Clash("background", "verified agreement reader",
          "a detector has no list of cases that could be sampled or read again"),
    Clash("label_separator",
          "class_score label_confidence background inconclusive order negative other_labels matrix",
          "in a set, each label is only present or absent"),
    Clash("population", "flagged", "each gives the cases of interest"),
    Clash("flagged", "by", "one count of flagged cases has no groups"),
    Clash("frequency", "baseline reader", "these follow each case by its ID, on a row of its own"),
    Clash("agreement", "prevalence cost_fn cost_fp sensitivity specificity",
          "with no reference standard, nobody knows which cases are positive"),
    Clash("agreement", f"class_score {_PARTIAL}", "agreement is between calls, and not scores"),
    Clash("verified", "matrix", "a matrix lacks the cases that have no truth"),
    Clash("reader", "counts matrix", "counts do not say which cases the readers share"),
    Clash("reader", "max_flagged", "each reader flags a different number of cases"),
    Clash("reader", "combine", "two readings of a case are not two tests to use together", False),
    Clash("rule_out", "min_sensitivity", "each is a floor on sensitivity"),
    Clash("rule_in", "min_specificity", "each is a floor on specificity"),
    Clash("partial_specificity", "partial_sensitivity", "a partial AUC has one range"),
    Clash("agreement", "baseline", "a change in agreement is not checked", False),
    Clash("verified", f"class_score label_confidence baseline {_PARTIAL}",
          "the correction covers calls of two classes and the whole AUC, of one release", False),
    Clash("reader", "truth_data baseline",
          "sources are joined by an ID that names one row, and readers repeat it", False),
    Clash("reader", f"class_score label_confidence resolution agreement cost_fn cost_fp {_PARTIAL}",
          "means over readers cover sensitivity, specificity and the AUC of exact scores", False),
    Clash("reader", "verified", "means over readers need a truth for every case", False),
)
# fmt: on

# For each option, those that it does not go with, and the reason.
REASONS: dict[str, dict[str, str]] = {}
for _clash in CLASHES:
    for _name in _clash.these.split():
        REASONS.setdefault(_name, {}).update(dict.fromkeys(_clash.those.split(), _clash.reason))
