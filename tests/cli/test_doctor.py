import json
import shutil

import pytest

from repositories import for_pulling, sh
from support import Project


def findings(project, *options):
    ran = project.run("doctor", "--json", *options)
    return ran.status, json.loads(ran.out)


def test_it_lists_every_problem_at_once(project):
    project.settings(
        agents={"rex": {"command": ["no-such-program"], "prompt": "rex.md"}},
        workspace="worktree",
        gate="no-such-gate -q",
    )
    project.write(1, "status: tood")
    project.write(2, "depends_on: 3")
    project.write(3, "depends_on: 2")
    project.write(4, "depends_on: 99\nassignee: rez")
    project.write(5, "status: done", folder="completed")
    project.write(5)
    status, report = findings(project)
    text = "\n".join(problem["message"] for problem in report["problems"])
    assert status == 1
    for words in (
        "'no-such-program'",
        "'no-such-gate'",
        "rex.md",
        "not a git repository",
        "001-task.md:3: unknown status 'tood'",
        "2 -> 3 -> 2",
        "99, which is missing",
        "did you mean 'rex'",
        "duplicate id 5",
    ):
        assert words in text


def test_odd_plan_fields_are_warnings_and_the_tasks_still_run(project):
    project.settings(projects={"Acme Corp": {}, "client-1": {}, "zeta": {}})
    headers = {
        "project: [a, b]\nkind: {x: 1}\ndue: [soon, later]": "`project` is not one value",
        "due: next sprint\nkind: bug": "002-task.md:3: the due date 'next sprint' is not",
        "parent: The big epic": "its parent The big epic does not exist",
        "parent: 4": "`parent` names the task itself",
        "parent: 6": "5 -> 6 -> 5",
        "parent: '#5'\nproject: acme-crop": "did you mean 'Acme Corp'?",
        "parent:\n  name: x\nproject: zeat": "did you mean 'zeta'?",
        "project: client-2\nparent: null\ndue:": None,
        "project: ACME  corp\nparent: 001\ndue: 2027-01-31": None,
    }
    for number, header in enumerate(headers, 1):
        project.write(number, header)
    status, report = findings(project)
    assert status == 0 and not any(one["problems"] for one in project.json("list"))
    for number, words in enumerate(headers.values(), 1):
        said = " ".join(one["message"] for one in report["problems"] if one["task"] == str(number))
        assert words in said if words else not said


@pytest.mark.parametrize("line", ["parent: 007", "Parent_Task_ID: '#7'"])
def test_a_broken_file_keeps_its_parent(project, line):
    project.write(1, f"{line}\ntags: [a")
    task = project.store().load().get("1")
    assert (task.broken, task.parent) == (True, "7")


def test_a_bad_workdir_and_bad_settings_are_findings(project):
    project.write(1, "status: tood")
    project.settings(workdir="nowhere")
    assert "nowhere is not a folder" in project.run("doctor").out
    project.settings(wrkdir="x")
    assert len(findings(project)[1]["problems"]) == 2


def test_fix_mends_only_what_has_one_answer_and_shows_the_diff(project):
    copy = project.board / "active/001-task copy.md"
    shutil.copy(project.write(1), copy)
    project.write(2, "depends_on: [1, 2]")
    project.write(3, "status: done")
    typo = project.write(4, "status: tood")
    before = typo.read_bytes()
    status, report = findings(project, "--fix")
    assert "-depends_on: [1, 2]\n+depends_on: [1]\n" in report["diff"]
    assert (copy.exists(), project.path(3).parent.name, typo.read_bytes()) == (
        False,
        "completed",
        before,
    )
    assert (status, [problem["task"] for problem in report["problems"]]) == (1, ["4"])
    assert findings(project, "--fix")[1]["diff"] == ""


@pytest.mark.parametrize(
    ("where", "state", "finding"),
    [
        ("checkout", "git bisect start", "finish the bisect in your checkout"),
        ("checkout", "touch -d yesterday .git/index.lock", "index.lock; delete it"),
        ("worktree", "git bisect start", "a bisect is unfinished in the worktree"),
        ("worktree", "git init -q web; touch web/a", "web is a git repository of its own"),
        ("worktree", "git checkout -qb other", "is on other, not on muster/1"),
    ],
)
def test_it_sees_the_states_of_git_that_will_stop_work(project, where, state, finding):
    for_pulling(project)
    workdir = project.json("next", "--as", "aria")["workdir"]
    project.ok("release", 1)
    assert project.json("doctor")["problems"] == []
    sh(workdir if where == "worktree" else project.root, state)
    assert finding in project.ok("doctor")


@pytest.mark.parametrize(
    "header",
    [
        "---\nid: 2\nstatus: todo\ndone: true\n---\n",
        '+++\nid = 2\n[task]\nstatus = "done"\n+++\n',
        "---\nid: 2\nstatus: todo\ndepend_on: [1]\n---\n",
    ],
)
def test_a_file_that_hints_that_it_should_not_run_does_not(project, header):
    project.write(1)
    (project.board / "active/002-task.md").write_text(header)
    assert [task["id"] for task in project.json("list", "--ready")] == ["1"]


@pytest.mark.parametrize("command", [["python3", "rex.py"], "python3 rex.py --fast"])
def test_a_script_that_no_worktree_will_have_is_named(project, command):
    project.settings(agents={"rex": {"command": command}}, workspace="worktree")
    project.git_init()
    (project.root / "rex.py").touch()
    assert "no worktree will have rex.py" in project.ok("doctor")
    sh(project.root, "git add rex.py && git commit -qm Rex")
    assert "rex.py" not in project.ok("doctor")


def test_agents_that_would_work_above_a_project_are_warned_of(tmp_path):
    project = Project(tmp_path, "shop")
    project.write(1, folder="tasks")
    project.settings(agents={"rex": {"command": "true"}})
    assert "set `workdir: .`" in project.ok("doctor")
    project.settings(agents={"rex": {"command": "true"}}, workdir=".")
    assert "workdir" not in project.ok("doctor")
