"""Gemini CLI, headless, with stream-json output."""

from __future__ import annotations

import os
import re
import signal

from muster.agents.conversation import Conversation
from muster.agents.events import Event, Outcome, Usage, as_cause
from muster.agents.presets import Call, Launch, gemini_policy
from muster.agents.presets.faults import Trouble
from muster.agents.presets.fragments import Fragments
from muster.agents.presets.gemini_ledger import Ledger, fuller
from muster.agents.presets.jsonlines import MESSAGE_LIMIT, JsonLines, Node
from muster.agents.presets.wording import (
    subject_of,
    tool_call,
    tool_result,
    usage_report,
    without_colour,
    without_json,
)

PROGRAM = "gemini"
MEMORY = 600
REPORTS_COST = False  # tokens only
PRINTS_AS_IT_WORKS = True

# `--skip-trust` takes effect too late for the project's settings, which may hold deny rules.
TRUSTED = {"GEMINI_CLI_TRUST_WORKSPACE": "true"}
UNATTENDED = TRUSTED | {"GEMINI_CLI_NO_RELAUNCH": "true"}  # with no idle parent process
_POLICY_FILE = "gemini-policy.toml"
_SESSION_FLAGS = ("--resume", "-r", "--session-id", "--session-file")
_EXIT_NO_LOGIN = 41
_REFUSALS = ("policy_violation", "path_not_in_workspace")
_GUARDED_TOOLS = ("run_shell_command", "write_file", "replace", "web_fetch")
_NOISE = (
    r"Warning: .*(?:colou?r|terminal)|Ripgrep is not|Cancelling\.\.\.|Loaded cached credentials"
    r"|YOLO mode is enabled|\[STARTUP\]|Update your environment|\(node:\d+\)|\(Use `node "
)
# Each opens many lines. If the error matters, an event tells of it too.
_DUMPS = ("Error when talking to ", "Error generating ", "Error executing tool ", "[Routing] ")


def command(call: Call) -> Launch:
    own_policy = f"{call.run_dir}/{_POLICY_FILE}"
    if "," in own_policy:
        raise OSError(f"Gemini CLI cannot take a path with a comma in it: {call.board}")
    argv = ["gemini", "--output-format", "stream-json", "--skip-trust", *_on_the_task(call)]
    if not call.sets("--approval-mode", "--yolo", "-y"):
        argv += ["--approval-mode", "default" if call.reviewer else "auto_edit"]
    for path in (*gemini_policy.users_policies(call), own_policy):
        argv += ["--policy", path]
    return Launch(
        [*argv, "--prompt", "Follow the instructions above."],
        UNATTENDED,
        files={_POLICY_FILE: gemini_policy.policy(call)},
        resumes=_resumes(call),
        conversation=GeminiRun(gemini_policy.home(call.env)),
    )


def interactive(call: Call) -> Launch:
    return Launch(["gemini", *_on_the_task(call)], TRUSTED, resumes=_resumes(call))


def _on_the_task(call: Call) -> list[str]:
    resume = ["--resume", str(call.resume)] if _resumes(call) else []
    return ["--include-directories", call.board, *resume, *call.options()]


def _resumes(call: Call) -> bool:
    return bool(call.resume) and not call.sets(*_SESSION_FLAGS)


def reader(run_dir: str) -> Conversation:
    return GeminiRun(gemini_policy.home(os.environ))


def _failed_attempt(line: str) -> Trouble | None:
    """Only stderr tells of a request that it is going to try again, which it does for minutes."""
    attempt = re.match(r"Attempt \d+ failed(?: with status (\d+))?[.: ]*(.*)", line)
    if not attempt:
        return None
    text = re.sub(r"Retrying (?:with backoff|after \d+ms)\.\.\.|_?ApiError:", "", attempt[2])
    # It gives no status when it waits for a quota.
    waits = "Retrying after" in attempt[2]
    return Trouble(text, int(attempt[1]) if attempt[1] else 429 if waits else None)


