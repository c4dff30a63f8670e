"""Which needs the operator has been told of, and where. Stored as `.muster/alerts.json`."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from muster.model.errors import MusterError
from muster.model.reasons import NeedKind
from muster.rules.attention import Need
from muster.rules.board_state import BoardState
from muster.store.files import read_if_there
from muster.store.records import decode_json, save_json

_REMEMBERED = 86400


class _Told(Struct, frozen=True, omit_defaults=True):
    kind: str = ""
    task: str | None = None
    owed: bool = False  # some destination has yet to get it
    reached: tuple[str, ...] = ()  # those that have, while it is owed
    gone: float | None = None  # since when there has been no such need


class Ledger:
    """It holds no text: an alert is worded anew at each try."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._told: dict[str, _Told] = {}
        with suppress(MusterError, OSError):
            data = read_if_there(path) or b""
            if data.lstrip().startswith(b"["):  # the keys alone, as earlier releases kept them
                self._told = dict.fromkeys(decode_json(path, data, list[str]) or (), _Told())
            else:
                self._told = decode_json(path, data, dict[str, _Told]) or {}
        self._saved = self._told.copy()

    def knows(self, need: Need) -> bool:
        return need.key in self._told

    def owes(self, need: Need, destination: str) -> bool:
        told = self._told[need.key]
        return told.owed and destination not in told.reached

    def update(self, s: BoardState, needs: Sequence[Need], everywhere: Collection[str]) -> None:
        """A kind that is not wanted counts as told, so that wanting it later brings no flood."""
        wanted = s.board.settings.notify_on
        before, self._told = self._told, {}
        for need in needs:
            told = before.get(need.key, _Told(owed=True))
            owed = told.owed and (wanted is None or need.kind in wanted)
            owed = owed and not set(everywhere) <= set(told.reached)
            task = need.task.key if need.task else None
            self._told[need.key] = _Told(need.kind, task, owed, told.reached if owed else ())
        for key, told in before.items():
            if key not in self._told and _may_come_back(s, told):
                self._told[key] = replace(told, gone=told.gone or s.now)
        self._save()

    def note_sent(self, needs: Sequence[Need], to: str, everywhere: Collection[str]) -> None:
        for need in needs:
            if (told := self._told.get(need.key)) and told.owed:
                reached = (*told.reached, to)
                owed = not set(everywhere) <= set(reached)
                self._told[need.key] = replace(told, owed=owed, reached=reached if owed else ())
        self._save()

    def _save(self) -> None:
        lost = self._told and not os.path.exists(self._path)  # to a `git clean`
        if lost or self._told != self._saved:
            with suppress(OSError):  # a full disk is worth an alert, not a reason to skip one
                save_json(self._path, self._told)
                self._saved = self._told.copy()


def _may_come_back(s: BoardState, told: _Told) -> bool:
    """Whether a need that has gone would be no news if it returned."""
    if told.kind == NeedKind.QUEUE_FULL:  # each approval makes room, and the queue fills again
        return bool(s.awaiting_person)
    if told.kind not in (NeedKind.OVERDUE, NeedKind.URGENT):
        return False
    task = s.board.by_key.get(told.task or "")
    if task and task.broken:
        return True
    recent = s.now - (told.gone or s.now) < _REMEMBERED
    return recent and (task is None or told.kind == NeedKind.OVERDUE)
