"""Putting a worktree right, from its state alone and without losing a token.

A run may be killed anywhere in here, so each step can be repeated.
"""

import glob
import json
import os
import shutil
import subprocess

from soak.git_ import tokens
from soak.git_.desk import Desk, submodule_of
from soak.git_.misdeeds import BINARY
from soak.git_.repository import TARGET, Repository, stash_turn

MOVED = ".moved"  # the end of a missing artifact's new name


def mend(desk: Desk) -> None:
    git_dir = desk.git("rev-parse", "--absolute-git-dir")

    def under_way(state: str) -> bool:
        return os.path.exists(os.path.join(git_dir, state))

    if under_way("rebase-merge") and not desk.git.works("rebase", "--abort"):
        desk.git("rebase", "--quit")
    if under_way("BISECT_START"):
        desk.git("bisect", "reset")
    _resolve_conflicts(desk)
    if under_way("CHERRY_PICK_HEAD"):
        desk.commit(desk.own)
    _return_to_branch(desk)
    _flatten_nested_repository(desk)
    _push_submodule(desk, git_dir)
    _unstash(desk)
    if os.path.exists(desk.artifact + MOVED):
        os.rename(desk.artifact + MOVED, desk.artifact)


def _resolve_conflicts(desk: Desk) -> None:
    for path in desk.git.unmerged():
        sides = (desk.git.run("show", f":{stage}:{path}").stdout for stage in (2, 3))
        _rewrite(path, tokens.in_text("".join(sides)))
        desk.git("add", "--", path)
    for path in glob.glob(f"contested/{desk.task}.txt") + glob.glob(f"{desk.own}/*.txt"):
        with open(path) as file:
            if "<<<<<<<" in (text := file.read()):
                _rewrite(path, tokens.in_text(text))


def _rewrite(path: str, kept: set[str]) -> None:
    draft = f"out/draft-{os.getpid()}"  # ignored, so a kill leaves nothing to hand in
    os.makedirs("out", exist_ok=True)
    with open(draft, "w") as file:
        file.write(BINARY if path.endswith(".bin") else "")
        file.writelines(f"{one}\n" for one in sorted(kept))
    os.rename(draft, path)


def _return_to_branch(desk: Desk) -> None:
    stray = f"stray/{desk.task}"
    # With a remote, Muster detaches a worktree from a local target that lacks the task's start.
    detached = not desk.git.branch() and desk.dealt in ("target_checked_out", "commit_on_target")
    if detached:  # untracked, its work comes along
        desk.git("rm", "-rq", "--cached", "--ignore-unmatch", desk.own)
        desk.git("commit", "-q", "--allow-empty", "-m", "Take the work along")
    if detached or desk.git.branch() in (stray, TARGET):
        shown = subprocess.run(["muster", "show", desk.task, "--json"], stdout=subprocess.PIPE)
        if shown.returncode:  # the operator's git has the task's file in two places, or in none
            raise SystemExit(1)
        desk.git("checkout", "-q", json.loads(shown.stdout)["branch"])
    if desk.dealt == "stray_branch" and desk.git.works("rev-parse", "--verify", stray):
        desk.commit(".gitignore")  # concludes any merge that is under way
        desk.git("merge", "--no-ff", "--no-edit", stray)
        desk.git("branch", "-D", stray)


def _flatten_nested_repository(desk: Desk) -> None:
    if os.path.exists(f"{desk.own}/nested/.git"):
        desk.git("rm", "-rq", "--cached", "--force", "--ignore-unmatch", f"{desk.own}/nested")
        shutil.rmtree(f"{desk.own}/nested/.git")


def _push_submodule(desk: Desk, git_dir: str) -> None:
    path = submodule_of(desk.task)
    if os.path.exists(f"{path}/patch.txt"):
        for lock in glob.glob(f"{git_dir}/modules/**/*.lock", recursive=True):
            os.unlink(lock)  # a killed git's
        inner = Repository(path)
        if inner("status", "--porcelain"):
            inner("add", "-A")
            inner("commit", "-qm", "Inside")
        inner("push", "-q", "origin", f"HEAD:refs/heads/{desk.name}")
        desk.git("add", "--", path)


def _unstash(desk: Desk) -> None:
    if desk.dealt == "stashed_work":
        with stash_turn(desk.folder):
            for name, commit in desk.git.stashes(desk.stash_message):
                desk.git("checkout", f"{commit}^3", "--", desk.own)  # its untracked files
                desk.git("stash", "drop", name)
