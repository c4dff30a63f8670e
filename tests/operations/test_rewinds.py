"""A file that goes back in time is not an order, and git can always put the newer one back."""

import json

import pytest

from repositories import for_pulling, pull, sh, why
from support import wait_for

LAUNCH = {"rex": {"command": "echo work $MUSTER_TASK >> ../trace"}}


def tracked(project, **settings):
    for_pulling(project, workspace="shared", review="none", **settings)


def commit(project):
    sh(project.root, "git add -A; git commit -qm board")


@pytest.mark.parametrize(
    ("back", "forth"),
    [
        ("git add -A; git commit -qm x; git checkout -q HEAD~", "git checkout -q main"),
        ("git stash -q", "git stash pop -q"),
        ("git stash -qu", "git stash pop -q"),
        ("git add -A; git reset -q --hard; git clean -qfdx", None),
    ],
)
def test_a_done_task_neither_runs_nor_ships_again(project, back, forth):
    tracked(project, agents=LAUNCH, on_approved="echo ship $MUSTER_TASK >> ../trace")
    project.work()
    sh(project.root, back)
    project.add("Goes on meanwhile")
    project.work()
    assert project.trace() == ["work 1", "ship 1", "work 2", "ship 2"]
    assert (why(project), "it was done" in project.run("doctor").out) == ("rewound", True)
    sh(project.root, forth) if forth else project.ok("restore")
    assert (project.status(1), project.json("status")["needs_you"]) == ("done", [])
    assert [entry["action"] for entry in project.json("log")].count("done") == 2


@pytest.mark.parametrize("written_by_hand", [False, True])
def test_a_held_task_stays_held(project, written_by_hand):
    if written_by_hand:
        project.write(1)
        project.git_init()
    else:
        tracked(project)
    project.ok("block", 1, "Not yet")
    sh(project.root, "git stash -q")
    assert project.refused("next", "--as", "aria", status=3)["code"] == "nothing_to_do"
    assert project.refused("note", 1, "x")["code"] == "rewound"
    assert project.json("restore", 1)["blocked"] == "Not yet"
    project.hand_edit(1, "blocked: Not yet\n", "")
    assert project.json("next", "--as", "aria")["id"] == "1"


@pytest.mark.parametrize("decision", [("retry", 1), ("move", 1, "todo")])
def test_the_operator_may_go_on_from_the_older_copy(project, decision):
    tracked(project)
    project.ok("block", 1, "Not yet")
    sh(project.root, "git checkout -q .")
    project.ok(*decision)
    assert project.json("next", "--as", "aria")["id"] == "1"


def test_restoring_sets_a_stale_duplicate_aside(project):
    tracked(project)
    pull(project, "true")
    sh(project.root, "git checkout -q .")
    assert "muster restore" in project.task(1)["why"]
    assert project.refused("retry", 1)["code"] == "rewound"
    project.ok("restore")
    assert (project.status(1), project.run("doctor").status) == ("done", 0)
    assert project.refused("restore", status=3)["code"] == "nothing_to_do"


def test_a_run_that_ends_while_its_file_is_away_is_recorded_when_it_returns(project):
    agent = project.script("rex", "trace('began'); wait_until('go'); print('All done')")
    project.settings(agents={"rex": {"command": agent}})
    project.add()
    project.git_init()
    project.start_worker()
    wait_for(project.trace)
    sh(project.root, "git stash -q")
    project.signal("go")
    wait_for(lambda: project.task(1)["hand_in"])
    assert project.git("status", "--porcelain") == ""
    sh(project.root, "git stash pop -q")
    wait_for(lambda: project.status(1) == "review")
    assert (project.trace(), "Handed in: (no change) All done" in project.task(1)["body"]) == (
        ["began"],
        True,
    )


def test_updated_always_increases_and_a_hand_edit_is_still_obeyed(project):
    tracked(project)
    seen = []
    for priority in ("high", "low", "high"):
        project.ok("edit", 1, "--priority", priority)
        seen.append(project.store().load().get("1").updated)
    assert seen == sorted(set(seen))
    pull(project, "true")
    project.hand_edit(1, "status: done", "status: todo")
    assert project.json("next", "--as", "aria")["id"] == "1"


def test_an_older_copy_from_the_same_minute_is_known_on_a_backlog_board(project):
    project.board = project.root / "backlog"
    (project.board / "tasks").mkdir(parents=True)
    (project.board / "config.yml").write_text('project_name: "Shop"\nstatuses: ["To Do", "Done"]\n')
    project.git_init()
    project.add()
    project.ok("edit", 1, "--priority", "high")
    commit(project)
    project.ok("block", 1, "Not yet")
    sh(project.root, "git stash -q")
    assert why(project) == "rewound"


