"""Stock widgets to try the driver on. With the argument `stock`, Textual's own driver draws."""

import os
import signal
import subprocess
import sys
from typing import ClassVar

from textual.app import App
from textual.binding import Binding
from textual.screen import ModalScreen
from textual.widgets import Input, Label, OptionList, TextArea

from muster.cockpit.driver import Terminal, redraw

SCRIBBLE = r"printf '\033[2J\033[5;5H\033[41mscribbled'; read line"


class Question(ModalScreen):
    BINDINGS: ClassVar = [("escape", "dismiss")]

    def compose(self):
        yield Label("Sure? 确定吗")


class Sample(App):
    CSS = """
    OptionList, TextArea { height: 1fr; }
    Question { align: center middle; }
    Question Label { border: round $accent; padding: 1 3; background: $panel; }
    """
    BINDINGS: ClassVar = [
        ("f2", "ask"),
        ("f4", "edit"),
        ("f5", "nothing"),
        Binding("ctrl+l", "redraw", priority=True),
    ]

    def compose(self):
        field, area = Input(select_on_focus=False), TextArea("first\n第二行\n")
        field.cursor_blink = area.cursor_blink = False
        yield field
        yield OptionList(*(f"row {n} {'修复 x' * (n % 9)}" for n in range(100)))
        yield area
        yield Label("ready", id="status")

    def on_key(self, event):
        if event.key.startswith("alt+"):
            self.query_one("#status").update(f"{event.key} or {event.plain.key}")

    def action_ask(self):
        self.push_screen(Question())

    def action_edit(self):
        with self.suspend():
            subprocess.run(["sh", "-c", SCRIBBLE], check=False)

    def action_nothing(self):
        self.refresh()
        self._set_pointer_shape("default")
        self.call_after_refresh(self.bell)

    def action_redraw(self):
        redraw(self)


if __name__ == "__main__":
    signal.signal(signal.SIGHUP, lambda *_: os._exit(7))
    Sample(driver_class=None if "stock" in sys.argv else Terminal).run()
