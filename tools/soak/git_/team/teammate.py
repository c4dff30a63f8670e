"""A teammate who pushes, breaks main, mends it and takes origin away, with none of Muster's code.

Each deed begins while a merge stands still, and lasts until Muster has met it.
"""

import json
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from soak import journal
from soak.git_.desk import WISHES
from soak.git_.misdeeds import BINARY
from soak.git_.repository import TARGET, origin
from soak.git_.team import cues
from soak.git_.team.agent import failing_test
from soak.git_.team.clone import Clone
from soak.git_.team.project import LINK
from soak.site import Site

_PATIENCE = 30  # for Muster to meet a deed, which is otherwise undone and tried again
_LANDINGS_BETWEEN_DEEDS = 4  # after the first round


class _Over(Exception):
    pass


class Teammate:
    def __init__(self, site: Site, over: threading.Event) -> None:
        self.site, self.over = site, over
        self.git, self.origin = Clone(site), origin(site.folder)
        self.dice, self._pace = site.dice("teammate"), site.dice("teammate's pace")
        self._next_push = 0.0
        self.deeds: list[Callable[[], bool]] = [
            self.break_main,
            self.break_main,
            self.break_main,
            self.take_origin_away,
            self.race_the_gate,
            self.race_the_push,
        ]

    def work(self) -> None:
        """The first round uses up hardly any tasks, so that a short soak has it all."""
        with suppress(_Over):
            for deed in self.dice.sample(self.deeds, len(self.deeds)):
                while not deed():
                    pass
                self._let_land(1)
            while True:
                self._let_land(_LANDINGS_BETWEEN_DEEDS)
                self.dice.choice(self.deeds)()

    # Waiting

    def _wait_for(self, condition: Callable[[], object], seconds: float = float("inf")) -> bool:
        deadline = time.monotonic() + seconds
        while not condition():
            if self.over.wait(0.1):
                raise _Over
            if time.monotonic() > deadline:
                return False
            self._carry_on()
        return True

    def _linger(self, least: float, most: float) -> None:
        self._wait_for(lambda: False, self.dice.uniform(least, most))

    def _let_land(self, tasks: int) -> None:
        goal = len(self.site.ids_in("completed")) + tasks
        self._wait_for(lambda: len(self.site.ids_in("completed")) >= goal)

    def _carry_on(self) -> None:
        """To the very end, since a commit whose trial was killed counts as red until the next."""
        for wish in sorted((self.site.folder / WISHES).glob("rival_*")):
            self._push_a_rival(*wish.name.split())
            wish.unlink()
        if time.monotonic() > self._next_push:
            self.git.push_token()
            self._next_push = time.monotonic() + self._pace.uniform(5, 15)  # merges need some peace

    def _push_a_rival(self, what: str, task: str) -> None:
        suffix, before = ("bin", BINARY) if what == "rival_binary" else ("txt", "")
        path = f"contested/{task}.{suffix}"
        if not self.origin.works("cat-file", "-e", f"{TARGET}:{path}"):
            self.site.record("rival", task)
            self.git.push_token(path, before)

    @contextmanager
    def _a_merge_at(self, point: str) -> Iterator[None]:
        taken = Path(cues.taken(self.site.folder, point))
        Path(cues.asked(self.site.folder, point)).touch()
        self._wait_for(taken.exists)
        yield
        taken.unlink()

    def _stored(self, name: str) -> dict[str, Any]:
        with suppress(FileNotFoundError, ValueError):  # after the operator's `git clean -x`
            return dict(json.loads((self.site.board / ".muster" / name).read_bytes()))
        return {}

    # Deeds, each of which returns whether Muster met it

    def race_the_gate(self) -> bool:
        return self._race(cues.GATE)

    def race_the_push(self) -> bool:
        return self._race(cues.PUSH)

    def _race(self, point: str) -> bool:
        def lost() -> int:
            events = journal.read(str(self.site.folder))
            return sum((event.kind, event.detail) == ("outrun", point) for event in events)

        with self._a_merge_at(point):
            before = lost()
            self.git.push_token()
        return self._wait_for(lambda: lost() > before, 2)  # or that merge was killed

    def break_main(self) -> bool:
        with self._a_merge_at(self.dice.choice((cues.GATE, cues.PUSH))):
            test = failing_test(self.git.break_main())
        self.site.record("teammate", detail="broke_main")
        try:
            met = self._wait_for(lambda: self._see_who_waits_for(test), _PATIENCE)
            self._linger(0, 3)
        finally:
            self.git.mend_main()
            self.site.record("teammate", detail="mended_main")
        return met

    def _see_who_waits_for(self, test: str) -> bool:
        for task in self.site.ids_in("active"):
            obstacle = self._stored(f"tasks/{task}.json").get("obstacle") or {}
            if obstacle.get("code") == "red_target" and test in obstacle["text"]:
                self.site.record("waited", task, detail=test)
                self.site.count("teammate: saw a task wait on red")
                return True
        return False

    def take_origin_away(self) -> bool:
        link = self.site.folder / LINK
        with self._a_merge_at(cues.GATE):
            self.site.record("away")
            link.unlink()
        try:
            met = self._wait_for(lambda: self._stored("control.json").get("outages"), _PATIENCE)
            if met:
                self.site.record("teammate", detail="took_origin_away")
            self._linger(2, 4)
        finally:
            link.symlink_to(self.origin.path)
            self.site.record("back")
        return met
