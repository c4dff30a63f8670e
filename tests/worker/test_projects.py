"""Several projects on one board."""

import time

import pytest

from muster.rules.board_state import BoardState
from muster.rules.dispatch import why_stage_waits
from muster.worker.trust import commands_in, read_settings
from repositories import WRITE, pull, sh
from support import wait_for


def clone(project, name, branch="main"):
    folder = project.root.parent / name
    folder.mkdir()
    sh(folder, f"git init -q -b {branch} && git commit -q --allow-empty -m Start")
    return folder


def test_each_project_lands_in_its_own_repository_by_its_own_settings(project):
    shop, blog = clone(project, "shop"), clone(project, "blog", "trunk")
    (project.board / "shop.md").write_text("Prices are in euros.")
    trace = project.root.parent / "trace"
    projects = {
        "Shop": {"workdir": str(shop), "gate": "test -f file-1", "prompt": "shop.md"},
        "blog": {"workdir": str(blog), "gate": "none", "review": "human", "on_approved": "none"},
    }
    project.settings(
        agents={"eng": {"command": f"grep -c euros >> {trace}; {WRITE}", "review": "none"}},
        workspace="worktree",
        gate="false",
        on_approved=f'echo "$MUSTER_PROJECT $PWD" >> {trace}',
        projects=projects,
    )
    project.add("Prices", "--project", "shop")
    project.add("Announce", "--project", "blog", "--depends-on", "1")
    project.work()
    assert project.trace() == ["1", f"Shop {shop}", "0"]
    assert [one["path"] for one in project.json("diff", 2)["files"]] == ["file-2"]
    project.ok("edit", 2, "--project", "shop")  # which moves no work that has begun
    project.ok("approve", 2)
    project.work()
    assert (sh(shop, "git ls-files"), sh(blog, "git ls-files")) == ("file-1", "file-2")
    assert "Changed `file-1`. +1 -0 lines" in project.ok("report", "--project", "shop")
    assert [one["path"] for one in project.json("diff", 2)["files"]] == ["file-2"]
    assert project.json("status")["kept"] == []


def pulls(project, **projects):
    for name in ("a", "b"):
        (project.root / name).mkdir()
    project.settings(projects=projects, review="none")


def test_the_shared_folder_rule_is_for_each_folder(project):
    here = {"workdir": "../a"}
    pulls(project, a={**here, "gate": "true"}, b={"workdir": "../b", "gate": "true"}, also_a=here)
    for name in ("a", "also_a", "a", "b"):
        project.add("Work", "--project", name)
    assert [project.json("next", "--as", "rex")["id"] for _ in range(2)] == ["1", "4"]
    assert project.task(4)["workdir"] == str(project.root / "b")
    assert ["workdir in use by 1" in project.task(task)["why"] for task in (2, 3)] == [True, True]


def test_merges_take_turns_only_within_a_repository(project):
    shop, blog = clone(project, "shop"), clone(project, "blog")
    gate = project.script("gate", "if 'merge-1-' in os.getcwd(): trace(task); wait_until('go')")
    projects = {"shop": {"workdir": str(shop), "gate": gate}, "blog": {"workdir": str(blog)}}
    agents = {"eng": {"command": WRITE, "count": 2}}
    project.settings(agents=agents, workspace="worktree", review="none", projects=projects)
    project.add("First", "--project", "shop")
    project.start_worker()
    wait_for(project.trace)
    project.add("Second", "--project", "shop")
    project.add("Elsewhere", "--project", "blog")
    wait_for(lambda: project.status(3) == "done" and "another merge" in project.task(2)["why"])
    project.signal("go")
    wait_for(lambda: project.status(2) == "done")


