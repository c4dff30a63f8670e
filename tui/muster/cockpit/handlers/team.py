"""The worker and its agents: accepting settings, starting and pausing."""

from functools import partial
from typing import TYPE_CHECKING

from muster.cockpit.dialogs.base import Confirm
from muster.cockpit.draw import ink
from muster.cockpit.draw.text import Line, wrap
from muster.cockpit.views.base import Refusal
from muster.model.settings import Settings
from muster.model.task import Task
from muster.operations import pause
from muster.operations.perform import VerbResult
from muster.rules.readiness import why_agent_paused
from muster.store.transaction import Transaction
from muster.worker import daemon, trust

if TYPE_CHECKING:
    from muster.cockpit.desk import Desk


class Team:
    def __init__(self, desk: "Desk") -> None:
        self.desk = desk

    def pause(self) -> None:
        def toggle(tx: Transaction) -> VerbResult:
            return pause.resume(tx) if tx.board.control.paused else pause.pause(tx)

        final = f"{self.desk.key_for('pause')} pauses and resumes dispatch"
        self.desk.changes.perform([toggle], final=final)

    def pause_agent(self) -> None:
        member = self.desk.view.member
        if member is None:
            raise Refusal(f"Select an agent first: {self.desk.key_for('agents')} shows them")

        def toggle(tx: Transaction) -> VerbResult:
            paused = why_agent_paused(tx.state, member.agent)
            return (pause.resume if paused else pause.pause)(tx, member.agent.name)

        final = f"{self.desk.key_for('pause_agent')} pauses and resumes an agent"
        self.desk.changes.perform([toggle], final=final)

    def start_worker(self) -> None:
        """Unasked only on settings that the operator has accepted."""
        desk = self.desk
        health = desk.snapshot.health
        if not health.has_settings:
            raise Refusal("There is no muster.yml to run; `muster init` writes one")
        if not health.accepted:
            desk.changes.in_turn(partial(trust.read_settings, desk.store), self._show_commands)
        elif desk.snapshot.board.worker:
            raise Refusal("The worker is running, on muster.yml as it stands")
        else:
            self._start(None)

    def _show_commands(self, read: tuple[bytes, Settings]) -> None:
        if self.desk.dialog:  # a `y` that is being typed there must not accept anything
            return
        source, settings = read
        commands = trust.commands_in(settings)

        def lines(room: int) -> list[Line]:
            runs = "The worker will run these as you:" if commands else "It names no commands."
            found = [*wrap([(f"muster.yml is new or has changed. {runs}", ink.TEXT)], room), []]
            size = min(16, max((len(name) for name, _ in commands), default=0))
            for name, command in commands:
                # Spelled out, since the shell acts on a control code that the screen would drop.
                visible = "".join(
                    c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in command
                )
                found += wrap([(visible, ink.CODE)], room, [(f"{name:{size}}  ", ink.SOFT)])
            return found

        verb = "accept" if self.desk.snapshot.board.worker else "accept and start"
        Confirm(
            self.desk, "Accept these settings?", lines, verb, partial(self._start, source)
        ).show()

    def _start(self, accepting: bytes | None) -> None:
        desk = self.desk

        released: list[Task] = []

        def work() -> bool:
            if accepting is not None:
                released.extend(trust.accept(desk.store, accepting))
            started = daemon.start(desk.store)
            desk.feed.refresh()
            return started

        def report(started: bool) -> None:
            if accepting is not None:
                begun = "; the worker has started, and goes on after you quit"
                notice = f"; {trust.release_notice(released)}" if released else ""
                desk.say(f"Accepted muster.yml{begun if started else ''}{notice}", ink.GOOD)

        desk.changes.in_turn(work, report)
