"""Carrying out the operator's changes in order, off the UI loop, and keeping them for undo."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from muster.cockpit.draw import ink
from muster.model.errors import MusterError, describe
from muster.model.settings import OPERATOR

if TYPE_CHECKING:
    from muster.cockpit.desk import Desk
    from muster.operations.perform import Committed, VerbResult
    from muster.store.transaction import Step, Transaction

T = TypeVar("T")
Verb = Callable[["Transaction"], "VerbResult"]
_LONGEST_GOODBYE = 3


class Outcome(NamedTuple):
    done: list["Committed"]
    refused: list[tuple[Verb, MusterError]]


class Changes:
    def __init__(self, desk: "Desk") -> None:
        self.desk = desk
        self.pending: set[Future[Any]] = set()
        self._thread = ThreadPoolExecutor(1, "changes")
        # The steps of each action, or why it cannot be undone. Only that thread touches this.
        self._history: deque[list[Step] | str] = deque(maxlen=100)

    def in_turn(self, work: Callable[[], T], then: Callable[[T], object]) -> None:
        """Do `work` after every earlier change, and `then` on the UI loop if it succeeds."""

        def settle(future: Future[T]) -> None:
            self.pending.discard(future)
            self.desk.app.repaint()
            try:
                result = future.result()
            except (MusterError, OSError) as error:
                self.desk.say(describe(error), ink.BAD)
            else:
                then(result)

        future = self._thread.submit(work)
        self.pending.add(future)
        # Posted from that thread, so that it follows the snapshots that the work published.
        self._thread.submit(self.desk.app.call_later, settle, future)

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
                outcome.done.append(perform(self.desk.store, OPERATOR, verb))
            except MusterError as error:
                outcome.refused.append((verb, error))
        self.desk.feed.refresh()
        return outcome

    def _report(self, outcome: Outcome) -> None:
        said = [error.message for _, error in outcome.refused]
        said += [done.message for done in outcome.done]
        if outcome.done and outcome.refused:
            said[0] = f"{len(outcome.refused)} of {len(said)} refused: {said[0]}"
        self.desk.say(" · ".join(said), ink.BAD if outcome.refused else ink.GOOD)

    def finish(self) -> None:
        wait(list(self.pending), _LONGEST_GOODBYE)
        self._thread.shutdown(wait=False)
