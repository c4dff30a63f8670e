"""Accepting the settings that a worker will run."""

import time
from contextlib import suppress

from muster.model.errors import MusterError
from muster.model.settings import COMMAND_KEYS, Settings, as_shell
from muster.model.task import Task
from muster.model.text import some_paths
from muster.rules.board_state import BoardState
from muster.store import state_dir
from muster.store.store import Store


def read_settings(store: Store) -> tuple[bytes, Settings]:
    """muster.yml as it is on disk, whatever a running worker goes by."""
    from muster.store.settings_file import parse_settings

    source = store.settings_source() or b""
    return source, parse_settings(source)


def commands_in(settings: Settings) -> list[tuple[str, str]]:
    """All that these settings would run or contact, for the operator to read before accepting."""
    found = []
    for name, agent in settings.agents.items():
        program = as_shell(agent.command) or (f"the {agent.preset} preset" if agent.preset else "")
        variables = [
            f"{key}={value}" if _is_public(key) else f"{key}=…" for key, value in agent.env.items()
        ]
        if program:
            words = [*variables, program, as_shell(agent.args)]
            found.append((name, " ".join(filter(None, words))))
    for key in COMMAND_KEYS:
        if command := getattr(settings, key):
            found.append((key, as_shell(command)))
    found += [("allow", command) for command in settings.allow]
    found += [
        ("notify", url.partition("://")[0] + "://…") for url in settings.notify if "://" in url
    ]
    return found + ([("workdir", settings.workdir)] if settings.workdir else [])


def _is_public(variable: str) -> bool:
    return not any(word in variable.upper() for word in ("KEY", "TOKEN", "SECRET", "PASS"))


def accept(store: Store, shown: bytes | None = None) -> list[Task]:
    """Accept muster.yml for this board or, with `shown`, the content that the operator read.

    Returns the tasks that waited for a person, and under these settings no longer do.
    """
    from muster.git.workspace import pin_target

    source, settings = read_settings(store)
    if shown is not None and shown != source:
        raise MusterError("changed", "muster.yml has changed since it was shown; look again")
    before, released = state_dir.accepted_settings(store.root), []
    if before not in (None, source):
        with suppress(MusterError):
            still = {task.key for task in _awaiting_person(store.root, source)}
            released = [t for t in _awaiting_person(store.root, before) if t.key not in still]
    state_dir.accept_settings(store.root, source)
    pin_target(store, settings)
    return released


def _awaiting_person(root: str, source: bytes | None) -> list[Task]:
    store = Store(root)
    store.pinned = source
    return BoardState(store.load(), time.time()).awaiting_person


def release_notice(released: list[Task]) -> str | None:
    if not released:
        return None
    ids = some_paths([task.id for task in released], 20)
    return f"these settings release work that was waiting for your review: {ids}"
