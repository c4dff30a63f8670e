"""The operator's answers to tasks that wait for a person."""

import random
import re
import time
from contextlib import suppress

from soak import journal, task_files
from soak.git_ import misdeeds
from soak.killing import Answer, command
from soak.site import Site

_REFUSALS = ("rewound", "broken", "changed", "running", "busy")
_ASK_WHY_AFTER = 10  # seconds in review with no run


class Tender:
    def __init__(self, site: Site, dealt: dict[str, str]) -> None:
        self.site, self.dealt = site, dealt
        self.killing: random.Random | None = site.dice("operator's kills")
        self._idle_since: dict[str, float] = {}

    def ask(self, *arguments: str) -> Answer:
        return command(self.site, self.killing, *arguments, refusals=_REFUSALS)

    def insist(self, *arguments: str) -> Answer:
        while (answer := self.ask(*arguments)).killed:
            pass
        return answer

    def tend(self) -> None:
        for path in sorted(self.site.board.glob("active/*.md")):
            with suppress(FileNotFoundError, task_files.Torn):  # the checks report a torn one
                task = task_files.read(path)
                if self.site.open_run(task.id):
                    self._idle_since.pop(task.id, None)
                elif task.hold:
                    self._free(task.id, task.hold)
                elif task.status == "review":
                    self._look_into(task.id)

    def _free(self, task: str, hold: str) -> None:
        """Only the journal can tell whether an `on_approved` that was cut short had its effect."""
        events = journal.read(str(self.site.folder))
        shipped = any(event[:2] == ("shipped", task) for event in events)
        # Any other hold on a task that has shipped is retried, and Muster must not ship it again.
        forced = shipped and hold.startswith(("on_approved failed", "stopped"))
        verb = ("move", task, "done", "--force") if forced else ("retry", task)
        self.site.record("answering", task, detail=hold)
        if self.ask(*verb).acknowledged:
            cause = " ".join(re.split(r"[:;,]| after | by ", hold)[0].split()[:5])
            self.site.count(f"holds ended: {cause} ({verb[0]})")
            self.site.record("freed", task, detail=hold)

    def _look_into(self, task: str) -> None:
        now, edited = time.monotonic(), self.dealt[task] in misdeeds.IN_REVIEW
        if not edited and now - self._idle_since.setdefault(task, now) < _ASK_WHY_AFTER:
            return
        self._idle_since[task] = now
        if self.ask("why", task).data.get("code") == "changed":
            if not edited:
                self.site.record("error", detail=f"task {task} is `changed`, but nobody changed it")
            self.ask("submit", task)
