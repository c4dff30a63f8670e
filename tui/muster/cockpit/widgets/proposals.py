"""The tasks that a hand-in proposes: their tree, and the text of the one under the cursor."""

from functools import partial

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.geometry import Size

from muster.cockpit import ink
from muster.cockpit.lines import markdown, plans
from muster.cockpit.lookups import Lookups
from muster.cockpit.scene import Scene
from muster.cockpit.text import hint, joined, line, wrap
from muster.cockpit.widgets.rows import Block, Page, RowList
from muster.model.task import Task
from muster.model.text import count
from muster.rules.outline import Row, tree
from muster.store.store import Store


def _text_of(store: Store, task: Task) -> list[Block]:
    pieces = markdown.pieces(store.body(task))
    return [partial(markdown.draw, piece) for piece in markdown.untitled(pieces, task.title)]


class _Tree(RowList[Row]):
    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return max(3, len(self.items)) + (len(self.head(width - 2)) if self.head else 0)


class Proposals(Vertical):
    def __init__(self, store: Store, scene: Scene) -> None:
        super().__init__(id="plan")
        self._store, self._scene, self._lookups = store, scene, Lookups(self)
        self.rows = _Tree(self._row, lambda row: row.task.key, id="proposals")
        self.rows.trace = False  # from the queue, `d` would seem to be for a proposal
        self.text = Page(id="proposal", can_focus=False)
        self.planner: Task | None = None
        self.display = False
        self._shown: Task | None = None

    def compose(self) -> ComposeResult:
        yield from (self.rows, self.text)

    @property
    def selected(self) -> Task | None:
        return self.rows.item.task if self.rows.item else None

    def show(self, scene: Scene, planner: Task | None) -> None:
        if (planner and planner.key) != (self.planner and self.planner.key):
            self.rows.index, self.rows.top, self.rows.wanted = 0, (0, 0), None
        self._scene, self.planner = scene, planner
        self.rows.empty = (f"All are dropped; {scene.key_for('undo')} brings the last back", "")
        self.rows.show(tree(scene.snapshot.board.proposals(planner)) if planner else [])
        self.follow_cursor()

    def _row(self, row: Row, room: int) -> list[Content]:
        project = self.planner.project if self.planner else None
        return [plans.tree_row(row, self._scene.snapshot, project, room)]

    def follow_cursor(self) -> None:
        scene, task, before = self._scene, self.selected, self._shown
        if scene.read_only:
            keys = [] if self.rows.lit else [("pane", "to read each")]
        elif self.rows.lit:
            keys = [("edit", "edit"), ("archive", "drop")]
        else:
            keys = [("pane", "to edit or drop")]
        title = line((f"◇ Proposes {count(len(self.rows.items), 'task')}", ink.HEADING))
        self.rows.caption(title, joined(hint(scene.key_for(name), word) for name, word in keys))
        if task is before:
            return
        self._shown = task
        if not (task and before and task.key == before.key):
            self.text.top, self.text.empty = (0, 0), ("", "")
            self.text.show([])
        self.text.caption(f"#{task.id} {task.title}" if task else "")
        if task:
            read = partial(_text_of, self._store, task)
            self._lookups.ask("text", object(), read, partial(self._keep, task))

    def _keep(self, task: Task, blocks: list[Block]) -> None:
        if task is self._shown:
            self.text.show(blocks or [partial(wrap, ("No description", ink.MUTED))])
