"""The Review view: the queue beside the evidence."""

from typing import TYPE_CHECKING, NamedTuple

from muster.cockpit.changes import Outcome
from muster.cockpit.draw import ink
from muster.cockpit.draw.canvas import Area
from muster.cockpit.draw.panes import Cursor, Pager, box, empty_state
from muster.cockpit.draw.text import Line, age
from muster.cockpit.filtering import matching
from muster.cockpit.views import evidence
from muster.cockpit.views.base import Refusal, View
from muster.cockpit.views.cards import since, standing, task_name
from muster.model.task import Task
from muster.operations.evidence import Evidence, gather

if TYPE_CHECKING:
    from muster.cockpit.desk import Desk

_THREE_PANES, _TWO_PANES = 130, 70


class _Read(NamedTuple):
    evidence: Evidence
    work: evidence.Work


class ReviewView(View):
    name = "review"

    def __init__(self, desk: "Desk") -> None:
        super().__init__(desk)
        self.queue: Cursor[Task] = Cursor(lambda task: task.key)
        self.case, self.work = Pager(), Pager()
        self.panes = [self.queue]
        self._seen: tuple[str, str] | None = None  # the key and fingerprint of what was drawn
        self._starts: list[int] = []
        self._refusals = 0

    def rebuild(self) -> None:
        s = self.snapshot.s
        yours = {task.path for task in s.awaiting_person}
        tasks = sorted((task for task, _ in s.in_review), key=lambda task: task.path not in yours)
        self.queue.show(matching(s, tasks, self.query))

    def reveal(self, task: Task) -> None:
        self.search("")
        self.queue.seek(task.key)

    @property
    def task(self) -> Task | None:
        return self.queue.item

    def hints(self) -> list[str]:
        return ["approve", "reject", "page_down", "later", "pane", "open", "comment", "output"]

    def evidence_seen(self, task: Task) -> str | None:
        if self._seen and self._seen[0] == task.key:
            return self._seen[1]
        if task is self.task:
            raise Refusal(f"The evidence for #{task.id} is not on screen yet")
        return None

    def judged(self, outcome: Outcome) -> None:
        """Move on to the next that needs a person or, after a refusal, read the work again."""
        self.sync()
        if outcome.refused:
            self._refusals += 1
            self._seen = None
        elif self.task not in self.snapshot.s.awaiting_person:
            self.queue.go(0)

    def turn_page(self, step: int) -> None:
        pane = self.case if self.focus is self.case else self.work
        pane.move(step * pane.page)

    def skip(self, step: int) -> None:
        ahead = [start for start in self._starts if (start - self.work.top) * step > 0]
        if not ahead and step > 0:
            raise Refusal("There is no later file")
        self.work.top = min(ahead) if step > 0 else max(ahead, default=0)

    def draw(self, area: Area) -> None:
        task = self.task
        if task is None:
            self.panes, self._seen = [self.queue], None
            headline = "Nothing in review matches" if self.query else "Nothing waits for review"
            advice = "Work that an agent hands in shows here, beside its evidence."
            return empty_state(box(area, "Review", lit=True), headline, advice)
        three = area.width >= _THREE_PANES
        self.panes = [self.queue, self.case, self.work] if three else [self.queue, self.work]
        if area.width >= _TWO_PANES:
            left, rest = area.split_left(max(26, area.width // 5))
        else:
            left, rest = area.split_top(2 + min(len(self.queue.items), area.height // 5))
        self._draw_queue(left, roomy=area.width >= _TWO_PANES)
        middle, right = rest.split_left(rest.width * 3 // 8 if three else 0)
        read = self._read(task, right.width - 4)
        if not self._seen or self._seen[0] != task.key:
            self.case.top = self.work.top = 0
        self._seen = (task.key, read.evidence.fingerprint) if read else None
        room = (middle if three else right).width - 4
        case = evidence.case(self.snapshot, task, read.evidence, room) if read else []
        before: list[Line] = [] if three or not read else [*case, [("Changes", ink.HEADING)]]
        self._starts = [len(before) + start for start in read.work.starts] if read else []
        if three:
            self.case.draw(self.pane_box(middle, self.case, f"#{task.id}"), case)
        files = read.evidence.files if read else []
        added, removed = sum(f.added or 0 for f in files), sum(f.removed or 0 for f in files)
        note = evidence.tally(added, removed) if files else None
        inside = self.pane_box(right, self.work, "Changes" if three else f"#{task.id}", note)
        return self.work.draw(inside, before + read.work.lines if read else [])

    def _read(self, task: Task, room: int) -> _Read | None:
        store, board = self.desk.store, self.snapshot.board

        def read() -> _Read:
            found = gather(store, board, task)
            return _Read(found, evidence.work(found, room))

        key = ("evidence", task.key, self._refusals)
        return self.desk.lookups.get(key, (task.stamp, board.record(task), room), read)

    def _draw_queue(self, area: Area, *, roomy: bool) -> None:
        snapshot = self.snapshot
        inside = self.pane_box(area, self.queue, f"Queue {len(self.queue.items)}")
        rows = self.queue.rows(
            inside, height=3 if roomy else 1, lit=self.focus is self.queue, trace=True
        )
        for row, task in rows:
            mark = [("◆ ", ink.NEED)] * (task.key in self.desk.marks)
            row.write(0, 0, [*mark, *task_name(task)])
            waited = [(age(snapshot.now - since(snapshot, task)), ink.MUTED)]
            edge = row.write_right(1, waited) - 1 if row.width > 24 else row.width
            row.part(0, 1, edge).write(0, 0, [standing(snapshot, task)])
