import errno
import os
import re
import subprocess
import sys

import pytest

from muster.model.errors import MusterError
from muster.operations import claims, editing
from muster.operations.perform import perform
from support import wait_for

TYPED = (
    "\ufeff---\r\n# agreed on Monday\r\nid: 010\r\ntitle: no\r\npriority: 'low'  # for now\r\n"
    "due: 2026-02-30\r\nversion: 1.10\r\ntook: 1:30\r\ndeploy:\r\n  regions: [eu,  us]\r\n"
    "status: todo\r\nupdated: 2020-01-01T00:00:00Z\r\n---\r\n\r\n    code\r\n---\r\nstatus: done"
)


def test_a_priority_changes_its_line_and_updated_alone(project):
    path = project.board / "active/010-x.md"
    path.write_bytes(TYPED.encode())
    path.chmod(0o640)
    assert project.json("edit", "#10", "--priority", "high")["title"] == "no"
    text, updates = re.subn(
        r"updated: 20[2-9][1-9]\S+", "updated: 2020-01-01T00:00:00Z", path.read_bytes().decode()
    )
    assert (text, updates) == (TYPED.replace("'low'", "'high'"), 1)
    assert path.stat().st_mode & 0o777 == 0o640
    assert [entry["action"] for entry in project.json("log", 10)] == ["edit"]


def test_a_note_keeps_every_earlier_byte_of_the_body_and_the_line_ends(project):
    path = project.board / "active/010-x.md"
    path.write_bytes(TYPED.encode())
    project.ok("note", 10, "one\ntwo")
    text = path.read_bytes().decode()
    assert "    code\r\n---\r\nstatus: done\r\n\r\n## Notes\r\n- " in text
    assert text.count("\n") == text.count("\r\n")


def test_a_title_is_never_syntax(project):
    title = r"Save $15 in C:\1\new \g<0> {id}: #3 'x'"
    project.add(title)
    project.ok("edit", 1, "--priority", "low")
    assert project.json("edit", 1, "--title", f"{title}!")["title"] == f"{title}!"


def test_a_linked_task_file_stays_a_link(project):
    real = project.write(1).rename(project.root / "real.md")
    (project.board / "active/001-link.md").symlink_to(real)
    project.ok("edit", 1, "--priority", "low")
    assert (project.board / "active/001-link.md").is_symlink()
    assert "priority: low" in real.read_text()


def test_an_edit_that_ignores_the_lock_is_not_lost(project, monkeypatch):
    path, fsync, interruptions = project.write(1), os.fsync, ["one", "two"]

    def an_editor_gets_in(descriptor):
        if interruptions:
            with path.open("a") as file:
                file.write(f"{interruptions.pop(0)}\n")
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", an_editor_gets_in)
    project.ok("edit", 1, "--priority", "high")
    assert (project.task(1)["priority"], project.task(1)["body"]) == ("high", "one\ntwo\n")


def test_a_view_held_open_does_not_write_back_its_old_copy(project):
    project.add()
    store = project.store()
    store.load()
    assert project.spawn("note", 1, "from elsewhere").wait() == 0
    perform(store, "operator", editing.shift_priority, "1", 1)
    assert (project.task(1)["priority"], "from elsewhere" in project.task(1)["body"]) == (
        "high",
        True,
    )


@pytest.mark.parametrize("failing_write", [1, 2])
def test_a_full_disk_loses_nothing(project, monkeypatch, failing_write):
    path, writes = project.write(1), []
    before = path.read_bytes()

    def full(_):
        writes.append(1)
        if len(writes) >= failing_write:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patched:
        patched.setattr(os, "fsync", full)
        with pytest.raises(MusterError, match="No space left"):
            perform(project.store(), "aria", claims.claim_next)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]
    assert project.json("next", "--as", "paul")["claimed_by"] == "paul"


CRASH = """
import os, sys
from muster.cli.main import run, Session
left = int(sys.argv[1])
def crashing(real):
    def call(source, target):
        global left
        left -= not target.endswith("cache")
        if left < 0:
            os._exit(9)
        real(source, target)
    return call
os.replace, os.rename = crashing(os.replace), crashing(os.rename)
run(sys.argv[2:], Session())
"""


@pytest.mark.parametrize("writes", [1, 2, 3])
def test_a_change_cut_short_between_files_is_finished_by_the_next(project, writes):
    project.add()
    project.add("Child", "--depends-on", "1")
    project.ok("next", "--as", "aria")
    project.ok("submit", 1, "--as", "aria")
    command = [sys.executable, "-c", CRASH, str(writes), "--board", str(project.board)]
    assert subprocess.run([*command, "approve", "1", "--note", "Fine"]).returncode == 9
    assert project.json("next", "--as", "aria")["id"] == "2"
    assert (project.path(1).parent.name, project.task(1)["body"].count("Approved: Fine")) == (
        "completed",
        1,
    )


def test_only_changed_files_are_parsed_again(project, monkeypatch):
    paths = [project.write(number) for number in range(1, 6)]
    store, parsed = project.store(), []
    store.load()
    read = type(store.dialect).read
    monkeypatch.setattr(type(store.dialect), "read", lambda *a: parsed.append(a[1]) or read(*a))
    wait_for(lambda: parsed.clear() or (store.load() and not parsed))
    before = paths[2].stat()
    paths[2].write_text(paths[2].read_text().replace("todo", "done"))
    os.utime(paths[2], ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (store.load().get("3").status, parsed) == ("done", ["active/003-task.md"])


@pytest.mark.parametrize("junk", [b"", b"\x00garbage", b"\x90"])
def test_the_cache_is_disposable(project, junk):
    project.add()
    before = project.json("list")
    (project.board / ".muster/cache").write_bytes(junk)
    assert project.json("list") == before


def test_a_torn_log_line_spoils_no_other(project):
    project.add()
    with (project.board / "activity.jsonl").open("a") as log:
        log.write('{"timestamp": "20')
    project.ok("note", 1, "after")
    assert [entry["action"] for entry in project.json("log")] == ["create", "note"]
