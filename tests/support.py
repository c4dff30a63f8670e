"""A real project on disk, driven through the real commands."""

import io
import json
import os
import subprocess
import sys
import textwrap
import time
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import NamedTuple

import psutil
import yaml

from muster.cli.main import run
from muster.cli.session import Session
from muster.runs import processes
from muster.store.store import Store

MUSTER = [sys.executable, "-m", "muster"]


def wait_for(condition, timeout=45):
    """The condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out waiting for a condition"
        time.sleep(0.02)
    return value


def alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def run_mark():
    """For MUSTER_RUN. Any test that cleans up a run of the same id would kill the process."""
    return f"run-{os.urandom(4).hex()}"


class Ran(NamedTuple):
    status: int
    out: str
    err: str


def muster(*arguments):
    """One command in this process, which is much quicker than starting Python."""
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        status = run([str(argument) for argument in arguments], Session())
    return Ran(status, out.getvalue(), err.getvalue())


class Project:
    def __init__(self, root, board="board"):
        self.root = Path(root)
        self.board = self.root / board
        self._spawned = []

    # Files

    def settings(self, **settings):
        """Writes muster.yml. Retries are immediate and memory is never low, unless it says so."""
        limits = {"free_memory": "off", **settings.pop("limits", {})}
        settings = {"retry_delay": 0, "limits": limits, **settings}
        (self.board / "muster.yml").write_text(yaml.safe_dump(settings, sort_keys=False))

    def write(self, task_id, header="", body="", folder="active"):
        """A task file as someone would type it. `header` is YAML lines."""
        lines = [f"id: {task_id}", *textwrap.dedent(header).strip().splitlines()]
        for key, default in (("title", f"Task {task_id}"), ("status", "todo")):
            if not any(line.startswith(f"{key}:") for line in lines):
                lines.append(f"{key}: {default}")
        path = self.board / folder / f"{task_id:0>3}-task.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        save(path, "---\n" + "\n".join(lines) + "\n---\n" + body)
        return path

    def path(self, task_id):
        return Path(self.task(task_id)["path"])

    def hand_edit(self, task_id, old, new):
        path = self.path(task_id)
        text = path.read_text()
        assert old in text
        save(path, text.replace(old, new, 1))

    def script(self, name, source):
        """A Python agent, as a `command`. It has `task`, `agent`, `root` and `muster(...)`."""
        path = self.root.parent / f"{name}.py"
        path.write_text(_PRELUDE.format(root=str(self.root.parent)) + textwrap.dedent(source))
        return [sys.executable, str(path)]

    def trace(self, name="trace"):
        """The lines that scripts wrote with `trace(...)`."""
        path = self.root.parent / name
        return path.read_text().splitlines() if path.exists() else []

    def signal(self, name):
        """Lets a script past `wait_until(name)`."""
        (self.root.parent / name).touch()

    def git(self, *arguments, cwd=None):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        command = ["git", *identity, *map(str, arguments)]
        done = subprocess.run(command, cwd=cwd or self.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def git_init(self):
        self.git("init", "-q", "-b", "main")
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "Start")

    # Commands

    def run(self, *arguments):
        return muster("--board", self.board, *arguments)

    def ok(self, *arguments):
        ran = self.run(*arguments)
        assert ran.status == 0, ran.err
        return ran.out

    def json(self, *arguments):
        return json.loads(self.ok("--json", *arguments))

    def refused(self, *arguments, status=1):
        """The error's `code` and `error`."""
        ran = self.run("--json", *arguments)
        assert ran.status == status, ran
        return json.loads(ran.err)

    def add(self, title="A task", *options):
        return self.json("add", title, *options)["id"]

    def task(self, task_id):
        return self.json("show", task_id)

    def status(self, task_id):
        """None while the file is between two folders."""
        ran = self.run("--json", "show", task_id)
        return json.loads(ran.out)["status"] if ran.status == 0 else None

    def store(self):
        return Store(str(self.board.resolve()))

    # Processes

    def spawn(self, *arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        command = [*MUSTER, "--board", str(self.board), *map(str, arguments)]
        self._spawned.append(subprocess.Popen(command, **options))
        return self._spawned[-1]

    def work(self):
        """Runs a real worker until it is idle."""
        worker = self.spawn("worker", "run", "--until-idle")
        _, err = worker.communicate(timeout=120)
        assert worker.returncode == 0, err
        return err

    def start_worker(self):
        """A real worker that is a child of the test."""
        worker = self.spawn("worker", "run", stdout=subprocess.DEVNULL, stderr=None)
        wait_for(lambda: (state := self.store().worker_state()) and state.pid == worker.pid)
        return worker

    def close(self):
        for process in self._spawned:
            process.kill()
            process.wait()
        if self.board.is_dir():
            self.run("worker", "stop")
        for folder in self.board.glob(".muster/runs/*"):
            if not (folder / "result.json").exists():
                _end_run(folder)


def _end_run(folder):
    with suppress(OSError, ValueError, psutil.Error):
        runner = psutil.Process(int((folder / "runner.pid").read_text()))
        if str(folder) in runner.cmdline():
            runner.kill()
    for process in processes.of_run(str(folder)):
        with suppress(psutil.Error):
            process.kill()


def save(path, text):
    """As an editor saves: by rename."""
    temporary = path.with_name(f".{path.name}.swp")
    temporary.write_bytes(text.encode())
    os.replace(temporary, path)


_PRELUDE = """\
import os, subprocess, sys, time
root = {root!r}
task, agent = os.environ.get("MUSTER_TASK"), os.environ.get("MUSTER_AGENT")
def muster(*arguments):
    return subprocess.run(["muster", *arguments], stdin=subprocess.DEVNULL).returncode
def trace(*words, to="trace"):
    with open(os.path.join(root, to), "a") as file:
        file.write(" ".join(map(str, words)) + "\\n")
def traced(to="trace"):
    path = os.path.join(root, to)
    return open(path).read().splitlines() if os.path.exists(path) else []
def wait_until(name):
    while not os.path.exists(os.path.join(root, name)):
        time.sleep(0.02)
"""
