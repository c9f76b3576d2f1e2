"""Every option, declared once. The flags, the docstrings and the reference follow from this.

A public function spells out its keywords, for editors, and passes them all to `Options`. A command
has the flags that its function has keywords for.
"""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple, TypeAlias, cast, get_args

import numpy as np

from sensspec.counts.bins import AUTO
from sensspec.errors import InputError, listed, option, quoted, suggestion
from sensspec.measures.settings import AucInterval, Interval
from sensspec.tables.matrix_input import RowsAre
from sensspec.values.checks import (
    Direction,
    FilePath,
    Threshold,
    as_amounts,
    as_assignments,
    as_class_scores,
    as_comma_list,
    as_margins,
    as_merges,
    as_number,
    as_number_or_name,
    as_one_or_more,
    as_span,
    as_threshold,
    as_word,
    checked_amount,
    checked_choice,
    checked_count,
    checked_range,
    checked_share,
)
from sensspec.values.labels import Label, as_labels
from sensspec.values.rules import is_rule
from sensspec.values.tensors import is_in_batches, joined_batches, scalar
from sensspec.warning_codes import BIASES, CAUTIONS, STOPS


class Clash(NamedTuple):
    """Options that conflict: none of `these` goes with one of `those` (names, split by spaces).

    If it `is_inherent`, the combination has no meaning. Otherwise our methods do not cover it.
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
    Clash("model", "counts matrix events", "those are counts, which no ID pairs"),
    Clash("test", "class_score label_confidence background label_separator labels",
          "a rule gives one of two results, positive or negative"),
    Clash("events", "truth truth_data", "each gives the truth"),
    Clash("events", "class_score background label_separator labels verified",
          "every case that is counted is either positive or negative"),
    Clash("population", "flagged", "each gives the cases of interest"),
    Clash("flagged", "by", "one count of flagged cases has no groups"),
    Clash("frequency", "baseline reader", "these follow each case by its ID, on a row of its own"),
    Clash("agreement", "prevalence cost_fn cost_fp sensitivity specificity",
          "with no reference standard, nobody knows which cases are positive"),
    Clash("agreement", f"class_score {_PARTIAL}", "agreement is on predictions, not scores"),
    Clash("verified", "matrix", "a matrix lacks the cases that have no truth"),
    Clash("reader", "counts matrix", "counts do not say which cases the readers share"),
    Clash("reader", "max_flagged", "each reader flags a different number of cases"),
    Clash("reader", "combine", "two readings of a case are not two tests to use together", False),
    Clash("rule_out", "min_sensitivity", "each is a minimum for sensitivity"),
    Clash("rule_in", "min_specificity", "each is a minimum for specificity"),
    Clash("partial_specificity", "partial_sensitivity", "a partial AUC has one range"),
    Clash("agreement", "baseline", "a change in agreement is not checked", False),
    Clash("verified", f"class_score label_confidence baseline {_PARTIAL}",
          "the correction covers two predicted classes and the whole AUC, of one release", False),
    Clash("reader", "truth_data baseline",
          "sources are joined by an ID that names one row, and readers repeat it", False),
    Clash("reader", f"class_score label_confidence resolution agreement cost_fn cost_fp {_PARTIAL}",
          "means over readers cover sensitivity, specificity and the AUC of exact scores", False),
    Clash("reader", "strata", "means over readers take the cases as one random sample", False),
    Clash("reader", "verified", "means over readers need a truth for every case", False),
    Clash("run fold", "counts matrix", "counts do not say which cases the models share"),
    Clash("run fold", "reader", "a reader is not trained on folds, and has no seed"),
    Clash("run fold", "max_flagged", "each fitted model flags a different number of cases"),
    Clash("run fold", "verified agreement combine label_separator",
          "means over runs and folds are of one test against one known truth", False),
    Clash("run", "truth_data",
          "sources are joined by an ID that names one row, and runs repeat it", False),
    Clash("costs", "cost_fn cost_fp", "each gives the costs of errors"),
    Clash("costs top_k", "positive agreement reader label_separator verified background",
          "it is for a model that puts each case in one of several classes"),
    Clash("costs top_k", "resolution", "the classes of a case are ranked by exact scores", False),
)
# fmt: on

# For each option, those that it does not go with, and the reason.
REASONS: dict[str, dict[str, str]] = {}
for _clash in CLASHES:
    for _name in _clash.these.split():
        REASONS.setdefault(_name, {}).update(dict.fromkeys(_clash.those.split(), _clash.reason))


Labels: TypeAlias = Label | Iterable[Label] | None
Missing: TypeAlias = Literal["error", "drop", "inconclusive"]
OtherLabels: TypeAlias = Literal["error", "missing", "inconclusive"]
Verified: TypeAlias = Literal["at-random", "separately"]
Resolution: TypeAlias = float | Literal["auto"] | None
Conditions: TypeAlias = str | Sequence[str] | None
Recodings: TypeAlias = str | Sequence[str] | Mapping[str, Mapping[Any, Any]] | None
EACH_READER = "*"  # as the reader: every reader has a column, and in its name this stands for them


@dataclass(frozen=True)
class Option:
    """The declaration of an option, beside its name, type and default.

    placeholder:  stands for a flag's value. With `...` it may repeat; with none it is a switch.
    parse:        turns one such text into a value; `gather` turns all of them into one.
    check:        refuses a wrong value, and gives it back in its plain form.
    needs:        another option that must be given with it.
    of_data:      it says what the data are, so a source that would ignore it refuses it.
    of_design:    it names a column that says how the cases were sampled.
    elsewhere:    what to tell someone who gives it to a command that cannot allow for it.
    help_in:      the flag's help in a command where it means something else.
    choices:      the only words that it takes.
    is_fact:      it states a fact of the study that only the user knows, so we never propose one.
    """

    panel: str
    placeholder: str | None
    help: str
    parse: Callable[[str, str], Any] = lambda name, text: text
    gather: Callable[[str, Sequence[str]], Any] | None = None
    check: Callable[[str, Any], Any] | None = None
    needs: str | None = None
    of_data: bool = False
    of_design: bool = False
    elsewhere: str | None = None
    help_in: Mapping[str, str] = field(default_factory=dict)
    choices: Sequence[str] = ()
    is_fact: bool = False

    def value(self, name: str, given: bool | Sequence[str]) -> Any:
        """Parse the texts given for a flag into the keyword's value."""
        if isinstance(given, bool):
            return given
        if self.gather is not None:
            return self.gather(name, given)
        if str(self.placeholder).endswith("..."):
            return [self.parse(name, each) for each in given]
        if len(set(given)) > 1:
            raise InputError(f"{option(name)} is given as {listed(map(quoted, given))}. Give one.")
        return self.parse(name, given[0])


