"""The git soak's roles, with a gate that main can break, and the project's `pre-push` hook."""

import os
import random
import re
import sys

from soak import agent as plain
from soak import journal
from soak.git_ import agent, tokens
from soak.git_.desk import Desk
from soak.git_.mending import mend
from soak.git_.repository import TARGET, origin
from soak.git_.team import cues

BREAKAGE = "breakage.txt"  # the gate fails wherever this file is
FAILING = "tests/test_team.py::test_"
_TRACE = "E   assert the teammate has not broken this"  # only the gate's full output has it


def failing_test(token: str) -> str:
    return FAILING + token[-12:]


def work(desk: Desk, dice: random.Random, prompt: str) -> None:
    if _TRACE in prompt:
        desk.record("blamed")
    _regain_the_start(desk, prompt)
    agent.work(desk, dice, prompt)


def _regain_the_start(desk: Desk, prompt: str) -> None:
    """As Muster advises an author who has checked out a local main that is behind origin's."""
    for start in re.findall(r"back too, run `git merge (\w+)`", prompt):
        if not desk.git.works("merge-base", "--is-ancestor", start, "HEAD"):
            mend(desk)
            desk.git("merge", "--no-ff", "--no-edit", start)


def gate(desk: Desk, dice: random.Random, prompt: str) -> None:
    kind = desk.name.split("-")[-2]
    agent.leave_a_report(desk)
    if kind == "baseline":
        desk.record("tried", desk.git("rev-parse", "HEAD"))
    if os.path.exists(BREAKAGE):
        desk.record("broken")
        (token,) = tokens.in_file(BREAKAGE)
        sys.exit(f"{_TRACE}\nFAILED {failing_test(token)} - AssertionError\n1 failed in 0.01s")
    if kind != "baseline":  # where a failure by chance would make a sound commit red for good
        plain.gate(desk, dice, prompt)
    if kind == "merge":
        _race(desk, cues.GATE)


def _race(desk: Desk, point: str) -> None:
    shared = origin(desk.folder)
    before = shared("rev-parse", TARGET)
    cues.stand_still(desk.folder, point)
    if shared("rev-parse", TARGET) != before:
        desk.record("outrun", point)


def pre_push() -> None:
    """Git has read origin's tip by now, so it is origin that turns the push down."""
    folder = os.environ[journal.FOLDER_VARIABLE]
    _race(Desk(folder, os.environ["MUSTER_TASK"], os.environ["MUSTER_RUN"], ""), cues.PUSH)


if __name__ == "__main__":
    if sys.argv[1] == "pre_push":
        pre_push()
    else:
        agent.main(agent.ROLES | {"work": work, "gate": gate}, *sys.argv[1:])
