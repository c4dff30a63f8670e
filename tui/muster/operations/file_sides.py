"""Reading one side of a file, out of git or an artifact's copy, in bounded memory."""

import os
from collections.abc import Collection, Iterable
from typing import NamedTuple

from muster.git import blobs
from muster.git.blobs import SUBMODULE, Entry
from muster.git.diffs import LARGE
from muster.operations.shown_work import Artifact, Work
from muster.store.files import read_bytes, stamp_at
from muster.store.fingerprints import digest_of

_BUDGET = 2**24
_SNIFFED = 8000  # as git does, to tell a binary file


class Side(NamedTuple):
    text: str | None  # None if it is binary, or was not read
    size: int = 0
    digest: str = ""
    mode: str = ""
    binary: bool = False
    trouble: str = ""  # why it could not be read


class Reader:
    """All that one of these reads comes out of one budget."""

    def __init__(self, top: str | None) -> None:
        self.top, self._room = top, _BUDGET
        self._blobs: dict[str, Side] = {}

    def load(self, entries: Iterable[Entry], sizes: dict[str, int] | None = None) -> None:
        """Read these for `side`, the first ones first."""
        new = {one.blob: one for one in entries if one.blob not in self._blobs}
        if not (self.top and new):
            return
        sizes = blobs.sizes(self.top, new.values()) if sizes is None else sizes
        data = blobs.read(self.top, [b for b in new if b in sizes and self._affords(sizes[b])])
        for blob in new:
            self._blobs[blob] = _side(data.pop(blob, None), sizes.get(blob, 0), blob)

    def side(self, entry: Entry) -> Side:
        if entry.mode == SUBMODULE:
            return Side(f"Subproject commit {entry.blob}\n", 0, entry.blob, entry.mode)
        return self._blobs[entry.blob]._replace(mode=entry.mode)

    def artifact(self, artifact: Artifact) -> Side:
        try:
            size = os.path.getsize(artifact.file)
            data = read_bytes(artifact.file, LARGE) if self._affords(size) else None
        except OSError as error:
            return Side(None, trouble=error.strerror or "it cannot be read")
        return _side(data, size, digest_of_artifact(artifact))

    def files(self, work: Work, paths: Collection[str]) -> dict[str, Side]:
        """Those of them that this work has, changed or not."""
        held = blobs.entries(self.top, work.content, paths) if self.top and work.content else {}
        self.load(held.values())
        named = (path for path in paths if path in work.artifacts and path not in held)
        copies = {path: self.artifact(work.artifacts[path]) for path in named}
        return copies | {path: self.side(entry) for path, entry in held.items()}

    def _affords(self, size: int) -> bool:
        fits = size <= min(LARGE, self._room)
        self._room -= size if fits else 0
        return fits


def _side(data: bytes | None, size: int, digest: str) -> Side:
    if data is None or b"\0" in data[:_SNIFFED]:
        return Side(None, size, digest, binary=data is not None)
    return Side(data.decode(errors="backslashreplace"), size, digest)


def digest_of_artifact(artifact: Artifact) -> str:
    """A large one that has no seal yet is known by its stamp."""
    if artifact.digest:
        return artifact.digest
    stamp = stamp_at(artifact.file)
    return repr(stamp) if stamp and stamp[1] > LARGE else digest_of(artifact.file)
