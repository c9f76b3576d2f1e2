"""Users' labels as text that Matplotlib draws literally, in whatever script."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache

from matplotlib import font_manager, rcParams
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.text import Text

from sensspec.output.labels import told_apart
from sensspec.output.terminal import wrap
from sensspec.output.text import harmless, isolated

_BUNDLED_FONT = "DejaVu Sans"
_TITLE_LETTER = 0.09  # inches


def _drawable(text: str) -> str:
    text = harmless(text)
    if rcParams["svg.fonttype"] == "none":
        return text
    # A code at least tells two labels apart, which a row of empty boxes does not.
    return "".join(c if _font_with(c) else c.encode("unicode_escape").decode() for c in text)


def shortened_among(name: str, others: Iterable[str], width: int) -> str:
    """In about `width` columns, in the words that tell it from the `others`."""
    return told_apart(_drawable(name), map(_drawable, others), width)


def shortened(names: Collection[str], width: int) -> dict[str, str]:
    return {name: shortened_among(name, names, width) for name in names}


def lettered(text: str, width: int = 80, *, escape: bool = True) -> str:
    """A label that is ready to draw: shortened, and if it is to `escape`, not read as a formula."""
    text = shortened_among(text, (), width)
    return _escaped(text) if escape else text


def _escaped(text: str) -> str:
    return isolated(text).replace("$", r"\$")


def distinct(names: Sequence[str], width: int) -> list[str]:
    """Labels for one axis, ready to draw."""
    short = shortened(names, width)
    return [_escaped(short[name]) for name in names]


def entitle(figure: Figure, title: str) -> None:
    letters = int(figure.get_figwidth() / _TITLE_LETTER)
    lines = wrap(lettered(title, 3 * letters), letters)
    lend_fonts(figure.suptitle("\n".join(lines), fontsize="medium", usetex=False, parse_math=True))


def lend_fonts(ax: Artist) -> None:
    """Give each text the installed fonts that hold the letters its own font may lack."""
    for text in ax.findobj(Text):
        families = {_font_with(letter) for letter in text.get_text() if not letter.isascii()}
        if families:
            text.set_fontfamily([*text.get_fontfamily(), *sorted(filter(None, families))])


@cache
def _font_with(letter: str) -> str | None:
    if letter.isascii():
        return _BUNDLED_FONT
    return next((family for family, letters in _fonts() if ord(letter) in letters), None)


def _fonts() -> Iterator[tuple[str, frozenset[int]]]:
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
        yield family, _letters(family)


@cache
def _letters(family: str) -> frozenset[int]:
    try:
        path = font_manager.findfont(font_manager.FontProperties(family=[family]))
        return frozenset(font_manager.get_font(path).get_charmap())
    except (OSError, RuntimeError):  # A font that was removed, or that FreeType cannot scale.
        return frozenset()
