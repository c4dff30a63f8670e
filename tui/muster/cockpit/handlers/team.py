"""The worker and its agents: accepting settings, starting and pausing."""

from functools import partial

from textual.content import Content

from muster.cockpit import ink
from muster.cockpit.handlers.base import Handler
from muster.cockpit.modals.dialog import Confirm
from muster.cockpit.scene import Refusal, Selection
from muster.cockpit.text import BLANK, wrap
from muster.model.settings import Settings
from muster.operations import pause
from muster.operations.perform import VerbResult
from muster.rules.readiness import why_agent_paused
from muster.rules.scopes import why_project_paused
from muster.store.transaction import Transaction
from muster.worker import daemon, trust


class Team(Handler):
    def do_pause(self, chosen: Selection) -> None:
        def toggle(tx: Transaction) -> VerbResult:
            return pause.resume(tx) if tx.board.control.paused else pause.pause(tx)

        final = f"{chosen.scene.key_for('pause')} pauses and resumes dispatch"
        self.writer.perform([toggle], final=final)

    def do_pause_agent(self, chosen: Selection) -> None:
        member, key_for = chosen.member, chosen.scene.key_for
        if chosen.project:
            final = f"{key_for('pause_agent')} pauses and resumes a project"
            self.writer.perform([partial(_toggle_project, chosen.project)], final=final)
            return
        if member is None:
            raise Refusal(f"Select an agent first: {key_for('agents')} shows them")

        def toggle(tx: Transaction) -> VerbResult:
            paused = why_agent_paused(tx.state, member.agent)
            return (pause.resume if paused else pause.pause)(tx, member.agent.name)

        self.writer.perform([toggle], final=f"{key_for('pause_agent')} pauses and resumes an agent")

    def do_worker(self, chosen: Selection) -> None:
        """Unasked only on settings that the operator has accepted."""
        snapshot = chosen.scene.snapshot
        if not snapshot.health.has_settings:
            raise Refusal("There is no muster.yml to run; `muster init` writes one")
        if not snapshot.health.accepted:
            self.writer.in_turn(partial(trust.read_settings, self.store), self._show_commands)
        elif snapshot.board.worker:
            raise Refusal("The worker is running, on muster.yml as it stands")
        else:
            self._start(None)

    def _show_commands(self, read: tuple[bytes, Settings]) -> None:
        source, settings = read
        commands = trust.commands_in(settings)
        changes = trust.changes_in(self.store, settings)

        def lines(room: int) -> list[Content]:
            runs = "The worker will run these as you:" if commands else "It names no commands."
            if changes:
                top = [*wrap("muster.yml has changed:", room), BLANK, *_listed(changes, room)]
                top += [BLANK, *wrap(runs, room)]
            else:
                top = wrap(f"muster.yml is new or has changed. {runs}", room)
            return [*top, BLANK, *_listed(commands, room)]

        verb = "accept" if self.host.scene.snapshot.board.worker else "accept and start"
        question = Confirm("Accept these settings?", lines, verb, must_be_seen=True)
        self.host.ask(question, lambda yes: self._start(source) if yes else None)

    def _start(self, accepting: bytes | None) -> None:
        notices: list[str] = []

        def work() -> bool:
            if accepting is not None:
                notices.append(str(trust.accept(self.store, accepting)))
            started = daemon.start(self.store)
            self.writer.feed.refresh()
            return started

        def report(started: bool) -> None:
            if accepting is not None:
                begun = "; the worker has started, and goes on after you quit"
                notice = "".join(f"; {one}" for one in notices if one)
                self.host.say(f"Accepted muster.yml{begun if started else ''}{notice}", ink.GOOD)

        self.writer.in_turn(work, report, awaited=False)


def _toggle_project(name: str, tx: Transaction) -> VerbResult:
    return pause.pause_project(tx, name, paused=not why_project_paused(tx.state, name))


def _listed(entries: list[tuple[str, str]], room: int) -> list[Content]:
    found, size = [], min(16, max((len(name) for name, _ in entries), default=0))
    for name, text in entries:
        # Spelled out, since the shell acts on a control code that the screen would drop.
        visible = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
        if max(size, len(name)) > room // 3:
            found += [*wrap((name, ink.SOFT), room), *wrap((visible, ink.CODE), room, "  ")]
        else:
            found += wrap((visible, ink.CODE), room, (f"{name:{size}}  ", ink.SOFT))
    return found
