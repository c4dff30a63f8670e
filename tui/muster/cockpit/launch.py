"""Opening the cockpit."""

import gc
import os
import signal

from muster.model.errors import UsageError
from muster.store.store import Store


def open_cockpit(store: Store, *, read_only: bool = False, ascii_only: bool = False) -> None:
    """Returns when the operator quits. The worker goes on."""
    if not os.isatty(2):
        raise UsageError("no_terminal", "the cockpit draws on stderr, so do not redirect that")
    for name in ("COLUMNS", "LINES"):  # if exported, Textual would keep to them after a resize
        os.environ.pop(name, None)
    # What the first frame needs lives until exit, so collecting it would only cost time.
    gc.disable()
    # Textual reads this once, as it loads. At its own 60 a key would wait 8 ms to be painted.
    os.environ["TEXTUAL_FPS"] = "1000"
    from muster.cockpit.app import Cockpit

    del os.environ["TEXTUAL_FPS"]

    app = Cockpit(store, read_only=read_only, ascii_only=ascii_only)
    signal.signal(signal.SIGHUP, app.hang_up)
    app.call_after_refresh(_start_collecting)
    try:
        app.run()
    finally:
        app.close()
    if app.return_code:
        raise SystemExit(app.return_code)


def _start_collecting() -> None:
    gc.freeze()
    gc.enable()
