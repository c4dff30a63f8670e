import os
import signal
import threading
import time

import pytest

from e2e.forges.test_pull_requests import opened, prompt
from repositories import why
from support import wait_for

pytestmark = pytest.mark.e2e


def polls(hub):
    return sum(request[:2] == ("GET", "/pulls/1") for request in hub.requests)


def test_what_has_not_changed_is_asked_for_by_its_etag(project, on_github):
    hub = on_github().hub
    project.start_worker()
    wait_for(lambda: polls(hub) >= 2)
    known, before = len(hub.requests), polls(hub)
    wait_for(lambda: polls(hub) >= before + 2)
    assert {status for _, _, status in hub.requests[known:]} == {304}


def test_a_comment_that_begins_a_new_page_is_found(project, on_github):
    team = on_github()
    opened(project, team)
    for number in range(200):
        team.hub.comment("passer-by[bot]", f"Noise {number}")
    project.start_worker()
    wait_for(lambda: project.task(1)["pull_request"]["ignored_comments"] == 200)
    team.hub.comment("mate", "Please rename it")
    wait_for(lambda: "Please rename it" in prompt(project))


def test_a_failed_check_run_brings_its_annotations_and_log_but_no_token(project, on_github):
    team = on_github()
    head = opened(project, team)["head"]["sha"]
    team.hub.check_runs[head] = [
        {"id": 1, "name": "tests", "conclusion": "failure", "output": {"title": "1 failed"}},
        {"id": 2, "name": "deploy", "conclusion": "cancelled", "output": {}},
    ]
    project.work()
    told = prompt(project)
    assert "1 failed\napp.py:7: Undefined name `fee`\nFAILED test_fee with ***\n##[error]" in told
    assert "deploy" not in told and "orphan" not in told


@pytest.mark.parametrize("kind", ["primary", "secondary"])
def test_nothing_is_asked_during_a_rate_limit_even_by_a_new_worker(project, on_github, kind):
    team = on_github()
    opened(project, team)
    spent = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 600}
    headers = spent if kind == "primary" else {"Retry-After": 600}
    team.hub.before = lambda *_: (403, {"message": "API rate limit exceeded"}, dict(headers))
    known = len(team.hub.requests)
    project.work()
    project.ok("approve", 1)
    project.work()
    assert len(team.hub.requests) == known + 1
    assert "the rate limit of github.test is reached" in project.task(1)["why"]
    assert project.task(1)["attempts"] == 0


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("method", ["POST", "PUT"])
def test_it_is_opened_and_merged_once_whatever_is_killed(project, on_github, method, when):
    team = on_github()
    reached, killed = threading.Event(), threading.Event()

    def stall(asked, _):
        if asked == method and not reached.is_set():
            reached.set()
            killed.wait(60)
            return 500, {}, {}
        return None

    setattr(team.hub, when, stall)
    worker = project.start_worker()
    if method == "PUT":
        wait_for(lambda: why(project) == "pull_request")
        project.ok("approve", 1)
    assert reached.wait(45)
    folder = project.board / ".muster/runs" / project.task(1)["runs"][-1]["id"]
    worker.kill()
    worker.wait()
    os.kill(int((folder / "runner.pid").read_text()), signal.SIGKILL)
    os.killpg(int((folder / "child.pid").read_text().split()[0]), signal.SIGKILL)
    killed.set()
    project.work()
    if method == "POST":
        project.ok("approve", 1)
        project.work()
    assert (project.status(1), len(team.hub.all_pulls())) == ("done", 1)
    assert team.git("rev-list --count origin/main") == "2"


def test_a_push_just_before_the_merge_is_not_merged(project, on_github):
    team = on_github()
    branch = opened(project, team)["head"]["ref"]

    def push_first(method, _):
        if method == "PUT":
            team.pushes("touch unreviewed", branch)

    team.hub.before = push_first
    project.ok("approve", 1)
    project.work()
    assert ("PUT", "/pulls/1/merge", 409) in team.hub.requests
    assert team.files() == ["shared.txt"] and "changed by others" in project.task(1)["why"]


def test_a_login_that_has_lapsed_is_named(project, on_github, monkeypatch):
    team = on_github(retry_delay="10m")
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", "one-that-has-expired")
    project.work()
    assert "github.test answered 401: Bad credentials" in project.task(1)["why"]
    assert (project.task(1)["attempts"], team.hub.all_pulls()) == (0, [])
