"""Git objects to a file and back, leaving out what the other side has."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile

from muster.git.commands import git, piped

OBJECT_ID = r"[0-9a-f]{40}|[0-9a-f]{64}"
_LEAN = ("-c", "pack.threads=1", "-c", "pack.windowMemory=32m", "-c", "pack.deltaCacheSize=16m")


def among(top: str, ids: Iterable[object]) -> list[str]:
    """Those that are here, and their trees, which git would otherwise send again."""
    named = [one for one in ids if isinstance(one, str) and re.fullmatch(OBJECT_ID, one)]
    asked = "".join(f"{one}\n{one}^{{tree}}\n" for one in named)
    found = git(top, "cat-file", "--batch-check=%(objectname)", stdin=asked) if asked else ""
    return [one for one in dict.fromkeys(found.split("\n")) if re.fullmatch(OBJECT_ID, one)]


def _listing(wanted: Collection[str], had: Collection[str]) -> str:
    return "".join(f"{one}\n" for one in (*wanted, "--not", *had))


def write(top: str, path: str, wanted: Collection[str], had: Collection[str]) -> None:
    """No file, if there is nothing new."""
    if set(wanted) <= set(had):
        return
    with TemporaryFile() as listing, open(path, "wb") as pack:
        listing.write(_listing(wanted, had).encode())
        listing.seek(0)
        piped(top, listing, pack, *_LEAN, "pack-objects", "-q", "--revs", "--thin", "--stdout")
        os.fsync(pack.fileno())


def read(top: str, path: str, *options: str) -> None:
    if os.path.exists(path):
        with open(path, "rb") as pack:
            piped(top, pack, None, *_LEAN, "index-pack", "--stdin", "--fix-thin", *options)


def copy(top: str, objects: str, wanted: Collection[str], had: Collection[str]) -> None:
    """Into another folder of objects."""
    options = ("-q", "--revs", "--non-empty", f"{objects}/pack/pack")
    git(top, *_LEAN, "pack-objects", *options, stdin=_listing(wanted, had))


def borrow(objects: str, lender: str) -> None:
    for folder in ("info", "pack"):
        os.makedirs(f"{objects}/{folder}", exist_ok=True)
    with open(f"{objects}/info/alternates", "wb") as file:
        file.write(os.fsencode(f"{lender}\n"))


@contextmanager
def quarantine(objects: str, lender: str) -> Iterator[None]:
    """Meanwhile this process's git writes objects there, and reads the repository's as well."""
    borrow(objects, lender)
    os.environ["GIT_OBJECT_DIRECTORY"] = objects
    try:
        yield
    finally:
        del os.environ["GIT_OBJECT_DIRECTORY"]
