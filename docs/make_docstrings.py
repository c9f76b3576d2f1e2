"""Write the `Args:` of each public function from the declarations of the options.

They stand in the source because an editor reads docstrings without running the code.
"""

import inspect
import re
import textwrap
from pathlib import Path

import sensspec
from sensspec.options import OPTIONS

FUNCTIONS = [f for name in sensspec.__all__ if inspect.isfunction(f := getattr(sensspec, name))]
ARGS_AND_EXAMPLE = re.compile(r"(    Args:\n(?:        .*\n)+\n)?(?=    >>> )")


def args(function):
    lines = (f"{name}: {OPTIONS[name].help}" for name in inspect.signature(function).parameters)
    wrapped = (
        textwrap.fill(line, 100, initial_indent=" " * 8, subsequent_indent=" " * 12)
        for line in lines
    )
    return "    Args:\n" + "\n".join(wrapped) + "\n\n"


def rewritten():
    """The new text of each file that holds a public function."""
    texts = {}
    for function in FUNCTIONS:
        path = Path(inspect.getfile(function))
        text = texts.get(path) or path.read_text("utf-8")
        old = ARGS_AND_EXAMPLE.search(text, text.index(f"def {function.__name__}("))
        texts[path] = text[: old.start()] + args(function) + text[old.end() :]
    return texts


if __name__ == "__main__":
    for path, text in rewritten().items():
        path.write_text(text, encoding="utf-8")
