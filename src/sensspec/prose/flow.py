"""The flow of participants that STARD 2015 asks for, from the account of the rows."""

from collections.abc import Mapping, Sequence

from sensspec.counts.models import TableWithInconclusive, TwoClasses, WithTable, class_sizes
from sensspec.counts.scarce_truth import PartlyVerified
from sensspec.data.evidence import Input
from sensspec.output.model import Box, FlowChart, Step

MOST_BRANCHES = 4
_REASONS = {"truth": "No reference standard", "result": "No test result"}
_PRESENT, _ABSENT = "Condition present", "Condition absent"


def _eligible(account: Input) -> list[Step]:
    steps = [Step([("Cases counted" if account.is_counts else "Rows read", account.rows)])]
    lost = [(reason, rows) for reason, rows in account.excluded_by if rows]
    lost += [("Of weight or frequency 0", account.zero_weight)] if account.zero_weight else []
    rows, cases = account.used + account.dropped, _eligible_cases(account)
    if lost:
        steps.append(Step([("Eligible" if cases == rows else "Eligible rows", rows)], lost))
    if cases != rows:
        steps.append(Step([("Cases in those rows", cases)]))
    return steps


def _eligible_cases(account: Input) -> int:
    return account.cases + sum(each.cases for each in account.dropped_by)


def _complete(account: Input) -> Step:
    lost = [(_REASONS.get(x.kind, f"No {x.column}"), x.cases) for x in account.dropped_by]
    return Step([("Analysed", account.cases)], lost)


def flow_of_one(account: Input, model: TwoClasses) -> FlowChart:
    """A branch for each result of the test, or with no threshold for each class."""
    trunk = [*_eligible(account), _complete(account)]
    if not isinstance(model, WithTable):
        return FlowChart(trunk, [[Step([each])] for each in _classes(model)])
    tp, fp, fn, tn = model.table.counts
    results: dict[str, list[tuple[str, int]]] = {
        "Test positive": [(f"{_PRESENT} (TP)", tp), (f"{_ABSENT} (FP)", fp)],
        "Test negative": [(f"{_PRESENT} (FN)", fn), (f"{_ABSENT} (TN)", tn)],
    }
    if isinstance(model, PartlyVerified):
        for parts, count in zip(results.values(), model.unverified, strict=True):
            parts.append((_REASONS["truth"], count))
    if isinstance(model, TableWithInconclusive):
        results["Inconclusive"] = [*zip((_PRESENT, _ABSENT), model.unclear.counts, strict=False)]
    branches = [
        [Step([(x, sum(n for _, n in parts))]), Step(parts)] for x, parts in results.items()
    ]
    return FlowChart(trunk, branches)


def _classes(model: TwoClasses) -> Box:
    return [*zip((_PRESENT, _ABSENT), class_sizes(model).values(), strict=True)]


def flow_of_several(tests: Sequence[tuple[str, Input, Mapping[str, TwoClasses]]]) -> FlowChart:
    """A branch for each test, with its name, its own account and its model at each cut-off."""
    branches = []
    for name, account, models in tests:
        complete = _complete(account)
        steps = [Step([(name, None), ("Eligible", _eligible_cases(account))]), complete]
        outcome: list[tuple[str, int | None]] = []
        for rule, model in models.items():
            if isinstance(model, TableWithInconclusive):
                unclear = [("Inconclusive", account.cases - model.table.cases)]
                steps.append(Step([("Conclusive", model.table.cases)], unclear))
            if isinstance(model, WithTable):
                cells = "True positive", "False positive", "False negative", "True negative"
                outcome += [(rule, None), *zip(cells, model.table.counts, strict=True)]
            else:
                outcome += _classes(model)
        branches.append([*steps, Step(outcome)])
    return FlowChart(_eligible(tests[0][1]), branches)
