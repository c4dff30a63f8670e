"""A second copy of what `git clean -x` would delete, kept in git's own folder.

It moves with the project. A sandboxed agent may not write there, so keeping it is never an error.
"""

import os
from collections.abc import Collection
from contextlib import suppress

from muster.store.discovery import git_folder, git_root
from muster.store.files import (
    link_over,
    read_bytes,
    read_if_there,
    remove_tree,
    safe_name,
    staged,
    write_atomic,
)
from muster.store.records import CONTROL_FILE


class Backup:
    """Names are relative to the board's `.muster/`."""

    def __init__(self, root: str, top: str, git_dir: str) -> None:
        self.top, self.git_dir = top, git_dir
        self.private = os.path.join(root, ".muster")
        place = safe_name(os.path.relpath(root, top))
        self.folder = os.path.join(git_dir, "muster", f"board-{place}")

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def keep(self, name: str, data: bytes) -> None:
        with suppress(OSError):
            write_atomic(self.path(name), data, durable=False)

    def keep_text(self, task_key: str, data: bytes) -> None:
        """A task's file as Muster last knew it, which git may never have been given."""
        self.keep(f"texts/{safe_name(task_key)}", data)

    def text(self, task_key: str) -> bytes | None:
        return read_if_there(self.path(f"texts/{safe_name(task_key)}"))

    def _records(self) -> set[str]:
        with suppress(OSError):
            return {name for name in os.listdir(self.path("tasks")) if name.endswith(".json")}
        return set()

    def keep_records(self, present: Collection[str]) -> None:
        """Those from before the board was in git, or before Muster kept this copy."""
        for name in set(present) - self._records():
            with suppress(OSError):
                self.keep(f"tasks/{name}", read_bytes(f"{self.private}/tasks/{name}"))

    def read(self, name: str) -> bytes | None:
        import json  # msgspec refuses the escapes that stand for a name that is not UTF-8

        try:
            data = read_bytes(self.path(name))
            json.loads(data)  # it was not synced, so a power loss may have cut it short
        except (OSError, ValueError):
            return None
        return data

    def restore(self, present: Collection[str]) -> list[str]:
        """Put back what is missing. Returns the names of the records that were."""
        missing = list(self._records().difference(present))
        for name in (CONTROL_FILE, *(f"tasks/{one}" for one in missing)):
            path = f"{self.private}/{name}"
            if not os.path.exists(path) and (data := self.read(name)):
                with suppress(OSError), staged(path, data, durable=False) as temporary:
                    os.link(temporary, path)  # never over a newer one
        if missing:
            self.restore_files("seals")
            self.restore_files("notes")
        return missing

    def keep_files(self, name: str) -> None:
        """A folder of files that are never replaced, so that links will do."""
        _link_missing(f"{self.private}/{name}", self.path(name))

    def restore_files(self, name: str) -> None:
        _link_missing(self.path(name), f"{self.private}/{name}")

    def drop_files(self, name: str) -> None:
        remove_tree(self.path(name))

    def set_aside(self) -> None:
        """For a new board in the place of an old one."""
        with suppress(OSError):
            os.rename(self.folder, f"{self.folder}.old-{os.urandom(3).hex()}")


def _link_missing(source: str, target: str) -> None:
    for parent, _, names in os.walk(source):
        for name in names:
            path = os.path.join(target, os.path.relpath(parent, source), name)
            with suppress(OSError):
                if not os.path.lexists(path):
                    link_over(os.path.join(parent, name), path)


def backup_of(root: str) -> Backup | None:
    """None for a board that is not in git."""
    top = git_root(root)
    git_dir = top and git_folder(top)
    return Backup(root, top, git_dir) if top and git_dir else None
