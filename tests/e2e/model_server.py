"""A scripted model on loopback, for driving real agent CLIs without an account.

    with ModelServer([Run("echo hi > hello.txt"), Say("Done.")]) as server:
        env = codex_home(tmp_path / "home", server)

It speaks the Responses API (Codex) and, for `Say` and `Refuse`, unstreamed Chat Completions
(aider).
"""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

MODEL = "mock-model"
INPUT_TOKENS, CACHED_TOKENS, OUTPUT_TOKENS = 100, 40, 20  # reported for every reply
CODEX_BIN = Path(__file__).resolve().parents[2] / ".tools/codex/node_modules/.bin"


@dataclass
class Say:
    text: str


@dataclass
class CallTool:
    name: str
    arguments: dict
    namespace: str | None = None  # `mcp__NAME` for an MCP server's tool


class Run(CallTool):
    """Ask Codex to run a shell command."""

    def __init__(self, command):
        # After a shorter wait Codex would return before a slow command ends.
        super().__init__("exec_command", {"cmd": command, "yield_time_ms": 30_000})


@dataclass
class Refuse:
    """An HTTP error. `details` go into its body, such as type="usage_limit_reached"."""

    status: int
    message: str = "refused"
    details: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def prompt(self):
        """The last thing the user said, which is the prompt the agent was started with."""
        items = self.body.get("input") or self.body["messages"]
        content = [item for item in items if item.get("role") == "user"][-1]["content"]
        return content if isinstance(content, str) else "".join(p["text"] for p in content)

    @property
    def tool_outputs(self):
        """What this run's tool calls have returned so far; its length is the step to play."""
        items = self.body.get("input", [])
        return [item["output"] for item in items if item.get("type") == "function_call_output"]


class ModelServer:
    """`script` is a function from a Request to a step, or a list whose last step repeats."""

    def __init__(self, script):
        self.script = script
        self.requests = []
        self._lock = threading.Lock()

    def __enter__(self):
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.model = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"
        self._thread = threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *error):
        self._http.shutdown()
        self._http.server_close()
        self._thread.join()

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            number = len(self.requests)
        if callable(self.script):
            return number, self.script(request)
        return number, self.script[min(number, len(self.script)) - 1]


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        number, step = self.server.model.answer(Request(self.path, dict(self.headers), body))
        if isinstance(step, Refuse):
            error = {"error": {"message": step.message, **step.details}}
            self._send(step.status, "application/json", json.dumps(error), step.headers)
        elif self.path.endswith("/responses"):
            self._send(200, "text/event-stream", _response_stream(number, step), {})
        else:
            self._send(200, "application/json", _chat_completion(number, step), {})

    def _send(self, status, content_type, text, headers):
        payload = text.encode()
        self.send_response(status)
        headers = {"Content-Type": content_type, "Content-Length": len(payload), **headers}
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(payload)


def _response_stream(number, step):
    if isinstance(step, Say):
        content = [{"type": "output_text", "text": step.text}]
        item = {"type": "message", "id": f"message-{number}", "role": "assistant"}
        item["content"] = content
    else:
        item = {"type": "function_call", "call_id": f"call-{number}", "name": step.name}
        item |= {"arguments": json.dumps(step.arguments), "namespace": step.namespace}
    usage = {
        "input_tokens": INPUT_TOKENS,
        "input_tokens_details": {"cached_tokens": CACHED_TOKENS},
        "output_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    }
    response = {"id": f"response-{number}"}
    events = (
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response | {"usage": usage}},
    )
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


def _chat_completion(number, step):
    reply = {"role": "assistant", "content": step.text}
    return json.dumps(
        {
            "id": f"completion-{number}",
            "object": "chat.completion",
            "created": 0,
            "model": MODEL,
            "choices": [{"index": 0, "finish_reason": "stop", "message": reply}],
            "usage": {
                "prompt_tokens": INPUT_TOKENS,
                "completion_tokens": OUTPUT_TOKENS,
                "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
            },
        }
    )


def codex_home(home, server, retries=0):
    """Write a fresh home in which Codex talks only to `server`; return the variables it needs.

    The caller adds PATH, with CODEX_BIN and the folder of `node`. The temporary folder is taken
    out of the sandbox, since tests live there and would otherwise be writable throughout.
    """
    folder = Path(home) / ".codex"
    folder.mkdir(parents=True)
    (folder / "config.toml").write_text(f"""\
model = "{MODEL}"
model_provider = "scripted"
approval_policy = "never"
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
sandbox_workspace_write.exclude_tmpdir_env_var = true

[model_providers.scripted]
name = "scripted"
base_url = "{server.url}"
wire_api = "responses"
env_key = "SCRIPTED_MODEL_KEY"
request_max_retries = {retries}
stream_max_retries = {retries}
""")
    return {
        "HOME": str(home),
        "CODEX_HOME": str(folder),
        "SCRIPTED_MODEL_KEY": "not-a-secret",
        "LANG": "C.UTF-8",
    }
