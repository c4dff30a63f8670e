"""A run's own clone on a node: making it from home's parcel, and packing what the run has done.

`python -m muster.runs.node.clone FOLDER WORK` follows `setup`, whose changes stay here.
"""

import os
import sys
from collections.abc import Collection, Mapping

import msgspec
from msgspec.structs import replace

from muster.git import commands, fitness, packs, start_point, submodules, unpacking
from muster.git.after_setup import note_setup, put_work_back
from muster.git.commands import git, names
from muster.git.own_branch import return_to_branch
from muster.git.parcel import Extras, Parcel, read_parcel, take
from muster.git.removal import abandoned_commits
from muster.git.repository import changed_between, ignored
from muster.git.worktree import Worktree
from muster.model.errors import MusterError, describe
from muster.model.seal import Omission
from muster.model.text import some_paths
from muster.runs import wire
from muster.runs.node import mirror
from muster.runs.node.plans import Plans
from muster.store.discovery import git_folder
from muster.store.files import read_bytes, remove_tree, write_atomic

_LONG_AGO = 10**9


class Clone:
    def __init__(self, given: str, path: str) -> None:
        """`given` is the folder of what home has sent."""
        self.given, self.path = given, path
        self.plans = msgspec.json.decode(read_bytes(f"{given}/{wire.CLONE}"), type=Plans)
        self.space = replace(self.plans.space, repository=path, worktree=path)

    def make(self, objects: str, *, returns: bool) -> None:
        path, plans, parcel = self.path, self.plans, self.last()
        tips = [*parcel.commits, *plans.refs.values()]
        history = f"{self.given}/{wire.HISTORY}"
        cuts = mirror.take_in(objects, plans.object_format, history, tips, plans.shallow)
        os.makedirs(self.space.workdir)
        git(path, "init", "-q", "--template=", f"--object-format={plans.object_format}")
        packs.borrow(f"{path}/.git/objects", f"{objects}/objects")
        if cuts:
            write_atomic(f"{path}/.git/shallow", cuts.encode(), durable=False)
        packs.read(path, f"{self.given}/{wire.FILES}")
        for key, value in plans.config.items():
            git(path, "config", "--", key, value)
        refs = "".join(f"update {ref} {one}\n" for ref, one in plans.refs.items())
        git(path, "update-ref", "--stdin", stdin=refs)
        if plans.ignores:
            write_atomic(f"{path}/.git/info/exclude", plans.ignores, durable=False)
        git(path, "read-tree", "--reset", "-u", parcel.files)
        tree = Worktree(self.space)
        unpacking.move_to(tree, parcel)
        if parcel.files != parcel.staged:
            self._age_what_is_ignored()
        if returns:
            self._expect_setup(tree, parcel)

    def _age_what_is_ignored(self) -> None:
        """Or `make` could take an old build for newer than its source."""
        for name in names(self.path, "ls-files", "--others", "--ignored", "--exclude-standard"):
            os.utime(f"{self.path}/{name}", (_LONG_AGO, _LONG_AGO), follow_symlinks=False)

    def _expect_setup(self, tree: Worktree, parcel: Parcel) -> None:
        """Line endings can make a file differ as soon as it is checked out: that is setup's too."""
        tree.notes.maker = Omission.SETUP
        if parcel.files != parcel.staged or parcel.unmerged:
            tree.notes.ignored_before = ignored(self.path)
        tree.notes.before = changed_between(self.path, parcel.head, parcel.files)
        tree.notes.authors = parcel.files if tree.notes.before else None
        tree.notes.before += (one.partition("\t")[2] for one in parcel.unmerged)
        tree.save()

    def after_setup(self, *, ran: bool = True) -> None:
        tree = Worktree(self.space)
        if ran:
            put_work_back(tree, self.plans.base, self.last())
            git(self.path, "stash", "clear")  # a new clone's can only be setup's
            note_setup(tree)
        elif os.path.exists(f"{self.path}/.gitattributes"):
            tree.note_outputs()
        else:
            tree.notes.maker = None
            tree.save()

    @property
    def is_set_up(self) -> bool:
        return os.path.isdir(self.path) and not Worktree(self.space).notes.maker

    def last(self) -> Parcel:
        """What home has, or will have once it has taken all that is packed."""
        return read_parcel(f"{self.given}/{wire.CONTENTS}")

    def pack(
        self, into: str, artifacts: Collection[str], *, final: bool = False
    ) -> dict[str, Omission]:
        """No folder, if nothing is new. Returns what it leaves. Raises `Unfit`."""
        tree, before = Worktree(self.space), self.last()
        if git_folder(self.path) is None:
            raise MusterError("git_failed", "its clone's .git was deleted")
        if final and not return_to_branch(tree):
            start_point.undo_amend(self.space)
            tree.show_hidden_changes()
        named = [*self.plans.artifacts, *artifacts]
        parcel, left = take(
            tree, Extras(named, ignored=True, secrets=True, large=final, since=before.files)
        )
        if parcel != before:
            remove_tree(f"{into}.new")
            os.mkdir(f"{into}.new")
            had = packs.among(self.path, [*before.history, before.files, *self.plans.refs.values()])
            packs.write(self.path, f"{into}.new/{wire.FILES}", [*parcel.history, parcel.files], had)
            parcel.save(f"{into}.new/{wire.CONTENTS}")
            os.rename(f"{into}.new", into)
            parcel.save(f"{self.given}/{wire.CONTENTS}")
        return left

    def check(self) -> None:
        """For what no parcel can carry, and so home could not find. Raises `Unfit`."""
        tree = Worktree(self.space)
        fitness.check_state(tree)
        fitness.check_omissions(tree.changes(self.plans.base))
        if os.path.exists(f"{self.path}/.gitmodules"):
            changed = changed_between(self.path, self.plans.base, self.last().files)
            fitness.check_submodules(self.path, changed)

    def what_stays(self, left: Mapping[str, Omission]) -> dict[str, str]:
        """What would keep a worktree at home `stays`, and the rest is `dropped`."""
        path, last = self.path, self.last()
        known = ("--not", *last.commits, *self.plans.refs.values())
        refs = git(path, "for-each-ref", "--format=%(refname:short)", f"--no-merged={last.head}")
        found = [one for one in refs.split() if git(path, "rev-list", "-1", one, *known, "--")]
        found += abandoned_commits(path) + submodules.with_unpushed_work(path)
        is_empty = bool(left) and not changed_between(path, self.plans.base, last.files)
        found += (name for name, why in left.items() if is_empty or not why.disposable)
        dropped = [name for name in left if name not in found]
        said = {"stays": found, "dropped": dropped}
        return {key: f"{some_paths(some)} did not travel" for key, some in said.items() if some}


if __name__ == "__main__":
    commands.patience = None
    try:
        Clone(*sys.argv[1:]).after_setup()
    except (OSError, MusterError) as error:
        sys.exit(describe(error))
