"""A merge stands still where the teammate asks it to, so that no race is left to chance."""

import os
import time

CUES = "cues"  # a file here names the point; the merge that gets there renames it
GATE, PUSH = "gate", "push"
_PATIENCE = 15


def asked(folder: str | os.PathLike[str], point: str) -> str:
    return os.path.join(folder, CUES, point)


def taken(folder: str | os.PathLike[str], point: str) -> str:
    return f"{asked(folder, point)}.taken"


def stand_still(folder: str, point: str) -> None:
    try:
        os.rename(asked(folder, point), taken(folder, point))
    except FileNotFoundError:
        return
    deadline = time.monotonic() + _PATIENCE
    while os.path.exists(taken(folder, point)) and time.monotonic() < deadline:
        time.sleep(0.02)
