"""Taking a task out of its agent's hands: to go on with it yourself, or to start it over."""

import time
from functools import partial

from muster.cockpit import ink
from muster.cockpit.handlers.base import Handler, selected, targets
from muster.cockpit.keyboard import PAUSE
from muster.cockpit.scene import Selection
from muster.cockpit.writer import Outcome
from muster.model.settings import OPERATOR
from muster.model.task import Task
from muster.operations import lifecycle, starting_over, taking
from muster.operations.environment import MUSTER
from muster.operations.perform import Committed, VerbResult, perform
from muster.store.transaction import Transaction

_STARTED_OVER = "starting over cannot be taken back"


class Restarting(Handler):
    def do_take(self, chosen: Selection) -> None:
        task = selected(chosen)

        def check(tx: Transaction) -> VerbResult:
            """What `muster take` would refuse at once is said here, with the board on screen."""
            now = tx.board.get_shown(task)
            taking.check(tx, now)
            return VerbResult(now, "")

        if_allowed = partial(self.writer.in_turn, partial(perform, self.store, OPERATOR, check))

        def ask_or_go(checked: Committed) -> None:
            if task.key not in checked.state.runs:
                self._take(task)
                return
            text = "That stops its run, and gives you the terminal to go on from there."
            self.confirm("Take it over?", text, [task], "take over", go_after_the_answer)

        def go_after_the_answer() -> None:
            """The rest of a "yes" must not reach the program that opens."""
            self.writer.in_turn(partial(time.sleep, PAUSE), lambda _: None)
            if_allowed(lambda _: self._take(task))

        if_allowed(ask_or_go)

    def _take(self, task: Task) -> None:
        def standing(tx: Transaction, task_id: str) -> VerbResult:
            return VerbResult(None, lifecycle.standing(tx, tx.board.get(task_id)))

        command = [*MUSTER, "--board", self.store.root, "take", task.id]
        self.host.hand_over(command, linger=True)
        self.host.doubt()
        self.apply([task], standing, unmark=False, final="a take-over cannot be taken back")

    def do_start_over(self, chosen: Selection) -> None:
        tasks = targets(chosen)
        if all(chosen.scene.snapshot.board.scope(one).workspace == "shared" for one in tasks):
            work = "The shared folder is left as it is."
        else:
            work = "It starts from the target, and the old work is kept under a ref."
        text = f"Any run is stopped, and the next begins a new conversation. {work}"
        self.confirm("Start over?", text, tasks, "start over", partial(self._call_off, tasks))

    def _call_off(self, tasks: list[Task]) -> None:
        from muster.delivery.stopping import await_end

        def call_off(tx: Transaction, task_id: str) -> VerbResult:
            task = starting_over.call_off(tx, task_id).task
            return VerbResult(task, f"{task_id} starts over once its run has stopped")

        def called_off(outcome: Outcome) -> None:
            stopping = [done.task for done in outcome.done if done.task]
            refused = [error.message for error in outcome.refused]

            def report(last: Outcome) -> None:
                if refused:  # or the good news would replace them at once
                    said = [one.message for one in last.refused] + [d.message for d in last.done]
                    self.host.say(" · ".join(refused + said), ink.BAD)

            def wait() -> None:
                for task in stopping:
                    await_end(self.store, task.id)

            def start_over(_: None) -> None:
                self.apply(stopping, starting_over.start_over, report, final=_STARTED_OVER)

            if stopping:
                self.writer.aside(wait, start_over)

        self.apply(tasks, call_off, called_off, final=_STARTED_OVER)
