"""Tests between groups: all at once, each against the rest, and each against a reference group."""

import math
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from sensspec.counts.curve import Curve
from sensspec.counts.models import (
    ManyClasses,
    Model,
    OverRuns,
    WithCurve,
    WithMatrix,
    WithTable,
    class_sizes,
)
from sensspec.counts.scarce_truth import PartlyVerified
from sensspec.counts.table import Table
from sensspec.data.groups import GroupKey
from sensspec.design.shared_clusters import ClusterEffects, variance_factor
from sensspec.errors import InputError, listed, option, quoted, suggestion
from sensspec.measures.case_costs import CaseCost
from sensspec.measures.catalogue import AUC
from sensspec.measures.curve_intervals import auc_as_grouped, auc_error_bound
from sensspec.measures.measure import Measure, TableMeasure
from sensspec.measures.of_cases import MeanOfCases
from sensspec.measures.settings import Settings
from sensspec.stats.differences import P_STEPS, fisher_p, holm, miettinen_nurminen, wald_difference
from sensspec.stats.distributions import (
    Limits,
    bisect_boundary,
    critical_value,
    interval_hull,
    two_sided_p,
)
from sensspec.stats.estimate import Estimate
from sensspec.stats.homogeneity import (
    same_proportion,
    same_value,
    shares_below_the_rest,
    values_below_the_rest,
)
from sensspec.stats.methods import method_of
from sensspec.stats.proportions import koopman
from sensspec.values.labels import Label, as_labels, normalized

FEWEST_TO_JUDGE = 10
_ZERO_COUNT_LOG_SE = math.sqrt(2)  # standard error of the log of a count of 0, taken as half a case
_MOST_SKEW, _LARGEST_LOG = 4, 300.0
_LARGEST_Z = 40.0
_miettinen_nurminen = lru_cache(maxsize=1 << 12)(
    miettinen_nurminen
)  # many small groups share few tables
_FEWEST_EXPECTED = 5
_MOST_LISTED = 30
_koopman = lru_cache(maxsize=1 << 12)(koopman)  # many small groups share few tables


class GroupEstimate:
    """One group's or class's estimate of any measure, with standard errors from its interval.

    `bias` is the largest possible systematic error, and `unbiased` the estimate without the
    allowance for it. `weight` is the group's weight when several are pooled.
    """

    bias, method, test, is_counted = 0.0, "normal", "cochran-q", False
    effects: ClusterEffects | None = None

    def __init__(self, measure: Measure, model: Model, estimate: Estimate) -> None:
        self.measure, self.estimate, self.unbiased = measure, estimate, estimate
        every = class_sizes(model).values()
        sizes = [size for size in every if size]
        self.cases = sum(sizes) if isinstance(model, ManyClasses) else min(every)
        self.weight = 1 / sum(1 / size for size in sizes) if sizes else 0.0

    @property
    def merit(self) -> float:
        """The value, negated where lower is better."""
        return -self.estimate.value if self.measure.better == "lower" else self.estimate.value

    @property
    def errors(self) -> tuple[float, float]:
        """The standard errors that the interval implies, towards worse and towards better."""
        found, z = self.unbiased, critical_value(self.unbiased.level)
        below, above = (found.value - found.lower) / z, (found.upper - found.value) / z
        return (above, below) if self.measure.better == "lower" else (below, above)

    def errors_for_groups(self, settings: Settings) -> tuple[float, float]:
        """Return the downward and upward standard errors for the omnibus test and for gaps."""
        return max(self.errors), max(self.errors)

    def margin_of_error(self, z: float, settings: Settings) -> Limits:
        """Return the distances from the value to its two limits, at the critical value `z`."""
        down, up = self.errors_for_groups(settings)
        return z * down, z * up

    def difference_terms(
        self, other: "GroupEstimate", z: float, settings: Settings
    ) -> tuple[float, float, float, float]:
        """Return this value and its downward margin of error, then `other` and its upward one.

        Each value is moved by its largest bias, so as to make this one minus `other` least.
        """
        down, up = self.margin_of_error(z, settings)[0], other.margin_of_error(z, settings)[1]
        return self.estimate.value - self.bias, down, other.estimate.value + other.bias, up

    @property
    def on_test_scale(self) -> "GroupEstimate":
        """This estimate on the scale where it is tested against several others."""
        return self

    def from_test_scale(self, value: float) -> float:
        return value

    def _lower_and_upper_errors(self) -> tuple[float, float]:
        worse, better = self.errors
        return (better, worse) if self.measure.better == "lower" else (worse, better)


