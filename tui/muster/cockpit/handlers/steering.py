"""The keys that change the selected task, or all the marked ones."""

from functools import partial

from muster.cockpit.handlers.base import Handler, named, targets
from muster.cockpit.modals.picker import Choice, Picker, holding, narrowed, resembling
from muster.cockpit.scene import Refusal, Selection
from muster.cockpit.text import line
from muster.cockpit.writer import Outcome
from muster.model.errors import Forceable
from muster.model.task import CLOSED, Task
from muster.operations import editing, holds, moving
from muster.operations.perform import VerbResult
from muster.store.transaction import Transaction


class Steering(Handler):
    def do_undo(self, _: Selection) -> None:
        self.writer.undo()

    # Priority. Marks stay, since one step is often not the last.

    def do_raise(self, chosen: Selection) -> None:
        self.apply(targets(chosen), partial(_shift, 1), self._offer_to_raise, unmark=False)

    def do_lower(self, chosen: Selection) -> None:
        self.apply(targets(chosen), partial(_shift, -1), unmark=False)

    def _offer_to_raise(self, outcome: Outcome) -> None:
        snapshot = self.host.scene.snapshot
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
            self.apply, tasks, lambda tx, one: editing.edit(tx, one, priority=wanted.get(one))
        )
        self.confirm("Raise what it waits on too?", text, tasks, "raise", agreed, offer=True)

    # Holds and runs

    def do_block(self, chosen: Selection) -> None:
        tasks = targets(chosen)
        if free := [task for task in tasks if task.held is None]:
            if all(chosen.scene.snapshot.s.status(task) in CLOSED for task in free):
                raise Refusal(f"#{free[0].id} is {free[0].status}, so there is nothing to block")
            self.prompt("Block", "Why? It stays held until you unblock it", free, holds.block)
        else:
            self.apply(tasks, holds.unblock)

    def do_stop(self, chosen: Selection) -> None:
        stop = partial(self.apply, targets(chosen), holds.stop)
        if running := _running(chosen):
            text = f"The task is then held until you retry it with {chosen.scene.key_for('retry')}."
            self.confirm("Stop the run?", text, running, "stop", stop)
        else:
            self.host.drop_words()
            stop()  # to be refused, with the reason

    def do_retry(self, chosen: Selection) -> None:
        self.apply(targets(chosen), holds.retry)

    # What a task says

    def do_assign(self, chosen: Selection) -> None:
        tasks, members = targets(chosen), chosen.scene.snapshot.members

        def choice(name: str, note: str) -> Choice:
            def assign(tx: Transaction, task_id: str) -> VerbResult:
                return editing.edit(tx, task_id, assignee=name)

            return Choice(line(name or "anyone"), note, partial(self.apply, tasks, assign))

        agents = [member.agent for member in members]
        names = {one.pool: "pool" for one in agents if not one.reviewer}
        names |= {one.name: "" for one in agents if not one.reviewer}
        names |= {one.name: "reviewer" for one in agents if one.reviewer}
        known = [*(choice(*pair) for pair in names.items()), choice("", "unassign")]

        def offer(query: str) -> list[Choice]:
            typed = query.lstrip("@")
            first = holding(known, typed) or [choice(typed, "not in muster.yml")]
            return first + resembling(known, typed)

        self.host.ask(Picker(f"Assign {named(tasks)}", "an agent or a pool", offer))

    # Where a task is

    def do_move(self, chosen: Selection) -> None:
        tasks = targets(chosen)
        choices = [
            Choice(
                line(column.title),
                "it is here" if all(task.column == column.key for task in tasks) else "",
                partial(self._move, tasks, column.key),
            )
            for column, _ in chosen.scene.snapshot.columns
        ]
        self.host.ask(Picker(f"Move {named(tasks)}", "a column", partial(narrowed, choices)))

    def _move(self, tasks: list[Task], column: str) -> None:
        def offer_force(outcome: Outcome) -> None:
            moved = {done.task.key for done in outcome.done if done.task}
            left = [task for task in tasks if task.key not in moved]
            causes = [error.cause for error in outcome.refused if isinstance(error, Forceable)]
            if causes and len(causes) == len(outcome.refused):
                force = partial(self.apply, left, partial(moving.move, status=column, force=True))
                text = f"{causes[0]}. Forcing it is logged."
                self.confirm("Move it anyway?", text, left, "force", force)

        self.apply(tasks, partial(moving.move, status=column), offer_force)

    def do_archive(self, chosen: Selection) -> None:
        archive = partial(self.apply, targets(chosen), moving.archive)
        if running := _running(chosen):
            self.confirm(
                "Archive?", "That stops the work under way on:", running, "archive", archive
            )
        else:
            archive()


def _shift(steps: int, tx: Transaction, task_id: str) -> VerbResult:
    return editing.shift_priority(tx, task_id, steps)


def _running(chosen: Selection) -> list[Task]:
    record = chosen.scene.snapshot.board.record
    return [task for task in targets(chosen) if record(task).run or record(task).lease]
