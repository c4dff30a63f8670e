"""Running git and reading tokens from it, with none of Muster's code."""

import fcntl
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from soak.git_ import tokens

TARGET = "main"
TRACKED_LITTER = "deps.lock"  # setup and the gate edit it
_SETTINGS = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_SYSTEM": os.devnull,
    "GIT_EDITOR": "true",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_ALLOW_PROTOCOL": "file",
    "LC_ALL": "C",
} | {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", "Soak"), ("EMAIL", "soak@example.com"))
}


class GitFailed(Exception):
    pass


class Repository:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.fspath(path)

    def run(self, *arguments: str, stdin: str = "", **env: str) -> subprocess.CompletedProcess[str]:
        inherited = {name: value for name, value in os.environ.items() if name[:4] != "GIT_"}
        return subprocess.run(
            ["git", "-C", self.path, *arguments],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            env=inherited | _SETTINGS | env,
        )

    def __call__(self, *arguments: str, stdin: str = "", **env: str) -> str:
        done = self.run(*arguments, stdin=stdin, **env)
        if done.returncode:
            raise GitFailed(f"git {' '.join(arguments)}: {done.stderr or done.stdout}")
        return done.stdout.rstrip("\n")

    def works(self, *arguments: str) -> bool:
        return self.run(*arguments).returncode == 0

    def branch(self) -> str:
        return self("branch", "--show-current")

    def unmerged(self) -> list[str]:
        return self("diff", "--name-only", "--diff-filter=U").splitlines()

    def tokens_at(self, commit: str) -> set[str]:
        found = self.run("grep", "--text", "-hoE", tokens.PATTERN, commit)
        return tokens.in_text(found.stdout)

    def stashes(self, message: str) -> list[tuple[str, str]]:
        """The name and commit of each entry with this message, oldest first."""
        lines = reversed(self("stash", "list", "--format=%gd %H %gs").splitlines())
        return [(line.split()[0], line.split()[1]) for line in lines if line.endswith(message)]


def upstream(folder: str | os.PathLike[str]) -> Repository:
    """Where every submodule comes from, and is pushed to."""
    return Repository(os.path.join(folder, "upstream.git"))


def origin(folder: str | os.PathLike[str]) -> Repository:
    """The team's repository, which only `--team` has."""
    return Repository(os.path.join(folder, "origin.git"))


def destination(folder: str | os.PathLike[str]) -> Repository:
    """The repository whose target the work lands on."""
    shared = origin(folder)
    return shared if os.path.exists(shared.path) else Repository(os.path.join(folder, "project"))


def content_at(folder: str | os.PathLike[str], commit: str) -> set[str]:
    return _content(folder, Repository(os.path.join(folder, "project")), commit)


def landed(folder: str | os.PathLike[str]) -> set[str]:
    return _content(folder, destination(folder), TARGET)


def _content(folder: str | os.PathLike[str], git: Repository, commit: str) -> set[str]:
    """The tokens that a fresh clone would have, with its submodules."""
    found = git.tokens_at(commit)
    for pinned in set(git.run("ls-tree", "--object-only", commit, "vendor/").stdout.split()):
        found |= upstream(folder).tokens_at(pinned)
    return found


@contextmanager
def stash_turn(folder: str | os.PathLike[str]) -> Iterator[None]:
    """All worktrees share one stash, and git drops an entry only by its place in the list."""
    with open(os.path.join(folder, "locks", "stash"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
