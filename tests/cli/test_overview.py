"""What needs you, what pulling agents are given, and the figures by project."""

import json
import os
import time

import pytest

from muster.model.spelling import parse_time, rfc3339
from muster.operations.report_page import discreet
from muster.rules.attention import needs
from muster.rules.board_state import BoardState
from muster.rules.timers import next_deadline
from muster.store import activity
from support import wait_for


def needed(project, later=0):
    s = BoardState(project.store().load(), time.time() + later)
    return [(need.kind, need.task.id) for need in needs(s)]


def do(project, task, *options, name="rex"):
    assert project.json("next", "--as", name)["id"] == str(task)
    project.ok("submit", task, "--as", name, *options)


@pytest.mark.parametrize(
    "words", [["--urgent", "The site is down"], ["@Operator the site is down"]]
)
def test_an_urgent_note_needs_you_until_you_reply(project, words):
    project.write(1, "status: done")
    project.ok("note", 1, "write to operator@example.com or `@operator`", "--as", "rex")
    assert needed(project) == []
    project.ok("note", 1, *words, "--as", "rex")
    project.ok("note", 1, "Still looking", "--as", "rex")
    (need,) = project.json("status")["needs_you"]
    assert need["kind"] == "urgent" and "site is down" in need["why"]
    project.ok("answer", 1, "Restarted it")
    assert needed(project) == []
    project.add("Next")
    assert "Restarted it" in project.json("next", "--as", "rex")["mentions"][0]


def test_a_task_is_overdue_once_its_day_has_ended_and_the_worker_wakes_for_that(project):
    project.add("Proposal", "--due", "2099-01-31")
    project.write(2, "status: done\ndue: 2020-01-01")
    assert "due: 2099-01-31\n" in project.path(1).read_text()
    end = parse_time("2099-01-31 23:59:59")
    assert needed(project, end - 60 - time.time()) == []
    assert needed(project, end + 60 - time.time()) == [("overdue", "1")]
    assert next_deadline(BoardState(project.store().load(), time.time())) == end + 0.01
    assert project.json("edit", 1, "--due", "")["due"] is None


def test_an_agent_that_stays_away_from_its_work_needs_you(project):
    project.settings(agents={"aria": {}, "idle": {"tags": ["x"]}}, limits={"absence": "1h"})
    assert project.run("next", "--as", "aria").status == 3
    assert project.json("status")["agents"][0]["seen"]
    assert needed(project, 7200) == []
    project.add("Outreach")
    assert (needed(project, 3000), needed(project, 7200)) == ([], [("silent", "1")])
    wake = next_deadline(BoardState(project.store().load(), time.time()))
    assert 3500 < wake - time.time() <= 3600
    project.ok("worker", "pause", "aria")
    assert needed(project, 7200) == []


def test_a_pulling_agent_gets_what_a_launched_one_does(project):
    (project.board / "acme.md").write_text("Write formally.")
    project.settings(agents={"rex": {}, "aria": {}}, projects={"acme": {"prompt": "acme.md"}})
    project.add("Goal", "--goal", "--project", "acme", "--body", "Win the account.")
    project.add("Leads", "--parent", "1", "-a", "rex")
    project.add("Outreach", "--parent", "1", "-a", "aria", "--depends-on", "2")
    (project.root / "leads.csv").write_text("a@example.com")
    do(project, 2, "--note", "Found 50", "--artifact", "leads.csv")
    project.ok("approve", 2, "--note", "Good list")
    assert "## Approved\n\n- #2 Leads (by operator: Good list)" in queue(project, "rex")
    do(project, 3, name="aria")
    project.ok("reject", 3, "Too pushy")
    project.ok("next", "--as", "aria")
    project.ok("block", 3, "Which currency?", "--as", "aria")
    assert project.ok("answer", 3, "Euros").startswith("Answered. 3: ")
    copy = project.task(3)["inputs"][0]["copies"][0]
    pages = [queue(project, "aria"), project.ok("show", 3), project.ok("next", "--as", "aria")]
    for page in [*pages, json.dumps(project.task(3))]:
        assert all(fact in page for fact in ("Found 50", copy, "Too pushy", "Euros", "acme"))
    assert "Write formally." in pages[2] and "Win the account." in pages[2]


def queue(project, name):
    return (project.board / f"queues/{name}.md").read_text()


