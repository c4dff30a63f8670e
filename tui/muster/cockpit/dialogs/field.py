"""A text field with the usual line-editing keys."""

import re

from muster.cockpit.draw import ink
from muster.cockpit.draw.canvas import Area
from muster.cockpit.draw.text import cells, fold, width
from muster.model.text import printable

_REACH = 1000  # characters on either side of the cursor that could be on screen


class Field:
    def __init__(self, text: str = "", placeholder: str = "") -> None:
        self.before, self.after = text, ""  # the cursor is between them
        self.placeholder = placeholder

    @property
    def text(self) -> str:
        return self.before + self.after

    def insert(self, text: str) -> None:
        self.before += printable(re.sub(r"\r\n?", "\n", text))

    def press(self, key: str) -> None:
        before, after = self.before, self.after
        match key:
            case "left" | "ctrl+b":
                self.before, self.after = before[:-1], before[-1:] + after
            case "right" | "ctrl+f":
                self.before, self.after = before + after[:1], after[1:]
            case "home" | "ctrl+a":
                self.before, self.after = "", before + after
            case "end" | "ctrl+e":
                self.before, self.after = before + after, ""
            case "backspace" | "ctrl+h":
                self.before = before[:-1]
            case "delete" | "ctrl+d":
                self.after = after[1:]
            case "ctrl+w":
                self.before = before[: before.rstrip().rfind(" ") + 1]
            case "ctrl+u":
                self.before = ""
            case "ctrl+k":
                self.after = ""
            case "space":
                self.insert(" ")
            case "shift+enter" | "ctrl+j":
                self.insert("\n")
            case _ if len(key) == 1:
                self.insert(key)

    def draw(self, area: Area, *, focused: bool = True) -> None:
        """Folded over the area's rows, with the cursor in view."""
        before = self.before[-_REACH:].replace("\n", "↵")
        after = self.after[:_REACH].replace("\n", "↵")
        if not self.text:
            area.write(int(focused), 0, [(self.placeholder, ink.MUTED)])
        elif not focused and area.height == 1:
            area.write(0, 0, [(before + after, ink.TEXT)])
            return
        under = after[:1] or " "
        up_to = fold([(before, ink.TEXT), (under, ink.TEXT)], area.width)
        top = max(0, len(up_to) - area.height)
        area.write_lines(fold([(before + after, ink.TEXT)], area.width)[top:])
        if focused:
            size = max(1, len(cells(under)))
            area.part(width(up_to[-1]) - size, len(up_to) - 1 - top, size, 1).shade(ink.INVERSE)
