"""Codex: `codex exec --json`."""

from __future__ import annotations

import re

from muster.agents.conversation import Conversation
from muster.agents.events import Event, as_cause
from muster.agents.presets import Call, Launch
from muster.agents.presets.faults import Trouble
from muster.agents.presets.jsonlines import JsonLines, Node
from muster.agents.presets.wording import tool_call, tool_result, usage_report, without_json

PROGRAM = "codex"
MEMORY = 200
REPORTS_COST = False  # tokens only
PRINTS_AS_IT_WORKS = True

_CHANGES = {"add": "write", "delete": "delete"}


def command(call: Call) -> Launch:
    argv = ["codex", "exec", "--json", "--cd", call.workdir, "--add-dir", call.board]
    # A login shell can reset PATH (Debian's does), and `muster` would not be found.
    argv += ["--config", "allow_login_shell=false"]
    if not call.sets("--skip-git-repo-check"):
        argv.append("--skip-git-repo-check")
    # Reviewers get the same sandbox: a read-only one would stop `muster approve` too.
    if not call.sets(
        "--sandbox", "-s", "--approve-for-me", "--dangerously-bypass-approvals-and-sandbox"
    ):
        argv += ["--sandbox", "workspace-write"]
    return Launch([*argv, *call.options(), "--", "-"])


def reader(run_dir: str) -> Conversation:
    return CodexExec()


class CodexExec(JsonLines):
    def read(self, event: Node) -> list[Event]:
        match event["type"].text:
            case "item.started":
                return self._started(event["item"])
            case "item.completed":
                return self._completed(event["item"])
            case "error":  # also sent for each retry, after which the run may still succeed
                return self.report(Trouble(event["message"].text))
            case "turn.failed":
                self.succeeded = False
                return self.report(Trouble(event["error"]["message"].text))
            case "turn.completed":
                self.succeeded = True
                self.usage.input = event["usage"]["input_tokens"].count
                self.usage.cached = event["usage"]["cached_input_tokens"].count
                self.usage.output = event["usage"]["output_tokens"].count
                return usage_report(self.usage)
        return []

    def _started(self, item: Node) -> list[Event]:
        match item["type"].text:
            case "command_execution":
                return self.called(tool_call("run", _unwrap(item["command"].text)))
            case "mcp_tool_call":
                return self.called(tool_call(f"{item['server'].text}.{item['tool'].text}"))
        return []

    def _completed(self, item: Node) -> list[Event]:
        failure = item["status"].text if item["status"].text in ("failed", "declined") else ""
        match item["type"].text:
            case "agent_message":
                return self.said(item["text"].text)
            case "reasoning":
                return [Event("notice", "thinking")]
            case "command_execution":
                code = item["exit_code"].count
                output = item["aggregated_output"].text
                return [tool_result(output, f"exit {code}" if code else failure)]
            case "file_change":
                calls = [
                    tool_call(_CHANGES.get(change["kind"].text, "edit"), change["path"].text)
                    for change in item["changes"].children
                ]
                return self.called(*calls) + ([tool_result("", failure)] if failure else [])
            case "mcp_tool_call":
                return [tool_result(item["error"]["message"].text, failure)]
            case "web_search":
                return self.called(tool_call("web", item["query"].text))
            case "error":  # only a warning
                text = as_cause(without_json(item["message"].text))
                return [Event("notice", text, progress=False)]
            case other:
                return [Event("notice", other.replace("_", " "))]


def _unwrap(command: str) -> str:
    """The command as the model wrote it, without the shell that Codex puts around it."""
    import shlex

    if len(command) < 10_000 and re.match(r"\S*sh -l?c ", command):
        try:
            return " ".join(shlex.split(command)[2:])
        except ValueError:
            return command
    return command
