"""The operator's own settings, in `$XDG_CONFIG_HOME/muster/cockpit.yml`."""

import os
import re
from typing import NamedTuple

from muster.cockpit.actions import ACTIONS
from muster.cockpit.themes import THEMES
from muster.model.errors import MusterError, describe, nearest, point_to, suggest
from muster.store.files import read_if_there, write_atomic
from muster.store.state_dir import config_home

_KEY_NAMES = "enter escape tab space backspace delete insert home end pageup pagedown"
_NAMED_KEYS = (*_KEY_NAMES.split(), "up", "down", "left", "right", *(f"f{n}" for n in range(1, 13)))
_HELP = "`muster help cockpit`"
_SPELLINGS = {"esc": "escape", "return": "enter", "pgup": "pageup", "pgdn": "pagedown"}


class Preferences(NamedTuple):
    theme: str
    keys: dict[str, tuple[str, ...]]  # by action


def preferences_path() -> str:
    return os.path.join(config_home(), "muster", "cockpit.yml")


def _bad(cause: str) -> MusterError:
    return MusterError("bad_preferences", f"{preferences_path()}: {cause}")


def load_preferences() -> Preferences:
    entries = _read()
    for name in entries.keys() - {"theme", "keys"}:
        raise _bad(f"unknown setting '{name}'; {point_to(_HELP, nearest(name, ('theme', 'keys')))}")
    theme = str(entries.get("theme") or THEMES[0]).lower()
    if theme not in THEMES:
        raise _bad(f"unknown theme '{theme}'; {suggest(theme, THEMES, _HELP)}")
    remapped = entries.get("keys") or {}
    if not isinstance(remapped, dict):
        raise _bad("keys: expected lines such as `approve: y`")
    keys = {action.id: action.keys for action in ACTIONS}
    for name, value in remapped.items():
        if name not in keys:
            advice = point_to("`muster help keys`", nearest(name, keys))
            raise _bad(f"keys: unknown action '{name}'; {advice}")
        typed = value if isinstance(value, list) else [value]
        keys[name] = tuple(dict.fromkeys(_key(name, one) for one in typed))
    taken = {key for name in remapped for key in keys[name]}
    for action in ACTIONS:
        if action.yields and action.id not in remapped:
            keys[action.id] = tuple(key for key in action.keys if key not in taken)
    owners: dict[str, str] = {}
    for name, bound in keys.items():
        for key in bound:
            if owners.setdefault(key, name) != name:
                raise _bad(f"keys: '{key}' is both {owners[key]} and {name}; give one another key")
    return Preferences(theme, keys)


def _read() -> dict[str, object]:
    try:
        source = read_if_there(preferences_path())
    except OSError as error:
        raise MusterError("bad_preferences", describe(error)) from None
    if not source:
        return {}
    import yaml

    try:
        entries = yaml.load(source, yaml.BaseLoader) or {}  # all as typed: `n` and `1` are keys
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"line {mark.line + 1}: " if mark else ""
        raise _bad(f"{place}not valid YAML; put quotes around a key such as '@'") from None
    if not isinstance(entries, dict):
        raise _bad("expected lines such as `theme: light`")
    return entries


def _key(action: str, typed: object) -> str:
    if isinstance(typed, str) and len(typed) == 1 and typed.isprintable():
        return "space" if typed == " " else typed
    found = re.fullmatch(r"((?:ctrl[+-]|shift[+-])*)(\w+)", str(typed).lower())
    if found:
        held, name = found[1].replace("-", "+"), _SPELLINGS.get(found[2], found[2])
        if name in _NAMED_KEYS or (held == "ctrl+" and len(name) == 1):
            return held + name
    advice = "write one character in quotes, or a name such as ctrl+a, f2 or enter"
    raise _bad(f"keys.{action}: '{typed}' is not a key; {advice}")


def save_theme(name: str) -> None:
    """Changes that line alone, so the operator's comments stay."""
    path = os.path.realpath(preferences_path())
    entries = _read()
    text = (read_if_there(path) or b"").decode("utf-8-sig", "replace")
    changed, found = re.subn(r"(?m)^(theme[ \t]*:)[ \t]*[^\s#]*", rf"\1 {name}", text)
    if not found:
        changed = f"{text.rstrip()}\ntheme: {name}\n".lstrip()
    import yaml

    try:
        sound = yaml.load(changed, yaml.BaseLoader) == entries | {"theme": name}
    except yaml.YAMLError:
        sound = False
    if not sound:
        raise _bad(f"the theme was not saved; write `theme: {name}` there yourself")
    write_atomic(path, changed.encode())
