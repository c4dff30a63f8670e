"""The themes, at a terminal's colour depth, and the filter behind `--ascii`."""

import unicodedata
from functools import lru_cache

from rich.cells import get_character_cell_size
from rich.color import Color as RichColor
from rich.segment import Segment
from textual.color import Color
from textual.filter import LineFilter
from textual.theme import Theme

# Inks come from the 256-colour palette: their codes are half as long, and they look the same over
# SSH, which seldom passes on that a terminal has true colour. A pair is (true colour, fallback).
_Shade = int | tuple[str, int]
_DARK: dict[str, _Shade] = {
    "text": 189,
    "strong": 231,
    "soft": 146,
    "muted": 103,
    "accent": 111,
    "keyword": 183,
    "good": 115,
    "warn": 180,
    "need": 222,
    "bad": 210,
    "code": 152,
    "line": ("#363b58", 239),
    "lit": ("#6079c4", 68),
    "page": ("#131522", 233),
    "raised": ("#1c1f33", 234),
    "chosen": ("#2a3154", 237),
    "added": ("#15292b", 235),
    "added-word": ("#1d4d3c", 22),
    "removed": ("#2d1a27", 235),
    "removed-word": ("#5c2534", 52),
}
_LIGHT: dict[str, _Shade] = {
    "text": 236,
    "strong": 16,
    "soft": 239,
    "muted": 60,
    "accent": 25,
    "keyword": 91,
    "good": 22,
    "warn": 94,
    "need": 90,
    "bad": 124,
    "code": 23,
    "line": ("#bfc4dc", 250),
    "lit": ("#5b78d0", 68),
    "page": ("#f9faff", 231),
    "raised": ("#eceffa", 255),
    "chosen": ("#d8dff8", 189),
    "added": ("#e4f8e8", 194),
    "added-word": ("#abeab9", 157),
    "removed": ("#fdeaec", 224),
    "removed-word": ("#f9c0c5", 217),
}
# The terminal's own colours, leaving out those that vanish on a light or a dark background.
_TERMINAL = {
    "line": "bright_black",
    "lit": "cyan",
    "accent": "cyan",
    "keyword": "magenta",
    "good": "green",
    "warn": "magenta",
    "need": "magenta",
    "bad": "red",
}
_GROUNDS = ("raised", "chosen", "added", "added-word", "removed", "removed-word")
THEMES = ("dark", "light", "terminal", "mono")


def usable(name: str, depth: str | None) -> str:
    """`depth` is Rich's name for the terminal's colour system, or None for no colour."""
    if depth is None:
        return "mono"
    return name if depth in ("truecolor", "256") or name == "mono" else "terminal"


def theme(name: str, depth: str | None) -> Theme:
    ansi = name in ("terminal", "mono")
    if ansi:
        own = _TERMINAL if name == "terminal" else {}
        colours = {meaning: f"ansi_{own.get(meaning, 'default')}" for meaning in _DARK}
        grounds = {
            "raised": "on ansi_default",
            "chosen": "reverse ansi_default",
            "added": colours["good"],
            "removed": colours["bad"],
            "added-word": f"reverse {colours['good']}",
            "removed-word": f"reverse strike {colours['bad']}",
        }
    else:
        shades = _DARK if name == "dark" else _LIGHT
        colours = {meaning: _hex(shade, depth) for meaning, shade in shades.items()}
        grounds = {meaning: f"on {colours[meaning]}" for meaning in _GROUNDS}
    variables = {f"ink-{meaning}": colour for meaning, colour in colours.items()}
    variables |= {f"ground-{meaning}": style for meaning, style in grounds.items()}
    variables |= dict.fromkeys(("ansi-background", "ansi-foreground"), "ansi_default")
    variables |= {
        "veil": "transparent" if ansi else f"{colours['page']} 45%",  # over what is behind a dialog
        "chosen-style": "reverse" if ansi else "none",
        # The chosen row in one of Textual's lists, which cannot show it in reverse.
        "option-ink": "ansi_black" if name == "terminal" else colours["strong"],
        "option-ground": "ansi_cyan" if name == "terminal" else colours["chosen"],
        "option-style": "bold underline" if name == "mono" else "none",
    }
    return Theme(
        name,
        primary=colours["accent"],
        foreground=colours["text"],
        background=colours["page"],
        surface=colours["raised"],
        panel=colours["raised"],
        dark=name != "light",
        ansi=ansi,
        variables=variables,
    )


def _hex(shade: _Shade, depth: str | None) -> str:
    if isinstance(shade, tuple):
        return shade[0] if depth == "truecolor" else _hex(shade[1], depth)
    return RichColor.from_ansi(shade).get_truecolor().hex


_ASCII = dict(
    zip(
        "╭╮╰╯┬┴├└─━│┃▌▸▾…·•●○◆◇◌▲▼↑↓←→↩‹›✓✗★↵▁▂▃▄▅▆▇█–—‘’“”",
        "+++++++`-=|#>>v~-**o*?o^v^v<><<>+x*$__--==##--''\"\"",
        strict=True,
    )
)


class AsciiOnly(LineFilter):
    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [one._replace(text="".join(map(_in_ascii, one.text))) for one in segments]


@lru_cache(1024)
def _in_ascii(character: str) -> str:
    plain = _ASCII.get(character) or unicodedata.normalize("NFKD", character)[:1]
    size = get_character_cell_size(character)
    return (plain if plain.isascii() else "?").ljust(size, "?")[:size]
