"""A real worker and the real Codex CLI, in a fresh home, against a scripted model on loopback."""

import os
import re
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from e2e.model_server import (
    CACHED_TOKENS,
    CODEX_BIN,
    INPUT_TOKENS,
    OUTPUT_TOKENS,
    ModelServer,
    Refuse,
    Run,
    Say,
    codex_home,
)
from support import wait_for

pytestmark = pytest.mark.e2e

TEAM = {"eng": {"preset": "codex"}, "monica": {"preset": "codex", "role": "reviewer"}}
WRITE = [Run("echo 'echo hello' > greet.sh"), Say("Wrote greet.sh.")]


@contextmanager
def codex_worker(project, script, **settings):
    """The worker, and so Codex, gets none of this machine's environment."""
    assert (CODEX_BIN / "codex").exists(), "`make e2e` installs Codex"
    defaults = {"agents": TEAM, "workspace": "worktree", "review": "none"}
    project.settings(**defaults | settings)
    project.git_init()
    with ModelServer(script) as server:
        env = codex_home(project.root.parent / "home", server)
        env["PATH"] = f"{CODEX_BIN}:{Path(shutil.which('node')).parent}:{os.defpath}"
        for name in ("XDG_STATE_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"):
            env[name] = os.environ[name]
        project.spawn("worker", "run", env=env, stdout=subprocess.DEVNULL, stderr=None)
        try:
            yield server
        finally:
            print(project.run("log").out, project.run("output", 1).out)


def play(steps, request):
    return steps[len(request.tool_outputs)]


def finished(project, task_id):
    wait_for(lambda: project.status(task_id) == "done" or project.task(task_id)["blocked"], 150)
    task = project.task(task_id)
    assert task["status"] == "done", task["why"]
    return task


def outcomes(task):
    return [(run["kind"], run["outcome"]) for run in task["runs"]]


def test_a_task_is_edited_gated_reviewed_and_merged_and_its_dependent_builds_on_it(project):
    project.write(1, "title: Greet", "## Done when\n- greet.sh prints hello\n")
    project.write(2, "title: Shout\ndepends_on: [1]")
    steps = {
        "# Task 1": [
            Run("echo 'echo hello' > greet.sh; pwd"),
            Run(f"touch {project.root}/stray"),
            Run("muster note 1 'from the sandbox'"),
            Run("muster submit 1 --note 'Added greet.sh'"),
            Say("All done."),
        ],
        "# Review task 1": [Run("muster approve 1 --note 'It greets'"), Say("Judged.")],
        "# Task 2": [Run("sh greet.sh | tr a-z A-Z > shout.txt"), Say("Shouted.")],
        "# Review task 2": [Say("Loud enough.\nAPPROVE")],
    }
    prompts, on_main_at_review = {}, []

    def model(request):
        heading = request.prompt.partition(":")[0]
        prompts[heading] = request.prompt
        if heading == "# Review task 1":
            on_main_at_review.append((project.root / "greet.sh").exists())
        return play(steps[heading], request)

    gate = 'test "$(sh greet.sh)" = hello && echo gate-saw-$(sh greet.sh)'
    with codex_worker(project, model, review="monica", gate=gate):
        second, first = finished(project, 2), project.task(1)

    assert project.git("show", "main:greet.sh") == "echo hello"
    assert (project.root / "shout.txt").read_text() == "HELLO\n"
    assert not (project.root / "stray").exists()
    assert on_main_at_review == [False, False]
    assert len(project.git("worktree", "list").splitlines()) == 1
    assert project.git("branch", "--list", "muster/*") == ""

    assert "eng: from the sandbox" in first["body"]
    for evidence in ("+echo hello", "greet.sh prints hello", "Added greet.sh", "gate-saw-hello"):
        assert evidence in prompts["# Review task 1"]
    assert "eng: Added greet.sh" in prompts["# Task 2"]
    assert "+HELLO" in prompts["# Review task 2"]
    assert "+echo hello" not in prompts["# Review task 2"]
    assert [(v["by"], v["text"]) for v in first["verdicts"]] == [("monica", "It greets")]
    for task in (first, second):
        assert outcomes(task) == [(kind, "ok") for kind in ("work", "gate", "review", "merge")]

    work, replies = first["runs"][0], len(steps["# Task 1"])
    assert (work["input_tokens"], work["cached_tokens"], work["output_tokens"], work["cost"]) == (
        replies * INPUT_TOKENS,
        replies * CACHED_TOKENS,
        replies * OUTPUT_TOKENS,
        None,
    )
    all_replies = sum(map(len, steps.values()))
    assert project.json("stats")["total"]["tokens"] == all_replies * (INPUT_TOKENS + OUTPUT_TOKENS)

    output = project.ok("output", 1)
    for line in ("run  muster note 1 'from the sandbox'", "Noted on 1", "All done.", "Judged."):
        assert line in output
    assert "/worktrees/task-1" in output
    assert "{" not in output


