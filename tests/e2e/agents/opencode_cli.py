"""opencode, and the Chat Completions protocol that its scripted model speaks."""

import json
import platform
import sys

from e2e.agents.scripted import (
    CACHED_TOKENS,
    INPUT_TOKENS,
    MODEL,
    OUTPUT_TOKENS,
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

DOLLARS_A_TOKEN = 0.001
CONFIG = ".config/opencode/opencode.json"
_CPU = "x64" if platform.machine() == "x86_64" else "arm64"
_PACKAGES = TOOLS / "opencode/node_modules"
_BUILDS = sorted(_PACKAGES.glob(f"opencode-{sys.platform}-{_CPU}*/bin/opencode"), key=str)
_USAGE = {
    "prompt_tokens": INPUT_TOKENS,
    "completion_tokens": OUTPUT_TOKENS,
    "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    "prompt_tokens_details": {"cached_tokens": CACHED_TOKENS},
    "completion_tokens_details": {"reasoning_tokens": THINKING_TOKENS},
}


class Opencode(Cli):
    agent = {"preset": "opencode"}  # noqa: RUF012
    programs = {"opencode": _BUILDS[-1] if _BUILDS else _PACKAGES / "opencode"}  # noqa: RUF012
    usage_limit = Refuse(
        429,
        "The usage limit has been reached",
        {"type": "usage_limit_reached"},
        {"Retry-After": 7200},
    )

    def home(self, folder, url):
        """With no provider in its config, it would turn to its maker's service."""
        cost = dict.fromkeys(("input", "output", "cache_read"), DOLLARS_A_TOKEN * 1e6)
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{url}/v1", "apiKey": "made-up"},
            "models": {MODEL: {"cost": cost}},
        }
        config = {
            "provider": {"mock": provider},
            "enabled_providers": ["mock"],
            "model": f"mock/{MODEL}",
            "autoupdate": False,
            "share": "disabled",
        }
        (folder / CONFIG).parent.mkdir(parents=True)
        (folder / CONFIG).write_text(json.dumps(config))
        off = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
        return {f"OPENCODE_DISABLE_{name}": "1" for name in off}

    def converse(self, terminal, text):
        terminal.sees("ctrl+p")
        terminal.send(text)
        terminal.sees(text)
        terminal.send("\r")

    def leave(self, terminal):
        terminal.send("\x04")

    def hear(self, path, body):
        def texts(role):
            contents = (one["content"] for one in body["messages"] if one["role"] == role)
            return [c if isinstance(c, str) else "\n".join(p["text"] for p in c) for c in contents]

        return Heard(texts("user"), texts("tool"), body)

    def reply(self, number, step):
        match step:
            case Refuse(status, message, details, headers):
                error = {"error": {"message": message, **details}}
                return Reply(json.dumps(error), "application/json", status, headers)
            case Say(text):
                return _stream({"content": text}, "stop")
            case Run(command):
                step = CallTool("bash", {"command": command, "description": "A command"})
            case Write(path, text):
                step = CallTool("write", {"filePath": path, "content": text})
        function = {"name": step.name, "arguments": json.dumps(step.arguments)}
        call = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
        return _stream({"tool_calls": [call]}, "tool_calls")


def _stream(delta, reason):
    chunks = (
        {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": _USAGE},
    )
    return Reply("".join(f"data: {one}\n\n" for one in (*map(json.dumps, chunks), "[DONE]")))
