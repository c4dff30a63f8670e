"""What Codex's app server asks, as requests, and the form that each answer takes.

Codex asks leave only to go outside its sandbox, or because the user's own rules say so. So all of
these are for a person.
"""

from __future__ import annotations

import json
import os
import shlex

from muster.agents.conversation import UNCONFINED, Request
from muster.agents.presets.codex_items import changes_of, unwrap
from muster.agents.presets.jsonlines import Node

COMMAND = "item/commandExecution/requestApproval"
FILES = "item/fileChange/requestApproval"
PERMISSIONS = "item/permissions/requestApproval"
MCP = "mcpServer/elicitation/request"
QUESTIONS = "item/tool/requestUserInput"


class Asked:
    """One message from the server. It may hold several questions, and gets one response."""

    def __init__(self, method: str, params: Node, item: Node, workdir: str) -> None:
        self.method, self.params = method, params
        self.answers: dict[int, str] = {}
        self.requests: list[Request] = []
        if method == QUESTIONS:
            for one in params["questions"].children:
                choices = [option["label"].text for option in one["options"].children]
                self.requests.append(Request("question", one["question"].text, choices))
        elif method == COMMAND and params["command"].text:
            text, reason = _command(params, workdir), params["reason"].text
            self.requests.append(Request("command", text, warning=UNCONFINED, reason=reason))
        elif text := _use(method, params, item):
            self.requests.append(Request("tool", text))

    def response(self, allowed: bool) -> dict[str, object]:
        """Never for longer than this once: Codex would keep that where Muster cannot show it."""
        if self.method == QUESTIONS:
            ids = [one["id"].text for one in self.params["questions"].children]
            return {"answers": {ids[n]: {"answers": [text]} for n, text in self.answers.items()}}
        if self.method == PERMISSIONS:
            granted = self.params["permissions"].value if allowed else {}
            return {"permissions": granted, "scope": "turn"}
        decision = "accept" if allowed else "decline"
        if self.method == MCP:
            return {"action": decision, "content": {} if allowed else None}
        return {"decision": decision}


def _command(params: Node, workdir: str) -> str:
    command, folder = unwrap(params["command"].text), params["cwd"].text or workdir
    if os.path.realpath(folder) == os.path.realpath(workdir):
        return command
    return f"cd {shlex.quote(folder)} && {command}"


def _use(method: str, params: Node, item: Node) -> str:
    """Empty for what a yes or a no cannot settle, such as a form."""
    if method == COMMAND:
        host = params["networkApprovalContext"]["host"].text
        return f"connect to {host}" if host else params["reason"].text
    if method == FILES:
        return "\n".join(change.text for change in changes_of(item))
    if method == PERMISSIONS:
        return f"widen its sandbox by {_in_full(params['permissions'])}"
    if params["mode"].text != "form" or params["requestedSchema"]["properties"].children:
        return ""
    arguments = _in_full(params["_meta"]["tool_params"])
    return f"{params['serverName'].text}: {params['message'].text} {arguments}".strip()


def _in_full(arguments: Node) -> str:
    pairs = arguments.value.items() if isinstance(arguments.value, dict) else ()
    shown = (f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in pairs if v is not None)
    return " ".join(shown)
