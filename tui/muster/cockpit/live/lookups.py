"""Slow answers that a view asks for while drawing. It gets the last one while the next is read."""

from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, TypeVar, cast

from muster.cockpit.draw import ink
from muster.model.errors import MusterError, describe

if TYPE_CHECKING:
    from muster.cockpit.desk import Desk

T = TypeVar("T")


class Lookups:
    def __init__(self, desk: "Desk") -> None:
        self.desk = desk
        self.pool = ThreadPoolExecutor(2, "lookup")
        self.pending: dict[Hashable, Future[Any]] = {}
        self._answers: dict[Hashable, tuple[object, object]] = {}
        self._asked: set[Hashable] = set()

    def get(self, key: Hashable, version: object, read: Callable[[], T]) -> T | None:
        """`read` runs on another thread, and again whenever `version` differs."""
        self._asked.add(key)
        answer = self._answers.get(key)
        if (answer is None or answer[0] != version) and key not in self.pending:
            future = self.pending[key] = self.pool.submit(read)
            future.add_done_callback(lambda _: self.desk.app.call_later(self._keep, key, version))
        return cast("T | None", answer and answer[1])

    def _keep(self, key: Hashable, version: object) -> None:
        future = self.pending.pop(key)
        try:
            if not future.cancelled():
                self._answers[key] = (version, future.result())
        except (MusterError, OSError) as error:
            self._answers[key] = (version, None)
            self.desk.say(describe(error), ink.BAD)
        self.desk.app.repaint()

    def end_frame(self) -> None:
        """Forget what is no longer on screen."""
        self._answers = {key: one for key, one in self._answers.items() if key in self._asked}
        for key in self.pending.keys() - self._asked:
            self.pending[key].cancel()
        self._asked = set()
