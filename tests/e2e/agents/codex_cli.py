"""The real Codex, and the Responses API that it speaks."""

import json
from typing import ClassVar

from e2e.agents.scripted import (
    CACHED_TOKENS,
    INPUT_TOKENS,
    MODEL,
    OUTPUT_TOKENS,
    REPLY_TOKENS,
    THINKING_TOKENS,
    TOOLS,
    CallTool,
    Cli,
    Heard,
    Refuse,
    Reply,
    Run,
    Say,
    Write,
)

# The temporary folder is taken out of the sandbox: tests live there, and all would be writable.
CONFIG = f"""\
model = "{MODEL}"
model_provider = "scripted"
web_search = "disabled"
check_for_update_on_startup = false
cli_auth_credentials_store = "file"
analytics.enabled = false
feedback.enabled = false
otel.exporter = "none"
otel.trace_exporter = "none"
otel.metrics_exporter = "none"
features.apps = false
features.plugins = false
features.remote_plugin = false
features.daemon_auto_start = false
features.daemon_updates = false
features.in_app_updates = false
sandbox_workspace_write.exclude_slash_tmp = true
model_providers.scripted.name = "scripted"
model_providers.scripted.wire_api = "responses"
model_providers.scripted.env_key = "SCRIPTED_MODEL_KEY"
"""


def shell(command, **more):
    # After a shorter wait Codex would return before a slow command ends.
    return CallTool("exec_command", {"cmd": command, "yield_time_ms": 30_000, **more})


def unsandboxed(command):
    return shell(command, sandbox_permissions="require_escalated", justification="It needs to.")


def configure(home, text):
    """Adds to the user's own settings."""
    with open(home / ".codex/config.toml", "a") as file:
        file.write(f"{text}\n")


class Codex(Cli):
    agent: ClassVar = {"preset": "codex"}
    programs: ClassVar = {"codex": TOOLS / "codex/node_modules/@openai/codex/bin/codex.js"}
    usage_limit = Refuse(429, details={"type": "usage_limit_reached"})

    def home(self, folder, url):
        (folder / ".codex").mkdir()
        configure(folder, f'{CONFIG}model_providers.scripted.base_url = "{url}/v1"')
        return {"CODEX_HOME": str(folder / ".codex"), "SCRIPTED_MODEL_KEY": "not-a-secret"}

    def asks(self, command):
        return unsandboxed(command)

    def converse(self, terminal, text):
        terminal.sees("Trust and continue")
        terminal.quiet()
        terminal.send("\r")
        terminal.sees("sh work.sh", MODEL)
        self._enter(terminal, text)

    def leave(self, terminal):
        self._enter(terminal, "/quit")

    def _enter(self, terminal, text):
        terminal.send(text)
        terminal.sees(text)
        terminal.quiet()  # or Enter would count as a part of a paste
        terminal.send("\r")

    def hear(self, path, body):
        items = body["input"]
        said = [p["text"] for item in items if item.get("role") == "user" for p in item["content"]]
        results = [item["output"] for item in items if item.get("type") == "function_call_output"]
        return Heard(said, list(map(str, results)), body)

    def reply(self, number, step):
        if isinstance(step, Refuse):
            error = {"error": {"message": step.message, **step.details}}
            return Reply(json.dumps(error), "application/json", step.status, step.headers)
        usage = {
            "input_tokens": INPUT_TOKENS,
            "input_tokens_details": {"cached_tokens": CACHED_TOKENS},
            "output_tokens": OUTPUT_TOKENS,
            "output_tokens_details": {"reasoning_tokens": THINKING_TOKENS},
            "total_tokens": REPLY_TOKENS,
        }
        response = {"id": f"response-{number}"}
        events = (
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": _item(number, step)},
            {"type": "response.completed", "response": response | {"usage": usage}},
        )
        return Reply("".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events))


def _item(number, step):
    match step:
        case Say(text):
            message = {"type": "message", "id": f"message-{number}", "role": "assistant"}
            return message | {"content": [{"type": "output_text", "text": text}]}
        case Run(command):
            step = shell(command)
        case Write(path, text):  # Codex takes this command for its own file tool
            lines = "".join(f"+{line}\n" for line in text.splitlines())
            patch = f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch"
            step = shell(f"apply_patch <<'EOF'\n{patch}\nEOF")
    namespace, _, name = step.name.rpartition(".")  # `mcp__NAME.tool` for an MCP server's
    call = {"type": "function_call", "call_id": f"call-{number}", "name": name}
    return call | {"arguments": json.dumps(step.arguments), "namespace": namespace or None}
