"""The form for a new task. It completes priorities, agents, tags, dependencies and columns."""

import re
from collections.abc import Callable, Mapping
from typing import ClassVar

from textual.actions import SkipAction
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Input, Label, OptionList

from muster.cockpit import ink
from muster.cockpit.live.snapshot import Snapshot
from muster.cockpit.modals.dialog import Dialog, framed
from muster.cockpit.modals.prompt import LineBox, TextBox
from muster.cockpit.text import line
from muster.model.task import CLOSED, TODO

FIELDS = {
    "Title": "what is to be done",
    "Priority": "medium",
    "Assignee": "anyone",
    "Tags": "none; commas between them",
    "Depends on": "nothing; type an id or a title",
    "Status": TODO,
    "Details": "what the agent needs to know",
    "Done when": "how a reviewer can tell",
}
_SEVERAL_LINES = ("Details", "Done when")
Option = tuple[str, str]  # what is filled in, and what it is


def _options(snapshot: Snapshot) -> dict[str, list[Option]]:
    board, agents = snapshot.board, [member.agent for member in snapshot.members]
    tags = {tag for task in board.tasks.values() for tag in task.tags}
    tags |= {tag for agent in agents for tag in agent.settings.tags}
    names = [name for one in agents if not one.reviewer for name in (one.pool, one.name)]
    return {
        "Priority": [(name, "") for name in board.traits.priorities],
        "Assignee": [(name, "") for name in dict.fromkeys(names)],
        "Tags": [(tag, "") for tag in sorted(tags)],
        "Depends on": [(task.id, task.title) for task in snapshot.s.open_tasks],
        "Status": [(one.key, "") for one in board.traits.columns if one.status not in CLOSED],
    }


def _field(name: str, text: str) -> LineBox | TextBox:
    return (TextBox if name in _SEVERAL_LINES else LineBox)(text, FIELDS[name])


class NewTask(Dialog[dict[str, str]]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "save", priority=True),
        Binding("tab", "complete", priority=True),
        Binding("shift+tab", "go(-1)", priority=True),
        Binding("down", "step(1)", priority=True),
        Binding("up", "step(-1)", priority=True),
    ]
    AUTO_FOCUS = ""
    TAKES_TEXT = True

    def __init__(
        self,
        snapshot: Snapshot,
        draft: Mapping[str, str],
        keep: Callable[[str, str], None],
        error: str = "",
        at: int = 0,
    ) -> None:
        super().__init__()
        self._options, self._keep, self._error, self.at = _options(snapshot), keep, error, at
        self._fields = {name: _field(name, draft.get(name, "")) for name in FIELDS}
        self._offered: list[Option] = []
        self._list = OptionList(compact=True)
        self._list.can_focus = False

    def compose(self) -> ComposeResult:
        error = [Label(line(self._error), id="complaint")] if self._error else []
        rows = [Horizontal(Label(name), field) for name, field in self._fields.items()]
        hints = (("enter", "add"), ("esc", "put aside"), ("tab", "complete, next"))
        yield framed(Vertical(*error, *rows, self._list), "New task", *hints)

    def on_mount(self) -> None:
        self.action_go(0)

    @property
    def _typed(self) -> dict[str, str]:
        fields = self._fields.items()
        return {name: one.value if isinstance(one, Input) else one.text for name, one in fields}

    @property
    def _typing(self) -> str:
        """The item before the cursor, which a suggestion would replace."""
        field = self.focused
        before = field.value[: field.cursor_position] if isinstance(field, Input) else ""
        return re.split(r",\s*", before)[-1]

    def on_descendant_focus(self) -> None:
        fields = list(self._fields.values())
        self.at = next((n for n, field in enumerate(fields) if field is self.focused), self.at)
        self._suggest()

    def on_input_changed(self) -> None:
        self.on_text_area_changed()
        self._suggest()

    def on_text_area_changed(self) -> None:
        for name, text in self._typed.items():
            self._keep(name, text)

    def _suggest(self) -> None:
        typed = self._typing.strip().lstrip("#@").casefold()
        options = self._options.get(list(FIELDS)[self.at], [])
        starting = [one for one in options if one[0].casefold().startswith(typed)]
        starting.sort(key=lambda one: one[0].casefold() != typed)
        titled = [one for one in options if typed and typed in one[1].casefold()]
        if (offered := list(dict.fromkeys(starting + titled))[:50]) != self._offered:
            self._offered = offered
            self._list.set_options(line(one, (f"  {what}", ink.MUTED)) for one, what in offered)
        self._list.highlighted = 0 if typed and offered else None

    def _fill(self, number: int) -> None:
        if isinstance(field := self.focused, Input):
            end = field.cursor_position
            field.replace(self._offered[number][0], end - len(self._typing), end)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self._fill(event.option_index)

    def action_complete(self) -> None:
        chosen = self._list.highlighted
        if chosen is not None and self._offered[chosen][0] != self._typing:
            self._fill(chosen)
        else:
            self.action_go(1)

    def action_go(self, step: int) -> None:
        self.at = (self.at + step) % len(FIELDS)
        self.set_focus(list(self._fields.values())[self.at])

    def action_step(self, step: int) -> None:
        field = self.focused
        if isinstance(field, TextBox):
            edge = (
                field.navigator.is_last_wrapped_line
                if step > 0
                else field.navigator.is_first_wrapped_line
            )
            if not edge(field.cursor_location):
                raise SkipAction
        if self._list.highlighted is not None and len(self._offered) > 1:
            self._list.highlighted = (self._list.highlighted + step) % len(self._offered)
        else:
            self.action_go(step)

    def action_save(self) -> None:
        self.close({name: text.strip() for name, text in self._typed.items()})
