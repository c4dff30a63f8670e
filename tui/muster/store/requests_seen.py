"""Which requests the operator's commands have lately shown, so that `allow` means that one."""

from contextlib import suppress

from muster.rules import asking
from muster.rules.board_state import BoardState
from muster.store import inbox
from muster.store.store import Store

_FILE = "requests-seen.json"
_LATELY = 900  # after that, they will have heard of a request in some other way


def _recent(store: Store, now: float) -> dict[str, list[float]]:
    seen = inbox.read(store.private(_FILE)) or {}
    return {key: one for key, one in seen.items() if 0 <= now - one[1] < _LATELY}


def note(store: Store, s: BoardState, key: str | None = None) -> None:
    """Those of one task, or of all."""
    asked = {k: asking.requests(s.board, run) for k, run in s.runs.items() if key in (k, None)}
    if shown := {k: [requests[-1].number, s.now] for k, requests in asked.items() if requests}:
        with suppress(OSError):
            inbox.put(store.private(_FILE), _recent(store, s.now) | shown)


def is_newer_than_seen(store: Store, now: float, key: str, number: int) -> bool:
    seen = _recent(store, now).get(key)
    return bool(seen and number > seen[0])
