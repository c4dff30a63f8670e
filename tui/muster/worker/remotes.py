"""Polling each remote and its pull requests on a thread, so that a slow one holds nothing up."""

import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from muster.forges.connect import Origin
from muster.git.repository import tracking_ref
from muster.git.unfit import Unreachable
from muster.git.workspace import Workspace, target_of, workspace_for
from muster.model.errors import MusterError, describe
from muster.model.pull import PullRequest
from muster.model.settings import Scope
from muster.model.task import CLOSED, Task
from muster.operations import places, pulls, remote_news
from muster.rules import remotes
from muster.rules.board_state import BoardState
from muster.rules.stages import stage_of
from muster.store.store import Store
from muster.store.transaction import Transaction

if TYPE_CHECKING:
    from muster.forges.forge import Forge
    from muster.forges.reading import Reading

_WHEN_IDLE = 10  # times `poll_every`
_FIRST_RETRY = 2.0


class _Asked(NamedTuple):
    key: str
    known: PullRequest
    space: Workspace
    origin: Origin


class _News(NamedTuple):
    scope: Scope
    began: float
    outage: str | None
    readings: list[tuple[_Asked, "Reading"]]


class _Visitor:
    """Of one remote. Only its thread uses the forges."""

    def __init__(self) -> None:
        self.busy = False
        self.ended = float("-inf")
        self.failures = 0
        self.least_pause = 0.0
        self.news: _News | None = None
        self._forges: dict[object, Forge] = {}

    def read(self, asked: list[_Asked]) -> list[tuple[_Asked, "Reading"]]:
        from muster.forges.reading import Reading, read

        found = []
        for one in asked:
            try:
                forge = self._forge(one.origin)
                found.append((one, read(forge, one.known, one.origin.git(), one.space)))
            except Unreachable:
                continue
            except (MusterError, OSError) as error:
                found.append((one, Reading(replace(one.known, trouble=describe(error)))))
        self.least_pause = max((one.api.end_round() for one in self._forges.values()), default=0)
        return found

    def _forge(self, origin: Origin) -> "Forge":
        """Kept for its ETags, until the remote's URL or the token changes."""
        key = (origin, origin.site(), origin.kind() == "github" or origin.token())
        if key not in self._forges:
            self._forges[key] = origin.connect()
        return self._forges[key]


class Remotes:
    def __init__(self, store: Store, wake: Callable[[], None]) -> None:
        self.store, self.wake = store, wake
        self._visitors: dict[str, _Visitor] = {}
        self._looked_since_last_run = False

    def visit_if_due(self, s: BoardState, *, at_once: bool = False) -> float | None:
        """Returns in how many seconds to ask again."""
        self._looked_since_last_run &= not s.runs
        waits = []
        for key, scopes in _by_remote(s).items():
            visitor = self._visitors.setdefault(key, _Visitor())
            if visitor.busy or visitor.news:
                continue
            wait = visitor.ended + _pause(s, key, visitor) - time.monotonic()
            if wait <= 0 or at_once:
                self._start(s, visitor, scopes)
            else:
                waits.append(wait)
        return min(waits, default=None)

    def has_had_a_last_look(self, s: BoardState) -> bool:
        """For a worker that ends once it is idle."""
        if any(one.busy or one.news for one in self._visitors.values()):
            return False
        if self._looked_since_last_run or not _by_remote(s):
            return True
        self._looked_since_last_run = True
        self.visit_if_due(s, at_once=True)
        return False

    def _start(self, s: BoardState, visitor: _Visitor, scopes: list[Scope]) -> None:
        tasks = [task for task in s.unsettled if s.board.scope(task) in scopes]
        visitor.busy = True
        threading.Thread(target=self._visit, args=(s, visitor, scopes, tasks), daemon=True).start()

    def _visit(
        self, s: BoardState, visitor: _Visitor, scopes: list[Scope], tasks: list[Task]
    ) -> None:
        began, outage, readings = time.time(), None, []
        try:
            origin, wanted, asked = self._errand(s, scopes, tasks)
            origin.git().fetch(wanted)
            readings = visitor.read(asked) if asked else []
        except (MusterError, OSError) as error:
            outage = describe(error)
        finally:
            visitor.failures = visitor.failures + 1 if outage else 0
            visitor.news = _News(scopes[0], began, outage, readings)
            visitor.ended, visitor.busy = time.monotonic(), False
            self.wake()

    def _errand(
        self, s: BoardState, scopes: list[Scope], tasks: list[Task]
    ) -> tuple[Origin, dict[str, str], list[_Asked]]:
        board, store, remote = s.board, self.store, scopes[0].remote or ""
        top = store.repository(scopes[0]) or store.workdir(scopes[0])
        targets = {target_of(store, scope) for scope in scopes}
        wanted, asked = dict[str, str](), []
        for task in tasks:
            record, scope = board.record(task), board.scope(task)
            target = places.target_for(store, scope, record) if record.branch else None
            targets.add(target)
            if (pull := record.own_pull) and _is_followed(s, task):
                space = replace(workspace_for(store, scope, task, record), target=target)
                asked.append(_Asked(task.key, pull, space, Origin.of(top, scope, space)))
                wanted |= space.pull_refs
        wanted |= {f"refs/heads/{one}": tracking_ref(remote, one) for one in targets if one}
        origins = [*(one.origin for one in asked), *(Origin.of(top, scope) for scope in scopes)]
        return next((one for one in origins if one.forge), origins[0]), wanted, asked

    def take_news(self, tx: Transaction) -> list[str]:
        """Returns what could not be saved. What a run has overtaken is dropped, and read again."""
        problems = []
        for visitor in self._visitors.values():
            if (news := visitor.news) is None:
                continue
            visitor.news = None
            known = tx.board.control.outages.get(remotes.key_of(tx.board, news.scope))
            if not (known and news.began < known.since <= tx.now):
                remote_news.note_reach(tx, news.scope, news.outage)
            for asked, reading in news.readings:
                task = tx.board.by_key.get(asked.key)
                if (
                    task
                    and tx.board.record(task).own_pull == asked.known
                    and _is_followed(tx.state, task)
                ):
                    try:
                        pulls.hear(tx, task, reading)
                    except (MusterError, OSError) as error:
                        problems.append(f"cannot update {task.path}: {describe(error)}")
        return problems


def _by_remote(s: BoardState) -> dict[str, list[Scope]]:
    found: dict[str, list[Scope]] = {}
    for scope in filter(remotes.pushes, s.board.scopes.values()):
        found.setdefault(remotes.key_of(s.board, scope), []).append(scope)
    return found


def _pause(s: BoardState, key: str, visitor: _Visitor) -> float:
    every = s.board.settings.poll_every
    if key in s.board.control.outages:
        return float(min(every, _FIRST_RETRY * 2 ** min(visitor.failures, 20)))
    return max(every if s.unsettled else every * _WHEN_IDLE, visitor.least_pause)


def _is_followed(s: BoardState, task: Task) -> bool:
    """Also that of a cancelled task, which the team may yet merge."""
    board, record = s.board, s.board.record(task)
    if task.broken or task.key in board.clashes or board.is_rewound(task):
        return False
    if s.status(task) in CLOSED and not remotes.has_open_pull(record):
        return False
    busy = record.run and (record.taken or stage_of(record.run).after_verdicts)
    return remotes.by_pull_request(board, task, record) and not (busy or record.merged_on_forge)
