"""A seal's copies of the files that were named, in `.muster/seals/<seal>/`."""

import json
import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from muster.model.errors import MusterError
from muster.model.text import some_paths
from muster.store.files import remove_tree, write_atomic
from muster.store.fingerprints import Fingerprint, digest_of, fingerprint
from muster.store.store import Store

MOST_FILES, MOST_BYTES = 2000, 2**30


class BadArtifact(MusterError):
    def __init__(self, message: str) -> None:
        super().__init__("bad_artifact", message)


def files_of(workdir: str, artifacts: Iterable[str]) -> Iterator[str]:
    """Each file, relative to the workdir. An artifact may be a folder, and links are followed."""
    for artifact in artifacts:
        path = os.path.join(workdir, artifact)
        if not os.path.isdir(path):
            yield artifact
        for parent, folders, names in os.walk(path, followlinks=True):
            folders[:] = sorted(one for one in folders if one not in (".git", ".muster"))
            yield from (os.path.relpath(f"{parent}/{name}", workdir) for name in sorted(names))


def check(workdir: str, artifacts: Sequence[str]) -> list[str]:
    """The files to copy. Raises `BadArtifact`."""
    files = list(islice(files_of(workdir, artifacts), MOST_FILES + 1))
    if missing := [one for one in files if not os.access(os.path.join(workdir, one), os.R_OK)]:
        raise BadArtifact(f"the artifact {some_paths(missing)} is missing, or cannot be read")
    # A reviewer is shown what a link leads to, so that must not be just any file of the user's.
    within = tuple(
        os.path.realpath(os.path.dirname(os.path.join(workdir, one))) + "/"
        for one in ("", *(one for one in artifacts if one.startswith("../")))
    )
    if outside := [
        one for one in files if not os.path.realpath(f"{workdir}/{one}").startswith(within)
    ]:
        raise BadArtifact(f"the artifact {some_paths(outside)} links out of the workdir")
    found = {one: os.stat(os.path.join(workdir, one)) for one in files}
    if len(files) > MOST_FILES or sum(one.st_size for one in found.values()) > MOST_BYTES:
        limit = f"{MOST_FILES:,} files and 1 GiB"
        raise BadArtifact(f"the artifacts are over the limit of {limit}")
    return [one for one in files if stat.S_ISREG(found[one].st_mode)]


class Copies:
    def __init__(self, store: Store, seal_name: str) -> None:
        self.store, self.name = store, f"seals/{seal_name}"

    @property
    def folder(self) -> str:
        """The copies, at the paths that they had in the workdir."""
        return self.store.private(self.name, "files")

    def path(self, artifact: str) -> str:
        """One that lay above the workdir, in the board's folder, has `_` for each `..`."""
        parts = ("_" if part == ".." else part for part in artifact.split("/") if part)
        return os.path.join(self.folder, *parts)

    def make(self, workdir: str, artifacts: Sequence[str], watched: Iterable[str] = ()) -> None:
        """`watched` files are not copied, as git has them, but a change to one counts too."""
        import shutil

        files = check(workdir, artifacts)
        self.drop()
        prints = {path: fingerprint(os.path.join(workdir, path)) for path in watched}
        for name in files:
            source, copy = os.path.realpath(os.path.join(workdir, name)), self.path(name)
            stamp = fingerprint(source, by_content=False).stamp
            os.makedirs(os.path.dirname(copy), exist_ok=True)
            if not os.path.lexists(copy):
                shutil.copy(source, copy)
                os.chmod(copy, os.stat(copy).st_mode & 0o555)
                with open(copy, "rb") as file:
                    os.fsync(file.fileno())  # the original is deleted on the strength of it
            prints[name] = Fingerprint(stamp, digest_of(copy))
        if prints:
            write_atomic(self.store.private(self.name, "files.json"), json.dumps(prints).encode())
            if self.store.backup:
                self.store.backup.keep_files(self.name)

    def fingerprints(self) -> dict[str, Fingerprint]:
        if self.store.backup:
            self.store.backup.restore_files(self.name)
        listed = json.loads(self.store.read_private(f"{self.name}/files.json") or "{}")
        return {path: Fingerprint(*one) for path, one in listed.items()}

    def files(self) -> list[str]:
        return [path for path in self.fingerprints() if os.path.lexists(self.path(path))]

    def changed(self, workdir: str, artifacts: Sequence[str]) -> list[str]:
        prints = self.fingerprints()
        there = list(islice(files_of(workdir, artifacts), MOST_FILES + 1))
        real = {name: os.path.realpath(f"{workdir}/{name}") for name in there}
        found = [p for p, one in prints.items() if not one.fits(real.get(p, f"{workdir}/{p}"))]
        return found + [name for name in there if name not in prints and os.path.isfile(real[name])]

    def drop(self) -> None:
        if self.store.backup:
            self.store.backup.drop_files(self.name)
        remove_tree(self.store.private(self.name))
        with suppress(OSError):
            os.rmdir(os.path.dirname(self.store.private(self.name)))
