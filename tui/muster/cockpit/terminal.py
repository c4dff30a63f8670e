"""A terminal driver that survives a stray byte and notices when the terminal has gone."""

import os
import re
import select
from codecs import getincrementaldecoder
from typing import TYPE_CHECKING, cast

from textual._xterm_parser import XTermParser
from textual.constants import ESCAPE_DELAY
from textual.drivers.linux_driver import LinuxDriver

if TYPE_CHECKING:
    from muster.cockpit.app import Cockpit

_IDLE_WAIT = 0.25
# Escape with another key close behind, as over a slow link, would read as one key with Alt.
_ESCAPE_THEN_KEY = re.compile(r"\x1b(?=[^\[O])")
_ESCAPE = "\x1b[27u"


class Terminal(LinuxDriver):
    def run_input_thread(self) -> None:
        """Textual's own loop spins at end of file, and decodes strictly."""
        parser = XTermParser()
        decode = getincrementaldecoder("utf-8")("ignore").decode
        held = ""  # an escape at the very end may be that key, or the start of a sequence
        while not self.exit_event.is_set():
            if select.select([self.fileno], [], [], ESCAPE_DELAY if held else _IDLE_WAIT)[0]:
                text = _ESCAPE_THEN_KEY.sub(_ESCAPE, held + decode(self._read()))
                held = "\x1b" if text.endswith("\x1b") else ""
                text = text.removesuffix(held)
            else:
                text, held = held and _ESCAPE, ""
            for message in (*(parser.feed(text) if text else ()), *parser.tick()):
                self.process_message(message)

    def _read(self) -> bytes:
        try:
            data = os.read(self.fileno, 4096)
        except OSError:
            data = b""
        return data or cast("Cockpit", self._app).hang_up()

    def _enable_mouse_support(self) -> None:
        """Clicks and the wheel only: reports of every movement would crowd a slow link."""
        self.write("\x1b[?1000h\x1b[?1006h")
