"""With `git_history`, commits the board's changes and nothing else, each as whoever made it."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import NamedTuple

from muster.git.authors import actors, signature
from muster.git.commands import answer, git, identity, names, stage
from muster.git.repository import current_branch, unfinished
from muster.model.board import Board
from muster.model.errors import MusterError
from muster.model.settings import OPERATOR, WORKER
from muster.model.task import Stamp, id_key
from muster.model.text import one_line
from muster.store import activity
from muster.store.activity import Entry
from muster.store.files import remove_file, stamp_at
from muster.store.records import load_json, save_json
from muster.store.store import Store
from muster.store.task_files import may_be_task
from muster.store.transaction import Transaction, transaction


class _Change(NamedTuple):
    key: str  # of the task; empty for the board's other files
    files: dict[str, Stamp | None]  # by path from the repository's top
    actors: list[str]  # the author is the last


class History:
    """`unsettled` gives the board's files whose change is not in the log yet."""

    def __init__(self, store: Store, unsettled: Callable[[Transaction], Collection[str]]) -> None:
        self.store = store
        self._unsettled = unsettled
        self._file = store.private("history.json")
        self._read: Entry | None = None  # the newest that has been taken from the log
        with suppress(MusterError, OSError):
            self._read = load_json(self._file, Entry)
        self._saved = self._read
        self._begun = False
        self._untold: list[Entry] = []

    def commit(self) -> bool:
        """False if some of it has to wait, as for the operator's git work. Raises MusterError."""
        if self.store.backup is None:
            raise MusterError("git_failed", "the board is not in a git repository")
        top, lock = self.store.backup.top, f"{self.store.backup.git_dir}/index.lock"
        if not current_branch(top) or unfinished(top) or os.path.exists(lock):
            return False
        for path in self.store.generated.tracked():  # an earlier release committed them
            remove_file(path)
        # Settings are the operator's to commit: they may hold secrets, or be half written.
        own = [p for p in self.store.paths_in(top) if not p.endswith(("muster.yml", ".muster"))]
        paths = [f":(top,literal){path}" for path in own]
        if not paths:
            return True
        # What was logged before the board's last commit is in that, whoever made it.
        last = None if self._begun else answer(top, "log", "-1", "--format=%ct", "--", *paths)
        self._begun = True
        self._read_log(since=int(last.split()[-1]) if last else 0)
        early = set(self._untold)
        status = names(top, "status", "--porcelain", "--no-renames", "-uall", "--", *paths)
        changed = [e[3:] for e in status if e[3:] in own or self._may_be_task(e[3:])]
        left = self._commit_changes(top, changed) if changed else []
        # An entry from before the look at the files is told by now, or has no change to go with.
        keys = {change.key for change in left}
        self._untold = [e for e in self._untold if e not in early or _key(e) in keys]
        if self._read != self._saved and not self._untold:
            save_json(self._file, self._read, durable=False)
            self._saved = self._read
        return not (left or self._untold)

    def _may_be_task(self, path: str) -> bool:
        """Whatever else lies in the board's folders is the operator's, and may be a secret."""
        return may_be_task(path) and self.store.dialect.is_task_file(os.path.basename(path))

    def _read_log(self, since: float = 0) -> None:
        known, entries = self._read, list[Entry]()
        for entry in activity.newest_first(self.store.log_path):
            if not entries:
                self._read = entry
            if entry == known or entry.at < since:
                break
            entries.append(entry)
        self._untold += reversed(entries)

    def _commit_changes(self, top: str, changed: list[str]) -> list[_Change]:
        """Returns those that have to wait."""
        with transaction(self.store, WORKER) as tx:  # so that files and log agree
            unsettled = {self._key_of(tx.board, path) for path in self._unsettled(tx)}
            self._read_log()
            changes = self._by_task(tx.board, top, changed)
        left = [change for change in changes if change.key in unsettled]
        by_author = defaultdict[str, list[_Change]](list)
        for change in changes:
            if change.key not in unsettled:
                by_author[change.actors[-1]].append(change)
        for author, own in by_author.items():
            # Git runs outside the lock, and a file that has changed again may be another's work.
            moved = [
                change
                for change in own
                if any(stamp_at(f"{top}/{path}") != was for path, was in change.files.items())
            ]
            left += moved
            self._commit_as(top, author, [change for change in own if change not in moved])
        return left

    def _by_task(self, board: Board, top: str, changed: list[str]) -> list[_Change]:
        """In the order of their last entries."""
        paths = {path: os.path.relpath(f"{top}/{path}", self.store.root) for path in changed}
        # A file that has gone to another folder has kept its name.
        named = {
            os.path.basename(p): task.key for p in paths.values() if (task := board.tasks.get(p))
        }
        files = defaultdict[str, dict[str, Stamp | None]](dict)
        for path, inside in paths.items():
            gone_to = None if inside in board.tasks else named.get(os.path.basename(inside))
            files[gone_to or self._key_of(board, inside)][path] = stamp_at(f"{top}/{path}")
        entries = defaultdict[str, list[Entry]](list)
        for entry in self._untold:
            entries[_key(entry)].append(entry)
        # Another tool's settings hold its next id.
        entries[""] = [e for e in self._untold if e.action == "create" and board.traits.foreign]
        place = {_key(entry): number for number, entry in enumerate(self._untold)}
        keys = sorted(files, key=lambda key: place.get(key, -1))
        return [_Change(key, files[key], actors(entries[key])) for key in keys]

    def _key_of(self, board: Board, path: str) -> str:
        task = board.tasks.get(path)
        return task.key if task else id_key(self.store.dialect.id_in_name(path) or "")

    def _commit_as(self, top: str, author: str, changes: list[_Change]) -> None:
        paths = [path for change in changes for path in change.files]
        stage(top, paths)
        staged = set(names(top, "diff", "--cached", "--name-only", "--no-renames")) & set(paths)
        # An entry about the whole board, such as a checkout's, goes with the operator's changes.
        keys = {change.key for change in changes} - {""} | ({""} if author == OPERATOR else set())
        if staged:
            message = _message([entry for entry in self._untold if _key(entry) in keys], paths)
            others = {actor for change in changes for actor in change.actors} - {author, WORKER}
            _commit_only(top, staged, message, author, sorted(others))
        self._untold = [entry for entry in self._untold if _key(entry) not in keys]


