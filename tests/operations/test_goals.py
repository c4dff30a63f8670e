"""Parents, and the tasks that an agent proposes."""

import pytest

from muster.operations import undo, verdicts
from muster.operations.perform import perform


@pytest.fixture
def planned(project):
    """Monica has handed in task 1, which proposes the chain 2, 3, 4. Task 5 waits for it."""
    project.settings(agents={"monica": {"role": "reviewer"}, "rex": {}}, review="none")
    project.add("Plan the launch", "--assignee", "monica", "--project", "acme")
    assert project.json("next", "--as", "monica")["id"] == "1"
    project.add("Research", "--parent", "1", "--as", "monica")
    project.add("Write", "--as", "monica")
    project.ok("edit", 3, "--depends-on", "2", "--as", "monica")
    project.add("Send", "--parent", "1", "--depends-on", "3,1", "--as", "monica")
    project.add("Invoice", "--depends-on", "1")
    assert project.run("next", "--as", "rex").status == 3
    project.ok("submit", 1, "--as", "monica", "--note", "Three steps")
    return project


def finish(project, task):
    assert project.json("next", "--as", "rex")["id"] == str(task)
    project.ok("submit", task, "--as", "rex")


def test_proposals_start_on_your_approval_and_the_planner_is_done_when_they_are(planned):
    project = planned
    assert project.json("why", 1)["code"] == "needs_review"  # though the board has no review
    assert "└─ 4 Send" in project.ok("show", 1)
    assert project.run("next", "--as", "rex").status == 3
    project.ok("approve", 1)
    assert project.task(2)["project"] == "acme"
    assert [one["note"] for one in project.task(2)["inputs"]] == ["Three steps"]
    for task in (2, 3, 4):
        assert (project.status(1), project.status(5)) == ("in-progress", "blocked")
        assert project.run("next", "--as", "monica").status == 3
        finish(project, task)
    assert (project.status(1), project.task(1)["kind"], project.status(5)) == ("done", None, "todo")
    assert project.json("doctor")["ok"]


def test_a_rejection_withdraws_them_and_the_next_plan_stands_alone(planned):
    project = planned
    assert "withdrawn (2, 3, 4)" in project.ok("reject", 1, "Too long")
    assert [project.status(task) for task in (2, 3, 4)] == ["archived"] * 3
    assert "- 3 Write" in project.json("next", "--as", "monica")["feedback"]
    again = project.add("Do it all", "--as", "monica")
    project.ok("submit", 1, "--as", "monica")
    project.ok("approve", 1)
    finish(project, again)
    assert project.task(1)["progress"] == {"done": 1, "total": 1, "cost": None}
    assert project.status(1) == "done"


def test_dropping_a_proposal_closes_the_gap(planned):
    planned.ok("archive", 3)
    assert planned.task(4)["depends_on"] == ["1", "2"]
    planned.ok("approve", 1)
    finish(planned, 2)
    finish(planned, 4)
    assert planned.status(1) == "done"


@pytest.mark.parametrize(
    "way", [("archive", 1), ("move", 1, "done", "--force"), ("retry", 1, "--clean")]
)
def test_what_was_never_approved_never_starts(planned, way):
    planned.ok(*way)
    assert [planned.status(task) for task in (2, 3, 4)] == ["archived"] * 3


def test_only_force_starts_a_proposal_early(planned):
    planned.hand_edit(2, "status: backlog", "status: todo")
    assert planned.run("next", "--as", "rex").status == 3
    assert "only proposed" in planned.refused("move", 3, "todo")["error"]
    planned.ok("move", 2, "todo", "--force")
    finish(planned, 2)


def test_a_plan_is_fixed_once_it_is_handed_in(planned):
    for name in ("monica", "rex"):
        assert planned.refused("add", "More", "--parent", 1, "--as", name)["code"] == "wrong_step"
        assert planned.refused("edit", 3, "--depends-on", "", "--as", name)["code"] == "not_allowed"


@pytest.mark.parametrize(("verb", "status"), [("approve", "todo"), ("reject", "archived")])
def test_a_pass_finishes_what_a_crash_left_of_a_verdict(planned, monkeypatch, verb, status):
    with monkeypatch.context() as crash:
        crash.setattr("muster.operations.consequences.follow_up", lambda *_: None)
        planned.ok(verb, 1, *(["No"] if verb == "reject" else []))
    assert planned.status(2) == "backlog"
    planned.run("next", "--as", "nobody-at-all")
    assert planned.status(2) in (status, "in-progress")
    assert planned.json("log", 2)[1]["action"] == ("accept" if verb == "approve" else "withdraw")


def test_undoing_an_approval_makes_them_proposals_again(planned):
    done = perform(planned.store(), "operator", verdicts.approve, "1")
    perform(planned.store(), "operator", undo.undo, done.steps)
    assert planned.task(1)["proposals"] == ["2", "3", "4"]
    assert planned.json("why", 1)["code"] == "needs_review"
    assert planned.run("next", "--as", "rex").status == 3


def test_a_launched_supervisor_plans_within_the_cap(project):
    plan = project.script(
        "monica",
        """
        trace("Planning" in sys.stdin.read(), *(muster("add", f"Step {n}") for n in range(3)))
        """,
    )
    agents = {"monica": {"command": plan, "role": "reviewer"}, "rex": {"command": "true"}}
    project.settings(agents=agents, review="none", limits={"added_tasks": 2})
    project.add("Plan", "--assignee", "monica")
    project.work()
    assert project.trace() == ["True 0 0 1"]
    assert [project.task(task)["runs"] for task in (2, 3)] == [[], []]
    project.ok("approve", 1)
    project.work()
    assert [project.status(task) for task in (1, 2, 3)] == ["done"] * 3
    assert project.trace() == ["True 0 0 1"]


