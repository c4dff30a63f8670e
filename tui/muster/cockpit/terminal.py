"""A terminal driver that survives a stray byte and notices when the terminal has gone."""

import os
import re
import select
from codecs import getincrementaldecoder
from typing import TYPE_CHECKING, cast

from textual._xterm_parser import XTermParser
from textual.drivers.linux_driver import LinuxDriver

if TYPE_CHECKING:
    from muster.cockpit.app import Cockpit

_BUSY_WAIT, _IDLE_WAIT = 0.02, 0.25
_BUSY_TURNS = 10  # long enough for the parser to tell the escape key from the start of a sequence
# A slow link delivers escape and the next key together, which would read as one key with Alt.
_ESCAPE_THEN_KEY = re.compile(r"\x1b(?=[^\[O])")
_ESCAPE = "\x1b[27u"


class Terminal(LinuxDriver):
    def run_input_thread(self) -> None:
        """Textual's own loop spins at end of file, and decodes strictly."""
        parser = XTermParser()
        decode = getincrementaldecoder("utf-8")("ignore").decode
        busy = 0
        while not self.exit_event.is_set():
            busy = max(0, busy - 1)
            if select.select([self.fileno], [], [], _BUSY_WAIT if busy else _IDLE_WAIT)[0]:
                busy = _BUSY_TURNS
                text = _ESCAPE_THEN_KEY.sub(_ESCAPE, decode(self._read()))
                for message in parser.feed(text) if text else ():
                    self.process_message(message)
            for message in parser.tick():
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
