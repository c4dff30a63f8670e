"""A scripted model on loopback, and a real worker whose agents are a real CLI that talks to it.

The steps are the same for every CLI. A `Cli` puts them in its own model's protocol.
"""

import json
import os
import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from support import wait_for

TOOLS = Path(__file__).resolve().parents[3] / ".tools"
MODEL = "mock-model"
# Every reply reports these. The input includes the cached, and the output includes the thinking.
INPUT_TOKENS, CACHED_TOKENS, OUTPUT_TOKENS, THINKING_TOKENS = 100, 40, 20, 5
REPLY_TOKENS = INPUT_TOKENS + OUTPUT_TOKENS


@dataclass
class Say:
    text: str


@dataclass
class Run:
    """A shell command."""

    command: str


@dataclass
class Write:
    """With the CLI's own file tool. The path is absolute."""

    path: str
    text: str


@dataclass
class CallTool:
    name: str
    arguments: dict


@dataclass
class Refuse:
    """An HTTP error. `details` go into its body, such as type="usage_limit_reached"."""

    status: int
    message: str = "refused"
    details: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)


@dataclass
class Heard:
    """One request to the model, which holds the whole conversation so far."""

    said: list[str]  # every text from the user's side, the CLI's own too
    results: list[str]  # what each tool call returned
    body: dict

    def __contains__(self, text):
        return any(text in one for one in self.said)

    def play(self, *steps):
        """The step for as many tool calls as have been made. The last one repeats."""
        return steps[min(len(self.results), len(steps) - 1)]


@dataclass
class Reply:
    text: str
    content_type: str = "text/event-stream"
    status: int = 200
    headers: dict = field(default_factory=dict)


class Cli:
    """One real program in `.tools`, and the protocol of its model."""

    agent: dict  # its entry under `agents`
    programs: dict[str, Path]  # by their names on PATH
    usage_limit: Refuse  # as its maker's service words one

    def home(self, folder, url):
        """Fills a fresh home, with all telemetry and updates off. Returns more variables."""
        raise NotImplementedError

    def hear(self, path, body):
        """A `Heard`, or at once the `Reply` to a side request, such as for a title."""
        raise NotImplementedError

    def reply(self, number, step):
        raise NotImplementedError

    def has_saved(self, home, command):
        """Whether its conversation is on disk as far as this command, which it is running."""
        return True


class Model(ThreadingHTTPServer):
    """`script` is a function from a `Heard` to a step. It may block, and be replaced."""

    def __init__(self, cli, script, address="127.0.0.1"):
        super().__init__((address, 0), _Handler)
        self.cli, self.script = cli, script
        self.heard = []
        self.url = f"http://{address}:{self.server_port}"
        self.env = {}  # the whole environment of the programs that use it

    def answer(self, path, body):
        heard = self.cli.hear(path, body)
        if isinstance(heard, Reply):
            return heard
        self.heard.append(heard)
        return self.cli.reply(len(self.heard), self.script(heard))


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = self.server.answer(self.path, body)
        payload = reply.text.encode()
        headers = {"Content-Type": reply.content_type, "Content-Length": len(payload)}
        with suppress(ConnectionError):  # the program was stopped while the script waited
            self.send_response(reply.status)
            for name, value in (headers | reply.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(payload)


@contextmanager
def scripted(cli, script, folder):
    """The model. Its `env` has a fresh home in `folder`, and nothing of this machine's."""
    interfaces = [name for _, name in socket.if_nameindex()]
    assert interfaces == ["lo"], "run this through tools/scripts/no_route.sh, as `make e2e` does"
    home, temporary, programs = (folder / name for name in ("home", "tmp", "bin"))
    for made in (home, temporary, programs):
        made.mkdir(mode=0o700)
    for name, program in {"node": Path(shutil.which("node")), **cli.programs}.items():
        assert program.exists(), f"`make e2e` installs {name}"
        (programs / name).symlink_to(program)
    with Model(cli, script) as model:
        kept = ("XDG_STATE_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM")  # the test's own
        model.env = {name: os.environ[name] for name in kept} | {
            "HOME": str(home),
            "TMPDIR": str(temporary),
            "XDG_RUNTIME_DIR": str(temporary),
            "PATH": f"{programs}:{os.defpath}",
            "LANG": "C.UTF-8",
            **cli.home(home, model.url),
        }
        threading.Thread(target=model.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield model
        finally:
            model.shutdown()


def start_worker(project, model):
    return project.spawn("worker", "run", env=model.env, stdout=subprocess.DEVNULL, stderr=None)


@contextmanager
def team(project, cli, script, before=lambda home: None, **settings):
    """A worker with `eng` and the reviewer `monica`. `before` may add to the CLI's home."""
    agents = {"eng": cli.agent, "monica": cli.agent | {"role": "reviewer"}}
    project.settings(**{"agents": agents, "workspace": "worktree", "review": "none"} | settings)
    project.git_init()
    with scripted(cli, script, project.root.parent) as model:
        before(Path(model.env["HOME"]))
        model.worker = start_worker(project, model)
        try:
            yield model
        finally:
            print(project.run("log").out, project.run("output", 1).out)


def settled(project, task_id=1):
    """The task, once it is done or held."""
    wait_for(lambda: project.status(task_id) == "done" or project.task(task_id)["blocked"], 150)
    return project.task(task_id)


def finished(project, task_id=1):
    task = settled(project, task_id)
    assert task["status"] == "done", task["why"]
    return task


def outcomes(task):
    return [(run["kind"], run["outcome"]) for run in task["runs"]]