def test_a_paused_project_starts_and_lands_nothing(project):
    pulls(project, a={"on_approved": "true"})
    for name in ("a", "a", "Not listed", "b"):
        project.add("Work", "--project", name)
    project.ok("next", "--as", "rex")
    project.ok("submit", 1, "--as", "rex")
    for name in ("A", "not listed"):
        project.ok("worker", "pause", "--project", name)
    assert project.json("next", "--as", "rex")["id"] == "4"
    s = BoardState(project.store().load(), time.time())
    assert [why_stage_waits(s, *one).text for one in s.in_review] == ["a is paused"]
    assert [row["paused"] for row in project.json("projects")] == [True, False, True]
    project.ok("worker", "resume", "--project", "a")
    assert project.json("next", "--as", "rex")["id"] == "2"
    assert project.refused("worker", "pause", "--project", "c")["code"] == "unknown_project"


def test_a_projects_budget_stops_its_run_and_no_other_project(project):
    spender = project.script(
        "spender",
        """
        if os.environ["MUSTER_PROJECT"] == "a":
            muster("spend", task, "--cost", "3")
            wait_until("never")
        """,
    )
    agents = {"eng": {"command": spender}}
    project.settings(agents=agents, review="none", projects={"a": {"daily_cost": 3}})
    for name in "aab":
        project.add("Work", "--project", name)
    project.work()
    assert [project.status(task) for task in (1, 2, 3)] == ["todo", "todo", "done"]
    assert [run["outcome"] for run in project.task(1)["runs"]] == ["budget"]
    assert [need["kind"] for need in project.json("status")["needs_you"]] == ["budget"]
    assert project.json("status", "--project", "b")["needs_you"] == []


def test_work_does_not_go_on_elsewhere_when_its_project_is_unlisted(project):
    pulls(project, a={"workdir": "../a"}, b={"workdir": "../b"})
    project.add("Work", "--project", "a")
    project.ok("next", "--as", "rex")
    project.ok("release", 1)
    assert "settings of a" in project.ok("edit", 1, "--project", "b")
    project.settings(projects={"b": {"workdir": "../b"}})
    assert "put that back" in project.task(1)["why"]
    project.ok("retry", 1, "--clean")
    assert project.json("next", "--as", "rex")["workdir"] == str(project.root / "b")


def test_doctor_and_the_question_of_trust_cover_each_project(project):
    project.settings(
        projects={"a": {"workdir": "../nowhere", "gate": "no-such-x", "prompt": "p.md"}}
    )
    said = project.run("doctor").out
    assert all(f"projects.a.{key}:" in said for key in ("workdir", "gate", "prompt"))
    assert ("a gate", "no-such-x") in commands_in(read_settings(project.store())[1])


@pytest.mark.parametrize("entry", [{"reveiw": "none"}, {"review": "nobody"}, {"daily_cost": "x"}])
def test_a_slip_in_a_projects_settings_is_named(project, entry):
    project.settings(projects={"acme": entry})
    assert "projects.acme." in project.refused("list")["error"]


def test_a_full_review_queue_stops_only_work_that_will_need_a_person(project):
    agents = {"rex": {}, "bot": {"review": "none"}}
    projects = {"auto": {"review": "none"}, "careful": {"review": "human"}}
    project.settings(agents=agents, projects=projects, limits={"awaiting_review": 1})
    project.write(1, "status: review")
    for number, name in enumerate(("careful", "other", "auto"), 2):
        project.write(number, f"project: {name}")
    assert project.json("next", "--as", "rex")["id"] == "4"
    assert project.json("next", "--as", "bot")["id"] == "3"
    assert project.json("why", 2)["code"] == "awaiting_review"
    assert [need["kind"] for need in project.json("status")["needs_you"]] == [
        "review",
        "queue_full",
    ]


def test_a_project_that_is_renamed_in_the_settings_is_paused(project):
    pulls(project, a={"workdir": "../a", "review": "human"})
    project.ok("worker", "reload")
    for title in ("Begun", "Queued"):
        project.add(title, "--project", "a")
    project.ok("next", "--as", "rex")
    project.ok("submit", 1, "--as", "rex")
    project.settings(projects={"a-corp": {"workdir": "../a"}}, review="none")
    said = project.ok("worker", "reload")
    assert "a is paused" in said and "release work" not in said
    assert project.run("next", "--as", "rex").status == 3
    (need,) = project.json("status")["needs_you"]
    assert "began in the project a" in need["why"]
    assert project.refused("approve", 1)["code"] == "broken"


