"""What Codex's two modes both print: the items of a turn, and its log on stderr."""

from __future__ import annotations

import re

from muster.agents.events import Event, Usage, as_cause
from muster.agents.presets.jsonlines import JsonLines, Node, decode
from muster.agents.presets.wording import tool_call, tool_result, without_colour, without_json

_CHANGES = {"add": "write", "delete": "delete"}
_SYSTEM_SHELL = r"(?:/usr|/usr/local|/opt/homebrew)?/bin/\w*sh -l?c "
_LOGGED = r"\d{4}-\d\d-\d\dT\S+ +[A-Z]+ "
_SANDBOX_SAYS = "Read-only file system|Operation not permitted"


class CodexItems(JsonLines):
    def __init__(self) -> None:
        super().__init__()
        self._unreported: dict[str, str] = {}  # commands that have had no item, by call

    def item_started(self, item: Node) -> list[Event]:
        match snake_case(item["type"].text):
            case "command_execution":
                self._unreported.pop(item["id"].text, None)
                return self.called(tool_call("run", unwrap(item["command"].text)))
            case "mcp_tool_call":
                return self.called(tool_call(f"{item['server'].text}.{item['tool'].text}"))
        return []

    def item_completed(self, item: Node) -> list[Event]:
        failure = item["status"].text if item["status"].text in ("failed", "declined") else ""
        match snake_case(item["type"].text):
            case "agent_message":
                return self.said(item["text"].text)
            case "reasoning":
                return [Event("notice", "thinking")]
            case "command_execution":
                code = _field(item, "exitCode").count
                output = _field(item, "aggregatedOutput").text
                if failure == "declined" or (code and re.search(_SANDBOX_SAYS, output[-4000:])):
                    self.refused.append(unwrap(item["command"].text))
                return [tool_result(output, f"exit {code}" if code else failure)]
            case "file_change":
                calls = self.called(*changes_of(item))
                return calls + ([tool_result("", failure)] if failure else [])
            case "mcp_tool_call":
                return [tool_result(item["error"]["message"].text, failure)]
            case "web_search":
                return self.called(tool_call("web", item["query"].text))
            case "error":
                return warning(item["message"].text)
            case other:
                return [Event("notice", other.replace("_", " "))]

    def raw_item(self, item: Node) -> list[Event]:
        """A command that the sandbox stops at once gets no item, and is seen only in these."""
        call = item["call_id"].text
        if item["name"].text == "exec_command" and (arguments := decode(item["arguments"].text)):
            self._unreported[call] = arguments["cmd"].text
        elif item["type"].text == "function_call_output" and call in self._unreported:
            command, output = self._unreported.pop(call), item["output"].text
            if re.search(_SANDBOX_SAYS, output):
                self.refused.append(command)
                return self.called(tool_call("run", command), tool_result(output, "refused"))
        return []

    def read_text(self, line: str, stream: str) -> list[Event]:
        """What its own rules refuse is no item, and is told only in its log."""
        line = without_colour(line[:20_000])
        if not re.match(_LOGGED, line):
            return super().read_text(line, stream)
        if "tools::router" not in line or "rejected by user" in line:
            return []
        plain = re.sub(r"\\+([\"'])", r"\1", line)
        if command := re.search(r'Rejected\("`(.*)` rejected: (.*)"\)', plain):
            refused, reason = unwrap(command[1]), command[2]
        elif other := re.search(r"error=((?:patch )?rejected|approval policy)\W*(.*)", plain):
            refused, reason = "a step outside the sandbox", other[0].removeprefix("error=")
        else:
            return []
        self.refused.append(refused)
        return [Event("notice", as_cause(f"refused {refused}: {reason}"))]


def warning(text: str) -> list[Event]:
    return [Event("notice", as_cause(without_json(text)), progress=False)]


def usage_of(counts: Node) -> Usage:
    """Its input includes the cached, and its output the thinking."""
    names = ("inputTokens", "cachedInputTokens", "outputTokens")
    return Usage(*(_field(counts, name).count for name in names))


def changes_of(item: Node) -> list[Event]:
    calls = []
    for change in item["changes"].children:
        kind = change["kind"].text or change["kind"]["type"].text
        calls.append(tool_call(_CHANGES.get(kind, "edit"), " -> ".join(paths_of(change))))
    return calls


def paths_of(change: Node) -> list[str]:
    return [path for path in (change["path"].text, change["kind"]["move_path"].text) if path]


def unwrap(command: str) -> str:
    """The command as the model wrote it, without the shell that Codex puts around it."""
    import shlex

    if len(command) > 10_000 or not re.match(_SYSTEM_SHELL, command):
        return command
    try:
        words = shlex.split(command)
    except ValueError:
        return command
    return words[2] if len(words) == 3 else command


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


def _field(node: Node, name: str) -> Node:
    """The app server spells names in camel case, and `exec` with underscores."""
    return node[snake_case(name)] if node[name].value is None else node[name]
