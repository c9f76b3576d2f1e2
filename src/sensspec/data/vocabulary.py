"""Which labels are positive, negative or classes of their own. Nothing here is guessed."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sensspec.counts.matrix import Matrix
from sensspec.data.clean import Cleaned
from sensspec.data.columns import USUAL_CODES, Column, codes_for_missing, maybe_missing
from sensspec.data.request import NO_RESULT, LabelOptions
from sensspec.data.rows import CellError
from sensspec.errors import InputError, Notice, Stop, counted, listed, option, quoted
from sensspec.kernels.counting import count_combinations
from sensspec.values.labels import (
    MOST_CLASSES,
    SMALLEST_SAFE_GROUP,
    Label,
    alike_spellings,
    are_conventional,
    label_order,
    named_differently,
    normalized,
)

_YES_AND_NO = [
    {"yes", "no"},
    {"y", "n"},
    {"pos", "neg"},
    {"positive", "negative"},
    {"detected", "not detected"},
    {"+", "-"},
]
_BACKGROUNDS = {"background", "__background__", "bg", "no object", "no_object", "nothing"}


@dataclass(frozen=True)
class BinaryLabels:
    """The positive and negative labels, and `rare` ones: with few cases, and not user-named."""

    positive: tuple[Label, ...]
    negative: tuple[Label, ...]
    warnings: tuple[Notice, ...]
    rare: tuple[Label, ...] = ()


class Vocabulary:
    """The labels that the truth and prediction columns hold, after merging.

    A column that a rule made has its own two labels, whose sides nobody needs to name.
    """

    def __init__(self, cleaned: Cleaned, naming: LabelOptions, *, loose: bool) -> None:
        self._loose, self._naming = loose, naming
        self.values = {c: list(coded.values) for c, coded in cleaned.coded.items() if c.is_label}
        self._counts = {column: _cases_by_code(cleaned, column) for column in self.values}
        self._index()
        if naming.merge:
            names = {self.matched(old): self.matched(new) for old, new in naming.merge.items()}
            self._require("merge", names if self._has_truth else ())
            for values in self.values.values():
                values[:] = [None if old is None else names.get(old, old) for old in values]
            self._index()
        self.inconclusive = self._matches(naming.inconclusive)
        self.inconclusive += [NO_RESULT] if NO_RESULT in self._all else []

    def _index(self) -> None:
        self.found: dict[Column, Counter[Label]] = {column: Counter() for column in self.values}
        for column, counts in self._counts.items():
            for code, cases in counts.items():
                if (label := self.values[column][code]) is not None:
                    self.found[column][label] += cases
        self._all = {label: label for found in self.found.values() for label in found}
        self._has_texts = any(isinstance(x, str) and x != NO_RESULT for x in self._all)
        self._rules = [column.rule for column in self.found if column.rule]
        self._plain = [column for column in self.found if not column.rule]
        # A flag is always text, so it must be able to name a number in typed data.
        loose = (label for label in self._all if self._loose or not isinstance(label, str))
        self._by_normalized = {normalized(label): label for label in loose}

    @property
    def _has_truth(self) -> bool:
        """Whether any row has a truth. If none has, the named labels need not occur."""
        return bool(next(iter(self.found.values())))

    def matched(self, given: Label) -> Label:
        """Return the label in the data that the user means, or else what they typed."""
        if given in self._all:
            return self._all[given]
        if (key := normalized(given)) in self._by_normalized and self._by_normalized[
            key
        ] not in self._naming.labels:
            return self._by_normalized[key]
        return given if self._has_texts or isinstance(key, str) else key

    def _matches(self, given: Iterable[Label]) -> list[Label]:
        return list(dict.fromkeys(map(self.matched, given)))

    def _conclusive(self, column: Column) -> list[Label]:
        return [label for label in self.found[column] if label not in self.inconclusive]

    @property
    def distinct(self) -> list[Label]:
        return list(dict.fromkeys(x for column in self._plain for x in self._conclusive(column)))

    @property
    def background(self) -> list[Label]:
        self._require("background", labels := self._matches(self._naming.background))
        return labels

    @property
    def rare(self) -> tuple[Label, ...]:
        named = {
            *self._matches([*self._naming.named, *self._naming.merge.values()]),
            *(label for rule in self._rules for label in (rule.positive, rule.negative)),
            NO_RESULT,
            0,
            1,
            -1,
        }
        sizes = {x: max(found[x] for found in self.found.values()) for x in self._all}
        return tuple(x for x, n in sizes.items() if n < SMALLEST_SAFE_GROUP and x not in named)

    def about_suspect_labels(self, *, is_batch: bool = False) -> Iterator[Notice]:
        """Yield a stop for labels that may be codes for missing, or differ only in spelling.

        A number may stand apart in a batch by chance, so that is left to `fault_of_batches`.
        """
        named = set(self._matches(self._naming.named))
        numbers = {x for x in self._all if is_batch and not isinstance(normalized(x), str)}
        for column, found in self.found.items():
            yield from maybe_missing(column, found, named | numbers)
        spellings = (x for x in self._all if isinstance(x, str) and not self._loose)
        for first, *others in alike_spellings(spellings).merged:
            unnamed = {first, *others} - named
            if not unnamed or (self._naming.one_vs_rest and len(unnamed) > len(others)):
                continue
            merged = option("merge", {first: others}, typed=f"{first}={','.join(others)}")
            yield Stop(
                "labels_unmatched",
                f"The labels {listed(map(quoted, [first, *others]))} differ only in spelling. If "
                f"they are one class, give {merged}.",
            )

    def about_background(self, label: Label) -> Iterator[Notice]:
        """Yield a stop for a class that is never right, and may be a detector's "no object".

        Such a label is the truth only of a false positive.
        """
        if len(self.found) > 1 and all(found[label] for found in self.found.values()):
            yield Stop(
                "maybe_background",
                f"The class {quoted(label)} is never predicted rightly. If it is a detector's "
                f"label for no object, give {option('background', label)}.",
            )

    def about_third_code(self) -> Iterator[Notice]:
        """Warn of a third label in the truth beside a yes-or-no prediction: it may mean "unknown".

        That is a stop, unless the classes may simply be numbered 0, 1 and 2.
        """
        truth, *predictions = self.found
        said = {label for column in predictions for label in self._conclusive(column)}
        others = self.found[truth].keys() - said
        is_yes_or_no = are_conventional(said) or {*map(normalized, said)} in _YES_AND_NO
        if self._naming.labels or not (len(said) == 2 and len(others) == 1 and is_yes_or_no):
            return
        (label,) = others
        fix = f"{option('na', f'{truth.name}:{label}')} {option('missing', 'drop')}"
        message = (
            f"{truth.title} holds {quoted(label)} in {counted(self.found[truth][label], 'case')}, "
            f"and no prediction does. If it means that the truth is not known, give {fix}."
        )
        headline = f"{quoted(label)} is counted as a third class, and may be a code for unknown."
        if {*said, label} in ({0, 1, 2}, {-1, 0, 1}):
            yield Notice("class_never_predicted", message, headline)
        else:
            yield Stop("maybe_missing", message, headline)

    def about_free_text(self) -> Iterator[Notice]:
        """Warn of predictions that look like sentences, as each is averaged as a class."""
        truth, *predictions = self.found
        known = {*self.found[truth], *self._matches(self._naming.named), NO_RESULT}
        for column in predictions:
            others = [x for x in self.found[column] if x not in known and " " in str(x)]
            if len(others) > 2 and not column.free:
                yield Notice(
                    "other_labels",
                    f"{column.title} has {len(others):,} labels that the truth lacks, such as "
                    f"{quoted(others[0])}, and each counts as a class. If they are free text, give "
                    f"{option('other_labels', 'inconclusive')}.",
                )

    @property
    def conventional(self) -> bool:
        return are_conventional(self.distinct)

    def classes(self, *, in_found_order: bool = False, is_batch: bool = False) -> list[Label]:
        """Return the classes of a multi-class task, in order."""
        if self._naming.labels:
            classes = self._matches(self._naming.labels)
            self._check_covered([*classes, *self.inconclusive, *self.background])
            return classes
        self._check_no_scores()
        self._check_one_vocabulary(is_batch=is_batch)
        if len(self._all) > MOST_CLASSES:
            raise InputError(f"{len(self._all):,} classes are past the limit of {MOST_CLASSES:,}.")
        return self.distinct if in_found_order else sorted(self.distinct, key=label_order)

    def _check_one_vocabulary(self, *, is_batch: bool) -> None:
        truth, *predictions = (self._conclusive(column) for column in self.found)
        if self._has_truth and any(named_differently(truth, said) for said in predictions):
            one_kind = len({isinstance(label, str) for label in self._all}) == 1
            if one_kind and is_batch:  # the sum of the batches is checked instead
                return
            listing = f", or list all the classes in {option('labels')}" if one_kind else ""
            raise InputError(
                f"The columns name the classes differently. {self._describe()} Name them in one "
                f"way{listing}. With two classes, you can instead give report the positive label "
                f"of each column as {option('positive')}."
            )

    def sides(self) -> BinaryLabels:
        """Return the positive and negative labels of a binary task."""
        naming = self._naming
        if naming.labels:
            self._check_covered(
                [*self._matches(naming.labels), *self.inconclusive, *self.background]
            )
        self._check_no_scores()
        if background := self.background:
            found = [label for label in self.distinct if label not in background]
            negatives_named = [*naming.negative, *background]
            naming = replace(naming, positive=naming.positive or found, negative=negatives_named)
        if not naming.positive and not self.conventional:
            raise self._no_positive()
        positive, negative = self._matches(naming.positive or [1]), self._matches(naming.negative)
        named = Counter([*positive, *negative, *self.inconclusive])
        if twice := [label for label, times in named.items() if times > 1]:
            raise InputError(
                f"The label {quoted(twice[0])} is given two meanings. Name it as only one of "
                "positive, negative and inconclusive."
            )
        if not self._plain and positive != [1]:
            raise InputError(
                f"A rule says which cases are positive, and {option('positive')} has no column of "
                "labels to apply to. Drop it."
            )
        others = {c: [x for x in self._conclusive(c) if x not in positive] for c in self._plain}
        has_positive = {c for c, found in self.found.items() if any(x in found for x in positive)}
        if self.conventional and positive == [1]:
            negative = [*negative, 0, -1]
        explained = [c for c in others if c not in has_positive and set(others[c]) <= set(negative)]
        if self._has_truth and others and (naming.one_vs_rest or not explained):
            # One of several may lie only in rows that were left out.
            in_source = (
                {x for values in self.values.values() for x in values} if has_positive else ()
            )
            self._require("positive", (x for x in positive if x not in in_source))
        for column in others:
            self._check_negatives(column, others, has_positive, negative)
        negatives = dict.fromkeys(label for labels in others.values() for label in labels)
        unnamed = [label for label in negatives if label not in negative]
        odd = len(positive) == 1 and len(negatives) > 1 and unnamed and not naming.one_vs_rest
        both = option("negative", list(negatives))
        message = f"{self._describe()} If all but the positive label are negative, give {both}."
        warnings: tuple[Notice, ...] = (Stop("negatives_differ", message),) if odd else ()
        if absent := [label for label in self.inconclusive if label not in self._all]:
            message = f"No row has the inconclusive label {listed(map(quoted, absent))}."
            # With `one_vs_rest`, the label that was meant would count as negative.
            kind = Stop if naming.one_vs_rest else Notice
            warnings = (kind("label_absent", f"{message} {self._describe()}"), *warnings)
        sides = [*positive] if others else [], sorted(negatives, key=label_order)
        for rule in dict.fromkeys(self._rules):
            sides[0].append(rule.positive)
            sides[1].append(rule.negative)
        return BinaryLabels(tuple(sides[0]), tuple(sides[1]), warnings)

    def _check_negatives(
        self,
        column: Column,
        others: Mapping[Column, list[Label]],
        has_positive: set[Column],
        negative: Sequence[Label],
    ) -> None:
        own, rest = others[column], self._naming.one_vs_rest
        unnamed = [label for label in own if label not in negative]
        known = {label for other in has_positive for label in others[other]}
        if column not in has_positive and unnamed and not known.intersection(own):
            raise InputError(
                f"{self._describe([column])} None is named as positive. Add this column's own "
                f"label to {option('positive')}; or if none is positive, to {option('negative')}."
            )
        if len(own) > 1 and unnamed and not rest:
            rarest = min(unnamed, key=self.found[column].__getitem__)
            free, unclear = "", f", an unclear result with {option('inconclusive')}"
            set_aside = option("other_labels", "inconclusive")
            if next(iter(self.found)).partial:  # a correction takes no inconclusive results
                unclear, set_aside = (
                    "",
                    f"{option('other_labels', 'missing')} {option('missing', 'drop')}",
                )
            if column.role == "prediction" and len(unnamed) > 3:
                free = f" For free text, give {set_aside}."
            raise CellError(
                f"{self._describe([column])} More than one is not positive, such as "
                f"{quoted(rarest)}",
                column,
                rarest,
                f". Correct the data, or name each negative with {option('negative')}{unclear} or "
                f"a code for missing with {option('na')}; "
                f"or count all the rest as negative with {option('one_vs_rest', True)}.{free}",
            )

    def _no_positive(self) -> InputError:
        found, sizes = self._conclusive(self._plain[0]) or self.distinct, self.found[self._plain[0]]
        example = max(found, key=label_order) if 1 in found else min(found, key=sizes.__getitem__)
        example = next((label for label in found if _yes_last(label)[0] and label != 1), example)
        if self._plain[0].role != "truth" or not self._has_truth:
            # How often a test says something is no sign of what it means.
            named = {normalized(cut) for rule in self._rules for cut in rule.cuts}
            likely = (x for x in found if normalized(x) in named or _yes_last(x)[0])
            example = next(likely, "LABEL")
        rest = f", with {option('one_vs_rest', True)}" if len(found) > 2 else ""
        # A column with labels of its own needs one of them named too.
        others = map(self._conclusive, self._plain)
        own = (max(x, key=_yes_last) for x in others if len(x) == 2 and set(x).isdisjoint(found))
        examples = list(dict.fromkeys([example, *own]))
        each = " in each column" if len(examples) > 1 else ""
        given = option("positive", examples if each else example)
        return InputError(f"{self._describe()} Say which is positive{each}, such as {given}{rest}.")

    def _require(self, name: str, labels: Iterable[Label]) -> None:
        if absent := [label for label in labels if label not in self._all]:
            fix = f" If these rows have no positive, name their label with {option('negative')}."
            raise InputError(
                f"{option(name)} names {listed(map(quoted, absent))}, which no row has. "
                f"{self._describe()}{fix if name == 'positive' and len(self._all) == 1 else ''}"
            )

    def _check_covered(self, classes: Sequence[Label]) -> None:
        allowed = set(classes)
        for column in self._plain:
            if extra := [label for label in self.found[column] if label not in allowed]:
                fault = f"{column.title} holds {listed(map(quoted, extra))}"
                rest = f", besides the classes {listed(map(quoted, classes))}."
                raise CellError(
                    fault, column, extra[0], f"{rest} Name every class, or correct the data."
                )

    def _check_no_scores(self) -> None:
        truth, *predictions = self.found
        named = set(self._matches(self._naming.named))
        for column in predictions:
            for label in self.found[column].keys() - self.found[truth].keys() - named:
                if isinstance(label, float) and not label.is_integer():
                    raise InputError(
                        f"{column.title} holds fractions such as {label}, which look "
                        f"like scores and not labels. Give it as {option('score')}, not "
                        f"{option('prediction')}."
                    )

    def _describe(self, columns: Iterable[Column] | None = None) -> str:
        return " ".join(
            f"{column.title} has the labels "
            f"{listed(f'{quoted(x)} ({n:,})' for x, n in self.found[column].most_common())}."
            for column in columns or self._plain
            if self.found[column]
        )


def fault_of_batches(matrix: Matrix, accepted: Collection[str]) -> str | None:
    """Say why a sum of batches is refused, if it is, for what one batch may show by chance."""
    if not matrix.strays and USUAL_CODES.isdisjoint(map(normalized, matrix.labels)):
        return None
    truth, called = (
        {label: int(cases) for label, cases in zip(matrix.labels, totals, strict=True) if cases}
        for side in (matrix.truth, matrix.prediction)
        for totals in [np.bincount(side, matrix.sample.count, matrix.size).tolist()]
    )
    if named_differently(truth, called):
        fault = (
            "The columns name the classes differently. The truth has the labels "
            f"{listed(map(quoted, truth))}, and the prediction has {listed(map(quoted, called))}. "
            f"Name them in one way, or list all the classes in {option('labels')}."
        )
    elif "maybe_missing" not in accepted and (
        codes := [*codes_for_missing(truth), *codes_for_missing(called)]
    ):
        fault = (
            f"The label {quoted(codes[0])} looks like a code for a missing value. If it is one, "
            f"give {option('na', codes[0])}, {option('missing', 'drop')}. If it is a class, give "
            f"{option('accept', 'maybe_missing')}."
        )
    else:
        return None
    return f"{fault} If this is one batch of several, add them up first."


def _cases_by_code(cleaned: Cleaned, column: Column) -> dict[int, int]:
    """Count the cases with each code that some entry has."""
    codes, values = cleaned.coded[column]
    counts = entries = count_combinations([codes], [len(values)])
    if not cleaned.sample.single:
        counts = np.bincount(codes, cleaned.sample.count)
    return {code: int(counts[code]) for code in np.flatnonzero(entries).tolist()}


def _yes_last(label: Label) -> tuple[bool, Any]:
    return normalized(label) in (1, "yes", "y", "pos", "positive"), label_order(label)


def may_be_background(label: Label) -> bool:
    return normalized(label) in _BACKGROUNDS
