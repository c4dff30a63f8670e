"""Accepting the settings that a worker will run."""

import time
from collections.abc import Iterator
from contextlib import suppress
from shlex import quote
from typing import NamedTuple

from msgspec import to_builtins
from msgspec.json import encode

from muster.model.errors import MusterError
from muster.model.settings import (
    COMMAND_KEYS,
    OPERATOR,
    ProjectSettings,
    Settings,
    as_shell,
    project_key,
    scopes_of,
)
from muster.model.task import CLOSED, Task
from muster.model.text import some_paths
from muster.rules.board_state import BoardState
from muster.store import state_dir
from muster.store.discovery import git_folder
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
    found += _commands_and_folder(settings, "")
    for name, project in settings.projects.items():
        found += _commands_and_folder(project, f"{name} ")
    for name, machine in settings.machines.items():
        way = f"ssh {machine.ssh}" if machine.ssh else as_shell(machine.command) or "Nomad jobs of"
        found.append((name, f"{way} {machine.muster}, which is sent the repository"))
    found += [("allow", command) for command in settings.allow]
    found += [
        ("notify", url.partition("://")[0] + "://…") for url in settings.notify if "://" in url
    ]
    return found


def changes_in(store: Store, settings: Settings) -> list[tuple[str, str]]:
    """Each setting that is not as it was last accepted, with both values unless it is secret."""
    from muster.store.settings_file import parse_settings

    if not (source := state_dir.accepted_settings(store.root)):
        return []
    try:
        before = dict(_flattened(to_builtins(parse_settings(source))))
    except MusterError:
        return []
    now = dict(_flattened(to_builtins(settings)))
    keys = (key for key in now | before if before.get(key) != now.get(key))
    return [
        (key, "changed" if _is_secret(key) else f"{before.get(key, '-')} → {now.get(key, '-')}")
        for key in keys
    ]


def _flattened(value: object, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _flattened(inner, f"{key}.{name}" if key else name)
    elif value not in (None, (), []):
        yield key, f"{value:.10g}" if isinstance(value, float) else encode(value).decode()


def _is_secret(key: str) -> bool:
    return key == "notify" or ".env." in key


def _commands_and_folder(settings: Settings | ProjectSettings, whose: str) -> list[tuple[str, str]]:
    stated = ((key, getattr(settings, key, None)) for key in (*COMMAND_KEYS, "workdir"))
    found = [(whose + key, as_shell(value)) for key, value in stated if value]
    if settings.remote:
        found.append((f"{whose}remote", f"git fetch and git push to {settings.remote}"))
    if settings.forge and (settings.forge.url or settings.forge.token_file):
        token = settings.forge.token_file or "its token"
        found.append((f"{whose}forge", f"sends {token} to {settings.forge.url or 'the remote'}"))
    return found


def _is_public(variable: str) -> bool:
    return not any(word in variable.upper() for word in ("KEY", "TOKEN", "SECRET", "PASS"))


class Accepted(NamedTuple):
    released: list[Task]  # they waited for a person, and under these settings no longer do
    paused: list[str]  # projects that are no longer listed, and have open tasks

    def __str__(self) -> str:
        said = []
        if self.released:
            ids = some_paths([task.id for task in self.released], 20)
            said.append(f"these settings release work that was waiting for your review: {ids}")
        for name in self.paused:
            way = f"`muster worker resume --project {quote(name)}` runs them with the board's"
            said.append(f"{name} is paused, as its open tasks have lost their settings; {way}")
        return "; ".join(said)


def accept(store: Store, shown: bytes | None = None) -> Accepted:
    """Accept muster.yml for this board or, with `shown`, the content that the operator read."""
    from muster.git.workspace import pin_target

    source, settings = read_settings(store)
    if shown is not None and shown != source:
        raise MusterError("changed", "muster.yml has changed since it was shown; look again")
    before, accepted = state_dir.accepted_settings(store.root), Accepted([], [])
    states = None
    if before not in (None, source):
        with suppress(MusterError):
            states = _under(store.root, before), _under(store.root, source)
    if states:
        old, new = states
        _refuse_to_move_work(old, new)
        still = {task.key for task in new.awaiting_person}
        kept = (task for task in old.awaiting_person if not new.board.has_lost_its_project(task))
        accepted = Accepted(
            [t for t in kept if t.key not in still], _pause_unlisted(store, old, new)
        )
    state_dir.accept_settings(store.root, source)
    for scope in scopes_of(settings).values():
        pin_target(store, scope)
    return accepted


def _refuse_to_move_work(old: BoardState, new: BoardState) -> None:
    """A repository that has itself been moved takes its branches along."""
    for task in old.unsettled:
        record, folder = old.board.record(task), old.board.folder_of(task)
        listed = new.board.scope_named(record.project).project
        moves = listed and folder != new.board.folder(listed) and git_folder(folder)
        if moves and record.branch and old.status(task) not in CLOSED:
            cause = f"muster.yml: projects.{listed}: task {task.id} has its branch in {folder}"
            raise MusterError("bad_settings", f"{cause}; finish it before you change `workdir`")


def _pause_unlisted(store: Store, old: BoardState, new: BoardState) -> list[str]:
    """Or a renamed project's tasks would run in the board's folder, and past their own review."""
    from muster.operations.pause import pause_project
    from muster.operations.perform import perform

    named = {project_key(task.project) for task in new.open_tasks}
    gone = (old.board.scopes.keys() - new.board.scopes.keys()) & named
    names = [old.board.scopes[key].project or key for key in sorted(gone)]
    for name in names:
        perform(store, OPERATOR, pause_project, name)
    return names


def _under(root: str, source: bytes | None) -> BoardState:
    store = Store(root)
    store.pinned = source
    return BoardState(store.load(), time.time())
