"""Carrying out the operator's changes in order, off the UI loop, and keeping them for undo."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from muster.cockpit import ink
from muster.cockpit.live.feed import Feed
from muster.model.errors import MusterError, UsageError, describe
from muster.model.settings import OPERATOR

if TYPE_CHECKING:
    from muster.operations.perform import Committed, VerbResult
    from muster.store.transaction import Step, Transaction

T = TypeVar("T")
Verb = Callable[["Transaction"], "VerbResult"]
_LONGEST_GOODBYE = 3


class Outcome(NamedTuple):
    done: list["Committed"]
    refused: list[MusterError]

    @property
    def typing_error(self) -> UsageError | None:
        """If all was refused for what was typed. Ask again, or the correction acts as keys."""
        error = None if self.done else self.refused[0]
        return error if isinstance(error, UsageError) else None


class Writer:
    def __init__(
        self, feed: Feed, say: Callable[[str, str], None], on_loop: Callable[..., object]
    ) -> None:
        """`on_loop` has a function called on the UI loop, from any thread."""
        self.store, self.feed, self._say, self._on_loop = feed.store, feed, say, on_loop
        self.pending: dict[Future[Any], bool] = {}  # with whether the next key waits for it
        self._settled = asyncio.Event()
        self._thread = ThreadPoolExecutor(1, "writer")
        # The steps of each action, or why it cannot be undone. Only that thread touches this.
        self._history: deque[list[Step] | str] = deque(maxlen=100)

    def in_turn(
        self, work: Callable[[], T], then: Callable[[T], object], *, awaited: bool = True
    ) -> None:
        """Do `work` after every earlier change, and `then` on the UI loop if it succeeds."""

        def settle(future: Future[T]) -> None:
            del self.pending[future]
            self._settled.set()
            self._conclude(future, then)

        future = self._thread.submit(work)
        self.pending[future] = awaited
        # Posted from that thread, so that it follows the snapshots that the work published.
        self._thread.submit(self._on_loop, settle, future)

    def aside(self, work: Callable[[], T], then: Callable[[T], object]) -> None:
        """For a long wait, which holds up neither other changes nor quitting."""
        future: Future[T] = Future()

        def run() -> None:
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)
            self._on_loop(self._conclude, future, then)

        threading.Thread(target=run, daemon=True).start()

    def _conclude(self, future: Future[T], then: Callable[[T], object]) -> None:
        try:
            result = future.result()
        except (MusterError, OSError) as error:
            self._say(describe(error), ink.BAD)
        else:
            then(result)

    async def caught_up(self, patience: float) -> None:
        """What takes longer than that is not waited for again."""
        try:
            async with asyncio.timeout(patience):
                while any(self.pending.values()):
                    self._settled.clear()
                    await self._settled.wait()
        except TimeoutError:
            self.pending = dict.fromkeys(self.pending, False)

    def perform(
        self,
        verbs: Sequence[Verb],
        then: Callable[[Outcome], object] | None = None,
        *,
        final: str = "",
    ) -> None:
        """Run verbs as one action, and say how it went. `final` is why it cannot be undone."""

        def work() -> Outcome:
            outcome = self._perform(verbs)
            if steps := [step for done in outcome.done for step in done.steps]:
                self._history.append(final or steps)
            elif final and outcome.done:
                self._history.append(final)
            return outcome

        def report(outcome: Outcome) -> None:
            self._report(outcome)
            if then:
                then(outcome)

        self.in_turn(work, report)

    def undo(self) -> None:
        from muster.operations.undo import undo

        def work() -> Outcome:
            steps = self._history.pop() if self._history else "you have changed nothing more here"
            if isinstance(steps, str):
                raise MusterError("cannot_undo", f"cannot undo: {steps}")
            return self._perform([lambda tx: undo(tx, steps)])

        self.in_turn(work, self._report)

    def _perform(self, verbs: Sequence[Verb]) -> Outcome:
        from muster.operations.perform import perform

        outcome = Outcome([], [])
        for verb in verbs:
            try:
                outcome.done.append(perform(self.store, OPERATOR, verb))
            except MusterError as error:
                outcome.refused.append(error)
        self.feed.refresh()
        return outcome

    def _report(self, outcome: Outcome) -> None:
        said = [one.message for one in outcome.refused] + [one.message for one in outcome.done]
        if outcome.done and outcome.refused:
            said[0] = f"{len(outcome.refused)} of {len(said)} refused: {said[0]}"
        self._say(" · ".join(said), ink.BAD if outcome.refused else ink.GOOD)

    def finish(self) -> None:
        """Wait for the changes that were asked for."""
        wait(list(self.pending), _LONGEST_GOODBYE)

    def stop(self) -> None:
        self._thread.shutdown(wait=False)
