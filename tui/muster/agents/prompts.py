"""What an agent is told. Each prompt opens with a heading, as aider runs a leading `!` or `/`."""

from collections.abc import Sequence

from muster.agents.told_notes import without_feedback, without_given_up
from muster.model.comment import as_markdown
from muster.model.diff import PlacedComment
from muster.model.record import Record, RunKind, RunOutcome
from muster.model.settings import Agent, as_shell
from muster.model.spelling import local_due
from muster.model.task import Mention, Task
from muster.model.text import count, fenced, shown_path
from muster.operations.changes import Changes, Patch, changes_of, whole_patch
from muster.operations.shown_work import Artifact
from muster.rules import gates, machines
from muster.rules.board_state import BoardState
from muster.rules.mentions import is_for_others
from muster.rules.review import hand_in_of
from muster.store import body, briefing
from muster.store.files import read_bytes
from muster.store.store import Store
from muster.store.templates import template_names

DIFF_LIMIT = 300_000
_SINCE_LIMIT = 100_000
_ARTIFACT_LIMIT = 60_000
_PROPOSAL_LIMIT = 4000
_FILES = 2000
_VERDICTS = 10  # a repeating task gathers them without end
_PUBLIC_NOTE = " The note, or else your last words, goes into the commit's message for the team."
_QUOTING = "Put the text of a `muster` command in single quotes, so that the shell leaves it alone."

Mentions = Sequence[tuple[Task, Mention]]


def work_prompt(store: Store, s: BoardState, task: Task, agent: Agent, mentions: Mentions) -> str:
    record = s.board.record(task)
    ended = _early_end(record)
    return _join(
        f"# Task {task.id}: {task.title}",
        f"You are {agent.name}. Do this task in the current folder.",
        *_context(store, s, task, agent, mentions),
        _section(
            "What its dependencies handed in",
            briefing.inputs_text(briefing.inputs(store, s.board, task)),
        ),
        _section("Why it came back to you", record.feedback),
        _section(
            "An earlier run",
            _join(
                ended and f"It ended early ({ended}), and {_what_is_here(record)}.",
                _left_behind(record),
            ),
        ),
        _section("Commands", _commands(s, task, agent)),
        _section("Planning", _planning(store, s, task, agent)),
        _section("How to report", _how_to_report(s, task)),
    )


def resume_prompt(store: Store, s: BoardState, task: Task, agent: Agent, mentions: Mentions) -> str:
    """For a conversation that has had the whole prompt. Anything in it may have changed since."""
    record = s.board.record(task)
    ended = _early_end(record)
    taken = record.runs and record.runs[-1].kind == RunKind.TAKE
    return _join(
        f"# Go on with task {task.id}: {task.title}",
        f"You are {agent.name}. Your work so far is in the current folder.",
        ended and f"Your last run ended early ({ended}).",
        _left_behind(record),
        "The operator has worked on it since, and gives it back to you." if taken else "",
        _section("Why it came back to you", record.feedback),
        *_context(store, s, task, agent, mentions),
        _section("Commands", _commands(s, task, agent)),
        _section("Planning", _planning(store, s, task, agent)),
        _section("How to report", _how_to_report(s, task)),
    )


def _early_end(record: Record) -> str:
    """Why the last run was cut short, unless it was cut short before it could do anything."""
    last = record.runs[-1] if record.runs else None
    if not (last and last.agent) or last.outcome in (RunOutcome.OK, RunOutcome.UNSTARTED):
        return ""
    if record.branch and record.place and record.place.began > last.started:
        return ""  # it was in another worktree
    cut_short = (RunOutcome.FAILED, RunOutcome.STOPPED, RunOutcome.LOST)
    worked = last.outcome in cut_short or last.usage.output
    return last.cause if worked else ""


def _what_is_here(record: Record) -> str:
    """A lost run's last minutes may not be."""
    if record.runs[-1].machine:
        return "what came home of its work is here"
    return "its work is still here"


def _left_behind(record: Record) -> str:
    left = "".join(run.left for run in machines.with_work_left(record)[-1:])
    return left and f"This folder is new, and lacks some of what was done before: {left}."


def _commands(s: BoardState, task: Task, agent: Agent) -> str:
    settings = s.board.scope(task)
    gate, others = as_shell(settings.gate), "\n".join(settings.allow)
    return _join(
        gate and f"The gate, which the work has to pass, is:\n\n{fenced(gate, 'sh')}",
        _red_target(s, task, agent),
        "You may run `muster`, `ls` and git's commands that only read"
        + (", and the gate exactly as it is written." if gate else ".")
        + (f" Also these:\n\n{fenced(others, 'sh')}" if others else "")
        if agent.settings.preset
        else "",
    )