@pytest.fixture
def agency(project):
    project.settings(projects={"acme": {}, "zed": {"review": "none"}, "quiet": {}})
    (project.root / "offer.md").write_text("An offer")
    project.add("Write [the](x) *offer*", "--project", "Acme")
    note = f"See {project.root}/offer.md, key=sk-abcdefgh12345678"
    do(project, 1, "--cost", "1")
    project.ok("reject", 1, "Too long")
    do(project, 1, "--cost", "0.5", "--artifact", "offer.md", "--note", note)
    project.ok("approve", 1)
    project.add("Secret deal", "--project", "zed")
    do(project, 2, "--cost", "2", name="aria")
    project.add("Follow up", "--project", "acme", "--due", "2099-01-31")
    do(project, 3)
    project.add("Dropped", "--project", "acme")
    project.ok("archive", 4)
    return project


def test_a_row_for_each_project(agency):
    keys = ("name", "done", "total", "needs_you", "cost")
    rows = agency.json("projects")
    assert [tuple(row[key] for key in keys) for row in rows] == [
        ("acme", 1, 2, 1, 1.5), ("quiet", 0, 0, 0, None), ("zed", 1, 1, 0, 2),
    ]  # fmt: skip
    assert rows[0]["step"]["id"] == "3"
    assert rows[0]["next_due"] == rfc3339(parse_time("2099-01-31 23:59:59"))


def test_every_list_and_figure_narrows_to_a_project(agency):
    zed = ("--project", "ZED")
    assert [task["id"] for task in agency.json("list", "--all", *zed)] == ["2"]
    assert agency.json("list", "--all", "--project", "none") == []
    for command in ("list", "log", "stats", "status", "graph", "report"):
        assert "did you mean 'acme'" in agency.refused(command, "--project", "acmee")["error"]
    assert {entry["task_id"] for entry in agency.json("log", *zed)} == {"2"}
    stats, status = agency.json("stats", *zed), agency.json("status", *zed)
    assert (stats["total"]["cost"], stats["longest_wait"], stats["first_time_approval"]) == (
        2,
        None,
        None,
    )
    assert (status["needs_you"], status["counts"]["done"], status["counts"]["review"]) == ([], 1, 0)
    agency.add("Later", "--project", "acme", "--depends-on", "3")
    assert agency.json("graph", *zed)["tasks"] == []
    assert len(agency.json("graph", "--project", "acme")["tasks"]) == 2


def test_a_projects_report_could_go_to_its_client(agency):
    agency.add("Broke", "--project", "acme")
    failed = {"timestamp": rfc3339(time.time()), "action": "fail", "task_id": "5", "detail": "Oops"}
    activity.append(agency.board / "activity.jsonl", failed)
    agency.ok("note", 3, "--urgent", "They are furious", "--as", "rex")
    page = agency.ok("report", "--project", "acme")
    assert r"**Write \[the\](x) \*offer\*** (#1)" in page
    assert "Delivered `offer.md`. $1.50." in page
    assert "**Broke** (#5): 1 failed run. It is being tried again." in page
    assert "**Follow up** (#3): waits for review" in page
    for private in (
        "zed",
        "Secret",
        "abcdefgh",
        str(agency.root),
        "muster ",
        "Too long",
        "Oops",
        "furious",
    ):
        assert private not in page
    agency.ok("block", 5, "Slow to pay")
    data = agency.ok("--json", "report", "--project", "acme")
    assert not [one for one in ("abcdefgh", str(agency.root), "Oops", "Slow") if one in data]
    assert "Slow to pay" in agency.ok("--json", "report")
    whole = agency.ok("report")
    assert "## Went through without a person (1)\n\n- **Secret deal** (zed, #2)" in whole
    assert "Last: Oops." in whole and "furious" in whole and "## Failed (1)" in whole
    assert "| zed | 1 | $2.00 |" in whole
    assert "did you mean 'acme'" in agency.refused("report", "--project", "acmee")["error"]


