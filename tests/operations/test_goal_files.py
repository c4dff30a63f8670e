"""A goal's file, or one of its tasks', that is away, broken or old."""

import os

import pytest

from repositories import WRITE
from support import save, wait_for

SPOILED = {
    "a key twice": lambda path: save(path, path.read_text().replace("id:", "title: x\nid:", 1)),
    "unknown status": lambda path: save(
        path, path.read_text().replace("status: todo", "status: x")
    ),
    "empty": lambda path: save(path, ""),
    "UTF-16": lambda path: path.write_bytes(path.read_text().encode("utf-16")),
    "gone": os.remove,
}
REPLACED = {"by another": lambda path: save(path, "---\nid: 1\nstatus: in-progress\n---\n")}


def needs(project):
    return [need["why"] for need in project.json("status")["needs_you"]]


def idle(project):
    return project.run("next", "--as", "rex").status == 3


@pytest.fixture
def launch(project):
    """The goal 1 has the goal 2, which has the task 3."""
    project.settings(review="none")
    project.add("Launch", "--goal")
    project.add("Mailing", "--goal", "--parent", "1")
    project.add("Send", "--parent", "2")
    return project


@pytest.mark.parametrize("how", SPOILED | REPLACED)
def test_a_goal_that_cannot_be_read_frees_none_of_its_tasks(launch, how):
    launch.ok("block", 1, "Not signed")
    whole = (path := launch.path(1)).read_text()
    (SPOILED | REPLACED)[how](path)
    assert idle(launch) and idle(launch) and needs(launch)
    save(path, whole)
    launch.ok("unblock", 1)
    assert launch.json("next", "--as", "rex")["id"] == "3"


def test_a_stash_does_not_lift_a_goals_hold(launch):
    launch.git_init()
    launch.ok("block", 1, "Not signed")
    launch.git("stash")
    assert idle(launch)
    assert launch.task(3)["why"].startswith("its parent 1 went back in time")


def test_a_goal_that_was_deleted_names_the_way_on(launch):
    launch.path(1).unlink()
    assert "`muster edit 2 --parent none` frees it" in needs(launch)[-1]
    launch.ok("edit", 2, "--parent", "none")
    assert launch.task(3)["ready"]


def test_the_children_of_an_ordinary_task_go_on_without_it(project):
    project.add("Epic", "--status", "backlog")
    project.add("Part", "--parent", "1")
    project.path(1).unlink()
    assert project.json("next", "--as", "rex")["id"] == "2"


@pytest.mark.parametrize("how", SPOILED)
def test_a_goal_does_not_close_without_a_task_that_cannot_be_read(launch, how):
    launch.add("Deploy", "--depends-on", "1")
    launch.ok("next", "--as", "rex")
    path = launch.path(launch.add("Sign off", "--parent", "2"))
    whole = path.read_text()
    SPOILED[how](path)
    launch.ok("submit", 3, "--as", "rex")
    assert idle(launch) and needs(launch)
    save(path, whole)
    assert launch.json("next", "--as", "rex")["id"] == "5"
    launch.ok("submit", 5, "--as", "rex")
    assert [launch.status(task) for task in (1, 2, 4)] == ["done", "done", "todo"]


def test_a_task_that_was_written_by_hand_counts_once_a_pass_has_seen_it(launch):
    path = launch.write(4, "parent: 2")
    launch.ok("next", "--as", "rex")
    path.unlink()
    launch.ok("submit", 3, "--as", "rex")
    assert "`muster move 2 done --force` goes without" in needs(launch)[0]
    launch.ok("move", 2, "done", "--force")
    assert (launch.status(1), needs(launch)) == ("done", [])


@pytest.mark.parametrize("leaving", [("archive", 4), ("edit", 4, "--parent", "none")])
def test_a_task_that_has_left_its_goal_may_be_deleted(launch, leaving):
    launch.add("Extra", "--parent", "2")
    launch.ok(*leaving)
    launch.path(4).unlink()
    launch.ok("next", "--as", "rex")
    launch.ok("submit", 3, "--as", "rex")
    assert launch.status(1) == "done"


def test_a_new_goal_with_an_old_id_waits_for_none_of_the_old_tasks(launch):
    for task in (3, 2, 1):
        launch.path(task).unlink()
    launch.write(2, "muster_kind: goal")
    launch.write(9, "parent: 2\nstatus: done")
    assert idle(launch)
    assert launch.status(2) == "done"


@pytest.mark.parametrize("during", ["work", "the merge's gate"])
@pytest.mark.parametrize("stop", ["hold", "cancel"])
def test_work_under_way_does_not_land_once_its_goal_is_stopped(launch, during, stop):
    pause = "trace('waiting'); wait_until('go')"
    in_merge = f"if '/merge-' in os.getcwd(): {pause}"
    rex = launch.script("rex", f"os.system({WRITE!r}); {pause if during == 'work' else ''}")
    gate = launch.script("gate", "pass" if during == "work" else in_merge)
    launch.settings(
        agents={"rex": {"command": rex}}, review="none", workspace="worktree", gate=gate
    )
    launch.git_init()
    worker = launch.spawn("worker", "run", "--until-idle")
    wait_for(launch.trace)
    if stop == "hold":
        assert "work on 3 goes on, but does not land" in launch.ok("block", 1, "Stop")
    else:
        launch.hand_edit(1, "status: todo", "status: archived")
    launch.signal("go")
    worker.communicate(timeout=120)
    assert launch.task(3)["why"].startswith("waits for merge: its goal 1")
    assert (launch.git("ls-files", "file-3"), bool(needs(launch))) == ("", stop == "cancel")
    launch.ok(*(("unblock", 1) if stop == "hold" else ("move", 1, "todo")))
    launch.work()
    assert (launch.git("ls-files", "file-3"), launch.status(1)) == ("file-3", "done")


def test_deleting_a_cancelled_goal_frees_nothing(launch):
    launch.hand_edit(1, "status: todo", "status: archived")
    assert idle(launch)
    launch.path(1).unlink()
    assert idle(launch)


def test_a_new_task_takes_no_id_that_a_goal_waits_for(launch):
    launch.path(3).unlink()
    assert launch.add("Unrelated") == "4"
    assert "its task 3 is missing" in needs(launch)[0]


def test_what_is_no_longer_a_goal_may_be_deleted(launch):
    launch.ok("edit", 1, "--no-goal")
    launch.path(1).unlink()
    assert launch.task(3)["ready"]


def test_an_older_copy_of_a_schedule_stops_no_chain_that_it_has_made(project):
    (project.root / "plan.md").write_text("## A")
    project.ok(
        "add", "--from", project.root / "plan.md", "--cron", "0 9 1 1 *", "--at", "2020-01-01"
    )
    project.git_init()
    project.ok("next", "--as", "rex")
    project.ok("release", 2, "--as", "rex")
    project.git("stash")
    assert (project.json("why", 1)["code"], project.task(2)["ready"]) == ("rewound", True)


def test_a_proposal_that_was_away_for_the_approval_needs_you(project):
    project.add("Plan")
    project.ok("next", "--as", "rex")
    path = project.path(project.add("Step", "--parent", "1", "--as", "rex"))
    project.ok("submit", 1, "--as", "rex")
    away = path.rename(project.root / "away")
    project.ok("approve", 1)
    away.rename(path)
    assert idle(project)
    assert "`muster move 2 todo --force` accepts it" in needs(project)[0]