class GeminiRun(JsonLines):
    def __init__(self, home: str) -> None:
        super().__init__()
        self._ledger = Ledger(home)
        self._session: str | None = None
        self._fragments = Fragments()
        self._calls: dict[str, tuple[str, str]] = {}  # the tool and subject of those under way
        self._status: int | None = None  # of the last request that failed
        self._failure: tuple[str, str] | None = None  # the result's message and type
        self._in_dump = self._broke_off = False

    def read(self, event: Node) -> list[Event]:
        self._in_dump &= event["type"].text == "result"
        if event["type"].text == "message":
            is_reply = event["role"].text == "assistant"
            return self._fragment(event["content"].text) if is_reply else []
        self._count()
        return [*self._fragments.rest(), *self._other(event)]

    def _fragment(self, text: str) -> list[Event]:
        self._replied()
        self.message = (self.message + text)[-MESSAGE_LIMIT:]
        return self._fragments.add(text)

    def _replied(self) -> None:
        self.trouble = self._status = None
        self.id = self._session  # one with no reply in it may not have been kept

    def _other(self, event: Node) -> list[Event]:
        match event["type"].text:
            case "init":
                self._session = event["session_id"].text or None
            case "tool_use":
                name, subject = event["tool_name"].text, subject_of(event["parameters"].value)
                self._calls[event["tool_id"].text] = (name, subject)
                self._replied()
                return self.called(tool_call(name, subject))
            case "tool_result":
                return [self._returned(event)]
            case "error" if event["message"].text.startswith("Loop detected"):
                self._broke_off = True  # its result will say "success" all the same
                return self.report(Trouble(event["message"].text))
            case "error" if event["severity"].text == "error":
                return self.report(Trouble(event["message"].text))
            case "error":
                text = as_cause(without_json(event["message"].text))
                return [Event("notice", text, progress=False)]
            case "result":
                return self._result(event)
        return []

    def _returned(self, event: Node) -> Event:
        name, subject = self._calls.pop(event["tool_id"].text, ("", ""))
        if event["status"].text != "error":
            return tool_result(event["output"].text)
        kind, text = event["error"]["type"].text, event["error"]["message"].text
        # A tool that is denied outright is hidden from the model.
        hidden = kind == "tool_not_registered" and name in _GUARDED_TOOLS
        if hidden or kind in _REFUSALS or text.startswith("Path not in workspace"):
            is_command = name == "run_shell_command"
            self.refused.append(subject if is_command else tool_call(name, subject).text)
            return tool_result("" if hidden else text, "refused")
        return tool_result(text or event["output"].text, "failed")

    def _result(self, event: Node) -> list[Event]:
        stats, error = event["stats"], event["error"]
        prompt, output = stats["input_tokens"].count, stats["output_tokens"].count
        if output is not None:  # thinking shows only in the total
            output = max(output, (stats["total_tokens"].count or 0) - (prompt or 0))
        self.usage = fuller(self.usage, Usage(prompt, stats["cached"].count, output))
        self.succeeded = event["status"].text == "success" and not self._broke_off
        events = []
        was_stopped = error["type"].text == "FatalCancellationError"
        if not (self.succeeded or was_stopped) and (error.children or not self.trouble):
            text = re.sub(r"^\[API Error: (.*)\]", r"\1", error["message"].text, flags=re.S)
            events = self.report(Trouble(text, self._status, error["type"].text))
            self._failure = text, error["type"].text
        return events + usage_report(self.usage)

    def _count(self) -> None:
        self.usage = fuller(self.usage, self._ledger.usage(self._session))

    def interrupt(self) -> bool:
        """SIGINT makes it report its tokens, but also forget the turn, with the prompt."""
        if self._ledger.usage(self._session).known():
            self.stop_signal = signal.SIGKILL
        return False

    def read_text(self, line: str, stream: str) -> list[Event]:
        """An error is dumped as a line, a stack and its fields. Only those have its status."""
        line = without_colour(line)
        if trouble := _failed_attempt(line):
            self._in_dump = True
            self._count()
            return self.report(trouble)
        self._in_dump |= line.startswith(_DUMPS)
        if status := self._in_dump and re.fullmatch(r"  status: (\d{3}),?", line):
            self._status = int(status[1])
        if self._in_dump or re.match(_NOISE, line):
            return []
        if line.startswith("Error resuming session") and not self.started:
            self.misfire, self._in_dump = "no_conversation", True
        return super().read_text(line, stream)

    def finish(self, exit_code: int) -> Outcome:
        self._count()
        if self._failure:  # its status comes on stderr, which may be read after the result
            self.trouble = Trouble(self._failure[0], self._status, self._failure[1])
        outcome = super().finish(exit_code)
        if exit_code == _EXIT_NO_LOGIN:
            outcome.fault, outcome.resets_at = "login", None
        return outcome
