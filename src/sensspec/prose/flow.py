"""The flow of participants, in the words of the STARD 2015 diagram."""

from collections import Counter
from collections.abc import Mapping, Sequence

from sensspec.counts.models import TableWithInconclusive, TwoClasses, WithTable, class_sizes
from sensspec.counts.scarce_truth import PartlyVerified
from sensspec.data.evidence import Input
from sensspec.output.model import Box, FlowChart, Step
from sensspec.prose.wording import ABSENT, PRESENT
from sensspec.values.labels import without_unit
from sensspec.values.rules import split_rule

MOST_BRANCHES = 4
_MISSING = {"truth": "No reference standard", "result": "No index test"}
_DIAGNOSIS = "Final diagnosis", None


def _eligible(account: Input) -> list[Step]:
    """Return the steps up to eligibility. They count participants only where each has one row."""
    rows, cases = account.used + account.dropped, _eligible_cases(account)
    who = "cases" if account.clusters else "participants"
    units = who if cases == rows else "records"
    lost: list[tuple[str, int | None]] = [
        (_reason(account, why), count) for why, count in account.excluded_by if count
    ]
    lost += [("Weight or frequency of 0", account.zero_weight)] if account.zero_weight else []
    steps = [Step([(f"Eligible {units}", rows)], [("Excluded", None), *lost] if lost else [])]
    if lost:
        steps.insert(0, Step([(f"Potentially eligible {units}", account.rows)]))
    if cases != rows:
        steps.append(Step([(f"{who.capitalize()} in those records", cases)]))
    return steps


def _reason(account: Input, why: str) -> str:
    column, sign, value = split_rule(why) or ("", "", "")
    if why in account.conditions and (sign, value) == ("!=", ""):
        return _not_recorded(account, column)
    if why in account.conditions:
        return f"Did not meet: {account.in_words(why)}"
    return _not_recorded(account, why) if why else "Did not meet the eligibility criteria"


def _not_recorded(account: Input, column: str) -> str:
    return f"{without_unit(account.display_name(column))} not recorded"


def _eligible_cases(account: Input) -> int:
    return account.cases + sum(each.cases for each in account.dropped_by)


def _complete(account: Input) -> Step:
    kinds = Counter(each.kind for each in account.dropped_by)
    lost = [
        (_MISSING[each.kind], each.cases)
        if each.kind in _MISSING and kinds[each.kind] == 1
        else (_not_recorded(account, each.column), each.cases)
        for each in account.dropped_by
    ]
    done = "Index test" if account.unverified else "Index test and reference standard"
    return Step([(done, account.cases)], lost)


def trunk_only(account: Input) -> FlowChart | None:
    """Return a diagram of those who were left out, if any were."""
    is_whole = account.used == account.rows or account.is_counts
    is_whole |= len(account.truths) > 1  # each of several labels has its own flow
    return None if is_whole else FlowChart([*_eligible(account), _complete(account)], [])


def flow_of_one(account: Input, model: TwoClasses) -> FlowChart:
    """Return a flow diagram with a branch for each result of the test, if it has a threshold."""
    trunk = [*_eligible(account), _complete(account)]
    if not isinstance(model, WithTable):
        return FlowChart([*trunk, Step(_classes(model))], [])
    tp, fp, fn, tn = model.table.counts
    results: dict[str, Sequence[int]] = {"positive": (tp, fp), "negative": (fn, tn)}
    if isinstance(model, TableWithInconclusive):
        results["inconclusive"] = model.unclear.counts[:2]
    unverified = model.unverified if isinstance(model, PartlyVerified) else (0,) * len(results)
    branches = [
        [
            Step([(f"Index test {result}", present + absent + lost)]),
            Step(
                [_DIAGNOSIS, (PRESENT, present), (ABSENT, absent)],
                [(_MISSING["truth"], lost)] if lost else [],
            ),
        ]
        for (result, (present, absent)), lost in zip(results.items(), unverified, strict=True)
    ]
    return FlowChart(trunk, branches)


def _classes(model: TwoClasses) -> Box:
    return [_DIAGNOSIS, *zip((PRESENT, ABSENT), class_sizes(model).values(), strict=True)]


def flow_of_several(tests: Sequence[tuple[str, Input, Mapping[str, TwoClasses]]]) -> FlowChart:
    """Return a flow diagram with a branch per test: its name, input and model at each cut-off."""
    branches = []
    for name, account, models in tests:
        first: Box = [(without_unit(name), None), ("Eligible", _eligible_cases(account))]
        steps = [Step(first), _complete(account)]
        outcome: list[tuple[str, int | None]] = []
        for rule, model in models.items():
            if isinstance(model, TableWithInconclusive):
                unclear = [("Index test inconclusive", account.cases - model.table.cases)]
                steps.append(Step([("Conclusive result", model.table.cases)], unclear))
            if isinstance(model, WithTable):
                cells = "True positive", "False positive", "False negative", "True negative"
                outcome += [(rule, None), *zip(cells, model.table.counts, strict=True)]
            else:
                outcome += _classes(model)
        branches.append([*steps, Step(outcome)])
    return FlowChart(_eligible(tests[0][1]), branches)
