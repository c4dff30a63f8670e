"""Lending the terminal to another program, and getting it back however that ends."""

import os
import signal
import subprocess
import termios
from collections.abc import Mapping
from contextlib import suppress

_FROM_KEYS: tuple[int, ...] = (signal.SIGINT, signal.SIGQUIT)  # the program's to handle


def await_enter() -> None:
    prompt = 'printf "\\nPress enter to return to the cockpit. "; read -r line'
    in_foreground(["/bin/sh", "-c", prompt], None, None)


def in_foreground(command: list[str], folder: str | None, env: Mapping[str, str] | None) -> int:
    """Its exit status, or 127 if it could not be started."""
    handlers = {number: signal.signal(number, lambda *_: None) for number in _FROM_KEYS}
    modes = None
    with suppress(termios.error):
        modes = termios.tcgetattr(0)
    try:
        return subprocess.call(command, cwd=folder, env=env)
    except OSError:
        return 127
    finally:
        # A shell that is killed keeps the foreground and its modes. Taking them would stop us.
        handlers[signal.SIGTTOU] = signal.signal(signal.SIGTTOU, signal.SIG_IGN)
        if modes:
            with suppress(OSError, termios.error):
                termios.tcsetattr(0, termios.TCSANOW, modes)
                os.tcsetpgrp(0, os.getpgrp())
        for number, handler in handlers.items():
            signal.signal(number, handler)
