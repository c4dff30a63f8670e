"""The real Gemini CLI, and the protocol of its model."""

import json
import re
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

SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
}
USAGE = {
    "promptTokenCount": INPUT_TOKENS,
    "cachedContentTokenCount": CACHED_TOKENS,
    "candidatesTokenCount": OUTPUT_TOKENS - THINKING_TOKENS,
    "thoughtsTokenCount": THINKING_TOKENS,
    "totalTokenCount": REPLY_TOKENS,
}
DAILY_QUOTA = {
    "@type": "type.googleapis.com/google.rpc.QuotaFailure",
    "violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}],
}


class Gemini(Cli):
    agent: ClassVar = {"preset": "gemini", "model": MODEL}
    programs: ClassVar = {"gemini": TOOLS / "gemini/node_modules/.bin/gemini"}
    usage_limit = Refuse(
        429,
        "You exceeded your current quota, please check your plan and billing details.",
        {"status": "RESOURCE_EXHAUSTED", "details": [DAILY_QUOTA]},
    )

    def home(self, folder, url):
        (folder / ".gemini").mkdir()
        (folder / ".gemini/settings.json").write_text(json.dumps(SETTINGS))
        return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "made-up"}

    def hear(self, path, body):
        if ":streamGenerateContent" not in path:
            return Reply(json.dumps(_candidate({"text": "{}"})), "application/json")
        parts = [p for turn in body["contents"] if turn["role"] == "user" for p in turn["parts"]]
        answers = [p["functionResponse"]["response"] for p in parts if "functionResponse" in p]
        results = ["\n".join(map(str, answer.values())) for answer in answers]
        return Heard([part["text"] for part in parts if "text" in part], results, body)

    def reply(self, number, step):
        match step:
            case Refuse(status, message, details, headers):
                error = {"code": status, "message": message} | details
                return Reply(json.dumps({"error": error}), "application/json", status, headers)
            case Say(text):
                part = {"text": text}
            case Run(command):
                part = _call("run_shell_command", {"command": command})
            case Write(path, text):
                part = _call("write_file", {"file_path": path, "content": text})
            case CallTool(name, arguments):
                part = _call(name, arguments)
        return Reply(f"data: {json.dumps(_candidate(part) | {'usageMetadata': USAGE})}\n\n")


class GeminiOverAcp(Gemini):
    agent: ClassVar = {"preset": "acp", "command": ["gemini", "--acp"], "model": MODEL}

    def asks(self, command):
        return Run(command)

    def converse(self, terminal, text):
        feed = terminal.stream.feed  # which fails on a query about the keyboard
        terminal.stream.feed = lambda data: feed(re.sub(rb"\x1b\[[>?][\d;?]*m", b"", data))
        # What is sent before the history has loaded starts a new conversation.
        terminal.sees("Type your message", "✓")
        terminal.send(text)
        terminal.sees(text)
        terminal.quiet()  # it takes a Return that follows at once for part of a paste
        terminal.send("\r")

    def leave(self, terminal):
        terminal.quiet()
        terminal.send("\x04")
        terminal.sees("again to exit")
        terminal.send("\x04")


def _call(name, arguments):
    return {"functionCall": {"name": name, "args": arguments}}


def _candidate(part):
    return {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
