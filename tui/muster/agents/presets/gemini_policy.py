"""Gemini CLI's permission rules: the user's own, and those that a run adds.

All share one tier, where the highest priority wins and then the earliest rule. A run's allowances
have the lowest priority and come last, so every rule of the user's overrules them.

A pattern is RE2, and meets a call's arguments as JSON with a NUL around each. Gemini CLI skips one
that repeats a group once any group has held a `?`, `*` or `+`.
"""

from __future__ import annotations

import json
import os
import re
import sys
from string import Template

from muster.agents import allowed
from muster.agents.presets.jsonlines import decode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

    from muster.agents.presets import Call

    Rule = dict[str, object]

_LOWEST, _HIGHEST = 0, 999
_EDITORS = ["write_file", "replace"]
_SYSTEM = (
    "/Library/Application Support/GeminiCli" if sys.platform == "darwin" else "/etc/gemini-cli"
)
# Under yolo, an allowance with a pattern would only narrow what is allowed.
_GUARDED_MODES = ["default", "autoEdit", "plan"]

_WORD_ENDS = r'(\s|"|\\n)'
_NO_FILE_REDIRECTED = r"([^<>\x00]|2>&1|>/dev/null|> /dev/null)*\x00"
_ONLY_OPTIONS = r'( -[a-z]| -| \x2b| |[0-9])*("| <<)'
_HERE_DOCUMENT = r"([^<>\x00]|2>&1)*<<([^>\x00]|2>&1)*\\n[^\x00]*\\n(\\t|\w)+"
_EXPANDED_DOCUMENT = r"(muster|cd) [^\x00]*<<-? *\w[^\x00]*"
_SLASH = "/[./]*"


def home(env: Mapping[str, str]) -> str:
    folder = env.get("GEMINI_CLI_HOME") or env.get("HOME") or os.path.expanduser("~")
    return os.path.join(folder, ".gemini")


def users_policies(call: Call) -> list[str]:
    """What it loads when it has no `--policy`, a flag that takes the place of them all."""
    system = call.env.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or f"{_SYSTEM}/settings.json"
    files = (
        call.env.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH")
        or os.path.join(os.path.dirname(system), "system-defaults.json"),
        f"{home(call.env)}/settings.json",
        f"{call.workdir}/.gemini/settings.json",
        system,
    )
    paths = [Template(p).safe_substitute(call.env) for file in files for p in _policy_paths(file)]
    return list(dict.fromkeys(paths)) or [f"{home(call.env)}/policies"]


def _policy_paths(settings_file: str) -> list[str]:
    try:
        with open(settings_file, encoding="utf-8-sig", errors="replace") as file:
            text = file.read()
    except OSError:
        return []
    settings = decode(re.sub(r'("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/', r"\1", text, flags=re.S))
    return [path.text for path in settings["policyPaths"].children if path.text] if settings else []


def policy(call: Call) -> str:
    """As TOML, which spells these values as JSON does."""
    return "\n".join(
        "[[rule]]\n"
        + "".join(f"{key} = {json.dumps(one, ensure_ascii=False)}\n" for key, one in rule.items())
        for rule in (*_edit_rules(call), *_shell_rules(call))
    )


def _shell_rules(call: Call) -> Iterator[Rule]:
    """It checks the whole line, and then each command in it, also inside `$(...)`."""
    any_text = {"allowCommandSubstitution": True}
    for entry in call.allow:
        for exact in _pieces(entry):
            yield _shell(f'{_literal(exact)}"', allowRedirection=True, **any_text)
    # It overlooks backticks in a here-document that the shell expands.
    yield _shell(_EXPANDED_DOCUMENT + "`", decision="deny", denyMessage=allowed.QUOTING_ADVICE)
    for verb in ("muster ", r"cd [^<>\x00]*&& muster "):
        yield _shell(verb + _HERE_DOCUMENT + _NO_FILE_REDIRECTED, allowRedirection=True, **any_text)
        yield _shell(verb + _NO_FILE_REDIRECTED, allowRedirection=True, **any_text)
        yield _shell(verb, **any_text)
    for prefix in allowed.prefixes(call.allow):
        if prefix not in allowed.LOOKING:
            yield from _starting_with(prefix)
    unsafe = "|".join(option[:5] for option in allowed.UNSAFE_GIT_OPTIONS if option != "--no-index")
    yield _shell(rf"git [^;&|\x00]* ({unsafe}|--no-i)", decision="deny")
    for prefix in allowed.LOOKING:
        yield from _starting_with(prefix)
    yield _shell(f"({'|'.join(allowed.FILTERS)}){_ONLY_OPTIONS}")


def _pieces(line: str) -> list[str]:
    """The operator's line, and roughly the commands in it, less their redirections."""
    commands = re.split(r"&&|\|\||[;|\n]", line) + re.findall(r"\$\(([^()]*)\)", line)
    bare = [re.sub(r" \d?[<>].*", "", command) for command in commands]
    return list(dict.fromkeys(filter(None, map(str.strip, (line, *bare)))))


def _starting_with(prefix: str) -> Iterator[Rule]:
    start = _literal(prefix).replace("'", r"""('|\\")""") + _WORD_ENDS
    yield _shell(start + _NO_FILE_REDIRECTED, allowRedirection=True)
    yield _shell(start)  # where a `>` is only text


def _shell(pattern: str, **more: object) -> Rule:
    rule: Rule = {"toolName": "run_shell_command", "commandRegex": pattern, "decision": "allow"}
    return rule | {"priority": _LOWEST, "modes": _GUARDED_MODES} | more


def _edit_rules(call: Call) -> Iterator[Rule]:
    if call.reviewer:
        yield {"toolName": _EDITORS, "decision": "deny", "priority": _HIGHEST}
        return
    be_plain = "Give the file's absolute path, with no `..` in it."
    yield _no_edit(_EDITORS, r"([^\x00]*/|)\.\./", be_plain)
    workdir, loose = os.path.realpath(call.workdir), set()
    for path in call.protected:
        real = os.path.realpath(path)
        for spelling in sorted({path, real, os.path.relpath(real, workdir)}):
            if not spelling.startswith("../"):
                yield _no_edit(_EDITORS, _at_or_under(spelling), "Only `muster` may change that.")
        parts = real.split("/")
        loose |= {"/".join(parts[-2:]), parts[-1]}
    # `replace` looks all over the board for a relative path that the working folder lacks.
    for ending in sorted(loose):
        yield _no_edit(["replace"], _at_or_under(ending), be_plain)
    yield _no_edit(["replace"], r'[^/\x00]*\d[^/\x00]*\.md"', be_plain)


def _at_or_under(path: str) -> str:
    return "[./]*" + _SLASH.join(map(_literal, path.strip("/").split("/"))) + '["/]'


def _no_edit(tools: list[str], path_pattern: str, message: str) -> Rule:
    pattern = rf'(?i)\x00"file_path":"@?{path_pattern}'
    rule: Rule = {"toolName": tools, "argsPattern": pattern, "decision": "deny"}
    return rule | {"priority": _HIGHEST, "denyMessage": message}


def _literal(text: str) -> str:
    """In hex, since even an escaped bracket or star counts towards a pattern being skipped."""
    in_json = json.dumps(text, ensure_ascii=False)[1:-1]
    return re.sub(r"[][\\.^$|(){}*+?]", lambda special: rf"\x{ord(special[0]):02x}", in_json)
