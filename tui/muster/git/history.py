"""With `git_history`, commits the board's changes and nothing else."""

import os
from itertools import takewhile

from muster.git.commands import git, identity, names, stage
from muster.git.repository import current_branch, unfinished
from muster.model.errors import MusterError
from muster.model.text import one_line
from muster.store import activity
from muster.store.files import remove_file
from muster.store.store import Store


class History:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._told = next(activity.newest_first(store.log_path), None)

    def commit(self) -> bool:
        """False if it has to wait for the operator's own git work. Raises MusterError."""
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
        status = (
            names(top, "status", "--porcelain", "--no-renames", "-uall", "--", *paths)
            if paths
            else []
        )
        changed = [e[3:] for e in status if not e.endswith((".tmp", "~", ".swp", "muster.yml"))]
        if not changed:
            return True
        entries = list(takewhile(self._is_untold, activity.newest_first(self.store.log_path)))
        stage(top, changed)
        staged = set(names(top, "diff", "--cached", "--name-only", "--no-renames")) & set(changed)
        if staged:
            _commit_only(top, staged, _message(entries[::-1], changed))
        self._told = entries[0] if entries else self._told
        return True

    def _is_untold(self, entry: activity.Entry) -> bool:
        return entry != self._told


def _commit_only(top: str, paths: set[str], message: str) -> None:
    commit = ("commit", "--quiet", "--only", "--no-verify", "--no-gpg-sign", "-m", message)
    spec = ("--pathspec-from-file=-", "--pathspec-file-nul")
    git(top, "--literal-pathspecs", *identity(top), *commit, *spec, stdin="\0".join(paths))


def _message(entries: list[activity.Entry], changed: list[str]) -> str:
    lines = [_line(entry) for entry in entries[-200:]]
    if not lines:
        return one_line(f"Board: update {', '.join(map(os.path.basename, changed))}", 72)
    tasks = list(dict.fromkeys(entry.task for entry in entries if entry.task))
    actions = ", ".join(dict.fromkeys(entry.action for entry in entries))
    subject = (
        lines[0]
        if len(lines) == 1
        else f"Task {', '.join(tasks)}: {actions}"
        if tasks
        else f"Board: {actions}"
    )
    return one_line(subject, 72) + "\n\n" + "\n".join(lines)


def _line(entry: activity.Entry) -> str:
    about = f"Task {entry.task}" if entry.task else "Board"
    line = f"{about}: {entry.action} by {entry.actor or 'someone'}: {entry.detail}"
    return one_line(line.rstrip(": "), 200)
