"""When a task is to be done, and for whom: its place in line, due date and project."""

from functools import partial

from muster.cockpit import ink
from muster.cockpit.handlers.base import Handler, named, selected, targets
from muster.cockpit.lines.plans import project_name
from muster.cockpit.modals.picker import Choice, Picker, holding
from muster.cockpit.scene import Refusal, Selection
from muster.cockpit.text import line
from muster.cockpit.writer import Outcome
from muster.model.errors import MusterError
from muster.model.settings import project_key
from muster.model.spelling import local_due
from muster.model.task import CLOSED, Task
from muster.operations import editing, ordering
from muster.operations.perform import VerbResult
from muster.store.transaction import Transaction


class Planning(Handler):
    def do_move_up(self, chosen: Selection) -> None:
        self._move_past(chosen, chosen.above, up=True)

    def do_move_down(self, chosen: Selection) -> None:
        self._move_past(chosen, chosen.below, up=False)

    def _move_past(self, chosen: Selection, neighbour: Task | None, *, up: bool) -> None:
        task = selected(chosen)
        if chosen.member:
            raise Refusal("Select a card first")
        if chosen.scene.snapshot.s.status(task) in CLOSED:
            raise Refusal(f"#{task.id} is {task.status}, so it has no place in line")
        if neighbour is None:
            raise Refusal(f"#{task.id} is already at the {'top' if up else 'bottom'}")

        def move(tx: Transaction, task_id: str) -> VerbResult:
            other = tx.board.get_shown(neighbour)
            if (other.order < tx.board.get(task_id).order) != up:  # it would move the wrong way
                raise MusterError("changed", f"{task_id} is already past {other.id}")
            return ordering.move_past(tx, task_id, other.id)

        self.apply([task], move, unmark=False)

    def do_due(self, chosen: Selection) -> None:
        tasks = targets(chosen)
        dates = ", ".join(dict.fromkeys(local_due(task.due) for task in tasks if task.due))
        self.prompt(
            "Due",
            "friday, tomorrow 9am, 3d, 2027-01-31, or none",
            tasks,
            lambda tx, task_id, text: editing.edit(tx, task_id, due=text),
            about=[line((f"Now due {dates}", ink.SOFT))] if dates else [],
        )

    def do_project(self, chosen: Selection) -> None:
        tasks, known = targets(chosen), chosen.scene.snapshot.projects

        def choice(name: str, note: str = "") -> Choice:
            def move(tx: Transaction, task_id: str) -> VerbResult:
                return editing.edit(tx, task_id, project=name)

            here = all(project_key(task.project) == project_key(name) for task in tasks)
            text = project_name(name, 50) or line("none")
            apply = partial(self.apply, tasks, move, settle)
            return Choice(text, "it is here" if here else note, apply)

        def settle(outcome: Outcome) -> None:
            if error := outcome.typing_error:
                ask(error.message)

        choices = [*map(choice, known.values()), choice("", "no project")]

        def offer(query: str) -> list[Choice]:
            is_new = project_key(query) not in (*known, "", "none")
            return holding(choices, query) + ([choice(query, "a new project")] if is_new else [])

        def ask(hint: str) -> None:
            self.host.ask(Picker(f"Project of {named(tasks)}", hint, offer))

        ask("a project, or a new name")
