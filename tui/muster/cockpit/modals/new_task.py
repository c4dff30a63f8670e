"""The form for a new task. It completes what it can, and offers the templates under its title."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar, NamedTuple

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
from muster.model.errors import MusterError
from muster.model.task import CLOSED, TODO

FIELDS = {
    "Title": "what is to be done",
    "Priority": "medium",
    "Assignee": "anyone",
    "Tags": "none; with commas",
    "Depends on": "nothing; id or title",
    "Status": TODO,
    "Project": "none",
    "Due": "never; friday, 3d",
    "Details": "what the agent needs to know",
    "Done when": "how a reviewer can tell",
}
_SEVERAL_LINES = ("Details", "Done when")
_REFUSED = {  # by the error's code
    "bad_title": "Title",
    "bad_priority": "Priority",
    "unknown_dependency": "Depends on",
    "bad_status": "Status",
    "bad_name": "Project",
    "bad_time": "Due",
}
_ENOUGH = 3
Option = tuple[str, str]  # what is filled in, and what it is


class Template(NamedTuple):
    """Chosen in place of a task."""

    name: str


def _options(snapshot: Snapshot) -> dict[str, list[Option]]:
    board, agents = snapshot.board, [member.agent for member in snapshot.members]
    tags = {tag for task in board.tasks.values() for tag in task.tags}
    tags |= {tag for agent in agents for tag in agent.settings.tags}
    names = [name for one in agents if not one.reviewer for name in (one.pool, one.name)]
    names += [one.name for one in agents if one.reviewer]
    return {
        "Priority": [(name, "") for name in board.traits.priorities],
        "Assignee": [(name, "") for name in dict.fromkeys(names)],
        "Tags": [(tag, "") for tag in sorted(tags)],
        "Depends on": [(task.id, task.title) for task in snapshot.s.open_tasks],
        "Status": [(one.key, "") for one in board.traits.columns if one.status not in CLOSED],
        "Project": [(name, "") for name in snapshot.projects.values()],
    }


def _field(name: str, text: str, placeholder: str) -> LineBox | TextBox:
    return (TextBox if name in _SEVERAL_LINES else LineBox)(text, placeholder)


class NewTask(Dialog[dict[str, str] | Template]):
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
        project: str,
        templates: Sequence[str],
        error: MusterError | None = None,
        at: int = 0,
    ) -> None:
        super().__init__(classes="form")
        self._options, self._keep, self._error = _options(snapshot), keep, error
        self._refused = _REFUSED.get(error.code if error else "")
        self.at = list(FIELDS).index(self._refused) if self._refused else at
        self._options["Title"] = [(name, "template") for name in templates]
        usual = FIELDS | ({"Project": project} if project else {})
        usual |= {"Title": "↓ picks a template"} if templates else {}
        self._fields = {name: _field(name, draft.get(name, ""), usual[name]) for name in FIELDS}
        self._offered: list[Option] = []
        self._list = OptionList(compact=True)
        self._list.can_focus = False

    def compose(self) -> ComposeResult:
        error = [Label(line(self._error.message), id="complaint")] if self._error else []
        rows = [Horizontal(Label(name), field) for name, field in self._fields.items()]
        hints = (("enter", "add"), ("esc", "put aside"), ("tab", "complete, next"))
        yield framed(Vertical(*error, *rows, self._list), "New task", *hints)

    def on_mount(self) -> None:
        self.action_go(0)
        if self._refused:  # typing replaces it
            self._fields[self._refused].select_all()

    @property
    def _typed(self) -> dict[str, str]:
        fields = self._fields.items()
        return {name: one.value if isinstance(one, Input) else one.text for name, one in fields}

    @property
    def _typing(self) -> str:
        """The item before the cursor, which a suggestion would replace."""
        field = self.focused
        before = field.value[: field.cursor_position] if isinstance(field, Input) else ""
        return before if self._in_title else re.split(r",\s*", before)[-1]

    @property
    def _in_title(self) -> bool:
        return self.at == 0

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
        by_title = typed and not self._in_title
        titled = [one for one in options if by_title and typed in one[1].casefold()]
        if (offered := list(dict.fromkeys(starting + titled))[:50]) != self._offered:
            self._offered = offered
            self._list.set_options(line(one, (f"  {what}", ink.MUTED)) for one, what in offered)
        # Most titles begin like some template's name, so a letter or two choose none.
        is_clear = offered and (offered[0][0].casefold() == typed or len(typed) >= _ENOUGH)
        meant = is_clear if self._in_title else offered
        self._list.highlighted = 0 if typed and meant else None

    def _fill(self, number: int) -> None:
        if self._in_title:
            self.close(Template(self._offered[number][0]))
        elif isinstance(field := self.focused, Input):
            end = field.cursor_position
            field.replace(self._offered[number][0], end - len(self._typing), end)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self._fill(event.option_index)

    def action_complete(self) -> None:
        chosen = self._list.highlighted
        if chosen is not None and not self._in_title and self._offered[chosen][0] != self._typing:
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
        chosen = self._list.highlighted
        if self._in_title and self._offered and (step > 0 or chosen is not None):
            wanted = (-1 if chosen is None else chosen) + step
            self._list.highlighted = None if wanted < 0 else min(wanted, len(self._offered) - 1)
        elif self._list.highlighted is not None and len(self._offered) > 1:
            self._list.highlighted = (self._list.highlighted + step) % len(self._offered)
        else:
            self.action_go(step)

    def action_save(self) -> None:
        if self._in_title and self._list.highlighted is not None:
            self._fill(self._list.highlighted)
        else:
            self.close({name: text.strip() for name, text in self._typed.items()})
