"""`muster` as a sandboxed agent meets it, with a run's real liaison on the other side."""

import fcntl
import json
import os
import subprocess

import pytest

from muster.runs.liaison import Liaison
from muster.runs.run_log import RunLog
from muster.store import run_layout as layout
from support import MUSTER, wait_for


class Relay:
    def __init__(self, project, lock):
        self.project, self.lock = project, lock
        self.folder = os.path.dirname(lock.name)
        call = {"workdir": str(project.root), "board": str(project.board)}
        env = {"MUSTER_AGENT": "aria", "CODEX_HOME": self.folder}
        step = {"preset": "codex", "env": env, "terms": {"call": call}}
        self.liaison = Liaison(self.folder, RunLog(self.folder, 10_000), step)
        # Nothing that the caller says of the board or of itself may count.
        wrong = {"MUSTER_BOARD": "/nowhere", "MUSTER_AGENT": "monica"}
        self.env = self.liaison.next_start().prepare(self.folder, wrong)

    def start(self, *words, cwd=None):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen([*MUSTER, *words], cwd=cwd, env=self.env, text=True, **pipes)

    def run(self, *words, cwd=None, stdin=None):
        """With no `stdin`, that stays open, as a terminal does."""
        with self.start(*words, cwd=cwd) as caller:
            if stdin is not None:
                caller.stdin.write(stdin)
                caller.stdin.close()
            try:
                wait_for(lambda: self.liaison.serve(0) or caller.poll() is not None)
            finally:
                caller.kill()
            return caller.returncode, caller.stdout.read() + caller.stderr.read()


@pytest.fixture
def relay(project, monkeypatch):
    project.settings(agents={"aria": {}, "monica": {"role": "reviewer"}}, review="monica")
    project.write(1)
    project.ok("next", "--as", "aria")
    monkeypatch.setenv("MUSTER_BOARD", str(project.board))
    folder = project.root.parent / "runs/1"
    folder.mkdir(parents=True)
    (folder / layout.PROMPT).write_text("# Task 1")
    with open(folder / layout.LOCK, "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield Relay(project, lock)


def test_text_and_files_arrive_as_the_agent_gave_them(project, relay):
    (project.root / "out").mkdir()
    (project.root / "out/café.md").write_text("Hello")
    words = ("submit", "1", "--artifact", "café.md", "--note", "-")
    status, said = relay.run(*words, cwd=project.root / "out", stdin="It's $5 — `ok`\n")
    assert status == 0, said
    handed = project.task(1)["hand_in"]
    assert (handed["author"], handed["note"]) == ("aria", "It's $5 — `ok`")
    assert handed["artifacts"] == ["out/café.md"]
    assert os.listdir(relay.env[layout.RELAY_VARIABLE]) == []


def test_a_dash_among_words_does_not_wait_for_input(project, relay):
    assert relay.run("note", "1", "mcp", "-", "done")[0] == 0
    assert "aria: mcp - done" in project.task(1)["body"]


@pytest.mark.parametrize(
    "words", [("approve", "1", "--as", "monica"), ("worker", "stop"), ("doctor", "--fix")]
)
def test_it_is_only_that_agent_with_an_agents_verbs(relay, words):
    status, said = relay.run(*words, "--json")
    assert (status, json.loads(said)["code"]) == (1, "not_allowed")


def test_a_caller_does_not_outwait_its_runner(relay):
    with relay.start("note", "1", "late") as caller:
        wait_for(lambda: os.listdir(relay.env[layout.RELAY_VARIABLE]))
        relay.lock.close()
        assert caller.communicate(timeout=30) == ("", "muster: this run has ended\n")
    assert caller.returncode == 1


def test_an_mcp_server_is_served_where_it_was_started(relay):
    status, said = relay.run("--as", "aria", "mcp", stdin="")
    assert (status, "/nowhere" in said) == (1, True)
