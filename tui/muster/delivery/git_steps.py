"""The git work of a run, done inside its runner: `python -m muster.delivery.git_steps STEP RUN`.

Every step can be killed and run again. None resets, stashes or cleans anything but the scratch
worktree, and none touches the operator's checkout except by a fast-forward.
"""

import os
import re
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress

import msgspec

from muster.git.commands import excluding, identity, names, run_git, succeeds
from muster.git.commands import git as git_within_a_minute
from muster.git.workspace import Workspace
from muster.model.errors import MusterError, describe
from muster.model.task import Stamp
from muster.model.text import one_line
from muster.store import run_layout as layout
from muster.store.files import read_bytes, stamp_at
from muster.store.records import load_json, save_json


class Job(msgspec.Struct):
    workspace: Workspace
    commit: str | None = None  # what was approved


def git(folder: str, *args: str, stdin: str = "") -> str:
    """The runner enforces the time limit."""
    return git_within_a_minute(folder, *args, timeout=None, stdin=stdin)


class Steps:
    def __init__(self, job: Job, facts_file: str | None = None) -> None:
        self.space = job.workspace
        self.repository = job.workspace.repository
        self.commit = job.commit or ""
        self.facts_file = facts_file

    def found(self, **facts: object) -> None:
        if self.facts_file:
            save_json(self.facts_file, facts)

    def fail(self, message: str, **facts: object) -> MusterError:
        self.found(**facts)
        return MusterError("git_failed", message)

    # The task's own worktree

    def prepare(self) -> None:
        """Make the worktree, or take up the old one as it is, brought up to date if it is clean."""
        space = self.space
        self.open_worktree()
        if not self.changes(space.worktree) and not self.merging(space.worktree):
            # A conflict stays in the files, for the author to resolve.
            run_git(
                space.worktree,
                *identity(space.worktree),
                "merge",
                "--no-edit",
                "--no-verify",
                self.target_ref(),
                timeout=None,
            )
            if self.merging(space.worktree):
                self.take_board_from(space.worktree, self.target_ref())

    def open_worktree(self) -> None:
        space, repository = self.space, self.repository
        if not succeeds(repository, "rev-parse", "--git-dir"):
            cause = f"{repository} is not a git repository, which `workspace: worktree` needs"
            raise self.fail(cause, no_branch=True)
        if not self.has_branch(space.branch):
            target = (
                space.target
                or run_git(repository, "symbolic-ref", "--short", "HEAD").stdout.strip()
            )
            if not self.has_branch(target):
                cause = f"branch '{target}' has no commit yet; commit, or set `target_branch`"
                raise self.fail(cause, no_branch=True)
            git(repository, "symbolic-ref", self.target_marker, f"refs/heads/{target}")
            git(repository, "branch", "--no-track", "--", space.branch, f"refs/heads/{target}")
        making = f"{space.worktree}.making"
        if os.path.exists(making) or not os.path.isdir(space.worktree):
            save_json(making, True)  # a checkout that is cut short must not pass for work
            self.discard(space.worktree)
            with suppress(FileNotFoundError):
                os.unlink(space.setup_outputs_file)
            git(repository, "worktree", "add", "--quiet", space.worktree, space.branch)
            os.unlink(making)
        # No other process of this task is alive, so a lock here is a killed git's.
        with suppress(FileNotFoundError):
            os.unlink(git(space.worktree, "rev-parse", "--absolute-git-dir") + "/index.lock")

    def note_setup_outputs(self) -> None:
        """All that is untracked now came from setup or the gate, and is not the agent's work."""
        worktree = self.space.worktree
        untracked = names(worktree, "ls-files", "--others", "--exclude-standard")
        save_json(
            self.space.setup_outputs_file, {n: stamp_at(f"{worktree}/{n}") for n in untracked}
        )

    def note_gate_outputs(self) -> None:
        facts = load_json(self.facts_file or "", dict[str, object]) or {}
        if facts.get("commit"):  # otherwise the agent's own files may still be uncommitted
            self.note_setup_outputs()

    def collect(self) -> None:
        """Commit what the agent left, without its copy of the board."""
        space, worktree = self.space, self.space.worktree
        if not self.has_branch(space.branch):
            raise self.fail(f"branch {space.branch} no longer exists", no_branch=True)
        self.open_worktree()
        unmerged = names(worktree, "diff", "--name-only", "--diff-filter=U")
        if marked := [name for name in unmerged if _has_markers(f"{worktree}/{name}")]:
            raise self.fail(f"conflict markers are left in {', '.join(marked)}", conflicts=marked)
        if changed := self.changes(worktree):
            git(
                worktree,
                "update-index",
                "--add",
                "--remove",
                "--replace",
                "-z",
                "--stdin",
                stdin="\0".join(changed),
            )
        if self.merging(worktree) or not succeeds(worktree, "diff", "--cached", "--quiet"):
            self.commit_in(worktree, f"Task {space.task_id}: {one_line(space.title, 72)}")
        commit = git(worktree, "rev-parse", "HEAD")
        self.found(commit=commit, base=git(worktree, "merge-base", commit, self.target_ref()))

    def changes(self, worktree: str) -> list[str]:
        """Uncommitted work: neither the board's files nor untouched litter."""
        litter = load_json(self.space.setup_outputs_file, dict[str, Stamp | None]) or {}
        paths = excluding(list(self.space.board_paths))
        return [
            name
            for name in uncommitted(worktree, paths)
            if name not in litter or litter[name] != stamp_at(f"{worktree}/{name}")
        ]

    # Merging

    def merge(self) -> None:
        space, scratch, target = self.space, self.space.scratch, self.target_ref()
        tip = git(self.repository, "rev-parse", "--verify", target)
        base = git(self.repository, "merge-base", self.commit, tip)
        self.check_overlap(base, self.commit)
        self.discard(scratch)
        git(self.repository, "worktree", "add", "--quiet", "--detach", scratch, tip)
        merged = run_git(
            scratch,
            *identity(scratch),
            "merge",
            "--no-ff",
            "--no-commit",
            self.commit,
            timeout=None,
        )
        if self.merging(scratch):
            self.take_board_from(scratch, tip)
            if conflicts := names(scratch, "diff", "--name-only", "--diff-filter=U"):
                cause = f"conflicts with {_short(target)} in {', '.join(conflicts)}"
                raise self.fail(cause, conflicts=conflicts)
            self.commit_in(scratch, f"Merge task {space.task_id}: {one_line(space.title, 72)}")
        elif merged.returncode:
            raise self.fail(f"git merge failed: {one_line(merged.stderr, 300)}")
        self.found(base=tip, commit=git(scratch, "rev-parse", "HEAD"))

    def advance(self) -> None:
        """Move the target to exactly what was gated, and only from where it was then."""
        facts = load_json(self.facts_file or "", dict[str, str]) or {}
        target, tip, result = self.target_ref(), facts["base"], facts["commit"]
        if git(self.repository, "rev-parse", target) != tip:
            raise self.fail(f"{_short(target)} moved meanwhile; merging again", target_moved=True)
        self.check_overlap(tip, result)
        if checkout := self.checkout_of(target):
            git(
                checkout,
                "merge",
                "--quiet",
                "--ff-only",
                "--no-autostash",
                "--no-overwrite-ignore",
                result,
            )
        else:
            git(self.repository, "update-ref", target, result, tip)
        self.found(merged=True)
        print(f"merged into {_short(target)}")

    def clean_up(self) -> None:
        """The scratch worktree always goes; the task's only if all that it holds is merged."""
        space = self.space
        self.discard(space.scratch)
        if not (load_json(self.facts_file or "", dict[str, object]) or {}).get("merged"):
            return
        there = os.path.isdir(space.worktree)
        tips = [
            f"refs/heads/{space.branch}",
            *([git(space.worktree, "rev-parse", "HEAD")] if there else []),
        ]
        if (there and self.changes(space.worktree)) or not all(
            self.contains(self.target_ref(), tip) for tip in tips
        ):
            print(f"kept {space.worktree}: it has changes that were not handed in")
            return
        self.discard(space.worktree)
        git(self.repository, "branch", "--quiet", "-D", "--", space.branch)
        run_git(self.repository, "symbolic-ref", "--delete", self.target_marker)
        with suppress(FileNotFoundError):
            os.unlink(space.setup_outputs_file)

    def check_overlap(self, old: str, new: str) -> None:
        paths = excluding(list(self.space.board_paths))
        touched = names(
            self.repository, "diff", "--name-only", "--no-renames", old, new, "--", *paths
        )
        if overlap := self.overlap(touched):
            cause = f"waits for your uncommitted changes to {', '.join(overlap)}"
            raise self.fail(cause, overlap=overlap)

    def overlap(self, touched: Iterable[str]) -> list[str]:
        checkout = self.checkout_of(self.target_ref())
        return sorted(set(touched) & set(uncommitted(checkout, [":/"])))[:20] if checkout else []

    # Small questions for git

    @property
    def target_marker(self) -> str:
        """A symbolic ref to the branch's target. Unlike git's config, it needs no shared lock."""
        return f"refs/muster-target/{self.space.branch.removeprefix('muster/')}"

    def target_ref(self) -> str:
        remembered = run_git(self.repository, "symbolic-ref", self.target_marker).stdout.strip()
        if remembered or self.space.target:
            return remembered or f"refs/heads/{self.space.target}"
        return git(self.repository, "symbolic-ref", "HEAD")

    def has_branch(self, name: str) -> bool:
        return succeeds(self.repository, "show-ref", "--verify", "--quiet", f"refs/heads/{name}")

    def contains(self, later: str, earlier: str) -> bool:
        return succeeds(self.repository, "merge-base", "--is-ancestor", earlier, later)

    def merging(self, worktree: str) -> bool:
        return succeeds(worktree, "rev-parse", "--verify", "--quiet", "MERGE_HEAD")

    def checkout_of(self, ref: str) -> str | None:
        for block in git(self.repository, "worktree", "list", "--porcelain").split("\n\n"):
            path = block.splitlines()[0].removeprefix("worktree ")
            if f"branch {ref}" in block.splitlines() and os.path.isdir(path):
                return path
        return None

    def take_board_from(self, worktree: str, commit: str) -> None:
        for path in self.space.board_paths:
            spec = f":(top,literal){path}"
            git(worktree, "rm", "-r", "--quiet", "--force", "--ignore-unmatch", "--", spec)
            run_git(worktree, "checkout", commit, "--", spec)

    def commit_in(self, worktree: str, message: str) -> None:
        """The gate does the checking, and nobody is there to type a passphrase."""
        options = ("--quiet", "--allow-empty", "--no-verify", "--no-gpg-sign", "--file=-")
        git(worktree, *identity(worktree), "commit", *options, stdin=message)

    def discard(self, worktree: str) -> None:
        shutil.rmtree(worktree, ignore_errors=True)
        run_git(self.repository, "worktree", "remove", "--force", "--force", worktree)


def uncommitted(worktree: str, paths: list[str]) -> list[str]:
    options = ("--porcelain", "--no-renames", "--untracked-files=all")
    return [entry[3:].rstrip("/") for entry in names(worktree, "status", *options, "--", *paths)]


def _has_markers(path: str) -> bool:
    return os.path.isfile(path) and bool(re.search(rb"(?m)^(<{7}|>{7}) ", read_bytes(path)))


def _short(ref: str) -> str:
    return ref.removeprefix("refs/heads/")


def main(step: str, folder: str) -> None:
    job = msgspec.json.decode(read_bytes(os.path.join(folder, layout.JOB)), type=Job)
    try:
        getattr(Steps(job, os.path.join(folder, layout.FACTS)), step)()
    except (OSError, MusterError) as error:
        sys.exit(describe(error))


if __name__ == "__main__":
    main(*sys.argv[1:])
