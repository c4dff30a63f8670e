from pathlib import Path

import pytest

from repositories import WRITE, for_pulling, landed, pull, repository, sh, why
from support import wait_for
from teams import Team, logged, needs, runs

GATE = "if test -e broken; then echo FAILED tests/test_a.py::test_sum; exit 1; fi; test ! -e bad"
BREAK = "touch broken && git add broken && git commit -qm Break"
MEND = "git rm -q broken && git commit -qm Mend"


def all_runs(project, kind):
    return sum(runs(project, task["id"]).count(kind) for task in project.json("list", "--all"))


def approved_work(project, *scripts, **settings):
    for_pulling(project, **{"gate": GATE, **settings})
    for number, script in enumerate(scripts, 1):
        if number > 1:
            project.add(f"Task {number}")
        pull(project, script, task=number)
    project.work()
    for number in range(len(scripts)):
        project.ok("approve", number + 1)


def test_approved_tasks_wait_for_a_red_main_and_go_on_when_it_is_green(project):
    approved_work(project, "touch a", "touch b", "touch c")
    sh(project.root, BREAK)
    project.work()
    red = f"main is red: tests/test_a.py::test_sum at {project.git('rev-parse', 'main'):.10}"
    assert (needs(project), logged(project, "red")) == ([("red_target", red)], [red])
    assert [why(project, one) for one in (1, 2, 3)] == ["red_target"] * 3
    assert all_runs(project, "baseline") == 1

    sh(project.root, "git commit -q --allow-empty -m 'Still red'")
    project.work()
    assert (all_runs(project, "baseline"), len(logged(project, "red"))) == (2, 1)
    assert project.git("rev-parse", "main")[:10] in needs(project)[0][1]

    sh(project.root, MEND)
    project.work()
    tasks = [project.task(one) for one in (1, 2, 3)]
    assert {(t["status"], t["attempts"], len(t["verdicts"])) for t in tasks} == {("done", 0, 1)}
    assert (all_runs(project, "baseline"), len(logged(project, "green"))) == (3, 1)


def test_a_task_that_mends_it_lands_and_work_begun_on_red_needs_no_new_run(project):
    team = Team(
        project,
        f"cat >> {project.root}/../trace; {WRITE}; test $MUSTER_TASK != 3 || rm broken",
        gate=GATE,
    )
    project.work()
    team.pushes("touch broken")
    project.add("Good work")
    project.start_worker()
    wait_for(lambda: why(project, 2) == "red_target")
    project.add("Mend main")
    wait_for(lambda: project.json("list") == [])
    assert team.files() == ["file-1", "file-2", "file-3", "shared.txt"]
    assert (runs(project, 2).count("work"), project.task(2)["attempts"]) == (1, 0)
    assert sum("main is red: tests/test_a.py::test_sum" in line for line in project.trace()) == 1


def test_a_base_that_was_red_is_no_fault_of_the_author_though_main_is_green_by_now(project):
    approved_work(project, "touch a")
    project.work()
    sh(project.root, BREAK)
    project.add("Begun on red")
    pull(project, "touch b", task=2)
    sh(project.root, MEND)
    project.work()
    assert (why(project, 2), project.task(2)["attempts"], logged(project, "red")) == (
        "needs_review",
        0,
        [],
    )


def test_bad_work_on_a_green_main_goes_back_and_main_is_tried_once(project):
    repository(
        project, f"{WRITE}; test $MUSTER_TASK = 1 || touch bad", gate=GATE, limits={"attempts": 2}
    )
    project.add("Bad", "--depends-on", 1)
    project.work()
    assert project.task(2)["blocked"].startswith("gave up after 2 attempts: the gate failed")
    assert runs(project, 2) == ["work", "gate", "baseline", "work", "gate"]


def test_a_gate_that_has_never_passed_is_the_authors_to_satisfy(project):
    repository(project, WRITE, gate="false", limits={"attempts": 1})
    project.work()
    assert (runs(project), why(project)) == (["work", "gate"], "held")


def test_retry_sends_a_waiting_task_back_at_no_cost(project):
    approved_work(project, "touch a")
    sh(project.root, BREAK)
    project.work()
    assert "Sent back" in project.ok("retry", 1)
    task = project.task(1)
    assert (task["status"], task["attempts"], needs(project)) == ("todo", 0, [])
    assert "test_sum" in task["feedback"] and "also fails on main" in task["feedback"]


