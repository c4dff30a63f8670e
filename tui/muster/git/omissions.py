"""Sorting a folder's uncommitted changes into work and what Muster does not commit for anyone."""

import os
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from muster.git.commands import answer
from muster.git.repository import Change, folders_of, holds, lies_in, resolve
from muster.model.seal import Omission
from muster.store.files import read_bytes

_CACHES = ("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache")
_BULK = ("node_modules", "bower_components", ".venv", ".tox", ".nox", ".terraform", ".next")
_SIGNS_OF_BULK = ("pyvenv.cfg", "CACHEDIR.TAG")
_SECRET_NAME = re.compile(
    r"(?i)(?:^|/)(?:[^/]*\.env|\.env\.[^/]+|id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)?"
    r"|[^/]+\.(?:key|p12|pfx|jks|keystore|ppk)|\.netrc|\.pypirc|\.pgpass|\.git-credentials"
    r"|\.aws/credentials)$"
)
_TEMPLATE = re.compile(r"(?i)\b(?:example|sample|template|dist|defaults?)\b")
_SECRET_TEXT = re.compile(
    rb'(?m)(?:^|"private_key": *")-----BEGIN [A-Z ]*PRIVATE KEY|^//\S+:_authToken=[^$\s]'
)


class Sorted(NamedTuple):
    work: list[Change]
    left_out: dict[str, Omission]  # a folder that is left out whole is named once


def sort_changes(
    top: str, changes: Iterable[Change], base: str, board: Collection[str], size_limit: int | None
) -> Sorted:
    """Only what is new is left out: a file that `base` has is somebody's decision."""

    @cache
    def as_folder(folder: str) -> Omission | None:
        name = os.path.basename(folder)
        signs = (os.path.exists(f"{top}/{folder}/{sign}") for sign in _SIGNS_OF_BULK)
        why = Omission.CACHE if name in _CACHES else Omission.BULK
        bulky = name in _CACHES or name in _BULK or any(signs)
        return why if bulky and not holds(top, base, folder) else None

    @cache
    def deleted() -> set[str | None]:
        return {resolve(top, f"{base}:{one.path}") for one in changes if "D" in one.state}

    def was_only_moved(path: str) -> bool:
        return bool(deleted()) and (answer(top, "hash-object", "--", path) or "") in deleted()

    changes, found = list(changes), Sorted([], {})
    for change in changes:
        path, why = change.path.rstrip("/"), None
        if lies_in(path, board):
            why = Omission.BOARD
        elif change.is_new:
            folders = (*folders_of(path), path)
            if bulk := next(
                (one for one in folders if _is_bulk_name(one, path) and as_folder(one)), None
            ):
                path, why = bulk, as_folder(bulk)
            elif change.path.endswith("/"):
                why = Omission.REPOSITORY
            elif (why := as_file(top, path, size_limit)) and (
                holds(top, base, path) or was_only_moved(path)
            ):
                why = None
        if not why and _is_closed(f"{top}/{path}"):
            why = Omission.UNREADABLE
        if why:
            found.left_out[path] = why
        else:
            found.work.append(change)
    return found


def is_routine(top: str, path: str) -> bool:
    """A cache or a folder of packages, which nobody needs telling that git ignores."""
    signs = (os.path.exists(f"{top}/{path}/{sign}") for sign in _SIGNS_OF_BULK)
    return os.path.basename(path) in (*_CACHES, *_BULK, ".muster") or any(signs)


def is_cache(path: str) -> bool:
    return os.path.basename(path) in _CACHES


def _is_closed(path: str) -> bool:
    return not os.access(path, os.R_OK) and os.path.isfile(path) and not os.path.islink(path)


def _is_bulk_name(folder: str, path: str) -> bool:
    """The path itself counts too, as `setup` may make `node_modules` a link."""
    return folder != path or os.path.basename(path) in _BULK


def as_file(top: str, path: str, size_limit: int | None) -> Omission | None:
    if _SECRET_NAME.search(path) and not _TEMPLATE.search(os.path.basename(path)):
        return Omission.SECRET
    with suppress(OSError):
        if size_limit and os.lstat(f"{top}/{path}").st_size > size_limit:
            return Omission.LARGE
        start = b"" if os.path.islink(f"{top}/{path}") else read_bytes(f"{top}/{path}", 2**14)
        if _SECRET_TEXT.search(start):
            return Omission.SECRET
    return None
