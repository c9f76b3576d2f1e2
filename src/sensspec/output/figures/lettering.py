"""Users' labels as text that Matplotlib draws literally, in whatever script."""

from collections.abc import Iterator, Sequence
from functools import cache

from matplotlib import font_manager, rcParams
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.text import Text
from rich.cells import cell_len, chop_cells

from sensspec.output.terminal import wrap
from sensspec.output.text import harmless

_BUNDLED_FONT = "DejaVu Sans"
_TITLE_LETTER = 0.09  # inches


def shortened(text: str, width: int) -> str:
    """A label of at most `width` columns. It keeps both ends, where similar names differ."""
    text = harmless(text)
    if rcParams["svg.fonttype"] != "none":
        # A code at least tells two labels apart, which a row of empty boxes does not.
        text = "".join(c if _font_with(c) else c.encode("unicode_escape").decode() for c in text)
    if cell_len(text) <= width:
        return text
    tail = width * 2 // 5
    return f"{chop_cells(text, width - tail - 1)[0]}…{chop_cells(text[::-1], tail)[0][::-1]}"


def lettered(text: str, width: int = 80) -> str:
    """A label that is ready to draw: shortened, and not to be read as a formula."""
    return shortened(text, width).replace("$", r"\$")


def distinct(names: Sequence[str], width: int) -> list[str]:
    """Labels for one axis, numbered if shortening has made different names alike."""
    labels = [lettered(name, width) for name in names]
    if len(set(labels)) == len(set(names)):
        return labels
    return [f"{label} ({number})" for number, label in enumerate(labels, 1)]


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
