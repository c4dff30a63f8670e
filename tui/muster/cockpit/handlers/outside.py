"""Handing the terminal to an editor or a shell. An editor gets a copy, kept until it is saved."""

import os
import shutil
from collections.abc import Callable
from hashlib import sha256

from muster.cockpit import ink
from muster.cockpit.handlers.base import Handler, selected
from muster.cockpit.live.memory import name_of
from muster.cockpit.scene import Refusal, Selection, Spot
from muster.model.errors import MusterError
from muster.model.task import Task
from muster.operations import fixes
from muster.operations.environment import environment
from muster.operations.folders import folder_of
from muster.operations.merge_edit import Clash, merge, rewrite
from muster.operations.perform import VerbResult
from muster.store.files import read_bytes, read_if_there, write_atomic
from muster.store.state_dir import board_home
from muster.store.transaction import Transaction

_TAKE_A_LINE = ("vi", "vim", "nvim", "nano", "emacs", "emacsclient", "micro", "kak", "hx", "joe")


class Draft:
    """The operator's copy, and the text that it was made from."""

    def __init__(self, root: str, key: str, name: str) -> None:
        self.home = board_home(root)
        self.folder = os.path.join(self.home, "drafts", sha256(os.fsencode(key)).hexdigest()[:8])
        self.path = os.path.join(self.folder, name)
        self.base_path = os.path.join(self.folder, ".base")

    def unsaved(self) -> tuple[bytes, bytes] | None:
        """The base and the text of an earlier draft that was never saved."""
        base, text = read_if_there(self.base_path), read_if_there(self.path)
        return (base, text) if base is not None and text and text != base else None

    def written_at(self) -> int:
        return os.stat(self.path).st_mtime_ns

    def keep(self, base: bytes, text: bytes) -> None:
        os.makedirs(self.home, mode=0o700, exist_ok=True)
        write_atomic(self.path, text)
        write_atomic(self.base_path, base)

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


class Outside(Handler):
    def do_shell(self, chosen: Selection) -> None:
        task = selected(chosen)
        folder, notice = folder_of(self.store, chosen.scene.snapshot.board, task)
        script = 'printf "%s\\n" "$1"; exec "${SHELL:-/bin/sh}"'
        command = ["/bin/sh", "-c", script, "sh", f"{notice}\n`exit` returns to the cockpit."]
        if self.host.hand_over(command, folder, environment(self.store, task)) == 127:
            self.host.say("The shell, or its last command, was not found; see $SHELL", ink.WARN)
        self.host.doubt()

    def do_edit(self, chosen: Selection) -> None:
        if chosen.spot:
            self._fix(chosen.spot, chosen)
            return
        task = selected(chosen)
        name = os.path.basename(task.path)
        draft = Draft(self.store.root, name, name)
        if not draft.unsaved():
            text = read_bytes(self.store.path(task.path))
            draft.keep(text, text)

        def save(tx: Transaction, base: bytes, text: bytes) -> VerbResult:
            # In the same file a new title is for the merge to judge, as any other change is.
            there = tx.board.tasks.get(task.path)
            same_file = there and (there.key, there.created) == (task.key, task.created)
            by_path = same_file or task.broken or task.key in tx.board.clashes
            return rewrite(tx, task if by_path else tx.board.get_shown(task), base, text)

        self._edit(chosen, task, draft, save)

    def _fix(self, spot: Spot, chosen: Selection) -> None:
        task, seen = selected(chosen), chosen.seen
        if not seen:
            way = f"{chosen.scene.key_for('shell')} opens a shell in its folder"
            raise Refusal(f"Only work in review can be fixed here; {way}")
        current = fixes.read_for_fix(self.store, chosen.scene.snapshot.board, task, spot.path)
        draft = Draft(self.store.root, f"{name_of(task)} {spot.path}", os.path.basename(spot.path))
        base, text = draft.unsaved() or (current, current)
        draft.keep(current, text if base == current else merge(base, text, current)[0])

        def save(tx: Transaction, base: bytes, text: bytes) -> VerbResult:
            task_id = tx.board.get_shown(task).id
            return fixes.hand_in_fix(tx, task_id, spot.path, base, text, seen=seen)

        self._edit(chosen, task, draft, save, 0 if spot.old_side else spot.line)

    def _edit(
        self,
        chosen: Selection,
        task: Task,
        draft: Draft,
        save: Callable[[Transaction, bytes, bytes], VerbResult],
        line: int = 0,
    ) -> None:
        key = chosen.scene.key_for("edit")
        kept = f"Your text is kept: {key} opens it again, and emptying it drops it"

        def save_draft(tx: Transaction) -> VerbResult:
            base, text = read_bytes(draft.base_path), read_bytes(draft.path)
            said = VerbResult(task, f"{task.id} is unchanged")
            try:
                if text.strip() and text != base:
                    said = save(tx, base, text)
            except MusterError as error:
                if isinstance(error, Clash):
                    draft.keep(error.current, error.marked)
                raise MusterError(
                    error.code, f"{error.message.removesuffix('.')}. {kept}"
                ) from None
            draft.discard()
            return said

        editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
        at = f" +{line}" if line and os.path.basename(editor.split(" ")[0]) in _TAKE_A_LINE else ""
        opened = draft.written_at()
        status = self.host.hand_over(["/bin/sh", "-c", f'{editor}{at} "$1"', "sh", draft.path])
        if status == 127:
            self.host.say(f"The editor `{editor}` was not found; set $EDITOR", ink.BAD)
        elif status:
            failed = f"`{editor}` ended with status {status}, so nothing was saved"
            self.host.say(f"{failed}. {kept}" if draft.unsaved() else failed, ink.BAD)
        elif chosen.spot and draft.unsaved() and draft.written_at() == opened:
            # A fix that was once given up is not handed in unasked.
            self.host.say(f"You did not save in the editor. {kept}", ink.WARN)
        else:
            final = "that change was made in your editor"
            self.writer.perform([save_draft], lambda _: self.host.doubt(), final=final)
