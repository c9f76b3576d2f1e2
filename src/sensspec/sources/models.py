"""The models that a job judges, from tables that were given or from cases."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

from sensspec.errors import InputError, Notice, option, quoted
from sensspec.sources.cases import Cases
from sensspec.sources.inputs import Inputs
from sensspec.sources.loading import Classes, Input, Loaded, load
from sensspec.sources.typed_counts import tables_of_counts
from sensspec.tables.confusion_matrix import ConfusionMatrix
from sensspec.tables.roc import Roc, Threshold
from sensspec.tables.two_by_two import TwoByTwo

Table: TypeAlias = TwoByTwo | ConfusionMatrix | Roc


@dataclass(frozen=True)
class Model:
    """A model's tables. A curve has a 2x2 `table` only if it has a `threshold`."""

    table: TwoByTwo | None = None
    matrix: ConfusionMatrix | None = None
    curve: Roc | None = None
    threshold: Threshold | None = None


@dataclass(frozen=True)
class Evidence:
    """Named models, and the `cases` that they share unless they came as separate tables."""

    models: Mapping[str, Model]
    cases: Cases | None
    input: Input
    warnings: tuple[Notice, ...] = ()

    def only(self, job: str) -> tuple[str, Model]:
        if len(self.models) > 1:
            raise InputError(
                f"{job} judges one model, and {len(self.models)} are given. Give one, or use "
                "compare."
            )
        return next(iter(self.models.items()), ("", Model()))


def gather(inputs: Inputs, classes: Classes = "either", policy: str = "as_wrong") -> Evidence:
    """`policy` says how the 2x2 tables treat inconclusive results."""
    if inputs.has("counts"):
        inputs.allow_only(["counts"], option("counts"))
        return _of_tables(tables_of_counts(inputs.counts), inputs)
    if isinstance(inputs.truth, TwoByTwo | Roc):
        return _of_tables({"model": inputs.truth}, inputs)
    tables = inputs.truth
    if isinstance(tables, list | tuple) and tables and isinstance(tables[0], Table):
        tables = {f"model {number}": table for number, table in enumerate(tables, 1)}
    if isinstance(tables, Mapping):
        return _of_tables({str(name): table for name, table in tables.items()}, inputs)
    return evidence_of(load(inputs, classes), policy)


def evidence_of(loaded: Loaded, policy: str = "as_wrong") -> Evidence:
    cases = loaded.cases
    models = {name: model_of(cases, name, policy) for name in cases.names}
    return Evidence(models, cases, loaded.input, loaded.warnings)


def model_of(cases: Cases, name: str, policy: str = "as_wrong") -> Model:
    if name in cases.scores:
        return _of_curve(cases.curve(cases.scores[name]), cases.scores[name].threshold)
    if name not in cases.predictions:
        return Model()
    if cases.labels is not None:
        return Model(matrix=cases.matrix(name))
    return Model(table=cases.two_by_two(name, policy))


def _of_curve(curve: Roc, threshold: Threshold | None) -> Model:
    table = None if threshold is None else curve.at(threshold)
    return Model(table=table, curve=curve, threshold=threshold)


def _of_tables(tables: Mapping[str, Table], inputs: Inputs) -> Evidence:
    kinds = {kind for kind in (TwoByTwo, ConfusionMatrix, Roc) if _all(tables, kind)}
    if len(kinds) != 1:
        raise InputError(
            "Give tables of one kind, such as {'a': TwoByTwo(...), 'b': TwoByTwo(...)}. For "
            f"columns of rows, use {option('data')}."
        )
    inputs.allow_only(["truth", "counts", *["threshold"] * (Roc in kinds)], "a table")
    models, total, weighted = {}, 0, False
    for (name, table), limit in zip(tables.items(), inputs.thresholds(len(tables)), strict=True):
        if isinstance(table, Roc):
            models[name], cases = _of_curve(table, limit), sum(s.cases for s in table._classes)
        elif isinstance(table, TwoByTwo):
            models[name], cases = Model(table=table), sum(table._counts)
        else:
            models[name], cases = Model(matrix=table), int(table._sample.count.sum())
        if not cases:
            raise InputError(f"The counts of {quoted(name)} are all zero. Give at least one case.")
        total, weighted = total + cases, weighted or table.weighted
    step = max((model.curve._step or 0 for model in models.values() if model.curve), default=0)
    account = Input(total, total, total, weighted=weighted, resolution=step or None)
    return Evidence(models, None, account)


def _all(tables: Mapping[str, object], kind: type) -> bool:
    return all(isinstance(table, kind) for table in tables.values())
