"""Running git without prompts, editors or a pager."""

import os
import subprocess

from muster.model.errors import MusterError
from muster.model.text import one_line

_QUIET = {
    "GIT_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",  # looking must not get in the way of the operator's own git
    "LC_ALL": "C",
}
_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
IDENTITY = ("-c", "user.name=Muster", "-c", "user.email=muster@localhost")


def run_git(
    folder: str, *args: str, timeout: float | None = 60, stdin: str = ""
) -> subprocess.CompletedProcess[str]:
    env = {name: value for name, value in os.environ.items() if name not in _REDIRECTS}
    try:
        return subprocess.run(
            ["git", "-C", folder, "-c", "core.quotePath=false", *args],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=env | _QUIET,
            timeout=timeout,
        )
    except FileNotFoundError:
        raise MusterError("git_failed", "git is not installed") from None
    except subprocess.TimeoutExpired:
        raise MusterError("git_failed", f"git {args[0]} took over {timeout} s") from None


def git(folder: str, *args: str, timeout: float | None = 60, stdin: str = "") -> str:
    done = run_git(folder, *args, timeout=timeout, stdin=stdin)
    if done.returncode:
        cause = one_line(done.stderr or done.stdout, 300)
        raise MusterError("git_failed", f"git failed in {folder}: {cause}")
    return done.stdout.rstrip("\n")


def succeeds(folder: str, *args: str) -> bool:
    return run_git(folder, *args).returncode == 0


def names(folder: str, *args: str) -> list[str]:
    """The paths that a git command prints, whatever characters they hold."""
    verb, *rest = args
    return [name for name in git(folder, verb, "-z", *rest).split("\0") if name]


def identity(folder: str) -> tuple[str, ...]:
    """Options for a commit on a machine where git has not been told who the user is."""
    known = all(succeeds(folder, "config", key) for key in ("user.name", "user.email"))
    return () if known else IDENTITY


def excluding(paths: list[str]) -> list[str]:
    return [":/", *(f":(top,literal,exclude){path}" for path in paths)]
