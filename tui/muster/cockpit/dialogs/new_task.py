"""The form for a new task. It completes priorities, agents, tags, dependencies and columns."""

import re
from functools import cached_property, partial
from typing import TYPE_CHECKING

from muster.cockpit.changes import Outcome
from muster.cockpit.dialogs.base import CANCEL, Dialog
from muster.cockpit.dialogs.field import Field
from muster.cockpit.dialogs.picker import STEPS
from muster.cockpit.draw import ink
from muster.cockpit.draw.canvas import Area
from muster.cockpit.draw.panes import Cursor
from muster.cockpit.draw.text import wrap
from muster.model.task import CLOSED, TODO
from muster.operations import editing
from muster.operations.perform import VerbResult
from muster.store.transaction import Transaction

if TYPE_CHECKING:
    from muster.cockpit.desk import Desk

_PLACEHOLDERS = {
    "Title": "what is to be done",
    "Priority": "medium",
    "Assignee": "anyone",
    "Tags": "none; commas between them",
    "Depends on": "nothing; type an id or a title",
    "Status": TODO,
    "Details": "what the agent needs to know",
    "Done when": "how a reviewer can tell",
}
_LABEL = 12
_SUGGESTED = 4
Option = tuple[str, str]  # what is filled in, and what it is


class NewTask(Dialog):
    def __init__(self, desk: "Desk") -> None:
        super().__init__(desk, "New task")
        self.fields = {name: Field(placeholder=text) for name, text in _PLACEHOLDERS.items()}
        self.at = 0
        self.error = ""
        self.suggestions: Cursor[Option] = Cursor(id)

    @cached_property
    def _options(self) -> dict[str, list[Option]]:
        snapshot = self.desk.snapshot
        board, agents = snapshot.board, [member.agent for member in snapshot.members]
        tags = {tag for task in board.tasks.values() for tag in task.tags}
        tags |= {tag for agent in agents for tag in agent.settings.tags}
        names = [name for one in agents if not one.reviewer for name in (one.pool, one.name)]
        return {
            "Priority": [(name, "") for name in board.traits.priorities],
            "Assignee": [(name, "") for name in dict.fromkeys(names)],
            "Tags": [(tag, "") for tag in sorted(tags)],
            "Depends on": [(task.id, task.title) for task in snapshot.s.open_tasks],
            "Status": [(c.key, "") for c in board.traits.columns if c.status not in CLOSED],
        }

    @property
    def _name(self) -> str:
        return list(self.fields)[self.at]

    @property
    def _field(self) -> Field:
        return self.fields[self._name]

    @property
    def _typing(self) -> str:
        """The item before the cursor, which a suggestion would replace."""
        return re.split(r",\s*", self._field.before)[-1]

    def _suggest(self) -> None:
        typed = self._typing.strip().lstrip("#@").casefold()
        options = self._options.get(self._name, [])
        starting = [one for one in options if one[0].casefold().startswith(typed)]
        starting.sort(key=lambda one: one[0].casefold() != typed)
        titled = [one for one in options if typed and typed in one[1].casefold()]
        self.suggestions.items = list(dict.fromkeys(starting + titled))[:50]
        self.suggestions.go(0)

    def _complete(self, option: Option) -> None:
        self._field.before = self._field.before.removesuffix(self._typing) + option[0]
        self.suggestions.items = []

    def _go(self, at: int) -> None:
        self.at = at % len(self.fields)
        self._suggest()

    def press(self, key: str) -> bool:
        offered = self.suggestions.item if self._typing.strip() else None
        if key in CANCEL:
            self.close()
        elif key == "enter":
            self._save()
        elif key == "tab" and offered and offered[0] != self._typing:
            self._complete(offered)
        elif key in STEPS and offered and len(self.suggestions.items) > 1:
            self.suggestions.move(STEPS[key])
        elif key in STEPS or key in ("tab", "shift+tab"):
            self._go(self.at + STEPS.get(key, 1 if key == "tab" else -1))
        else:
            self._field.press(key)
            self._suggest()
        return True

    def paste(self, text: str) -> None:
        self._field.insert(text)
        self._suggest()

    def _save(self) -> None:
        typed = {name: field.text.strip() for name, field in self.fields.items()}
        checklist = "".join(f"\n- {line}" for line in typed["Done when"].splitlines() if line)
        body = typed["Details"] + (f"\n\n## Done when{checklist}" if checklist else "")

        def add(tx: Transaction) -> VerbResult:
            return editing.add(
                tx,
                typed["Title"],
                priority=typed["Priority"],
                assignee=typed["Assignee"],
                tags=[typed["Tags"]],
                depends_on=[typed["Depends on"]],
                status=typed["Status"] or TODO,
                body=body,
            )

        self.close()
        self.desk.changes.perform([add], self._saved)

    def _saved(self, outcome: Outcome) -> None:
        if outcome.refused:  # back it comes, with all that was typed
            self.error, self.desk.message = outcome.refused[0][1].message, None
            self.show()
        elif task := outcome.done[0].task:
            self.desk.board.reveal(task)

    def draw(self, screen: Area) -> None:
        error = wrap([(self.error, ink.BAD)], self.room(screen), most=3) if self.error else []
        rows = len(self.fields) + 2 + _SUGGESTED + len(error)
        hints = (("enter", "add"), ("tab", "complete, next"), ("esc", "cancel"))
        inside = self.frame(screen, rows, *hints)
        inside.inset(1).write_lines(error)
        form = inside.part(0, len(error))
        y = 0
        for number, (name, field) in list(enumerate(self.fields.items()))[
            max(0, self.at + 2 - form.height) :
        ]:
            row = form.part(0, y, None, 2 if name == "Details" else 1)
            row.put(1, 0, name, ink.ACCENT if number == self.at else ink.SOFT)
            row.put(0, 0, "▌" if number == self.at else " ", ink.ACCENT)
            field.draw(row.inset(1).part(_LABEL, 0), focused=number == self.at)
            row.on_click(partial(self._go, number))
            y += row.height
        form.inset(1).put(0, y, "─" * form.width, ink.LINE)
        listed = form.part(_LABEL, y + 1)
        for row, option in self.suggestions.rows(listed, lit=bool(self._typing.strip())):
            row.write(0, 0, [(option[0], ink.TEXT), (f"  {option[1]}", ink.MUTED)])
            row.on_click(partial(self._complete, option))
