"""OpenClaw: `openclaw agent exec --json`, which prints one object when it is done."""

from __future__ import annotations

import json
import os

from muster.agents.conversation import Conversation
from muster.agents.events import Event
from muster.agents.presets import Call, Launch
from muster.agents.presets.faults import Trouble
from muster.agents.presets.jsonlines import JsonLines, Node, total
from muster.agents.presets.wording import tool_call, usage_report

PROGRAM = "openclaw"
MEMORY = 1400
REPORTS_COST = True
PRINTS_AS_IT_WORKS = False

_LARGEST_REPORT = 1 << 20
_CONFIG_FILE = "openclaw.json"
_DEFAULTS_FILE = "openclaw-defaults.json"


def command(call: Call) -> Launch:
    argv = ["openclaw", "agent", "exec", "--json", "--message-file", call.prompt_file]
    argv += ["--cwd", call.workdir, "--timeout", "0"]  # the runner keeps the time limit
    if call.sets("--config", "--isolated", "--auth-env-only"):
        return Launch([*argv, *call.options()])
    # No flag restricts the shell, so a config that does is layered under the operator's own.
    layers, env = [_DEFAULTS_FILE], {}
    state = os.environ.get("OPENCLAW_STATE_DIR") or "~/.openclaw"
    own = os.environ.get("OPENCLAW_CONFIG_PATH") or f"{state}/openclaw.json"
    own = os.path.realpath(os.path.expanduser(own))
    if os.path.isfile(own):
        layers.append(own)
        roots = (os.path.dirname(own), os.environ.get("OPENCLAW_INCLUDE_ROOTS"))
        env["OPENCLAW_INCLUDE_ROOTS"] = os.pathsep.join(filter(None, roots))
    files = {
        _DEFAULTS_FILE: json.dumps({"tools": {"exec": {"mode": "auto"}}}),
        _CONFIG_FILE: json.dumps({"$include": layers}),
    }
    argv += ["--config", f"{call.run_dir}/{_CONFIG_FILE}", *call.options()]
    return Launch(argv, env, files=files)


def reader(run_dir: str) -> Conversation:
    return OpenclawRun()


class OpenclawRun(JsonLines):
    def __init__(self) -> None:
        super().__init__()
        self._report = ""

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
            error = event["error"]
            events += self.report(Trouble(error["message"].text, name=error["kind"].text))
        return events + usage_report(self.usage)
