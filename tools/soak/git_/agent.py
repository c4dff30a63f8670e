"""All that the git soak's worker launches: `python -m soak.git_.agent ROLE SEED`."""

import glob
import os
import random
import re
import sys
import time
from collections.abc import Callable

from soak import agent, journal
from soak.git_ import misdeeds, tokens
from soak.git_.desk import Desk
from soak.git_.mending import MOVED, mend
from soak.git_.repository import TRACKED_LITTER, GitFailed, content_at, landed, upstream

Role = Callable[[Desk, random.Random, str], None]


def work(desk: Desk, dice: random.Random, prompt: str) -> None:
    due = desk.due
    agent.misbehave(desk, dice)
    if due in misdeeds.IN_A_CONFLICT and desk.git.unmerged():
        misdeeds.IN_A_CONFLICT[due](desk)
    else:
        mend(desk)
        desk.look_at_dependencies(prompt, os.getcwd())
        if desk.dealt != "no_change":
            desk.write(agent.output_of(desk.task))
        if due in misdeeds.AT_WORK:
            misdeeds.AT_WORK[due](desk)
        elif due == "artifact_after_seal":
            misdeeds.ignored_artifact(desk)
        elif due in misdeeds.IN_A_CONFLICT:
            misdeeds.contest(desk)
            due = ""  # only once the conflict has come back
    desk.offer()
    if due == "ignored_artifact":  # first, as a kill just after `submit` still hands the work in
        desk.misbehaved()
    if os.path.exists(desk.artifact):
        if not agent.muster("submit", desk.task, "--artifact", desk.artifact):
            sys.exit(1)
        if due == "missing_artifact":
            os.rename(desk.artifact, desk.artifact + MOVED)
    if due and due not in misdeeds.IN_REVIEW:
        desk.misbehaved()
    print("finished")


def review(desk: Desk, dice: random.Random, prompt: str) -> None:
    agent.misbehave(desk, dice)
    desk.record("shown", " ".join(sorted(_shown(desk, prompt))))
    for name in misdeeds.LEFT_OUT:
        if os.path.exists(name) and name not in prompt:
            desk.record("unnamed", name)
    if desk.due in misdeeds.IN_REVIEW:  # as a person would, since a reviewer has only a copy
        os.chdir(glob.glob(f"../task-{desk.task}-??????/")[0])
        misdeeds.IN_REVIEW[desk.due](desk)
        desk.offer()
        desk.misbehaved()
    agent.review(desk, dice, prompt)


def _shown(desk: Desk, prompt: str) -> set[str]:
    """A diff only points at a binary file or a submodule's commit, so those are looked up."""
    found = tokens.in_text(re.sub(r"(?m)^-.*", "", prompt))
    for path in glob.glob(f"contested/{desk.task}.bin"):
        if path in prompt:
            found |= tokens.in_file(path)
    for commit in re.findall(r"(?m)^\+Subproject commit (\w+)", prompt):
        found |= upstream(desk.folder).tokens_at(commit)
    return found


def setup(desk: Desk) -> None:
    _litter(desk, "setup-cache/made.txt")


def gate(desk: Desk, dice: random.Random, prompt: str) -> None:
    leave_a_report(desk)
    agent.gate(desk, dice, prompt)


def leave_a_report(desk: Desk) -> None:
    if _litter(desk, f"gate-{desk.name}/report.txt"):
        os.chmod(f"gate-{desk.name}", 0o555)  # as Go's module cache is


def _litter(desk: Desk, path: str) -> bool:
    project = os.path.join(desk.folder, "project")
    if os.path.commonpath([os.getcwd(), project]) == project:
        desk.record("trespass", os.getcwd())
        return False
    desk.write(path, tokens.LITTER)
    desk.write(TRACKED_LITTER, tokens.LITTER)
    return True


def on_approved(desk: Desk, dice: random.Random, prompt: str) -> None:
    commit, artifacts = os.environ.get("MUSTER_COMMIT"), os.environ.get("MUSTER_ARTIFACTS")
    given = content_at(desk.folder, commit) if commit else set()
    given = {token for token in given if tokens.task_of(token) == desk.task}
    if missing := given - landed(desk.folder):
        desk.record("unlanded", " ".join(sorted(missing)))
    if artifacts:
        given |= tokens.in_folder(artifacts)
    time.sleep(dice.uniform(0, 0.2))  # so that kills fall on both sides of the effect
    desk.record("shipped", " ".join(sorted(given)))
    time.sleep(dice.uniform(0, 0.2))


ROLES: dict[str, Role] = {"work": work, "review": review, "gate": gate, "on_approved": on_approved}


def main(roles: dict[str, Role], role: str, seed: str) -> None:
    folder, task = os.environ[journal.FOLDER_VARIABLE], os.environ["MUSTER_TASK"]
    prompt = sys.stdin.buffer.read().decode(errors="replace")
    desk = Desk(folder, task, os.environ["MUSTER_RUN"], prompt)
    if role == "setup":
        return setup(desk)
    try:
        roles[role](desk, agent.begin(desk, role, seed), prompt)
    except GitFailed as error:  # such as a lock that another git holds; the next run mends it
        desk.record("stumbled", ascii(str(error)))
        sys.exit("git failed")
    sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    main(ROLES, *sys.argv[1:])
