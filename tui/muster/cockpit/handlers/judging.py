"""Verdicts, notes and comments on lines."""

from collections.abc import Callable
from functools import partial

from muster.cockpit import ink
from muster.cockpit.handlers.base import Handler, selected, targets
from muster.cockpit.scene import Refusal, Selection, Spot
from muster.cockpit.text import line
from muster.cockpit.writer import Outcome
from muster.model.errors import MusterError
from muster.model.settings import OPERATOR
from muster.model.task import REVIEW, Task
from muster.model.text import count
from muster.operations import comments, everyday, verdicts
from muster.operations.evidence import fingerprint
from muster.operations.perform import VerbResult
from muster.rules import remotes
from muster.rules.explain import explain
from muster.rules.review import hand_in_of, pending_comments
from muster.rules.stages import awaited_pull
from muster.store.transaction import Transaction

_QUOTED = 4
_MERGED = "once it has been merged, a revert takes it back"


class Judging(Handler):
    def _to_judge(self, chosen: Selection) -> tuple[list[Task], Callable[[Transaction, str], str]]:
        """The tasks, and the fingerprint of each one's work as it stood on screen."""
        snapshot, tasks = chosen.scene.snapshot, targets(chosen)
        if all(snapshot.s.status(task) != REVIEW for task in tasks):
            raise Refusal(f"#{tasks[0].id} is not in review: {explain(snapshot.s, tasks[0]).text}")

        def seen(tx: Transaction, task_id: str) -> str:
            shown = next(one for one in tasks if snapshot.board.find(task_id) in (one, None))
            on_screen = chosen.seen if shown == chosen.task else None
            return on_screen or fingerprint(tx.store, snapshot.board, shown)

        return tasks, seen

    def _after_verdict(self, outcome: Outcome) -> None:
        (self.host.doubt if outcome.refused else self.host.judged)()

    def do_approve(self, chosen: Selection) -> None:
        tasks, seen = self._to_judge(chosen)
        if chosen.unseen and chosen.task in tasks:
            raise Refusal(f"Not approved: the work of #{selected(chosen).id} was not on screen yet")

        board = chosen.scene.snapshot.board
        merged = {task.key: pull for task in tasks if (pull := awaited_pull(board, task))}
        # Against what the question shows, or for a second time, is in spite of it.
        asked = (task.key for task in tasks if hand_in_of(task, board.record(task)).merge_asked)
        forced = {*asked, *(key for key, pull in merged.items() if remotes.objection(pull))}

        def approve(tx: Transaction, task_id: str) -> VerbResult:
            task = tx.board.get(task_id)
            if awaited_pull(tx.board, task) != merged.get(task.key):
                raise MusterError(
                    "changed", f"the pull request of {task.id} has changed; look again"
                )
            return verdicts.approve(tx, task_id, seen=seen(tx, task_id), force=task.key in forced)

        if not merged:
            self.apply(tasks, approve, self._after_verdict)
            return
        text = " · ".join(
            one for p in merged.values() for one in (remotes.summary(p), *p.unsent[-3:])
        )
        title = "Merge it all the same?" if forced else "Merge the pull request?"
        go = partial(self.apply, tasks, approve, self._after_verdict, final=_MERGED)
        self.confirm(title, text, tasks, "merge", go)

    def do_reject(self, chosen: Selection) -> None:
        tasks, seen = self._to_judge(chosen)

        def reject(tx: Transaction, task_id: str, reason: str) -> VerbResult:
            return verdicts.reject(tx, task_id, reason, seen=seen(tx, task_id))

        board = chosen.scene.snapshot.board
        waiting = [len(pending_comments(board.record(task), OPERATOR)) for task in tasks]
        advice = "Anything to add?" if all(waiting) else "What must change? The author is told"
        about = line((f"With your {count(sum(waiting), 'comment')}", ink.WARN))
        self.prompt(
            *("Reject", advice, tasks, reject, self._after_verdict),
            about=[about] if any(waiting) else [],
            optional=all(waiting),
        )

    def do_comment(self, chosen: Selection) -> None:
        if chosen.spot is None:
            advice = "It goes in the task's notes; @name tells that agent"
            self.prompt("Comment", advice, targets(chosen), everyday.note)
        else:
            self._comment_on(chosen.spot, chosen)

    def _comment_on(self, spot: Spot, chosen: Selection) -> None:
        task, earlier = selected(chosen), spot.comment
        last = f"-{spot.last_line}" if spot.last_line > spot.line else ""
        place = f"{spot.path}:{spot.line}{last}" if spot.line else spot.path
        code = spot.code.split("\n") if spot.line else []
        about = [line((text, ink.CODE)) for text in code[:_QUOTED]]
        if more := code[_QUOTED:]:
            about.append(line((f"and {count(len(more), 'more line')}", ink.MUTED)))

        def save(tx: Transaction, task_id: str, text: str) -> VerbResult:
            if earlier:
                return comments.amend_comment(tx, task_id, earlier, text)
            return comments.comment(
                *(tx, task_id, spot.path, spot.line, text),
                last_line=spot.last_line,
                old_side=spot.old_side,
                code=spot.code,
                seen=chosen.seen,
            )

        def note(tx: Transaction, task_id: str, text: str) -> VerbResult:
            quoted = f" `{code[0].strip()[:200]}`" if code and code[0].strip() else ""
            return everyday.note(tx, task_id, f"On {place}{quoted}: {text}")

        title = f"Comment on {place}{' (removed)' if spot.old_side else ''}"
        # A draft goes by the code, since a new revision may give that another number.
        ask = partial(self.prompt, title, about=about, subject=f"{spot.path} {spot.code[:400]}")
        if not chosen.seen:
            advice = "No verdict is due, so it goes in the task's notes"
            ask(advice, [task], note)
        elif earlier:
            advice = "Saving it empty deletes the comment"
            ask(advice, [task], save, text=earlier.text, optional=True)
        else:
            ask("It goes to the author with your verdict", [task], save)
