import pytest

from repositories import WRITE, for_pulling, landed, pull, repository, sh, why, worktrees
from teams import Team, runs


@pytest.mark.parametrize("land", ["merge", "squash"])
def test_a_revert_is_gated_and_pushed_and_the_task_comes_back_with_the_reason(project, land):
    team = Team(project, f"cat >> {project.root}/../trace; {WRITE}", gate="true", land=land)
    project.add("On top", "--depends-on", 1)
    project.work()
    project.add("Not begun", "--depends-on", 1)
    said = project.ok("revert", 1, "Logins fail")
    assert "task 4 reverts it" in said and "2 landed on top of it" in said
    team.pushes("touch theirs")
    project.work()
    assert team.files() == landed(project) == ["file-2", "shared.txt", "theirs"]
    assert (runs(project, 4), worktrees(project)) == (["gate", "merge"], [])
    assert (project.task(1)["blocked"], project.task(3)["blocked_by"]) == (
        "reverted: Logins fail",
        ["1"],
    )
    assert "1" not in [row["id"] for row in project.json("report")["finished"]]
    assert "Logins fail. This reverts commit" in project.ok("report")
    assert "reverted already" in project.refused("revert", 1)["error"]

    project.ok("unblock", 1)
    project.work()
    assert "the operator has reverted it:\n\nLogins fail" in "\n".join(project.trace())
    assert team.files() == ["file-1", "file-2", "file-3", "shared.txt", "theirs"]


def test_a_revert_that_conflicts_changes_nothing(project):
    repository(project, 'echo "$MUSTER_TASK" > shared.txt')
    project.work()
    project.add("On top")
    project.work()

    def state():
        return project.git("for-each-ref"), project.json("list", "--all"), project.json("log")

    before, error = state(), project.refused("revert", 1)
    assert error["code"] == "conflict" and state() == before
    assert "Merge task 2: On top); nothing was changed" in error["error"]


def test_a_revert_that_fails_its_gate_starts_no_agent_and_can_be_called_off(project):
    repository(project, WRITE, gate="test -e file-1")
    project.work()
    project.ok("revert", 1)
    project.work()
    assert (why(project, 2), runs(project, 2)) == ("held", ["gate", "baseline"])
    assert "1 is done again" in project.ok("archive", 2)
    task = project.task(1)
    assert (task["status"], task["blocked"], task["depends_on"]) == ("done", None, [])
    assert [row["id"] for row in project.json("report")["finished"]] == ["1"]


def test_a_dependent_under_way_does_not_land_and_a_finished_goal_opens_again(project):
    for_pulling(project)
    project.add("Goal", "--goal")
    project.ok("edit", 1, "--parent", 2)
    project.add("After the goal", "--depends-on", 2)
    pull(project, "touch a")
    project.ok("approve", 1)
    project.work()
    pull(project, "touch b", task=3)
    project.ok("approve", 3)
    assert "3 cannot land" in project.ok("revert", 1)
    project.work()
    assert (landed(project), project.status(2)) == (["shared.txt"], "in-progress")
    assert "builds on 2, which was reverted" in project.task(3)["why"]


def test_only_what_the_task_brought_is_taken_back(project):
    for_pulling(project)
    pull(project, "touch a; echo same > b")
    sh(project.root, "echo same > b && git add b && git commit -qm Mine")
    project.ok("approve", 1)
    project.work()
    project.ok("revert", 1)
    project.work()
    assert landed(project) == ["b", "shared.txt"]


def test_work_whose_on_approved_failed_can_be_reverted(project):
    repository(project, WRITE, on_approved="test $MUSTER_TASK != 1")
    project.work()
    project.ok("revert", 1, "The deploy fails")
    project.work()
    assert (landed(project), project.task(1)["blocked"]) == (
        ["shared.txt"],
        "reverted: The deploy fails",
    )


def test_what_has_not_landed_or_is_gone_needs_no_revert(project):
    repository(project, f"test $MUSTER_TASK = 2 || {WRITE}")
    project.add("No change")
    assert project.refused("revert", 1)["code"] == "wrong_step"
    project.work()
    assert project.refused("revert", 2, status=3)["code"] == "nothing_to_do"
    assert project.refused("revert", 1, "--as", "eng")["code"] == "not_allowed"
    sh(project.root, "git rm -q file-1 && git commit -qm 'By hand' file-1")
    assert "has none of its changes" in project.ok("revert", 1)
    assert [task["id"] for task in project.json("list")] == ["1"]
