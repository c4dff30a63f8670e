"""What `claude -p --output-format stream-json` prints."""

from __future__ import annotations

import re

from muster.agents.events import Event, Usage, as_cause
from muster.agents.presets.claude_usage import Meter
from muster.agents.presets.faults import Trouble
from muster.agents.presets.jsonlines import MESSAGE_LIMIT, JsonLines, Node
from muster.agents.presets.wording import (
    encodable,
    subject_of,
    tool_call,
    tool_result,
    usage_report,
)

_GONE = r"No conversation found|--resume requires a valid session"
_FOR_THE_MODEL = r"(?s)<system-reminder>.*|</?tool_use_error>| \(file state is current[^)]*\)"
_SPENT = "its conversation has spent --max-budget-usd; raise that, or use `muster retry --clean`"
_CAP_ENDS = r"regain access on (\d{4}-\d\d-\d\d) at (\d\d:\d\d) UTC"


class ClaudeOutput(JsonLines):
    """`used` is what has been counted of the conversation that it resumes, if it resumes one."""

    def __init__(self, used: Usage | None = None) -> None:
        super().__init__()
        self.meter = Meter(used or Usage())
        self.judged: set[str] = set()  # tool calls whose refusal is not for `refused`, by id
        self._resumes = used is not None
        self._resets_at: float | None = None

    def feed(self, line: str, stream: str) -> list[Event]:
        if self._resumes and self.id is None and re.search(_GONE, line[:8000]):
            self.misfire = "no_conversation"
        events = super().feed(line, stream)
        self.usage = self.meter.usage
        return [] if self.misfire else events

    def read(self, event: Node) -> list[Event]:
        match event["type"].text, event["subtype"].text:
            case "system", "init":
                self.id = event["session_id"].text or self.id
            case "system", "api_retry":
                return self.report(_retried(event))
            case "assistant", _:
                return self._assistant(event)
            case "user", _:
                return _results(event)
            case "rate_limit_event", _:
                return self._rate_limit(event["rate_limit_info"])
            case "result", _:
                self.meter.read_result(event)
                return self._denials(event) + self.conclude(event) + usage_report(self.meter.usage)
        return []

    def report(self, trouble: Trouble) -> list[Event]:
        if trouble.fault == "limit" and self._resets_at:
            trouble.resets_at = self._resets_at
        return super().report(trouble)

    def _assistant(self, event: Node) -> list[Event]:
        reply = event["message"]
        blocks = reply["content"].children
        self.succeeded = False  # a background command can wake it after a result
        if error := event["error"].text:
            text = " ".join(block["text"].text for block in blocks)
            return self.report(_from_api(text, name=error))
        self.meter.count_reply(reply)
        own_words, events = self.message, []
        for block in blocks:
            match block["type"].text:
                case "text":
                    events += self.said(block["text"].text)
                case "tool_use":
                    subject = subject_of(block["input"].value)
                    events += self.called(tool_call(block["name"].text, subject))
                case "thinking":
                    events.append(Event("notice", "thinking"))
        if event["parent_tool_use_id"].text:
            self.message = own_words
        return events

    def _rate_limit(self, info: Node) -> list[Event]:
        # A healthy run can carry `overageStatus: rejected`, or go on with extra usage.
        if info["status"].text != "rejected" or info["isUsingOverage"].value is True:
            self._resets_at = None
            return []
        self._resets_at = info["resetsAt"].number
        return self.report(Trouble("usage limit reached"))

    def _denials(self, result: Node) -> list[Event]:
        events = []
        for denial in result["permission_denials"].children:
            name, subject = denial["tool_name"].text, subject_of(denial["tool_input"].value)
            text = encodable(subject if name == "Bash" else f"{name} {subject}".strip())
            if denial["tool_use_id"].text not in self.judged and text not in self.refused:
                self.refused.append(text)
                events.append(Event("notice", as_cause(f"not permitted: {text}")))
        return events

    def conclude(self, result: Node) -> list[Event]:
        """The end of a turn. There may be several, and the last one counts."""
        subtype, text = result["subtype"].text, result["result"].text
        if text.startswith("UserPromptSubmit operation blocked"):  # which it calls a success
            self.succeeded = False
            return self.report(Trouble(text.partition("Original prompt:")[0]))
        self.succeeded = subtype == "success" and result["is_error"].value is False
        if self.succeeded:
            self.message = text[-MESSAGE_LIMIT:]
            return []
        if subtype == "success":  # how an API failure is reported
            trouble = _from_api(text, result["api_error_status"].count)
            if self.trouble and self.trouble.cause == trouble.cause and self.trouble.fault:
                trouble.fault = self.trouble.fault
            return self.report(trouble)
        if subtype == "error_max_budget_usd":
            return self.report(Trouble(_SPENT))
        errors = [e.text for e in result["errors"].children if "[ede_diagnostic]" not in e.text]
        if subtype == "error_during_execution" and not errors:
            # What it was retrying is why it was interrupted.
            self.trouble = self.trouble or Trouble("its turn was interrupted")
            return []
        return self.report(Trouble("; ".join(errors) or subtype.replace("_", " ")))


def _retried(event: Node) -> Trouble:
    status, name = event["error_status"].count, event["error"].text
    if status is None and name == "unknown":
        return Trouble("the API cannot be reached", fault="outage")
    return Trouble(f"API Error: {status or ''} {name.replace('_', ' ')}", status, name)


def _from_api(text: str, status: int | None = None, name: str = "") -> Trouble:
    # With a model that is not there, every task would fail until a person mends the settings.
    needs_a_person = name == "model_not_found" or "disabled organization" in text
    trouble = Trouble(text, status, name, "login" if needs_a_person else None)
    if ends := re.search(_CAP_ENDS, text):
        from datetime import datetime

        try:
            trouble.resets_at = datetime.fromisoformat(f"{ends[1]}T{ends[2]}Z").timestamp()
        except ValueError:
            return trouble
    return trouble


def _results(event: Node) -> list[Event]:
    events = []
    for block in event["message"]["content"].children:
        if block["type"].text == "tool_result":
            content = block["content"]
            output = content.text or "\n".join(part["text"].text for part in content.children)
            output = re.sub(_FOR_THE_MODEL, "", output)
            if re.match(r" *\d+[\t→]", output) and not event["tool_use_result"]["stdout"].text:
                lines = output.strip().count("\n") + 1  # a file, with a number on each line
                output = "1 line" if lines == 1 else f"{lines} lines"
            elif output.startswith("The user doesn't want to proceed with this tool use"):
                output = "interrupted"
            events.append(tool_result(output, "failed" if block["is_error"].value else ""))
    return events
