"""The operator: commands and hand edits, one after another, mostly on tasks that are in motion."""

import itertools
import random
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from soak import editor, task_files
from soak.agent import DOOMED
from soak.journal import NOTHING
from soak.killing import command
from soak.site import Site

_HOLD_LINE = r"(?m)^blocked:.*\n"


class Hold(NamedTuple):
    verb: str  # block, stop or hand
    acknowledged: bool


class Operator:
    def __init__(self, site: Site, ids: list[str]) -> None:
        self.site, self.ids = site, ids
        self.dice = site.dice("operator")
        self.killing: random.Random | None = site.dice("operator's kills")
        self.holds: dict[str, Hold] = {}
        self.permanent: set[str] = set()
        self._additions_left = len(ids) // 10
        self._numbers = itertools.count(1)

    def steer(self, calm: threading.Event) -> None:
        deeds = {
            self.note: 3,
            self.prioritise: 2,
            self.block: 2,
            self.stop: 1.5,
            self.add: 1.5,
            self.retry: 1,
            self.note_by_hand: 4,
            self.prioritise_by_hand: 2,
            self.block_by_hand: 2,
        }
        while not calm.wait(self.dice.uniform(0, 0.1)):
            if self.holds and self.dice.random() < len(self.holds) / 15:
                self.free(self.dice.choice(list(self.holds)))
            else:
                self.dice.choices(list(deeds), list(deeds.values()))[0](self._pick())

    def _pick(self) -> str:
        recent = []
        with suppress(FileNotFoundError):
            runs = sorted(path.name for path in (self.site.board / ".muster/runs").iterdir())
            recent = [name.split("-")[3] for name in runs[-10:]]
        return self.dice.choice(recent if recent and self.dice.random() < 0.7 else self.ids)

    def _token(self) -> str:
        return f"<operator-{next(self._numbers)}>"

    def _ask(self, *arguments: str) -> bool:
        return command(self.site, self.killing, *arguments).acknowledged

    # Changes

    def note(self, task: str) -> None:
        token = self._token()
        if self._ask("note", task, token):
            self.site.record("noted", task, detail=token)

    def note_by_hand(self, task: str) -> None:
        token, last = self._token(), task_files.LAST_LINE
        if editor.edit(
            self.site, task, lambda text: text.replace(last, f"{token}\n{last}"), _has(token)
        ):
            self.site.record("noted", task, detail=token)

    def prioritise(self, task: str) -> None:
        priority = self.dice.choice(task_files.PRIORITIES)
        self.site.record("prioritising", task, detail=priority)
        if self._ask("edit", task, "--priority", priority):
            self.site.record("priority", task, detail=priority)

    def prioritise_by_hand(self, task: str) -> None:
        priority = self.dice.choice(task_files.PRIORITIES)
        line = f"priority: {priority}"
        if editor.edit(
            self.site, task, lambda text: re.sub("(?m)^priority:.*", line, text), _has(line)
        ):
            self.site.record("priority", task, detail=priority)

    def add(self, near: str) -> None:
        if not self._additions_left:
            return
        self._additions_left -= 1
        needs = task_files.random_needs(self.dice, self.ids[: int(near)])
        options = ["--body", task_files.body(needs), "--priority", "medium"]
        options += ["--depends-on", ",".join(needs)] if needs else []
        answer = command(self.site, self.killing, "add", "Added later", *options)
        if answer.acknowledged:
            self.site.record("added", answer.data["id"], detail=" ".join(needs))
            self.ids.append(answer.data["id"])

    # Holds

    def block(self, task: str) -> None:
        self._hold(task, "block", "wait for me")

    def stop(self, task: str) -> None:
        self._hold(task, "stop")

    def _hold(self, task: str, verb: str, *reason: str) -> None:
        if task in self.holds or task in self.permanent:
            return
        self.site.record("holding", task)
        answer = command(self.site, self.killing, verb, task, *reason)
        if answer.acknowledged or answer.killed:
            self._held(task, Hold(verb, answer.acknowledged))

    def block_by_hand(self, task: str) -> None:
        if task in self.holds or task in self.permanent:
            return
        line = "blocked: by hand\n"

        def change(text: str) -> str:
            held = re.search(_HOLD_LINE, text)
            return text if held else text.replace("\n---\n", f"\n{line}---\n", 1)

        self.site.record("holding", task)
        if editor.edit(self.site, task, change, _has(line)):
            self._held(task, Hold("hand", True))

    def _held(self, task: str, hold: Hold) -> None:
        if hold.acknowledged:
            self.site.record("held", task, self.site.open_run(task) or NOTHING)
        wanted = 2 + len(self.ids) // 400
        # Early tasks are spared, since most of a small board may depend on one.
        if hold.acknowledged and len(self.permanent) < wanted and int(task) > len(self.ids) / 2:
            self.permanent.add(task)
            self.site.record("permanent", task)
        else:
            self.holds[task] = hold

    def free(self, task: str) -> None:
        hold, found = self.holds.pop(task), self.site.task(task)
        if hold.acknowledged and found and not found.hold:
            self.site.record("lifted", task)
        self.site.record("freeing", task)
        if hold.acknowledged and self.dice.random() < 0.3 and self._free_by_hand(task):
            return
        verb = "retry" if hold == Hold("stop", True) else "unblock"
        while command(self.site, self.killing, verb, task).killed:
            verb = "unblock"

    def _free_by_hand(self, task: str) -> bool:
        return editor.edit(
            self.site,
            task,
            lambda text: re.sub(_HOLD_LINE, "", text),
            lambda text: not re.search(r"(?m)^blocked: .?(by hand|wait for me|stopped)", text),
        )

    def retry(self, _: str) -> None:
        """Also where it must be refused: `retry` lifts no hold that a person placed."""
        blocked = [task for task, hold in self.holds.items() if hold == Hold("block", True)]
        if blocked:
            self._ask("retry", self.dice.choice(blocked))
        self.retry_those_given_up()

    def retry_those_given_up(self) -> None:
        for path in self.site.board.glob("active/*.md"):
            with suppress(FileNotFoundError):
                text, task = path.read_text(), task_files.id_of(path)
                spared = task in self.holds or task in self.permanent or DOOMED in text
                if re.search(r"(?m)^blocked: .?gave up", text) and not spared:
                    self._ask("retry", task)

    def lift_holds(self) -> None:
        self.killing = None
        for task in list(self.holds):
            self.free(task)


def _has(words: str) -> Callable[[str], bool]:
    return lambda text: words in text
