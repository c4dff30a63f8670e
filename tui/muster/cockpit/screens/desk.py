"""The review desk: one task's diff, with its files and the case for it."""

from collections.abc import Sequence
from functools import partial
from math import inf
from time import monotonic

from textual.content import Content
from textual.widget import Widget

from muster.cockpit import ink
from muster.cockpit.actions import TABS, Action
from muster.cockpit.lines import case
from muster.cockpit.live.memory import name_of
from muster.cockpit.scene import TIME_TO_NOTICE, Act, Refusal, Say, Scene, Selection
from muster.cockpit.screens.view import Hint, View
from muster.cockpit.sheet.paint import file_line, tally
from muster.cockpit.sheet.rows import Gap, Head
from muster.cockpit.sheet.sheet import Sheet
from muster.cockpit.sheet.work import Reviewer, Work
from muster.cockpit.text import joined, line
from muster.cockpit.widgets.diff_view import DiffPane
from muster.cockpit.widgets.rows import Page, RowList
from muster.store.store import Store

_WIDE = 130
_ROOMY = 10  # rows; a shorter diff has only its title above it
_LIVE_SECONDS, _SEALED_SECONDS = 5, 60
_NO_DIFF = "No diff and no files. Outside git, an author names them with `submit --artifact`."


class Desk(View):
    CSS_PATH = "desk.tcss"

    def __init__(self, store: Store, scene: Scene, tab: str = "") -> None:
        super().__init__(store, scene, tab)
        self.diff, self.case = DiffPane(), Page(id="case")
        self.files = RowList[int](self._file_line, int, id="files")
        self.diff.head = self._brief
        self.case.caption("The case")
        self.side: list[Widget] = [self.files, self.case]
        self.home: Widget = self.diff  # where the keys start
        self.asked = True  # the operator chose the work that comes up next
        self._work: Work | None = None
        self._readable_from = self._read_at = inf
        self._stamp: object = None
        self._reviewer = Reviewer(store)
        self._looks = self._listed = 0

    def on_mount(self) -> None:
        self.set_interval(_LIVE_SECONDS, self._look_again)

    def panes(self) -> Sequence[Widget]:
        others: list[Widget] = [self.diff, self.files, self.case] if self.selected else []
        return list(dict.fromkeys([self.home, *others]))

    @property
    def in_files(self) -> bool:
        return self.focused in (self.diff, self.files)

    def hints(self) -> Sequence[Hint]:
        judging = ["approve", "reject"] if self.selected in self.snapshot.s.awaiting_person else []
        if not self.in_files:
            pane = ("pane", "diff" if self.focused is self.home else "")
            rest = ("page_down", "later", "zoom", "open", "comment", "output", "shell")
            return [*judging, pane, *rest]
        row = self.diff.item
        if self.diff.selected_from is not None:
            return ["comment", ("back", "cancel")]
        here: list[Hint] = ["next_match"] if self.diff.searched else []
        here += [("open", "unfold")] if isinstance(row, Gap) or self._on_folded_file() else []
        here += ["later", "next_hunk", "viewed", "select", ("filter", "search"), "context"]
        return [*judging, "comment", *here, "edit", "zoom", "pane", "shell"]

    def _on_folded_file(self) -> bool:
        row, sheet = self.diff.item, self.diff.sheet
        return bool(sheet and isinstance(row, Head) and sheet.is_folded(row.file))

    def selection(self, typed_at: float) -> Selection:
        chosen, sheet = super().selection(typed_at), self.diff.sheet
        return chosen._replace(
            seen=sheet.changes.fingerprint if sheet else None,
            unseen=typed_at < self._readable_from or not (sheet and sheet.changes.fingerprint),
            spot=self.diff.spot(whole_file=self.focused is self.files) if self.in_files else None,
        )

    async def ready_for(self, action: Action) -> None:
        sheet = self.diff.sheet  # live work is read again and again, and no key waits for that
        if not (sheet and sheet.changes.live) and action.id not in (*TABS, "next_need"):
            await self.lookups.answered("changes")
        if action.id == "approve" and monotonic() < self._readable_from < inf:
            self._readable_from = monotonic() + TIME_TO_NOTICE  # the key may be held down

    # Reading the work

    def _look_again(self) -> None:
        """Nothing tells the cockpit of an edit in a task's folder, or of a commit."""
        changes = self.diff.sheet and self.diff.sheet.changes
        due = changes and changes.fingerprint and monotonic() - self._read_at > _SEALED_SECONDS
        if self.is_current and changes and (changes.live or due):
            self._looks += 1
            self.rebuild()

    def rebuild(self) -> None:
        task, board = self.selected, self.snapshot.board
        self._arrange(self.focused)
        if self._work and (task is None or name_of(task) != self._work.name):
            self._show(None)
        self.asked &= self._work is None
        if task:
            if task.stamp != self._stamp:  # as it does when a selection has become a note
                self._stamp, self.diff.selected_from = task.stamp, None
            reading = self._reviewer.reading(board, task)
            subject = (name_of(task), task.stamp, board.record(task), reading.whole)
            read = partial(self._reviewer.read, board, task, lambda: self.diff.split)
            self.lookups.ask("changes", (subject, self.scene.doubts, self._looks), read, self._keep)
        self._show_case()
        self.diff.settle()

    def _keep(self, work: Work) -> None:
        self._read_at = monotonic()
        selecting = work.sheet.changes.live and self.diff.selected_from is not None
        if self.selected and name_of(self.selected) == work.name and not selecting:
            if self.diff.sheet and self.diff.sheet.changes == work.sheet.changes:
                work = work._replace(sheet=self.diff.sheet)
            self._show(work)

    def _show(self, work: Work | None) -> None:
        before, sheet, self._work = self.diff.sheet, work.sheet if work else None, work
        if sheet is None:
            self._readable_from, self._looks = inf, self._looks + 1
        elif not before or before.changes.fingerprint != sheet.changes.fingerprint:
            self._readable_from = monotonic() + (0 if self.asked else TIME_TO_NOTICE)
        self.asked &= sheet is None
        if sheet is not before:
            self.diff.empty = self._nothing(sheet) if sheet else ("", "")
            self.diff.take(sheet)
            self._show_files()
        self._show_case()
        self.update_footer()

    def _nothing(self, sheet: Sheet) -> tuple[str, str]:
        if sheet.changes.since:
            whole = f"{self.scene.key_for('whole')} shows the whole diff."
            return "Nothing has changed since your verdict", whole
        return ("No changes yet", "") if sheet.changes.live else ("Nothing to show", _NO_DIFF)

    # The panes

    def _arrange(self, focus: Widget | None) -> None:
        """Where it is narrow, one side pane shows at a time."""
        wide = self.app.size.width >= _WIDE
        self.set_class(wide, "-wide")
        shown = self.panes() if wide else [focus if focus in self.side else self.home]
        for pane in self.side:
            pane.display = pane in shown
            if pane.parent:
                pane.parent.display = any(one in shown for one in self.side)

    def focus_pane(self, pane: Widget) -> None:
        self._arrange(pane)
        super().focus_pane(pane)

    def on_descendant_focus(self) -> None:
        self._arrange(self.focused)

    def _brief(self, room: int) -> list[Content]:
        if self.selected is None:
            return []
        changes = self.diff.sheet.changes if self.diff.sheet else None
        rows = case.brief(self.scene, self.selected, changes, room)
        if not self.case.display and changes and changes.hand_in:
            rows += case.note_line(changes.hand_in, room)
        return rows if self.diff.size.height >= _ROOMY else rows[:1]

    def _file_line(self, number: int, room: int) -> list[Content]:
        return [file_line(self.diff.sheet, number, room)] if self.diff.sheet else []

    def _show_files(self) -> None:
        sheet = self.diff.sheet
        files = sheet.files if sheet else []
        sums = tally(sum(one.added or 0 for one in files), sum(one.removed or 0 for one in files))
        viewed = sum(map(sheet.is_viewed, files)) if sheet else 0
        progress = line((f"{viewed} viewed" if viewed else "", ink.MUTED))
        self.files.caption(f"Files {len(files)}", joined([progress, sums]))
        self.files.show(range(len(files)))
        self._listed = self.files.index

    def _show_case(self) -> None:
        task, work = self.selected, self._work
        if task and work:
            handed = work.sheet.changes.hand_in
            self.case.show([partial(case.in_full, self.snapshot, task, handed, work.done_when)])
        else:
            self.case.show([])

    def _keep_in_step(self) -> None:
        """Whichever has moved, the list of files or the diff, the other follows."""
        if self.files.index != self._listed:
            self.diff.go_to_file(self.files.index)
        elif self.files.index != (self.diff.file_number or 0):
            self.files.go(self.diff.file_number or 0)
        self._listed = self.files.index

    def update_footer(self) -> None:
        self._keep_in_step()  # as this follows every key
        super().update_footer()

    def on_rows_moved(self) -> None:
        self.update_footer()

    # Keys

    def _into_diff(self) -> DiffPane:
        """The list of files keeps the keys, since it shows where the diff is."""
        if self.selected is None:
            raise Refusal("No task is selected")
        if not self.in_files:
            self.focus_pane(self.diff)
        return self.diff

    @property
    def shown_search(self) -> str:
        query = self.diff.searched
        return f"{query} (not found)" if query and not self.diff.matches else query

    def search(self, query: str) -> None:
        self.diff.search(query)
        self.update_footer()

    def do_filter(self) -> None:
        self.placeholder = "text to find in the changes"
        if self.focused is not self.diff:
            self.focus_pane(self.diff)
        self.search("")
        super().do_filter()

    def step_back(self) -> bool:
        if self.diff.selected_from is None:
            return super().step_back()
        self.diff.select(False)
        return True

    def turn_page(self, step: int) -> None:
        (self.diff.turn_page if self.focused is self.home else super().turn_page)(step)

    def move_across(self, step: int) -> None:
        diff = self.diff
        if self.focused is diff and diff.has_two_sides and diff.old_side != (step < 0):
            diff.old_side = step < 0
            diff.repaint()
        elif self.selected:
            self.focus_pane(diff if step > 0 else self.side[0])

    def do_zoom(self) -> None:
        if not self.maximized and self.focused is self.home:
            self._into_diff()
        super().do_zoom()

    def do_open(self) -> None:
        if self.focused is self.files:
            self.focus_pane(self.diff)
            if self._on_folded_file():
                self.diff.unfold()
        elif self.focused is not self.diff:
            super().do_open()
        elif not self.diff.unfold():
            self.post_message(Act("comment"))

    def do_later(self) -> None:
        self._into_diff().next_file(1)

    def do_earlier(self) -> None:
        self._into_diff().next_file(-1)

    def do_next_hunk(self) -> None:
        self._into_diff().next_change(1)

    def do_previous_hunk(self) -> None:
        self._into_diff().next_change(-1)

    def _next_match(self, step: int) -> None:
        if not self.diff.searched:
            raise Refusal(f"{self.scene.key_for('filter')} in the diff starts a search")
        self._into_diff().next_match(step)

    def do_next_match(self) -> None:
        self._next_match(1)

    def do_previous_match(self) -> None:
        self._next_match(-1)

    def do_context(self) -> None:
        self._into_diff().more_context()

    def do_source(self) -> None:
        self._into_diff().toggle_source()

    def do_split(self) -> None:
        self.diff.toggle_split()

    def do_select(self) -> None:
        self.focus_pane(self._into_diff())
        self.diff.select(self.diff.selected_from is None)

    def do_whole(self) -> None:
        sheet = self.diff.sheet
        if not (sheet and sheet.changes.judged):
            raise Refusal("This is the whole diff: you gave no verdict on an earlier revision")
        sheet.reading.whole ^= True
        sheet.reading.revealed.clear()
        self.asked = True
        self._show(None)
        self.rebuild()

    def do_viewed(self) -> None:
        """And go on to the next file that is not."""
        diff, number = self._into_diff(), self.diff.file_number or 0
        if not (self._work and (files := (sheet := self._work.sheet).files)):
            raise Refusal("There are no changes here")
        file, viewed = files[number], not sheet.is_viewed(files[number])
        self._reviewer.mark_viewed(self._work, file, viewed)
        diff.fold(number, viewed)
        self._show_files()
        ahead = [*range(number, len(files)), *range(number)]
        if left := [one for one in ahead if not sheet.is_viewed(files[one])]:
            diff.go_to_file(left[0])
        else:
            self.post_message(Say("Every file is viewed", ink.GOOD))
