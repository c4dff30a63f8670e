"""What the user has told Codex, in the agent's `args` and in its own files."""

from __future__ import annotations

import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any

    from muster.agents.presets import Call

FULL_ACCESS = "danger-full-access"
_SHORT = {"-c": "--config", "-m": "--model", "-s": "--sandbox", "-p": "--profile"}
_WITH_VALUE = (*_SHORT.values(), "--enable", "--disable", "--add-dir", "--local-provider")
_ALSO_INTERACTIVE = (
    *("--profile", "--oss", "--local-provider", "--approve-for-me"),
    "--dangerously-bypass-hook-trust",
)


class Arguments:
    """The model and `args`, sorted by which of Codex's modes can take them."""

    def __init__(self, call: Call) -> None:
        self.shared: list[str] = []  # every mode takes these
        self.others: list[str] = []  # the app server does not
        self.interactive: list[str] = []  # those of the others that a person's session takes
        self.overrides: list[str] = []  # each is KEY=VALUE
        self.folders: list[str] = []  # to be writable
        self.model = self.sandbox = self.profile = ""
        for flag, value in _options(call.options()):
            self._take(flag, value)

    @property
    def unsandboxed(self) -> bool:
        return self.sandbox == FULL_ACCESS

    @property
    def model_flag(self) -> list[str]:
        return ["--model", self.model] if self.model else []

    def _take(self, flag: str, value: str) -> None:
        words = [flag, value] if value else [flag]
        match flag:
            case "--config" | "--enable" | "--disable" | "--strict-config":
                self.shared += words
                self.overrides += [value] if flag == "--config" else []
            case "--model":
                self.model = value
            case "--sandbox" if value in ("read-only", "workspace-write", FULL_ACCESS):
                self.sandbox = value
            case "--dangerously-bypass-approvals-and-sandbox" | "--yolo":
                self.sandbox = FULL_ACCESS
                self._take("--config", 'approval_policy="never"')
            case "--add-dir":
                self.folders.append(value)
            case "--json" | "--skip-git-repo-check":
                pass
            case _:
                self.others += words
                self.interactive += words if flag in _ALSO_INTERACTIVE else []
                self.profile = value if flag == "--profile" else self.profile


def _options(args: list[str]) -> Iterator[tuple[str, str]]:
    """Each known option with its value, however it is spelt, and any other word as it is."""
    words = iter(args)
    for word in words:
        flag, _, value = word.partition("=")
        if word[:2] in _SHORT:
            flag, value = _SHORT[word[:2]], word[2:].removeprefix("=")
        yield (flag, value or next(words, "")) if flag in _WITH_VALUE else (word, "")


def as_flags(settings: Mapping[str, object]) -> list[str]:
    return [
        word for key, value in settings.items() for word in ("--config", f"{key}={_toml(value)}")
    ]


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)}={_toml(one)}" for key, one in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


def own_settings(call: Call, given: Arguments) -> dict[str, Any]:
    """Codex's layers as one, lowest first. Reporting a broken one is left to Codex."""
    home = call.env.get("CODEX_HOME") or os.path.join(call.env.get("HOME", "/"), ".codex")
    names = [] if call.sets("--ignore-user-config") else ["config.toml"]
    names += [f"{given.profile}.config.toml"] if given.profile else []
    settings: dict[str, Any] = {}
    for path in ("/etc/codex/config.toml", *(os.path.join(home, name) for name in names)):
        _lay_over(settings, _parsed(_text_of(path)))
    for folder in _trusted_folders(call.workdir, settings):
        _lay_over(settings, _parsed(_text_of(os.path.join(folder, ".codex/config.toml"))))
    for override in given.overrides:
        key, _, value = override.partition("=")
        _lay_over(settings, _parsed(override) or _parsed(f"{key}={_toml(value.strip())}"))
    return settings


def table(settings: Mapping[str, Any], key: str) -> dict[str, Any]:
    value = settings.get(key)
    return value if isinstance(value, dict) else {}


def _lay_over(settings: dict[str, Any], layer: dict[str, Any]) -> None:
    if "sandbox_mode" in layer:  # of the two ways to choose a sandbox, the higher layer's counts
        settings.pop("default_permissions", None)
    for key, value in layer.items():
        if isinstance(value, dict) and isinstance(settings.get(key), dict):
            _lay_over(settings[key], value)
        else:
            settings[key] = value


def _trusted_folders(workdir: str, settings: Mapping[str, Any]) -> list[str]:
    """From the project's top down to the workdir. A worktree is trusted as its main checkout is."""
    folders = [os.path.realpath(workdir)]
    while not os.path.exists(os.path.join(folders[0], ".git")):
        if folders[0] == "/":
            folders = folders[-1:]
            break
        folders.insert(0, os.path.dirname(folders[0]))
    link = _text_of(os.path.join(folders[0], ".git")).removeprefix("gitdir:").strip()
    main = os.path.realpath(os.path.join(folders[0], link.partition("/.git/worktrees/")[0]))
    projects = table(settings, "projects")
    trust = {os.path.realpath(one): table(projects, one).get("trust_level") for one in projects}
    inherited = trust.get(folders[0]) or trust.get(main)
    return [folder for folder in folders if (trust.get(folder) or inherited) == "trusted"]


def _text_of(path: str) -> str:
    try:
        with open(path, encoding="utf-8-sig") as file:
            return file.read()
    except (OSError, ValueError):
        return ""


def _parsed(text: str) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(text)
    except ValueError:
        return {}
