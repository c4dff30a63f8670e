"""Small texts that outlast a cockpit: drafts, and which files have been viewed."""

import json
import os
from contextlib import suppress
from functools import cached_property

from muster.model.identity import file_name
from muster.model.task import Task
from muster.store.files import read_bytes, write_atomic
from muster.store.state_dir import board_home


def name_of(task: Task) -> str:
    """Not its id alone, which may go to another task."""
    return f"{task.key}@{task.created or file_name(task)}"


class Memory:
    """Kept outside the board. Past `most` entries, the oldest are forgotten."""

    def __init__(self, root: str, name: str, most: int) -> None:
        self._path = os.path.join(board_home(root), f"{name}.json")
        self._most = most
        self._unsaved: dict[str, str] = {}

    @cached_property
    def _saved(self) -> dict[str, str]:
        return self._read()

    def _read(self) -> dict[str, str]:
        try:
            return {str(key): str(text) for key, text in json.loads(read_bytes(self._path))}
        except (OSError, ValueError, TypeError):
            return {}

    def get(self, key: str) -> str:
        return self._unsaved.get(key, self._saved.get(key, ""))

    def set(self, key: str, text: str) -> None:
        if text != self.get(key):
            self._unsaved[key] = text

    def save(self) -> None:
        """With whatever another cockpit has saved meanwhile."""
        if not self._unsaved:
            return
        others = [pair for pair in self._read().items() if pair[0] not in self._unsaved]
        pairs = [pair for pair in (*others, *self._unsaved.items()) if pair[1]][-self._most :]
        with suppress(OSError):  # then it lasts as long as this cockpit
            os.makedirs(os.path.dirname(self._path), mode=0o700, exist_ok=True)
            write_atomic(self._path, json.dumps(pairs).encode(), durable=False)
            self._saved, self._unsaved = dict(pairs), {}
