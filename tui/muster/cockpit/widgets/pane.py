"""The base of the line-API widgets: lines are worked out beforehand, and drawing only draws."""

from itertools import zip_longest

from textual import events
from textual.content import Content
from textual.geometry import Region
from textual.strip import Strip
from textual.style import Style
from textual.widget import Widget

from muster.cockpit import ink
from muster.cockpit.scene import Act
from muster.cockpit.text import BLANK, Part, fit, line, wrap


class Lines(Widget, inherit_bindings=False):
    ALLOW_SELECT = False
    painted: tuple[Content, ...] = ()

    def lines(self, width: int, height: int) -> list[Content]:
        raise NotImplementedError

    def repaint(self) -> None:
        """Only the lines that differ are drawn again."""
        width, height = self.size
        before = self.painted
        self.painted = tuple(self.lines(width, height)[:height]) if width and height else ()
        for y, (old, new) in enumerate(zip_longest(before, self.painted, fillvalue=BLANK)):
            if not old.is_same(new):
                self.refresh(Region(0, y, width, 1))

    def on_resize(self) -> None:
        self.repaint()

    def watch_virtual_size(self) -> None:
        """Set during layout. A resize comes only after a frame, which would be empty."""
        self.repaint()

    def render_line(self, y: int) -> Strip:
        text, style = self.painted[y] if y < len(self.painted) else BLANK, self.visual_style
        strip = Strip(text.render_segments(style))
        return strip.adjust_cell_length(self.size.width, style.rich_style)

    def on_click(self, event: events.Click) -> None:
        if action := event.style.meta.get("action"):
            self.post_message(Act(action))


def clickable(text: Content, action: str) -> Content:
    return text.stylize(Style.from_meta({"action": action}))


class Pane(Lines):
    """Lines in a border, which is lit while the keys go here."""

    _caption = (BLANK, BLANK)
    _captioned = BLANK

    @property
    def lit(self) -> bool:
        return self.has_class("-lit")

    def light(self, lit: bool) -> None:
        if lit != self.lit:
            self.set_class(lit, "-lit")
            self._set_title()
            self.repaint()

    def on_focus(self) -> None:
        self.light(True)

    def on_blur(self) -> None:
        if self.screen.focused is not self:  # rather than a dialog having opened
            self.light(False)

    def on_resize(self) -> None:
        self._set_title()

    def watch_virtual_size(self) -> None:
        self._set_title()
        super().watch_virtual_size()

    def caption(self, title: Part, note: Part = "") -> None:
        """Set into the top border. The note, on the right, gives way."""
        self._caption = (line(title), line(note))
        self._set_title()

    def _set_title(self) -> None:
        (title, note), room = self._caption, self.outer_size.width - 6
        if note and (gap := room - title.cell_length - note.cell_length - 2) > 0:
            title = line(title, (f" {'─' * gap} ", f"not bold {self.border_ink}"))
            title = line(title, note.stylize_before("not bold"))
        if not (title := fit(title, room)).is_same(self._captioned):
            self._captioned = self.border_title = title

    @property
    def border_ink(self) -> str:
        return ink.LIT if self.lit else ink.LINE


def centred(width: int, height: int, headline: str, advice: str = "") -> list[Content]:
    """What an empty pane says."""
    room = min(width - 2, 56)
    rows = wrap((headline, ink.SOFT), room)
    rows += [BLANK, *wrap((advice, ink.MUTED), room)] if advice else []
    above = [BLANK] * max(0, (height - len(rows)) // 2)
    return above + [row.pad_left(max(0, (width - row.cell_length) // 2)) for row in rows]


def thumb(height: int, top: int, shown: int, total: int) -> range:
    """The rows of the scroll thumb, for `shown` of `total` items."""
    if total <= shown or not height:
        return range(0)
    length = max(1, height * shown // total)
    start = min(height - length, -(-(height - length) * top // (total - shown)))
    return range(start, start + length)
