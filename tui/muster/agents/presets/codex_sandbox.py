"""The user's own sandbox, with the board made read-only and the run's relay writable.

Only a permission profile can keep a part of the workdir read-only. Choosing one makes Codex drop
its older sandbox settings, so those are carried over into it.
"""

from __future__ import annotations

import os

from muster.agents.presets.codex_settings import FULL_ACCESS, table
from muster.store.run_layout import RELAY_VARIABLE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from muster.agents.presets import Call
    from muster.agents.presets.codex_settings import Arguments

PROFILE = "muster-run"
_WORKSPACE, _READ_ONLY = ":workspace", ":read-only"


def sandbox_settings(
    call: Call, given: Arguments, own: Mapping[str, Any], relay: str | None
) -> dict[str, object]:
    if given.unsandboxed:
        return {"sandbox_mode": FULL_ACCESS, "default_permissions": f":{FULL_ACCESS}"}
    chosen = None if given.sandbox else own.get("default_permissions")
    older: dict[str, Any] = {}
    if chosen and chosen != f":{FULL_ACCESS}":
        base = str(chosen)
    elif (given.sandbox or own.get("sandbox_mode")) == "read-only":
        base = _READ_ONLY
    else:
        base, older = _WORKSPACE, table(own, "sandbox_workspace_write")
    folders = [*older.get("writable_roots", ()), *(given.folders if base != _READ_ONLY else ())]
    writable = [_absolute(call, str(folder)) for folder in folders]
    writable += _work_in_board(call) if base == _WORKSPACE and not call.reviewer else []
    writable += [os.path.realpath(relay)] if relay else []

    # These two are for a Codex, or a flag such as --approve-for-me, that takes no profile.
    settings: dict[str, object] = {
        "sandbox_mode": "workspace-write" if base == _WORKSPACE else "read-only",
        "sandbox_workspace_write.writable_roots": writable,
    }
    if relay:  # the user may let commands inherit no variables
        settings[f"shell_environment_policy.set.{RELAY_VARIABLE}"] = relay
    access = dict.fromkeys(writable, "write") | dict.fromkeys(_read_only(call), "read")
    if base == _WORKSPACE and any(sign in path for path in access for sign in "*?[]"):
        return settings  # a profile would take that path for a pattern, and Codex would not start
    # In a copy, a reviewer may run tests that write.
    profile = _profile(base, access, older, read_only=call.reviewer and not call.disposable)
    return settings | {"default_permissions": PROFILE, f"permissions.{PROFILE}": profile}


def _profile(
    base: str, access: Mapping[str, str], older: Mapping[str, Any], *, read_only: bool
) -> dict[str, object]:
    files: dict[str, object] = dict(access)
    if older.get("exclude_slash_tmp"):
        files[":slash_tmp"] = "read"
    if older.get("exclude_tmpdir_env_var"):
        files[":tmpdir"] = "read"
    if read_only:
        files[":workspace_roots"] = {".": "read"}
    network = {"network": {"enabled": True}} if older.get("network_access") else {}
    return {"extends": base, "filesystem": files, **network}


def is_within(path: str, folder: str) -> bool:
    return f"{os.path.realpath(path)}/".startswith(os.path.realpath(folder).rstrip("/") + "/")


def _read_only(call: Call) -> list[str]:
    """Only what exists: in place of a missing path Codex puts an empty file, for all to see."""
    whole = [] if is_within(call.workdir, call.board) else [call.board]
    parts = [path for path in call.protected if not (whole and is_within(path, call.board))]
    return [os.path.realpath(path) for path in whole + parts if os.path.exists(path)]


def _work_in_board(call: Call) -> list[str]:
    """Folders such as its `docs`, where the board lies inside the workdir."""
    if not is_within(call.board, call.workdir) or is_within(call.workdir, call.board):
        return []
    with os.scandir(call.board) as entries:
        found = [e.path for e in entries if e.is_dir(follow_symlinks=False) and e.name[0] != "."]
    return [path for path in sorted(found) if not any(is_within(p, path) for p in call.protected)]


def _absolute(call: Call, path: str) -> str:
    if path.partition("/")[0] == "~":
        path = call.env.get("HOME", "~") + path[1:]
    return os.path.realpath(os.path.join(call.workdir, path))