def _panel(panel: str, **shared: Any) -> Callable[..., Any]:
    """Return a function that declares the options of one panel of the help, as dataclass fields."""

    def declare(placeholder: str | None, help: str, default: Any = None, **traits: Any) -> Any:
        declared = Option(panel, placeholder, help, **shared | traits)
        return field(default=default if placeholder else False, metadata={"option": declared})

    return declare


def _one_of(choices: Any) -> dict[str, Any]:
    words = get_args(choices)
    return {"parse": as_word, "check": partial(checked_choice, choices=words), "choices": words}


def _as_scales(name: str, given: Sequence[str]) -> list[str] | dict[str, list[str]]:
    """Read one list of levels, or one for each column. A level may hold "=", as "<=5" does."""
    if all(re.fullmatch(r"[^,<>=]+=(?:[<>]=|[^=])+", each) for each in given):
        return as_merges(name, given)
    if len(set(given)) > 1:
        raise InputError(
            f"{option(name)} is given {len(given)} times. Name the column of each scale, as in "
            f"{option(name, 'grade=low,mid,high')}."
        )
    return as_comma_list(name, given[0])


def _checked_resolution(name: str, value: object) -> Resolution:
    if isinstance(value, str):
        if value.strip().lower() != AUTO:
            raise InputError(f"{option(name, value)} is no step. Give one such as 0.0001, or auto.")
        return AUTO
    if not checked_amount(name, value):
        raise InputError(f"{option(name, 0)} is no step. Give one such as 0.0001.")
    return cast(float, scalar(value))


def _checked_class_scores(name: str, value: Any) -> dict[Label, Any] | str:
    if isinstance(value, str) and value.count("*") == 1:
        return value
    if isinstance(value, Mapping):
        return {scalar(label): scores for label, scores in value.items()}
    if hasattr(value, "columns"):
        return {scalar(x): value[x] for x in getattr(value, "column_names", value.columns)}
    with suppress(ValueError):
        if (array := joined_batches(value, 2)).ndim == 2:
            return dict(enumerate(np.ascontiguousarray(array.T)))
    raise InputError(
        f"{option(name)} maps each class's label to its scores, or is an array with a column for "
        f"each class, or a pattern of column names such as {option(name, 'p_*')}."
    )


