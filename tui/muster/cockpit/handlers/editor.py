"""Editing a task in $EDITOR. The editor gets a copy, which is kept until it has been saved."""

import os
import shutil
import signal
import subprocess
from hashlib import sha256
from typing import TYPE_CHECKING

from textual.app import SuspendNotSupported

from muster.cockpit.draw import ink
from muster.model.errors import MusterError, describe
from muster.model.task import Task
from muster.operations.merge_edit import Clash, rewrite
from muster.operations.perform import VerbResult
from muster.store.files import read_bytes, read_if_there, write_atomic
from muster.store.state_dir import board_home
from muster.store.store import Store
from muster.store.transaction import Transaction

if TYPE_CHECKING:
    from muster.cockpit.desk import Desk


class Draft:
    """The operator's copy, and the text that it was made from."""

    def __init__(self, store: Store, task: Task) -> None:
        name = os.path.basename(task.path)
        self.home = board_home(store.root)
        self.folder = os.path.join(self.home, "drafts", sha256(name.encode()).hexdigest()[:8])
        self.path = os.path.join(self.folder, name)
        self.base_path = os.path.join(self.folder, ".base")

    def begin(self, original: str) -> None:
        """Takes up an earlier draft that was never saved."""
        base, earlier = read_if_there(self.base_path), read_if_there(self.path)
        if base is None or not earlier or earlier == base:
            text = read_bytes(original)
            self.keep(text, text)

    def keep(self, base: bytes, text: bytes) -> None:
        os.makedirs(self.home, mode=0o700, exist_ok=True)
        write_atomic(self.path, text)
        write_atomic(self.base_path, base)

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


def edit(desk: "Desk", task: Task) -> None:
    """This holds up the UI loop, which has no terminal to draw on meanwhile."""
    draft = Draft(desk.store, task)
    try:
        draft.begin(desk.store.path(task.path))
    except OSError as error:
        return desk.say(describe(error), ink.BAD)
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    try:
        with desk.app.suspend():
            desk.drop_typed_ahead()
            status = run_editor(editor, draft.path)
    except SuspendNotSupported:  # no terminal to hand over, which a windowed editor does not need
        status = run_editor(editor, draft.path)
    desk.app.surface.start_over()
    if status == 127:
        desk.say(f"The editor `{editor}` was not found; set $EDITOR", ink.BAD)
    elif status:
        desk.say(f"`{editor}` ended with status {status}, so nothing was saved", ink.BAD)
    else:
        _save(desk, task, draft)
    return None


def run_editor(editor: str, path: str) -> int:
    # Ctrl+C is the editor's to handle.
    before = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        return subprocess.call(["/bin/sh", "-c", f'{editor} "$1"', "sh", path])
    finally:
        signal.signal(signal.SIGINT, before)


def _save(desk: "Desk", task: Task, draft: Draft) -> None:
    kept = f"Your text is kept: {desk.key_for('edit')} opens it again, and emptying it drops it"

    def save(tx: Transaction) -> VerbResult:
        base, text = read_bytes(draft.base_path), read_bytes(draft.path)
        said = VerbResult(task, f"{task.id} is unchanged")
        try:
            if text.strip() and text != base:
                said = rewrite(tx, task, base, text)
        except MusterError as error:
            if isinstance(error, Clash):
                draft.keep(error.current, error.marked)
            raise MusterError(error.code, f"{error.message}. {kept}") from None
        draft.discard()
        return said

    desk.changes.perform([save], final="that change was made in your editor")
