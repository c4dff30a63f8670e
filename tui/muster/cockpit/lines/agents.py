"""An agent in a few lines: its state, task, queue and output."""

from collections import Counter
from typing import NamedTuple

from textual.content import Content

from muster.cockpit import ink
from muster.cockpit.lines import plans, requests, spending
from muster.cockpit.lines.cards import task_name
from muster.cockpit.live.logs import Log
from muster.cockpit.live.snapshot import Asked, Member, Snapshot
from muster.cockpit.live.team import Outlook
from muster.cockpit.text import BLANK, age, ago, joined, line, padded, prose, rule, spread, wrap
from muster.model.reasons import WHEN_RUN_ENDS, Reason, Why
from muster.model.record import RunKind
from muster.model.task import BLOCKED, REVIEW, TODO
from muster.rules import machines, spend
from muster.rules.readiness import why_agent_paused, why_no_spending
from muster.store import runs

_OUTPUT = {
    "said": ("", ink.SOFT),
    "tool": ("› ", ink.CODE),
    "result": ("= ", ink.TEXT),
    "limit": ("! ", ink.WARN),
    "asks": ("asks: ", ink.WARN),
    "told": ("you: ", ink.ACCENT),
}
_PAUSES = {Reason.AGENT_PAUSED: "paused", Reason.OUTAGE: "outage"}
_STALLS = {
    Reason.UNPLACED: ("◌ queued", ink.WARN),
    Reason.CUT_OFF: ("◌ no link", ink.WARN),
    Reason.DISK_FULL: ("◌ disk full", ink.WARN),
    Reason.MACHINE: ("✗ no answer", ink.BAD),
}


def output_line(said: runs.Line) -> tuple[str, str]:
    sign, colour = _OUTPUT.get(said.kind, ("· ", ink.MUTED))
    return sign + said.text, colour


