"""Telling the locks of a git that was killed from those of one that is at work."""

import os
from collections.abc import Collection
from contextlib import suppress

import psutil


def are_held(checkout: str, locks: Collection[str]) -> bool:
    """`git commit` closes its lock, and keeps it, while an editor or a hook runs."""
    top, paths = os.path.realpath(checkout), set(map(os.path.realpath, locks))
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.name() != "git":
                continue
            commits_here = "commit" in process.cmdline() and process.cwd() == top
            if commits_here or any(file.path in paths for file in process.open_files()):
                return True
    return False
