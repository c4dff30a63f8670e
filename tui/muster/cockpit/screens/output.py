"""One agent, or one task, zoomed: its output to scroll, follow and search, and its earlier runs."""

from collections.abc import Sequence
from functools import partial

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.widget import Widget

from muster.cockpit import ink
from muster.cockpit.actions import Action
from muster.cockpit.lines import facts, spending
from muster.cockpit.lines.agents import Portrait
from muster.cockpit.lines.cards import task_name
from muster.cockpit.live.logs import Logs
from muster.cockpit.live.snapshot import Member
from muster.cockpit.live.team import Outlook, outlook
from muster.cockpit.scene import OpenOutput, OpenTask, Refusal, Scene
from muster.cockpit.screens.view import Hint, View
from muster.cockpit.text import BLANK, first_that_fits, fit, joined, line, rule, spread
from muster.cockpit.widgets.log_view import LogView
from muster.cockpit.widgets.rows import Page, RowList
from muster.model.record import Run, RunKind
from muster.model.task import Task
from muster.store.runs import all_runs
from muster.store.store import Store

_SIDE_BY_SIDE = 100
_SILENT = {
    RunKind.PULLED: "Done outside Muster, so only its cost is known",
    RunKind.TAKE: "A take-over leaves no output here",
}


class OutputView(View):
    VIEW = "output"
    placeholder = "text to find"

    def __init__(self, store: Store, scene: Scene, tab: str, of: OpenOutput) -> None:
        super().__init__(store, scene, tab)
        self.agent, self.only = of.agent, of.task
        self.logs = Logs(store, whole=True)
        self.output, self.notes = LogView(), Page(id="notes")
        self.output.head = self._head
        # Each with its task's key.
        self.runs = RowList[tuple[str, Run]](self._run_line, lambda one: one[1].id, id="runs")
        self.runs.wanted = of.run and of.run.id
        self.queue = Page(id="upcoming", can_focus=False)
        self.queue.caption("Queue")
        self._outlook: Outlook | None = None
        self._shown_run = ""

    def body(self) -> ComposeResult:
        yield from (self.output, self.notes)
        yield Vertical(self.runs, self.queue, id="side")

    def on_mount(self) -> None:
        self.run_worker(self.logs.follow(lambda: self.is_current, self._show_log))

    def panes(self) -> Sequence[Widget]:
        return [one for one in (self.output, self.notes, self.runs) if one.display]

    @property
    def member(self) -> Member | None:
        return next((one for one in self.snapshot.members if one.agent.name == self.agent), None)

    @property
    def selected(self) -> Task | None:
        if self.only:
            return self.snapshot.current(self.only)
        if self.runs.item is None:
            return self.member.task if self.member else None
        board, (key, run) = self.snapshot.board, self.runs.item
        task = board.by_key.get(key)  # unless another has taken its id
        return (
            task if task and any(one.id == run.id for one in all_runs(board.record(task))) else None
        )

    def hints(self) -> Sequence[Hint]:
        pausing = ["pause_agent"] if self.member else []
        finding = ["next_match"] if self.searched else []
        return [
            "back",
            *finding,
            "filter",
            "follow",
            "earlier",
            "stop",
            *pausing,
            "comment",
            "diff",
        ]

    async def ready_for(self, action: Action) -> None:
        await self.logs.loaded()

    def rebuild(self) -> None:
        snapshot, member, wide = self.snapshot, self.member, self.app.size.width >= _SIDE_BY_SIDE
        if self.only:
            found = [(self.only.key, run) for run in all_runs(snapshot.board.record(self.only))]
        else:
            records = snapshot.board.records.items()
            found = [(key, run) for key, one in records for run in all_runs(one)]
            found = [one for one in found if one[1].agent == self.agent]
            found = [one for one in found if one[1].kind != RunKind.PULLED]
            found = [one for one in found if snapshot.shows_id(one[0])]
        newest = self.runs.items and self.runs.index == 0 and self.output.following
        self.runs.show(sorted(found, key=lambda one: -one[1].started))
        if newest and self.is_active:
            self.runs.go(0)
        self.runs.caption(f"Runs {len(found)}")
        self.set_class(wide, "-wide")
        self.runs.display, self.queue.display = wide and bool(found), bool(member)
        self.notes.display = bool(member and member.agent.pulls and not found)
        self.output.display = not self.notes.display
        if member:
            read = partial(outlook, snapshot, member, self.store.log_path)
            self.lookups.ask("outlook", snapshot, read, self._keep)
            self._show_member(Portrait(snapshot, member, self._outlook, None))
        self._show_log()

    def _keep(self, found: Outlook) -> None:
        self._outlook = found
        self.rebuild()

    def _show_member(self, portrait: Portrait) -> None:
        waiting = [task_name(task) for task in portrait.outlook.queue] if portrait.outlook else []
        self.queue.show(waiting or [line(("Nothing is ready", ink.MUTED))])
        self.notes.caption(self.agent, portrait.state())
        self.notes.show([portrait.headline(), portrait.doings])

    def on_rows_moved(self) -> None:
        self._show_log()

    def _show_log(self) -> None:
        pane = self.output
        if self.runs.item is None:
            pane.empty = ("No runs yet", "")
            pane.caption(self.agent)
            pane.show([])
            return
        run = self.runs.item[1]
        if run.id != self._shown_run:
            self._shown_run, pane.following, pane.match = run.id, True, None
            pane.take([], self.searched)
        if log := self.logs.shown.get(run.id):
            log.paused = log.loaded and not pane.following
        self.logs.watch([run])
        log = self.logs.shown[run.id]
        nothing = _SILENT.get(run.kind, "No output was kept" if run.ended else "No output yet")
        pane.empty = (nothing, run.cause) if log.loaded else ("", "")
        pane.take(pane.items if log.paused and pane.items else log.lines, self.searched)
        pane.caption(run.agent or run.kind, self._note(run))
        pane.settle()

    def _note(self, run: Run) -> Content:
        pane, runs = self.output, len(self.runs.items)
        place = f"{pane.matches.index(pane.match) + 1} of " if pane.match in pane.matches else ""
        found = line((f"{place}{len(pane.matches)} matching", ink.WARN)) if self.searched else BLANK
        mode = line(("following", ink.GOOD) if pane.following else ("not following", ink.WARN))
        number = line((f"run {runs - self.runs.index} of {runs}", ink.MUTED))
        notes = [found, BLANK if run.ended else mode, number]
        return first_that_fits(self.app.size.width // 2, joined(notes), joined(notes[:2]), found)

    def _head(self, room: int) -> list[Content]:
        if self.runs.item is None:
            return []
        name = task_name(self.selected) if self.selected else BLANK
        run = self.runs.item[1]
        cost = line((spending.of_run(self.snapshot.board, run), ink.MUTED))
        return [spread(name, joined([cost, line(facts.outcome(run))]), room), rule(room)]

    def _run_line(self, one: tuple[str, Run], room: int) -> list[Content]:
        task = self.snapshot.board.by_key.get(one[0])
        about = "" if self.only else f"#{task.id if task else one[0]}"
        return [fit(facts.run_line(self.snapshot, task, one[1], about), room)]

    def search(self, query: str) -> None:
        self.output.match = None
        super().search(query)
        if self.output.matches:
            self._find(0)

    def _find(self, step: int) -> None:
        pane, found = self.output, self.output.matches
        if not found:
            start = f"{self.scene.key_for('filter')} starts a search"
            raise Refusal("Nothing in this run matches" if self.searched else start)
        at = found.index(pane.match) + step if pane.match in found else -1
        pane.show_match(found[at % len(found)])
        self._show_log()

    def _skip(self, step: int) -> None:
        if not 0 <= self.runs.index - step < len(self.runs.items):
            raise Refusal(f"There is no {'later' if step > 0 else 'earlier'} run")
        self.runs.move(-step)
        self._show_log()

    def do_next_match(self) -> None:
        self._find(1)

    def do_previous_match(self) -> None:
        self._find(-1)

    def do_later(self) -> None:
        self._skip(1)

    def do_earlier(self) -> None:
        self._skip(-1)

    def do_follow(self) -> None:
        self.output.following = not self.output.following
        self._show_log()

    def do_open(self) -> None:
        if self.selected is None:
            raise Refusal("There is no task to open")
        self.post_message(OpenTask(self.selected))
