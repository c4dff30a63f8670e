"""The one widget: it shows the current frame through Textual's line API, and takes the mouse."""

from itertools import groupby
from typing import TYPE_CHECKING

from rich.segment import Segment
from textual import events
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from muster.cockpit.draw.canvas import Canvas
from muster.cockpit.draw.patch import patch

if TYPE_CHECKING:
    from muster.cockpit.desk import Desk


class Surface(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = "Surface { width: 100%; height: 100%; }"

    def __init__(self, desk: "Desk") -> None:
        super().__init__()
        self.desk = desk
        self.frame = Canvas(0, 0)
        self.unsent = True  # the terminal needs a whole frame, which Textual sends

    def advance(self) -> str:
        """Draw the next frame, and return what must be sent to show it."""
        before = self.frame
        if self.unsent or before.size != self.size:
            self.start_over()
            return ""
        self.frame = self.desk.draw(*self.size)
        return patch(before, self.frame, self.desk.theme)

    def start_over(self) -> None:
        self.frame, self.unsent = Canvas(0, 0), True
        self.refresh()

    def render_lines(self, crop: Region) -> list[Strip]:
        if self.frame.size != self.size:
            self.frame, self.unsent = self.desk.draw(*self.size), True
        return [self.render_line(y).crop(crop.x, crop.right) for y in crop.line_range]

    def render_line(self, y: int) -> Strip:
        frame = self.frame
        if y >= len(frame.chars):
            return Strip.blank(self.size.width)
        chars, inks = frame.chars[y], frame.inks[y][:]
        for x in range(1, len(chars)):
            if chars[x] == " ":  # a blank joins the word before it, saving a change of colour
                inks[x] = inks[x - 1]
        segments, x = [], 0
        for look, run in groupby(zip(inks, frame.grounds[y], strict=True)):
            end = x + len(list(run))
            segments.append(Segment("".join(chars[x:end]), self.desk.theme.style(*look)))
            x = end
        return Strip(segments, x)

    def on_click(self, event: events.Click) -> None:
        pressed = [handler for area, handler in self.frame.presses if area.holds(*event.offset)]
        clicked = [handler for area, handler in self.frame.clicks if area.holds(*event.offset)]
        for handler in pressed + clicked[-1:]:
            handler()
        if pressed and clicked and event.chain == 2:
            self.desk.click_open()
        self.desk.touched()

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._wheel(event, 1)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._wheel(event, -1)

    def _wheel(self, event: events.MouseEvent, step: int) -> None:
        for area, handler in reversed(self.frame.wheels):
            if area.holds(event.x, event.y):
                handler(step)
                return self.desk.touched()
        return None