class RateEstimate(GroupEstimate):
    """A proportion. It has exact tests if it `is_counted`: its interval adds no unseen unit."""

    method, test = "mover", "cochran-q-mover"

    def __init__(self, measure: TableMeasure, table: Table, estimate: Estimate) -> None:
        self.measure, self.estimate, self.cases = measure, estimate, estimate.denominator or 0
        self.table, self._cells, self.unbiased = table, (measure.hits, measure.within), estimate
        self.weight = sum(map(table.masses.item, measure.within))
        self.is_counted = not method_of(estimate).allows_for_unseen
        self.effects = _cluster_effects(measure, table) if self.cases else None

    def errors_for_groups(self, settings: Settings) -> tuple[float, float]:
        return self._lower_and_upper_errors()

    def effective(self, level: float) -> tuple[float, float]:
        return self.table.effective(*self._cells, level)


class AsymmetricEstimate(GroupEstimate):
    """Any other measure of two classes, with a standard error from each side of its interval."""

    method, test = "mover", "cochran-q-mover"

    def errors_for_groups(self, settings: Settings) -> tuple[float, float]:
        """Limit the ratio of the two errors, as a prior can push both limits to one side."""
        down, up = self._lower_and_upper_errors()
        return max(down, up / _MOST_SKEW), max(up, down / _MOST_SKEW)


class TableEstimate(AsymmetricEstimate):
    """A measure of a 2x2 table, whose influence values give the effect of each cluster."""

    def __init__(self, measure: TableMeasure, table: Table, estimate: Estimate) -> None:
        super().__init__(measure, table, estimate)
        if measure.costs:  # a mean over all the cases
            self.cases, self.weight = table.cases, table.masses.sum()
        self.effects = _cluster_effects(measure, table) if math.isfinite(estimate.value) else None


def _cluster_effects(measure: TableMeasure, table: Table) -> ClusterEffects | None:
    if not table.sample.is_clustered:
        return None
    value, influence, *_ = measure.statistic(table.cell, table.sample.mass)
    is_flat = np.abs(influence).max() * table.masses.sum() <= 1e-6 * abs(value)
    if is_flat and not measure.within:  # a perfect table has no slope but rounding
        return None
    return ClusterEffects.of(table.sample, influence)


class RatioEstimate(TableEstimate):
    """A likelihood ratio or an odds ratio, whose errors are symmetric on the log scale.

    A value of 0 or infinity is placed by its one finite limit.
    """

    @cached_property
    def on_test_scale(self) -> GroupEstimate:
        found = self.estimate
        with np.errstate(divide="ignore"):
            value, lower, upper = np.log([found.value, found.lower, found.upper]).tolist()
        margin = critical_value(found.level) * _ZERO_COUNT_LOG_SE
        if math.isinf(value):
            value = lower + margin if value > 0 else upper - margin
        lower = value - margin if math.isinf(lower) else lower
        upper = value + margin if math.isinf(upper) else upper
        logged = copy(self)
        logged.estimate = logged.unbiased = Estimate(value, lower, upper, found.level)
        return logged

    def from_test_scale(self, value: float) -> float:
        return math.exp(value)

    def _limits(self, z: float, settings: Settings) -> Limits:
        centre, (down, up) = (
            self.on_test_scale.estimate.value,
            self.on_test_scale.errors_for_groups(settings),
        )
        return math.exp(centre - z * down), math.exp(min(centre + z * up, _LARGEST_LOG))

    def margin_of_error(self, z: float, settings: Settings) -> Limits:
        value, (lower, upper) = self.estimate.value, self._limits(z, settings)
        return max(value - lower, 0.0), max(upper - value, 0.0)

    def difference_terms(
        self, other: GroupEstimate, z: float, settings: Settings
    ) -> tuple[float, float, float, float]:
        x, down, y, up = super().difference_terms(other, z, settings)
        return (
            (self._limits(z, settings)[0], 0.0, y + up, 0.0) if math.isinf(x) else (x, down, y, up)
        )


