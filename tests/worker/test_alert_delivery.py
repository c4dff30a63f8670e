import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from muster.model.reasons import NeedKind
from muster.rules.attention import Need
from muster.rules.board_state import BoardState
from muster.worker import alerts
from muster.worker.alert_text import LIMIT, message
from support import save, wait_for

TRACE = 'echo "$MUSTER_EVENT $MUSTER_MESSAGE" >> ../trace'


@pytest.fixture
def service():
    """A loopback server. It refuses the first `refusals` requests, and keeps the others' text."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.refusals -= 1
            if server.refusals < 0:
                server.got.append(body["message"])
            self.send_response(200 if server.refusals < 0 else 503)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.got, server.refusals, server.url = [], 0, f"json://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def tell(project, monkeypatch):
    """The alerts of one short-lived worker, in this process, with these needs added."""
    real = alerts.needs
    monkeypatch.setattr(alerts, "TIMEOUT", 120)  # how long `finish` waits, on a busy machine

    def tell(*extra):
        monkeypatch.setattr(alerts, "needs", lambda s: [*real(s), *extra])
        store, before = project.store(), len(project.trace())
        teller = alerts.Alerts(store, lambda: None)
        teller.check(BoardState(store.load(), time.time()))
        teller.finish(try_again=False)
        return project.trace()[before:]

    project.settings(notify_command=TRACE)
    return tell


def need(project, kind, task_id=None, text="x"):
    task = task_id and project.store().load().get(str(task_id))
    return Need(f"test:{kind}:{task_id}", NeedKind(kind), text, task)


def test_until_idle_tries_again_where_it_failed_and_only_there(project, service):
    service.refusals = 1
    project.settings(notify=[service.url], notify_command=TRACE)
    project.write(1, "status: review\nproject: shop")
    project.work()
    assert service.got == ["[shop] Task 1 (Task 1): needs your review"]
    assert project.trace() == [f"review {service.got[0]}"]


def test_an_alert_outlives_a_killed_worker_and_a_hanging_one_holds_up_no_other(project):
    hang = "test $MUSTER_TASK = 1 -a ! -e ../go || exec echo $MUSTER_TASK >> ../trace"
    hang += "; touch ../hung; until test -e ../go; do sleep 0.05; done"
    project.settings(notify_command=hang)
    project.write(1, "status: review")
    worker = project.start_worker()
    try:
        wait_for((project.root.parent / "hung").exists)
        project.write(2, "status: review")
        ledger = project.board / ".muster/alerts.json"
        wait_for(lambda: project.trace() == ["2"] and ledger.read_text().count("owed") == 1)
        worker.kill()
        worker.wait()
    finally:
        project.signal("go")
    project.work()
    assert project.trace() == ["2", "1"]


def test_a_failed_alert_is_dropped_with_its_need(project, tell):
    project.settings(notify_command="false")
    project.write(1, "status: review")
    project.write(2, "status: review")
    tell()
    project.ok("approve", 1)
    project.settings(notify_command=TRACE)
    assert tell() == ["review Task 2 (Task 2): needs your review"]
    assert tell() == []


def test_notify_on_chooses_and_a_change_to_it_brings_nothing_old(project, tell):
    project.settings(notify_command=TRACE, notify_on=["login"])
    project.write(1, "status: review")
    login = need(project, "login")
    assert tell(login) == ["login x"]
    project.settings(notify_command=TRACE, notify_on=["review"])
    project.write(2, "status: review")
    assert tell(login) == ["review Task 2 (Task 2): needs your review"]
    project.settings(notify_command=TRACE)
    assert tell(login) == []


def test_a_digest_names_every_task_and_leaves_out_what_is_urgent(project, tell):
    project.settings(notify_command=TRACE, notify_on=["urgent", "review"])
    for number in range(1, 31):
        project.write(number, "status: review\nproject: shop")
    urgent, heading, *lines = tell(need(project, "urgent", 3, "fire"))
    assert (urgent, heading) == (
        "urgent [shop] Task 3 (Task 3): fire",
        "digest 30 things need you:",
    )
    assert lines == [f"[shop] Task {n} (Task {n}): needs your review" for n in range(1, 31)]


def test_what_is_over_the_limit_is_cut_and_says_so():
    long = Need("key", NeedKind.WORKER, "@" * LIMIT)
    assert (len(message([long])), message([long])[-1]) == (LIMIT, "…")
    few, many = message([long] * 6), message([long] * 500)
    assert (max(len(few), len(many)) <= LIMIT, few.count("…")) == (True, 6)
    assert many.endswith(f"and {500 - many.count('…')} more; see `muster status`")


def test_a_long_question_arrives_whole_in_parts_that_fit(project, tell, service, monkeypatch):
    # In place of a service with short messages: Python loads this into the sender.
    small = "from apprise.plugins.custom_json import NotifyJSON\nNotifyJSON.body_maxlen = 1000\n"
    (project.root.parent / "sitecustomize.py").write_text(small)
    monkeypatch.setenv("PYTHONPATH", str(project.root.parent))
    project.settings(notify=[service.url])
    words = [f"word{number}" for number in range(500)]
    project.add()
    project.ok("next", "--as", "aria")
    project.ok("block", 1, " ".join(words), "--as", "aria")
    tell()
    assert len(service.got) > 1 and max(map(len, service.got)) <= 1000
    assert "".join("".join(service.got).split()).endswith("".join(words))


def test_a_full_queue_is_news_again_only_after_it_has_been_empty(project, tell):
    project.settings(notify_command=TRACE, notify_on=["queue_full"])
    project.write(1, "status: review")
    full = need(project, "queue_full")
    assert [tell(full), tell(), tell(full)] == [["queue_full x"], [], []]
    project.ok("approve", 1)
    assert [tell(), tell(full)] == [[], ["queue_full x"]]


@pytest.mark.parametrize("kind", ["overdue", "urgent"])
def test_a_file_that_is_broken_or_away_for_a_moment_repeats_nothing(project, tell, kind):
    project.settings(notify_command=TRACE, notify_on=[kind])
    path = project.write(1)
    late = need(project, kind, 1)
    assert len(tell(late)) == 1
    path.unlink()
    tell()
    save(path, "---\nid: 1\n")
    tell()
    project.write(1)
    assert tell(late) == []


def test_the_keys_that_an_earlier_release_kept_still_count(project, tell):
    project.write(1, "status: review")
    tell()
    ledger = project.board / ".muster/alerts.json"
    ledger.write_text(json.dumps(list(json.loads(ledger.read_text()))))
    project.write(2, "status: review")
    assert tell() == ["review Task 2 (Task 2): needs your review"]


def test_a_ledger_that_git_clean_deletes_under_a_worker_is_written_again(project, tell):
    project.write(1, "status: review")
    tell()
    store = project.store()
    teller = alerts.Alerts(store, lambda: None)
    (project.board / ".muster/alerts.json").unlink()
    teller.check(BoardState(store.load(), time.time()))
    assert tell() == []


def test_the_same_question_alerts_each_time_that_it_is_asked(project, tell):
    project.add("Work")
    for _ in range(2):
        project.ok("next", "--as", "rex")
        project.ok("block", 1, "May I?", "--as", "rex")
        assert len(tell()) == 1
        project.ok("answer", 1, "No")
