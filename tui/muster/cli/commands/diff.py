"""`muster diff`."""

from contextlib import suppress
from textwrap import indent

import click

from muster.cli.output.tables import table
from muster.cli.output.task_views import comment_json
from muster.cli.session import Session, task_argument, verb
from muster.model.comment import as_markdown
from muster.model.diff import FileDiff, PlacedComment
from muster.model.errors import MusterError, NothingToDo
from muster.model.text import shown_path
from muster.operations.changes import Changes, changes_of
from muster.operations.shown_work import has_begun
from muster.operations.verdicts import note_shown
from muster.rules import permissions
from muster.rules.explain import explain
from muster.rules.review import with_shown


@verb("diff", "muster diff 28", "muster diff 28 --stat", "muster diff 28 --since-review")
@task_argument
@click.option("--stat", is_flag=True, help="Only the files, and how many lines changed in each.")
@click.option(
    "--since-review",
    is_flag=True,
    help="Only what changed since your last verdict, without what came in from the target.",
)
def diff(session: Session, task_id: str, stat: bool, since_review: bool) -> None:
    """Show a task's changes: as they were sealed, or as they stand.

    It prints what was left out, where each artifact's copy is, the comments, and up to 8 MiB of
    the diff.
    """
    session.work_in(task_id)
    s, task = session.look_at(task_id)
    record, actor = s.board.record(task), session.actor
    if not has_begun(s.board, task):
        raise NothingToDo("nothing_to_do", f"{task.id} has no work yet: {explain(s, task)}")
    shown = changes_of(session.store, s.board, task, actor, since_review=since_review)
    handed, last = shown.hand_in, shown.hand_in or record.hand_in
    judges = not permissions.is_agent(actor) or permissions.judges(s.board, actor)
    if last and judges and record.open and with_shown(record, actor, last.revision) != record:
        with suppress(MusterError):  # a board that cannot be written can still be read
            session.perform(note_shown, task.id, last.revision)
    files = [one for one in shown.files if one.path in shown.patch.paths]
    artifacts = [{"path": shown_path(a.name), "copy": shown_path(a.file)} for a in shown.artifacts]
    patch = shown.patch.text + ("" if shown.patch.whole else "\n[the rest is left out]")

    def text() -> str:
        lines = _heading(shown, since_review)
        if last and record.branch and not (last.commit or record.working):
            lines.append(f"It has not been sealed: {explain(s, task)}")
        elif not (files or shown.remarks or artifacts):
            lines.append(
                "Nothing changed." if shown.since else "There is no diff, and no artifact."
            )
        lines += [*shown.remarks, *(f"Artifact {one['path']}: {one['copy']}" for one in artifacts)]
        lines += [_comment_text(one) for one in shown.comments]
        sizes = table([_size(one) for one in files]) if stat and files else ""
        return "\n".join(filter(None, [*lines, sizes if stat else patch.removesuffix("\n")]))

    data = {
        "id": task.id,
        "revision": handed and handed.revision,
        "commit": handed and handed.commit,
        "live": shown.live,
        "since": shown.since,
        "remarks": shown.remarks,
        "files": [{name: getattr(one, name) for name in _FILE_FIELDS} for one in files],
        "artifacts": artifacts,
        "comments": [_comment_json(one) for one in shown.comments],
        "diff": None if stat else patch,
    }
    session.say(text, data)


_FILE_FIELDS = ("path", "added", "removed", "old_path", "state", "remark", "generated")


def _heading(shown: Changes, since_review: bool) -> list[str]:
    handed = shown.hand_in
    lines = [f"Revision {handed.revision}" if handed else "The work as it stands"]
    if shown.since:
        lines.append(f"Since your verdict on revision {shown.since}")
    elif since_review and not shown.judged:
        lines.append("All of it, as no earlier revision that you judged is kept")
    if handed and handed.returned:
        lines.append("Why it is back: " + handed.returned.partition("\n")[0])
    return lines


def _size(file: FileDiff) -> tuple[str, str]:
    name = f"{file.old_path} => {file.path}" if file.old_path else file.path
    return name, "binary" if file.added is None else f"+{file.added} -{file.removed}"


def _comment_text(placed: PlacedComment) -> str:
    """Indented, so that `git apply` takes no line of it for part of the patch."""
    comment = placed.comment
    facts = [f"revision {comment.revision}"]
    facts += ["waits for your verdict"] if placed.pending else []
    facts += ["changed since"] if placed.changed else []
    if placed.line and (placed.path, placed.line) != (comment.path, comment.last_line):
        facts.append(f"now at {placed.path}:{placed.line}")
    block = as_markdown([comment], comment.revision).replace("\n\n", "\n")
    return f"Comment by {comment.by} ({', '.join(facts)})\n{indent(block, '  ')}"


def _comment_json(placed: PlacedComment) -> dict[str, object]:
    now = {"path": placed.path, "line": placed.line, "removed": placed.old_side}
    facts = {"pending": placed.pending, "changed": placed.changed, "now": now}
    return comment_json(placed.comment) | facts
