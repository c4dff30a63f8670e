"""The palettes, and the escape codes for each at a terminal's colour depth."""

from functools import cache
from typing import NamedTuple

from rich.color import Color
from rich.style import Style

from muster.cockpit.draw import ink

# Inks come from the 256-colour palette: their codes are half as long, and they look the same over
# SSH, which seldom passes on that a terminal has true colour. A pair is (true colour, fallback).
_Shade = int | str | tuple[str, int]
_PALETTES: dict[str, dict[str, _Shade]] = {
    "dark": {
        ink.TEXT: 189,
        ink.STRONG: 231,
        ink.SOFT: 146,
        ink.MUTED: 103,
        ink.LINE: ("#363b58", 239),
        ink.LIT: ("#6079c4", 68),
        ink.ACCENT: 111,
        ink.HEADING: 111,
        ink.GOOD: 115,
        ink.WARN: 180,
        ink.NEED: 222,
        ink.BAD: 210,
        ink.CODE: 152,
        ink.PAGE: ("#131522", 233),
        ink.RAISED: ("#1c1f33", 234),
        ink.CHOSEN: ("#2a3154", 237),
    },
    "light": {
        ink.TEXT: 236,
        ink.STRONG: 16,
        ink.SOFT: 239,
        ink.MUTED: 60,
        ink.LINE: ("#bfc4dc", 250),
        ink.LIT: ("#5b78d0", 68),
        ink.ACCENT: 25,
        ink.HEADING: 25,
        ink.GOOD: 22,
        ink.WARN: 94,
        ink.NEED: 90,
        ink.BAD: 124,
        ink.CODE: 23,
        ink.PAGE: ("#f9faff", 231),
        ink.RAISED: ("#eceffa", 255),
        ink.CHOSEN: ("#d8dff8", 189),
    },
    # The terminal's own colours, leaving out those that vanish on a light or a dark background.
    "terminal": {
        ink.LINE: "bright_black",
        ink.LIT: "cyan",
        ink.ACCENT: "cyan",
        ink.HEADING: "cyan",
        ink.GOOD: "green",
        ink.WARN: "magenta",
        ink.NEED: "magenta",
        ink.BAD: "red",
    },
    "mono": {},
}
THEMES = tuple(_PALETTES)
_BOLD = (ink.STRONG, ink.HEADING, ink.NEED)


class Pen(NamedTuple):
    """The SGR parameters of a cell, in the order that `style` would send them."""

    bold: str
    reverse: str
    colour: str
    ground: str


class Theme:
    def __init__(self, name: str, depth: str | None = "truecolor") -> None:
        """`depth` is Rich's name for the terminal's colour system, or None for no colour."""
        if depth is None:
            name = "mono"
        elif depth not in ("truecolor", "256") and name != "mono":
            name = "terminal"
        self.name = name
        self._true = depth == "truecolor"
        self.style = cache(self._style)
        self.pen = cache(self._pen)

    def _colour(self, meaning: str) -> Color:
        shade = _PALETTES[self.name].get(meaning, "default")
        if isinstance(shade, tuple):
            shade = shade[0] if self._true else shade[1]
        return Color.from_ansi(shade) if isinstance(shade, int) else Color.parse(shade)

    def _style(self, meaning: str, ground: str) -> Style:
        reverse = ground in (ink.CHOSEN, ink.INVERSE) and ground not in _PALETTES[self.name]
        return Style(
            color=self._colour(ink.TEXT if reverse else meaning),
            bgcolor=self._colour(ink.PAGE if reverse else ground),
            bold=meaning in _BOLD,
            reverse=reverse,
        )

    def _pen(self, meaning: str, ground: str) -> Pen:
        style = self.style(meaning, ground)
        assert style.color and style.bgcolor
        return Pen(
            "1" if style.bold else "22",
            "7" if style.reverse else "27",
            ";".join(style.color.get_ansi_codes()),
            ";".join(style.bgcolor.get_ansi_codes(foreground=False)),
        )
