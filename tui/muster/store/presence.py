"""When each pulling agent last ran a command, even one that found nothing to do."""

from contextlib import suppress

from muster.model.errors import MusterError
from muster.store.records import load_json, save_json

FILE = "seen.json"  # in `.muster/`


def read(path: str) -> dict[str, float]:
    with suppress(MusterError, OSError):
        return load_json(path, dict[str, float]) or {}
    return {}


def note(path: str, name: str, now: float) -> None:
    """Call it under the board's lock."""
    with suppress(OSError):
        save_json(path, read(path) | {name.lower(): now}, durable=False)
