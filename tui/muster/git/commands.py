"""Running git without prompts, editors or a pager, in bounded memory."""

import atexit
import os
import signal
import subprocess
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import BinaryIO

from muster.model.errors import MusterError
from muster.model.text import one_line, shown_path

_QUIET = {
    "GIT_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",  # looking must not get in the way of the operator's own git
    "LC_ALL": "C",
}
_UNATTENDED = {"SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}
_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_DIFF_OPTS")
_CONFIG = (
    "core.quotePath=false",
    "core.useReplaceRefs=false",  # or what is shown would not be what is stored
    "core.bigFileThreshold=16m",  # larger files are streamed
    "core.packedGitWindowSize=8m",
    "core.packedGitLimit=32m",
    "gc.auto=0",  # it would be ended with the run, and leave its locks
    "maintenance.auto=false",
    "rerere.enabled=false",
    "submodule.recurse=false",
)
# By default git syncs no loose object, so a power cut can leave a branch on an empty one.
# Not in `_CONFIG`, by which `is_ours` must also know the git of an earlier release.
_DURABLE = ("core.fsync=all", "core.fsyncMethod=batch")
NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}")
IDENTITY = {"user.name": "Muster", "user.email": "muster@localhost"}

patience: float | None = 120  # a run's steps lift this, as their runner keeps the time


def _invocation(
    folder: str, args: Iterable[str], index: str | None
) -> tuple[list[str], dict[str, str]]:
    env = {name: value for name, value in os.environ.items() if name not in _REDIRECTS} | _QUIET
    is_a_tasks = os.path.basename(os.path.dirname(folder)) == "worktrees"
    if is_a_tasks or os.path.lexists(f"{folder}/.git"):
        # A damaged checkout must not pass for part of a repository that lies above it.
        env["GIT_CEILING_DIRECTORIES"] = os.path.dirname(folder)
    if index:
        env["GIT_INDEX_FILE"] = index
    config = [word for one in (*_CONFIG, *_DURABLE) for word in ("-c", one)]
    return ["git", "-C", folder, *config, *args], env


def is_ours(argv: list[str]) -> bool:
    return all(one in argv for one in _CONFIG)


def run_for_bytes(
    folder: str, *args: str, stdin: str = "", index: str | None = None
) -> subprocess.CompletedProcess[bytes]:
    argv, env = _invocation(folder, args, index)
    try:
        return subprocess.run(
            argv, input=os.fsencode(stdin), capture_output=True, env=env, timeout=patience
        )
    except FileNotFoundError:
        raise MusterError("git_failed", "git is not installed") from None
    except subprocess.TimeoutExpired:
        raise MusterError("git_failed", f"git took over {patience} s in {folder}") from None


def run_git(
    folder: str, *args: str, stdin: str = "", index: str | None = None
) -> subprocess.CompletedProcess[str]:
    """Paths go in and come out as the file system's bytes, UTF-8 or not."""
    done = run_for_bytes(folder, *args, stdin=stdin, index=index)
    stdout, stderr = os.fsdecode(done.stdout), done.stderr.decode(errors="replace")
    return subprocess.CompletedProcess(done.args, done.returncode, stdout, stderr)


def run_remotely(
    folder: str, *args: str, seconds: float, access: Mapping[str, str]
) -> subprocess.CompletedProcess[str] | None:
    """With no terminal for ssh to ask on. None if it took too long."""
    from tempfile import TemporaryFile

    argv, env = _invocation(folder, args, None)
    env |= _UNATTENDED | dict(access)
    # Files, since a shared ssh connection or a credential cache may outlive git with a pipe open.
    with TemporaryFile() as out, TemporaryFile() as err:
        process = subprocess.Popen(
            argv, stdin=subprocess.DEVNULL, stdout=out, stderr=err, env=env, start_new_session=True
        )
        end = partial(_end_group, process)
        atexit.register(end)  # a worker does not wait for the thread that this may be on
        try:
            status = process.wait(seconds)
        except subprocess.TimeoutExpired:
            return None
        finally:
            end()
            atexit.unregister(end)
        out.seek(0)
        err.seek(0)
        said = (file.read(2**20).decode(errors="replace") for file in (out, err))
        return subprocess.CompletedProcess(argv, status, *said)


