import json
import os
import subprocess
import sys

import pytest

from muster.store import activity
from muster.store.transaction import transaction
from muster.worker import hand_edits
from muster.worker.loop import Worker
from support import save, wait_for


def logged(project):
    entries = reversed(list(activity.newest_first(project.board / "activity.jsonl")))
    return [(e.action, e.task, e.detail) for e in entries if e.by_hand]


@pytest.fixture
def watch(project):
    """Takes the worker's lock here. Gives `look`, and `flush` for when time has passed."""
    workers = []

    def watch():
        worker = Worker(project.store())
        workers.append(worker)
        worker._take_lock()
        edits = worker.hand_edits

        def step(what):
            with transaction(worker.store, "worker") as tx:
                what(tx)
            return logged(project)

        step(edits.look)
        return lambda: step(edits.look), lambda: step(edits.flush)

    yield watch
    for worker in workers:
        for descriptor in (worker._lock, worker._woken, worker._waker):
            os.close(descriptor)


def test_a_worker_logs_an_edit_before_what_it_makes_of_it(project):
    project.settings(agents={"rex": {"command": "true"}}, review="none", dispatch_from=["todo"])
    project.write(1, "status: backlog")
    project.write(2, "status: backlog\npriority: low")
    project.ok("worker", "start")
    project.hand_edit(1, "backlog", "todo")
    wait_for(lambda: project.status(1) == "done")
    project.hand_edit(2, "low", "high")
    wait_for(lambda: len(logged(project)) >= 2)
    project.ok("worker", "stop")
    assert logged(project) == [
        ("edit", "1", "by hand: status todo"),
        ("edit", "2", "by hand: priority high"),
    ]
    first = json.loads((project.board / "activity.jsonl").read_text().splitlines()[0])
    assert first["actor"] == "hand"


def test_each_kind_of_change_is_named(project, watch):
    paths = [project.write(number, "tags: [a]") for number in (1, 2, 3, 4, 5)]
    _, flush = watch()
    project.write(1, "due: 2099-01-31")
    project.write(2, "tags: [a]", "More.\n")
    paths[2].unlink()
    paths[3].rename(paths[3].with_name("004-other.md"))
    save(paths[4], "---\nid: 5\n")
    project.write(6)
    assert sorted(flush(), key=lambda entry: entry[1]) == [
        ("edit", "1", "by hand: due 2099-01-31; tags none"),
        ("edit", "2", "by hand: the text"),
        ("delete", "3", "by hand: Task 3"),
        ("edit", "4", "by hand: moved to active/004-other.md"),
        ("edit", "5", "by hand: the file can no longer be read"),
        ("create", "6", "by hand: Task 6"),
    ]


def test_musters_own_writes_are_none_and_hide_none(project, watch):
    original = project.write(1, "priority: low")
    save(original.with_name("001-task copy.md"), original.read_text())
    plan = project.root / "plan.md"
    plan.write_text("".join(f"## Step {number}\n\n" for number in range(25)))
    look, flush = watch()
    project.ok("doctor", "--fix")
    project.add()
    project.ok("add", "--from", plan)
    look()
    project.ok("move", 2, "done", "--force")
    with pytest.raises(KeyError), transaction(project.store(), "operator") as tx:  # noqa: SIM117
        with tx.all_or_nothing():
            tx.create({"title": "Taken back", "status": "todo"}, "")
            raise KeyError
    assert flush() == []
    project.hand_edit(1, "low", "high")
    project.ok("note", 1, "Before the worker looks")
    assert flush() == [("edit", "1", "by hand: priority high")]


def test_a_command_that_is_killed_is_not_taken_for_a_hand(project, watch):
    _, flush = watch()
    script = (
        "import os, sys; from muster.store.transaction import *\n"
        "with transaction(Store(sys.argv[1]), 'operator') as tx:\n"
        "    tx.create({'title': 'x', 'status': 'todo'}, ''); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", script, project.store().root], check=True)
    assert (project.status(1), flush()) == ("todo", [])


def test_a_slow_save_and_a_checkout_are_one_entry_each(project, watch, monkeypatch):
    monkeypatch.setattr(hand_edits, "monotonic", lambda: 0)
    path, untouched = project.write(1), project.write(2)
    look, flush = watch()
    whole = path.read_text() + "One line.\nAnother.\n"
    for part in (whole[:12], whole[:-9], whole):
        save(path, part)
        look()
    untouched.unlink()
    look()
    project.write(2)
    assert flush() == [("edit", "1", "by hand: the text")]
    for number in range(1, 61):
        project.write(number, "priority: high")
        if number % 15 == 0:
            look()
    assert flush()[1:] == [("edit", None, "by hand, or by git: 60 task files, 2 changed, 58 added")]


def test_on_another_tools_board_nobody_is_named_and_nothing_is_logged_twice(project, watch):
    config = "version: 11\nboard: {name: x}\ntasks_dir: tasks\nstatuses: [todo, done]\nnext_id: 3\n"
    (project.board / "active").rmdir()
    (project.board / "config.yml").write_text(config)
    for number in (1, 2):
        project.write(number, folder="tasks")
    _, flush = watch()
    for number in (1, 2):
        project.write(number, "status: done", folder="tasks")
    theirs = {"timestamp": "2999-01-01T00:00:00Z", "action": "move", "task_id": 1}
    activity.append(project.board / "activity.jsonl", theirs)
    assert flush() == [("edit", "2", "outside Muster: status done")]
