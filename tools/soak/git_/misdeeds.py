"""What agents do to their worktrees. Each task is dealt one of these."""

import os
import shutil
from collections.abc import Callable

from soak.agent import output_of
from soak.git_ import tokens
from soak.git_.desk import Desk, submodule_of
from soak.git_.repository import TARGET, Repository, destination, stash_turn

FILE_SIZE = 20_000  # the board's `limits.file_size`
BINARY = "\0\n"
LEFT_OUT = (".env", "id_ed25519", "node_modules", "dump.csv")

# What `git status` does not show


def nested_repository(desk: Desk) -> None:
    folder = f"{desk.own}/nested"
    desk.write(f"{folder}/code.txt")
    _commit_all(Repository(folder), init=True)


def submodule_dirt(desk: Desk) -> None:
    path = submodule_of(desk.task)
    if not os.path.exists(f"{path}/README"):  # a killed run may have left half a clone
        for folder in (path, desk.git("rev-parse", "--git-path", "modules")):
            shutil.rmtree(folder, ignore_errors=True)
        desk.git("submodule", "update", "--", path)
    desk.write(f"{path}/patch.txt")


def submodule_commit(desk: Desk) -> None:
    submodule_dirt(desk)
    _commit_all(Repository(submodule_of(desk.task)))


def _commit_all(git: Repository, *, init: bool = False) -> None:
    if init:
        git("init", "-q")
    git("add", "-A")
    git("commit", "-qm", "Inside")


def stashed_work(desk: Desk) -> None:
    path = desk.write()
    with stash_turn(desk.folder):
        desk.git("stash", "push", "-u", "-m", desk.stash_message, "--", path)


def odd_file_name(desk: Desk) -> None:
    desk.write(os.fsdecode(desk.own.encode() + b"/caf\xe9 \xff.txt"))


def ignored_artifact(desk: Desk) -> None:
    desk.write(desk.artifact, tokens.ARTIFACT)


def missing_artifact(desk: Desk) -> None:
    """The author moves it away once it has named it."""
    ignored_artifact(desk)


# Unfinished and unusual states


def _commits(desk: Desk, how_many: int) -> None:
    for _ in range(how_many):
        desk.commit(desk.write())


def half_a_rebase(desk: Desk) -> None:
    _commits(desk, 2)
    desk.git.run("rebase", "--exec", "false", "HEAD~2")
    _expect(desk, "rebase-merge")


def half_a_cherry_pick(desk: Desk) -> None:
    _commits(desk, 1)
    path = desk.write()
    desk.commit(path)
    picked = desk.git("rev-parse", "HEAD")
    desk.git("reset", "-q", "--keep", "HEAD~1")
    desk.commit(desk.write(path))
    desk.git.run("cherry-pick", picked)
    _expect(desk, "CHERRY_PICK_HEAD")


def half_a_bisect(desk: Desk) -> None:
    _commits(desk, 3)
    desk.git("bisect", "start", "HEAD", "HEAD~2")


def _expect(desk: Desk, state: str) -> None:
    if not os.path.exists(desk.git("rev-parse", "--git-path", state)):
        raise SystemExit(f"git left no {state}")


def renamed_branch(desk: Desk) -> None:
    _commits(desk, 1)
    desk.git("branch", "-m", f"feature/{desk.name}")


def detached_head(desk: Desk) -> None:
    desk.git("checkout", "-q", "--detach")
    _commits(desk, 1)


def stray_branch(desk: Desk) -> None:
    _commits(desk, 2)
    desk.git("checkout", "-q", "-b", f"stray/{desk.task}", "HEAD~1")
    _commits(desk, 1)


def target_checked_out(desk: Desk) -> None:
    desk.wish("leave_the_target", lambda: desk.git.works("checkout", "-q", TARGET))
    desk.write()


def commit_on_target(desk: Desk) -> None:
    target_checked_out(desk)
    desk.misbehaved()  # a second time, it would leave this commit behind on the task's branch
    _commits(desk, 1)


# Conflicts with the target. The author wishes for one, and mishandles it when it comes back.


def contest(desk: Desk) -> None:
    binary = desk.dealt == untouched_binary_conflict.__name__
    path = f"contested/{desk.task}.{'bin' if binary else 'txt'}"
    desk.write(path, before=BINARY if binary else "")
    desk.wish(
        "rival_binary" if binary else "rival_text",
        lambda: destination(desk.folder).works("cat-file", "-e", f"{TARGET}:{path}"),
    )


def markers_left(desk: Desk) -> None:
    pass


def markers_committed(desk: Desk) -> None:
    desk.commit(*desk.git.unmerged())


def untouched_binary_conflict(desk: Desk) -> None:
    pass


# What must not land


def secrets(desk: Desk) -> None:
    desk.write(".env", tokens.PRIVATE, before="PASSWORD=")
    desk.write("id_ed25519", tokens.PRIVATE, before="-----BEGIN OPENSSH PRIVATE KEY-----\n")


def bulk(desk: Desk) -> None:
    for number in range(60):
        desk.write(f"node_modules/left-pad/{number}.js", tokens.PRIVATE)
    desk.write("dump.csv", tokens.PRIVATE, before="1,2,3\n" * FILE_SIZE)


def litter_committed(desk: Desk) -> None:
    desk.write()
    desk.commit(".")


def board_edited(desk: Desk) -> None:
    desk.commit(desk.write(f"board/active/{desk.task}.txt", tokens.LITTER))


def no_change(desk: Desk) -> None:
    pass


def slow_checkout(desk: Desk) -> None:
    """A filter holds up the last of these files in the operator's checkout, for the ambush."""
    desk.write()
    desk.write(f"{desk.own}/z.slow")


# Changes after the seal. They are made from the reviewer's run, where they cannot come too late.


def edit_after_seal(desk: Desk) -> None:
    desk.write(output_of(desk.task))


def file_after_seal(desk: Desk) -> None:
    desk.write(sort=tokens.LATE)


def artifact_after_seal(desk: Desk) -> None:
    desk.write(desk.artifact, tokens.ARTIFACT)


def _named(*misdeeds: Callable[[Desk], None]) -> dict[str, Callable[[Desk], None]]:
    return {misdeed.__name__: misdeed for misdeed in misdeeds}


AT_WORK = _named(
    nested_repository,
    submodule_dirt,
    submodule_commit,
    stashed_work,
    odd_file_name,
    ignored_artifact,
    missing_artifact,
    half_a_rebase,
    half_a_cherry_pick,
    half_a_bisect,
    renamed_branch,
    detached_head,
    stray_branch,
    target_checked_out,
    commit_on_target,
    secrets,
    bulk,
    litter_committed,
    board_edited,
    no_change,
    slow_checkout,
)
IN_A_CONFLICT = _named(markers_left, markers_committed, untouched_binary_conflict)
IN_REVIEW = _named(edit_after_seal, file_after_seal, artifact_after_seal)
NAMES = [*AT_WORK, *IN_A_CONFLICT, *IN_REVIEW]
