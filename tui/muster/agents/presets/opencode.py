"""opencode 1.x: `opencode run --format json`."""

from __future__ import annotations

import json
import re

from muster.agents.conversation import Conversation
from muster.agents.events import Event
from muster.agents.presets import Call, Launch
from muster.agents.presets.faults import Trouble
from muster.agents.presets.jsonlines import JsonLines, Node, decode, total
from muster.agents.presets.wording import subject_of, tool_call, tool_result, usage_report

PROGRAM = "opencode"
MEMORY = 650
REPORTS_COST = True
PRINTS_AS_IT_WORKS = True

_QUOTED = r'"(?:[^"\\]|\\.){0,4000}+"'


def command(call: Call) -> Launch:
    # The last rule that matches wins.
    permission = {
        "edit": "deny" if call.reviewer else "allow",
        "bash": {"*": "deny", "muster *": "allow"},
        "webfetch": "deny",
        "external_directory": {"*": "deny", f"{call.board}/**": "allow"},
    }
    argv = ["opencode", "run", "--format", "json", "--dir", call.workdir]
    argv += ["--print-logs", "--log-level", "ERROR", *call.options()]
    return Launch(argv, env={"OPENCODE_PERMISSION": json.dumps(permission)})


def reader(run_dir: str) -> Conversation:
    return OpencodeRun()


class OpencodeRun(JsonLines):
    """There is no final event: a run succeeded if its last step ended with "stop"."""

    def read(self, event: Node) -> list[Event]:
        part = event["part"]
        match event["type"].text:
            case "step_start":
                self.succeeded = False
            case "text":
                return self.said(part["text"].text)
            case "tool_use":
                state = part["state"]
                call = tool_call(part["tool"].text, subject_of(state["input"].value))
                if state["status"].text == "error":
                    return self.called(call, tool_result(state["error"].text, "failed"))
                return self.called(call, tool_result(state["output"].text))
            case "step_finish":
                return self._step_finished(part)
            case "error":
                self.succeeded = False
                name, data = event["error"]["name"].text, event["error"]["data"]
                return self.report(Trouble(data["message"].text, data["statusCode"].count, name))
        return []

    def _step_finished(self, part: Node) -> list[Event]:
        usage, tokens, cache = self.usage, part["tokens"], part["tokens"]["cache"]
        read = cache["read"].count
        usage.input = total(usage.input, tokens["input"].count, read, cache["write"].count)
        usage.cached = total(usage.cached, read)
        usage.output = total(usage.output, tokens["output"].count, tokens["reasoning"].count)
        if cost := part["cost"].number:  # a model with no known price reports 0
            usage.cost = (usage.cost or 0) + cost
        reason = part["reason"].text
        self.succeeded = reason == "stop"
        if reason in ("stop", "tool-calls"):
            self.trouble = None
        elif not self.trouble:
            self.trouble = Trouble(f"the model's reply was cut short: {reason}")
        return usage_report(usage)

    def read_text(self, line: str, stream: str) -> list[Event]:
        """After a refusal opencode may sleep for days, and only its log says so."""
        head = line[:600].partition(" error")[0] if "service=llm" in line[:100] else line[:600]
        if not re.match(r'ERROR .*service=llm|\S+ level=ERROR .*message="stream error"', head):
            return super().read_text(line, stream)
        trouble = _logged_error(line)
        if " small=true" in head:  # the side request for a session title
            return [Event("notice", trouble.cause, progress=False)]
        self.succeeded = False
        self.stalled = self.stalled or trouble.fault is not None
        return self.report(trouble)


def _logged_error(line: str) -> Trouble:
    """Older versions log the whole request, prompt included, so only the response is read."""
    statuses = re.findall(r'"statusCode":(\d{3})\b', line)
    quotes = re.findall(rf'(?:"responseBody":| error(?:\.\w+)*=)({_QUOTED})', line)
    text = decode(f'{{"text":{quotes[-1]}}}') if quotes else None
    status = int(statuses[-1]) if statuses else None
    return Trouble(text["text"].text if text else "", status, "the model request failed")
