"""Each group's difference and ratio to a reference group."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from sensspec.data.groups import GroupKey
from sensspec.errors import InputError, listed, option, quoted, suggestion
from sensspec.inference.groups import difference_between, effective_counts, is_named, shared_by
from sensspec.inference.standing import FEWEST_TO_JUDGE, Member
from sensspec.measures.measure import Measure
from sensspec.measures.settings import Settings
from sensspec.stats.differences import fisher_p, holm
from sensspec.stats.distributions import Limits, critical_value, stretched
from sensspec.stats.estimate import Estimate
from sensspec.stats.ratios import koopman
from sensspec.values.labels import Label, as_labels, fold

_FEWEST_EXPECTED = 5
_MOST_LISTED = 30
_koopman = lru_cache(maxsize=1 << 12)(koopman)  # many small groups share few tables


@dataclass(frozen=True)
class Contrast:
    """A group's value minus that of the reference group, and divided by it. They share one test."""

    difference: Estimate
    ratio: Estimate


def reference_among(keys: Sequence[GroupKey], given: object) -> int:
    """The position of the group that is named by its values, or by them joined with slashes."""
    named = {index: list(key.values()) for index, key in enumerate(keys) if is_named(key)}
    names = {index: " / ".join(map(str, values)) for index, values in named.items()}
    wanted = _values_of(given, list(keys[0]))
    text = " / ".join(map(str, wanted))
    found = [index for index, name in names.items() if name == text]
    if len(found) != 1:
        found = [index for index, values in named.items() if values == wanted] or found
    if not found:
        parts = _parts(wanted)
        found = [index for index, values in named.items() if _parts(values) == parts]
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


def _parts(values: Sequence[Label | None]) -> list[Label]:
    return [fold(part) for value in values for part in str(value).split("/")]


def against_reference(
    members: Mapping[Measure, Sequence[Member | None]], reference: int, settings: Settings
) -> dict[int, dict[str, Contrast]]:
    """For each other member, by its position. Holm's adjustment runs over members and measures."""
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


def _contrast(a: Member, b: Member, settings: Settings) -> tuple[Estimate, Estimate, float]:
    """The difference, the ratio, and the p-value to adjust, which holds for few cases too."""
    level, x, y = settings.level, a.estimate.value, b.estimate.value
    if lacking := [each.estimate for each in (a, b) if math.isnan(each.estimate.lower)]:
        whose = "this group" if lacking[0] is a.estimate else "the reference group"
        none = Estimate(x - y, level=level, note=f"in {whose}, {lacking[0].note}", p=math.nan)
        return none, replace(none, value=_divided(x, y)), math.nan
    shared = shared_by(a, b)
    difference = difference_between(a, b, level, settings, shared)
    p = math.nan if difference.p is None else difference.p
    if counts := effective_counts(a, b, level, shared):
        limits, method = _koopman(*counts, level), "koopman"
        x1, n1, x2, n2 = counts
        if min(n1, n2) * min(x1 + x2, n1 + n2 - x1 - x2) < _FEWEST_EXPECTED * (n1 + n2):
            n1, n2 = max(round(n1), 1), max(round(n2), 1)
            p = max(p, fisher_p(round(x * n1), n1, round(y * n2), n2))
    else:
        z = critical_value(level) * math.sqrt(shared)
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
        # Koopman's test is a shade bolder than that of the difference, which stands for both.
        holds = [value, 1.0] if difference.lower <= 0 <= difference.upper else [value]
        ratio = Estimate(value, *stretched(limits, *holds), level, method)
    return difference, replace(ratio, p=difference.p), p


def _divided(x: float, y: float) -> float:
    return x / y if y else x * math.inf


def _ratio_limits(a: Member, b: Member, z: float, settings: Settings) -> Limits:
    """The ratios r at which the MOVER interval of a - r b just holds zero.

    So the ratio's interval holds 1 when that of the difference holds 0.
    """

    def least(top: Member, bottom: Member) -> float:
        x, down, y, up = top.facing(bottom, z, settings)
        if x <= down or math.isinf(y):
            return 0.0
        root = math.sqrt((y * down) ** 2 + (x * x - down * down) * up * up)
        return _divided(x * x - down * down, x * y + root)

    return least(a, b), _divided(1.0, least(b, a))
