"""Task records and the other small JSON files under `.muster/`."""

from collections.abc import Callable
from typing import TypeVar

import msgspec

from muster.model.errors import MusterError
from muster.model.record import RECORD_VERSION, Record
from muster.store.files import read_if_there, safe_name, write_atomic

T = TypeVar("T")

CONTROL_FILE = "control.json"


def record_name(key: str) -> str:
    return f"{safe_name(key)}.json"


def record_key(name: str) -> str:
    return name.removesuffix(".json").replace("%2e", ".")


def load_record(read: Callable[[str], bytes | None], name: str) -> Record | None:
    """A record that cannot be read stops its task, and is never written over."""
    try:
        data = read(f"tasks/{name}")
        record = None if data is None else msgspec.json.decode(data, type=Record)
    except (OSError, ValueError, msgspec.DecodeError) as error:
        cause = f"cannot be read ({error}); repair or delete it"
    else:
        if record is None or record.version <= RECORD_VERSION:
            return record
        cause = "was written by a newer Muster; upgrade"
    return Record(RECORD_VERSION, unreadable=f".muster/tasks/{name} {cause}")


def load_json(path: str, kind: type[T]) -> T | None:
    return decode_json(path, read_if_there(path), kind)


def decode_json(path: str, data: bytes | None, kind: type[T]) -> T | None:
    try:
        return None if data is None else msgspec.json.decode(data, type=kind)
    except (ValueError, msgspec.DecodeError) as error:
        message = f"{path} cannot be read ({error}); repair or delete it"
        raise MusterError("bad_state", message) from None


def as_json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"


def save_json(path: str, value: object, *, durable: bool = True) -> None:
    write_atomic(path, as_json(value), durable=durable)
