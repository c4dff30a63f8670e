"""The case for a piece of work: in a few lines above its diff, and in full beside it."""

import re
from collections.abc import Sequence

from textual.content import Content

from muster.cockpit import ink
from muster.cockpit.lines import plans, pulls
from muster.cockpit.lines.cards import standing
from muster.cockpit.lines.facts import section
from muster.cockpit.live.snapshot import Snapshot
from muster.cockpit.scene import Scene
from muster.cockpit.text import ago, first_that_fits, fit, fold, hint, joined, line, spread, wrap
from muster.model.record import GateResult, HandIn
from muster.model.task import REVIEW, Task
from muster.model.text import count, one_line
from muster.operations.changes import Changes
from muster.rules import gate_output, remotes, review
from muster.rules.dependencies import reverted_dependency

_GATE_LINES = 12
_MOST_NAMED = 20


def gate_line(gate: GateResult, room: int) -> Content:
    summary = gate_output.summary(gate.output, failed=not gate.ok)
    if gate.ok:
        return fit(line(("✓ Gate passed  ", ink.GOOD), (summary, ink.MUTED)), room)
    failing = gate_output.failing_tests(gate.output)
    more = f" and {len(failing) - 1} more" if failing[1:] else ""
    name = failing[0] if failing else summary
    test = name.rpartition("::")[2]  # where the line is short, its file is what goes
    wordings = (f"Gate failed  {name}{more}", f"Gate failed  {test}{more}", test or "Gate failed")
    return fit(first_that_fits(room, *(line((f"✗ {one}", ink.BAD)) for one in wordings)), room)


def brief(scene: Scene, task: Task, changes: Changes | None, room: int) -> list[Content]:
    """Each fact takes one line, so that the change itself is on the first screen."""
    snapshot, handed = scene.snapshot, changes and changes.hand_in
    title = line((f"#{task.id} ", ink.MUTED), plans.with_project(task), (task.title, ink.STRONG))
    if not (changes and handed):
        live = [fit(line(("As it stands · ", ink.SOFT), standing(snapshot, task)), room)]
        return [fit(title, room), *(live if changes else [])]
    revision = f"revision {handed.revision}" if handed.revision > 1 else ""
    facts = [
        revision,
        "you" if handed.by_operator else handed.author or "",
        ago(snapshot.now - handed.at),
    ]
    wordings = (line((" · ".join(filter(None, facts[:n])), ink.MUTED)) for n in (3, 1))
    rows = [spread(title, first_that_fits(room - title.cell_length - 2, *wordings), room, 2)]
    if snapshot.s.status(task) != REVIEW or task not in snapshot.s.awaiting_person or task.urgent:
        rows.append(line(standing(snapshot, task)))
    if gone := reverted_dependency(snapshot.board, task):
        rows.append(line((f"! It builds on #{gone.id}, which was reverted", ink.WARN)))
    if handed.returned:
        why = one_line(handed.returned.partition("\n")[0], 400)
        why = why if len(why) + 2 <= room else re.sub(r"\S+::", "", why)  # a test's file
        rows += wrap((why, ink.WARN), room, ("↩ ", ink.WARN), most=1 if room > 70 else 2)
    if changes.judged:
        since = f"Since your verdict on revision {changes.since}"
        shown = (since, f"Since revision {changes.since}") if changes.since else ("The whole diff",)
        other = hint(scene.key_for("whole"), "whole" if changes.since else "since your verdict")
        rows.append(first_that_fits(room, *(joined([line((s, ink.NEED)), other]) for s in shown)))
    rows += [gate_line(handed.gate, room)] if handed.gate else []
    return [fit(row, room) for row in rows]


def note_line(handed: HandIn, room: int) -> list[Content]:
    return [fit(line((f"“{one_line(handed.note, 400)}”", ink.SOFT)), room)] if handed.note else []