class AucEstimate(GroupEstimate):
    """An AUC, weighted in proportion to the harmonic mean of its two class sizes."""

    def __init__(self, curve: Curve, estimate: Estimate, settings: Settings) -> None:
        super().__init__(AUC, curve, estimate)
        self._curve, self.method, self.test = curve, "mover", "cochran-q-mover"
        if curve.has_both_classes:
            if curve.step or settings.auc_interval != "auto":
                usual = Settings(estimate.level, conventional=settings.conventional)
                self.unbiased = auc_as_grouped(curve, usual)
            if settings.auc_interval == "delong" and estimate.method:
                self.method, self.test = curve.variance_method, "cochran-q"
            self.bias, self.effects = auc_error_bound(curve), curve.cluster_effects
            self.weight = 1 / (1 / curve.area.positives + 1 / curve.area.negatives)

    def errors_for_groups(self, settings: Settings) -> tuple[float, float]:
        """Use DeLong's standard error if that method was asked for by name."""
        if settings.auc_interval == "delong":
            return (math.sqrt(self._curve.area.variance),) * 2
        return self._lower_and_upper_errors()


def group_estimate(
    measure: Measure, model: Model, estimate: Estimate, settings: Settings
) -> GroupEstimate:
    if measure is AUC and isinstance(model, WithCurve):
        return AucEstimate(model.curve, estimate, settings)
    if isinstance(model, PartlyVerified) and isinstance(measure, TableMeasure):
        plain = model.plain_for(measure.hits, measure.within)
        if plain is not None or not measure.powers:
            return (
                RateEstimate(measure, plain, estimate)
                if plain
                else AsymmetricEstimate(measure, model, estimate)
            )
    if (
        isinstance(measure, MeanOfCases)
        and measure.is_proportion
        and not isinstance(model, OverRuns)
    ):
        return RateEstimate(*measure.of(model).proportion, estimate)
    if isinstance(measure, CaseCost):
        return AsymmetricEstimate(measure, model, estimate)
    if isinstance(measure, TableMeasure) and measure.within:
        if isinstance(model, WithTable):
            return RateEstimate(measure, model.table, estimate)
        if isinstance(model, WithMatrix) and measure.of_matrix:
            return RateEstimate(measure, model.matrix.right_and_wrong(), estimate)
    if isinstance(measure, TableMeasure) and isinstance(model, WithTable):
        return (RatioEstimate if measure.powers else TableEstimate)(measure, model.table, estimate)
    return (AsymmetricEstimate if isinstance(model, WithCurve) else GroupEstimate)(
        measure, model, estimate
    )


def counted_rates(members: Sequence[GroupEstimate]) -> list[RateEstimate]:
    return [each for each in members if isinstance(each, RateEstimate) and each.is_counted]


class TestAgainstRest(NamedTuple):
    """The measure in all other groups pooled, and the one-sided p-value that this is worse."""

    rest: float
    p: float


@dataclass(frozen=True)
class ComparisonWithRest:
    """The tests of each group against the rest in one measure, with groups given by index.

    `worse` has the significantly worse, worst first. `worst_first` has these, then the others from
    the worst, then the too small and the undefined.
    """

    values: Sequence[float]
    worse: Mapping[int, TestAgainstRest]
    too_small: frozenset[int]
    worst_first: Sequence[int]


def compare_with_rest(
    members: Mapping[Measure, Sequence[GroupEstimate | None]], level: float
) -> dict[Measure, ComparisonWithRest]:
    """Test each group against the rest in each measure. One that is None takes no part.

    Holm's adjustment runs over all groups and measures, so that equal groups are called worse in at
    most 1 - `level` of studies. No group is worse in a measure that has no better direction.
    """
    tests = {
        (m, i): test
        for m, some in members.items()
        for i, test in _tests_against_rest(some, level).items()
    }
    adjusted = dict(zip(tests, holm([test.p for test in tests.values()]), strict=True))
    found = {}
    for measure, some in members.items():
        order = lowest_first([math.nan if each is None else each.merit for each in some])
        shown = [i for i in order if adjusted.get((measure, i), 1) < 1 - level]
        worse = {i: TestAgainstRest(tests[measure, i].rest, adjusted[measure, i]) for i in shown}
        few = {i for i, each in enumerate(some) if each and 0 < each.cases < FEWEST_TO_JUDGE}
        small = few.difference(shown)
        values = [math.nan if each is None else each.estimate.value for each in some]
        order.sort(key=lambda i: (i not in worse, math.isnan(values[i]), i in small))
        found[measure] = ComparisonWithRest(values, worse, frozenset(small), order)
    return found


