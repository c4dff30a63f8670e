"""Finding things: what needs a person, the filter, the palette, help and the theme."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby, zip_longest
from typing import TYPE_CHECKING

from muster.cockpit.actions import ACTIONS, shown
from muster.cockpit.dialogs.base import Page
from muster.cockpit.dialogs.picker import Choice, Picker, narrowed
from muster.cockpit.dialogs.prompts import FilterBar
from muster.cockpit.draw import ink
from muster.cockpit.draw.text import Line, padded
from muster.cockpit.draw.themes import THEMES, Theme
from muster.cockpit.filtering import SYNTAX, matching
from muster.cockpit.preferences import save_theme
from muster.cockpit.views.base import Refusal
from muster.cockpit.views.cards import task_name
from muster.model.reasons import NeedKind
from muster.model.task import CLOSED, Task
from muster.rules.attention import Need
from muster.store.runs import all_runs

if TYPE_CHECKING:
    from muster.cockpit.desk import Desk

_HELP_COLUMN = 38
_WAYS_OUT = {
    "question": "{comment} answers, then {block} frees it",
    "gave_up": "{retry} tries again, {output} shows its output",
    "broken": "{edit} opens the file",
    "login": "log in, then {pause_agent} resumes",
    "review": "{approve} approves, {reject} rejects",
}


class Looking:
    def __init__(self, desk: "Desk") -> None:
        self.desk = desk
        self._last_need = ""

    def next_need(self) -> None:
        desk, needs = self.desk, self.desk.snapshot.needs
        if not needs:
            raise Refusal("Nothing needs you")
        keys = [need.key for need in needs]
        at = (keys.index(self._last_need) + 1) % len(keys) if self._last_need in keys else 0
        need, self._last_need = needs[at], keys[at]
        self._go_to(need)
        way = "" if desk.read_only else _WAYS_OUT.get(need.kind, "")
        way = way.format_map({name: desk.key_for(name) for name in desk.keys})
        about = f"#{need.task.id} {need.text}" if need.task else need.text
        desk.say(f"{at + 1} of {len(needs)}: {about}{f' ({way})' if way else ''}", ink.NEED)

    def _go_to(self, need: Need) -> None:
        from muster.cockpit.views.agents import AgentsView
        from muster.cockpit.views.review import ReviewView

        desk = self.desk
        desk.marks.clear()  # the keys that it names are for this task
        view = desk.switch(
            "review" if need.kind == NeedKind.REVIEW else "board" if need.task else "agents"
        )
        if need.task:
            (view if isinstance(view, ReviewView) else desk.board).reveal(need.task)
        elif isinstance(view, AgentsView):
            view.search("")
            for member in reversed(desk.snapshot.members):
                if need.account == member.agent.account:
                    view.agents.cursor.seek(member.agent.name)

    def filter(self) -> None:
        words = {"output": "text to find", "agents": "agents' names", "stats": "words in the feed"}
        FilterBar(self.desk, words.get(self.desk.view.name, SYNTAX)).show()

    def output(self) -> None:
        from muster.cockpit.views.output import OutputView

        desk, task = self.desk, self.desk.view.task
        if desk.view.member:
            desk.view.open()
        elif task and all_runs(desk.snapshot.board.record(task)):
            desk.stack.append(OutputView(desk, task=task))
        else:
            raise Refusal(f"#{task.id} has had no runs" if task else "No task is selected")

    def palette(self) -> None:
        desk = self.desk
        actions = [
            Choice([(one.label, ink.TEXT)], self._keys(one.id), partial(desk.run, one))
            for one in ACTIONS
            if desk.applies(one) and one.group != "Move" and one.id != "palette"
        ]

        def offer(query: str) -> Iterator[Choice]:
            s = desk.snapshot.s
            named = s.board.find(query.strip()) if query.strip() else None
            closed = [task for task in s.board.tasks.values() if s.status(task) in CLOSED]
            yield from [self._task_choice(named)] if named else []
            yield from narrowed(actions, query)
            found = matching(s, s.open_tasks + closed, query)
            yield from (self._task_choice(task) for task in found if task is not named)

        Picker(desk, "Palette", "an action, or a task", offer).show()

    def _task_choice(self, task: Task) -> Choice:
        def open_it() -> None:
            self.desk.board.reveal(task)
            self.desk.view.open_task(task)

        return Choice(task_name(task), task.raw_status or "", open_it)

    def _keys(self, action: str) -> str:
        return " ".join(map(shown, self.desk.keys[action]))

    def help(self) -> None:
        Page(self.desk, f"Keys: {self.desk.view.name}", self._help_lines).show()

    def _help_lines(self, room: int) -> list[Line]:
        groups: list[list[Line]] = []
        applying = filter(self.desk.applies, ACTIONS)
        for group, actions in groupby(applying, lambda action: action.group):
            keyed = [(self._keys(one.id), one.label) for one in actions]
            keyed = [(keys.split()[0] if len(keys) > 9 else keys, what) for keys, what in keyed]
            size = max(len(keys) for keys, _ in keyed) + 2
            rows = [[(keys.ljust(size), ink.ACCENT), (what, ink.TEXT)] for keys, what in keyed]
            groups.append([[(group, ink.STRONG)], *rows, []])
        columns: list[list[Line]] = [[] for _ in range(max(1, room // _HELP_COLUMN))]
        for lines in groups:
            min(columns, key=len).extend(lines)
        each, gap = room // len(columns) - 1, (" ", ink.TEXT)
        return [
            [part for line in row for part in (*padded(line or [], each), gap)]
            for row in zip_longest(*columns)
        ][:-1]

    def next_theme(self) -> None:
        desk = self.desk
        name = THEMES[(THEMES.index(desk.theme.name) + 1) % len(THEMES)]
        theme = Theme(name, desk.app.colour_depth)
        if theme.name == desk.theme.name:
            raise Refusal("NO_COLOR is set, so there is only one theme")
        desk.theme = theme
        desk.app.surface.start_over()
        desk.changes.in_turn(
            partial(save_theme, theme.name), lambda _: desk.say(f"Theme: {theme.name}", ink.GOOD)
        )
