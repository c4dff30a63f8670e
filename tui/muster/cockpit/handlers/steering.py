"""The keys that change the selected task, or all the marked ones."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from muster.cockpit.changes import Outcome, Verb
from muster.cockpit.dialogs.base import Confirm
from muster.cockpit.dialogs.field import Field
from muster.cockpit.dialogs.picker import Choice, Picker, narrowed
from muster.cockpit.dialogs.prompts import Prompt
from muster.cockpit.draw import ink
from muster.cockpit.draw.text import Line, joined, wrap
from muster.cockpit.views.base import Refusal
from muster.cockpit.views.cards import task_name
from muster.model.errors import Forceable
from muster.model.task import CLOSED, REVIEW, Task
from muster.operations import editing, holds, moving, verdicts
from muster.operations.evidence import fingerprint
from muster.operations.perform import VerbResult
from muster.rules.explain import explain
from muster.store.transaction import Transaction

if TYPE_CHECKING:
    from muster.cockpit.desk import Desk

TaskVerb = Callable[[Transaction, str], VerbResult]  # given the task's id
Then = Callable[[Outcome], object]


class Steering:
    def __init__(self, desk: "Desk") -> None:
        self.desk = desk
        self._unsent: dict[tuple[str, ...], Field] = {}  # text that was typed but never saved

    def _selected(self) -> Task:
        view = self.desk.view
        if view.task:
            return view.task
        raise Refusal(
            f"{view.member.agent.name} has no task" if view.member else "No task is selected"
        )

    def _targets(self) -> list[Task]:
        """Marks count only where they can be seen."""
        desk = self.desk
        if desk.marks and desk.view.name in ("board", "review", "graph") and not desk.view.member:
            marked = (desk.snapshot.board.by_key[key] for key in desk.marks)
            return sorted(marked, key=lambda task: task.order)
        return [self._selected()]

    def _apply(self, tasks: list[Task], verb: TaskVerb, then: Then | None = None) -> None:
        def on(task: Task) -> Verb:
            return lambda tx: verb(tx, task.id)

        self.desk.marks -= {task.key for task in tasks}
        self.desk.changes.perform([on(task) for task in tasks], then)

    def _ask(
        self,
        title: str,
        placeholder: str,
        tasks: list[Task],
        verb: Callable[[Transaction, str, str], VerbResult],
        then: Then | None = None,
    ) -> None:
        """Text that is refused or put aside is there again the next time."""
        key = (title, *(task.key for task in tasks))
        field = self._unsent.setdefault(key, Field(placeholder=placeholder))

        def settle(outcome: Outcome) -> None:
            if outcome.refused:
                self._unsent.setdefault(key, field)
            if then:
                then(outcome)

        def entered(text: str) -> None:
            del self._unsent[key]
            self._apply(tasks, lambda tx, task_id: verb(tx, task_id, text), settle)

        Prompt(self.desk, title, joined(map(task_name, tasks), " · "), field, entered).show()

    def _confirm(
        self,
        title: str,
        text: str,
        tasks: list[Task],
        verb: str,
        agreed: Callable[[], object],
        *,
        offer: bool = False,
    ) -> None:
        def lines(room: int) -> list[Line]:
            return [*wrap([(text, ink.SOFT)], room), [], *map(task_name, tasks)]

        if not self.desk.dialog:  # an offer comes late, and must not cut into typing
            Confirm(self.desk, title, lines, verb, agreed, offer=offer).show()

    def mark(self) -> None:
        self.desk.marks ^= {self._selected().key}

    # Priority

    def shift(self, steps: int) -> None:
        """Marks stay, since one step is often not the last."""
        marks = set(self.desk.marks)
        then = self._offer_to_raise if steps > 0 else None
        self._apply(self._targets(), lambda tx, one: editing.shift_priority(tx, one, steps), then)
        self.desk.marks |= marks

    def _offer_to_raise(self, outcome: Outcome) -> None:
        snapshot = self.desk.snapshot
        rank = {name: n for n, name in enumerate(snapshot.board.traits.priorities)}
        raised = [done.task for done in outcome.done if done.task]
        wanted: dict[str, str] = {}
        for task in sorted(raised, key=lambda one: one.order, reverse=True):
            for other in snapshot.graph.upstream(task):
                lower = rank.get(other.priority, len(rank)) > rank[task.priority]
                if lower and other.status not in CLOSED and not other.broken:
                    wanted[other.id] = task.priority
        if not wanted:
            return
        tasks = [snapshot.board.get(task_id) for task_id in wanted]
        text = "It cannot start until these are done, and their priority is lower."
        agreed = partial(
            self._apply, tasks, lambda tx, one: editing.edit(tx, one, priority=wanted[one])
        )
        self._confirm("Raise what it waits on too?", text, tasks, "raise", agreed, offer=True)

    # Holds and runs

    def block(self) -> None:
        tasks = self._targets()
        if free := [task for task in tasks if task.held is None]:
            if all(self.desk.snapshot.s.status(task) in CLOSED for task in free):
                raise Refusal(f"#{free[0].id} is {free[0].status}, so there is nothing to block")
            self._ask("Block", "Why? It stays held until you unblock it", free, holds.block)
        else:
            self._apply(tasks, holds.unblock)

    def _running(self, tasks: list[Task]) -> list[Task]:
        record = self.desk.snapshot.board.record
        return [task for task in tasks if record(task).run or record(task).lease]

    def stop(self) -> None:
        tasks = self._targets()
        stop = partial(self._apply, tasks, holds.stop)
        if running := self._running(tasks):
            text = f"The task is then held until you retry it with {self.desk.key_for('retry')}."
            self._confirm("Stop the run?", text, running, "stop", stop)
        else:
            stop()  # to be refused, with the reason

    def retry(self) -> None:
        self._apply(self._targets(), holds.retry)

    # Verdicts

    def _to_judge(self) -> tuple[list[Task], Callable[[Transaction, str], str]]:
        """The tasks, and the fingerprint of each one's work as it stood on screen."""
        desk, snapshot, tasks = self.desk, self.desk.snapshot, self._targets()
        if all(snapshot.s.status(task) != REVIEW for task in tasks):
            raise Refusal(f"#{tasks[0].id} is not in review: {explain(snapshot.s, tasks[0]).text}")
        shown = {task.id: desk.view.evidence_seen(task) for task in tasks}

        def seen(tx: Transaction, task_id: str) -> str:
            board = snapshot.board
            return shown[task_id] or fingerprint(tx.store, board, board.get(task_id))

        return tasks, seen

    def approve(self) -> None:
        tasks, seen = self._to_judge()

        def approve(tx: Transaction, task_id: str) -> VerbResult:
            return verdicts.approve(tx, task_id, seen=seen(tx, task_id))

        self._apply(tasks, approve, self.desk.view.judged)

    def reject(self) -> None:
        tasks, seen = self._to_judge()

        def reject(tx: Transaction, task_id: str, reason: str) -> VerbResult:
            return verdicts.reject(tx, task_id, reason, seen=seen(tx, task_id))

        advice = "What must change? The author is told"
        self._ask("Reject", advice, tasks, reject, self.desk.view.judged)

    # What a task says

    def new(self) -> None:
        from muster.cockpit.dialogs.new_task import NewTask

        NewTask(self.desk).show()

    def edit(self) -> None:
        from muster.cockpit.handlers.editor import edit

        edit(self.desk, self._selected())

    def comment(self) -> None:
        advice = "It goes in the task's notes; @name tells that agent"
        self._ask("Comment", advice, self._targets(), editing.note)

    def assign(self) -> None:
        tasks, members = self._targets(), self.desk.snapshot.members

        def choice(name: str, note: str) -> Choice:
            def assign(tx: Transaction, task_id: str) -> VerbResult:
                return editing.edit(tx, task_id, assignee=name)

            return Choice([(name or "anyone", ink.TEXT)], note, partial(self._apply, tasks, assign))

        agents = [member.agent for member in members if not member.agent.reviewer]
        names = {one.pool: "pool" for one in agents} | {one.name: "" for one in agents}
        known = [*(choice(*pair) for pair in names.items()), choice("", "unassign")]

        def offer(query: str) -> list[Choice]:
            typed = query.strip().lstrip("@")
            return narrowed(known, typed) or [choice(typed, "not in muster.yml")]

        Picker(self.desk, f"Assign {_named(tasks)}", "an agent or a pool", offer).show()

    # Where a task is

    def move(self) -> None:
        tasks = self._targets()
        choices = [
            Choice(
                [(column.title, ink.TEXT)],
                "it is here" if all(task.column == column.key for task in tasks) else "",
                partial(self._move, tasks, column.key),
            )
            for column, _ in self.desk.snapshot.columns
        ]
        Picker(self.desk, f"Move {_named(tasks)}", "a column", partial(narrowed, choices)).show()

    def _move(self, tasks: list[Task], column: str) -> None:
        def offer_force(outcome: Outcome) -> None:
            moved = {done.task.key for done in outcome.done if done.task}
            left = [task for task in tasks if task.key not in moved]
            causes = [error.cause for _, error in outcome.refused if isinstance(error, Forceable)]
            if causes and len(causes) == len(outcome.refused):
                force = partial(self._apply, left, partial(moving.move, status=column, force=True))
                text = f"{causes[0]}. Forcing it is logged."
                self._confirm("Move it anyway?", text, left, "force", force, offer=True)

        self._apply(tasks, partial(moving.move, status=column), offer_force)

    def archive(self) -> None:
        tasks = self._targets()
        archive = partial(self._apply, tasks, moving.archive)
        if running := self._running(tasks):
            self._confirm(
                "Archive?", "That stops the work under way on:", running, "archive", archive
            )
        else:
            archive()


def _named(tasks: list[Task]) -> str:
    return f"#{tasks[0].id}" if len(tasks) == 1 else f"{len(tasks)} tasks"
