"""Claude Code, and the Messages API that it talks to."""

import json
import time

from e2e.agents.scripted import (
    CACHED_TOKENS,
    INPUT_TOKENS,
    OUTPUT_TOKENS,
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

_PACKAGES = TOOLS / "claude/node_modules/@anthropic-ai"
_OFF = (
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "DISABLE_TELEMETRY",
    "DISABLE_AUTOUPDATER",
    "DISABLE_ERROR_REPORTING",
)
_ERRORS = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
KEY = "made-up-key-for-the-scripted-model"
REPLY_COST = 0.000492  # by Claude Code's own prices for this model


class Claude(Cli):
    def __init__(self, **agent):
        self.agent = {"preset": "claude", "model": "claude-sonnet-4-5"} | agent
        self.programs = {"claude": next(_PACKAGES.glob("claude-code-*/claude"), _PACKAGES / "none")}
        self.resets_at = int(time.time()) + 7200
        limit = {"status": "rejected", "reset": self.resets_at, "representative-claim": "five_hour"}
        headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items()}
        self.usage_limit = Refuse(429, "Rate limited", headers=headers)

    def home(self, folder, url):
        (folder / ".claude").mkdir()
        (folder / ".claude.json").write_text('{"hasCompletedOnboarding": true}')
        return dict.fromkeys(_OFF, "1") | {
            "ANTHROPIC_BASE_URL": url,
            "CLAUDE_CODE_OAUTH_TOKEN": KEY,  # as a subscriber
            "CLAUDE_CODE_TMPDIR": str(folder.parent / "tmp"),
        }

    def has_saved(self, home, command):
        # It notes at once that a call has started, but writes the messages later, in batches.
        call = f'"command":"{command}"'.encode()
        files = home.glob(".claude/projects/**/*.jsonl")
        whole_lines = (line for one in files for line in one.read_bytes().split(b"\n")[:-1])
        return any(call in line and json.loads(line)["type"] == "assistant" for line in whole_lines)

    def asks(self, command):
        return Run(command)

    def converse(self, terminal, text):
        terminal.sees("Trust this", "❯ No")
        terminal.quiet()
        terminal.send("\x1b[B")
        terminal.sees("❯ Yes")
        terminal.send("\r")
        terminal.sees("accept edits on")
        _enter(terminal, text)

    def leave(self, terminal):
        _enter(terminal, "/exit")

    def hear(self, path, body):
        if not body.get("tools"):
            return self.reply(0, Say("A title"))
        asked = [one["content"] for one in body["messages"] if one["role"] != "assistant"]
        blocks = [block for content in asked for block in _blocks(content)]
        results = [
            "\n".join(part.get("text", "") for part in _blocks(block.get("content", "")))
            for block in blocks
            if block["type"] == "tool_result"
        ]
        # What is said in the middle of a turn can come inside a tool's result.
        told = [result for result in results if "<system-reminder>" in result]
        return Heard([b["text"] for b in blocks if b["type"] == "text"] + told, results, body)

    def reply(self, number, step):
        match step:
            case Refuse(status, message, details, headers):
                error = {"type": _ERRORS.get(status, "api_error"), "message": message} | details
                body = json.dumps({"type": "error", "error": error})
                return Reply(body, "application/json", status, headers)
            case Say(text):
                return _stream(number, {"type": "text", "text": ""}, "text_delta", text=text)
            case Run(command):
                step = CallTool("Bash", {"command": command})
            case Write(path, text):
                step = CallTool("Write", {"file_path": path, "content": text})
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": step.name, "input": {}}
        return _stream(number, block, "input_json_delta", partial_json=json.dumps(step.arguments))


def _enter(terminal, text):
    """Sent together, they would be taken for a paste."""
    terminal.quiet()
    terminal.send(text)
    terminal.sees(text)
    terminal.send("\r")


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _stream(number, block, kind, **delta):
    usage = {
        "input_tokens": INPUT_TOKENS - CACHED_TOKENS,
        "cache_read_input_tokens": CACHED_TOKENS,
        "output_tokens": 1,
    }
    message = {"id": f"msg_{number}", "role": "assistant", "model": "claude-sonnet-4-5"}
    stop = {"stop_reason": "end_turn" if block["type"] == "text" else "tool_use"}
    events = {
        "message_start": {"message": message | {"type": "message", "content": [], "usage": usage}},
        "content_block_start": {"index": 0, "content_block": block},
        "content_block_delta": {"index": 0, "delta": {"type": kind, **delta}},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": stop, "usage": {"output_tokens": OUTPUT_TOKENS}},
        "message_stop": {},
    }
    lines = (f"event: {n}\ndata: {json.dumps({'type': n} | e)}\n\n" for n, e in events.items())
    return Reply("".join(lines))
