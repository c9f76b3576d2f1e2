"""Prepare users' labels so that Matplotlib draws them literally, in whatever script."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache

from matplotlib import font_manager, rcParams
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.text import Text

from sensspec.output.labels import abbreviate
from sensspec.output.terminal import wrap
from sensspec.output.text import escape_controls, isolate_rtl

_BUNDLED_FONT = "DejaVu Sans"
_TITLE_LETTER = 0.09  # inches


def _with_known_glyphs(text: str) -> str:
    """Escape control characters, and any letter that no installed font can draw."""
    text = escape_controls(text)
    if rcParams["svg.fonttype"] == "none":
        return text
    # A code at least tells two labels apart, which a row of empty boxes does not.
    return "".join(c if _font_with(c) else c.encode("unicode_escape").decode() for c in text)


def shortened_among(name: str, others: Iterable[str], width: int) -> str:
    """Abbreviate a name to about `width` columns, keeping what tells it from the `others`."""
    return abbreviate(_with_known_glyphs(name), map(_with_known_glyphs, others), width)


def shortened(names: Collection[str], width: int) -> dict[str, str]:
    """Map each name to an abbreviation that tells it from the others."""
    return {name: shortened_among(name, names, width) for name in names}


def plot_text(text: str, width: int = 80, *, escape: bool = True) -> str:
    """Shorten text for drawing and, with `escape`, keep it from being read as a formula."""
    text = shortened_among(text, (), width)
    return _escaped(text) if escape else text


def _escaped(text: str) -> str:
    return isolate_rtl(text).replace("$", r"\$")


def tick_labels(names: Sequence[str], width: int) -> list[str]:
    """Return labels for one axis: shortened, still distinct, and escaped."""
    short = shortened(names, width)
    return [_escaped(short[name]) for name in names]


def add_title(figure: Figure, title: str) -> None:
    """Add a title above a figure, wrapped to its width."""
    letters = int(figure.get_figwidth() / _TITLE_LETTER)
    lines = wrap(plot_text(title, 3 * letters), letters)
    add_fallback_fonts(
        figure.suptitle("\n".join(lines), fontsize="medium", usetex=False, parse_math=True)
    )


def add_fallback_fonts(ax: Artist) -> None:
    """Give each text the installed fonts that hold the letters its own font may lack."""
    for text in ax.findobj(Text):
        families = {_font_with(letter) for letter in text.get_text() if not letter.isascii()}
        if families:
            text.set_fontfamily([*text.get_fontfamily(), *sorted(filter(None, families))])


@cache
def _font_with(letter: str) -> str | None:
    """Return the first font family that has a letter, or None."""
    if letter.isascii():
        return _BUNDLED_FONT
    return next((family for family, letters in _fonts() if ord(letter) in letters), None)


def _fonts() -> Iterator[tuple[str, frozenset[int]]]:
    """Yield each installed family with its code points: the bundled one first, then sans-serif."""
    regular = {
        font.name
        for font in font_manager.fontManager.ttflist
        if font.style == "normal" and font.weight in (400, "normal")
    }
    # The "last resort" fonts claim every letter, and draw a box for each.
    usable = (name for name in regular if "lastresort" not in name.lower().replace(" ", ""))
    for family in sorted(
        usable, key=lambda name: (name != _BUNDLED_FONT, "Sans" not in name, name)
    ):
        yield family, _code_points(family)


@cache
def _code_points(family: str) -> frozenset[int]:
    try:
        path = font_manager.findfont(font_manager.FontProperties(family=[family]))
        return frozenset(font_manager.get_font(path).get_charmap())
    except (OSError, RuntimeError):  # A font that was removed, or that FreeType cannot scale.
        return frozenset()