def test_a_crash_before_the_rename_and_then_a_hand_edit_is_no_rewind(project, monkeypatch):
    import os

    tracked(project)
    replace = os.replace

    def crash(source, target):
        if str(target).endswith(".md"):
            monkeypatch.setattr(os, "unlink", lambda _: None)  # a killed process tidies nothing
            raise KeyboardInterrupt
        replace(source, target)

    with monkeypatch.context() as monkeypatch:
        monkeypatch.setattr(os, "replace", crash)
        assert project.run("next", "--as", "aria").status == 130
    project.hand_edit(1, "priority: medium", "priority: low")
    assert project.json("next", "--as", "rex")["claimed_by"] == "rex"


def test_the_pages_and_the_log_stay_out_of_git(project):
    tracked(project, agents={"aria": {}})
    project.ok("note", 1, "x")
    (project.board / "active/.muster-left-by-a-killed-writer.tmp").touch()
    commit(project)
    assert project.git("ls-files", "board").split() == [
        "board/active/001-task-1.md",
        "board/muster.yml",
    ]
    assert (project.board / "queues/aria.md").exists()


@pytest.mark.parametrize("mend", ["doctor", "git_history"])
def test_copies_that_git_tracks_are_left_alone_until_they_are_taken_out(project, mend):
    tracked(project, git_history=mend == "git_history")
    sh(project.root, "git add -f board/*.md board/*.jsonl; git commit -qm pages; git branch old")
    project.ok("edit", 1, "--title", "Renamed")
    assert project.git("diff", "--name-only") == "board/active/001-task-1.md"
    assert "git tracks BOARD.md" in project.ok("doctor")
    if mend == "doctor":
        project.ok("doctor", "--fix")
        commit(project)
    else:
        project.work()
    assert "BOARD" not in project.git("ls-files")
    assert "Renamed" in (project.board / "BOARD.md").read_text()
    sh(project.root, "git checkout -q old; git checkout -q main")
    project.ok("note", 1, "x")
    lines = (project.board / "activity.jsonl").read_text().splitlines()
    assert [json.loads(line)["action"] for line in lines] == ["create", "edit", "note"]


def test_git_clean_forgets_no_pause_and_repeats_no_on_approved(project):
    ship = project.script("ship", "trace('shipping'); time.sleep(999)")
    tracked(project, on_approved=ship)
    pull(project, "true")
    project.start_worker()
    wait_for(project.trace)
    project.ok("worker", "pause")
    sh(project.root, "git clean -qfdx; true")
    assert "on_approved failed" in wait_for(lambda: project.task(1)["blocked"])
    assert (project.json("worker", "status")["paused"], project.trace()) == (True, ["shipping"])


def test_no_record_is_lost_to_a_clean_that_is_still_deleting(project, monkeypatch):
    tracked(project)
    pull(project, "true", "--note", "Mine")
    project.ok("worker", "pause")
    sh(project.root, "rm -r board/.muster")
    monkeypatch.setattr("os.link", lambda *_, **__: None)  # as if deleted again at once
    assert project.task(1)["hand_in"]["note"] == "Mine"
    assert project.json("worker", "status")["paused"]


@pytest.mark.parametrize("by_hand", [False, True])
def test_restoring_brings_back_the_very_file_and_keeps_the_older_copy(project, by_hand):
    tracked(project)
    project.ok("note", 1, "Use the second supplier")
    project.ok("edit", 1, "--title", "Renamed", "--add-tag", "urgent")
    if by_hand:
        project.hand_edit(1, "second supplier", "second supplier, by rail")
        project.work()
    newest = project.path(1).read_text()
    sh(project.root, "git checkout -q .; echo A line from elsewhere | tee -a board/active/*.md")
    restored = project.json("restore", 1)
    assert restored["title"] == "Renamed" and ".muster/set-aside/" in restored["message"]
    assert project.path(1).read_text() == newest
    assert "from elsewhere" in sh(project.board, "cat .muster/set-aside/*")


def test_with_no_copy_of_the_text_its_state_is_restored(project):
    tracked(project)
    project.ok("block", 1, "Not yet")
    sh(project.root, "git checkout -q .; rm -r .git/muster/*/texts")
    assert project.json("restore", 1)["blocked"] == "Not yet"


def test_a_running_agents_note_waits_for_its_file(project):
    script = "trace('began'); wait_until('go'); trace(muster('note', '1', 'Mind the gap'))"
    project.settings(agents={"rex": {"command": project.script("rex", script)}})
    project.add()
    project.git_init()
    project.start_worker()
    wait_for(project.trace)
    sh(project.root, "git stash -q")
    project.signal("go")
    wait_for(lambda: project.task(1)["hand_in"])
    project.ok("restore")
    assert (project.trace(), "Mind the gap" in project.path(1).read_text()) == (
        ["began", "0"],
        True,
    )


def test_another_task_of_the_same_second_that_takes_an_id_is_no_older_copy(project):
    born = "created: 2026-01-01T09:00:00Z\nupdated: 2026-01-01T09:00:00Z"
    project.write(1, born)
    second = project.write(2, born)
    project.ok("note", 1, "Later")
    second.write_text(second.read_text().replace("id: 2", "id: 1"))
    assert "renumber one" in project.run("doctor").out
    assert project.refused("restore", status=3)["code"] == "nothing_to_do"
    assert second.exists()
