"""Fetching from the team's repository, and pushing to it. No push is ever forced."""

import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from subprocess import CompletedProcess
from typing import NamedTuple

from muster.git.commands import answer, run_git, run_remotely
from muster.git.repository import resolve, shared_folder, tracking_ref
from muster.git.unfit import Refused, Unreachable
from muster.model.secrets import redact, without_tokens
from muster.model.text import one_line
from muster.store.files import locked

_TO_TRANSFER = 600.0
_STALLED = ("-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=60")
_STALE_LOCK = 10.0
_ASKS = re.compile(r"(?i)could not read (username|password)|terminal prompts disabled")
_REJECTED = re.compile(r"(?m)^!\t.*\t(.*)")
_NOISE = re.compile(r"hint:|To |Done$|error: failed to push|Please make sure|and the repository")


class Remote(NamedTuple):
    repository: str
    name: str
    access: Mapping[str, str] = {}  # variables that let git in, beside the user's own
    patience: float = 20.0  # for its first answer

    def fetch(self, wanted: Mapping[str, str]) -> set[str]:
        """Make each local ref what its own is. Returns those that it has. Raises `Unreachable`.

        Asking first tells a remote that is down from one that has much to send.
        """
        if not url_of(self.repository, self.name):
            raise Unreachable("the repository has no such remote")
        before = {ref: resolve(self.repository, wanted[ref]) for ref in wanted}
        rows = map(
            str.split, self._read(self.patience, "ls-remote", self.name, *wanted).splitlines()
        )
        there = {row[1]: row[0] for row in rows if row[1:] and row[1] in wanted}
        if new := [ref for ref in there if before[ref] != there[ref]]:
            shared = shared_folder(self.repository)
            with locked(f"{shared}/muster-fetch"):
                for ref in new:
                    _remove_if_stale(f"{shared}/{wanted[ref]}.lock")
                self._copy([f"+{ref}:{wanted[ref]}" for ref in new])
        for ref in wanted.keys() - there.keys():
            if old := before[ref]:  # unless a push has made it again meanwhile
                run_git(self.repository, "update-ref", "-d", wanted[ref], old)
        return set(there)

    def _copy(self, refspecs: list[str]) -> None:
        only = ("--no-tags", "--no-prune", "--no-recurse-submodules", "--no-write-fetch-head")
        fetch = ("fetch", "--quiet", *only, "--refmap=", self.name, *refspecs)
        try:
            self._read(_TO_TRANSFER, *fetch)
        except Unreachable as error:
            if "lock" not in error.message:
                raise
            time.sleep(1)  # a push, or the operator's own fetch, has just moved that ref
            self._read(_TO_TRANSFER, *fetch)

    def fetch_branch(self, branch: str, also: Mapping[str, str] | None = None) -> str | None:
        """Its tip, or None if the remote has no such branch."""
        theirs, ours = f"refs/heads/{branch}", tracking_ref(self.name, branch)
        there = self.fetch({theirs: ours, **(also or {})})
        return resolve(self.repository, ours) if theirs in there else None

    def push(self, commit: str, branch: str) -> None:
        """Raises `Refused`. The user's `pre-push` hook runs, as Git LFS depends on it."""
        only = ("--no-follow-tags", "--no-signed", "--recurse-submodules=no")
        plain = ("-c", f"remote.{self.name}.mirror=false", "push", "--porcelain", *only)
        done = self._run(_TO_TRANSFER, *plain, self.name, f"{commit}:refs/heads/{branch}")
        if done is None or done.returncode:
            what = f"{self.name} refused the push"
            if done and done.returncode == 1 and not _REJECTED.search(done.stdout):
                what = "your pre-push hook failed"  # git says nothing of it
            raise Refused(f"{what}: {self._cause(done, _TO_TRANSFER)}")

    def _read(self, seconds: float, *args: str) -> str:
        done = self._run(seconds, *args)
        if done is None or done.returncode:
            raise Unreachable(self._cause(done, seconds))
        return done.stdout

    def _run(self, seconds: float, *args: str) -> CompletedProcess[str] | None:
        return run_remotely(self.repository, *_STALLED, *args, seconds=seconds, access=self.access)

    def _cause(self, done: CompletedProcess[str] | None, seconds: float) -> str:
        if done is None:
            return f"no answer in {seconds:.0f} s"
        if _ASKS.search(done.stderr) and self.access:
            return "it does not accept the forge's token"
        if _ASKS.search(done.stderr):
            return "it asks for a password; give git a key or a credential helper"
        rejected = _REJECTED.findall(done.stdout) or done.stdout.splitlines()[-3:]
        lines = (re.sub(r"^(?:remote|fatal): *", "", one) for one in done.stderr.splitlines())
        said = " ".join([*(one for one in lines if not _NOISE.match(one)), *rejected])
        secrets = (value.rpartition(" ")[2] for value in self.access.values())
        said = redact(without_tokens(said[:5000], *secrets))
        return one_line(said, 300) or f"git ended with status {done.returncode}"


def url_of(repository: str, remote: str) -> str | None:
    """As it was typed, since `insteadOf` may lead to a mirror."""
    return answer(repository, "config", "--get", f"remote.{remote}.url")


def _remove_if_stale(lock: str) -> None:
    """Git holds it for an instant, and the ref is only a copy."""
    with suppress(OSError):
        if abs(time.time() - os.stat(lock).st_mtime) > _STALE_LOCK:
            os.unlink(lock)
