"""The verdicts that a check withholds, because they may rest on a bias."""

from collections.abc import Sequence
from dataclasses import replace

from sensspec.data.unverified import INVALID_CORRECTION
from sensspec.errors import Bias, Notice, listed
from sensspec.inference.requirements import Requirement
from sensspec.measures.measure import CurveMeasure
from sensspec.prose.wording import group_name


def withheld(each: Requirement, biases: Sequence[Notice], *, on_estimate: bool) -> Requirement:
    """Return the requirement, as inconclusive if one of the `biases` can have decided it."""
    codes = {bias.code for bias in biases}
    if each.measure == "flagged_share":  # it does not rest on the verified cases
        codes -= {*INVALID_CORRECTION, "groups_verified_unevenly"}
    if not (on_estimate and isinstance(each.rule.measure, CurveMeasure)):
        codes.discard("coarse_resolution")  # a table is exact, and the bounds allow for it
    if not each.unmeasured:
        codes.discard("unmeasured")
    unsettled = replace(each, verdict="inconclusive", cases_needed=None, clusters_needed=None)
    if codes.intersection(INVALID_CORRECTION):
        return replace(unsettled, limited_by="verification")
    if codes and each.verdict == "pass":
        return replace(unsettled, limited_by=None if codes == {"unmeasured"} else "bias")
    return each


def about_unmeasured(
    lacking: Sequence[Requirement], requirements: Sequence[Requirement]
) -> tuple[Notice, ...]:
    """Name the groups that a requirement is `lacking` in, or that a gap leaves out."""
    places = [(each.rule, each.by) for each in lacking]
    places += [(each.rule, key) for each in requirements for key in each.unmeasured]
    if not places:
        return ()
    names = dict.fromkeys(f"{rule.in_prose} in group {group_name(key)}" for rule, key in places)
    message = f"There are no cases on which to measure {listed(names, most=5)}."
    return (Bias("unmeasured", message),)
