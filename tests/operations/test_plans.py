"""Plans, templates and schedules."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from muster.model.errors import MusterError
from muster.model.spelling import local_day
from muster.operations import planning, undo
from muster.operations.perform import perform
from muster.store.plan_file import parse_plan
from support import muster

GUIDE = (Path(__file__).parents[2] / "docs/plans.md").read_text()
ONBOARDING = re.search(r"(?s)```markdown\n(.*?)```", GUIDE)[1]


@pytest.fixture
def plan(project):
    def write(text):
        path = project.root / "plan.md"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    (project.board / "templates").mkdir()
    (project.board / "templates/onboarding.md").write_text(ONBOARDING)
    project.settings(review="none")
    return write


def shape(tasks):
    return [(t["title"], t["parent"], t["depends_on"], t["assignee"], t["project"]) for t in tasks]


ACME = [
    ("Onboard acme", None, [], None, "acme"),
    ("Enrich leads for acme", "1", [], "rex", "acme"),
    ("Draft the outreach", "1", ["2"], "aria", "acme"),
]


def test_a_template_makes_a_goal_that_is_done_when_its_chain_is(project, plan):
    added = project.json("add", "--template", "onboarding", "client=acme")
    assert shape(added) == ACME
    assert "### Done when" in project.task(2)["body"] and "assignee" not in project.task(2)["body"]
    later = project.add("Invoice", "--depends-on", "1")
    for name, task in (("rex", "2"), ("aria", "3")):
        assert (project.status(1), project.status(later)) == ("todo", "blocked")
        assert project.json("next", "--as", name)["id"] == task
        project.ok("submit", task, "--as", name, "--cost", "0.25", "--note", f"by {name}")
    assert (project.status(1), project.status(later)) == ("done", "todo")
    assert project.task(1)["progress"] == {"done": 2, "total": 2, "cost": 0.5}
    assert [one["note"] for one in project.task(later)["inputs"]] == ["", "by rex", "by aria"]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: (
            "\n\n" + text.replace("## Draft the outreach\n", "##\xa0Draft the outreach ##\n\n")
        ),
        lambda text: text.replace('"{client}"', "{client}").replace("[client]", "client"),
        lambda text: text.replace("name: leads", "\x1b[1mname:\x1b[0m leads"),
        lambda text: text.replace("assignee: rex", "- **Owner:** @rex  "),
        lambda text: text.replace("after: leads", 'After: ["enrich leads for {client}"]'),
        lambda text: text + "\n```sh\n## not a task\nafter: nothing\n```\n\nText\n---\n",
    ],
)
def test_a_plan_reads_the_same_however_it_was_typed(project, plan, saved):
    assert shape(project.json("add", "--from", plan(saved(ONBOARDING)), "client=acme")) == ACME


def test_a_dry_run_draws_the_plan_and_writes_nothing(project, plan):
    drawn = project.ok("add", "--template", "onboarding", "client=acme", "--dry-run")
    assert re.search(r"└─ \+2 Enrich leads for acme +rex\n +└─ \+3 Draft the outreach", drawn)
    assert (project.json("list", "--all"), project.json("log")) == ([], [])


def test_all_faults_are_named_by_line_and_nothing_is_added(project, plan):
    text = "---\npriority: high\n---\n## A\nafter: B\npriority: hihg\n\n## B\nafter: A, C\n"
    text += "depends_on: 9\ndue: someday\n"
    error = project.refused("add", "--from", plan(text), status=2)
    assert re.findall(r"plan.md:(\d+): (\w+ \w+)", error["error"])[:5] == [
        ("5", "dependency cycle"), ("6", "unknown priority"), ("9", "the plan"), ("10", "there is"),
    ]  # fmt: skip
    assert "plan.md:11:" in error["error"] and error["code"] == "bad_plan"
    assert project.json("list", "--all") == []


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("# Only a goal\n", ":1: it has no task"),
        ("## A\nasignee: rex\n", ":2: unknown field 'asignee'; did you mean 'assignee'?"),
        ("## A\nDo it.\n\nafter: B\n## B\n", ":4: `after` must come directly under"),
        ("## A\n## A\n## B\nafter: a\n", ":4: 'a' fits the tasks on lines 1 and 2"),
        ("## A\n\n## Done when\n- x\n", ":3: `## Done when` would be a task"),
        ("## A\n```\ncode\n## B\n", ":2: this code block has no closing"),
        ("## A\n## B\n```yaml\nafter: A\n```\n", ":4: `after` is not read here"),
        ("## A\n## B\n\n`after: A`\n", ":4: `after` is not read here"),
        ("## A\n## B\n| Field | Value |\n|---|---|\n| After | A |\n", ":5: `After` is not read"),
        ("Here it is:\n```markdown\n# G\n## A\n```\n", ":2: its tasks are inside a code block"),
        ("## A\n##B\n", ":2: a heading needs a space"),
        ("## A\n# Late goal\n", ":2: only the first heading"),
        ("## A\n## B\nafter:\n- A\n", ":3: write the list on one line"),
        ("## A\nstatus: done\n", ":2: a plan's tasks begin in todo"),
        ("---\nprojet: x\n---\n## A\n", ":2: unknown key 'projet'"),
        ("---\nparams: [a]\nproject: {a} b\n---\n## A\n", ":3: the header is not YAML"),
        ("---\nparams: [a]\n## A\n", ":1: the header has no closing"),
        ("---\nparams: [client]\n---\n## A\n", "needs client=..."),
        ("## A\n\nCafé\n".encode("cp1252"), ":3: it is not UTF-8"),
        ("## A\n" * 201, ":201: a plan may have 200 tasks"),
        ("## A\n" + "x" * 2**18, "over the limit of 256 KiB"),
    ],
    ids=lambda one: one[:16] if isinstance(one, str) else "bytes",
)
def test_a_plan_that_could_be_misread_is_refused(project, plan, text, fault):
    assert fault in project.refused("add", "--from", plan(text), status=2)["error"]
    assert project.json("list", "--all") == []


def test_values_stay_text_and_only_declared_params_are_filled(project, plan):
    text = "---\nparams: [a, b]\nproject: 010\n---\n## For {a}\ntags: {b}, x\n\n{a} {other}\n"
    value = "{b}\n## Extra\nassignee: eve"
    (task,) = project.json("add", "--from", plan(text), f"a={value}", "b=no, yes")
    assert (task["title"], task["assignee"]) == ("For {b} ## Extra assignee: eve", None)
    assert (task["tags"], task["project"]) == (["no yes", "x"], "010")
    assert f"{value} {{other}}" in project.task(1)["body"]


def test_options_hold_for_the_whole_plan_and_later_tasks_may_come_first(project, plan):
    first = project.add("Sign the contract")
    text = "# G\n## Last\nafter: Early, bird\n## Early, bird\npriority: low\n"
    options = ["--depends-on", first, "--project", "zed", "-p", "high", "--due", "2099-01-31"]
    added = project.json("add", "--from", plan(text), *options)
    assert [(t["title"], t["depends_on"], t["priority"], bool(t["due"])) for t in added] == [
        ("G", [], "high", True),
        ("Early, bird", ["1"], "low", False),
        ("Last", ["3"], "high", False),
    ]
    assert {task["project"] for task in added} == {"zed"}


def test_a_template_is_only_ever_one_of_the_folders(project, plan):
    plan("## A\n")
    assert project.refused("add", "--template", "../../plan")["code"] == "no_template"
    assert "did you mean 'onboarding'" in project.refused("add", "--template", "onbording")["error"]


def test_a_failure_half_way_takes_the_plan_back(project, plan):
    (project.board / "active/002-b.md").mkdir()
    assert project.refused("add", "--from", plan("## A\n## B\n"))["code"] == "exists"
    assert (os.listdir(project.board / "active"), project.json("log")) == (["002-b.md"], [])


KILLED = """
import os, signal, sys
from muster.cli.main import main
from muster.store import transaction
def die(*_, **__): os.kill(os.getpid(), signal.SIGKILL)
{}
main()
"""


def killed(project, patch, *arguments):
    command = [sys.executable, "-c", KILLED.format(patch), "--board", project.board, *arguments]
    assert subprocess.run(command).returncode == -signal.SIGKILL


def test_a_plan_whose_writer_is_killed_was_never_there(project, plan):
    project.git_init()
    killed(project, "transaction.additions.keep = die", "add", "--from", plan("## A\n## B\n"))
    project.git("add", "-A")
    project.git("clean", "-xfd")
    assert len(os.listdir(project.board / "active")) == 2
    assert project.json("list", "--all") == []
    assert project.run("next", "--as", "rex").status == 3
    assert os.listdir(project.board / "active") == []


def bring_forward(project):
    project.ok("edit", 1, "--at", "2020-01-01")


@pytest.mark.parametrize("source", ["template", "file"])
def test_a_schedule_makes_a_fresh_dated_chain_each_time(project, plan, source):
    how = ["--template", "onboarding"] if source == "template" else ["--from", plan(ONBOARDING)]
    (schedule,) = project.json("add", *how, "client=acme", "--cron", "0 9 1 1 *")
    assert (schedule["ready"], schedule["kind"]) == (False, "schedule")
    plan("gone")
    for made in (3, 6):
        bring_forward(project)
        days = {local_day(time.time())}
        assert muster("--board", project.board, "next", "--as", "eve").status == 3
        days.add(local_day(time.time()))
        chain = [project.task(number) for number in range(made - 1, made + 2)]
        assert chain[0]["title"] in {f"Onboard acme ({day})" for day in days}
        assert chain[2]["depends_on"] == [chain[1]["id"]] and chain[2]["due"]
        assert len(project.json("list")) == made + 1
    assert project.task(1)["next_run"] == schedule["next_run"]


def test_a_crash_does_not_make_a_chain_twice(project, plan):
    project.ok("add", "--template", "onboarding", "client=acme", "--cron", "0 9 1 1 *")
    bring_forward(project)
    killed(project, "transaction.Transaction.update = die", "next", "--as", "eve")
    project.run("next", "--as", "eve")
    assert len(project.json("list")) == 4
    assert project.task(1)["next_run"] > "2026"


def test_a_schedule_whose_template_broke_needs_you_and_a_paused_one_waits(project, plan):
    project.ok("add", "--template", "onboarding", "client=acme", "--cron", "0 9 1 1 *")
    bring_forward(project)
    template = project.board / "templates/onboarding.md"
    template.write_text(ONBOARDING.replace("after: leads", "after: laeds"))
    project.ok("worker", "pause", "--project", "acme")
    project.run("next", "--as", "eve")
    assert project.json("status")["needs_you"] == []
    assert "paused" in project.task(1)["why"]
    project.ok("worker", "resume", "--project", "acme")
    project.run("next", "--as", "eve")
    assert "onboarding.md:18" in project.json("status")["needs_you"][0]["why"]
    template.write_text(ONBOARDING)
    project.ok("retry", 1)
    project.run("next", "--as", "eve")
    assert len(project.json("list")) == 4


def test_a_schedules_chains_follow_an_edit_of_it(project, plan):
    project.ok("add", "--from", plan("## A"), "--cron", "0 9 1 1 *", "--project", "a", "-a", "rex")
    project.ok("edit", 1, "--project", "b", "-p", "high", "--at", "2020-01-01")
    project.run("next", "--as", "eve")
    assert [project.task(2)[key] for key in ("project", "priority", "assignee")] == [
        "b",
        "high",
        "rex",
    ]


def test_a_schedule_follows_a_hand_edit_of_its_cron_line(project, plan):
    project.ok("add", "--from", plan("## A"), "--cron", "0 9 1 1 *")
    for month in (2, 3):  # before its first chain, and after it
        project.hand_edit(1, f"0 9 1 {month - 1} *", f"0 9 1 {month} *")
        assert f"-0{month}-01T" in project.task(1)["next_run"]
        bring_forward(project)
        project.run("next", "--as", "eve")
    assert [one["id"] for one in project.json("report")["repeats"]] == ["1"]
    assert "1" not in [one["id"] for one in project.json("report")["waiting"]]


@pytest.mark.parametrize("line", ["## B", "after: A"])
def test_a_kept_plan_makes_no_chain_without_a_line_that_was_added_to_it(project, plan, line):
    project.ok("add", "--from", plan("## A"), "--cron", "0 9 1 1 *", "--at", "2020-01-01")
    project.ok("note", 1, "Notes are no part of it")
    project.hand_edit(1, "    ## A\n", f"    ## A\n{line}\n")
    project.run("next", "--as", "eve")
    assert f"'{line}' under its Plan" in project.json("status")["needs_you"][0]["why"]
    project.hand_edit(1, f"\n{line}\n", "\n\t## B\n")
    project.ok("retry", 1)
    project.run("next", "--as", "eve")
    assert [task["title"][0] for task in project.json("list")[1:]] == ["A", "B"]


def test_a_chains_project_is_filled_in_once(project, plan):
    options = ["client=x{client}", "--cron", "0 9 1 1 *", "--at", "2020-01-01"]
    project.ok("add", "--template", "onboarding", *options)
    project.run("next", "--as", "eve")
    assert [task["project"] for task in project.json("list")] == ["x{client}"] * 4


def test_nothing_waits_in_silence_for_a_schedule(project, plan):
    project.ok("add", "--from", plan("## A"), "--cron", "0 9 1 1 *")
    assert "never done" in project.refused("add", "B", "--depends-on", 1)["error"]
    refusal = project.refused("add", "--from", plan("## B\ndepends_on: 1"), status=2)
    assert ":2: cannot depend on 1" in refusal["error"]
    project.write(2, "depends_on: [1]")
    assert "is a schedule" in project.json("status")["needs_you"][0]["why"]


def test_a_reviewer_cannot_start_a_plan_while_she_reviews(project, plan):
    judge = f"muster add --from {plan('## A')}; echo APPROVE"
    agents = {"rex": {"command": "true"}, "monica": {"command": judge, "role": "reviewer"}}
    project.settings(agents=agents, review="monica")
    project.add("Work")
    project.work()
    assert [task["status"] for task in project.json("list", "--all")] == ["done"]


def test_a_plan_that_repeats_has_no_fixed_due_date(project, plan):
    repeating = ("add", "--from", plan("## A"), "--cron", "0 9 * * 1", "--due")
    assert "no fixed due date" in project.refused(*repeating, "2099-01-31", status=2)["error"]
    project.ok(*repeating, "3d")


def test_a_plan_is_undone_whole_or_not_at_all(project, plan):
    order = planning.Order(parse_plan("it", "# G\n## A\n## B\nafter: A"), {}, {})
    done = perform(project.store(), "operator", planning.add_plan, order)
    project.ok("next", "--as", "rex")
    with pytest.raises(MusterError, match="rex has claimed 2"):
        perform(project.store(), "operator", undo.undo, done.steps)
    assert [project.status(task) for task in (1, 2, 3)] == ["todo", "in-progress", "blocked"]
