"""A project's files as a task will find them, and a way to test it."""

import os
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cache
from glob import glob
from typing import NamedTuple

from muster.git import blobs
from muster.git.commands import names
from muster.store.files import read_bytes

_READ_LIMIT = 2**20


class Tests(NamedTuple):
    gate: str
    needs: tuple[str, ...]  # programs on PATH
    setup: str = ""
    makes: str = ""  # the folder in which `setup` puts what the gate needs
    prefix: str = ""  # before another command, so that it finds the worktree's code and packages


class Unusable(Exception):
    """The project has tests that no gate could run. Its text is the cause."""

    def __init__(self, cause: str, path: str | None = None) -> None:
        super().__init__(cause)
        self.path = path  # if not the file that showed the toolchain


class Project(NamedTuple):
    paths: list[str]
    read: Callable[[str], bytes]

    def find(self, *patterns: str) -> list[str]:
        """In the order of the patterns, whose `*` also matches a slash."""
        return [path for one in patterns for path in self.paths if fnmatchcase(path, one)]

    def text(self, path: str) -> str:
        """Empty if there is no such file."""
        data = self.read(path) if path in self.paths else b""
        return data.decode("utf-8-sig", "replace").replace("\r\n", "\n")


def as_committed(top: str) -> Project:
    @cache
    def read(path: str) -> bytes:
        entry = blobs.entries(top, "HEAD", [path]).get(path)
        if not entry or blobs.sizes(top, [entry]).get(entry.blob, 0) > _READ_LIMIT:
            return b""
        return blobs.read(top, [entry.blob]).get(entry.blob, b"")

    return Project(names(top, "ls-tree", "-r", "--name-only", "HEAD"), read)


def on_disk(folder: str) -> Project:
    """Only where tests are usually kept, as the folder could be a whole home."""

    def read(path: str) -> bytes:
        try:
            return read_bytes(os.path.join(folder, path), _READ_LIMIT)
        except OSError as error:
            raise Unusable(f"it cannot be read ({error.strerror})", path) from None

    places = ("*", "src/*", "requirements/*", "tests/*/*", "tests/*", "test/*", "spec/*")
    found = (path for place in places for path in glob(place, root_dir=folder))
    return Project(sorted(one for one in found if os.path.isfile(f"{folder}/{one}")), read)
