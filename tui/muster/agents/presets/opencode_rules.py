"""Muster's permission rules for opencode, laid around the user's own.

opencode merges all its configs into one ordered table, in which the last rule that matches wins. A
tool's name there is a wildcard, so Muster spells its own with a `?` and replaces none of the
user's. The names under `tools` go to the head of the table, which is how Muster's defaults get in
front of the user's rules. Its bans come last.
"""

from __future__ import annotations

import json
import os
import re
from fnmatch import fnmatchcase

from muster.agents import allowed
from muster.agents.presets import Call
from muster.agents.presets.jsonlines import decode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    Rules = dict[str, str]

_CONFIG, _PERMISSION = "OPENCODE_CONFIG_CONTENT", "OPENCODE_PERMISSION"
_FILES = ("opencode.json", "opencode.jsonc")
_STRING = r'"(?:[^"\\]|\\.)*+"'
_SIMPLE_COMMAND = rf"""(?:'[^']*'|{_STRING}|\\.|>&|[^;&|\n()'"])+"""
# No form here has room for a file's name. The last ones hand `muster` a here-document.
_FILTERS = (
    *allowed.FILTERS,
    "wc -?",
    *(f"{name} -{count}" for name in ("head", "tail") for count in ("?", "??", "???", "n ?")),
    *(f"{name} -n {count}" for name in ("head", "tail") for count in ("??", "???")),
    *(f"cat <<{end}{rest}" for end in ("???", "'???'", '"???"') for rest in ("\n*", " | muster *")),
)
_UNSAFE = (
    *("*> *", "echo *>*", "git * /*", "git * ~*", "git * ../*"),
    *(f"git * {option}*" for option in allowed.UNSAFE_GIT_OPTIONS),
)


def environment(call: Call) -> dict[str, str]:
    """The two variables, each with what the agent's own holds. Raises OSError."""
    config = _parsed(call.env.get(_CONFIG) or "{}")
    if config is None:
        raise OSError(f"{_CONFIG} is not a JSON object")
    # The user's own switches under `tools` would be in front of Muster's rules, and lose to them.
    switched = [name for one in (config, *_configs(call)) for name in _table(one, "tools")]
    defaults = {
        _spelled(tool): rules
        for tool, rules in _defaults(call).items()
        if not any(fnmatchcase(tool, name) for name in switched)
    }
    bans = {_spelled("edit"): dict.fromkeys(_unwritable(call), "deny")}
    _table(config, "tools").update(dict.fromkeys(defaults, False))
    _table(config, "experimental").setdefault("continue_loop_on_deny", True)
    for agent in ("build", "general"):  # an agent's own table comes after the common one
        _table(_table(_table(config, "agent"), agent), "permission").update(bans)
    permission = (_parsed(call.env.get(_PERMISSION, "")) or {}) | defaults | bans
    return {_CONFIG: json.dumps(config), _PERMISSION: json.dumps(permission)}


def _spelled(tool: str) -> str:
    return f"{tool[:-1]}?"


def _defaults(call: Call) -> dict[str, Rules]:
    """The shell's rules are matched against the text of each simple command in a line."""
    looking = allowed.prefixes(())
    own = [one for one in allowed.prefixes(call.allow) if one not in looking]
    # As the operator quoted them, and with the commands that they substitute.
    texts = (text for one in call.allow for text in (one, *re.findall(r"\$\(([^()]*)\)", one)))
    exact = (part.strip() for text in texts for part in re.findall(_SIMPLE_COMMAND, text))
    shell = {"*": "deny"}
    for action, patterns in (
        ("allow", [f"{one} *" for one in looking if one != "muster"]),
        ("deny", _UNSAFE),
        ("allow", [*_FILTERS, "muster *", *(f"{_literal(one)} *" for one in own)]),
        ("allow", map(_literal, filter(None, exact))),
    ):
        shell |= dict.fromkeys(patterns, action)
    return {
        "bash": shell,
        "webfetch": {"*": "deny"},
        "external_directory": {f"{_literal(call.board)}/*": "allow"},
    }


def _unwritable(call: Call) -> list[str]:
    """opencode names a file from the top of the repository, or from `/` if it finds none."""
    if call.reviewer:
        return ["*"]
    top = next((one for one in _upwards(call.workdir) if os.path.exists(f"{one}/.git")), "/")
    paths = (form for path in call.protected for form in (path, os.path.realpath(path)))
    names = (_literal(os.path.relpath(path, root)) for path in paths for root in (top, "/"))
    return [pattern for name in names for pattern in (name, f"{name}/*")]


def _literal(text: str) -> str:
    """A pattern has no escapes, and a leading `~` or `$HOME` would be expanded."""
    return re.sub(r"\*|^[~$]", "?", text)


def _upwards(folder: str) -> Iterator[str]:
    folder = os.path.realpath(folder)
    while folder != "/":
        yield folder
        folder = os.path.dirname(folder)


def _configs(call: Call) -> Iterator[dict[str, Any]]:
    home = call.env.get("HOME") or os.path.expanduser("~")
    own = f"{call.env.get('XDG_CONFIG_HOME') or f'{home}/.config'}/opencode"
    folders = [own, f"{home}/.opencode", call.env.get("OPENCODE_CONFIG_DIR") or own]
    for folder in _upwards(call.workdir):
        folders += [folder, f"{folder}/.opencode"]
        if os.path.exists(f"{folder}/.git"):
            break
    paths = [f"{own}/config.json", call.env.get("OPENCODE_CONFIG", "")]
    for path in (*paths, *(f"{folder}/{name}" for folder in folders for name in _FILES)):
        try:
            with open(os.path.join(call.workdir, path), "rb") as file:
                text = file.read().decode("utf-8-sig", "replace")
        except OSError:
            continue
        yield _parsed(re.sub(r"\{(?:env|file):[^}]*\}", "0", text)) or {}


def _parsed(text: str) -> dict[str, Any] | None:
    """JSON, which may have comments and trailing commas."""
    for extra in (r"//[^\n]*|/\*.*?\*/", r",(?=\s*[\]}])"):
        text = re.sub(f"({_STRING})|{extra}", r"\1", text, flags=re.S)
    node = decode(text)
    return node.value if node and isinstance(node.value, dict) else None


def _table(parent: dict[str, Any], key: str) -> dict[str, Any]:
    """Made if it is missing. A lone action stands for a rule on everything."""
    value = parent.get(key)
    table = value if isinstance(value, dict) else {"*": value} if value else {}
    parent[key] = table
    return table