def _end_group(process: subprocess.Popen[bytes]) -> None:
    """Gently first, so that git takes its locks away."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        if process.poll() is None:
            with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(process.pid, number)
                process.wait(5)


def failure(folder: str, words: str) -> MusterError:
    return MusterError("git_failed", f"git failed in {shown_path(folder)}: {one_line(words, 300)}")


def git(folder: str, *args: str, stdin: str = "", index: str | None = None) -> str:
    done = run_git(folder, *args, stdin=stdin, index=index)
    if done.returncode:
        raise failure(folder, done.stderr or done.stdout or f"exit status {done.returncode}")
    return done.stdout.rstrip("\n")


def succeeds(folder: str, *args: str) -> bool:
    return run_git(folder, *args).returncode == 0


def answer(folder: str, *args: str) -> str | None:
    """None where git has none, as for a branch that does not exist."""
    done = run_git(folder, *args)
    return None if done.returncode else done.stdout.rstrip("\n") or None


def names(folder: str, verb: str, *args: str) -> list[str]:
    """The paths that a git command prints, whatever characters they hold."""
    return [name for name in git(folder, verb, "-z", *args).split("\0") if name]


def piped(folder: str, source: BinaryIO, sink: BinaryIO | None, *args: str) -> None:
    """For a pack, which may not fit in memory."""
    argv, env = _invocation(folder, args, None)
    done = subprocess.run(
        argv, stdin=source, stdout=sink or subprocess.DEVNULL, stderr=subprocess.PIPE, env=env
    )
    if done.returncode:
        raise failure(folder, done.stderr.decode(errors="replace"))


def start_of(folder: str, limit: int, *args: str) -> bytes:
    """No more than `limit` bytes of what a command prints, however much that is."""
    from tempfile import TemporaryFile

    argv, env = _invocation(folder, args, None)
    with (
        TemporaryFile() as errors,
        subprocess.Popen(
            argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors, env=env
        ) as process,
    ):
        assert process.stdout
        data = process.stdout.read(limit)
        if len(data) == limit:
            process.kill()
        elif process.wait():
            errors.seek(0)
            raise failure(folder, errors.read(4000).decode(errors="replace"))
    return data


def stage(folder: str, paths: Iterable[str], index: str | None = None) -> None:
    """Put these files in the index as they are on disk, or take them out if they are gone."""
    paths, top = list(paths), os.path.realpath(folder)
    # Git refuses to look for the files of a folder that has become a link.
    parents = {f"{top}/{os.path.dirname(path)}".rstrip("/") for path in paths}
    links = {one for one in parents if os.path.realpath(one) != one}
    gone = [path for path in paths if f"{top}/{os.path.dirname(path)}" in links]
    for how, some in ("--force-remove", gone), ("--remove", sorted(set(paths) - set(gone))):
        if some:
            options = ("--add", how, "--replace", "-z", "--stdin")
            git(folder, "update-index", *options, stdin="\0".join(some), index=index)


def stage_from(folder: str, commit: str, paths: Iterable[str], index: str | None = None) -> None:
    """Put these paths in the index as they are in `commit`. No file is touched."""
    if listed := "\0".join(paths):
        spec = ("--pathspec-from-file=-", "--pathspec-file-nul")
        git(folder, "--literal-pathspecs", "reset", "-q", commit, *spec, stdin=listed, index=index)


def identity(folder: str) -> tuple[str, ...]:
    """Options for a commit on a machine where git has not been told who the user is."""
    known = answer(folder, "config", "--name-only", "--get-regexp", r"^user\.(name|email)$") or ""
    missing = (key for key in IDENTITY if key not in known.split())
    return tuple(word for key in missing for word in ("-c", f"{key}={IDENTITY[key]}"))


def make_commit(folder: str, tree: str, parents: Iterable[str], message: str) -> str:
    """With no hook and no signature: the gate checks, and nobody is there to type a passphrase."""
    listed = [word for parent in parents for word in ("-p", parent)]
    options = (*identity(folder), "commit-tree", "--no-gpg-sign")
    return git(folder, *options, *listed, tree, stdin=f"{message}\n")


def excluding(paths: Iterable[str]) -> list[str]:
    return [":/", *(f":(top,literal,exclude){path}" for path in paths)]