def test_the_report_and_the_log_keep_to_their_period(project):
    project.write(1, "status: done\ncompleted: 2020-01-01")
    old = {"timestamp": "2020-01-01T00:00:00Z", "action": "fail", "task_id": "1", "actor": "eng-1"}
    (project.board / "activity.jsonl").write_text(json.dumps(old) + "\n")
    project.settings(agents={"eng": {"count": 2}})
    project.ok("note", 1, "Recent", "--as", "eng-2")
    project.ok("note", 1, "Mine")
    for since, number in (("7d", 0), ("2019-12-01", 1)):
        report = project.json("report", "--since", since)
        assert (len(report["finished"]), len(report["failed"])) == (number, number)
        assert len(project.json("log", "--since", since, "--agent", "eng")) == number + 1
    assert "Cut short" in project.run("log", "-n", "2").err
    assert project.run("log", "-n", "3").err == ""


def test_each_repeat_counts_and_gets_a_due_date_of_its_own(project):
    project.settings(review="none")
    project.add("Digest", "--cron", "0 9 1 1 *", "--at", "2020-01-01", "--due", "2020-01-03")
    do(project, 1, "--cost", "1")
    assert "done, repeats" in project.task(1)["why"] and project.task(1)["next_run"]
    project.ok("edit", 1, "--cron", "* * * * * *", "--at", "2020-01-01")
    wait_for(lambda: project.run("next", "--as", "rex").status == 0)
    assert needed(project) == [] and project.task(1)["due"]
    project.ok("submit", 1, "--as", "rex")
    assert len(project.json("report")["finished"]) == 2
    assert sum(day["done"] for day in project.json("stats")["days"]) == 2
    assert "2 times" in project.ok("report")


@pytest.mark.parametrize("typed", ["1M", "friday at 3", None])
def test_a_due_date_that_could_mean_two_things_is_refused(project, typed):
    typed = typed or time.strftime("%d %b", time.gmtime(time.time() - 3 * 86400))
    assert project.refused("add", "Work", "--due", typed, status=2)["code"] == "bad_time"


def test_the_last_day_there_is_can_be_shown_in_any_zone(project):
    project.write(1, "due: 9999-12-31")
    listed = project.spawn("list", "--json", env=os.environ | {"TZ": "EST5"})
    assert json.loads(listed.communicate()[0])[0]["due"] == "9999-12-31T23:59:59Z"


@pytest.mark.parametrize(
    "path", ["/home/jo/zed/q.txt", "~/zed/q.txt", "file:///srv/zed/q.txt", r"C:\Users\zed\q.txt"]
)
def test_a_report_names_no_folder(path):
    assert discreet(f"See {path}, https://a.example/b/c") == "See q.txt, https://a.example/b/c"


def test_a_report_cuts_a_quoted_path_with_spaces():
    assert discreet("In '/srv/Big Co/a plan.md' and `a`/b") == "In 'a plan.md' and `a`/b"


def test_an_urgent_hand_in_note_is_not_for_the_client(project):
    project.settings(review="none")
    project.add("Mail", "--project", "acme")
    project.ok("next", "--as", "rex")
    project.ok("submit", 1, "--as", "rex", "--note", f"I sent the wrong list{'.' * 500} @operator")
    assert "wrong list" not in project.ok("--json", "report", "--project", "acme")
    assert "wrong list" in project.ok("report")


def test_a_deleted_tasks_cost_stays_with_its_project(project):
    project.settings(review="none")
    project.add("Done", "--project", "acme")
    project.add("Open", "--project", "acme")
    project.ok("next", "--as", "rex")
    project.ok("submit", 1, "--as", "rex", "--cost", 5)
    project.path(1).unlink()
    assert [(row["name"], row["cost"]) for row in project.json("projects")] == [("acme", 5)]


def test_an_approved_plan_that_once_failed_is_not_said_to_be_tried_again(project):
    project.settings(on_approved="test -e ../mended")
    project.add("Plan")
    project.ok("next", "--as", "rex")
    project.add("Step", "--parent", "1", "--as", "rex")
    project.ok("submit", 1, "--as", "rex")
    project.ok("approve", 1)
    project.work()
    project.signal("mended")
    project.ok("retry", 1)
    project.work()
    assert "It has gone through since." in project.ok("report")


def test_a_report_hides_a_key_in_a_title_and_a_path_after_a_colon(project):
    project.add(f"Rotate sk-ant-api03-{'abcdefgh' * 6}")
    assert "abcdefgh" not in project.ok("--json", "report")
    assert (
        discreet("cwd:/srv/zed/d at http://a.example:80/b/c") == "cwd:d at http://a.example:80/b/c"
    )
