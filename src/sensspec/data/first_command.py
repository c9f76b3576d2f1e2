"""The error for a call that names too few columns: it lists them, and suggests options."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

from sensspec.data.readers.memory.values import is_missing
from sensspec.errors import IncompleteCallError, listed, option, quoted
from sensspec.options import Options
from sensspec.values.labels import Label, are_conventional, marks_missing, normalized

_MOST_COLUMNS, _WIDTH = 40, 78
_TRUTH_WORDS = {"truth", "true", "actual", "outcome", "diagnosis", "gold", "target", "reference"}


def first_command(
    columns: Mapping[str, Iterable[Any]], truths: Mapping[str, Iterable[Any]], options: Options
) -> IncompleteCallError:
    """Return an error that describes the columns and suggests options to start from.

    A column is filled in only where just one could be meant. The positive label never is. `truths`
    has the columns of a separate source of the truth.
    """
    columns = {**truths, **columns}
    seen = {
        name.strip(): _distinct_values(values) for name, values in columns.items() if name.strip()
    }
    fault = "Nothing says what is true" if options.truth is None else "Give what to judge"
    lines = [f"{fault}. These are the columns, by their first rows:", ""]
    width = min(max(map(len, seen), default=0), 24)
    for name, values in islice(seen.items(), _MOST_COLUMNS):
        line = f"  {name:{width}}  {_describe_values(values)}"
        lines.append(line if len(line) <= _WIDTH else line[: _WIDTH - 3] + "...")
    if len(seen) > _MOST_COLUMNS:
        lines.append(f"  and {len(seen) - _MOST_COLUMNS:,} more")
    usable = {name: values for name, values in seen.items() if name != options.id}
    candidates = {name.strip() for name in truths} or set(seen)
    start = _starting_options(usable, [name for name in usable if name in candidates], options)
    lines += [
        "",
        f"{option('truth')} is what is really so, and {option('positive')} its label to be found.",
        f"The model gave a label ({option('prediction')}) or a number ({option('score')}).",
        "Start from this; check each name, and fill in any that is in capitals:",
        "",
    ]
    return IncompleteCallError(lines, start)


def _starting_options(
    seen: Mapping[str, list[Label]], truths: Sequence[str], options: Options
) -> list[str]:
    patterns = {name: found for name in truths if (found := _pattern_of_scores(seen[name], seen))}
    named = [name for name in truths if _TRUTH_WORDS & set(re.split(r"[\W_]+", name.lower()))]
    binary = [name for name in truths if len(seen[name]) == 2]
    truth = options.truth or _only(named) or _only(list(patterns)) or _only(binary)
    start = [] if options.truth else [option("truth", truth or "COLUMN")]
    has_output = (options.prediction, options.score, options.class_score) != (None,) * 3
    if truth in patterns and not has_output and options.positive is None:
        return [*start, option("class_score", patterns[truth])]
    classes = set(seen.get(truth or "", ()))
    is_known = options.positive is not None or (classes and are_conventional(classes))
    if len(classes) <= 2 and not is_known:
        start.append(option("positive", "LABEL"))
    calls, scores = [], []
    for name, values in seen.items():
        numbers = {value for value in values if not isinstance(value, str)}
        if name != truth and classes and numbers <= classes <= set(values):
            calls.append(name)
        elif name != truth and len(numbers) > 2 and not name.lower().endswith("id"):
            scores.append(name)
    scores = [name for name in scores if any(isinstance(x, float) for x in seen[name])] or scores
    kind, fitting = ("prediction", calls) if calls or not scores else ("score", scores)
    return start if has_output else [*start, option(kind, _only(fitting) or "COLUMN")]


def _pattern_of_scores(labels: Sequence[Label], names: Collection[str]) -> str | None:
    """Return a pattern such as `p_*`, if there is a column for each of three or more labels."""
    if not 2 < len(labels) < len(names):
        return None
    starts = (name.removesuffix(str(labels[0])) for name in names if name.endswith(str(labels[0])))
    return next((f"{x}*" for x in starts if x and all(f"{x}{y}" in names for y in labels)), None)


def _only(names: Sequence[str]) -> str | None:
    return names[0] if len(names) == 1 else None


def _distinct_values(values: Iterable[Any]) -> list[Label]:
    """Return the distinct values that are not missing, with numerals as numbers."""
    texts = (str(value).strip() for value in values if not is_missing(value))
    distinct = dict.fromkeys(text for text in texts if not marks_missing(text))
    return list(
        dict.fromkeys(x if isinstance(key := normalized(x), str) else key for x in distinct)
    )


def _describe_values(values: Sequence[Label]) -> str:
    numbers = [value for value in values if not isinstance(value, str)]
    texts = [quoted(value) for value in values if isinstance(value, str)]
    if len(numbers) <= 6:
        return listed([*map(str, sorted(numbers)), *texts], most=6) or "empty"
    span = f"numbers from {min(numbers):g} to {max(numbers):g}"
    return f"{span}, and {listed(texts, most=2)}" if texts else span
