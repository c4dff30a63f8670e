"""New tasks: one from the form, or a plan of them from a template."""

from collections.abc import Callable, Iterable
from functools import partial

from muster.cockpit import ink
from muster.cockpit.handlers.base import Handler
from muster.cockpit.modals.new_task import FIELDS, NewTask, Template
from muster.cockpit.modals.picker import Choice, Picker, narrowed
from muster.cockpit.scene import Refusal, Selection
from muster.cockpit.text import line
from muster.cockpit.writer import Outcome, Verb
from muster.model.errors import MusterError
from muster.model.plan import Plan
from muster.model.task import TODO
from muster.operations import adding
from muster.operations.perform import VerbResult
from muster.store.templates import FOLDER, read_template, template_names
from muster.store.transaction import Transaction

_FORM = "New task"


class Adding(Handler):
    def do_new(self, chosen: Selection) -> None:
        self._open_form(_project(chosen))

    def do_template(self, chosen: Selection) -> None:
        names = template_names(self.store)
        if not names:
            raise Refusal(f"There are no templates: put plans in the board's {FOLDER}/ folder")
        pick = partial(self._read_template, _project(chosen))
        choices = [Choice(line(name), "", partial(pick, name)) for name in names]
        self.host.ask(Picker("New from a template", "a template", partial(narrowed, choices)))

    def _open_form(self, project: str, error: MusterError | None = None, at: int = 0) -> None:
        def closed(typed: dict[str, str] | Template | None) -> None:
            if isinstance(typed, Template):
                self._keep(_FORM, "Title", "")  # it was only the start of the template's name
                self._read_template(project, typed.name)
            elif typed:
                again = partial(self._open_form, project, at=form.at)
                self._add(partial(_add_task, typed, project), _FORM, FIELDS, again)
            self.drafts.save()

        draft, keep = self._draft(_FORM, FIELDS), partial(self._keep, _FORM)
        snapshot, templates = self.host.scene.snapshot, template_names(self.store)
        form = NewTask(snapshot, draft, keep, project, templates, error, at)
        self.host.ask(form, closed)

    def _read_template(self, project: str, name: str) -> None:
        """On the UI loop, as a box that opened later would be overtaken by its values."""
        try:
            plan = read_template(self.store, name)
        except MusterError as error:
            self.host.say(error.message, ink.BAD)
            self.host.drop_words()
        else:
            self._open_template(project, name, plan)

    def _open_template(self, project: str, name: str, plan: Plan, error: str = "") -> None:
        from muster.cockpit.modals.new_plan import NewPlan, fields_of
        from muster.operations.planning import Order, add_plan

        subject, fields = f"Template {name}", fields_of(plan)

        def closed(order: Order | None) -> None:
            self.drafts.save()
            if order:
                self._add(lambda tx: add_plan(tx, order), subject, fields, again)

        def again(refusal: MusterError) -> None:
            self._open_template(project, name, plan, refusal.message)

        draft, keep = self._draft(subject, fields), partial(self._keep, subject)
        snapshot = self.host.scene.snapshot
        self.host.ask(
            NewPlan(self.store, snapshot, name, plan, draft, keep, project, error), closed
        )

    def _draft(self, subject: str, fields: Iterable[str]) -> dict[str, str]:
        return {name: self.drafts.get(f"{subject} {name}") for name in fields}

    def _keep(self, subject: str, name: str, text: str) -> None:
        self.drafts.set(f"{subject} {name}", text)

    def _add(
        self, verb: Verb, subject: str, fields: Iterable[str], again: Callable[[MusterError], None]
    ) -> None:
        def saved(outcome: Outcome) -> None:
            if outcome.refused:  # back it comes, with all that was typed
                again(outcome.refused[0])
                return
            for name in fields:
                self._keep(subject, name, "")
            self.drafts.save()
            if task := outcome.done[0].task:
                self.host.reveal(task)

        self.writer.perform([verb], saved)


def _project(chosen: Selection) -> str:
    """Where new tasks go unless they say otherwise."""
    return chosen.scene.snapshot.project or chosen.project


def _add_task(typed: dict[str, str], project: str, tx: Transaction) -> VerbResult:
    checklist = "".join(f"\n- {text}" for text in typed["Done when"].splitlines() if text)
    return adding.add(
        tx,
        typed["Title"],
        priority=typed["Priority"],
        assignee=typed["Assignee"],
        tags=[typed["Tags"]],
        depends_on=[typed["Depends on"]],
        status=typed["Status"] or TODO,
        project=typed["Project"] or project,
        due=typed["Due"],
        body=typed["Details"] + (f"\n\n## Done when{checklist}" if checklist else ""),
    )