def in_full(
    snapshot: Snapshot, task: Task, handed: HandIn | None, done_when: Sequence[str], room: int
) -> list[Content]:
    checklist = [row for item in done_when for row in _checked(item, room)]
    rows = section("Done when", checklist or [line(("The task does not say", ink.MUTED))])
    if handed:
        note = (handed.note[:4000], ink.TEXT) if handed.note else ("None", ink.MUTED)
        rows += section("Author's note", wrap(note, room))
        rows += section("Why it is back", _why_back(snapshot, task, handed, room))
        rows += section("Gate", _gate(snapshot, task, handed, room))
    if pull := remotes.shown_pull(snapshot.board.record(task)):
        rows += section("Pull request", pulls.in_full(pull, room))
    rows += section("Earlier verdicts", _verdicts(snapshot, task, handed, room))
    return rows + section("Approval unblocks", _unblocks(snapshot, task, room))


def _checked(item: str, room: int) -> list[Content]:
    box = ("✓ ", ink.GOOD) if item[:4] in ("[x] ", "[X] ") else ("○ ", ink.MUTED)
    parts = re.split(r"`([^`]+)`", re.sub(r"^\[[ xX]\] ", "", item))
    return wrap(line(*((one, ink.CODE if n % 2 else "") for n, one in enumerate(parts))), room, box)


def _why_back(snapshot: Snapshot, task: Task, handed: HandIn, room: int) -> list[Content]:
    """A rejection is told among the verdicts."""
    first, _, rest = handed.returned.partition("\n")
    verdicts = snapshot.board.record(task).verdicts
    if not first or any(first.startswith(f"{one.by} rejected ") for one in verdicts):
        return []
    whole = rest if rest.startswith(first[:-1]) else handed.returned  # the first may be cut short
    return wrap((whole[:2000], ink.SOFT), room)


def _gate(snapshot: Snapshot, task: Task, handed: HandIn, room: int) -> list[Content]:
    if not (gate := handed.gate):
        return [
            line(("Not run yet" if snapshot.board.scope(task).gate else "None is set", ink.MUTED))
        ]
    if gate.ok:
        return [
            fit(line(("✓ passed  ", ink.GOOD), (gate_output.summary(gate.output), ink.MUTED)), room)
        ]
    failing = gate_output.failing_tests(gate.output)[:_MOST_NAMED] or ["failed"]
    output = gate.output.strip().splitlines()[-_GATE_LINES:]
    return [
        *(row for name in failing for row in wrap((name, ink.BAD), room, ("✗ ", ink.BAD))),
        *(row for text in output for row in fold(line((text[:300], ink.MUTED)), room)),
    ]


def _verdicts(snapshot: Snapshot, task: Task, handed: HandIn | None, room: int) -> list[Content]:
    record, rows = snapshot.board.record(task), []
    revision = handed.revision if handed else review.next_revision(record)
    for one in reversed(review.verdicts_up_to(task, record, revision)):
        word, colour = ("✓ approved", ink.GOOD) if one.approved else ("✗ rejected", ink.BAD)
        comments = f", {count(len(one.comments), 'comment')}" if one.comments else ""
        when = f" revision {one.revision}, {ago(snapshot.now - one.at)}{comments}"
        said = line((f"{one.by}{word[1:]}", colour), (when, ink.MUTED))
        rows += wrap(said, room, (word[:2], colour))
        rows += wrap((one.text[:2000], ink.SOFT), room, "  ") if one.text else []
    return rows


def _unblocks(snapshot: Snapshot, task: Task, room: int) -> list[Content]:
    freed = snapshot.graph.frees(task)[:_MOST_NAMED]
    rows = []
    for one in freed:
        where = plans.with_project(one) if one.project != task.project else ""
        rows += wrap(line(where, one.title), room, (f"#{one.id} ", ink.MUTED), 2)
    if proposed := snapshot.board.proposals(task):
        rows += wrap((f"the {count(len(proposed), 'task')} that it proposes", ink.ACCENT), room)
    if further := len(snapshot.graph.downstream(task)) - len(freed):
        start = "and" if freed else "Nothing yet, but it"
        rows += wrap((f"{start} brings {count(further, 'other')} closer", ink.MUTED), room)
    return rows or [line(("Nothing waits on it", ink.MUTED))]
