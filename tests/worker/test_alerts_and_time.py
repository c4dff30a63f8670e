import json
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from support import wait_for


@pytest.fixture
def endpoint():
    """A loopback server's port, and the bodies that it has been sent."""
    bodies = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port, bodies
        server.shutdown()


def test_only_what_needs_a_person_is_sent_and_only_once(project):
    agents = {
        "ok": {"command": "true", "review": "none"},
        "rex": {"command": "true"},
        "bad": {"command": "false"},
    }
    project.settings(
        agents=agents, notify_command='echo "$MUSTER_EVENT $MUSTER_TASK $(cat)" >> ../trace'
    )
    for name in agents:
        project.add("$(touch pwned)", "--assignee", name)
    project.work()
    project.work()
    assert sorted(project.trace()) == [
        "gave_up 3 Task 3 ($(touch pwned)): gave up after 3 attempts: exit 1",
        "review 2 Task 2 ($(touch pwned)): needs your review",
    ]
    project.ok("reject", 2, "Again")
    project.work()
    assert len(project.trace()) == 3


def test_task_text_cannot_ping_a_channel(project, endpoint):
    port, bodies = endpoint
    project.settings(notify=[f"json://127.0.0.1:{port}/hook"])
    project.write(1, "status: review\ntitle: '<!channel> @everyone <@U1> &lt;!here&gt;'")
    project.work()
    (body,) = wait_for(lambda: bodies)
    assert "needs your review" in body["message"]
    assert not any(ping in body["message"] for ping in ("<", "@everyone", "@U1", "&lt;"))


def test_a_dead_endpoint_delays_nothing_and_its_url_is_never_shown(project):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"json://127.0.0.1:{silent.getsockname()[1]}/s3cret?rto=100"
        project.settings(agents={"rex": {"command": "true", "review": "none"}}, notify=url)
        project.write(1, "status: review")
        project.ok("worker", "start")
        connection, _ = silent.accept()
        project.add()
        wait_for(lambda: project.status(2) == "done")
        assert project.json("status")["worker"]["problems"] == []
        connection.close()
    wait_for(lambda: "could not be sent" in project.ok("status"))
    shown = [p for p in project.board.rglob("*") if p.is_file() and b"s3cret" in p.read_bytes()]
    assert [path.name for path in shown] == ["muster.yml"]


def test_a_scheduled_task_starts_by_itself_and_not_before(project):
    project.settings(
        agents={"rex": {"command": project.script("rex", "trace(task, time.time())")}},
        review="none",
    )
    assert "starts in" in project.json("add", "Later", "--at", "2h")["why"]
    project.start_worker()
    earliest = int(time.time()) + 2
    project.add("Soon", "--at", time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(earliest)))
    ((task, started),) = map(str.split, wait_for(project.trace))
    assert (task, float(started) >= earliest) == ("2", True)


def test_a_cron_task_repeats_with_fresh_counts(project):
    project.settings(
        agents={"rex": {"command": "echo run >> ../trace"}}, review="none", limits={"launches": 1}
    )
    project.add("Every second", "--cron", "* * * * * *")
    project.start_worker()
    wait_for(lambda: len(project.trace()) >= 3)


def test_a_repeat_keeps_a_due_date_that_could_not_be_read(project):
    project.settings(agents={"rex": {"command": "echo run >> ../trace"}}, review="none")
    schedule = "cron_schedule: 0 0 1 1 *\ncron_last_run: 2020-01-01T00:00:00Z"
    project.write(1, f"status: done\ndue: before the audit\n{schedule}")
    project.work()
    assert project.trace() == ["run"]
    assert "due: before the audit" in project.path(1).read_text()


def test_missed_occurrences_count_as_one(project):
    project.settings(agents={"rex": {"command": "echo run >> ../trace"}}, review="none")
    project.write(1, "status: done\ncron_schedule: 0 0 1 1 *\ncron_last_run: 2020-01-01T00:00:00Z")
    project.work()
    project.work()
    assert (project.trace(), project.status(1)) == (["run"], "done")
