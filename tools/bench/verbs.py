"""Every command, in an order in which each succeeds on any of the shaped boards."""

import shlex
from typing import NamedTuple

from bench.shaped_boards import OWN_PROJECT, PULLER
from muster.cli.main import SECTIONS

LEFT_OUT = {
    **dict.fromkeys(("demo", "init", "help", "skill", "completion", "node"), "reads no tasks"),
    **dict.fromkeys(("mcp", "ssh-gate"), "only passes on the other commands"),
    **dict.fromkeys(("allow", "deny", "take"), "needs an agent's program at work"),
    "shell": "becomes the user's shell",
}
_ADDED = 3  # tasks, by each turn


class Step(NamedTuple):
    name: str  # the same at every size
    words: list[str]
    status: int = 0


def _steps(lines: str, **ids: int) -> list[Step]:
    """A line ends with `= STATUS` if that is not 0. Words in capitals stand for ids."""
    found = []
    for line in lines.strip().splitlines():
        name, _, status = line.strip().partition(" = ")
        words = [str(ids.get(word, word)) for word in shlex.split(name)]
        found.append(Step(name, words, int(status or 0)))
    return found


def looking(last: int) -> list[Step]:
    return _steps(
        """
        list
        list --all --json
        show 1
        show LAST --json
        why 1
        why LAST
        log 1
        log --limit 0
        status
        stats
        graph
        graph --json
        graph --mermaid
        projects
        report
        report --since 400d --json
        doctor
        machines
        """,
        LAST=last,
    )


def claiming(last: int, turn: int) -> list[Step]:
    """Adds a task, OWN, and leaves it claimed."""
    agent = f"--as {PULLER}"
    return _steps(
        f"""
        add Own --project {OWN_PROJECT} --priority critical --assignee {PULLER}
        add Waits --depends-on LAST
        edit WAITS --depends-on 1
        move WAITS backlog
        block WAITS "Not yet"
        unblock WAITS
        archive WAITS
        note 1 "A remark"
        next {agent}
        heartbeat OWN {agent}
        tell OWN "Keep it short"
        spend OWN --cost 0.1 {agent}
        stop OWN
        retry OWN
        next {agent}
        block OWN "Which file?" {agent}
        answer OWN own.txt
        next {agent}
        release OWN {agent}
        next {agent}
        """,
        LAST=last,
        OWN=own_task(last, turn),
        WAITS=own_task(last, turn) + 1,
    )


def handing_in(last: int, turn: int) -> list[Step]:
    """Once its work is in own.txt."""
    agent = f"--as {PULLER}"
    return _steps(
        f"""
        submit OWN {agent}
        worker run --until-idle
        diff OWN
        comment OWN own.txt:1 "Why this?"
        reject OWN
        next {agent}
        submit OWN {agent}
        gate OWN
        worker run --until-idle
        restore = 3
        """,
        OWN=own_task(last, turn),
    )


def landing(last: int, turn: int) -> list[Step]:
    return _steps(
        """
        approve OWN --revision 2
        worker run --until-idle
        output OWN
        revert OWN
        archive REVERT
        """,
        OWN=own_task(last, turn),
        REVERT=own_task(last, turn) + 2,
    )


def finishing(last: int) -> list[Step]:
    """These undo the board's shape, so they come last, and once."""
    return _steps("move LAST done --force\nmove 1 done --force", LAST=last)


def unaccounted() -> set[str]:
    """Commands that are neither measured nor left out, or are both, or no longer exist."""
    steps = [*looking(1), *claiming(1, 0), *handing_in(1, 0), *landing(1, 0), *finishing(1)]
    wanted = {verb for section in SECTIONS.values() for verb in section} ^ LEFT_OUT.keys()
    return wanted ^ {step.words[0] for step in steps}


def own_task(last: int, turn: int) -> int:
    return last + _ADDED * turn + 1
