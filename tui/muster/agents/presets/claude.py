"""Claude Code: `claude -p` with stream-json output."""

from __future__ import annotations

from muster.agents.conversation import Conversation
from muster.agents.events import Event
from muster.agents.presets import Call, Launch
from muster.agents.presets.faults import Trouble
from muster.agents.presets.jsonlines import MESSAGE_LIMIT, JsonLines, Node, total
from muster.agents.presets.wording import subject_of, tool_call, tool_result, usage_report

PROGRAM = "claude"
MEMORY = 200
REPORTS_COST = True
PRINTS_AS_IT_WORKS = True

_REMEMBERED_REPLIES = 256


def command(call: Call) -> Launch:
    argv = ["claude", "-p", "--allowedTools", "Bash(muster *)", "--add-dir", call.board]
    if call.reviewer:
        argv += ["--disallowedTools", "Edit,Write,NotebookEdit"]
    argv += ["--permission-mode", "dontAsk" if call.reviewer else "acceptEdits"]
    argv += ["--output-format", "stream-json", "--verbose", *call.options()]
    # With this variable inherited, Claude Code takes itself for a nested session.
    return Launch(argv, unset=("CLAUDECODE",))


def reader(run_dir: str) -> Conversation:
    return ClaudePrint()


class ClaudePrint(JsonLines):
    def __init__(self) -> None:
        super().__init__()
        self._counted: list[str] = []
        self._resets_at: float | None = None

    def read(self, event: Node) -> list[Event]:
        match event["type"].text:
            case "assistant":
                return self._assistant(event)
            case "user":
                blocks = event["message"]["content"].children
                return [_result(block) for block in blocks if block["type"].text == "tool_result"]
            case "system" if event["subtype"].text == "api_retry":
                text = f"retry {event['attempt'].count or 1}: {event['error'].text}"
                return self.report(Trouble(text, event["error_status"].count))
            case "rate_limit_event":
                return self._rate_limit(event["rate_limit_info"])
            case "result":
                return self._result(event)
        return []

    def report(self, trouble: Trouble) -> list[Event]:
        if trouble.fault == "limit" and self._resets_at:
            trouble.resets_at = self._resets_at
        return super().report(trouble)

    def _assistant(self, event: Node) -> list[Event]:
        reply = event["message"]
        blocks = reply["content"].children
        if error := event["error"].text:
            text = " ".join(block["text"].text for block in blocks)
            return self.report(Trouble(text, name=error))
        self._count(reply)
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

    def _count(self, reply: Node) -> None:
        """Each block of a reply repeats its usage, in which the output count is a placeholder."""
        reply_id, usage = reply["id"].text[:100], reply["usage"]
        if reply_id not in self._counted:
            self._counted = [*self._counted[-_REMEMBERED_REPLIES:], reply_id]
            self.usage.input = total(self.usage.input, _input(usage))
            self.usage.cached = total(self.usage.cached, usage["cache_read_input_tokens"].count)

    def _rate_limit(self, info: Node) -> list[Event]:
        # Only `status` counts: a healthy run can carry `overageStatus: rejected`.
        if info["status"].text != "rejected":
            self._resets_at = None
            return []
        self._resets_at = info["resetsAt"].number
        return self.report(Trouble("usage limit reached"))

    def _result(self, event: Node) -> list[Event]:
        self._settle_usage(event)
        subtype, text = event["subtype"].text, event["result"].text
        self.succeeded = subtype == "success" and event["is_error"].value is False
        if self.succeeded:
            self.message = text[-MESSAGE_LIMIT:]
            denied = {entry["tool_name"].text for entry in event["permission_denials"].children}
            events = [Event("notice", f"not permitted: {', '.join(sorted(denied))}")] * bool(denied)
            return events + usage_report(self.usage)
        if subtype == "success":  # how an API failure is reported
            trouble = Trouble(text, event["api_error_status"].count)
            if self.trouble and self.trouble.cause == trouble.cause and self.trouble.fault:
                trouble.fault = self.trouble.fault
        else:
            errors = "; ".join(error.text for error in event["errors"].children)
            trouble = Trouble(errors or subtype.replace("_", " "))
        return self.report(trouble) + usage_report(self.usage)

    def _settle_usage(self, event: Node) -> None:
        usage = self.usage
        usage.cost = event["total_cost_usd"].number
        # Only the figures by model include subagents.
        if models := event["modelUsage"].children:
            fields = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
            usage.input = total(*(model[field].count for model in models for field in fields))
            usage.cached = total(*(model["cacheReadInputTokens"].count for model in models))
            usage.output = total(*(model["outputTokens"].count for model in models))
        elif event["usage"].children:
            usage.input = _input(event["usage"])
            usage.cached = event["usage"]["cache_read_input_tokens"].count
            usage.output = event["usage"]["output_tokens"].count


def _input(usage: Node) -> int | None:
    fields = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    return total(*(usage[field].count for field in fields))


def _result(block: Node) -> Event:
    content = block["content"]
    output = content.text or "\n".join(part["text"].text for part in content.children)
    return tool_result(output, "failed" if block["is_error"].value else "")
