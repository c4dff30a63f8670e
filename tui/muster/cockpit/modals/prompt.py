"""Asking for a piece of text: a reason, a note or a comment."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.dom import DOMNode
from textual.widgets import Input, Label, TextArea

from muster.cockpit.modals.dialog import Dialog, Fixed, framed
from muster.cockpit.text import BLANK, hint, line, rule
from muster.cockpit.widgets.rows import Block, Page

_RETYPED = 40  # characters; typing replaces a refused text that is shorter


class LineBox(Input):
    """With undo, which Textual's lacks: a word, a deletion or a paste at a time."""

    BINDINGS: ClassVar[list[BindingType]] = [
        ("ctrl+z", "undo"),
        ("alt+delete", "delete_right_word"),
    ]

    def __init__(self, text: str, placeholder: str) -> None:
        self._earlier: list[str] = []
        self._kept, self._in_word = text, False
        super().__init__(text, placeholder, select_on_focus=False, compact=True)
        self.cursor_blink = False

    def watch_value(self, text: str) -> None:
        if text != self._kept:
            in_word = text[:-1] == self._kept and text[-1:].isalnum()
            if not (in_word and self._in_word):
                self._earlier.append(self._kept)
            self._kept, self._in_word = text, in_word

    def action_undo(self) -> None:
        if self._earlier:
            after_cursor = len(self.value) - self.cursor_position
            self._kept, self._in_word = self._earlier.pop(), False
            self.value = self._kept
            self.cursor_position = max(0, len(self.value) - after_cursor)


class TextBox(TextArea):
    """Enter is left to the dialog."""

    BINDINGS: ClassVar[list[BindingType]] = [("shift+enter", "newline")]

    def __init__(self, text: str, placeholder: str) -> None:
        super().__init__(
            text, placeholder=Content(placeholder), compact=True, highlight_cursor_line=False
        )
        self.cursor_blink = self.match_cursor_bracket = False

    def watch(self, obj: DOMNode, *arguments: Any, **options: Any) -> None:
        """Not the app's theme, which is fixed while a box is open, and would keep it for good."""
        if obj is not self.app:
            super().watch(obj, *arguments, **options)

    def on_mount(self) -> None:
        self.move_cursor(self.document.end)

    def action_newline(self) -> None:
        self.replace("\n", *self.selection, maintain_selection_offset=False)


class Prompt(Dialog[str]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "save", priority=True),
        Binding("pageup", "turn(-1)", priority=True),
        Binding("pagedown", "turn(1)", priority=True),
        Binding("up", "read(-1)", priority=True),
        Binding("down", "read(1)", priority=True),
    ]
    AUTO_FOCUS = "TextBox"
    TAKES_TEXT = True

    def __init__(
        self,
        title: str,
        head: Callable[[int], Content],
        about: Sequence[Content | Block],
        placeholder: str,
        draft: str,
        keep: Callable[[str], None],
        error: str = "",
        *,
        optional: bool = False,
    ) -> None:
        """`keep` is told of every change, so that no way of closing the box loses its text."""
        super().__init__()
        self._title, self._keep, self._optional = title, keep, optional
        self._about = Page(can_focus=False)
        self._about.show(about)
        self._head, self._rule = Fixed(lambda room: [head(room)]), Fixed(self._divider)
        self._text = TextBox(draft, placeholder)
        self._complaint = Label(line(error), id="complaint")

    def compose(self) -> ComposeResult:
        hints = (("enter", "save"), ("esc", "put aside"), ("alt+enter", "new line"))
        parts = (self._head, self._about, self._rule, self._text, self._complaint)
        yield framed(Vertical(*parts), self._title, *hints)

    def on_resize(self) -> None:
        """In rows, as a box of automatic height does not heed its parts' limits in `vh`."""
        rows = self.app.size.height * 4 // 5
        typing = max(3, rows // (4 if self._about.items else 2))
        self._text.styles.max_height = typing
        self._about.styles.max_height = max(2, rows - typing - 4)

    def on_mount(self) -> None:
        self.on_resize()
        if self._complaint.content and len(self._text.text) < _RETYPED:
            self._text.select_all()
        self.set_interval(1, self._head.repaint)  # it may say how long is left
        self.watch(self._about, "virtual_size", self._rule.repaint)

    @property
    def _scrolls(self) -> bool:
        about = self._about
        return bool(about.items and about.size.width) and not (about.at_end and about.top == (0, 0))

    def _divider(self, room: int) -> list[Content]:
        more = hint("pgup pgdn", "scroll").pad_left(1) if self._scrolls else BLANK
        return [line(rule(room - more.cell_length), more)]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """A phone has no page keys, so the arrows scroll too while the text has no use for them."""
        if action == "read":
            return self._scrolls and self._text.wrapped_document.height == 1
        return action != "turn" or self._scrolls

    def action_turn(self, step: int) -> None:
        self._about.turn_page(step)

    def action_read(self, step: int) -> None:
        self._about.move(step)

    def on_text_area_changed(self) -> None:
        self._keep(self._text.text)
        if self._complaint.content:
            self._complaint.update("")

    def action_save(self) -> None:
        if self._optional or self._text.text.strip():
            self.close(self._text.text)
        else:
            self._complaint.update("Type a few words first")
