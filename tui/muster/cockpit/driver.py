"""A terminal driver for slow links. Private parts of Textual are touched here and nowhere else."""

import asyncio
import os
import select
import shutil
import signal
import termios
import threading
import time
from contextlib import suppress
from typing import Any

from textual._ansi_sequences import ANSI_SEQUENCES_KEYS
from textual._keyboard_protocol import FUNCTIONAL_KEYS
from textual._styles_cache import StylesCache
from textual._xterm_parser import XTermParser
from textual.app import App
from textual.drivers.linux_driver import LinuxDriver
from textual.events import Key
from textual.keys import _character_to_key
from textual.message import Message
from textual.messages import TerminalSupportsSynchronizedOutput

from muster.cockpit.cell_diff import CellDiff, is_frame
from muster.cockpit.key_stream import KeyStream

_ALTERNATE_SCREEN = "\x1b[?1049h"
_SYNC_START, _SYNC_END = "\x1b[?2026h", "\x1b[?2026l"
_SYNC_SUPPORTED = ("\x1b[?2026;1$y", "\x1b[?2026;2$y")
_POINTER = "\x1b]22;"
_ONE_PACKET = 1000  # a patch this short arrives at once, so it cannot be seen half drawn
_LONGEST_MOUSE_REPORT = 32
_INSTEAD = {
    "\x1b[?1003h": "",  # reports of every mouse movement would crowd a slow link
    "\x1b[?1015h": "",  # a second encoding for the mouse
    "\x1b[?1004h": "",  # focus reports, each of which repaints everything
    "\x1b[?2048$p": "",  # resizing in band, which brings a mouse that counts pixels
    "\x1b[>25u": "\x1b[>1u",  # of kitty's keyboard flags, only the one that tells keys apart
}


def redraw(app: App[Any]) -> None:
    """Forget what the terminal shows, and paint it all again."""
    if isinstance(app._driver, Terminal):
        app._driver.forget()
    app.refresh()


def look_up(sequence: str) -> Message | None:
    """From Textual's tables, as its parser makes keys of whatever it does not know."""
    if sequence in _SYNC_SUPPORTED:
        return TerminalSupportsSynchronizedOutput()
    if sequence.startswith("\x1b[<") and len(sequence) <= _LONGEST_MOUSE_REPORT:
        return XTermParser().parse_mouse_code(sequence)
    if "\x80" <= sequence <= "\x9f":
        return None
    known = ANSI_SEQUENCES_KEYS.get(sequence, sequence)
    if isinstance(known, tuple) and len(known) == 1:
        return Key(known[0].value, sequence if len(sequence) == 1 else None)
    if isinstance(known, str) and len(known) == 1:
        return Key(_character_to_key(known), known)
    name = FUNCTIONAL_KEYS.get(sequence.removeprefix("\x1b["))
    return Key(name, None) if name else None


class Terminal(LinuxDriver):
    """Sends only the cells that changed, and raises SIGHUP when the terminal has gone."""

    def __init__(self, app: App[Any], **options: Any) -> None:
        super().__init__(app, **options)
        self.app = app
        self._started_before = self._synchronized = False
        self._pointer = f"{_POINTER}default\a"
        self._one_reader = threading.Lock()  # a SIGCONT with no SIGTSTP starts a second
        self._stop_asked, self._ask_to_stop = os.pipe()
        self.forget()

    def forget(self) -> None:
        self._shown = CellDiff(*shutil.get_terminal_size())

    def write(self, data: str) -> None:
        if is_frame(data):
            # This would keep the lines of a thousand closed widgets, some 40 MB.
            StylesCache.get_inner_outer.cache_clear()
            data = self._shown.patch(data)
            if self._synchronized and len(data) > _ONE_PACKET:
                data = _SYNC_START + data + _SYNC_END
        elif data in (_SYNC_START, _SYNC_END):
            data, self._synchronized = "", data == _SYNC_START
        elif data.startswith(_POINTER):
            data, self._pointer = "" if data == self._pointer else data, data
        elif data == _ALTERNATE_SCREEN:
            self._take_over()
        if data := _INSTEAD.get(data, data):
            super().write(data)

    def _take_over(self) -> None:
        """Runs at each start, once Textual is sure of the foreground and before it reads."""
        loop, tell_textual = asyncio.get_running_loop(), signal.getsignal(signal.SIGWINCH)

        def resized(*arguments: Any) -> None:
            # Through the loop, as a signal may come in the middle of a frame.
            loop.call_soon_threadsafe(redraw, self.app)
            if callable(tell_textual):
                tell_textual(*arguments)

        signal.signal(signal.SIGWINCH, resized)
        if self._started_before:
            loop.call_soon_threadsafe(redraw, self.app)
            with suppress(termios.error):  # what is unread was meant for the editor or the shell
                termios.tcflush(self.fileno, termios.TCIFLUSH)
        self.forget()
        self._started_before = True

    def disable_input(self) -> None:
        os.write(self._ask_to_stop, b".")
        super().disable_input()
        os.read(self._stop_asked, 1)

    def run_input_thread(self) -> None:
        keys = KeyStream(look_up)
        with self._one_reader:
            while True:
                wait = None if keys.deadline is None else max(keys.deadline - time.monotonic(), 0)
                ready = select.select([self.fileno, self._stop_asked], [], [], wait)[0]
                if self._stop_asked in ready:
                    return
                if not ready:
                    events = keys.expire()
                elif data := self._read():
                    events = keys.feed(data, time.monotonic())
                else:
                    os.kill(os.getpid(), signal.SIGHUP)
                    return
                for event in events:
                    self.process_message(event)

    def _read(self) -> bytes:
        try:
            return os.read(self.fileno, 65536)
        except OSError:
            return b""
