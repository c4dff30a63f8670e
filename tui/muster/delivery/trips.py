"""Turning a run's steps into one that has another machine carry them out."""

import os
import re
import sys
from zlib import crc32

from msgspec.structs import replace

from muster.agents.presets import command_or_program
from muster.delivery.parcel_steps import Order, order
from muster.git.review_copy import ReviewCopy
from muster.git.workspace import Workspace, workspace_for
from muster.model.record import RunKind
from muster.rules.board_state import BoardState
from muster.rules.dispatch import Start
from muster.rules.machines import failed_nodes, preferred_node
from muster.rules.programs import program_on_a_node
from muster.runs.spec import Step, Trip
from muster.store import briefing, state_dir
from muster.store.artifacts import Copies
from muster.store.store import Store
from muster.store.workdirs import workdir_of


class Trips:
    def __init__(
        self, store: Store, s: BoardState, start: Start, folder: str, variables: dict[str, str]
    ) -> None:
        self.store, self.board, self.start, self.folder = store, s.board, start, folder
        self.record, self.variables = s.board.record(start.task), variables
        handed = self.record.hand_in
        self.artifacts = handed.artifacts if handed and not handed.final else ()

    def work(self, steps: list[Step], space: Workspace) -> Step:
        return self._step(steps, Order(space, self.artifacts, loose=True, returns=True), "work")

    def check(self, steps: list[Step], space: Workspace, *, as_left: bool = False) -> Step:
        """With `as_left`, on the author's worktree; otherwise on a commit in the scratch one."""
        if as_left:
            return self._step(steps, Order(space, self.artifacts, loose=True), "gate")
        return self._step(steps, Order(replace(space, branch="")), "gate")

    def review(self, steps: list[Step], copy: ReviewCopy | None) -> Step:
        """With no copy, git has nothing of the hand-in, and the reviewer gets the target."""
        task = self.start.task
        space = workspace_for(self.store, self.board.scope(task), task, self.record)
        space = replace(space, branch="", worktree=copy.path if copy else "")
        return self._step(steps, Order(space, self.artifacts), "review")

    def _step(self, steps: list[Step], wanted: Order, purpose: str) -> Step:
        record, space, agent = self.record, wanted.space, self.start.agent
        assert record.run and record.run.machine
        name = record.run.machine
        machine = self.board.settings.machines[name]
        order(self.folder, wanted)
        task_file = self.store.path(self.start.task.path)
        files = {task_file: os.path.basename(task_file)} | (self._inputs() if agent else {})
        doubt = record.hand_in and record.hand_in.doubt
        doubted = doubt.node if doubt and record.run.kind == RunKind.BASELINE else None
        trip = Trip(
            machine=name,
            settings=machine.for_engine(),
            memory=max(machine.nomad.memory, (agent and agent.settings.memory) or 0)
            if machine.nomad
            else 0,
            prefers=preferred_node(record, name) if wanted.returns else doubted,
            insists=bool(doubted),
            avoids=failed_nodes(record, name),
            thread_on=record.thread.node if record.thread else None,
            program=self._program(),
            board=state_dir.board_id(self.store.root),
            run=record.run.id,
            repository=f"{crc32(os.fsencode(space.repository)):08x}",
            slot=f"{space.name}-{purpose}",
            returns=wanted.returns,
            workdirs=self._workdirs(),
            files=files,
            task_file=task_file,
            variables=self.variables | {"MUSTER_MACHINE": name},
            steps=steps,
        )
        argv = [sys.executable, "-P", "-m", Order.__module__, self.folder]
        return Step(name=name, argv=argv, cwd=self.folder, trip=trip)

    def _program(self) -> tuple[str, str | None] | None:
        """Unless `setup` may be what installs it, or a script could do without it."""
        scope, agent = self.board.scope(self.start.task), self.start.agent
        own = agent.settings if agent else None
        command = command_or_program(own) if own else scope.gate
        is_script = isinstance(command, str) and re.search(r"[;&|\n]", command)
        if is_script or (scope.setup and (own is None or own.command)):
            return None
        return program_on_a_node(command, own.env.get("PATH") if own else None)

    def _workdirs(self) -> list[str]:
        task, handed = self.start.task, self.record.hand_in
        found = [workdir_of(self.store, self.board.scope(task), task, self.record)]
        found = found if self.record.branch else []
        sealed = handed.seal if handed and self.record.in_review else None
        return [*found, Copies(self.store, sealed.name).folder] if sealed else found

    def _inputs(self) -> dict[str, str]:
        seals = self.store.private("seals")
        found = briefing.inputs(self.store, self.board, self.start.task)
        return {c: f"inputs/{os.path.relpath(c, seals)}" for one in found for c in one.copies}