def _red_target(s: BoardState, task: Task, agent: Agent) -> str:
    board = s.board
    key = gates.key_of(board, task, None if board.record(task).in_review else agent)
    red = key in board.control.gates and board.control.gates[key].red
    if not (red and gates.is_awaited(board, key)):
        return ""
    text = gates.red_text(gates.target_name(board.scope(task), board.record(task)), red)
    return f"Without any work of yours, {text}. Mend that only if you are asked to."


def _how_to_report(s: BoardState, task: Task) -> str:
    gate = " It then has to pass the gate." if s.board.scope(task).gate else ""
    commits = " You need not commit: Muster commits what you leave. Stay on this branch."
    public = "" if s.board.scope(task).land == "merge" else _PUBLIC_NOTE
    return (
        f"- Finishing normally hands the work in.{gate}"
        f"{commits if s.board.record(task).branch else ''}\n"
        f"- `muster submit {task.id} --note 'what you did'` gives the reviewer a summary; add "
        f"`--artifact PATH` for each file to look at outside git.{public}\n"
        f"- `muster block {task.id} 'your question'` and stop, if only a person can help.\n"
        f"- `muster note {task.id} 'text'` leaves a note; `muster add 'title'` adds a task.\n"
        f"- `muster note {task.id} --urgent 'text'` alerts the operator, and you go on.\n"
        f"- {_QUOTING}\n"
        "- Do not edit the task's file: these commands do that."
    )


def review_prompt(store: Store, s: BoardState, task: Task, agent: Agent, mentions: Mentions) -> str:
    record = s.board.record(task)
    handed = hand_in_of(task, record)
    shown = changes_of(store, s.board, task, agent.name, since_review=True, limit=DIFF_LIMIT)
    patch = (
        whole_patch(store, s.board.scope(task), handed, DIFF_LIMIT) if shown.since else shown.patch
    )
    where = (
        "The current folder is a copy of it, which is deleted after your review: nothing that you "
        "write there is kept."
        if handed.content
        else "It is in the current folder. Change nothing."
    )
    own = [one for one in shown.comments if one.comment.by.lower() == agent.name.lower()]
    checklist = body.done_when(store.body(task))
    gate = (
        handed.gate
        and f"It {'passed' if handed.gate.ok else 'failed'}.\n\n{fenced(handed.gate.output)}"
    )
    verdicts = (
        f"- {v.by} {'approved' if v.approved else 'rejected'} hand-in {v.revision}: {v.text}"
        + (f" ({count(len(v.comments), 'comment')})" if v.comments else "")
        for v in record.verdicts[-_VERDICTS:]
    )
    return _join(
        f"# Review task {task.id}: {task.title}",
        f"You are {agent.name}. Judge the work that {handed.author or 'someone'} handed in. "
        + where,
        *_context(store, s, task, agent, mentions),
        _section("Check each of these", "\n".join(f"- {line}" for line in checklist)),
        _section("The author's note", handed.note),
        _section("The tasks that it proposes", _proposed(store, s, task)),
        _section("The gate", gate or "None is set."),
        _section("Earlier verdicts", "\n".join(verdicts)),
        _section("Why it is back", handed.returned and fenced(handed.returned)),
        _section("Your earlier comments", "\n\n".join(map(_earlier_comment, own))),
        _since_verdict(task, shown),
        _section("About this hand-in", "\n".join(f"- {line}" for line in shown.remarks)),
        _section("Changed files", _file_list(patch)),
        _section("The diff", _diff(patch, f"muster diff {task.id}")),
        *_artifacts(shown.artifacts),
        _section("Commands", _commands(s, task, agent)),
        _section(
            "How to answer",
            f"To point at a line, run `muster comment {task.id} PATH:LINE 'what is wrong there'`, "
            "with the path and the new line number as in the diff (PATH:10-14 for several, and "
            "--removed for old ones). Your comments go to the author with your verdict.\n\n"
            f"Run `muster approve {task.id}` or `muster reject {task.id} 'what must change'`. Or "
            "end your answer with a line that is the word APPROVE, or with REJECT: and all that "
            "must change. The author gets your whole answer. With no verdict, nothing is approved."
            f"\n\n{_QUOTING}",
        ),
    )


def _proposed(store: Store, s: BoardState, task: Task) -> str:
    return "\n\n".join(
        f"Task {one.id}, for {one.assignee or 'anyone'}, "
        f"after {', '.join(one.dependencies) or 'nothing'}:\n\n"
        + fenced(store.body(one).strip()[:_PROPOSAL_LIMIT] or one.title)
        for one in s.board.proposals(task)
    )


