"""For a call that names too few columns: what the source holds, and options to start from."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

from sensspec.data.readers.memory.values import is_missing
from sensspec.data.readers.text.cells import marks_missing
from sensspec.errors import IncompleteCallError, listed, option, quoted
from sensspec.options import Options
from sensspec.values.labels import Label, are_conventional
from sensspec.values.spelling import fold

_MOST_COLUMNS, _WIDTH = 40, 78
_TRUTH_WORDS = {"truth", "true", "actual", "outcome", "diagnosis", "gold", "target", "reference"}


def first_command(columns: Mapping[str, Iterable[Any]], options: Options) -> IncompleteCallError:
    """A column is filled in only where just one could be meant. The positive label never is."""
    held = {name.strip(): _values(values) for name, values in columns.items() if name.strip()}
    fault = "Nothing says what is true" if options.truth is None else "Give what to judge"
    lines = [f"{fault}. These are the columns, by their first rows:", ""]
    width = min(max(map(len, held), default=0), 24)
    for name, values in islice(held.items(), _MOST_COLUMNS):
        line = f"  {name:{width}}  {_summary(values)}"
        lines.append(line if len(line) <= _WIDTH else line[: _WIDTH - 3] + "...")
    if len(held) > _MOST_COLUMNS:
        lines.append(f"  and {len(held) - _MOST_COLUMNS:,} more")
    two = [name for name, values in held.items() if len(values) == 2]
    named = [name for name in held if _TRUTH_WORDS & set(re.split(r"[\W_]+", name.lower()))]
    truth = options.truth or _only(named) or _only(two)
    others = {name: values for name, values in held.items() if name != truth}
    scores = [name for name, values in others.items() if any(isinstance(x, float) for x in values)]
    classes = set(held.get(truth or "", ()))
    alike = (name for name, values in others.items() if classes and classes <= set(values))
    calls = [name for name in alike if len(others[name]) <= 2 * len(classes)]
    start = [] if options.truth else [option("truth", truth or "COLUMN")]
    needs_positive = len(classes) <= 2 and not (classes and are_conventional(classes))
    if options.positive is None and needs_positive:
        start.append(option("positive", "LABEL"))
    if options.prediction is None and options.score is None and options.class_score is None:
        kind, fitting = ("prediction", calls) if calls or not scores else ("score", scores)
        start.append(option(kind, _only(fitting) or "COLUMN"))
    lines += [
        "",
        f"{option('truth')} is what is really so, and {option('positive')} its label to be found.",
        f"The model gave a label ({option('prediction')}) or a number ({option('score')}).",
        "Start from this; check each name, and fill in any that is in capitals:",
        "",
    ]
    return IncompleteCallError(lines, start)


def _only(names: Sequence[str]) -> str | None:
    return names[0] if len(names) == 1 else None


def _values(values: Iterable[Any]) -> list[Label]:
    """The distinct ones, with numbers as numbers."""
    texts = (str(value).strip() for value in values if not is_missing(value))
    distinct = dict.fromkeys(text for text in texts if not marks_missing(text))
    return list(dict.fromkeys(x if isinstance(key := fold(x), str) else key for x in distinct))


def _summary(values: Sequence[Label]) -> str:
    numbers = [value for value in values if not isinstance(value, str)]
    texts = [quoted(value) for value in values if isinstance(value, str)]
    if len(numbers) <= 6:
        return listed([*map(str, sorted(numbers)), *texts], most=6) or "empty"
    span = f"numbers from {min(numbers):g} to {max(numbers):g}"
    return f"{span}, and {listed(texts, most=2)}" if texts else span