def test_a_red_gate_and_a_rejection_each_come_back_to_codex_with_the_reason(project):
    project.write(1)

    def model(request):
        prompt = request.prompt
        if prompt.startswith("# Review"):
            return Say("APPROVE" if "+# Greets" in prompt else "REJECT: it needs a comment")
        if "monica rejected" in prompt:
            return play([Run("echo '# Greets' >> greet.sh"), Say("Commented.")], request)
        if "it printed goodbye" in prompt:
            return play(WRITE, request)
        return play([Run("echo 'echo goodbye' > greet.sh"), Say("Tried.")], request)

    gate = 'echo it printed $(sh greet.sh); test "$(sh greet.sh)" = hello'
    with codex_worker(project, model, review="monica", gate=gate):
        task = finished(project, 1)
    assert (project.root / "greet.sh").read_text() == "echo hello\n# Greets\n"
    assert (task["attempts"], task["review_rounds"]) == (1, 1)


@pytest.mark.parametrize("states_its_end", [False, True])
def test_a_usage_limit_pauses_the_account_costs_nothing_and_ends_by_itself(project, states_its_end):
    project.write(1)
    asked_at = []

    def model(request):
        asked_at.append(time.time())
        if len(asked_at) > 1:
            return play(WRITE, request)
        details = {"type": "usage_limit_reached", "resets_at": int(time.time()) + 5}
        return Refuse(429, details=details if states_its_end else {})

    with codex_worker(project, model, limits={"attempts": 1, "launches": 1}, retry_delay=3):
        wait_for(lambda: "release" in project.ok("log"))
        pause, status = project.store().load().control.accounts["codex"], project.json("status")
        task = finished(project, 1)
    assert [limit["code"] for limit in status["limits"]] == ["usage_limit"]
    assert [agent["state"] for agent in status["agents"]] == ["paused", "paused"]
    assert status["needs_you"] == []
    assert asked_at[1] >= pause.until >= asked_at[0] + 4
    assert outcomes(task)[:2] == [("work", "limit"), ("work", "ok")]
    assert task["attempts"] == 0
    assert project.json("status")["limits"] == []
    assert (project.root / "greet.sh").exists()
    assert "{" not in project.ok("output", 1)


def test_a_refused_key_pauses_the_account_until_the_operator_resumes(project):
    project.write(1)
    refusal = Refuse(401, "Incorrect API key provided: sk-abcdef0123456789")
    agents = TEAM | {"rex": {"command": ["true"], "tags": ["chore"]}}
    limits = {"attempts": 1, "launches": 1}
    with codex_worker(project, [refusal], agents=agents, limits=limits) as server:
        wait_for(lambda: project.json("status")["needs_you"])
        asked = len(server.requests)
        server.script = lambda request: play(WRITE, request)

        # Another account's task goes all the way, so the worker has had many chances to retry.
        finished(project, project.add("Sweep", "--assignee", "rex"))
        status, task = project.ok("status"), project.task(1)
        assert re.search(r"codex login failed.*401.*`muster worker resume`", status)
        assert (task["status"], task["blocked"], task["attempts"]) == ("todo", None, 0)
        assert "login failed" in task["why"]
        assert len(server.requests) == asked
        assert "abcdef" not in status + project.ok("output", 1) + project.ok("log")

        project.ok("worker", "resume")
        task = finished(project, 1)
    assert outcomes(task)[:2] == [("work", "login"), ("work", "ok")]
    assert task["attempts"] == 0
    assert project.json("status")["needs_you"] == []
    assert (project.root / "greet.sh").exists()
