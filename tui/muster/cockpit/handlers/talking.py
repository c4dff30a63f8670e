"""The keys that speak to an agent. Each settles only the request that was on screen."""

import time
from collections.abc import Callable
from functools import partial

from textual.content import Content

from muster.cockpit import ink
from muster.cockpit.handlers.base import Handler, selected
from muster.cockpit.lines import requests
from muster.cockpit.lines.cards import task_name
from muster.cockpit.live.snapshot import Asked
from muster.cockpit.scene import Refusal, Selection
from muster.cockpit.text import line
from muster.cockpit.widgets.rows import Block
from muster.model.errors import MusterError
from muster.model.task import Task
from muster.operations import everyday, talking
from muster.operations.perform import VerbResult
from muster.rules import asking
from muster.rules.explain import explain
from muster.store.transaction import Transaction

_DRAFT = "Tell"  # one for each task, so that an answer that came too late can still be told
_SAID = "what was said to an agent cannot be taken back"
_ALLOWED = "the agent has had its leave, and may have used it"


class Talking(Handler):
    def do_tell(self, chosen: Selection) -> None:
        task, snapshot = selected(chosen), chosen.scene.snapshot
        asked = snapshot.asked(task)
        if asked and asked.request.is_question:
            self._answer_request(asked)
        elif question := snapshot.held_question(task):
            self._answer_hold(task, question)
        elif task.urgent:
            self._answer_urgent(task)
        elif agent := snapshot.listener(task):
            self._say(f"Tell {agent}", "It also goes in the task's notes", task, talking.tell)
        elif self.drafts.get(self.draft_key(_DRAFT, [task])):
            self._say("No agent is at work: leave it as a note", "", task, everyday.note)
        else:
            way = f"{chosen.scene.key_for('comment')} leaves a note"
            why = explain(snapshot.s, task).text
            raise Refusal(f"No agent is at work on #{task.id} ({why}); {way}")

    def _answer_request(self, asked: Asked) -> None:
        by_number = requests.numbered(asked.request.choices)

        def answer(tx: Transaction, task_id: str, text: str) -> VerbResult:
            return talking.answer(tx, task_id, by_number.get(text.strip(), text), seen=asked.seen)

        advice = "A choice's number, or your own words" if by_number else "Your answer"
        self._say(requests.heading(asked), advice, asked.task, answer, self._whole(asked), asked)

    def _answer_hold(self, task: Task, question: str) -> None:
        def answer(tx: Transaction, task_id: str, text: str) -> VerbResult:
            now = tx.board.get(task_id)
            record = tx.board.record(now)
            if asking.held_question(now, record) != question or talking.waiting(tx, record.run):
                raise MusterError("not_asked", f"{task_id} is no longer held by that question")
            return talking.answer(tx, task_id, text)

        shown = partial(requests.question, question, ())
        self._say("Answer", "Your answer frees the task", task, answer, shown)

    def _answer_urgent(self, task: Task) -> None:
        def answer(tx: Transaction, task_id: str, text: str) -> VerbResult:
            now = tx.board.get(task_id)
            record = tx.board.record(now)
            if now.urgent != task.urgent or asking.held_question(now, record):
                raise MusterError("changed", f"what {task_id} asks of you has changed")
            # `answer` would settle a request of the run's, which this box has not shown.
            verb = talking.tell if talking.waiting(tx, record.run) else talking.answer
            return verb(tx, task_id, text)

        shown = partial(requests.question, "\n\n".join(task.urgent), ())
        self._say("Urgent", "Your answer clears it", task, answer, shown)

    def _say(
        self,
        title: str,
        advice: str,
        task: Task,
        verb: Callable[[Transaction, str, str], VerbResult],
        shown: Block | None = None,
        asked: Asked | None = None,
    ) -> None:
        kept = f"Your text is kept: {self.host.scene.key_for('tell')} opens it again"

        def say(tx: Transaction, task_id: str, text: str) -> VerbResult:
            try:
                return verb(tx, task_id, text)
            except MusterError as error:
                raise MusterError(error.code, f"{error.message}. {kept}") from None

        self.prompt(
            *(title, advice, [task], say),
            about=[shown] if shown else [],
            subject=_DRAFT,
            final=_SAID,
            status=partial(self._left, asked) if asked else None,
        )

    def do_allow(self, chosen: Selection) -> None:
        self._allow_if_read(chosen, "allow")

    def do_always_allow(self, chosen: Selection) -> None:
        self._allow_if_read(chosen, "always_allow")

    def do_deny(self, chosen: Selection) -> None:
        self._settle(_request(chosen), "deny")

    def _allow_if_read(self, chosen: Selection, answer: str) -> None:
        from muster.cockpit.modals.permission import Permission

        asked = _request(chosen)
        if asked.request.is_question:
            raise Refusal(f"That is a question: {chosen.scene.key_for('tell')} answers it")
        if chosen.read == asked.seen:
            self._settle(asked, answer)
        else:
            name, left = task_name(asked.task), partial(self._left, asked)
            box = Permission(requests.heading(asked), name, self._whole(asked), left)
            self.host.ask(box, partial(self._settle, asked))

    def _settle(self, asked: Asked, answer: str | None) -> None:
        if answer == "deny":
            self.prompt(
                f"Deny: {requests.heading(asked)}",
                "Why, or what to do instead? It may be left empty",
                [asked.task],
                partial(talking.deny, seen=asked.seen),
                about=[self._whole(asked)],
                optional=True,
                subject=_DRAFT,
                final=_SAID,
                status=partial(self._left, asked),
            )
        elif answer:
            allow = partial(talking.allow, always=answer == "always_allow", seen=asked.seen)
            self.apply([asked.task], allow, unmark=False, final=_ALLOWED)

    def _whole(self, asked: Asked) -> Block:
        return partial(requests.whole, asked.request, ascii_only=self.host.scene.ascii_only)

    def _left(self, asked: Asked) -> Content:
        s = self.host.scene.snapshot.s
        if asked.request not in asking.requests(s.board, s.runs.get(asked.task.key)):
            return line(("no longer waiting", ink.BAD))
        return line((requests.time_left(asked.request, time.time()), ink.WARN))


def _request(chosen: Selection) -> Asked:
    task, scene = selected(chosen), chosen.scene
    if asked := scene.snapshot.asked(task):
        return asked
    elsewhere = any(need.request for need in scene.snapshot.needs)
    way = f"; {scene.key_for('next_need')} goes to one that does" if elsewhere else ""
    raise Refusal(f"#{task.id} asks for nothing{way}")
