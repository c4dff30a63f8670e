"""What a reviewer reads, as lines: the case for the work, and the work itself."""

import re
from typing import NamedTuple

from muster.cockpit.draw import ink
from muster.cockpit.draw.markdown import checklist_item
from muster.cockpit.draw.text import Line, ago, fold, width, wrap
from muster.cockpit.live.snapshot import Snapshot
from muster.cockpit.views.cards import task_name
from muster.cockpit.views.facts import section
from muster.model.task import Task
from muster.model.text import count, one_line
from muster.operations.evidence import Evidence

_GATE_LINES = 6
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@")
_FILE_NOISE = ("index ", "--- ", "+++ ")


class Work(NamedTuple):
    lines: list[Line]
    starts: list[int]  # the line at which each file begins


def case(snapshot: Snapshot, task: Task, evidence: Evidence, room: int) -> list[Line]:
    handed, now = evidence.hand_in, snapshot.now
    by = f"by {handed.author} " if handed.author else ""
    again = f", revision {handed.revision}" if handed.revision > 1 else ""
    lines = wrap([(task.title, ink.STRONG)], room)
    lines += [*wrap([(f"handed in {by}{ago(now - handed.at)}{again}", ink.MUTED)], room), []]
    if remarks := [line for one in evidence.remarks for line in wrap([(one, ink.WARN)], room)]:
        lines += [*remarks, []]

    checklist = [line for item in evidence.done_when for line in checklist_item(item, room)]
    lines += section("Done when", checklist or [[("The task does not say", ink.MUTED)]])
    note = (handed.note[:4000], ink.TEXT) if handed.note else ("None", ink.MUTED)
    lines += section("Author's note", wrap([note], room))
    if gate := handed.gate:
        output = gate.output.strip().splitlines()[-_GATE_LINES:]
        result = [("✓ passed", ink.GOOD) if gate.ok else ("✗ failed", ink.BAD)]
        shown = [row for text in output for row in fold([(text[:300], ink.MUTED)], room)]
        lines += section("Gate", [result, *shown])
    else:
        text = "Not run yet" if snapshot.board.settings.gate else "None is set"
        lines += section("Gate", [[(text, ink.MUTED)]])

    verdicts: list[Line] = []
    for verdict in reversed(evidence.verdicts):
        sign, word, colour = (
            ("✓", "approved", ink.GOOD) if verdict.approved else ("✗", "rejected", ink.BAD)
        )
        when = f" revision {verdict.revision}, {ago(now - verdict.at)}"
        said = [(f"{verdict.by} {word}", colour), (when, ink.MUTED)]
        said += [(f"\n{verdict.text[:2000]}", ink.SOFT)] if verdict.text else []
        verdicts += wrap(said, room, [(f"{sign} ", colour)])
    lines += section("Earlier verdicts", verdicts)

    freed, held_up = snapshot.graph.frees(task), snapshot.graph.downstream(task)
    names = (task_name(one) for one in freed[:20])
    unblocks = [line for name in names for line in wrap(name[1:], room, name[:1], most=2)]
    if further := len(held_up) - len(freed[:20]):
        start = "and" if freed else "Nothing yet, but it"
        unblocks += wrap([(f"{start} brings {count(further, 'other')} closer", ink.MUTED)], room)
    return lines + section("Approval unblocks", unblocks or [[("Nothing waits on it", ink.MUTED)]])


def tally(added: int | None, removed: int | None) -> Line:
    if added is None:
        return [("binary", ink.MUTED)]
    return [(f"+{added}", ink.GOOD), (f" -{removed}", ink.BAD)]


def work(evidence: Evidence, room: int) -> Work:
    """Long lines are folded, never cut: a reviewer must be able to see everything."""
    shown = Work([], [])
    listed = [(one.path, tally(one.added, one.removed)) for one in evidence.files]
    for one in evidence.artifacts:
        listed.append((one.path, [(count(len(one.text.splitlines()), "line"), ink.MUTED)]))
    for path, size in listed:
        shown.lines.extend(fold([(path, ink.TEXT), ("  ", ink.TEXT), *size], room))
    _diff(shown, evidence.diff, room)
    for artifact in evidence.artifacts:
        _heading(shown, artifact.path, room)
        for number, text in enumerate(artifact.text.splitlines(), 1):
            _numbered(shown, str(number), (text, ink.TEXT), room)
    if not shown.lines:
        advice = "No diff and no files. Outside git, an author names them with `submit --artifact`."
        shown.lines.extend(wrap([(advice, ink.MUTED)], room))
    return shown


def _heading(shown: Work, path: str, room: int) -> None:
    title = [("── ", ink.LINE), (one_line(path) + " ", ink.HEADING)]
    shown.starts.append(len(shown.lines) + 1)
    shown.lines.extend([[], *fold([*title, ("─" * (room - width(title)), ink.LINE)], room)])


def _numbered(shown: Work, number: str, text: tuple[str, str], room: int) -> None:
    for row in fold([text], room - 5):
        shown.lines.append([(f"{number[-4:]:>4} ", ink.MUTED), *row])
        number = ""


def _diff(shown: Work, diff: str, room: int) -> None:
    number, in_hunk = 0, False
    for text in diff.removesuffix("\n").split("\n") if diff else ():
        if text.startswith("diff --git "):
            in_hunk = False
            _heading(
                shown, text.rpartition("b/" if text.endswith('"') else " b/")[2].rstrip('"'), room
            )
        elif hunk := _HUNK.match(text):
            number, in_hunk = int(hunk[2]), True
            _numbered(shown, "", (text, ink.MUTED), room)
        elif not in_hunk:
            if not text.startswith(_FILE_NOISE):
                _numbered(shown, "", (text, ink.MUTED), room)
        elif text.startswith(("+", " ")):
            _numbered(shown, str(number), (text, ink.GOOD if text[0] == "+" else ink.SOFT), room)
            number += 1
        else:
            _numbered(shown, "", (text, ink.BAD if text.startswith("-") else ink.MUTED), room)
