"""Finding the states of git that stop work, or are about to."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from muster.git import checkout, fitness
from muster.git.commands import failure, git, run_git
from muster.git.landing import was_dropped
from muster.git.repository import current_branch, resolve, target_tip
from muster.git.unfit import Unfit
from muster.git.workspace import target_of, workspace_for
from muster.git.worktree import Worktree
from muster.model.errors import MusterError
from muster.model.settings import Scope
from muster.model.task import CLOSED, Task
from muster.model.text import some_paths
from muster.operations import obstacles, places
from muster.operations.doctor import Finding
from muster.operations.leftovers import leftovers
from muster.rules.board_state import BoardState
from muster.rules.readiness import why_obstructed
from muster.store.discovery import git_folder
from muster.store.store import Store
from muster.store.transaction import Transaction

_RECENT = 50  # finished tasks whose merges are looked for


def examine_git(store: Store, s: BoardState) -> list[Finding]:
    found = [*_surroundings(store, s), *_generated(store)]
    with suppress(MusterError):  # the check of the settings says that git is missing
        tops = dict.fromkeys(filter(None, map(store.repository, s.board.scopes.values())))
        found += filter(None, map(_damage, tops))
        s = obstacles.as_they_are(store, s, [*s.obstructed, *(task for task, _ in s.in_review)])
        found += [Finding(f"task {t.id}: {why_obstructed(s, t)}", t) for t in s.obstructed]
        unsettled = defaultdict[str | None, list[Task]](list)  # by the scope's project
        keys = defaultdict[str | None, list[str]](list)  # of records, likewise
        for task in s.unsettled:
            unsettled[s.board.scope(task).project].append(task)
        for key, record in s.board.records.items():
            keys[s.board.scope_named(record.project).project].append(key)
        for scope in s.board.scopes.values():
            if top := store.repository(scope):
                tasks = unsettled[scope.project]
                busy = [] if s.obstructed else _checkout(store, scope, top)
                found += (one for one in busy if one not in found)
                found += (one for task in tasks for one in _worktree(store, s, task))
                found += _other_targets(store, s, scope, tasks)
                found += _dropped(s, scope, top, keys[scope.project])
    return found + [Finding(f"kept: {one}", warning=True) for one in leftovers(store, s)]


def _damage(top: str) -> Finding | None:
    """Only what a run would read: the index, and HEAD with its files."""
    reads = ["status --porcelain --untracked-files=no --ignore-submodules"]
    if resolve(top, "HEAD"):
        reads.append("rev-list --objects --quiet --max-count=1 --missing=allow-promisor HEAD --")
    for read in reads:
        if (done := run_git(top, *read.split())).returncode:
            cause = done.stderr.strip().partition("\n")[0]
            return Finding(f"{failure(top, cause).message}; see `git fsck`")
    return None


def _surroundings(store: Store, s: BoardState) -> Iterator[Finding]:
    """A `.git` higher up that one might expect Muster to go by."""
    settings = s.board.settings
    folder = workdir = os.path.realpath(store.workdir(settings))
    while not store.repository(settings) and folder != "/":
        if os.path.lexists(f"{folder}/.git"):
            what = (
                "a home folder's, so not this project's" if git_folder(folder) else "no repository"
            )
            yield Finding(f"{folder}/.git is {what}; agents work in {workdir}", warning=True)
            return
        folder = os.path.dirname(folder)


def _generated(store: Store) -> Iterator[Finding]:
    if paths := sorted(os.path.relpath(one, store.root) for one in store.generated.tracked()):
        text = f"git tracks {some_paths(paths)}, so Muster no longer updates them there"
        yield Finding(text, warning=True, mend=_untrack)


def _untrack(tx: Transaction) -> str:
    assert tx.store.backup
    top, paths = tx.store.backup.top, sorted(tx.store.generated.tracked())
    listed = [os.path.relpath(path, top) for path in paths]
    git(top, "update-index", "--force-remove", "-z", "--stdin", stdin="\0".join(listed))
    tx.store.prepare_to_write()
    tx.wrote = True
    return "".join(f"git rm --cached {path}\n" for path in listed) + "Commit that to finish.\n"


def _checkout(store: Store, scope: Scope, top: str) -> Iterator[Finding]:
    target = target_of(store, scope)
    merges = scope.workspace == "worktree" and not scope.remote
    if merges and target and (obstacle := checkout.in_the_way(top, target, ())):
        yield Finding(f"a {obstacle.text}; {obstacle.advice}", warning=True)


def _worktree(store: Store, s: BoardState, task: Task) -> Iterator[Finding]:
    record = s.board.record(task)
    if not record.branch or record.run or record.lease or s.status(task) in CLOSED:
        return
    tree = Worktree(workspace_for(store, s.board.scope(task), task, record))
    if not (tree.exists and git_folder(tree.path)):
        return
    if damage := _damage(tree.path):
        yield damage._replace(text=f"task {task.id}: {damage.text}", task=task)
        return
    try:
        fitness.check_state(tree)
        fitness.check_omissions(changes := tree.changes())
        fitness.check_conflicts(tree, changes)
        fitness.check_submodules(tree.path, ())
    except Unfit as unfit:
        yield Finding(
            f"task {task.id}, in {tree.path}: {unfit.message}. {unfit.advice}", task, True
        )
    if (on := current_branch(tree.path)) != record.branch:
        text = f"task {task.id}: {tree.path} is on {on or 'no branch'}, not on {record.branch}"
        yield Finding(text, task, warning=True)


def _other_targets(
    store: Store, s: BoardState, scope: Scope, tasks: list[Task]
) -> Iterator[Finding]:
    target = target_of(store, scope)
    for task in tasks:
        record = s.board.record(task)
        if record.branch and (own := places.target_for(store, scope, record)) != target:
            yield Finding(
                f"task {task.id} began on {own}, and lands there, not on {target}", task, True
            )


def _dropped(s: BoardState, scope: Scope, top: str, keys: list[str]) -> Iterator[Finding]:
    own = ((key, s.board.records[key]) for key in keys)
    records = [(record.finished or 0, key, record.hand_in) for key, record in own]
    landed = [(when, key, one) for when, key, one in records if when and one and one.landed]
    for _, key, handed in sorted(landed, key=lambda one: one[0])[-_RECENT:]:
        task, tip = s.board.by_key.get(key), target_tip(top, scope.remote, handed.target)
        if task and tip and was_dropped(top, handed.base or "", handed.commit or "", tip):
            advice = (
                f"`muster diff {task.id}` has its diff, and commit {handed.commit:.10} its files"
            )
            yield Finding(
                f"task {task.id} is done, but no longer in {handed.target}; {advice}", task, True
            )
