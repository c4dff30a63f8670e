"""OpenClaw: `openclaw agent exec --json`, which prints one object when it is done."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil

from muster.agents import allowed
from muster.agents.conversation import Conversation
from muster.agents.events import Event, as_cause
from muster.agents.presets import Call, Launch
from muster.agents.presets.faults import Trouble
from muster.agents.presets.jsonlines import JsonLines, Node, total
from muster.agents.presets.wording import tool_call, usage_report, without_colour, without_json

PROGRAM = "openclaw"
MEMORY = 1500
REPORTS_COST = True
PRINTS_AS_IT_WORKS = False

_LARGEST_REPORT = 1 << 20
_CONFIG_FILE = "openclaw.json"
_DEFAULTS_FILE = "openclaw-defaults.json"
_APPROVALS_FILE = "openclaw-approvals.json"
_STATE = "openclaw-state"
# Its allowlist lives in a database, which only OpenClaw can fill. If that fails, a model vets all.
_WITH_ALLOWLIST = (
    'mkdir -p "$1" && OPENCLAW_STATE_DIR="$1" OPENCLAW_CONFIG_PATH="$1/none.json"'
    ' openclaw approvals set --file "$2" >/dev/null </dev/null; shift 2; exec "$@"'
)


def command(call: Call) -> Launch:
    argv = ["openclaw", "agent", "exec", "--json", "--message-file", call.prompt_file]
    argv += ["--cwd", call.workdir, "--timeout", "0"]  # the runner keeps the time limit
    if call.sets("--config", "--isolated", "--auth-env-only"):
        return Launch([*argv, *call.options()])
    # No flag restricts the tools, so a config that does is layered under the operator's own.
    tools: dict[str, object] = {"exec": {"mode": "auto"}}
    if call.reviewer:
        tools["deny"] = ["write", "edit", "apply_patch"]  # the layers' lists are joined
    layers, merged = [_DEFAULTS_FILE], {}
    if os.path.isfile(own := _own_config(call)):
        layers.append(own)
        roots = (os.path.dirname(own), call.env.get("OPENCLAW_INCLUDE_ROOTS"))
        merged["OPENCLAW_INCLUDE_ROOTS"] = os.pathsep.join(filter(None, roots))
    files = {
        _DEFAULTS_FILE: json.dumps({"tools": tools}),
        _CONFIG_FILE: json.dumps({"$include": layers}),
    }
    argv += ["--config", f"{call.run_dir}/{_CONFIG_FILE}"]
    # The operator's own state holds their own approvals. A shell would hide a missing program.
    if not call.sets("--state-dir") and shutil.which(PROGRAM, path=call.env.get("PATH")):
        state, approvals = f"{call.run_dir}/{_STATE}", f"{call.run_dir}/{_APPROVALS_FILE}"
        everyone = {"*": {"allowlist": _allowlist(call)}}
        files[_APPROVALS_FILE] = json.dumps({"version": 1, "agents": everyone})
        argv = ["sh", "-c", _WITH_ALLOWLIST, "sh", state, approvals, *argv, "--state-dir", state]
    return Launch([*argv, *call.options()], files=files, merged=merged)


def _own_config(call: Call) -> str:
    home = call.env.get("OPENCLAW_HOME") or call.env.get("HOME") or "~"
    state = call.env.get("OPENCLAW_STATE_DIR") or "~/.openclaw"
    path = call.env.get("OPENCLAW_CONFIG_PATH") or f"{state}/openclaw.json"
    return os.path.realpath(os.path.expanduser(home + path[1:] if path[:2] == "~/" else path))


def _allowlist(call: Call) -> list[dict[str, str]]:
    """Each entry is a program, and a JavaScript pattern for its arguments, joined by spaces."""
    unsafe = "|".join(("[/~]", r"\.\./", "-O", *(one[:4] for one in allowed.UNSAFE_GIT_OPTIONS)))
    looking, entries = allowed.prefixes(()), []
    for prefix in allowed.prefixes(call.allow):
        try:
            program, *words = shlex.split(prefix)
        except ValueError:
            continue
        if "/" in program:
            program = os.path.normpath(os.path.join(call.workdir, os.path.expanduser(program)))
        guard = f"(?![\\s\\S]* (?:{unsafe}))" if program == "git" and prefix in looking else ""
        start = re.escape(" ".join(words))
        entries.append(
            {"pattern": program} | ({"argPattern": f"^{guard}{start}( |$)"} if words else {})
        )
    return entries


def reader(run_dir: str) -> Conversation:
    return OpenclawRun()


class OpenclawRun(JsonLines):
    def __init__(self) -> None:
        super().__init__()
        self._report = ""
        self._statuses: dict[str, int] = {}  # by its words for an error, which may leave that out

    def feed(self, line: str, stream: str) -> list[Event]:
        """The object may be indented over many lines; it is then joined into one."""
        if stream != "out" or not (self._report or line.rstrip() == "{"):
            return super().feed(line, stream)
        if len(self._report) < _LARGEST_REPORT:
            self._report += line.strip()
        if line.rstrip() != "}":
            return []
        report, self._report = self._report, ""
        return super().feed(report, stream)

    def read_text(self, line: str, stream: str) -> list[Event]:
        """Of its subsystems' lines, only failures are news. It may yet try another model."""
        line = without_colour(line[:8000])
        if not re.match(r"\[[\w/:.-]+\] ", line):
            return super().read_text(line, stream)
        if tool := re.match(r"\[tools\] (\w+ failed: (.*?))(?: raw_params=|$)", line):
            self.refused += [as_cause(tool[2])] if "denied" in tool[2] else []
            return [Event("result", as_cause(without_json(tool[1])))]
        failed = re.search(r" isError=true .*? error=(.*?) rawError=(\d{3}\b)?(.*)", line)
        if not failed:
            return []
        if failed[2]:
            self._statuses[failed[1]] = int(failed[2])
        return [Trouble(f"{failed[2] or ''}{failed[3]}").event()]

    def read(self, event: Node) -> list[Event]:
        if not isinstance(event["ok"].value, bool):
            return []
        usage = event["usage"]
        self.usage.cached = usage["cacheRead"].count
        self.usage.input = total(usage["input"].count, self.usage.cached, usage["cacheWrite"].count)
        self.usage.output = usage["output"].count
        self.usage.cost = event["costUsd"].number or None
        events = [tool_call(tool.text) for tool in event["toolSummary"]["tools"].children]
        events += self.said(event["final"].text)
        self.succeeded = event["ok"].value
        if not self.succeeded:
            message, kind = event["error"]["message"].text, event["error"]["kind"].text
            events += self.report(Trouble(message, self._statuses.get(message), kind))
        return events + usage_report(self.usage)