def test_gate_tries_again_when_the_cause_lay_outside_git(project):
    down = project.root.parent / "down"
    approved_work(project, "touch a", "touch b", gate=f"test ! -e {down}")
    down.touch()
    project.work()
    down.unlink()
    project.work()
    assert [why(project, one) for one in (1, 2)] == ["red_target"] * 2
    project.ok("gate", 1)
    project.work()
    assert landed(project) == ["a", "b", "shared.txt"]


def test_a_setup_that_main_has_broken_costs_no_attempt(project):
    approved_work(project, "touch a", setup="test ! -e broken", gate="true")
    sh(project.root, BREAK)
    project.work()
    assert (why(project), project.task(1)["attempts"]) == ("red_target", 0)


def test_a_setup_that_fails_in_the_merge_is_tried_until_the_attempts_are_spent(project):
    approved_work(project, "touch a", setup="test ! -e a", gate="true", retry_delay=0)
    project.work()
    task = project.task(1)
    assert (task["status"], task["attempts"]) == ("review", 3)
    assert "merge could not run: setup failed" in task["blocked"]


def test_gate_takes_up_work_that_was_given_up_with_no_agent(project):
    up = project.root.parent / "up"
    repository(project, WRITE, gate=f"test -e {up}", limits={"attempts": 1})
    assert project.refused("gate", 1)["code"] == "wrong_step"
    project.work()
    assert project.refused("gate", 1, "--as", "eng")["code"] == "not_allowed"
    project.ok("gate", 1)
    project.work()
    assert (why(project), project.task(1)["attempts"]) == ("held", 1)
    stray = project.root.joinpath(project.task(1)["workdir"], "stray")
    stray.touch()
    assert project.refused("gate", 1)["code"] == "changed"
    stray.unlink()
    up.touch()
    project.ok("gate", 1)
    project.work()
    assert (project.status(1), runs(project).count("work")) == ("done", 1)


def test_a_flake_is_run_again_and_counted(project):
    flaky = f"mkdir {project.root}/../once && echo FAILED tests/t.py::test_x && exit 1; true"
    project.settings(agents={"eng": {"command": "true"}}, review="none", gate=flaky, gate_retries=2)
    project.write(1)
    project.work()
    task = project.task(1)
    assert (task["status"], task["attempts"], task["runs"][1]["flakes"]) == ("done", 0, 1)
    assert logged(project, "flake") == ["tests/t.py::test_x failed, and passed on try 2"]
    assert project.json("stats")["flakes"] == 1


def test_a_gate_that_always_fails_is_run_no_more_than_it_is_allowed(project):
    gate = f"echo ran >> {project.root}/../trace; false"
    repository(project, WRITE, gate=gate, gate_retries=2, limits={"attempts": 1})
    project.work()
    assert (project.trace(), project.json("stats")["flakes"]) == (["ran"] * 3, 0)


def test_gate_waits_for_a_run_that_was_just_stopped(project):
    root = project.root.parent
    work = f"test -e file-1 && {{ echo > {root}/trace; sleep 60; }}; {WRITE}"
    repository(project, work, gate=f"test -e {root}/up")
    project.start_worker()
    wait_for(project.trace)
    project.signal("up")
    project.ok("stop", 1)
    project.ok("gate", 1)
    wait_for(lambda: project.status(1) == "done")


@pytest.mark.parametrize("edit", ["", "echo more >> file-1; git commit -qam More;"])
def test_catching_up_for_rework_is_not_a_change_to_the_hand_in(project, edit):
    root = project.root.parent
    again = f"{edit} echo > {root}/trace; sleep 60"
    gate = f"test -e {root}/up || {{ until test -e {root}/moved; do sleep 0.05; done; false; }}"
    repository(project, f"test -e file-1 && {{ {again}; }}; {WRITE}", gate=gate)
    project.git("config", "user.name", "A")
    project.git("config", "user.email", "a@example.com")
    project.start_worker()
    wait_for(lambda: project.status(1) == "review")
    sh(project.root, "touch theirs; git add theirs; git commit -qm Theirs")
    project.signal("moved")
    wait_for(project.trace)
    assert Path(project.task(1)["workdir"], "theirs").exists()
    project.signal("up")
    project.ok("stop", 1)
    if edit:
        assert project.refused("gate", 1)["code"] == "changed"
        assert "more" in Path(project.task(1)["workdir"], "file-1").read_text()
    else:
        project.ok("gate", 1)
        wait_for(lambda: project.status(1) == "done")
        assert project.task(1)["hand_in"]["revision"] == 1
        assert landed(project) == ["file-1", "shared.txt", "theirs"]