def _by_labels(scores: Mapping[Label, Any], labels: Sequence[Label]) -> dict[Label, Any]:
    """Give the columns of an array of class scores the labels that the user lists."""
    if len(labels) != len(scores):
        raise InputError(
            f"{option('class_score')} has {len(scores):,} columns, and {option('labels')} lists "
            f"{len(labels):,} classes. Give a row for each case and a column for each class."
        )
    return dict(zip(labels, scores.values(), strict=True))


def _checked_amounts(name: str, value: object) -> dict[str, float]:
    if not isinstance(value, Mapping) or not value:
        raise InputError(f"{option(name)} maps measures to amounts, such as {{'fpr': 0.05}}.")
    return {str(measure): checked_amount(name, amount) for measure, amount in value.items()}


def _checked_cost(name: str, value: object) -> Any:
    return value if hasattr(scalar(value), "__len__") else checked_amount(name, value)


def _checked_margin(name: str, value: object) -> float | dict[str, float]:
    if isinstance(value, Mapping):
        return _checked_amounts(name, value)
    return checked_share(name, value, ends=True)


def _checked_k_of_n(name: str, value: Any) -> tuple[int, int]:
    parts = value.split("/") if isinstance(value, str) else value
    if not isinstance(parts, list | tuple) or len(parts) != 2:
        raise InputError(
            f"{option(name, value)} is not two counts. Give the cases flagged and all the cases, "
            f"as in {option(name, '50/3330')}: a share alone does not say how sure it is."
        )
    if any(isinstance(each, str) and not each.strip().isdecimal() for each in parts):
        raise InputError(
            f"{option(name, value)} is not two whole numbers. Write only their digits."
        )
    numbers = (int(each) if isinstance(each, str) else each for each in parts)
    flagged, cases = (checked_count(option(name), each) for each in numbers)
    if not cases or flagged > cases:
        raise InputError(
            f"{option(name)} gives {flagged:,} of {cases:,}. Give the cases flagged first, and "
            "then all the cases."
        )
    return flagged, cases