def _key(entry: Entry) -> str:
    return id_key(entry.task or "")


def _commit_only(top: str, paths: set[str], message: str, author: str, others: list[str]) -> None:
    me = identity(top)
    if others:
        operator = git(top, *me, "var", "GIT_AUTHOR_IDENT").rsplit(" ", 2)[0]
        signed = (operator if one == OPERATOR else signature(one) for one in others)
        message += "\n\n" + "\n".join(f"Co-authored-by: {one}" for one in signed)
    commit = ("commit", "--quiet", "--only", "--no-verify", "--no-gpg-sign", "-m", message)
    by = () if author == OPERATOR else (f"--author={signature(author)}",)
    spec = ("--pathspec-from-file=-", "--pathspec-file-nul")
    git(top, "--literal-pathspecs", *me, *commit, *by, *spec, stdin="\0".join(paths))


def _message(entries: list[Entry], changed: list[str]) -> str:
    lines = [_line(entry) for entry in entries[-200:]]
    if not lines:
        return one_line(f"Board: update {', '.join(map(os.path.basename, changed))}", 72)
    tasks = list(dict.fromkeys(entry.task for entry in entries if entry.task))
    actions = ", ".join(dict.fromkeys(entry.action for entry in entries))
    about = f"Task {', '.join(tasks)}" if tasks else "Board"
    subject = lines[0] if len(lines) == 1 else f"{about}: {actions}"
    return one_line(subject, 72) + "\n\n" + "\n".join(lines)


def _line(entry: Entry) -> str:
    about = f"Task {entry.task}" if entry.task else "Board"
    if entry.by_hand:  # its detail says so
        return one_line(f"{about}: {entry.action} {entry.detail}", 200)
    line = f"{about}: {entry.action} by {entry.actor or 'someone'}: {entry.detail}"
    return one_line(line.rstrip(": "), 200)
