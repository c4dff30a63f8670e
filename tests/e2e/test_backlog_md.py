"""Backlog.md's real program and Muster take turns on one board."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from muster.model.spelling import parse_due
from muster.store.transaction import transaction
from support import Project

pytestmark = pytest.mark.e2e
PROGRAM = Path(__file__).parents[2] / ".tools/backlog/node_modules/.bin/backlog"
EDITS = [
    ["-t", "Renamed", "-d", "New text", "--priority", "low", "-l", "x", "--ordinal", "5"],
    ["--plan", "p", "--notes", "n", "--comment", "c", "--final-summary", "f", "--dod", "d"],
    ["--ac", "more", "--append-notes", "n2", "--append-plan", "p2", "--ref", "r"],
    ["--check-ac", "1", "--check-dod", "1", "--type", "bug"],
    ["--clear-ac", "--remove-dod", "1", "--clear-final-summary", "--notes", "n3"],
]


class Shared(Project):
    def backlog(self, *arguments):
        env = {"PATH": os.environ["PATH"], "HOME": str(self.root.parent)}
        command = [PROGRAM, *map(str, arguments)]
        done = subprocess.run(command, cwd=self.root, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr + done.stdout
        return done.stdout

    def theirs(self, task_id):
        return json.loads(self.backlog("task", "view", task_id, "--json"))["task"]

    def edit_in_every_way(self, task_id):
        for options in EDITS:
            self.backlog("task", "edit", task_id, *options)


@pytest.fixture
def shop(tmp_path):
    made = Shared(tmp_path / "shop", "backlog")
    made.root.mkdir()
    made.git_init()
    made.backlog("init", "Shop", "--defaults", "--integration-mode", "none")
    yield made
    made.close()


def test_each_reads_what_the_other_made(shop):
    shop.backlog("task", "create", "First: one", "-a", "@ann,@bo", "--ac", "It works", "-l", "api")
    shop.backlog("task", "create", "Part", "-p", 1, "--dep", 1, "--priority", "high")
    shop.backlog("draft", "create", "Idea")
    shop.git_init()
    part = shop.task("1.1")
    assert (part["id"], part["priority"], part["blocked_by"]) == ("TASK-1.1", "high", ["TASK-1"])
    assert [one["title"] for one in shop.json("list", "--ready")] == ["First: one"]
    assert shop.git("status", "--porcelain") == ""

    options = ("--assignee", "cy", "--tag", "12", "--depends-on", "1.1", "--body", "Some text")
    assert shop.add("Ours: #2 [x]", *options) == "TASK-2"
    theirs = shop.theirs(2)
    assert (theirs["title"], theirs["status"]) == ("Ours: #2 [x]", "To Do")
    assert (theirs["assignees"], theirs["labels"]) == (["@cy"], ["12"])
    assert (theirs["dependencies"], theirs["description"]) == (["TASK-1.1"], "Some text")
    shop.backlog("task", "create", "Third")
    assert shop.task(3)["title"] == "Third"


@pytest.mark.parametrize("body", ["", "## Description\n\nOld\n\n## Implementation Notes\n\nOld\n"])
def test_a_hold_a_schedule_and_notes_survive_every_edit(shop, body):
    shop.backlog("task", "create", "One")
    shop.path(1).write_text(shop.path(1).read_text() + body)
    shop.ok("block", 1, "ask <!-- SECTION:NOTES:BEGIN --> first")
    shop.ok("edit", 1, "--at", "2099-01-01", "--cron", "0 9 * * 1")
    shop.ok("note", 1, "see <!-- AC:BEGIN -->\n## Description\n---\nlast words")
    shop.edit_in_every_way(1)
    ours = shop.task(1)
    assert (ours["title"], ours["blocked"]) == ("Renamed", "ask <!-- SECTION:NOTES:BEGIN --> first")
    assert "> last words" in ours["body"]
    assert shop.theirs(1)["description"] == "New text"
    shop.ok("unblock", 1)
    assert shop.task(1)["why"].startswith("starts in")
    assert shop.store().load().get("1").cron == "0 9 * * 1"


def test_plan_fields_survive_every_edit(shop):
    shop.backlog("task", "create", "Goal")
    fields = {"project": "Acme", "parent": "TASK-1", "kind": "goal", "proposed_in": "TASK-1"}
    fields |= {"due": parse_due("2027-03-01"), "sort_before": "TASK-1/25"}
    with transaction(shop.store(), "operator") as tx:
        tx.create({"title": "Part", "status": "todo", **fields}, "Text")
    shop.backlog("task", "create", "Their part", "-p", 1)
    shop.edit_in_every_way(2)
    board = shop.store().load()
    assert {name: getattr(board.get("2"), name) for name in fields} == fields
    assert board.get("1.1").parent == "TASK-1"
    assert "TASK-2" in shop.backlog("task", "list", "-p", 1, "--plain")


def test_a_claim_and_a_review_survive_every_edit(shop):
    shop.backlog("task", "create", "One")
    shop.ok("next", "--as", "ann")
    shop.edit_in_every_way(1)
    assert (shop.status(1), shop.task(1)["claimed_by"]) == ("in-progress", "ann")
    shop.ok("submit", 1, "--as", "ann")
    shop.edit_in_every_way(1)
    assert (shop.status(1), shop.theirs(1)["status"]) == ("review", "In Progress")
    shop.backlog("task", "edit", 1, "-s", "To Do")
    assert shop.status(1) == "todo"


def test_a_worker_runs_agents_that_use_backlog_md(shop):
    shop.backlog("task", "create", "One", "--ac", "It works")
    shop.backlog("task", "create", "Two", "--ac", "So does this", "--dep", 1)
    shop.backlog("draft", "create", "Idea")
    edit = f"[{str(PROGRAM)!r}, 'task', 'edit', task, '--check-ac', '1', '-s', 'Done']"
    source = f"trace(task, '#1' in sys.stdin.read())\nsubprocess.run({edit}, check=True)"
    shop.settings(
        agents={
            "rex": {"command": shop.script("rex", source), "env": {"HOME": str(shop.root.parent)}}
        }
    )
    shop.work()
    assert (shop.status(1), shop.status(2)) == ("review", "todo")
    shop.ok("approve", 1)
    theirs = shop.theirs(1)
    assert (theirs["status"], theirs["acceptanceCriteria"][0]["checked"]) == ("Done", True)
    shop.backlog("task", "complete", 1)
    shop.work()
    assert shop.trace() == ["TASK-1 True", "TASK-2 True"]


def test_archives_and_reused_ids(shop):
    shop.backlog("task", "create", "One", "-s", "Done")
    shop.backlog("task", "create", "Two", "--dep", 1)
    shop.backlog("task", "create", "Three")
    shop.ok("archive", 1)
    shop.ok("archive", 3)
    ready = shop.backlog("task", "list", "--ready", "--plain")
    assert "Two" in ready and "One" not in ready and "Three" not in ready
    shop.backlog("task", "create", "Three again")
    again = shop.task(3)
    assert (again["title"], again["ready"], again["problems"]) == ("Three again", True, [])


def test_each_respects_the_others_locks(shop):
    shop.backlog("task", "create", "One")
    store = shop.store()
    first = store.load().get("1")
    with store.dialect.lock(first), pytest.raises(AssertionError):
        shop.backlog("task", "edit", 1, "-t", "Too soon")
    with ThreadPoolExecutor(4) as pool:
        theirs = [pool.submit(shop.backlog, "task", "create", f"Theirs {n}") for n in range(4)]
        ours = [shop.spawn("add", f"Ours {n}") for n in range(4)]
    assert all(one.result() for one in theirs) and not any(one.wait() for one in ours)
    assert sorted(one["id"] for one in shop.json("list")) == [f"TASK-{n}" for n in range(1, 10)]