class Portrait(NamedTuple):
    """The outlook and the log are None until they have been read."""

    snapshot: Snapshot
    member: Member
    outlook: Outlook | None
    log: Log | None

    @property
    def asked(self) -> Asked | None:
        return self.snapshot.asked(self.member.task) if self.member.open_run else None

    @property
    def where(self) -> str:
        """Its machine, with the node of its open run. Empty at home."""
        run = self.member.open_run
        placed = run and machines.place_of(machines.placed(self.snapshot.board, run))
        return placed or self.member.agent.machine or ""

    @property
    def stalled(self) -> Why | None:
        """Its run has no node or no link, or its machine cannot take one."""
        board, run, machine = self.snapshot.board, self.member.open_run, self.member.agent.machine
        if run:
            return machines.why_stalled(board, run)
        return machines.why_down(board, machine) if machine else None

    def name(self, style: str) -> Content:
        where = f" on {self.where}" if self.where else ""
        return line((self.member.agent.name, style), (where, ink.MUTED))

    def state(self) -> tuple[str, str]:
        member = self.member
        run, paused = member.open_run, why_agent_paused(self.snapshot.s, member.agent)
        if run and run.stop_at is not None:
            return "◌ stopping", ink.WARN
        if stalled := self.stalled:
            return _STALLS[stalled.code]
        if self.asked:
            return "! asks you", ink.NEED
        if run or member.task:
            word = "reviewing" if run and run.kind == RunKind.REVIEW else "working"
            return (f"● {word}, then paused", ink.WARN) if paused else (f"● {word}", ink.GOOD)
        if member.elsewhere:
            return "● elsewhere", ink.MUTED
        if paused and paused.code == Reason.LOGIN:
            return "✗ login failed", ink.BAD
        if paused:
            return f"◌ {_PAUSES.get(paused.code, 'usage limit')}", ink.WARN
        if why_no_spending(self.snapshot.s):
            return "◌ budget", ink.WARN
        if member.agent.name in self.snapshot.silent:
            return "! silent", ink.NEED
        return "○ idle", ink.MUTED

    def progress(self) -> Content:
        """How long the agent has been on its task, and at what cost."""
        run, task = self.member.open_run, self.member.task
        started = run.started if run else task and task.claimed_at
        board = self.snapshot.board
        pulled = (
            [one for one in board.record(task).runs if one.kind == RunKind.PULLED] if task else []
        )
        parts = [age(self.snapshot.now - started)] if started else []
        parts.append(spending.of_run(board, run) if run else spending.used(spend.total(pulled)))
        return joined(line((part, ink.MUTED)) for part in parts)

    def counts(self) -> Content:
        names = {self.member.agent.name, self.member.agent.pool}
        counts = sum((self.snapshot.counts[name] for name in names), Counter[str]())
        return joined(
            line((f"{one} ", ink.MUTED), (str(counts[one]), ink.TEXT if counts[one] else ink.MUTED))
            for one in (TODO, BLOCKED, REVIEW)
        )

    def headline(self) -> Content:
        s = self.snapshot.s
        if self.member.task:
            return task_name(self.member.task)
        if other := self.member.elsewhere:
            where = plans.project_name(other.project) or "no project"
            return line((f"on #{other.id}, for ", ink.MUTED), where)
        if paused := self.stalled or why_agent_paused(s, self.member.agent) or why_no_spending(s):
            return line((paused.text, ink.WARN))
        if self.outlook and self.outlook.queue:
            return line(("next ", ink.MUTED), task_name(self.outlook.queue[0]))
        return line(("nothing is ready for it", ink.MUTED)) if self.outlook else BLANK

    def last_seen(self) -> str:
        """A poll that found nothing counts, though it is not logged."""
        logged = [entry.at for entry in self.outlook.logged[:1]] if self.outlook else []
        seen = max([self.snapshot.board.seen.get(self.member.agent.name.lower(), 0), *logged])
        return f"last seen {ago(self.snapshot.now - seen)}" if seen else ""

    def doings(self, room: int) -> list[Content]:
        """A pulling agent has no output here, so its heartbeat and what it has logged stand in."""
        member, now = self.member, self.snapshot.now
        entries = self.outlook.logged if self.outlook else []
        if lease := member.task and self.snapshot.board.record(member.task).lease:
            sign = f"heartbeat {ago(now - lease.renewed)}"
        elif seen := self.last_seen():
            sign = seen
        else:
            sign = "run by another tool" if member.foreign else "pulls its own work; not seen yet"
        lines = [line((sign, ink.MUTED))]
        for entry in entries:
            what = f"{entry.action} #{entry.task} " if entry.task else f"{entry.action} "
            lines += wrap(prose((what, ink.CODE), (entry.detail, ink.SOFT)), room, most=4)
        return lines

    def pane(self, room: int, height: int) -> list[Content]:
        lines = [self.headline()]
        if height >= 10:
            waiting = self.outlook.queue[0 if self.member.task else 1 :] if self.outlook else []
            lines += [line(("then ", ink.MUTED), task_name(task)) for task in waiting[:3]]
            lines.append(rule(room))
        if self.member.agent.pulls:
            return lines + self.doings(room)
        if stalled := self.stalled:
            if not self.member.open_run:
                return lines + wrap(
                    (stalled.advice, ink.WARN), room, most=max(1, height - len(lines))
                )
            most = max(1, min(4, height - len(lines) - 1))
            lines += wrap((str(stalled), ink.WARN), room, most=most)
        if self.member.run is None:
            where = f"in {self.snapshot.project}" if self.snapshot.project else "yet"
            return [*lines, line((f"no runs {where}", ink.MUTED))]
        asks = self._request(room)[: max(1, height - len(lines))]
        spare = max(0 if asks else 1, height - len(lines) - len(asks))
        return lines + (self._tail(room, spare) if spare else []) + asks

    def _request(self, room: int) -> list[Content]:
        if not (asked := self.asked):
            return []
        title = line((f"! {requests.heading(asked)}", ink.NEED))
        what = wrap((requests.gist(asked.request), ink.CODE), room, "  ", most=2)
        return [spread(title, self._time_left(asked), room), *what]

    def _time_left(self, asked: Asked) -> Content:
        return line((requests.time_left(asked.request, self.snapshot.now), ink.WARN))

    def _tail(self, room: int, height: int) -> list[Content]:
        said, running = self.log.lines if self.log else [], self.member.open_run
        rows = []
        for one in [one for one in said if running or WHEN_RUN_ENDS not in one.text][-height:]:
            text, colour = output_line(one)
            whole = line((text[:300], colour if running else ink.MUTED))
            # The second row is indented, so that it does not read as a new line.
            first, *rest = [whole] if whole.cell_length <= room else wrap(whole, room - 2, most=2)
            rows += [first, *(row.pad_left(2) for row in rest)]
        return rows[-height:]

    def roster_line(self, room: int, name_room: int) -> Content:
        (word, colour), what = self.state(), self.headline()
        name = padded(line(self.member.agent.name), name_room)
        if room <= 50:
            return spread(joined([line((word[0], colour)), name, what], " "), BLANK, room)
        right = joined([line((self.where, ink.MUTED)), self.progress()])
        if self.member.agent.pulls and not right:
            right = line((self.last_seen().removeprefix("last "), ink.MUTED))
        if asked := self.asked:
            what = line((f"#{asked.task.id} ", ink.MUTED), (requests.gist(asked.request), ink.CODE))
            right = joined([self._time_left(asked), right])
        elif room > 70 and self.member.open_run and self.log and self.log.lines:
            what = joined(
                [
                    padded(what, 34 if self.snapshot.projects else 24),
                    line(output_line(self.log.lines[-1])),
                ]
            )
        sign = padded(line((word.partition(",")[0], colour)), 11)
        return spread(joined([name, sign, what], " "), right, room)
