"""The desk, with the tasks that the work proposes. On a small screen they take the diff's place."""

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.widget import Widget

from muster.cockpit import ink
from muster.cockpit.lines import case
from muster.cockpit.scene import OpenTask, Refusal, Scene, Selection
from muster.cockpit.screens.desk import Desk
from muster.cockpit.screens.view import Hint
from muster.cockpit.text import fit, hint, joined, line, rule
from muster.cockpit.widgets.proposals import Proposals
from muster.model.text import count
from muster.store.store import Store

_ROOM_FOR_BOTH = 36  # rows


class PlanDesk(Desk):
    def __init__(self, store: Store, scene: Scene, tab: str = "") -> None:
        super().__init__(store, scene, tab)
        self.plan = Proposals(store, scene)
        self.plan.rows.head = self._above_the_tree
        self._has_plan = False

    def body(self) -> ComposeResult:
        yield Vertical(*self.side, id="side")
        yield Vertical(self.plan, self.diff, id="work")

    @property
    def in_plan(self) -> bool:
        return self.focused is self.plan.rows

    def panes(self) -> Sequence[Widget]:
        panes = list(super().panes())
        if self._has_plan and self.diff in panes:
            panes.insert(panes.index(self.diff), self.plan.rows)
        return panes

    def hints(self) -> Sequence[Hint]:
        if self.in_plan:
            task, verdicts = self.selected, []
            if task and task in self.snapshot.s.awaiting_person:
                verdicts = [("approve", f"approve #{task.id}"), ("reject", f"reject #{task.id}")]
            changes: list[Hint] = ["edit", ("archive", "drop"), "assign", "raise", "due"]
            return [*verdicts, *changes, "page_down", "open", "undo", ("pane", "diff")]
        own = super().hints()
        if self._has_plan and self.focused is self.home is not self.diff:
            return [("pane", "proposals") if one == ("pane", "diff") else one for one in own]
        return own

    def selection(self, typed_at: float) -> Selection:
        chosen = super().selection(typed_at)
        return chosen._replace(in_plan=self.in_plan, proposal=self.plan.selected)

    def rebuild(self) -> None:
        task, before = self.selected, self.plan.planner
        self.plan.show(self.scene, task)
        # An emptied tree keeps the keys, or one `d` too many would archive the hand-in.
        emptied = self.in_plan and task and before and task.key == before.key
        self._has_plan = bool(self.plan.rows.items or emptied)
        super().rebuild()

    def update_footer(self) -> None:
        self.plan.follow_cursor()  # as this follows every key
        super().update_footer()

    def on_descendant_focus(self) -> None:
        self.plan.follow_cursor()

    # The panes

    @property
    def _files(self) -> int:
        return len(self.diff.sheet.files) if self.diff.sheet else 0

    def _arrange(self, focus: Widget | None) -> None:
        super()._arrange(focus)
        reading = focus in (self.diff, self.files)
        both = self._files > 0 and self.app.size.height >= _ROOM_FOR_BOTH
        self.plan.display = self._has_plan and (both or not reading)
        self.diff.display = both or not self.plan.display
        if focus is self.plan.rows and not self.has_class("-wide") and self.home.parent:
            self.home.parent.display = self.home is self.diff  # the text needs the queue's rows

    def _show_files(self) -> None:
        super()._show_files()
        if self._has_plan:
            self._arrange(self.focused)
            self.plan.rows.show(self.plan.rows.items)

    def _above_the_tree(self, room: int) -> list[Content]:
        if self.selected is None:
            return []
        changes = self.diff.sheet.changes if self.diff.sheet else None
        rows = case.brief(self.scene, self.selected, changes, room)[:3]
        if self._files and not self.diff.display:
            also = line((f"It also changes {count(self._files, 'file')}", ink.WARN))
            rows.append(fit(joined([also, hint(self.scene.key_for("later"), "shows them")]), room))
        elif changes and changes.hand_in and not self.case.display:
            rows += case.note_line(changes.hand_in, room)
        return [*rows, rule(room)] if self.app.size.height >= _ROOM_FOR_BOTH else rows

    def _brief(self, room: int) -> list[Content]:
        if not self._has_plan:
            return super()._brief(room)
        if self.plan.display:
            return []
        proposes = line((f"◇ Proposes {count(len(self.plan.rows.items), 'task')}", ink.HEADING))
        way = hint(self.scene.key_for("pane_back"), "shows them")
        return [*super()._brief(room), fit(joined([proposes, way]), room)]

    # Keys

    def turn_page(self, step: int) -> None:
        if self.in_plan or (self.focused is self.home and not self.diff.display):
            self.plan.text.turn_page(step)
        else:
            super().turn_page(step)

    def move_across(self, step: int) -> None:
        if step > 0 and self._has_plan and self.focused is self.home is not self.diff:
            self.focus_pane(self.plan.rows)
        else:
            super().move_across(step)

    def do_later(self) -> None:
        if self.diff.display:
            super().do_later()
        else:
            self._into_diff()

    def do_open(self) -> None:
        if not self.in_plan:
            super().do_open()
        elif self.plan.selected:
            self.post_message(OpenTask(self.plan.selected))
        else:
            raise Refusal("There is nothing to open here")
