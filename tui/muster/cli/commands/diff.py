"""`muster diff`."""

from contextlib import suppress

import click

from muster.cli.output.tables import table
from muster.cli.session import Session, task_argument, verb
from muster.model.errors import MusterError, NothingToDo
from muster.model.task import REVIEW
from muster.model.text import shown_path
from muster.operations.evidence import artifact_paths, gather
from muster.operations.verdicts import note_shown
from muster.rules import permissions
from muster.rules.explain import explain
from muster.rules.review import hand_in_of, with_shown

_LIMIT = 2**23


@verb("diff", "muster diff 28", "muster diff 28 --stat")
@task_argument
@click.option("--stat", is_flag=True, help="Only the files, and how many lines changed in each.")
def diff(session: Session, task_id: str, stat: bool) -> None:
    """Show what a task last handed in, as it was sealed.

    It prints up to 8 MiB of the diff, what was left out, and where each artifact's copy is.
    """
    s, task = session.look_at(task_id)
    store, record = session.store, s.board.record(task)
    handed = hand_in_of(task, record) if s.status(task) == REVIEW else record.hand_in
    if handed is None:
        raise NothingToDo("nothing_to_do", f"{task.id} has no hand-in yet: {explain(s, task)}")
    if record.earlier and record.branch and not handed.commit:  # it could not be sealed, or not yet
        handed = record.earlier[-1]
    shown = gather(store, s.board, task, handed, _LIMIT)
    judges = not permissions.is_agent(session.actor) or permissions.judges(s.board, session.actor)
    if judges and record.open and with_shown(record, session.actor, handed.revision) != record:
        with suppress(MusterError):  # a board that cannot be written can still be read
            session.perform(note_shown, task.id, handed.revision)
    copies = artifact_paths(store, s.board, record, handed)
    artifacts = [
        {"path": one.path, "copy": shown_path(copy)}
        for one, copy in zip(shown.artifacts, copies.values(), strict=False)
    ]

    def text() -> str:
        sizes = [
            (one.path, "binary" if one.added is None else f"+{one.added} -{one.removed}")
            for one in shown.files
        ]
        latest = record.hand_in is None or handed.revision >= record.hand_in.revision
        lines = [f"Revision {handed.revision}" + ("" if latest else ", the last that was sealed")]
        if record.branch and not handed.commit:
            lines.append(f"It has not been sealed: {explain(s, task)}")
        elif not (shown.files or shown.remarks or artifacts):
            lines.append("There is no diff, and no artifact.")
        lines += [*shown.remarks, *(f"Artifact {one['path']}: {one['copy']}" for one in artifacts)]
        lines.append((table(sizes) if sizes else "") if stat else shown.diff.removesuffix("\n"))
        return "\n".join(filter(None, lines))

    data = {
        "id": task.id,
        "revision": handed.revision,
        "commit": handed.commit,
        "remarks": shown.remarks,
        "files": [one._asdict() for one in shown.files],
        "artifacts": artifacts,
        "diff": None if stat else shown.diff,
    }
    session.say(text, data)