def _earlier_comment(placed: PlacedComment) -> str:
    state = "What it is on has changed since." if placed.changed else "What it is on is as it was."
    if placed.pending:
        state += " It was never sent, and will go with your verdict."
    return f"{as_markdown([placed.comment], None)}\n\n{state}"


def _since_verdict(task: Task, shown: Changes) -> str:
    if not shown.since:
        return ""
    diff = _diff(shown.patch.cut_to(_SINCE_LIMIT), f"muster diff {task.id} --since-review")
    return _section(f"What changed since your verdict on hand-in {shown.since}", diff or "Nothing.")


def _diff(patch: Patch, command: str) -> str:
    more = "" if patch.whole else f"\n[the rest is left out; `{command}` has more]"
    return fenced(patch.text + more, "diff") if patch.text or more else ""


def _file_list(patch: Patch) -> str:
    """Only where the diff is cut short, and so does not name them all."""
    if patch.whole:
        return ""
    names = [f"- {path}" for path in sorted(patch.paths)]
    more = [f"- and {len(names) - _FILES} more"] if names[_FILES:] else []
    return "\n".join(names[:_FILES] + more)


def _artifacts(artifacts: Sequence[Artifact]) -> list[str]:
    sections, room = [], DIFF_LIMIT
    for name, file, _ in artifacts:
        text = (
            _start_of(file) if room > 0 else f"[left out for length; it is at {shown_path(file)}]"
        )
        sections.append(_section(f"File: {shown_path(name)}", fenced(text)))
        room -= len(text)
    return sections


def _start_of(file: str) -> str:
    try:
        data = read_bytes(file, _ARTIFACT_LIMIT + 1)
    except OSError as error:
        return f"[{error.strerror}]"
    if b"\0" in data:
        return "[a binary file]"
    more = "\n[the rest of the file is left out]" if len(data) > _ARTIFACT_LIMIT else ""
    return data[:_ARTIFACT_LIMIT].decode("utf-8-sig", "replace") + more


def _context(
    store: Store, s: BoardState, task: Task, agent: Agent, mentions: Mentions
) -> list[str]:
    standing = briefing.standing_instructions(store, s.board, task, agent)
    facts = [f"It is for the project {task.project}." if task.project else ""]
    facts += [
        f"It is due {local_due(task.due)}." if task.due else "",
        f"Its file is {store.path(task.path)}",
    ]
    text = without_feedback(without_given_up(store.body(task)), s.board.record(task))
    for note in body.notes(text):
        if is_for_others(s, agent, body.mentioned(note)):
            text = text.replace(note, "")
    elsewhere = (f"- On task {t.id}, {m.text}" for t, m in mentions if t.key != task.key)
    return [
        _section("Your standing instructions", standing),
        _section("What it is part of", briefing.purpose(store, s.board, task)),
        _section(
            "The task",
            f"{' '.join(filter(None, facts))}\nNotes may be added while you work, so read that "
            f"again, or run `muster show {task.id}`, before you finish.\n\n{text.strip()}",
        ),
        _section("Notes for you", "\n".join(elsewhere)),
    ]


def _planning(store: Store, s: BoardState, task: Task, agent: Agent) -> str:
    """For whoever may be asked to plan, and for a run that follows one that has begun to."""
    board, proposed = s.board, s.board.proposals(task)
    listed = "\n".join(f"- {one.id} {one.title}" for one in proposed)
    already = listed and f"These are proposed already, so do not add them again:\n\n{listed}"
    if not agent.reviewer:
        return already
    workers = {one.pool: one.settings.tags for one in board.agents.values() if not one.reviewer}
    team = (name + (f" ({', '.join(tags)})" if tags else "") for name, tags in workers.items())
    cap, templates = board.settings.limits.added_tasks, ", ".join(template_names(store))
    return _join(
        f"If this task asks for a plan, propose its tasks{f', {cap} at most' if cap else ''}. They "
        "start only once the operator has approved your hand-in.",
        f"- `muster add 'title' --parent {task.id} --assignee NAME --depends-on IDS "
        "--body 'what to do'` proposes one, and prints its id. `muster edit ID` changes it.\n"
        "- `muster add --from plan.md` proposes many: a `## Title` for each, then `name:`, "
        "`assignee:`, `after:` (other tasks' names) and `due:` lines, a blank line, and its body."
        + (templates and f"\n- `muster add --template NAME KEY=VALUE` uses one of: {templates}."),
        f"The team: {', '.join(team)}." if workers else "",
        already,
    )


def _section(title: str, text: str | None) -> str:
    return f"## {title}\n\n{text.strip()}" if text and text.strip() else ""


def _join(*parts: str) -> str:
    return "\n\n".join(filter(None, parts)) + "\n"
