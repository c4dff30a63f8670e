"""Moving a task's oldest notes out of its file, which would otherwise fill up."""

import os
import re

from muster.model.task import Task
from muster.store.files import safe_name
from muster.store.store import Store
from muster.store.task_files import FILE_LIMIT

_REPEATING_LIMIT = 2**16  # all of a task's notes go into each of its prompts
_LIMIT = FILE_LIMIT - 2**12  # leaves room for the header to change
_NOTE = r"(?m)^- \d{4}-\d\d-\d\d \d\d:\d\d [^\s:]+: .*\n(?:  >.*\n)*"  # as Muster writes one


def name_for(task: Task) -> str:
    return f"notes/{safe_name(task.key)}.md"


def make_room(task: Task, text: str, *, keep_last: bool) -> tuple[str, str]:
    """The file's text within its limit, and the notes that were taken out of it, oldest first."""
    limit, size = _REPEATING_LIMIT if task.cron else _LIMIT, len(text.encode())
    heading = size > limit and re.search(r"(?im)^#+ Notes\r?\n", text)
    if not heading:
        return text, ""
    notes = list(re.compile(_NOTE).finditer(text, heading.end()))
    kept, moved, at = [text[: heading.end()]], [], heading.end()
    for note in notes:
        if size <= limit // 2 or (note is notes[-1] and (keep_last or size <= _LIMIT)):
            break
        kept.append(text[at : note.start()])
        moved.append(note[0])
        at, size = note.end(), size - len(note[0].encode())
    pointer = f"Older notes are in `.muster/{name_for(task)}`."
    if moved and pointer not in text:
        kept.insert(1, pointer + ("\r\n" if heading[0].endswith("\r\n") else "\n"))
    return "".join([*kept, text[at:]]), "".join(moved)


def keep(store: Store, task: Task, notes: str) -> None:
    os.makedirs(store.private("notes"), exist_ok=True)
    with open(store.private(name_for(task)), "ab") as file:
        file.write(notes.encode())
        file.flush()
        os.fsync(file.fileno())
    if store.backup:
        store.backup.keep_files("notes")
