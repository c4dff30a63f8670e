"""The variables that keep the demo inside its folder, and apart from the user's git settings."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

STATE = ".state"
_NO_GIT_SETTINGS = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    # Git reads these two files from the home folder even with no settings.
    "GIT_CONFIG_COUNT": "2",
    "GIT_CONFIG_KEY_0": "core.excludesFile",
    "GIT_CONFIG_VALUE_0": os.devnull,
    "GIT_CONFIG_KEY_1": "core.attributesFile",
    "GIT_CONFIG_VALUE_1": os.devnull,
}


@contextmanager
def isolated(board: str) -> Iterator[None]:
    """For this process and all that it starts, so worktrees too are made under the board."""
    before = dict(os.environ)
    for name in before:
        if name.startswith("GIT_") and name != "GIT_EXEC_PATH":
            del os.environ[name]
    os.environ.update(
        _NO_GIT_SETTINGS,
        GIT_CEILING_DIRECTORIES=os.path.dirname(board),  # it may lie in a repository of the user's
        XDG_STATE_HOME=os.path.join(board, STATE),
    )
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
