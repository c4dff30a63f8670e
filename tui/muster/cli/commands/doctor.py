"""`muster doctor`."""

from time import time

import click

from muster.cli.session import Session, verb
from muster.model.errors import MusterError
from muster.model.text import count, one_line
from muster.operations.doctor import Finding, examine, mend
from muster.operations.git_doctor import examine_git
from muster.rules.board_state import BoardState
from muster.store.store import Store
from muster.worker import unit
from muster.worker.preflight import check_protocols, check_settings
from muster.worker.remote_checks import check_remotes
from muster.worker.trust import read_settings


@verb("doctor", "muster doctor", "muster doctor --fix")
@click.option("--fix", is_flag=True, help="Mend what has one right answer, and show the diff.")
def doctor(session: Session, fix: bool) -> None:
    """List every problem with the board, its settings and its repository.

    It asks no model anything. Exits 1 if a problem remains; warnings alone exit 0.
    """
    store = session.store
    try:
        store.pinned, settings = read_settings(store)
        findings = check_settings(store, settings) + check_protocols(store, settings)
        findings += check_remotes(store, settings)
        if settings.machines:
            from muster.worker.machine_checks import check_machines

            findings += check_machines(store, settings)
    except MusterError as error:
        findings = [Finding(error.message)]
        store = session.store = Store(store.root)
        store.pinned = b""  # the task files can still be examined
    diff = session.perform(mend, examine_git(store, session.look())).message if fix else ""
    s = BoardState(store.load(), time())
    findings += examine(store, s) + examine_git(store, s)
    findings += [Finding(text, warning=True) for text in unit.warnings(store)]
    failed = sum(not finding.warning for finding in findings)

    lines = [_line(finding) for finding in findings]
    verdict = [] if failed else [f"No problems in {count(len(s.board.tasks), 'task')}."]
    data = {
        "ok": not failed,
        "diff": diff,
        "problems": [
            {
                "task": f.task and f.task.id,
                "message": f.text,
                "warning": f.warning,
                "fixable": bool(f.mend),
            }
            for f in findings
        ],
    }
    session.say(diff + "\n".join(lines + verdict), data)
    if failed:
        raise MusterError("problems", f"found {count(failed, 'problem')}")


def _line(finding: Finding) -> str:
    hint = " (--fix mends this)" if finding.mend else ""
    return f"{'warning' if finding.warning else 'problem'}: {one_line(finding.text)}{hint}"
