"""`muster worker`: running and steering the background worker."""

import signal
from contextlib import suppress

import click

from muster.cli.commands.status import settings_warning, worker_json, worker_text
from muster.cli.session import Session, Verbs, verb
from muster.model.errors import MusterError, NothingToDo, UsageError
from muster.operations import pause
from muster.worker import daemon, trust
from muster.worker.unit import warnings as unit_warnings


@click.group(
    "worker",
    cls=Verbs,
    no_args_is_help=False,
    examples=["muster worker start", "muster worker run --until-idle"],
)
def worker() -> None:
    """Run and steer the background worker."""


def _report(session: Session, done: str = "", accepted: trust.Accepted | None = None) -> None:
    s, store = session.look(), session.store
    problems = s.board.worker.problems if s.board.worker else ()
    lines = [
        done or worker_text(s),
        str(accepted or ""),
        settings_warning(store, s),
        *problems,
        *unit_warnings(store),
    ]
    extra = {} if accepted is None else {"released": [task.id for task in accepted.released]}
    session.say("\n".join(filter(None, lines)), worker_json(store, s) | extra)


@verb("run", "muster worker run", "muster worker run --until-idle")
@click.option(
    "--until-idle", is_flag=True, help="Return once nothing runs, can start, or waits for a retry."
)
@click.option("--accepted", is_flag=True, help="Use the settings last accepted, not muster.yml.")
def run(session: Session, until_idle: bool, accepted: bool) -> None:
    """Accept muster.yml and run the worker in the foreground."""
    from muster.worker.loop import Worker

    session.operator_only("run the worker")
    notice = "" if accepted else str(trust.accept(session.store))
    if notice and not session.json:
        print(notice, flush=True)
    Worker(session.store, until_idle=until_idle).run()
    _report(session, "worker idle" if until_idle else "worker stopped")


@verb("start", "muster worker start")
def start(session: Session) -> None:
    """Accept muster.yml and start the worker, detached.

    If a systemd unit is enabled for this board, it starts that.
    """
    session.operator_only("start the worker")
    accepted = trust.accept(session.store)
    started = daemon.start(session.store)
    _report(
        session, "" if started else "worker already running; it now uses this muster.yml", accepted
    )


@verb("stop", "muster worker stop")
def stop(session: Session) -> None:
    """Stop the worker. Runs under way go on.

    The next worker takes up their results. `muster stop ID` ends a run.
    """
    session.operator_only("stop the worker")
    if not daemon.stop(session.store):
        raise NothingToDo("nothing_to_do", "no worker is running")
    going_on = ""
    with suppress(MusterError):  # a broken muster.yml must not make this look like a failure
        if runs := session.look().runs:
            going_on = f"; still running: {', '.join(runs)}"
    session.say(f"worker stopped{going_on}", {"running": False})


@verb("status", "muster worker status --json")
def status(session: Session) -> None:
    """Say whether the worker is running."""
    _report(session)


_project = click.option("--project", metavar="P", help="Only this project.")


def _switch(session: Session, agent: str | None, project: str | None, *, paused: bool) -> None:
    if project is None:
        session.change(pause.pause if paused else pause.resume, agent)
    elif agent is None:
        session.change(pause.pause_project, project, paused=paused)
    else:
        raise UsageError("usage", "name an agent or a project, not both")


@verb("pause", "muster worker pause rex", "muster worker pause --project acme")
@click.argument("agent", required=False)
@_project
def pause_(session: Session, agent: str | None, project: str | None) -> None:
    """Start nothing new, for everyone, one agent or one project."""
    _switch(session, agent, project, paused=True)


@verb("resume", "muster worker resume", "muster worker resume rex")
@click.argument("agent", required=False)
@_project
def resume(session: Session, agent: str | None, project: str | None) -> None:
    """Go on after a pause, or after logging an agent in again."""
    _switch(session, agent, project, paused=False)


@verb("reload", "muster worker reload")
def reload(session: Session) -> None:
    """Accept muster.yml as it is now."""
    session.operator_only("accept settings")
    accepted = trust.accept(session.store)
    running = daemon.signal_worker(session.store, signal.SIGUSR1)
    _report(
        session, "muster.yml accepted" + ("" if running else "; no worker is running"), accepted
    )


@verb("unit", "muster worker unit > ~/.config/systemd/user/muster.service")
def unit(session: Session) -> None:
    """Print a systemd user unit for the worker."""
    text = daemon.systemd_unit(session.store)
    session.say(text.rstrip(), {"unit": text})


for command in (run, start, stop, status, pause_, resume, reload, unit):
    worker.add_command(command)