def lowest_first(values: Sequence[float]) -> list[int]:
    """Return the indices that sort the values in ascending order, with NaN last."""
    order: list[int] = np.argsort(values, kind="stable").tolist()
    return order


def _tests_against_rest(
    members: Sequence[GroupEstimate | None], level: float
) -> dict[int, TestAgainstRest]:
    usable = {i: m for i, m in enumerate(members) if m and not math.isnan(m.estimate.lower)}
    # The test of a rate is exact at any size, and the others are not.
    tested = {i: m for i, m in usable.items() if m.is_counted or m.cases >= FEWEST_TO_JUDGE}
    some = [m.on_test_scale for m in tested.values()]
    if len(some) < 2 or some[0].measure.better is None:
        return {}
    merits, weights = np.array([(m.merit, m.weight) for m in some]).T
    sign = -1 if some[0].measure.better == "lower" else 1
    factor = variance_factor([m.effects for m in some])
    if rates := counted_rates(some):
        sizes, shift = np.array([rate.effective(level)[1] for rate in rates]) / factor, sign < 0
        rest, ps = shares_below_the_rest(merits + shift, sizes, weights)
        rest -= shift
    else:
        down, up = np.array([m.errors for m in some]).T * math.sqrt(factor)
        biases = np.array([m.bias for m in some])
        rest, ps = values_below_the_rest(merits, (down, up), biases, weights)
    rests = map(some[0].from_test_scale, (sign * rest).tolist())
    return dict(zip(tested, map(TestAgainstRest, rests, ps.tolist()), strict=True))


@dataclass(frozen=True)
class WorseGroup:
    """A group whose `value` is shown to be worse than that of the `rest` taken together."""

    by: GroupKey
    value: float
    rest: float
    p_adjusted: float


@dataclass(frozen=True, kw_only=True)
class GroupDifference:
    """A test that a measure is the same in all groups, and the `gap` from lowest to highest.

    The gap is the largest of many, so its interval is widened for the number of pairs of groups.
    It leaves out the groups that are `too_small`, if two others remain. Rows with no group value
    take no part in any of this.
    """

    p: float
    method: str | None = None
    gap: Estimate | None = None
    highest: GroupKey | None = None
    lowest: GroupKey | None = None
    note: str | None = None
    worse: tuple[WorseGroup, ...] = ()
    too_small: tuple[GroupKey, ...] = ()


def is_named(key: GroupKey) -> bool:
    """Return whether a group has a value in every grouping column."""
    return not any(value is None or value == "" for value in key.values())


def group_difference(
    keys: Sequence[GroupKey],
    members: Sequence[GroupEstimate | None],
    standing: ComparisonWithRest,
    settings: Settings,
) -> GroupDifference:
    worse = tuple(WorseGroup(keys[i], standing.values[i], *x) for i, x in standing.worse.items())
    small = tuple(keys[i] for i in sorted(standing.too_small))
    note = "fewer than two groups have an interval for it"
    found = GroupDifference(p=math.nan, note=note, worse=worse, too_small=small)
    tested = {i: m for i, m in enumerate(members) if m and not math.isnan(m.estimate.lower)}
    if len(tested) < 2:
        return found
    order = sorted(tested, key=standing.values.__getitem__)
    large = [i for i in order if i not in standing.too_small]
    judged = large if len(large) > 1 else order
    p, method = _omnibus_test([tested[i].on_test_scale for i in order], settings)
    gap_level = 1 - (1 - settings.level) / math.comb(len(judged), 2)
    gap = _gap(tested[judged[-1]], tested[judged[0]], gap_level, settings)
    # Near the line, the gap's method and the test's can disagree. The cautious one then stands.
    if p >= 1 - settings.level:
        gap = replace(gap, lower=min(gap.lower, 0.0))
    elif len(tested) == 2 and gap.lower <= 0:
        p, method = gap.p or 1.0, str(gap.method)

    named = sum(each is not None for each in members)
    notes = ["the rows with no group value"] if named < len(members) else []
    if skipped := named - len(tested):
        notes.append(f"{skipped} of {named} groups, which have no interval for it")
    return replace(
        found,
        p=p,
        method=method,
        gap=replace(gap, level=settings.level, p=None, p_exact=None),
        highest=keys[judged[-1]],
        lowest=keys[judged[0]],
        note=f"leaves out {' and '.join(notes)}" if notes else None,
    )


