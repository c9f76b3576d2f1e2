"""The result of a check."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn

from sensspec.counts.models import Model
from sensspec.errors import Notice
from sensspec.inference.requirements import Requirement, Verdict
from sensspec.jobs.result import Result
from sensspec.jobs.summary import Point
from sensspec.output.frame import Row, estimate_rows
from sensspec.prose.wording import group_name
from sensspec.values.labels import Label


@dataclass(frozen=True)
class ChangedCases:
    """The IDs of the cases that the last release got right and this one gets wrong.

    With several classes every such case is `newly_missed`.
    """

    newly_missed: tuple[Label, ...]
    newly_flagged: tuple[Label, ...]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Check(Result):
    """Whether a model may ship. The attributes are the keys of its JSON."""

    command = "check"

    verdict: Verdict
    requirements: tuple[Requirement, ...]
    on_estimate: bool
    baseline: ChangedCases | Any
    _baseline_name_and_rule: tuple[str, str | None] | None
    _overall: Point
    _groups: Mapping[str, Model]
    _biases: tuple[Notice, ...]

    def raise_if_not_passed(self) -> None:
        """Raise an `AssertionError` that holds the whole verdict, unless it is a pass."""
        __tracebackhide__ = True
        if self.verdict != "pass":
            raise AssertionError(
                f"The saved verdict is {self.verdict}." if self._saved else str(self)
            )

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "A check can be inconclusive, so it is neither true nor false. Call "
            "raise_if_not_passed(), or look at its verdict."
        )

    @property
    def _exit_status(self) -> int:
        return {"pass": 0, "fail": 1, "inconclusive": 3}[self.verdict]

    def _rows(self) -> Iterator[Row]:
        for each in self.requirements:
            name = {"limit": "{}", "baseline": "{}_difference", "groups": "{}_gap"}[each.against]
            place = {"group": group_name(each.by) or None, "by": each.by, "label": each.label}
            place |= {"threshold": None if self._saved else self._overall.threshold}
            yield from estimate_rows({each.measure: each.estimate}, name, **place)
        for change, ids in vars(self.baseline).items() if self.baseline else ():
            yield from ({"measure": change, "id": id_} for id_ in ids)
