import pytest

from support import wait_for


@pytest.fixture
def handed_in(project):
    project.settings(
        agents={"aria": {}, "paul": {}, "monica": {"role": "reviewer"}}, review="monica"
    )
    project.add("Draft")
    project.add("Send", "--depends-on", "1")
    project.ok("next", "--as", "aria")
    project.ok("submit", 1, "--as", "aria", "--note", "Twelve emails")
    return project


def test_next_serves_by_priority_then_id_within_what_the_agent_takes(project):
    project.settings(agents={"rex": {"tags": ["leads"]}, "eng": {"count": 2}})
    project.write(1, "priority: low")
    project.write(2, "tags: [Leads]")
    project.write(3, "priority: critical\nassignee: eng")
    project.write(4, "priority: high\nassignee: rex")
    project.write(5, "priority: critical\nassignee: someone")

    def claims(name):
        while (ran := project.run("next", "--as", name)).status == 0:
            yield ran.out.split()[0]

    assert list(claims("rex")) == ["4", "2"]
    assert list(claims("eng-2")) == ["3", "1"]
    assert "no agent works as someone" in project.task(5)["why"]


def test_dispatch_from_narrows_what_is_ready(project):
    project.settings(dispatch_from=["todo"])
    project.write(1, "status: backlog")
    assert project.run("next", "--as", "aria").status == 3
    assert "move 1 todo" in project.task(1)["why"]


def test_approval_finishes_the_task_and_unblocks_with_no_worker(handed_in):
    assert handed_in.json("next", "--as", "monica")["id"] == "1"
    assert "unblocks 2" in handed_in.ok("approve", 1, "--as", "monica")
    text = handed_in.path(2).read_text()
    assert ("depends_on: [1]" in text, "blocked_by" in text, handed_in.status(2)) == (
        True,
        False,
        "todo",
    )


def test_a_rejection_goes_into_the_file_and_back_to_its_author_first(handed_in):
    handed_in.add("Urgent", "--priority", "critical", "--assignee", "aria")
    handed_in.ok("reject", 1, "Line 3 names\n## the wrong firm", "--as", "monica")
    assert (
        "monica: Rejected: Line 3 names\n  > ## the wrong firm\n" in handed_in.path(1).read_text()
    )
    assert handed_in.run("next", "--as", "paul").status == 3
    again = handed_in.json("next", "--as", "aria")
    assert (again["id"], "the wrong firm" in again["feedback"]) == ("1", True)


@pytest.mark.parametrize(
    ("command", "step"),
    [
        ("aria approve 1", "own work"),
        ("paul approve 1", "muster submit"),
        ("aria move 1 done", "muster submit"),
        ("aria move 1 done --force", "muster submit"),
        ("paul submit 2", "muster next"),
        ("aria submit 1", "already handed in"),
        ("monica approve 2", "muster submit"),
        ("paul block 2 why", "muster note"),
        ("paul edit 2 --priority low", "muster note"),
        ("monica edit 2 --title new", "muster note"),
        ("paul add x --status done", "todo"),
        ("paul unblock 2", "muster note"),
        ("paul archive 2", "muster note"),
        ("paul retry 2", "muster note"),
        ("paul worker start", "muster note"),
        ("paul worker pause", "muster note"),
        ("paul doctor --fix", "muster note"),
    ],
)
def test_an_agent_that_skips_a_step_is_told_the_right_one(handed_in, command, step):
    name, *arguments = command.split()
    assert step in handed_in.refused("--as", name, *arguments)["error"]
    assert (handed_in.status(1), handed_in.status(2)) == ("review", "blocked")


def test_only_the_claimant_touches_a_claim(project):
    project.add()
    project.ok("next", "--as", "aria")
    for verb in ("submit", "release", "heartbeat"):
        assert project.refused(verb, 1, "--as", "paul")["code"] == "not_claimant"
    assert project.json("release", 1, "--as", "Aria")["ready"]


def test_a_reviewer_may_assign_and_reprioritise_but_takes_no_work(handed_in):
    task = handed_in.json("edit", 2, "--as", "monica", "--priority", "high", "--assignee", "paul")
    assert (task["priority"], task["assignee"]) == ("high", "paul")
    handed_in.ok("approve", 1)
    handed_in.add()
    assert handed_in.run("next", "--as", "monica").status == 3