def test_a_branch_keeps_its_repository_and_that_projects_pause(project):
    shop, other = clone(project, "shop"), clone(project, "other")
    project.settings(workspace="worktree", projects={"shop": {"workdir": str(shop)}})
    project.ok("worker", "reload")
    project.add("Work", "--project", "shop")
    pull(project, "echo x > file")
    project.ok("approve", 1)
    project.ok("edit", 1, "--project", "elsewhere")
    project.ok("worker", "pause", "--project", "shop")
    assert "shop is paused" in project.task(1)["why"]
    project.settings(workspace="worktree", projects={"shop": {"workdir": str(other)}})
    assert f"its branch in {shop}" in project.refused("worker", "reload")["error"]


def test_clients_in_one_repository_stay_out_of_each_others_hand_ins(project):
    pulls(project, a={"workdir": "../a"}, b={"workdir": "../b"})
    project.git_init()
    for name in "ab":
        project.add("Work", "--project", name)
        project.ok("next", "--as", name)
    for name in "ab":
        (project.root / name / f"{name}.md").write_text("One line\n")
    for task, name in enumerate("ab", 1):
        project.ok("submit", task, "--as", name)
        diff = project.json("diff", task)
        assert ([one["path"] for one in diff["files"]], diff["remarks"]) == (
            [f"{name}/{name}.md"],
            [],
        )
    assert "Changed `a/a.md`. +1 -0 lines." in project.ok("report", "--project", "a")
    (project.root / ".gitignore").write_text("b/\n")
    assert "projects.b.workdir: git ignores it" in project.ok("doctor")


@pytest.mark.parametrize("replaced", [False, True])
def test_work_whose_repository_is_away_says_so_and_is_not_approved_unseen(project, replaced):
    shop = clone(project, "shop")
    projects = {"shop": {"workdir": str(shop), "workspace": "worktree"}}
    project.settings(agents={"eng": {"command": WRITE}}, projects=projects)
    project.add("Prices", "--project", "shop")
    project.work()
    away = shop.rename(shop.with_name("away"))
    if replaced:
        sh(shop.parent, "git clone -q --no-local --single-branch away shop")
    assert "The diff is not available" in project.ok("diff", 1)
    assert "no longer in" in project.refused("approve", 1)["error"]
    assert "no longer in" in project.json("status")["needs_you"][0]["why"]
    if replaced:
        project.ok("reject", 1, "Again")
        project.work()
        assert project.task(1)["attempts"] == 0 and "--clean" in project.ok("why", 1)
        project.ok("retry", 1, "--clean")
    else:
        away.rename(shop)
    project.work()
    project.ok("approve", 1)
    project.work()
    assert sh(shop, "git ls-files") == "file-1"


@pytest.mark.parametrize(("place", "landed"), [(".", "acme/made"), ("..", "made")])
def test_a_new_clients_empty_folder_is_made_in_each_worktree(project, place, landed):
    (project.root / "acme").mkdir()
    projects = {"acme": {"workdir": "../acme", "workspace": "worktree", "gate": "true"}}
    agents = {"eng": {"command": f"echo x > {place}/made"}}
    project.settings(agents=agents, projects=projects, review="none")
    project.git_init()
    project.add("First", "--project", "acme")
    project.work()
    assert (project.status(1), project.git("ls-files", landed)) == ("done", landed)


def test_a_broken_task_stays_in_its_project(project):
    project.write(1, "project: 'Birch & Co'\ntags: [oops")
    (row,) = project.json("projects")
    assert (row["name"], row["total"], row["needs_you"]) == ("Birch & Co", 1, 1)
