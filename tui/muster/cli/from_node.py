"""A session for a command that a node has sent: one agent, on one task, while its run is open."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Concatenate

from muster.cli.confined import Confined, Needs
from muster.cli.session import REVIEWER_COMMANDS, P, Session
from muster.model.board import Board
from muster.model.errors import MusterError
from muster.model.settings import project_key
from muster.model.task import Task
from muster.model.text import one_line
from muster.operations.perform import Committed, VerbResult
from muster.rules.dependencies import ancestors
from muster.rules.timers import stop_is_due
from muster.store import briefing
from muster.store import run_layout as layout
from muster.store.transaction import Transaction
from muster.store.workdirs import workdir_of

_ON_ITS_TASK = ("note", "heartbeat", "release", "submit", "block", "spend", "log", "output")
_ON_RELATED_TASKS = ("show", "why", "diff")
_VERBS = (*_ON_RELATED_TASKS, *_ON_ITS_TASK, "add", *REVIEWER_COMMANDS)
_CLOSED_OPTIONS = {
    ("output", "follow"): "an agent on another machine may not use `output --follow`",
    ("add", "cron"): "an agent on another machine may add nothing that repeats",
}


class FromNode(Confined):
    def __init__(self, words: list[str], asked: Mapping[str, Any]) -> None:
        if not os.environ.get("MUSTER_AGENT"):
            raise MusterError("not_allowed", "a gate on another machine cannot reach the board")
        super().__init__(Session(), words, "this run", _CLOSED_OPTIONS)
        self._run_id, self._asked, self._command = os.environ[layout.RUN_VARIABLE], asked, ""

    def _own_task(self, board: Board, now: float | None = None) -> Task:
        for key, record in board.records.items():
            if (run := record.run) and run.id == self._run_id and (task := board.by_key.get(key)):
                called_off = now and stop_is_due(run, now) and self._command != "spend"
                if board.record(task) is record and not called_off:
                    return task
        raise self._refusal("this run is over, so nothing is taken from it")

    def admit(self, command: str, options: Mapping[str, Any]) -> None:
        if command not in _VERBS:
            verbs = f"a run on another machine has only its own task, and {', '.join(_VERBS)}"
            raise self._refusal(f"`{one_line(command, 40)}` is refused: {verbs}")
        super().admit(command, options)
        if not options:
            return
        self._command, board = command, self.store.load()
        own = self._own_task(board)
        allowed = [*board.proposals(own)] if command == "edit" else [own]
        if command in (*_ON_RELATED_TASKS, "add"):
            allowed += board.proposals(own)
        if command in _ON_RELATED_TASKS:
            allowed += [one.task for one in briefing.inputs(self.store, board, own)]
            allowed += ancestors(board, own)
        named = options.get("parent") or own.id if command == "add" else options.get("task_id")
        if not (named and board.find(named) in allowed):
            which = f"what task {own.id} has proposed" if command == "edit" else f"task {own.id}"
            if command in _ON_RELATED_TASKS:
                which += ", or a dependency, parent or proposal of it"
            raise self._refusal(f"this run is on another machine, so `{command}` must name {which}")
        if options.get("project") and project_key(options["project"]) != project_key(own.project):
            raise self._refusal("this run is on another machine, and stays in its task's project")

    def perform(
        self,
        verb: Callable[Concatenate[Transaction, P], VerbResult],
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> Committed:
        def while_current(tx: Transaction) -> VerbResult:
            self._own_task(tx.board, tx.now)
            return verb(tx, *args, **kwargs)

        return super().perform(while_current)

    def work_in(self, task_id: str, artifacts: Sequence[str] | None = None) -> Sequence[str]:
        """Home acknowledges no hand-in whose work it has not got."""
        board = self.store.load()
        own = self._own_task(board)
        if board.find(task_id) != own or not board.record(own).working:
            return []
        if "files" not in self._asked:
            raise Needs(needs_work={"artifacts": artifacts or (), "checked": artifacts is not None})
        workdir = workdir_of(self.store, board.scope(own), own, board.record(own))
        top = os.path.realpath(workdir)
        paths = [os.path.join(top, self._asked["files"][typed]) for typed in artifacts or ()]
        if not all(os.path.realpath(path).startswith(f"{top}/") for path in paths):
            raise MusterError(
                "bad_artifact", "an artifact lies outside the workdir, or links there"
            )
        return paths

    def read_file(self, typed: str, limit: int) -> bytes:
        """The node's, and never one of home's."""
        if self._asked["stdin"] is None:
            raise Needs(needs_file=typed)
        return bytes.fromhex(self._asked["stdin"])[:limit]