def test_every_seat_must_approve_the_same_revision(handed_in):
    handed_in.settings(
        agents={"aria": {}, "monica": {"role": "reviewer"}}, review=["monica", "human"]
    )
    assert handed_in.json("approve", 1, "--as", "monica")["status"] == "review"
    assert handed_in.refused("approve", 1, "--as", "monica")["code"] == "wrong_step"
    handed_in.ok("reject", 1, "Too long")
    handed_in.ok("next", "--as", "aria")
    handed_in.ok("submit", 1, "--as", "aria")
    assert "monica" in handed_in.json("approve", 1)["why"]
    assert handed_in.json("approve", 1, "--as", "monica")["status"] == "done"


def test_review_can_be_overridden_for_an_agent(project):
    project.settings(agents={"aria": {"review": "none"}, "paul": {}})
    for name, status in (("aria", "done"), ("paul", "review")):
        task = project.add()
        project.ok("next", "--as", name)
        assert project.json("submit", task, "--as", name)["status"] == status


def test_a_missing_record_never_means_approved(project):
    project.settings(review="none")
    project.write(1, "status: review")
    project.run("next", "--as", "aria")
    assert "needs your review" in project.task(1)["why"]


def test_an_unreadable_record_stops_its_task_and_is_kept(handed_in):
    record = handed_in.board / ".muster/tasks/1.json"
    record.write_text("{")
    handed_in.hand_edit(1, "status: review", "status: done")
    assert "tasks/1.json" in handed_in.task(1)["problems"][0]
    assert handed_in.run("next", "--as", "paul").status == 3
    assert record.read_text() == "{"


@pytest.mark.parametrize("stage", ["in-progress", "review"])
def test_writing_done_by_hand_is_only_a_hand_in(project, stage):
    project.add()
    project.add("Child", "--depends-on", "1")
    project.ok("next", "--as", "aria")
    if stage == "review":
        project.ok("submit", 1, "--as", "aria")
    project.hand_edit(1, f"status: {stage}", "status: done")
    assert project.run("next", "--as", "paul").status == 3
    assert project.status(1) == "review"
    assert "move 1 done --force" in project.task(1)["why"]


def test_an_expired_lease_returns_to_the_queue(project):
    project.settings(limits={"lease": "0.2s"})
    project.add()
    project.ok("next", "--as", "aria")
    wait_for(lambda: project.run("next", "--as", "paul").status == 0)
    assert project.refused("submit", 1, "--as", "aria")["code"] == "not_claimant"


@pytest.mark.parametrize("command", [["heartbeat", 1], ["note", 1, "x"], ["show", 1], ["why", 1]])
def test_any_command_on_the_task_renews_the_lease(project, command):
    def renewed():
        return project.store().load().records["1"].lease.renewed

    project.add()
    project.ok("next", "--as", "aria")
    before = renewed()
    project.run(*command, "--as", "paul")
    assert renewed() == before
    project.ok(*command, "--as", "aria")
    assert renewed() > before


def test_artifacts_must_be_files_of_the_project(project):
    project.add()
    project.ok("next", "--as", "aria")
    (project.root / "draft.md").write_text("Hello")
    (project.root.parent / "secret").write_text("no")
    for path in ("missing.md", "../secret"):
        assert (
            project.refused("submit", 1, "--as", "aria", "--artifact", path)["code"]
            == "bad_artifact"
        )
    project.ok("submit", 1, "--as", "aria", "--artifact", "draft.md")
    assert project.task(1)["hand_in"]["artifacts"] == ["draft.md"]


def test_stats_count_approvals_and_open_work(handed_in):
    handed_in.ok("approve", 1)
    handed_in.ok("next", "--as", "paul")
    handed_in.ok("submit", 2, "--as", "paul")
    handed_in.ok("reject", 2, "No")
    stats = handed_in.json("stats")
    assert (stats["first_time_approval"], stats["days"][-1]["done"]) == (0.5, 1)
    assert [(a["name"], a["todo"], a["done"]) for a in stats["agents"][:2]] == [
        ("aria", 0, 1),
        ("paul", 1, 0),
    ]