def test_what_a_worker_adds_beside_its_task_starts_as_before(project):
    project.add("Work", "--project", "acme")
    project.ok("next", "--as", "rex")
    beside = project.json("add", "Found more", "--as", "rex")
    assert (beside["ready"], beside["project"]) == (True, "acme")
    assert project.json("add", "Part", "--parent", 1, "--as", "rex")["proposed_in"] == "1"


def test_a_boards_own_word_for_a_goal_is_ordinary_work(project):
    project.write(1, "kind: goal")
    assert project.task(1)["ready"]


def test_a_stored_done_counts_whatever_its_children_are(project):
    project.write(1, "status: done")
    project.write(2, "parent: 1")
    project.write(3, "depends_on: [1]")
    assert project.task(3)["ready"]


def test_a_goal_waits_for_a_broken_child_and_holds_or_cancels_its_tasks(project):
    project.settings(review="none")
    project.add("Goal", "--goal")
    project.write(2, "parent: 1\nstatus: done")
    path = project.write(3, "parent: 1\ntags: [oops")
    project.run("next", "--as", "rex")
    assert project.status(1) == "todo"
    path.write_text(path.read_text().replace("[oops", "[]"))
    project.ok("block", 1, "client is away")
    assert "its goal 1 is held" in project.task(3)["why"]
    assert "no work to hand in" in project.refused("move", 1, "done")["error"]
    project.ok("archive", 1)
    assert [project.status(task) for task in (1, 2, 3)] == ["archived", "done", "archived"]


def test_moving_a_goal_to_archived_cancels_its_tasks_too(project):
    project.add("Goal", "--goal")
    project.write(2, "parent: 1")
    assert "cancelled with it: 2" in project.ok("move", 1, "archived")
    assert project.status(2) == "archived"


def test_a_wait_that_goes_round_through_a_parent_is_refused_or_reported(project):
    project.add("Goal", "--goal")
    project.add("After", "--depends-on", "1")
    assert project.refused("add", "Part", "--parent", 1, "--depends-on", 2)["code"] == "cycle"
    project.add("Part", "--parent", "1")
    assert project.refused("edit", 3, "--depends-on", 2)["code"] == "cycle"
    assert project.refused("edit", 1, "--parent", 3)["code"] == "cycle"
    project.hand_edit(3, "parent: 1", "parent: 1\ndepends_on: [2]")
    assert "dependency cycle" in project.json("status")["needs_you"][0]["why"]


def test_a_goals_tasks_wait_for_what_it_waits_for(project):
    project.settings(review="none")
    project.add("Sign-off")
    project.add("Launch", "--goal", "--depends-on", "1")
    project.add("Send", "--parent", "2")
    project.add("Later", "--goal", "--at", "2099-01-01")
    project.add("Not yet", "--parent", "4")
    project.ok("edit", 2, "--add-dependency", 3)  # its own task, which it waits for anyway
    assert [project.json("why", task)["code"] for task in (3, 5)] == ["dependency", "scheduled"]
    finish(project, 1)
    finish(project, 3)
    assert project.status(2) == "done"


def stuck(project):
    return [(need["task"], need["kind"]) for need in project.json("status")["needs_you"]]


def test_a_cancellation_that_was_cut_short_starts_nothing_and_can_be_finished(project):
    project.write(1, "muster_kind: goal\nstatus: archived")
    project.write(2, "parent: 1")
    assert project.run("next", "--as", "rex").status == 3
    assert stuck(project) == [("2", "broken")]
    project.ok("archive", 1)
    assert project.status(2) == "archived"


def test_a_wait_that_only_you_can_end_needs_you(project):
    project.write(1, "muster_kind: goal")
    project.write(2, "parent: 1\nstatus: archived")
    project.write(3, "proposed_in: 99")
    project.write(4, "muster_kind: goals")
    assert stuck(project) == [("1", "broken"), ("3", "broken"), ("4", "broken")]


def test_after_a_rejection_she_knows_what_you_changed_and_dropped(planned):
    planned.hand_edit(2, "# Research\n", "# Research\n\nKeep it under 500.\n")
    planned.ok("archive", 3)
    timing = ["--at", "2099-03-01", "--cron", "0 9 * * 1"]
    planned.ok("edit", 2, "--project", "blog", "--tag", "legal", *timing)
    planned.ok("reject", 1, "Add a step for the press")
    kept, dropped = planned.task(1)["feedback"].split("were dropped")
    assert "project blog, at 2099-03-01 00:00, cron 0 9 * * 1, tags legal" in kept
    assert "Keep it under 500." in kept and "3 Write" in dropped and "3 Write" not in kept


def test_a_goals_tasks_follow_it_to_another_project(project):
    project.add("Goal", "--goal", "--project", "acmee")
    project.add("Part", "--parent", "1")
    project.add("Elsewhere", "--parent", "1", "--project", "other")
    project.ok("edit", 1, "--project", "acme")
    assert [task["project"] for task in project.json("list")] == ["acme", "acme", "other"]


def test_a_proposal_under_another_task_is_one_too_and_shows_that_it_repeats(project):
    project.add("Goal", "--goal")
    project.add("Work", "--parent", "1")
    project.ok("next", "--as", "rex")
    assert (
        project.json("add", "Ping", "--parent", 1, "--cron", "0 9 * * *", "--as", "rex")[
            "proposed_in"
        ]
        == "2"
    )
    assert "repeats 0 9 * * *" in project.ok("show", 2)
    assert project.json("report")["repeats"] == []