def _omnibus_test(members: Sequence[GroupEstimate], settings: Settings) -> tuple[float, str]:
    factor = variance_factor([each.effects for each in members])
    if rates := counted_rates(members):
        hits, sizes = np.array([rate.effective(settings.level) for rate in rates]).T / factor
        return same_proportion(hits, sizes, whole=rates[0].table.sample.plain, seed=settings.seed)
    values, biases = np.array([(m.estimate.value, m.bias) for m in members]).T
    down, up = np.array([m.errors_for_groups(settings) for m in members]).T * math.sqrt(factor)
    return same_value(values, (down, up), biases), members[0].test


def _gap(high: GroupEstimate, low: GroupEstimate, level: float, settings: Settings) -> Estimate:
    return difference_between(high, low, level, settings, shared_cluster_factor(high, low))


def shared_cluster_factor(a: GroupEstimate, b: GroupEstimate) -> float:
    """Return the factor by which shared clusters change the variance of a difference."""
    return variance_factor([a.effects, b.effects])


def effective_counts(
    a: GroupEstimate, b: GroupEstimate, level: float, factor: float
) -> list[float]:
    """Return the effective successes and trials of two counted rates; else an empty list."""
    rates = counted_rates([a, b])
    return [x / factor for rate in rates for x in rate.effective(level)] if len(rates) == 2 else []


def difference_between(
    a: GroupEstimate, b: GroupEstimate, level: float, settings: Settings, factor: float
) -> Estimate:
    """Estimate `a` minus `b`: by Miettinen and Nurminen for counted rates, else by MOVER."""
    if counts := effective_counts(a, b, level, factor):
        return _miettinen_nurminen(*counts, level)
    value = a.estimate.value - b.estimate.value
    if math.isnan(value):
        return Estimate(value, level=level, note="both values are infinite", p=math.nan)
    if not any([*a.errors_for_groups(settings), *b.errors_for_groups(settings)]):
        return wald_difference(value, 0.0, level, a.method)

    def least(first: GroupEstimate, second: GroupEstimate, z: float) -> float:
        x, down, y, up = first.difference_terms(second, z * math.sqrt(factor), settings)
        return -math.inf if math.isinf(y) else x - y - math.hypot(down, up)

    def differ(z: float) -> bool:
        return least(a, b, z) > 0 if value > 0 else least(b, a, z) > 0

    z, most = critical_value(level), a.measure.widest_gap
    p = two_sided_p(bisect_boundary(differ, *((z, _LARGEST_Z) if differ(z) else (0.0, z)), P_STEPS))
    limits = max(least(a, b, z), -most), min(-least(b, a, z), most)
    return Estimate(value, *limits, level, a.method, p=p if differ(0.0) else 1.0)


@dataclass(frozen=True)
class Contrast:
    """A group's value minus that of the reference group, and divided by it. They share one test."""

    difference: Estimate
    ratio: Estimate


def reference_among(keys: Sequence[GroupKey], given: object) -> int:
    """Return the index of the group named by its values, or by them joined with slashes."""
    named = {index: list(key.values()) for index, key in enumerate(keys) if is_named(key)}
    names = {index: " / ".join(map(str, values)) for index, values in named.items()}
    wanted = _values_of(given, list(keys[0]))
    text = " / ".join(map(str, wanted))
    found = [index for index, name in names.items() if name == text]
    if len(found) != 1:
        found = [index for index, values in named.items() if values == wanted] or found
    if not found:
        parts = _normalized_parts(wanted)
        found = [index for index, values in named.items() if _normalized_parts(values) == parts]
    if len(found) == 1:
        return found[0]
    fault = option("reference_group", text)
    if found:
        fits = listed(quoted(names[index]) for index in found)
        raise InputError(f"{fault} fits {fits}. Spell it exactly as one of them.")
    if not names:
        raise InputError(f"{fault} is not a group: no row has a value in {option('by')}. Drop it.")
    raise InputError(
        f"{fault} is not a group that can be the reference.{suggestion(text, names.values())} "
        f"The groups are {listed(map(quoted, names.values()), most=_MOST_LISTED)}."
    )


