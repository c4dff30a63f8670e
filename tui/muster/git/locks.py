"""Telling the locks of a git that was killed from those of one that is at work."""

import os
from collections.abc import Collection
from contextlib import suppress

from muster.store.discovery import git_folder


def is_in_use(checkout: str, *signs: str) -> bool:
    """By a git at work, which is looked for only if git's folder has one of these files."""
    own = git_folder(checkout)
    paths = [f"{own}/{name}" for name in signs] if own else []
    return are_held(checkout, list(filter(os.path.exists, paths)))


def are_held(checkout: str, locks: Collection[str]) -> bool:
    """`git commit` closes its lock, and keeps it, while an editor or a hook runs."""
    if not locks:
        return False
    import psutil

    top, paths = os.path.realpath(checkout), set(map(os.path.realpath, locks))
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.name() != "git":
                continue
            commits_here = "commit" in process.cmdline() and process.cwd() == top
            if commits_here or any(file.path in paths for file in process.open_files()):
                return True
    return False
