"""opencode 1.x: `opencode run --format json`."""

from __future__ import annotations

import re
import time

from muster.agents.conversation import Conversation
from muster.agents.events import Event, as_cause
from muster.agents.presets import Call, Launch, opencode_rules
from muster.agents.presets.faults import Trouble
from muster.agents.presets.jsonlines import JsonLines, Node, decode, total
from muster.agents.presets.wording import (
    subject_of,
    tool_call,
    tool_result,
    usage_report,
    without_colour,
)

PROGRAM = "opencode"
MEMORY = 650
REPORTS_COST = True
PRINTS_AS_IT_WORKS = True

_QUOTED = r'"(?:[^"\\]|\\.){0,4000}+"'
_UNEXPLAINED = "opencode itself failed"
_REFUSALS = {
    "The user has specified a rule which prevents": "refused by a rule",
    "The user rejected permission": "refused, as opencode would have to ask",
}


def command(call: Call) -> Launch:
    argv = ["opencode", "run", "--format", "json", "--dir", call.workdir]
    argv += ["--print-logs", "--log-level", "ERROR"]
    if not call.sets("--title"):
        argv += ["--title", ""]  # the prompt's start; a model's title is paid for and not reported
    resume = None if call.sets("--session", "-s", "--continue", "-c") else call.resume
    argv += ["--session", resume] if resume else []
    merged = opencode_rules.environment(call)
    return Launch([*argv, *call.options()], merged=merged, resumes=bool(resume))


def interactive(call: Call) -> Launch:
    """Without `args`, which are for `opencode run`. A session keeps its agent and its model."""
    argv = ["opencode", call.workdir, *(["--model", call.model] if call.model else [])]
    argv += ["--session", call.resume] if call.resume else []
    return Launch(argv, resumes=bool(call.resume))


def reader(run_dir: str) -> Conversation:
    return OpencodeRun()


class OpencodeRun(JsonLines):
    """There is no final event: a run succeeded if its last step ended with "stop"."""

    _has_given_up = False
    _own_error = ""  # the last in its log that was not a request's

    def read(self, event: Node) -> list[Event]:
        self.id = event["sessionID"].text or self.id
        if not self.stalled:
            self.stalls_at = float("inf")
        part = event["part"]
        match event["type"].text:
            case "step_start":
                self.succeeded, self.trouble, self._has_given_up = False, None, False
            case "text":
                return self.said(part["text"].text)
            case "tool_use":
                return self._tool_used(part["tool"].text, part["state"])
            case "step_finish":
                return self._step_finished(part)
            case "error":
                return self._failed(event["error"]["name"].text, event["error"]["data"])
        return []

    def _tool_used(self, tool: str, state: Node) -> list[Event]:
        subject, output = subject_of(state["input"].value), state["output"].text
        error, exit_code = state["error"].text, state["metadata"]["exit"].count
        if refusal := next(
            (said for sign, said in _REFUSALS.items() if error.startswith(sign)), ""
        ):
            self.refused.append(subject if tool == "bash" else f"{tool} {subject}".strip())
            result = Event("result", refusal)
        elif state["status"].text == "error":
            result = tool_result(error, "failed")
        elif tool == "read":
            result = tool_result("")
        else:
            untagged = output if tool == "bash" else re.sub(r"(?m)^</?\w+[^<>\n]*>$", "", output)
            result = tool_result(untagged, f"exit {exit_code}" if exit_code else "")
        return self.called(tool_call(tool, subject), result)

    def _failed(self, name: str, error: Node) -> list[Event]:
        self.succeeded, self._has_given_up = False, True
        if error["message"].text.startswith("Unexpected server error"):
            return self._failed_itself()
        trouble = Trouble(error["message"].text, error["statusCode"].count, name)
        wait = error["responseHeaders"]["retry-after"].text
        if trouble.fault == "limit" and re.fullmatch(r"\d{1,9}", wait):
            trouble.resets_at = time.time() + int(wait)
        return self.report(trouble)

    def _failed_itself(self) -> list[Event]:
        """That server is opencode's own. A provider that it has no login for has no models."""
        cause = self._own_error or _UNEXPLAINED
        if "ProviderModelNotFoundError" in cause:
            cause = f"no login for that provider, or no such model: {cause.split('Error: ')[-1]}"
            return self.report(Trouble(cause, fault="login"))
        return self.report(Trouble(cause))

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
        return [] if reason == "tool-calls" else usage_report(usage)

    def read_text(self, line: str, stream: str) -> list[Event]:
        line = without_colour(line)
        if not self.started and line.strip() == "Error: Session not found":
            self.misfire = "no_conversation"
        if re.match(r"! +permission requested: ", line):
            return []  # the call's own result says so
        if not re.match(r"ERROR \d|\S+ level=ERROR ", line):
            return super().read_text(line, stream)
        head = line[:600].partition(" error=")[0]
        if "service=llm" not in head and 'message="stream error"' not in head:
            return self._logged(line)
        trouble = _logged_error(line)
        if " small=true" in head:  # the side request for a session title
            return [Event("notice", trouble.cause, progress=False)]
        return self._request_failed(trouble)

    def _logged(self, line: str) -> list[Event]:
        """Its log's other lines, without their ids and stack traces."""
        fields = dict(re.findall(rf" (message|error)=({_QUOTED}|\S+)", line[:8000]))
        if fields.get("message") == "process":
            return []  # an error event follows
        words = (_unquoted(value).partition("\n")[0] for value in fields.values())
        self._own_error = as_cause(": ".join(words))
        # The two streams are not read in order, so its error event may have come already.
        if self.trouble and self.trouble.cause == _UNEXPLAINED:
            return self._failed_itself()
        return super().read_text(self._own_error, "err")

    def _request_failed(self, trouble: Trouble) -> list[Event]:
        """Only its log tells of a request that it will try again."""
        if self._has_given_up:
            return []  # read after the error event, which knows more
        self.succeeded = False
        if trouble.fault:  # it sleeps for as long as it is told to, which may be days, in silence
            self.stall(self.patience)
        is_far_off = (trouble.resets_at or 0) > time.time() + self.patience
        if trouble.fault == "login" or is_far_off or "usage limit" in trouble.cause.lower():
            self.stall()
        return self.report(trouble)


def _logged_error(line: str) -> Trouble:
    """Older versions log the whole request, prompt included, so only the response is read."""
    statuses = re.findall(r'"statusCode":(\d{3})\b', line)
    quotes = re.findall(rf'(?:"responseBody":| error(?:\.\w+)*=)({_QUOTED})', line)
    text = _unquoted(quotes[-1]).removeprefix("AI_APICallError: ") if quotes else ""
    trouble = Trouble(text, int(statuses[-1]) if statuses else None, "the model request failed")
    if not statuses:
        # What it does not try again is at once followed by an error event, which has the status.
        trouble.fault = trouble.fault or "outage"
    return trouble


def _unquoted(value: str) -> str:
    node = decode(f'{{"text":{value}}}')
    return node["text"].text if node else value
