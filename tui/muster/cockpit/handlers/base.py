"""What the handlers share: applying a verb to the tasks that were shown, and asking first."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from textual.content import Content
from textual.screen import ModalScreen

from muster.cockpit import ink
from muster.cockpit.lines.cards import task_name
from muster.cockpit.live.memory import Memory, name_of
from muster.cockpit.modals.dialog import Confirm
from muster.cockpit.scene import Refusal, Scene, Selection
from muster.cockpit.text import BLANK, fit, joined, spread, wrap
from muster.cockpit.widgets.rows import Block
from muster.cockpit.writer import Outcome, Verb, Writer
from muster.model.task import Task
from muster.operations.perform import VerbResult
from muster.store.transaction import Transaction

TaskVerb = Callable[[Transaction, str], VerbResult]  # given the task's id
Then = Callable[[Outcome], object]


class Host(Protocol):
    """The little that a handler may ask of the app."""

    scene: Scene

    def say(self, text: str, colour: str) -> None: ...

    def ask(
        self, dialog: ModalScreen[Any], then: Callable[[Any], object] | None = None
    ) -> bool: ...

    def unmark(self, tasks: Sequence[Task]) -> None: ...

    def reveal(self, task: Task) -> None: ...

    def judged(self) -> None: ...

    def doubt(self) -> None: ...

    def drop_words(self) -> None: ...

    def hand_over(
        self,
        command: list[str],
        folder: str | None = None,
        env: Mapping[str, str] | None = None,
        *,
        linger: bool = False,
    ) -> int: ...


def selected(chosen: Selection) -> Task:
    if chosen.task:
        return chosen.task
    member = chosen.member
    raise Refusal(f"{member.agent.name} has no task" if member else "No task is selected")


def targets(chosen: Selection) -> list[Task]:
    return sorted(chosen.marked, key=lambda task: task.order) or [selected(chosen)]


def named(tasks: list[Task]) -> str:
    return task_name(tasks[0]).plain if len(tasks) == 1 else f"{len(tasks)} tasks"


class Handler:
    def __init__(self, host: Host, writer: Writer, drafts: Memory) -> None:
        self.host, self.writer, self.drafts, self.store = host, writer, drafts, writer.store

    def apply(
        self,
        tasks: list[Task],
        verb: TaskVerb,
        then: Then | None = None,
        *,
        unmark: bool = True,
        final: str = "",
    ) -> None:
        """`final` is why it cannot be undone."""

        def on(task: Task) -> Verb:
            return lambda tx: verb(tx, tx.board.get_shown(task).id)

        self.host.unmark(tasks if unmark else ())
        self.writer.perform([on(task) for task in tasks], then, final=final)

    @staticmethod
    def draft_key(subject: str, tasks: list[Task], text: str = "") -> str:
        return " ".join([subject, *map(name_of, tasks), text[:200]])

    def prompt(
        self,
        title: str,
        placeholder: str,
        tasks: list[Task],
        verb: Callable[[Transaction, str, str], VerbResult],
        then: Then | None = None,
        *,
        about: Sequence[Content | Block] = (),
        text: str = "",
        optional: bool = False,
        subject: str = "",
        final: str = "",
        status: Callable[[], Content] | None = None,
    ) -> None:
        """Text that is refused or put aside is there again under that `subject`, or title."""
        from muster.cockpit.modals.prompt import Prompt

        key = self.draft_key(subject or title, tasks, text)

        def settle(outcome: Outcome) -> None:
            if not outcome.refused:
                self.drafts.set(key, "")
            self.drafts.save()
            if then:
                then(outcome)
            if error := outcome.typing_error:
                ask(error.message)

        def closed(typed: str | None) -> None:
            if typed is None:
                self.drafts.save()
            else:
                self.apply(tasks, lambda tx, task_id: verb(tx, task_id, typed), settle, final=final)

        def keep(typed: str) -> None:
            self.drafts.set(key, typed)

        names = joined(map(task_name, tasks), " · ")

        def head(room: int) -> Content:
            return spread(names, status() if status else BLANK, room)

        def ask(error: str = "") -> None:
            draft = self.drafts.get(key) or text
            box = Prompt(title, head, about, placeholder, draft, keep, error, optional=optional)
            self.host.ask(box, closed)

        ask()

    def confirm(
        self,
        title: str,
        text: str,
        tasks: list[Task],
        verb: str,
        agreed: Callable[[], object],
        *,
        offer: bool = False,
    ) -> None:
        def lines(room: int) -> list[Content]:
            names = (fit(task_name(task), room) for task in tasks)
            return [*wrap((text, ink.SOFT), room), BLANK, *names]

        self.host.ask(Confirm(title, lines, verb, offer=offer), lambda yes: yes and agreed())
