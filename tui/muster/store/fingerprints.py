"""Telling later whether a file is still the same, without holding it in memory."""

import hashlib
import os
import stat
from collections.abc import Sequence
from typing import NamedTuple

from muster.store.files import stamp_of


class Fingerprint(NamedTuple):
    stamp: Sequence[int]  # spares reading a file that nothing has touched; empty if there is none
    digest: str | None  # None where any touch counts as a change

    def fits(self, path: str) -> bool:
        if _stamp(path) == tuple(self.stamp):
            return True
        return self.digest is not None and self.digest == digest_of(path)


def fingerprint(path: str, *, by_content: bool = True) -> Fingerprint:
    return Fingerprint(_stamp(path), digest_of(path) if by_content else None)


def _stamp(path: str) -> tuple[int, ...]:
    try:
        return stamp_of(os.lstat(path))
    except OSError:
        return ()


def digest_of(path: str) -> str:
    try:
        mode = os.lstat(path).st_mode
        if stat.S_ISLNK(mode):
            return f"link to {os.readlink(path)}"
        if not stat.S_ISREG(mode):
            return "not a file"
        with open(path, "rb") as file:
            content = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return "missing"
    return f"{content}, executable" if mode & stat.S_IXUSR else content
