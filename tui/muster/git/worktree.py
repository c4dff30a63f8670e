"""A task's worktree: making it, telling its author's changes from the rest, and removing it.

Whoever calls a method that changes it knows that no other process of the task is alive.
"""

import os
import time
from collections.abc import Collection
from glob import escape, glob

from muster.git import locks, start_point, worktree_notes
from muster.git.commands import NO_HOOKS, answer, failure, git, names, run_git, stage, stage_from
from muster.git.omissions import Sorted, is_routine, sort_changes
from muster.git.repository import (
    changed_between,
    checkouts,
    holds,
    ignored,
    lies_in,
    resolve,
    shared_folder,
    tip_of,
    uncommitted,
    unfinished,
)
from muster.git.workspace import Workspace
from muster.git.worktree_notes import Notes, Output
from muster.model.errors import MusterError
from muster.model.seal import Omission
from muster.store import state_dir
from muster.store.discovery import git_folder
from muster.store.files import remove_file, remove_tree, scratch_folder, write_atomic
from muster.store.fingerprints import fingerprint


class Worktree:
    def __init__(self, space: Workspace) -> None:
        self.space, self.path, self.repository = space, space.worktree, space.repository
        self.kept = self.path + state_dir.KEPT
        self.notes = worktree_notes.read_notes(self.path)

    @property
    def exists(self) -> bool:
        return os.path.isdir(self.path) and not os.path.exists(f"{self.path}.making")

    @property
    def needs_setup(self) -> bool:
        return not (self.exists and self.notes.set_up)

    @property
    def was_set_up(self) -> bool:
        """Here or on another machine, so a `setup` that fails now may well fail on the work."""
        return self.notes.set_up or self.notes.first_outputs is not None

    def save(self) -> None:
        self.notes.save(self.path)

    # Opening

    def open(self) -> None:
        """Make it, or take up the old one as it is."""
        self._open()
        os.makedirs(self.space.workdir, exist_ok=True)  # git may have no file there yet

    def _open(self) -> None:
        space = self.space
        self._remove_stale_locks()
        if space.board:
            state_dir.point_to_board(self.path, space.board)
        if self.exists:
            self.relink()
            return
        if not tip_of(self.repository, space.branch):
            start = space.last_seal or self.target_tip()
            git(self.repository, "update-ref", f"refs/heads/{space.branch}", start, "")
        discard(self.repository, self.path)
        worktree_notes.forget(self.path)
        write_atomic(f"{self.path}.making", b"")  # a checkout cut short must not pass for work
        # Git may still list one that is gone, or that belongs to the project this was copied from.
        holders = [one.path for one in checkouts(self.repository) if one.branch == space.branch]
        stale = all(state_dir.board_owning(path) or not os.path.isdir(path) for path in holders)
        force = ["--force"] if stale else []
        check_out(self.repository, self.path, space.branch, *force)
        # Line endings and filters can make a file differ as soon as it is checked out.
        self.notes = Notes(maker=Omission.SETUP)
        self.note_outputs()
        remove_file(f"{self.path}.making")

    def relink(self) -> None:
        """After the project's folder was moved, or the worktree's `.git` was deleted."""
        if os.path.isdir(f"{self.path}/.git"):  # its author has made it a repository of its own
            self.set_aside(".git", f"git-{os.urandom(3).hex()}")
        if git_folder(self.path) is None:
            run_git(self.repository, "worktree", "repair")
        if git_folder(self.path) is None:
            self._register_again()
        elif self.space.board:
            state_dir.point_to_board(self.path, self.space.board)

    def set_aside(self, path: str, name: str) -> None:
        """Into `<worktree>.kept/`, which keeps the worktree from being removed."""
        os.makedirs(os.path.dirname(f"{self.kept}/{name}"), exist_ok=True)
        os.replace(f"{self.path}/{path}", f"{self.kept}/{name}")

    def _register_again(self) -> None:
        """Git has forgotten it, as after `git worktree prune` or a new clone. Its files stay."""
        spare = f"{self.path}-again"
        start = tip_of(self.repository, self.space.branch) or self.space.last_seal
        discard(self.repository, spare)
        options = ("--quiet", "--force", "--no-checkout", "-B", self.space.branch)
        git(self.repository, "worktree", "add", *options, spare, start or self.target_tip())
        os.replace(f"{spare}/.git", f"{self.path}/.git")
        os.rmdir(spare)
        git(self.repository, "worktree", "repair", self.path)
        git(self.path, "read-tree", "HEAD")

    def _remove_stale_locks(self) -> None:
        """A lock on what is this task's alone is a killed git's, or else the operator's."""
        shared = shared_folder(self.repository)
        found = glob(escape(f"{shared}/refs/heads/{self.space.branch}.lock"))
        found += glob(f"{escape(shared)}/refs/muster/{escape(self.space.name)}/*.lock")
        if own := git_folder(self.path):
            found += glob(f"{escape(own)}/*.lock")
        if not locks.are_held(self.path, found):
            for lock in found:
                remove_file(lock)

    # Where it stands

    def target_tip(self) -> str:
        if tip := self.space.tip():
            return tip
        cause = f"branch '{self.space.target}' has no commit; commit, or set `target_branch`"
        raise MusterError("git_failed", cause)

    def base(self) -> str:
        return start_point.base(self.space) or self.target_tip()

    def changes(self, base: str = "HEAD") -> Sorted:
        space, found = self.space, uncommitted(self.path)
        outputs = self.untouched_outputs()
        rest = [one for one in found if not lies_in(one.path.rstrip("/"), outputs)]
        work, left_out = sort_changes(self.path, rest, base, space.board_paths, space.size_limit)
        return Sorted(work, left_out | {path: one.maker for path, one in outputs.items()})

    def untouched_outputs(self) -> dict[str, Output]:
        outputs = self.notes.outputs.items()
        found = {path: one for path, one in outputs if one.fingerprint.fits(f"{self.path}/{path}")}
        if not any(one.follows for one in found.values()):
            return found
        unstaged = {one.path for one in uncommitted(self.path) if one.state[1] != " "}
        return {path: one for path, one in found.items() if path in unstaged or not one.follows}

    def stage_without_outputs(self, base: str, index: str | None = None) -> None:
        """The author may have committed them along with the work."""
        outputs = self.untouched_outputs()
        for commit in {one.commit for one in outputs.values()}:
            paths = (path for path, one in outputs.items() if one.commit == commit)
            stage_from(self.path, commit or base, paths, index)

    def differs_from(self, commit: str) -> list[str]:
        """What a new hand-in would hold that `commit` does not."""
        tips = {tip_of(self.repository, self.space.branch)}
        found: list[str] = []
        if self.exists:
            self.relink()
            tips.add(resolve(self.path, "HEAD"))
            work, left_out = self.changes()
            if self.notes.maker:  # setup or the gate is under way
                work = [c for c in work if not (c.is_new or c.path in self.notes.outputs)]
            found = [change.path for change in work]
            unfit = (Omission.REPOSITORY, Omission.UNREADABLE)
            found += [path for path, why in left_out.items() if why in unfit]
            if command := unfinished(self.path):
                found.append(f"(an unfinished {command})")
        for tip in tips - {commit}:
            found += changed_between(self.repository, commit, tip) if tip else []
        return sorted(set(found))

    # What setup and the gate leave

    def expect_outputs(self, maker: Omission) -> None:
        work, left_out = self.changes()
        self.notes.maker = maker
        self.notes.before = [change.path for change in work]
        self.notes.before += left_out.keys() - self.notes.outputs.keys()
        self.notes.ignored_before = ignored(self.path)
        dirty = [change.path for change in work] if maker == Omission.SETUP else []
        self.notes.authors = self.tree_with("HEAD", dirty) if dirty else None
        self.save()

    def tree_with(self, start: str, paths: Collection[str]) -> str:
        """That tree, with these files as they are on disk."""
        at = {one: f"{self.path}/{one}" for one in paths}
        files = [one for one in at if os.path.islink(at[one]) or not os.path.isdir(at[one])]
        with scratch_folder() as folder:
            git(self.path, "read-tree", start, index=f"{folder}/index")
            stage(self.path, files, f"{folder}/index")
            return git(self.path, "write-tree", index=f"{folder}/index")

    def _written_over(self) -> set[str]:
        """The author's uncommitted files that setup has changed."""
        if not (then := self.notes.authors):
            return set()
        theirs = changed_between(self.path, "HEAD", then)
        return set(changed_between(self.path, then, self.tree_with(then, theirs)))

    def note_outputs(self, until: float | None = None) -> None:
        """What has changed since `expect_outputs`, but not after `until`, is that maker's."""
        notes, maker = self.notes, self.notes.maker
        if maker is None:
            return
        known, (work, left_out) = notes.outputs, self.changes()
        notes.outputs = self.untouched_outputs()
        paths = {change.path for change in work} | (left_out.keys() - notes.outputs.keys())
        head = git(self.path, "rev-parse", "HEAD")
        authors = set(changed_between(self.path, self.base(), head)) if paths else set()
        over, first = self._written_over(), set(notes.first_outputs or ())
        for path in paths.difference(notes.before) | over:
            full = f"{self.path}/{path}"
            if until and os.path.lexists(full) and os.lstat(full).st_ctime > until:
                continue
            by = known[path].maker if path in known else maker
            if left_out.get(path) == Omission.CACHE:
                by = Omission.CACHE
            is_new = notes.first_outputs is not None and path not in first and path not in left_out
            follows = by == Omission.SETUP and is_new
            # An author who wants that, or what the gate made, has only to write it again.
            stays_out = by == Omission.SETUP and not follows
            mark = fingerprint(full, by_content=stays_out or os.path.isdir(full))
            blob = self._keep_text(path) if stays_out else None
            clean = notes.authors if path in over else head if path in authors else None
            notes.outputs[path] = Output(by, mark, clean, blob, follows)
        notes.ignored = sorted(
            {*notes.ignored, *set(ignored(self.path)) - set(notes.ignored_before)}
        )
        notes.maker, notes.before, notes.ignored_before = None, [], []
        notes.authors = None
        self.save()

    def _keep_text(self, path: str) -> str | None:
        """So that setup's edit can be taken out again, if the author edits that file too."""
        full = f"{self.path}/{path}"
        small = os.path.isfile(full) and not os.path.islink(full) and os.path.getsize(full) < 2**21
        tracked = small and holds(self.path, "HEAD", path)
        return answer(self.path, "hash-object", "-w", "--", path) if tracked else None

    def claim_outputs(self, sealed: str) -> None:
        """For a hand-in that is made again: what has been staged or committed since is work."""
        if not self.exists:
            return
        self.relink()
        notes = self.notes
        chosen = set(names(self.path, "diff-index", "--cached", "--name-only", sealed))
        notes.outputs = {path: one for path, one in notes.outputs.items() if path not in chosen}
        notes.outputs_on_node = [path for path in notes.outputs_on_node if path not in chosen]
        self.save()

    def authors_ignored(self, but: Collection[str]) -> list[str]:
        """The ignored files that no tool of the board's made, other than those."""
        found = []
        for path in ignored(self.path):
            known = lies_in(path, {*but, *self.notes.ignored, *self.space.board_paths})
            if known or is_routine(self.path, path):
                continue
            if any(one.startswith(f"{path}/") for one in but):  # a folder, partly handed in
                inside = names(self.path, "ls-files", "--others", "--", f":(literal){path}")
                found += [one for one in inside if not lies_in(one, but)]
            else:
                found.append(path)
        return found

    def undo_update(self) -> None:
        """Take back a catching up that was cut short. It began on a worktree with no changes."""
        if self.notes.updating:
            head, tip, base = self.notes.updating
            for commit in (tip, head):  # by way of the tip, so that its new files go
                git(self.path, *NO_HOOKS, "reset", "--quiet", "--hard", commit)
            git(self.path, "update-ref", self.space.base_ref, base)
            self.notes.updating = []
            self.save()

    def show_hidden_changes(self) -> None:
        """`--assume-unchanged` and `--skip-worktree` keep an edit from `git status`."""
        flagged = [one[2:] for one in names(self.path, "ls-files", "-v") if one[0] in "hsS"]
        if there := "\0".join(p for p in flagged if os.path.lexists(f"{self.path}/{p}")):
            for flag in ("--no-assume-unchanged", "--no-skip-worktree"):
                git(self.path, "update-index", flag, "-z", "--stdin", stdin=there)


def check_out(repository: str, worktree: str, start: str, *options: str) -> None:
    """A `post-checkout` hook that fails makes git say so, though the worktree is whole."""
    logged = ("-c", "core.logAllRefUpdates=true")  # its reflog tells what the author did there
    for _ in range(5):
        made = run_git(repository, *logged, "worktree", "add", "--quiet", *options, worktree, start)
        if git_folder(worktree) or "/commondir" not in made.stderr:
            break
        time.sleep(0.05)  # git has read another worktree that was half made
    if made.returncode < 0 or git_folder(worktree) is None:
        raise failure(repository, made.stderr or f"exit status {made.returncode}")


def discard(repository: str, worktree: str) -> None:
    """Renamed first, so that a half-deleted one cannot pass for work."""
    remove_tree(f"{worktree}.gone")
    if os.path.isdir(worktree):
        os.rename(worktree, f"{worktree}.gone")
    run_git(repository, "worktree", "remove", "--force", "--force", worktree)
    remove_tree(f"{worktree}.gone")