def _values_of(given: object, columns: Sequence[str]) -> list[Label]:
    if isinstance(given, Mapping):
        if set(given) != set(columns):
            raise InputError(
                f"{option('reference_group')} is {dict(given)}. Give one value for each of the "
                f"columns {listed(map(quoted, columns))}."
            )
        given = [given[column] for column in columns]
    return as_labels("reference_group", given)


def _normalized_parts(values: Sequence[Label | None]) -> list[Label]:
    return [normalized(part) for value in values for part in str(value).split("/")]


def against_reference(
    members: Mapping[Measure, Sequence[GroupEstimate | None]], reference: int, settings: Settings
) -> dict[int, dict[str, Contrast]]:
    """Contrast each other group, by index, with Holm's adjustment over groups and measures."""
    tests = {
        (index, measure.name): _contrast(each, base, settings)
        for measure, some in members.items()
        for index, each in enumerate(some)
        if each and (base := some[reference]) and index != reference
    }
    adjusted = holm([p for _, _, p in tests.values()])
    found: dict[int, dict[str, Contrast]] = {}
    for ((index, name), (*pair, _)), p in zip(tests.items(), adjusted, strict=True):
        found.setdefault(index, {})[name] = Contrast(*(replace(x, p_adjusted=p) for x in pair))
    return found


def _contrast(
    a: GroupEstimate, b: GroupEstimate, settings: Settings
) -> tuple[Estimate, Estimate, float]:
    """Return the difference, the ratio, and a p-value to adjust that holds for few cases too."""
    level, x, y = settings.level, a.estimate.value, b.estimate.value
    if lacking := [each.estimate for each in (a, b) if math.isnan(each.estimate.lower)]:
        whose = "this group" if lacking[0] is a.estimate else "the reference group"
        none = Estimate(x - y, level=level, note=f"in {whose}, {lacking[0].note}", p=math.nan)
        return none, replace(none, value=_divided(x, y)), math.nan
    factor = shared_cluster_factor(a, b)
    difference = difference_between(a, b, level, settings, factor)
    p = math.nan if difference.p is None else difference.p
    if counts := effective_counts(a, b, level, factor):
        limits, method = _koopman(*counts, level), "koopman"
        x1, n1, x2, n2 = counts
        if min(n1, n2) * min(x1 + x2, n1 + n2 - x1 - x2) < _FEWEST_EXPECTED * (n1 + n2):
            n1, n2 = max(round(n1), 1), max(round(n2), 1)
            p = max(p, fisher_p(round(x * n1), n1, round(y * n2), n2))
    else:
        z = critical_value(level) * math.sqrt(factor)
        limits, method = _ratio_limits(a, b, z, settings), "mover-ratio"
        if min(a.cases, b.cases) < FEWEST_TO_JUDGE:
            p = math.nan
    value = _divided(x, y)
    if min(a.estimate.lower, b.estimate.lower) < 0:
        ratio = Estimate(math.nan, level=level, note="one of the two values may be negative")
    elif math.isnan(value):
        ratio = Estimate(value, level=level, note=f"both values are {'infinite' if x else 0}")
    elif math.isnan(difference.lower):
        ratio = Estimate(value, level=level, note=difference.note)
    else:
        # Koopman's test is slightly more liberal than that of the difference, used for both.
        holds = [value, 1.0] if difference.lower <= 0 <= difference.upper else [value]
        ratio = Estimate(value, *interval_hull(limits, *holds), level, method)
    return difference, replace(ratio, p=difference.p), p


def _divided(x: float, y: float) -> float:
    return x / y if y else x * math.inf


def _ratio_limits(a: GroupEstimate, b: GroupEstimate, z: float, settings: Settings) -> Limits:
    """Return the ratios r at which a limit of the MOVER interval of a - r * b is zero.

    So the ratio's interval holds 1 when that of the difference holds 0.
    """

    def least(top: GroupEstimate, bottom: GroupEstimate) -> float:
        x, down, y, up = top.difference_terms(bottom, z, settings)
        if x <= down or math.isinf(y):
            return 0.0
        root = math.sqrt((y * down) ** 2 + (x * x - down * down) * up * up)
        return _divided(x * x - down * down, x * y + root)

    return least(a, b), _divided(1.0, least(b, a))
