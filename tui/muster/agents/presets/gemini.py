"""Gemini CLI, headless, with stream-json output."""

from __future__ import annotations

from muster.agents.conversation import Conversation
from muster.agents.events import Event, Outcome, as_cause
from muster.agents.presets import Call, Launch
from muster.agents.presets.faults import Trouble
from muster.agents.presets.jsonlines import MESSAGE_LIMIT, JsonLines, Node
from muster.agents.presets.wording import (
    subject_of,
    tool_call,
    tool_result,
    usage_report,
    without_json,
)

PROGRAM = "gemini"
MEMORY = 900
REPORTS_COST = False  # tokens only
PRINTS_AS_IT_WORKS = True

_POLICY_FILE = "gemini-policy.toml"
_POLICY = """\
[[rule]]
toolName = "run_shell_command"
commandPrefix = "muster"
decision = "allow"
priority = 100
"""
_EXIT_NO_LOGIN = 41
_LONGEST_HELD_LINE = 2000


def command(call: Call) -> Launch:
    argv = ["gemini", "--output-format", "stream-json", "--skip-trust"]
    argv += ["--policy", f"{call.run_dir}/{_POLICY_FILE}", "--include-directories", call.board]
    if not call.sets("--approval-mode", "--yolo", "-y"):
        argv += ["--approval-mode", "default" if call.reviewer else "auto_edit"]
    argv += [*call.options(), "--prompt", "Follow the instructions above."]
    return Launch(argv, files={_POLICY_FILE: _POLICY})


def reader(run_dir: str) -> Conversation:
    return GeminiRun()


class GeminiRun(JsonLines):
    """The model's text comes in fragments, which are held back until they make a line."""

    def __init__(self) -> None:
        super().__init__()
        self._held = ""

    def read(self, event: Node) -> list[Event]:
        if event["type"].text == "message":
            is_reply = event["role"].text == "assistant"
            return self._fragment(event["content"].text) if is_reply else []
        held, self._held = self._held, ""
        return [Event("said", held), *self._other(event)]

    def _fragment(self, text: str) -> list[Event]:
        self.trouble = None
        self.message = (self.message + text)[-MESSAGE_LIMIT:]
        lines, _, self._held = (self._held + text).rpartition("\n")
        if len(self._held) > _LONGEST_HELD_LINE:
            lines, self._held = f"{lines}\n{self._held}", ""
        return [Event("said", lines.strip("\n"))]

    def _other(self, event: Node) -> list[Event]:
        error = event["error"]
        match event["type"].text:
            case "tool_use":
                subject = subject_of(event["parameters"].value)
                return self.called(tool_call(event["tool_name"].text, subject))
            case "tool_result" if event["status"].text == "error":
                return [tool_result(error["message"].text or event["output"].text, "failed")]
            case "tool_result":
                return [tool_result(event["output"].text)]
            case "error" if event["severity"].text == "error":
                return self.report(Trouble(event["message"].text))
            case "error":
                text = as_cause(without_json(event["message"].text))
                return [Event("notice", text, progress=False)]
            case "result":
                stats = event["stats"]
                self.usage.input = stats["input_tokens"].count
                self.usage.cached = stats["cached"].count
                self.usage.output = stats["output_tokens"].count
                self.succeeded = event["status"].text == "success"
                events = []
                if not self.succeeded and (error.children or not self.trouble):
                    events = self.report(Trouble(error["message"].text, name=error["type"].text))
                return events + usage_report(self.usage)
        return []

    def finish(self, exit_code: int) -> Outcome:
        outcome = super().finish(exit_code)
        if exit_code == _EXIT_NO_LOGIN:
            outcome.fault, outcome.resets_at = "login", None
        return outcome