def _checked_text(name: str, value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise InputError(f"{option(name)} holds {quoted(value)}. Give the words to print.")
    return value


def _checked_separator(name: str, value: object) -> str:
    if not isinstance(value, str) or not value:
        raise InputError(f"{option(name)} holds {quoted(value)}. Give text, such as a comma.")
    return value


def _checked_names(name: str, value: object) -> dict[str, str]:
    if not isinstance(value, Mapping):
        raise InputError(f"{option(name)} maps columns to words, such as {{'crp': 'CRP, mg/L'}}.")
    return {str(column): _checked_text(name, words) for column, words in value.items()}


def _checked_stop_codes(name: str, value: Any) -> tuple[str, ...]:
    given = value if isinstance(value, list | tuple | set) else [value]
    codes = [code.strip() for each in given for code in str(each).split(",")]
    for code in codes:
        if code in CAUTIONS:
            raise InputError(f"{option(name, code)} names a warning that stops nothing. Drop it.")
        if code not in STOPS | BIASES:
            raise InputError(
                f"{option(name, code)} names no stop. Give the code from the end of the stop's "
                f"message.{suggestion(code, STOPS | BIASES)}"
            )
    return tuple(dict.fromkeys(codes))


def _checked_source(name: str, value: Any) -> Any:
    """Turn an iterator of sources into a list, and expand `~` in each path."""
    if isinstance(value, Iterator) and not hasattr(value, "read") and not (value := list(value)):
        raise InputError(f"{option(name)} yields nothing. If it is a glob, no file matches it.")
    if isinstance(value, list | tuple) and value and isinstance(value[0], str | os.PathLike):
        return [_checked_source(name, each) for each in value]
    is_path = isinstance(value, str | os.PathLike) and not os.path.exists(value)
    return os.path.expanduser(value) if is_path else value


_rows, _joining, _counts, _labels, _reading = (
    _panel(name, of_data=True)
    for name in (
        "Columns",
        "Joining and selecting rows",
        "Counts and matrices",
        "Labels",
        "Reading the data",
    )
)
_study, _groups, _aims, _errors, _release, _intervals, _output = map(
    _panel,
    (
        "Study design",
        "Groups",
        "Requirements and aims",
        "Errors",
        "Comparison with a baseline",
        "Intervals",
        "Output",
    ),
)
_time = _panel("Over time")
_scarce, _papers = _panel("Cases with no true result"), _panel("Tests, readers and papers")
_ONE_FITTED_MODEL = (
    "Only report, compare and check average over runs and folds. Here, judge one fitted model, "
    "whose rows you can keep with --where."
)
_OF_DESIGN = {"of_data": True, "of_design": True}
_NUMBER = {"parse": as_number}
_SHARE = _NUMBER | {"check": partial(checked_share, ends=True)}
_INNER_SHARE = _NUMBER | {"check": checked_share}
_COST = {"parse": as_number_or_name, "check": _checked_cost}
_COUNT = _NUMBER | {"check": lambda name, value: checked_count(option(name), value)}
_RANGE = {"parse": as_span, "check": checked_range}


# fmt: off
@dataclass(frozen=True, eq=False, kw_only=True)
class Options:
    """The keywords of one call, checked. One that is not declared here is a `TypeError`."""

    data: Any = _rows(
        "FILE...", "Paths, an open file, a frame, records or a mapping; else columns are arrays.",
        check=_checked_source)
    truth: Any = _rows(
        "COL...", 'The column that holds the true result, or a rule such as "ct<30".',
        gather=as_one_or_more)
    prediction: Any = _rows(
        "COL...", "The column that holds the predicted label, or the test's result.")
    score: Any = _rows(
        "COL...", "The column that holds the score, probability or measurement.",
        help_in={"compare": 'The column of each model\'s scores; or a pattern such as "p_*".'})
    threshold: Threshold | str | Sequence[Threshold | str] | None = _rows(
        "T...", "Call a case positive when its score is at least this.", parse=as_threshold,
        is_fact=True,
        help_in={"calibration": "The risk from which you would act, for the net benefit."})
    direction: Direction | Sequence[Direction] | None = _rows(
        "WAY...", "Which scores mean positive: higher (the default) or lower.", parse=as_word,
        choices=get_args(Direction), is_fact=True)
    class_score: Any = _rows(
        "LABEL=COL...",
        'The scores of each class; or a pattern such as "p_*", where * is the label.',
        gather=as_class_scores, check=_checked_class_scores)
    softmax: bool = _rows(
        None, "The class scores are logits or log-likelihoods: turn them into probabilities.",
        needs="class_score")
    label_confidence: Any = _rows(
        "COL...", "The confidence in each predicted label, from 0 to 1.",
        needs="prediction")
    events: Any = _rows(
        "COL", "In place of a truth: how many of a row's cases are positive.",
        needs="frequency")
    model: str | None = _rows(
        "COL", "The column that names the model of each row; the ID pairs their rows.",
        needs="id",
        elsewhere="Only compare, calibration and table judge several models. Keep the rows of one "
                  "with --where, or show each as a group with --by.")
    truth_data: Any = _joining(
        "FILE", "Another source that holds the truth, joined by ID.",
        check=_checked_source, needs="id")
    id: str | Sequence[str] | None = _joining(
        "COL...", "The column, or columns, by which the rows of one case are paired.",
        gather=as_one_or_more, help_in={"pool": "The column, or columns, that name the study."})
    where: Conditions = _joining(
        "RULE...", 'Keep only the rows that meet a rule, such as "age>=18" or site=N,S.')
    counts: Any = _counts(
        "COUNTS...",
        "True and false positives and negatives, as tp=1,fp=2,fn=3,tn=4; or a file of them.",
        help_in={"compare": "The counts of each model, as NAME:tp=1,fp=2,fn=3,tn=4; or a file."})
    matrix: Any = _counts(
        "FILE...", 'A confusion matrix: a file, or its rows typed as "45,15;5,135".',
        gather=as_one_or_more, check=_checked_source,
        help_in={"compare": "The confusion matrix of each model, as FILE or NAME:FILE."})
    rows: RowsAre | None = _counts(
        "WHAT",
        "What the rows of a matrix are: prediction or truth.", parse=as_word, needs="matrix",
        choices=get_args(RowsAre), is_fact=True, of_data=False)

    positive: Labels = _labels(
        "LABEL...", "The label that means positive. It is not needed for 0 and 1.", is_fact=True)
    negative: Labels = _labels(
        "LABEL...", "A label that counts as negative.", needs="positive")
    one_vs_rest: bool = _labels(None, "Count every other label as negative.", needs="positive")
    inconclusive: Labels = _labels("LABEL...", "A result that is neither positive nor negative.")
    labels: Labels = _labels(
        "A,B,C", "The names of all the classes, in order.", parse=as_comma_list)
    order: Labels | Mapping[str, Labels] = _labels(
        "A,B,C...", "The levels of a rating or ordered classes, lowest first; or COL=A,B,C.",
        gather=_as_scales)
    background: Label | None = _labels(
        "LABEL", "A detector's label for nothing; true negatives are then undefined.")
    other_labels: OtherLabels = _labels(
        "HOW",
        "What a prediction with an unknown label is: error, missing or inconclusive.", "error",
        needs="prediction", **_one_of(OtherLabels))
    merge: Mapping[Any, Iterable[Label]] | None = _labels(
        "NAME=A,B...", "Join labels under one name.", gather=as_merges)
    label_separator: str | None = _labels(
        "TEXT", "Each cell holds a set of labels, with this text between them.",
        check=_checked_separator)

    missing: Missing = _reading(
        "HOW", "What to do with a missing value: error, drop or inconclusive.",
        "error", **_one_of(Missing))
    na: Labels = _reading(
        "TEXT...", "A code for a missing value, such as ? or -99; COL:TEXT is for one column.")
    recode: Recodings = _reading(
        "COL:FROM=TO...", "Read one value of a column as another, as in ct:Undetermined=45.")
    sheet: str | None = _reading("NAME", "The sheet of a workbook.")
    encoding: str | None = _reading(
        "NAME", "The encoding of text that is not UTF-8, such as cp1252.")
    resolution: Resolution = _reading(
        "STEP", "Group scores to this step, or with auto at their quantiles, to bound memory.",
        check=_checked_resolution, parse=as_number_or_name)
    accept: str | Sequence[str] | None = _reading(
        "CODE...", "Go on past the stop of this code, and keep it as a warning.",
        check=_checked_stop_codes, of_data=False)

    frequency: Any = _study(
        "COL", "The column that says how many cases each row stands for.", of_data=True)
    weight: Any = _study("COL", "The column of sampling weights.", **_OF_DESIGN)
    cluster: Any = _study("COL", "The patient, site or other unit that rows share.", **_OF_DESIGN)
    strata: Any = _study(
        "COL", "The strata within which cases, or clusters, were sampled.",
        needs="weight", **_OF_DESIGN)
    by: Any = _study(
        "COL...",
        "Give results for each group too. Write COL:month for periods, or COL:40,65 for bands.",
        of_data=True,
        help_in={"monitor": "The periods, as COL:week or COL:month; and any groups to watch too.",
                 "pool": "Give a summary for each subgroup too, and test their difference."})
    run: Any = _study(
        "COL", "The column that names the seed or repeat; the result is then about the recipe.",
        of_data=True, elsewhere=_ONE_FITTED_MODEL)
    fold: Any = _study(
        "COL", "The column that names the fold of cross-validation in which a case was held out.",
        of_data=True, elsewhere=_ONE_FITTED_MODEL)
    prevalence: float | None = _study(
        "P", "The share of positive cases where the test will be used.", **_INNER_SHARE)
    sensitivity: float | None = _study(
        "P", "The sensitivity that is known or expected.", **_SHARE)
    specificity: float | None = _study(
        "P", "The specificity that is known or expected.", **_SHARE)

    verified: Verified | None = _scarce(
        "HOW", "How the cases that have a true result were chosen: at-random, or separately.",
        elsewhere="Only report, compare, check, monitor and prevalence allow for rows with no "
                  "truth. Judge calls at a threshold with those.",
        is_fact=True, **_one_of(Verified))
    population: Any = _scarce(
        "FILE", "The test's results on the cases of interest, with no truth.",
        check=_checked_source)
    flagged: str | tuple[int, int] | None = _scarce(
        "K/N", "Of the N cases of interest, K tested positive.",
        check=_checked_k_of_n)
    agreement: bool = _scarce(
        None, "The truth column is only another test: give percent agreement.",
        elsewhere="Only report, compare, check and table speak of agreement. Use those.")

    test: Conditions = _papers(
        "RULE...", 'A test with its cut-offs or positive label, such as "crp>=5,10" or scan=yes.',
        of_data=True,
        help_in={"table": 'A test with its cut-offs or label: "crp>=5,10", "crp>=best", scan=yes.'})
    reader: Any = _papers(
        "COL", 'The column that names the reader; or "*" if each reader has a column.',
        of_data=True, needs="id",
        elsewhere="Only report, compare and check allow for several readers. Use those.")
    name: Mapping[str, str] | None = _papers(
        "COL=TEXT...", 'The name to print for a column, and any unit: "crp=CRP, mg/L".',
        gather=as_assignments, check=_checked_names)
    title: str | None = _papers("TEXT", "The title to print.", check=_checked_text)

    show: str | Sequence[str] | None = _groups(
        "MEASURE,...", "The measures to show, such as ppv,fpr.",
        parse=as_comma_list)
    reference_group: Label | Mapping[str, Label] | None = _groups(
        "GROUP", "Give each group's difference and ratio to this one.", needs="by")

    # `min_` or `max_` before the name of a measure makes a requirement.
    min_sensitivity: float | None = _aims(
        "P", "The lowest sensitivity that you accept.", **_SHARE)
    min_specificity: float | None = _aims(
        "P", "The lowest specificity that you accept.", **_SHARE)
    min_ppv: float | None = _aims(
        "P", "The lowest positive predictive value (precision) that you accept.", **_SHARE)
    min_npv: float | None = _aims(
        "P", "The lowest negative predictive value that you accept.", **_SHARE)
    min_auc: float | None = _aims(
        "P", "The lowest area under the ROC curve that you accept.", **_SHARE)
    max_flagged_share: float | None = _aims(
        "P", "The largest share of cases that may test positive.", **_SHARE)
    max_flagged: int | None = _aims(
        "N", "The largest number of cases that may test positive.", **_COUNT)
    require: Conditions = _aims(
        "RULE...", 'A limit on any measure, such as "f1>=0.8"; for one label, "spam:ppv>=90%".')
    max_gap: Mapping[str, float] | None = _aims(
        "MEASURE=P...", "The largest difference between groups that you accept, such as fpr=5%.",
        gather=as_amounts, check=_checked_amounts, needs="by")
    cost_fn: Any = _aims(
        "COST", "The cost of a false negative, or a column of such costs.", **_COST)
    cost_fp: Any = _aims(
        "COST", "The cost of a false positive, or a column of such costs.", **_COST)
    costs: Any = _aims(
        "FILE", "A matrix of the cost of each confusion of classes, which lies as the rows say.",
        check=_checked_source)
    top_k: int | None = _aims(
        "K", "Also give the share of cases whose class is among their K highest scores.",
        needs="class_score", **_COUNT)
    rule_out: float | None = _aims(
        "P", "The sensitivity at which to rule out. With both, there is a grey zone.", **_SHARE)
    rule_in: float | None = _aims(
        "P", "The specificity at which to rule in.", **_SHARE)
    optimize: str | None = _aims("MEASURE", "The measure to optimize, such as f1.")
    priority: str | None = _aims("MEASURE", "The measure by which to choose, such as sensitivity.")
    combine: bool = _aims(None, "Also judge two tests used together.")
    on_estimate: bool = _aims(
        None, "Judge by the point estimates, and not by their confidence bounds.")
    half_width: float | None = _aims(
        "P", "Half the width of the interval that you want.", **_INNER_SHARE)
    method: Literal["wilson", "buderer"] | None = _aims(
        "NAME", "The formula for a half-width: wilson (the default) or buderer.",
        **_one_of(Literal["wilson", "buderer"]))
    power: float | None = _aims(
        "P",
        "The chance that the study shows what it is meant to; 0.8 by default.", **_INNER_SHARE)

    auc: float | None = _aims("A", "The AUC that is expected.", **_INNER_SHARE)
    against: float | None = _aims(
        "P", "The sensitivity, or the specificity, that is expected of the other test.", **_SHARE)
    disagree: float | None = _aims(
        "P", "If both tests are run on the same cases: the share on which they differ.",
        **_INNER_SHARE)
    dropout: float | None = _aims("P", "The share of the cases that will be lost.", **_SHARE)

    column: Any = _errors("COL...", "A column to show beside each error.")
    top: int | None = _errors("N", "List at most this many errors of each kind.", **_COUNT)
    slice: Any = _errors("COL...", "Search this column for where the model does worse.")

    baseline: Any = _release(
        "FILE", "The rows of the model now in use, with the same columns.",
        of_data=True, check=_checked_source, needs="id")
    margin: float | Mapping[str, float] | None = _release(
        "P...", "How far sensitivity and specificity may fall; or any measure, as in auc=0.01.",
        gather=as_margins, check=_checked_margin,
        help_in={"monitor": "The fall from the earlier level that matters; or as in auc=0.02.",
                 "compare": "Test non-inferiority to the first model; or as in sensitivity=0.05.",
                 "sample-size": "The margin of non-inferiority to the other test."})
    baseline_threshold: Threshold | str | None = _release(
        "T", "The threshold of the baseline, if it differs.", parse=as_threshold)

    wait: int = _time(
        "DAYS", "Do not judge the periods of the last so many days, whose labels are still coming.",
        0, **_COUNT)
    horizon: int = _time(
        "N", "The number of periods within which a false alarm is unlikely.", 100, **_COUNT)

    level: float = _intervals("P", "The confidence level.", 0.95, **_NUMBER)
    interval: Interval = _intervals(
        "NAME", "For proportions: wilson, exact (clopper-pearson), jeffreys or korn-graubard.",
        "wilson", parse=as_word, choices=get_args(Interval))
    auc_interval: AucInterval = _intervals(
        "NAME", "For the AUC: auto, delong or bootstrap.", "auto", parse=as_word,
        choices=get_args(AucInterval))
    conventional: bool = _intervals(
        None, "Use published methods only, with no allowance for cases that the sample lacks.")
    seed: int = _intervals("N", "The seed for random numbers.", 0, **_NUMBER)

    partial_specificity: tuple[float, float] | None = _output(
        "LOW,HIGH", "Add the AUC over this specificity.", **_RANGE)
    partial_sensitivity: tuple[float, float] | None = _output(
        "LOW,HIGH", "Add the AUC over this sensitivity.", **_RANGE)
    all: bool = _output(None, "Show every measure and table. The result holds them all either way.")
    config: FilePath | None = _output(
        "FILE", "Read settings from a TOML file. Flags override them.")
    json: bool = _output(None, "Print the result as JSON.")
    out: Sequence[str] | None = _output(
        "PATH...",
        "Also save as .html .docx .xlsx .md .csv .json .png .svg .pdf .tiff; settings as .toml.")
    safe: bool = _output(None, "Write a page or other document that shows no single case.")
    plot: Sequence[str] | None = _output(
        "KIND...", "The figure to save, such as roc or flow: one for each image file, or all.",
        parse=as_word)

    def __post_init__(self) -> None:
        is_array = not isinstance(self.class_score, str | Mapping | None)
        is_array &= not hasattr(self.class_score, "columns")
        for name in self.given:
            declared, flag = OPTIONS[name], option(name)
            if declared.check is not None:
                object.__setattr__(self, name, declared.check(name, getattr(self, name)))
            if declared.needs and not self._has(declared.needs):
                raise InputError(f"{flag} needs {option(declared.needs)}. Give both or neither.")
            for other, reason in REASONS.get(name, {}).items():
                self.keep_apart(name, other, reason)
        if is_array and self.labels is not None:
            named = _by_labels(cast(Any, self.class_score), as_labels("labels", self.labels))
            object.__setattr__(self, "class_score", named)
        if is_array and is_in_batches(self.truth, 1):
            object.__setattr__(self, "truth", joined_batches(self.truth, 1))
        if self.has_reader_columns:
            self.keep_apart("reader", "model", "give a pattern of columns for each model instead")

    def _has(self, needed: str) -> bool:
        """Return whether an option that another needs is given, or something does its work."""
        if needed == "positive" and (self.test is not None or is_rule(self.truth)):
            return True
        if {"prediction": "test", "matrix": "costs"}.get(needed) in self.given:
            return True
        return needed in self.given or (needed == "id" and self.has_reader_columns)

    @cached_property
    def given(self) -> tuple[str, ...]:
        """The names of the options that are not at their defaults."""
        return tuple(name for name in OPTIONS if _is_given(name, getattr(self, name)))

    def keep_apart(self, one: str, other: str, reason: str = "this job judges one model") -> None:
        """Refuse two options if both are given."""
        if one in self.given and other in self.given:
            both = f"{option(one)} and {option(other)}"
            raise InputError(f"{both} do not go together: {reason}. Drop one.")

    @property
    def accepted(self) -> tuple[str, ...]:
        return tuple(self.accept or ())

    @property
    def judged(self) -> Any:
        """The predictions; or with none, the scores or else the tests."""
        return next((x for x in (self.prediction, self.score, self.test) if x is not None), None)

    @property
    def has_truth(self) -> bool:
        return self.truth is not None or self.events is not None

    @property
    def has_output(self) -> bool:
        return self.judged is not None or self.class_score is not None

    @property
    def has_reader_columns(self) -> bool:
        return isinstance(self.reader, str) and self.reader == EACH_READER

    @property
    def has_model_pattern(self) -> bool:
        """Whether a name of a column of scores or predictions holds a *, for several models."""
        given = (self.score, self.prediction) if self.data is not None else ()
        names = (x for each in given for x in (each if isinstance(each, list | tuple) else [each]))
        return not self.has_reader_columns and any(isinstance(x, str) and "*" in x for x in names)

    @property
    def id_columns(self) -> list[str]:
        return [str(name) for name in as_labels("id", self.id)]

    def check_one_kind_of_output(self) -> None:
        """Refuse a score beside a prediction or a test, in a job that judges one model."""
        self.keep_apart("prediction", "score")
        self.keep_apart("test", "score")

    @property
    def has_inconclusive(self) -> bool:
        return self.inconclusive is not None or "inconclusive" in (self.missing, self.other_labels)

    @property
    def cost_columns(self) -> list[str]:
        """The costs that are a column's name or an array, and not one number."""
        return [name for name in ("cost_fn", "cost_fp") if hasattr(getattr(self, name), "__len__")]

    def allow_only(self, allowed: Collection[str], what: str) -> None:
        """Refuse what a source of this kind would ignore. `allowed` names options, or panels."""
        for name in self.cost_columns:
            raise InputError(f"{option(name)} is no number, and {what} has no columns. Give one.")
        for name in self.given:
            if OPTIONS[name].of_data and name not in allowed and OPTIONS[name].panel not in allowed:
                given = "A file or frame" if name == "data" else option(name)
                raise InputError(f"{given} does not apply to {what}. Drop one or the other.")


# fmt: on


def _is_given(name: str, value: object) -> bool:
    is_default = isinstance(value, str) and value == DEFAULTS[name]
    return value is not None and value is not False and not is_default


OPTIONS: dict[str, Option] = {each.name: each.metadata["option"] for each in fields(Options)}
DEFAULTS = {each.name: each.default for each in fields(Options)}
DESIGN_OPTIONS = tuple(name for name, declared in OPTIONS.items() if declared.of_design)

# A form calls an option by its name, unless it has a label here.
_LABELS = {
    "data": "Data",
    "truth": "True result",
    "prediction": "Test result as a label",
    "score": "Test result as a number",
    "threshold": "Cut-off",
    "class_score": "Scores of each class",
    "softmax": "Class scores are logits",
    "model": "Column that names the model",
    "truth_data": "File with the true results",
    "id": "ID of a case",
    "where": "Keep only rows where",
    "rows": "The rows are",
    "positive": "Positive label",
    "negative": "Negative label",
    "one_vs_rest": "All other labels are negative",
    "inconclusive": "Inconclusive label",
    "labels": "Names of the classes",
    "order": "Order of the levels",
    "missing": "Missing values",
    "na": "Code for a missing value",
    "accept": "Accepted stop",
    "by": "Groups",
    "run": "Seed or repeat",
    "fold": "Fold of cross-validation",
    "costs": "Cost of each confusion",
    "top_k": "Count the top K classes",
    "verified": "How cases were verified",
    "flagged": "Positive tests, of all tested",
    "name": "Name to print",
    "show": "Measures to show",
    "min_sensitivity": "Lowest sensitivity",
    "min_specificity": "Lowest specificity",
    "min_ppv": "Lowest PPV",
    "min_npv": "Lowest NPV",
    "min_auc": "Lowest AUC",
    "max_flagged_share": "Largest share flagged",
    "max_flagged": "Most cases flagged",
    "require": "Other requirement",
    "max_gap": "Largest gap between groups",
    "cost_fn": "Cost of a false negative",
    "cost_fp": "Cost of a false positive",
    "priority": "Choose by",
    "on_estimate": "Judge on estimates alone",
    "half_width": "Half-width of the interval",
    "auc": "AUC",
    "against": "Rate of the other test",
    "disagree": "Share on which they differ",
    "column": "Column to show",
    "top": "Errors to list",
    "slice": "Column to search",
    "wait": "Days to wait for labels",
    "horizon": "Horizon, in periods",
    "level": "Confidence level",
    "auc_interval": "Interval for the AUC",
    "conventional": "Published methods only",
    "all": "Show everything",
}


def label_of(name: str) -> str:
    """Return the words by which a form calls an option."""
    return _LABELS.get(name) or name.replace("_", " ").capitalize()
